//! Takes batches to the store, and sees that each is answered by its deadline.
//!
//! Callers announce the counters that have a batch waiting. One task on the background thread gathers those batches
//! into requests, and ends when none is left. It never waits for a request to fill or for another to return: what
//! arrives while the thread is busy goes together. Each request is a task too, with one timer for all its callers.

use std::future::poll_fn;
use std::panic::AssertUnwindSafe;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Poll, Waker};
use std::time::Instant;

use futures_util::future::join;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use tokio::task::coop::unconstrained;
use tokio::time::{timeout, timeout_at};

use super::batch::{Answer, Ask, Batch, Ticket};
use super::counter::{CounterState, first_time};
use super::opening::Opener;
use super::ready::Ready;
use super::request::{Job, Requests};
use crate::store::gaps::Cause;
use crate::{Background, Error, ErrorKind, Result, deadline, tuning};

pub(super) struct Dispatcher {
    pub(super) requests: Requests,
    pub(super) opener: Opener,
    pub(super) background: Background,
    ready: Ready<Arc<CounterState>>,
    /// How many batches of one open counter may be at the store.
    overlap: usize,
    /// Whether an outage has been logged, and its end not yet.
    failing: AtomicBool,
}

/// What callers run.
impl Dispatcher {
    pub(super) fn new(requests: Requests, opener: Opener, background: Background) -> Arc<Self> {
        let overlap = if requests.store.overlaps_draws() { tuning::OVERLAPPING_BATCHES } else { 1 };
        Arc::new(Self { requests, opener, background, ready: Ready::new(), overlap, failing: AtomicBool::new(false) })
    }

    /// That of a batch which starts now.
    pub(super) fn deadline(&self) -> Instant {
        deadline::after(self.requests.timeout)
    }

    /// Joins the counter's waiting batch. `waker` is the calling task's, which must await the ticket at once.
    #[inline]
    pub(super) fn join(self: &Arc<Self>, counter: &Arc<CounterState>, ask: Ask, waker: &Waker) -> Ticket {
        let (ticket, is_first) = counter.queue.join(ask, waker, || self.deadline());
        if is_first {
            self.announce(counter);
        }
        ticket
    }

    /// The first of `ask`'s numbers.
    pub(super) async fn draw(self: &Arc<Self>, counter: &Arc<CounterState>, ask: Ask) -> Result<i64> {
        poll_fn(|task| Poll::Ready(self.join(counter, ask, task.waker()))).await.await
    }

    /// For a call that has used part of its time, and so can't share a batch's deadline.
    pub(super) async fn draw_alone(
        self: &Arc<Self>,
        counter: &Arc<CounterState>,
        ask: Ask,
        deadline: Instant,
    ) -> Result<i64> {
        let (ticket, batch) = poll_fn(|task| Poll::Ready(Batch::alone(ask, task.waker(), deadline))).await;
        self.send(vec![Job { counter: counter.clone(), batch }]);
        ticket.await
    }

    fn announce(self: &Arc<Self>, counter: &Arc<CounterState>) {
        if self.ready.add(counter.clone()) {
            self.background.spawn(self.clone().send_ready());
        }
    }

    /// Counters that are open go apart from those that are not, so that they wait for no checks.
    fn send(self: &Arc<Self>, mut jobs: Vec<Job>) {
        let new = Vec::from_iter(jobs.extract_if(.., |job| !job.counter.is_open()));
        if !new.is_empty() {
            let this = self.clone();
            self.background.spawn(async move { this.keep_deadline(&new, this.open_and_draw(&new)).await });
        }
        if !jobs.is_empty() {
            let this = self.clone();
            self.background
                .spawn(async move { this.keep_deadline(&jobs, this.draw_all(jobs.iter().collect(), None)).await });
        }
    }
}

/// What the background thread runs.
impl Dispatcher {
    async fn send_ready(self: Arc<Self>) {
        while let Some(counters) = self.ready.take(tuning::FULL_REQUEST) {
            let start = |counter: Arc<CounterState>| {
                let most = if counter.is_open() { self.overlap } else { 1 };
                Some(Job { batch: counter.queue.start_turn(most)?, counter })
            };
            self.send(counters.into_iter().filter_map(start).collect());
            tokio::task::yield_now().await;
        }
    }

