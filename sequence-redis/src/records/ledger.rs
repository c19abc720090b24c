//! Records kept in another store, which Redis is bound to.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use sequence_core::report::{Finding, Query, Severity};
use sequence_core::store::{Draw, Identity, Key, Page, Record, Reply};
use sequence_core::{Clock, Context, Result, Store, async_trait};
use tokio::task::{AbortHandle, JoinHandle};

use super::handover;
use super::rows::{Rows, identity_key};
use crate::net::Request;
use crate::{error, lock, tuning};

/// As a [`Store`] it is the ledger, with errors that say so, and with all that Redis recorded before it came.
pub(crate) struct Ledger {
    store: Arc<dyn Store>,
    pub(super) id: String,
    rows: Rows,
    clock: Clock,
    /// Whether Redis may hold records that the ledger lacks. Each is then copied before it is used.
    incomplete: AtomicBool,
    /// The task that copies them all.
    copier: Mutex<Option<AbortHandle>>,
    /// The check of the binding that is about to start.
    next_check: Mutex<Option<Shared<BoxFuture<'static, Result<()>>>>>,
}

/// The id of a store that may serve as a ledger, checked against the pin.
pub(super) async fn identify(store: &dyn Store, context: &Context) -> Result<i64> {
    if !store.is_durable() {
        return Err(error!(
            Config,
            "sequence.redis.ledger names a store that may forget; use sqlite, postgres or mysql"
        ));
    }
    let identity = tokio::time::timeout(context.timeout(), Identity::open(store, context)).await;
    Ok(in_ledger(identity.unwrap_or_else(|_| Err(error!(Unavailable, "no answer within sequence.timeout"))))?.id)
}

fn in_ledger<T>(answer: Result<T>) -> Result<T> {
    answer.map_err(|error| error.context("Redis's ledger"))
}

fn is_running(task: &Option<AbortHandle>) -> bool {
    task.as_ref().is_some_and(|task| !task.is_finished())
}

impl Ledger {
    pub(super) async fn open(store: Arc<dyn Store>, id: i64, rows: Rows, context: &Context) -> Result<Arc<Self>> {
        handover::check_may_bind(&rows, &*store).await?;
        let (incomplete, copier, next_check) = Default::default();
        let ledger = Arc::new(Self {
            store,
            id: id.to_string(),
            rows,
            clock: context.clock().clone(),
            incomplete,
            copier,
            next_check,
        });
        if let Some(copy) = ledger.bind().await?
            && tokio::time::timeout(tuning::side_step(context.timeout()), copy).await.is_err()
        {
            tracing::warn!(
                "Redis's own records are still being copied to the ledger; a flush before that ends loses idle counters"
            );
        }
        Ok(ledger)
    }

    /// Warns of a ledger that is known to repeat numbers, such as one in memory.
    pub(crate) async fn warn_of_dangers(&self, limit: Duration) {
        let Ok(Ok(findings)) = tokio::time::timeout(limit, self.store.doctor()).await else { return };
        for Finding { message, fix, .. } in findings.into_iter().filter(|f| f.severity == Severity::Danger) {
            tracing::warn!("duplicates are possible with this ledger: {message} (fix: {})", fix.unwrap_or_default());
        }
    }

    /// Puts the ledger's id back after a flush, or finds that another ledger got there first.
    /// Callers who come together share one look, which begins after each has asked.
    pub(super) async fn check_binding(self: &Arc<Self>) -> Result<()> {
        let start = || {
            let this = self.clone();
            let look = tokio::spawn(async move {
                tokio::task::yield_now().await;
                lock(&this.next_check).take();
                this.bind().await.map(drop)
            });
            look.map(|look| look.unwrap_or_else(|_| Err(error!(Closed, "this Redis store has ended")))).boxed().shared()
        };
        let check = lock(&self.next_check).get_or_insert_with(start).clone();
        check.await
    }

