//! Gets a command to the right primary before its deadline: one server, Sentinel or Cluster.
//!
//! The driver's own Sentinel and Cluster clients are not used. They hide which connection a
//! command went over, which `WAIT` depends on, and they resend commands unasked.

mod confirm;
mod discover;
mod endpoint;
mod fault;
mod info;
mod node;
mod topology;

use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use redis::{FromRedisValue, Value};
use sequence_core::Result;

use self::confirm::Policy;
pub(crate) use self::confirm::wait_is_denied;
pub(crate) use self::fault::Fault;
pub(crate) use self::info::Info;
pub(crate) use self::node::{Node, Request};
use self::topology::Topology;
use crate::{RedisConfig, error};

/// How often a command that is still unanswered checks whether its primary has been replaced.
const LOOK_AROUND: Duration = Duration::from_millis(250);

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
            Some(node) => drop(within(timeout.mul_f32(0.9), &node.name, node.connection()).await?),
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

    pub(crate) fn min_replicas(&self) -> usize {
        self.policy.min_replicas
    }

    pub(crate) fn primaries(&self) -> Vec<Arc<Node>> {
        self.topology.primaries()
    }

    /// The deadline of a call that starts now: before core's, so that callers hear the cause.
    pub(crate) fn deadline(&self) -> Instant {
        Instant::now() + self.policy.timeout.mul_f32(0.9)
    }

    pub(crate) fn disconnect(&self) {
        self.topology.disconnect();
    }

    /// Sends `request` to the primary of `key`, once.
    pub(crate) async fn try_once(&self, key: &str, request: &Request, deadline: Instant) -> Result<Value, Fault> {
        let node = self.primary(key)?;
        self.watch(key, &node, self.patience(deadline), node.send(request, false)).await
    }

    /// Sends `request` until it is answered. It may run more than once.
    pub(crate) async fn call(&self, key: &str, request: &Request, deadline: Instant) -> Result<Value, Fault> {
        self.deliver(key, request, deadline, Delivery::Repeatable).await
    }

    /// Runs a script that answers 1 if it wrote, at most once, and waits until the write is safe.
    pub(crate) async fn write(&self, key: &str, request: &Request, deadline: Instant) -> Result<Value, Fault> {
        self.deliver(key, request, deadline, Delivery::Confirmed).await
    }

    /// Sends a command that has no key to one server.
    pub(crate) async fn ask(&self, node: &Node, request: &Request) -> Result<Value, Fault> {
        let asked = async {
            match node.send(request, false).await {
                // The server may only have closed an idle connection.
                Err(Fault::Unsure(_)) => node.send(request, false).await,
                answer => answer,
            }
        };
        within(self.policy.timeout.mul_f32(0.9), &node.name, asked).await.inspect_err(|fault| {
            if let Fault::Unsure(_) | Fault::Refused(_) = fault {
                node.disconnect();
                self.topology.refresh_soon(None);
            }
        })
    }

    fn primary(&self, key: &str) -> Result<Arc<Node>, Fault> {
        self.topology.primary(key).ok_or_else(|| Fault::Refused("no primary serves the key".to_owned()))
    }

    /// A silent connection is given up early enough to leave time for a new one.
    fn patience(&self, deadline: Instant) -> Instant {
        deadline.min(Instant::now() + self.policy.timeout / 2)
    }

    async fn deliver(
        &self,
        key: &str,
        request: &Request,
        deadline: Instant,
        delivery: Delivery,
    ) -> Result<Value, Fault> {
        let mut redirect = None;
        let mut pause = Duration::ZERO;
        loop {
            let attempt = async {
                let (node, asking) = match redirect.take() {
                    Some((address, asking)) => (self.topology.node(&address)?, asking),
                    None => (self.primary(key)?, false),
                };
                match delivery {
                    Delivery::Repeatable => {
                        self.watch(key, &node, self.patience(deadline), node.send(request, asking)).await
                    }
                    Delivery::Confirmed => {
                        self.watch(key, &node, deadline, node.write(request, asking, self.policy)).await
                    }
                }
            };
            let fault = match attempt.await {
                Ok(value) => return Ok(value),
                Err(fault) => fault,
            };
            match &fault {
                Fault::Elsewhere { .. } if !self.is_cluster() => {
                    let hint = "this Redis is part of a cluster; name it in sequence.redis.cluster.nodes, not in url";
                    return Err(Fault::Fatal(error!(Config, "{hint}")));
                }
                Fault::Elsewhere { to, .. } if to.0.is_empty() => self.topology.refresh_soon(None),
                Fault::Elsewhere { to, ask } => {
                    if !ask {
                        self.topology.refresh_soon(Some(to.clone()));
                    }
                    redirect = Some((to.clone(), *ask));
                }
                Fault::Refused(_) | Fault::Unsure(_) => self.topology.refresh_soon(None),
                _ => return Err(fault),
            }
            let may_have_run = delivery == Delivery::Confirmed && matches!(fault, Fault::Unsure(_));
            if may_have_run || !back_off(&mut pause, deadline).await {
                return Err(fault);
            }
        }
    }

    /// Waits for `sent`, but not past `limit`, nor once `key` has another primary.
    async fn watch(
        &self,
        key: &str,
        node: &Arc<Node>,
        limit: Instant,
        sent: impl Future<Output = Result<Value, Fault>>,
    ) -> Result<Value, Fault> {
        let mut sent = pin!(sent);
        let mut first_look = true;
        loop {
            if let Ok(answer) = tokio::time::timeout_at(limit.min(Instant::now() + LOOK_AROUND).into(), &mut sent).await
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

/// Sleeps before another try, longer each time; `false` if the deadline leaves no room for one.
pub(crate) async fn back_off(pause: &mut Duration, deadline: Instant) -> bool {
    if Instant::now() + *pause * 2 >= deadline {
        return false;
    }
    if !pause.is_zero() {
        tokio::time::sleep(pause.mul_f32(0.5 + fastrand::f32())).await;
    }
    *pause = (*pause * 2).clamp(Duration::from_millis(2), Duration::from_millis(64));
    true
}

async fn within<T>(limit: Duration, server: &str, call: impl Future<Output = Result<T, Fault>>) -> Result<T, Fault> {
    tokio::time::timeout(limit, call)
        .await
        .unwrap_or_else(|_| Err(Fault::Unsure(format!("{server}: no answer in time"))))
}

pub(crate) fn decode<T: FromRedisValue>(reply: Value) -> Result<T> {
    redis::from_redis_value(reply).map_err(|_| unreadable())
}

pub(crate) fn unreadable() -> sequence_core::Error {
    error!(Unexpected, "Redis gave a reply that can't be read; check that nothing else writes under sequence.namespace")
}
