//! Snowflake ids that stay unique in a fleet: leased worker ids, bad clocks, any layout.
//!
//! Linking this crate registers the backend `snowflake`. It can also be built in code:
//!
//! ```
//! use sequence_core::{Context, Open, Sequence};
//! use sequence_snowflake::{Snowflake, SnowflakeConfig, WorkerId};
//!
//! # #[tokio::main] async fn main() -> sequence_core::Result<()> {
//! let mut config = SnowflakeConfig::default();
//! config.worker_id = Some(WorkerId::Fixed(7));
//! let snowflake = Snowflake::open(config, &Context::new()).await?;
//!
//! let id = snowflake.next_id()?;
//! assert_eq!(snowflake.layout().decode(id)?.worker, 7);
//!
//! let sequence = Sequence::new(snowflake);
//! assert!(sequence.generate("APPLY", "GJJ").await?.starts_with("GJJ_"));
//! # sequence.shutdown().await }
//! ```
//!
//! A fixed worker id must be unique among the running processes. [`WorkerId::Auto`] leases a free one from a store
//! instead. [`Layout`] sets the widths of an id's parts, and decodes ids. The crate has no Cargo features.

#![forbid(unsafe_code)]
#![warn(missing_docs, clippy::missing_errors_doc)]

/// `error!(Config, "…{name}")` builds an error from a format string.
macro_rules! error {
    ($kind:ident, $($message:tt)+) => {
        sequence_core::Error::new(sequence_core::ErrorKind::$kind, format!($($message)+))
    };
}

mod atomic;
mod backend;
mod checked;
mod config;
mod doctor;
mod generator;
mod last_id;
mod layout;
mod lease;
mod serial;
mod snowflake;
mod step;
mod ticker;
mod tuning;
mod unleased;
mod worker;

pub use crate::config::{SnowflakeConfig, WorkerId};
pub use crate::layout::{Decoded, Layout};
pub use crate::snowflake::Snowflake;

sequence_core::register_backend!("snowflake", Snowflake);
