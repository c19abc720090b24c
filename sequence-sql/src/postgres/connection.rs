//! One connection, and the requests that it takes.

use std::future::poll_fn;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use sequence_core::async_trait;
use sequence_core::report::Finding;
use sequence_core::store::{Draw, Key, Page, Record};
use tokio::task::AbortHandle;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{AsyncMessage, Client, Row};

use super::failure::{self, column, only};
use super::statements::Statements;
use super::{doctor, schema};
use crate::common::error;
use crate::paging::{Position, Window};
use crate::server::{Attempt, Change, Connection, Outcome, Security};
use crate::tables::IfMissing;
use crate::tuning::CANCEL_TIMEOUT;

#[cfg(feature = "tls")]
pub(super) type Connector = tokio_postgres_rustls::MakeRustlsConnect;
#[cfg(not(feature = "tls"))]
pub(super) type Connector = tokio_postgres::NoTls;

pub(super) type Param<'a> = (&'a (dyn ToSql + Sync), Type);

/// What all the connections of a store have in common.
pub(super) struct Common {
    pub(super) namespace: String,
    pub(super) sql: Statements,
    pub(super) connector: Connector,
    pub(super) security: Security,
    pub(super) has_several_hosts: bool,
}

pub(super) struct PostgresConnection {
    pub(super) client: Client,
    common: Arc<Common>,
    /// Whether a commit's wait for standbys was cancelled. The server then reports
    /// success, with only a warning, though a failover would lose the commit.
    missed_standbys: Arc<AtomicBool>,
    reader: AbortHandle,
}

impl PostgresConnection {
    pub(super) async fn open(
        host: &tokio_postgres::Config,
        common: Arc<Common>,
    ) -> Result<Self, tokio_postgres::Error> {
        let (client, mut socket) = host.connect(common.connector.to_owned()).await?;
        let missed_standbys = Arc::new(AtomicBool::new(false));
        let flag = missed_standbys.clone();
        // Messages are handled in order, so the flag is up before the statement's caller wakes.
        let reader = tokio::spawn(async move {
            while let Some(Ok(message)) = poll_fn(|context| socket.poll_message(context)).await {
                // The warning has no code of its own, and its text is translated.
                if matches!(message, AsyncMessage::Notice(notice) if notice.routine() == Some("SyncRepWaitForLSN")) {
                    flag.store(true, SeqCst);
                }
            }
        });
        Ok(Self { client, common, missed_standbys, reader: reader.abort_handle() })
    }

    /// Runs a statement that writes. The driver answers only after the server's ReadyForQuery, which follows the commit.
    async fn commit(&self, sql: &str, params: &[Param<'_>]) -> Attempt<Vec<Row>> {
        let rows = self.client.query_typed(sql, params).await?;
        self.check_standbys().map(|()| rows)
    }

    pub(super) fn check_standbys(&self) -> Attempt<()> {
        if self.missed_standbys.load(SeqCst) {
            return Err(error!(Unavailable, "no standby confirmed the commit; check them").into());
        }
        Ok(())
    }
}

#[async_trait]
impl Connection for PostgresConnection {
    async fn prepare(&mut self, if_missing: IfMissing) -> Attempt<()> {
        schema::prepare(&mut self.client, &self.common.sql, if_missing).await?;
        self.check_standbys()
    }

    async fn read(&mut self, keys: &[&Key]) -> Attempt<Vec<Option<Record>>> {
        let [names, kinds, periods] = key_arrays(keys);
        let mut params: Vec<Param<'_>> = vec![(&self.common.namespace, Type::TEXT)];
        params.extend([&names, &kinds, &periods].map(|array| (array as _, Type::TEXT_ARRAY)));
        let mut found = vec![None; keys.len()];
        for row in self.client.query_typed(&self.common.sql.read, &params).await? {
            if let Some(record) = record(&row)? {
                found[column::<i64>(&row, 5)? as usize - 1] = Some(record);
            }
        }
        Ok(found)
    }

    async fn write_one(&mut self, change: &Change) -> Attempt<Outcome> {
        let (key, sql) = (change.key(), &self.common.sql);
        let address = [self.common.namespace.as_str(), key.name(), key.kind().as_str(), key.period()];
        let mut params: Vec<Param<'_>> = address.iter().map(|part| (part as _, Type::TEXT)).collect();
        let rows = match change {
            Change::Draw(draw) => {
                let (least, most) = bounds(change);
                params.extend([&draw.floor, &draw.count, &least, &most].map(|number| (number as _, Type::INT8)));
                self.commit(if change.may_create() { &sql.first_draw } else { &sql.draw }, &params).await?
            }
            Change::Swap { old, new, .. } => {
                for Record { owner, base, high, label, .. } in std::iter::once(new).chain(old) {
                    params.extend([owner, base, high].map(|number| (number as _, Type::INT8)));
                    params.push((label, Type::TEXT));
                }
                self.commit(if change.may_create() { &sql.insert } else { &sql.swap }, &params).await?
            }
            Change::Raise { number, .. } => {
                params.push((number, Type::INT8));
                self.commit(&sql.raise, &params).await?
            }
        };
        Ok(match rows.first() {
            Some(row) => Outcome::Written { high: column(row, 0)? },
            None => Outcome::Refused,
        })
    }

