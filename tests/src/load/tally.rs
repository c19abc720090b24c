//! Every number issued, and every error.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard};

use sequence_core::{Error, ErrorKind};

/// What all the clients of one counter got.
#[derive(Debug, Default)]
pub struct Tally(Mutex<Counts>);

#[derive(Debug, Default)]
struct Counts {
    /// A sparse bit set, 64 numbers an entry.
    issued: HashMap<i64, u64>,
    total: usize,
    highest: i64,
    duplicates: Vec<i64>,
    out_of_order: usize,
    errors: HashMap<ErrorKind, (usize, Error)>,
}

impl Tally {
    /// Notes the numbers of a call that began when [`highest`](Self::highest) was `highest_before`.
    pub fn record(&self, highest_before: i64, numbers: &[i64]) {
        let mut counts = self.counts();
        for &number in numbers {
            let (word, bit) = (counts.issued.entry(number >> 6).or_default(), 1 << (number & 63));
            if std::mem::replace(word, *word | bit) & bit != 0 {
                counts.duplicates.push(number);
            }
            counts.total += 1;
            counts.highest = counts.highest.max(number);
            counts.out_of_order += usize::from(number <= highest_before);
        }
    }

    /// Notes a failed call.
    pub fn record_error(&self, error: &Error) {
        let mut counts = self.counts();
        let count = counts.errors.get(&error.kind()).map_or(0, |(count, _)| *count);
        counts.errors.insert(error.kind(), (count + 1, error.clone()));
    }

    /// How many numbers were issued, repeats included.
    pub fn total(&self) -> usize {
        self.counts().total
    }

    /// The highest number issued, or 0.
    pub fn highest(&self) -> i64 {
        self.counts().highest
    }

    /// How many numbers had been issued before.
    pub fn duplicates(&self) -> usize {
        self.counts().duplicates.len()
    }

    /// For each kind of error: how many calls failed with it, and the latest.
    pub fn errors(&self) -> Vec<(usize, Error)> {
        self.counts().errors.values().cloned().collect()
    }

    /// Panics if a number came twice, or a call failed with a kind that is not `allowed`.
    #[track_caller]
    pub fn assert_unique(&self, allowed: &[ErrorKind]) {
        let (count, first) = (self.duplicates(), self.counts().duplicates.first().copied());
        assert_eq!(count, 0, "numbers came twice, beginning with {first:?}");
        for (count, error) in self.errors() {
            assert!(allowed.contains(&error.kind()), "{count} calls failed with {:?}: {error}", error.kind());
        }
    }

    /// Panics if a call got a lower number than one that had returned before it began.
    #[track_caller]
    pub fn assert_ordered(&self) {
        let count = self.counts().out_of_order;
        assert_eq!(count, 0, "numbers came out of order");
    }

    /// Panics unless the numbers are exactly 1 to [`total`](Self::total), in order, and no call failed.
    #[track_caller]
    pub fn assert_gapless(&self) {
        self.assert_unique(&[]);
        self.assert_ordered();
        assert_eq!(self.highest(), self.total() as i64, "numbers were skipped");
    }

    fn counts(&self) -> MutexGuard<'_, Counts> {
        self.0.lock().unwrap()
    }
}
