//! Stands in for `tls.rs` without the `tls` feature.

use sequence_core::Result;
use tokio::net::TcpStream;

use super::fault::Fault;
use crate::config::RedisConfig;
use crate::error;

#[derive(Clone)]
pub(super) enum Tls {}

impl Tls {
    pub(super) fn new(_: &RedisConfig) -> Result<Tls> {
        Err(error!(Config, "sequence.redis asks for TLS; turn on the `tls` Cargo feature"))
    }

    pub(super) async fn secure(&self, _: &str, _: TcpStream, _: &str) -> Result<TcpStream, Fault> {
        match *self {}
    }
}
