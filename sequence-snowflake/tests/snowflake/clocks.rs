//! One generator with no store, on a clock that misbehaves.

use std::time::{Duration, Instant};

use sequence_core::{Backend, Context, ErrorKind, Open, Sequence};
use sequence_snowflake::{Snowflake, WorkerId};

use crate::support::*;

#[tokio::test]
async fn ids_are_the_java_starters() {
    let (snowflake, clock) = alone(config(WorkerId::Fixed(3), |config| config.datacenter_id = Some(17))).await;
    let first = ((START - 1_420_041_600_000) << 22) | (17 << 17) | (3 << 12);
    let sequence = Sequence::new(snowflake.clone());
    assert_eq!(snowflake.next_id().unwrap(), first);
    assert_eq!(sequence.next_value("K").await.unwrap(), first + 1);
    assert_eq!(sequence.generate("APPLY", "GJJ").await.unwrap(), format!("GJJ_{}", first + 2));
    assert_eq!(sequence.generate_many("M", "", 2).await.unwrap(), [3, 4].map(|n| format!("_{}", first + n)));
    clock.step(1);
    assert_eq!(snowflake.next_id().unwrap(), first + (1 << 22));
}

#[tokio::test]
async fn a_short_step_back_is_ridden_out_and_a_long_one_refused() {
    let (snowflake, clock) = alone(fixed(1)).await;
    let mut ids = vec![snowflake.next_id().unwrap()];
    for back in [1, 2_000] {
        clock.set(at(START - back));
        // More than the millisecond has left.
        ids.extend((0..4096).map(|_| snowflake.next_id().unwrap()));
    }
    clock.set(at(START + 2 - HOUR));
    refused(snowflake.next_id(), ErrorKind::ClockSkew, "3600000 ms behind");
    refused(draw(&snowflake).await, ErrorKind::ClockSkew, "3600000 ms behind");
    refused(snowflake.health().await, ErrorKind::ClockSkew, "max_clock_rollback");
    clock.set(at(START + 5));
    ids.push(snowflake.next_id().unwrap());
    assert!(ids.is_sorted_by(|a, b| a < b));
    assert_eq!(time_of(*ids.last().unwrap()), START + 5);
}

#[tokio::test]
async fn the_limit_on_a_step_back_is_exact() {
    for limit in [0, 10_000] {
        let (snowflake, clock) =
            alone(config(WorkerId::Fixed(1), |config| config.max_clock_rollback = millis(limit))).await;
        let first = snowflake.next_id().unwrap();
        clock.step(-limit);
        assert_eq!(snowflake.next_id().unwrap(), first + 1);
        clock.step(-1);
        refused(snowflake.next_id(), ErrorKind::ClockSkew, &format!("{} ms behind", limit + 1));
    }
}

#[tokio::test]
async fn ids_ahead_of_the_clock_advance_no_faster_than_time() {
    let (snowflake, clock) = alone(config(WorkerId::Fixed(1), |config| config.sequence_bits = Some(1))).await;
    snowflake.next_id().unwrap();
    clock.step(-2_000);
    let began = Instant::now();
    let last = (0..100).map(|_| snowflake.next_id().unwrap()).max().unwrap();
    assert_eq!(snowflake.layout().decode(last).unwrap().time, at(START + 50));
    assert!(began.elapsed() >= Duration::from_millis(48));
}

#[tokio::test]
async fn a_step_forward_is_followed() {
    let (snowflake, clock) = alone(fixed(1)).await;
    (0..100).for_each(|_| _ = snowflake.next_id().unwrap());
    clock.step(24 * HOUR);
    assert_eq!(time_of(snowflake.next_id().unwrap()), START + 24 * HOUR);
}

