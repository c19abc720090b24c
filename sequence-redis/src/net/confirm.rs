//! A write counts only once the replicas and the append-only file have it.
//!
//! What to wait for shows only in `INFO`, after the write. To spare a round trip, the waits that
//! were needed last time go out with the write, and more follow only if they fall short.

use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use redis::aio::MultiplexedConnection;
use redis::{Cmd, Pipeline, Value};

use super::fault::Fault;
use super::info::Info;
use super::reply::{decode, read};
use crate::tuning::{self, ONE_WAIT};
use crate::{error, lock};

pub(crate) const SLOW_SYNCS: &str = "under appendfsync everysec each write waits up to a second for its sync, and a \
     module's first call waits up to three times; set appendfsync always, a ledger, or a sequence.timeout of 5s or more";

#[derive(Clone, Copy)]
pub(super) struct Policy {
    pub(super) min_replicas: usize,
    pub(super) timeout: Duration,
}

/// What a server's writes have to wait for.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Waits {
    replicas: usize,
    file: bool,
}

/// Confirms the writes to one server.
pub(super) struct Confirmer {
    server: String,
    /// `None` until the server has been asked.
    last: Mutex<Option<Waits>>,
    /// Set while replicas fail to confirm.
    trouble: Mutex<Option<String>>,
    is_everysec: AtomicBool,
}

/// The answers to what [`Confirmer::append`] added to a pipeline.
pub(super) struct Evidence {
    replication: Info,
    persistence: Info,
    wait: Option<Value>,
    file_wait: Option<Value>,
}

impl Waits {
    /// The longest that these waits hold a pipeline up.
    pub(super) fn longest(self, policy: Policy) -> Duration {
        ONE_WAIT * u32::from(self.replicas > 0) + tuning::side_step(policy.timeout) * u32::from(self.file)
    }

    pub(super) fn evidence(self, mut answers: impl Iterator<Item = Value>) -> Evidence {
        let mut next = || answers.next().unwrap_or_default();
        Evidence {
            replication: Info::read(next()),
            persistence: Info::read(next()),
            wait: (self.replicas > 0).then(&mut next),
            file_wait: self.file.then(next),
        }
    }
}

impl Confirmer {
    pub(super) fn new(server: String) -> Self {
        Self { server, last: Mutex::default(), trouble: Mutex::default(), is_everysec: AtomicBool::default() }
    }

    pub(super) fn syncs_each_second(&self) -> bool {
        self.is_everysec.load(Relaxed)
    }

    pub(super) fn trouble(&self) -> Option<String> {
        lock(&self.trouble).clone()
    }

    /// Finds out what the first write will have to wait for. If that fails, the write finds out itself.
    pub(super) async fn learn(&self, connection: &mut MultiplexedConnection, policy: Policy) {
        if lock(&self.last).is_some() {
            return;
        }
        let mut pipeline = Pipeline::new();
        pipeline.add_command(info("replication")).add_command(info("persistence")).add_command(fsync_setting());
        if let Ok(answers) = connection.send_packed_commands(&pipeline, 0, pipeline.len()).await
            && let Ok([replication, persistence, fsync]) = <[Value; 3]>::try_from(answers)
        {
            let replicas = Info::read(replication).online_replicas().max(policy.min_replicas);
            *lock(&self.last) =
                Some(Waits { replicas, file: has_file(&Info::read(persistence)) && self.is_synced(fsync) });
        }
    }

    /// Adds, after the writes in `pipeline`, what will most likely confirm them.
    pub(super) fn append(&self, pipeline: &mut Pipeline, policy: Policy) -> Waits {
        let waits = lock(&self.last).unwrap_or_default();
        pipeline.add_command(info("replication")).add_command(info("persistence"));
        if waits.replicas > 0 {
            pipeline.add_command(wait(waits.replicas));
        }
        if waits.file {
            pipeline.add_command(file_wait(tuning::side_step(policy.timeout)));
        }
        waits
    }

    /// Returns once the writes on `connection` are safe.
    pub(super) async fn confirm(
        &self,
        connection: &mut MultiplexedConnection,
        evidence: Evidence,
        policy: Policy,
        deadline: Instant,
    ) -> Result<(), Fault> {
        let replicas = self.await_replicas(connection, evidence.replication, evidence.wait, policy, deadline).await?;
        let file = has_file(&evidence.persistence) && self.await_file(connection, evidence.file_wait, deadline).await?;
        *lock(&self.last) = Some(Waits { replicas, file });
        lock(&self.trouble).take();
        Ok(())
    }

