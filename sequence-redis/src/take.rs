//! Step one of the protocol: taking numbers from the block that Redis holds.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use redis::Value;
use sequence_core::store::{Draw, Reply};
use sequence_core::{ErrorKind, Result};

use crate::net::{back_off, decode, unreadable};
use crate::reserve::{Block, Shortfall};
use crate::scripts::{QUICK_TAKE, TAKE};
use crate::store::Shared;
use crate::{binding, error, lock, names};

/// What `take.lua` answers.
enum Taken {
    Served(i64),
    Short(Shortfall),
    /// The server hides its replication id, so its blocks can't be trusted. Holds its own mark.
    Blind(i64),
}

impl Shared {
    pub(crate) async fn serve(self: &Arc<Self>, mut draws: Vec<(Draw, Reply)>) {
        // A first use looks at the Java key and at Redis's own mark, which the quick script does not.
        for (draw, reply) in draws.extract_if(.., |(draw, _)| draw.seen.is_none()) {
            self.serve_slowly(draw, reply);
        }
        match &self.ledger {
            _ if draws.is_empty() => {}
            // Once a second they go by Redis again, which keeps the ledger's id there.
            Some(ledger) if lock(&self.blind).is_some_and(|seen| seen.elapsed() < Duration::from_secs(1)) => {
                ledger.reserve(draws).await;
            }
            // One script can't span slots.
            _ if self.rows.router.is_cluster() => {
                Box::pin(join_all(draws.into_iter().map(|draw| self.serve_quickly(vec![draw])))).await;
            }
            _ => self.serve_quickly(draws).await,
        }
    }

    async fn serve_quickly(self: &Arc<Self>, draws: Vec<(Draw, Reply)>) {
        let keys: Vec<_> = draws.iter().map(|(draw, _)| self.rows.names.of(&draw.key)).collect();
        let tag = i64::from(fastrand::u32(..));
        let mut request = QUICK_TAKE.on(&keys).arg(tag).arg(&self.ledger_id);
        let mut deadline = draws[0].0.deadline;
        for (draw, _) in &draws {
            request = request.arg(draw.count).arg(draw.floor.max(draw.seen.unwrap_or(-1)));
            request = if draw.limit == i64::MAX { request.arg("") } else { request.arg(draw.limit) };
            deadline = deadline.max(draw.deadline);
        }
        let answers = match self.rows.router.try_once(&keys[0], &request, deadline).await {
            Ok(Value::Array(answers)) if answers.first() == Some(&Value::Int(tag)) => answers,
            // The slow path tries again, and knows what each failure means.
            _ => Vec::new(),
        };
        for (index, (draw, reply)) in draws.into_iter().enumerate() {
            match answers.get(index + 1) {
                Some(&Value::Int(answer)) if answer >= 0 => {
                    reply.send(Ok(answer / 2));
                    if answer % 2 == 1 {
                        tokio::spawn(self.clone().reserve_ahead(draw));
                    }
                }
                _ => self.serve_slowly(draw, reply),
            }
        }
    }

    /// In a task of its own, so that a counter that waits for the ledger holds up no other.
    fn serve_slowly(self: &Arc<Self>, draw: Draw, reply: Reply) {
        let this = self.clone();
        tokio::spawn(async move {
            let deadline = draw.deadline + Duration::from_millis(10);
            let served = tokio::time::timeout_at(deadline.into(), this.serve_one(draw)).await;
            reply.send(served.unwrap_or_else(|_| {
                let waited_for = if this.ledger.is_some() { "Redis or its ledger" } else { "Redis or its replicas" };
                Err(error!(
                    Unavailable,
                    "{waited_for} did not answer within sequence.timeout; check them, then try again"
                ))
            }));
        });
    }

