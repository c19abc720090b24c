//! One process's side of a lease: renewing it, losing it and handing it back.
//!
//! Any call here may be dropped, and any write may happen though it failed. So each visit starts
//! from what the store holds, and the word is granted only what a write has confirmed.

use std::sync::Arc;
use std::time::Duration;

use sequence_core::store::{Key, Kind, Record};
use sequence_core::{Clock, Error, Result, Store};
use tokio::time::Instant;

use super::claim::Rival;
use super::roster::{self, UNSETTLED};
use super::{max_ahead, namespace, token};
use crate::terms::Terms;
use crate::word::Word;

pub(super) struct Holder {
    pub(super) store: Arc<dyn Store>,
    pub(super) terms: Terms,
    pub(super) clock: Clock,
    word: Arc<Word>,
    /// Changes when a lease is lost, so that a record of ours that is no grant was never used.
    pub(super) owner: i64,
    pub(super) label: String,
    /// The worker id that was last written to, whatever came of it.
    pub(super) node: Option<u32>,
    pub(super) grant: Option<Grant>,
    pub(super) rival: Option<Rival>,
    /// Since the store was seen to forget, nothing up to this Unix millisecond is safe.
    pub(super) floor: i64,
    /// The Unix millisecond that the word had reached when it was last stopped.
    reached: i64,
}

/// A range of Unix milliseconds that the store has confirmed.
#[derive(Clone, Copy)]
pub(super) struct Grant {
    pub(super) node: u32,
    pub(super) base: i64,
    pub(super) until: i64,
    /// When to start the word; `None` once it runs.
    pub(super) starts: Option<Instant>,
}

pub(super) enum Progress {
    Serving,
    /// Visit again after `pause`.
    Waiting {
        pause: Duration,
        reason: Error,
    },
}

/// Two readings, in Unix milliseconds.
#[derive(Clone, Copy)]
pub(super) struct Now {
    pub(super) own: i64,
    /// The store's, or our own if it has none.
    pub(super) store: i64,
    /// When both had been read.
    pub(super) at: Instant,
}

impl Holder {
    pub(super) fn new(store: Arc<dyn Store>, terms: Terms, clock: Clock, word: Arc<Word>) -> Result<Self> {
        let host: String = gethostname::gethostname().to_string_lossy().chars().filter(|c| !c.is_control()).collect();
        let label = format!("{host} pid {}", std::process::id());
        let owner = token()?;
        Ok(Self { store, terms, clock, word, owner, label, node: None, grant: None, rival: None, floor: 0, reached: 0 })
    }

    /// Renews the lease, or claims one, and starts the word when its time has come.
    pub(super) async fn visit(&mut self) -> Result<Progress> {
        if let Some(grant) = self.grant {
            self.renew(grant).await?;
        }
        let grant = match self.grant {
            Some(grant) => grant,
            None => match self.claim().await? {
                Ok(grant) => *self.grant.insert(grant),
                Err(waiting) => return Ok(waiting),
            },
        };
        let Some(starts) = grant.starts else {
            return Ok(Progress::Serving);
        };
        let layout = self.terms.layout;
        let worker = layout.node_name(grant.node);
        let left = starts.saturating_duration_since(Instant::now());
        if !left.is_zero() {
            let reason = error!(
                Unavailable,
                "Snowflake worker {worker} waits {} ms, until no earlier holder can still be using it",
                left.as_millis() + 1
            );
            return Ok(Progress::Waiting { pause: left.min(self.lease() / 3), reason });
        }
        // Above the last id too, so that ids keep rising under a new worker id.
        let floor = self.terms.shape().end_of(layout.nearest_tick(grant.base.max(self.reached)), grant.node);
        self.word.start(floor, layout.nearest_tick(grant.until));
        self.grant = Some(Grant { starts: None, ..grant });
        tracing::info!(worker, "leased a Snowflake worker id");
        Ok(Progress::Serving)
    }

