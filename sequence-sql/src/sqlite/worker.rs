//! The thread that owns the connection. It puts every waiting call into one transaction,
//! so they share one sync, and answers none of them before the commit.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use sequence_core::{Error, Result};
use tokio::sync::oneshot;
use tokio::time::timeout_at;

use super::connection::{Access, Database, LOCK_POLL};
use super::failure::late;
use crate::common::{deadline, error};
use crate::tables::IfMissing;

/// Calls per transaction, so that other processes get their turn at the lock.
const MAX_BATCH: usize = 4096;

/// The thread ends when this is stopped or dropped.
#[derive(Debug)]
pub(super) struct Worker {
    inbox: Sender<Message>,
    path: PathBuf,
}

enum Message {
    Call(Box<dyn Job>),
    /// The sender is dropped once the file is closed.
    Stop(oneshot::Sender<()>),
}

impl Worker {
    pub(super) async fn start(
        path: PathBuf,
        namespace: String,
        if_missing: IfMissing,
        timeout: Duration,
    ) -> Result<Worker> {
        // The thread gives up first, since it knows the cause.
        let (last_try, deadline) = (deadline(timeout), Instant::now() + timeout);
        let (inbox, messages) = mpsc::channel();
        let (opened, outcome) = oneshot::channel();
        let worker = Worker { inbox, path: path.clone() };
        let thread = move || match open(&path, &namespace, if_missing, last_try) {
            Ok(database) => {
                let _ = opened.send(Ok(()));
                serve(database, &messages);
            }
            Err(error) => drop(opened.send(Err(error))),
        };
        std::thread::Builder::new()
            .name("sequence-sqlite".to_owned())
            .spawn(thread)
            .map_err(|cause| error!(Unavailable, "no thread could be started for SQLite: {cause}"))?;
        worker.wait(deadline, outcome).await?;
        Ok(worker)
    }

    /// Runs `work` in a transaction, again if that one met a lock. Dropping the future
    /// withdraws work that has not begun.
    pub(super) async fn call<T: Send + 'static>(
        &self,
        access: Access,
        deadline: Instant,
        work: impl Fn(&mut Database) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T> {
        let (caller, answer) = oneshot::channel();
        let call = Call { access, deadline, work, output: None, caller };
        self.inbox.send(Message::Call(Box::new(call))).map_err(|_| closed())?;
        self.wait(deadline, answer).await
    }

    pub(super) async fn stop(&self, deadline: Instant) -> Result<()> {
        let (stopping, stopped) = oneshot::channel();
        let _ = self.inbox.send(Message::Stop(stopping));
        timeout_at(deadline.into(), stopped).await.map(drop).map_err(|_| late(&self.path))
    }

    async fn wait<T>(&self, deadline: Instant, answer: oneshot::Receiver<Result<T>>) -> Result<T> {
        timeout_at(deadline.into(), answer).await.map_err(|_| late(&self.path))?.map_err(|_| closed())?
    }
}

fn open(path: &Path, namespace: &str, if_missing: IfMissing, last_try: Instant) -> Result<Database> {
    loop {
        match Database::open(path, namespace, if_missing) {
            Err(failure) if failure.is_busy() && Instant::now() < last_try => std::thread::sleep(LOCK_POLL),
            outcome => return outcome.map_err(|failure| failure.explain(path)),
        }
    }
}

fn serve(mut database: Database, messages: &Receiver<Message>) {
    let (mut jobs, mut stops) = (Vec::new(), Vec::new());
    while stops.is_empty() || !jobs.is_empty() {
        if database.save_at.get().is_some_and(|due| due <= Instant::now()) {
            database.save_log();
        }
        let until_due = |due: Instant| due.saturating_duration_since(Instant::now());
        let wait = database.save_at.get().map_or(Duration::MAX, until_due);
        let first = match jobs.is_empty().then(|| messages.recv_timeout(wait)) {
            Some(Err(RecvTimeoutError::Disconnected)) => break,
            first => first.and_then(Result::ok),
        };
        for message in first.into_iter().chain(messages.try_iter()).take(MAX_BATCH - jobs.len()) {
            match message {
                Message::Call(job) => jobs.push(job),
                Message::Stop(stop) => stops.push(stop),
            }
        }
        attempt(&mut database, &mut jobs);
    }
    drop(database);
}

/// Leaves `jobs` as they are if the file is locked, and otherwise answers them all.
fn attempt(database: &mut Database, jobs: &mut Vec<Box<dyn Job>>) {
    let now = Instant::now();
    jobs.extract_if(.., |job| !job.is_wanted(now)).for_each(|job| job.answer(Err(late(&database.path))));
    let Some(access) = jobs.iter().map(|job| job.access()).max() else { return };
    // The wait for the lock may have outlasted a caller.
    let run = |database: &mut Database| {
        jobs.iter_mut().filter(|job| job.is_wanted(Instant::now())).try_for_each(|job| job.run(database))
    };
    match database.transact(access, run) {
        Err(failure) if failure.is_busy() => std::thread::sleep(LOCK_POLL),
        outcome => {
            let outcome = outcome.map_err(|failure| failure.explain(&database.path));
            for job in jobs.drain(..) {
                let wanted = job.is_wanted(Instant::now());
                job.answer(if wanted { outcome.clone() } else { Err(late(&database.path)) });
            }
        }
    }
}

/// A [`Call`] of any output type.
trait Job: Send {
    fn access(&self) -> Access;
    /// Once false, false for good.
    fn is_wanted(&self, now: Instant) -> bool;
    fn run(&mut self, database: &mut Database) -> rusqlite::Result<()>;
    /// `Ok` says that the latest `run` was committed.
    fn answer(self: Box<Self>, committed: Result<()>);
}

struct Call<F, T> {
    access: Access,
    deadline: Instant,
    work: F,
    output: Option<T>,
    caller: oneshot::Sender<Result<T>>,
}

impl<F: Fn(&mut Database) -> rusqlite::Result<T> + Send, T: Send> Job for Call<F, T> {
    fn access(&self) -> Access {
        self.access
    }

    fn is_wanted(&self, now: Instant) -> bool {
        now < self.deadline && !self.caller.is_closed()
    }

    fn run(&mut self, database: &mut Database) -> rusqlite::Result<()> {
        self.output = Some((self.work)(database)?);
        Ok(())
    }

    fn answer(self: Box<Self>, committed: Result<()>) {
        let Call { output, caller, .. } = *self;
        if let Some(answer) = committed.map(|()| output).transpose() {
            let _ = caller.send(answer);
        }
    }
}

fn closed() -> Error {
    error!(Closed, "this SQLite store has been closed; open a new one")
}
