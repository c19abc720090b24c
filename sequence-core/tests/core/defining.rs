//! Rules that the store keeps: making and changing them.

use sequence_core::report::Query;
use sequence_core::store::{Key, Kind, Record};
use sequence_core::{Change, Defined, ErrorKind, Reset, Result, Rules, Sequence, Store, Target, UnknownModules};

use crate::support::{World, assert_fails, logged};

/// `settings` are `key=value`, parted by spaces.
pub fn change(settings: &str) -> Change {
    let set = |change: Change, setting: &str| {
        change.set(setting.split('=').next().unwrap(), setting.split_once('=').unwrap().1)
    };
    settings.split_whitespace().try_fold(Change::new(), set).unwrap()
}

pub async fn define(sequence: &Sequence, settings: &str) -> Result<Defined> {
    sequence.define("m", change(settings)).await
}

pub async fn next(sequence: &Sequence) -> String {
    sequence.generate("m", "").await.unwrap()
}

async fn on(sequence: &Sequence, date: &str) -> Result<String> {
    sequence.generate_on("m", "", date.parse().unwrap()).await
}

#[tokio::test]
async fn a_change_that_would_print_next_years_serial_again_is_refused_and_changes_nothing() {
    let (world, april) = (World::new(), "reset=yearly fiscal_year_start=4");
    let sequence = world.open().await;
    let first = sequence.define("m", change(&format!("format=INV-{{fy_end}}-{{seq:4}} {april}")).continue_after(416));
    let first = first.await.unwrap();
    assert_eq!((first.version, first.next.as_deref(), first.skipped), (1, Some("INV-2027-0417"), 0));
    let before = world.store.contents().await;
    assert_fails(define(&sequence, "format=INV-{fy}-{seq:4}").await, ErrorKind::InvalidInput, "\"INV-2027-0001\"");
    let tried = sequence.define("m", change("format=RE-{fy}-{seq:4}").continue_after(500).dry_run(true)).await.unwrap();
    assert_eq!((tried.version, tried.next.as_deref(), tried.skipped), (2, Some("RE-2026-0501"), 84));
    assert_eq!(world.store.contents().await, before);

    assert_eq!(next(&sequence).await, "INV-2027-0417");
    world.go_to("2027-04-01T00:00Z");
    assert_eq!(next(&sequence).await, "INV-2028-0001", "the first number was for that year only");
}

#[tokio::test]
async fn a_fiscal_year_moves_with_no_jump() {
    let world = World::at("2025-06-01T12:00Z");
    let sequence = world.open().await;
    define(&sequence, "format=K-{fy}-{seq:4} reset=yearly").await.unwrap();
    sequence.generate_many("m", "", 5000).await.unwrap();
    world.go_to("2026-12-25T12:00Z");
    sequence.generate_many("m", "", 2).await.unwrap();
    let moved = define(&sequence, "fiscal_year_start=4 gapless=true").await.unwrap();
    assert_eq!((moved.next.as_deref(), moved.skipped), (Some("K-2026-0003"), 0));

    define(&sequence, "gapless=false").await.unwrap();
    assert_eq!(next(&sequence).await, "K-2026-0003");
    assert_eq!(on(&sequence, "2026-02-01").await.unwrap(), "K-2026-0004");
    assert_eq!(on(&sequence, "2025-02-01").await.unwrap(), "K-2025-5001");
    assert_eq!(on(&sequence, "2027-04-01").await.unwrap(), "K-2027-0001");
}

#[tokio::test]
async fn a_jump_is_shown_and_a_gapless_module_refuses_it() {
    let world = World::at("2025-06-01T12:00Z");
    let sequence = world.open().await;
    define(&sequence, "format=K-{fy}-{seq:4} reset=yearly").await.unwrap();
    sequence.generate_many("m", "", 5000).await.unwrap();
    // From April, this day is in the year that prints as 2025.
    world.go_to("2026-02-01T12:00Z");
    sequence.generate_many("m", "", 2).await.unwrap();
    assert_fails(define(&sequence, "fiscal_year_start=4 gapless=true").await, ErrorKind::InvalidInput, "jump to 5001");
    let moved = define(&sequence, "fiscal_year_start=4").await.unwrap();
    assert_eq!((moved.next.as_deref(), moved.skipped), (Some("K-2025-5001"), 4998));
    assert_eq!(next(&sequence).await, "K-2025-5001");
}

