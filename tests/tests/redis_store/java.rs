//! Moving from the Java starter, beside a client that sends its commands.

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering};

use sequence_core::Target;
use sequence_core::report::{Query, Severity};
use sequence_core::testing::ManualClock;
use sequence_tests::{Cluster, Events};

use super::*;

const KEY: &str = "KEY:JAVACOO-APPLICATION:APPLY";

fn last_millisecond() -> i64 {
    today().tomorrow().unwrap().in_tz(&zone()).unwrap().timestamp().as_millisecond() - 1
}

fn daily_key(key: &str) -> String {
    format!("{}:{key}", today().strftime("%Y%m%d"))
}

/// A Java node's `generate("APPLY", "GJJ")`.
fn java_serial(redis: &Redis) -> String {
    redis.run(&["SETNX", KEY, "0"]);
    redis.run(&["PEXPIREAT", KEY, &last_millisecond().to_string()]);
    serial(redis.query(&["INCR", KEY]))
}

/// A Java node's `next_value`, or with an expiry its `daily_next_value`.
fn java_value(redis: &Redis, key: &str, expiry: &[&str]) -> i64 {
    match redis.query::<Option<String>>(&[&["SET", key, "0", "NX"], expiry].concat()) {
        Some(_) => 0,
        None => redis.query(&["INCR", key]),
    }
}

fn sharing(redis: &Redis) -> Loader {
    alone(redis).set("sequence.redis.keys", "java")
}

#[tokio::test]
async fn counters_continue_above_java_even_after_a_trial_run() {
    // Java ends within the trial's block, and far beyond it.
    for (last, ledger) in [(20, false), (5000, false), (20, true), (5000, true)] {
        let (redis, dir) = (Redis::start(), folder());
        let loader = if ledger { with_ledger(alone(&redis), &dir) } else { alone(&redis) };
        let trial = open(loader.clone()).await;
        apply(&trial).await;
        trial.next_value("orders").await.unwrap();

        for key in [KEY, "orders", &daily_key("tickets")] {
            redis.run(&["SET", key, &last.to_string()]);
        }
        let sequence = open(loader).await;
        assert_eq!(apply(&sequence).await, serial(last + 1));
        assert_eq!(sequence.next_value("orders").await.unwrap(), last + 1);
        assert_eq!(sequence.daily_next_value("tickets").await.unwrap().value(), last + 1);
        assert_eq!(redis.query::<i64>(&["GET", KEY]), last);
    }
}

#[tokio::test]
async fn java_keys_are_found_on_any_shard() {
    let cluster = Cluster::start(3, 0);
    let sequence = open(settings().set("sequence.redis.cluster.nodes", cluster.nodes())).await;
    for key in ["a", "b", "c", "d", "e", "f"] {
        cluster.servers[cluster.primary_of(key)].run(&["SET", key, "41"]);
        assert_eq!(sequence.next_value(key).await.unwrap(), 42);
    }
}

#[tokio::test]
async fn a_key_that_holds_something_else_is_left_alone() {
    let redis = Redis::start();
    redis.run(&["SET", "text", "12 apples"]);
    redis.run(&["LPUSH", "list", "7"]);
    redis.run(&["SET", "number", "7"]);
    let (native, java) = (open(alone(&redis)).await, open(sharing(&redis)).await);
    for key in ["text", "list"] {
        refused(java.next_value(key).await, ErrorKind::Config, "other than a counter");
        assert_eq!(native.next_value(key).await.unwrap(), 0);
    }
    assert_eq!(redis.query::<String>(&["GET", "text"]), "12 apples");
    let unadopted = open(alone(&redis).set("sequence.redis.adopt_java", false)).await;
    assert_eq!(unadopted.next_value("number").await.unwrap(), 0);
}

