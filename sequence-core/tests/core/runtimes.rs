//! A handle outlives runtimes, as a global one does across `#[tokio::test]` functions.

use std::time::Duration;

use futures_util::future::try_join_all;
use sequence_core::report::Query;
use sequence_core::{Context, Counter, Date, Error, ErrorKind, Result, Rules, Sequence, Series, Target};
use tokio::runtime::{Builder, Runtime};
use tokio::time::timeout;

use crate::support::{Mode, World, assert_fails, begin, eventually, settle};

/// Far less than the tests' `sequence.timeout`, and far more than a call needs.
const SOON: Duration = Duration::from_secs(20);

pub fn runtime() -> Runtime {
    Builder::new_current_thread().enable_time().build().unwrap()
}

async fn overlapping(sequence: &Sequence) -> Result<Vec<i64>> {
    let calls = try_join_all((0..10).map(|_| sequence.next_value("K")));
    let mut values = timeout(SOON, calls).await.expect("the calls hang")?;
    values.sort();
    assert!(values.is_sorted_by(|a, b| a < b), "{values:?}");
    Ok(values)
}

/// Leaves calls half-way: in the queue, or else at a hung store with more queued behind them.
async fn abandon_calls(world: &World, sequence: &Sequence, at_the_store: bool) {
    let _calls = [(); 3].map(|()| begin(sequence.next_value("K")));
    if at_the_store {
        world.store.set(Mode::Hung);
        settle().await;
        drop(begin(sequence.next_value("K")));
        world.store.set(Mode::Healthy);
    }
}

#[test]
fn runtimes_take_turns_whether_dropped_or_left_idle() {
    for keep in [false, true] {
        let (sequence, mut idle) = (runtime().block_on(World::new().open()), Vec::new());
        for first in [0, 10, 20] {
            let runtime = runtime();
            assert_eq!(runtime.block_on(overlapping(&sequence)).unwrap(), Vec::from_iter(first..first + 10));
            idle.extend(keep.then_some(runtime));
        }
    }
}

#[test]
fn calls_abandoned_with_their_runtime_hold_nobody_up() {
    for (prefetch, at_the_store) in [(false, false), (false, true), (true, false), (true, true)] {
        let (world, first) = (World::new(), runtime());
        let sequence = first.block_on(world.open_with(Rules::new().prefetch(prefetch)));
        first.block_on(abandon_calls(&world, &sequence, at_the_store));
        drop(first);
        runtime().block_on(overlapping(&sequence)).unwrap();
    }
}

#[test]
fn calls_abandoned_on_an_idle_runtime_block_nobody_for_good() {
    for (prefetch, at_the_store) in [(false, false), (false, true), (true, false), (true, true)] {
        let (world, idle) = (World::new(), runtime());
        let context = world.context().with_defaults(Rules::new().prefetch(prefetch));
        let sequence = idle.block_on(world.open_in(context.with_timeout(Duration::from_millis(400)).unwrap()));
        idle.block_on(abandon_calls(&world, &sequence, at_the_store));
        runtime().block_on(eventually(async || overlapping(&sequence).await));
    }
}

#[test]
fn a_caller_gets_an_error_when_the_runtime_that_led_its_round_ends() {
    let (world, first, second) = (World::new(), runtime(), runtime());
    let sequence = first.block_on(world.open());
    let leaders = first.block_on(async { [(); 2].map(|()| begin(sequence.next_value("K"))) });
    let follower = second.block_on(async { Some(begin(sequence.next_value("K"))) }).unwrap();
    drop((first, leaders));
    let answer = second.block_on(async { timeout(SOON, follower).await }).expect("the call hangs");
    assert_fails(answer, ErrorKind::Unavailable, "");
    second.block_on(overlapping(&sequence)).unwrap();
}

/// Checked by the compiler.
const _: fn(&Sequence, &Counter, &Series, &Context, &mut String, Date) =
    |sequence, counter, series, context, out, date| {
        fn shared<T: Clone + Send + Sync + 'static>() {}
        fn send(_: impl Send) {}
        shared::<(Sequence, Counter, Series, Context, Error)>();
        send((context.open(), Sequence::from_store(World::new().store, context), sequence.shutdown()));
        send((sequence.generate("", ""), sequence.generate_into(out, "", ""), sequence.generate_on("", "", date)));
        send((sequence.generate_many("", "", 1), sequence.generate_many_on("", "", date, 1)));
        send((sequence.next_value(""), sequence.next_values("", 1), counter.next_value()));
        send((sequence.daily_next_value(""), sequence.daily_next_values("", 1), sequence.raise(Target::value(""), 1)));
        send((sequence.status(&Query::default()), sequence.doctor(), sequence.health()));
        send((series.generate(""), series.generate_on("", date), series.generate_many("", 1), series.raise(None, 1)));
    };
