//! What a ledger costs Redis, in throughput and in latency.

use sequence_core::Context;
use sequence_tests::{Postgres, Redis};

use crate::load::Bench;
use crate::open::{self, Generate, modules};
use crate::report::{LedgerRow, Report};
use crate::stats::percentile;

const LEDGERS: [&str; 3] = ["none", "SQLite", "PostgreSQL"];
/// Rounds that time each call. Their samples are pooled.
const TIMED_ROUNDS: usize = 3;

pub fn run(bench: &Bench, report: &mut Report) {
    for (name, tasks, count) in
        [("Ledger, 1 task", 1, 1), ("Ledger, 512 tasks", 512, 1), ("Ledger, 512 tasks over 1,000 modules", 512, 1000)]
    {
        if !bench.begins(name) {
            continue;
        }
        let (redis, postgres, folder) = (Redis::start(), Postgres::start(), tempfile::tempdir().unwrap());
        let [none, on_sqlite, on_postgres] = LEDGERS.map(|ledger| Context::new().with_namespace(ledger).unwrap());
        let sequences = bench.runtime.block_on(async {
            [
                open::redis(&redis, &none).await,
                open::redis_with(open::sqlite_store(folder.path(), &on_sqlite).await, &redis, &on_sqlite).await,
                open::redis_with(open::postgres_store(&postgres, &on_postgres).await, &redis, &on_postgres).await,
            ]
        });
        let work = sequences.map(|sequence| Generate(sequence, modules(count)));
        let [a, b, c] = work.each_ref().map(|work| move || bench.rate(tasks, work));
        work.iter().for_each(|work| bench.warm_up(tasks, work));
        let rates = bench.in_turns([&a, &b, &c]);

        let mut seconds = [const { Vec::new() }; 3];
        for side in (0..3).cycle().take(3 * TIMED_ROUNDS) {
            seconds[side].extend(bench.latencies(tasks, &work[side]));
        }
        for (side, ledger) in LEDGERS.into_iter().enumerate() {
            let [p50, p99] = [50, 99].map(|percent| percentile(&mut seconds[side], percent));
            let cost = (side > 0).then(|| 1.0 - rates[side].median / rates[0].median);
            report.ledgers.push(LedgerRow { name, ledger, rate: rates[side], p50, p99, cost });
        }
    }
}
