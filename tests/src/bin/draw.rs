//! `draw TASKS COUNT`: prints COUNT serials, drawn one at a time by TASKS tasks. Settings come from the environment.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use sequence_config::Loader;
use sequence_core::Result;
use sequence_tests::load::{MODULE, PREFIX};
use tokio::task::JoinSet;

#[tokio::main(worker_threads = 2)]
async fn main() -> Result<()> {
    let argument = |index| std::env::args().nth(index).and_then(|text| text.parse::<usize>().ok());
    let (task_count, count) = argument(1).zip(argument(2)).expect("usage: draw TASKS COUNT");
    let sequence = Loader::new().env().open().await?;

    let begun = Arc::new(AtomicUsize::new(0));
    let mut tasks = JoinSet::<Result<String>>::new();
    for _ in 0..task_count {
        let (sequence, begun) = (sequence.clone(), begun.clone());
        tasks.spawn(async move {
            let mut lines = String::new();
            while begun.fetch_add(1, Ordering::Relaxed) < count {
                lines += &sequence.generate(MODULE, PREFIX).await?;
                lines.push('\n');
            }
            Ok(lines)
        });
    }
    for lines in tasks.join_all().await {
        print!("{}", lines?);
    }
    sequence.shutdown().await
}
