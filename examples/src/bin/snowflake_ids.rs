//! Two Snowflake generators that lease their worker ids from one store, as two pods would.

use sequence_config::Loader;

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = tempfile::tempdir()?;
    let loader = Loader::new()
        .set("sequence.impl", "snowflake")
        .set("sequence.snowflake.datacenter_id", 3)
        .set("sequence.snowflake.worker_id", "auto")
        .set("sequence.snowflake.store", "sqlite")
        .set("sequence.sqlite.path", folder.path().join("leases.db").display());
    let pods = [loader.open().await?, loader.open().await?];

    for pod in &pods {
        let serial = pod.generate("APPLY", "GJJ").await?;
        let parsed = pod.parse("APPLY", &serial)?;
        if let (Some(datacenter), Some(worker), Some(time)) = (parsed.datacenter, parsed.worker, parsed.time) {
            println!("{serial} from datacenter {datacenter} worker {worker} at {time}");
        }
    }

    // Shutting down frees the worker ids at once.
    for pod in pods {
        pod.shutdown().await?;
    }
    Ok(())
}
