//! A store that hangs, fails, lies or goes back gives errors, never a made-up number.

use std::time::Duration;

use sequence_core::report::Query;
use sequence_core::store::{Key, Kind, Record};
use sequence_core::testing::MemoryStore;
use sequence_core::{ErrorKind, Rules, Sequence, Store, Target};
use tokio::time::Instant;

use crate::support::{Mode, World, assert_fails, begin, burst, burst_values, logged, settle};

/// The engine sets deadlines by the real clock. Against an hour, its drift from the paused one is nothing.
const HOUR: Duration = Duration::from_secs(3600);

/// Lets the real clock catch up, so that the next deadline lies ahead of the paused one.
fn recover(world: &World) {
    world.store.set(Mode::Healthy);
    std::thread::sleep(Duration::from_millis(5));
}

async fn hung_store_fails_everyone_in_time(callers: usize, rules: Rules) {
    let world = World::new();
    let sequence = world.open_in(world.context().with_defaults(rules).with_timeout(HOUR).unwrap()).await;
    world.store.set(Mode::Hung);
    let started = Instant::now();
    for answer in tokio::time::timeout(HOUR, burst(&sequence, callers)).await.unwrap() {
        assert_fails(answer, ErrorKind::Unavailable, "sequence.timeout");
    }
    assert!(started.elapsed() > HOUR / 2, "they gave up after {:?}", started.elapsed());
    recover(&world);
    assert!(burst_values(&sequence, 50).await.is_sorted_by(|a, b| a < b));
}

#[tokio::test(start_paused = true)]
async fn a_hung_store_fails_100_000_callers_within_the_timeout_and_then_recovers() {
    hung_store_fails_everyone_in_time(100_000, Rules::new()).await;
}

#[tokio::test(start_paused = true)]
async fn a_hung_store_fails_callers_who_wait_for_a_block() {
    hung_store_fails_everyone_in_time(1000, Rules::new().prefetch(true)).await;
}

#[tokio::test(start_paused = true)]
async fn every_call_on_a_hung_store_ends_within_the_timeout() {
    let world = World::new();
    let (context, query) = (world.context().with_timeout(HOUR).unwrap(), Query::default());
    let sequence = world.open_in(context.clone()).await;
    world.store.set(Mode::Hung);
    let calls = async {
        tokio::join!(
            sequence.generate("M", "P"),
            sequence.generate("M", "P"),
            sequence.daily_next_value("K"),
            sequence.raise(Target::serial("M"), 1),
            sequence.status(&query),
            sequence.health(),
            Sequence::from_store(world.store.clone(), &context),
        )
    };
    let (a, b, c, d, e, f, g) = tokio::time::timeout(HOUR, calls).await.unwrap();
    for answer in [a.map(drop), b.map(drop), c.map(drop), d.map(drop), e.map(drop), f, g.map(drop)] {
        assert_fails(answer, ErrorKind::Unavailable, "sequence.timeout");
    }
    recover(&world);
    assert_eq!(sequence.generate("M", "P").await.unwrap(), "P_2026122500000001");
}

#[tokio::test]
async fn an_outage_passes_on_the_cause_and_is_logged_once() {
    let world = World::new();
    let sequence = world.open().await;
    sequence.generate("M", "P").await.unwrap();
    logged();
    world.store.set(Mode::Down);
    for answer in burst(&sequence, 20).await {
        assert!(answer.as_ref().is_err_and(|error| error.is_temporary()));
        assert_fails(answer, ErrorKind::Unavailable, "the probe is down");
    }
    let mut out = String::from("kept");
    assert_fails(sequence.generate_into(&mut out, "M", "P").await, ErrorKind::Unavailable, "the probe is down");
    assert_eq!(out, "kept");
    world.store.set(Mode::Healthy);
    assert_eq!(burst_values(&sequence, 3).await, [0, 1, 2]);
    let log = logged();
    assert!(matches!(&log[..], [down, up] if down.contains("WARN") && up.contains("answers again")), "{log:?}");
}

