//! Many tenants on servers that are some way off.

use std::time::Duration;

use sequence_config::Loader;
use sequence_core::testing::ManualClock;
use sequence_core::{Result, Sequence, Timestamp};

use super::client::{PREFIX, number_of, zone_at_noon};
use crate::{Distance, Mysql, Postgres, Redis};

/// Which servers count for the tenants.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TenantsOn {
    Redis,
    RedisWithAReplicaAndAFile,
    RedisAndPostgres,
    RedisAndMysql,
    Postgres,
    Mysql,
}

/// The servers, the way to them, and the settings that take it.
#[derive(Debug)]
pub struct Tenants {
    pub settings: Loader,
    pub distance: Distance,
    pub postgres: Option<Postgres>,
    pub mysql: Option<Mysql>,
    redis: Option<Redis>,
    _replica: Option<Redis>,
    clock: ManualClock,
}

impl Tenants {
    /// Each round trip takes `millis`.
    pub fn start(on: TenantsOn, millis: u64) -> Self {
        let (mut distance, clock) = (Distance::new(Duration::from_millis(millis)), ManualClock::new(Timestamp::now()));
        let mut settings = Loader::new().set("sequence.time_zone", zone_at_noon()).clock(clock.clock());
        let redis = match on {
            TenantsOn::Postgres | TenantsOn::Mysql => None,
            TenantsOn::RedisWithAReplicaAndAFile => Some(Redis::with(&["appendonly yes", "appendfsync always"])),
            _ => Some(Redis::start()),
        };
        let replica = redis.as_ref().filter(|_| on == TenantsOn::RedisWithAReplicaAndAFile).map(Redis::replica);
        let postgres = matches!(on, TenantsOn::Postgres | TenantsOn::RedisAndPostgres).then(Postgres::start);
        let mysql = matches!(on, TenantsOn::Mysql | TenantsOn::RedisAndMysql).then(Mysql::start);

        let role = if redis.is_some() { "sequence.redis.ledger" } else { "sequence.impl" };
        if let Some(redis) = &redis {
            let url = format!("redis://127.0.0.1:{}", distance.to(redis.port()));
            settings = settings.set("sequence.redis.url", url).set("sequence.redis.min_replicas", replica.iter().len());
        }
        if let Some(server) = &postgres {
            let url = Postgres::url_via(distance.to(server.port()));
            settings = settings.set(role, "postgres").set("sequence.postgres.url", url);
        }
        if let Some(server) = &mysql {
            settings =
                settings.set(role, "mysql").set("sequence.mysql.url", Mysql::url_via(distance.to(server.port())));
        }
        Self { settings, distance, postgres, mysql, redis, _replica: replica, clock }
    }

    /// One call for each of `count` modules. It panics on any number but `expected`.
    pub fn calls(
        sequence: &Sequence,
        count: usize,
        expected: i64,
    ) -> impl Iterator<Item = impl Future<Output = Result<()>> + use<>> {
        (0..count).map(move |tenant| {
            let sequence = sequence.clone();
            async move {
                let serial = sequence.generate(&format!("tenant-{tenant}"), PREFIX).await?;
                assert_eq!(number_of(&serial), expected, "tenant {tenant}");
                Ok(())
            }
        })
    }

    /// Sets the clock a day on.
    pub fn pass_midnight(&self) {
        self.clock.step(86_400_000);
    }

    /// Sets the clock a minute on.
    pub fn pause(&self) {
        self.clock.step(60_000);
    }

    /// How many scripts Redis has run, if there is a Redis.
    pub fn scripts(&self) -> Option<usize> {
        let redis = self.redis.as_ref()?;
        let stats: String = redis.query(&["INFO", "commandstats"]);
        let calls = |line: &str| line.split_once("calls=")?.1.split(',').next()?.parse::<usize>().ok();
        Some(stats.lines().filter(|line| line.starts_with("cmdstat_eval")).filter_map(calls).sum())
    }
}
