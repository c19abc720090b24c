//! The scripts that work on a counter's block, as Rust calls. `lua/` has what each of them promises.

use std::time::Instant;

use redis::Value;
use sequence_core::Result;
use sequence_core::store::gaps::reply_lost;
use sequence_core::store::{Draw, Key};

use crate::net::{Fault, Request, decode, unreadable};
use crate::records::{Rows, epoch_number, mismatch};
use crate::scripts::{CLOSE, LIFT, QUICK_TAKE, TAKE};
use crate::{error, names};

/// What `quick_take.lua` answers for one counter.
#[derive(Clone, Copy, Debug)]
pub(super) enum QuickTake {
    /// `next_is_due` for the one take that passes the middle of the block.
    Served { first: i64, next_is_due: bool },
    /// The block is in order, but can't serve this draw.
    UsedUp,
    /// There is no block, or no answer: Redis may not be what it was.
    NoBlock,
}

/// What `take.lua` answers.
pub(super) enum Take {
    Served(i64),
    Short(Shortfall),
    /// A failover of this server would go unseen, so it is trusted with no block.
    Untrusted {
        mark: i64,
    },
}

/// A counter that needs a block, as `take.lua` describes it.
#[derive(Debug, Default)]
pub(super) struct Shortfall {
    pub(super) epoch: i64,
    pub(super) next: i64,
    pub(super) end: i64,
    /// Redis's own high-water mark.
    pub(super) mark: i64,
    /// The server's clock.
    pub(super) now: i64,
    /// The server's clock, and `next`, when the current block was installed.
    pub(super) installed_at: i64,
    pub(super) installed_from: i64,
}

/// The numbers `base + 1 ..= high`, which only `epoch` may serve.
pub(super) struct Block {
    pub(super) epoch: i64,
    pub(super) base: i64,
    pub(super) high: i64,
}

pub(super) struct Taker {
    pub(super) rows: Rows,
    /// Empty for none.
    ledger_id: String,
    /// Makes this process's epochs its own.
    nonce: u64,
}

impl Taker {
    pub(super) fn new(rows: Rows, ledger_id: &str) -> Result<Self> {
        let nonce = getrandom::u64().map_err(|cause| error!(Unexpected, "no random numbers: {cause}"))?;
        Ok(Self { rows, ledger_id: ledger_id.to_owned(), nonce })
    }

    /// One try for `draws`, which must be on one server. It ignores failures, since `take` tells what each means.
    pub(super) async fn take_quickly(&self, draws: &[&Draw]) -> impl Iterator<Item = QuickTake> + use<> {
        let (request, tag) = self.quick_request(draws);
        let deadline = draws.iter().map(|draw| draw.deadline).max().unwrap_or_else(Instant::now);
        let reply = self.rows.router.try_once(&self.rows.names.of(&draws[0].key), &request, deadline).await;
        quick_answers(unless_lost(reply, draws), tag)
    }

    /// The same for one draw, on the caller's own runtime.
    pub(super) async fn take_directly(&self, draw: &Draw) -> Option<QuickTake> {
        let (request, tag) = self.quick_request(&[draw]);
        let reply = self.rows.router.try_directly(&request).await?;
        quick_answers(unless_lost(reply, &[draw]), tag).next()
    }

    /// The tag comes back in the reply, which proves that it is this request's.
    fn quick_request(&self, draws: &[&Draw]) -> (Request, i64) {
        let keys: Vec<_> = draws.iter().map(|draw| self.rows.names.of(&draw.key)).collect();
        let tag = i64::from(fastrand::u32(..));
        let mut request = QUICK_TAKE.on(&keys).arg(tag).arg(&self.ledger_id);
        for draw in draws {
            request = request.arg(draw.count).arg(draw.floor.max(draw.seen.unwrap_or(-1)));
            request = if draw.limit == i64::MAX { request.arg("") } else { request.arg(draw.limit) };
        }
        (request, tag)
    }

