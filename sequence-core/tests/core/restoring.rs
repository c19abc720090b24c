//! `fence`, `resume`, `retire` and `prune`, beside processes that go on running.

use sequence_core::journal::State;
use sequence_core::store::Kind;
use sequence_core::{Change, ErrorKind, Reset, Result, Rules, Sequence, Target};

use crate::defining::{change, define, next};
use crate::following::dying_after;
use crate::support::{World, assert_fails};

/// Runs a call that waits until every process has heard of it.
async fn in_time<T>(world: &World, call: impl Future<Output = Result<T>>) -> Result<T> {
    let hurry = async {
        loop {
            tokio::time::sleep(std::time::Duration::from_millis(5)).await;
            world.clock.step(1000);
        }
    };
    tokio::select! {
        answer = call => answer,
        never = hurry => never,
    }
}

async fn fence_and_resume(world: &World, margin: i64) {
    let admin = world.open().await;
    admin.fence().await.unwrap();
    in_time(world, admin.resume(margin, false)).await.unwrap();
}

async fn number(sequence: &Sequence, module: &str, date: &str) -> i64 {
    sequence.parse(module, &sequence.generate_on(module, "", date.parse().unwrap()).await.unwrap()).unwrap().number
}

#[tokio::test]
async fn a_running_process_stops_and_then_drops_its_prefetched_numbers() {
    let world = World::new();
    let (running, idle) =
        (world.open_with(Rules::new().prefetch(true)).await, world.open_with(Rules::new().prefetch(true)).await);
    assert_eq!([running.next_value("k").await.unwrap(), idle.next_value("k").await.unwrap()], [0, 32]);
    let admin = world.open().await;
    assert_fails(admin.resume(1000, false).await, ErrorKind::InvalidInput, "not fenced");
    admin.fence().await.unwrap();
    world.clock.step(5000);
    for name in ["k", "never seen"] {
        assert_fails(running.next_values(name, 1).await, ErrorKind::DataLost, "resume --margin");
    }
    assert_fails(admin.health().await, ErrorKind::DataLost, "fenced");
    assert_fails(admin.begin_export().await, ErrorKind::DataLost, "fenced");
    admin.resume(1000, false).await.unwrap();
    assert_eq!(running.next_values("k", 1).await.unwrap(), [1064]);
    assert!(idle.next_values("k", 1).await.unwrap()[0] > 1064);
}

#[tokio::test]
async fn a_counter_that_the_backup_missed_starts_higher_if_it_may_have_drawn() {
    let world = World::new();
    let running = world.open().await;
    number(&running, "ahead", "2026-12-27").await;
    let backup = world.store.snapshot().await;
    running.generate_many("missed", "", 50).await.unwrap();
    running.generate_many("too many", "", 500).await.unwrap();
    world.store.restore(backup);
    fence_and_resume(&world, 100).await;

    assert!(running.peek("missed", "").await.unwrap().ends_with("00000101"));
    assert_eq!(number(&running, "missed", "2026-12-25").await, 101);
    assert_fails(running.generate("too many", "").await, ErrorKind::DataLost, "at least 500");
    assert_eq!(running.next_value("missed").await.unwrap(), 100);
    let rules = change("format=A{date:%Y}-{seq} reset=yearly");
    assert_eq!(running.define("old", rules.clone()).await.unwrap().next.unwrap(), "A2026-101");
    assert_eq!(running.define("new", rules.continue_after(0)).await.unwrap().next.unwrap(), "A2026-1");
    assert_eq!(
        [running.generate("new", "").await.unwrap(), running.generate("old", "").await.unwrap()],
        ["A2026-1", "A2026-101"]
    );
    assert_eq!(running.next_value("new").await.unwrap(), 0);
    world.go_to("2026-12-28T12:00Z");
    assert_eq!(
        [number(&running, "missed", "2026-12-28").await, number(&running, "ahead", "2026-12-28").await],
        [1, 101]
    );
}

#[tokio::test]
async fn a_change_of_format_keeps_clear_of_the_margin() {
    let world = World::new();
    let sequence = world.open().await;
    define(&sequence, "format=A{seq:4} reset=never").await.unwrap();
    next(&sequence).await;
    fence_and_resume(&world, 300_000).await;
    assert_fails(
        define(&sequence, "format=A{date:%y}{seq:4} reset=yearly").await,
        ErrorKind::InvalidInput,
        "could print",
    );
}

#[tokio::test]
async fn a_dry_run_names_the_busiest_counters_and_those_that_the_margin_uses_up() {
    let world = World::new();
    let sequence = world.open_in(world.context().with_module("few", Rules::new().max(50))).await;
    for (name, count) in (1..=30).map(|count| (format!("m{count}"), count)).chain([("few".into(), 15)]) {
        sequence.generate_many(&name, "", count).await.unwrap();
    }
    let (before, foreseen) = (world.store.contents().await, sequence.resume(40, true).await.unwrap());
    assert_eq!((foreseen.raised, &*foreseen.past_max[0].name, foreseen.past_max.len()), (31, "few", 1));
    assert_eq!((foreseen.busiest.len(), foreseen.busiest.iter().map(|it| it.last).min()), (20, Some(12)));
    assert_eq!(world.store.contents().await, before);
}

