//! Writes that count only once the replicas and the append-only file have them.
//!
//! `WAIT` speaks for the writes of its own connection alone, and blocks that connection. So the
//! writes and their wait share one pooled connection, which never reconnects, and all the writes
//! that queue up meanwhile share the next wait.

use std::sync::Arc;
use std::time::{Duration, Instant};

use deadpool_redis::{Connection, PoolError};
use redis::{Cmd, Pipeline, Value};
use tokio::sync::oneshot;

use super::fault::Fault;
use super::info::Info;
use super::node::{Node, Request};
use super::{decode, within};
use crate::{error, lock};

/// One `WAIT` lasts this long; then the replicas are counted again, as one may have left.
const WAIT_MILLIS: u64 = 250;

pub(super) struct Write {
    command: Cmd,
    asking: bool,
    answer: oneshot::Sender<Result<Value, Fault>>,
}

#[derive(Clone, Copy)]
pub(super) struct Policy {
    pub(super) min_replicas: usize,
    pub(super) timeout: Duration,
}

impl Node {
    /// Runs a script that answers 1 if it wrote. That answer comes only once the write is confirmed.
    pub(super) async fn write(
        self: &Arc<Self>,
        request: &Request,
        asking: bool,
        policy: Policy,
    ) -> Result<Value, Fault> {
        let (answer, answered) = oneshot::channel();
        {
            let mut writes = lock(&self.writes);
            writes.retain(|write| !write.answer.is_closed());
            writes.push(Write { command: request.spelled_out(), asking, answer });
            if writes.len() == 1 {
                tokio::spawn(self.clone().flush(policy));
            }
        }
        answered.await.unwrap_or_else(|_| Err(Fault::Unsure(format!("{}: the write was cut short", self.name))))
    }

    async fn flush(self: Arc<Self>, policy: Policy) {
        let connection = self.pool.get().await;
        let mut writes = std::mem::take(&mut *lock(&self.writes));
        writes.retain(|write| !write.answer.is_closed());
        let outcome = match connection {
            Ok(_) if writes.is_empty() => return,
            Ok(mut connection) => {
                let outcome = self.run(&mut connection, &mut writes, policy).await;
                if outcome.is_err() {
                    drop(Connection::take(connection));
                }
                outcome
            }
            Err(PoolError::Backend(cause)) => Err(Fault::of_connecting(&cause, &self.name)),
            Err(_) => Err(Fault::Refused(format!("{}: no connection in time", self.name))),
        };
        for write in writes {
            let _ = write.answer.send(outcome.clone().map(|()| Value::Int(1)));
        }
    }

    /// Answers the scripts that wrote nothing, and leaves the others in `writes`.
    async fn run(&self, connection: &mut Connection, writes: &mut Vec<Write>, policy: Policy) -> Result<(), Fault> {
        let deadline = Instant::now() + policy.timeout.mul_f32(0.8);
        let mut pipeline = Pipeline::new();
        for write in writes.iter() {
            if write.asking {
                pipeline.cmd("ASKING");
            }
            pipeline.add_command(write.command.clone());
        }
        pipeline.cmd("INFO").arg("replication").cmd("INFO").arg("persistence");
        let sent = async {
            connection.send_packed_commands(&pipeline, 0, pipeline.len()).await.map_err(|e| Fault::of(&e, &self.name))
        };
        let mut answers = within(policy.timeout / 2, &self.name, sent).await?.into_iter();

        let mut demoted = None;
        for write in std::mem::take(writes) {
            match self.read(Ok(answers.nth(usize::from(write.asking)).unwrap_or_default())) {
                Ok(Value::Int(1)) => writes.push(write),
                other => {
                    if let Err(Fault::Refused(why)) = &other {
                        demoted = Some(Fault::Refused(why.clone())).filter(|_| why.contains("READONLY"));
                    }
                    let _ = write.answer.send(other);
                }
            }
        }
        if writes.is_empty() {
            return demoted.map_or(Ok(()), Err);
        }
        let mut info = || Info::read(answers.next().unwrap_or_default());
        let (replication, persistence) = (info(), info());
        let confirmed = async {
            self.await_replicas(connection, replication, policy, deadline).await?;
            self.await_file(connection, &persistence, deadline).await
        };
        // From here on the writes have happened, whatever else has not.
        within(policy.timeout, &self.name, confirmed).await.map_err(|fault| match fault {
            Fault::Refused(why) => Fault::Unsure(why),
            other => other,
        })
    }

    async fn await_replicas(
        &self,
        connection: &mut Connection,
        mut info: Info,
        policy: Policy,
        deadline: Instant,
    ) -> Result<(), Fault> {
        loop {
            if info.get("role").is_some_and(|role| role != "master") {
                return Err(Fault::Unsure(format!("{} is no longer a primary", self.name)));
            }
            let needed = info.online_replicas().max(policy.min_replicas);
            if needed == 0 {
                return Ok(());
            }
            let wait = redis::cmd("WAIT").arg(needed).arg(WAIT_MILLIS).clone();
            let confirmed: usize = match self.read(connection.send_packed_command(&wait).await) {
                Err(Fault::Denied(_)) if policy.min_replicas == 0 => return Ok(()),
                Err(Fault::Denied(_)) => return Err(Fault::Fatal(wait_is_denied(&self.name))),
                answer => decode(answer?).map_err(Fault::Fatal)?,
            };
            if confirmed >= needed {
                return Ok(());
            }
            if Instant::now() + Duration::from_millis(WAIT_MILLIS) >= deadline {
                return Err(Fault::Unsure(format!(
                    "{}: {confirmed} of {needed} replicas confirmed the write",
                    self.name
                )));
            }
            info = Info::read(
                connection.send_packed_command(redis::cmd("INFO").arg("replication")).await.unwrap_or_default(),
            );
            if info.get("role").is_none() && needed > policy.min_replicas {
                return Err(Fault::Unsure(format!("{}: the replicas could not be counted", self.name)));
            }
        }
    }

    async fn await_file(&self, connection: &mut Connection, info: &Info, deadline: Instant) -> Result<(), Fault> {
        if info.get("aof_enabled") == Some("0") {
            return Ok(());
        }
        // Under `appendfsync no` the wait would never end. Start-up warns of that setting.
        let policy = connection.send_packed_command(redis::cmd("CONFIG").arg("GET").arg("appendfsync")).await;
        if decode::<(String, String)>(policy.unwrap_or_default()).is_ok_and(|(_, policy)| policy == "no") {
            return Ok(());
        }
        let millis = deadline.saturating_duration_since(Instant::now()).as_millis().max(1) as u64;
        let wait = redis::cmd("WAITAOF").arg(1).arg(0).arg(millis).clone();
        match self.read(connection.send_packed_command(&wait).await) {
            Err(Fault::Denied(_)) => Ok(()),
            Err(Fault::Fatal(error)) if error.to_string().contains("appendonly is disabled") => Ok(()),
            answer => match decode::<(u32, u32)>(answer?).map_err(Fault::Fatal)? {
                (0, _) => Err(Fault::Unsure(format!("{}: the append-only file was not synced in time", self.name))),
                _ => Ok(()),
            },
        }
    }
}

pub(crate) fn wait_is_denied(server: &str) -> sequence_core::Error {
    error!(
        Config,
        "Redis at {server} denies WAIT, so sequence.redis.min_replicas can't be honoured; allow it, or set sequence.redis.ledger"
    )
}
