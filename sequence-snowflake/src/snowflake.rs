//! The public generator: opening it, and waiting for an id with or without a runtime.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use sequence_core::{Context, Error, Open, Result, Store, async_trait};
use tokio::time::Instant;

use crate::generator::{Generator, Wait};
use crate::lease::Lease;
use crate::step::{Ask, Run};
use crate::terms::Terms;
use crate::word::Word;
use crate::{Layout, SnowflakeConfig, ticker, unleased};

const MILLISECOND: Duration = Duration::from_millis(1);

/// Makes ids from the time, a worker id and a sequence number. Each is above the one before.
///
/// Clones share one generator, so one can go into a [`Sequence`](sequence_core::Sequence) while
/// another serves [`next_id`](Self::next_id). With a store, a task on the runtime that opened
/// it renews its lease. Dropping the last clone ends that task and leaves the lease to run
/// out; [`shutdown`](sequence_core::Backend::shutdown) releases it at once.
#[derive(Clone)]
pub struct Snowflake {
    /// The generator's word, one pointer nearer.
    word: Arc<Word>,
    pub(crate) inner: Arc<Inner>,
}

pub(crate) struct Inner {
    pub(crate) terms: Terms,
    pub(crate) generator: Generator,
    pub(crate) lease: Option<Lease>,
}

#[async_trait]
impl Open for Snowflake {
    type Config = SnowflakeConfig;

    async fn open(config: SnowflakeConfig, context: &Context) -> Result<Self> {
        let terms = Terms::check(&config, context)?;
        if let Some(name) = &config.store {
            return Self::leased(terms, context.open_store("sequence.snowflake.store", name).await?, context).await;
        }
        let Some(node) = terms.fixed else {
            return Err(error!(
                Config,
                "sequence.snowflake.worker_id is auto, which leases an id from a store; \
                 name one in sequence.snowflake.store, such as postgres, redis or sqlite"
            ));
        };
        if terms.unset {
            tracing::warn!(
                "sequence.snowflake.worker_id and datacenter_id are both left at 0, so a second process with these \
                 settings repeats ids; give each its own, or set worker_id = auto and sequence.snowflake.store"
            );
        }
        let word = unleased::word(&terms, node, context.clock());
        Self::ready(terms, word, None, context).await
    }
}

impl Snowflake {
    /// Opens a generator that claims its worker id in `store`, and closes that store on shutdown.
    /// [`SnowflakeConfig::store`] is not read.
    pub async fn with_store(config: SnowflakeConfig, store: impl Store, context: &Context) -> Result<Self> {
        Self::leased(Terms::check(&config, context)?, Arc::new(store), context).await
    }

    async fn leased(terms: Terms, store: Arc<dyn Store>, context: &Context) -> Result<Self> {
        let word = Arc::new(Word::stopped());
        let lease = Lease::acquire(store, &terms, context.clock(), word.clone()).await?;
        Self::ready(terms, word, Some(lease), context).await
    }

    async fn ready(terms: Terms, word: Arc<Word>, lease: Option<Lease>, context: &Context) -> Result<Self> {
        let generator = Generator::new(word.clone(), &terms, context.clock().clone());
        match generator.check() {
            Err(Wait::Failed(error)) => {
                if let Some(lease) = lease {
                    // If this fails too, the lease runs out by itself.
                    let _ = lease.release().await;
                }
                return Err(error);
            }
            // Otherwise the first call would wait, and be taken for heavy traffic and not be spread.
            Err(Wait::Clock) if terms.spread => tokio::time::sleep(MILLISECOND).await,
            _ => {}
        }
        Ok(Self { word, inner: Arc::new(Inner { terms, generator, lease }) })
    }

    /// The next id, from any thread and with no lock.
    ///
    /// When a millisecond is full, it blocks the thread until the next. It never waits for the
    /// store: while no lease covers the present, as just after a suspend, it fails at once and
    /// has one fetched. [`Sequence::next_value`](sequence_core::Sequence::next_value) gives the
    /// same ids, and waits for both without blocking.
    #[inline]
    pub fn next_id(&self) -> Result<i64> {
        match self.fresh_id() {
            Some(id) => Ok(id as i64),
            None => self.block_for_id(),
        }
    }

