//! Makes a [`Store`](crate::Store) a full backend. A call goes down these files once, and its
//! answer comes up once:
//!
//! | File | Runs on | Job |
//! |---|---|---|
//! | `draw` | the caller | Reads the clock, and finds the `counter` in its `table` |
//! | `prefetch`, `block` | the caller | With `prefetch`: serves from numbers fetched ahead |
//! | `batch` | the caller | Joins the callers who wait on that counter, and waits |
//! | `dispatch` | the background thread | Sends the batches of many counters together, and keeps their deadlines |
//! | `opening` | the background thread | Before a counter's first draw: checks the `identity`, `rule` and `spelling` |
//! | `request` | the background thread | Asks the store, and checks its answer |
//!
//! `gapless` makes the checks of `opening` inside a caller's own database transaction.

mod batch;
mod block;
mod counter;
mod dispatch;
mod draw;
mod gapless;
mod lone;
mod opening;
mod prefetch;
mod request;
mod short_cut;
mod table;
pub(crate) mod telemetry;
mod warning;

/// The names that `batch` and `block` take from here, so that `tests/loom.rs` can give them loom's.
mod sync {
    pub(super) use std::sync::{Arc, Mutex, atomic};

    pub(super) use crate::lock;
}

pub(crate) use self::batch::Ask;
pub(crate) use self::counter::{CounterState, first_time};
pub(crate) use self::draw::{Engine, is_gapless, serial_id, start_of};
pub use self::gapless::{GaplessCall, GaplessModule, LockingRecords, settings_section};