#[tokio::test]
async fn a_java_key_that_still_moves_is_reported_and_passed() {
    let redis = Redis::start();
    java_serial(&redis);
    let (events, sequence) = (Events::capture(), open(alone(&redis)).await);
    apply(&sequence).await;
    sequence.generate_many("APPLY", "GJJ", 100).await.unwrap();
    assert_eq!(events.errors(), [""; 0]);

    redis.run(&["INCRBY", KEY, "99999"]);
    assert_eq!(sequence.generate_many("APPLY", "GJJ", 50_000).await.unwrap()[0], serial(100_001));
    assert!(events.errors()[0].contains("still moves"));

    let done = AtomicBool::new(false);
    let java = async {
        while !done.load(Ordering::Relaxed) {
            java_serial(&redis);
            tokio::task::yield_now().await;
        }
    };
    let doctor = async { (sequence.doctor().await, done.store(true, Ordering::Relaxed)).0 };
    let findings = tokio::join!(java, doctor).1.unwrap();
    assert!(findings.iter().any(|found| found.severity == Severity::Danger && found.message.contains(KEY)));
}

#[tokio::test]
async fn shared_keys_interleave_with_java_and_then_switch_to_native() {
    let (redis, mut random) = (Redis::start(), fastrand::Rng::with_seed(7));
    let sequence = open(sharing(&redis)).await;
    for turn in 0..200 {
        let drawn = if turn > 0 && random.bool() {
            let daily = java_value(&redis, &daily_key("tickets"), &["EX", "86400"]);
            (java_serial(&redis), java_value(&redis, "orders", &[]), daily)
        } else {
            let daily = sequence.daily_next_value("tickets").await.unwrap().value();
            (apply(&sequence).await, sequence.next_value("orders").await.unwrap(), daily)
        };
        assert_eq!(drawn, (serial(turn + 1), turn, turn));
        if turn == 0 {
            let expiry = redis.query::<i64>(&["PTTL", KEY]) + Timestamp::now().as_millisecond();
            assert!((expiry - last_millisecond()).abs() < 30_000);
            assert!((86_300..=86_400).contains(&redis.query::<i64>(&["TTL", &daily_key("tickets")])));
            assert_eq!(redis.query::<i64>(&["TTL", "orders"]), -1);
        }
    }
    assert_eq!(sequence.status(&Query::default()).await.unwrap().counters[0].last, 200);
    sequence.shutdown().await.unwrap();

    let dir = folder();
    let sequence = open(with_ledger(alone(&redis), &dir)).await;
    assert_eq!(apply(&sequence).await, serial(201));
    assert_eq!(sequence.next_value("orders").await.unwrap(), 200);
    assert_eq!(sequence.daily_next_value("tickets").await.unwrap().value(), 200);
}

#[tokio::test(flavor = "multi_thread")]
async fn shared_keys_race_with_java_and_repeat_nothing() {
    let redis = std::sync::Arc::new(Redis::start());
    let sequence = open(sharing(&redis)).await;
    let node = redis.clone();
    let java = tokio::task::spawn_blocking(move || (0..200).map(|_| java_serial(&node)).collect::<Vec<_>>());
    let ours = (0..8).map(|_| async {
        let mut serials = Vec::new();
        for _ in 0..100 {
            serials.push(apply(&sequence).await);
        }
        serials
    });
    let ours = futures_util::future::join_all(ours).await.concat();
    let all: HashSet<_> = ours.into_iter().chain(java.await.unwrap()).collect();
    assert_eq!(all, (1..=1000).map(serial).collect());
}

#[tokio::test]
async fn shared_keys_refuse_what_they_cannot_honour() {
    let (redis, dir) = (Redis::start(), folder());
    let no_zone = Loader::new().set("sequence.redis.url", redis.url()).set("sequence.redis.keys", "java");
    for (loader, part) in [
        (no_zone, "time_zone"),
        (with_ledger(sharing(&redis), &dir), "ledger"),
        (sharing(&redis).set("sequence.redis.min_replicas", 1), "min_replicas"),
        (sharing(&redis).set("sequence.modules.A.reset", "monthly"), "`reset`"),
        (sharing(&redis).set("sequence.modules.A.time_zone", "Asia/Kathmandu"), "`time_zone`"),
        (sharing(&redis).set("sequence.defaults.start", 5), "`start`"),
        (sharing(&redis).set("sequence.defaults.prefetch", true), "`prefetch`"),
    ] {
        refused(loader.open().await, ErrorKind::Config, part);
    }
    let tomorrow = today().tomorrow().unwrap();
    refused(
        open(sharing(&redis)).await.generate_on("APPLY", "GJJ", tomorrow).await,
        ErrorKind::Unsupported,
        "only today",
    );
}

