//! Worker leases. What is leased is a range of timestamps, so no clock can make two overlap.
//!
//! A worker id's record is `{owner, base, high}`: the owner may use the milliseconds above
//! `base` and up to `high`. **No id is ever made above `high`**, and the next claim starts there.
//! Clocks only decide when a lease may be taken from a holder that has gone silent.
//!
//! | File | Job |
//! |---|---|
//! | `task` | [`Lease`]: the task that keeps a lease, and what callers can ask of it |
//! | `holder` | Renews, loses and releases a lease, and starts and stops the ids to match |
//! | `claim` | Finds a free worker id and takes it |
//! | `table` | The lease records, and the clocks that they are judged by |
//! | `namespace`, `roster` | The two records that all holders share |
//! | `timed` | Puts a time limit on each call to the store, and confirms the shared records |

mod claim;
mod holder;
mod namespace;
mod roster;
mod table;
mod task;
mod timed;

pub(crate) use self::task::{Lease, prepare_store};
