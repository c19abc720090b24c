//! The thread on which an open backend does its work.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::runtime::{Builder, Handle, Runtime};
use tokio::task::{AbortHandle, JoinHandle};
use tokio::time::Sleep;
use tracing::subscriber::NoSubscriber;

use crate::error::error;
use crate::{Result, deadline};

/// A Tokio runtime on a thread of its own, for a backend's connections, timers and tasks.
///
/// A caller's runtime may be blocked, paused or dropped at any moment, and with it everything that
/// was started there. What runs here goes on until the last clone is dropped.
/// [`Context::background`](crate::Context::background) gives it.
#[derive(Clone)]
pub struct Background(Arc<Thread>);

struct Thread {
    handle: Handle,
    /// `None` if a test lent its own runtime.
    runtime: Option<Runtime>,
}

impl Background {
    pub(crate) fn start() -> Result<Self> {
        // Events from this thread go where those of the opening code go.
        let log = tracing::dispatcher::get_default(|log| (!log.is::<NoSubscriber>()).then(|| log.clone()));
        // The multi-threaded flavour drives itself, and lets a store use `block_in_place`.
        let runtime = Builder::new_multi_thread()
            .worker_threads(1)
            .thread_name("sequence")
            .on_thread_start(move || std::mem::forget(log.as_ref().map(tracing::dispatcher::set_default)))
            .enable_all()
            .build()
            .map_err(|cause| {
                error!(Unavailable, "sequence's thread can't start: {cause}; raise the system's limits")
            })?;
        Ok(Self(Arc::new(Thread { handle: runtime.handle().clone(), runtime: Some(runtime) })))
    }

    #[cfg(feature = "testing")]
    pub(crate) fn on(handle: Handle) -> Self {
        Self(Arc::new(Thread { handle, runtime: None }))
    }

    /// Starts `task`, which goes on if the handle returned is dropped.
    pub fn spawn<T: Send + 'static>(&self, task: impl Future<Output = T> + Send + 'static) -> JoinHandle<T> {
        self.0.handle.spawn(task)
    }

    /// Runs `work` on the thread and waits for it, from any runtime or none. Dropping the wait cancels the work.
    ///
    /// # Errors
    ///
    /// Those of `work`. If it panics, so does the wait.
    pub async fn run<T: Send + 'static>(&self, work: impl Future<Output = Result<T>> + Send + 'static) -> Result<T> {
        let task = self.spawn(work);
        let _cancel = AbortOnDrop(task.abort_handle());
        task.await.unwrap_or_else(|cause| match cause.try_into_panic() {
            Ok(panic) => std::panic::resume_unwind(panic),
            Err(_) => Err(error!(Closed, "the runtime of this sequence has ended; open a new one")),
        })
    }

    /// [`run`](Self::run), bounded by `sequence.timeout`.
    pub(crate) async fn run_within<T: Send + 'static>(
        &self,
        timeout: Duration,
        work: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Result<T> {
        self.run(deadline::until(deadline::after(timeout), timeout, work)).await
    }

    pub(crate) fn runtime(&self) -> &Handle {
        &self.0.handle
    }

    /// A timer of this thread's, which any caller may await. The caller's own may be paused or absent.
    pub(crate) fn sleep_until(&self, deadline: Instant) -> Sleep {
        let _here = self.0.handle.enter();
        tokio::time::sleep_until(deadline.into())
    }
}

impl Drop for Thread {
    fn drop(&mut self) {
        // A plain drop would block, which async code may not.
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

impl fmt::Debug for Background {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Background").finish_non_exhaustive()
    }
}

struct AbortOnDrop(AbortHandle);

impl Drop for AbortOnDrop {
    fn drop(&mut self) {
        self.0.abort();
    }
}
