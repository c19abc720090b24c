//! The number that a draw would get, found by reading alone.

use std::sync::Arc;

use jiff::civil::DateTime;

use super::Operator;
use crate::engine::Ask;
use crate::engine::serial_id;
use crate::format::Spec;
use crate::{Result, deadline, lock};

impl Operator {
    /// It makes the checks of `opening`, so it is refused wherever a draw would be.
    pub(crate) async fn peek(self: Arc<Self>, spec: Arc<Spec>, module: String, at: DateTime) -> Result<i64> {
        let counter = self.engine.serial_counter(&spec, serial_id(&spec, &module, at));
        if let Some(next) = counter.block.peek(&lock(&counter.supply).unshown).filter(|_| spec.prefetch) {
            return Ok(next);
        }
        let (store, opener, timeout) = (self.engine.store(), self.engine.opener(), self.engine.timeout());
        let (identity, recorded) = tokio::try_join!(opener.identity.check(store), opener.read_module(store, &module))?;
        let ask = Ask { count: 1, dated: false };
        let mut draw = counter.draw(ask, deadline::after(timeout), timeout, &opener.configured);
        if let Some(rule) = recorded.rule() {
            draw.floor = draw.floor.max(spec.rule.floor_of(counter.period, &module, rule)?);
        }
        if let Err(refusal) = identity.check_new(&draw) {
            store.get(&counter.key).await?.ok_or(refusal)?;
        }
        store.peek(&draw).await
    }
}