    /// Answers the copy of Redis's own records, if it has started one.
    async fn bind(self: &Arc<Self>) -> Result<Option<JoinHandle<()>>> {
        let binding = self.rows.bind(&self.id).await?.require(&self.id)?;
        if binding.copied {
            self.incomplete.store(false, SeqCst);
        }
        if binding.copied || is_running(&lock(&self.copier)) {
            return Ok(None);
        }
        // Redis has an identity only if it ran alone. Periods that it has dropped are in no ledger.
        if self.rows.read(&identity_key()).await?.row.is_some() {
            // A replica that lacks the binding would, once promoted, let processes without the ledger count on.
            let confirmed = self.rows.confirm_binding().await;
            confirmed
                .map_err(|error| error.context("Redis has run alone, and its replicas must learn of the ledger"))?;
            in_ledger(Identity::take_over(&*self.store, &self.clock).await)?;
            // It is gone if another process has finished the copy meanwhile.
            match Identity::read(&self.rows).await {
                Ok(Some(own)) => in_ledger(own.hand_over(&*self.store, &self.clock).await)?,
                Err(error) if error.is_temporary() => return Err(error),
                _ => {}
            }
        } else if binding.is_new {
            // Every write of Redis's own leaves a binding, so there is nothing to scan for.
            self.rows.on_binding(Request::new("HSET").arg(&self.rows.names.binding).arg("copied").arg(1)).await?;
            return Ok(None);
        }
        self.incomplete.store(true, SeqCst);
        let mut copier = lock(&self.copier);
        let copy = (!is_running(&copier)).then(|| tokio::spawn(self.clone().copy_all()));
        Ok(copy.inspect(|copy| *copier = Some(copy.abort_handle())))
    }

    async fn copy_all(self: Arc<Self>) {
        match handover::copy_all(&self.rows, &*self.store).await {
            Ok(()) => self.incomplete.store(false, SeqCst),
            Err(error) => tracing::warn!(%error, "Redis's own rows are not yet copied to the ledger"),
        }
    }

    /// Runs a call of the ledger's on `key`.
    async fn on<T>(&self, key: &Key, call: impl Future<Output = Result<T>>) -> Result<T> {
        if self.incomplete.load(SeqCst) {
            Box::pin(handover::copy_one(&self.rows, &*self.store, key)).await?;
        }
        in_ledger(call.await)
    }
}

#[async_trait]
impl Store for Ledger {
    async fn get(&self, key: &Key) -> Result<Option<Record>> {
        self.on(key, self.store.get(key)).await
    }

    async fn compare_and_swap(&self, key: &Key, old: Option<&Record>, new: &Record) -> Result<bool> {
        self.on(key, self.store.compare_and_swap(key, old, new)).await
    }

    /// Only for counters that have been through `get` in this process.
    async fn reserve(&self, draws: Vec<(Draw, Reply)>) {
        self.store.reserve(draws).await;
    }

    async fn raise(&self, key: &Key, number: i64) -> Result<i64> {
        self.on(key, self.store.raise(key, number)).await
    }

    async fn scan(&self, query: &Query) -> Result<Page> {
        if self.incomplete.load(SeqCst) && self.rows.binding_field("copied").await?.as_deref() == Some("0") {
            return Err(error!(Unavailable, "Redis's own records are still being copied to the ledger; try again"));
        }
        in_ledger(self.store.scan(query).await)
    }

    async fn delete(&self, keys: &[Key]) -> Result<()> {
        in_ledger(self.store.delete(keys).await)
    }

    async fn restore_marks(&self) -> Result<Option<Vec<String>>> {
        in_ledger(self.store.restore_marks().await)
    }

    fn connections_made(&self) -> u64 {
        self.store.connections_made()
    }

    async fn now_millis(&self) -> Result<Option<i64>> {
        in_ledger(self.store.now_millis().await)
    }

    async fn check_ready(&self) -> Result<()> {
        in_ledger(self.store.check_ready().await)
    }

    async fn doctor(&self) -> Result<Vec<Finding>> {
        in_ledger(self.store.doctor().await)
    }

    async fn close(&self) -> Result<()> {
        lock(&self.copier).iter().for_each(AbortHandle::abort);
        self.store.close().await
    }
}
