//! Finding a worker id that is free, and taking the timestamps above its last holder's.

use std::time::Duration;

use futures_util::future::try_join_all;
use sequence_core::Result;
use sequence_core::store::Record;
use tokio::time::Instant;

use super::holder::{Grant, Holder, Now, Progress};
use super::namespace;
use super::roster::{self, UNSETTLED};
use crate::generator::behind;

/// The most records that are read at once.
const WIDEST_LOOK: usize = 32;

/// How many milliseconds a coarse wall clock may trail a timer by.
const CLOCK_GRAIN: i64 = 25;

/// Someone else's lease on our fixed id, watched to tell a live holder from a crashed one.
pub(super) struct Rival {
    record: Record,
    unchanged_since: Instant,
    seen_alive: bool,
}

impl Holder {
    /// A grant, or what to wait for first.
    pub(super) async fn claim(&mut self) -> Result<Result<Grant, Progress>> {
        namespace::agree(&*self.store, &self.terms.layout, &self.clock).await?;
        match self.terms.fixed {
            Some(node) => self.claim_fixed(node).await,
            None => self.claim_any().await.map(Ok),
        }
    }

    async fn claim_fixed(&mut self, node: u32) -> Result<Result<Grant, Progress>> {
        loop {
            let old = self.store.get(&self.key(node)).await?;
            let now = self.now().await?;
            if let Some(held) = old.as_ref().filter(|old| self.is_held(old, now))
                && let Some(waiting) = self.watch(node, held)?
            {
                return Ok(Err(waiting));
            }
            let lead = self.base_after(old.as_ref(), now) - now.own;
            // A rival was just watched for one lease, which is all the waiting that open may do.
            let can_wait = if self.rival.is_some() { self.terms.lease / 10 } else { self.terms.lease };
            if lead > self.terms.max_rollback + can_wait {
                return Err(behind(lead, self.terms.max_rollback));
            }
            if let Some(grant) = self.take(node, old, now).await? {
                self.rival = None;
                return Ok(Ok(grant));
            }
            tokio::task::yield_now().await;
        }
    }

    /// `None` once the rival has been silent for a whole lease, whatever the clocks say.
    fn watch(&mut self, node: u32, held: &Record) -> Result<Option<Progress>> {
        let (worker, holder, lease) = (self.terms.layout.node_name(node), &held.label, self.lease());
        let seen_alive = self.rival.is_some();
        self.rival.take_if(|rival| rival.record != *held);
        let rival = self.rival.get_or_insert_with(|| Rival {
            record: held.clone(),
            unchanged_since: Instant::now(),
            seen_alive,
        });
        let left = lease.saturating_sub(rival.unchanged_since.elapsed());
        if left.is_zero() {
            return Ok(None);
        }
        if rival.seen_alive {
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
        Ok(Some(Progress::Waiting { pause: left.min(lease / 20).min(Duration::from_millis(250)), reason }))
    }

    /// The id that we had, or else the lowest that is free.
    async fn claim_any(&mut self) -> Result<Grant> {
        let had = self.node;
        let mut nodes = had.into_iter().chain(self.terms.nodes().filter(move |&node| Some(node) != had));
        // Free ids whose last holder has used our present millisecond, or later ones, are the last resort.
        let mut ahead = Vec::new();
        let mut width = 1;
        loop {
            let batch: Vec<_> = nodes.by_ref().take(width).map(|node| (node, self.key(node))).collect();
            if batch.is_empty() {
                break;
            }
            let records = try_join_all(batch.iter().map(|(_, key)| self.store.get(key))).await?;
            let now = self.now().await?;
            for ((node, _), old) in batch.into_iter().zip(records) {
                if old.as_ref().is_some_and(|old| self.is_held(old, now)) {
                    continue;
                }
                let base = self.base_after(old.as_ref(), now);
                if base >= now.own && base > self.floor {
                    ahead.push((base, node, old));
                } else if let Some(grant) = self.take(node, old, now).await? {
                    return Ok(grant);
                }
            }
            width = (width * 2).min(WIDEST_LOOK);
        }
        ahead.sort_by_key(|(base, ..)| *base);
        for (base, node, old) in ahead {
            let now = self.now().await?;
            if base - now.own > self.terms.max_rollback + self.terms.lease {
                return Err(behind(base - now.own, self.terms.max_rollback));
            }
            if let Some(grant) = self.take(node, old, now).await? {
                return Ok(grant);
            }
        }
        Err(error!(
            Exhausted,
            "all {} Snowflake worker ids that these settings allow are leased; stop a holder (`sequence status` lists \
             them), widen sequence.snowflake.worker_range, or leave datacenter_id unset",
            self.terms.nodes().count()
        ))
    }

    fn is_held(&self, record: &Record, now: Now) -> bool {
        record.owner != 0 && record.owner != self.owner && record.high >= now.store
    }

    /// The last millisecond that the record leaves to earlier holders, as far as it tells.
    fn base_after(&self, old: Option<&Record>, now: Now) -> i64 {
        match old {
            None => now.own - 1,
            Some(old) if old.base == UNSETTLED => now.own - 1,
            // A write of ours that happened though it failed. Nothing was made from it.
            Some(old) if old.owner == self.owner => old.base,
            Some(old) => old.high,
        }
    }

    /// Replaces `old`. `None` if someone else got there first.
    async fn take(&mut self, node: u32, mut old: Option<Record>, mut now: Now) -> Result<Option<Grant>> {
        let (key, lease) = (self.key(node), self.terms.lease);
        let mut base = self.base_after(old.as_ref(), now);
        let mut quiet_from = self.floor;
        self.node = Some(node);
        if !self.store.is_durable() {
            let unknown = old.as_ref().is_none_or(|old| old.base == UNSETTLED);
            if unknown {
                // While this record stands no one else is granted anything, so a reading of
                // the store's clock taken after it bounds every lease that was lost.
                let stake = Record::new(self.owner, UNSETTLED, self.until(now, 0)?, &self.label);
                if !self.store.compare_and_swap(&key, old.as_ref(), &stake).await? {
                    return Ok(None);
                }
                old = Some(stake);
                now = self.now().await?;
            }
            let never_used_since = roster::enrol(&*self.store, node, &self.clock).await?;
            if unknown {
                base = never_used_since.unwrap_or(now.store) + lease;
            }
            quiet_from = quiet_from.max(base);
        }
        let base = base.max(self.floor);
        let until = self.until(now, base)?;
        let new = Record::new(self.owner, base, until, &self.label);
        if !self.store.compare_and_swap(&key, old.as_ref(), &new).await? {
            return Ok(None);
        }
        // The range is ours already. The wait keeps the times in ids true.
        let too_far_behind = base - now.own - self.terms.max_rollback;
        let catching_up = if too_far_behind > 0 { too_far_behind + CLOCK_GRAIN } else { 0 };
        let wait = (quiet_from - now.store).max(catching_up).clamp(0, lease);
        Ok(Some(Grant { node, base, until, starts: Some(now.at + Duration::from_millis(wait as u64)) }))
    }
}
