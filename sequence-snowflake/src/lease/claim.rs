//! Finding a worker id that is free, and taking the timestamps above its last holder's.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::try_join_all;
use sequence_core::store::Record;
use sequence_core::{Error, Result};
use tokio::time::Instant;

use super::roster;
use super::table::{Now, PENDING, Table, new_owner};
use crate::checked::NodeChoice;
use crate::generator::clock_behind;
use crate::tuning::{self, CLOCK_GRAIN, MAX_READS};

/// This process, as it appears in lease records.
pub(super) struct Claimant {
    table: Arc<Table>,
    /// Changes when a lease is lost. So if a claim finds a record with this owner, no id was made from it.
    owner: i64,
    /// The host and pid.
    label: String,
    /// The worker id whose record was last written to, whatever came of it.
    last_node: Option<u32>,
    /// After the store has forgotten leases, no Unix millisecond up to this one is safe.
    floor: i64,
    watch: Option<Watch>,
}

/// Someone else's lease on our fixed id, watched to tell a running holder from a crashed one.
struct Watch {
    record: Record,
    began: Instant,
    unchanged_since: Instant,
    is_running: bool,
}

pub(super) enum Claim {
    Granted(Grant),
    Waiting(Waiting),
}

/// The Unix milliseconds above `base` and up to `until`, confirmed by the store.
#[derive(Clone, Copy)]
pub(super) struct Grant {
    pub(super) node: u32,
    pub(super) base: i64,
    pub(super) until: i64,
    /// When ids may start; `None` once they have.
    pub(super) starts: Option<Instant>,
}

/// There are no ids yet; try again after `pause`.
pub(super) struct Waiting {
    pub(super) pause: Duration,
    pub(super) reason: Error,
}

impl Claimant {
    pub(super) fn new(table: Arc<Table>) -> Result<Self> {
        let host: String = gethostname::gethostname().to_string_lossy().chars().filter(|c| !c.is_control()).collect();
        let label = format!("{host} pid {}", std::process::id());
        Ok(Self { table, owner: new_owner()?, label, last_node: None, floor: 0, watch: None })
    }

    pub(super) fn owns(&self, record: &Record) -> bool {
        record.owner == self.owner
    }

    pub(super) fn record(&self, base: i64, until: i64) -> Record {
        Record::new(self.owner, base, until, &self.label)
    }

    pub(super) fn last_node(&self) -> Option<u32> {
        self.last_node
    }

    /// Makes every record written so far someone else's.
    pub(super) fn change_owner(&mut self) -> Result<()> {
        self.owner = new_owner()?;
        Ok(())
    }

    /// Makes later claims start above this Unix millisecond.
    pub(super) fn stay_above(&mut self, millis: i64) {
        self.floor = millis;
    }

    /// Claims a worker id for a process whose ids have reached the Unix millisecond `used`.
    pub(super) async fn claim(&mut self, used: i64) -> Result<Claim> {
        self.table.check_namespace().await?;
        match self.table.config.choice {
            NodeChoice::Fixed(node) => self.claim_fixed(node, used).await,
            NodeChoice::Lowest | NodeChoice::Highest => self.claim_any(used).await.map(Claim::Granted),
        }
    }

    async fn claim_fixed(&mut self, node: u32, used: i64) -> Result<Claim> {
        let (lease, max_rollback) = (self.table.config.lease_millis, self.table.config.max_rollback_millis);
        loop {
            let old = self.table.get(node).await?;
            let now = self.table.now().await?;
            if let Some(held) = old.as_ref().filter(|old| self.is_held_by_another(old, now))
                && let Some(waiting) = self.watch_holder(node, held)?
            {
                return Ok(Claim::Waiting(waiting));
            }
            let lead = self.base_after(old.as_ref(), now) - now.own;
            // Watching a holder may have taken a whole lease, which is all the waiting that opening may do.
            let can_wait = if self.watch.is_some() { tuning::wait_after_watching(lease) } else { lease };
            if lead > max_rollback + can_wait {
                return Err(clock_behind(lead, max_rollback));
            }
            if let Some(grant) = self.take(node, old, now, used).await? {
                self.watch = None;
                return Ok(Claim::Granted(grant));
            }
            tokio::task::yield_now().await;
        }
    }

    /// `None` once the record has stood still for a whole lease, whatever the clocks say.
    fn watch_holder(&mut self, node: u32, held: &Record) -> Result<Option<Waiting>> {
        let (config, now) = (&self.table.config, Instant::now());
        let (worker, holder, lease) = (config.layout.node_name(node), &held.label, config.lease_length());
        let first_sight = || Watch { record: held.clone(), began: now, unchanged_since: now, is_running: false };
        let watch = self.watch.get_or_insert_with(first_sight);
        if watch.record != *held {
            // A renewal shows a process that will stay. A new owner may be one of several short
            // commands taking turns, so that is waited for, up to one lease.
            watch.is_running |= watch.record.owner == held.owner || now >= watch.began + lease;
            (watch.record, watch.unchanged_since) = (held.clone(), now);
        }
        let left = lease.saturating_sub(now - watch.unchanged_since);
        if left.is_zero() {
            return Ok(None);
        }
        if watch.is_running {
            return Err(error!(
                Config,
                "Snowflake worker {worker} is held by {holder:?}, which is running; give each process its own \
                 sequence.snowflake.worker_id, or set it to auto"
            ));
        }
        let reason = error!(
            Unavailable,
            "Snowflake worker {worker} is held by {holder:?}; waiting up to {lease:?} for that lease to run out"
        );
        Ok(Some(Waiting { pause: left.min(tuning::watch_pause(lease)), reason }))
    }

