//! Ordinary mistakes: the wrong store, another spelling, a typo, a raise without the rules.

use sequence_core::report::{Finding, Severity};
use sequence_core::store::Identity;
use sequence_core::testing::MemoryStore;
use sequence_core::{ErrorKind, Reset, Rules, Sequence, Target, UnknownModules};

use crate::support::{DAY, World, assert_fails, logged};

async fn finding(sequence: &Sequence, check: &str) -> Option<Finding> {
    sequence.doctor().await.unwrap().into_iter().find(|finding| finding.check == check)
}

async fn pinned(world: &World) -> Sequence {
    let id = Identity::open(&world.store, &world.context()).await.unwrap().id;
    world.open_in(world.context().with_store_id(id).with_module("never", Rules::new().reset(Reset::Never))).await
}

#[tokio::test]
async fn counters_that_have_lost_data_are_a_danger_until_they_are_raised() {
    let world = World::new();
    let (sequence, old) = (world.open().await, world.store.snapshot().await);
    let draw = async || [sequence.next_value("a").await, sequence.next_value("b").await];
    assert!(draw().await.iter().all(Result::is_ok));
    world.store.restore(old);
    draw().await.into_iter().for_each(|answer| assert_fails(answer, ErrorKind::DataLost, "raise"));

    let fresh = world.open().await;
    let blocked = finding(&fresh, "blocked").await.unwrap();
    assert!(blocked.severity == Severity::Danger && blocked.message.contains(r#"value "a", value "b""#), "{blocked}");
    fresh.health().await.expect("other modules can still draw");
    fresh.raise_many([(Target::value("a"), 5), (Target::value("b"), 5)]).await.unwrap();
    assert_eq!(finding(&fresh, "blocked").await, None);
}

#[tokio::test]
async fn a_store_that_does_not_examine_its_server_is_not_called_safe() {
    assert!(finding(&World::new().open().await, "durability").await.unwrap().unknown);
}

#[tokio::test]
async fn a_pinned_process_opens_no_period_in_an_emptied_store_and_writes_nothing() {
    let world = World::new();
    let sequence = pinned(&world).await;
    sequence.generate("M", "P").await.unwrap();
    assert_eq!(finding(&sequence, "pin").await.unwrap().severity, Severity::Ok);
    world.store.restore(MemoryStore::new());
    world.clock.step(DAY);
    let ahead = jiff::civil::date(2030, 1, 1);
    for answer in [
        sequence.generate("M", "P").await.map(drop),
        sequence.generate_on("never", "P", ahead).await.map(drop),
        sequence.next_value("K").await.map(drop),
        sequence.raise(Target::serial("M"), 5).await.map(drop),
        sequence.health().await,
    ] {
        assert_fails(answer, ErrorKind::DataLost, "this store is empty");
    }
    assert_eq!(finding(&sequence, "pin").await.unwrap().severity, Severity::Danger);
    assert_eq!(world.store.contents().await, []);

    world.open().await;
    assert_fails(sequence.next_value("K").await, ErrorKind::Config, "its counters are not yours");
}

#[tokio::test]
async fn without_a_pin_an_emptied_store_is_logged_once_and_health_writes_nothing() {
    let world = World::new();
    let sequence = world.open().await;
    assert!(finding(&sequence, "pin").await.unwrap().fix.unwrap().contains("sequence init"));
    world.store.restore(MemoryStore::new());
    logged();
    sequence.health().await.unwrap();
    assert_eq!(world.store.contents().await, []);
    assert_eq!(sequence.next_value("K").await.unwrap(), 0);
    let log = logged();
    assert!(matches!(&log[..], [line] if line.contains("ERROR") && line.contains("emptied or replaced")), "{log:?}");
}

async fn invoicing(world: &World) -> Sequence {
    world.open_in(world.context().with_module("invoice", Rules::new().format("INV-{seq:4}").reset(Reset::Never))).await
}

#[tokio::test]
async fn a_second_spelling_is_refused_by_name_and_consumes_nothing() {
    let world = World::new();
    let (one, other) = (invoicing(&world).await, invoicing(&world).await);
    assert_eq!(one.generate("INVOICE", "").await.unwrap(), "INV-0001");
    let before = world.store.contents().await;
    assert_fails(other.generate("invoice", "").await, ErrorKind::InvalidInput, "ask for \"INVOICE\"");
    assert_fails(other.raise(Target::serial("inVoice"), 9).await, ErrorKind::InvalidInput, "ask for \"INVOICE\"");
    assert_eq!(world.store.contents().await, before);
    assert!(finding(&one, "spelling").await.is_none());
    for module in ["order", "ORDER"] {
        assert_eq!(one.generate(module, "P").await.unwrap(), "P_2026122500000001");
    }
}

#[tokio::test]
async fn of_two_spellings_that_start_at_once_one_is_refused() {
    let world = World::new();
    let (one, other) = (invoicing(&world).await, invoicing(&world).await);
    for serial in ["INV-0001", "INV-0002"] {
        let mut answers =
            Vec::from(<[_; 2]>::from(tokio::join!(one.generate("invoice", ""), other.generate("INVOICE", ""))));
        answers.sort_by_key(Result::is_err);
        assert_fails(answers.remove(1), ErrorKind::InvalidInput, "second spelling");
        assert_eq!(answers.remove(0).unwrap(), serial);
    }
}

#[tokio::test]
async fn spellings_that_have_counted_before_go_on_and_doctor_reports_them() {
    let world = World::new();
    let earlier = world.open_with(Rules::new().reset(Reset::Never)).await;
    earlier.generate("INVOICE", "").await.unwrap();
    let sequence = invoicing(&world).await;
    assert_fails(sequence.generate("invoice", "").await, ErrorKind::InvalidInput, "ask for \"INVOICE\"");
    earlier.generate("inVoice", "").await.unwrap();
    for module in ["INVOICE", "inVoice"] {
        assert_eq!(sequence.generate(module, "").await.unwrap(), "INV-0002");
    }
    let found = finding(&sequence, "spelling").await.unwrap();
    assert!(found.severity == Severity::Danger && found.message.contains(r#""INVOICE", "inVoice""#), "{found:?}");
}

#[tokio::test]
async fn with_unknown_modules_refused_a_typo_starts_no_counter() {
    let world = World::new();
    let context = world.context().with_module("invoice", Rules::new()).with_unknown_modules(UnknownModules::Refuse);
    let sequence = world.open_in(context).await;
    let before = world.store.contents().await;
    for answer in [
        sequence.generate("invocie", "P").await.map(drop),
        sequence.generate_many("INVOCIE", "P", 2).await.map(drop),
        sequence.next_value("invoic").await.map(drop),
        sequence.daily_next_values("invoices", 2).await.map(drop),
        sequence.counter("invocie").map(drop),
        sequence.raise(Target::serial("invocie"), 9).await.map(drop),
    ] {
        assert_fails(answer, ErrorKind::InvalidInput, "did you mean \"invoice\"?");
    }
    assert_fails(sequence.generate("order", "P").await, ErrorKind::InvalidInput, "refuse; give it a section");
    assert_eq!(world.store.contents().await, before);
    assert_eq!(sequence.generate("INVOICE", "P").await.unwrap(), "P_2026122500000001");
    let series = sequence.series("tenant 7", &Rules::new()).unwrap();
    series.raise(None, 4).await.unwrap();
    assert_eq!(series.generate("P").await.unwrap(), "P_2026122500000005");
}

#[tokio::test]
async fn a_raise_without_its_rules_does_not_lock_a_series_out() {
    let world = World::new();
    world.open().await.raise(Target::serial("tenant"), 40).await.unwrap();
    let yearly = Rules::new().format("{date:%Y}-{seq}").reset(Reset::Yearly);
    assert_eq!(world.open().await.series("tenant", &yearly).unwrap().generate("").await.unwrap(), "2026-1");

    // Where the rules are given, they are recorded, so that the number raised can't be passed by.
    world.open().await.series("other", &yearly).unwrap().raise(None, 40).await.unwrap();
    assert_fails(world.open().await.generate("other", "P").await, ErrorKind::Config, "reset = yearly");
}
