//! Callers share requests to the store, keep their order, and may give up at any moment.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::SeqCst};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{join_all, try_join_all};
use sequence_core::{ErrorKind, Sequence};

use crate::support::{Mode, World, assert_fails, begin, burst_values, settle};

/// Opens the counter, which takes its 0.
async fn warm(world: &World, sequence: &Sequence, key: &str) {
    assert_eq!(sequence.next_value(key).await.unwrap(), 0);
    world.store.requests();
}

#[tokio::test]
async fn two_hundred_callers_on_a_new_key_get_the_first_numbers_in_a_few_requests() {
    let world = World::new();
    assert_eq!(burst_values(&world.open().await, 200).await, Vec::from_iter(0..200));
    let requests = world.store.requests();
    assert!(requests.len() <= 5, "{requests:?}");
}

#[tokio::test]
async fn a_batch_waits_for_the_one_before_unless_the_store_overlaps_draws() {
    for (overlaps, at_the_store, later) in [(false, vec![[3]], [27]), (true, vec![[3]; 8], [6])] {
        let mut world = World::new();
        world.store.overlaps = overlaps;
        let sequence = world.open().await;
        warm(&world, &sequence, "K").await;
        world.store.set(Mode::Hung);
        let mut callers = Vec::new();
        for _ in 0..10 {
            callers.extend([(); 3].map(|()| begin(sequence.next_value("K"))));
            settle().await;
        }
        assert_eq!(world.store.requests(), at_the_store);
        world.store.set(Mode::Healthy);
        let mut values = try_join_all(callers).await.unwrap();
        values.sort();
        assert_eq!((values, world.store.requests()), (Vec::from_iter(1..=30), vec![later.to_vec()]));
    }
}

#[tokio::test]
async fn new_modules_are_opened_by_the_request() {
    let world = World::new();
    let (sequence, modules) = (world.open().await, Vec::from_iter((0..1000).map(|module| module.to_string())));
    for day in ["2026-12-25", "2026-12-26"] {
        world.go_to(&format!("{day}T12:00Z"));
        let calls = Vec::from_iter(modules.iter().map(|module| begin(sequence.generate(module, "P"))));
        let first = format!("P_{}00000001", day.replace('-', ""));
        assert_eq!(try_join_all(calls).await.unwrap(), vec![first; 1000]);
        let sizes = Vec::from_iter(world.store.requests().iter().map(Vec::len));
        assert!(sizes.len() <= modules.len() / 100, "{sizes:?}");
    }
}

#[tokio::test]
async fn a_module_whose_rule_is_not_yet_recorded_draws_nothing_and_holds_up_no_other() {
    let world = World::new();
    let sequence = world.open().await;
    world.store.set(Mode::Locking("locked"));
    let [locked, free] = ["locked", "free"].map(|module| begin(sequence.generate(module, "P")));
    assert_eq!(free.await.unwrap(), "P_2026122500000001");
    assert_eq!(world.store.requests(), [[1]]);
    world.store.set(Mode::Healthy);
    assert_eq!(locked.await.unwrap(), "P_2026122500000001");
}

#[tokio::test]
async fn one_request_carries_many_counters() {
    let world = World::new();
    let (sequence, keys) = (world.open().await, Vec::from_iter((0..21).map(|key| key.to_string())));
    for key in &keys {
        warm(&world, &sequence, key).await;
    }
    let values = try_join_all(keys.iter().map(|key| sequence.next_value(key))).await.unwrap();
    assert_eq!((values, world.store.requests()), (vec![1; 21], vec![vec![1; 21]]));
}

#[tokio::test]
async fn batches_that_share_a_draw_do_not_overlap() {
    let world = World::new();
    let sequence = world.open().await;
    let batches = try_join_all([1, 2, 3, 4].map(|count| sequence.next_values("K", count))).await.unwrap();
    assert_eq!(world.store.requests(), [[10]]);
    assert!(batches.iter().all(|batch| batch.windows(2).all(|pair| pair[0] + 1 == pair[1])), "{batches:?}");
    let mut values = batches.concat();
    values.sort();
    assert_eq!(values, Vec::from_iter(0..10));
}

