//! Where the journal's work gets a connection.

use std::pin::Pin;
use std::sync::Arc;
use std::time::Instant;

use sequence_core::{Result, async_trait};

use super::link::Link;
use crate::failure::Attempt;
use crate::tables::IfMissing;

pub(crate) type Attempting<'a> = Pin<Box<dyn Future<Output = Attempt<()>> + Send + 'a>>;

/// One transaction. It may be run again after a failure, whatever that has left, and it keeps its own answer.
pub(crate) trait Work: Send + Sync + 'static {
    fn run<'a>(&'a self, link: &'a mut dyn Link) -> Attempting<'a>;

    #[cfg_attr(not(feature = "sqlite"), allow(dead_code))]
    fn may_write(&self) -> bool;
}

/// Its calls run on the background thread.
#[async_trait]
pub(crate) trait Home: Send + Sync + 'static {
    /// Whether the database is there at all. If it is `Create`, so are the store's own tables afterwards.
    async fn prepare(&self, if_missing: IfMissing, deadline: Instant) -> Result<bool>;

    /// On `Ok`, the last run of `work` is durable.
    async fn run(&self, work: Arc<dyn Work>, deadline: Instant) -> Result<()>;

    async fn close(&self, deadline: Instant) -> Result<()>;
}
