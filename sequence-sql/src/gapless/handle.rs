//! [`Gapless`]: tries the one statement that nearly every call needs, and otherwise has core open the period.

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use sequence_core::__private::{GaplessModule, LockingRecords, settings_section};
use sequence_core::store::{Key, Kind};
use sequence_core::{Context, Date, Rules};

use super::error::Error;
use super::records::Records;
use super::session::Session;
use super::statements::Statements;
use super::transaction::{Dialect, Transaction};
use crate::tables::{self, IfMissing};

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
pub struct Gapless(Arc<Shared>);

struct Shared {
    module: GaplessModule,
    namespace: String,
    if_missing: IfMissing,
    postgres: Statements,
    mysql: Statements,
    mariadb: Statements,
    sqlite: Statements,
    /// The counter that was last seen to have a row, and where. See [`Gapless::prepare_mysql`].
    last_found: Mutex<Option<(Key, Session)>>,
}

/// What `Gapless` reads of `sequence.postgres`.
#[derive(serde::Deserialize)]
struct PostgresSettings {
    schema: Option<String>,
}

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
        Self::build(self.0.module.clone(), &self.0.namespace, self.0.if_missing, schema)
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

    fn of(context: &Context, module: GaplessModule) -> sequence_core::Result<Self> {
        let PostgresSettings { schema } = settings_section(context, "postgres")?;
        let schema = schema.as_deref().unwrap_or(tables::DEFAULT_SCHEMA);
        Self::build(module, context.namespace(), IfMissing::of(context), schema)
    }

    fn build(
        module: GaplessModule,
        namespace: &str,
        if_missing: IfMissing,
        schema: &str,
    ) -> sequence_core::Result<Self> {
        let schema = tables::quoted_schema(schema)?;
        Ok(Self(Arc::new(Shared {
            module,
            namespace: namespace.to_owned(),
            if_missing,
            postgres: Statements::new(Dialect::Postgres, &schema),
            mysql: Statements::new(Dialect::Mysql, &schema),
            mariadb: Statements::new(Dialect::Mysql, &schema).without_snapshot_isolation(),
            sqlite: Statements::new(Dialect::Sqlite, &schema),
            last_found: Mutex::default(),
        })))
    }

    async fn serials<T: Transaction>(
        &self,
        transaction: &mut T,
        prefix: &str,
        date: Option<Date>,
        count: usize,
    ) -> Result<Vec<String>, Error<T::Error>> {
        let Shared { module, namespace, if_missing, .. } = &*self.0;
        let Some(call) = module.call(prefix, date, count)? else { return Ok(Vec::new()) };
        let sql = match transaction.dialect() {
            Dialect::Postgres => &self.0.postgres,
            Dialect::Mysql => &self.0.mysql,
            Dialect::Sqlite => &self.0.sqlite,
        };
        let mut records = Records { transaction, sql, namespace, if_missing: *if_missing };
        let may_advance = records.transaction.dialect() != Dialect::Mysql
            || self.prepare_mysql(&mut records, &call.key, call.if_marked.is_none()).await?;
        if let Some((draw, mark)) = call.if_marked.as_ref().filter(|_| may_advance) {
            if let Some(first) = records.advance(draw, mark).await? {
                return Ok(module.serials(&call, first)?);
            }
            *self.last_found() = None;
        }
        records.check_version().await?;
        // Boxed, so that the future of the common case stays small.
        Box::pin(module.open_and_draw(&mut records, &call)).await
    }

    /// Chooses the statements for this server, and answers whether the `UPDATE` may be tried.
    ///
    /// MySQL's `UPDATE` of a missing row locks the gap where it would be, so the first callers of each period would
    /// deadlock as they insert it. There we look first, unless an earlier call has seen the row. No number or check
    /// rests on that memory: if the row has been rolled back since, the `UPDATE` just finds nothing.
    async fn prepare_mysql<'a, T: Transaction>(
        &'a self,
        records: &mut Records<'a, T>,
        key: &Key,
        must_open: bool,
    ) -> Result<bool, Error<T::Error>> {
        let known =
            self.last_found().as_ref().filter(|(found, _)| found == key && !must_open).map(|(_, session)| *session);
        let session = match known {
            Some(session) => session,
            None => records.session().await?,
        };
        if session.has_snapshot_isolation {
            records.sql = &self.0.mariadb;
        }
        if known.is_some() {
            return Ok(true);
        }
        if session.is_serializable {
            // There any look takes locks. So callers queue on the module's rule, and then look with a write lock.
            records.lock(&Key::new(Kind::Rule, key.name(), "")).await?;
        }
        let is_found =
            if session.is_serializable { records.lock(key).await? } else { records.read(key).await?.is_some() };
        if is_found {
            *self.last_found() = Some((key.clone(), session));
        }
        Ok(is_found)
    }

    fn last_found(&self) -> std::sync::MutexGuard<'_, Option<(Key, Session)>> {
        self.0.last_found.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl fmt::Debug for Gapless {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Gapless").field("module", &self.0.module.name()).finish_non_exhaustive()
    }
}
