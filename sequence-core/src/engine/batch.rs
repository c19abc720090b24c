//! Callers who wait on one counter at the same time share one draw.
//!
//! Each counter has a [`Queue`]. A caller joins the [`Batch`] that is waiting there, or starts one,
//! and gets a [`Ticket`] with its offset into the numbers. The dispatcher takes the batch out of the
//! queue, draws for all of it, and gives the [`Answer`], which wakes every caller. Nobody joins a batch
//! that has left the queue, so each number is drawn after its call began: that is strict order.
//!
//! A caller does nothing for the others, so it may stall or leave at any moment. Only so many of a counter's
//! batches may be at the store, and until one returns, the next waits and grows. Whoever starts a batch, or ends the
//! turn of one before it, is told so and passes the counter to the dispatcher.

use std::ops::RangeInclusive;
use std::pin::Pin;
use std::task::{Context, Poll, Waker, ready};
use std::time::Instant;

use super::sync::atomic::AtomicI64;
use super::sync::atomic::Ordering::{Acquire, Release};
use super::sync::{Arc, Mutex, lock};
use crate::{Error, Result};

/// What one caller wants.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Ask {
    pub(crate) count: i64,
    /// Whether the caller named the date, rather than reading its clock.
    pub(crate) dated: bool,
}

/// What the store's draw came to.
#[derive(Debug)]
pub(super) enum Answer {
    /// The callers' numbers follow each other from this one, which is not negative.
    From(i64),
    Failed(Error),
    /// The first number of each caller, in the order of joining. For a counter with too few left for all.
    Each(Vec<Result<i64>>),
}

#[derive(Debug, Default)]
pub(super) struct Queue(Mutex<QueueState>);

#[derive(Debug, Default)]
struct QueueState {
    waiting: Option<Gathering>,
    /// The turns of the batches at the store.
    ahead: Vec<u64>,
    turns: u64,
}

#[derive(Debug)]
struct Gathering {
    batch: Batch,
    /// Kept here until the batch leaves, so that joining takes one lock.
    callers: Vec<Caller>,
}

#[derive(Debug)]
struct Caller {
    waker: Waker,
    count: i64,
}

/// One draw, for one caller or many.
#[derive(Debug)]
pub(super) struct Batch {
    /// The sum of the counts. It is dated if its first caller's is.
    pub(super) ask: Ask,
    /// The first caller's.
    pub(super) deadline: Instant,
    pub(super) callers: usize,
    /// `None` if it was never in the queue.
    turn: Option<u64>,
    mailbox: Arc<Mailbox>,
}

/// Where a batch's callers find its answer.
#[derive(Debug)]
struct Mailbox {
    /// [`Answer::From`], readable without the lock; else -1.
    first: AtomicI64,
    inner: Mutex<MailboxState>,
}

#[derive(Debug, Default)]
struct MailboxState {
    answer: Option<Answer>,
    callers: Vec<Caller>,
    /// Of tickets that were polled again before the answer came, perhaps by another task.
    newer_wakers: Vec<Waker>,
    /// The place and offset of each caller who left before the answer came.
    left: Vec<(usize, i64)>,
}

impl Queue {
    /// Also says whether the caller has started the batch. `deadline` is asked only then.
    #[inline]
    pub(super) fn join(&self, ask: Ask, waker: &Waker, deadline: impl FnOnce() -> Instant) -> (Ticket, bool) {
        let caller = Caller { waker: waker.clone(), count: ask.count };
        let waiting = &mut lock(&self.0).waiting;
        let ticket = waiting.get_or_insert_with(|| Gathering::new(ask.dated, deadline())).add(caller);
        let is_first = ticket.place == 0;
        (ticket, is_first)
    }

    /// Takes the waiting batch, if fewer than `most` are at the store and any caller is left.
    pub(super) fn start_turn(&self, most: usize) -> Option<Batch> {
        let mut state = lock(&self.0);
        if state.ahead.len() >= most {
            return None;
        }
        let mut waiting = state.waiting.take().filter(|waiting| waiting.batch.is_awaited())?;
        let turn = state.turns;
        state.turns += 1;
        state.ahead.push(turn);
        waiting.batch.turn = Some(turn);
        drop(state);
        Some(waiting.seal())
    }

    /// Makes room for the next batch, and says whether one is waiting. A second call does nothing.
    pub(super) fn end_turn(&self, batch: &Batch) -> bool {
        let mut state = lock(&self.0);
        let place = state.ahead.iter().position(|turn| Some(*turn) == batch.turn);
        place.map(|place| state.ahead.swap_remove(place)).is_some() && state.waiting.is_some()
    }
}

impl Gathering {
    fn new(dated: bool, deadline: Instant) -> Self {
        let mailbox = Arc::new(Mailbox { first: AtomicI64::new(-1), inner: Mutex::default() });
        Self {
            batch: Batch { ask: Ask { count: 0, dated }, deadline, callers: 0, turn: None, mailbox },
            callers: Vec::new(),
        }
    }

