//! A user that may do no more than it has to.

use std::collections::HashMap;

use sequence_core::Target;
use sequence_core::report::{Query, Severity};
use sequence_tests::{Cluster, Events};

use super::*;

/// The manual's `ACL SETUSER` line for the application, as a line of `redis.conf`.
fn user_of_the_manual() -> String {
    let manual = include_str!("../../../docs/redis.md");
    let block = manual.split("ACL SETUSER ").nth(1).and_then(|rest| rest.split("```").next()).unwrap();
    format!("user {}", block.split_whitespace().collect::<Vec<_>>().join(" "))
}

fn as_app(redis: &Redis) -> Loader {
    alone(redis).set("sequence.redis.username", "app").set("sequence.redis.password", "secret")
}

#[tokio::test]
async fn the_manuals_acl_is_enough_for_everything() {
    let mut user = user_of_the_manual();
    if Redis::start().has_command("WAITAOF") {
        user += " +waitaof";
    }
    let (redis, dir) = (Redis::with(&[&user, "appendonly yes", "appendfsync always"]), folder());
    let _replica = redis.replica();
    let events = Events::capture();
    let guarded = as_app(&redis).set("sequence.redis.min_replicas", 1).set("sequence.redis.adopt_java", false);
    // The second takes over from the first.
    for (loader, raised_to) in [(guarded.clone(), 5_000), (with_ledger(guarded, &dir), 50_000)] {
        let sequence = open(loader).await;
        sequence.generate_many("APPLY", "GJJ", 1000).await.unwrap();
        redis.run(&["SCRIPT", "FLUSH"]);
        sequence.next_value("K").await.unwrap();
        sequence.daily_next_value("K").await.unwrap();
        sequence.raise(Target::serial("APPLY"), raised_to).await.unwrap();
        assert_eq!(apply(&sequence).await, serial(raised_to + 1));
        assert!(!sequence.status(&Query::default()).await.unwrap().counters.is_empty());
        sequence.health().await.unwrap();
        let concerns = sequence.doctor().await.unwrap().into_iter().filter(|finding| finding.severity != Severity::Ok);
        let concerns: Vec<_> =
            concerns.filter(|finding| !["flush", "pin", "restore"].contains(&&*finding.check)).collect();
        assert!(concerns.is_empty(), "{concerns:?}");
    }
    assert_eq!(events.warnings(), [""; 0]);
    // Some denials are borne in silence. Only `doctor`'s look at the Java keys may be among them.
    let log: Vec<HashMap<String, redis::Value>> = redis.query(&["ACL", "LOG"]);
    let denied: Vec<String> =
        log.iter().map(|entry| redis::from_redis_value(entry["object"].clone()).unwrap()).collect();
    assert!(denied.iter().all(|object| object == "get"), "{denied:?}");
}

#[test]
fn the_manuals_additions_serve_a_database_java_keys_and_a_cluster() {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let redis = Redis::with(&[&format!("{} +select +get +set ~KEY:JAVACOO-APPLICATION:*", user_of_the_manual())]);
    let shared = as_app(&redis).set("sequence.redis.database", 3).set("sequence.redis.keys", "java");
    assert_eq!(runtime.block_on(async { apply(&open(shared).await).await }), serial(1));

    let user = format!("{} +cluster|slots +asking", user_of_the_manual());
    let cluster = Cluster::with(2, 0, &Redis::builder().config(user));
    let login = settings().set("sequence.redis.username", "app").set("sequence.redis.password", "secret");
    let sequence = runtime.block_on(open(login.set("sequence.redis.cluster.nodes", cluster.nodes())));
    assert_eq!(runtime.block_on(apply(&sequence)), serial(1));
    let key =
        cluster.servers.iter().find_map(|server| server.query::<Vec<String>>(&["KEYS", "*:serial:*"]).pop()).unwrap();
    cluster.migrate(&key, 1 - cluster.primary_of(&key), || assert!(runtime.block_on(apply(&sequence)) > serial(1)));
}

#[tokio::test]
async fn a_java_key_that_the_user_may_not_read_gets_one_warning() {
    let redis = Redis::with(&[&user_of_the_manual()]);
    redis.run(&["SET", "KEY:JAVACOO-APPLICATION:LOAN", "41"]);
    let events = Events::capture();
    let about_java = || events.warnings().into_iter().filter(|text| text.contains("adopt_java")).count();
    let sequence = open(as_app(&redis)).await;
    apply(&sequence).await;
    sequence.next_value("K").await.unwrap();
    assert_eq!(about_java(), 1);
    let findings = sequence.doctor().await.unwrap();
    assert!(findings.iter().any(|finding| finding.check == "java keys" && finding.severity == Severity::Warning));

    redis.run(&["ACL", "SETUSER", "app", "+get", "~KEY:JAVACOO-APPLICATION:*"]);
    assert_eq!(open(as_app(&redis)).await.generate("LOAN", "GJJ").await.unwrap(), serial(42));
    assert_eq!(about_java(), 1);
}

#[tokio::test]
async fn doctor_credits_the_pin_with_a_flush_and_no_more() {
    let redis = Redis::with(&["appendonly yes", "appendfsync always"]);
    let id = alone(&redis).context().unwrap().init().await.unwrap();
    let findings = open(alone(&redis).set("sequence.store_id", id)).await.doctor().await.unwrap();
    let concerns: Vec<_> = findings.iter().filter(|finding| finding.severity != Severity::Ok).collect();
    assert_eq!(concerns.iter().map(|finding| &*finding.check).collect::<Vec<_>>(), ["snapshot", "restore"]);
}
