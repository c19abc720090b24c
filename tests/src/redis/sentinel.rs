//! A primary and its replicas, watched by three Sentinels.

use std::collections::HashMap;

use crate::{Redis, RedisBuilder, wait_for, wait_until};

/// A Sentinel deployment.
#[derive(Debug)]
pub struct Sentinel {
    /// The Sentinel processes.
    pub sentinels: Vec<Redis>,
    /// The data servers. The first starts as the primary.
    pub servers: Vec<Redis>,
}

impl Sentinel {
    /// The name the Sentinels know the primary by.
    pub const MASTER: &str = "main";

    /// Starts a primary with this many replicas.
    pub fn start(replicas: usize) -> Self {
        Self::with(replicas, &Redis::builder(), &[])
    }

    /// The same, with settings for the data servers and lines of `sentinel.conf`.
    pub fn with(replicas: usize, server: &RedisBuilder, sentinel_lines: &[&str]) -> Self {
        let mut servers = vec![server.start()];
        for _ in 0..replicas {
            servers.push(servers[0].replica());
        }
        let master = Self::MASTER;
        let sentinel = server
            .for_sentinel()
            .config(format!("sentinel monitor {master} 127.0.0.1 {} 2", servers[0].peer_port()))
            .config(format!("sentinel down-after-milliseconds {master} 2000"))
            .config(format!("sentinel failover-timeout {master} 4000"))
            .sentinel_credentials(master);
        let sentinel = sentinel_lines.iter().fold(sentinel, |builder, line| builder.config(*line));
        let group = Self { sentinels: (0..3).map(|_| sentinel.start()).collect(), servers };
        wait_until("the Sentinels to find each other and the replicas", || {
            group.sentinels.iter().all(|sentinel| {
                let view: HashMap<String, String> = sentinel.query(&["SENTINEL", "MASTER", master]);
                view["num-other-sentinels"] == "2" && view["num-slaves"] == replicas.to_string()
            })
        });
        group
    }

    /// The Sentinels' addresses, comma-separated.
    pub fn nodes(&self) -> String {
        self.sentinels.iter().map(Redis::address).collect::<Vec<_>>().join(",")
    }

    /// The index in [`servers`](Self::servers) of the primary, once the running Sentinels agree on it.
    pub fn primary(&self) -> usize {
        wait_for("the Sentinels to agree", || self.announced())
    }

    /// Waits until the running Sentinels all announce a primary other than `old`, and gives its index.
    pub fn wait_for_new_primary(&self, old: usize) -> usize {
        wait_for("a new primary", || self.announced().filter(|&primary| primary != old))
    }

    /// Orders a failover while the primary is alive, and gives the index of the new one.
    pub fn fail_over(&self) -> usize {
        let old = self.primary();
        let sentinel = self.running().next().expect("no Sentinel is running");
        wait_for("a Sentinel to promote a replica", || {
            let new = self.announced_by(sentinel).filter(|&primary| primary != old);
            if new.is_none() {
                // Refused while one is under way, or before a replica qualifies.
                let view: HashMap<String, String> = sentinel.query(&["SENTINEL", "MASTER", Self::MASTER]);
                if view["flags"] == "master" && view["port"] == self.servers[old].peer_port().to_string() {
                    let _ = sentinel.try_query::<()>(&["SENTINEL", "FAILOVER", Self::MASTER]);
                }
            }
            new
        });
        self.wait_for_new_primary(old)
    }

    fn running(&self) -> impl Iterator<Item = &Redis> {
        self.sentinels.iter().filter(|sentinel| sentinel.is_running())
    }

    fn announced(&self) -> Option<usize> {
        let mut answers = self.running().map(|sentinel| self.announced_by(sentinel));
        let first = answers.next()??;
        answers.all(|answer| answer == Some(first)).then_some(first)
    }

    fn announced_by(&self, sentinel: &Redis) -> Option<usize> {
        let (_, port): (String, u16) = sentinel.query(&["SENTINEL", "GET-MASTER-ADDR-BY-NAME", Self::MASTER]);
        self.servers.iter().position(|server| server.peer_port() == port)
    }
}