#[tokio::test]
async fn past_periods_keep_their_counter_when_the_reset_changes_and_changes_back() {
    for is_defined in [true, false] {
        let world = World::at("2027-02-10T12:00Z");
        let rules = Rules::new().format("PRO-{date:%Y%m}-{seq:3}").reset(Reset::Monthly);
        let sequence = world.open_in(world.context().with_module("m", rules)).await;
        if is_defined {
            define(&sequence, "").await.unwrap();
        }
        sequence.generate_many("m", "", 4).await.unwrap();
        world.go_to("2027-03-10T12:00Z");
        sequence.generate_many("m", "", 2).await.unwrap();
        define(&sequence, "reset=never").await.unwrap();
        assert_eq!(next(&sequence).await, "PRO-202703-003");
        assert_eq!(on(&sequence, "2027-03-01").await.unwrap(), "PRO-202703-004");
        assert_eq!(on(&sequence, "2027-02-28").await.unwrap(), "PRO-202702-005");
        assert_eq!(on(&sequence, "2027-04-01").await.unwrap(), "PRO-202704-005");

        define(&sequence, "reset=monthly").await.unwrap();
        assert_eq!(next(&sequence).await, "PRO-202703-006");
        assert_eq!(on(&sequence, "2027-04-01").await.unwrap(), "PRO-202704-006");
        assert_eq!(on(&sequence, "2027-05-01").await.unwrap(), "PRO-202705-001");
        assert_eq!(sequence.raise(Target::serial("m").on("2027-02-01".parse().unwrap()), 9).await.unwrap(), 9);
        assert_eq!(on(&sequence, "2027-02-28").await.unwrap(), "PRO-202702-010");
    }
}

#[tokio::test]
async fn a_serial_of_an_earlier_version_is_read() {
    let world = World::new();
    let admin = world.open().await;
    define(&admin, "format=A-{seq:4} reset=never").await.unwrap();
    assert_eq!(next(&admin).await, "A-0001");
    define(&admin, "format=B-{seq:4}").await.unwrap();
    assert_eq!(admin.parse("m", "A-0001").unwrap().number, 1);
    let other = world.open().await;
    assert_eq!(other.parse_defined("m", "A-0001").await.unwrap().number, 1);
    assert_fails(other.parse("m", "C-0001"), ErrorKind::InvalidInput, "B-{seq:4}");

    let definition = other.definition("m").await.unwrap().unwrap();
    assert_eq!((definition.version, definition.earlier[0].rules.format.as_deref()), (2, Some("A-{seq:4}")));
    assert_eq!(other.definition("n").await.unwrap(), None);
}

/// Other text, a wider number, an added date and a check digit after a separator, on modules that have counted.
#[tokio::test]
async fn ordinary_changes_pass() {
    let formats = [
        ("INV-{seq:4}", "never"),
        ("{seq:6}", "never"),
        ("{prefix}-{seq:5}", "never"),
        ("{module}/{seq:3}", "never"),
        ("INV/{fy}/{seq:6}", "yearly"),
        ("{date:%y}{seq:5}", "yearly"),
        ("{seq:4}/{date:%Y}", "yearly"),
        ("R{date:%y%m}-{seq:4}", "monthly"),
        ("{seq:3}/{roman_month}/{date:%Y}", "monthly"),
        ("{prefix}_{date:%Y%m%d}{seq:8}", "daily"),
    ];
    let changes: [fn(&str) -> String; 6] = [
        |format| format!("X{format}"),
        |format| format!("{format}.B"),
        |format| format.replace("{seq:", "{seq:1"),
        |format| format!("{{date:%Y}}.{format}"),
        |format| format!("{format}.{{date:%m}}"),
        |format| format!("{format}-{{luhn}}"),
    ];
    let mut refused = Vec::new();
    for ((format, reset), change) in formats.into_iter().flat_map(|format| changes.map(|change| (format, change))) {
        let sequence = World::new().open().await;
        define(&sequence, &format!("format={format} reset={reset}")).await.unwrap();
        sequence.generate_many("m", "P", 1234).await.unwrap();
        refused.extend(define(&sequence, &format!("format={}", change(format))).await.err());
    }
    assert!(refused.is_empty(), "{refused:#?}");
}

#[tokio::test]
async fn a_number_that_runs_into_an_added_date_is_refused_once_it_has_got_that_far() {
    for (issued, is_safe) in [(9999, true), (100_000, false)] {
        let sequence = World::new().open().await;
        sequence.define("m", change("format=A{seq:4} reset=never").continue_after(issued)).await.unwrap();
        assert_eq!(define(&sequence, "format=A{date:%y}{seq:4}").await.is_ok(), is_safe, "after {issued}");
    }
}

