//! Replicas: those that commits wait for, those that they don't, and those that take writes.

use sequence_core::ErrorKind;
use sequence_core::report::Severity;
use sequence_tests::{Events, Mysql, Proxy, eventually};

use crate::mysql::open;
use crate::servers::{Server, unconfirmed, until_sql};
use crate::{assert_fails, finding, hasty, patient, severity};

const STANDS_AT: &str = "SELECT high FROM sequence_records WHERE kind = 'value'";

fn url_of(ports: [u16; 2]) -> String {
    Mysql::url_for(&format!("127.0.0.1:{},127.0.0.1:{}", ports[0], ports[1]))
}

#[tokio::test]
async fn while_commits_hang_nothing_succeeds_and_few_sessions_wait() {
    let server = Mysql::source();
    server.semisync(&["timeout = 86400000", "wait_point = AFTER_COMMIT"]);
    let hang = async |hang: bool| server.semisync(&[&format!("enabled = {}", u8::from(hang))]);
    unconfirmed::nothing_succeeds_and_few_sessions_wait(&server, &hang).await;
    unconfirmed::no_request_is_answered(&server, hang).await;
}

#[tokio::test]
async fn a_failover_to_a_semisynchronous_replica_repeats_nothing() {
    let mut primary = Mysql::source();
    let replica = primary.replica();
    replica.sql("SET GLOBAL read_only = 1");
    let events = Events::capture();
    let sequence = open(&url_of([replica.port(), primary.port()]), &patient()).await.unwrap();
    assert!(events.warnings().concat().contains("don't wait for 1 of 1 replicas"), "{:?}", events.warnings());

    primary.wait_for(&replica, "AFTER_COMMIT");
    let failover = finding(&sequence, "failover").await;
    assert!(failover.severity == Severity::Danger && failover.to_string().contains("AFTER_SYNC"), "{failover}");
    primary.semisync(&["wait_point = AFTER_SYNC", "timeout = 10000"]);
    assert_eq!(severity(&sequence, "failover").await, Severity::Danger);
    primary.semisync(&["timeout = 86400000"]);
    eventually("commits to wait", async || (severity(&sequence, "failover").await == Severity::Ok).then_some(())).await;

    assert_eq!(sequence.next_values("orders", 91).await.unwrap().last(), Some(&90));
    primary.kill();
    replica.promote();
    assert_eq!(sequence.next_value("orders").await.unwrap(), 91);
}

#[tokio::test]
async fn a_writable_replica_is_no_fallback_and_promoting_one_that_lags_sounds_the_alarm() {
    let primary = Mysql::source();
    let (replica, way) = (primary.replica(), Proxy::start(primary.port()));
    let both = url_of([way.port(), replica.port()]);
    let sequence = open(&both, &hasty()).await.unwrap();
    assert_eq!(sequence.next_value("orders").await.unwrap(), 0);
    until_sql(&replica, Mysql::COUNT_TABLES, "2").await;
    until_sql(&replica, STANDS_AT, "0").await;
    let alone = finding(&open(&replica.url(), &patient()).await.unwrap(), "failover").await;
    assert!(alone.severity == Severity::Danger && alone.message.contains("is a replica"), "{alone}");

    // MySQL does not tell this user whether it is a replica.
    primary.sql("CREATE USER app IDENTIFIED BY 'secret'; GRANT ALL ON shop.* TO app");
    until_sql(&replica, "SELECT count(*) FROM mysql.db WHERE user = 'app'", "1").await;
    way.refuse();
    assert_fails(open(&both.replace("admin", "app"), &hasty()).await, ErrorKind::Unavailable, "");
    assert_fails(sequence.next_value("orders").await, ErrorKind::Unavailable, "is a replica");
    if Mysql::is_mariadb() {
        // Without it, a user sees only the thread that applies changes.
        replica.sql("GRANT SLAVE MONITOR ON *.* TO admin");
    }
    replica.sql("STOP REPLICA SQL_THREAD");
    assert_fails(open(&both, &hasty()).await, ErrorKind::Unavailable, "is a replica");
    way.heal();
    replica.sql("START REPLICA SQL_THREAD; STOP REPLICA IO_THREAD");
    assert_eq!(sequence.next_value("orders").await.unwrap(), 1);

    way.refuse();
    replica.promote();
    assert_fails(sequence.next_value("orders").await, ErrorKind::DataLost, "raise");
}
