//! All that callers share, under every interleaving. The library's own files are compiled here on loom's types.

#[allow(dead_code)]
#[path = "../src/engine/batch.rs"]
mod batch;
#[allow(dead_code)]
#[path = "../src/engine/block.rs"]
mod block;
#[path = "../src/engine/calls.rs"]
mod calls;
#[path = "../src/engine/ready.rs"]
mod ready;

mod sync {
    pub use loom::sync::{Arc, Mutex, atomic};

    pub fn lock<T>(mutex: &Mutex<T>) -> loom::sync::MutexGuard<'_, T> {
        mutex.lock().unwrap()
    }
}

use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};
use std::time::Instant;

use loom::future::block_on;
use loom::thread::{self, JoinHandle};
use sequence_core::{Error, ErrorKind, Result};

use self::batch::{Answer, Ask, Batch, Queue, Ticket};
use self::block::{Advance, Block, Unshown};
use self::calls::Calls;
use self::ready::Ready;
use self::sync::{Arc, Mutex, lock};

/// A queue, its dispatcher, and a store that counts from 1.
struct Counter {
    queue: Queue,
    ready: Ready<()>,
    last: Mutex<i64>,
    /// How many batches may be at the store.
    overlap: usize,
}

impl Counter {
    fn new(overlap: usize) -> std::sync::Arc<Self> {
        std::sync::Arc::new(Self { queue: Queue::default(), ready: Ready::new(), last: Mutex::new(0), overlap })
    }

    fn join(self: &std::sync::Arc<Self>, count: i64, waker: &Waker) -> Ticket {
        let (ticket, is_first) = self.queue.join(Ask { count, dated: false }, waker, Instant::now);
        if is_first {
            self.announce();
        }
        ticket
    }

    fn announce(self: &std::sync::Arc<Self>) {
        if self.ready.add(()) {
            let this = self.clone();
            thread::spawn(move || this.send_ready());
        }
    }

    fn send_ready(self: &std::sync::Arc<Self>) {
        while self.ready.take(1).is_some() {
            if let Some(batch) = self.queue.start_turn(self.overlap) {
                self.finish(&batch);
            }
        }
    }

    fn finish(self: &std::sync::Arc<Self>, batch: &Batch) {
        let first = {
            let mut last = lock(&self.last);
            *last += batch.ask.count;
            *last - batch.ask.count + 1
        };
        if self.queue.end_turn(batch) {
            self.announce();
        }
        batch.answer(Answer::From(first));
    }

    fn draw(self: &std::sync::Arc<Self>, count: i64) -> i64 {
        block_on(async { poll_fn(|task| Poll::Ready(self.join(count, task.waker()))).await.await }).unwrap()
    }
}

/// Bounded, since batching has many steps. Loom reports a caller who is never woken as a deadlock.
fn check(model: impl Fn() + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(3);
    builder.check(model);
}

#[test]
fn two_callers_are_both_woken_with_numbers_that_do_not_overlap() {
    check(|| {
        let counter = Counter::new(1);
        let other = counter.clone();
        let two = thread::spawn(move || other.draw(2));
        let firsts = (counter.draw(1), two.join().unwrap());
        assert!([(1, 2), (3, 1)].contains(&firsts), "{firsts:?}");
    });
}

#[test]
fn a_caller_who_stalls_or_leaves_strands_nobody() {
    for leaves in [false, true] {
        check(move || {
            let counter = Counter::new(1);
            let _stalled = Some(counter.join(1, Waker::noop())).filter(|_| !leaves);
            let first = counter.draw(1);
            assert!(first == 2 || (leaves && first == 1), "{first}");
        });
    }
}

#[test]
fn a_batch_leaves_beside_the_one_at_the_store_or_when_that_returns() {
    for overlap in [1, 2] {
        check(move || {
            let counter = Counter::new(overlap);
            let (earlier, _) = counter.queue.join(Ask { count: 1, dated: false }, Waker::noop(), Instant::now);
            let (at_the_store, store) = (counter.queue.start_turn(overlap).unwrap(), counter.clone());
            let returns = thread::spawn(move || store.finish(&at_the_store));
            let later = counter.draw(1);
            returns.join().unwrap();
            assert!(later == 2 || (overlap == 2 && later == 1), "{later}");
            drop(earlier);
        });
    }
}

#[test]
fn calls_that_overlap_count_each_other_and_leave_no_trace() {
    loom::model(|| {
        let calls = Arc::new(Calls::default());
        let (shared, own) = (calls.clone(), calls.begin());
        let other = thread::spawn(move || shared.begin().others);
        let second = calls.begin();
        assert!([(1, 1), (1, 2), (2, 1)].contains(&(second.others, other.join().unwrap())));
        drop((own, second));
        assert_eq!(calls.begin().others, 0);
    });
}

#[test]
fn a_ticket_that_moves_to_another_task_gets_its_answer_there() {
    for fails in [false, true] {
        check(move || {
            let queue = Queue::default();
            let (mut ticket, _) = queue.join(Ask { count: 1, dated: false }, Waker::noop(), Instant::now);
            assert!(Pin::new(&mut ticket).poll(&mut Context::from_waker(Waker::noop())).is_pending());
            let batch = queue.start_turn(1).unwrap();
            let failure = Answer::Failed(Error::new(ErrorKind::Unavailable, ""));
            thread::spawn(move || batch.answer(if fails { failure } else { Answer::From(7) }));
            let answer: Result<i64> = block_on(ticket);
            assert_eq!(answer.ok(), (!fails).then_some(7));
        });
    }
}

/// 1 is taken, 2 is fetched but not shown, and 11 to 12 is the next block. 3 to 10 are another process's.
fn nearly_used_block() -> Arc<(Block, Mutex<Unshown>)> {
    let (block, mut unshown) = (Block::default(), Unshown::default());
    unshown.spare = Some((1, 2));
    assert_eq!(block.advance(&mut unshown, 1), Advance::Took(1));
    unshown.spare = Some((11, 12));
    Arc::new((block, Mutex::new(unshown)))
}

fn take((block, unshown): &(Block, Mutex<Unshown>)) -> Option<i64> {
    block.take(1).or_else(|| match block.advance(&mut lock(unshown), 1) {
        Advance::Took(number) | Advance::TookAndRunningLow(number) => Some(number),
        Advance::Empty => None,
    })
}

fn take_twice(shared: &Arc<(Block, Mutex<Unshown>)>) -> JoinHandle<[Option<i64>; 2]> {
    let shared = shared.clone();
    thread::spawn(move || [take(&shared), take(&shared)])
}

#[test]
fn callers_who_cross_from_one_block_to_the_next_get_each_fetched_number_once() {
    loom::model(|| {
        let shared = nearly_used_block();
        let other = take_twice(&shared);
        let mut taken = [[take(&shared), take(&shared)], other.join().unwrap()].concat();
        taken.sort();
        assert_eq!(taken, [None, Some(2), Some(11), Some(12)]);
    });
}

#[test]
fn no_number_up_to_a_raise_is_served_after_it() {
    loom::model(|| {
        let shared = nearly_used_block();
        let other = take_twice(&shared);
        shared.0.skip_to(&mut lock(&shared.1), 11);
        let (after, others) = (take(&shared), other.join().unwrap());
        assert!(after.is_none_or(|after| after == 12 && !others.contains(&Some(12))), "{after:?} beside {others:?}");
    });
}