#[tokio::test]
async fn a_first_definition_is_filled_in_from_the_settings_and_a_change_keeps_the_rest() {
    let world = World::new();
    let context = world.context().with_time_zone("Asia/Tokyo").with_defaults(Rules::new().max(70));
    let first = define(&world.open_in(context).await, "format=A{seq} reset=never").await.unwrap();
    assert_eq!((first.rules.time_zone.as_deref(), first.rules.max), (Some("Asia/Tokyo"), Some(70)));
    let other = world.open().await;
    let second = define(&other, "Start=5").await.unwrap();
    assert_eq!((second.version, &second.rules), (2, &first.rules.clone().start(5)));
    assert_eq!(define(&other, "start=5").await.unwrap(), second, "the same change makes no version");
    assert_eq!(define(&other, "max=").await.unwrap().rules.max, None);
}

#[tokio::test]
async fn a_refusal_names_the_field_and_writes_nothing() {
    let world = World::new();
    let sequence = world.open().await;
    let before = world.store.contents().await;
    for (settings, words) in [
        ("format=A{seq}", "lacks the year"),
        ("format=A{sq}", "unknown field {sq}"),
        ("time_zone=Mars", "unknown time_zone"),
        ("step=0", "step is 0"),
        ("start=9 max=3", "max is 3"),
        ("fiscal_year_start=13", "fiscal_year_start is 13"),
    ] {
        assert_fails(define(&sequence, settings).await, ErrorKind::InvalidInput, words);
    }
    let long = "x".repeat(513);
    for (key, text, words) in [
        ("rest", "yearly", "\"rest\" is no rule"),
        ("reset", "annual", "give never, hourly"),
        ("valid_until", "2027-02-30", "give a date"),
        ("max", "1.5", "whole number"),
        ("alphabet", &long, "513 bytes"),
    ] {
        assert_fails(Change::new().set(key, text), ErrorKind::InvalidInput, words);
    }
    assert_fails(sequence.define("m", Rules::new().time_zone(&long)).await, ErrorKind::InvalidInput, "513 bytes");
    assert_fails(sequence.define(&long, Rules::new()).await, ErrorKind::InvalidInput, "513 bytes");
    assert_fails(sequence.define("m", change("max=5").continue_after(6)).await, ErrorKind::InvalidInput, "ends at 5");
    assert_eq!(world.store.contents().await, before);
}

#[tokio::test]
async fn a_module_keeps_fifty_versions() {
    let sequence = World::new().open().await;
    for version in 1..=50 {
        assert_eq!(define(&sequence, &format!("max={}", 100 + version)).await.unwrap().version, version);
    }
    assert_fails(define(&sequence, "max=7").await, ErrorKind::InvalidInput, "at most 50 versions");
    assert!(next(&sequence).await.ends_with("00000001"));
}

#[tokio::test]
async fn of_two_changes_at_once_one_wins_and_the_other_is_told() {
    let world = World::new();
    let (one, other) = (world.open().await, world.open().await);
    define(&one, "format=A{date:%Y}-{seq} reset=yearly").await.unwrap();
    next(&one).await;
    let theirs = other.define("m", change("format=C{seq} reset=never").continue_after(70));
    let (ours, theirs) = tokio::join!(define(&one, "format=B{date:%Y}-{seq}"), theirs);
    let (won, lost) = if ours.is_ok() { (ours, theirs) } else { (theirs, ours) };
    assert_fails(lost, ErrorKind::Conflict, "is at version 2");
    assert_eq!(Some(next(&world.open().await).await), won.unwrap().next);
}

#[tokio::test]
async fn a_definition_beats_a_section_and_is_a_known_name_in_one_spelling() {
    let world = World::new();
    let context =
        world.context().with_unknown_modules(UnknownModules::Refuse).with_module("m", Rules::new().gapless(true));
    let strict = world.open_in(context).await;
    let admin = world.open().await;
    define(&admin, "format=A{seq} reset=never").await.unwrap();
    admin.define("Tenant", change("format=T{seq} reset=never start=7")).await.unwrap();
    world.clock.step(5000);
    logged();
    assert_eq!([next(&strict).await, next(&strict).await], ["A1", "A2"]);
    assert_eq!(logged().iter().filter(|line| line.contains("its section is ignored")).count(), 1);
    assert_eq!(strict.peek("Tenant", "").await.unwrap(), "T7");
    assert_eq!(strict.counter("Tenant").unwrap().next_value().await.unwrap(), 7);
    assert_fails(strict.generate("tenant", "").await, ErrorKind::InvalidInput, "not configured");
    assert_fails(admin.define("tenant", Rules::new()).await, ErrorKind::InvalidInput, "second spelling");
    assert_fails(strict.raise(Target::serial("m").changing_rule(), 0).await, ErrorKind::Config, "with `define`");
}

