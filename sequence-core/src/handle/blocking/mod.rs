//! The same calls without `.await`, on every backend.
//!
//! The program needs no runtime: connections and timers live on the [background thread](crate::Background).
//! `sequence_config::Loader::open_blocking` opens a [`Sequence`] from files and the environment.
//!
//! ```
//! use sequence_core::testing::MemoryStore;
//! use sequence_core::{Context, Reset, Rules, blocking};
//!
//! let context = Context::new().with_module("ticket", Rules::new().format("{prefix}{seq:3}").reset(Reset::Never));
//! let sequence = blocking::Sequence::from_store(MemoryStore::new(), &context)?;
//! assert_eq!(sequence.generate("ticket", "T")?, "T001");
//!
//! let worker = std::thread::spawn(move || sequence.generate("ticket", "T"));
//! assert_eq!(worker.join().unwrap()?, "T002");
//! # Ok::<(), sequence_core::Error>(())
//! ```
//!
//! Inside a Tokio runtime nothing panics or deadlocks, but a call holds up its thread's other tasks until it ends.
//! Async code should use [`Sequence::as_async`].

mod counter;
mod journal;
mod open;
mod restore;
mod sequence;
mod series;
mod wait;

pub use self::counter::Counter;
pub use self::sequence::Sequence;
pub use self::series::Series;
