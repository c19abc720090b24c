//! One process of a Snowflake fleet: `snowflake_node FILE SKEW_MILLIS KEY=VALUE…`.
//!
//! It opens as soon as it can, appends each id to `FILE` as 8 little-endian bytes, and shuts down when its
//! input closes. A `Config` error ends it with status 2.

use std::fs::File;
use std::io::Write;
use std::process::ExitCode;
use std::time::Duration;

use sequence_config::Loader;
use sequence_core::testing::ManualClock;
use sequence_core::{Clock, ErrorKind, Result, Timestamp};
use tokio::time::sleep;

/// Enough to reach the path that skips the clock.
const BURST: usize = 12;

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let mut arguments = std::env::args().skip(1);
    let mut file = File::options().append(true).open(arguments.next().expect("no file")).expect("cannot open the file");
    let skew = arguments.next().and_then(|millis| millis.parse().ok()).expect("no skew");
    let loader = arguments.fold(Loader::new().clock(clock(skew)), |loader, setting| {
        let (key, value) = setting.split_once('=').expect("a setting is KEY=VALUE");
        loader.set(key, value)
    });

    let (close, mut closed) = tokio::sync::oneshot::channel();
    std::thread::spawn(move || close.send(std::io::copy(&mut std::io::stdin(), &mut std::io::sink())));
    let served: Result<()> = async {
        let sequence = loop {
            match loader.open().await {
                Ok(sequence) => break sequence,
                Err(error) if error.kind() == ErrorKind::Config || closed.try_recv().is_ok() => return Err(error),
                Err(_) => sleep(Duration::from_millis(100)).await,
            }
        };
        while closed.try_recv().is_err() {
            let mut bytes = Vec::new();
            while bytes.len() < 8 * BURST
                && let Ok(id) = sequence.next_value("ids").await
            {
                bytes.extend(id.to_le_bytes());
            }
            file.write_all(&bytes).expect("cannot write");
            sleep(Duration::from_millis(2)).await;
        }
        sequence.shutdown().await
    }
    .await;
    match served {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error:?}");
            ExitCode::from(if error.kind() == ErrorKind::Config { 2 } else { 1 })
        }
    }
}

/// The system's clock, or one that follows it at a distance.
fn clock(skew: i64) -> Clock {
    if skew == 0 {
        return Clock::system();
    }
    let now = move || Timestamp::from_millisecond(Clock::system().now_millis() + skew).expect("too much skew");
    let manual = ManualClock::new(now());
    let clock = manual.clock();
    std::thread::spawn(move || {
        loop {
            std::thread::sleep(Duration::from_millis(2));
            manual.set(now());
        }
    });
    clock
}