    async fn renew(&mut self, grant: Grant) -> Result<()> {
        let key = self.key(grant.node);
        loop {
            let found = self.store.get(&key).await?;
            let forgotten = found.as_ref().is_none_or(|found| found.high < grant.until);
            let Some(old) = found.filter(|found| found.owner == self.owner && !forgotten) else {
                return self.lose(grant, forgotten).await;
            };
            let now = self.now().await?;
            let mut until = self.until(now, old.base)?;
            if self.store.is_durable() {
                // Always a change, whatever the clocks do: a rival takes silence for a crash.
                until = until.max(old.high + 1);
            } else {
                namespace::agree(&*self.store, &self.terms.layout, &self.clock).await?;
                roster::enrol(&*self.store, grant.node, &self.clock).await?;
                until = until.max(old.high);
            }
            let new = Record::new(self.owner, old.base, until, &self.label);
            if self.store.compare_and_swap(&key, Some(&old), &new).await? {
                self.grant = Some(Grant { until, ..grant });
                self.word.extend(self.terms.layout.nearest_tick(until));
                return Ok(());
            }
            tokio::task::yield_now().await;
        }
    }

    /// The record is another's, or the store has `forgotten` what it confirmed.
    async fn lose(&mut self, grant: Grant, forgotten: bool) -> Result<()> {
        self.stop();
        // Until the last line the grant stands, so a failure here is found again on the next visit.
        if forgotten {
            self.floor = (self.now().await?.store + self.terms.lease).max(grant.until);
        }
        let worker = self.terms.layout.node_name(grant.node);
        tracing::warn!(worker, store_forgot = forgotten, "lost a Snowflake worker lease; claiming anew");
        self.owner = token()?;
        self.grant = None;
        Ok(())
    }

    /// Lowers the lease to the last millisecond used, and frees it.
    pub(super) async fn release(&mut self) -> Result<()> {
        self.stop();
        let Some(node) = self.node else {
            return Ok(());
        };
        let key = self.key(node);
        while let Some(old) = self.store.get(&key).await?.filter(|found| found.owner == self.owner) {
            let high = if old.base == UNSETTLED { old.high } else { old.base.max(self.reached) };
            if self.store.compare_and_swap(&key, Some(&old), &Record::new(0, old.base, high, &self.label)).await? {
                break;
            }
            tokio::task::yield_now().await;
        }
        Ok(())
    }

    fn stop(&mut self) {
        if let Some(last) = self.word.stop() {
            self.reached = self.millis_of(last);
        }
        // Should the record turn out to be ours after all, the word starts again.
        if let Some(grant) = &mut self.grant {
            grant.starts.get_or_insert_with(Instant::now);
        }
    }

    /// Ours is read first, so that a slow trip never makes it look ahead.
    pub(super) async fn now(&self) -> Result<Now> {
        let own = self.clock.now_millis();
        let store = self.store.now_millis().await?.unwrap_or(own);
        Ok(Now { own, store, at: Instant::now() })
    }

    /// Where a lease that begins above `base` should end.
    pub(super) fn until(&self, now: Now, base: i64) -> Result<i64> {
        let durable = self.store.is_durable();
        let (ahead, limit) = (now.own - now.store, max_ahead(&self.terms, durable));
        if ahead > limit {
            return Err(error!(
                ClockSkew,
                "this host's clock is {ahead} ms ahead of the store's, and more than {limit} ms would spoil \
                 a Snowflake worker id for others; set the clocks right"
            ));
        }
        if !durable {
            // By the store's clock alone, so that one can tell when a lost lease must have ended.
            return Ok((now.store + self.terms.lease).max(base));
        }
        let reached = self.word.last().map_or(self.reached, |last| self.millis_of(last));
        Ok(now.own.max(now.store).max(base).max(reached).saturating_add(self.terms.lease))
    }

    pub(super) fn key(&self, node: u32) -> Key {
        Key::new(Kind::Lease, &self.terms.layout.node_name(node), "")
    }

    pub(super) fn lease(&self) -> Duration {
        Duration::from_millis(self.terms.lease as u64)
    }

    fn millis_of(&self, id: u64) -> i64 {
        self.terms.layout.epoch + self.terms.shape().tick_of(id)
    }
}
