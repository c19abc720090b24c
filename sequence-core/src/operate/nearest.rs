//! Finds the module that a mistyped serial was most likely meant for.

use std::sync::Arc;

use super::{Names, Operator};
use crate::Result;
use crate::store::{Kind, Pages, RuleRecord};

impl Operator {
    pub(crate) async fn nearest_module(self: Arc<Self>, serial: String, names: Names) -> Result<Option<String>> {
        // A single character in common, such as a hyphen, says nothing.
        let (mut nearest, mut best) = (None, (false, 1));
        let mut compare = |name: &str, recorded: Option<RuleRecord>| {
            let nearness = self.module(name, recorded.as_ref()).spec.template.nearness(name, serial.trim());
            if names.holds(name) && nearness > best {
                (nearest, best) = (Some(name.to_owned()), nearness);
            }
        };
        let mut pages = Pages::of(self.engine.store(), &names.prefix, self.engine.timeout());
        while let Some(entries) = pages.next().await? {
            for entry in entries.into_iter().filter(|entry| entry.key.kind() == Kind::Rule) {
                compare(entry.key.name(), Some(RuleRecord::read(entry.record)));
            }
        }
        self.sections.values().for_each(|name| compare(name, None));
        Ok(nearest)
    }
}
