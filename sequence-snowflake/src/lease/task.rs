//! The task that keeps a lease, or finds another, for as long as its [`Lease`] lives.
//!
//! Callers never talk to the store for an id. One that finds no lease wakes the task, and watches
//! the outcome of its next refresh. Every `async` call here is made on the background thread.

use std::sync::Arc;
use std::time::Duration;

use sequence_core::store::Identity;
use sequence_core::{Context, Error, ErrorKind, Result, Store};
use tokio::sync::{Mutex, Notify, watch};
use tokio::task::AbortHandle;
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::claim::Waiting;
use super::holder::{Holder, Progress};
use super::table::Table;
use super::timed::within;
use crate::checked::CheckedConfig;
use crate::last_id::LastId;
use crate::tuning::{self, MIN_REFRESH_INTERVAL};

pub(crate) struct Lease {
    table: Arc<Table>,
    holder: Arc<Mutex<Holder>>,
    refresh_wanted: Arc<Notify>,
    /// What went wrong in the last refresh. It is sent after each one.
    last_error: watch::Receiver<Option<Error>>,
    task: AbortHandle,
}

impl Lease {
    /// Claims a worker id and starts `last_id` on it, waiting out an earlier holder if need be.
    pub(crate) async fn acquire(
        store: Arc<dyn Store>,
        config: &CheckedConfig,
        context: &Context,
        last_id: Arc<LastId>,
    ) -> Result<Lease> {
        let table = Arc::new(Table::new(store.clone(), config.clone(), context.clone()));
        let mut holder = Holder::new(table.clone(), last_id)?;
        let mut warned = false;
        loop {
            match holder.refresh().await {
                Ok(Progress::Serving) => break,
                Ok(Progress::Waiting(Waiting { pause, reason })) => {
                    if !std::mem::replace(&mut warned, true) {
                        tracing::warn!("{reason}");
                    }
                    sleep(pause).await;
                }
                Err(error) => {
                    let _ =
                        timeout(tuning::clean_up_time(config.timeout), release_and_close(&mut holder, &*store)).await;
                    return Err(error);
                }
            }
        }
        let (holder, refresh_wanted) = (Arc::new(Mutex::new(holder)), Arc::new(Notify::new()));
        let (report, last_error) = watch::channel(None);
        let task = tokio::spawn(keep_refreshing(holder.clone(), config.lease_length(), refresh_wanted.clone(), report));
        Ok(Lease { table, holder, refresh_wanted, last_error, task: task.abort_handle() })
    }

    pub(crate) fn store(&self) -> &Arc<dyn Store> {
        &self.table.store.untimed
    }

    pub(crate) fn last_error(&self) -> Option<Error> {
        self.last_error.borrow().clone()
    }

    /// Says why no lease covers the present, and has the store asked again now.
    pub(crate) fn explain_and_refresh(&self) -> Error {
        self.refresh_wanted.notify_one();
        let cause = match self.last_error() {
            _ if self.task.is_finished() => error!(Unavailable, "the task that renewed it has ended; open a new one"),
            Some(error) => error,
            None => error!(Unavailable, "the store is being asked for one; try again"),
        };
        cause.context("no Snowflake worker lease covers the present")
    }

    /// Waits until `covered`, or until a refresh fails for a reason that waiting won't remove.
    pub(crate) async fn wait_until(&self, covered: impl Fn() -> bool, deadline: Instant) -> Result<()> {
        let mut refreshes = self.last_error.clone();
        refreshes.mark_unchanged();
        while !covered() {
            self.refresh_wanted.notify_one();
            let refreshed = matches!(timeout_at(deadline, refreshes.changed()).await, Ok(Ok(())));
            if (!refreshed || self.lasting_error().is_some()) && !covered() {
                return Err(self.explain_and_refresh());
            }
        }
        Ok(())
    }

    /// Whether the store would take a write and is the pinned one, and the last refresh went well.
    pub(crate) async fn ping(&self) -> Result<()> {
        let (found, ()) = tokio::try_join!(self.table.store.read_identity(), self.table.store.check_ready())?;
        if let Some(pin) = self.table.context.store_id() {
            Identity::check_pin(pin, found)?;
        }
        // The store is ready, so an earlier `Unavailable` is over.
        self.lasting_error().map_or(Ok(()), Err)
    }

    /// Stops the ids, hands back the timestamps that they did not use, and closes the store.
    pub(crate) fn release(&self) -> impl Future<Output = Result<()>> + Send + use<> {
        self.task.abort();
        let (holder, store, limit) = (self.holder.clone(), self.store().clone(), self.table.config.timeout);
        // The lock comes once the task is gone, so nothing starts the ids again.
        within(limit, async move { release_and_close(&mut *holder.lock().await, &*store).await })
    }

    fn lasting_error(&self) -> Option<Error> {
        self.last_error().filter(|error| error.kind() != ErrorKind::Unavailable)
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.task.abort();
    }
}

/// Gives the store an id if it has none, answers it, and closes the store. It claims no worker id.
pub(crate) async fn prepare_store(store: Arc<dyn Store>, context: Context) -> Result<i64> {
    within(context.timeout(), async {
        let id = Identity::open(&*store, &context).await?.id;
        store.close().await.map(|()| id)
    })
    .await
}

async fn release_and_close(holder: &mut Holder, store: &dyn Store) -> Result<()> {
    let released = holder.release().await;
    released.and(store.close().await)
}

async fn keep_refreshing(
    holder: Arc<Mutex<Holder>>,
    lease: Duration,
    refresh_wanted: Arc<Notify>,
    report: watch::Sender<Option<Error>>,
) {
    // Set after a refresh that did not end with ids flowing. Callers can't cut it short.
    let mut pause = None;
    loop {
        match pause {
            Some(pause) => sleep(pause).await,
            None => {
                let wanted = async { tokio::join!(refresh_wanted.notified(), sleep(MIN_REFRESH_INTERVAL)) };
                _ = timeout(tuning::renewal_interval(lease), wanted).await;
            }
        }
        let refreshed = holder.lock().await.refresh().await;
        let error;
        (pause, error) = match refreshed {
            Ok(Progress::Serving) => (None, None),
            Ok(Progress::Waiting(Waiting { pause, reason })) => (Some(pause), Some(reason)),
            Err(error) => (Some(tuning::retry_pause(lease)), Some(error)),
        };
        let before = report.send_replace(error.clone());
        match error {
            Some(error) if before.as_ref().is_none_or(|before| before.kind() != error.kind()) => {
                tracing::warn!(%error, "can't renew or use a Snowflake worker lease; ids stop where the last one ends");
            }
            None if before.is_some() => tracing::info!("the Snowflake worker lease is in order again"),
            _ => {}
        }
    }
}
