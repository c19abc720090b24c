//! The [`Store`] trait.

use std::sync::Arc;
use std::time::Instant;

use async_trait::async_trait;

use super::draw::{Draw, Plan, raised};
use super::key::{Key, Record};
use super::reply::Reply;
use super::scan::{Page, Query};
use super::view::CounterRecord;
use crate::error::error;
use crate::store::finding::Finding;
use crate::{Result, Rules};

/// Keeps [`Record`]s under [`Key`]s, within the namespace it was opened with.
///
/// Two methods are required. Calls come on the [`Background`](crate::Background) thread, thousands at
/// once, so none may block it. Any call may be dropped half-way.
///
/// A wrapper round another store must forward every method. `Arc` and `Box` of a store do.
///
/// # Errors
///
/// A method's error reaches the callers as it is. Give [`Unavailable`](crate::ErrorKind::Unavailable) for what
/// may pass, [`Config`](crate::ErrorKind::Config) for what an operator must mend, and
/// [`Unexpected`](crate::ErrorKind::Unexpected) for an answer that makes no sense.
#[async_trait]
pub trait Store: Send + Sync + 'static {
    /// The record as of the latest write that any process saw succeed.
    async fn get(&self, key: &Key) -> Result<Option<Record>>;

    /// Writes `new` if the record still equals `old` (`None`: if there is none), atomically.
    ///
    /// Answer `true` only when this very call wrote, and the write is durable. When you can't
    /// tell whether it happened, return [`Unavailable`](crate::ErrorKind::Unavailable): that
    /// costs a gap. Never read the record back to find out, since another process may have
    /// written the same value.
    ///
    /// `new` may equal `old`. That asks for a record which can be read to be made as safe as a new write, since the
    /// call that wrote it may have failed before a disk or a replica had it.
    async fn compare_and_swap(&self, key: &Key, old: Option<&Record>, new: &Record) -> Result<bool>;

    /// Serves draws on several counters, in one request if it can. Each must have the effect of
    /// [`Draw::plan`], and one counter may appear more than once.
    ///
    /// Send each reply as soon as it is known, so that a slow counter holds up no other.
    async fn reserve(&self, draws: Vec<(Draw, Reply)>) {
        let each = draws.into_iter().map(|(draw, reply)| async move { reply.send(draw.run(self).await) });
        futures_util::future::join_all(each).await;
    }

    /// Whether a draw may be sent while another on the same counter is under way, which spares callers up to a round
    /// trip. Say so if the server carries them out one behind the other, with no lock or commit to wait for.
    fn overlaps_draws(&self) -> bool {
        false
    }

    /// A short cut past [`reserve`](Self::reserve), for a store so quick that a change of thread shows.
    ///
    /// While only a few calls are in flight, each calls this on its own task. That task may stall or be dropped, so
    /// it may use no connection or lock that other calls need. It answers the first number, or `None` to have the
    /// draw made in a batch.
    async fn try_draw(&self, draw: &Draw) -> Option<i64> {
        let _ = draw.met_the_default.set(());
        None
    }

    /// The first number that `draw` would get, found without writing. Only a store that caches blocks needs its own.
    async fn peek(&self, draw: &Draw) -> Result<i64> {
        draw.plan(self.get(&draw.key).await?.as_ref()).answer
    }

    /// Makes every later number of the counter higher than `number`, and unblocks it.
    /// Answers where the counter then stands, once that is durable. Only a store that caches blocks needs its own.
    async fn raise(&self, key: &Key, number: i64) -> Result<i64> {
        loop {
            let old = self.get(key).await?;
            let new = raised(old.as_ref(), number);
            if self.compare_and_swap(key, old.as_ref(), &new).await? {
                return Ok(new.high);
            }
            tokio::task::yield_now().await;
        }
    }

    /// Closes a counter, so that it gives no number above the answer, once that is durable. A [`raise`](Self::raise) opens
    /// it again. A store that caches blocks is safe without its own, but the rest of the block is then skipped.
    async fn close_counter(&self, key: &Key) -> Result<i64> {
        loop {
            let old = self.get(key).await?;
            let new = CounterRecord::closed(CounterRecord::read(old.as_ref()).highest_in_use());
            if self.compare_and_swap(key, old.as_ref(), &new).await? {
                return Ok(new.high);
            }
            tokio::task::yield_now().await;
        }
    }

    /// One page of the records, of every kind, whose name starts with the query's prefix.
    async fn scan(&self, query: &Query) -> Result<Page> {
        let _ = query;
        Err(error!(Unsupported, "this store can't list its records; it needs `Store::scan`"))
    }

    /// Deletes these records, durably, for `retire` and `prune`. With no keys, it only checks that it may.
    /// A cursor of [`scan`](Self::scan) must outlast the records before it.
    async fn delete(&self, keys: &[Key]) -> Result<()> {
        let _ = keys;
        Err(error!(Unsupported, "this store can't delete its records; it needs `Store::delete`"))
    }

    /// For `sequence.on_restore`: text that a restore changes, and a plain restart doesn't. A mark that `init` or
    /// `resume` has not recorded fences the store. `None` if this store can't tell.
    async fn restore_marks(&self) -> Result<Option<Vec<String>>> {
        Ok(None)
    }

    /// How many connections it has opened. After a new one, its [marks](Self::restore_marks) are compared before a
    /// number is handed out. It is called for every draw, so it must not wait.
    fn connections_made(&self) -> u64 {
        0
    }

    /// For `resume`, in a store that caches blocks: ends every block, and raises each record to the end of its block.
    async fn give_up_blocks(&self) -> Result<()> {
        Ok(())
    }

    /// The server's clock in Unix milliseconds; `None` if the store has no clock but the caller's.
    async fn now_millis(&self) -> Result<Option<i64>> {
        Ok(None)
    }

    /// Whether a draw could succeed now: the server answers, and would take a write and confirm it.
    ///
    /// It draws no number. A probe may call it every second, so it must cost the server little.
    async fn check_ready(&self) -> Result<()> {
        self.now_millis().await.map(drop)
    }

    /// Whether a confirmed write survives a crash. A store that may forget is no ledger.
    fn is_durable(&self) -> bool {
        true
    }

    /// Refuses rules that this store can't honour.
    ///
    /// # Errors
    ///
    /// [`Config`](crate::ErrorKind::Config), naming the rule.
    fn check_rules(&self, rules: &Rules) -> Result<()> {
        let _ = rules;
        Ok(())
    }

    /// Examines the real server. Say that a fault is survived only for a server and a topology that you recognise and
    /// have tested, and report anything else as [unknown](Finding::unknown).
    async fn doctor(&self) -> Result<Vec<Finding>> {
        Ok(Vec::new())
    }

    /// Lets go of connections and threads.
    async fn close(&self) -> Result<()> {
        Ok(())
    }
}

