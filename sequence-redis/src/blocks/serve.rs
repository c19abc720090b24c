//! [`Blocks`]: serves most draws with one script for many counters, and hands the rest to a refill.

use std::pin::pin;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::future::{join_all, try_join_all};
use futures_util::stream::FuturesUnordered;
use sequence_core::report::Query;
use sequence_core::store::gaps::drawn_too_late;
use sequence_core::store::{Draw, Key, Page, Record, Reply};
use sequence_core::{Background, Context, Error, Result};
use tokio::task::coop::unconstrained;
use tokio::time::{timeout, timeout_at};

use super::peek;
use super::refill::Refiller;
use super::reserve::Reserver;
use super::take::{QuickTake, Taker};
use crate::java::Adopter;
use crate::records::{Records, Rows};
use crate::scripts::{QUICK_TAKE, TAKE};
use crate::{RedisConfig, lock, tuning};

pub(crate) struct Blocks {
    refiller: Refiller,
    background: Background,
    timeout: Duration,
}

impl Blocks {
    pub(crate) fn new(rows: Rows, records: Records, config: &RedisConfig, context: &Context) -> Result<Arc<Self>> {
        let clock = context.clock().clone();
        let java = config.adopt_java.then(|| Adopter::new(rows.router.clone(), records.clone(), clock.clone()));
        let taker = Taker::new(rows, records.ledger_id())?;
        let reserver = Reserver { records, java, pace: Mutex::default() };
        let refiller = Refiller { taker, reserver, clock, untrusted_at: Mutex::default() };
        Ok(Arc::new(Self { refiller, background: context.background()?, timeout: context.timeout() }))
    }

    fn taker(&self) -> &Taker {
        &self.refiller.taker
    }

    fn records(&self) -> &Records {
        &self.refiller.reserver.records
    }

    /// Spares the first calls a round trip. Where it fails, they send the scripts themselves.
    pub(crate) async fn load_scripts(&self) {
        let (router, loads) = (&self.taker().rows.router, [TAKE.load(), QUICK_TAKE.load()]);
        let primaries = router.primaries();
        let asks: Vec<_> = primaries.iter().flat_map(|node| loads.iter().map(|load| router.ask(node, load))).collect();
        let _ = timeout(tuning::side_step(self.timeout), join_all(asks)).await;
    }

    pub(crate) async fn serve(self: &Arc<Self>, mut draws: Vec<(Draw, Reply)>) {
        // A first use looks at the Java key and at Redis's own mark, which the quick script does not.
        let new = draws.extract_if(.., |(draw, _)| draw.seen.is_none());
        spawn_together(new.map(|(draw, reply)| self.clone().refill(draw, reply, Suspicion::None)).collect());
        if draws.is_empty() {
            return;
        }
        if self.bypasses_redis() {
            self.records().store().reserve(draws).await;
        } else if self.taker().rows.router.is_cluster() {
            // One script can't span slots. Each node still gets its scripts in one pipeline.
            Box::pin(join_all(draws.into_iter().map(|draw| self.serve_quickly(vec![draw])))).await;
        } else {
            self.serve_quickly(draws).await;
        }
    }

    /// See [`Store::try_draw`](sequence_core::Store::try_draw).
    pub(crate) async fn try_draw(self: &Arc<Self>, draw: &Draw) -> Option<i64> {
        if draw.seen.is_none() || self.bypasses_redis() {
            return None;
        }
        let QuickTake::Served { first, next_is_due } = self.taker().take_directly(draw).await? else { return None };
        if next_is_due {
            self.background.spawn(self.clone().reserve_ahead(draw.clone()));
        }
        Some(first)
    }

    /// Where no block can be trusted, most draws go straight to their records.
    fn bypasses_redis(&self) -> bool {
        lock(&self.refiller.untrusted_at).is_some_and(|at| at.elapsed() < tuning::REVISIT_REDIS)
    }

    async fn serve_quickly(self: &Arc<Self>, draws: Vec<(Draw, Reply)>) {
        let answers = self.taker().take_quickly(&Vec::from_iter(draws.iter().map(|(draw, _)| draw))).await;
        let (refills, due) = (FuturesUnordered::new(), FuturesUnordered::new());
        for ((draw, reply), answer) in draws.into_iter().zip(answers) {
            match answer {
                QuickTake::Served { first, next_is_due } => {
                    reply.send(Ok(first));
                    if next_is_due {
                        due.push(self.clone().reserve_ahead(draw));
                    }
                }
                QuickTake::UsedUp => refills.push(self.clone().refill(draw, reply, Suspicion::None)),
                QuickTake::NoBlock => refills.push(self.clone().refill(draw, reply, Suspicion::Emptied)),
            }
        }
        spawn_together(refills);
        spawn_together(due);
    }

