//! Tells the log and the metrics of numbers that will never be handed out.
//!
//! A store calls these for the gaps that only it can see. The engine reports the others.

use std::ops::RangeInclusive;

use crate::store::{Draw, Key};

/// Why numbers were skipped. The names are what operators filter on, and never change.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Cause {
    Raise,
    /// They were fetched ahead, and not used.
    Prefetch,
    /// They were drawn for a call that had been cancelled, or had failed.
    Abandoned,
}

/// Reports that none of `numbers` will be handed out. An empty range is no gap.
pub(crate) fn skipped(key: &Key, numbers: RangeInclusive<i64>, cause: Cause) {
    if numbers.is_empty() {
        return;
    }
    let cause = match cause {
        Cause::Raise => "raise",
        Cause::Prefetch => "prefetch",
        Cause::Abandoned => "abandoned",
    };
    let (first, last) = numbers.into_inner();
    let count = last.abs_diff(first) + 1;
    report(key, cause, first, Some(last), count, true);
    #[cfg(feature = "metrics")]
    metrics::counter!("sequence_skipped_numbers_total", "cause" => cause).increment(count);
}

/// Reports that a store drew `numbers` after it had told the callers that it could not.
pub fn drawn_too_late(key: &Key, numbers: RangeInclusive<i64>) {
    skipped(key, numbers, Cause::Abandoned);
}

/// Reports that a cache has lost a block, of which it may have served any part of `numbers`.
pub fn block_lost(key: &Key, numbers: RangeInclusive<i64>) {
    if !numbers.is_empty() {
        let (first, last) = numbers.into_inner();
        report(key, "lost_block", first, Some(last), last.abs_diff(first) + 1, false);
    }
}

/// Reports that the server may have carried out `draw`, and that its answer never came.
pub fn reply_lost(draw: &Draw) {
    if draw.count > 0 {
        let above = draw.floor.max(draw.seen.unwrap_or(-1));
        report(&draw.key, "lost_reply", above.saturating_add(1), None, draw.count.unsigned_abs(), false);
    }
}

/// A draw that is at the server. Dropping this before it is [`answered`](Self::answered) reports a lost reply.
pub(crate) struct InFlight<'a>(pub(crate) &'a Draw);

impl InFlight<'_> {
    #[inline]
    pub(crate) fn answered(self) {
        std::mem::forget(self);
    }
}

impl Drop for InFlight<'_> {
    fn drop(&mut self) {
        reply_lost(self.0);
    }
}

/// Unless it is `exact`: at most `count` numbers, somewhere from `first` to `last`.
#[cold]
fn report(key: &Key, cause: &'static str, first: i64, last: Option<i64>, count: u64, exact: bool) {
    let (kind, module, period) = (key.kind().as_str(), key.name(), key.period());
    tracing::info!(target: "sequence::gaps", kind, module, period, first, last, count, exact, cause, "numbers skipped");
    #[cfg(feature = "metrics")]
    metrics::counter!("sequence_gaps_total", "cause" => cause).increment(1);
}
