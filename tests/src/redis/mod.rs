//! Redis and Valkey: alone, replicated, under Sentinel, or as a Cluster.

mod cluster;
mod sentinel;
mod server;

pub use cluster::Cluster;
pub use sentinel::Sentinel;
pub use server::{Redis, RedisBuilder};