    /// Waits for every online replica, since any may be promoted. Answers how many it waited for.
    async fn await_replicas(
        &self,
        connection: &mut MultiplexedConnection,
        mut replication: Info,
        mut earlier_wait: Option<Value>,
        policy: Policy,
        deadline: Instant,
    ) -> Result<usize, Fault> {
        let server = &self.server;
        let written_at =
            replication.get("master_repl_offset").and_then(|offset| offset.parse().ok()).unwrap_or(u64::MAX);
        loop {
            if replication.get("role").is_some_and(|role| role != "master") {
                return Err(Fault::Unsure(format!("{server} is no longer a primary")));
            }
            let needed = replication.online_replicas().max(policy.min_replicas);
            if needed == 0 || earlier_wait.take().is_some_and(|wait| decode::<usize>(wait).is_ok_and(|n| n >= needed)) {
                return Ok(needed);
            }
            let confirmed: usize = match read(connection.send_packed_command(&wait(needed)).await, server) {
                Err(Fault::Denied(_)) if policy.min_replicas == 0 => return Ok(0),
                Err(Fault::Denied(_)) => return Err(Fault::Fatal(wait_is_denied(server))),
                answer => decode(answer?).map_err(Fault::Fatal)?,
            };
            if confirmed >= needed {
                return Ok(needed);
            }
            replication = Info::read(connection.send_packed_command(&info("replication")).await.unwrap_or_default());
            if replication.get("role").is_none() && needed > policy.min_replicas {
                return Err(Fault::Unsure(format!("{server}: the replicas could not be counted")));
            }
            let way_out = match replication.replicas_with("offset", |offset| offset < written_at).join(" and ") {
                none if none.is_empty() => "bring the others back, or lower sequence.redis.min_replicas".to_owned(),
                behind => format!("{behind} is online but silent, and a failover may choose it; revive or stop it"),
            };
            let trouble = format!("{server}: {confirmed} of {needed} replicas confirmed the write; {way_out}");
            *lock(&self.trouble) = Some(trouble.clone());
            if Instant::now() + ONE_WAIT >= deadline {
                return Err(Fault::Unsure(trouble));
            }
        }
    }

    /// Waits for the append-only file where the server can. Answers whether asking it to was the right thing.
    async fn await_file(
        &self,
        connection: &mut MultiplexedConnection,
        earlier_wait: Option<Value>,
        deadline: Instant,
    ) -> Result<bool, Fault> {
        if earlier_wait.is_some_and(|answer| self.read_file_wait(Ok(answer)).is_ok()) {
            return Ok(true);
        }
        if !self.is_synced(connection.send_packed_command(&fsync_setting()).await.unwrap_or_default()) {
            return Ok(false);
        }
        let wait = file_wait(deadline.saturating_duration_since(Instant::now()));
        self.read_file_wait(connection.send_packed_command(&wait).await).map(|()| true)
    }

    /// Under `appendfsync no` a wait for the file would never end. Start-up warns of that setting.
    fn is_synced(&self, fsync_setting: Value) -> bool {
        let (_, policy): (String, String) = decode(fsync_setting).unwrap_or_default();
        self.is_everysec.store(policy == "everysec", Relaxed);
        policy != "no"
    }

    fn read_file_wait(&self, answer: redis::RedisResult<Value>) -> Result<(), Fault> {
        match read(answer, &self.server) {
            Err(Fault::Denied(_)) => Ok(()),
            Err(Fault::Fatal(error)) if error.to_string().contains("appendonly is disabled") => Ok(()),
            answer => match decode::<(u32, u32)>(answer?).map_err(Fault::Fatal)? {
                (0, _) if self.syncs_each_second() => Err(Fault::Unsure(format!("{}: {SLOW_SYNCS}", self.server))),
                (0, _) => Err(Fault::Unsure(format!("{}: the append-only file was not synced in time", self.server))),
                _ => Ok(()),
            },
        }
    }
}

fn has_file(persistence: &Info) -> bool {
    persistence.get("aof_enabled") != Some("0")
}

fn info(section: &str) -> Cmd {
    redis::cmd("INFO").arg(section).clone()
}

fn fsync_setting() -> Cmd {
    redis::cmd("CONFIG").arg("GET").arg("appendfsync").clone()
}

fn wait(replicas: usize) -> Cmd {
    redis::cmd("WAIT").arg(replicas).arg(ONE_WAIT.as_millis() as u64).clone()
}

fn file_wait(limit: Duration) -> Cmd {
    redis::cmd("WAITAOF").arg(1).arg(0).arg(limit.as_millis().max(1) as u64).clone()
}

pub(crate) fn wait_is_denied(server: &str) -> sequence_core::Error {
    error!(
        Config,
        "Redis at {server} denies WAIT, so sequence.redis.min_replicas can't be honoured; allow it, or set sequence.redis.ledger"
    )
}
