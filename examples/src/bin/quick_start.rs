//! The main calls, on a SQLite file that is thrown away.

use sequence_config::Loader;

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = tempfile::tempdir()?;
    let sequence = Loader::new()
        .set("sequence.impl", "sqlite")
        .set("sequence.sqlite.path", folder.path().join("sequence.db").display())
        .open()
        .await?;

    println!("serial: {}", sequence.generate("APPLY", "GJJ").await?);
    println!("batch: {}", sequence.generate_many("APPLY", "GJJ", 2).await?.join(" "));
    println!("value: {}", sequence.next_value("orders").await?);
    let ticket = sequence.daily_next_value("tickets").await?;
    println!("daily value: {} of {}", ticket.value(), ticket.date());

    Ok(sequence.shutdown().await?)
}
