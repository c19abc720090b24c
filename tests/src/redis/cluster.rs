//! A Redis Cluster.

use crate::{Redis, RedisBuilder, wait_for, wait_until};

const SLOTS: usize = 16_384;

/// A Cluster with its slots spread evenly.
#[derive(Debug)]
pub struct Cluster {
    /// The first primaries, then their replicas in the same order.
    pub servers: Vec<Redis>,
}

impl Cluster {
    /// Starts `shards` primaries with `replicas` replicas each. A failover after a crash needs three shards.
    pub fn start(shards: usize, replicas: usize) -> Self {
        Self::with(shards, replicas, &Redis::builder())
    }

    /// The same, with settings for every node.
    pub fn with(shards: usize, replicas: usize, server: &RedisBuilder) -> Self {
        let server = server
            .clone()
            .config("cluster-enabled yes")
            .config("cluster-node-timeout 3000")
            .config("cluster-replica-validity-factor 0");
        let cluster = Self { servers: (0..shards * (1 + replicas)).map(|_| server.start()).collect() };
        let (primaries, followers) = cluster.servers.split_at(shards);

        for (shard, primary) in primaries.iter().enumerate() {
            let slots: Vec<usize> = (shard * SLOTS / shards..(shard + 1) * SLOTS / shards).collect();
            redis::cmd("CLUSTER").arg("ADDSLOTS").arg(slots).exec(&mut primary.connect().unwrap()).unwrap();
        }
        for (index, server) in cluster.servers.iter().enumerate() {
            server.run(&["CLUSTER", "SET-CONFIG-EPOCH", &(index + 1).to_string()]);
        }
        for (index, server) in cluster.servers.iter().enumerate() {
            for other in &cluster.servers[..index] {
                server.run(&["CLUSTER", "MEET", "127.0.0.1", &other.peer_port().to_string()]);
            }
        }
        for (follower, primary) in followers.iter().zip(primaries.iter().cycle()) {
            let id = node_id(primary);
            wait_for("the replica to know its primary", || {
                follower.try_query::<()>(&["CLUSTER", "REPLICATE", &id]).ok()
            });
        }
        for (follower, primary) in followers.iter().zip(primaries.iter().cycle()) {
            primary.wait_for_replica(follower);
        }
        wait_until("every node to know every role", || {
            cluster.servers.iter().all(|server| {
                let nodes: String = server.query(&["CLUSTER", "NODES"]);
                nodes.matches("slave").count() == followers.len() && !nodes.contains("handshake")
            })
        });
        cluster.wait_until_ok();
        cluster
    }

    /// The nodes' addresses, comma-separated.
    pub fn nodes(&self) -> String {
        self.servers.iter().map(Redis::address).collect::<Vec<_>>().join(",")
    }

    /// Waits until every running node reports that all slots are served.
    pub fn wait_until_ok(&self) {
        wait_until("the cluster to be up", || {
            self.running().all(|server| server.query::<String>(&["CLUSTER", "INFO"]).contains("cluster_state:ok"))
        });
    }

    /// The index in [`servers`](Self::servers) of the running primary that serves `key`, once there is just one.
    pub fn primary_of(&self, key: &str) -> usize {
        wait_for("one node to serve the key", || {
            let serves = |server: &Redis| server.is_running() && server.try_query::<()>(&["EXISTS", key]).is_ok();
            let mut owners = (0..self.servers.len()).filter(|&index| serves(&self.servers[index]));
            owners.next().filter(|_| owners.next().is_none())
        })
    }

    /// Moves the slot of `key` to the primary at index `to`, as `redis-cli --cluster reshard` does.
    /// `midway` runs before the keys move and again after, while the slot is still in transit.
    pub fn migrate(&self, key: &str, to: usize, mut midway: impl FnMut()) {
        let (source, target) = (&self.servers[self.primary_of(key)], &self.servers[to]);
        let slot = source.query::<u16>(&["CLUSTER", "KEYSLOT", key]).to_string();
        target.run(&["CLUSTER", "SETSLOT", &slot, "IMPORTING", &node_id(source)]);
        source.run(&["CLUSTER", "SETSLOT", &slot, "MIGRATING", &node_id(target)]);
        midway();
        let port = target.peer_port().to_string();
        while let Some(key) = source.query::<Vec<String>>(&["CLUSTER", "GETKEYSINSLOT", &slot, "1"]).pop() {
            source.run(&["MIGRATE", "127.0.0.1", &port, &key, "0", "30000"]);
        }
        midway();
        for server in [target, source] {
            server.run(&["CLUSTER", "SETSLOT", &slot, "NODE", &node_id(target)]);
        }
    }

    fn running(&self) -> impl Iterator<Item = &Redis> {
        self.servers.iter().filter(|server| server.is_running())
    }
}

fn node_id(server: &Redis) -> String {
    server.query(&["CLUSTER", "MYID"])
}
