//! Takes rounds to the store.
//!
//! A lone caller makes the trip itself. Once callers overlap, one driver task takes every
//! waiting round, of all counters, in each trip, and ends when none is left.
//!
//! Tasks run on the callers' runtimes, which may end or go idle while the handle lives on.
//! So no new caller may depend on a task that an earlier one left behind.

use std::collections::VecDeque;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tokio::runtime::Handle;
use tokio::time::{timeout, timeout_at};

use super::lane::Lane;
use super::round::{OpenRound, Reply, Round};
use crate::store::Draw;
use crate::{ErrorKind, Result, Store, deadline, lock, telemetry};

/// Counters per trip, so that no trip holds up the server for long.
const MAX_TRIP: usize = 256;
/// A trip that takes longer than this no longer holds back the next.
const PATIENCE: Duration = Duration::from_millis(50);
/// A driver that has sealed nothing for this long is taken to have stopped.
const STALL: Duration = Duration::from_millis(200);

pub(super) struct Dispatcher {
    pub(super) store: Arc<dyn Store>,
    pub(super) timeout: Duration,
    /// Lanes with an open round and none at the store.
    ready: Mutex<VecDeque<Arc<Lane>>>,
    /// Changed only under the `ready` lock. Two drivers at once would be harmless.
    driving: AtomicBool,
    lone_caller: AtomicBool,
    arrivals: AtomicUsize,
    /// Grows while a driver is at work.
    progress: AtomicUsize,
    failing: AtomicBool,
}

impl Dispatcher {
    pub(super) fn new(store: Arc<dyn Store>, timeout: Duration) -> Arc<Self> {
        Arc::new(Self {
            store,
            timeout,
            ready: Mutex::default(),
            driving: AtomicBool::new(false),
            lone_caller: AtomicBool::new(false),
            arrivals: AtomicUsize::new(0),
            progress: AtomicUsize::new(0),
            failing: AtomicBool::new(false),
        })
    }

    /// The first of `count` numbers in a row. A call that has waited already passes its `deadline`.
    pub(super) async fn draw(
        self: &Arc<Self>,
        lane: &Arc<Lane>,
        count: i64,
        dated: bool,
        deadline: Option<Instant>,
    ) -> Result<i64> {
        let own_deadline = || deadline.unwrap_or_else(|| deadline::after(self.timeout));
        if !self.driving.load(Acquire) && !self.lone_caller.swap(true, AcqRel) {
            let _leave = OnDrop(|| self.lone_caller.store(false, Release));
            return self.draw_alone(lane, count, dated, own_deadline()).await;
        }

        let (round, offset, ready, forsaken) = {
            let mut rounds = lock(&lane.rounds);
            let forsaken = rounds.open.take_if(|open| open.round.is_forsaken());
            let ready = rounds.open.is_none() && rounds.sent.is_none();
            let open = rounds.open.get_or_insert_with(|| OpenRound {
                round: Round::new(own_deadline()),
                runtime: Handle::current(),
                count: 0,
                callers: 0,
                dated,
            });
            open.callers += 1;
            open.count += count;
            (open.round.clone(), open.count - count, ready, forsaken)
        };
        if let Some(OpenRound { round, .. }) = forsaken {
            round.answer(Err(deadline::missed(self.timeout)));
        }
        self.arrivals.fetch_add(1, Relaxed);
        if ready {
            self.enqueue(lane, &Handle::current());
        }

        let first = match deadline {
            _ if offset == 0 || round.take_lead() => self.keep_time(lane, &round, deadline).await,
            Some(own) if own < round.deadline => deadline::until(own, self.timeout, round.wait()).await,
            _ => round.wait().await,
        };
        match first {
            Ok(first) => Ok(first + offset),
            // The whole round did not fit, but this caller's share may.
            Err(error) if error.kind() == ErrorKind::Exhausted => {
                self.draw_alone(lane, count, dated, round.deadline.min(own_deadline())).await
            }
            Err(error) => Err(error),
        }
    }

