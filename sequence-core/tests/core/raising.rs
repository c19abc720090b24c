//! `raise_many`, the cautions of a raise, and `status`.

use sequence_core::report::Query;
use sequence_core::{ErrorKind, Overflow, Reset, Rules, Sequence, Target};

use crate::support::{Mode, World, assert_fails, logged};

fn yearly(digits: u8) -> Rules {
    Rules::new().format(format!("{{date:%Y}}-{{seq:{digits}}}")).reset(Reset::Yearly).overflow(Overflow::Fail)
}

#[tokio::test]
async fn raise_many_answers_for_each_and_lowers_none() {
    let world = World::new();
    let sequence = world.open().await;
    sequence.next_values("high", 10).await.unwrap();
    let raises = [("new", 5), ("high", 3), ("", 1), ("new", 8), ("new", 7), ("minus", -1)];
    let answers = sequence.raise_many(raises.map(|(key, number)| (Target::value(key), number))).await.unwrap();
    let told = answers.iter().map(|answer| answer.as_ref().ok().map(|it| (it.from, it.stands_at, it.changed)));
    let unchanged = |at| Some((Some(at), at, false));
    assert_eq!(Vec::from_iter(told), [unchanged(8), unchanged(9), None, Some((None, 8, true)), unchanged(8), None]);
    assert_eq!((sequence.next_value("new").await.unwrap(), sequence.next_value("high").await.unwrap()), (9, 10));

    assert_fails(
        sequence.raise_many([(Target::serial("M").changing_rule(), 1)]).await,
        ErrorKind::InvalidInput,
        "rule",
    );
    world.store.set(Mode::Down);
    assert_fails(sequence.raise_many([(Target::value("new"), 99)]).await, ErrorKind::Unavailable, "down");
}

#[tokio::test]
async fn raise_many_finds_a_series_by_its_recorded_rule_and_holds_a_module_to_its_own() {
    let world = World::new();
    let sequence = world.open_in(world.context().with_module("invoice", yearly(4))).await;
    let tenant = sequence.series("tenant", &yearly(3)).unwrap();
    tenant.generate("").await.unwrap();
    let raises = [("tenant", 41), ("tenant", 1000), ("invoice", 7), ("INVOICE ", 1)];
    let answers = sequence.raise_many(raises.map(|(name, number)| (Target::serial(name), number))).await.unwrap();
    assert_eq!(answers[0].as_ref().unwrap().period, "2026");
    assert_fails(answers[1].clone(), ErrorKind::InvalidInput, "ends at 999");
    assert_eq!(tenant.generate("").await.unwrap(), "2026-042");

    let daily = world.open_in(world.context().with_module("invoice", Rules::new())).await;
    let answers = daily.raise_many([(Target::serial("invoice"), 9), (Target::serial("Invoice"), 9)]).await.unwrap();
    assert_fails(answers[0].clone(), ErrorKind::Config, "counts under");
    assert_fails(answers[1].clone(), ErrorKind::InvalidInput, "second spelling");
    assert_eq!(sequence.generate("invoice", "").await.unwrap(), "2026-0008");
}

#[tokio::test]
async fn a_list_older_than_a_loss_does_not_clear_it() {
    let world = World::new();
    let sequence = world.open().await;
    sequence.next_value("K").await.unwrap();
    let snapshot = world.store.snapshot().await;
    sequence.next_values("K", 50).await.unwrap();
    world.store.restore(snapshot);
    assert_fails(sequence.next_value("K").await, ErrorKind::DataLost, "50");

    let operator = world.open().await;
    let raise = async |number| operator.raise_many([(Target::value("K"), number)]).await.unwrap().remove(0);
    assert_fails(raise(49).await, ErrorKind::DataLost, "out of date");
    assert_fails(sequence.next_value("K").await, ErrorKind::DataLost, "50");
    assert!(raise(50).await.unwrap().changed);
    assert_eq!(sequence.next_value("K").await.unwrap(), 51);
}

#[tokio::test]
async fn a_number_that_looks_like_a_mistake_gets_a_caution() {
    logged();
    let wide = || Rules::new().format("{date:%Y%m%d}{seq:12}");
    for (rules, number, caution) in [
        (Rules::new(), 99_999_998, None),
        (Rules::new(), 99_999_999, Some("uses up its width")),
        (Rules::new(), 2_026_122_500_000_017, Some("looks like a whole serial")),
        (Rules::new().max(500), 499, None),
        (Rules::new().max(500), 500, Some("end at 500")),
        (wide(), 20_260_017, Some("looks like a whole serial")),
        (wide(), 2_612_250_017, Some("looks like a whole serial")),
        (wide(), 202_617, None),
        (wide(), 31_260_017, None),
    ] {
        let sequence = World::new().open_with(rules).await;
        // The second time, the counter is there already.
        for wanted in [caution, None] {
            sequence.raise(Target::serial("M"), number).await.unwrap();
            let warning = logged().into_iter().find(|line| line.contains("can't be undone"));
            assert_eq!(warning.is_some(), wanted.is_some(), "{number}: {warning:?}");
            assert!(warning.unwrap_or_default().contains(wanted.unwrap_or_default()), "{number}");
        }
    }
}

