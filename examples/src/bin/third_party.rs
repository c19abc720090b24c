//! Chooses the backend in `examples/third-party-backend` by name.

use sequence_config::Loader;
// Cargo links no crate that nothing names, and one that isn't linked never registers.
use third_party_backend as _;

#[tokio::main]
async fn main() -> sequence_core::Result<()> {
    let sequence =
        Loader::new().set("sequence.impl", "mySequence").set("sequence.mySequence.start", 100).open().await?;
    for _ in 0..2 {
        println!("{}", sequence.generate("APPLY", "GJJ").await?);
    }
    sequence.shutdown().await
}
