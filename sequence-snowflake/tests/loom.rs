//! The atomic word under every interleaving. The library's own two files are compiled here on loom's atomics.

#[allow(dead_code)]
#[path = "../src/step.rs"]
mod step;
#[allow(dead_code)]
#[path = "../src/word.rs"]
mod word;

use loom::sync::{Arc, atomic};
use loom::thread::{self, JoinHandle};

use self::atomic::{AtomicI64, Ordering};
use self::step::{Ask, Shape, Stall};
use self::word::Word;

/// Four ids a tick, four nodes, and no rollback allowed.
const SHAPE: Shape = Shape { sequence_mask: 0b11, tick_shift: 4, max_lead: 0 };

fn node_of(id: u64) -> u64 {
    (id >> 2) & 0b11
}

/// Node 1, granted the ticks 10 to `until`.
fn started(until: i64) -> Arc<Word> {
    let word = Arc::new(Word::stopped());
    word.start(SHAPE.end_of(9, 1), until);
    word
}

fn take(word: &Word, now: i64) -> Option<u64> {
    word.take_fresh(SHAPE.sequence_mask)
        .or_else(|| word.take(&SHAPE, Ask::ONE, || now, |_| true).ok().map(|run| run.first))
}

fn spawn<T: 'static>(word: &Arc<Word>, work: impl FnOnce(&Word) -> T + 'static) -> JoinHandle<T> {
    let word = word.clone();
    thread::spawn(move || work(&word))
}

#[test]
fn racing_callers_share_a_tick_without_repeating_or_overflowing() {
    loom::model(|| {
        let word = started(10);
        let singles = spawn(&word, |word| [take(word, 10), take(word, 10), take(word, 10)]);
        let batch = word.take(&SHAPE, Ask { count: 2, ..Ask::ONE }, || 10, |_| false).unwrap();
        let mut ids: Vec<_> = singles.join().unwrap().into_iter().flatten().collect();
        assert!(ids.is_sorted());
        ids.extend(batch.first..=batch.last);
        ids.sort_unstable();
        assert_eq!(ids, [164, 165, 166, 167]);
    });
}

#[test]
fn the_ticker_loses_no_id() {
    loom::model(|| {
        let word = started(10);
        let first = take(&word, 10);
        let callers = [spawn(&word, |word| take(word, 10)), spawn(&word, |word| take(word, 10))];
        word.expire();
        let mut ids = callers.map(|caller| caller.join().unwrap());
        ids.sort_unstable();
        assert_eq!([first, ids[0], ids[1]], [Some(164), Some(165), Some(166)]);
    });
}

#[test]
fn no_id_is_above_what_stop_reports() {
    loom::model(|| {
        let word = started(20);
        let caller =
            spawn(&word, |word| [take(word, 10), take(word, 10), word.expire().then(|| take(word, 11)).flatten()]);
        let last = word.stop().unwrap();
        let highest = caller.join().unwrap().into_iter().flatten().max();
        assert_eq!(highest.unwrap_or(SHAPE.end_of(9, 1)), last);
        assert_eq!(take(&word, 12), None);
    });
}

#[test]
fn no_worker_id_is_used_under_the_grant_of_another() {
    for (old_until, new_until) in [(10, 20), (20, 10)] {
        loom::model(move || {
            let word = started(old_until);
            let caller = spawn(&word, |word| take(word, 15));
            let reached = SHAPE.tick_of(word.stop().unwrap());
            word.start(SHAPE.end_of(reached, 2), new_until);
            if let Some(id) = caller.join().unwrap() {
                let until = if node_of(id) == 1 { old_until } else { new_until };
                assert!(SHAPE.tick_of(id) <= until, "node {} used tick 15, and had up to {until}", node_of(id));
            }
        });
    }
}

#[test]
fn losing_a_race_is_not_taken_for_a_rollback() {
    loom::model(|| {
        let (word, clock) = (started(20), Arc::new(AtomicI64::new(10)));
        let now = move || {
            let now = clock.fetch_add(1, Ordering::Relaxed);
            // The first reader is held up, so that the other can win with a later time.
            if now == 10 {
                thread::yield_now();
            }
            now
        };
        let draw = move |word: &Word| word.take(&SHAPE, Ask::ONE, &now, |_| false);
        let other = spawn(&word, draw.clone());
        for taken in [draw(&word), other.join().unwrap()] {
            assert!(!matches!(taken, Err(Stall::Behind(_))), "{taken:?}");
        }
    });
}
