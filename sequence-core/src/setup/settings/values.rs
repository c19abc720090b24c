use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;

use serde::de::DeserializeOwned;

use super::de;
use super::key::{Entry, Key};
use super::origin::Origin;
use super::own::{Core, Switch};
use super::probe::probe;
use super::resolve::Section;
use super::shape::Step;
use crate::{Result, Rules, UnknownModules};

/// The `sequence.*` settings, kept as text until a type is asked for.
///
/// Keys match in any spelling, and the last value given for a key wins. An empty value puts a
/// setting back to its default. `sequence-config` fills this from files and the environment.
///
/// ```
/// use sequence_core::{Context, Registry, Settings};
///
/// let settings = Settings::new().set("sequence.timeZone", "UTC").set("SEQUENCE_TIME_ZONE", "Asia/Shanghai");
/// let context = Context::from_settings(settings, Registry::new())?;
/// assert_eq!(context.time_zone(), Some("Asia/Shanghai"));
/// # Ok::<(), sequence_core::Error>(())
/// ```
///
/// It can also be a field of your own config, filled by `figment`, `config` or any other self-describing source.
/// The field holds what stands under `sequence.`, and is checked by `Context::from_settings`.
#[derive(Clone, Default)]
pub struct Settings {
    /// Oldest first.
    pub(super) entries: Arc<Vec<Entry>>,
}

impl Settings {
    /// No settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a value given in code. `key` is whole: `sequence.redis.url` or `SEQUENCE_REDIS_URL`.
    #[must_use]
    pub fn set(self, key: &str, value: impl Into<String>) -> Self {
        self.set_from(key, value, Origin::Code)
    }

    /// Adds a value, with the origin that errors will name. A list is one comma-separated value,
    /// or the keys `name[0]`, `name[1]` and so on.
    #[must_use]
    pub fn set_from(mut self, key: &str, value: impl Into<String>, origin: Origin) -> Self {
        Arc::make_mut(&mut self.entries).push(Entry { key: Key::new(key), text: value.into(), origin });
        self
    }

    pub(crate) fn core(&self) -> Result<Core> {
        let mut core: Core = self.read(Section::core())?;
        if core.unknown_modules == UnknownModules::Refuse {
            // A section with nothing in it is the way to name a module that keeps the defaults.
            let mut names: HashSet<_> = core.modules.keys().map(|name| name.to_ascii_lowercase()).collect();
            for place in self.entries.iter().filter_map(|entry| Section::core().resolve(entry).ok()) {
                if let [Step::Field("modules"), Step::Name(name), ..] = place.path.as_slice()
                    && names.insert(name.to_ascii_lowercase())
                {
                    core.modules.insert(name.clone(), Rules::new());
                }
            }
        }
        Ok(core)
    }

    /// The names under `modules` as they were first written, by name in lower case. Variables are left out.
    pub(crate) fn sections(&self) -> std::collections::BTreeMap<String, String> {
        let (core, written) = (Section::core(), self.entries.iter().rev().filter(|entry| !entry.key.variable));
        let name = |entry| match core.resolve(entry).ok()?.path.as_slice() {
            [Step::Field("modules"), Step::Name(name), ..] => Some((name.to_ascii_lowercase(), name.clone())),
            _ => None,
        };
        written.filter_map(name).collect()
    }

    pub(crate) fn is_enabled(&self, name: &str) -> Result<bool> {
        Ok(self.read::<Switch>(Section::switch(name))?.enabled)
    }

    pub(crate) fn section<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        self.read(Section::backend(name, probe::<T>))
    }

    fn read<T: DeserializeOwned>(&self, section: Section<'_>) -> Result<T> {
        de::read(&section.merge(&self.entries), &section.key())
    }
}

/// Shows no value: without the config types, nothing says which are secret.
impl fmt::Debug for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.entries.iter().map(|entry| (&entry.key.written, &entry.origin))).finish()
    }
}
