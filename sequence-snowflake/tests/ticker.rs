//! The ticking thread, as the kernel sees it. It is alone in its process, so that it can be counted.

#![cfg(target_os = "linux")]

use std::time::{Duration, Instant};
use std::{fs, thread};

use sequence_core::{Clock, Context, Open};
use sequence_snowflake::{Snowflake, SnowflakeConfig};

/// How often the thread has gone to sleep; `None` if there is none.
fn naps() -> Option<u64> {
    let statuses = fs::read_dir("/proc/self/task").unwrap().map(|task| fs::read_to_string(task?.path().join("status")));
    let status = statuses.flatten().find(|status| status.starts_with("Name:\tsnowflake-tick"))?;
    status.lines().find_map(|line| line.strip_prefix("voluntary_ctxt_switches:"))?.trim().parse().ok()
}

#[track_caller]
fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(20);
    while !condition() {
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        thread::sleep(Duration::from_millis(1));
    }
}

fn is_parked() -> bool {
    let before = naps();
    thread::sleep(Duration::from_millis(200));
    before.is_some() && naps() == before
}

#[tokio::test]
async fn it_starts_with_a_burst_parks_when_idle_and_ends_with_its_generator() {
    let snowflake = Snowflake::open(SnowflakeConfig::default(), &Context::new()).await.unwrap();
    snowflake.next_id().unwrap();
    thread::sleep(Duration::from_millis(20));
    assert_eq!(naps(), None);

    for _ in 0..3 {
        let before = naps();
        wait_until("a burst to wake it", || {
            (0..100).for_each(|_| _ = snowflake.next_id().unwrap());
            naps() > before
        });
        wait_until("it to park", is_parked);
        let now = Clock::system().now_millis();
        let made = snowflake.layout().decode(snowflake.next_id().unwrap()).unwrap().time;
        assert!(made.as_millisecond() >= now, "the first id after a park is stale");
    }

    drop(snowflake);
    wait_until("it to end", || naps().is_none());
}
