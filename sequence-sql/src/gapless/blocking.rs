//! The same calls without `.await`.

use std::pin::pin;
use std::task::{Context, Poll, Waker};

use sequence_core::Date;

use super::error::Error;
use super::handle::Gapless;
use super::transaction::BlockingTransaction;
use crate::common::error;

/// The calls of a [`Gapless`], for a driver that blocks. They need no runtime.
#[derive(Clone, Copy, Debug)]
pub struct Blocking<'a>(&'a Gapless);

impl Gapless {
    /// The same calls without `.await`, for rusqlite and any other [`BlockingTransaction`].
    ///
    /// ```
    /// # #[cfg(feature = "sqlite")] {
    /// use sequence_core::{Context, Reset, Rules};
    /// use sequence_sql::{Gapless, SqliteStore};
    ///
    /// let rules = Rules::new().format("R-{seq:4}").reset(Reset::Never);
    /// let receipts = Gapless::with_rules(&Context::new(), "receipt", &rules)?;
    /// let mut database = rusqlite::Connection::open_in_memory()?;
    /// database.execute_batch(SqliteStore::SCHEMA_SQL)?;
    ///
    /// let mut tx = database.transaction()?;
    /// assert_eq!(receipts.blocking().generate(&mut tx, "")?, "R-0001");
    /// tx.rollback()?;
    ///
    /// let mut tx = database.transaction()?;
    /// assert_eq!(receipts.blocking().generate(&mut tx, "")?, "R-0001");
    /// tx.commit()?;
    /// # }
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn blocking(&self) -> Blocking<'_> {
        Blocking(self)
    }
}

impl Blocking<'_> {
    /// The module's next serial.
    ///
    /// # Errors
    ///
    /// As [`Gapless::generate`].
    pub fn generate<T: BlockingTransaction>(
        self,
        transaction: &mut T,
        prefix: &str,
    ) -> Result<String, Error<T::Error>> {
        finish(self.0.generate(transaction, prefix))
    }

    /// A serial for a document of its own `date`.
    ///
    /// # Errors
    ///
    /// As [`Gapless::generate_on`].
    pub fn generate_on<T: BlockingTransaction>(
        self,
        transaction: &mut T,
        prefix: &str,
        date: Date,
    ) -> Result<String, Error<T::Error>> {
        finish(self.0.generate_on(transaction, prefix, date))
    }

    /// The serial of the request `id`: a new one, or the one that the id has got before.
    ///
    /// # Errors
    ///
    /// As [`Gapless::generate_once`].
    pub fn generate_once<T: BlockingTransaction>(
        self,
        transaction: &mut T,
        prefix: &str,
        id: &str,
    ) -> Result<String, Error<T::Error>> {
        finish(self.0.generate_once(transaction, prefix, id))
    }

    /// Up to 1,000,000 consecutive serials.
    ///
    /// # Errors
    ///
    /// As [`Gapless::generate_many`].
    pub fn generate_many<T: BlockingTransaction>(
        self,
        transaction: &mut T,
        prefix: &str,
        count: usize,
    ) -> Result<Vec<String>, Error<T::Error>> {
        finish(self.0.generate_many(transaction, prefix, count))
    }

    /// The same, for documents of one `date`.
    ///
    /// # Errors
    ///
    /// As [`Gapless::generate_many_on`].
    pub fn generate_many_on<T: BlockingTransaction>(
        self,
        transaction: &mut T,
        prefix: &str,
        date: Date,
        count: usize,
    ) -> Result<Vec<String>, Error<T::Error>> {
        finish(self.0.generate_many_on(transaction, prefix, date, count))
    }
}

/// A call waits for nothing but its driver, so with one that blocks, a single poll ends it.
fn finish<R, E>(call: impl Future<Output = Result<R, Error<E>>>) -> Result<R, Error<E>> {
    match pin!(call).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(answer) => answer,
        Poll::Pending => Err(error!(
            Unexpected,
            "this BlockingTransaction gave a future that was not ready; roll back, and await Gapless's own calls"
        )
        .into()),
    }
}
