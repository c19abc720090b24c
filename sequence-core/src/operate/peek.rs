//! The number that a draw would get, found by reading alone.

use std::sync::Arc;

use super::Operator;
use crate::engine::{Aim, Ask, Order};
use crate::format::Spec;
use crate::store::{CounterRecord, Draw, Kind};
use crate::{Result, deadline, lock};

impl Operator {
    /// It makes the checks of `opening`, so it is refused wherever a draw would be.
    pub(crate) async fn peek(
        self: Arc<Self>,
        series: Option<Arc<Spec>>,
        module: String,
        prefix: String,
    ) -> Result<String> {
        let (engine, now) = (&*self.engine, self.engine.clock.now_millis());
        let (store, opener) = (engine.store(), engine.opener());
        let order = Order { series: series.as_ref(), prefix: &prefix, ..Order::of(Kind::Serial, &module, 1) };
        let aim = |versions| order.aim(engine.follows(&order, versions)?, &engine.specs.zone, now);
        if !engine.follower.has_definitions()
            && let Some(serial) = aim(None).ok().and_then(|aim| self.prefetched(&aim, &prefix))
        {
            return Ok(serial);
        }
        let (identity, found) = tokio::try_join!(opener.identity.check(store), opener.read_module(store, &module))?;
        let versions = self.definition_in(&module, found.rule())?;
        let aim = aim(versions.as_ref())?;
        if let Some(serial) = self.prefetched(&aim, &prefix) {
            return Ok(serial);
        }
        let mut draw = self.draw_of(&aim);
        draw.floor = draw.floor.max(aim.floor_under(found.rule())?);
        identity.limits.check_not_pruned(&draw.key)?;
        if identity.limits.are_set()
            && let Some(start) = identity.start_after_a_restore(store, &draw).await?
        {
            if aim.spec.gapless {
                identity.limits.check_gapless_may_start(&draw, found.rule().map(|it| it.notes).unwrap_or_default())?;
            }
            // A draw would first write the record, at this number.
            return Ok(aim.serial(&prefix, aim.first_given(draw.plan(Some(&CounterRecord::at(start))).answer?)));
        }
        if let Err(refusal) = identity.check_new(&draw) {
            store.get(&draw.key).await?.ok_or(refusal)?;
        }
        Ok(aim.serial(&prefix, aim.first_given(store.peek(&draw).await?)))
    }

    /// The draw of one number.
    fn draw_of(&self, aim: &Aim<'_>) -> Draw {
        let (ask, timeout) = (Ask { count: aim.id.step, dated: false }, self.engine.timeout());
        self.engine.counter(aim).draw(ask, deadline::after(timeout), timeout, &self.engine.opener().configured)
    }

    fn prefetched(&self, aim: &Aim<'_>, prefix: &str) -> Option<String> {
        let counter = self.engine.counter(aim);
        let next = counter.block.peek(&lock(&counter.supply).unshown).filter(|_| aim.spec.prefetch)?;
        Some(aim.serial(prefix, aim.first_given(next)))
    }
}
