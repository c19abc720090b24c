//! A change of definition keeps clear of all that was printed before: under settings, and in another store.

use sequence_core::__private::{Pass, Row};
use sequence_core::{ErrorKind, Reset, Result, Rules, Sequence, Target};

use crate::defining::{define, next};
use crate::support::{World, assert_fails};

async fn on(sequence: &Sequence, date: &str) -> Result<String> {
    sequence.generate_on("m", "", date.parse().unwrap()).await
}

async fn open(world: &World, format: &str, reset: Reset, more: Rules) -> Sequence {
    world.open_in(world.context().with_module("m", more.format(format).reset(reset))).await
}

/// Answers the first refusal.
async fn import(from: &Sequence, to: &Sequence, margin: i64) -> Result<()> {
    let (began, page) = (from.begin_export().await?, from.export_page(None).await?);
    let rows = Vec::from_iter(page.entries.into_iter().map(|entry| Row::Copy(entry.key, entry.record)));
    let import = to.import(margin);
    import.rows(rows.clone(), Pass::Check).await?;
    import.begin(&[began], Pass::Write).await?;
    let answers = import.rows(rows, Pass::Write).await?;
    import.finish().await?;
    answers.into_iter().try_for_each(|answer| answer.map(drop))
}

#[tokio::test]
async fn counters_from_a_store_without_the_definition_count_as_printed() {
    for (reset, changes_first) in [(Reset::Monthly, false), (Reset::Never, false), (Reset::Monthly, true)] {
        let (here, there) = (World::new(), World::new());
        let old = open(&there, "{date:%Y%m}-{seq:3}", reset, Rules::new()).await;
        let new = open(&here, "{date:%Y%m}-{seq:3}", reset, Rules::new()).await;
        next(&old).await;
        import(&old, &new, 0).await.unwrap();
        define(&new, "").await.unwrap();
        assert!(on(&old, "2027-01-05").await.unwrap().starts_with("202701-00"));
        if changes_first {
            define(&new, "reset=yearly").await.unwrap();
            assert!(import(&old, &new, 0).await.is_err());
            assert_fails(on(&here.open().await, "2027-01-05").await, ErrorKind::Config, "an import found other rules");
            continue;
        }
        import(&old, &new, 0).await.unwrap();
        define(&new, "reset=yearly").await.unwrap();
        let expected = if reset == Reset::Never { "202701-003" } else { "202701-002" };
        assert_eq!(on(&new, "2027-01-05").await.unwrap(), expected);
    }
}

#[tokio::test]
async fn a_margin_counts_as_printed() {
    let (old, new) = (World::new().open().await, World::new().open().await);
    define(&old, "format=A{seq:4} reset=never").await.unwrap();
    next(&old).await;
    import(&old, &new, 300_000).await.unwrap();
    assert_fails(define(&new, "format=A{date:%y}{seq:4} reset=yearly").await, ErrorKind::InvalidInput, "could print");
}

#[tokio::test]
async fn a_day_to_come_is_recorded_by_a_process_that_has_not_heard_of_the_definition() {
    let world = World::new();
    let behind = open(&world, "{date:%Y}-{seq:4}", Reset::Never, Rules::new()).await;
    let admin = open(&world, "{date:%Y}-{seq:4}", Reset::Never, Rules::new()).await;
    next(&behind).await;
    define(&admin, "").await.unwrap();
    assert_eq!(on(&behind, "2027-06-04").await.unwrap(), "2027-0002");
    define(&admin, "reset=yearly").await.unwrap();
    assert_eq!(on(&admin, "2027-06-04").await.unwrap(), "2027-0003");
}

#[tokio::test]
async fn a_counter_that_is_opened_again_repeats_nothing_for_a_process_two_changes_behind() {
    let world = World::new();
    let (behind, admin) = (world.open().await, world.open().await);
    define(&admin, "format={date:%Y%m%d}-{seq:4} reset=yearly").await.unwrap();
    let mut printed = vec![next(&behind).await, on(&behind, "2026-12-20").await.unwrap()];
    define(&admin, "reset=daily").await.unwrap();
    admin.raise(Target::serial("m").on("2026-12-20".parse().unwrap()), 0).await.unwrap();
    printed.push(on(&admin, "2026-12-20").await.unwrap());
    define(&admin, "reset=yearly").await.unwrap();
    assert_eq!((&*printed[2], &*on(&behind, "2026-12-20").await.unwrap()), ("20261220-0003", "20261220-0004"));
}

