//! A database server as the journal's home.

use std::sync::Arc;
use std::time::Instant;

use sequence_core::{Context, Result, async_trait};

use super::driver::Driver;
use super::pool::Pool;
use crate::journal::{Home, Work};
use crate::tables::IfMissing;

pub(crate) struct ServerHome(Pool);

impl ServerHome {
    /// `section` is the store's name in the settings.
    pub(crate) fn new(section: &str, driver: impl Driver, pool_size: usize, context: &Context) -> Result<Self> {
        Pool::start(section, Box::new(driver), pool_size, context).map(Self)
    }
}

#[async_trait]
impl Home for ServerHome {
    async fn prepare(&self, if_missing: IfMissing, deadline: Instant) -> Result<bool> {
        if if_missing == IfMissing::Create {
            self.0.run_once(deadline, &(), |connection, ()| connection.prepare(IfMissing::Create)).await?;
        }
        Ok(true)
    }

    async fn run(&self, work: Arc<dyn Work>, deadline: Instant) -> Result<()> {
        let done = self.0.run(deadline, &work, |connection, work| work.run(connection)).await;
        done.map(drop).map_err(|failure| failure.error)
    }

    async fn close(&self, _: Instant) -> Result<()> {
        self.0.close();
        Ok(())
    }
}
