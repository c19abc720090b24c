//! One connection, and the requests that it takes.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use mysql_async::Row;
use sequence_core::report::Finding;
use sequence_core::store::{Key, Page, Record};
use sequence_core::{Result, async_trait};

use super::closed::ClosedSessions;
use super::failure::{column, only};
use super::session::Session;
use super::statements::{self, Statements};
use super::{doctor, schema};
use crate::paging::{Position, Window};
use crate::server::{Attempt, Change, Connection, Effect, Failure, Outcome, Security};
use crate::tables::{IfMissing, MYSQL_RESTORE_MARK};

pub(super) struct MysqlConnection {
    pub(super) session: Session,
    pub(super) sql: Arc<Statements>,
    pub(super) security: Security,
    pub(super) has_other_hosts: bool,
    pub(super) closed: Arc<ClosedSessions>,
}

impl Drop for MysqlConnection {
    fn drop(&mut self) {
        self.closed.add(&self.session);
    }
}

impl MysqlConnection {
    /// Commits the changes together. Unless it `waits`, it passes over the rows that are locked.
    async fn transact(&mut self, changes: &[&Change], waits: bool) -> Attempt<Vec<Outcome>> {
        let outcomes = self.lock_and_commit(changes, waits).await;
        // After these the connection is used again, and the server may have undone only the last statement.
        if let Err(Failure { effect: Effect::Conflict | Effect::LockTimeout, .. }) = outcomes {
            let rolled_back = self.session.run(statements::ROLLBACK.to_owned()).await;
            rolled_back.map_err(|failure| Failure { effect: Effect::Nothing, ..failure })?;
        }
        outcomes
    }

    /// Two round trips: one locks and reads the rows, and one writes what core decided on them.
    async fn lock_and_commit(&mut self, changes: &[&Change], waits: bool) -> Attempt<Vec<Outcome>> {
        let keys: Vec<_> = changes.iter().map(|change| change.key()).collect();
        let locking = self.session.run(self.sql.lock(&keys, !self.session.logs_statements, waits)).await;
        let found = locking.map_err(|failure| match failure.effect {
            Effect::Unknown => Failure { effect: Effect::Nothing, ..failure },
            _ => failure,
        })?;
        // Another engine would take the statement and lock nothing.
        schema::check_engine(found.rows(2))?;
        let locked: HashMap<_, _> = found.rows(0).iter().map(entry).collect::<Result<_>>()?;
        let existing: HashSet<_> = found.rows(1).iter().map(position).collect::<Result<_>>()?;

        let (mut updates, mut inserts, mut outcomes) = (Vec::new(), Vec::new(), Vec::new());
        for change in changes {
            let at = position_of(change.key());
            let old = locked.get(&at);
            outcomes.push(match decide(change, old) {
                _ if old.is_none() && existing.contains(&at) => Outcome::Locked,
                None => Outcome::Refused,
                Some(new) => {
                    let high = new.high;
                    // A write that changes nothing is not logged, and waits for no disk or replica. So the row is
                    // changed and changed back.
                    if old == Some(&new) {
                        let label = if new.label.is_empty() { "confirming" } else { "" };
                        updates.push((change.key(), Record::new(new.owner, new.base, high, label)));
                    }
                    if old.is_some() { &mut updates } else { &mut inserts }.push((change.key(), new));
                    Outcome::Written { high }
                }
            });
        }
        // Every process inserts in the same order, so that they don't deadlock.
        inserts.sort_unstable_by_key(|(key, _)| *key);
        self.session.run(self.sql.commit(&updates, &inserts)).await?;
        Ok(outcomes)
    }
}

#[async_trait]
impl Connection for MysqlConnection {
    async fn prepare(&mut self, if_missing: IfMissing) -> Attempt<()> {
        schema::prepare(&mut self.session, if_missing).await?;
        doctor::warn_of_dangers(&mut self.session, self.has_other_hosts).await;
        Ok(())
    }

    async fn read(&mut self, keys: &[&Key]) -> Attempt<Vec<Option<Record>>> {
        let response = self.session.run(self.sql.read(keys)).await?;
        let mut found: HashMap<_, _> = response.rows(0).iter().map(entry).collect::<Result<_>>()?;
        Ok(keys.iter().map(|key| found.remove(&position_of(key))).collect())
    }

    async fn write_one(&mut self, change: &Change) -> Attempt<Outcome> {
        let (statement, high) = match change {
            Change::Draw(draw) => (self.sql.draw(draw, change.may_create()), None),
            Change::Swap { key, old, new } if old.as_ref() != Some(new) => {
                (self.sql.swap(key, old.as_ref(), new), Some(new.high))
            }
            // These may leave the row as it is, and no single statement then confirms it.
            Change::Swap { .. } | Change::Raise { .. } => return Ok(self.transact(&[change], true).await?[0]),
        };
        let response = self.session.run(statement).await?;
        Ok(if response.changed > 0 && response.noted >= 0 {
            Outcome::Written { high: high.unwrap_or(response.noted) }
        } else {
            Outcome::Refused
        })
    }

    async fn write_many(&mut self, changes: &[&Change]) -> Attempt<Vec<Outcome>> {
        self.transact(changes, false).await
    }

    async fn probe(&mut self, row: u64) -> Attempt<()> {
        self.session.run(Statements::probe(row)).await.map(drop)
    }

    async fn scan(&mut self, window: &Window) -> Attempt<Page> {
        let response = self.session.run(self.sql.scan(window)).await?;
        Ok(window.page(response.rows(0).iter().map(entry).collect::<Result<_>>()?))
    }

    async fn delete(&mut self, keys: &[Key]) -> Attempt<()> {
        self.session.run(self.sql.delete(keys)).await.map(drop)
    }

    async fn restore_mark(&mut self) -> Attempt<String> {
        Ok(column(only(self.session.run(format!("SELECT {MYSQL_RESTORE_MARK}")).await?.rows(0))?, 0)?)
    }

    async fn now_millis(&mut self) -> Attempt<i64> {
        Ok(column(only(self.session.run(statements::NOW_MILLIS.to_owned()).await?.rows(0))?, 0)?)
    }

    async fn examine(&mut self) -> Attempt<Vec<Finding>> {
        doctor::examine(&mut self.session, self.security, self.has_other_hosts).await
    }

    fn is_closed(&self) -> bool {
        self.session.is_closed()
    }
}

/// The record to write, or `None` if the change is refused.
fn decide(change: &Change, old: Option<&Record>) -> Option<Record> {
    match change {
        Change::Draw(draw) => {
            let plan = draw.plan(old);
            plan.answer.ok().and(plan.write)
        }
        Change::Swap { old: expected, new, .. } => (expected.as_ref() == old).then(|| new.clone()),
        Change::Raise { number, .. } => match old {
            Some(old) if old.owner < 0 => None,
            Some(old) if old.high >= *number => Some(old.clone()),
            _ => Some(Record::new(0, 0, *number, "")),
        },
    }
}

fn entry(row: &Row) -> Result<(Position, Record)> {
    Ok((position(row)?, Record::new(column(row, 3)?, column(row, 4)?, column(row, 5)?, column::<String>(row, 6)?)))
}

fn position(row: &Row) -> Result<Position> {
    Ok(Position { name: column(row, 0)?, kind: column(row, 1)?, period: column(row, 2)? })
}

fn position_of(key: &Key) -> Position {
    Position { name: key.name().into(), kind: key.kind().as_str().into(), period: key.period().into() }
}