#[tokio::test]
async fn a_change_of_rule_keeps_the_noted_formats() {
    let world = World::at("2026-12-30T12:00Z");
    assert_eq!(next(&open(&world, "{date:%y%m%d}-{seq:3}", Reset::Daily, Rules::new()).await).await, "261230-001");
    let changed = open(&world, "X{date:%Y%m}-{seq:4}", Reset::Monthly, Rules::new()).await;
    changed.raise(Target::serial("m").changing_rule(), 1).await.unwrap();
    next(&changed).await;
    assert_fails(define(&changed, "format={date:%d%m%y}-{seq:3}").await, ErrorKind::InvalidInput, "could print");
    define(&changed, "format=Y{date:%Y%m}-{seq:4}").await.unwrap();

    // The floor keeps the same text apart.
    let world = World::new();
    next(&open(&world, "{date:%y%m%d}-{seq:3}", Reset::Daily, Rules::new()).await).await;
    let changed = open(&world, "{date:%y%m%d}-{seq:3}", Reset::Monthly, Rules::new()).await;
    changed.raise(Target::serial("m").changing_rule(), 1).await.unwrap();
    assert_eq!(next(&changed).await, "261225-002");
    assert_eq!(define(&changed, "").await.unwrap().next.unwrap(), "261225-003");
}

#[tokio::test]
async fn settings_that_go_back_to_a_format_repeat_nothing_in_any_period() {
    let (world, april) = (World::new(), || Rules::new().fiscal_year_start(4));
    let first = open(&world, "INV-{fy}-{seq:4}", Reset::Yearly, april()).await;
    assert_eq!(next(&first).await, "INV-2026-0001");
    let second = open(&world, "INV-{fy_end}-{seq:4}", Reset::Yearly, april()).await;
    assert_eq!(next(&second).await, "INV-2027-0002");
    first.raise(Target::serial("m").on("2025-06-01".parse().unwrap()), 0).await.unwrap();
    assert_fails(on(&second, "2025-06-01").await, ErrorKind::Config, "INV-2026-0001");
    assert_fails(on(&first, "2027-06-01").await, ErrorKind::Config, "INV-2027-000");

    let monthly = "format=N{date:%Y%m}-{seq:4} reset=monthly";
    assert_fails(define(&second, monthly).await, ErrorKind::InvalidInput, "could print");
    define(&first, monthly).await.unwrap();
    assert_eq!(on(&first, "2025-06-01").await.unwrap(), "INV-2025-0001");
}

#[tokio::test]
async fn numbers_below_a_noted_start_count_as_printed() {
    let world = World::new();
    next(&open(&world, "A{date:%Y}-{seq:4}", Reset::Yearly, Rules::new().start(5000)).await).await;
    let lower = open(&world, "A{date:%Y}-{seq:4}", Reset::Yearly, Rules::new()).await;
    assert_eq!(on(&lower, "2027-03-01").await.unwrap(), "A2027-0001");
    assert_fails(
        define(&world.open().await, "format=A{date:%Y}-{seq:4} reset=yearly year_offset=-1 max=999").await,
        ErrorKind::InvalidInput,
        "could print",
    );
}

#[tokio::test]
async fn past_periods_keep_the_step_and_max_of_their_settings() {
    let world = World::at("2026-11-03T12:00Z");
    let sequence = open(&world, "A{date:%Y%m}-{seq:4}", Reset::Monthly, Rules::new().step(2).max(5)).await;
    sequence.generate_many("m", "", 2).await.unwrap();
    world.go_to("2026-12-25T12:00Z");
    define(&sequence, "reset=yearly").await.unwrap();
    assert_eq!(on(&sequence, "2026-11-03").await.unwrap(), "A202611-0005");
    assert_fails(on(&sequence, "2026-11-03").await, ErrorKind::Exhausted, "ends at 5");
}

#[tokio::test]
async fn new_text_goes_on_from_the_next_number_whatever_other_periods_have_reached() {
    let sequence = World::new().open().await;
    define(&sequence, "format=F{date:%Y%m}-{seq:3} reset=monthly").await.unwrap();
    sequence.generate_many("m", "", 2).await.unwrap();
    sequence.raise(Target::serial("m").on("2027-01-01".parse().unwrap()), 7).await.unwrap();
    let changed = define(&sequence, "format=NEW{date:%Y}-{seq:3} reset=yearly gapless=true").await.unwrap();
    assert_eq!((changed.next.as_deref(), changed.skipped), (Some("NEW2026-003"), 0));
    assert_fails(define(&sequence, "format=F{date:%Y%m}-{seq:3}").await, ErrorKind::InvalidInput, "could print");
}
