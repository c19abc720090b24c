//! Reads definitions.

use std::sync::Arc;
use std::time::Instant;

use super::{Definition, Definitions, Operator};
use crate::format::Versions;
use crate::report::Query;
use crate::store::{Entry, Kind, RuleRecord, rule};
use crate::{Result, tuning};

impl Operator {
    /// The definition in a module's record, which must be settled.
    pub(super) fn definition_in(&self, module: &str, recorded: Option<&RuleRecord>) -> Result<Option<Versions>> {
        let Some(recorded) = recorded.filter(|recorded| recorded.version > 0) else { return Ok(None) };
        recorded.check_settled(module)?;
        let versions = recorded.versions(module, &self.engine.specs)?;
        Ok(versions.inspect(|versions| self.engine.follower.learn(module, recorded, versions)))
    }

    pub(crate) async fn definition(self: Arc<Self>, module: String) -> Result<Option<Definition>> {
        let recorded = rule::read(self.engine.store(), &module).await?;
        let Some(recorded) = recorded.filter(|recorded| recorded.version > 0) else { return Ok(None) };
        if !recorded.changing {
            self.definition_in(&module, Some(&recorded))?;
        }
        Ok(Definition::of(&module, recorded.history(&module)?, recorded.changing))
    }

    /// The counters between them don't count, so it reads on for a while if the page is not full.
    pub(crate) async fn definitions(self: Arc<Self>, mut query: Query) -> Result<Definitions> {
        let (mut modules, limit, began) = (Vec::new(), query.limit, Instant::now());
        loop {
            query.limit = limit - modules.len();
            let page = self.engine.store().scan(&query).await?;
            modules.extend(page.entries.into_iter().filter_map(newest_in));
            query.cursor = page.next;
            if query.cursor.is_none() || modules.len() >= limit || began.elapsed() > tuning::TIME_TO_FILL {
                modules.sort_by(|one: &Definition, other| one.name.cmp(&other.name));
                return Ok(Definitions { modules, next: query.cursor });
            }
        }
    }
}

fn newest_in(Entry { key, record, .. }: Entry) -> Option<Definition> {
    let recorded = Some(RuleRecord::read(record)).filter(|it| key.kind() == Kind::Rule && it.version > 0)?;
    let history = recorded.history(key.name()).inspect_err(|error| tracing::warn!("{error}")).ok()?;
    Some(Definition { earlier: Vec::new(), ..Definition::of(key.name(), history, recorded.changing)? })
}
