//! Sends the writes that must be confirmed.
//!
//! `WAIT` speaks for the writes of its own connection alone, and blocks that connection. So the
//! writes and their wait share one pooled connection, which never reconnects, and all the writes
//! that queue up meanwhile share the next wait.
//!
//! The pool tests a connection with a round trip before it lends it. To spare a write that, one
//! connection is kept out of the pool, and trusted for a second after it last answered.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use deadpool::Runtime;
use deadpool::managed::{Object, Pool, PoolError};
use redis::{Pipeline, Value};
use sequence_core::Result;
use tokio::sync::oneshot;

use super::confirm::{Confirmer, Policy};
use super::dial::Dialer;
use super::fault::Fault;
use super::reply::read;
use super::request::Request;
use super::timing::within;
use crate::{error, lock, tuning};

type Connection = Object<Dialer>;

/// Commands that run once after each group of writes.
pub(crate) type Checks = Arc<[Request]>;

pub(crate) struct Written {
    /// The script's answer. Unless it is 0, the write is confirmed.
    pub(crate) answer: Value,
    /// Then, the answers to the checks.
    pub(crate) checks: Arc<[Value]>,
}

struct Write {
    request: Arc<Request>,
    asking: bool,
    checks: Checks,
    answer: Value,
    done: oneshot::Sender<Result<Written, Fault>>,
}

pub(super) struct Writer {
    server: String,
    pool: Pool<Dialer>,
    kept: Arc<tokio::sync::Mutex<Option<Connection>>>,
    /// When the kept connection last answered.
    kept_answered: Mutex<Option<Instant>>,
    /// Whoever adds the first starts a task that sends them all.
    queue: Mutex<Vec<Write>>,
    pub(super) confirmer: Confirmer,
}

impl Writer {
    pub(super) fn new(dialer: Dialer, timeout: Duration) -> Result<Arc<Self>> {
        let server = dialer.name.clone();
        let pool = Pool::builder(dialer)
            .max_size(tuning::WRITE_CONNECTIONS)
            .runtime(Runtime::Tokio1)
            .recycle_timeout(Some(tuning::suspect(timeout)))
            .create_timeout(Some(tuning::one_try(timeout)))
            .build()
            .map_err(|cause| error!(Unexpected, "no Redis pool: {cause}"))?;
        let confirmer = Confirmer::new(server.clone());
        Ok(Arc::new(Self {
            server,
            pool,
            kept: Arc::default(),
            kept_answered: Mutex::default(),
            queue: Mutex::default(),
            confirmer,
        }))
    }

    /// For when another connection to the server has failed. Whatever broke that one has most
    /// likely broken these, and finding out would cost the next write a timeout for each.
    pub(super) fn close_idle(&self) {
        lock(&self.kept_answered).take();
        drop(self.kept.try_lock().ok().and_then(|mut kept| kept.take()));
        self.pool.retain(|_, _| false);
    }

    /// Makes the kept connection ready, in the background.
    pub(super) fn prepare(self: &Arc<Self>, policy: Policy) {
        // Renewed early, so that it is still trusted when the write comes.
        if !self.kept_answered_within(tuning::WRITE_CONNECTION_TRUSTED / 2)
            && let Ok(mut kept) = self.kept.clone().try_lock_owned()
        {
            let this = self.clone();
            tokio::spawn(tokio::time::timeout(tuning::one_try(policy.timeout), async move {
                drop(kept.take());
                if let Ok(mut connection) = this.borrow().await {
                    this.confirmer.learn(&mut connection, policy).await;
                    this.keep(&mut kept, connection);
                }
            }));
        }
    }

    /// Runs a script that answers 0 if it wrote nothing. Any other answer comes only once the write is confirmed.
    pub(super) async fn write(
        self: &Arc<Self>,
        request: Arc<Request>,
        asking: bool,
        checks: Checks,
        policy: Policy,
    ) -> Result<Written, Fault> {
        let (done, written) = oneshot::channel();
        {
            let mut queue = lock(&self.queue);
            // The task of a writer that has left may have ended with its runtime.
            if queue.first().is_some_and(|first| first.done.is_closed()) {
                queue.retain(|write| !write.done.is_closed());
            }
            queue.push(Write { request, asking, checks, answer: Value::Nil, done });
            if queue.len() == 1 {
                tokio::spawn(self.clone().flush(policy));
            }
        }
        written.await.unwrap_or_else(|_| Err(Fault::Unsure(format!("{}: the write was cut short", self.server))))
    }

