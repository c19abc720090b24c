//! Formats from `application.properties`, which the environment can override:
//! try `SEQUENCE_MODULES_INVOICE_START=417`.

use sequence_config::Loader;

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = tempfile::tempdir()?;
    let sequence = Loader::new()
        .file(concat!(env!("CARGO_MANIFEST_DIR"), "/application.properties"))
        .env()
        // Later sources win, so this run stays out of any real store that the environment names.
        .set("sequence.impl", "sqlite")
        .set("sequence.sqlite.path", folder.path().join("sequence.db").display())
        .open()
        .await?;

    println!("invoice: {}", sequence.generate("invoice", "").await?);
    println!("member: {}", sequence.generate("member", "GOLD").await?);

    Ok(sequence.shutdown().await?)
}
