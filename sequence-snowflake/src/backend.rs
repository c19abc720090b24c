//! The calls of a `Sequence`. Modules and keys share one stream of ids.

use sequence_core::report::{Finding, Query, Status};
use sequence_core::{Backend, Parsed, Result, async_trait};

use crate::generator::Wait;
use crate::step::Ask;
use crate::{Snowflake, doctor, serial};

/// How many ids a batch takes before it lets other tasks run.
const SLICE: usize = 4096;

#[async_trait]
impl Backend for Snowflake {
    async fn generate(&self, _module: &str, prefix: &str) -> Result<String> {
        Ok(serial::render(prefix, self.one().await?))
    }

    async fn generate_many(&self, _module: &str, prefix: &str, count: usize) -> Result<Vec<String>> {
        self.many(count, |id| serial::render(prefix, id)).await
    }

    #[inline]
    fn try_generate_into(&self, out: &mut String, _module: &str, prefix: &str) -> bool {
        self.try_id().map(|id| serial::write(out, prefix, id)).is_some()
    }

    async fn next_value(&self, _key: &str) -> Result<i64> {
        Ok(self.one().await? as i64)
    }

    async fn next_values(&self, _key: &str, count: usize) -> Result<Vec<i64>> {
        self.many(count, |id| id as i64).await
    }

    #[inline]
    fn try_next_value(&self, _key: &str) -> Option<i64> {
        self.try_id().map(|id| id as i64)
    }

    fn parse(&self, _module: &str, serial: &str) -> Result<Parsed> {
        serial::parse(&self.layout(), serial)
    }

    async fn status(&self, query: &Query) -> Result<Status> {
        match &self.inner.lease {
            Some(lease) => Status::read(lease.store(), query, &self.inner.generator.clock).await,
            None => Ok(Status::default()),
        }
    }

    async fn doctor(&self) -> Result<Vec<Finding>> {
        doctor::examine(&self.inner).await
    }

    async fn health(&self) -> Result<()> {
        loop {
            match self.inner.generator.check() {
                Ok(()) | Err(Wait::Clock) => break,
                Err(Wait::Lease) => self.wait_for_lease(self.deadline()).await?,
                Err(Wait::Failed(error)) => return Err(error),
            }
        }
        match &self.inner.lease {
            Some(lease) => lease.ping().await,
            None => Ok(()),
        }
    }

    async fn shutdown(&self) -> Result<()> {
        match (self.inner.generator.close(), &self.inner.lease) {
            (true, Some(lease)) => lease.release().await,
            _ => Ok(()),
        }
    }
}

impl Snowflake {
    async fn one(&self) -> Result<u64> {
        Ok(self.wait_for(self.inner.generator.first_ask(), self.deadline()).await?.first)
    }

    async fn many<T>(&self, count: usize, render: impl Fn(u64) -> T) -> Result<Vec<T>> {
        let (terms, generator) = (&self.inner.terms, &self.inner.generator);
        let each_millisecond = 1u128 << terms.layout.sequence_bits;
        let most = each_millisecond * terms.patience.as_millis().max(1);
        if count as u128 > most {
            return Err(error!(
                InvalidInput,
                "a batch of {count} can't be made within sequence.timeout at {each_millisecond} ids a millisecond; \
                 ask for at most {most} at a time"
            ));
        }
        let deadline = self.deadline();
        let mut ask = Ask { since: generator.now(), ..generator.first_ask() };
        let mut made = Vec::with_capacity(count);
        while made.len() < count {
            if !made.is_empty() {
                ask.spread = false;
                tokio::task::yield_now().await;
            }
            ask.count = (count - made.len()).min(SLICE) as u64;
            let run = self.wait_for(ask, deadline).await?;
            made.extend((run.first..run.last + 1).map(&render));
        }
        Ok(made)
    }
}
