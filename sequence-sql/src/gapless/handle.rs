//! [`Gapless`]: the public handle.

use std::fmt;
use std::sync::Arc;

use sequence_core::__private::{GaplessModule, Request};
use sequence_core::{Context, Date, Rules};

use super::drawer::Drawer;
use super::error::Error;
use super::transaction::Transaction;

/// Draws one module's serials inside the caller's own transaction, so that the committed ones have no gap.
///
/// It has no connection and keeps no number. It counts in the store's own tables, which `sequence init` creates.
/// Callers of one module queue from the call until their transaction ends, for as long as the database lets them:
/// `sequence.timeout` does not apply. Clones are cheap.
///
/// **Commit only if you use the serial.** After an [`Error::Driver`], or a call that was dropped before it
/// answered, roll back: the number may have been drawn.
///
/// ```no_run
/// # #[cfg(feature = "sqlx08-postgres")]
/// # async fn bill(pool: sqlx08::PgPool) -> Result<(), Box<dyn std::error::Error>> {
/// # use sqlx08 as sqlx;
/// use sequence_core::{Context, Reset, Rules};
/// use sequence_sql::Gapless;
///
/// let rules = Rules::new().format("INV/{date:%Y}/{seq:6}").reset(Reset::Yearly).gapless(true);
/// let invoices = Gapless::new(&Context::new().with_module("invoice", rules), "invoice")?;
///
/// let mut tx = pool.begin().await?;
/// let number = invoices.generate(&mut tx, "").await?;
/// sqlx::query("INSERT INTO invoices (number) VALUES ($1)").bind(&number).execute(&mut *tx).await?;
/// tx.commit().await?; // A rollback would give the number back.
/// # Ok(())
/// # }
/// ```
///
/// A bare connection is not accepted:
///
/// ```compile_fail,E0277
/// fn bill(invoices: &sequence_sql::Gapless, connection: &mut rusqlite::Connection) {
///     let _ = invoices.generate(connection, "");
/// }
/// ```
#[derive(Clone)]
pub struct Gapless {
    module: Arc<GaplessModule>,
    drawer: Arc<Drawer>,
}

// What it remembers is checked against the database in each call, so a panic can't leave it wrong.
impl std::panic::UnwindSafe for Gapless {}
impl std::panic::RefUnwindSafe for Gapless {}

impl Gapless {
    /// The module `module`, under its [definition](sequence_core::Sequence::define), or else under the rules that
    /// `context` gives it. It connects to nothing. Keep it, since its first call on a defined module reads that.
    ///
    /// # Errors
    ///
    /// [`Config`](sequence_core::ErrorKind::Config) if the rules are wrong, or could repeat a serial.
    /// [`InvalidInput`](sequence_core::ErrorKind::InvalidInput) if `module` is no valid name, or looks like a typo
    /// of a section's and `sequence.unknown_modules` is `refuse`. [`Disabled`](sequence_core::ErrorKind::Disabled) if
    /// `sequence.enabled` is false.
    pub fn new(context: &Context, module: &str) -> sequence_core::Result<Self> {
        Self::of(context, GaplessModule::new(context, module, None)?)
    }

    /// A module whose rules are made at run time, such as one tenant's invoices: `rules`, then the context's defaults.
    ///
    /// # Errors
    ///
    /// As [`new`](Self::new), but the module needs no section in the settings.
    pub fn with_rules(context: &Context, module: &str, rules: &Rules) -> sequence_core::Result<Self> {
        Self::of(context, GaplessModule::new(context, module, Some(rules))?)
    }

    /// Names the PostgreSQL schema of the tables, in place of `sequence.postgres.schema` or else `public`.
    ///
    /// # Errors
    ///
    /// [`Config`](sequence_core::ErrorKind::Config) if no schema can have that name.
    pub fn with_schema(self, schema: &str) -> sequence_core::Result<Self> {
        Ok(Self { drawer: Arc::new(Drawer::new(&self.drawer.namespace, self.drawer.if_missing, schema)?), ..self })
    }

