//! Deadlocks, idle limits, lost commits and read-only servers.

use std::time::Duration;

use futures_util::future::try_join_all;
use mysql_async::prelude::Queryable;
use sequence_core::store::Record;
use sequence_core::{ErrorKind, Store};
use sequence_tests::{Direction, Mysql, Proxy, Verdict};

use crate::mysql::open;
use crate::servers::{Server, until_sql};
use crate::{assert_fails, hasty, patient, value_key};

/// Two swaps that leave in one batch, whatever the thread is doing.
async fn swap_both(store: &impl Store, old: Option<i64>, new: i64) -> sequence_core::Result<Vec<bool>> {
    let (keys, old, new) =
        (["a", "b"].map(value_key), old.map(|old| Record::new(0, 0, old, "")), Record::new(0, 0, new, ""));
    try_join_all(keys.iter().map(|key| store.compare_and_swap(key, old.as_ref(), &new))).await
}

/// Everything on the test's own thread, so that calls made together are gathered together.
fn on_this_thread(context: sequence_core::Context) -> sequence_core::Context {
    context.with_runtime(tokio::runtime::Handle::current())
}

#[tokio::test]
async fn a_batch_whose_commit_or_its_reply_is_lost_repeats_nothing_and_frees_its_locks() {
    let server = Mysql::start();
    let proxy = Proxy::start(server.port());
    let store = Mysql::store_at(proxy.port(), &on_this_thread(hasty())).await.unwrap();
    proxy.lose_reply_to("COMMIT;");
    assert_fails(swap_both(&store, None, 5).await, ErrorKind::Unavailable, "MySQL at");
    assert_eq!(server.sql("SELECT SUM(high) FROM sequence_records"), "10");

    // The client vanishes in the middle of its transaction, and the server sees no sign of it.
    let upstream = Proxy::start(server.port());
    proxy.retarget(upstream.port());
    proxy.cut();
    upstream.intercept(|direction, bytes| {
        if direction == Direction::Request && String::from_utf8_lossy(bytes).contains("COMMIT;") {
            std::thread::sleep(Duration::from_secs(60));
        }
        Verdict::Pass
    });
    assert_fails(swap_both(&store, Some(5), 6).await, ErrorKind::Unavailable, "MySQL at");
    let other = Mysql::store_at(server.port(), &patient()).await.unwrap();
    assert_eq!(swap_both(&other, Some(5), 7).await.unwrap(), [true, true]);
}

#[tokio::test]
async fn a_deadlock_a_lock_timeout_and_a_failed_commit_are_never_a_success() {
    let server = Mysql::start();
    let store = Mysql::store_at(server.port(), &on_this_thread(patient())).await.unwrap();
    assert_eq!(swap_both(&store, None, 0).await.unwrap(), [true, true]);

    // A trigger makes our update wait for a row of another table, in the second statement of its request.
    server.sql(
        "CREATE TABLE gate (id INT PRIMARY KEY, n INT); INSERT INTO gate VALUES (1, 0); CREATE TABLE ballast (n INT)",
    );
    server.sql("CREATE TRIGGER pass BEFORE UPDATE ON sequence_records FOR EACH ROW UPDATE gate SET n = n + 1");
    // The server undoes the smaller transaction of a deadlock.
    let mut rival =
        server.begin(&format!("INSERT INTO ballast VALUES (0){}; UPDATE gate SET n = 9", ", (0)".repeat(99))).await;
    let deadlock = async {
        // Within a trigger, the list shows its definer in place of our user.
        let is_waiting = "SELECT count(*) > 0 FROM information_schema.processlist WHERE info LIKE 'UPDATE gate%'";
        until_sql(&server, is_waiting, "1").await;
        rival.query_drop("SELECT * FROM sequence_records FOR UPDATE; ROLLBACK").await.unwrap();
    };
    let (swapped, ()) = tokio::join!(swap_both(&store, Some(0), 1), deadlock);
    assert_eq!(swapped.unwrap(), [true, true]);
    assert_eq!(server.sql("SELECT SUM(high), (SELECT n FROM gate) FROM sequence_records"), "2|2");

    // Here the insert of a new row succeeds, and the statement after it fails.
    server.sql("DROP TABLE gate; CREATE TABLE gate (n INT CHECK (n = 0)); INSERT INTO gate VALUES (0)");
    let (key, record) = (value_key("new"), Record::new(0, 0, 7, ""));
    let (created, swapped) = tokio::join!(store.compare_and_swap(&key, None, &record), swap_both(&store, Some(1), 2));
    assert!(created.is_err() && swapped.is_err(), "{created:?} {swapped:?}");
    assert_eq!(server.sql("SELECT SUM(high) FROM sequence_records"), "2");
}

#[tokio::test]
async fn a_closed_idle_connection_is_replaced_and_a_read_only_server_is_named() {
    let server = Mysql::start();
    server.sql("SET GLOBAL wait_timeout = 1");
    let store = Mysql::store_at(server.port(), &hasty()).await.unwrap();
    let sequence = open(&server.url(), &hasty()).await.unwrap();
    let as_root = open(&format!("mysql://root@/shop?socket={}", server.socket().display()), &hasty()).await.unwrap();
    assert_eq!(sequence.next_value("orders").await.unwrap(), 0);
    until_sql(&server, Mysql::COUNT_CONNECTIONS, "0").await;
    assert_eq!(sequence.next_value("orders").await.unwrap(), 1);
    assert!(!store.compare_and_swap(&value_key("orders"), None, &Record::new(0, 0, 0, "")).await.unwrap());
    assert_eq!(as_root.next_value("root's").await.unwrap(), 0);

    server.sql("SET GLOBAL read_only = 1");
    let (key, url, context) = (value_key("orders"), server.url(), hasty());
    let (ready, drawn, drawn_by_root, read, opened) = tokio::join!(
        store.check_ready(),
        sequence.next_value("orders"),
        as_root.next_value("root's"),
        store.get(&key),
        open(&url, &context)
    );
    for result in [ready, drawn.map(drop), drawn_by_root.map(drop), read.map(drop), opened.map(drop)] {
        assert_fails(result, ErrorKind::Unavailable, "read-only");
    }
    server.sql("SET GLOBAL read_only = 0");
    sequence.health().await.unwrap();
    assert_eq!(sequence.next_value("orders").await.unwrap(), 2);
}
