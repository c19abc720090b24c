//! One of our own connections, as a [`Transaction`].

use sequence_core::async_trait;

use crate::failure::{Attempt, Failure};
use crate::gapless::{Dialect, Error, Executed, Transaction, Value};

/// The SQL with which a database begins and ends the journal's transactions, and creates its table.
pub(crate) struct Scripts {
    pub(crate) begin: String,
    pub(crate) commit: &'static str,
    pub(crate) roll_back: &'static str,
    pub(crate) create: String,
}

#[async_trait]
pub(crate) trait Link: Send {
    fn dialect(&self) -> Dialect;

    /// Answers the first column of each row.
    async fn query(&mut self, sql: &str, values: &[Value<'_>]) -> Attempt<Vec<String>>;

    async fn execute(&mut self, sql: &str, values: &[Value<'_>]) -> Attempt<Executed>;

    /// Runs one of the [`Scripts`]. A commit succeeds only once it is durable.
    async fn script(&mut self, sql: &str) -> Attempt<()>;
}

pub(super) struct Own<'a>(pub(super) &'a mut dyn Link);

impl Transaction for Own<'_> {
    type Error = Failure;

    fn dialect(&self) -> Dialect {
        self.0.dialect()
    }

    async fn query_answers(&mut self, sql: &str, values: &[Value<'_>]) -> Attempt<Vec<String>> {
        self.0.query(sql, values).await
    }

    async fn execute_statement(&mut self, sql: &str, values: &[Value<'_>]) -> Attempt<Executed> {
        self.0.execute(sql, values).await
    }
}

impl From<Error<Failure>> for Failure {
    fn from(error: Error<Failure>) -> Self {
        match error {
            Error::Driver(failure) => failure,
            Error::Sequence(refusal) => refusal.into(),
        }
    }
}
