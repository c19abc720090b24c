//! Where numbers start and end, and what a refused call costs.

use sequence_core::report::Query;
use sequence_core::{ErrorKind, Overflow, Reset, Rules, Sequence, Target};

use crate::support::{DAY, World, assert_fails, burst, logged};

fn four_digits(start: i64) -> Rules {
    Rules::new().format("{prefix}{seq:4}").reset(Reset::Never).start(start)
}

#[tokio::test]
async fn each_period_begins_at_start_and_settings_match_in_any_case() {
    let world = World::new();
    let sequence = world.open_in(world.context().with_module("apply", Rules::new().start(0))).await;
    assert_eq!(sequence.generate("APPLY", "P").await.unwrap(), "P_2026122500000000");
    assert_eq!(sequence.generate("other", "P").await.unwrap(), "P_2026122500000001");
    world.clock.step(DAY);
    assert_eq!(sequence.generate("APPLY", "P").await.unwrap(), "P_2026122600000000");
}

#[tokio::test]
async fn after_9999_comes_10000_or_exhausted() {
    let world = World::new();
    let wide = world.open_with(four_digits(9999)).await;
    assert_eq!(wide.generate_many("W", "A", 2).await.unwrap(), ["A9999", "A10000"]);
    let narrow = world.open_with(four_digits(9999).overflow(Overflow::Fail)).await;
    assert_eq!(narrow.generate("N", "A").await.unwrap(), "A9999");
    assert_fails(narrow.generate("N", "A").await, ErrorKind::Exhausted, "start a new module");
    let parted = world.open_with(four_digits(9999).format("{prefix}-{seq:4}").overflow(Overflow::Fail)).await;
    assert_fails(parted.generate("N", "A").await, ErrorKind::Exhausted, "overflow = widen");
    assert_fails(narrow.raise(Target::serial("N"), 10_000).await, ErrorKind::InvalidInput, "ends at 9999");
    let too_high = world.context().with_defaults(four_digits(10_000).overflow(Overflow::Fail));
    assert_fails(Sequence::from_store(world.store.clone(), &too_high).await, ErrorKind::Config, "0 to 9999");
}

#[tokio::test]
async fn a_crowd_at_the_end_gets_every_number_that_is_left() {
    let world = World::new();
    let sequence = world.open_with(Rules::new().start(i64::MAX - 4)).await;
    let mut answers = burst(&sequence, 20).await;
    let values: Vec<_> = answers.split_off(15).into_iter().map(Result::unwrap).collect();
    assert_eq!(values, Vec::from_iter(i64::MAX - 4..=i64::MAX));
    answers.into_iter().for_each(|answer| assert_fails(answer, ErrorKind::Exhausted, "use another name"));
}

#[tokio::test]
async fn batches_at_the_end_get_what_fits_in_the_order_of_their_coming() {
    let sequence = World::new().open_with(Rules::new().start(i64::MAX - 9)).await;
    let answers =
        futures_util::future::join_all([4, 20, 5, 3, 1, 1].map(|count| sequence.next_values("K", count))).await;
    let left = |values: &Vec<i64>| i64::MAX - values[0];
    let firsts = Vec::from_iter(answers.iter().map(|answer| answer.as_ref().map(left).map_err(|error| error.kind())));
    let full = Err(ErrorKind::Exhausted);
    assert_eq!(firsts, [Ok(9), full, Ok(5), full, Ok(0), full]);
}

#[tokio::test]
async fn one_warning_comes_at_90_percent_of_the_width() {
    for prefetch in [false, true] {
        let sequence = World::new().open_with(four_digits(8998).prefetch(prefetch)).await;
        logged();
        for (number, warnings) in [(8998, 0), (8999, 0), (9000, 1), (9001, 0)] {
            assert_eq!(sequence.generate("M", "").await.unwrap(), number.to_string());
            assert_eq!(logged().iter().filter(|line| line.contains("90%")).count(), warnings, "at {number}");
        }
        let used = sequence.status(&Query::default()).await.unwrap().counters[0].width_used.unwrap();
        assert!((0.9..0.91).contains(&used), "{used}");
    }
}

#[tokio::test]
async fn refused_input_consumes_nothing() {
    let world = World::new();
    let sequence = world.open_with(four_digits(1)).await;
    let invalid = ErrorKind::InvalidInput;
    assert_fails(sequence.generate("M", "A1").await, invalid, "ends in a digit");
    assert_fails(sequence.generate_many("M", "A1", 2).await, invalid, "ends in a digit");
    assert_fails(sequence.generate("", "A").await, invalid, "module is empty");
    assert_fails(sequence.generate("M", "A\u{85}").await, invalid, "control character");
    assert_fails(sequence.generate("M", &"é".repeat(257)).await, invalid, "514 bytes");
    assert_fails(sequence.next_values("K", usize::MAX).await, invalid, "at most 1000000");
    assert_fails(sequence.counter(""), invalid, "key is empty");
    assert_fails(sequence.raise(Target::serial("M"), -1).await, invalid, "can't stand at -1");
    assert_fails(sequence.raise(Target::value("K").on(jiff::civil::date(2026, 1, 1)), 1).await, invalid, "no periods");
    assert!(sequence.generate_many("M", "A", 0).await.unwrap().is_empty());
    assert!(world.store.requests().is_empty());
    assert_eq!(sequence.generate("M", "A").await.unwrap(), "A0001");
}
