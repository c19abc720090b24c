//! Spares a few busy counters the change of thread, which on loopback costs more than Redis does.
//!
//! While requests have few counters to share them, each busy counter gets a [`Run`]: a task on the
//! runtime that opened the handle, which takes its batches to [`Store::try_draw`](crate::Store::try_draw).
//! That runtime is the application's, and may stall or end. So a watchdog on the background thread
//! gives a counter back to the dispatcher as soon as its run makes no progress. Whichever of the
//! two sends a batch, the counter's queue hands it out once, and its first answer stands.
//!
//! A caller who is alone needs no run, and calls `try_draw` itself. It draws for nobody else.

use std::future::poll_fn;
use std::panic::AssertUnwindSafe;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::task::{Poll, Waker};
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use tokio::runtime::{Handle, RuntimeFlavor};
use tokio::task::yield_now;
use tokio::time::{sleep, sleep_until, timeout_at};

use super::batch::{Answer, Ask, Batch, Duty, Ticket};
use super::counter::{CounterState, Expected, first_time};
use super::dispatch::{Dispatcher, NARROW};
use super::lone::Lone;
use super::request::Job;
use super::telemetry;
use crate::store::Draw;
use crate::store::gaps::InFlight;
use crate::{Result, lock};

/// It opens after this many [narrow requests](Dispatcher::narrow_requests) in a row.
const OPENS_AFTER: usize = 8;
/// How often the watchdog looks. On a link as slow as this, a change of thread costs nothing.
const WATCH_EVERY: Duration = Duration::from_millis(5);
/// The longest that the next batch waits for the callers of the last.
const GATHER_FOR: Duration = Duration::from_micros(200);

pub(super) struct ShortCut {
    dispatcher: Arc<Dispatcher>,
    /// The opening runtime, if it is multi-threaded: its time can't be paused, and it drives itself.
    runtime: Option<Handle>,
    state: Mutex<State>,
    pub(super) lone: Lone,
}

#[derive(Default)]
struct State {
    runs: Vec<Run>,
    runs_so_far: u64,
    is_watched: bool,
}

struct Run {
    id: u64,
    counter: Arc<CounterState>,
    /// The last batch that it took.
    latest: Option<Arc<Taken>>,
    /// Whether it has started or taken a batch since the watchdog last looked.
    has_moved: bool,
}

struct Taken {
    job: Job,
    /// Set by whoever comes first to send it: the run, or the watchdog if the run never got that far.
    claimed: AtomicBool,
    /// Whether it has gone to the dispatcher after all.
    handed_over: AtomicBool,
}

impl Taken {
    fn new(counter: &Arc<CounterState>, batch: Batch) -> Arc<Self> {
        Arc::new(Self {
            job: Job { counter: counter.clone(), batch },
            claimed: AtomicBool::new(false),
            handed_over: AtomicBool::new(false),
        })
    }
}

impl State {
    /// `None` once the watchdog has ended that run.
    fn remove(&mut self, id: u64) -> Option<Run> {
        Some(self.runs.swap_remove(self.runs.iter().position(|run| run.id == id)?))
    }
}

/// What callers run.
impl ShortCut {
    pub(super) fn new(dispatcher: Arc<Dispatcher>) -> Arc<Self> {
        let runtime = Handle::try_current().ok().filter(|it| it.runtime_flavor() == RuntimeFlavor::MultiThread);
        Arc::new(Self { dispatcher, runtime, state: Mutex::default(), lone: Lone::default() })
    }

    /// The first of `ask`'s numbers, for a caller who may be alone, or whose counter is new.
    pub(super) async fn draw(self: &Arc<Self>, counter: &Arc<CounterState>, ask: Ask) -> Result<i64> {
        let may_be_alone = self.lone.is_likely() && self.runtime_for(counter).is_some();
        let Some(_call) = may_be_alone.then(|| self.lone.begin()).flatten() else {
            self.lone.forget();
            return poll_fn(|task| Poll::Ready(self.join(counter, ask, task.waker()))).await.await;
        };
        let (requests, deadline) = (&self.dispatcher.requests, self.dispatcher.deadline());
        let draw = counter.draw(ask, deadline, requests.timeout, &requests.configured);
        if let Ok(Some(first)) = timeout_at(deadline.into(), self.try_draw(&draw)).await {
            return counter.accept(Expected::of(&draw), first);
        }
        self.close();
        self.dispatcher.draw_alone(counter, ask, deadline).await
    }

    /// The opening runtime, if the short cut is open to this counter and the caller is on that runtime.
    fn runtime_for(&self, counter: &CounterState) -> Option<&Handle> {
        let is_open = self.dispatcher.narrow_requests.load(Relaxed) >= OPENS_AFTER && counter.is_open();
        let is_callers = |runtime: &&Handle| Handle::try_current().is_ok_and(|current| current.id() == runtime.id());
        self.runtime.as_ref().filter(|runtime| is_open && is_callers(runtime))
    }

    /// Joins the counter's waiting batch. `waker` is the calling task's, which must await the ticket at once.
    #[inline]
    pub(super) fn join(self: &Arc<Self>, counter: &Arc<CounterState>, ask: Ask, waker: &Waker) -> Ticket {
        let (ticket, duty) = counter.queue.join(ask, waker, || self.dispatcher.deadline());
        if !matches!(duty, Duty::None) {
            self.perform(duty, counter);
        }
        ticket
    }

