//! Two nodes of a Galera cluster, both of which take writes.

use futures_util::future::join_all;
use sequence_core::Store;
use sequence_core::store::Record;
use sequence_tests::Mysql;

use crate::servers::Server;
use crate::{finding, patient, value_key};

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "needs Galera; run scripts/test-galera"]
async fn processes_on_two_nodes_repeat_nothing() {
    let nodes = Mysql::galera();
    let (mut stores, mut sequences) = (Vec::new(), Vec::new());
    for node in &nodes {
        stores.push(Mysql::store_at(node.port(), &patient()).await.unwrap());
        sequences.push(Mysql::open_at(node.port(), &patient()).await.unwrap());
    }

    // Six counters travel in batches, and one counter alone.
    for names in [&["a", "b", "c", "d", "e", "f"][..], &["lone"]] {
        let callers = sequences.iter().flat_map(|sequence| names.iter().map(move |name| (sequence, *name)));
        let draw = callers.map(|(sequence, name)| async move {
            let mut drawn = Vec::new();
            for _ in 0..1000 {
                drawn.push((name, sequence.next_value(name).await.unwrap()));
            }
            drawn
        });
        let mut drawn = join_all(draw).await.concat();
        drawn.sort_unstable();
        let repeats = drawn.windows(2).filter(|pair| pair[0] == pair[1]).count();
        assert_eq!(repeats, 0, "of {} numbers", drawn.len());
    }

    let (key, mut old) = (value_key("swapped"), None);
    for high in 0..200 {
        let new = Record::new(0, 0, high, "");
        assert!(stores[0].compare_and_swap(&key, old.as_ref(), &new).await.unwrap());
        old = stores[1].get(&key).await.unwrap();
        assert_eq!(old, Some(new), "the other node should show the write at once");
    }

    let failover = finding(&sequences[0], "failover").await;
    assert!(failover.unknown && failover.message.contains("Galera"), "{failover}");
}
