//! Sends a command until the primary of its key has answered.

use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use redis::Value;
use sequence_core::Result;

use super::confirm::Policy;
use super::fault::Fault;
use super::info::Info;
use super::node::Node;
use super::proxy;
use super::request::Request;
use super::timing::{back_off, within};
use super::topology::Topology;
use super::writer::{Checks, Written};
use crate::{RedisConfig, error, tuning};

#[derive(Clone)]
pub(crate) struct Router {
    topology: Arc<Topology>,
    policy: Policy,
}

#[derive(Clone, Copy, PartialEq)]
enum Delivery {
    /// Harmless to run twice.
    Repeatable,
    /// Runs at most once, and is confirmed.
    Confirmed,
}

impl Router {
    pub(crate) async fn connect(config: &RedisConfig, timeout: Duration) -> Result<Router> {
        let topology = Topology::new(config, timeout)?;
        match topology.single() {
            Some(node) => drop(within(tuning::call(timeout), &node.name, node.connection()).await?),
            None => topology.refresh(None).await?,
        }
        Ok(Router { topology, policy: Policy { min_replicas: config.min_replicas as usize, timeout } })
    }

    pub(crate) fn is_cluster(&self) -> bool {
        self.topology.is_cluster()
    }

    /// Whether Sentinel or Cluster may promote a replica.
    pub(crate) fn fails_over(&self) -> bool {
        self.topology.single().is_none()
    }

    pub(crate) fn connections_made(&self) -> u64 {
        self.topology.links_made.load(std::sync::atomic::Ordering::Acquire)
    }

    pub(crate) fn min_replicas(&self) -> usize {
        self.policy.min_replicas
    }

    pub(crate) fn primaries(&self) -> Vec<Arc<Node>> {
        self.topology.primaries()
    }

    /// Asks the Sentinels or the cluster which servers are the primaries now.
    pub(crate) async fn find_primaries(&self) -> Result<Vec<Arc<Node>>, Fault> {
        self.topology.refresh(None).await.map(|()| self.primaries())
    }

    pub(crate) fn serves(&self, node: &Arc<Node>, key: &str) -> bool {
        self.topology.primary(key).is_some_and(|primary| Arc::ptr_eq(&primary, node))
    }

    pub(crate) fn timeout(&self) -> Duration {
        self.policy.timeout
    }

    /// The deadline of a call that starts now.
    pub(crate) fn deadline(&self) -> Instant {
        Instant::now() + tuning::call(self.policy.timeout)
    }

    pub(crate) fn disconnect(&self) {
        self.topology.disconnect();
    }

    /// Sends `request` to the primary of `key`, once.
    pub(crate) async fn try_once(&self, key: &str, request: &Request, deadline: Instant) -> Result<Value, Fault> {
        let node = self.primary(key)?;
        self.watch(key, &node, self.patience(deadline), node.send(request, false)).await
    }

    /// Like [`try_once`](Self::try_once), over a connection of the calling task's own. Only for a
    /// single server, since looking for a primary is work that other calls wait for.
    pub(crate) async fn try_directly(&self, request: &Request) -> Option<Result<Value, Fault>> {
        self.topology.single()?.send_directly(request).await
    }

    /// Sends `request` until it is answered. It may run more than once.
    pub(crate) async fn call(&self, key: &str, request: &Request, deadline: Instant) -> Result<Value, Fault> {
        self.call_noting_losses(key, request, deadline, &|| ()).await
    }

    /// Also calls `lost` for each try that may have run, and was not answered.
    pub(crate) async fn call_noting_losses(
        &self,
        key: &str,
        request: &Request,
        deadline: Instant,
        lost: &(dyn Fn() + Sync),
    ) -> Result<Value, Fault> {
        let send = |node: Arc<Node>, asking| async move {
            let answer = self.watch(key, &node, self.patience(deadline), node.send(request, asking)).await;
            if let Err(Fault::Unsure(_)) = answer {
                lost();
            }
            answer
        };
        self.deliver(key, deadline, Delivery::Repeatable, send).await
    }

    /// Runs a script at most once. Unless that answers 0, for no write, it waits until the write is safe.
    /// `checks` follow it in the same round trip, so their keys must be on the same server.
    pub(crate) async fn write(&self, key: &str, request: Request, checks: &Checks) -> Result<Written, Fault> {
        let (request, deadline) = (&request, self.deadline());
        let write = |node: Arc<Node>, asking| async move {
            let written = node.writer.write(request.clone(), asking, checks.clone(), self.policy);
            self.watch(key, &node, deadline, written).await
        };
        let written = self.deliver(key, deadline, Delivery::Confirmed, write).await;
        written.map_err(|fault| match fault {
            Fault::Unsure(why) => Fault::Unsure(self.replica_trouble(key).unwrap_or(why)),
            other => other,
        })
    }

