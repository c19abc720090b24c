//! Takes batches to the store, and sees that each is answered by its deadline.
//!
//! Callers announce the counters that have a batch ready. One task on the background thread sends
//! those batches together, and ends when none is left, so an idle handle has no task or timer. Each
//! request is a task too, with one timer for all its callers.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::panic::AssertUnwindSafe;
use std::pin::pin;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Mutex};
use std::task::Poll;
use std::time::{Duration, Instant};

use futures_util::future::join;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{timeout, timeout_at};

use super::batch::{Answer, Ask, Batch, Duty};
use super::counter::{CounterState, first_time};
use super::opening::{IdentityCheck, Opener};
use super::request::{Job, Requests};
use crate::store::gaps::{self, Cause};
use crate::{Background, Error, ErrorKind, Result, deadline, lock};

/// Counters in one request, so that none holds up the server for long.
const FULL_REQUEST: usize = 128;
/// So few counters gain less from sharing a request than the change of thread costs them.
pub(super) const NARROW: usize = 4;
/// With this many requests at the store, the next one waits and grows, unless it is full…
const REQUESTS_AT_ONCE: usize = 2;
/// …or has waited this long.
const PATIENCE: Duration = Duration::from_millis(2);

pub(super) struct Dispatcher {
    pub(super) requests: Requests,
    pub(super) opener: Arc<Opener>,
    pub(super) background: Background,
    /// How many of the latest requests in a row had at most [`NARROW`] counters.
    pub(super) narrow_requests: AtomicUsize,
    ready: Mutex<Ready>,
    slots: Arc<Semaphore>,
    /// Whether an outage has been logged, and its end not yet.
    failing: AtomicBool,
}

#[derive(Default)]
struct Ready {
    /// Counters that have callers waiting and no request in flight.
    counters: VecDeque<Arc<CounterState>>,
    /// Whether the task that sends them is running.
    sending: bool,
}

/// What callers run.
impl Dispatcher {
    pub(super) fn new(requests: Requests, opener: Arc<Opener>, background: Background) -> Arc<Self> {
        Arc::new(Self {
            requests,
            opener,
            background,
            narrow_requests: AtomicUsize::new(0),
            ready: Mutex::default(),
            slots: Arc::new(Semaphore::new(REQUESTS_AT_ONCE)),
            failing: AtomicBool::new(false),
        })
    }

    /// That of a batch which starts now.
    pub(super) fn deadline(&self) -> Instant {
        deadline::after(self.requests.timeout)
    }

    /// The first of `ask`'s numbers.
    pub(super) async fn draw(self: &Arc<Self>, counter: &Arc<CounterState>, ask: Ask) -> Result<i64> {
        let (ticket, duty) =
            poll_fn(|task| Poll::Ready(counter.queue.join(ask, task.waker(), || self.deadline()))).await;
        self.perform(duty, counter);
        ticket.await
    }

    pub(super) fn perform(self: &Arc<Self>, duty: Duty, counter: &Arc<CounterState>) {
        match duty {
            Duty::None => {}
            Duty::Announce => self.announce(counter),
            Duty::Send(batch) => self.send(vec![Job { counter: counter.clone(), batch }], None),
        }
    }

    /// For a call that has used part of its time, and so can't share a batch's deadline.
    pub(super) async fn draw_alone(
        self: &Arc<Self>,
        counter: &Arc<CounterState>,
        ask: Ask,
        deadline: Instant,
    ) -> Result<i64> {
        let (ticket, batch) = poll_fn(|task| Poll::Ready(Batch::alone(ask, task.waker(), deadline))).await;
        self.send(vec![Job { counter: counter.clone(), batch }], None);
        ticket.await
    }

    fn announce(self: &Arc<Self>, counter: &Arc<CounterState>) {
        let mut ready = lock(&self.ready);
        ready.counters.push_back(counter.clone());
        if !std::mem::replace(&mut ready.sending, true) {
            drop(ready);
            self.background.spawn(self.clone().send_ready());
        }
    }

    /// Starts one task for the counters that are open, and one for each that is not.
    fn send(self: &Arc<Self>, mut jobs: Vec<Job>, slot: Option<OwnedSemaphorePermit>) {
        let mut identity = None;
        for job in jobs.extract_if(.., |job| !job.counter.is_open()) {
            let identity = identity.get_or_insert_with(|| self.opener.identity_check(&self.requests.store));
            self.background.spawn(self.clone().open(job, identity.clone()));
        }
        if !jobs.is_empty() {
            self.background.spawn(self.clone().request(jobs, slot));
        }
    }
}

/// What the background thread runs.
impl Dispatcher {
    async fn send_ready(self: Arc<Self>) {
        loop {
            let slot = match self.count_ready_or_stop() {
                0 => return,
                FULL_REQUEST.. => self.slots.clone().try_acquire_owned().ok(),
                _ => timeout(PATIENCE, self.slots.clone().acquire_owned()).await.ok().and_then(Result::ok),
            };
            let counters: Vec<_> = {
                let ready = &mut lock(&self.ready).counters;
                ready.drain(..ready.len().min(FULL_REQUEST)).collect()
            };
            let start = |counter: Arc<CounterState>| Some(Job { batch: counter.queue.start_turn()?, counter });
            let jobs: Vec<_> = counters.into_iter().filter_map(start).collect();
            let narrow = if jobs.len() <= NARROW { self.narrow_requests.load(Relaxed).saturating_add(1) } else { 0 };
            self.narrow_requests.store(narrow, Relaxed);
            self.send(jobs, slot);
            tokio::task::yield_now().await;
        }
    }

