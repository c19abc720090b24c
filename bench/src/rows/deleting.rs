//! How long `prune` and `retire` take.

use std::time::Instant;

use sequence_core::Date;

use crate::database::DATABASES;
use crate::load::Bench;
use crate::report::{Check, Report, grouped};

pub fn run(bench: &Bench, report: &mut Report) {
    let rows = bench.crowd * 10;
    for ((store, start), what) in DATABASES.into_iter().flat_map(|database| [(database, "prune"), (database, "retire")])
    {
        let name = format!("Deleting on {store}: {what} of {} counters", grouped(rows));
        if !bench.begins(&name) {
            continue;
        }
        let database = start();
        let sequence = bench.runtime.block_on(database.loader().open()).unwrap();
        let tenants = if what == "prune" { rows / 200 } else { 1 };
        database.fill(
            "sequence_records",
            "'sequence', concat('t', n), 'rule', '', 3, 0, -1, 'reset = daily'",
            0,
            tenants - 1,
        );
        // Each of many tenants has a day in each of 200 years, or one tenant has them all.
        let period = match what {
            "prune" => format!("concat(substr(concat(1800 + (n - n % {tenants}) / {tenants}), 1, 4), '-01-01')"),
            _ => "concat(n)".to_owned(),
        };
        database.fill(
            "sequence_records",
            &format!("'sequence', concat('t', n % {tenants}), 'serial', {period}, 0, 0, 7, ''"),
            0,
            rows - 1,
        );
        let started = Instant::now();
        let deleted = match what {
            "prune" => bench.runtime.block_on(sequence.prune(Date::constant(2020, 1, 1), false)),
            _ => bench.runtime.block_on(sequence.retire("t0", false)),
        };
        let seconds = started.elapsed().as_secs_f64();
        assert_eq!(deleted.unwrap().counters, rows as u64);
        report.checks.push(Check {
            name,
            found: format!("{seconds:.0} s"),
            target: "under 60 s".into(),
            met: Some(seconds < 60.0),
        });
    }
}
