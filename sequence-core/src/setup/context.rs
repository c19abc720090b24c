use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::BoxFuture;

use crate::error::error;
use crate::setup::settings::{OnRestore, Probe};
use crate::{
    Backend, Background, Clock, Error, ErrorKind, Result, Rules, Secret, Settings, Store, UnknownModules, input, lock,
};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(5);

/// What every backend shares: the namespace, the clock, the timeout and the modules' rules.
///
/// It comes from [`Settings`], or is built in code from [`Context::new`].
#[derive(Clone, Debug)]
pub struct Context {
    namespace: String,
    timeout: Duration,
    clock: Clock,
    time_zone: Option<String>,
    store_id: Option<i64>,
    pub(crate) unknown_modules: UnknownModules,
    pub(crate) distinct_modules: bool,
    pub(crate) on_restore: OnRestore,
    pub(crate) journal: Option<String>,
    pub(crate) scramble_key: Option<Secret>,
    pub(crate) defaults: Rules,
    /// By name in ASCII lower case.
    pub(crate) modules: BTreeMap<String, Rules>,
    /// By name in ASCII lower case: the name as it was first written. A variable's name does not tell.
    pub(crate) sections: BTreeMap<String, String>,
    pub(crate) settings: Settings,
    /// The entries of the [`Registry`](crate::Registry) in use. `None` stands for everything linked.
    pub(crate) registry: Option<BTreeMap<String, Registration>>,
    /// The backends being opened, outermost first.
    pub(crate) opening: Vec<&'static str>,
    /// Started on first use, and shared with every clone.
    background: Arc<Mutex<Option<Background>>>,
}

impl Default for Context {
    fn default() -> Self {
        Self::new()
    }
}

impl Context {
    /// The defaults: namespace `sequence`, 5 seconds, the system's clock and zone.
    pub fn new() -> Self {
        Self {
            namespace: "sequence".to_owned(),
            timeout: DEFAULT_TIMEOUT,
            clock: Clock::system(),
            time_zone: None,
            store_id: None,
            unknown_modules: UnknownModules::default(),
            distinct_modules: false,
            on_restore: OnRestore::default(),
            journal: None,
            scramble_key: None,
            defaults: Rules::new(),
            modules: BTreeMap::new(),
            sections: BTreeMap::new(),
            settings: Settings::new(),
            registry: None,
            opening: Vec::new(),
            background: Arc::default(),
        }
    }

    /// Sets the name that keeps applications apart in a store.
    ///
    /// # Errors
    ///
    /// [`Config`](ErrorKind::Config) if it is empty, too long, or holds a control character.
    pub fn with_namespace(mut self, namespace: impl Into<String>) -> Result<Self> {
        self.namespace = namespace.into();
        input::check_name("setting sequence.namespace", &self.namespace)
            .map_err(|cause| Error::new(ErrorKind::Config, cause.to_string()))?;
        Ok(self)
    }

    /// Sets the longest that a draw takes: 1 millisecond to 1 hour.
    ///
    /// For a call that works in steps, such as `raise_many` or `define`, it limits each step. It does not limit a
    /// gapless draw inside your own transaction.
    ///
    /// # Errors
    ///
    /// [`Config`](ErrorKind::Config) if it is out of that range.
    pub fn with_timeout(mut self, timeout: Duration) -> Result<Self> {
        if !(Duration::from_millis(1)..=Duration::from_secs(3600)).contains(&timeout) {
            return Err(error!(Config, "sequence.timeout is {timeout:?}; give 1ms to 1h"));
        }
        self.timeout = timeout;
        Ok(self)
    }

    /// Sets the clock, for tests.
    #[must_use]
    pub fn with_clock(mut self, clock: Clock) -> Self {
        self.clock = clock;
        self
    }

    /// Sets the zone of the business day, by its IANA name. It is checked when a store opens.
    #[must_use]
    pub fn with_time_zone(mut self, name: impl Into<String>) -> Self {
        self.time_zone = Some(name.into());
        self
    }

