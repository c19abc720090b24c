//! Business serial numbers and ids: **never the same number twice; when in doubt, an error.**
//!
//! This crate has the handle that a program draws from, [`Sequence`], and the [`Rules`] for how serials look and count.
//! The numbers are kept by a backend from another crate. Most programs let `sequence-config` open the one that their
//! settings name. This example counts in memory:
//!
//! ```
//! use sequence_core::testing::{ManualClock, MemoryStore};
//! use sequence_core::{Context, Reset, Rules, Sequence};
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let clock = ManualClock::new("2026-12-25T09:00Z".parse()?);
//! let invoices = Rules::new().format("{prefix}/{date:%Y}/{seq:4}").reset(Reset::Yearly);
//! let context = Context::new().with_time_zone("Europe/Paris").with_clock(clock.clock()).with_module("invoice", invoices);
//! let sequence = Sequence::from_store(MemoryStore::new(), &context).await?;
//!
//! assert_eq!(sequence.generate("invoice", "INV").await?, "INV/2026/0001");
//! assert_eq!(sequence.generate("invoice", "INV").await?, "INV/2026/0002");
//! assert_eq!(sequence.parse("invoice", "INV/2026/0002")?.number, 2);
//!
//! // It is midnight in Paris, so the year's count starts again.
//! clock.set("2026-12-31T23:00Z".parse()?);
//! assert_eq!(sequence.generate("invoice", "INV").await?, "INV/2027/0001");
//!
//! // A module with no rules of its own counts by the day.
//! assert_eq!(sequence.generate("APPLY", "GJJ").await?, "GJJ_2027010100000001");
//! # Ok(sequence.shutdown().await?) }
//! ```
//!
//! A *module* is the name of a series of serials, and has one counter for each *period*. The *prefix* is only a label.
//! A call that fails or is dropped may skip a number. Where none may be skipped, draw with `sequence_sql::Gapless`.
//!
//! # Where to look
//!
//! | To | See |
//! |---|---|
//! | Draw serials | [`Sequence::generate`], [`generate_many`](Sequence::generate_many), [`generate_on`](Sequence::generate_on) |
//! | Draw plain numbers | [`Sequence::next_value`], [`daily_next_value`](Sequence::daily_next_value), [`Counter`] |
//! | Give each tenant its own rules | [`Sequence::define`], or [`Series`] if you keep the rules yourself |
//! | Give a retry the same number, and account for every one | [`Sequence::generate_once`], [`journal`] |
//! | Do without `async` | [`blocking`] |
//! | Check or print a serial with no store | [`Format`] |
//! | Go on from an old system's last number | [`Sequence::raise`] |
//! | Go on after a restore, or delete old counters | [`Sequence::fence`], [`resume`](Sequence::resume), [`retire`](Sequence::retire), [`prune`](Sequence::prune) |
//! | Watch a deployment | [`Sequence::status`], [`doctor`](Sequence::doctor), [`health`](Sequence::health), [`report`] |
//! | Decide whether to try again | [`Error::is_temporary`], [`ErrorKind`] |
//! | Add a backend or a check digit | [`store`], [`Backend`], [`Check`] |
//!
//! # The other crates
//!
//! | Crate | For |
//! |---|---|
//! | `sequence-config` | Opening a backend from files and the environment |
//! | `sequence-redis` | Counters on Redis |
//! | `sequence-sql` | Counters on SQLite, PostgreSQL and MySQL, and gapless serials |
//! | `sequence-snowflake` | Ids that need no server for each call |
//! | `sequence-server` | The same calls over HTTP |
//! | `sequence-cli` | The `sequence` command |
//!
//! # Features
//!
//! | Feature | Adds |
//! |---|---|
//! | `metrics` | Call counts and latencies, through the `metrics` crate |
//! | `scramble` | [`Rules::scramble()`]: serials that hide their order |
//! | `testing` | The module `testing`: a store in memory, a clock to set and the behaviour suite. This crate's examples use it |

#![forbid(unsafe_code)]
#![warn(missing_docs, clippy::missing_errors_doc)]
#![cfg_attr(docsrs, feature(doc_cfg))]

mod clock;
mod deadline;
mod engine;
mod error;
mod format;
mod handle;
mod input;
pub mod journal;
mod operate;
mod secret;
mod setup;
pub mod store;
#[cfg(feature = "testing")]
pub mod testing;
mod tuning;

/// What [`status`](Sequence::status) and [`doctor`](Sequence::doctor) tell an operator.
///
/// Each report serializes as the command's `--json` prints it. A counter's numbers are strings there, since
/// JavaScript rounds numbers above 2^53.
pub mod report {
    pub use crate::store::finding::{Finding, Severity};
    pub use crate::store::scan::Query;
    pub use crate::store::status::{CounterStatus, LeaseStatus, Status};
}

pub use async_trait::async_trait;
pub use jiff::Timestamp;
pub use jiff::civil::Date;

pub use crate::clock::Clock;
pub use crate::error::{Error, ErrorKind, Result};
pub use crate::format::{Check, Format, Overflow, Parsed, Reset, Rules};
pub use crate::handle::{Counter, Sequence, Series, blocking};
pub use crate::handle::{global, set_global};
pub use crate::operate::{Change, Defined, Definition, Definitions, Deleted, Raised, Reached, Resumed};
pub use crate::secret::Secret;
pub use crate::setup::backend::Backend;
pub use crate::setup::background::Background;
pub use crate::setup::context::Context;
pub use crate::setup::modules::UnknownModules;
pub use crate::setup::registry::{Open, Registry};
pub use crate::setup::settings::{OnRestore, Origin, Setting, Settings, deserialize_duration};
pub use crate::setup::values::{DailyValue, Target};
#[doc(inline)]
pub use crate::store::Store;

/// For the macros, `sequence_sql::Gapless`, the server and the command. Any release may change these.
#[doc(hidden)]
pub mod __private {
    pub use inventory;

    pub use crate::engine::{GaplessCall, GaplessDrawn, GaplessModule, LockingRecords, settings_section};
    pub use crate::format::CheckRegistration;
    pub use crate::handle::Import;
    pub use crate::journal::line::Line;
    pub use crate::journal::request::{Request, Reused};
    pub use crate::journal::table::{JournalRegistration, Select, Source, Table};
    pub use crate::operate::{Aftermath, Exported, Field, Listing, Names, Pass, Row, Standing, Survey, Tally};
    pub use crate::setup::context::Registration;
    pub use crate::store::limits::{Fenced, Limits};
    pub use crate::tuning::WAVE;
}

/// Locks a mutex whose data stays whole even if a holder panicked.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