#[tokio::test]
async fn a_resume_that_dies_at_any_write_is_finished_by_the_same_call() {
    for writes in 0.. {
        let world = World::new();
        let sequence = world.open().await;
        for key in ["a", "b", "c"] {
            sequence.next_values(key, 5).await.unwrap();
        }
        sequence.fence().await.unwrap();
        world.clock.step(5000);
        let is_done = dying_after(&world, writes, true).await.resume(100, false).await.is_ok();
        if !is_done {
            assert_fails(sequence.next_value("a").await, ErrorKind::DataLost, "fenced");
            sequence.resume(100, false).await.unwrap();
        }
        for key in ["a", "b", "c"] {
            assert_eq!(sequence.next_value(key).await.unwrap(), 105, "after {writes} writes");
        }
        if is_done {
            return assert!(writes > 4);
        }
    }
}

#[tokio::test]
async fn a_retired_name_leaves_one_record_and_never_draws_again() {
    let world = World::new();
    let (running, admin) = (world.open().await, world.open().await);
    define(&running, "format=A{seq} reset=never prefetch=true").await.unwrap();
    next(&running).await;
    running.next_value("m").await.unwrap();
    running.next_value("m2").await.unwrap();
    assert_fails(admin.retire("typo", false).await, ErrorKind::InvalidInput, "nothing named");
    for (dry_run, counters) in [(true, 2), (false, 2), (false, 0)] {
        assert_eq!(in_time(&world, admin.retire("m", dry_run)).await.unwrap().counters, counters);
    }
    for sequence in [&running, &world.open().await] {
        assert_fails(sequence.generate("m", "").await, ErrorKind::Exhausted, "retired");
        assert_fails(sequence.next_value("m").await, ErrorKind::Exhausted, "retired");
        assert_fails(sequence.raise(Target::value("m"), 5).await, ErrorKind::Exhausted, "retired");
        assert_fails(sequence.define("m", Change::new()).await, ErrorKind::Exhausted, "retired");
    }
    assert_fails(admin.define("M", Change::new()).await, ErrorKind::InvalidInput, "second spelling");
    let left = Vec::from_iter(world.store.contents().await.into_iter().filter(|(key, _)| key.name() == "m"));
    assert_eq!((left.len(), left[0].0.kind(), running.next_value("m2").await.unwrap()), (1, Kind::Rule, 1));
}

#[tokio::test]
async fn a_pruned_period_never_draws_again_under_any_rule() {
    for is_defined in [false, true] {
        let (world, rules) = (World::new(), Rules::new().format("{date:%Y%m%d}-{seq}"));
        let open = async |reset| world.open_in(world.context().with_module("m", rules.clone().reset(reset))).await;
        let running = open(Reset::Daily).await;
        if is_defined {
            define(&running, "").await.unwrap();
        }
        running.generate_many("m", "", 70).await.unwrap();
        world.go_to("2026-12-26T12:00Z");
        next(&running).await;
        assert_fails(running.prune("2026-12-27".parse().unwrap(), true).await, ErrorKind::InvalidInput, "has not come");
        let admin = world.open().await;
        assert_eq!(in_time(&world, admin.prune("2026-12-26".parse().unwrap(), false)).await.unwrap().counters, 1);
        let day = "2026-12-25".parse().unwrap();
        assert_fails(running.generate_on("m", "", day).await, ErrorKind::Exhausted, "pruned");
        assert_fails(running.raise(Target::serial("m").on(day), 5).await, ErrorKind::Exhausted, "pruned");
        assert_eq!(next(&running).await, "20261226-2");

        let monthly = open(Reset::Monthly).await;
        if is_defined {
            define(&monthly, "reset=monthly").await.unwrap();
        } else {
            monthly.raise(Target::serial("m").changing_rule(), 0).await.unwrap();
        }
        match monthly.generate_on("m", "", day).await {
            Err(refusal) if is_defined => assert_eq!(refusal.kind(), ErrorKind::Exhausted),
            serial => assert_eq!(serial.unwrap(), "20261225-71"),
        }
    }
}

#[tokio::test]
async fn no_raise_lowers_a_counter_that_the_backup_missed() {
    let world = World::new();
    number(&world.open().await, "known", "2026-12-25").await;
    fence_and_resume(&world, 100).await;
    let sequence = world.open().await;
    for (number, state) in [(100, State::Unrecorded), (101, State::NotYet)] {
        assert_eq!(sequence.explain(&format!("P_20261225{number:08}"), Some("raised")).await.unwrap().state, state);
    }
    assert_eq!(sequence.raise(Target::serial("raised"), 1).await.unwrap(), 100);
    sequence.raise_many(vec![(Target::serial("imported"), 1), (Target::value("value"), 1)]).await.unwrap();
    assert_eq!(
        [number(&sequence, "imported", "2026-12-25").await, sequence.next_value("value").await.unwrap()],
        [101, 100]
    );

    let monthly = world.open_with(Rules::new().reset(Reset::Monthly)).await;
    assert_fails(monthly.raise(Target::serial("known").changing_rule(), 0).await, ErrorKind::InvalidInput, "highest");
    assert_eq!(monthly.raise(Target::serial("missed").changing_rule(), 0).await.unwrap(), 100);
}

#[tokio::test]
async fn a_definition_that_is_repeated_under_the_fence_gets_the_margin() {
    let world = World::new();
    let sequence = world.open().await;
    sequence.fence().await.unwrap();
    sequence.define("late", change("format=T-{seq} reset=never").continue_after(416)).await.unwrap();
    assert_eq!(sequence.explain("T-417", Some("late")).await.unwrap().state, State::Unrecorded);
    in_time(&world, sequence.resume(100, false)).await.unwrap();
    assert_eq!(sequence.generate("late", "").await.unwrap(), "T-517");
}
