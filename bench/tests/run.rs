//! The benchmark runs and reports. No test here judges a speed.

use std::process::Command;

const BENCH: &str = env!("CARGO_BIN_EXE_sequence-bench");

#[test]
fn chosen_rows_reach_the_tables_and_the_chart() {
    let folder = tempfile::tempdir().unwrap();
    let chart = folder.path().join("chart.svg");
    let filters = ["WHO PAUSE", "postgresql gen", "on redis alone", "next_id", "ledger, 1 task", "idle", "http"];
    let ended = Command::new(BENCH).args(filters).args(["--quick", "--chart"]).arg(&chart).output().unwrap();
    assert!(ended.status.success(), "{}", String::from_utf8_lossy(&ended.stderr));

    let tables = String::from_utf8(ended.stdout).unwrap();
    let rows = |start: &str| tables.lines().filter(|line| line.starts_with(start)).count();
    let starts = [
        "| Redis generate, ",
        "| PostgreSQL",
        "| Snowflake",
        "| Ledger",
        "| Flat cost",
        "| Prefetched",
        "| HTTP",
        "| Burst",
    ];
    assert_eq!(starts.map(rows), [1, 1, 1, 3, 1, 0, 3, 2], "{tables}");
    assert_eq!(std::fs::read_to_string(chart).unwrap().matches("</g>").count(), 5);
}

#[test]
fn a_filter_that_chooses_nothing_is_an_error() {
    assert_eq!(Command::new(BENCH).arg("reddis").output().unwrap().status.code(), Some(2));
}
