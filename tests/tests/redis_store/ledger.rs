//! Turning a ledger on, refusing the wrong one, and switching.

use sequence_core::Target;
use sequence_core::testing::ManualClock;
use sequence_tests::eventually;

use super::*;

async fn next(sequence: &Sequence, key: &str) -> i64 {
    sequence.next_value(key).await.unwrap()
}

fn ledger_id(redis: &Redis) -> String {
    redis.query(&["HGET", "sequence:store", "ledger"])
}

#[tokio::test]
async fn turning_a_ledger_on_repeats_nothing_and_stops_processes_without_it() {
    let (redis, dir) = (Redis::start(), folder());
    let old = open(alone(&redis)).await;
    old.next_values("busy", 100).await.unwrap();
    old.next_values("idle", 100).await.unwrap();

    let new = open(with_ledger(alone(&redis), &dir)).await;
    // The old process may finish a block that was recorded before the switch, and gets no other.
    let late = next(&old, "busy").await;
    assert!(next(&new, "busy").await > late);
    refused(old.next_value("busy").await, ErrorKind::Config, "has no ledger");
    refused(old.next_values("idle", 1000).await, ErrorKind::Config, "has no ledger");
    refused(old.next_value("unused").await, ErrorKind::Config, "has no ledger");
    refused(alone(&redis).open().await, ErrorKind::Config, "release_ledger");

    redis.run(&["FLUSHALL"]);
    assert!(next(&open(with_ledger(alone(&redis), &dir)).await, "idle").await >= 100);
}

#[tokio::test]
async fn a_ledger_covers_every_counter_from_the_moment_it_opens() {
    let (redis, dir) = (Redis::start(), folder());
    open(alone(&redis)).await.next_values("idle", 100).await.unwrap();
    let sequence = open(with_ledger(alone(&redis), &dir)).await;
    redis.run(&["FLUSHALL"]);
    assert!(next(&sequence, "idle").await >= 100);
}

#[tokio::test]
async fn another_ledger_is_refused_even_after_a_flush() {
    let (redis, ours, other) = (Redis::start(), folder(), folder());
    let sequence = open(with_ledger(alone(&redis), &ours)).await;
    next(&sequence, "k").await;
    let id = ledger_id(&redis);
    refused(with_ledger(alone(&redis), &other).open().await, ErrorKind::Config, &id);

    redis.run(&["FLUSHALL"]);
    assert!(next(&sequence, "k").await > 0);
    refused(with_ledger(alone(&redis), &other).open().await, ErrorKind::Config, &id);
    refused(alone(&redis).open().await, ErrorKind::Config, &id);
}

#[tokio::test]
async fn releasing_a_ledger_carries_over_even_what_redis_had_lost() {
    let (redis, old, new) = (Redis::start(), folder(), folder());
    let monthly = |loader: Loader| loader.set("sequence.modules.INV.reset", "monthly");
    let sequence = open(monthly(with_ledger(alone(&redis), &old))).await;
    sequence.next_values("lost", 100).await.unwrap();
    sequence.generate("INV", "I").await.unwrap();
    redis.run(&["FLUSHALL"]);
    sequence.next_values("held", 100).await.unwrap();
    sequence.shutdown().await.unwrap();

    let release = with_ledger(alone(&redis), &old).set("sequence.redis.release_ledger", ledger_id(&redis));
    open(release).await.shutdown().await.unwrap();
    let between = next(&open(alone(&redis)).await, "held").await;
    assert!(between >= 100);

    let sequence = open(with_ledger(alone(&redis), &new)).await;
    assert!(next(&sequence, "held").await > between);
    assert!(next(&sequence, "lost").await >= 100);
    refused(sequence.generate("INV", "I").await, ErrorKind::Config, "reset = monthly");
    refused(with_ledger(alone(&redis), &old).open().await, ErrorKind::Config, "recorded in ledger");
}

#[tokio::test]
async fn a_ledger_that_is_gone_can_be_replaced_only_by_its_id() {
    let (redis, gone, new) = (Redis::start(), folder(), folder());
    open(with_ledger(alone(&redis), &gone)).await.next_values("k", 100).await.unwrap();
    let replace = |id: String| with_ledger(alone(&redis), &new).set("sequence.redis.release_ledger", id);
    refused(replace("1".to_owned()).open().await, ErrorKind::Config, "recorded in ledger");
    assert!(next(&open(replace(ledger_id(&redis))).await, "k").await >= 100);
}

/// Binds a ledger, and leaves the hash of a draw on `k` to which it gave no block. Answers the ledger's id.
async fn leave_an_unanswered_draw(redis: &Redis, ledger: Loader) -> String {
    open(ledger).await;
    let id = ledger_id(redis);
    redis.run(&["HSET", "sequence:v1:value:k:", "ledger", &id, "hi", "-1", "next", "-1", "end", "-1"]);
    id
}

