//! Redis answers before its append-only file has the write. `doctor` must say when that repeats numbers.

#![cfg(target_os = "linux")]

use std::fs::{self, File};

use sequence_core::ErrorKind::Unavailable;
use sequence_core::report::Severity;
use sequence_tests::load::Client;
use sequence_tests::{Redis, wait_for, wait_until};

use crate::crash::append_only_file;
use crate::trial::{SetUp, Trial};

in_both_set_ups!(killed_under_everysec_on_a_slow_disk, power_cut_during_a_background_save);

/// While a sync is under way, Redis keeps new writes in memory for up to two seconds, and answers them.
fn killed_under_everysec_on_a_slow_disk(set_up: SetUp) {
    let mut redis = Redis::builder().config("appendonly yes").config("appendfsync everysec").test_disk().start();
    let trial = Trial::on(set_up, redis.url()).with("timeout", "5s");
    let old = trial.client();
    old.draw(1).unwrap();
    let (claims_safe, can_wait) = (doctor_says_safe(&old), redis.has_command("WAITAOF"));

    let (stall, aof) = (redis.dir().join("disk-stalled"), append_only_file(&redis));
    fs::write(&stall, "").unwrap();
    wait_until("a sync to hang", || {
        redis.run(&["INCR", "traffic"]);
        redis.info("aof_pending_bio_fsync").unwrap() != "0"
    });
    wait_until("a draw that is not in the file", || {
        let length = || fs::metadata(&aof).unwrap().len();
        let before = length();
        if let Err(error) = old.draw(10_000) {
            assert!(can_wait && error.kind() == Unavailable, "{error}");
            return true;
        }
        redis.pause();
        let is_in_memory_only = length() == before;
        if !is_in_memory_only {
            redis.resume();
        }
        is_in_memory_only
    });
    redis.kill();
    fs::remove_file(stall).unwrap();
    redis.restart();

    assert_outcome(&trial, claims_safe, can_wait);
}

/// With `no-appendfsync-on-rewrite`, even `appendfsync always` syncs nothing while a child process saves.
fn power_cut_during_a_background_save(set_up: SetUp) {
    for skips_syncs in ["yes", "no"] {
        let mut redis = Redis::builder()
            .config("appendonly yes")
            .config("appendfsync always")
            .config(format!("no-appendfsync-on-rewrite {skips_syncs}"))
            .config("rdb-key-save-delay 60000000")
            .test_disk()
            .start();
        let trial = Trial::on(set_up, redis.url()).with("timeout", "5s");
        let old = trial.client();
        old.draw(1).unwrap();
        let (claims_safe, can_wait) = (doctor_says_safe(&old), redis.has_command("WAITAOF"));

        redis.run(&["BGSAVE"]);
        if let Err(error) = old.draw(10_000) {
            assert!(can_wait && error.kind() == Unavailable, "{error}");
        }
        cut_power(&mut redis);

        assert_eq!(claims_safe, set_up == SetUp::Ledger || skips_syncs == "no");
        assert_outcome(&trial, claims_safe, can_wait);
    }
}

/// Some versions answer `WAITAOF` before the sync, if the last one was less than a second ago.
#[test]
fn power_cut_under_everysec() {
    let mut redis = Redis::builder().config("appendonly yes").config("appendfsync everysec").test_disk().start();
    let trial = Trial::on(SetUp::Alone, redis.url()).patient();
    let old = trial.client();
    let claims_safe = doctor_says_safe(&old);
    wait_until("a sync", || redis.dir().join("disk-synced").exists());
    for _ in 0..2 {
        old.draw(10_000).unwrap();
    }
    cut_power(&mut redis);
    assert_outcome(&trial, claims_safe, redis.has_command("WAITAOF"));
}

/// A configured module's first call waits for three syncs, where the server has `WAITAOF`.
#[test]
fn a_call_that_runs_out_of_time_under_everysec_says_so() {
    let redis = Redis::with(&["appendonly yes", "appendfsync everysec"]);
    let trial = Trial::on(SetUp::Alone, redis.url()).with("timeout", "2s").with("modules.APPLY.start", 5);
    match trial.client().draw(1) {
        Ok(first) => assert_eq!(first, 5),
        Err(error) => assert!(error.to_string().contains("appendfsync everysec"), "{error}"),
    }
}

/// Restarts it with only what had been synced.
fn cut_power(redis: &mut Redis) {
    redis.kill();
    let synced = fs::read_to_string(redis.dir().join("disk-synced")).unwrap().parse().unwrap();
    File::options().write(true).open(append_only_file(redis)).unwrap().set_len(synced).unwrap();
    redis.restart();
}

fn doctor_says_safe(client: &Client) -> bool {
    let findings = client.doctor().unwrap();
    findings.iter().find(|finding| finding.check == "persistence").unwrap().severity == Severity::Ok
}

/// A fresh client repeats no number if `doctor` said so. Otherwise it does, unless `WAITAOF` may have saved it.
#[track_caller]
fn assert_outcome(trial: &Trial, claims_safe: bool, can_wait: bool) {
    let (highest, fresh) = (trial.tally().highest(), trial.client());
    let repeats = wait_for("a number", || fresh.draw(1).ok()) <= highest;
    assert!(!(claims_safe && repeats), "doctor called this safe, and a number came twice");
    assert!(claims_safe || repeats || can_wait, "the fault lost no number");
}