    /// The id that we had, or else the first that is free.
    async fn claim_any(&mut self, used: i64) -> Result<Grant> {
        let (table, had) = (self.table.clone(), self.last_node);
        let mut nodes = had.into_iter().chain(table.config.nodes().filter(move |&node| Some(node) != had));
        // Free ids whose last holder has used our present millisecond, or later ones, are the last resort.
        let mut ahead_of_us = Vec::new();
        // The first id is usually free, so the reads start with one and double.
        let mut reads = 1;
        loop {
            let batch: Vec<_> = nodes.by_ref().take(reads).collect();
            if batch.is_empty() {
                break;
            }
            let records = try_join_all(batch.iter().map(|&node| table.get(node))).await?;
            let now = table.now().await?;
            for (node, old) in batch.into_iter().zip(records) {
                if old.as_ref().is_some_and(|old| self.is_held_by_another(old, now)) {
                    continue;
                }
                let base = self.base_after(old.as_ref(), now);
                if base >= now.own && base > self.floor {
                    ahead_of_us.push((base, node, old));
                } else if let Some(grant) = self.take(node, old, now, used).await? {
                    return Ok(grant);
                }
            }
            reads = (reads * 2).min(MAX_READS);
        }
        ahead_of_us.sort_by_key(|(base, ..)| *base);
        for (base, node, old) in ahead_of_us {
            let now = table.now().await?;
            if base - now.own > table.config.max_rollback_millis + table.config.lease_millis {
                return Err(clock_behind(base - now.own, table.config.max_rollback_millis));
            }
            if let Some(grant) = self.take(node, old, now, used).await? {
                return Ok(grant);
            }
        }
        Err(error!(
            Exhausted,
            "all {} Snowflake worker ids that these settings allow are leased; stop a holder (`sequence status` lists \
             them), widen sequence.snowflake.worker_range, or leave datacenter_id unset",
            table.config.nodes().count()
        ))
    }

    fn is_held_by_another(&self, record: &Record, now: Now) -> bool {
        record.owner != 0 && !self.owns(record) && record.high >= now.store
    }

    /// The last millisecond that earlier holders may have used, as far as the record tells.
    fn base_after(&self, old: Option<&Record>, now: Now) -> i64 {
        match old {
            None => now.own - 1,
            Some(old) if old.base == PENDING => now.own - 1,
            // A write of ours that happened though it failed. No id was made from it.
            Some(old) if self.owns(old) => old.base,
            Some(old) => old.high,
        }
    }

    /// Replaces `old` with a lease of ours. `None` if someone else got there first.
    async fn take(&mut self, node: u32, mut old: Option<Record>, mut now: Now, used: i64) -> Result<Option<Grant>> {
        self.last_node = Some(node);
        let table = &self.table;
        let lease = table.config.lease_millis;
        let mut base = self.base_after(old.as_ref(), now);
        // When, by the store's clock, no holder that the store has forgotten can still be at work.
        let mut others_done = self.floor;
        if !table.store.is_durable() {
            let may_be_forgotten = old.as_ref().is_none_or(|old| old.base == PENDING);
            if may_be_forgotten {
                // While this record stands, no one else is granted the id. So every lease on it that
                // was lost ends within one lease of a reading of the store's clock taken after this.
                let placeholder = self.record(PENDING, table.lease_end(now, 0, used)?);
                if !table.compare_and_swap(node, old.as_ref(), &placeholder).await? {
                    return Ok(None);
                }
                old = Some(placeholder);
                now = table.now().await?;
            }
            let unused_since = roster::register(table, node).await?;
            if may_be_forgotten {
                base = unused_since.unwrap_or(now.store) + lease;
            }
            others_done = others_done.max(base);
        }
        let base = base.max(self.floor);
        let until = table.lease_end(now, base, used)?;
        if !table.compare_and_swap(node, old.as_ref(), &self.record(base, until)).await? {
            return Ok(None);
        }
        // The range is ours already. The wait only keeps the times in ids true.
        let too_far_behind = base - now.own - table.config.max_rollback_millis;
        let catching_up = if too_far_behind > 0 { too_far_behind + CLOCK_GRAIN } else { 0 };
        let wait = (others_done - now.store).max(catching_up).clamp(0, lease);
        Ok(Some(Grant { node, base, until, starts: Some(now.at + Duration::from_millis(wait as u64)) }))
    }
}
