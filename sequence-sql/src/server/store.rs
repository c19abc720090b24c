//! The [`Store`] on any [`Driver`].

use std::fmt;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use sequence_core::report::{Finding, Query};
use sequence_core::store::{Draw, Key, Page, Record, Reply};
use sequence_core::{Background, Context, Result, Store, async_trait};
use tokio::sync::Semaphore;

use super::batch;
use super::change::{Change, Outcome};
use super::driver::Driver;
use super::pool::{Pool, Request};
use super::queue::{Queue, ended};
use crate::common::deadline;
use crate::paging::Window;
use crate::tables::IfMissing;
use crate::tuning::{self, BATCHES_IN_FLIGHT, PROBE_ROWS};

pub(crate) struct ServerStore {
    pool: Arc<Pool>,
    reads: Queue<Key, Option<Record>>,
    writes: Queue<Arc<Change>, Outcome>,
    /// Writes that found their row locked. They keep apart, so as never to hold up the others.
    locked_writes: Queue<Arc<Change>, Outcome>,
    probes: Queue<(), ()>,
    timeout: Duration,
    background: Background,
}

impl ServerStore {
    /// `section` is the store's name in the settings.
    pub(crate) async fn open(section: &str, driver: impl Driver, pool_size: usize, context: &Context) -> Result<Self> {
        let pool = Arc::new(Pool::start(section, Box::new(driver), pool_size, context)?);
        let (timeout, if_missing, background) = (context.timeout(), IfMissing::of(context), context.background()?);
        let opening = background.clone().spawn(async move {
            pool.run_once(deadline(timeout), &if_missing, |connection, if_missing| connection.prepare(*if_missing))
                .await?;

            let may_wait = Arc::new(Semaphore::new(tuning::lock_waiters(pool_size)));
            let write_queue = |in_flight| {
                let (pool, may_wait) = (pool.clone(), may_wait.clone());
                Queue::start(in_flight, pool.late(), move |calls, permit| {
                    batch::write(pool.clone(), may_wait.clone(), calls, permit)
                })
            };
            let (writes, locked_writes) = (write_queue(BATCHES_IN_FLIGHT), write_queue(1));
            let shared = pool.clone();
            let reads = Queue::start(BATCHES_IN_FLIGHT, pool.late(), move |calls, permit| {
                batch::read(shared.clone(), calls, permit)
            });
            let (shared, row) = (pool.clone(), RandomState::new().hash_one(()) % PROBE_ROWS);
            let probes =
                Queue::start(1, pool.late(), move |calls, permit| batch::probe(shared.clone(), row, calls, permit));
            Ok(Self { pool, reads, writes, locked_writes, probes, timeout, background })
        });
        opening.await.map_err(|_| ended())?
    }

    /// The row's new `high`, or `None` if the change was refused.
    async fn write(&self, change: Change, deadline: Instant) -> Result<Option<i64>> {
        let (change, started) = (Arc::new(change), Instant::now());
        let mut outcome = self.writes.call(change.clone(), deadline).await?;
        loop {
            match outcome {
                Outcome::Written { high } => return Ok(Some(high)),
                Outcome::Refused => return Ok(None),
                Outcome::Locked => tokio::time::sleep(tuning::lock_pause(started.elapsed())).await,
            }
            outcome = match self.locked_writes.call(change.clone(), deadline).await {
                Err(error) if Instant::now() >= deadline => {
                    return Err(
                        error.context(format_args!("another transaction had locked the row of {}", change.key()))
                    );
                }
                outcome => outcome?,
            };
        }
    }

    async fn draw(&self, draw: Draw) -> Result<i64> {
        let fits = draw.floor.checked_add(draw.count).is_some_and(|high| high <= draw.limit);
        if fits && let Some(high) = self.write(Change::Draw(draw.clone()), draw.deadline).await? {
            return Ok(high - (draw.count - 1));
        }
        // It is more than an addition, so core decides it.
        draw.run(self).await
    }

    /// [`Store::raise`] under the row's lock, since a swap would keep losing to draws on a busy counter.
    pub(crate) async fn raise_under_lock(&self, key: &Key, number: i64) -> Result<i64> {
        match self.write(Change::Raise { key: key.clone(), number: number.max(-1) }, deadline(self.timeout)).await? {
            Some(high) => Ok(high),
            // The counter is blocked, so nobody draws from it, and core decides.
            None => self.raise(key, number).await,
        }
    }

