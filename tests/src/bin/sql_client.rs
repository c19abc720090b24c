//! `sql_client TASKS CALLS KEYS SETTING=VALUE…` draws values and prints each as `key value`.
//!
//! It starts when its input closes, so that many can be let go at once. An error ends it with status 1.

use std::io::Read;
use std::process::ExitCode;

use futures_util::future::try_join_all;
use sequence_core::{Context, Registry, Result, Settings};
use sequence_sql as _;

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [tasks, calls, keys] = [0, 1, 2].map(|index| arguments[index].parse().expect("a number"));
    let pairs = arguments[3..].iter().map(|pair| pair.split_once('=').expect("SETTING=VALUE"));
    let settings = pairs.fold(Settings::new(), |settings, (key, value)| settings.set(key, value));
    std::io::stdin().read_to_end(&mut Vec::new()).expect("readable input");
    match draw(settings, tasks, calls, keys).await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error:?}");
            ExitCode::FAILURE
        }
    }
}

async fn draw(settings: Settings, tasks: usize, calls: usize, keys: usize) -> Result<()> {
    let sequence = &Context::from_settings(settings, Registry::linked()?)?.open().await?;
    // Each process meets the keys in an order of its own, as it must to provoke a deadlock.
    let mut order: Vec<usize> = (0..tasks).collect();
    fastrand::Rng::with_seed(std::process::id().into()).shuffle(&mut order);
    try_join_all(order.into_iter().map(|task| async move {
        for call in 0..calls {
            let key = format!("k{}", (task + call) % keys);
            println!("{key} {}", sequence.next_value(&key).await?);
        }
        Ok::<_, sequence_core::Error>(())
    }))
    .await?;
    sequence.shutdown().await
}
