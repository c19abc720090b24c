//! One process's side of a lease: renewing it, losing it and handing it back.
//!
//! Any call here may be dropped, and any write may happen though it failed. So each refresh starts
//! from what the store holds, and ids are allowed only as far as a write has been confirmed.

use std::sync::Arc;

use sequence_core::Result;
use sequence_core::store::Record;
use tokio::time::Instant;

use super::claim::{Claim, Claimant, Grant, Waiting};
use super::roster;
use super::table::{PENDING, Table};
use super::timed::within;
use crate::last_id::LastId;
use crate::tuning;

pub(super) struct Holder {
    table: Arc<Table>,
    claimant: Claimant,
    last_id: Arc<LastId>,
    grant: Option<Grant>,
    /// The Unix millisecond that ids had reached when they were last stopped.
    stopped_at: i64,
}

/// The outcome of a refresh.
pub(super) enum Progress {
    /// Ids can be made.
    Serving,
    Waiting(Waiting),
}

impl Holder {
    pub(super) fn new(table: Arc<Table>, last_id: Arc<LastId>) -> Result<Self> {
        Ok(Self { claimant: Claimant::new(table.clone())?, table, last_id, grant: None, stopped_at: 0 })
    }

    /// Renews the lease or claims one, and starts the ids when their time has come.
    /// It ends even on a store where it loses every race.
    pub(super) async fn refresh(&mut self) -> Result<Progress> {
        within(self.table.config.timeout + self.table.config.lease_length(), async {
            if let Some(grant) = self.grant {
                self.renew(grant).await?;
            }
            let grant = match self.grant {
                Some(grant) => grant,
                None => match self.claimant.claim(self.stopped_at).await? {
                    Claim::Granted(grant) => *self.grant.insert(grant),
                    Claim::Waiting(waiting) => return Ok(Progress::Waiting(waiting)),
                },
            };
            Ok(self.start_when_due(grant))
        })
        .await
    }

    /// Lowers the lease to the last millisecond used, and frees it.
    pub(super) async fn release(&mut self) -> Result<()> {
        self.stop();
        let Some(node) = self.claimant.last_node() else {
            return Ok(());
        };
        while let Some(old) = self.table.get(node).await?.filter(|found| self.claimant.owns(found)) {
            let high = if old.base == PENDING { old.high } else { old.base.max(self.stopped_at) };
            let released = Record::new(0, old.base, high, &old.label);
            if self.table.compare_and_swap(node, Some(&old), &released).await? {
                break;
            }
            tokio::task::yield_now().await;
        }
        Ok(())
    }

    fn start_when_due(&mut self, grant: Grant) -> Progress {
        let Some(starts) = grant.starts else {
            return Progress::Serving;
        };
        let config = &self.table.config;
        let (layout, worker) = (config.layout, config.layout.node_name(grant.node));
        let left = starts.saturating_duration_since(Instant::now());
        if !left.is_zero() {
            let reason = error!(
                Unavailable,
                "Snowflake worker {worker} waits {} ms, until no earlier holder can still be using it",
                left.as_millis() + 1
            );
            return Progress::Waiting(Waiting {
                pause: left.min(tuning::renewal_interval(config.lease_length())),
                reason,
            });
        }
        // Above the last id too, so that ids keep rising under a new worker id.
        let floor = config.stepper().end_of(layout.nearest_tick(grant.base.max(self.stopped_at)), grant.node);
        self.last_id.start(floor, layout.nearest_tick(grant.until));
        self.grant = Some(Grant { starts: None, ..grant });
        tracing::info!(worker, "leased a Snowflake worker id");
        Progress::Serving
    }

    async fn renew(&mut self, grant: Grant) -> Result<()> {
        loop {
            let found = self.table.get(grant.node).await?;
            let store_forgot = found.as_ref().is_none_or(|found| found.high < grant.until);
            let Some(old) = found.filter(|found| self.claimant.owns(found) && !store_forgot) else {
                return self.lose(grant, store_forgot).await;
            };
            let now = self.table.now().await?;
            let used = self.last_id.get().map_or(self.stopped_at, |id| self.millis_of(id));
            let mut until = self.table.lease_end(now, old.base, used)?;
            if self.table.store.is_durable() {
                // Always a change, whatever the clocks do: a claimant takes silence for a crash.
                until = until.max(old.high + 1);
            } else {
                // The store may have lost the shared records and kept ours.
                self.table.check_namespace().await?;
                roster::register(&self.table, grant.node).await?;
                until = until.max(old.high);
            }
            if self.table.compare_and_swap(grant.node, Some(&old), &self.claimant.record(old.base, until)).await? {
                self.grant = Some(Grant { until, ..grant });
                self.last_id.extend(self.table.config.layout.nearest_tick(until));
                return Ok(());
            }
            tokio::task::yield_now().await;
        }
    }

    /// Gives up a grant whose record is another's, or is not what the store once confirmed.
    async fn lose(&mut self, grant: Grant, store_forgot: bool) -> Result<()> {
        self.stop();
        self.table.store.forget_confirmed();
        // The grant stands until the last line, so after a failure here the next refresh comes back.
        if store_forgot {
            let lost_leases_end = self.table.now().await?.store + self.table.config.lease_millis;
            self.claimant.stay_above(lost_leases_end.max(grant.until));
        }
        let worker = self.table.config.layout.node_name(grant.node);
        tracing::warn!(worker, store_forgot, "lost a Snowflake worker lease; claiming anew");
        self.claimant.change_owner()?;
        self.grant = None;
        Ok(())
    }

    fn stop(&mut self) {
        if let Some(last) = self.last_id.stop() {
            self.stopped_at = self.millis_of(last);
        }
        // Should the record turn out to be ours after all, the ids start again.
        if let Some(grant) = &mut self.grant {
            grant.starts.get_or_insert_with(Instant::now);
        }
    }

    fn millis_of(&self, id: u64) -> i64 {
        self.table.config.layout.epoch + self.table.config.stepper().tick_of(id)
    }
}