    async fn draw_alone(self: &Arc<Self>, lane: &Arc<Lane>, count: i64, dated: bool, deadline: Instant) -> Result<i64> {
        let round = Round::new(deadline);
        let request = self.request(lane, &round, count, dated);
        let trip = async {
            telemetry::trip(self.store.reserve(vec![request])).await;
            round.wait().await
        };
        let first = deadline::until(deadline, self.timeout, trip).await;
        self.report(lane, &first);
        first
    }

    /// Waits as the round's leader, whose timer serves all the other callers.
    async fn keep_time(self: &Arc<Self>, lane: &Arc<Lane>, round: &Arc<Round>, own: Option<Instant>) -> Result<i64> {
        let runtime = Handle::current();
        let _hand_over = OnDrop(|| {
            if !round.is_answered() {
                round.give_up_lead();
                let stand_in = StandIn { dispatcher: self.clone(), lane: lane.clone(), round: round.clone() };
                runtime.spawn(stand_in.run());
            }
        });
        match own.filter(|own| *own < round.deadline) {
            Some(own) => Box::pin(deadline::until(own, self.timeout, self.watch(lane, round))).await,
            None => self.watch(lane, round).await,
        }
    }

    async fn watch(self: &Arc<Self>, lane: &Arc<Lane>, round: &Arc<Round>) -> Result<i64> {
        let progress = self.progress.load(Relaxed);
        if let Ok(first) = timeout_at(round.deadline.min(Instant::now() + STALL).into(), round.wait()).await {
            return first;
        }
        self.revive(lane, progress);
        if timeout_at(round.deadline.into(), round.wait()).await.is_err() {
            self.finish(lane, round, Err(deadline::missed(self.timeout)));
        }
        round.wait().await
    }

    /// Does what a runtime that has stopped has left undone since the driver stood at `progress`.
    fn revive(self: &Arc<Self>, lane: &Arc<Lane>, progress: usize) {
        let overdue = lock(&lane.rounds).sent.clone().filter(|sent| sent.deadline <= Instant::now());
        if let Some(sent) = overdue {
            self.abandon(lane, &sent);
        }
        let ready = lock(&self.ready);
        if !ready.is_empty()
            && self.progress.compare_exchange(progress, progress.wrapping_add(1), Relaxed, Relaxed).is_ok()
        {
            self.driving.store(true, Release);
            drop(ready);
            tokio::spawn(Driver { dispatcher: self.clone(), done: false }.run());
        }
    }

    fn request(self: &Arc<Self>, lane: &Arc<Lane>, round: &Arc<Round>, count: i64, dated: bool) -> (Draw, Reply) {
        let draw = lane.draw(count, dated, deadline::for_store(round.deadline, self.timeout));
        let reply = Reply::new(self.clone(), lane.clone(), round.clone(), &draw);
        (draw, reply)
    }

    /// Answers a round and lets the lane's next one go.
    pub(super) fn finish(self: &Arc<Self>, lane: &Arc<Lane>, round: &Arc<Round>, first: Result<i64>) {
        self.report(lane, &first);
        self.release(lane, round);
        round.answer(first);
    }

    /// Ends a round whose reply was dropped. A lone caller who gave up is no fault of the store's.
    pub(super) fn abandon(self: &Arc<Self>, lane: &Arc<Lane>, round: &Arc<Round>) {
        self.release(lane, round);
        round.answer(Err(deadline::missed(self.timeout)));
    }

    fn release(self: &Arc<Self>, lane: &Arc<Lane>, round: &Arc<Round>) {
        let mut rounds = lock(&lane.rounds);
        if rounds.sent.take_if(|sent| Arc::ptr_eq(sent, round)).is_some() {
            // The answer may come from a store's own thread, which has no runtime.
            if let Some(runtime) = rounds.open.as_ref().map(|open| open.runtime.clone()) {
                drop(rounds);
                self.enqueue(lane, &runtime);
            }
        } else if rounds.open.take_if(|open| Arc::ptr_eq(&open.round, round)).is_some() && rounds.sent.is_none() {
            // It timed out in the queue, so the driver's runtime has stopped. Allow another driver.
            drop(rounds);
            self.stop_driving();
        }
    }

