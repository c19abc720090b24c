//! Opens the backend for one command, and shuts it down however the command ends.

use std::time::Duration;

use sequence_core::Sequence;
use tokio::runtime::{Builder, Handle, Runtime};

use crate::choose::Choice;
use crate::failure::Failure;
use crate::output::note;

/// How long an interrupted command may take to finish writing its batch.
const GRACE: Duration = Duration::from_secs(1);

pub(crate) fn run(
    choice: Choice,
    command: impl AsyncFnOnce(&Sequence) -> Result<(), Failure> + Send + 'static,
) -> Result<(), Failure> {
    let runtime = runtime()?;
    let outcome = runtime.block_on(async {
        let mut signal = std::pin::pin!(signal().map_err(cannot_start)?);
        let sequence = tokio::select! {
            opened = choice.loader.open() => opened?,
            number = &mut signal => return Err(Failure::Interrupted(number)),
        };
        // A slow reader blocks the command's thread, but not lease renewals or signals.
        let (handle, shared) = (Handle::current(), signed(&sequence, &choice));
        let mut running = tokio::task::spawn_blocking(move || handle.block_on(command(&shared?)));
        let outcome = tokio::select! {
            ended = &mut running => ended.unwrap_or_else(|panic| Err(Failure::Failed(panic.to_string()))),
            number = &mut signal => Err(Failure::Interrupted(number)),
        };
        // The numbers printed are good all the same, and a lease runs out by itself.
        if let Err(error) = sequence.shutdown().await {
            note(format_args!("warning: could not shut down cleanly: {error}"));
        }
        if matches!(outcome, Err(Failure::Interrupted(_))) {
            // Its next draw fails, so it stops at the end of a line.
            let _ = tokio::time::timeout(GRACE, running).await;
        }
        outcome
    });
    runtime.shutdown_background();
    outcome
}

/// The handle whose entries in the journal say who ran the command, and why.
fn signed(sequence: &Sequence, Choice { actor, reason, .. }: &Choice) -> sequence_core::Result<Sequence> {
    if !sequence.has_journal() {
        if actor.is_some() || reason.is_some() {
            note("warning: --actor and --reason are recorded nowhere, since sequence.journal is not set");
        }
        return Ok(sequence.clone());
    }
    let login = || std::env::var("USER").ok().or_else(|| whoami::username().ok());
    sequence
        .with_actor(&actor.clone().or_else(login).unwrap_or_default())?
        .with_reason(reason.as_deref().unwrap_or_default())
}

/// Prepares the store and answers its id. It holds nothing that a signal would have to release.
pub(crate) fn init(choice: &Choice) -> Result<i64, Failure> {
    Ok(runtime()?.block_on(choice.loader.context()?.init())?)
}

pub(crate) fn runtime() -> Result<Runtime, Failure> {
    Builder::new_multi_thread().worker_threads(1).enable_all().build().map_err(cannot_start)
}

pub(crate) fn cannot_start(error: std::io::Error) -> Failure {
    Failure::Failed(format!("can't start: {error}"))
}

/// Listens from now on, and resolves to the number of the first signal to stop.
#[cfg(unix)]
pub(crate) fn signal() -> std::io::Result<impl Future<Output = u8>> {
    use tokio::signal::unix::{SignalKind, signal};

    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => 2,
            _ = terminate.recv() => 15,
        }
    })
}

#[cfg(windows)]
pub(crate) fn signal() -> std::io::Result<impl Future<Output = u8>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move {
        interrupt.recv().await;
        2
    })
}
