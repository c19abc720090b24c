//! Without a fault there is no gap, and routine operations raise no alarm.

use std::process::{Command, Stdio};

use sequence_tests::load::{Tally, number_of, zone_at_noon};
use sequence_tests::{Proxy, Redis, wait_until};

use crate::trial::{SetUp, Trial};

in_both_set_ups!(
    clients_come_and_go_without_a_gap,
    replicas_confirm_without_a_gap,
    clean_restart,
    replicas_come_and_go,
    planned_failover_and_back,
);

#[test]
fn four_processes_of_64_tasks_draw_exactly_1_to_a_million() {
    let (redis, zone) = (Redis::start(), zone_at_noon());
    let start = |_| {
        Command::new(env!("CARGO_BIN_EXE_draw"))
            .args(["64", "250000"])
            .env_clear()
            .env("SEQUENCE_REDIS_URL", redis.url())
            .env("SEQUENCE_TIME_ZONE", &zone)
            .env("SEQUENCE_TIMEOUT", "60s")
            .stdout(Stdio::piped())
            .spawn()
            .unwrap()
    };
    let tally = Tally::default();
    for process in [(); 4].map(start) {
        let output = process.wait_with_output().unwrap();
        assert!(output.status.success());
        tally.record(0, &String::from_utf8(output.stdout).unwrap().lines().map(number_of).collect::<Vec<_>>());
    }
    assert_eq!(tally.total(), 1_000_000);
    tally.assert_gapless();
}

fn clients_come_and_go_without_a_gap(set_up: SetUp) {
    let redis = Redis::start();
    let trial = Trial::on(set_up, redis.url()).patient();
    // They race to create the counter.
    let starters: Vec<_> = (0..6).map(|_| trial.client()).collect();
    let loads: Vec<_> = starters.iter().map(|client| client.load()).collect();
    let old = trial.old_clients();
    drop(loads);
    for size in [1, 31, 32, 33, 1000, 20_000] {
        trial.client().draw(size).unwrap();
        old.flow();
    }

    trial.assert_survived(old);
    trial.tally().assert_gapless();
}

fn replicas_confirm_without_a_gap(set_up: SetUp) {
    let primary = Redis::with(&["appendonly yes", "appendfsync always"]);
    let _replica = primary.replica();
    let trial = Trial::on(set_up, primary.url()).guarding_one_replica().patient();

    trial.assert_survived(trial.old_clients());
    trial.tally().assert_gapless();
}

fn clean_restart(set_up: SetUp) {
    let mut redis = Redis::with(&["save 3600 1"]);
    let trial = Trial::on(set_up, redis.url()).patient();
    let old = trial.old_clients();
    for _ in 0..3 {
        redis.stop();
        redis.restart();
        old.flow();
    }

    trial.assert_survived(old);
    trial.tally().assert_unique(&[]);
    trial.tally().assert_ordered();
}

/// A primary takes a new replication id when its first replica arrives.
fn replicas_come_and_go(set_up: SetUp) {
    let primary = Redis::start();
    let trial = Trial::on(set_up, primary.url()).patient();
    let old = trial.old_clients();
    let first = primary.replica();
    old.pass_reserved();
    let _second = primary.replica();
    old.flow();
    drop(first);

    trial.assert_survived(old);
    trial.tally().assert_ordered();
}

fn planned_failover_and_back(set_up: SetUp) {
    let first = Redis::start();
    let (front, second) = (Proxy::start(first.port()), first.replica());
    let trial = Trial::on(set_up, front.redis_url()).with("timeout", "5s");
    let old = trial.old_clients();
    for (from, to) in [(&first, &second), (&second, &first)] {
        hand_over(from, to);
        front.retarget(to.port());
        old.flow();
    }

    trial.assert_survived(old);
    trial.tally().assert_ordered();
}

/// Swaps the roles of a primary and its replica without losing a write.
pub fn hand_over(from: &Redis, to: &Redis) {
    from.run(&["FAILOVER"]);
    wait_until("the handover", || to.info("role").as_deref() == Some("master"));
    to.wait_for_replica(from);
}
