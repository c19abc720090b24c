//! One server: a multiplexed connection for commands that return at once, and a [`Writer`] for
//! those that wait to be confirmed.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use redis::aio::MultiplexedConnection;
use redis::{Cmd, Pipeline, Value};
use sequence_core::Result;

use super::dial::Dialer;
use super::direct::Directs;
use super::fault::Fault;
use super::reply::read;
use super::request::Request;
use super::writer::Writer;
use crate::{lock, tuning};

pub(crate) struct Node {
    /// The address, without credentials.
    pub(crate) name: String,
    pub(super) dialer: Dialer,
    timeout: Duration,
    link: Mutex<Option<Arc<Link>>>,
    connecting: tokio::sync::Mutex<()>,
    pub(super) writer: Arc<Writer>,
}

/// The connections to the server. They end together, so that all of them always lead to the same one.
pub(crate) struct Link {
    /// Random. A server that has restarted is reached by another link.
    pub(crate) id: u64,
    /// For every call. It lives on the background thread.
    shared: MultiplexedConnection,
    directs: Arc<Directs>,
}

/// A direct call that has no answer yet. If it is given up after a long silence, the other connections are
/// likely to be dead too, as when a firewall has forgotten them.
struct Unanswered<'a> {
    node: &'a Node,
    link: &'a Arc<Link>,
    since: Option<Instant>,
}

impl Drop for Unanswered<'_> {
    fn drop(&mut self) {
        if self.since.is_some_and(|since| since.elapsed() > tuning::suspect(self.node.timeout)) {
            self.node.drop_link(self.link);
        }
    }
}

impl Node {
    pub(super) fn new(dialer: Dialer, timeout: Duration) -> Result<Arc<Node>> {
        let (name, writer) = (dialer.name.clone(), Writer::new(dialer.clone(), timeout)?);
        Ok(Arc::new(Node {
            name,
            dialer,
            timeout,
            link: Mutex::default(),
            connecting: tokio::sync::Mutex::default(),
            writer,
        }))
    }

    pub(crate) async fn connection(&self) -> Result<Arc<Link>, Fault> {
        let current = || lock(&self.link).clone();
        if let Some(link) = current() {
            return Ok(link);
        }
        Box::pin(async {
            let _one_at_a_time = self.connecting.lock().await;
            if let Some(link) = current() {
                return Ok(link);
            }
            let link =
                Arc::new(Link { id: fastrand::u64(..), shared: self.dialer.connect().await?, directs: Arc::default() });
            Ok(lock(&self.link).insert(link).clone())
        })
        .await
    }

    /// Makes the next command connect afresh. Commands on their way keep the old connection.
    pub(super) fn disconnect(&self) {
        lock(&self.link).take();
        self.writer.close_idle();
    }

    /// Sends `request` once. `asking` follows a cluster's `ASK`.
    pub(crate) async fn send(&self, request: &Request, asking: bool) -> Result<Value, Fault> {
        let link = self.connection().await?;
        let answer = self.exchange(link.shared.clone(), request, asking).await;
        self.check_link(&link, &answer);
        answer
    }

    /// Sends `request` once over a connection that the calling task has to itself, if one is idle.
    pub(super) async fn send_directly(&self, request: &Request) -> Option<Result<Value, Fault>> {
        let link = lock(&self.link).clone()?;
        let mut direct = link.directs.take(&self.dialer)?;
        let mut unanswered = Unanswered { node: self, link: &link, since: Some(direct.last_used) };
        let answer = read(direct.send(&request.command).await, &self.name);
        unanswered.since.take();
        if !matches!(answer, Err(Fault::Unsure(_))) {
            link.directs.put_back(direct);
        }
        self.check_link(&link, &answer);
        Some(answer)
    }

    /// Drops a link that is broken. Behind one address there may now be another server, as after a DNS failover.
    fn check_link(&self, link: &Arc<Link>, answer: &Result<Value, Fault>) {
        let broken = match answer {
            Err(Fault::Unsure(_)) => true,
            Err(Fault::Refused(why)) => why.contains("READONLY"),
            _ => false,
        };
        if broken {
            self.drop_link(link);
        }
    }

    fn drop_link(&self, link: &Arc<Link>) {
        if lock(&self.link).take_if(|current| Arc::ptr_eq(current, link)).is_some() {
            self.writer.close_idle();
        }
    }

    async fn exchange(
        &self,
        mut connection: MultiplexedConnection,
        request: &Request,
        asking: bool,
    ) -> Result<Value, Fault> {
        match self.command(&mut connection, &request.command, asking).await {
            Err(Fault::NoScript) => Box::pin(self.command(&mut connection, &request.spelled_out(), asking)).await,
            answer => answer,
        }
    }

    async fn command(
        &self,
        connection: &mut MultiplexedConnection,
        command: &Cmd,
        asking: bool,
    ) -> Result<Value, Fault> {
        if !asking {
            return read(connection.send_packed_command(command).await, &self.name);
        }
        let mut both = Pipeline::new();
        both.cmd("ASKING").add_command(command.clone());
        let answers = Box::pin(connection.send_packed_commands(&both, 0, 2)).await;
        read(answers.map(|mut answers| answers.pop().unwrap_or_default()), &self.name)
    }
}
