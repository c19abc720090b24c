//! `serve`: the same numbers over HTTP, until a signal.

use std::net::SocketAddr;
use std::time::Duration;

use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusHandle};
use sequence_core::report::{Finding, Severity};
use sequence_core::{Sequence, Setting};
use sequence_server::{Server, Token};
use tokio::net::TcpListener;

use crate::args::Serve;
use crate::choose::Choice;
use crate::failure::Failure;
use crate::output::{Output, note};
use crate::session::{cannot_start, signal};
use crate::tokens;

/// The bounds of `sequence_store_trip_seconds`.
const BUCKETS: [f64; 10] = [0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1.0, 5.0];

/// `choose` may create the command's own file, so it runs only once the arguments have passed.
pub(crate) fn run(what: Serve, choose: impl FnOnce() -> Result<Choice, Failure>, out: Output) -> Result<(), Failure> {
    let (listen, tokens) = (what.listen, what.token_file.as_deref().map(tokens::read_file).transpose()?);
    if tokens.is_none() && !what.require_token && !listen.ip().to_canonical().is_loopback() {
        return Err(Failure::Usage(format!(
            "anyone who can reach {listen} could draw numbers; add --require-token or --token-file FILE, or listen on loopback"
        )));
    }
    let choice = choose()?;
    let runtime = tokio::runtime::Runtime::new().map_err(cannot_start)?;
    let outcome = runtime.block_on(open_and_serve(&choice, what, tokens, out));
    runtime.shutdown_background();
    outcome
}

async fn open_and_serve(choice: &Choice, what: Serve, tokens: Option<Vec<Token>>, out: Output) -> Result<(), Failure> {
    let Serve { listen, token_file, require_token } = what;
    let tokens = token_file.zip(tokens).map(|(path, tokens)| tokens::follow_file(path, tokens));
    let mut stop = std::pin::pin!(signal().map_err(cannot_start)?);
    let listener = TcpListener::bind(listen).await.map_err(|cause| {
        Failure::Failed(format!("can't listen on {listen}: {cause}; choose another address with --listen"))
    })?;
    let address = listener.local_addr().map_err(cannot_start)?;
    let recorder = install_recorder()?;
    let backend_name = backend_name(choice)?;
    let dangers = dangers_without_a_store(choice).await?;
    let sequence = tokio::select! {
        opened = choice.loader.open() => opened?,
        number = &mut stop => return Err(Failure::Interrupted(number)),
    };
    let mut server = Server::new(sequence.clone())
        .with_backend_name(backend_name)
        .with_findings(dangers)
        .with_metrics(move || recorder.render());
    if let Some(tokens) = tokens {
        server = server.with_tokens(tokens.map_err(cannot_start)?);
    }
    if require_token {
        server = server.require_token();
        if let Some(store) = store_of_leases(choice)? {
            server = server.with_tokens_in(choice.loader.clone().set("sequence.impl", &store).open().await?);
        }
    }
    announce(address, out);
    let outcome = tokio::select! {
        served = server.serve(listener, async { _ = stop.await }) => served.map_err(Failure::from),
        Ok(number) = second_signal() => Err(Failure::Interrupted(number)),
    };
    close(&sequence).await;
    outcome
}

/// What `sequence doctor` finds of a fixed worker id with no store. The handle that serves can't see it, since the
/// command claims that id in a file of its own, which keeps nobody else off.
async fn dangers_without_a_store(choice: &Choice) -> Result<Vec<Finding>, Failure> {
    const STORE: &str = "sequence.snowflake.store";
    let is_fixed = |setting: &Setting| {
        setting.key == "sequence.snowflake.worker_id"
            && setting.value.as_ref().is_some_and(|id| id.trim().parse::<u32>().is_ok())
    };
    if !choice.filled_in(STORE) || !choice.loader.effective()?.iter().any(is_fixed) {
        return Ok(Vec::new());
    }
    let mut findings = choice.loader.clone().set(STORE, "").open().await?.doctor().await?;
    findings.retain(|finding| finding.severity == Severity::Danger);
    Ok(findings)
}

/// Where `token add` keeps tokens if the backend is Snowflake.
fn store_of_leases(choice: &Choice) -> Result<Option<String>, Failure> {
    let settings = choice.loader.effective()?;
    let value = |key: &str| Some(settings.iter().find(|it| it.key == key)?.value.as_ref()?.trim().to_lowercase());
    Ok(value("sequence.snowflake.store").filter(|_| value("sequence.impl").is_some_and(|name| name == "snowflake")))
}

async fn second_signal() -> std::io::Result<u8> {
    signal()?.await;
    Ok(signal()?.await)
}

/// Collects the library's metrics.
fn install_recorder() -> Result<PrometheusHandle, Failure> {
    let recorder = PrometheusBuilder::new().set_buckets(&BUCKETS).and_then(PrometheusBuilder::install_recorder);
    let recorder = recorder.map_err(|cause| Failure::Failed(format!("can't collect metrics: {cause}")))?;
    // Samples pile up until they are scraped or folded into the buckets.
    let (folded, mut ticks) = (recorder.clone(), tokio::time::interval(Duration::from_secs(5)));
    tokio::spawn(async move {
        loop {
            ticks.tick().await;
            folded.run_upkeep();
        }
    });
    Ok(recorder)
}

/// Such as `redis, ledger postgres, namespace billing`.
fn backend_name(choice: &Choice) -> Result<String, Failure> {
    let settings = choice.loader.effective()?;
    let value = |key: &str| settings.iter().find(|setting| setting.key == key)?.value.as_deref();
    let name = value("sequence.impl").unwrap_or_default();
    let behind = match name {
        "redis" => value("sequence.redis.ledger").map(|store| format!("ledger {store}")),
        "snowflake" => value("sequence.snowflake.store").map(|store| format!("leases in {store}")),
        _ => None,
    };
    let namespace = value("sequence.namespace").map(|namespace| format!("namespace {namespace}"));
    Ok([Some(name.to_owned()), behind, namespace].into_iter().flatten().collect::<Vec<_>>().join(", "))
}

/// A server goes on whether or not anybody reads this.
fn announce(address: SocketAddr, mut out: Output) {
    let url = format!("http://{address}");
    let _ = match out.is_json() {
        true => out.json(&serde_json::json!({ "url": url })),
        false => out.table([[format!("listening on {url}")]]),
    };
}

/// Gives leases back. One that stays runs out by itself.
async fn close(sequence: &Sequence) {
    if let Err(error) = sequence.shutdown().await {
        note(format_args!("warning: could not shut down cleanly: {error}"));
    }
}
