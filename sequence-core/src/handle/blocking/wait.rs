//! Two ways to block on a call, from any thread.
//!
//! Tokio refuses `block_on` on a thread that runs tasks. There it also holds back the wake-up of a future that yields
//! until the running task returns, which a blocked one never does. [`on_runtime`] therefore moves to another thread.
//! The engine's calls never yield, so [`on_this_thread`] spares them that.

use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};

use tokio::runtime::{Handle, RuntimeFlavor};
use tracing::Instrument;
use tracing::instrument::WithSubscriber;

use crate::error::error;
use crate::{Background, Result};

/// Blocks on a call that may use anything of Tokio's, as a backend's may. Its timers and sockets are `background`'s.
pub(super) fn on_runtime<T: Send>(background: &Background, call: impl Future<Output = Result<T>> + Send) -> Result<T> {
    let runtime = background.runtime();
    if Handle::try_current().is_err_and(|none| none.is_missing_context()) {
        return runtime.block_on(call);
    }
    let call = call.in_current_span().with_current_subscriber();
    without_stalling(runtime, || {
        thread::scope(|scope| {
            let thread = thread::Builder::new().spawn_scoped(scope, || runtime.block_on(call)).map_err(|cause| {
                error!(Unavailable, "a thread for this blocking call can't start: {cause}; raise the system's limits")
            })?;
            thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    })
}

/// Blocks on a call of the engine's, which only waits for `background` to answer.
#[inline]
pub(super) fn on_this_thread<T>(background: &Background, call: impl Future<Output = T>) -> T {
    if Handle::try_current().is_err() {
        return park_until_ready(call);
    }
    without_stalling(background.runtime(), || {
        // A call that draws for itself would otherwise wait on the very runtime that this thread holds up.
        let _elsewhere = background.runtime().enter();
        // A task that has used up its budget would be made to yield.
        park_until_ready(tokio::task::coop::unconstrained(call))
    })
}

/// If this is the background thread itself, another takes over its tasks while it waits for them.
fn without_stalling<T>(background: &Handle, wait: impl FnOnce() -> T) -> T {
    let is_here = Handle::try_current().is_ok_and(|current| current.id() == background.id());
    if is_here && background.runtime_flavor() == RuntimeFlavor::MultiThread {
        tokio::task::block_in_place(wait)
    } else {
        wait()
    }
}

#[inline]
fn park_until_ready<T>(call: impl Future<Output = T>) -> T {
    let mut call = pin!(call);
    // A number that is at hand needs no waker, and so no allocation.
    if let Poll::Ready(answer) = call.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
        return answer;
    }
    let waker = Waker::from(Arc::new(Unpark(thread::current())));
    loop {
        match call.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(answer) => return answer,
            Poll::Pending => thread::park(),
        }
    }
}

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}
