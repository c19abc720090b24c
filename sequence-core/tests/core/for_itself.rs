//! A few callers each draw for themselves, and a crowd goes in batches.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicI64, AtomicUsize};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::try_join_all;
use sequence_core::store::{Draw, Key, Record};
use sequence_core::testing::MemoryStore;
use sequence_core::{Context, Result, Sequence, Store, async_trait};
use tokio::runtime::{Builder, Runtime};

use crate::runtimes::runtime;
use crate::support::{begin, logged};

/// What `try_draw` does.
#[derive(Clone, Copy, Default, PartialEq)]
enum Way {
    #[default]
    Draws,
    DrawsAndHangs,
    Declines,
    Panics,
    /// As a store that has no `try_draw` of its own.
    Default,
}

#[derive(Default)]
struct Direct {
    records: MemoryStore,
    way: Mutex<Way>,
    tries: AtomicUsize,
}

#[async_trait]
impl Store for Direct {
    async fn get(&self, key: &Key) -> Result<Option<Record>> {
        self.records.get(key).await
    }

    async fn compare_and_swap(&self, key: &Key, old: Option<&Record>, new: &Record) -> Result<bool> {
        self.records.compare_and_swap(key, old, new).await
    }

    fn overlaps_draws(&self) -> bool {
        true
    }

    async fn try_draw(&self, draw: &Draw) -> Option<i64> {
        self.tries.fetch_add(1, SeqCst);
        let way = *self.way.lock().unwrap();
        let first = match way {
            Way::Draws | Way::DrawsAndHangs => draw.run(&self.records).await.ok(),
            Way::Declines => None,
            Way::Panics => panic!("the store was told to panic"),
            Way::Default => self.records.try_draw(draw).await,
        };
        if way == Way::DrawsAndHangs {
            std::future::pending::<()>().await;
        }
        tokio::task::yield_now().await;
        first
    }
}

struct App {
    runtime: Runtime,
    store: Arc<Direct>,
    sequence: Sequence,
}

impl App {
    /// The counter `K` is open, and has given its 0.
    fn open(way: Way, timeout: Duration) -> App {
        let runtime = Builder::new_multi_thread().worker_threads(2).enable_all().build().unwrap();
        let store = Arc::new(Direct { way: Mutex::new(way), ..Direct::default() });
        let context = Context::new().with_timeout(timeout).unwrap();
        let sequence = runtime.block_on(Sequence::from_store(store.clone(), &context)).unwrap();
        let app = App { runtime, store, sequence };
        assert_eq!((app.next(), app.tries()), (0, 0), "a counter that is not open goes in a batch");
        app
    }

    fn next(&self) -> i64 {
        self.runtime.block_on(self.sequence.next_value("K")).unwrap()
    }

    fn tries(&self) -> usize {
        self.store.tries.load(SeqCst)
    }

    /// A call that has begun on the opening runtime, and that nobody polls.
    fn stalled(&self) -> impl Future<Output = Result<i64>> {
        let _inside = self.runtime.enter();
        begin(self.sequence.next_value("K"))
    }
}

const PATIENT: Duration = Duration::from_secs(60);

#[test]
fn eight_callers_draw_for_themselves_and_hold_up_nobody_while_they_stall() {
    let app = App::open(Way::Draws, PATIENT);
    let stalled = [(); 8].map(|()| app.stalled());
    assert_eq!(app.tries(), 8);
    assert_eq!((app.next(), app.tries()), (9, 8), "the ninth goes in a batch");
    assert_eq!(app.runtime.block_on(try_join_all(stalled)).unwrap(), Vec::from_iter(1..=8));
    assert_eq!((app.next(), app.tries()), (10, 9));
}

#[test]
fn callers_who_leave_are_no_longer_counted_and_their_numbers_are_reported() {
    let app = App::open(Way::Draws, PATIENT);
    logged();
    drop([(); 8].map(|()| app.stalled()));
    assert_eq!(logged().iter().filter(|line| line.contains("lost_reply")).count(), 8);
    assert_eq!((app.next(), app.tries()), (9, 9));
}

#[test]
fn a_caller_on_another_runtime_goes_in_a_batch() {
    let app = App::open(Way::Draws, PATIENT);
    assert_eq!((runtime().block_on(app.sequence.next_value("K")).unwrap(), app.tries()), (1, 0));
    let blocking = sequence_core::blocking::Sequence::from(app.sequence.clone());
    assert_eq!((app.runtime.block_on(async { blocking.next_value("K") }).unwrap(), app.tries()), (2, 0));
}

#[test]
fn a_store_that_declines_or_panics_is_asked_again_and_one_with_the_default_is_not() {
    for (way, tries) in [(Way::Declines, 3), (Way::Panics, 3), (Way::Default, 1)] {
        let app = App::open(way, PATIENT);
        assert_eq!(([(); 3].map(|()| app.next()), app.tries()), ([1, 2, 3], tries));
    }
}

#[test]
fn a_draw_that_hangs_is_made_again_in_a_batch() {
    let app = App::open(Way::DrawsAndHangs, Duration::from_secs(4));
    assert_eq!((app.next(), app.tries()), (2, 1));
}

#[test]
fn callers_who_go_both_ways_get_every_number_once_and_in_strict_order() {
    for tasks in [4, 12, 600] {
        let (app, returned) = (App::open(Way::Draws, PATIENT), Arc::new(AtomicI64::new(0)));
        let draw = |sequence: Sequence, returned: Arc<AtomicI64>| async move {
            let mut values = Vec::new();
            for _ in 0..40 {
                let before = returned.load(SeqCst);
                let value = sequence.next_value("K").await.unwrap();
                assert!(value > before, "{value} came after {before}");
                returned.fetch_max(value, SeqCst);
                values.push(value);
            }
            values
        };
        let running = (0..tasks).map(|_| app.runtime.spawn(draw(app.sequence.clone(), returned.clone())));
        let mut values = runtime().block_on(try_join_all(running)).unwrap().concat();
        values.sort();
        assert_eq!(values, Vec::from_iter(1..=tasks * 40));
        assert!(app.tries() > 0);
    }
}
