//! Draws numbers from a [`Store`](crate::Store). A call finds its counter, and then draws in one of two ways.
//!
//! | File | Runs on | Job |
//! |---|---|---|
//! | `call`, `aim` | the caller | Reads the clock, and finds the rules to follow and the counter that they name |
//! | `follow`, `watch` | the background thread | Read the definitions that are in use, and learn of changes |
//! | `draw` | the caller | Finds the `counter` in its `table`, and chooses the way by the count of `calls` |
//! | `for_itself` | the caller | The first way: while few calls are in flight, asks the store itself |
//! | `batch` | the caller | The second way: joins the callers who wait on that counter, and waits |
//! | `dispatch` | the background thread | Sends the batches of the `ready` counters together, and keeps their deadlines |
//! | `opening` | the background thread | Before a counter's first draw: checks the store's identity, the rule and the spelling |
//! | `request` | the background thread | Asks the store, and checks its answer |
//! | `prefetch`, `block` | the caller | With `prefetch`: serves from numbers that a batch has fetched ahead |
//! | `warning`, `telemetry` | either | Tell the log of a counter that nears its end, and count for the metrics |
//! | `gapless` | the caller | Makes the checks of `opening` inside the caller's own database transaction |

mod aim;
mod batch;
mod block;
mod call;
mod calls;
mod counter;
mod dispatch;
mod draw;
mod follow;
mod for_itself;
mod gapless;
mod opening;
mod prefetch;
mod ready;
mod request;
mod table;
pub(crate) mod telemetry;
mod warning;
mod watch;

/// `batch`, `block`, `calls` and `ready` take these names from here, so that `tests/loom.rs` can give them loom's.
mod sync {
    pub(super) use std::sync::{Arc, Mutex, atomic};

    pub(super) use crate::lock;
}

pub(crate) use self::aim::{Aim, Follows, Order, is_gapless, start_of, today};
pub(crate) use self::batch::Ask;
pub(crate) use self::counter::{CounterState, first_time};
pub(crate) use self::draw::{Engine, is_plain_value};
pub use self::gapless::{GaplessCall, GaplessDrawn, GaplessModule, LockingRecords, settings_section};
pub(crate) use self::opening::Module;
