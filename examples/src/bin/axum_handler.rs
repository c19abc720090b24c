//! Numbers orders over HTTP until Ctrl-C. It prints a URL: `curl -X POST <url>/orders/SO`.

use axum::Router;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::routing::{get, post};
use sequence_config::Loader;
use sequence_core::{Error, ErrorKind, Sequence};

type Answer<T> = Result<T, (StatusCode, String)>;

async fn create_order(State(sequence): State<Sequence>, Path(prefix): Path<String>) -> Answer<String> {
    sequence.generate("ORDER", &prefix).await.map_err(refuse)
}

async fn ready(State(sequence): State<Sequence>) -> Answer<()> {
    sequence.health().await.map_err(refuse)
}

fn refuse(error: Error) -> (StatusCode, String) {
    if error.kind() == ErrorKind::InvalidInput {
        return (StatusCode::BAD_REQUEST, error.to_string());
    }
    // Other messages are for operators, and may name servers.
    eprintln!("{error}");
    let status = if error.is_temporary() { StatusCode::SERVICE_UNAVAILABLE } else { StatusCode::INTERNAL_SERVER_ERROR };
    (status, "no number could be drawn".to_owned())
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = tempfile::tempdir()?;
    let sequence = Loader::new()
        .set("sequence.impl", "sqlite")
        .set("sequence.sqlite.path", folder.path().join("sequence.db").display())
        .open()
        .await?;

    let app = Router::new()
        .route("/orders/{prefix}", post(create_order))
        .route("/ready", get(ready))
        .with_state(sequence.clone());
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    println!("http://{}", listener.local_addr()?);
    axum::serve(listener, app).with_graceful_shutdown(async { _ = tokio::signal::ctrl_c().await }).await?;

    Ok(sequence.shutdown().await?)
}
