//! From settings to an open backend.

use std::sync::Arc;

use crate::error::error;
use crate::journal::Journal;
use crate::setup::context::{OpenFn, Opener, Registration};
use crate::store::Identity;
use crate::{Context, Registry, Result, Rules, Sequence, Settings, Store, UnknownModules};

impl Context {
    /// Reads core's settings, and refuses keys that nothing in `registry` knows.
    ///
    /// # Errors
    ///
    /// [`Config`](crate::ErrorKind::Config), naming the key that is unknown or has a bad value.
    pub fn from_settings(settings: Settings, registry: Registry) -> Result<Self> {
        settings.audit(&registry)?;
        let core = settings.core()?;
        let mut context = Self::new().with_defaults(core.defaults).with_unknown_modules(core.unknown_modules);
        (context.settings, context.registry) = (settings, Some(registry.entries));
        (context.scramble_key, context.distinct_modules) = (core.scramble_key, core.distinct_modules);
        (context.journal, context.on_restore) = (core.journal, core.on_restore);
        if let Some(zone) = core.time_zone {
            context = context.with_time_zone(zone);
        }
        if let Some(id) = core.store_id {
            context = context.with_store_id(id);
        }
        if let Some(namespace) = core.namespace {
            context = context.with_namespace(namespace)?;
        }
        if let Some(timeout) = core.timeout {
            context = context.with_timeout(timeout)?;
        }
        context = core.modules.into_iter().fold(context, |context, (name, rules)| context.with_module(&name, rules));
        context.sections = context.settings.sections();
        Ok(context)
    }

    /// Opens the backend that `sequence.impl` names. It never falls back to another.
    ///
    /// # Errors
    ///
    /// [`Disabled`](crate::ErrorKind::Disabled) if `sequence.enabled` is false. [`Config`](crate::ErrorKind::Config)
    /// if the backend is not linked, a setting is wrong, or the store is not the pinned one.
    /// [`DataLost`](crate::ErrorKind::DataLost) if the pinned store is empty.
    /// [`Unavailable`](crate::ErrorKind::Unavailable) if it can't connect.
    pub async fn open(&self) -> Result<Sequence> {
        let (entry, context) = self.chosen()?;
        let sequence = match entry.open {
            Opener::Store(open) => {
                Sequence::from_shared_store(context.into_store(entry.name, open).await?, self).await?
            }
            Opener::Backend { open, .. } => {
                // A gapless module's rules are for `Gapless`, whatever the backend.
                if self.modules.values().any(|rules| rules.gapless != Some(true))
                    || self.defaults != Rules::new()
                    || self.unknown_modules != UnknownModules::Allow
                {
                    tracing::warn!(
                        backend = entry.name,
                        "sequence.modules, defaults and unknown_modules apply only to stores; this backend ignores them"
                    );
                }
                Journal::of(self)?;
                Sequence::from_boxed(open(entry.name, &context).await?, self)
            }
        };
        tracing::info!(backend = entry.name, namespace = self.namespace(), "sequence is ready");
        Ok(sequence)
    }

    /// Prepares the store that `sequence.impl` names, and answers its id, for `sequence.store_id`.
    /// A store that is prepared, or in use, stays as it is. With a ledger, the id is the ledger's.
    /// If `sequence.journal` is set, its table is created too.
    ///
    /// # Errors
    ///
    /// Those of [`open`](Self::open), and [`Unsupported`](crate::ErrorKind::Unsupported) for a backend with no store.
    /// [`DataLost`](crate::ErrorKind::DataLost) while an import is unfinished.
    pub async fn init(&self) -> Result<i64> {
        let journal = Journal::of(self)?;
        // The store comes first, since it refuses settings that name the wrong database.
        let id = self.init_store().await?;
        if let Some(journal) = journal {
            self.background()?.run_within(self.timeout(), async move { journal.init().await }).await?;
        }
        Ok(id)
    }

    async fn init_store(&self) -> Result<i64> {
        let (entry, context) = self.chosen()?;
        let store = match entry.open {
            Opener::Store(open) => context.clone().into_store(entry.name, open).await?,
            Opener::Backend { init, .. } => return init(entry.name, &context).await,
        };
        let prepare = async move {
            let identity = Identity::init(&*store, &context).await?;
            store.close().await?;
            Ok(identity.id)
        };
        self.background()?.run_within(self.timeout(), prepare).await
    }

    /// Opens the registered store `name`, as a ledger or a home for leases.
    /// `setting` is the key that named it, for error messages.
    ///
    /// # Errors
    ///
    /// As [`open`](Self::open). [`Config`](crate::ErrorKind::Config) also if `name` is a backend that keeps no
    /// records.
    pub async fn open_store(&self, setting: &str, name: &str) -> Result<Arc<dyn Store>> {
        let (entry, context) = self.enter(setting, name)?;
        let Opener::Store(open) = entry.open else {
            return Err(error!(
                Config,
                "{setting} names {name:?}, which keeps no records; name a store, such as postgres"
            ));
        };
        context.into_store(entry.name, open).await
    }

    /// Opens a store on the background thread, so that its connections outlive the caller's runtime.
    async fn into_store(self, name: &'static str, open: OpenFn<Arc<dyn Store>>) -> Result<Arc<dyn Store>> {
        self.background()?.run(async move { open(name, &self).await }).await
    }

    /// What `sequence.impl` names, and the context to open it with.
    fn chosen(&self) -> Result<(Registration, Context)> {
        let core = self.settings.core()?;
        if !core.enabled {
            return Err(error!(Disabled, "sequence.enabled is false; set it to true to draw numbers"));
        }
        let name = core.implementation.as_deref().filter(|name| !name.eq_ignore_ascii_case("default"));
        self.enter("sequence.impl", name.unwrap_or("redis"))
    }

    fn enter(&self, setting: &str, name: &str) -> Result<(Registration, Context)> {
        let registry = self.registry.clone().map_or_else(Registry::linked, |entries| Ok(Registry { entries }))?;
        let entry = registry.find(setting, name)?;
        let name = entry.name;
        if !self.settings.is_enabled(name)? {
            return Err(error!(
                Config,
                "{setting} names {name:?}, which is disabled: sequence.{name}.enabled is false; enable it or choose another"
            ));
        }
        if self.opening.contains(&name) {
            return Err(error!(Config, "{setting} names {name:?}, which would rest on itself; name another store"));
        }
        let mut context = self.clone();
        context.opening.push(name);
        Ok((entry, context))
    }
}
