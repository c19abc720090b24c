//! The two methods in `file_store.rs` give formats, periods and batches, and survive a restart.

use sequence_config::Loader;
use sequence_examples as _;

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = tempfile::tempdir()?;
    let loader = Loader::new()
        .set("sequence.impl", "file")
        .set("sequence.file.folder", folder.path().display())
        .set("sequence.modules.parcel.format", "{prefix}-{seq:4}")
        .set("sequence.modules.parcel.reset", "never");

    for run in 1..=2 {
        let sequence = loader.open().await?;
        println!("run {run}: {}", sequence.generate_many("parcel", "PK", 2).await?.join(" "));
        sequence.shutdown().await?;
    }
    Ok(())
}
