//! What [`define`](crate::Sequence::define) is asked, and what it and its companions answer.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::error::error;
use crate::format::History;
use crate::input::check_text;
use crate::setup::settings::squash;
use crate::{Result, Rules};

/// The rules to set in a module's definition. Those that it leaves out stay as they are.
///
/// ```
/// use sequence_core::{Change, Reset, Rules};
///
/// let from_code = Change::from(Rules::new().reset(Reset::Yearly)).continue_after(416);
/// let from_a_form = Change::new().set("reset", "yearly")?.continue_after(416);
/// assert_eq!(from_code, from_a_form);
/// # Ok::<(), sequence_core::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
#[must_use]
pub struct Change {
    /// `null` unsets a rule.
    rules: Map<String, Value>,
    pub(super) continue_after: Option<i64>,
    pub(super) if_version: Option<u32>,
    pub(super) is_dry_run: bool,
}

impl From<Rules> for Change {
    fn from(rules: Rules) -> Self {
        Self { rules: rules.to_map().into_iter().filter(|(_, value)| !value.is_null()).collect(), ..Self::new() }
    }
}

impl Change {
    /// A change that sets nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets a rule by its key and its text in settings, such as `reset` and `yearly`. Empty text unsets it.
    ///
    /// # Errors
    ///
    /// [`InvalidInput`](crate::ErrorKind::InvalidInput) if there is no such rule, it is set already, or it can't
    /// have that value.
    pub fn set(mut self, key: &str, text: &str) -> Result<Self> {
        check_text("rule's name", key)?;
        let keys = Vec::from_iter(Rules::new().to_map().into_iter().map(|(key, _)| key));
        let Some(key) = keys.iter().find(|known| squash(known) == squash(key)) else {
            return Err(error!(InvalidInput, "{key:?} is no rule; the rules are {}", keys.join(", ")));
        };
        check_text(key, text)?;
        let word = text.trim().to_ascii_lowercase();
        let readings = match &*word {
            "" => vec![Value::Null],
            _ => [text.into(), word.as_str().into()].into_iter().chain(word.parse().ok()).collect(),
        };
        let fits = |value: &Value| Rules::deserialize(&Map::from_iter([(key.clone(), value.clone())])).is_ok();
        let Some(value) = readings.into_iter().find(fits) else {
            let expected = match key.as_str() {
                "reset" => "never, hourly, daily, weekly, monthly, quarterly or yearly",
                "overflow" => "widen or fail",
                "prefetch" | "scramble" | "gapless" => "true or false",
                "valid_until" => "a date, such as 2027-12-31",
                _ => "a whole number within its range",
            };
            return Err(error!(InvalidInput, "{key} is {text:?}; give {expected}"));
        };
        match self.rules.insert(key.clone(), value) {
            None => Ok(self),
            Some(_) => Err(error!(InvalidInput, "{key} is given twice; keep one")),
        }
    }

    /// Also raises the current period to `number`, the last one issued. [`Rules::start`] is for every period.
    pub fn continue_after(mut self, number: i64) -> Self {
        self.continue_after = Some(number);
        self
    }

    /// Makes the change only if the module is at `version`. A module with no definition is at 0.
    pub fn if_version(mut self, version: u32) -> Self {
        self.if_version = Some(version);
        self
    }

    /// Answers as the change would, and writes nothing.
    pub fn dry_run(mut self, on: bool) -> Self {
        self.is_dry_run = on;
        self
    }

    pub(super) fn applied_to(&self, rules: &Rules) -> Result<Rules> {
        let mut rules = rules.to_map();
        for (key, value) in &self.rules {
            check_text(key, value.as_str().unwrap_or_default())?;
            rules.insert(key.clone(), value.clone());
        }
        Rules::deserialize(&rules).map_err(|cause| error!(InvalidInput, "the rules are wrong: {cause}"))
    }
}

/// What a [`Change`] came to, or would come to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Defined {
    /// The module's version. It goes up by one when a rule changes.
    pub version: u32,
    /// All its rules.
    pub rules: Rules,
    /// The serial that comes next, with no prefix. `None` if there is none, as after `max`.
    pub next: Option<String>,
    /// How many numbers the count passes over to get there.
    #[serde(serialize_with = "crate::format::as_text::number")]
    pub skipped: i64,
}

/// One version of a module's definition.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Definition {
    /// The module.
    pub name: String,
    /// From 1. Among the earlier ones, 0 is a format with which the module printed before it was defined.
    pub version: u32,
    /// All its rules.
    pub rules: Rules,
    /// The versions before it, the newest first. Only [`definition`](crate::Sequence::definition) gives them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub earlier: Vec<Definition>,
    /// Whether the change to this version was cut short. The module gives no serial until `define` is run again.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub unfinished: bool,
}

/// One page of definitions.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Definitions {
    /// By name.
    pub modules: Vec<Definition>,
    /// The [cursor](crate::report::Query::cursor) of the next page; `None` on the last.
    pub next: Option<String>,
}

impl Definition {
    pub(super) fn of(name: &str, History(versions): History, unfinished: bool) -> Option<Definition> {
        let mut versions = versions.into_iter().rev().map(|version| Definition {
            name: name.to_owned(),
            version: version.number,
            rules: version.rules,
            earlier: Vec::new(),
            unfinished: false,
        });
        let newest = versions.next()?;
        Some(Definition { earlier: versions.collect(), unfinished, ..newest })
    }
}