#[tokio::test]
async fn a_shared_key_is_not_served_for_another_day_or_zone() {
    let (redis, clock) = (Redis::start(), ManualClock::new(Timestamp::now()));
    java_serial(&redis);
    let sequence = open(sharing(&redis).clock(clock.clock())).await;
    clock.step(86_400_000);
    refused(sequence.generate("APPLY", "GJJ").await, ErrorKind::ClockSkew, "outside the day");
    clock.step(-86_400_000);
    redis.run(&["PEXPIREAT", KEY, &(last_millisecond() + 8 * 3_600_000).to_string()]);
    refused(sequence.generate("APPLY", "GJJ").await, ErrorKind::Config, "480 minutes");
    assert_eq!(java_serial(&redis), serial(2));
}

#[tokio::test]
async fn a_shared_key_that_falls_back_is_data_lost_until_raised() {
    let redis = Redis::start();
    let sequence = open(sharing(&redis)).await;
    sequence.generate_many("APPLY", "GJJ", 10).await.unwrap();
    redis.run(&["FLUSHALL"]);
    refused(sequence.generate("APPLY", "GJJ").await, ErrorKind::DataLost, "raise");
    assert_eq!(sequence.raise(Target::serial("APPLY"), 50).await.unwrap(), 50);
    assert_eq!(java_serial(&redis), serial(51));
    assert_eq!(apply(&sequence).await, serial(52));
}

#[tokio::test]
async fn days_that_java_may_have_numbered_are_not_started_again() {
    let (redis, dir) = (Redis::start(), folder());
    let first_use = ManualClock::new(Timestamp::now());
    first_use.step(-10 * 86_400_000);
    open(with_ledger(alone(&redis), &dir).clock(first_use.clock())).await;
    let sequence = open(with_ledger(alone(&redis), &dir)).await;
    let on = async |module, days| sequence.generate_on(module, "X", days_ago(days)).await;
    // The day of the first use began under Java; the next did not.
    refused(on("QUIET", 10).await, ErrorKind::DataLost, "has no record of");
    on("QUIET", 9).await.unwrap();

    // A live Java key shows that the first use was only a trial: for its module, and once adopted, for all.
    java_serial(&redis);
    refused(on("APPLY", 5).await, ErrorKind::DataLost, "has no record of");
    apply(&sequence).await;
    refused(on("QUIET", 5).await, ErrorKind::DataLost, "has no record of");
}

