//! Tells the log and the metrics of numbers that will never be handed out.
//!
//! A store calls these for the gaps that only it can see. The engine reports the others.

use std::ops::RangeInclusive;
use std::sync::Arc;

use crate::store::{Draw, Key};

/// Why numbers were skipped. The names are what operators filter on, and never change.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Cause {
    Raise,
    /// They were fetched ahead, and not used.
    Prefetch,
    /// They were drawn for a call that had been cancelled, or had failed.
    Abandoned,
    /// Another call with the same request id came first.
    LostRace,
}

impl Cause {
    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Cause::Raise => "raise",
            Cause::Prefetch => "prefetch",
            Cause::Abandoned => "abandoned",
            Cause::LostRace => "lost_race",
        }
    }
}

type Listener = dyn Fn(&Key, RangeInclusive<i64>, Cause) + Send + Sync;

/// Where an engine reports its gaps: to the log, and to its journal if it has one.
#[derive(Clone, Default)]
pub(crate) struct Gaps(Option<Arc<Listener>>);

impl Gaps {
    pub(crate) fn told_to(listener: impl Fn(&Key, RangeInclusive<i64>, Cause) + Send + Sync + 'static) -> Self {
        Self(Some(Arc::new(listener)))
    }

    pub(crate) fn skipped(&self, key: &Key, numbers: RangeInclusive<i64>, cause: Cause) {
        skipped(key, numbers.clone(), cause);
        self.0.iter().for_each(|listener| listener(key, numbers.clone(), cause));
    }
}

impl std::fmt::Debug for Gaps {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Gaps")
    }
}

/// Reports that none of `numbers` will be handed out. An empty range is no gap.
pub(crate) fn skipped(key: &Key, numbers: RangeInclusive<i64>, cause: Cause) {
    if numbers.is_empty() {
        return;
    }
    let (cause, (first, last)) = (cause.as_str(), numbers.into_inner());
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