#[tokio::test]
async fn a_full_millisecond_waits_while_other_tasks_run() {
    let (snowflake, clock) = alone(fixed(1)).await;
    let sequence = Sequence::new(snowflake);
    let full = sequence.next_values("K", 4096).await.unwrap();
    assert!(full.iter().all(|&id| time_of(id) == START));
    // One thread: the clock moves only if the waiting call lets this task run.
    tokio::spawn(async move { clock.step(1) });
    assert_eq!(sequence.next_value("K").await.unwrap(), full[0] + (1 << 22));
}

#[tokio::test]
async fn a_clock_that_stands_still_gives_an_error_in_time() {
    let clock = sequence_core::testing::ManualClock::new(at(START));
    let context = Context::new().with_clock(clock.clock()).with_timeout(millis(30)).unwrap();
    let snowflake = Snowflake::open(fixed(1), &context).await.unwrap();
    snowflake.next_values("K", 4096).await.unwrap();
    refused(snowflake.next_id(), ErrorKind::Unavailable, "4096 ids a millisecond");
    refused(draw(&snowflake).await, ErrorKind::Unavailable, "the clock stands still");
    refused(snowflake.next_values("K", 1_000_000).await, ErrorKind::InvalidInput, "at most 110592");
}

#[tokio::test(start_paused = true)]
async fn a_batch_uses_the_milliseconds_that_it_slept_through() {
    let (snowflake, clock) = alone(fixed(1)).await;
    let (ids, ()) = tokio::join!(snowflake.next_values("K", 3 * 4096), async {
        tokio::time::sleep(millis(5)).await;
        clock.step(5);
    });
    let times: Vec<_> = ids.unwrap().chunks(4096).map(|run| (time_of(run[0]), time_of(run[4095]))).collect();
    assert_eq!(times, [0, 1, 2].map(|n| (START + n, START + n)));
}

#[tokio::test]
async fn generators_with_the_same_ids_share_one_stream() {
    let (first, clock) = alone(fixed(1)).await;
    let context = Context::new().with_clock(clock.clock());
    let second = Snowflake::open(fixed(1), &context).await.unwrap();
    let mut ids = vec![first.next_id().unwrap(), second.next_id().unwrap()];
    first.shutdown().await.unwrap();
    refused(first.next_id(), ErrorKind::Closed, "shut down");
    ids.push(second.next_id().unwrap());
    drop((first, second));
    ids.push(Snowflake::open(fixed(1), &context).await.unwrap().next_id().unwrap());
    assert_eq!(ids, [0, 1, 2, 3].map(|n| ids[0] + n));
}

#[tokio::test]
async fn the_last_id_is_the_largest_integer_and_then_time_is_up() {
    let (snowflake, clock) = alone(config(WorkerId::Fixed(31), |config| config.datacenter_id = Some(31))).await;
    clock.set(at(1_420_041_600_000 + (1 << 41) - 1));
    assert_eq!(snowflake.next_values("K", 4096).await.unwrap().pop(), Some(i64::MAX));
    clock.step(-1);
    refused(snowflake.next_id(), ErrorKind::Exhausted, "41 timestamp bits ran out at 2084-09-06");
    clock.step(2);
    refused(snowflake.next_id(), ErrorKind::Exhausted, "ran out");
    let context = Context::new().with_clock(clock.clock());
    refused(Snowflake::open(fixed(2), &context).await, ErrorKind::Exhausted, "ran out");
}

#[tokio::test]
async fn spread_evens_out_the_low_bits_at_any_pace() {
    for pace in [1, 16, 1000] {
        let (snowflake, clock) = alone(config(WorkerId::Fixed(1), |config| config.spread = true)).await;
        let mut shards = [0; 16];
        for _ in 0..16_000 {
            clock.step(pace);
            shards[snowflake.next_id().unwrap() as usize % 16] += 1;
        }
        assert!(shards.iter().all(|count| (850..1150).contains(count)), "every {pace} ms: {shards:?}");
        let room = snowflake.next_values("K", 2048).await.unwrap();
        assert_eq!(room[2047], room[0] + 2047);
    }
}
