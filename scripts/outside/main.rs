//! A user's program: prints one serial from the backend that the environment chooses.

use sequence_config::Loader;
use tally as _;

#[tokio::main(flavor = "current_thread")]
async fn main() -> sequence_core::Result<()> {
    let sequence = Loader::new().env().open().await?;
    println!("{}", sequence.generate("APPLY", "GJJ").await?);
    sequence.shutdown().await
}
