//! Sixteen processes on twelve worker ids, so that an id is taken over as soon as it looks free.

use std::collections::HashSet;
use std::sync::Mutex;

use sequence_core::Clock;
use sequence_tests::{wait_for, wait_until};

use crate::node::{Node, tally};
use crate::site::{Setup, Site};

const WORKERS: usize = 12;

/// How far each process's clock is off, in milliseconds.
const SKEWS: [i64; 4] = [0, 300, 0, -300];

/// One fleet at a time is enough for a small machine.
static TURN: Mutex<()> = Mutex::new(());

/// Waits until every worker id has made a new id, and gives the nodes that did so.
fn all_flowing(what: &str, nodes: &mut [Node]) -> Vec<usize> {
    // A burst that was drawn earlier may still be on its way to the file.
    let before: Vec<_> = nodes.iter().map(|node| node.count() + 12).collect();
    wait_for(what, || {
        nodes.iter_mut().for_each(Node::assert_running);
        let flowing: Vec<_> = (0..nodes.len()).filter(|&n| nodes[n].count() > before[n]).collect();
        let workers: HashSet<_> = flowing.iter().filter_map(|&n| Some(nodes[n].last()?.worker)).collect();
        (workers.len() == WORKERS).then_some(flowing)
    })
}

fn survives(setup: Setup) {
    let _turn = TURN.lock();
    let mut site = Site::start(setup);
    site.set("sequence.snowflake.worker_id", "auto").set("sequence.snowflake.worker_range", "0-11");
    let settings = site.settings.clone();
    let start = |n: usize| Node::start(&settings, SKEWS[n % SKEWS.len()]);
    let (mut nodes, mut dead): (Vec<_>, Vec<_>) = ((0..16).map(start).collect(), Vec::new());
    let flowing = all_flowing("the first ids", &mut nodes);

    // A process stopped inside a write would keep SQLite locked, and no one could take over.
    let lock = site.lock_sqlite();
    flowing[..4].iter().for_each(|&n| nodes[n].stop());
    drop(lock);
    all_flowing("others to take over from the stopped", &mut nodes);
    flowing[..4].iter().for_each(|&n| nodes[n].resume());

    for n in all_flowing("ids once they are continued", &mut nodes).into_iter().rev().take(4) {
        nodes[n].kill();
        dead.push(std::mem::replace(&mut nodes[n], start(n + 1)));
    }
    all_flowing("others to take over from the killed", &mut nodes);

    if let Some(redis) = &site.redis {
        redis.run(&["FLUSHALL"]);
        let flushed = Clock::system().now_millis();
        wait_until("the flush to be noticed", || latest(&nodes) > flushed + 1_500);
        all_flowing("ids after a flush", &mut nodes);
    }

    site.go_down();
    let down = Clock::system().now_millis();
    wait_until("the leases to run out", || Clock::system().now_millis() > down + 3_000);
    // With a ledger, the leases are there and may be renewed without Redis.
    assert!(setup == Setup::RedisWithLedger || latest(&nodes) <= down + 2_300, "an id was made with no lease");
    site.come_back();
    all_flowing("ids once the store is back", &mut nodes);

    nodes.iter_mut().for_each(Node::kill);
    nodes.append(&mut dead);
    let (total, repeated) = tally(&nodes);
    println!("{setup:?}: {total} ids, {repeated} repeated");
    assert_eq!(repeated, 0, "of {total} ids");
    assert!(nodes.iter().all(|node| node.ids().is_sorted()));
    assert!(nodes.iter().filter(|node| node.count() > 0).count() >= 16);
}

/// The time of the newest id.
fn latest(nodes: &[Node]) -> i64 {
    nodes.iter().filter_map(Node::last).map(|id| id.time.as_millisecond()).max().unwrap()
}

#[test]
fn on_redis() {
    survives(Setup::Redis);
}

#[test]
fn on_redis_with_a_ledger() {
    survives(Setup::RedisWithLedger);
}

#[test]
fn on_sqlite() {
    survives(Setup::Sqlite);
}

#[test]
fn on_postgres() {
    survives(Setup::Postgres);
}

/// What the others guard against, and that their count would show it.
#[test]
fn with_no_store_two_processes_repeat_ids() {
    let nodes = [0, 300].map(|skew| Node::start(&[("sequence.impl", "snowflake".to_owned())], skew));
    wait_until("a repeated id", || tally(&nodes).1 > 0);
}
