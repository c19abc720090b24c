//! Records a block, before Redis may serve it.

use std::sync::Mutex;
use std::time::Instant;

use sequence_core::Result;
use sequence_core::store::gaps::block_lost;
use sequence_core::store::{Draw, Identity, Plan};

use super::sizing::{Pace, block_size};
use super::take::{Block, Shortfall, Taker};
use crate::java::Adopter;
use crate::lock;
use crate::net::unreadable;
use crate::records::Records;

pub(super) struct Reserver {
    pub(super) records: Records,
    /// `None` if `adopt_java` is off.
    pub(super) java: Option<Adopter>,
    pub(super) pace: Mutex<Pace>,
}

impl Reserver {
    /// A block for the shortfall's epoch. Asking again gives the same one, so racing processes leave no gap.
    pub(super) async fn reserve(&self, taker: &Taker, draw: &Draw, shortfall: &Shortfall) -> Result<Block> {
        let started = Instant::now();
        let size = block_size(shortfall, draw.count, draw.limit, lock(&self.pace).horizon(started));
        let mut draw = draw.clone();
        draw.seen = Some(draw.seen.unwrap_or(-1).max(shortfall.end));
        draw.floor = draw.floor.max(self.records.floor_for(shortfall.mark));
        let module = async { if shortfall.end < 0 { self.records.confirm_module(&draw.key).await } else { Ok(()) } };
        let (plan, ..) = tokio::try_join!(self.record(&draw, shortfall, size), self.records.check_binding(), module)?;
        match (plan.answer, plan.write) {
            (Ok(_), Some(new)) => {
                lock(&self.pace).took = started.elapsed();
                Ok(Block { epoch: shortfall.epoch, base: new.base, high: new.high })
            }
            (Err(refusal), Some(_marked_as_lost)) => {
                // The alarm must reach callers that the installed block would still serve.
                taker.end_epoch(&draw.key).await?;
                Err(refusal)
            }
            (answer, None) => Err(answer.err().unwrap_or_else(unreadable)),
        }
    }

    /// Decides the block on the counter's record, and answers that plan once its write is done.
    async fn record(&self, draw: &Draw, shortfall: &Shortfall, size: i64) -> Result<Plan> {
        let store = self.records.store();
        // A counter that nobody here has heard of most likely has no record. If it has, the swap fails.
        let is_new = shortfall.mark < 0 && draw.seen < Some(0) && !has_ended(draw, shortfall.now);
        let mut old = if is_new { None } else { store.get(&draw.key).await? };
        loop {
            if old.is_none() && has_ended(draw, shortfall.now) {
                Box::pin(self.check_past_period(draw, shortfall.now)).await?;
            }
            let plan = draw.plan_block(old.as_ref(), shortfall.epoch, shortfall.end, size);
            match &plan.write {
                Some(new) if !store.compare_and_swap(&draw.key, old.as_ref(), new).await? => {
                    old = store.get(&draw.key).await?
                }
                _ => {
                    let replaced =
                        old.filter(|old| plan.answer.is_ok() && old.owner > 0 && old.owner != shortfall.epoch);
                    if let Some(lost) = replaced {
                        // It ends below the new block. How far it was served is lost with it.
                        block_lost(&draw.key, lost.base.max(draw.seen.unwrap_or(-1)).saturating_add(1)..=lost.high);
                    }
                    return Ok(plan);
                }
            }
        }
    }

    /// Refuses to start a past period that Redis may have known and dropped, or that Java numbered.
    pub(super) async fn check_past_period(&self, draw: &Draw, now: i64) -> Result<()> {
        if self.records.may_have_expired(&draw.key, now) {
            return draw.check_new(now);
        }
        // Read afresh: a flush, or a Java key found, moves it.
        let since = Identity::read(self.records.store()).await?.map_or(now, |identity| identity.since);
        draw.check_new(match &self.java {
            Some(java) => java.may_have_counted_until(draw, since, now).await?,
            None => since,
        })
    }

    /// The last number that Java nodes have issued of the draw's counter; -1 for none.
    pub(super) async fn java_floor(&self, draw: &Draw) -> Result<i64> {
        match &self.java {
            Some(java) => Ok(java.issued(draw).await?.unwrap_or(-1)),
            None => Ok(-1),
        }
    }
}

pub(super) fn has_ended(draw: &Draw, now: i64) -> bool {
    draw.span.as_ref().is_some_and(|span| span.end <= now)
}
