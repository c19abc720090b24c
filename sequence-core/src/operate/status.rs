//! Lists counters, with how much room each has left.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use futures_util::future::try_join_all;

use super::Operator;
use crate::Result;
use crate::format::Extent;
use crate::report::{CounterStatus, Query, Status};
use crate::store::rule;
use crate::store::{Kind, RuleRecord};

impl Operator {
    pub(crate) async fn status(self: Arc<Self>, query: Query) -> Result<Status> {
        let mut status = Status::read(self.engine.store(), &query, &self.engine.clock).await?;
        let (this, may_be_defined) = (&*self, self.engine.follower.has_definitions());
        let needs_record = |counter: &&CounterStatus| {
            may_be_defined || counter.kind == Kind::Serial && !self.engine.opener().configured.contains(&counter.name)
        };
        let names: HashSet<_> = status.counters.iter().filter(needs_record).map(|it| it.name.clone()).collect();
        let read = |name: String| async move { Result::<_>::Ok((rule::read(this.engine.store(), &name).await?, name)) };
        let records: HashMap<_, _> = try_join_all(names.into_iter().map(read))
            .await?
            .into_iter()
            .filter_map(|(it, name)| Some((name, it?)))
            .collect();
        for counter in &mut status.counters {
            let (name, recorded) = (&counter.name, records.get(&counter.name));
            let versions = recorded.and_then(|recorded| recorded.versions(name, &self.engine.specs).ok()?);
            let Extent { first, capacity, limit } = match (versions, counter.kind) {
                (Some(versions), kind) => versions.newest().extent(kind == Kind::Serial),
                (None, Kind::Serial) => self.serial_extent(name, recorded),
                (None, _) => self.engine.spec_for_reading(name).extent(false),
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
