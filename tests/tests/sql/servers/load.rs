//! Many calls at once, and rows that others have locked.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use futures_util::future::{join_all, try_join_all};
use sequence_core::store::{Draw, Record, Reply};
use sequence_core::testing::Suite;
use sequence_core::{Context, ErrorKind, Overflow, Rules, Store, Target};
use sequence_tests::{Direction, Proxy, Verdict};

use super::server::{Server, until_sql};
use crate::{assert_fails, hasty, patient, value_key};

fn mark(high: i64) -> Record {
    Record::new(0, 0, high, "")
}

/// Counts the requests that name the table.
fn count_requests(proxy: &Proxy) -> Arc<AtomicUsize> {
    let requests = Arc::new(AtomicUsize::new(0));
    let counted = requests.clone();
    proxy.intercept(move |direction, bytes| {
        let names_table =
            direction == Direction::Request && String::from_utf8_lossy(bytes).contains("sequence_records");
        counted.fetch_add(names_table.into(), SeqCst);
        Verdict::Pass
    });
    requests
}

pub async fn passes_the_suite<S: Server>(server: S) {
    let port = server.port();
    Suite::new().check_store(async |context: Context| S::store_at(port, &context).await).await.unwrap();
}

pub async fn calls_that_wait_together_share_a_request_and_idle_connections_close<S: Server>(server: S) {
    let (proxy, context) = (Proxy::start(server.port()), patient());
    let store = Arc::new(S::store_at(proxy.port(), &context).await.unwrap());
    let sequence = S::open_at(proxy.port(), &context).await.unwrap();
    sequence.next_value("lone").await.unwrap();

    proxy.record();
    assert_eq!(sequence.next_value("lone").await.unwrap(), 1);
    assert_eq!(store.get(&value_key("lone")).await.unwrap(), Some(mark(1)));
    assert!(store.compare_and_swap(&value_key("lone"), Some(&mark(1)), &mark(2)).await.unwrap());
    assert_eq!(proxy.recorded().len(), 3, "a lone call is one round trip");
    sequence.shutdown().await.unwrap();

    let requests = count_requests(&proxy);
    let background = context.background().unwrap();
    let open_counter = |index: i64| {
        let (store, key) = (store.clone(), value_key(&format!("tenant {index}")));
        background.spawn(async move {
            assert_eq!(store.get(&value_key("lone")).await.unwrap(), Some(mark(2)));
            assert_eq!(store.get(&key).await.unwrap(), None);
            assert!(store.compare_and_swap(&key, None, &mark(index)).await.unwrap());
            // Every other swap is stale, so each answer must reach its own caller.
            let swapped = store.compare_and_swap(&key, Some(&mark(index + index % 2)), &mark(-index)).await.unwrap();
            assert_eq!(swapped, index % 2 == 0);
            assert_eq!(store.get(&key).await.unwrap(), Some(mark(if swapped { -index } else { index })));
        })
    };
    try_join_all((0..4000).map(open_counter)).await.unwrap();
    assert!(requests.load(SeqCst) < 1000, "{requests:?} requests for 20,000 calls");

    // As the engine opens new modules: it reads their rules, records them, and draws.
    let (requests, burst) = (count_requests(&proxy), store.clone());
    let opening = background.spawn(async move {
        let keys = |kind: &str| Vec::from_iter((0..4000).map(|index| value_key(&format!("{kind} {index}"))));
        let (rules, rule) = (keys("rule"), mark(0));
        try_join_all(rules.iter().map(|key| burst.get(key))).await.unwrap();
        try_join_all(rules.iter().map(|key| burst.compare_and_swap(key, None, &rule))).await.unwrap();
        let (mut draws, mut answers) = (Vec::new(), Vec::new());
        for key in keys("counter") {
            let (mut draw, (reply, answer)) = (Draw::new(key, 1), Reply::channel());
            draw.deadline += Duration::from_secs(30);
            draws.push((draw, reply));
            answers.push(answer);
        }
        burst.reserve(draws).await;
        assert_eq!(try_join_all(answers).await.unwrap(), [1; 4000]);
    });
    opening.await.unwrap();
    assert!(requests.load(SeqCst) <= 60, "{requests:?} requests for 12,000 calls");

    assert!(proxy.connections() > 2, "the burst should have taken more connections");
    until_sql(&server, S::COUNT_CONNECTIONS, "1").await;
}

