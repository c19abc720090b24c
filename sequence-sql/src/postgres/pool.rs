//! Runs statements on pooled connections, trying again where that is safe, until a deadline.

use std::time::{Duration, Instant};

use deadpool::managed::{Object, PoolError};
use sequence_core::Result;
use tokio::runtime::Handle;
use tokio::time::{sleep, timeout, timeout_at};
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Row};

use super::config::{Connector, Server};
use super::failure::{self, Failure};
use crate::common::error;

const FIRST_PAUSE: Duration = Duration::from_millis(1);
const LONGEST_PAUSE: Duration = Duration::from_millis(200);
/// How long to try to tell the server that nobody waits for a statement.
const CANCEL_TIMEOUT: Duration = Duration::from_secs(1);

pub(super) type Param<'a> = (&'a (dyn ToSql + Sync), Type);

/// When a statement that failed for a passing reason may be sent again.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Resend {
    Always,
    /// Only if it surely had no effect.
    IfUndone,
}

pub(super) struct Pool(deadpool::managed::Pool<Server>);

impl Pool {
    pub(super) fn new(server: Server, size: usize) -> Result<Pool> {
        if !(1..=1000).contains(&size) {
            return Err(error!(Config, "sequence.postgres.pool_size is {size}; give 1 to 1000"));
        }
        let pool = deadpool::managed::Pool::builder(server).max_size(size).build();
        pool.map(Pool).map_err(|cause| error!(Unexpected, "the PostgreSQL pool can't be built: {cause}"))
    }

    pub(super) fn server(&self) -> &Server {
        self.0.manager()
    }

    /// Runs start-up work once, so that wrong settings fail at once.
    pub(super) async fn set_up(
        &self,
        deadline: Instant,
        work: impl AsyncFnOnce(&mut Client) -> Result<(), Failure>,
    ) -> Result<()> {
        let attempt = async {
            let mut loan = self.borrow(deadline).await?;
            work(loan.client()).await?;
            loan.give_back()
        };
        let outcome = timeout_at(deadline.into(), attempt).await.map_err(|_| failure::late(self.server()))?;
        outcome.map_err(|failure| failure.explain(self.server()))
    }

    /// On `Ok`, the statement's transaction has committed.
    pub(super) async fn query(
        &self,
        sql: &str,
        params: &[Param<'_>],
        deadline: Instant,
        resend: Resend,
    ) -> Result<Vec<Row>> {
        let mut pause = FIRST_PAUSE;
        loop {
            let failure = match timeout_at(deadline.into(), self.attempt(sql, params, deadline)).await {
                Ok(Ok(rows)) => return Ok(rows),
                Ok(Err(failure)) => failure,
                Err(_) => {
                    self.drop_idle();
                    return Err(failure::late(self.server()));
                }
            };
            let (conflict, undone) = (failure.is_conflict(), failure.is_undone());
            let error = failure.explain(self.server());
            if error.is_temporary() && !conflict {
                self.drop_idle();
            }
            if !error.is_temporary() || !(undone || resend == Resend::Always) || Instant::now() + 2 * pause >= deadline
            {
                return Err(error);
            }
            sleep(pause).await;
            if !conflict {
                pause = LONGEST_PAUSE.min(pause * 2);
            }
        }
    }

    async fn attempt(&self, sql: &str, params: &[Param<'_>], deadline: Instant) -> Result<Vec<Row>, Failure> {
        let mut loan = self.borrow(deadline).await?;
        // The driver answers only after the server's ReadyForQuery, which follows the commit.
        match loan.client().query_typed(sql, params).await.map_err(Failure::Statement) {
            Ok(rows) => loan.give_back().map(|()| rows),
            Err(failure) if failure.is_conflict() => loan.give_back().and(Err(failure)),
            Err(failure) => {
                loan.discard();
                Err(failure)
            }
        }
    }

    async fn borrow(&self, deadline: Instant) -> Result<Loan, Failure> {
        let mut connection = self.0.get().await.map_err(|cause| match cause {
            PoolError::Backend(cause) => Failure::Connect(cause),
            PoolError::Closed => error!(Closed, "this PostgreSQL store has been closed; open a new one").into(),
            other => error!(Unexpected, "the PostgreSQL pool failed: {other}").into(),
        })?;
        connection.in_doubt = true;
        Ok(Loan { connection: Some(connection), deadline })
    }

    /// After one connection has failed, the idle ones likely lead to the same dead server,
    /// and each would cost a caller its timeout.
    pub(super) fn drop_idle(&self) {
        self.0.retain(|_, _| false);
    }

    pub(super) fn close(&self) {
        self.0.close();
    }
}

/// A connection in use. Dropped half-way, it rejoins the pool only once the server has caught up.
struct Loan {
    connection: Option<Object<Server>>,
    deadline: Instant,
}

impl Loan {
    fn client(&mut self) -> &mut Client {
        &mut self.connection.as_mut().expect("only methods that end the loan take the connection").client
    }

    fn give_back(mut self) -> Result<(), Failure> {
        match self.connection.take() {
            Some(connection) if connection.missed_standbys() => Err(Failure::Unreplicated),
            Some(mut connection) => {
                connection.in_doubt = false;
                Ok(())
            }
            None => Ok(()),
        }
    }

    fn discard(mut self) {
        drop(self.connection.take().map(Object::take));
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        if let Some(connection) = self.connection.take()
            && let Some(pool) = Object::pool(&connection)
            && let Ok(runtime) = Handle::try_current()
        {
            runtime.spawn(settle(connection, pool.manager().connector.to_owned(), self.deadline));
        }
    }
}

async fn settle(mut connection: Object<Server>, connector: Connector, deadline: Instant) {
    match timeout_at(deadline.into(), connection.client.check_connection()).await {
        Ok(answer) => connection.in_doubt = answer.is_err(),
        Err(_) => {
            // A backend that waits for a lock or a standby doesn't notice a closed socket.
            // Left alone, one more for each timeout would use up max_connections.
            let connection = Object::take(connection);
            let _ = timeout(CANCEL_TIMEOUT, connection.client.cancel_token().cancel_query(connector)).await;
        }
    }
}
