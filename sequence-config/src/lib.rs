//! Opens a [`Sequence`](sequence_core::Sequence) from files, the environment and code.

#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod loader;

// Cargo links no crate that nothing names, and a crate that is not linked never registers.
#[cfg(feature = "redis")]
use sequence_redis as _;
#[cfg(feature = "snowflake")]
use sequence_snowflake as _;
#[cfg(any(feature = "sqlite", feature = "postgres"))]
use sequence_sql as _;

pub use crate::loader::Loader;
