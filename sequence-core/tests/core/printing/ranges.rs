//! `step` and `valid_until`: which numbers are given, and until when.

use sequence_core::{ErrorKind, Rules, Target};

use super::tools::plain;
use crate::support::{World, assert_fails, logged};

#[tokio::test]
async fn a_step_gives_every_nth_number_up_to_max() {
    let world = World::new();
    let sequence = world.open_with(plain("N{seq}").start(3).step(5).max(30)).await;
    assert_eq!(sequence.generate_many("m", "", 2).await.unwrap(), ["N3", "N8"]);
    sequence.raise(Target::serial("m"), 19).await.unwrap();
    assert_eq!(sequence.peek("m", "").await.unwrap(), "N23");
    assert_fails(sequence.generate_many("m", "", 3).await, ErrorKind::Exhausted, "ends at 28");
    assert_eq!(sequence.generate_many("m", "", 2).await.unwrap(), ["N23", "N28"]);
    assert_fails(sequence.generate("m", "").await, ErrorKind::Exhausted, "no room for 1 more");
    assert_eq!(sequence.next_values("k", 3).await.unwrap(), [3, 8, 13]);
    assert_eq!(sequence.daily_next_value("k").await.unwrap().value(), 3);
}

#[tokio::test]
async fn a_step_is_prefetched_with_no_gap() {
    let world = World::new();
    let sequence = world.open_with(Rules::new().step(100).prefetch(true)).await;
    let counter = sequence.counter("k").unwrap();
    for number in 0..200 {
        assert_eq!(counter.next_value().await.unwrap(), number * 100);
    }
    assert!(world.store.requests().len() < 10);
}

#[tokio::test]
async fn valid_until_warns_for_thirty_days_and_then_refuses() {
    let world = World::at("2026-11-30T12:00Z");
    let rules = plain("N{seq}").valid_until("2026-12-31".parse().unwrap()).time_zone("Asia/Tokyo").prefetch(true);
    let sequence = world.open_with(rules).await;
    let warnings = async |time| {
        world.go_to(time);
        logged();
        sequence.generate("m", "").await.unwrap();
        logged().iter().filter(|line| line.contains("valid only until 2026-12-31")).count()
    };
    let times = ["2026-11-30T14:59Z", "2026-11-30T15:00Z", "2026-12-31T14:59Z"];
    assert_eq!([warnings(times[0]).await, warnings(times[1]).await, warnings(times[2]).await], [0, 1, 0]);
    assert_fails(
        sequence.generate_on("m", "", "2027-01-01".parse().unwrap()).await,
        ErrorKind::Exhausted,
        "valid_until",
    );
    assert_eq!(sequence.next_value("k").await.unwrap(), 0);

    world.go_to("2026-12-31T15:00Z");
    assert_fails(sequence.generate("m", "").await, ErrorKind::Exhausted, "only until 2026-12-31");
    assert_fails(
        sequence.generate_on("m", "", "2026-12-01".parse().unwrap()).await,
        ErrorKind::Exhausted,
        "valid_until",
    );
    assert_fails(sequence.next_value("k").await, ErrorKind::Exhausted, "valid_until");
}
