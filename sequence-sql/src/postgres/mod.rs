//! A store in PostgreSQL, for any number of hosts.
//!
//! Each request is one unnamed statement in a transaction of its own, and leaves nothing behind
//! in the session, so a transaction pooler may stand in between.

mod config;
mod connection;
mod doctor;
mod driver;
mod failure;
mod journal;
mod schema;
mod statements;
mod store;
#[cfg(feature = "tls")]
mod tls;
mod url;

pub use self::config::PostgresConfig;
pub use self::store::PostgresStore;