    #[inline]
    fn add(&mut self, caller: Caller) -> Ticket {
        let Batch { ask, callers, mailbox, .. } = &mut self.batch;
        let ticket = Ticket { mailbox: mailbox.clone(), place: *callers, offset: ask.count, waker: WakerAt::Fresh };
        ask.count += caller.count;
        *callers += 1;
        self.callers.push(caller);
        ticket
    }

    fn seal(self) -> Batch {
        lock(&self.batch.mailbox.inner).callers = self.callers;
        self.batch
    }
}

impl Batch {
    /// A batch for one caller, outside any queue.
    pub(super) fn alone(ask: Ask, waker: &Waker, deadline: Instant) -> (Ticket, Batch) {
        let mut gathering = Gathering::new(ask.dated, deadline);
        (gathering.add(Caller { waker: waker.clone(), count: ask.count }), gathering.seal())
    }

    /// Whether any caller still holds its ticket, and has no answer.
    pub(super) fn is_awaited(&self) -> bool {
        Arc::strong_count(&self.mailbox) > 1 && !self.is_answered()
    }

    pub(super) fn is_answered(&self) -> bool {
        self.mailbox.first.load(Acquire) >= 0 || lock(&self.mailbox.inner).answer.is_some()
    }

    /// What each caller asked for, in the order of joining. Empty once the batch is answered.
    pub(super) fn counts(&self) -> Vec<i64> {
        lock(&self.mailbox.inner).callers.iter().map(|caller| caller.count).collect()
    }

    /// Wakes the callers. The first answer stands. Gives back the numbers that nobody is waiting for.
    pub(super) fn answer(&self, answer: Answer) -> Vec<RangeInclusive<i64>> {
        let mut inner = lock(&self.mailbox.inner);
        let unclaimed = inner.unclaimed(&answer, self.ask.count);
        if inner.answer.is_some() {
            return unclaimed;
        }
        if let Answer::From(first) = answer {
            self.mailbox.first.store(first, Release);
        }
        inner.answer = Some(answer);
        let (callers, newer_wakers) = (std::mem::take(&mut inner.callers), std::mem::take(&mut inner.newer_wakers));
        drop(inner);
        callers.into_iter().map(|caller| caller.waker).chain(newer_wakers).for_each(Waker::wake);
        unclaimed
    }
}

impl MailboxState {
    /// The numbers of `answer` whose callers have left, or have been told that it failed.
    fn unclaimed(&self, answer: &Answer, total: i64) -> Vec<RangeInclusive<i64>> {
        let numbers = |first: i64, count: i64| first..=first + (count - 1);
        match answer {
            Answer::From(first) if self.answer.is_some() || self.left.len() == self.callers.len() => {
                vec![numbers(*first, total)]
            }
            _ if self.answer.is_some() => Vec::new(),
            _ => {
                let first_of = |place: usize, offset: i64| match answer {
                    Answer::From(first) => Some(first + offset),
                    Answer::Each(firsts) => firsts[place].as_ref().ok().copied(),
                    Answer::Failed(_) => None,
                };
                let of = |&(place, offset)| Some(numbers(first_of(place, offset)?, self.callers[place].count));
                self.left.iter().filter_map(of).collect()
            }
        }
    }
}

/// A caller's place in a batch; it resolves to that caller's first number. Await it in the same
/// poll that joined, whose waker it relies on.
#[derive(Debug)]
pub(super) struct Ticket {
    mailbox: Arc<Mailbox>,
    place: usize,
    offset: i64,
    waker: WakerAt,
}

#[derive(Clone, Copy, Debug)]
enum WakerAt {
    /// Given on joining, and not yet polled.
    Fresh,
    /// Given on joining.
    Batch,
    /// This index of `newer_wakers`.
    Newer(usize),
    /// The caller has its answer.
    Done,
}

impl Future for Ticket {
    type Output = Result<i64>;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<Result<i64>> {
        if let WakerAt::Fresh = self.waker {
            self.waker = WakerAt::Batch;
            return Poll::Pending;
        }
        let first = match self.mailbox.first.load(Acquire) {
            -1 => ready!(self.poll_locked(task.waker())),
            first => Ok(first + self.offset),
        };
        self.waker = WakerAt::Done;
        Poll::Ready(first)
    }
}

impl Drop for Ticket {
    #[inline]
    fn drop(&mut self) {
        if !matches!(self.waker, WakerAt::Done) {
            lock(&self.mailbox.inner).left.push((self.place, self.offset));
        }
    }
}

impl Ticket {
    fn poll_locked(&mut self, waker: &Waker) -> Poll<Result<i64>> {
        let mut inner = lock(&self.mailbox.inner);
        match (&inner.answer, self.waker) {
            (Some(Answer::From(first)), _) => return Poll::Ready(Ok(first + self.offset)),
            (Some(Answer::Failed(error)), _) => return Poll::Ready(Err(error.clone())),
            (Some(Answer::Each(firsts)), _) => return Poll::Ready(firsts[self.place].clone()),
            (None, WakerAt::Newer(index)) => inner.newer_wakers[index].clone_from(waker),
            (None, _) => {
                self.waker = WakerAt::Newer(inner.newer_wakers.len());
                inner.newer_wakers.push(waker.clone());
            }
        }
        Poll::Pending
    }
}
