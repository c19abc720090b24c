//! Serials with no gaps: [`Gapless`] draws inside the caller's own transaction, so a rollback gives the number back.
//!
//! | Feature | Accepts |
//! |---|---|
//! | `sqlx08-postgres`, `sqlx08-mysql` | A `Transaction` of sqlx 0.8 |
//! | `sqlx09-postgres`, `sqlx09-mysql` | A `Transaction` of sqlx 0.9, which needs Rust 1.94 |
//! | `sqlite` | A `Transaction` or `Savepoint` of rusqlite, through [`Gapless::blocking`] |
//!
//! Any other driver joins by implementing [`Transaction`], and needs no feature.

mod blocking;
mod drawer;
mod error;
mod handle;
#[cfg_attr(not(any(feature = "sqlite", feature = "postgres", feature = "mysql")), allow(dead_code))]
mod lines;
mod records;
#[cfg(feature = "sqlite")]
pub(crate) mod rusqlite;
mod session;
#[cfg(any(
    feature = "sqlx08-postgres",
    feature = "sqlx08-mysql",
    feature = "sqlx09-postgres",
    feature = "sqlx09-mysql"
))]
mod sqlx;
mod statements;
mod transaction;

pub use self::blocking::Blocking;
#[cfg(any(feature = "sqlite", feature = "postgres", feature = "mysql"))]
pub(crate) use self::drawer::Drawer;
pub use self::error::Error;
pub use self::handle::Gapless;
pub use self::transaction::{BlockingTransaction, Dialect, Executed, Transaction, Value};
