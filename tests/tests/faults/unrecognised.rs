//! A server whose replication id outlives a loss of writes, as Dragonfly's does over a promotion.

use sequence_core::ErrorKind::{Config, Unavailable};
use sequence_core::report::Severity;
use sequence_tests::{Redis, RedisBuilder};

use crate::trial::{SetUp, Trial};

in_both_set_ups!(it_is_not_trusted_with_blocks);

const DRAGONFLY: &str =
    "role:master\r\nconnected_slaves:0\r\nmaster_replid:0123456789012345678901234567890123456789\r\n";

/// Here `INFO replication` is `GET replication`, so the test decides what it says.
fn reporting(info: &str, server: RedisBuilder) -> Redis {
    let redis = server.config("rename-command INFO REAL-INFO").config("rename-command GET INFO").start();
    redis.run(&["SET", "replication", info]);
    redis
}

/// The server goes back to its last confirmed write. It forgets how far a block had been served.
fn it_is_not_trusted_with_blocks(set_up: SetUp) {
    let mut redis = reporting(DRAGONFLY, Redis::builder());
    let trial = Trial::on(set_up, redis.url()).with("redis.adopt_java", false).patient();
    let client = trial.client();
    let mut saved_at = -1;
    for _ in 0..5 {
        client.draw(1).unwrap();
        if std::mem::replace(&mut saved_at, client.reserved()) != saved_at {
            redis.run(&["SAVE"]);
        }
    }
    redis.restart();
    assert_eq!(trial.client().draw(1).unwrap(), 6);
    trial.tally().assert_unique(&[Unavailable]);

    let findings = trial.client().doctor().unwrap();
    let replicas = findings.iter().find(|finding| finding.check == "replicas").unwrap();
    assert_eq!(replicas.severity == Severity::Ok, set_up == SetUp::Ledger, "{replicas}");
}

#[test]
fn alone_it_is_refused_if_its_replica_can_confirm_nothing() {
    let info = format!("{DRAGONFLY}slave0:ip=127.0.0.1,port=1,state=online,lag=0\r\n");
    let redis = reporting(&info, Redis::builder().config("rename-command WAIT \"\""));
    let error = Trial::on(SetUp::Alone, redis.url()).patient().try_client(&[]).unwrap_err();
    assert!(error.kind() == Config && error.to_string().contains("set sequence.redis.ledger"), "{error}");
}

/// Its scripts see a real replication id, and nothing tells which server or version it is.
#[test]
fn doctor_calls_no_fault_survived_on_a_server_that_it_cannot_name() {
    let redis = reporting(&Redis::start().query::<String>(&["INFO", "replication"]), Redis::builder());
    let findings = Trial::on(SetUp::Ledger, redis.url()).patient().client().doctor().unwrap();
    let unknown: Vec<_> = findings.iter().filter(|finding| finding.unknown).map(|finding| &*finding.check).collect();
    assert!(unknown.starts_with(&["persistence", "replicas", "eviction", "flush"]), "{findings:#?}");
}