#[tokio::test]
async fn a_page_of_status_is_full_whatever_lies_between_its_rows() {
    let sequence = World::new().open().await;
    let names = Vec::from_iter((0..40).map(|n| format!("m{n:02}")));
    for name in &names {
        sequence.generate(name, "P").await.unwrap();
    }
    for limit in [1, 3, 39, 40] {
        let (mut query, mut listed) = (Query::default(), Vec::new());
        query.limit = limit;
        while listed.is_empty() || query.cursor.is_some() {
            let page = sequence.status(&query).await.unwrap();
            assert_eq!(page.counters.len(), limit.min(names.len() - listed.len()));
            listed.extend(page.counters.into_iter().map(|counter| counter.name));
            query.cursor = page.next;
        }
        assert_eq!(listed, names);
    }
}

#[tokio::test]
async fn status_measures_a_series_by_its_own_width_in_any_process() {
    let world = World::new();
    let measures = async |sequence: Sequence| {
        let counter = sequence.status(&Query::default()).await.unwrap().counters.remove(0);
        (counter.width_used, counter.left)
    };
    world.open().await.series("tenant", &yearly(2)).unwrap().generate_many("", 33).await.unwrap();
    assert_eq!(measures(world.open().await).await, (Some(33.0 / 99.0), Some(66)));
    world.open().await.series("tenant", &yearly(3)).unwrap().generate("").await.unwrap();
    assert_eq!(measures(world.open().await).await, (Some(34.0 / 999.0), Some(965)));

    // Its rule is not that of these settings, so neither is its width.
    let world = World::new();
    world.open_with(yearly(2)).await.generate("M", "").await.unwrap();
    assert_eq!(measures(world.open().await).await, (None, None));
}

#[tokio::test]
async fn a_raise_that_must_assume_the_defaults_says_so_once() {
    logged();
    let guesses = || Vec::from_iter(logged().into_iter().filter(|line| line.contains("the defaults choose")));
    for in_bulk in [false, true] {
        let world = World::new();
        let sequence = world.open_in(world.context().with_module("configured", yearly(4))).await;
        sequence.generate("counted", "P").await.unwrap();
        for (name, warnings) in [("configured", 0), ("counted", 0), ("tenant", 1), ("another", 0)] {
            if in_bulk {
                sequence.raise_many([(Target::serial(name), 40)]).await.unwrap();
            } else {
                sequence.raise(Target::serial(name), 40).await.unwrap();
            }
            let lines = guesses();
            assert!(lines.len() == warnings && lines.iter().all(|line| line.contains("of 2026-12-25")), "{lines:?}");
        }
    }
}

#[test]
fn raise_many_works_without_async() {
    let world = World::new();
    let sequence = sequence_core::blocking::Sequence::from_store(world.store.clone(), &world.real_context()).unwrap();
    let answers = sequence.raise_many((0..1000).map(|n| (Target::value(format!("k{n}")), n))).unwrap();
    assert!(answers.into_iter().map(|answer| answer.unwrap().stands_at).eq(0..1000));
    assert_eq!(sequence.next_value("k999").unwrap(), 1000);
}

#[tokio::test]
async fn a_raise_does_not_settle_a_spelling_against_the_settings() {
    let world = World::new();
    let sequence = world.open_in(world.context().with_module("APPLY", yearly(4))).await;
    assert_fails(sequence.raise(Target::serial("apply"), 9).await, ErrorKind::InvalidInput, "write \"APPLY\"");
    let answers = sequence.raise_many([(Target::serial("apply"), 9), (Target::serial("APPLY"), 4)]).await.unwrap();
    assert_fails(answers[0].clone(), ErrorKind::InvalidInput, "APPLY");
    assert_eq!(sequence.generate("APPLY", "").await.unwrap(), "2026-0005");

    // An application may ask for another spelling than its section's.
    let world = World::new();
    let sequence = world.open_in(world.context().with_module("APPLY", yearly(4))).await;
    sequence.generate("apply", "").await.unwrap();
    assert_eq!(sequence.raise(Target::serial("apply"), 9).await.unwrap(), 9);
}

#[tokio::test]
async fn an_old_systems_number_gets_a_caution_under_another_alphabet() {
    let sequence = World::new().open_with(Rules::new().alphabet("hex")).await;
    let caution = async |number| sequence.raise_many([(Target::serial("M"), number)]).await.unwrap().remove(0);
    assert!(caution(100).await.unwrap().caution.unwrap().contains("decimal"));
    assert_eq!(caution(200).await.unwrap().caution, None);
}
