//! Sentinel moves the primary.

use sequence_tests::{Redis, Sentinel};

use crate::trial::{SetUp, Trial};

in_both_set_ups!(primary_killed_while_its_replica_lags, failover_ordered_under_a_live_primary, primary_hangs);

fn primary_killed_while_its_replica_lags(set_up: SetUp) {
    let mut group = Sentinel::start(1);
    let trial = Trial::on_sentinel(set_up, &group).guarding_one_replica();
    let old = trial.old_clients();

    group.servers[1].unlink();
    trial.outrun_replica(&old);
    trial.incr.draw(&group.servers[0]);
    group.servers[0].kill();
    let (new_replica, promoted) = (Redis::start(), &group.servers[1]);
    let old = trial.fresh_client_first(old, || {
        group.wait_for_new_primary(0);
        new_replica.follow(promoted);
    });

    trial.assert_survived(old);
    trial.tally().assert_ordered();
    trial.incr.assert_repeats_on(promoted);
}

/// The old primary goes on taking writes for some seconds, until the Sentinels demote it.
fn failover_ordered_under_a_live_primary(set_up: SetUp) {
    let group = Sentinel::start(1);
    let trial = Trial::on_sentinel(set_up, &group).guarding_one_replica();
    let old = trial.old_clients();

    group.servers[1].unlink();
    trial.incr.draw(&group.servers[0]);
    let promoted = &group.servers[group.fail_over()];
    let _new_replica = promoted.replica();
    let fresh = trial.client().load();
    fresh.flows();
    sequence_tests::wait_until("the demotion", || {
        let role = group.servers[0].try_query::<String>(&["INFO", "replication"]);
        role.is_ok_and(|role| role.contains("role:slave"))
    });

    drop(fresh);
    trial.assert_survived(old);
    trial.incr.assert_repeats_on(promoted);
}

/// No connection closes, so the clients have to give up on it by themselves. Then it wakes, still a primary.
fn primary_hangs(set_up: SetUp) {
    let mut group = Sentinel::start(1);
    let trial = Trial::on_sentinel(set_up, &group).guarding_one_replica();
    let old = trial.old_clients();

    group.servers[1].unlink();
    trial.incr.draw(&group.servers[0]);
    group.servers[0].pause();
    let promoted = group.wait_for_new_primary(0);
    let _new_replica = group.servers[promoted].replica();
    old.flow();
    group.servers[0].resume();

    trial.assert_survived(old);
    trial.incr.assert_repeats_on(&group.servers[promoted]);
}
