//! `prefetch = true`: keeps a counter's [`Block`](super::block::Block) filled, one fetch at a time.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::batch::Ask;
use super::block::Advance;
use super::counter::{CounterState, Supply};
use super::dispatch::Dispatcher;
use crate::store::gaps::Cause;
use crate::tuning::{LARGEST_PREFETCH, PREFETCH_GROWTH, PREFETCH_SHARES, SMALLEST_PREFETCH};
use crate::{ErrorKind, Result, deadline, lock};

/// The first of `count` numbers from the counter's block, waiting for the next block if need be.
pub(super) async fn draw(dispatcher: &Arc<Dispatcher>, counter: &Arc<CounterState>, count: i64) -> Result<i64> {
    let timeout = dispatcher.requests.timeout;
    let (until, mut waited) = (deadline::after(timeout), false);
    loop {
        let fetched = counter.fetched.notified();
        {
            let mut supply = lock(&counter.supply);
            let advance = counter.block.advance(&mut supply.unshown, count);
            counter.report_skipped(&mut supply, Cause::Prefetch);
            match advance {
                Advance::Took(first) => return Ok(first),
                Advance::TookAndRunningLow(first) => {
                    start_fetch(dispatcher, counter, &mut supply);
                    return Ok(first);
                }
                Advance::Empty if count > counter.step => break,
                Advance::Empty => match &supply.failure {
                    Some(failure) if waited => return Err(failure.clone()),
                    _ => start_fetch(dispatcher, counter, &mut supply),
                },
            }
        }
        tokio::select! {
            biased;
            () = fetched => waited = true,
            () = dispatcher.background.sleep_until(until) => return Err(deadline::missed(timeout)),
        }
    }
    // More than is at hand is drawn apart. Later calls in this process stay above it.
    let first = dispatcher.draw(counter, Ask { count, dated: false }).await?;
    counter.give_up_prefetched(Some(first + (count - 1)), Cause::Prefetch);
    Ok(first)
}

fn start_fetch(dispatcher: &Arc<Dispatcher>, counter: &Arc<CounterState>, supply: &mut Supply) {
    if !std::mem::replace(&mut supply.fetching, true) {
        let size = supply.previous.map_or(SMALLEST_PREFETCH, |(began, size)| next_size(size, began.elapsed()));
        let size = size.min(counter.room() / counter.step / PREFETCH_SHARES).max(1);
        dispatcher.background.spawn(fetch(dispatcher.clone(), counter.clone(), size));
    }
}

/// `size` is in steps.
async fn fetch(dispatcher: Arc<Dispatcher>, counter: Arc<CounterState>, mut size: i64) {
    let (began, restarts) = (Instant::now(), lock(&counter.supply).restarts);
    let first = loop {
        match dispatcher.draw(&counter, Ask { count: size * counter.step, dated: false }).await {
            Err(error) if error.kind() == ErrorKind::Exhausted && size > 1 => size /= 2,
            first => break first,
        }
    };
    let mut supply = lock(&counter.supply);
    supply.fetching = false;
    supply.failure = first.as_ref().err().cloned();
    if let Ok(first) = first
        && supply.restarts != restarts
    {
        counter.gaps.skipped(&counter.key, first..=first + (size * counter.step - 1), Cause::Prefetch);
    } else if let Ok(first) = first {
        counter.block.add(&mut supply.unshown, first, first + (size * counter.step - 1));
        counter.report_skipped(&mut supply, Cause::Prefetch);
        supply.previous = Some((began, size));
    }
    drop(supply);
    counter.fetched.notify_waiters();
}

/// About a second of demand, going by how long the `previous` block lasted.
fn next_size(previous: i64, lasted: Duration) -> i64 {
    let per_second = previous as f64 / lasted.as_secs_f64().max(1e-6);
    (per_second as i64).min(previous.saturating_mul(PREFETCH_GROWTH)).clamp(SMALLEST_PREFETCH, LARGEST_PREFETCH)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn block_size_follows_demand_up_and_down() {
        assert_eq!(next_size(1000, Duration::ZERO), 4000);
        assert_eq!(next_size(1000, Duration::from_millis(500)), 2000);
        assert_eq!(next_size(1000, Duration::from_secs(10)), 100);
        assert_eq!(next_size(1000, Duration::from_secs(3600)), SMALLEST_PREFETCH);
        assert_eq!(next_size(LARGEST_PREFETCH, Duration::ZERO), LARGEST_PREFETCH);
    }
}
