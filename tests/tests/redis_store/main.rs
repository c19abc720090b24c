//! The Redis store on real servers, when nothing crashes. The `faults` tests cover the rest.

mod behaviour;
mod connecting;
mod gaps;
mod java;
mod ledger;
mod listing;
mod operating;
mod permissions;
mod readiness;
mod servers;
mod stored;

use std::fmt::Debug;

use sequence_config::Loader;
use sequence_core::{Date, ErrorKind, Result, Sequence, Timestamp};
use sequence_tests::Redis;
use tempfile::TempDir;

/// A zone in which it is about noon, so that no test meets midnight.
fn zone() -> String {
    let hour = Timestamp::now().as_second() / 3600 % 24;
    format!("Etc/GMT{:+}", hour - 12)
}

fn today() -> Date {
    Timestamp::now().in_tz(&zone()).unwrap().date()
}

fn days_ago(days: usize) -> Date {
    (0..days).fold(today(), |day, _| day.yesterday().unwrap())
}

fn serial(number: i64) -> String {
    format!("GJJ_{}{number:08}", today().strftime("%Y%m%d"))
}

fn settings() -> Loader {
    Loader::new().set("sequence.time_zone", zone()).set("sequence.timeout", "20s")
}

fn alone(redis: &Redis) -> Loader {
    settings().set("sequence.redis.url", redis.url())
}

fn with_ledger(loader: Loader, dir: &TempDir) -> Loader {
    loader.set("sequence.redis.ledger", "sqlite").set("sequence.sqlite.path", dir.path().join("ledger.db").display())
}

fn folder() -> TempDir {
    tempfile::tempdir().unwrap()
}

async fn open(loader: Loader) -> Sequence {
    loader.open().await.unwrap()
}

async fn apply(sequence: &Sequence) -> String {
    sequence.generate("APPLY", "GJJ").await.unwrap()
}

/// Asserts the error's kind and a part of its message, and gives all that it prints.
#[track_caller]
fn refused<T: Debug>(result: Result<T>, kind: ErrorKind, part: &str) -> String {
    let error = result.unwrap_err();
    let printed = format!("{error} {error:?}");
    assert!(error.kind() == kind && printed.contains(part), "expected {kind:?} with {part:?}, got {error:?}");
    printed
}
