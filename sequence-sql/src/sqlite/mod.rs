//! A store in one SQLite file, which any number of processes on one host may share.

mod config;
mod connection;
mod doctor;
mod failure;
mod files;
mod journal;
mod schema;
mod sharing;
mod statements;
mod store;
mod worker;

pub use self::config::SqliteConfig;
pub use self::store::SqliteStore;