#[tokio::test]
async fn a_caller_never_joins_a_draw_that_has_left() {
    let world = World::new();
    let sequence = world.open().await;
    warm(&world, &sequence, "K").await;
    world.store.set(Mode::Hung);
    let early = [(); 3].map(|()| begin(sequence.next_value("K")));
    settle().await;
    let late = [(); 4].map(|()| begin(sequence.next_value("K")));
    world.store.set(Mode::Healthy);
    let (early, late) = (try_join_all(early).await.unwrap(), try_join_all(late).await.unwrap());
    assert_eq!(world.store.requests(), [[3], [4]]);
    assert!(early.iter().max() < late.iter().min(), "{early:?} {late:?}");
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_call_that_starts_after_another_returned_gets_a_higher_number() {
    let world = World::new();
    let (processes, returned) = ([world.open().await, world.open().await], Arc::new(AtomicI64::new(-1)));
    let tasks = processes.iter().cycle().take(40).cloned().map(|sequence| {
        let returned = returned.clone();
        tokio::spawn(async move {
            for _ in 0..250 {
                let before = returned.load(SeqCst);
                let value = sequence.next_value("K").await.unwrap();
                assert!(value > before, "{value} came after {before}");
                returned.fetch_max(value, SeqCst);
            }
        })
    });
    try_join_all(tasks).await.unwrap();
    assert_eq!(returned.load(SeqCst), 9999);
}

#[tokio::test]
async fn a_batch_goes_on_without_callers_who_left() {
    let world = World::new();
    let sequence = world.open().await;
    let [first, second, third, fourth] = [(); 4].map(|()| begin(sequence.next_value("K")));
    drop((first, third));
    assert_eq!([second.await.unwrap(), fourth.await.unwrap()], [1, 3]);
    assert_eq!(sequence.next_value("K").await.unwrap(), 4);
}

#[tokio::test(start_paused = true)]
async fn a_batch_still_times_out_when_its_first_caller_left() {
    let world = World::new();
    let sequence = world.open().await;
    world.store.set(Mode::Hung);
    let _sent = begin(sequence.next_value("K"));
    settle().await;
    let [first, second, third] = [(); 3].map(|()| begin(sequence.next_value("K")));
    drop(first);
    for answer in tokio::time::timeout(Duration::from_secs(60), join_all([second, third])).await.unwrap() {
        assert_fails(answer, ErrorKind::Unavailable, "sequence.timeout");
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn calls_dropped_at_random_cost_only_gaps() {
    let world = World::new();
    let sequence = world.open().await;
    let tasks = (0..16).map(|seed| {
        let (sequence, mut rng) = (sequence.clone(), fastrand::Rng::with_seed(seed));
        tokio::spawn(async move {
            let mut serials = Vec::new();
            for _ in 0..100 {
                let mut call = Box::pin(sequence.generate("M", "P"));
                for _ in 0..rng.usize(1..4) {
                    if let Some(serial) = call.as_mut().now_or_never() {
                        serials.push(serial.unwrap());
                        break;
                    }
                    tokio::task::yield_now().await;
                }
                drop(call);
                serials.push(sequence.generate("M", "P").await.unwrap());
            }
            serials
        })
    });
    let mut serials = try_join_all(tasks).await.unwrap().concat();
    serials.sort();
    assert!(serials.is_sorted_by(|a, b| a < b), "a serial repeats");
    assert!(sequence.parse("M", serials.last().unwrap()).unwrap().number <= 3200);
}

#[tokio::test]
async fn a_batch_whose_callers_have_all_left_is_not_sent() {
    let world = World::new();
    let sequence = world.open().await;
    warm(&world, &sequence, "K").await;
    drop([(); 3].map(|()| begin(sequence.next_value("K"))));
    // This one leaves while its counter is being opened.
    world.store.set(Mode::Hung);
    let opening = begin(sequence.next_value("new"));
    settle().await;
    drop(opening);
    world.store.set(Mode::Healthy);
    settle().await;
    assert!(world.store.requests().is_empty());
    assert_eq!([sequence.next_value("K").await.unwrap(), sequence.next_value("new").await.unwrap()], [1, 0]);
}

#[tokio::test(start_paused = true)]
async fn callers_do_not_spend_their_time_behind_a_batch_that_hangs() {
    let world = World::new();
    let sequence = world.open().await;
    warm(&world, &sequence, "K").await;
    world.store.set(Mode::Hung);
    let _hung = begin(sequence.next_value("K"));
    settle().await;
    let _behind = begin(sequence.next_value("K"));
    settle().await;
    assert_eq!(world.store.requests(), [[1]]);
    tokio::time::sleep(Duration::from_secs(30)).await;
    assert_eq!(world.store.requests(), [[1]], "the second was not sent in half of the timeout");
}

#[tokio::test]
async fn a_call_may_move_to_another_task_while_it_waits() {
    let world = World::new();
    let sequence = world.open().await;
    world.store.set(Mode::Hung);
    let moved = tokio::spawn(begin(async move { sequence.next_value("K").await }));
    settle().await;
    world.store.set(Mode::Healthy);
    assert_eq!(tokio::time::timeout(Duration::from_secs(20), moved).await.unwrap().unwrap().unwrap(), 0);
}
