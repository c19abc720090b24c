//! One counter's raise, as `raise` and `import` both plan it.

use crate::format::{Extent, Reach, Spec};
use crate::store::{Key, Kind, RuleRecord};

/// A raise whose counter has been found, and whose rule has been checked.
#[derive(Clone)]
pub(super) struct Lift {
    pub(super) key: Key,
    pub(super) number: i64,
    pub(super) extent: Extent,
    /// Another store has recorded the numbers up to this one, so they need no caution. -1 for none.
    pub(super) issued_elsewhere: i64,
    /// The part of `number` that was added to be safe.
    pub(super) margin: i64,
    pub(super) is_gapless: bool,
    /// Whether the module prints the number itself, in decimal.
    pub(super) is_decimal: bool,
    /// For a defined module: its version, and how far this takes that.
    pub(super) reach: Option<(u32, Reach)>,
    /// For a defined module: what a store without the definition may have printed from this counter.
    pub(super) printed_elsewhere: Option<Reach>,
}

impl Lift {
    pub(super) fn new(key: Key, number: i64, extent: Extent) -> Self {
        Self {
            key,
            number,
            extent,
            issued_elsewhere: -1,
            margin: 0,
            is_gapless: false,
            is_decimal: true,
            reach: None,
            printed_elsewhere: None,
        }
    }

    /// With what a module's settings, and the store's record of its rule, say of it.
    pub(super) fn under(self, spec: &Spec, recorded: Option<&RuleRecord>) -> Self {
        if self.key.kind() != Kind::Serial {
            return self;
        }
        let is_gapless = spec.gapless || recorded.is_some_and(|recorded| recorded.gapless);
        Self { is_gapless, is_decimal: recorded.map_or(spec.rule.is_decimal, RuleRecord::is_decimal), ..self }
    }

    /// A counter that stands below its period's `first` number goes on from there, and so does the margin.
    pub(super) fn with_margin(self, margin: i64, first: i64) -> Self {
        match margin {
            0 => self,
            _ => Self { number: self.number.max(first - 1).saturating_add(margin), margin, ..self },
        }
    }
}