impl std::fmt::Debug for dyn Store {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Store")
    }
}

impl Draw {
    /// Carries out [`plan`](Self::plan) with the store's `get` and `compare_and_swap`.
    ///
    /// # Errors
    ///
    /// The plan's refusal, the store's own errors, and [`Unavailable`](crate::ErrorKind::Unavailable) if other
    /// writers keep winning until the deadline.
    pub async fn run(&self, store: &(impl Store + ?Sized)) -> Result<i64> {
        loop {
            let old = store.get(&self.key).await?;
            let Plan { write, answer } = self.plan(old.as_ref());
            match write {
                Some(new) if !store.compare_and_swap(&self.key, old.as_ref(), &new).await? => {}
                _ => return answer,
            }
            if Instant::now() >= self.deadline {
                return Err(error!(
                    Unavailable,
                    "other writers kept changing {} until the timeout; try again", self.key
                ));
            }
            tokio::task::yield_now().await;
        }
    }
}

/// Makes a pointer to a store a store. Every method is forwarded, so that none falls back on its default.
macro_rules! forward_through {
    ($pointer:ident) => {
        #[async_trait]
        impl<S: Store + ?Sized> Store for $pointer<S> {
            async fn get(&self, key: &Key) -> Result<Option<Record>> {
                (**self).get(key).await
            }

            async fn compare_and_swap(&self, key: &Key, old: Option<&Record>, new: &Record) -> Result<bool> {
                (**self).compare_and_swap(key, old, new).await
            }

            async fn reserve(&self, draws: Vec<(Draw, Reply)>) {
                (**self).reserve(draws).await;
            }

            fn overlaps_draws(&self) -> bool {
                (**self).overlaps_draws()
            }

            async fn try_draw(&self, draw: &Draw) -> Option<i64> {
                (**self).try_draw(draw).await
            }

            async fn peek(&self, draw: &Draw) -> Result<i64> {
                (**self).peek(draw).await
            }

            async fn raise(&self, key: &Key, number: i64) -> Result<i64> {
                (**self).raise(key, number).await
            }

            async fn close_counter(&self, key: &Key) -> Result<i64> {
                (**self).close_counter(key).await
            }

            async fn scan(&self, query: &Query) -> Result<Page> {
                (**self).scan(query).await
            }

            async fn delete(&self, keys: &[Key]) -> Result<()> {
                (**self).delete(keys).await
            }

            async fn restore_marks(&self) -> Result<Option<Vec<String>>> {
                (**self).restore_marks().await
            }

            fn connections_made(&self) -> u64 {
                (**self).connections_made()
            }

            async fn give_up_blocks(&self) -> Result<()> {
                (**self).give_up_blocks().await
            }

            async fn now_millis(&self) -> Result<Option<i64>> {
                (**self).now_millis().await
            }

            async fn check_ready(&self) -> Result<()> {
                (**self).check_ready().await
            }

            fn is_durable(&self) -> bool {
                (**self).is_durable()
            }

            fn check_rules(&self, rules: &Rules) -> Result<()> {
                (**self).check_rules(rules)
            }

            async fn doctor(&self) -> Result<Vec<Finding>> {
                (**self).doctor().await
            }

            async fn close(&self) -> Result<()> {
                (**self).close().await
            }
        }
    };
}

forward_through!(Arc);
forward_through!(Box);