#[tokio::test]
async fn a_name_from_a_stranger_is_refused_rather_than_adopted_or_restarted() {
    for ledger in [false, true] {
        let (redis, dir) = (Redis::start(), folder());
        let loader = if ledger { with_ledger(alone(&redis), &dir) } else { alone(&redis) };
        let sequence = open(loader.set("sequence.modules.orders.start", 0)).await;
        sequence.clone().distrust_names();
        for key in [KEY, "otp:alice", "orders", &daily_key("tickets")] {
            redis.run(&["SET", key, "731905"]);
        }
        let (kind, way_out) = (ErrorKind::InvalidInput, "a section under sequence.modules");
        // A definition is no section: a stranger may have made it.
        sequence.define("tickets", sequence_core::Rules::new().max(999_999)).await.unwrap();
        let errors = [
            refused(sequence.next_value("otp:alice").await, kind, way_out),
            refused(sequence.daily_next_value("tickets").await, kind, way_out),
            refused(sequence.generate("APPLY", "GJJ").await, kind, way_out),
            refused(sequence.generate_on("APPLY", "GJJ", today()).await, kind, way_out),
            refused(sequence.peek("APPLY", "GJJ").await, kind, way_out),
        ];
        assert!(!errors.concat().contains("7319"), "{errors:?}");
        assert!(sequence.status(&Query::default()).await.unwrap().counters.is_empty());

        assert_eq!(sequence.next_value("unused").await.unwrap(), 0);
        assert_eq!(sequence.next_value("orders").await.unwrap(), 731_906);
        sequence.raise(Target::serial("APPLY"), 731_904).await.unwrap();
        refused(sequence.generate("APPLY", "GJJ").await, kind, way_out);
        sequence.raise(Target::serial("APPLY"), 731_905).await.unwrap();
        assert_eq!(sequence.peek("APPLY", "GJJ").await.unwrap(), serial(731_906));
        assert_eq!(apply(&sequence).await, serial(731_906));
    }
}

#[tokio::test]
async fn a_stranger_learns_nothing_of_a_key_that_appears_later() {
    let redis = Redis::start();
    let sequence = open(alone(&redis)).await;
    sequence.distrust_names();
    assert_eq!(sequence.next_value("otp:alice").await.unwrap(), 0);
    redis.run(&["SET", "otp:alice", "731905"]);
    // Past the middle of the block, where the next is reserved ahead, and on to its end.
    let mut next = 1;
    while let Ok(value) = sequence.next_value("otp:alice").await {
        assert_eq!(value, next);
        next += 1;
    }

    // A key within the block: refusals take no number, so they can't be counted up to it.
    assert_eq!(sequence.next_value("pin").await.unwrap(), 0);
    redis.run(&["SET", "pin", "5"]);
    let another = open(alone(&redis)).await;
    another.distrust_names();
    for _ in 0..10 {
        refused(another.next_value("pin").await, ErrorKind::InvalidInput, "not configured");
    }
}

#[tokio::test]
async fn beside_java_a_stranger_counts_only_in_the_keys_of_serials() {
    let redis = Redis::start();
    let sequence = open(sharing(&redis).set("sequence.modules.orders.reset", "daily")).await;
    sequence.distrust_names();
    redis.run(&["MSET", "otp:alice", "731905", "orders", "41"]);
    for key in ["otp:alice", "otp:bob"] {
        refused(sequence.next_value(key).await, ErrorKind::InvalidInput, "a section");
        refused(sequence.daily_next_value(key).await, ErrorKind::InvalidInput, "a section");
    }
    assert_eq!(redis.query::<Vec<Option<i64>>>(&["MGET", "otp:alice", "otp:bob"]), [Some(731_905), None]);
    assert_eq!(sequence.next_value("orders").await.unwrap(), 42);
    assert_eq!([java_serial(&redis), apply(&sequence).await], [serial(1), serial(2)]);
}

/// Above Java's 100, hex would print 65 to 99 again.
#[tokio::test]
async fn a_module_that_is_not_decimal_does_not_go_on_from_java() {
    for (setting, value) in [("alphabet", "hex"), ("scramble", "true")] {
        let redis = Redis::start();
        let settings = alone(&redis).set(format!("sequence.modules.APPLY.{setting}"), value);
        let settings = settings.set("sequence.scramble_key", "3f9a1c0e7b5d2846a0c4e8f1937b6d25");
        redis.run(&["SET", KEY, "100"]);
        refused(settings.clone().set("sequence.redis.keys", "java").open().await, ErrorKind::Config, "Java nodes");
        let sequence = open(settings).await;
        refused(sequence.peek("APPLY", "GJJ").await, ErrorKind::Config, "decimal");
        refused(sequence.generate("APPLY", "GJJ").await, ErrorKind::Config, "decimal");
        redis.run(&["DEL", KEY]);
        sequence.generate("APPLY", "GJJ").await.unwrap();
    }
}