    /// The layout in effect, which decodes this generator's ids.
    pub fn layout(&self) -> Layout {
        self.inner.terms.layout
    }

    #[inline]
    fn fresh_id(&self) -> Option<u64> {
        self.word.take_fresh(self.inner.generator.stride.load(Ordering::Relaxed))
    }

    /// The next id, if it needs no waiting.
    #[inline]
    pub(crate) fn try_id(&self) -> Option<u64> {
        let generator = &self.inner.generator;
        self.fresh_id().or_else(|| generator.take(generator.first_ask()).ok().map(|run| run.first))
    }

    #[cold]
    fn block_for_id(&self) -> Result<i64> {
        let Inner { terms, generator, .. } = &*self.inner;
        let mut taken = generator.take(generator.first_ask());
        // Counted, not timed: a process that was stopped has not been kept waiting by the clock.
        let mut naps = 0;
        loop {
            match taken {
                Ok(run) => return Ok(run.first as i64),
                Err(Wait::Failed(error)) => return Err(error),
                Err(Wait::Lease) => return Err(self.lease()?.hurry()),
                Err(Wait::Clock) if naps > terms.patience.as_millis() => return Err(self.no_room()),
                Err(Wait::Clock) => {}
            }
            // Fixed before the next try, so that a millisecond that begins meanwhile is not slept through.
            let turn = std::time::Instant::now() + ticker::rest_of_millisecond();
            taken = generator.take(Ask::ONE);
            if matches!(taken, Err(Wait::Clock)) {
                std::thread::sleep(turn.saturating_duration_since(std::time::Instant::now()));
                naps += 1;
            }
        }
    }

    /// The next ids, however long the clock or the lease keeps them, up to `deadline`.
    pub(crate) async fn wait_for(&self, mut ask: Ask, deadline: Instant) -> Result<Run> {
        let generator = &self.inner.generator;
        let began = std::time::Instant::now();
        loop {
            match generator.take(ask) {
                Ok(run) => return Ok(run),
                Err(Wait::Failed(error)) => return Err(error),
                Err(Wait::Lease) => self.wait_for_lease(deadline).await?,
                Err(Wait::Clock) if Instant::now() >= deadline => return Err(self.no_room()),
                Err(Wait::Clock) => {
                    ask.spread = false;
                    // The timer rounds up to whole milliseconds, so it would skip every other
                    // one. A batch makes up for those; a single id yields to other tasks instead.
                    if ask.since == Ask::ONE.since && began.elapsed() < MILLISECOND {
                        tokio::task::yield_now().await;
                    } else {
                        tokio::time::sleep(MILLISECOND).await;
                    }
                }
            }
        }
    }

    pub(crate) async fn wait_for_lease(&self, deadline: Instant) -> Result<()> {
        self.lease()?.wait(|| !matches!(self.inner.generator.check(), Err(Wait::Lease)), deadline).await
    }

    /// The lease, for a call that found its tick not granted. Without one, only the layout limits ticks.
    fn lease(&self) -> Result<&Lease> {
        self.inner.lease.as_ref().ok_or_else(|| self.layout().run_out())
    }

    pub(crate) fn deadline(&self) -> Instant {
        Instant::now() + self.inner.terms.patience
    }

    fn no_room(&self) -> Error {
        error!(
            Unavailable,
            "no millisecond had room for an id within sequence.timeout: the clock stands still, or callers want \
             more than {} ids a millisecond; try again, or widen sequence.snowflake.sequence_bits",
            1u32 << self.layout().sequence_bits
        )
    }
}

impl fmt::Debug for Snowflake {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Snowflake")
            .field("layout", &self.inner.terms.layout)
            .field("leased", &self.inner.lease.is_some())
            .finish_non_exhaustive()
    }
}
