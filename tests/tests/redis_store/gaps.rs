//! The events for numbers that Redis skips.

use std::time::Duration;

use sequence_tests::{Events, Proxy, Redis, eventually};

use crate::{alone, folder, open, settings, with_ledger};

/// Each gap since the last call, from its `first` on.
fn gaps(events: &Events) -> Vec<String> {
    let skipped = events.all().into_iter().filter(|event| event.text.starts_with("numbers skipped"));
    events.clear();
    skipped.map(|event| event.text.split_once(" first=").unwrap().1.replace('"', "")).collect()
}

#[tokio::test]
async fn a_lost_block_is_reported_once_by_whoever_replaces_it() {
    let (redis, dir, events) = (Redis::start(), folder(), Events::capture());
    let (one, other) = (open(with_ledger(alone(&redis), &dir)).await, open(with_ledger(alone(&redis), &dir)).await);
    // Several blocks, of which each goes on where the one before ends.
    for number in 0..100 {
        assert_eq!(one.next_value("k").await.unwrap(), number);
    }
    assert_eq!(gaps(&events), [""; 0]);

    redis.run(&["FLUSHALL"]);
    let next = one.next_value("k").await.unwrap();
    other.next_value("k").await.unwrap();
    assert_eq!(gaps(&events), [format!("100 last={} count={} exact=false cause=lost_block", next - 1, next - 100)]);
}

#[tokio::test]
async fn a_lost_reply_is_reported() {
    let (redis, events) = (Redis::start(), Events::capture());
    let proxy = Proxy::start(redis.port());
    for (keys, name) in [("native", "ours"), ("java", "theirs")] {
        let sequence =
            open(settings().set("sequence.redis.url", proxy.redis_url()).set("sequence.redis.keys", keys)).await;
        assert_eq!(sequence.next_value(name).await.unwrap(), 0);
        proxy.lose_reply_to(name);
        assert_eq!(sequence.next_values(name, 2).await.unwrap(), [3, 4]);
        assert_eq!(gaps(&events), ["1 count=2 exact=false cause=lost_reply"], "{keys}");
    }
}

/// For itself or in a batch, whichever way it draws.
#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_lone_caller_that_leaves_is_reported() {
    let (redis, events) = (Redis::start(), Events::capture());
    // A caller that draws for itself reports from this runtime's worker.
    let log = tracing::dispatcher::get_default(Clone::clone);
    tokio::spawn(async move { std::mem::forget(tracing::dispatcher::set_default(&log)) }).await.unwrap();
    let proxy = Proxy::start(redis.port());
    let sequence = open(settings().set("sequence.redis.url", proxy.redis_url())).await;
    for _ in 0..200 {
        sequence.next_value("k").await.unwrap();
    }
    proxy.hold();
    tokio::time::timeout(Duration::from_millis(500), sequence.next_value("k")).await.unwrap_err();
    proxy.heal();
    let reported = eventually("the gap", async || Some(gaps(&events)).filter(|gaps| !gaps.is_empty())).await;
    let (alone, in_a_batch) =
        ("200 count=1 exact=false cause=lost_reply", "200 last=200 count=1 exact=true cause=abandoned");
    assert!(reported == [alone] || reported == [in_a_batch], "{reported:?}");
}
