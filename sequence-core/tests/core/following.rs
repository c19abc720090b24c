//! Processes beside a change of definition: those that are behind, and those that die while they make it.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use futures_util::future::try_join_all;
use sequence_core::report::Query;
use sequence_core::store::{Key, Page, Record};
use sequence_core::{Error, ErrorKind, Result, Rules, Sequence, Store, async_trait};

use crate::defining::{change, define, next};
use crate::support::{Mode, Probe, World, assert_fails, settle};

/// Has only the two required methods, and perhaps `scan`. It takes so many writes.
struct Dying {
    store: Probe,
    writes_left: Arc<AtomicUsize>,
    can_scan: bool,
}

#[async_trait]
impl Store for Dying {
    async fn get(&self, key: &Key) -> Result<Option<Record>> {
        self.store.get(key).await
    }

    async fn compare_and_swap(&self, key: &Key, old: Option<&Record>, new: &Record) -> Result<bool> {
        let left = self.writes_left.fetch_update(Ordering::SeqCst, Ordering::SeqCst, |left| left.checked_sub(1));
        left.map_err(|_| Error::new(ErrorKind::Unavailable, "the process has died"))?;
        self.store.compare_and_swap(key, old, new).await
    }

    async fn scan(&self, query: &Query) -> Result<Page> {
        if self.can_scan { self.store.scan(query).await } else { Err(Error::new(ErrorKind::Unsupported, "no scan")) }
    }
}

pub async fn dying_after(world: &World, writes: usize, can_scan: bool) -> Sequence {
    let store = Dying { store: world.store.clone(), writes_left: Arc::new(AtomicUsize::new(writes)), can_scan };
    Sequence::from_store(store, &world.context()).await.unwrap()
}

#[tokio::test]
async fn a_change_that_dies_at_any_write_repeats_nothing_and_the_same_call_finishes_it() {
    for writes in 0.. {
        let world = World::new();
        let (running, rules) = (world.open().await, change("reset=never").continue_after(40).if_version(1));
        define(&running, "format=A{date:%Y%m}-{seq} reset=monthly").await.unwrap();
        let mut printed = running.generate_many("m", "", 3).await.unwrap();
        printed.push(running.generate_on("m", "", "2027-01-05".parse().unwrap()).await.unwrap());
        if dying_after(&world, writes, false).await.define("m", rules.clone()).await.is_ok() {
            assert!(writes >= 5, "only {writes} writes were tried");
            break;
        }
        // Each is served under the old version, or waits for the new one.
        let newcomer = world.open().await;
        let calls = [running.clone(), newcomer].map(|it| tokio::spawn(async move { next(&it).await }));
        settle().await;
        let finished = dying_after(&world, usize::MAX, false).await.define("m", rules).await.unwrap();
        assert_eq!(finished.version, 2, "after {writes} writes");
        printed.extend(try_join_all(calls).await.unwrap());
        world.clock.step(5000);
        for day in ["2026-12-01", "2027-01-05"] {
            let serial = running.generate_on("m", "", day.parse().unwrap()).await.unwrap();
            assert!(running.parse("m", &serial).unwrap().number > 40, "{serial}, after {writes} writes");
            printed.push(serial);
        }
        assert_eq!(printed.iter().collect::<std::collections::HashSet<_>>().len(), printed.len(), "{printed:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_change_that_nobody_finishes_is_named() {
    let world = World::new();
    let sequence = world.open().await;
    let died = dying_after(&world, 2, false).await.define("m", change("").continue_after(40)).await;
    assert_fails(died, ErrorKind::Unavailable, "run the same `define` again");
    assert!(sequence.definition("m").await.unwrap().unwrap().unfinished);
    assert_fails(sequence.generate("m", "").await, ErrorKind::Unavailable, "run the same `define` again");
}

#[tokio::test]
async fn a_process_that_is_behind_prints_nothing_that_the_change_did_not_allow_for() {
    let world = World::new();
    let (admin, behind) = (world.open().await, world.open().await);
    define(&admin, "format=A{seq:4} reset=never").await.unwrap();
    assert_eq!(next(&behind).await, "A0001");
    define(&admin, "format=A{date:%y}{seq:4}").await.unwrap();
    assert_eq!([next(&admin).await, next(&behind).await], ["A260002", "A0003"]);
    // Under the old version, these would run into what the new one prints.
    assert_eq!(behind.generate_many("m", "", 300_000).await.unwrap()[0], "A260004");
}

#[tokio::test]
async fn every_process_follows_within_five_seconds_and_loses_no_number() {
    for is_busy in [true, false] {
        let world = World::new();
        let (admin, running) = (world.open().await, world.open().await);
        assert_eq!(next(&running).await, "_2026122500000001");
        for (letter, number) in [("A", 2), ("B", 3)] {
            define(&admin, &format!("format={letter}{{date:%Y%m%d}}-{{seq}}")).await.unwrap();
            for _ in 0..10 {
                world.clock.step(500);
                if is_busy {
                    running.next_value("other").await.unwrap();
                }
            }
            assert_eq!(next(&running).await, format!("{letter}20261225-{number}"));
        }
    }
}

/// On the wall clock, and on the runtime's paused one.
async fn five_seconds_pass(world: &World) {
    world.clock.step(5000);
    tokio::time::sleep(Duration::from_secs(5)).await;
}

#[tokio::test(start_paused = true)]
async fn prefetched_numbers_last_through_an_outage_only_where_nothing_is_defined() {
    for has_definition in [false, true] {
        let world = World::new();
        if has_definition {
            define(&world.open().await, "").await.unwrap();
        }
        let sequence = world.open_with(Rules::new().prefetch(true)).await;
        assert_eq!(sequence.next_value("k").await.unwrap(), 0);
        world.store.set(Mode::Down);
        five_seconds_pass(&world).await;
        match has_definition {
            true => assert_fails(sequence.next_value("k").await, ErrorKind::Unavailable, "down"),
            false => assert_eq!(sequence.next_value("k").await.unwrap(), 1),
        }
    }
}

#[tokio::test(start_paused = true)]
async fn prefetched_numbers_are_given_up_for_a_definition() {
    let world = World::new();
    let running = world.open_with(Rules::new().prefetch(true)).await;
    let counter = running.counter("m").unwrap();
    assert_eq!((counter.next_value().await.unwrap(), next(&running).await.as_str()), (0, "_2026122500000001"));
    world.open().await.define("m", change("start=500 prefetch=true").continue_after(700)).await.unwrap();
    five_seconds_pass(&world).await;
    assert_eq!((counter.next_value().await.unwrap(), next(&running).await.as_str()), (500, "_2026122500000701"));
}

#[tokio::test]
async fn a_store_that_loses_a_definition_does_not_fall_back_on_the_defaults() {
    let world = World::new();
    let (sequence, empty) = (world.open().await, world.store.snapshot().await);
    define(&sequence, "format=A{date:%F}-{seq}").await.unwrap();
    next(&sequence).await;
    world.store.restore(empty);
    world.go_to("2026-12-26T12:00Z");
    assert_fails(sequence.generate("m", "").await, ErrorKind::DataLost, "lost the definition");
}
