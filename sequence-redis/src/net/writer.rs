//! Sends the writes that must be confirmed.
//!
//! `WAIT` speaks for the writes of its own connection alone, and blocks that connection. So the
//! writes and their wait share one pooled connection, which never reconnects, and all the writes
//! that queue up meanwhile share the next wait.
//!
//! The pool tests a connection with a round trip before it lends it. To spare a write that, one
//! connection is kept out of the pool, and trusted for a second after it last answered.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use deadpool::Runtime;
use deadpool::managed::{Object, Pool, PoolError};
use futures_util::TryFutureExt;
use redis::Value;
use sequence_core::Result;
use tokio::sync::oneshot;

use super::bundle::{Bundle, Call};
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

type Done = oneshot::Sender<Result<Written, Fault>>;
type Write = Call<(Checks, Done)>;

pub(super) struct Writer {
    server: String,
    is_cluster: bool,
    pool: Pool<Dialer>,
    kept: Arc<tokio::sync::Mutex<Option<Connection>>>,
    /// When the kept connection last answered.
    kept_answered: Mutex<Option<Instant>>,
    /// Whoever adds the first starts a task that sends them all.
    queue: Mutex<Vec<Write>>,
    pub(super) confirmer: Confirmer,
}

impl Writer {
    pub(super) fn new(dialer: Dialer, timeout: Duration, is_cluster: bool) -> Result<Arc<Self>> {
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
            is_cluster,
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
        request: Request,
        asking: bool,
        checks: Checks,
        policy: Policy,
    ) -> Result<Written, Fault> {
        let (done, written) = oneshot::channel();
        {
            let mut queue = lock(&self.queue);
            // The task of a writer that has left may have ended with its runtime.
            if queue.first().is_some_and(|first| !is_awaited(first)) {
                queue.retain(is_awaited);
            }
            queue.push(Write { request, asking, caller: (checks, done) });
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
        writes.retain(is_awaited);
        let mut connection = match connection {
            Ok(_) if writes.is_empty() => return,
            Ok(connection) => connection,
            Err(fault) => return writes.into_iter().for_each(|write| drop(write.caller.1.send(Err(fault.clone())))),
        };
        let mut waiting = Vec::new();
        let checks = self.run(&mut connection, writes, &mut waiting, policy).await;
        match (&checks, &mut kept) {
            (Err(_), _) => drop(Connection::take(connection)),
            (Ok(_), Some(kept)) => self.keep(kept, connection),
            (Ok(_), None) => {}
        }
        for (done, answer) in waiting {
            let _ = done.send(checks.clone().map(|checks| Written { answer, checks }));
        }
    }

    /// Answers the scripts that wrote nothing, and puts the others in `waiting`. Gives the answers to the checks.
    async fn run(
        &self,
        connection: &mut Connection,
        mut writes: Vec<Write>,
        waiting: &mut Vec<(Done, Value)>,
        policy: Policy,
    ) -> Result<Arc<[Value]>, Fault> {
        let (server, deadline) = (&self.server, Instant::now() + tuning::confirmation(policy.timeout));
        let checks = writes.iter().map(|write| &write.caller.0).max_by_key(|checks| checks.len());
        let checks = checks.cloned().unwrap_or_default();
        // Each script goes as text the first time, which puts it in the server's cache for the rest.
        let mut cached = HashSet::new();
        for write in
            writes.iter_mut().filter(|write| cached.insert(write.request.script.map(|text| text.as_ptr().addr())))
        {
            write.request = write.request.spelled_out();
        }
        let (mut pipeline, bundle) = Bundle::pack(writes, self.is_cluster);
        for check in checks.iter() {
            pipeline.add_command(check.spelled_out().command);
        }
        let waits = self.confirmer.append(&mut pipeline, policy);
        let sent = connection.send_packed_commands(&pipeline, 0, pipeline.len()).map_err(|why| Fault::of(&why, server));
        let mut answers = match within(tuning::one_try(policy.timeout) + waits.longest(policy), server, sent).await {
            Ok(answers) => answers.into_iter(),
            Err(fault) => {
                waiting.extend(bundle.callers().map(|(_, done)| (done, Value::Nil)));
                return Err(fault);
            }
        };

        let mut demoted = None;
        for ((_, done), answer) in bundle.unpack(&mut answers) {
            match read(Ok(answer), server) {
                Ok(answer) if answer != Value::Int(0) => waiting.push((done, answer)),
                other => {
                    if let Err(Fault::Refused(why)) = &other {
                        demoted = Some(Fault::Refused(why.clone())).filter(|_| why.contains("READONLY"));
                    }
                    let _ = done.send(other.map(|answer| Written { answer, checks: Arc::default() }));
                }
            }
        }
        let checks = answers.by_ref().take(checks.len()).collect();
        if waiting.is_empty() {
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

fn is_awaited(write: &Write) -> bool {
    !write.caller.1.is_closed()
}
