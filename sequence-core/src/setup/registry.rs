use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use serde::de::DeserializeOwned;

use super::settings;
use crate::error::error;
use crate::setup::context::{Opener, Registration};
use crate::{Backend, Context, Result, Store};

/// Builds a [`Backend`] or a [`Store`] from its settings.
#[async_trait]
pub trait Open: Sized {
    /// Read from `sequence.<name>.*`. Keys match its fields in any spelling.
    type Config: DeserializeOwned + Send;

    /// Connects, or fails with [`Unavailable`](crate::ErrorKind::Unavailable) within
    /// [`Context::timeout`].
    ///
    /// # Errors
    ///
    /// [`Config`](crate::ErrorKind::Config) for a wrong setting, naming its key.
    async fn open(config: Self::Config, context: &Context) -> Result<Self>;

    /// For a [`Backend`] that keeps records in a store: prepares that store as [`Context::init`]
    /// describes, and answers its id. A [`Store`] needs no such method.
    ///
    /// # Errors
    ///
    /// As [`open`](Self::open). The default is [`Unsupported`](crate::ErrorKind::Unsupported).
    async fn init_store(config: Self::Config, context: &Context) -> Result<i64> {
        let _ = (config, context);
        Err(error!(Unsupported, "this backend has no store to prepare or pin; leave out `init` and sequence.store_id"))
    }
}

/// The backends and stores that `sequence.impl`, a ledger or a lease store can name.
#[derive(Clone, Default)]
pub struct Registry {
    /// By squashed name, since names match in any spelling.
    pub(crate) entries: BTreeMap<String, Registration>,
}

inventory::collect!(Registration);

impl Registration {
    pub const fn backend<T: Backend + Open>(name: &'static str) -> Self {
        let open = Opener::Backend {
            open: |name, context| {
                Box::pin(async move { Ok(Box::new(open::<T>(name, context).await?) as Box<dyn Backend>) })
            },
            init: |name, context| {
                Box::pin(async move { T::init_store(context.settings.section(name)?, context).await })
            },
        };
        Self { name, open, probe: settings::probe::<T::Config> }
    }

    pub const fn store<T: Store + Open>(name: &'static str) -> Self {
        let open = Opener::Store(|name, context| {
            Box::pin(async move { Ok(Arc::new(open::<T>(name, context).await?) as Arc<dyn Store>) })
        });
        Self { name, open, probe: settings::probe::<T::Config> }
    }
}

async fn open<T: Open>(name: &str, context: &Context) -> Result<T> {
    let config = context.settings.section::<T::Config>(name)?;
    T::open(config, context).await
}

impl Registry {
    /// An empty registry.
    pub fn new() -> Self {
        Self::default()
    }

    /// Everything that [`register_backend!`](crate::register_backend) and
    /// [`register_store!`](crate::register_store) put in this program.
    ///
    /// # Errors
    ///
    /// [`Config`](crate::ErrorKind::Config) if two have one name, or a name is not allowed.
    pub fn linked() -> Result<Self> {
        inventory::iter::<Registration>.into_iter().try_fold(Self::new(), |registry, entry| registry.with(*entry))
    }

    /// Adds a backend under `name`.
    ///
    /// # Errors
    ///
    /// [`Config`](crate::ErrorKind::Config) if the name is taken, is one of core's own settings, or holds anything
    /// but ASCII letters, digits, `-` and `_`.
    pub fn with_backend<T: Backend + Open>(self, name: &'static str) -> Result<Self> {
        self.with(Registration::backend::<T>(name))
    }

    /// Adds a store under `name`.
    ///
    /// # Errors
    ///
    /// As [`with_backend`](Self::with_backend).
    pub fn with_store<T: Store + Open>(self, name: &'static str) -> Result<Self> {
        self.with(Registration::store::<T>(name))
    }

    fn with(mut self, entry: Registration) -> Result<Self> {
        let name = entry.name;
        let squashed = settings::squash(name);
        if squashed.is_empty() || !squashed.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
            return Err(error!(Config, "a backend is registered as {name:?}; use ASCII letters, digits, - and _"));
        }
        if squashed == "default" || settings::CORE_KEYS.iter().any(|key| settings::squash(key) == squashed) {
            return Err(error!(Config, "a backend is registered as {name:?}, which sequence itself uses; rename it"));
        }
        match self.entries.insert(squashed, entry) {
            Some(other) => Err(error!(
                Config,
                "two backends are registered under one name, {:?} and {name:?}; rename one, or unlink it", other.name
            )),
            None => Ok(self),
        }
    }

    pub(crate) fn entries(&self) -> impl Iterator<Item = &Registration> {
        self.entries.values()
    }

    /// The entry that `setting` names.
    pub(crate) fn find(&self, setting: &str, name: &str) -> Result<Registration> {
        self.entries.get(&settings::squash(name)).copied().ok_or_else(|| {
            let names: Vec<_> = self.entries().map(|entry| entry.name).collect();
            let linked = if names.is_empty() { "none".to_owned() } else { names.join(", ") };
            error!(
                Config,
                "unknown {setting} {name:?}; linked: {linked}. Is its Cargo feature on? \
                 A backend in another crate needs `use that_crate as _;`"
            )
        })
    }
}

impl fmt::Debug for Registry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.entries().map(|entry| entry.name)).finish()
    }
}

/// Registers a type that implements [`Backend`] and [`Open`], so that `sequence.impl` can name it.
///
/// Cargo links no crate that nothing names: the program needs `use your_crate as _;`.
#[macro_export]
macro_rules! register_backend {
    ($name:expr, $backend:ty $(,)?) => {
        $crate::__private::inventory::submit! { $crate::__private::Registration::backend::<$backend>($name) }
    };
}

/// Registers a type that implements [`Store`] and [`Open`], so that `sequence.impl`,
/// `sequence.redis.ledger` and `sequence.snowflake.store` can name it.
///
/// Cargo links no crate that nothing names: the program needs `use your_crate as _;`.
#[macro_export]
macro_rules! register_store {
    ($name:expr, $store:ty $(,)?) => {
        $crate::__private::inventory::submit! { $crate::__private::Registration::store::<$store>($name) }
    };
}
