//! A Cluster moves the counter's slot.

use sequence_tests::load::Incr;
use sequence_tests::{Cluster, wait_for};

use crate::trial::{SetUp, Trial, counter_key};

in_both_set_ups!(primary_killed_while_its_replica_lags, primary_hangs, slot_migrated_and_back);

fn primary_killed_while_its_replica_lags(set_up: SetUp) {
    let mut cluster = Cluster::start(3, 1);
    let trial = Trial::new(set_up).with("redis.cluster.nodes", cluster.nodes()).guarding_one_replica();
    let old = trial.old_clients();
    let (key, incr) = counter_and_neighbour(&cluster);
    let primary = cluster.primary_of(&key);
    let replica = (primary + 3) % 6;

    cluster.servers[replica].unlink();
    trial.outrun_replica(&old);
    incr.draw(&cluster.servers[primary]);
    cluster.servers[primary].kill();
    let old = trial.fresh_client_first(old, || {
        assert_eq!(cluster.primary_of(&key), replica);
        if set_up == SetUp::Alone {
            // It comes back empty, and becomes the replica that has to confirm the next block.
            cluster.servers[primary].restart();
        }
    });

    trial.assert_survived(old);
    trial.tally().assert_ordered();
    incr.assert_repeats_on(&cluster.servers[replica]);
}

/// The clients keep calling throughout, and no connection closes. Then it wakes, still a primary.
fn primary_hangs(set_up: SetUp) {
    let mut cluster = Cluster::start(3, 1);
    let trial = Trial::new(set_up).with("redis.cluster.nodes", cluster.nodes()).guarding_one_replica();
    let old = trial.old_clients();
    let (key, incr) = counter_and_neighbour(&cluster);
    let primary = cluster.primary_of(&key);
    let replica = (primary + 3) % 6;

    cluster.servers[replica].unlink();
    incr.draw(&cluster.servers[primary]);
    cluster.servers[primary].pause();
    wait_for("the promotion", || cluster.servers[replica].try_query::<()>(&["EXISTS", &key]).ok());
    if set_up == SetUp::Ledger {
        old.flow();
    }
    cluster.servers[primary].resume();

    trial.assert_survived(old);
    incr.assert_repeats_on(&cluster.servers[replica]);
}

fn slot_migrated_and_back(set_up: SetUp) {
    let cluster = Cluster::start(2, 1);
    let trial = Trial::new(set_up).with("redis.cluster.nodes", cluster.nodes()).guarding_one_replica();
    let old = trial.old_clients();
    let (key, incr) = counter_and_neighbour(&cluster);

    for _ in 0..2 {
        let from = cluster.primary_of(&key);
        incr.draw(&cluster.servers[from]);
        cluster.migrate(&key, 1 - from, || old.flow());
        old.pass_reserved();
        let bare = cluster.servers[from].try_query::<i64>(&["INCR", incr.key()]).unwrap_err();
        assert_eq!(bare.code(), Some("MOVED"));
    }

    trial.assert_survived(old);
    trial.tally().assert_ordered();
}

/// The counter's key, and a bare `INCR` in its slot.
pub fn counter_and_neighbour(cluster: &Cluster) -> (String, Incr) {
    let key = cluster.servers.iter().find_map(counter_key).expect("no node holds the counter");
    let incr = Incr::new(format!("{{{key}}}"));
    (key, incr)
}