#[tokio::test]
async fn a_draw_that_the_old_ledger_never_answered_does_not_lock_its_counter_out() {
    let (redis, gone, new) = (Redis::start(), folder(), folder());
    let id = leave_an_unanswered_draw(&redis, with_ledger(alone(&redis), &gone)).await;
    let replaced = open(with_ledger(alone(&redis), &new).set("sequence.redis.release_ledger", id)).await;
    assert_eq!(next(&replaced, "k").await, 0);
}

#[tokio::test]
async fn a_draw_that_got_no_block_from_a_released_ledger_leaves_no_record_behind() {
    let (redis, dir) = (Redis::start(), folder());
    let id = leave_an_unanswered_draw(&redis, with_ledger(alone(&redis), &dir)).await;
    open(with_ledger(alone(&redis), &dir).set("sequence.redis.release_ledger", id)).await.shutdown().await.unwrap();
    assert_eq!(next(&open(alone(&redis)).await, "k").await, 0);
}

#[tokio::test]
async fn a_ledger_that_comes_back_is_not_trusted_for_days_that_redis_has_dropped() {
    let (redis, dir, day) = (Redis::start(), folder(), days_ago(5));
    let ledger = with_ledger(alone(&redis), &dir);
    open(ledger.clone().set("sequence.impl", "sqlite"))
        .await
        .raise(Target::serial("APPLY").on(day), 100)
        .await
        .unwrap();
    apply(&open(alone(&redis)).await).await;

    let sequence = open(ledger).await;
    refused(sequence.generate_on("APPLY", "GJJ", day).await, ErrorKind::DataLost, "raise");
    sequence.raise(Target::serial("APPLY").on(day), 500).await.unwrap();
    assert!(sequence.generate_on("APPLY", "GJJ", day).await.unwrap().ends_with("00000501"));
}

#[tokio::test]
async fn the_ledger_used_as_a_backend_shares_no_number_with_redis() {
    let (redis, dir) = (Redis::start(), folder());
    let cached = open(with_ledger(alone(&redis), &dir)).await;
    let direct = open(with_ledger(alone(&redis), &dir).set("sequence.impl", "sqlite")).await;
    let mut seen = std::collections::HashSet::new();
    for _ in 0..100 {
        for value in [next(&cached, "k").await, next(&direct, "k").await] {
            assert!(seen.insert(value), "{value} came twice");
        }
    }
}

#[tokio::test]
async fn an_alarm_outlasts_turning_a_ledger_on() {
    let (redis, dir) = (Redis::start(), folder());
    let old = open(alone(&redis)).await;
    old.next_values("k", 100).await.unwrap();
    redis.run(&["FLUSHALL"]);
    next(&open(alone(&redis)).await, "k").await;
    refused(old.next_value("k").await, ErrorKind::DataLost, "99");

    let new = open(with_ledger(alone(&redis), &dir)).await;
    refused(new.next_value("k").await, ErrorKind::DataLost, "raise");
    // Too low a number does not undo what the alarm knows.
    assert_eq!(new.raise(Target::value("k"), 5).await.unwrap(), 99);
    assert_eq!(next(&new, "k").await, 100);
}

#[tokio::test]
async fn a_ledger_opened_long_ago_does_not_vouch_for_days_that_redis_counted_alone() {
    let (redis, dir) = (Redis::start(), folder());
    let long_ago = ManualClock::new(Timestamp::UNIX_EPOCH).clock();
    open(with_ledger(alone(&redis), &dir).set("sequence.impl", "sqlite").clock(long_ago)).await;
    apply(&open(alone(&redis)).await).await;

    let sequence = open(with_ledger(alone(&redis), &dir)).await;
    refused(sequence.generate_on("APPLY", "GJJ", days_ago(20)).await, ErrorKind::DataLost, "has no record of");
}

#[tokio::test]
async fn a_release_left_in_the_settings_clears_no_alarm() {
    let (redis, dir) = (Redis::start(), folder());
    next(&open(with_ledger(alone(&redis), &dir)).await, "k").await;
    let release = with_ledger(alone(&redis), &dir).set("sequence.redis.release_ledger", ledger_id(&redis));
    open(release.clone()).await;
    redis.run(&["HSET", "sequence:v1:value:k:", "owner", "-1", "base", "500"]);
    refused(open(release).await.next_value("k").await, ErrorKind::DataLost, "500");
}

#[tokio::test]
async fn a_process_denied_info_also_puts_its_ledger_back_after_a_flush() {
    let (redis, dir) = (Redis::with(&["user app on >pw ~* +@all -info"]), folder());
    let login = settings().set("sequence.redis.url", format!("redis://app:pw@{}", redis.address()));
    let sequence = open(with_ledger(login.clone(), &dir)).await;
    next(&sequence, "k").await;
    redis.run(&["FLUSHALL"]);
    let bound = async || {
        next(&sequence, "k").await;
        redis.query::<Option<String>>(&["HGET", "sequence:store", "ledger"])
    };
    eventually("the ledger's id", bound).await;
    refused(login.open().await, ErrorKind::Config, "has no ledger");
}
