//! Lists counters, with how much room each has left.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use futures_util::future::try_join_all;

use super::Operator;
use crate::Result;
use crate::format::Extent;
use crate::report::{Query, Status};
use crate::store::rule;
use crate::store::{Kind, RuleRecord};

impl Operator {
    pub(crate) async fn status(self: Arc<Self>, query: Query) -> Result<Status> {
        let mut status = Status::read(self.engine.store(), &query, &self.engine.clock).await?;
        let serials = status.counters.iter().filter(|counter| counter.kind == Kind::Serial);
        let modules: HashSet<_> = serials.map(|counter| counter.name.clone()).collect();
        let this = &*self;
        let read = |name: String| async move {
            let is_configured = this.engine.opener().configured.contains(&name);
            let recorded = if is_configured { None } else { rule::read(this.engine.store(), &name).await? };
            let extent = this.serial_extent(&name, recorded.as_ref());
            Result::<_>::Ok((name, extent))
        };
        let extents: HashMap<_, _> = try_join_all(modules.into_iter().map(read)).await?.into_iter().collect();
        for counter in &mut status.counters {
            let Extent { first, capacity, limit } = match counter.kind {
                Kind::Serial => extents[&counter.name],
                _ => self.engine.spec_for_reading(&counter.name).extent(false),
            };
            counter.width_used = capacity.map(|capacity| counter.last.max(0) as f64 / capacity as f64);
            counter.left = (limit < i64::MAX).then(|| limit.saturating_sub(counter.last.max(first - 1)).max(0));
        }
        Ok(status)
    }

    /// By the module's own settings, or else by what its series has recorded, or else by the defaults if it has their rule.
    pub(super) fn serial_extent(&self, module: &str, recorded: Option<&RuleRecord>) -> Extent {
        let spec = self.engine.spec_for_reading(module);
        match recorded.filter(|_| !self.engine.opener().configured.contains(module)) {
            Some(RuleRecord { series: Some(note), .. }) => Extent::parse(note).unwrap_or(Extent::UNKNOWN),
            Some(recorded) if recorded.code != spec.rule.code => Extent::UNKNOWN,
            _ => spec.extent(true),
        }
    }
}
