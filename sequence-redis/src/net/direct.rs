//! Connections for callers who draw for themselves.
//!
//! A caller has one to itself, and its own task writes and reads it, so a caller that stalls holds up nobody. It goes
//! back only with its answer read: a call that is dropped or fails takes its connection with it.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use redis::{Cmd, RedisResult, Value};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::runtime::{Handle, Id};

use super::dial::{Dialer, Stream};
use crate::{lock, tuning};

/// The idle connections to one server.
#[derive(Default)]
pub(super) struct Directs {
    /// The one used last comes last.
    idle: Mutex<Vec<Direct>>,
    /// Set while a connection is being made, and left set if that fails.
    dialled: Mutex<Option<Instant>>,
}

pub(super) struct Direct {
    stream: Box<dyn Stream>,
    /// Only this runtime learns when the stream can be read.
    runtime: Id,
    pub(super) last_used: Instant,
}

impl Directs {
    /// An idle connection of the calling runtime. If there is none, it starts to make one for a later call.
    pub(super) fn take(self: &Arc<Self>, dialer: &Dialer) -> Option<Direct> {
        let (runtime, now, mut idle) = (Handle::try_current().ok()?, Instant::now(), lock(&self.idle));
        idle.retain(|direct| now - direct.last_used < tuning::DIRECT_CONNECTION_IDLE);
        if let Some(index) = idle.iter().rposition(|direct| direct.runtime == runtime.id()) {
            return Some(Direct { last_used: now, ..idle.remove(index) });
        }
        drop(idle);
        let mut dialled = lock(&self.dialled);
        if dialled.is_none_or(|at| now - at > tuning::DIRECT_CONNECTION_RETRY) {
            *dialled = Some(now);
            let (this, dialer) = (self.clone(), dialer.clone());
            runtime.spawn(tokio::time::timeout(tuning::DIRECT_CONNECTION_IDLE, async move {
                if let Some(direct) = Direct::connect(&dialer).await {
                    this.put_back(direct);
                    lock(&this.dialled).take();
                }
            }));
        }
        None
    }

    pub(super) fn put_back(&self, direct: Direct) {
        let mut idle = lock(&self.idle);
        if idle.len() == tuning::DIRECT_CONNECTIONS {
            idle.remove(0);
        }
        idle.push(direct);
    }
}

impl Direct {
    async fn connect(dialer: &Dialer) -> Option<Direct> {
        let stream = dialer.stream().await.ok()?;
        let mut direct = Direct { stream, runtime: Handle::current().id(), last_used: Instant::now() };
        for command in dialer.login() {
            direct.send(&command).await.ok().filter(|answer| *answer == Value::Okay)?;
        }
        Some(direct)
    }

    pub(super) async fn send(&mut self, command: &Cmd) -> RedisResult<Value> {
        self.stream.write_all(&command.get_packed_command()).await?;
        self.stream.flush().await?;
        let mut reply = Vec::with_capacity(128);
        loop {
            let is_closed = self.stream.read_buf(&mut reply).await? == 0;
            match redis::parse_redis_value(&reply) {
                // The parser has come to the end of what has arrived.
                Err(cause) if cause.is_io_error() && !is_closed => {}
                answer => return answer,
            }
        }
    }
}