    /// Sets the rules of every module that has none of its own.
    #[must_use]
    pub fn with_defaults(mut self, rules: Rules) -> Self {
        self.defaults = rules;
        self
    }

    /// Sets the rules of the module or key `name`, in any ASCII case.
    #[must_use]
    pub fn with_module(mut self, name: &str, rules: Rules) -> Self {
        self.modules.insert(name.to_ascii_lowercase(), rules);
        self.sections.entry(name.to_ascii_lowercase()).or_insert_with(|| name.to_owned());
        self
    }

    /// Sets the key of [scrambled](Rules::scramble) modules: 32 or 64 hex digits. It is checked when a store opens.
    #[must_use]
    pub fn with_scramble_key(mut self, key: impl Into<Secret>) -> Self {
        self.scramble_key = Some(key.into());
        self
    }

    /// Pins the store: any but the one whose id [`init`](Self::init) gave is refused.
    #[must_use]
    pub fn with_store_id(mut self, id: i64) -> Self {
        self.store_id = Some(id);
        self
    }

    /// Sets what happens to a module or key that has no rules [of its own](Self::with_module).
    #[must_use]
    pub fn with_unknown_modules(mut self, policy: UnknownModules) -> Self {
        self.unknown_modules = policy;
        self
    }

    /// Has a store refuse to open if two modules [with rules of their own](Self::with_module) can print the same text.
    #[must_use]
    pub fn with_distinct_modules(mut self, on: bool) -> Self {
        self.distinct_modules = on;
        self
    }

    /// Sets what a store does when it finds that it has been restored. [`init`](Self::init) records what it compares with.
    #[must_use]
    pub fn with_on_restore(mut self, policy: OnRestore) -> Self {
        self.on_restore = policy;
        self
    }

    /// `sequence.store_id`, if it is set. A store that is opened with one creates nothing that is missing.
    pub fn store_id(&self) -> Option<i64> {
        self.store_id
    }

    /// The name that a store puts in every key or row.
    pub fn namespace(&self) -> &str {
        &self.namespace
    }

    /// The longest that a draw takes, or one step of a longer call.
    pub fn timeout(&self) -> Duration {
        self.timeout
    }

    /// Where to read the time.
    pub fn clock(&self) -> &Clock {
        &self.clock
    }

    /// `sequence.time_zone`, if it is set.
    pub fn time_zone(&self) -> Option<&str> {
        self.time_zone.as_deref()
    }

    /// The thread for a backend's connections and tasks. Everything opened with this context, or a
    /// clone of it, shares the one thread. Keep the value for as long as they must live.
    ///
    /// # Errors
    ///
    /// [`Unavailable`](ErrorKind::Unavailable) if the system refuses another runtime.
    pub fn background(&self) -> Result<Background> {
        match &mut *lock(&self.background) {
            Some(background) => Ok(background.clone()),
            unset => Ok(unset.insert(Background::start()?).clone()),
        }
    }

    /// Puts the [`background`](Self::background) work on `runtime`, for a test that pauses Tokio's time.
    #[cfg(feature = "testing")]
    #[must_use]
    pub fn with_runtime(mut self, runtime: tokio::runtime::Handle) -> Self {
        self.background = Arc::new(Mutex::new(Some(Background::on(runtime))));
        self
    }
}

/// How to open one backend or store. The two `register_…!` macros submit it.
#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub struct Registration {
    pub(crate) name: &'static str,
    pub(crate) open: Opener,
    /// Tells which keys the entry's config type has, without opening anything.
    pub(crate) probe: Probe,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Opener {
    Backend { open: OpenFn<Box<dyn Backend>>, init: OpenFn<i64> },
    Store(OpenFn<Arc<dyn Store>>),
}

pub(crate) type OpenFn<T> = for<'a> fn(&'a str, &'a Context) -> BoxFuture<'a, Result<T>>;
