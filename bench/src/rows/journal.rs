//! Request ids beside a hand-written transaction, and what a large journal costs.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use sequence_core::journal::HistoryQuery;
use sequence_core::{Reset, Rules, Sequence, Target as Counter};
use sqlx08::pool::PoolOptions;
use sqlx08::{MySqlPool, PgPool, query, query_scalar};

use crate::database::{DATABASES, Database};
use crate::load::{Bench, Work};
use crate::report::{Check, Report, Target, duration, grouped};
use crate::stats::percentile;

const PEER: &str = "a transaction that bumps a counter and inserts a row";
const TABLES: &str = "CREATE TABLE counters (name varchar(40) PRIMARY KEY, n bigint NOT NULL);
    CREATE TABLE requests (id varchar(40) PRIMARY KEY, n bigint NOT NULL); INSERT INTO counters VALUES ('m', 0)";

/// As long as a UUID.
fn new_id() -> String {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    format!("{:036}", NEXT.fetch_add(1, Relaxed))
}

#[derive(Clone)]
struct Once(Sequence);

impl Work for Once {
    async fn call(&mut self, _: usize) -> impl Sized {
        self.0.generate_once("m", "", &new_id()).await.unwrap()
    }
}

#[derive(Clone)]
enum ByHand {
    Postgres(PgPool),
    Mysql(MySqlPool),
}

impl Work for ByHand {
    async fn call(&mut self, _: usize) -> impl Sized {
        match self {
            Self::Postgres(pool) => {
                let (mut tx, bump) =
                    (pool.begin().await.unwrap(), "UPDATE counters SET n = n + 1 WHERE name = 'm' RETURNING n");
                let number: i64 = query_scalar(bump).fetch_one(&mut *tx).await.unwrap();
                query("INSERT INTO requests VALUES ($1, $2)")
                    .bind(new_id())
                    .bind(number)
                    .execute(&mut *tx)
                    .await
                    .unwrap();
                tx.commit().await.unwrap();
            }
            Self::Mysql(pool) => {
                let (mut tx, bump) =
                    (pool.begin().await.unwrap(), "UPDATE counters SET n = LAST_INSERT_ID(n + 1) WHERE name = 'm'");
                let number = query(bump).execute(&mut *tx).await.unwrap().last_insert_id();
                query("INSERT INTO requests VALUES (?, ?)")
                    .bind(new_id())
                    .bind(number)
                    .execute(&mut *tx)
                    .await
                    .unwrap();
                tx.commit().await.unwrap();
            }
        }
    }
}

pub fn run(bench: &Bench, report: &mut Report) {
    for (store, start) in &DATABASES[..2] {
        for (gapless, what) in [(true, "gapless"), (false, "with gaps")] {
            for (tasks, many, target) in [(1, "1 task", 0.7), (512, "512 tasks", 5.0)] {
                let name = format!("Request id on {store}, {what}, {many}").leak();
                if bench.begins(name) {
                    report.compare(name, PEER, rates(bench, &start(), gapless, tasks), Target::Rate(target));
                }
            }
        }
    }
    for (store, start) in DATABASES {
        let name =
            format!("Large journal on {store}, {} and {} entries", grouped(bench.crowd), grouped(bench.crowd * 100));
        if bench.begins(&name) {
            grow(bench, report, &name, &start());
        }
    }
}

fn open(bench: &Bench, database: &Database, gapless: bool) -> Sequence {
    let rules = Rules::new().format("INV-{seq:8}").reset(Reset::Never).gapless(gapless);
    bench.runtime.block_on(database.loader().context().unwrap().with_module("m", rules).open()).unwrap()
}

fn rates(bench: &Bench, database: &Database, gapless: bool, tasks: usize) -> [crate::stats::Summary; 2] {
    let (ours, _runtime) = (Once(open(bench, database, gapless)), bench.runtime.enter());
    database.sql(TABLES);
    let peer = match database {
        Database::Postgres(server) => ByHand::Postgres(PoolOptions::new().connect_lazy(&server.url()).unwrap()),
        Database::Mysql(server) => ByHand::Mysql(PoolOptions::new().connect_lazy(&server.url()).unwrap()),
        Database::Sqlite(_) => unreachable!("it has no such row"),
    };
    bench.in_turns([&|| bench.rate(tasks, &ours), &|| bench.rate(tasks, &peer)])
}

/// All the entries are of one period of one module, which is the worst case.
fn grow(bench: &Bench, report: &mut Report, name: &str, database: &Database) {
    const VALUES: &str = "'issued', 'sequence', 'm', 'serial', '', n, 0, n, 0, 1800000000000, \
        concat('00000000-0000-0000-0000-000', 100000000 + n), 'count 1', \
        concat('[\"INV-', substr(concat(100000000 + n), 2), '\"]'), 'http', ''";
    let (sequence, mut filled, mut rng) = (open(bench, database, false), 0, fastrand::Rng::with_seed(1));
    bench.runtime.block_on(sequence.raise(Counter::serial("m"), 0)).unwrap();
    let [before, after] = [bench.crowd, bench.crowd * 100].map(|size| {
        for first in (filled + 1..=size).step_by(bench.crowd) {
            database.fill("sequence_journal", VALUES, first, first + bench.crowd - 1);
        }
        filled = size;
        [0, 1, 2].map(|call| {
            let time = async |number: usize| {
                let (started, mut query) = (Instant::now(), HistoryQuery::default());
                (query.limit, query.cursor) = (100, Some(format!("serial__issued_{number}_0_0_0_0_0_0_0")));
                let id = format!("00000000-0000-0000-0000-000{}", 100_000_000 + number);
                match call {
                    0 => assert!(sequence.generate_once("m", "", &id).await.unwrap().ends_with(&number.to_string())),
                    1 => assert_eq!(
                        sequence.explain(&format!("INV-{number:08}"), Some("m")).await.unwrap().entries.len(),
                        1
                    ),
                    _ => assert_eq!(sequence.history("m", &query).await.unwrap().entries.len(), 100),
                }
                started.elapsed().as_secs_f64()
            };
            percentile(
                &mut Vec::from_iter((0..300).map(|_| bench.runtime.block_on(time(rng.usize(1..size - 100))))),
                50,
            )
        })
    });
    let mut check = |what: &str, found, target: &str, met| {
        report.checks.push(Check { name: format!("{name}: {what}"), found, target: target.to_owned(), met });
    };
    for (what, (before, after)) in
        ["a retry", "explain", "a page of 100"].into_iter().zip(before.into_iter().zip(after))
    {
        let found = format!("{} and {}: {:.2}×", duration(before), duration(after), after / before);
        check(what, found, "at most 2×", Some(after / before <= 2.0));
    }
    check("size", format!("{:.0} bytes an entry", database.bytes_of("sequence_journal") / filled as f64), "", None);
}