pub async fn a_raise_is_not_starved_by_draws_and_keeps_a_record_that_stands_higher<S: Server>(server: S) {
    let proxy = Proxy::start(server.port());
    let store = S::store_at(proxy.port(), &patient()).await.unwrap();
    let (keys, noted) = (["a", "b", "c"].map(value_key), Record::new(7, 3, 32, "note"));
    try_join_all(keys[..2].iter().map(|key| store.compare_and_swap(key, None, &noted))).await.unwrap();
    assert_eq!(store.raise(&keys[0], 32).await.unwrap(), 32);
    let together = keys.iter().zip([5, 33, 0]).map(|(key, number)| store.raise(key, number));
    assert_eq!(try_join_all(together).await.unwrap(), [32, 33, 0]);
    let records = try_join_all(keys.iter().map(|key| store.get(key))).await.unwrap();
    assert_eq!(records, [noted, mark(33), mark(0)].map(Some));

    // From this far away, the counter has moved on by the time that a swap arrives.
    let sequence = S::open_at(server.port(), &patient()).await.unwrap();
    sequence.next_values("busy", 10).await.unwrap();
    proxy.delay(Duration::from_millis(50));
    let traffic = async {
        loop {
            sequence.next_value("busy").await.unwrap();
        }
    };
    let raises = async {
        assert!(store.raise(&value_key("busy"), 5).await.unwrap() >= 9);
        assert_eq!(store.raise(&value_key("busy"), 1_000_000).await.unwrap(), 1_000_000);
    };
    tokio::select! {
        () = traffic => {}
        raised = tokio::time::timeout(patient().timeout(), raises) => raised.expect("the raise starved"),
    }
}

pub async fn unusual_counters_spoil_no_batch<S: Server>(server: S) {
    let proxy = Proxy::start(server.port());
    let narrow = Rules::new().format("{date:%Y%m%d}{seq:1}").overflow(Overflow::Fail);
    let sequence = S::open_at(proxy.port(), &patient().with_module("full", narrow)).await.unwrap();
    let names: Vec<_> = (0..200).map(|index| format!("{{\"{index}\",NULL}}:\\'")).collect();
    let draw_all = || join_all(names.iter().map(|name| sequence.next_value(name)));
    assert!(draw_all().await.into_iter().all(|value| value.unwrap() == 0));

    let requests = count_requests(&proxy);
    assert!(draw_all().await.into_iter().all(|value| value.unwrap() == 1));
    assert!((1..50).contains(&requests.load(SeqCst)), "{requests:?} requests for 200 draws");

    sequence.generate_many("full", "", 9).await.unwrap();
    sequence.raise(Target::value("last"), i64::MAX).await.unwrap();
    for name in ["deleted", "lowered"] {
        sequence.next_values(name, 5).await.unwrap();
    }
    server.sql("DELETE FROM sequence_records WHERE name = 'deleted' AND kind = 'value'");
    server.sql("UPDATE sequence_records SET high = 3 WHERE name = 'lowered' AND kind = 'value'");
    let (usual, full, last, deleted, lowered) = tokio::join!(
        draw_all(),
        sequence.generate("full", ""),
        sequence.next_value("last"),
        sequence.next_value("deleted"),
        sequence.next_value("lowered"),
    );
    assert!(usual.into_iter().all(|value| value.unwrap() == 2));
    assert_fails(full, ErrorKind::Exhausted, "no room");
    assert_fails(last, ErrorKind::Exhausted, "no room");
    assert_fails(deleted, ErrorKind::DataLost, "raise");
    assert_fails(lowered, ErrorKind::DataLost, "raise");
    let newcomer = S::open_at(server.port(), &patient()).await.unwrap();
    assert_fails(newcomer.next_value("lowered").await, ErrorKind::DataLost, "raise");
}

