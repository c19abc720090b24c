//! What thousands of tenants cost the servers. The time that they take is the benchmark's business.

use std::sync::RwLock;

use futures_util::FutureExt;
use futures_util::future::try_join_all;
use sequence_core::{Reset, Rules};
use sequence_tests::load::{PREFIX, Tenants, TenantsOn};
use tokio::runtime::Runtime;

const MODULES: usize = 3000;

/// A burst takes every core, and a process that is held up renews its connections, which costs round trips.
static CORES: RwLock<()> = RwLock::new(());

macro_rules! on_each {
    ($($name:ident: $on:ident),*) => {$(
        mod $name {
            #[test]
            fn a_burst_takes_few_requests() {
                super::a_burst_takes_few_requests(super::TenantsOn::$on);
            }

            #[test]
            fn a_defined_module_takes_few_round_trips() {
                super::a_defined_module_takes_few_round_trips(super::TenantsOn::$on);
            }

            #[test]
            fn a_first_call_takes_few_round_trips() {
                super::a_first_call_takes_few_round_trips(super::TenantsOn::$on);
            }
        }
    )*};
}

on_each!(
    redis_alone: Redis,
    redis_with_a_replica_and_a_file: RedisWithAReplicaAndAFile,
    redis_with_a_postgres_ledger: RedisAndPostgres,
    redis_with_a_mysql_ledger: RedisAndMysql,
    postgres: Postgres,
    mysql: Mysql
);

/// Redis's scripts, PostgreSQL's transactions that wrote, and MySQL's commits so far.
fn requests(tenants: &Tenants) -> [Option<usize>; 3] {
    let number = |answer: String| answer.trim().rsplit('|').next().unwrap().parse().unwrap();
    let postgres = tenants.postgres.as_ref().map(|server| number(server.sql("SELECT txid_current()")));
    let mysql = tenants.mysql.as_ref().map(|server| number(server.sql("SHOW GLOBAL STATUS LIKE 'Com_commit'")));
    [tenants.scripts(), postgres, mysql]
}

fn a_burst_takes_few_requests(on: TenantsOn) {
    let _alone = CORES.write();
    let (tenants, runtime) = (Tenants::start(on, 10), Runtime::new().unwrap());
    let context = tenants.settings.clone().set("sequence.timeout", "2m").context().unwrap();
    let sequence = runtime.block_on(context.open()).unwrap();
    let burst = |when: &str, expected: i64| {
        let before = requests(&tenants);
        // The background thread is held until every call has begun, so they come at once however slow this machine is.
        let ((held, is_held), (release, is_released)) = (std::sync::mpsc::channel(), std::sync::mpsc::channel::<()>());
        context.background().unwrap().spawn(async move { (held.send(()), is_released.recv()) });
        is_held.recv().unwrap();
        let mut calls = Vec::from_iter(Tenants::calls(&sequence, MODULES, expected).map(Box::pin));
        assert!(calls.iter_mut().all(|call| call.now_or_never().is_none()));
        drop(release);
        runtime.block_on(try_join_all(calls)).unwrap();

        for (before, after) in
            before.into_iter().zip(requests(&tenants)).filter_map(|(before, after)| before.zip(after))
        {
            // A ledger is left alone while its blocks last.
            let (had, least) = (after - before, usize::from(when != "warm"));
            println!("{when}: {had}");
            assert!((least..=MODULES / 50).contains(&had), "{when}, a server had {had} requests");
        }
    };
    burst("cold", 1);
    burst("warm", 2);
    tenants.pass_midnight();
    burst("at midnight", 1);
}

fn a_first_call_takes_few_round_trips(on: TenantsOn) {
    let _beside_no_burst = CORES.read();
    // Long, so that what is sent side by side is all on its way before the first reply.
    let tenants = Tenants::start(on, 200);
    Runtime::new().unwrap().block_on(async {
        let settings = tenants.settings.clone().set("sequence.modules.own.start", 5).set("sequence.timeout", "1m");
        let id = settings.clone().context().unwrap().init().await.unwrap();
        let sequence = settings.set("sequence.store_id", id).open().await.unwrap();
        let count = async |module: &str| {
            let before = tenants.distance.round_trips();
            sequence.generate(module, PREFIX).await.unwrap();
            tenants.distance.round_trips() - before
        };
        let (ever, warm, configured) = (count("new").await, count("new").await, count("own").await);
        tenants.pass_midnight();
        let counts = [warm, count("new").await, ever, configured];
        println!("{counts:?}");
        // A module's first call ever records its rule, and before that its spelling if it has settings.
        assert!(counts.iter().zip([1, 4, 5, 6]).all(|(count, most)| (1..=most).contains(count)), "{counts:?}");
    });
}

fn a_defined_module_takes_few_round_trips(on: TenantsOn) {
    let _beside_no_burst = CORES.read();
    let tenants = Tenants::start(on, 100);
    Runtime::new().unwrap().block_on(async {
        let settings = tenants.settings.clone().set("sequence.timeout", "1m");
        let admin = settings.open().await.unwrap();
        admin.define("m", Rules::new().format("A-{seq}").reset(Reset::Never)).await.unwrap();
        admin.shutdown().await.unwrap();
        let sequence = settings.open().await.unwrap();
        let count = async |expected: &str| {
            let before = tenants.distance.round_trips();
            assert_eq!(sequence.generate("m", "").await.unwrap(), expected);
            tenants.distance.round_trips() - before
        };
        let (first, warm) = (count("A-1").await, count("A-2").await);
        tenants.pause();
        let counts = [first, warm, count("A-3").await];
        println!("{counts:?}");
        // After a pause, a SQL store is first asked whether any definition has changed.
        let after_a_pause = if matches!(on, TenantsOn::Postgres | TenantsOn::Mysql) { 2 } else { 1 };
        assert!(counts.iter().zip([5, 1, after_a_pause]).all(|(count, most)| (1..=most).contains(count)), "{counts:?}");
    });
}