    /// The store gathers the counters' reads, and then their writes. Those that have passed by the same moment are
    /// drawn in one request, so a counter that waits for a lock holds up no other.
    async fn open_and_draw(self: &Arc<Self>, jobs: &[Job]) {
        let (identity, began) = (self.opener.check_store(&self.requests).shared(), Some(Instant::now()));
        let open = |job| self.opener.open(&self.requests, job, identity.clone()).map(move |opened| (job, opened));
        let passed = FuturesUnordered::from_iter(jobs.iter().map(open)).filter_map(|(job, opened)| {
            std::future::ready(opened.map_err(|error| self.finish(job, Answer::Failed(error))).ok().map(|()| job))
        });
        // Tokio would otherwise interrupt each step after a hundred counters or so, and split the request.
        unconstrained(passed.ready_chunks(jobs.len()).for_each_concurrent(None, |jobs| self.draw_all(jobs, began)))
            .await;
    }

    /// One request for the jobs that anyone still waits for. `opened` is when their opening began, if they have had one.
    async fn draw_all(self: &Arc<Self>, mut jobs: Vec<&Job>, opened: Option<Instant>) {
        let finish = |job, answer| {
            opened.inspect(|began| self.opener.follower.watch.doubt_if_slow(began.elapsed()));
            self.finish(job, answer);
        };
        jobs.retain(|job| job.batch.is_awaited());
        if jobs.is_empty() {
            return;
        }
        let (call, mut answers) = self.requests.draw_all(&jobs);
        // Nearly every answer settles its job at once. One that leads to further requests holds up no other.
        let mut further = FuturesUnordered::new();
        let settle_all = async {
            loop {
                tokio::select! {
                    biased;
                    Some((job, first)) = answers.next() => match first {
                        Ok(first) => finish(job, Answer::From(first)),
                        Err(error) if error.kind() == ErrorKind::Exhausted && job.batch.callers > 1 => {
                            further.push(self.requests.share_what_is_left(job, error).map(move |answer| (job, answer)));
                        }
                        Err(error) => self.finish(job, Answer::Failed(error)),
                    },
                    Some((job, answer)) = further.next() => finish(job, answer),
                    else => break,
                }
            }
        };
        join(call, settle_all).await;
    }

    /// Runs `work`, which answers `jobs`, and fails those that it has not answered in time.
    async fn keep_deadline(self: &Arc<Self>, jobs: &[Job], work: impl Future<Output = ()>) {
        let limit = self.requests.timeout;
        let Some(deadline) = jobs.iter().map(|job| job.batch.deadline).min() else { return };
        // A store that panics fails these callers, and no later ones.
        let mut work = pin!(AssertUnwindSafe(work).catch_unwind());
        let slow = deadline.min(Instant::now() + tuning::longest_turn(limit));
        let mut late = timeout_at(slow.into(), &mut work).await.is_err();
        if late {
            jobs.iter().for_each(|job| self.end_turn(job));
            late = timeout_at(deadline.into(), &mut work).await.is_err();
        }
        for job in jobs.iter().filter(|job| !job.batch.is_answered()) {
            let is_first = job.counter.spec.is_some() && !job.counter.is_open();
            let missed = if is_first { deadline::missed_by_a_first_call } else { deadline::missed };
            self.finish(job, Answer::Failed(missed(limit)));
        }
        if late {
            // What is nearly done, such as a module's record, serves the next caller.
            let _ = timeout(limit, work).await;
        }
    }

    fn finish(self: &Arc<Self>, job: &Job, answer: Answer) {
        self.end_turn(job);
        match &answer {
            Answer::Failed(error) if job.batch.is_awaited() => self.log_failure(&job.counter, error),
            Answer::Failed(_) => {}
            _ => self.log_success(),
        }
        for numbers in job.batch.answer(answer) {
            job.counter.gaps.skipped(&job.counter.key, numbers, Cause::Abandoned);
        }
    }

    fn end_turn(self: &Arc<Self>, job: &Job) {
        if job.counter.queue.end_turn(&job.batch) {
            self.announce(&job.counter);
        }
    }

    pub(super) fn log_success(&self) {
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
