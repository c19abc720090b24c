//! A generator with its lease, and the ways to wait until it has an id.
//!
//! Every wait that needs a timer runs on the context's background thread. A caller's own runtime
//! may have its time paused, or may end.

use std::sync::Arc;
use std::time::Duration;

use sequence_core::{Context, Error, Result};
use tokio::time::Instant;

use crate::checked::CheckedConfig;
use crate::generator::{Generator, NoId};
use crate::lease::Lease;
use crate::step::{IdRange, Request};
use crate::ticker::rest_of_millisecond;

pub(crate) const MILLISECOND: Duration = Duration::from_millis(1);

pub(crate) struct Worker {
    pub(crate) config: CheckedConfig,
    pub(crate) generator: Generator,
    /// `None` without a store.
    pub(crate) lease: Option<Lease>,
    pub(crate) context: Context,
}

impl Worker {
    /// Runs `work` on the background thread. Without a store, the first such call starts the thread.
    pub(crate) async fn in_background<T, F>(self: &Arc<Self>, work: impl FnOnce(Arc<Self>) -> F) -> Result<T>
    where
        T: Send + 'static,
        F: Future<Output = Result<T>> + Send + 'static,
    {
        self.context.background()?.run(work(self.clone())).await
    }

    /// The next id. It waits for the clock and for a lease.
    pub(crate) async fn next(self: &Arc<Self>) -> Result<u64> {
        let mut request = self.generator.first_request();
        let began = std::time::Instant::now();
        loop {
            match self.generator.take(request) {
                Ok(ids) => return Ok(ids.first),
                Err(NoId::Failed(error)) => return Err(error),
                // A timer rounds up to whole milliseconds, and so would skip every other one.
                Err(NoId::MillisecondFull) if began.elapsed() < MILLISECOND => {
                    request.spread = false;
                    tokio::task::yield_now().await;
                }
                Err(NoId::MillisecondFull | NoId::NoLease) => break,
            }
        }
        self.in_background(|worker| async move { Ok(worker.wait_for(request, worker.deadline()).await?.first) }).await
    }

    /// The next `count` ids, at least one. It waits for the clock and for a lease.
    pub(crate) async fn next_many(self: &Arc<Self>, count: u64) -> Result<Vec<IdRange>> {
        let each_millisecond = 1u64 << self.config.layout.sequence_bits;
        let most = each_millisecond * (self.config.timeout.as_millis() as u64).max(1);
        if count > most {
            return Err(error!(
                InvalidInput,
                "a batch of {count} can't be made within sequence.timeout at {each_millisecond} ids a millisecond; \
                 ask for at most {most} at a time"
            ));
        }
        let mut request = Request { count, since: self.generator.now(), ..self.generator.first_request() };
        let rest_after =
            |request: Request, ids: IdRange| Request { count: request.count - ids.count(), spread: false, ..request };
        let mut ranges = Vec::new();
        if let Ok(ids) = self.generator.take(request) {
            request = rest_after(request, ids);
            ranges.push(ids);
        }
        if request.count == 0 {
            return Ok(ranges);
        }
        self.in_background(|worker| async move {
            let deadline = worker.deadline();
            while request.count > 0 {
                let ids = worker.wait_for(request, deadline).await?;
                request = rest_after(request, ids);
                ranges.push(ids);
            }
            Ok(ranges)
        })
        .await
    }

    /// The next id. It blocks the thread for the clock, and never waits for a lease.
    #[cold]
    pub(crate) fn next_blocking(&self) -> Result<u64> {
        let mut taken = self.generator.take(self.generator.first_request());
        // Counted, not timed: if the process is suspended meanwhile, the clock is not to blame.
        let mut sleeps = 0;
        loop {
            match taken {
                Ok(ids) => return Ok(ids.first),
                Err(NoId::Failed(error)) => return Err(error),
                Err(NoId::NoLease) => return Err(self.lease()?.explain_and_refresh()),
                Err(NoId::MillisecondFull) if sleeps > self.config.timeout.as_millis() => return Err(self.no_room()),
                Err(NoId::MillisecondFull) => {}
            }
            // Fixed before the next try, so that a millisecond that begins meanwhile is not slept through.
            let wake_at = std::time::Instant::now() + rest_of_millisecond();
            taken = self.generator.take(Request::ONE);
            if matches!(taken, Err(NoId::MillisecondFull)) {
                std::thread::sleep(wake_at.saturating_duration_since(std::time::Instant::now()));
                sleeps += 1;
            }
        }
    }

    /// Whether an id could be made, and the store would renew the lease.
    pub(crate) async fn health(&self) -> Result<()> {
        loop {
            match self.generator.check() {
                Ok(()) | Err(NoId::MillisecondFull) => break,
                Err(NoId::NoLease) => self.wait_for_lease(self.deadline()).await?,
                Err(NoId::Failed(error)) => return Err(error),
            }
        }
        match &self.lease {
            Some(lease) => lease.ping().await,
            None => Ok(()),
        }
    }

    async fn wait_for(&self, mut request: Request, deadline: Instant) -> Result<IdRange> {
        loop {
            match self.generator.take(request) {
                Ok(ids) => return Ok(ids),
                Err(NoId::Failed(error)) => return Err(error),
                Err(NoId::NoLease) => self.wait_for_lease(deadline).await?,
                Err(NoId::MillisecondFull) if Instant::now() >= deadline => return Err(self.no_room()),
                Err(NoId::MillisecondFull) => {
                    request.spread = false;
                    tokio::time::sleep(MILLISECOND).await;
                }
            }
        }
    }

    async fn wait_for_lease(&self, deadline: Instant) -> Result<()> {
        self.lease()?.wait_until(|| !matches!(self.generator.check(), Err(NoId::NoLease)), deadline).await
    }

    /// The lease, for a call whose tick is not allowed. Without a store, only the layout's end refuses a tick.
    fn lease(&self) -> Result<&Lease> {
        self.lease.as_ref().ok_or_else(|| self.config.layout.run_out())
    }

    fn deadline(&self) -> Instant {
        Instant::now() + self.config.timeout
    }

    fn no_room(&self) -> Error {
        error!(
            Unavailable,
            "no id could be made within sequence.timeout: the clock stands still, or callers want \
             more than {} ids a millisecond; try again, or widen sequence.snowflake.sequence_bits",
            1u32 << self.config.layout.sequence_bits
        )
    }
}
