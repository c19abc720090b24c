//! Which names of modules and keys callers may use.

use std::collections::BTreeSet;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use serde::Deserialize;

use crate::Result;
use crate::error::error;

/// The values of `sequence.unknown_modules`: what happens to a module or key that has no section under `modules`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum UnknownModules {
    /// It counts under the defaults.
    #[default]
    Allow,
    /// It is [`InvalidInput`](crate::ErrorKind::InvalidInput), so that a typo starts no new counter.
    /// A [`Series`](crate::Series) is known, as it brings its own rules.
    Refuse,
}

/// The names that have a section under `modules`.
#[derive(Debug)]
pub(crate) struct Configured {
    /// In ASCII lower case.
    names: BTreeSet<String>,
    unknown: UnknownModules,
    /// Set by [`Sequence::distrust_names`](crate::Sequence::distrust_names).
    distrusts_others: AtomicBool,
}

impl Configured {
    pub(crate) fn new(names: impl Iterator<Item = String>, unknown: UnknownModules) -> Self {
        Self { names: names.collect(), unknown, distrusts_others: AtomicBool::new(false) }
    }

    pub(crate) fn contains(&self, name: &str) -> bool {
        self.names.contains(&name.to_ascii_lowercase())
    }

    pub(crate) fn distrust_others(&self) {
        self.distrusts_others.store(true, SeqCst);
    }

    /// Whether `name` is known to be the application's own choice, and no stranger's.
    pub(crate) fn is_trusted(&self, name: &str) -> bool {
        !self.distrusts_others.load(SeqCst) || self.contains(name)
    }

    /// Whether callers may use a name that has no section.
    #[inline]
    pub(crate) fn allows_unknown(&self) -> bool {
        self.unknown == UnknownModules::Allow
    }

    /// Refuses a name that has no section, if the settings say so.
    pub(crate) fn check(&self, name: &str) -> Result<()> {
        if self.allows_unknown() || self.contains(name) {
            return Ok(());
        }
        let hint = self.nearest(name).map(|known| format!("did you mean {known:?}? If not, ")).unwrap_or_default();
        Err(error!(
            InvalidInput,
            "{name:?} is not configured, and sequence.unknown_modules is refuse; {hint}give it a section under \
             sequence.modules, or `define` it"
        ))
    }

    /// The section of which `name` looks like a typo.
    pub(crate) fn nearest(&self, name: &str) -> Option<&str> {
        let lower = name.to_ascii_lowercase();
        let most_edits = (lower.len() / 3).clamp(1, 3);
        let near = self.names.iter().filter(|known| known.len().abs_diff(lower.len()) <= most_edits);
        let edits = near.map(|known| (strsim::osa_distance(known, &lower), known));
        edits.filter(|(edits, _)| *edits <= most_edits).min().map(|(_, known)| known.as_str())
    }
}
