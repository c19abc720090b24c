//! The calls of a `Sequence`. Modules and keys share one stream of ids.

use sequence_core::report::{Finding, Query, Status};
use sequence_core::{Backend, Parsed, Result, async_trait};

use crate::snowflake::Snowflake;
use crate::tuning::YIELD_EVERY;
use crate::{doctor, serial};

#[async_trait]
impl Backend for Snowflake {
    async fn generate(&self, _module: &str, prefix: &str) -> Result<String> {
        Ok(serial::render(prefix, self.worker.next().await?))
    }

    async fn generate_many(&self, _module: &str, prefix: &str, count: usize) -> Result<Vec<String>> {
        self.batch(count, |id| serial::render(prefix, id)).await
    }

    #[inline]
    fn try_generate_into(&self, out: &mut String, _module: &str, prefix: &str) -> bool {
        self.worker.generator.try_take().map(|id| serial::write(out, prefix, id)).is_some()
    }

    async fn next_value(&self, _key: &str) -> Result<i64> {
        Ok(self.worker.next().await? as i64)
    }

    async fn next_values(&self, _key: &str, count: usize) -> Result<Vec<i64>> {
        self.batch(count, |id| id as i64).await
    }

    #[inline]
    fn try_next_value(&self, _key: &str) -> Option<i64> {
        self.worker.generator.try_take().map(|id| id as i64)
    }

    fn parse(&self, _module: &str, serial: &str) -> Result<Parsed> {
        serial::parse(&self.layout(), serial)
    }

    async fn status(&self, query: &Query) -> Result<Status> {
        let Some(lease) = &self.worker.lease else { return Ok(Status::default()) };
        let (store, query) = (lease.store().clone(), query.clone());
        self.worker
            .in_background(|worker| async move { Status::read(&*store, &query, worker.context.clock()).await })
            .await
    }

    async fn doctor(&self) -> Result<Vec<Finding>> {
        self.worker.in_background(|worker| async move { doctor::examine(&worker).await }).await
    }

    async fn health(&self) -> Result<()> {
        self.worker.in_background(|worker| async move { worker.health().await }).await
    }

    async fn shutdown(&self) -> Result<()> {
        let was_open = self.worker.generator.close();
        match self.worker.lease.as_ref().filter(|_| was_open) {
            Some(lease) => self.worker.context.background()?.run(lease.release()).await,
            None => Ok(()),
        }
    }
}

impl Snowflake {
    async fn batch<T>(&self, count: usize, render: impl Fn(u64) -> T) -> Result<Vec<T>> {
        if count == 0 {
            return Ok(Vec::new());
        }
        let ranges = self.worker.next_many(count as u64).await?;
        let mut ids = ranges.into_iter().flat_map(|ids| ids.first..ids.last + 1);
        let mut batch = Vec::with_capacity(count);
        loop {
            batch.extend(ids.by_ref().take(YIELD_EVERY).map(&render));
            if batch.len() == count {
                return Ok(batch);
            }
            tokio::task::yield_now().await;
        }
    }
}
