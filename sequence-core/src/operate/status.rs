//! Lists counters, with how much room each has left.

use std::sync::Arc;

use super::Operator;
use crate::Result;
use crate::format::Extent;
use crate::report::{Query, Status};
use crate::store::RuleRecord;

impl Operator {
    pub(crate) async fn status(self: Arc<Self>, query: Query) -> Result<Status> {
        let mut status = Status::read(self.engine.store(), &query, &self.engine.clock).await?;
        let counters = status.counters.iter().map(|counter| (counter.kind, counter.name.clone())).collect();
        let modules = self.modules(counters, Default::default()).await?;
        for counter in &mut status.counters {
            modules[&counter.name].measure(counter);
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
