//! Tries the one statement that nearly every call needs, and otherwise has core open the period.

use std::sync::{Mutex, PoisonError};

use sequence_core::__private::{GaplessDrawn, GaplessModule, Line, LockingRecords, Request, settings_section};
use sequence_core::store::{Key, Kind};
use sequence_core::{Context, Date};

use super::error::Error;
use super::lines::Lines;
use super::records::Records;
use super::session::Session;
use super::statements::Statements;
use super::transaction::Value::{Integer, Text};
use super::transaction::{Dialect, Transaction};
use crate::common::error;
use crate::tables::{self, IfMissing};

/// Draws from the gapless modules of one namespace.
pub(crate) struct Drawer {
    pub(super) namespace: String,
    /// PostgreSQL's, quoted.
    pub(crate) schema: String,
    pub(crate) if_missing: IfMissing,
    postgres: Statements,
    mysql: Statements,
    mariadb: Statements,
    sqlite: Statements,
    /// The counter that was last seen to have a row, and where. See [`Drawer::prepare_mysql`].
    last_found: Mutex<Option<(Key, Session)>>,
}

/// What is read of `sequence.postgres`.
#[derive(serde::Deserialize)]
struct PostgresSettings {
    schema: Option<String>,
}

impl Drawer {
    pub(crate) fn of(context: &Context) -> sequence_core::Result<Self> {
        let PostgresSettings { schema } = settings_section(context, "postgres")?;
        Self::new(context.namespace(), IfMissing::of(context), schema.as_deref().unwrap_or(tables::DEFAULT_SCHEMA))
    }

    pub(super) fn new(namespace: &str, if_missing: IfMissing, schema: &str) -> sequence_core::Result<Self> {
        let schema = tables::quoted_schema(schema)?;
        Ok(Self {
            namespace: namespace.to_owned(),
            if_missing,
            postgres: Statements::new(Dialect::Postgres, &schema),
            mysql: Statements::new(Dialect::Mysql, &schema),
            mariadb: Statements::new(Dialect::Mysql, &schema).without_snapshot_isolation(),
            sqlite: Statements::new(Dialect::Sqlite, &schema),
            last_found: Mutex::default(),
            schema,
        })
    }

    pub(crate) fn lines<'a, T>(&'a self, transaction: &'a mut T) -> Lines<'a, T> {
        Lines { transaction, schema: &self.schema, namespace: &self.namespace }
    }

    pub(crate) async fn draw<T: Transaction>(
        &self,
        transaction: &mut T,
        module: &GaplessModule,
        prefix: &str,
        date: Option<Date>,
        count: usize,
    ) -> Result<GaplessDrawn, Error<T::Error>> {
        let Some(call) = module.call(prefix, date, count)? else { return Ok(GaplessDrawn::default()) };
        let sql = match transaction.dialect() {
            Dialect::Postgres => &self.postgres,
            Dialect::Mysql => &self.mysql,
            Dialect::Sqlite => &self.sqlite,
        };
        let mut records = Records { transaction, sql, namespace: &self.namespace, if_missing: self.if_missing };
        let may_advance = records.transaction.dialect() != Dialect::Mysql
            || self.prepare_mysql(&mut records, &call.key, call.if_marked.is_none()).await?;
        if let Some((draw, mark)) = call.if_marked.as_ref().filter(|_| may_advance) {
            if let Some(first) = records.advance(draw, mark, module.looks_for_restores).await? {
                return Ok(module.serials(&call, first)?);
            }
            *self.last_found() = None;
        }
        records.check_version().await?;
        // Boxed, so that the future of the common case stays small.
        Box::pin(module.open_and_draw(&mut records, &call)).await
    }

    /// The lines that stand for a request for one serial, in a caller's transaction.
    pub(super) async fn draw_once<T: Transaction>(
        &self,
        transaction: &mut T,
        module: &GaplessModule,
        request: &Request,
    ) -> Result<Vec<Line>, Error<T::Error>> {
        if !self.lines(transaction).is_ready().await? {
            let way_out = "set sequence.journal and run `sequence init`, or run the store's JOURNAL_SQL as a migration";
            return Err(error!(Config, "the transaction's database has no journal; {way_out}").into());
        }
        let mut stand = self.lines(transaction).find(&[request], false).await?;
        if stand.is_empty() {
            let GaplessDrawn { period, serials, step } =
                self.draw(transaction, module, &request.prefix, None, 1).await?;
            let ours = request.lines(serials.into_iter().map(|(number, serial)| (&*period, number, serial)));
            let mut lines = self.lines(transaction);
            if lines.add(&[&ours[0]]).await? == 1 {
                return Ok(ours);
            }
            // Another caller came first. The counter is still locked, so its number can be given back.
            let give_back = "UPDATE <schema>sequence_records SET high = high - ? \
                             WHERE namespace = ? AND name = ? AND kind = 'serial' AND period = ?";
            lines
                .execute(give_back, &[Integer(step), Text(&self.namespace), Text(&request.name), Text(&period)])
                .await?;
            stand = lines.find(&[request], true).await?;
        }
        if stand.is_empty() { Err(request.got_used_numbers().into()) } else { Ok(stand) }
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
            records.sql = &self.mariadb;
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
        self.last_found.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
