//! Serial numbers on Redis that survive crashes, failovers and flushes.
//!
//! Redis forgets, so [`RedisStore`] serves numbers only from a block that a ledger has recorded first.
//! Without a ledger the record lives in Redis too, confirmed by its replicas.
//! [`doctor`](sequence_core::Sequence::doctor) says which faults a set-up survives.
//!
//! Linking this crate registers the backend `redis`, with [`RedisConfig`] as its settings. It can also be built in code:
//!
//! ```
//! use sequence_core::{Context, Open, Sequence};
//! use sequence_redis::{RedisConfig, RedisStore};
//!
//! # #[tokio::main] async fn main() -> sequence_core::Result<()> {
//! # let server = sequence_tests::Redis::start();
//! # let url = server.url();
//! let context = Context::new().with_time_zone("Asia/Shanghai");
//! let store = RedisStore::open(RedisConfig::new(url), &context).await?; // such as redis://127.0.0.1:6379
//! let sequence = Sequence::from_store(store, &context).await?;
//! assert!(sequence.generate("APPLY", "GJJ").await?.ends_with("00000001"));
//! # sequence.shutdown().await }
//! ```
//!
//! # Features
//!
//! | Feature | Adds |
//! |---|---|
//! | `tls` | `rediss://` URLs |

#![forbid(unsafe_code)]
#![warn(missing_docs, clippy::missing_errors_doc)]
#![cfg_attr(docsrs, feature(doc_cfg))]

mod blocks;
mod config;
mod doctor;
mod java;
mod names;
mod net;
mod ready;
mod records;
mod restore;
mod scan;
mod scripts;
mod store;
mod tuning;

pub use crate::config::{ClusterConfig, KeyLayout, RedisConfig, SentinelConfig};
pub use crate::store::RedisStore;

sequence_core::register_store!("redis", RedisStore);

/// `error!(Config, "…{name}")` builds an error from a format string.
macro_rules! error {
    ($kind:ident, $($message:tt)+) => {
        sequence_core::Error::new(sequence_core::ErrorKind::$kind, format!($($message)+))
    };
}
pub(crate) use error;

/// Locks a mutex whose data stays whole even if a holder panicked.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
