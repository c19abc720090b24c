//! [`Sequence`]: making one, and shutting it down.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::engine::{Engine, is_gapless};
use crate::error::error;
use crate::journal::{By, Journal};
use crate::operate::Operator;
use crate::{Backend, Context, Error, Result, Store, deadline};

/// Hands out serials and ids. Clone it freely: clones share one backend.
///
/// A store's connections live on a [thread of their own](crate::Background), so no call waits for
/// another caller or its runtime. Dropping a call's future costs at most a gap.
#[derive(Clone)]
pub struct Sequence(pub(super) Arc<Inner>, pub(super) By);

pub(super) struct Inner {
    pub(super) source: Source,
    pub(super) context: Context,
    /// An error only where the handle was made by a call that can't fail.
    pub(super) journal: Result<Option<Arc<Journal>>>,
    closed: AtomicBool,
    /// Whether this is a backend that is no store, and the settings name a gapless module. The engine checks its own.
    must_check_gapless: bool,
}

/// The engine is no `dyn Backend`, so that calls on a store box no future.
pub(super) enum Source {
    Store(Arc<Engine>, Arc<Operator>),
    Backend(Box<dyn Backend>),
}

impl Sequence {
    /// Wraps a backend, with the default timeout of 5 seconds.
    pub fn new(backend: impl Backend) -> Self {
        Self::from_boxed(Box::new(backend), &Context::new())
    }

    /// Wraps a backend, with the context's timeout.
    pub fn from_backend(backend: impl Backend, context: &Context) -> Self {
        Self::from_boxed(Box::new(backend), context)
    }

    /// Makes a full backend of a store, with the context's rules, zone, clock and timeout.
    ///
    /// # Errors
    ///
    /// [`Config`](crate::ErrorKind::Config) if a zone or rule is wrong, could repeat a serial, or is one that the
    /// store can't honour. Otherwise as [`health`](Self::health).
    pub async fn from_store(store: impl Store, context: &Context) -> Result<Self> {
        Self::from_shared_store(Arc::new(store), context).await
    }

    pub(crate) async fn from_shared_store(store: Arc<dyn Store>, context: &Context) -> Result<Self> {
        let journal = Journal::of(context)?;
        let gaps = journal.as_ref().map(Journal::listener).unwrap_or_default();
        let engine = Arc::new(Engine::open(store, context, gaps).await?);
        let operator = Arc::new(Operator::new(engine.clone(), journal.clone(), context));
        Ok(Self::from_source(Source::Store(engine, operator), Ok(journal), context))
    }

    pub(crate) fn from_boxed(backend: Box<dyn Backend>, context: &Context) -> Self {
        Self::from_source(Source::Backend(backend), Journal::of(context), context)
    }

    fn from_source(source: Source, journal: Result<Option<Arc<Journal>>>, context: &Context) -> Self {
        crate::engine::telemetry::start_at_zero();
        let mut rules = context.modules.values().chain([&context.defaults]);
        let must_check_gapless = matches!(source, Source::Backend(_)) && rules.any(|rules| rules.gapless == Some(true));
        let (context, closed) = (context.clone(), AtomicBool::new(false));
        Self(Arc::new(Inner { source, context, journal, closed, must_check_gapless }), By::default())
    }

    /// Declares that strangers may choose the names of modules and keys, for this handle and every clone, for good.
    ///
    /// A counter on Redis goes on from the Java starter's key of its name, so a caller who picks the name
    /// could read any number in that database. After this call, only a name with a section under
    /// `sequence.modules` does so. Any other, that of a [`Series`](crate::Series) too, is
    /// [`InvalidInput`](crate::ErrorKind::InvalidInput) while such a key is ahead of its counter.
    pub fn distrust_names(&self) {
        if let Source::Store(engine, _) = &self.0.source {
            engine.distrust_names();
        }
    }

    /// Releases leases and connections. Later calls on any clone fail with
    /// [`Closed`](crate::ErrorKind::Closed); a second shutdown does nothing.
    ///
    /// # Errors
    ///
    /// [`Unavailable`](crate::ErrorKind::Unavailable) if the store doesn't answer. The handle is closed all the same,
    /// and a lease runs out by itself.
    pub async fn shutdown(&self) -> Result<()> {
        if self.0.closed.swap(true, Ordering::SeqCst) {
            return Ok(());
        }
        let closed = match &self.0.source {
            Source::Store(engine, _) => self.in_background(engine.clone().close()).await,
            Source::Backend(backend) => self.bounded(backend.shutdown()).await,
        };
        // After the engine, which gives up its prefetched numbers.
        let Ok(Some(journal)) = &self.0.journal else { return closed };
        closed.and(self.bounded(journal.close()).await)
    }

    /// The source, unless the handle is shut down.
    #[inline]
    pub(super) fn source(&self) -> Result<&Source> {
        if self.0.closed.load(Ordering::Acquire) {
            return Err(closed());
        }
        Ok(&self.0.source)
    }

    /// The source for a draw from the module or key `name`.
    #[inline]
    pub(super) fn source_of(&self, name: &str) -> Result<&Source> {
        let source = self.source()?;
        if self.0.must_check_gapless && self.is_marked_gapless(name) {
            return Err(is_gapless(name));
        }
        Ok(source)
    }

    fn is_marked_gapless(&self, name: &str) -> bool {
        let Context { modules, defaults, .. } = &self.0.context;
        let own = modules.iter().find(|(module, _)| module.eq_ignore_ascii_case(name));
        own.and_then(|(_, rules)| rules.gapless).or(defaults.gapless) == Some(true)
    }

    /// Runs one of the engine's calls where the store lives, within the timeout.
    pub(super) async fn in_background<T: Send + 'static>(
        &self,
        call: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Result<T> {
        self.0.context.background()?.run_within(self.0.context.timeout(), call).await
    }

    /// Runs a backend's call where it is, within the timeout.
    pub(super) async fn bounded<T>(&self, call: impl Future<Output = Result<T>>) -> Result<T> {
        let timeout = self.0.context.timeout();
        let until = deadline::after(timeout);
        // It is polled only if the call waits, so a backend that never does starts no thread.
        let time_up = async {
            self.0.context.background()?.sleep_until(until).await;
            Err(deadline::missed(timeout))
        };
        tokio::select! {
            biased;
            answer = call => answer,
            error = time_up => error,
        }
    }
}

#[cold]
fn closed() -> Error {
    error!(Closed, "this sequence has been shut down; open a new one")
}

impl fmt::Debug for Sequence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sequence")
            .field("timeout", &self.0.context.timeout())
            .field("closed", &self.0.closed)
            .finish_non_exhaustive()
    }
}
