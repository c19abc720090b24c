//! The settings that core reads itself.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Deserialize;

use crate::secret::Secret;
use crate::{Rules, UnknownModules};

/// The names under `sequence.` that core reads itself.
pub(crate) const CORE_KEYS: &[&str] = &[
    "enabled",
    "impl",
    "namespace",
    "time_zone",
    "timeout",
    "store_id",
    "unknown_modules",
    "distinct_modules",
    "journal",
    "on_restore",
    "scramble_key",
    "defaults",
    "modules",
];

/// Core's own settings.
#[derive(Debug, Deserialize)]
pub(crate) struct Core {
    #[serde(default = "on")]
    pub(crate) enabled: bool,
    #[serde(rename = "impl")]
    pub(crate) implementation: Option<String>,
    pub(crate) namespace: Option<String>,
    pub(crate) time_zone: Option<String>,
    pub(crate) timeout: Option<Duration>,
    pub(crate) store_id: Option<i64>,
    #[serde(default)]
    pub(crate) unknown_modules: UnknownModules,
    #[serde(default)]
    pub(crate) distinct_modules: bool,
    pub(crate) journal: Option<String>,
    #[serde(default)]
    pub(crate) on_restore: OnRestore,
    pub(crate) scramble_key: Option<Secret>,
    #[serde(default)]
    pub(crate) defaults: Rules,
    #[serde(default)]
    pub(crate) modules: BTreeMap<String, Rules>,
}

/// The values of `sequence.on_restore`: what a store does when it finds that it has been restored from a backup.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum OnRestore {
    /// It does not look, so it repeats the numbers drawn since the backup.
    #[default]
    Ignore,
    /// It [fences](crate::Sequence::fence) itself.
    Refuse,
}

/// The part of each backend's section that belongs to core.
#[derive(Deserialize)]
pub(super) struct Switch {
    #[serde(default = "on")]
    pub(super) enabled: bool,
}

fn on() -> bool {
    true
}