    async fn refill(self: Arc<Self>, draw: Draw, reply: Reply, suspicion: Suspicion) {
        let (key, count, deadline) = (draw.key.clone(), draw.count, draw.deadline + tuning::REFILL_GRACE);
        let mut first = pin!(async {
            if suspicion == Suspicion::Emptied {
                Box::pin(self.records().check_pin()).await?;
            }
            self.refiller.draw(draw).await
        });
        match timeout_at(deadline.into(), &mut first).await {
            Ok(first) => reply.send(first),
            Err(_) => {
                reply.send(Err(self.records().too_late(&key)));
                // A block that is on its way is still worth installing.
                if let Ok(Ok(first)) = timeout(self.timeout, first).await {
                    drawn_too_late(&key, first..=first + (count - 1));
                }
            }
        }
    }

    /// If this fails, a caller will get the block.
    async fn reserve_ahead(self: Arc<Self>, draw: Draw) {
        let key = draw.key.clone();
        if let Ok(Err(error)) = timeout(self.timeout, self.refiller.reserve_ahead(draw)).await {
            tracing::warn!(counter = %key, %error, "the next block could not be reserved ahead");
        }
    }

    pub(crate) async fn peek(&self, draw: &Draw) -> Result<i64> {
        peek::first_number(&self.taker().rows, &self.refiller.reserver, draw).await
    }

    /// Raises the record first, and then what Redis serves.
    pub(crate) async fn raise(&self, key: &Key, number: i64) -> Result<i64> {
        let store = self.records().store();
        self.records().confirm_module(key).await?;
        while let Some(old) = store.get(key).await?.filter(|old| old.owner >= 0 && old.high >= number) {
            // It may be an earlier try's, which was never confirmed. Writing it again does that.
            if store.compare_and_swap(key, Some(&old), &old).await? {
                return Ok(self.taker().skip_to(key, number).await?.unwrap_or(old.high));
            }
        }
        let stands = store.raise(key, number).await?;
        self.taker().end_epoch(key).await?;
        Ok(stands)
    }

    /// Closes the record first, so that no block follows. What the last one has not served is then free.
    pub(crate) async fn close_counter(&self, key: &Key) -> Result<i64> {
        let store = self.records().store();
        let (before, high) = (store.get(key).await?, store.close_counter(key).await?);
        let last_block = before.filter(|record| record.high == high);
        let served = self.taker().close(key, last_block.as_ref().map_or(0, |record| record.owner)).await?;
        Ok(last_block.zip(served).map_or(high, |(record, served)| served.max(record.base)))
    }

    /// See [`Store::give_up_blocks`](sequence_core::Store::give_up_blocks). A restored ledger may lack a counter that
    /// Redis has, so this goes by Redis's own keys.
    pub(crate) async fn give_up(&self) -> Result<()> {
        let (rows, store, mut query) = (&self.taker().rows, self.records().store(), Query::default());
        let give_up = async |key: Key| {
            self.taker().end_epoch(&key).await?;
            let mark = self.records().floor_for(rows.read(&key).await?.mark().map_or(-1, |mark| mark.high));
            loop {
                let old = store.get(&key).await?;
                let mut new = old.clone().filter(|old| old.owner < 0).unwrap_or(Record::new(0, 0, mark, ""));
                new.high = mark;
                if old.as_ref().map_or(-1, |old| old.high) >= mark
                    || store.compare_and_swap(&key, old.as_ref(), &new).await?
                {
                    return Ok::<_, Error>(());
                }
            }
        };
        query.limit = tuning::HANDOVER_PAGE;
        loop {
            let (keys, next) = rows.keys(&query).await?;
            try_join_all(keys.into_iter().filter(|key| key.kind().is_counter()).map(give_up)).await?;
            query.cursor = next;
            if query.cursor.is_none() {
                return Ok(());
            }
        }
    }

    /// The records, each with how far Redis has got in its block.
    pub(crate) async fn scan(&self, query: &Query) -> Result<Page> {
        let mut page = self.records().store().scan(query).await?;
        let in_blocks = page.entries.iter_mut().filter(|entry| entry.key.kind().is_counter() && entry.record.owner > 0);
        try_join_all(in_blocks.map(|entry| async {
            let hash = self.taker().rows.read(&entry.key).await?;
            if hash.epoch == Some(entry.record.owner) {
                entry.last = hash.next.max(entry.record.base);
            }
            Ok::<_, Error>(())
        }))
        .await?;
        Ok(page)
    }
}

/// Runs the refills of one request on one task. They keep in step, so each step's commands leave together, and yet a
/// counter that waits for the ledger holds up no other.
fn spawn_together(refills: FuturesUnordered<impl Future<Output = ()> + Send + 'static>) {
    if !refills.is_empty() {
        // Tokio would otherwise interrupt each step after a hundred counters or so.
        tokio::spawn(unconstrained(refills.count()));
    }
}

/// What the lack of a block suggests about Redis.
#[derive(Clone, Copy, PartialEq)]
enum Suspicion {
    None,
    /// This process has had numbers from a block that is gone.
    Emptied,
}
