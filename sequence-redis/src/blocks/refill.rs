//! The whole protocol, for one counter: take, reserve, install. A new counter needs three round trips.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use sequence_core::store::Draw;
use sequence_core::{Clock, ErrorKind, Result};

use super::peek::check_past_java;
use super::reserve::{Reserver, has_ended};
use super::take::{Block, Take, Taker};
use crate::lock;
use crate::net::back_off;

pub(super) struct Refiller {
    pub(super) taker: Taker,
    pub(super) reserver: Reserver,
    pub(super) clock: Clock,
    /// When Redis was last found to be [untrusted](Take::Untrusted).
    pub(super) untrusted_at: Mutex<Option<Instant>>,
}

impl Refiller {
    /// The draw's first number, from as many new blocks as it takes.
    pub(super) async fn draw(&self, mut draw: Draw) -> Result<i64> {
        let (mut taken, java_floor) = self.take_and_read_java(&draw).await?;
        draw.floor = draw.floor.max(java_floor);
        let mut pause = Duration::ZERO;
        loop {
            let block = match taken {
                Take::Served(first) if first > java_floor => return Ok(first),
                // Taken before we knew how far Java had got.
                Take::Served(_) => None,
                Take::Untrusted { mark } => return Box::pin(self.draw_from_record(draw, mark)).await,
                Take::Short(shortfall) => {
                    let started = Instant::now();
                    match self.reserver.reserve(&self.taker, &draw, &shortfall).await {
                        Ok(block) => Some(block),
                        // With no time for as long a try again, the callers had better hear the cause.
                        Err(error)
                            if error.kind() == ErrorKind::Unavailable
                                && back_off(&mut pause, draw.deadline - started.elapsed()).await =>
                        {
                            None
                        }
                        Err(error) => return Err(error),
                    }
                }
            };
            if Instant::now() >= draw.deadline {
                // The callers have gone. The block serves the next ones.
                self.install(&draw, block).await?;
                return Err(self.reserver.records.too_late(&draw.key));
            }
            taken = self.taker.take(&draw, block).await?;
        }
    }

    /// Gets the next block while the current one is half full.
    pub(super) async fn reserve_ahead(&self, mut draw: Draw) -> Result<()> {
        (draw.count, draw.deadline) = (0, self.taker.rows.router.deadline());
        let (taken, java_floor) = self.take_and_read_java(&draw).await?;
        let Take::Short(shortfall) = taken else { return Ok(()) };
        draw.floor = draw.floor.max(java_floor);
        let block = self.reserver.reserve(&self.taker, &draw, &shortfall).await?;
        self.install(&draw, Some(block)).await
    }

    /// A take from the installed block, and the last number that Java has issued.
    async fn take_and_read_java(&self, draw: &Draw) -> Result<(Take, i64)> {
        let (take, java_floor) = (self.taker.take(draw, None), self.reserver.java_floor(draw));
        if draw.may_adopt {
            return tokio::try_join!(take, java_floor);
        }
        let java_floor = java_floor.await?;
        check_past_java(&self.taker.rows, &self.reserver.records, draw, java_floor).await?;
        Ok((take.await?, java_floor))
    }

    /// Takes nothing.
    async fn install(&self, draw: &Draw, block: Option<Block>) -> Result<()> {
        let mut draw = draw.clone();
        (draw.count, draw.deadline) = (0, self.taker.rows.router.deadline());
        self.taker.take(&draw, block).await.map(drop)
    }

    async fn draw_from_record(&self, mut draw: Draw, mark: i64) -> Result<i64> {
        let (records, now) = (&self.reserver.records, self.clock.now_millis());
        records.check_binding().await?;
        if lock(&self.untrusted_at).replace(Instant::now()).is_none() {
            tracing::warn!(
                "this server denies INFO to scripts, or is not known to change its replication id as Redis does; so it \
                 holds no blocks, and each draw writes its record, which is slower"
            );
        }
        if has_ended(&draw, now) && records.store().get(&draw.key).await?.is_none() {
            self.reserver.check_past_period(&draw, now).await?;
        }
        draw.floor = draw.floor.max(records.floor_for(mark));
        records.confirm_module(&draw.key).await?;
        draw.run(records.store()).await
    }
}
