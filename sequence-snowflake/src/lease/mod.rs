//! Worker leases. What is leased is a range of timestamps, so no clock can make two overlap.
//!
//! A worker id's record is `{owner, base, high}`: the owner may use the milliseconds above
//! `base` and up to `high`. **No id is ever made above `high`**, and a claim starts there.
//! Clocks only decide when it is polite to claim.

mod bounded;
mod claim;
mod holder;
mod namespace;
mod roster;

use std::sync::Arc;
use std::time::Duration;

use sequence_core::{Clock, Error, ErrorKind, Result, Store};
use tokio::sync::{Mutex, Notify, watch};
use tokio::task::AbortHandle;
use tokio::time::{Instant, sleep, timeout, timeout_at};

use self::bounded::{Bounded, within};
use self::holder::{Holder, Progress};
use crate::terms::Terms;
use crate::word::Word;

/// The least time between two visits to the store, however many callers ask for one.
const BREATH: Duration = Duration::from_millis(5);

/// A worker id, and the task that keeps it or finds another.
pub(crate) struct Lease {
    store: Arc<dyn Store>,
    holder: Arc<Mutex<Holder>>,
    hurry: Arc<Notify>,
    /// What went wrong on the last visit to the store.
    trouble: watch::Receiver<Option<Error>>,
    keeper: AbortHandle,
    patience: Duration,
}

impl Lease {
    /// Claims a worker id and starts `word` on it, waiting out one lease if need be.
    pub(crate) async fn acquire(store: Arc<dyn Store>, terms: &Terms, clock: &Clock, word: Arc<Word>) -> Result<Lease> {
        let bounded = Arc::new(Bounded { store: store.clone(), patience: terms.patience });
        let mut holder = Holder::new(bounded, terms.clone(), clock.clone(), word)?;
        let mut told = false;
        loop {
            match visit(&mut holder).await {
                Ok(Progress::Serving) => break,
                Ok(Progress::Waiting { pause, reason }) => {
                    if !std::mem::replace(&mut told, true) {
                        tracing::warn!("{reason}");
                    }
                    sleep(pause).await;
                }
                Err(error) => {
                    // The store may be what hangs, and a claim left behind runs out by itself.
                    let _ = timeout(terms.patience / 20, give_up(&mut holder, &*store)).await;
                    return Err(error);
                }
            }
        }
        let (holder, hurry) = (Arc::new(Mutex::new(holder)), Arc::new(Notify::new()));
        let (report, trouble) = watch::channel(None);
        let keeper = tokio::spawn(keep(holder.clone(), terms.clone(), hurry.clone(), report)).abort_handle();
        Ok(Lease { store, holder, hurry, trouble, keeper, patience: terms.patience })
    }

    pub(crate) fn store(&self) -> &dyn Store {
        &*self.store
    }

    pub(crate) fn trouble(&self) -> Option<Error> {
        self.trouble.borrow().clone()
    }

    /// Has the store visited now, and answers why there is no lease meanwhile.
    pub(crate) fn hurry(&self) -> Error {
        self.hurry.notify_one();
        let cause = match self.trouble.has_changed() {
            Err(_) => error!(Unavailable, "the runtime that renewed it has ended; keep it running, or open a new one"),
            Ok(_) => {
                self.trouble().unwrap_or_else(|| error!(Unavailable, "the store is being asked for one; try again"))
            }
        };
        cause.context("no Snowflake worker lease covers the present")
    }

    /// Waits until `covered`, or until the store gives a reason that waiting won't remove.
    pub(crate) async fn wait(&self, covered: impl Fn() -> bool, deadline: Instant) -> Result<()> {
        let mut trouble = self.trouble.clone();
        trouble.mark_unchanged();
        let mut visited = false;
        while !covered() {
            if visited && self.trouble().is_some_and(|error| error.kind() != ErrorKind::Unavailable) {
                return Err(self.hurry());
            }
            self.hurry.notify_one();
            visited = matches!(timeout_at(deadline, trouble.changed()).await, Ok(Ok(())));
            if !visited && !covered() {
                return Err(self.hurry());
            }
        }
        Ok(())
    }

    /// Whether the store answers, and the lease was last renewed without trouble.
    pub(crate) async fn ping(&self) -> Result<()> {
        within(self.patience, self.store.get(&namespace::key())).await?;
        match self.trouble() {
            // The store has just answered, so that one is over.
            Some(error) if error.kind() != ErrorKind::Unavailable => Err(error),
            _ => Ok(()),
        }
    }

    /// Stops the word, hands back the timestamps that it did not use, and closes the store.
    pub(crate) async fn release(&self) -> Result<()> {
        self.keeper.abort();
        // The lock comes once the keeper is gone, so nothing starts the word again.
        within(self.patience, async { give_up(&mut *self.holder.lock().await, &*self.store).await }).await
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.keeper.abort();
    }
}

async fn give_up(holder: &mut Holder, store: &dyn Store) -> Result<()> {
    let released = holder.release().await;
    released.and(store.close().await)
}

/// Renews three times a lease, so that one failure costs nothing.
async fn keep(holder: Arc<Mutex<Holder>>, terms: Terms, hurry: Arc<Notify>, report: watch::Sender<Option<Error>>) {
    let lease = Duration::from_millis(terms.lease as u64);
    let mut pause = None;
    loop {
        match pause {
            Some(pause) => sleep(pause).await,
            None => _ = timeout(lease / 3, async { tokio::join!(hurry.notified(), sleep(BREATH)) }).await,
        }
        let visited = visit(&mut *holder.lock().await).await;
        let trouble;
        (pause, trouble) = match visited {
            Ok(Progress::Serving) => (None, None),
            Ok(Progress::Waiting { pause, reason }) => (Some(pause), Some(reason)),
            Err(error) => (Some((lease / 10).min(Duration::from_millis(500))), Some(error)),
        };
        let before = report.send_replace(trouble.clone());
        match trouble {
            Some(error) if before.as_ref().is_none_or(|before| before.kind() != error.kind()) => {
                tracing::warn!(%error, "can't renew or use a Snowflake worker lease; ids stop where the last one ends");
            }
            None if before.is_some() => tracing::info!("the Snowflake worker lease is in order again"),
            _ => {}
        }
    }
}

/// One visit, which ends even on a store that loses every race.
async fn visit(holder: &mut Holder) -> Result<Progress> {
    within(holder.terms.patience + holder.lease(), holder.visit()).await
}

/// How far ahead of the store's clock a holder's may be, in milliseconds. On a store that
/// forgets, leases end by the store's clock alone, so a fast holder must still fit in one.
pub(crate) fn max_ahead(terms: &Terms, durable: bool) -> i64 {
    if durable { terms.lease.max(terms.max_rollback) } else { terms.lease / 2 }
}

/// A number above 0 that no other process has.
fn token() -> Result<i64> {
    let random = getrandom::u64().map_err(|cause| error!(Unexpected, "no random numbers: {cause}"))?;
    Ok((random >> 1).max(1) as i64)
}
