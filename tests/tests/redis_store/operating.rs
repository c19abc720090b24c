//! `raise`, `status`, `doctor` and what is logged.

use sequence_core::Target;
use sequence_core::report::{Query, Severity};
use sequence_tests::{Cluster, Events};

use super::*;

#[tokio::test]
async fn raise_lifts_exactly_and_never_lowers() {
    let (redis, dir) = (Redis::start(), folder());
    for loader in [alone(&redis), with_ledger(alone(&redis), &dir).set("sequence.namespace", "other")] {
        let (operator, app) = (open(loader.clone()).await, open(loader).await);
        app.generate_many("APPLY", "GJJ", 3).await.unwrap();
        // Below the counter, within its block, and beyond its block.
        for (number, stands) in [(1, 3), (10, 10), (5000, 5000), (7, 5001)] {
            assert_eq!(operator.raise(Target::serial("APPLY"), number).await.unwrap(), stands);
            assert_eq!(apply(&app).await, serial(stands + 1));
        }
    }
}

#[tokio::test]
async fn status_pages_over_every_shard_and_consumes_nothing() {
    let cluster = Cluster::start(2, 0);
    let sequence = open(settings().set("sequence.redis.cluster.nodes", cluster.nodes())).await;
    let mut expected: Vec<_> = (0..25).map(|n| (format!("a*:{n}"), n)).collect();
    for (name, last) in &expected {
        sequence.next_values(name, *last as usize + 1).await.unwrap();
    }
    sequence.next_value("ab:a*").await.unwrap();

    let (mut query, mut listed) = (Query::default(), Vec::new());
    (query.prefix, query.limit) = ("a*".to_owned(), 4);
    loop {
        let page = sequence.status(&query).await.unwrap();
        assert!(page.counters.len() <= 4);
        listed.extend(page.counters.into_iter().map(|counter| (counter.name, counter.last)));
        query.cursor = page.next;
        if query.cursor.is_none() {
            break;
        }
    }
    listed.sort();
    expected.sort();
    assert_eq!(listed, expected);
    assert_eq!(sequence.next_value("a*:3").await.unwrap(), 4);
    query.cursor = Some("nonsense".to_owned());
    refused(sequence.status(&query).await, ErrorKind::InvalidInput, "cursor");
}

async fn dangers(loader: Loader) -> Vec<String> {
    let findings = open(loader).await.doctor().await.unwrap().into_iter();
    findings.filter(|finding| finding.severity == Severity::Danger).map(|finding| finding.check).collect()
}

#[tokio::test]
async fn a_careless_server_gets_one_warning_and_a_ledger_mends_it() {
    let (redis, dir) = (Redis::with(&["maxmemory 100mb", "maxmemory-policy volatile-lru"]), folder());
    let _replica = redis.replica();
    let events = Events::capture();
    assert_eq!(dangers(alone(&redis)).await, ["persistence", "replicas", "eviction", "flush"]);
    let [warning] = &events.warnings()[..] else { panic!("{:?}", events.warnings()) };
    for part in ["appendonly yes", "min_replicas", "noeviction", "sequence.redis.ledger"] {
        assert!(warning.contains(part), "{warning}");
    }

    events.clear();
    assert_eq!(dangers(with_ledger(alone(&redis), &dir)).await, [""; 0]);
    assert_eq!(events.warnings(), [""; 0]);
}

#[tokio::test]
async fn a_careful_server_gets_no_warning_though_a_flush_stays_a_danger() {
    let redis = Redis::with(&["appendonly yes", "appendfsync always"]);
    let _replica = redis.replica();
    let events = Events::capture();
    assert_eq!(dangers(alone(&redis).set("sequence.redis.min_replicas", 1)).await, ["flush"]);
    assert_eq!(events.warnings(), [""; 0]);
}

#[tokio::test]
async fn health_follows_the_server() {
    let (mut redis, dir) = (Redis::start(), folder());
    let sequence = open(with_ledger(alone(&redis), &dir).set("sequence.timeout", "3s")).await;
    sequence.health().await.unwrap();
    redis.kill();
    assert_eq!(sequence.health().await.unwrap_err().kind(), ErrorKind::Unavailable);
    redis.restart();
    sequence.health().await.unwrap();
}

#[tokio::test]
async fn redis_alone_asks_for_the_highest_number_when_a_rule_changes() {
    let redis = Redis::start();
    let daily = open(alone(&redis)).await;
    apply(&daily).await;
    let monthly = open(alone(&redis).set("sequence.modules.APPLY.reset", "monthly")).await;
    let change = async |number| monthly.raise(Target::serial("APPLY").changing_rule(), number).await;
    refused(change(0).await, ErrorKind::InvalidInput, "any period");
    assert_eq!(apply(&daily).await, serial(2));
    change(900).await.unwrap();
    assert_eq!(apply(&monthly).await, serial(901));
    refused(daily.generate_many("APPLY", "GJJ", 100).await, ErrorKind::Config, "rule changed");
}

#[tokio::test]
async fn a_single_serial_is_logged_at_trace_level_dated_or_not() {
    let redis = Redis::start();
    let sequence = open(alone(&redis)).await;
    let series = sequence.series("APPLY", &sequence_core::Rules::new()).unwrap();
    let events = Events::capture();
    apply(&sequence).await;
    sequence.generate_on("APPLY", "GJJ", today()).await.unwrap();
    series.generate_on("GJJ", today()).await.unwrap();
    let expected = [1, 2, 3].map(|number| format!("generated module=\"APPLY\" serial={:?}", serial(number)));
    assert_eq!(events.at(tracing::Level::TRACE), expected);
}