    /// Installs `block`, if there is one, and takes the draw's numbers. A draw of 0 only looks.
    pub(super) async fn take(&self, draw: &Draw, block: Option<Block>) -> Result<Take> {
        let key = self.rows.names.of(&draw.key);
        let nonce = format!("{:x}{:x}", self.nonce, fastrand::u64(..));
        let expiry = draw.span.as_ref().map(|span| (span.end + names::RETENTION).to_string()).unwrap_or_default();
        let mut request = TAKE.on(&key).arg(&nonce).arg(&self.ledger_id).arg(draw.count).arg(draw.floor);
        request = request.arg(draw.seen.unwrap_or(-1)).arg(draw.limit).arg(expiry);
        request = match block {
            Some(Block { epoch, base, high }) => request.arg(format!("{epoch:x}")).arg(base).arg(high),
            None => request.arg(&[""; 3]),
        };
        let reply = self.rows.router.call_noting_losses(&key, &request, draw.deadline, &|| reply_lost(draw)).await?;
        let reply: Vec<String> = decode(reply)?;
        let reply: Vec<&str> = reply.iter().map(String::as_str).collect();
        let number = |text: &str| text.parse::<i64>().map_err(|_| unreadable());
        match reply.strip_prefix(&[&*nonce]).ok_or_else(unreadable)? {
            ["served", first] => Ok(Take::Served(number(first)?)),
            ["untrusted", mark] => Ok(Take::Untrusted { mark: number(mark)? }),
            ["exhausted"] => Err(draw.exhausted()),
            ["ledger", bound] => Err(mismatch(bound, &self.ledger_id)),
            ["short", epoch, next, end, mark, now, installed_at, installed_from] => Ok(Take::Short(Shortfall {
                epoch: epoch_number(epoch).ok_or_else(unreadable)?,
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

    /// Skips to `number` if the installed block reaches it, and answers where the counter then stands.
    /// Otherwise it ends the block's epoch.
    pub(super) async fn skip_to(&self, key: &Key, number: i64) -> Result<Option<i64>> {
        self.lift(key, &number.to_string()).await
    }

    /// Nothing more is served from the installed block, nor from one on its way.
    pub(super) async fn end_epoch(&self, key: &Key) -> Result<()> {
        self.lift(key, "").await.map(drop)
    }

    /// [`end_epoch`](Self::end_epoch), which answers the last number that it has served if that was `epoch`.
    pub(super) async fn close(&self, key: &Key, epoch: i64) -> Result<Option<i64>> {
        let (name, router) = (self.rows.names.of(key), &self.rows.router);
        let ended: Option<(String, i64)> = decode(router.call(&name, &CLOSE.on(&name), router.deadline()).await?)?;
        Ok(ended.filter(|(ended, _)| epoch_number(ended) == Some(epoch)).map(|(_, last)| last))
    }

    async fn lift(&self, key: &Key, number: &str) -> Result<Option<i64>> {
        let (name, router) = (self.rows.names.of(key), &self.rows.router);
        decode(router.call(&name, &LIFT.on(&name).arg(number), router.deadline()).await?)
    }
}

/// The reply, if there is one. A script that may have run without one has cost its draws' numbers.
fn unless_lost(reply: Result<Value, Fault>, draws: &[&Draw]) -> Option<Value> {
    if let Err(Fault::Unsure(_)) = reply {
        draws.iter().copied().for_each(reply_lost);
    }
    reply.ok()
}

/// One for each draw, and [`QuickTake::NoBlock`] without end after them or in place of them.
fn quick_answers(reply: Option<Value>, tag: i64) -> impl Iterator<Item = QuickTake> {
    let answers = match reply {
        Some(Value::Array(answers)) if answers.first() == Some(&Value::Int(tag)) => answers,
        _ => Vec::new(),
    };
    let read = |answer| match answer {
        Value::Int(twice @ 0..) => QuickTake::Served { first: twice / 2, next_is_due: twice % 2 == 1 },
        Value::Int(-2) => QuickTake::UsedUp,
        _ => QuickTake::NoBlock,
    };
    answers.into_iter().skip(1).map(read).chain(std::iter::repeat(QuickTake::NoBlock))
}
