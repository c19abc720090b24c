//! Every tenant calls at once, 10 ms from the servers and with the default timeout: on an empty store, and at midnight.

use std::time::Instant;

use sequence_tests::load::{Tenants, TenantsOn};

use crate::load::Bench;
use crate::report::{Check, Report, duration, grouped};

pub fn run(bench: &Bench, report: &mut Report) {
    for (on, store) in [
        (TenantsOn::Redis, "Redis alone"),
        (TenantsOn::RedisAndPostgres, "Redis with a PostgreSQL ledger"),
        (TenantsOn::Postgres, "PostgreSQL"),
        (TenantsOn::Mysql, "MySQL"),
    ] {
        let name = format!("Burst of {} new modules on {store}", grouped(bench.crowd));
        if !bench.begins(&name) {
            continue;
        }
        let tenants = Tenants::start(on, 10);
        let sequence = bench.runtime.block_on(tenants.settings.clone().open()).unwrap();
        for when in ["cold", "at midnight"] {
            let (scripts, started) = (tenants.scripts(), Instant::now());
            let failed = bench.runtime.block_on(async {
                let mut failed = Vec::new();
                for call in Tenants::calls(&sequence, bench.crowd, 1).map(tokio::spawn).collect::<Vec<_>>() {
                    failed.extend(call.await.unwrap().err());
                }
                failed
            });
            let mut found = format!("{}, {} errors", duration(started.elapsed().as_secs_f64()), grouped(failed.len()));
            if let Some((before, after)) = scripts.zip(tenants.scripts()) {
                found += &format!(", {} scripts", grouped(after - before));
            }
            failed.iter().take(1).for_each(|error| eprintln!("the first error: {error}"));
            let (name, target) = (format!("{name}, {when}"), "no error".to_owned());
            report.checks.push(Check { name, found, target, met: Some(failed.is_empty()) });
            tenants.pass_midnight();
        }
    }
}