    /// The module's next serial. It is the caller's for good once `transaction` commits.
    ///
    /// # Errors
    ///
    /// [`Error::Driver`] if a statement fails. Otherwise [`Error::Sequence`], of these kinds:
    ///
    /// | Kind | When |
    /// |---|---|
    /// | `InvalidInput` | The format can't show `prefix`, or the module is a second spelling of another |
    /// | `Config` | There are no tables, the module counts under another rule, or the store is not the pinned one |
    /// | `DataLost` | The pinned store is empty, or the counter is marked as lost |
    /// | `Exhausted` | The period has no number left |
    /// | `ClockSkew` | The clock asks for a period from before the store's first use |
    pub async fn generate<T: Transaction>(&self, transaction: &mut T, prefix: &str) -> Result<String, Error<T::Error>> {
        self.serials(transaction, prefix, None, 1).await.map(String::from_iter)
    }

    /// A serial for a document of its own `date`, from the period that holds that date.
    ///
    /// # Errors
    ///
    /// As [`generate`](Self::generate). A period from before the store's first use is
    /// [`DataLost`](sequence_core::ErrorKind::DataLost), until `raise` says where it stands.
    pub async fn generate_on<T: Transaction>(
        &self,
        transaction: &mut T,
        prefix: &str,
        date: Date,
    ) -> Result<String, Error<T::Error>> {
        self.serials(transaction, prefix, Some(date), 1).await.map(String::from_iter)
    }

    /// Up to 1,000,000 consecutive serials of one period: all of them, or none.
    ///
    /// # Errors
    ///
    /// As [`generate`](Self::generate).
    pub async fn generate_many<T: Transaction>(
        &self,
        transaction: &mut T,
        prefix: &str,
        count: usize,
    ) -> Result<Vec<String>, Error<T::Error>> {
        self.serials(transaction, prefix, None, count).await
    }

    /// [`generate_many`](Self::generate_many) for documents of one `date`.
    ///
    /// # Errors
    ///
    /// As [`generate_on`](Self::generate_on).
    pub async fn generate_many_on<T: Transaction>(
        &self,
        transaction: &mut T,
        prefix: &str,
        date: Date,
        count: usize,
    ) -> Result<Vec<String>, Error<T::Error>> {
        self.serials(transaction, prefix, Some(date), count).await
    }

    /// The serial of the request `id`: a new one, or the one that the id has got before, here or from
    /// [`Sequence::generate_once`](sequence_core::Sequence::generate_once). Its entry commits with `transaction`.
    ///
    /// The [journal](sequence_core::journal)'s table must be in the same database.
    ///
    /// # Errors
    ///
    /// As [`generate`](Self::generate). [`InvalidInput`](sequence_core::ErrorKind::InvalidInput) if the id is not 1 to
    /// 255 bytes of text, or was used with another prefix, count or date.
    pub async fn generate_once<T: Transaction>(
        &self,
        transaction: &mut T,
        prefix: &str,
        id: &str,
    ) -> Result<String, Error<T::Error>> {
        let Self { module, drawer } = self;
        let request = Request::new(module.name(), prefix, id, module.now_millis())?;
        let stand = Box::pin(drawer.draw_once(transaction, module, &request)).await?;
        Ok(request.answer(stand)?.into_iter().flat_map(|line| line.serials).collect())
    }

    fn of(context: &Context, module: GaplessModule) -> sequence_core::Result<Self> {
        Ok(Self { module: Arc::new(module), drawer: Arc::new(Drawer::of(context)?) })
    }

    async fn serials<T: Transaction>(
        &self,
        transaction: &mut T,
        prefix: &str,
        date: Option<Date>,
        count: usize,
    ) -> Result<Vec<String>, Error<T::Error>> {
        let drawn = self.drawer.draw(transaction, &self.module, prefix, date, count).await?;
        Ok(drawn.serials.into_iter().map(|(_, serial)| serial).collect())
    }
}

impl fmt::Debug for Gapless {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Gapless").field("module", &self.module.name()).finish_non_exhaustive()
    }
}
