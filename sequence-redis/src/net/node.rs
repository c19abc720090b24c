//! One server: a multiplexed connection for commands that return at once, and a [`Writer`] for
//! those that wait to be confirmed.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use redis::Value;
use redis::aio::MultiplexedConnection;
use sequence_core::Result;
use tokio::sync::{mpsc, oneshot};

use super::bundle::{Bundle, Call};
use super::dial::Dialer;
use super::direct::Directs;
use super::fault::Fault;
use super::reply::read;
use super::request::Request;
use super::writer::Writer;
use crate::{lock, tuning};

type Queued = Call<oneshot::Sender<Result<Value, Fault>>>;

pub(crate) struct Node {
    /// The address, without credentials.
    pub(crate) name: String,
    pub(super) dialer: Dialer,
    timeout: Duration,
    is_cluster: bool,
    link: Mutex<Option<Arc<Link>>>,
    connecting: tokio::sync::Mutex<()>,
    pub(super) writer: Arc<Writer>,
    /// How many links all the nodes of a store have made.
    links_made: Arc<AtomicU64>,
}

/// The connections to the server. They end together, so that all of them always lead to the same one.
pub(crate) struct Link {
    /// Random. A server that has restarted is reached by another link.
    pub(crate) id: u64,
    /// Leads to the connection that all calls share, which lives on the background thread.
    queue: mpsc::UnboundedSender<Queued>,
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
    pub(super) fn new(
        dialer: Dialer,
        timeout: Duration,
        is_cluster: bool,
        links_made: Arc<AtomicU64>,
    ) -> Result<Arc<Node>> {
        let (name, writer) = (dialer.name.clone(), Writer::new(dialer.clone(), timeout, is_cluster)?);
        Ok(Arc::new(Node {
            name,
            dialer,
            timeout,
            is_cluster,
            link: Mutex::default(),
            connecting: tokio::sync::Mutex::default(),
            writer,
            links_made,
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
            let (queue, queued) = mpsc::unbounded_channel();
            tokio::spawn(send_queued(queued, self.dialer.connect().await?, self.name.clone(), self.is_cluster));
            self.links_made.fetch_add(1, Ordering::Release);
            let link = Arc::new(Link { id: fastrand::u64(..), queue, directs: Arc::default() });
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
        let exchange = async |request| {
            let (caller, answer) = oneshot::channel();
            let _ = link.queue.send(Call { request, asking, caller });
            answer.await.unwrap_or_else(|_| Err(Fault::Unsure(format!("{}: the connection has ended", self.name))))
        };
        let answer = match exchange(request.clone()).await {
            Err(Fault::NoScript) => exchange(request.spelled_out()).await,
            answer => answer,
        };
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
}

/// Sends what is in the queue as one pipeline, and does not wait for the one before. It ends with its [`Link`].
async fn send_queued(
    mut queue: mpsc::UnboundedReceiver<Queued>,
    connection: MultiplexedConnection,
    server: String,
    is_cluster: bool,
) {
    let send = async |calls: Vec<Queued>| {
        let (pipeline, bundle) = Bundle::pack(calls, is_cluster);
        match connection.clone().send_packed_commands(&pipeline, 0, pipeline.len()).await {
            Ok(answers) => {
                for (caller, answer) in bundle.unpack(&mut answers.into_iter()) {
                    let _ = caller.send(read(Ok(answer), &server));
                }
            }
            Err(cause) => bundle.callers().for_each(|caller| drop(caller.send(Err(Fault::of(&cause, &server))))),
        }
    };
    let (mut calls, mut on_their_way) = (Vec::new(), FuturesUnordered::new());
    loop {
        tokio::select! {
            biased;
            Some(()) = on_their_way.next() => {}
            count = queue.recv_many(&mut calls, tuning::KEYS_IN_A_SCRIPT) => match count {
                0 => return,
                _ => on_their_way.push(send(std::mem::take(&mut calls))),
            },
        }
    }
}