    fn kept_answered_within(&self, time: Duration) -> bool {
        lock(&self.kept_answered).is_some_and(|at| at.elapsed() < time)
    }

    fn keep(&self, kept: &mut Option<Connection>, connection: Connection) {
        *kept = Some(connection);
        *lock(&self.kept_answered) = Some(Instant::now());
    }

    async fn borrow(&self) -> Result<Connection, Fault> {
        self.pool.get().await.map_err(|cause| match cause {
            PoolError::Backend(fault) => fault,
            _ => Fault::Refused(format!("{}: no connection in time", self.server)),
        })
    }

    async fn flush(self: Arc<Self>, policy: Policy) {
        let mut kept = tokio::time::timeout(tuning::wait_to_share(policy.timeout), self.kept.lock()).await.ok();
        let trusted = kept
            .as_mut()
            .and_then(|kept| kept.take())
            .filter(|_| self.kept_answered_within(tuning::WRITE_CONNECTION_TRUSTED));
        let connection = match trusted {
            Some(connection) => Ok(connection),
            None => self.borrow().await,
        };
        let mut writes = std::mem::take(&mut *lock(&self.queue));
        writes.retain(|write| !write.done.is_closed());
        let checks = match connection {
            Ok(_) if writes.is_empty() => return,
            Ok(mut connection) => {
                let checks = self.run(&mut connection, &mut writes, policy).await;
                match (&checks, &mut kept) {
                    (Err(_), _) => drop(Connection::take(connection)),
                    (Ok(_), Some(kept)) => self.keep(kept, connection),
                    (Ok(_), None) => {}
                }
                checks
            }
            Err(fault) => Err(fault),
        };
        for write in writes {
            let _ = write.done.send(checks.clone().map(|checks| Written { answer: write.answer, checks }));
        }
    }

    /// Answers the scripts that wrote nothing, and leaves the others in `writes`. Gives the answers to the checks.
    async fn run(
        &self,
        connection: &mut Connection,
        writes: &mut Vec<Write>,
        policy: Policy,
    ) -> Result<Arc<[Value]>, Fault> {
        let (server, deadline) = (&self.server, Instant::now() + tuning::confirmation(policy.timeout));
        let checks =
            writes.iter().map(|write| write.checks.clone()).max_by_key(|checks| checks.len()).unwrap_or_default();
        let mut pipeline = pipeline_of(writes, &checks);
        let waits = self.confirmer.append(&mut pipeline, policy);
        let sent = async {
            connection
                .send_packed_commands(&pipeline, 0, pipeline.len())
                .await
                .map_err(|cause| Fault::of(&cause, server))
        };
        let mut answers =
            within(tuning::one_try(policy.timeout) + waits.longest(policy), server, sent).await?.into_iter();

        let mut demoted = None;
        for write in std::mem::take(writes) {
            match read(Ok(answers.nth(usize::from(write.asking)).unwrap_or_default()), server) {
                Ok(answer) if answer != Value::Int(0) => writes.push(Write { answer, ..write }),
                other => {
                    if let Err(Fault::Refused(why)) = &other {
                        demoted = Some(Fault::Refused(why.clone())).filter(|_| why.contains("READONLY"));
                    }
                    let _ = write.done.send(other.map(|answer| Written { answer, checks: Arc::default() }));
                }
            }
        }
        let checks = answers.by_ref().take(checks.len()).collect();
        if writes.is_empty() {
            return demoted.map_or(Ok(checks), Err);
        }
        let confirmed = self.confirmer.confirm(connection, waits.evidence(answers), policy, deadline);
        match within(policy.timeout, server, confirmed).await {
            Ok(()) => Ok(checks),
            // The writes have happened, whatever else has not.
            Err(Fault::Refused(why)) => Err(Fault::Unsure(why)),
            Err(other) => Err(other),
        }
    }
}

/// Each script goes as text the first time, which puts it in the server's cache for the rest.
fn pipeline_of(writes: &[Write], checks: &[Request]) -> Pipeline {
    let mut pipeline = Pipeline::with_capacity(writes.len() + 8);
    let mut cached: Option<&str> = None;
    for Write { request, asking, .. } in writes {
        if *asking {
            pipeline.cmd("ASKING");
        }
        let by_hash = cached.is_some_and(|cached| request.script.is_some_and(|script| std::ptr::eq(cached, script)));
        pipeline.add_command(if by_hash { request.command.clone() } else { request.spelled_out() });
        cached = request.script;
    }
    for check in checks {
        pipeline.add_command(check.spelled_out());
    }
    pipeline
}
