//! SQLite, PostgreSQL and MySQL, on real files and servers.

mod clients;
mod gapless;
mod mysql;
mod mysql_faults;
mod mysql_galera;
mod mysql_proxies;
mod mysql_replicas;
mod mysql_tls;
mod postgres;
mod postgres_faults;
mod postgres_reaching;
mod postgres_tls;
mod samples;
mod servers;
mod sqlite;

use std::fmt::Debug;
use std::time::Duration;

use sequence_core::report::{Finding, Severity};
use sequence_core::store::{Key, Kind};
use sequence_core::{Context, ErrorKind, Open, Result, Sequence, Store};
use sequence_tests::as_time_passes;

/// For calls that should succeed, however loaded the machine.
fn patient() -> Context {
    Context::new().with_timeout(Duration::from_secs(30)).unwrap()
}

/// For calls that should time out.
fn hasty() -> Context {
    Context::new().with_timeout(Duration::from_secs(3)).unwrap()
}

async fn open<S: Store + Open>(config: S::Config, context: &Context) -> Result<Sequence> {
    Sequence::from_store(S::open(config, context).await?, context).await
}

fn value_key(name: &str) -> Key {
    Key::new(Kind::Value, name, "")
}

#[track_caller]
fn assert_fails<T: Debug>(result: Result<T>, kind: ErrorKind, cause: &str) {
    let error = result.expect_err(cause);
    assert!(error.kind() == kind && error.to_string().contains(cause), "wanted {kind:?} with {cause:?}, got {error:?}");
}

async fn finding(sequence: &Sequence, check: &str) -> Finding {
    let findings = sequence.doctor().await.unwrap();
    findings.iter().find(|finding| finding.check == check).unwrap_or_else(|| panic!("no {check}: {findings:?}")).clone()
}

async fn severity(sequence: &Sequence, check: &str) -> Severity {
    finding(sequence, check).await.severity
}