    async fn write_many(&mut self, changes: &[&Change]) -> Attempt<Vec<Outcome>> {
        let [names, kinds, periods] = key_arrays(&each(changes, |change| change.key()));
        let (least, most): (Vec<_>, Vec<_>) = changes.iter().map(|change| bounds(change)).unzip();
        let old = each(changes, |change| match change {
            Change::Draw(_) | Change::Raise { .. } => None,
            Change::Swap { old, .. } => old.as_ref(),
        });
        let new = each(changes, |change| match change {
            Change::Draw(draw) => (Record::new(0, 0, draw.floor, ""), Some(draw.count)),
            Change::Raise { number, .. } => (Record::new(0, 0, *number, ""), Some(0)),
            Change::Swap { new, .. } => (new.clone(), None),
        });
        let params: [Param<'_>; 15] = [
            (&self.common.namespace, Type::TEXT),
            (&names, Type::TEXT_ARRAY),
            (&kinds, Type::TEXT_ARRAY),
            (&periods, Type::TEXT_ARRAY),
            (&each(changes, |change| change.may_create()), Type::BOOL_ARRAY),
            (&least, Type::INT8_ARRAY),
            (&most, Type::INT8_ARRAY),
            (&each(&old, |old| old.map(|old| old.owner)), Type::INT8_ARRAY),
            (&each(&old, |old| old.map(|old| old.base)), Type::INT8_ARRAY),
            (&each(&old, |old| old.map(|old| &old.label)), Type::TEXT_ARRAY),
            (&each(&new, |(new, _)| new.owner), Type::INT8_ARRAY),
            (&each(&new, |(new, _)| new.base), Type::INT8_ARRAY),
            (&each(&new, |(new, _)| new.high), Type::INT8_ARRAY),
            (&each(&new, |(new, _)| &new.label), Type::TEXT_ARRAY),
            (&each(&new, |(_, count)| *count), Type::INT8_ARRAY),
        ];
        let outcome = |row: &Row| match column(row, 0)? {
            Some(high) => Ok(Outcome::Written { high }),
            None if column(row, 1)? => Ok(Outcome::Refused),
            None => Ok(Outcome::Locked),
        };
        self.commit(&self.common.sql.write_many, &params).await?.iter().map(outcome).collect()
    }

    async fn probe(&mut self, row: u64) -> Attempt<()> {
        self.commit(&self.common.sql.probe, &[(&row.to_string(), Type::TEXT)]).await.map(drop)
    }

    async fn scan(&mut self, window: &Window) -> Attempt<Page> {
        let (Position { name, kind, period }, limit) = (&window.after, window.rows());
        let mut params: Vec<Param<'_>> =
            [&self.common.namespace, name, kind, period].map(|part| (part as _, Type::TEXT)).into();
        params.push((&limit, Type::INT8));
        let mut found = Vec::new();
        for row in &self.client.query_typed(&self.common.sql.scan, &params).await? {
            if let Some(record) = record(row)? {
                found
                    .push((Position { name: column(row, 5)?, kind: column(row, 6)?, period: column(row, 7)? }, record));
            }
        }
        Ok(window.page(found))
    }

    async fn delete(&mut self, keys: &[Key]) -> Attempt<()> {
        let arrays = key_arrays(&Vec::from_iter(keys));
        let mut params: Vec<Param<'_>> = vec![(&self.common.namespace, Type::TEXT)];
        params.extend(arrays.iter().map(|array| (array as _, Type::TEXT_ARRAY)));
        self.commit(&self.common.sql.delete, &params).await.map(drop)
    }

    async fn restore_mark(&mut self) -> Attempt<String> {
        let mut rows = self.client.query_typed(&self.common.sql.restore_mark, &[]).await?;
        if !column(only(&rows)?, 1)? {
            self.commit(&self.common.sql.add_restore_mark, &[]).await?;
            rows = self.client.query_typed(&self.common.sql.restore_mark, &[]).await?;
        }
        Ok(column(only(&rows)?, 0)?)
    }

    async fn now_millis(&mut self) -> Attempt<i64> {
        let sql = "SELECT floor(extract(epoch FROM clock_timestamp()) * 1000)::bigint";
        Ok(column(only(&self.client.query_typed(sql, &[]).await?)?, 0)?)
    }

    async fn examine(&mut self) -> Attempt<Vec<Finding>> {
        doctor::examine(&self.client, &self.common.sql.records, self.common.security, self.common.has_several_hosts)
            .await
    }

    fn is_closed(&self) -> bool {
        self.client.is_closed()
    }

    async fn abandon(self: Box<Self>) {
        // The reader would wait on a hung server for ever.
        self.reader.abort();
        // A backend that waits for a lock or a standby doesn't notice a closed socket.
        // Left alone, one more for each timeout would use up max_connections.
        let token = self.client.cancel_token();
        let _ = tokio::time::timeout(CANCEL_TIMEOUT, token.cancel_query(self.common.connector.to_owned())).await;
    }
}

/// The least and the most that the row's `high` may be for this change.
fn bounds(change: &Change) -> (i64, i64) {
    match change {
        Change::Draw(Draw { seen, limit, count, .. }) => (seen.unwrap_or(i64::MIN), limit - count),
        Change::Swap { old, .. } => old.as_ref().map_or((0, 0), |old| (old.high, old.high)),
        Change::Raise { .. } => (i64::MIN, i64::MAX),
    }
}

/// The record in a row of one of [`Statements`]' reads, unless a standby gave it.
fn record(row: &Row) -> Attempt<Option<Record>> {
    if column(row, 0)? {
        return Err(failure::standby());
    }
    let Some(owner) = column(row, 1)? else { return Ok(None) };
    Ok(Some(Record::new(owner, column(row, 2)?, column(row, 3)?, column::<String>(row, 4)?)))
}

fn key_arrays<'a>(keys: &[&'a Key]) -> [Vec<&'a str>; 3] {
    [each(keys, |key| key.name()), each(keys, |key| key.kind().as_str()), each(keys, |key| key.period())]
}

fn each<'a, I, T>(items: &'a [I], field: impl Fn(&'a I) -> T) -> Vec<T> {
    items.iter().map(field).collect()
}
