//! The calls on [`Settings`] that need to know the backends.

use crate::setup::settings::Probe;
use crate::{Registry, Result, Setting, Settings};

impl Settings {
    /// Every setting of core and of each backend in `registry`, with the value that won.
    /// Values are not checked, and keys that nothing knows are left out.
    pub fn effective(&self, registry: &Registry) -> Vec<Setting> {
        self.list(&backends(registry))
    }

    /// Refuses a key that nothing in `registry` knows.
    pub(crate) fn audit(&self, registry: &Registry) -> Result<()> {
        self.refuse_unknown(&backends(registry))
    }
}

fn backends(registry: &Registry) -> Vec<(&'static str, Probe)> {
    registry.entries().map(|entry| (entry.name, entry.probe)).collect()
}
