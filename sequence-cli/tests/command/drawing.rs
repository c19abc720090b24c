//! `generate` and `next`, with no server.

use std::collections::HashSet;
use std::io::{BufRead, BufReader, Read};

use rustix::process::{Pid, Signal, kill_process};
use rustix::pty::{self, OpenptFlags};
use serde_json::{Value, json};

use crate::support::{Home, today};

/// More than could ever be drawn, or held in memory.
const ENDLESS: &str = "--count 1000000000000000";

#[test]
fn with_no_settings_it_counts_in_a_file_and_says_so() {
    let home = Home::new();
    let first = home.run("generate APPLY GJJ");
    assert_eq!((first.code, first.stdout), (Some(0), format!("GJJ_{}00000001\n", today("%Y%m%d"))));
    assert!(first.stderr.contains(home.own_file().to_str().unwrap()), "{}", first.stderr);
    assert_eq!(home.out("generate APPLY GJJ"), format!("GJJ_{}00000002", today("%Y%m%d")));
    assert_eq!(home.out("next APPLY --count 3"), "0\n1\n2");
    assert_eq!(home.out("next APPLY --daily"), "0");
}

#[test]
fn json_has_numbers_as_strings() {
    let home = Home::new();
    let format = "+defaults.format={prefix}{seq:2} +defaults.reset=never";
    assert_eq!(home.json(&format!("generate m \"\\ -n 2 {format}")), json!({ "serials": ["\"\\01", "\"\\02"] }));
    assert_eq!(home.json("next k +defaults.start=9007199254740993"), json!({ "values": ["9007199254740993"] }));
    assert_eq!(home.json("next k --daily"), json!({ "values": [{ "date": today("%F"), "value": "0" }] }));
    assert_eq!(home.json("next k --count 0"), json!({ "values": [] }));
}

#[test]
fn a_count_of_many_batches_skips_and_repeats_nothing() {
    let home = Home::new();
    assert!(home.out("next k --count 50001").lines().eq((0..=50_000).map(|n| n.to_string())));
    assert_eq!(home.json("next k --count 3001")["values"], (50_001..53_002).map(|n| n.to_string()).collect::<Value>());
    assert_eq!(home.out("next k"), "53002");
}

#[test]
fn an_error_half_way_leaves_what_was_drawn_readable() {
    let rules = "+defaults.format={seq:3} +defaults.reset=never +defaults.overflow=fail +defaults.start=0";
    let ran = Home::new().run(&format!("generate m p --count 1001 --json {rules}"));
    assert!(ran.code == Some(1) && ran.stderr.contains("Exhausted: after 1000 of 1001"), "{}", ran.stderr);
    assert_eq!(serde_json::from_str::<Value>(&ran.stdout).unwrap()["serials"][999], "999");
}

#[test]
fn a_date_needs_a_period_that_the_store_has_seen() {
    let home = Home::new();
    home.assert_fails("generate m P --date 2020-02-29", 1, "DataLost");
    home.out("raise m 41 --date 2020-02-29 +impl=sqlite");
    assert_eq!(home.out("generate m P --date 2020-02-29"), "P_2020022900000042");
}

#[test]
fn bad_usage_exits_2_and_consumes_nothing() {
    let home = Home::new();
    home.assert_fails("generate  P", 2, "the module is empty");
    home.assert_fails("generate m P\nQ", 2, "control character");
    home.assert_fails("generate m P --count many", 2, "--count");
    home.assert_fails("generate m P --date 2026-02-30", 2, "--date");
    home.assert_fails("generate", 2, "<MODULE>");
    assert!(home.out("generate m P").ends_with("00000001"));
}

#[test]
fn snowflakes_at_once_lease_different_workers_and_release_them() {
    let home = Home::new();
    // Each blocks on its full pipe, lease in hand, until it is read.
    let start = |_| {
        let mut child = home.command("next k --count 20000 +impl=snowflake").spawn().unwrap();
        let mut lines =
            BufReader::new(child.stdout.take().unwrap()).lines().map(|line| line.unwrap().parse::<i64>().unwrap());
        (lines.next().unwrap(), lines, child)
    };
    let running: Vec<_> = (0..3).map(start).collect();
    assert_eq!(running.iter().map(|(id, ..)| id >> 12 & 0x3ff).collect::<HashSet<_>>().len(), 3);
    assert_eq!(live_leases(&home), 3);

    let mut ids = HashSet::new();
    for (first, rest, mut child) in running {
        ids.extend(rest.chain([first]));
        assert!(child.wait().unwrap().success());
    }
    assert_eq!((ids.len(), live_leases(&home)), (60_000, 0));
}

fn live_leases(home: &Home) -> usize {
    let status = home.json("status +impl=snowflake");
    let leases = status["leases"].as_array().unwrap();
    assert!(!leases.is_empty());
    leases.iter().filter(|lease| lease["live"] == true).count()
}

#[test]
fn a_closed_pipe_ends_it_quietly_and_releases_the_lease() {
    let home = Home::new();
    let mut child =
        home.command(&format!("generate m P {ENDLESS} +impl=snowflake +snowflake.lease=10m")).spawn().unwrap();
    assert!(BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap().starts_with("P_"));
    let ended = child.wait_with_output().unwrap();
    let stderr = String::from_utf8(ended.stderr).unwrap();
    assert!(ended.status.success() && stderr.lines().all(|line| line.starts_with("note: ")), "{stderr}");
    assert_eq!(live_leases(&home), 0);
}

#[test]
fn a_signal_releases_the_lease_even_while_the_reader_is_stuck() {
    for (signal, code) in [(Signal::INT, 130), (Signal::TERM, 143)] {
        let home = Home::new();
        let mut child =
            home.command(&format!("next k {ENDLESS} +impl=snowflake +snowflake.lease=10m")).spawn().unwrap();
        let mut stdout = child.stdout.take().unwrap();
        stdout.read_exact(&mut [0]).unwrap();
        kill_process(Pid::from_child(&child), signal).unwrap();
        assert_eq!(child.wait().unwrap().code(), Some(code));
        assert_eq!(live_leases(&home), 0);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_a_failure() {
    let home = Home::new();
    let ran = crate::support::Ran::of(home.command("next k").stdout(std::fs::File::create("/dev/full").unwrap()));
    assert!(ran.code == Some(1) && ran.stderr.contains("can't write the output"), "{ran:?}");
}

#[test]
fn progress_shows_on_a_terminal() {
    let terminal = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
    pty::grantpt(&terminal).and_then(|()| pty::unlockpt(&terminal)).unwrap();
    let name = pty::ptsname(&terminal, Vec::new()).unwrap().into_string().unwrap();
    let stderr = std::fs::File::options().write(true).open(name).unwrap();
    let home = Home::new();
    let mut child =
        home.command("next k --count 200000000").stdout(std::process::Stdio::null()).stderr(stderr).spawn().unwrap();

    let shown = BufReader::new(std::fs::File::from(terminal)).split(b'\r').map_while(Result::ok);
    let counted = shown.into_iter().any(|line| String::from_utf8_lossy(&line).contains(" of 200000000 ("));
    child.kill().and_then(|()| child.wait()).unwrap();
    assert!(counted);
}
