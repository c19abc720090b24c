//! What the shared tests need of a server.

use sequence_core::{Context, Open, Result, Sequence, Store};
use sequence_tests::eventually;

pub trait Server {
    type Store: Store + Open;
    /// Dropping it rolls back.
    type Transaction;
    /// As in `sequence.impl`.
    const NAME: &str;
    const COUNT_CONNECTIONS: &str;
    const COUNT_LOCK_WAITS: &str;
    const COUNT_BUSY: &str;
    const COUNT_TABLES: &str;

    fn start() -> Self;
    fn port(&self) -> u16;
    fn url_for(hosts: &str) -> String;
    fn config(url: String) -> <Self::Store as Open>::Config;
    fn with_pool_size(config: <Self::Store as Open>::Config, size: usize) -> <Self::Store as Open>::Config;
    fn sql(&self, sql: &str) -> String;
    /// `kill -9`, and a new start.
    fn restart(&mut self);
    /// Runs `sql` in a transaction that stays open.
    async fn begin(&self, sql: &str) -> Self::Transaction;

    fn url_at(port: u16) -> String {
        Self::url_for(&format!("127.0.0.1:{port}"))
    }

    async fn store_at(port: u16, context: &Context) -> Result<Self::Store> {
        Self::Store::open(Self::config(Self::url_at(port)), context).await
    }

    async fn open_at(port: u16, context: &Context) -> Result<Sequence> {
        Sequence::from_store(Self::store_at(port, context).await?, context).await
    }

    /// For a client process.
    fn settings(&self) -> [String; 2] {
        [format!("sequence.impl={}", Self::NAME), format!("sequence.{}.url={}", Self::NAME, Self::url_at(self.port()))]
    }
}

pub async fn until_sql(server: &impl Server, sql: &str, wanted: &str) {
    eventually(sql, async || (server.sql(sql) == wanted).then_some(())).await;
}