pub async fn one_counter_may_appear_twice_in_a_batch<S: Server>(server: S) {
    let sequence = S::open_at(server.port(), &patient()).await.unwrap();
    // Series that differ in where they start draw from one counter separately.
    let series = [1, 2, 3].map(|start| sequence.series("APPLY", &Rules::new().start(start).time_zone("UTC")).unwrap());
    series[0].generate_many("", 3).await.unwrap();
    let mut numbers = Vec::new();
    for _ in 0..5 {
        let serials = try_join_all(series.iter().cycle().take(9).map(|series| series.generate(""))).await.unwrap();
        numbers.extend(serials.iter().map(|serial| series[0].parse(serial).unwrap().number));
    }
    numbers.sort_unstable();
    assert_eq!(numbers, (4..49).collect::<Vec<_>>());
}

pub async fn a_locked_row_holds_up_only_its_own_counter<S: Server>(server: S) {
    let sequence = S::open_at(server.port(), &patient()).await.unwrap();
    let store = S::store_at(server.port(), &patient()).await.unwrap();
    // More rows are locked than a pool has connections.
    let names = |prefix: &str| (0..12).map(|index| format!("{prefix} {index}")).collect::<Vec<_>>();
    let draw = async |prefix| try_join_all(names(prefix).iter().map(|name| sequence.next_value(name))).await.unwrap();
    let swap = async |prefix, old: Option<i64>| {
        let (keys, old) = (names(prefix).iter().map(|name| value_key(name)).collect::<Vec<_>>(), old.map(mark));
        let new = mark(old.as_ref().map_or(0, |old| old.high + 1));
        try_join_all(keys.iter().map(|key| store.compare_and_swap(key, old.as_ref(), &new))).await.unwrap()
    };
    tokio::join!(draw("held draw"), draw("free draw"), swap("held swap", None), swap("free swap", None));

    let holder = server
        .begin(
            "UPDATE sequence_records SET high = 100 WHERE namespace = 'sequence' AND name >= 'held' AND name < 'hele';
             INSERT INTO sequence_records VALUES ('sequence', 'new swap 5', 'value', '', 0, 0, 100, '')",
        )
        .await;
    let (key, record) = (value_key("new swap 5"), mark(0));
    let held = async {
        tokio::join!(draw("held draw"), swap("held swap", Some(0)), store.compare_and_swap(&key, None, &record))
    };
    let free = async {
        for last in 0..20 {
            let (drawn, swapped) = tokio::join!(draw("free draw"), swap("free swap", Some(last)));
            assert_eq!((drawn, swapped), (vec![last + 1; 12], vec![true; 12]));
        }
        drop(holder);
    };
    let ((drawn, swapped, created), ()) = tokio::join!(held, free);
    assert_eq!((drawn, swapped, created.unwrap()), (vec![1; 12], vec![true; 12], true));
}

pub async fn a_lock_that_outlasts_the_timeout_is_named_and_consumes_nothing<S: Server>(server: S) {
    let sequence = S::open_at(server.port(), &hasty()).await.unwrap();
    assert_eq!(sequence.next_value("locked").await.unwrap(), 0);
    let holder = server
        .begin(
            "SELECT high FROM sequence_records
             WHERE namespace = 'sequence' AND name = 'locked' AND kind = 'value' AND period = '' FOR UPDATE",
        )
        .await;
    assert_fails(sequence.next_value("locked").await, ErrorKind::Unavailable, "locked the row of value \"locked\"");
    assert_eq!(sequence.next_value("free").await.unwrap(), 0);
    until_sql(&server, S::COUNT_LOCK_WAITS, "0").await;
    drop(holder);
    assert_eq!(sequence.next_value("locked").await.unwrap(), 1);
}