    fn count_ready_or_stop(&self) -> usize {
        let mut ready = lock(&self.ready);
        ready.sending = !ready.counters.is_empty();
        ready.counters.len()
    }

    async fn request(self: Arc<Self>, jobs: Vec<Job>, slot: Option<OwnedSemaphorePermit>) {
        let work = async {
            let (call, mut answers) = self.requests.draw_all(&jobs);
            // Nearly every answer settles its job at once. One that leads to further requests holds up no other.
            let mut further = FuturesUnordered::new();
            let settle_all = async {
                loop {
                    tokio::select! {
                        biased;
                        Some((index, first)) = answers.next() => {
                            let job = &jobs[index];
                            further.extend(self.settle(job, first).map(|error| self.share_what_is_left(job, error)));
                        }
                        Some(()) = further.next() => {}
                        else => break,
                    }
                }
            };
            join(call.map(|()| drop(slot)), settle_all).await;
        };
        self.keep_deadline(&jobs, work).await;
    }

    async fn open(self: Arc<Self>, job: Job, identity: IdentityCheck) {
        self.serve(&job, self.opener.first_draw(&self.requests, &job, identity)).await;
    }

    /// One request for a job whose counter is open.
    pub(super) async fn request_one(self: &Arc<Self>, job: &Job) {
        self.serve(job, self.requests.draw(job, job.batch.ask)).await;
    }

    async fn serve(self: &Arc<Self>, job: &Job, draw: impl Future<Output = Result<i64>>) {
        let work = async {
            if let Some(error) = self.settle(job, draw.await) {
                Box::pin(self.share_what_is_left(job, error)).await;
            }
        };
        self.keep_deadline(std::slice::from_ref(job), work).await;
    }

    /// Runs `work`, which answers `jobs`, and fails those that it has not answered in time.
    async fn keep_deadline(self: &Arc<Self>, jobs: &[Job], work: impl Future<Output = ()>) {
        let limit = self.requests.timeout;
        let Some(deadline) = jobs.iter().map(|job| job.batch.deadline).min() else { return };
        // A store that panics fails these callers, and no later ones.
        let mut work = pin!(AssertUnwindSafe(work).catch_unwind());
        let mut late = timeout_at(deadline.min(Instant::now() + limit / 10).into(), &mut work).await.is_err();
        if late {
            // The callers behind a slow batch would otherwise spend their own time waiting for it.
            jobs.iter().for_each(|job| self.end_turn(job));
            late = timeout_at(deadline.into(), &mut work).await.is_err();
        }
        for job in jobs.iter().filter(|job| !job.batch.is_answered()) {
            self.finish(job, Answer::Failed(deadline::missed(limit)));
        }
        if late {
            // What is nearly done, such as a module's record, serves the next caller.
            let _ = timeout(limit, work).await;
        }
    }

    /// Answers the job. If the counter is too nearly full for the whole batch, it gives the error back instead.
    fn settle(self: &Arc<Self>, job: &Job, first: Result<i64>) -> Option<Error> {
        match first {
            Ok(first) => self.finish(job, Answer::From(first)),
            Err(error) if error.kind() == ErrorKind::Exhausted && job.batch.callers > 1 => return Some(error),
            Err(error) => self.finish(job, Answer::Failed(error)),
        }
        None
    }

    async fn share_what_is_left(self: &Arc<Self>, job: &Job, refusal: Error) {
        self.finish(job, self.requests.share_what_is_left(job, refusal).await);
    }

    fn finish(self: &Arc<Self>, job: &Job, answer: Answer) {
        self.end_turn(job);
        self.answer(job, answer);
    }

    pub(super) fn answer(&self, job: &Job, answer: Answer) {
        match &answer {
            Answer::Failed(error) if job.batch.is_awaited() => self.log_failure(&job.counter, error),
            Answer::Failed(_) => {}
            _ => self.log_success(),
        }
        for numbers in job.batch.answer(answer) {
            gaps::skipped(&job.counter.key, numbers, Cause::Abandoned);
        }
    }

    fn end_turn(self: &Arc<Self>, job: &Job) {
        if job.counter.queue.end_turn(&job.batch) {
            self.announce(&job.counter);
        }
    }

    fn log_success(&self) {
        if self.failing.load(Relaxed) && self.failing.swap(false, Relaxed) {
            tracing::info!("the store answers again");
        }
    }

    fn log_failure(&self, counter: &CounterState, error: &Error) {
        if error.kind() == ErrorKind::DataLost && first_time(&counter.warned_of_loss) {
            tracing::error!(counter = %counter.key, %error, "the counter is blocked");
        } else if error.is_temporary() && first_time(&self.failing) {
            tracing::warn!(counter = %counter.key, %error, "the store gave no number");
        }
    }
}
