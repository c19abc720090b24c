//! Which server is the primary for a key, as last heard.

use std::collections::HashMap;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use sequence_core::Result;

use super::address::Address;
use super::discover::{self, Shard};
use super::endpoint::{self, Access, Layout};
use super::fault::Fault;
use super::node::Node;
use crate::{RedisConfig, lock, tuning};

const LAST_SLOT: u16 = 16383;

enum Source {
    Single(Arc<Node>),
    Sentinel { master: String, sentinels: Vec<Arc<Node>> },
    Cluster { seeds: Vec<Address> },
}

pub(super) struct Topology {
    source: Source,
    access: Access,
    timeout: Duration,
    pub(super) links_made: Arc<AtomicU64>,
    view: Mutex<View>,
    /// When the last refresh began. Holding it is the right to refresh.
    refreshing: Arc<tokio::sync::Mutex<Option<Instant>>>,
}

#[derive(Default)]
struct View {
    /// First slot, last slot and primary, in order.
    slots: Vec<(u16, u16, Arc<Node>)>,
    nodes: HashMap<Address, Arc<Node>>,
    checked: Option<Instant>,
}

impl Topology {
    pub(super) fn new(config: &RedisConfig, timeout: Duration) -> Result<Arc<Topology>> {
        let (layout, access) = endpoint::read(config)?;
        let links_made = Arc::<AtomicU64>::default();
        let node = |dialer| Node::new(dialer, timeout, false, links_made.clone());
        let source = match layout {
            Layout::Single(dialer) => Source::Single(node(*dialer)?),
            Layout::Sentinel { master, sentinels } => {
                Source::Sentinel { master, sentinels: sentinels.into_iter().map(node).collect::<Result<_>>()? }
            }
            Layout::Cluster { seeds } => Source::Cluster { seeds },
        };
        Ok(Arc::new(Topology {
            source,
            access,
            timeout,
            links_made,
            view: Mutex::default(),
            refreshing: Arc::default(),
        }))
    }

    pub(super) fn single(&self) -> Option<&Arc<Node>> {
        match &self.source {
            Source::Single(node) => Some(node),
            _ => None,
        }
    }

    pub(super) fn is_cluster(&self) -> bool {
        matches!(self.source, Source::Cluster { .. })
    }

    pub(super) fn primary(self: &Arc<Self>, key: &str) -> Option<Arc<Node>> {
        if let Some(node) = self.single() {
            return Some(node.clone());
        }
        let slot = if self.is_cluster() { slot(key) } else { 0 };
        let mut view = lock(&self.view);
        if !self.is_cluster() && view.checked.is_some_and(|at| at.elapsed() > tuning::ASK_SENTINELS) {
            view.checked = Some(Instant::now());
            self.refresh_soon(None);
        }
        let (first, _, node) = view.slots.get(view.slots.partition_point(|(_, last, _)| *last < slot))?;
        (*first <= slot).then(|| node.clone())
    }

    /// Every primary once, in the order of their slots.
    pub(super) fn primaries(&self) -> Vec<Arc<Node>> {
        let mut primaries: Vec<_> = self.single().cloned().into_iter().collect();
        for (_, _, node) in &lock(&self.view).slots {
            if !primaries.iter().any(|known| Arc::ptr_eq(known, node)) {
                primaries.push(node.clone());
            }
        }
        primaries
    }

    pub(super) fn node(&self, address: &Address) -> Result<Arc<Node>, Fault> {
        let mut view = lock(&self.view);
        if let Some(node) = view.nodes.get(address) {
            return Ok(node.clone());
        }
        let node = self
            .access
            .dialer(address)
            .and_then(|dialer| Node::new(dialer, self.timeout, self.is_cluster(), self.links_made.clone()))
            .map_err(Fault::Fatal)?;
        view.nodes.insert(address.clone(), node.clone());
        Ok(node)
    }

    /// Starts a refresh in the background, unless one is under way. `hint` is the node to ask.
    pub(super) fn refresh_soon(self: &Arc<Self>, hint: Option<Address>) {
        if self.single().is_none()
            && let Ok(mut began) = self.refreshing.clone().try_lock_owned()
            && began.is_none_or(|began| began.elapsed() > tuning::BETWEEN_SEARCHES)
        {
            *began = Some(Instant::now());
            let this = self.clone();
            tokio::spawn(async move {
                if let Err(fault) = this.refresh(hint).await {
                    tracing::debug!(?fault, "the Redis primaries could not be looked up");
                }
                drop(began);
            });
        }
    }

    pub(super) async fn refresh(&self, hint: Option<Address>) -> Result<(), Fault> {
        let limit = tuning::search(self.timeout);
        let shards = match &self.source {
            Source::Single(_) => return Ok(()),
            Source::Sentinel { master, sentinels } => {
                vec![(0, LAST_SLOT, vec![discover::primary(sentinels, master, limit).await?])]
            }
            Source::Cluster { seeds } => {
                let asked = hint.map_or_else(|| self.some_members(seeds), |hint| vec![hint]);
                let asked: Result<Vec<_>, _> = asked.iter().map(|at| self.node(at)).collect();
                discover::shards(&asked?, limit).await?
            }
        };
        self.adopt(shards)
    }

    /// The seeds, whose names outlive any address, and a few of the nodes found since.
    fn some_members(&self, seeds: &[Address]) -> Vec<Address> {
        let mut found: Vec<_> = lock(&self.view).nodes.keys().filter(|at| !seeds.contains(at)).cloned().collect();
        fastrand::shuffle(&mut found);
        seeds.iter().cloned().chain(found.into_iter().take(4)).collect()
    }

    fn adopt(&self, mut shards: Vec<Shard>) -> Result<(), Fault> {
        shards.sort();
        let mut next = View { checked: Some(Instant::now()), ..View::default() };
        for (first, last, members) in shards {
            next.slots.push((first, last, self.node(&members[0])?));
            for address in members {
                let node = self.node(&address)?;
                next.nodes.insert(address, node);
            }
        }
        let mut view = lock(&self.view);
        for (_, _, node) in &next.slots {
            if !view.slots.is_empty() && !view.slots.iter().any(|(_, _, old)| Arc::ptr_eq(old, node)) {
                tracing::info!(primary = node.name, "Redis has a new primary");
            }
        }
        *view = next;
        Ok(())
    }

    pub(super) fn disconnect(&self) {
        let sentinels = match &self.source {
            Source::Sentinel { sentinels, .. } => &sentinels[..],
            _ => &[],
        };
        for node in lock(&self.view).nodes.values().chain(self.single()).chain(sentinels) {
            node.disconnect();
        }
    }
}

/// The cluster's slot for a key: the CRC of its `{hash tag}`, or of all of it.
fn slot(key: &str) -> u16 {
    let tag = key.split_once('{').and_then(|(_, rest)| rest.split_once('}')).map(|(tag, _)| tag);
    let hashed = tag.filter(|tag| !tag.is_empty()).unwrap_or(key);
    crc16::State::<crc16::XMODEM>::calculate(hashed.as_bytes()) & LAST_SLOT
}
