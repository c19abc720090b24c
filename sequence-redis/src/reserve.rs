//! Step two of the protocol: recording a block in the ledger before Redis may serve it.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use sequence_core::store::{Draw, Identity, Key};
use sequence_core::{Result, Store};

use crate::net::decode;
use crate::scripts::LIFT;
use crate::sizing::block_size;
use crate::store::Shared;
use crate::{binding, lock, names};

/// A counter that needs a block, as `take.lua` describes it.
#[derive(Debug, Default)]
pub(crate) struct Shortfall {
    pub(crate) epoch: i64,
    pub(crate) next: i64,
    pub(crate) end: i64,
    /// Redis's own high-water mark.
    pub(crate) mark: i64,
    /// The server's clock.
    pub(crate) now: i64,
    /// The server's clock, and `next`, when the current block was installed.
    pub(crate) installed_at: i64,
    pub(crate) installed_from: i64,
}

/// The numbers `base + 1 ..= high`, which only `epoch` may serve.
pub(crate) struct Block {
    pub(crate) epoch: i64,
    pub(crate) base: i64,
    pub(crate) high: i64,
}

impl Shared {
    pub(crate) async fn reserve(self: &Arc<Self>, draw: &Draw, shortfall: &Shortfall) -> Result<Block> {
        let (records, key, started) = (self.records(), &draw.key, Instant::now());
        let size = block_size(shortfall, draw.count, draw.limit, lock(&self.pace).horizon(started));
        let mut draw = draw.clone();
        draw.seen = Some(draw.seen.unwrap_or(-1).max(shortfall.end));
        if self.ledger.is_some() {
            // What Redis served before it had this ledger.
            draw.floor = draw.floor.max(shortfall.mark);
            self.check_binding(draw.deadline).await?;
        }
        loop {
            let old = records.get(key).await.map_err(|error| self.blame(error))?;
            if old.is_none() {
                self.vouch(&draw, shortfall.now).await?;
            }
            let plan = draw.plan_block(old.as_ref(), shortfall.epoch, shortfall.end, size);
            if let Some(new) = &plan.write
                && !records.compare_and_swap(key, old.as_ref(), new).await.map_err(|error| self.blame(error))?
            {
                continue;
            }
            return match (plan.answer, plan.write) {
                (Ok(_), Some(new)) => {
                    lock(&self.pace).took = started.elapsed();
                    Ok(Block { epoch: shortfall.epoch, base: new.base, high: new.high })
                }
                (answer, marked) => {
                    // The alarm must reach callers that the installed block would still serve.
                    if marked.is_some() {
                        self.lift(key, None).await?;
                    }
                    Err(answer.err().unwrap_or_else(crate::net::unreadable))
                }
            };
        }
    }

    /// Refuses to start a past period that Redis may have known and dropped, or that Java numbered.
    pub(crate) async fn vouch(&self, draw: &Draw, now: i64) -> Result<()> {
        if draw.span.as_ref().is_none_or(|span| span.end > now) {
            return Ok(());
        }
        if self.ledger.is_none() && names::earliest_expiry(&draw.key).is_some_and(|expiry| expiry <= now) {
            return draw.check_new(now);
        }
        // Read afresh: a flush, or a Java key found, moves it.
        let since = Identity::of(self.records(), &self.clock).await?.since;
        draw.check_new(self.java_may_have_counted_until(draw, since, now).await?)
    }

    /// Puts the ledger's id back after a flush, or finds that another ledger got there first.
    pub(crate) async fn check_binding(self: &Arc<Self>, deadline: Instant) -> Result<()> {
        if binding::check(&self.rows, &self.ledger_id, deadline).await? && !self.copying.swap(true, Relaxed) {
            let this = self.clone();
            tokio::spawn(async move {
                if let Err(error) = binding::copy_to(this.records(), &this.rows, &this.clock).await {
                    tracing::warn!(%error, "Redis's own rows are not yet copied to the ledger");
                }
                this.copying.store(false, Relaxed);
            });
        }
        Ok(())
    }

    pub(crate) async fn raise(&self, key: &Key, number: i64) -> Result<i64> {
        let records = self.records();
        let covered = records.get(key).await?.is_some_and(|old| old.owner >= 0 && old.high >= number);
        let stands = records.raise(key, number).await?;
        if covered && self.ledger.is_none() {
            // The row may be an earlier try's, which no replica confirmed. Writing it again does.
            while let Some(row) = self.rows.get(key).await?
                && !self.rows.compare_and_swap(key, Some(&row), &row).await?
            {}
        }
        Ok(self.lift(key, covered.then_some(number)).await?.unwrap_or(stands))
    }

    /// Skips to `number` within the installed block, or else ends the block's epoch.
    async fn lift(&self, key: &Key, number: Option<i64>) -> Result<Option<i64>> {
        let (name, router) = (self.rows.names.of(key), &self.rows.router);
        let request = LIFT.on(&name).arg(number.map(|number| number.to_string()).unwrap_or_default());
        decode(router.call(&name, &request, router.deadline()).await?)
    }
}
