//! Runs requests on pooled connections, and tries again until a deadline.

use std::time::{Duration, Instant};

use deadpool::managed::{self, Object, PoolError, QueueMode, WeakPool};
use futures_util::future::BoxFuture;
use sequence_core::{Context, Error, Result};
use tokio::time::{sleep, timeout_at};

use super::driver::{Connection, Driver};
use super::hosts::Hosts;
use crate::common::error;
use crate::failure::{Attempt, Effect, Failure, late};
use crate::tuning::{self, FIRST_PAUSE, LONGEST_PAUSE, SPARE_LIFETIME, SPARE_SWEEP};

/// A call to one of [`Connection`]'s methods, with an argument of type `A`.
pub(super) type Request<A, T> = for<'a> fn(&'a mut dyn Connection, &'a A) -> BoxFuture<'a, Attempt<T>>;

/// What a request gave in the end.
pub(super) struct Answer<T> {
    pub(super) value: T,
    /// The error of an earlier try that may have been committed too.
    pub(super) lost_reply: Option<Error>,
}

pub(super) struct Pool {
    connections: managed::Pool<Hosts>,
    /// Such as `PostgreSQL at db:5432`.
    pub(super) name: String,
    timeout: Duration,
}

impl Pool {
    /// It connects when it is first used. `section` is the store's name in the settings.
    pub(super) fn start(section: &str, driver: Box<dyn Driver>, size: usize, context: &Context) -> Result<Pool> {
        if !(1..=1000).contains(&size) {
            return Err(error!(Config, "sequence.{section}.pool_size is {size}; give 1 to 1000"));
        }
        let timeout = context.timeout();
        let name = format!("{} at {}", driver.product(), driver.hosts().join(","));
        // Taking the latest connection first lets the others go unused.
        let builder = managed::Pool::builder(Hosts::new(driver, timeout)).max_size(size).queue_mode(QueueMode::Lifo);
        let connections = builder.build().map_err(|cause| error!(Unexpected, "{cause}"))?;
        context.background()?.spawn(close_spare_ones(connections.weak()));
        Ok(Pool { connections, name, timeout })
    }

    /// Tries once only, so that wrong settings fail at once.
    pub(super) async fn run_once<A: Sync, T>(
        &self,
        deadline: Instant,
        argument: &A,
        request: Request<A, T>,
    ) -> Result<T> {
        self.attempt(deadline, argument, request).await.map_err(|failure| failure.error.context(&self.name))
    }

    /// Tries again after every failure that may pass, even where the request may have been committed.
    pub(super) async fn run<A: Sync + ?Sized, T>(
        &self,
        deadline: Instant,
        argument: &A,
        request: Request<A, T>,
    ) -> Attempt<Answer<T>> {
        let (mut pause, mut lost_reply) = (FIRST_PAUSE, None);
        loop {
            let Failure { error, effect } = match self.attempt(deadline, argument, request).await {
                Ok(value) => return Ok(Answer { value, lost_reply }),
                Err(failure) => failure,
            };
            let error = error.context(&self.name);
            if effect == Effect::Unknown {
                lost_reply = Some(error.clone());
            }
            // The caller deals with a lock, unless an earlier try may be what holds it.
            let is_locked = effect == Effect::LockTimeout && lost_reply.is_none();
            if is_locked || !error.is_temporary() || Instant::now() + 2 * pause >= deadline {
                return Err(Failure { error, effect: if lost_reply.is_some() { Effect::Unknown } else { effect } });
            }
            sleep(pause).await;
            if effect != Effect::Conflict {
                pause = LONGEST_PAUSE.min(pause * 2);
            }
        }
    }

    async fn attempt<A: Sync + ?Sized, T>(
        &self,
        deadline: Instant,
        argument: &A,
        request: Request<A, T>,
    ) -> Attempt<T> {
        let taken = match timeout_at(deadline.into(), self.connections.get()).await {
            Ok(Ok(connection)) => Ok(connection),
            Ok(Err(PoolError::Backend(failure))) => Err(failure.error),
            Ok(Err(_)) => Err(error!(Closed, "this store has been closed; open a new one")),
            Err(_) => Err(late()),
        };
        let mut connection = taken.map_err(|error| Failure { error, effect: Effect::Nothing })?;
        let deadline = match Object::metrics(&connection).recycled {
            Some(now) => deadline.min(now + tuning::longest_silence(self.timeout)),
            None => deadline,
        };
        let failure = match timeout_at(deadline.into(), request(connection.as_mut().as_mut(), argument)).await {
            Ok(outcome @ (Ok(_) | Err(Failure { effect: Effect::Conflict | Effect::LockTimeout, .. }))) => {
                return outcome;
            }
            Ok(Err(failure)) => {
                drop(Object::take(connection));
                failure
            }
            Err(_) => {
                tokio::spawn(Object::take(connection).abandon());
                late().into()
            }
        };
        // The idle connections likely lead to the same dead server.
        self.connections.retain(|_, _| false);
        Err(failure)
    }

    pub(super) fn connections_made(&self) -> u64 {
        self.connections.manager().made.load(std::sync::atomic::Ordering::Acquire)
    }

    pub(super) fn close(&self) {
        self.connections.close();
    }

    pub(super) fn late(&self) -> Error {
        late().context(&self.name)
    }
}

async fn close_spare_ones(connections: WeakPool<Hosts>) {
    loop {
        sleep(SPARE_SWEEP).await;
        let Some(connections) = connections.upgrade().filter(|connections| !connections.is_closed()) else { return };
        let mut open = connections.status().size;
        connections.retain(|_, metrics| {
            let is_spare = open > 1 && metrics.last_used() >= SPARE_LIFETIME;
            open -= usize::from(is_spare);
            !is_spare
        });
    }
}