    /// Runs a request that is too rare to be worth gathering.
    async fn ask<A: Send + Sync + 'static, T: Send + 'static>(&self, argument: A, request: Request<A, T>) -> Result<T> {
        let (pool, deadline) = (self.pool.clone(), deadline(self.timeout));
        let asking = self.background.spawn(async move { pool.run(deadline, &argument, request).await });
        asking.await.map_err(|_| ended())?.map(|answer| answer.value).map_err(|failure| failure.error)
    }
}

#[async_trait]
impl Store for ServerStore {
    async fn get(&self, key: &Key) -> Result<Option<Record>> {
        self.reads.call(key.clone(), deadline(self.timeout)).await
    }

    async fn compare_and_swap(&self, key: &Key, old: Option<&Record>, new: &Record) -> Result<bool> {
        let swap = Change::Swap { key: key.clone(), old: old.cloned(), new: new.clone() };
        Ok(self.write(swap, deadline(self.timeout)).await?.is_some())
    }

    async fn reserve(&self, draws: Vec<(Draw, Reply)>) {
        join_all(draws.into_iter().map(|(draw, reply)| async move { reply.send(self.draw(draw).await) })).await;
    }

    async fn scan(&self, query: &Query) -> Result<Page> {
        self.ask(Window::of(query)?, |connection, window| connection.scan(window)).await
    }

    async fn delete(&self, keys: &[Key]) -> Result<()> {
        let deleted = self.ask(keys.to_vec(), |connection, keys| connection.delete(keys)).await;
        deleted
            .map_err(|error| error.context("`retire` and `prune` need DELETE on sequence_records and sequence_journal"))
    }

    async fn restore_marks(&self) -> Result<Option<Vec<String>>> {
        self.ask((), |connection, ()| connection.restore_mark()).await.map(|mark| Some(vec![mark]))
    }

    fn connections_made(&self) -> u64 {
        self.pool.connections_made()
    }

    async fn now_millis(&self) -> Result<Option<i64>> {
        self.ask((), |connection, ()| connection.now_millis()).await.map(Some)
    }

    async fn check_ready(&self) -> Result<()> {
        self.probes.call((), deadline(self.timeout)).await
    }

    async fn doctor(&self) -> Result<Vec<Finding>> {
        self.ask((), |connection, ()| connection.examine()).await
    }

    async fn close(&self) -> Result<()> {
        let pool = self.pool.clone();
        self.background.spawn(async move { pool.close() }).await.map_err(|_| ended())
    }
}

impl fmt::Debug for ServerStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.pool.name)
    }
}

/// Implements [`Store`] for a public type whose one field is a [`ServerStore`].
macro_rules! forward_store {
    ($store:ty) => {
        const _: () = {
            use sequence_core::report::{Finding, Query};
            use sequence_core::store::{Draw, Key, Page, Record, Reply};
            use sequence_core::{Result, Store, async_trait};

            #[async_trait]
            impl Store for $store {
                async fn get(&self, key: &Key) -> Result<Option<Record>> {
                    self.0.get(key).await
                }

                async fn compare_and_swap(&self, key: &Key, old: Option<&Record>, new: &Record) -> Result<bool> {
                    self.0.compare_and_swap(key, old, new).await
                }

                async fn reserve(&self, draws: Vec<(Draw, Reply)>) {
                    self.0.reserve(draws).await;
                }

                async fn raise(&self, key: &Key, number: i64) -> Result<i64> {
                    self.0.raise_under_lock(key, number).await
                }

                async fn check_ready(&self) -> Result<()> {
                    self.0.check_ready().await
                }

                async fn scan(&self, query: &Query) -> Result<Page> {
                    self.0.scan(query).await
                }

                async fn delete(&self, keys: &[Key]) -> Result<()> {
                    self.0.delete(keys).await
                }

                async fn restore_marks(&self) -> Result<Option<Vec<String>>> {
                    self.0.restore_marks().await
                }

                fn connections_made(&self) -> u64 {
                    self.0.connections_made()
                }

                async fn now_millis(&self) -> Result<Option<i64>> {
                    self.0.now_millis().await
                }

                async fn doctor(&self) -> Result<Vec<Finding>> {
                    self.0.doctor().await
                }

                async fn close(&self) -> Result<()> {
                    self.0.close().await
                }
            }
        };
    };
}
pub(crate) use forward_store;
