//! Settings as text, with where each came from.

use std::time::Duration;

use serde::de::DeserializeOwned;

use crate::error::error;
use crate::{Registry, Result, Rules};

/// The names under `sequence.` that core reads itself.
pub(crate) const CORE_KEYS: &[&str] = &["enabled", "impl", "namespace", "time_zone", "timeout", "defaults", "modules"];

/// The `sequence.*` settings, kept as text until a type is asked for.
#[derive(Clone, Debug, Default)]
pub struct Settings {}

/// Core's own settings.
#[derive(Debug, Default)]
pub(crate) struct Core {
    pub(crate) enabled: bool,
    pub(crate) implementation: Option<String>,
    pub(crate) namespace: Option<String>,
    pub(crate) time_zone: Option<String>,
    pub(crate) timeout: Option<Duration>,
    pub(crate) defaults: Rules,
    pub(crate) modules: Vec<(String, Rules)>,
}

/// What a backend's config type makes of its section.
#[derive(Debug)]
pub(crate) struct Usage {}

pub(crate) fn inspect<T: DeserializeOwned>(_: &Settings, _: &str) -> Usage {
    Usage {}
}

/// A name without its spelling: `worker-id`, `workerId` and `WORKER_ID` are all `workerid`.
pub(crate) fn squash(name: &str) -> String {
    name.chars().filter(|c| !matches!(c, '-' | '_')).map(|c| c.to_ascii_lowercase()).collect()
}

impl Settings {
    /// No settings.
    pub fn new() -> Self {
        Self::default()
    }

    pub(crate) fn audit(&self, _: &Registry) -> Result<()> {
        Ok(())
    }

    pub(crate) fn core(&self) -> Result<Core> {
        Ok(Core { enabled: true, ..Core::default() })
    }

    pub(crate) fn is_enabled(&self, _: &str) -> Result<bool> {
        Ok(true)
    }

    pub(crate) fn section<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        Err(error!(Unsupported, "sequence.{name} can't be read from settings"))
    }
}