    async fn serve_one(self: &Arc<Self>, mut draw: Draw) -> Result<i64> {
        let mut fresh_look = draw.seen.is_none() || lock(&self.blind).is_some();
        if fresh_look {
            self.adopt_java(&mut draw).await?;
        }
        let (mut block, mut pause) = (None, Duration::ZERO);
        loop {
            let shortfall = match self.take(&draw, draw.count, block.take()).await? {
                Taken::Served(first) => return Ok(first),
                Taken::Blind(mark) => return self.take_from_ledger(draw, mark).await,
                Taken::Short(shortfall) => shortfall,
            };
            if !std::mem::take(&mut fresh_look) {
                self.adopt_java(&mut draw).await?;
            }
            match self.reserve(&draw, &shortfall).await {
                Ok(reserved) => block = Some(reserved),
                Err(error) if error.kind() == ErrorKind::Unavailable && back_off(&mut pause, draw.deadline).await => {}
                Err(error) => return Err(error),
            }
        }
    }

    /// Gets the next block while the current one is half full. If this fails, a caller will.
    async fn reserve_ahead(self: Arc<Self>, mut draw: Draw) {
        draw.deadline = self.rows.router.deadline();
        draw.count = 0;
        let reserved = async {
            if let Taken::Short(shortfall) = self.take(&draw, 0, None).await? {
                self.adopt_java(&mut draw).await?;
                let block = self.reserve(&draw, &shortfall).await?;
                self.take(&draw, 0, Some(block)).await?;
            }
            Ok::<_, sequence_core::Error>(())
        };
        if let Ok(Err(error)) = tokio::time::timeout_at(self.rows.router.deadline().into(), reserved).await {
            tracing::warn!(counter = %draw.key, %error, "the next block could not be reserved ahead");
        }
    }

    async fn take_from_ledger(self: &Arc<Self>, mut draw: Draw, mark: i64) -> Result<i64> {
        self.check_binding(draw.deadline).await?;
        if lock(&self.blind).replace(Instant::now()).is_none() {
            tracing::warn!(
                "Redis denies INFO to scripts, so numbers come straight from the ledger: as safe, but slower"
            );
        }
        let now = self.clock.now_millis();
        if draw.span.as_ref().is_some_and(|span| span.end <= now) && self.records().get(&draw.key).await?.is_none() {
            self.vouch(&draw, now).await?;
        }
        draw.floor = draw.floor.max(mark);
        draw.run(self.records()).await
    }

    async fn take(&self, draw: &Draw, count: i64, block: Option<Block>) -> Result<Taken> {
        let key = self.rows.names.of(&draw.key);
        let nonce = format!("{:x}{:x}", self.nonce, fastrand::u64(..));
        let expiry = draw.span.as_ref().map(|span| (span.end + names::RETENTION).to_string()).unwrap_or_default();
        let mut request = TAKE.on(&key).arg(&nonce).arg(&self.ledger_id).arg(count).arg(draw.floor);
        request = request.arg(draw.seen.unwrap_or(-1)).arg(draw.limit).arg(expiry);
        if let Some(Block { epoch, base, high }) = block {
            request = request.arg(format!("{epoch:x}")).arg(base).arg(high);
        }
        let reply: Vec<String> = decode(self.rows.router.call(&key, &request, draw.deadline).await?)?;
        let reply: Vec<&str> = reply.iter().map(String::as_str).collect();
        let number = |text: &str| text.parse::<i64>().map_err(|_| unreadable());
        match reply.strip_prefix(&[&*nonce]).ok_or_else(unreadable)? {
            ["served", first] => Ok(Taken::Served(number(first)?)),
            ["blind", mark] => Ok(Taken::Blind(number(mark)?)),
            ["exhausted"] => Err(draw.exhausted()),
            ["ledger", bound] => Err(binding::mismatch(bound, &self.ledger_id)),
            ["short", epoch, next, end, mark, now, installed_at, installed_from] => Ok(Taken::Short(Shortfall {
                epoch: crate::rows::epoch_number(epoch).ok_or_else(unreadable)?,
                next: number(next)?,
                end: number(end)?,
                mark: number(mark)?,
                now: number(now)?,
                installed_at: number(installed_at)?,
                installed_from: number(installed_from)?,
            })),
            _ => Err(unreadable()),
        }
    }
}
