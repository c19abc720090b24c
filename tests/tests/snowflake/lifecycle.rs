//! Opening, being refused, crashing and shutting down.

use std::collections::HashSet;

use futures_util::future::join_all;
use sequence_config::Loader;
use sequence_core::report::{Query, Severity};
use sequence_core::testing::Suite;
use sequence_core::{Context, ErrorKind, Open};
use sequence_snowflake::{Snowflake, SnowflakeConfig, WorkerId};
use sequence_sql::{SqliteConfig, SqliteStore};
use sequence_tests::{Events, Port, Proxy, wait_until};

use crate::node::{Node, tally};
use crate::site::{Setup, Site};

const SETUPS: [Setup; 4] = [Setup::Redis, Setup::RedisWithLedger, Setup::Sqlite, Setup::Postgres];

#[test]
fn a_fixed_id_refuses_a_second_process_and_outlasts_a_crash() {
    std::thread::scope(|threads| {
        for setup in SETUPS {
            threads.spawn(move || {
                let mut site = Site::start(setup);
                site.set("sequence.snowflake.worker_id", 7).set("sequence.snowflake.lease", "3s");
                let mut holder = Node::start(&site.settings, 0);
                wait_until("the holder's ids", || holder.count() > 0);

                let mut second = Node::start(&site.settings, 0);
                let (status, printed) = second.end();
                assert_eq!((status, second.count()), (Some(2), 0), "{setup:?}: {printed}");
                assert!(
                    printed.contains("worker 0.7") && printed.contains(&format!("pid {}", holder.pid())),
                    "{printed}"
                );

                holder.kill();
                let mut successor = Node::start(&site.settings, -2_000);
                wait_until("the successor's ids", || successor.count() > 0);
                successor.shut_down();
                assert!(successor.ids()[0] > *holder.ids().last().unwrap(), "{setup:?}");
                assert_eq!(tally([&holder, &successor]).1, 0);
            });
        }
    });
}

#[test]
fn after_redis_forgets_a_newcomer_outwaits_a_holder_that_cannot_know() {
    std::thread::scope(|threads| {
        for loss in [&["FLUSHALL"][..], &["DEL", "sequence:v1:lease:0.7:"]] {
            threads.spawn(move || {
                let mut site = Site::start(Setup::Redis);
                site.set("sequence.snowflake.worker_id", 7).set("sequence.snowflake.lease", "3s");
                let direct = site.settings.clone();
                let proxy = Proxy::start(site.redis.as_ref().unwrap().port());
                let holder = Node::start(&site.set("sequence.redis.url", proxy.redis_url()).settings, 0);
                wait_until("the holder's ids", || holder.count() > 0);

                proxy.refuse();
                assert_ne!(site.redis.as_ref().unwrap().query::<String>(loss), "0");
                let newcomer = Node::start(&direct, 0);
                wait_until("the newcomer's ids", || newcomer.count() > 1_000);
                assert!(newcomer.ids()[0] > *holder.ids().last().unwrap(), "{loss:?}");
            });
        }
    });
}

#[tokio::test]
async fn operators_see_the_leases_and_the_risks() {
    for setup in SETUPS {
        let mut site = Site::start(setup);
        site.set("sequence.snowflake.worker_id", "auto").set("sequence.snowflake.lease", "2s");
        let (first, second) = (site.loader().open().await.unwrap(), site.loader().open().await.unwrap());
        second.shutdown().await.unwrap();
        first.health().await.unwrap();

        let leases = first.status(&Query::default()).await.unwrap().leases;
        let mut leases: Vec<_> = leases.iter().map(|lease| (&*lease.name, lease.live)).collect();
        leases.sort_unstable();
        assert_eq!(leases, [("0.0", true), ("0.1", false)], "{setup:?}");
        let findings = first.doctor().await.unwrap();
        let in_danger = findings.iter().any(|finding| finding.severity == Severity::Danger);
        assert_eq!(in_danger, setup == Setup::Redis, "{setup:?}: {findings:#?}");

        let other = site.loader().set("sequence.snowflake.layout", "twitter");
        assert_eq!(other.open().await.unwrap_err().kind(), ErrorKind::Config, "{setup:?}");
        other.set("sequence.namespace", "other").open().await.unwrap().shutdown().await.unwrap();
        first.shutdown().await.unwrap();
    }
}

/// Eight at a time. The lease is long enough that one left unreleased would be missed.
async fn cycle(setup: Setup, cycles: usize) {
    let mut site = Site::start(setup);
    site.set("sequence.snowflake.worker_id", "auto").set("sequence.timeout", "60s");
    site.set("sequence.snowflake.lease", if setup == Setup::Redis { "3s" } else { "1h" });
    let loader = site.loader();
    let lane = async |_| {
        let mut ids = Vec::new();
        for _ in 0..cycles / 8 {
            let sequence = loader.open().await.unwrap();
            ids.push(sequence.next_value("ids").await.unwrap());
            sequence.shutdown().await.unwrap();
        }
        ids
    };
    let ids: HashSet<_> = join_all((0..8).map(lane)).await.into_iter().flatten().collect();
    assert_eq!(ids.len(), cycles);
}

#[tokio::test]
async fn five_thousand_restarts_on_sqlite_fit_in_32_worker_ids() {
    cycle(Setup::Sqlite, 5_000).await;
}

#[tokio::test]
async fn worker_ids_are_reused_on_the_servers() {
    for setup in [Setup::Redis, Setup::RedisWithLedger, Setup::Postgres] {
        cycle(setup, 200).await;
    }
}

#[tokio::test]
async fn passes_the_behaviour_suite_on_sqlite() {
    let dir = tempfile::tempdir().unwrap();
    let (mut sqlite, mut config) = (SqliteConfig::default(), SnowflakeConfig::default());
    sqlite.path = dir.path().join("leases.db");
    config.worker_id = Some(WorkerId::Auto);
    let open = async |context: Context| {
        Snowflake::with_store(config.clone(), SqliteStore::open(sqlite.clone(), &context).await?, &context).await
    };
    Suite::new().check_backend(open).await.unwrap();
}

#[tokio::test]
async fn a_store_that_is_down_fails_open() {
    let dead = Port::reserve();
    let loader = Loader::new().set("sequence.impl", "snowflake").set("sequence.timeout", "300ms");
    let loader = loader.set("sequence.snowflake.store", "redis");
    let error =
        loader.set("sequence.redis.url", format!("redis://127.0.0.1:{}", dead.number())).open().await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unavailable);
}

#[tokio::test]
async fn only_ids_left_at_their_default_get_a_warning() {
    let (events, loader) = (Events::capture(), || Loader::new().set("sequence.impl", "snowflake"));
    loader().set("sequence.snowflake.workerId", 0).open().await.unwrap();
    assert_eq!(events.warnings(), [""; 0]);
    loader().open().await.unwrap();
    assert!(matches!(&events.warnings()[..], [only] if only.contains("both left at 0")), "{:?}", events.warnings());
}
