//! Serial numbers on SQLite, PostgreSQL, MySQL and MariaDB.
//!
//! A *store* keeps counters for a [`Sequence`](sequence_core::Sequence) over connections of its own, and can also be
//! Redis's ledger or hold Snowflake's leases. [`Gapless`] counts in the same tables, but inside your transaction, so a
//! rollback gives the number back.
//!
//! ```
//! # #[cfg(not(feature = "sqlite"))] fn main() {}
//! # #[cfg(feature = "sqlite")]
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! use sequence_core::{Context, Open, Reset, Rules, Sequence};
//! use sequence_sql::{Gapless, SqliteConfig, SqliteStore};
//!
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("shop.db");
//! let rules = Rules::new().format("{prefix}-{seq:4}").reset(Reset::Never);
//! let context = Context::new().with_module("order", rules.clone()).with_module("invoice", rules.gapless(true));
//!
//! let store = SqliteStore::open(SqliteConfig::new(&path), &context).await?;
//! let sequence = Sequence::from_store(store, &context).await?;
//! assert_eq!(sequence.generate("order", "WEB").await?, "WEB-0001");
//!
//! let invoices = Gapless::new(&context, "invoice")?;
//! let mut database = rusqlite::Connection::open(&path)?;
//! for _ in 0..2 {
//!     let mut tx = database.transaction()?;
//!     assert_eq!(invoices.generate(&mut tx, "INV").await?, "INV-0001");
//!     tx.rollback()?;
//! }
//! # Ok(sequence.shutdown().await?) }
//! ```
//!
//! # Features
//!
//! | Feature | Adds |
//! |---|---|
//! | `sqlite` (default) | `SqliteStore`, registered as `sqlite`: one host, no server. Also [`Gapless`] with rusqlite |
//! | `postgres` | `PostgresStore`, registered as `postgres`: a fleet |
//! | `mysql` | `MysqlStore`, registered as `mysql`: a fleet, on MySQL or MariaDB |
//! | `tls` | TLS for PostgreSQL and MySQL |
//! | `sqlx08-postgres`, `sqlx08-mysql`, `sqlx09-postgres`, `sqlx09-mysql` | [`Gapless`] in the transactions of that sqlx |

#![forbid(unsafe_code)]
#![warn(missing_docs, clippy::missing_errors_doc)]
#![cfg_attr(docsrs, feature(doc_cfg))]

#[cfg_attr(not(any(feature = "sqlite", feature = "postgres", feature = "mysql")), allow(dead_code))]
mod common;
#[cfg(any(feature = "sqlite", feature = "postgres", feature = "mysql"))]
#[cfg_attr(not(any(feature = "postgres", feature = "mysql")), allow(dead_code))]
mod failure;
pub mod gapless;
#[cfg(any(feature = "sqlite", feature = "postgres", feature = "mysql"))]
mod journal;
#[cfg(feature = "mysql")]
mod mysql;
#[cfg(any(feature = "sqlite", feature = "postgres", feature = "mysql"))]
mod paging;
#[cfg(feature = "postgres")]
mod postgres;
#[cfg(any(feature = "postgres", feature = "mysql"))]
mod server;
#[cfg(feature = "sqlite")]
mod sqlite;
mod tables;
#[cfg(any(feature = "postgres", feature = "mysql"))]
mod tuning;

#[doc(inline)]
pub use crate::gapless::Gapless;
#[cfg(feature = "mysql")]
pub use crate::mysql::{MysqlConfig, MysqlStore};
#[cfg(feature = "postgres")]
pub use crate::postgres::{PostgresConfig, PostgresStore};
#[cfg(feature = "sqlite")]
pub use crate::sqlite::{SqliteConfig, SqliteStore};
