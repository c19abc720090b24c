//! A store in MySQL or MariaDB, for any number of hosts.
//!
//! Each connection sets up its own session, so the server's `sql_mode`, isolation level and `autocommit` don't matter.

mod closed;
mod config;
mod connection;
mod doctor;
mod driver;
mod failure;
mod journal;
mod replication;
mod schema;
mod session;
mod statements;
mod store;
#[cfg(feature = "tls")]
mod tls;
mod url;

pub use self::config::MysqlConfig;
pub use self::store::MysqlStore;
