//! While only a handful of calls are in flight, each takes its own draw to [`Store::try_draw`](crate::Store::try_draw).
//!
//! That spares it two changes of thread. It draws for nobody else and shares nothing but the count of calls, so it may
//! stall or be dropped, and nothing has to watch it. A caller who gets no number this way goes in a batch.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use futures_util::FutureExt;
use tokio::runtime::{Handle, Id, RuntimeFlavor};

use super::batch::Ask;
use super::calls::{Call, Calls};
use super::counter::{CounterState, Expected, OwnCacheLine};
use super::dispatch::Dispatcher;
use super::telemetry;
use crate::store::gaps::InFlight;
use crate::{Result, tuning};

pub(super) struct ForItself {
    /// The runtime that opened the handle, if it is multi-threaded. Only its tasks draw for themselves: it outlives
    /// a call, so the store can keep connections on it, and its time can't be paused.
    runtime: Option<Id>,
    /// Until the store is found to have no `try_draw` of its own.
    is_offered: AtomicBool,
    calls: OwnCacheLine<Calls>,
}

impl ForItself {
    pub(super) fn new() -> Self {
        let runtime = Handle::try_current().ok().filter(|it| it.runtime_flavor() == RuntimeFlavor::MultiThread);
        let is_offered = AtomicBool::new(runtime.is_some());
        Self { runtime: runtime.map(|it| it.id()), is_offered, calls: OwnCacheLine::default() }
    }

    /// Counts a call as in flight, whichever way it goes. Nothing is counted if no call can draw for itself.
    #[inline]
    pub(super) fn begin(&self) -> Option<Call<'_>> {
        self.is_offered.load(Relaxed).then(|| self.calls.begin())
    }

    #[inline]
    pub(super) fn suits(&self, call: &Call<'_>, counter: &CounterState) -> bool {
        call.others < tuning::HANDFUL
            && counter.is_open()
            && Handle::try_current().ok().map(|it| it.id()) == self.runtime
    }

    /// The first of `ask`'s numbers.
    pub(super) async fn draw(
        &self,
        dispatcher: &Arc<Dispatcher>,
        counter: &Arc<CounterState>,
        ask: Ask,
    ) -> Result<i64> {
        let (requests, deadline) = (&dispatcher.requests, dispatcher.deadline());
        let give_up = deadline - tuning::kept_for_a_batch(requests.timeout);
        let draw = counter.draw(ask, give_up, requests.timeout, &requests.configured);
        let in_flight = InFlight(&draw);
        tokio::select! {
            biased;
            answer = AssertUnwindSafe(telemetry::timed_if_some(requests.store.try_draw(&draw))).catch_unwind() => {
                in_flight.answered();
                if let Ok(Some(first)) = answer {
                    dispatcher.log_success();
                    return counter.accept(Expected::of(&draw), first);
                }
            }
            () = dispatcher.background.sleep_until(give_up) => drop(in_flight),
        }
        if draw.met_the_default.get().is_some() {
            self.is_offered.store(false, Relaxed);
        }
        dispatcher.draw_alone(counter, ask, deadline).await
    }
}