#[tokio::test]
async fn a_series_goes_on_under_a_definition_with_its_rules_and_no_other() {
    let world = World::new();
    let (app, rules) = (world.open().await, Rules::new().format("S{date:%Y}-{seq}").reset(Reset::Yearly));
    let series = app.series("m", &rules).unwrap();
    assert_eq!(series.generate("").await.unwrap(), "S2026-1");
    let admin = world.open().await;
    assert_eq!(admin.define("m", rules).await.unwrap().next.as_deref(), Some("S2026-2"));
    world.clock.step(5000);
    assert_eq!([series.generate("").await.unwrap(), next(&admin).await], ["S2026-2", "S2026-3"]);
    define(&admin, "max=9").await.unwrap();
    world.clock.step(5000);
    assert_fails(series.generate("").await, ErrorKind::Config, "differ in max");
}

#[tokio::test]
async fn a_definition_that_cant_be_read_stops_its_module_alone() {
    let world = World::new();
    let admin = world.open().await;
    for module in ["m", "n"] {
        admin.define(module, change("format=A{seq} reset=never")).await.unwrap();
    }
    let key = Key::new(Kind::Rule, "m", "");
    let old = world.store.get(&key).await.unwrap().unwrap();
    let newer = Record::new(old.owner, old.base, old.high, old.label.replace("\"form\":1", "\"form\":2"));
    assert!(world.store.compare_and_swap(&key, Some(&old), &newer).await.unwrap());
    let sequence = world.open().await;
    assert_fails(sequence.generate("m", "").await, ErrorKind::Config, "newer form");
    assert_fails(define(&sequence, "max=5").await, ErrorKind::Config, "newer form");
    assert_eq!(sequence.generate("n", "").await.unwrap(), "A1");
    let listed = sequence.definitions(&Query::default()).await.unwrap().modules;
    assert_eq!(Vec::from_iter(listed.iter().map(|definition| &definition.name)), ["n"]);
    assert!(sequence.doctor().await.unwrap().iter().any(|finding| finding.check == "definition"));
}

/// Later releases must read this text as it is.
#[tokio::test]
async fn the_stored_form_is_pinned() {
    let world = World::new();
    let sequence = world.open().await;
    define(&sequence, "format=A;{date:%Y}-{seq} reset=yearly").await.unwrap();
    next(&sequence).await;
    define(&sequence, "reset=never").await.unwrap();
    let label = concat!(
        r#"reset = never; definition 2 {"form":1,"versions":[{"number":1,"rules":{"format":"A\u003b{date:%Y}-{seq}","#,
        r#""reset":"yearly","time_zone":"UTC"},"reach":{"from":"2026-12-25","until":"2026-12-26","highest":999}},"#,
        r#"{"number":2,"rules":{"reset":"never"},"#,
        r#""cut":{"since":"2026-01-01","from":"2026-01-01","until":"2026-12-26","floor":1}}]}"#
    );
    assert_eq!(
        world.store.get(&Key::new(Kind::Rule, "m", "")).await.unwrap(),
        Some(Record::new(500_101, 0, -1, label))
    );
}

#[tokio::test]
async fn with_no_definition_a_format_that_would_repeat_is_refused_and_a_doubt_is_reported() {
    let world = World::new();
    let with =
        async |format| world.open_with(Rules::new().format(format).reset(Reset::Yearly).fiscal_year_start(4)).await;
    assert_eq!(next(&with("INV-{fy_end}-{seq:4}").await).await, "INV-2027-0001");
    assert_fails(with("INV-{fy}-{seq:4}").await.generate("m", "").await, ErrorKind::Config, "\"INV-2027-0001\"");
    assert_eq!(next(&with("INV-{fy_end}-{seq:6}").await).await, "INV-2027-000002");

    logged();
    let tangled = with("{fy}{date:-%-d-%-d-%-d-%-d-%-d-%-d-%-d-%-d-%-d-%-d}-{seq}").await;
    assert!(next(&tangled).await.ends_with("-25-3"));
    assert!(logged().iter().any(|line| line.contains("can't tell whether module \"m\"")));
    assert!(tangled.doctor().await.unwrap().iter().any(|finding| finding.unknown && finding.check == "format"));
}
