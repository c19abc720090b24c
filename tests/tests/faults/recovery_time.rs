//! How soon numbers flow once a new primary is announced. A measurement, so it runs only on request:
//!
//! `cargo test -p sequence-tests --test faults recovery_time -- --ignored --nocapture --test-threads 1`

use std::time::{Duration, Instant};

use sequence_tests::{Cluster, Redis, Sentinel};

use crate::trial::{OldClients, SetUp, Trial};

const TARGET: Duration = Duration::from_secs(2);
const DEFAULT_TIMEOUT: &str = "5s";

#[derive(Clone, Copy, Debug)]
enum Failure {
    Killed,
    Hung,
}

impl Failure {
    fn strike(self, primary: &mut Redis) {
        match self {
            Self::Killed => primary.kill(),
            Self::Hung => primary.pause(),
        }
    }
}

fn measure(name: &str, fail_over: impl Fn(SetUp, Failure) -> Duration) {
    let mut slowest = Duration::ZERO;
    for set_up in [SetUp::Ledger, SetUp::Alone] {
        for failure in [Failure::Killed, Failure::Hung] {
            let time = fail_over(set_up, failure);
            println!("{name}, {set_up:?}, primary {failure:?}: {} ms", time.as_millis());
            slowest = slowest.max(time);
        }
    }
    assert!(slowest < TARGET);
}

fn time_to_flow(trial: &Trial, old: OldClients) -> Duration {
    let announced = Instant::now();
    old.flow();
    let time = announced.elapsed();
    trial.assert_survived(old);
    time
}

#[test]
#[ignore = "a measurement, for a quiet machine"]
fn sentinel() {
    measure("Sentinel", |set_up, failure| {
        let mut group = Sentinel::start(2);
        let trial = Trial::on_sentinel(set_up, &group).with("timeout", DEFAULT_TIMEOUT);
        let old = trial.old_clients();
        failure.strike(&mut group.servers[0]);
        group.wait_for_new_primary(0);
        time_to_flow(&trial, old)
    });
}

#[test]
#[ignore = "a measurement, for a quiet machine"]
fn cluster() {
    measure("Cluster", |set_up, failure| {
        let mut cluster = Cluster::start(3, 1);
        let trial = Trial::new(set_up).with("redis.cluster.nodes", cluster.nodes()).with("timeout", DEFAULT_TIMEOUT);
        let old = trial.old_clients();
        let (key, _) = crate::cluster::counter_and_neighbour(&cluster);
        let primary = cluster.primary_of(&key);
        failure.strike(&mut cluster.servers[primary]);
        let replica = &cluster.servers[(primary + 3) % 6];
        sequence_tests::wait_for("the promotion", || replica.try_query::<()>(&["EXISTS", &key]).ok());
        time_to_flow(&trial, old)
    });
}