    /// Starts a run if the short cut is open and has room, and otherwise leaves `duty` to the dispatcher.
    fn perform(self: &Arc<Self>, duty: Duty, counter: &Arc<CounterState>) {
        let runtime = self.runtime_for(counter);
        let state = runtime.map(|_| lock(&self.state)).filter(|state| state.runs.len() < NARROW);
        let (Some(runtime), Some(mut state)) = (runtime, state) else { return self.dispatcher.perform(duty, counter) };

        let full = if let Duty::Send(batch) = duty { Some(Taken::new(counter, batch)) } else { None };
        state.runs_so_far += 1;
        let id = state.runs_so_far;
        state.runs.push(Run { id, counter: counter.clone(), latest: full.clone(), has_moved: true });
        let was_watched = std::mem::replace(&mut state.is_watched, true);
        drop(state);
        if !was_watched {
            self.dispatcher.background.spawn(self.clone().watch(runtime.clone()));
        }
        runtime.spawn(self.clone().run(id, full));
    }
}

/// What the opening runtime runs.
impl ShortCut {
    /// Sends the `full` batch, if there is one, and then those of the counter's queue until none waits.
    async fn run(self: Arc<Self>, id: u64, full: Option<Arc<Taken>>) {
        let mut next = full.or_else(|| self.take_next(id));
        while let Some(taken) = next.filter(|taken| first_time(&taken.claimed)) {
            let (requests, Job { counter, batch }) = (&self.dispatcher.requests, &taken.job);
            let draw = requests.draw_of(&taken.job, batch.ask);
            let Some(first) = self.try_draw(&draw).await else {
                lock(&self.state).remove(id);
                self.close();
                return self.hand_over(&taken);
            };
            let first = counter.accept(Expected::of(&draw), first);
            self.lone.note_batch(batch.callers);
            self.dispatcher.answer(&taken.job, first.map_or_else(Answer::Failed, Answer::From));

            // Its callers often call again at once. Left behind, they would wait out the next batch's round trip.
            let until = Instant::now() + GATHER_FOR;
            while batch.is_held() && Instant::now() < until {
                yield_now().await;
            }
            next = self.take_next(id);
        }
    }

    async fn try_draw(&self, draw: &Draw) -> Option<i64> {
        let (in_flight, store) = (InFlight(draw), &self.dispatcher.requests.store);
        let first = AssertUnwindSafe(telemetry::timed_if_some(store.try_draw(draw))).catch_unwind().await;
        in_flight.answered();
        first.ok().flatten()
    }

    /// Ends the turn of the run's last batch, and takes the next. `None` ends the run.
    fn take_next(&self, id: u64) -> Option<Arc<Taken>> {
        let mut state = lock(&self.state);
        let Run { counter, latest, .. } = state.remove(id)?;
        if let Some(taken) = latest {
            counter.queue.end_turn(&taken.job.batch);
        }
        let taken = Taken::new(&counter, counter.queue.start_turn()?);
        state.runs.push(Run { id, counter, latest: Some(taken.clone()), has_moved: true });
        Some(taken)
    }

    /// No run starts until the dispatcher has made enough narrow requests again.
    fn close(&self) {
        self.dispatcher.narrow_requests.store(0, Relaxed);
        self.lone.forget();
    }

    fn hand_over(&self, taken: &Arc<Taken>) {
        if first_time(&taken.handed_over) {
            let (dispatcher, taken) = (self.dispatcher.clone(), taken.clone());
            self.dispatcher.background.spawn(async move { dispatcher.request_one(&taken.job).await });
        }
    }
}

/// What the background thread runs.
impl ShortCut {
    /// It ends once no run is left and none has started for a while, so an idle handle has no timer.
    async fn watch(self: Arc<Self>, runtime: Handle) {
        let mut runs_seen = 0;
        loop {
            sleep(WATCH_EVERY).await;
            let mut state = lock(&self.state);
            for run in state.runs.extract_if(.., |run| !std::mem::take(&mut run.has_moved)) {
                self.dispatcher.background.spawn(self.clone().take_back(run, runtime.clone()));
            }
            if state.runs.is_empty() && state.runs_so_far == runs_seen {
                state.is_watched = false;
                return;
            }
            runs_seen = state.runs_so_far;
        }
    }

    async fn take_back(self: Arc<Self>, Run { counter, latest, .. }: Run, runtime: Handle) {
        self.close();
        if let Some(taken) = &latest {
            counter.queue.end_turn(&taken.job.batch);
        }
        self.dispatcher.perform(Duty::Announce, &counter);

        let Some(taken) = latest.filter(|taken| !taken.job.batch.is_answered()) else { return };
        // While one worker is blocked, the others may sleep with nobody reading the sockets. A new task wakes one.
        runtime.spawn(async {});
        // Drawing it again may skip numbers, so a request that has left gets as long as any on a silent connection.
        if !first_time(&taken.claimed) {
            sleep_until((taken.job.batch.deadline - self.dispatcher.requests.timeout / 2).into()).await;
        }
        if !taken.job.batch.is_answered() {
            self.hand_over(&taken);
        }
    }
}
