//! One handle for the whole process, for code that can't be handed one.

use sequence_config::Loader;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

async fn place_order() -> Result<String> {
    let sequence = sequence_core::global().ok_or("no sequence is installed")?;
    Ok(sequence.generate("ORDER", "SO").await?)
}

#[tokio::main]
async fn main() -> Result<()> {
    println!("before install: {:?}", place_order().await);

    let folder = tempfile::tempdir()?;
    let sequence = Loader::new()
        .set("sequence.impl", "sqlite")
        .set("sequence.sqlite.path", folder.path().join("sequence.db").display())
        .install()
        .await?
        .ok_or("sequence.enabled is false")?;

    println!("after install: {}", place_order().await?);
    Ok(sequence.shutdown().await?)
}