    fn report(&self, lane: &Lane, first: &Result<i64>) {
        let counter = &lane.key;
        match first {
            Ok(_) if self.failing.load(Relaxed) && self.failing.swap(false, Relaxed) => {
                tracing::info!("the store answers again");
            }
            Err(error) if error.kind() == ErrorKind::DataLost && !lane.warned_of_loss.swap(true, Relaxed) => {
                tracing::error!(%counter, %error, "the counter is blocked");
            }
            Err(error) if error.is_temporary() && !self.failing.swap(true, Relaxed) => {
                tracing::warn!(%counter, %error, "the store gave no number");
            }
            _ => {}
        }
    }

    fn enqueue(self: &Arc<Self>, lane: &Arc<Lane>, runtime: &Handle) {
        let mut ready = lock(&self.ready);
        ready.push_back(lane.clone());
        if !self.driving.swap(true, AcqRel) {
            drop(ready);
            runtime.spawn(Driver { dispatcher: self.clone(), done: false }.run());
        }
    }

    fn stop_driving(&self) {
        let _ready = lock(&self.ready);
        self.driving.store(false, Release);
    }

    /// Seals the waiting rounds. With none waiting, it answers `None` and the driver must end.
    fn seal(self: &Arc<Self>) -> Option<(Vec<(Draw, Reply)>, usize)> {
        let lanes: Vec<_> = {
            let mut ready = lock(&self.ready);
            if ready.is_empty() {
                self.driving.store(false, Release);
                return None;
            }
            self.progress.fetch_add(1, Relaxed);
            let taken = ready.len().min(MAX_TRIP);
            ready.drain(..taken).collect()
        };
        let (mut draws, mut callers) = (Vec::with_capacity(lanes.len()), 0);
        for lane in &lanes {
            let mut rounds = lock(&lane.rounds);
            if rounds.sent.is_none()
                && let Some(open) = rounds.open.take()
            {
                rounds.sent = Some(open.round.clone());
                drop(rounds);
                callers += open.callers;
                draws.push(self.request(lane, &open.round, open.count, open.dated));
            }
        }
        Some((draws, callers))
    }

    /// Gives the callers just served the chance to ask again, so that one trip carries them all.
    async fn gather(&self, served: usize) {
        let start = self.arrivals.load(Relaxed);
        let mut arrived = 0;
        while arrived < served && lock(&self.ready).len() < MAX_TRIP {
            tokio::task::yield_now().await;
            let now = self.arrivals.load(Relaxed).wrapping_sub(start);
            if now == arrived {
                return;
            }
            arrived = now;
        }
    }
}

/// Keeps a round's time after its leader has left. If its runtime ends, so does the round.
struct StandIn {
    dispatcher: Arc<Dispatcher>,
    lane: Arc<Lane>,
    round: Arc<Round>,
}

impl StandIn {
    async fn run(self) {
        let _ = self.dispatcher.watch(&self.lane, &self.round).await;
    }
}

impl Drop for StandIn {
    fn drop(&mut self) {
        if !self.round.is_answered() {
            self.dispatcher.abandon(&self.lane, &self.round);
        }
    }
}

struct Driver {
    dispatcher: Arc<Dispatcher>,
    done: bool,
}

impl Driver {
    async fn run(mut self) {
        let dispatcher = &self.dispatcher;
        while let Some((draws, callers)) = dispatcher.seal() {
            if draws.is_empty() {
                continue;
            }
            let store = dispatcher.store.clone();
            let mut trip = Box::pin(async move { telemetry::trip(store.reserve(draws)).await });
            if timeout(PATIENCE, &mut trip).await.is_err() {
                tokio::spawn(timeout(dispatcher.timeout, trip));
            } else {
                dispatcher.gather(callers).await;
            }
        }
        self.done = true;
    }
}

impl Drop for Driver {
    /// The runtime shut down, or the store panicked.
    fn drop(&mut self) {
        if !self.done {
            self.dispatcher.stop_driving();
        }
    }
}

pub(super) struct OnDrop<F: FnMut()>(pub(super) F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        (self.0)();
    }
}