#[tokio::test]
async fn a_lost_reply_costs_a_gap() {
    let world = World::new();
    let sequence = world.open().await;
    world.store.set(Mode::LosingReplies);
    burst(&sequence, 5).await.into_iter().for_each(|answer| assert_fails(answer, ErrorKind::Unavailable, ""));
    world.store.set(Mode::Healthy);
    assert_eq!(sequence.next_value("K").await.unwrap(), 5);
}

#[tokio::test]
async fn an_impossible_answer_is_not_passed_on() {
    let world = World::new();
    let sequence = world.open().await;
    sequence.next_values("K", 10).await.unwrap();
    for answer in [9, -1, i64::MIN, i64::MAX] {
        world.store.set(Mode::Answering(answer));
        assert_fails(sequence.next_values("K", 2).await, ErrorKind::Unexpected, "check the store");
    }
}

#[tokio::test]
async fn a_store_that_panics_fails_its_callers_and_not_later_ones() {
    let world = World::new();
    let sequence = world.open().await;
    let [first, second] = [(); 2].map(|()| begin(sequence.next_value("K")));
    world.store.set(Mode::Panicking);
    settle().await;
    world.store.set(Mode::Healthy);
    assert_fails(first.await, ErrorKind::Unavailable, "");
    assert_fails(second.await, ErrorKind::Unavailable, "");
    assert_eq!(burst_values(&sequence, 3).await, [0, 1, 2]);
}

#[tokio::test]
async fn a_counter_that_went_from_91_to_81_is_blocked_for_everyone_until_raise() {
    let world = World::new();
    let sequence = world.open().await;
    sequence.generate_many("M", "P", 81).await.unwrap();
    let old = world.store.snapshot().await;
    sequence.generate_many("M", "P", 10).await.unwrap();
    world.store.restore(old);
    logged();

    let fresh = world.open().await;
    for process in [&sequence, &sequence, &fresh] {
        assert_fails(process.generate("M", "P").await, ErrorKind::DataLost, "at least 91");
    }
    assert_eq!(logged().iter().filter(|line| line.contains("ERROR")).count(), 2, "one for each process");
    assert!(fresh.status(&Query::default()).await.unwrap().counters[0].blocked);
    assert_eq!(sequence.generate("other", "P").await.unwrap(), "P_2026122500000001");

    assert_eq!(fresh.raise(Target::serial("M"), 85).await.unwrap(), 91, "too low a raise goes as far as the alarm");
    assert_eq!(sequence.generate("M", "P").await.unwrap(), "P_2026122500000092");
}

#[tokio::test]
async fn an_emptied_store_does_not_start_again() {
    let world = World::new();
    let sequence = world.open().await;
    assert_eq!(sequence.next_value("K").await.unwrap(), 0);
    world.store.restore(MemoryStore::new());
    burst(&sequence, 5).await.into_iter().for_each(|answer| assert_fails(answer, ErrorKind::DataLost, "raise"));
    sequence.raise(Target::value("K"), 500).await.unwrap();
    assert_eq!(sequence.next_value("K").await.unwrap(), 501);
}

#[tokio::test]
async fn records_of_a_newer_release_are_refused() {
    let world = World::new();
    let key = Key::new(Kind::Value, "K", "");
    world.store.compare_and_swap(&key, None, &Record::new(-99, 0, 5, "")).await.unwrap();
    assert_fails(world.open().await.next_value("K").await, ErrorKind::Config, "upgrade");

    let newer = MemoryStore::new();
    newer.compare_and_swap(&Key::new(Kind::Meta, "store", ""), None, &Record::new(1, 0, 3, "")).await.unwrap();
    assert_fails(Sequence::from_store(newer, &world.context()).await, ErrorKind::Config, "upgrade");
}