    /// Gets a connection ready for a write to `key`, so that the write takes one round trip.
    pub(crate) fn expect_write(&self, key: &str) {
        if let Some(node) = self.topology.primary(key) {
            node.writer.prepare(self.policy);
        }
    }

    /// Which replicas keep writes to `key` waiting just now, and what to do about it.
    pub(crate) fn replica_trouble(&self, key: &str) -> Option<String> {
        self.topology.primary(key)?.writer.confirmer.trouble()
    }

    /// Whether writes to `key` wait for a sync that comes only once a second.
    pub(crate) fn syncs_each_second(&self, key: &str) -> bool {
        self.topology.primary(key).is_some_and(|node| node.writer.confirmer.syncs_each_second())
    }

    /// Like [`ask`](Self::ask), for a command that answers text. It is empty if the server denies the command.
    pub(crate) async fn ask_text(&self, node: &Node, command: &str, about: &str) -> Result<Info, Fault> {
        match self.ask(node, &Request::new(command).arg(about)).await {
            Err(Fault::Denied(_)) => Ok(Info::default()),
            answer => answer.map(Info::read),
        }
    }

    /// Sends a command that has no key to one server. It may run twice.
    pub(crate) async fn ask(&self, node: &Node, request: &Request) -> Result<Value, Fault> {
        let send = || node.send(request, false);
        let asked = async {
            // An idle connection may have been closed, or silently dropped on the way.
            match within(tuning::one_try(self.policy.timeout), &node.name, send()).await {
                Err(Fault::Unsure(_)) => node.disconnect(),
                answer => return answer,
            }
            match send().await {
                Err(fault @ Fault::Unsure(_)) => Err(proxy::diagnose(&node.dialer).await.unwrap_or(fault)),
                answer => answer,
            }
        };
        within(tuning::call(self.policy.timeout), &node.name, asked).await.inspect_err(|fault| {
            if let Fault::Unsure(_) | Fault::Refused(_) = fault {
                node.disconnect();
                self.topology.refresh_soon(None);
            }
        })
    }

    fn primary(&self, key: &str) -> Result<Arc<Node>, Fault> {
        self.topology.primary(key).ok_or_else(|| Fault::Refused("no primary serves the key".to_owned()))
    }

    fn patience(&self, deadline: Instant) -> Instant {
        deadline.min(Instant::now() + tuning::one_try(self.policy.timeout))
    }

    /// Follows redirects and tries again. `attempt` gets the server, and whether an `ASK` led there.
    async fn deliver<T, F: Future<Output = Result<T, Fault>>>(
        &self,
        key: &str,
        deadline: Instant,
        delivery: Delivery,
        attempt: impl Fn(Arc<Node>, bool) -> F,
    ) -> Result<T, Fault> {
        let mut redirect = None;
        let mut pause = Duration::ZERO;
        loop {
            let (node, asking) = match redirect.take() {
                Some((address, asking)) => (self.topology.node(&address), asking),
                None => (self.primary(key), false),
            };
            let fault = match async { attempt(node?, asking).await }.await {
                Ok(value) => return Ok(value),
                Err(fault) => fault,
            };
            match &fault {
                Fault::Elsewhere { .. } if !self.is_cluster() => {
                    let hint = "this Redis is part of a cluster; name it in sequence.redis.cluster.nodes, not in url";
                    return Err(Fault::Fatal(error!(Config, "{hint}")));
                }
                Fault::Elsewhere { to, ask } => {
                    if !ask {
                        self.topology.refresh_soon(Some(to.clone()));
                    }
                    redirect = Some((to.clone(), *ask));
                }
                Fault::Refused(_) | Fault::Unsure(_) => self.topology.refresh_soon(None),
                Fault::NoScript => {}
                _ => return Err(fault),
            }
            let may_have_run = delivery == Delivery::Confirmed && matches!(fault, Fault::Unsure(_));
            if may_have_run || !back_off(&mut pause, deadline).await {
                return Err(fault);
            }
        }
    }

    /// Waits for `sent`, but not past `limit`, nor once `key` has another primary.
    async fn watch<T>(
        &self,
        key: &str,
        node: &Arc<Node>,
        limit: Instant,
        sent: impl Future<Output = Result<T, Fault>>,
    ) -> Result<T, Fault> {
        let mut sent = pin!(sent);
        let mut first_look = true;
        loop {
            if let Ok(answer) =
                tokio::time::timeout_at(limit.min(Instant::now() + tuning::LOOK_AROUND).into(), &mut sent).await
            {
                return answer;
            }
            let replaced = !first_look && self.topology.primary(key).is_some_and(|now| !Arc::ptr_eq(&now, node));
            if replaced || Instant::now() >= limit {
                node.disconnect();
                return Err(Fault::Unsure(format!("{}: no answer in time", node.name)));
            }
            first_look = false;
            self.topology.refresh_soon(None);
        }
    }
}
