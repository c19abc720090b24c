//! The store's records, reached through the caller's transaction.

use sequence_core::__private::LockingRecords;
use sequence_core::store::{Draw, Key, Record};

use super::error::Error;
use super::session::{self, Session};
use super::statements::{MYSQL_ADVANCED_TO, Statements};
use super::transaction::Value::{self, Integer, Text};
use super::transaction::{Dialect, Executed, Transaction};
use crate::common::error;
use crate::tables::{self, IfMissing};

const PLACE: &str = "the transaction's database";

type Result<T, E> = std::result::Result<T, Error<E>>;

pub(super) struct Records<'a, T> {
    pub(super) transaction: &'a mut T,
    pub(super) sql: &'a Statements,
    pub(super) namespace: &'a str,
    pub(super) if_missing: IfMissing,
}

impl<'a, T: Transaction> Records<'a, T> {
    /// Draws in one statement, if the counter has the label `mark` and room. Answers the first number.
    pub(super) async fn advance(
        &mut self,
        draw: &Draw,
        mark: &str,
        unless_restored: bool,
    ) -> Result<Option<i64>, T::Error> {
        let sql = if unless_restored { &self.sql.advance_unless_restored } else { &self.sql.advance };
        let [namespace, name, kind, period] = self.address(&draw.key);
        let (least, most) = (Integer(draw.floor), Integer(draw.limit - draw.count));
        let values = [Integer(draw.count), namespace, name, kind, period, Text(mark), least, most];
        let high = if self.transaction.dialect() == Dialect::Mysql {
            match self.execute(sql, &values).await? {
                Executed { rows: 0, .. } => None,
                Executed { last_insert_id: Some(high), .. } => Some(high.cast_signed()),
                Executed { last_insert_id: None, .. } => {
                    Some(integer(&required(self.query(MYSQL_ADVANCED_TO, &[]).await?)?)?)
                }
            }
        } else {
            self.query(sql, &values).await?.as_deref().map(integer).transpose()?
        };
        Ok(high.map(|high| high - (draw.count - 1)))
    }

    /// For MySQL.
    pub(super) async fn session(&mut self) -> Result<Session, T::Error> {
        Ok(Session::new(&required(self.query(session::ASK, &[]).await?)?))
    }

    /// For MySQL: locks the record until the transaction ends, and answers whether there is one.
    pub(super) async fn lock(&mut self, key: &Key) -> Result<bool, T::Error> {
        let sql = self.sql.read_claimed.as_ref().unwrap_or(&self.sql.read);
        Ok(self.query(sql, &self.address(key)).await?.is_some())
    }

    pub(super) async fn check_version(&mut self) -> Result<(), T::Error> {
        match integer(&required(self.query(&self.sql.version, &[]).await?)?)? {
            found @ tables::VERSION.. => Ok(tables::refuse_newer(found, PLACE)?),
            _ => {
                Err(error!(Config, "the sequence tables in {PLACE} have no version; run the whole of SCHEMA_SQL")
                    .into())
            }
        }
    }

    fn address<'k>(&self, key: &'k Key) -> [Value<'k>; 4]
    where
        'a: 'k,
    {
        [Text(self.namespace), Text(key.name()), Text(key.kind().as_str()), Text(key.period())]
    }

    async fn query(&mut self, sql: &str, values: &[Value<'_>]) -> Result<Option<String>, T::Error> {
        let answers = self.transaction.query_answers(sql, values).await;
        Ok(answers.map_err(|cause| self.explain(cause))?.pop())
    }

    async fn execute(&mut self, sql: &str, values: &[Value<'_>]) -> Result<Executed, T::Error> {
        let executed = self.transaction.execute_statement(sql, values).await;
        executed.map_err(|cause| self.explain(cause))
    }

    fn explain(&self, cause: T::Error) -> Error<T::Error> {
        if !T::is_missing_table(&cause) {
            return Error::Driver(cause);
        }
        Error::Sequence(self.if_missing.check(PLACE).err().unwrap_or_else(|| {
            error!(
                Config,
                "{PLACE} has no sequence tables; run `sequence init` on it, or its store's SCHEMA_SQL as a \
                 migration. On PostgreSQL they are looked for in sequence.postgres.schema"
            )
        }))
    }
}

impl<T: Transaction> LockingRecords for Records<'_, T> {
    type Error = Error<T::Error>;

    async fn read(&mut self, key: &Key) -> Result<Option<Record>, T::Error> {
        let answer = self.query(&self.sql.read, &self.address(key)).await?;
        Ok(answer.as_deref().map(record).transpose()?)
    }

    async fn claim(&mut self, key: &Key, first: &Record) -> Result<Record, T::Error> {
        let address = self.address(key);
        let values = [address, fields(first)].concat();
        let answer = match &self.sql.read_claimed {
            Some(read_claimed) => {
                self.execute(&self.sql.claim, &values).await?;
                self.query(read_claimed, &address).await?
            }
            None => self.query(&self.sql.claim, &values).await?,
        };
        Ok(record(&required(answer)?)?)
    }

    async fn write(&mut self, key: &Key, old: &Record, new: &Record) -> Result<(), T::Error> {
        let values = [fields(new), self.address(key), fields(old)].concat();
        if self.execute(&self.sql.write, &values).await?.rows == 1 {
            return Ok(());
        }
        Err(Error::Sequence(error!(
            Unexpected,
            "{key} changed while this call should have held its lock, so the transaction has ended or never began; \
             begin another. MySQL ends one at a deadlock and at DDL"
        )))
    }

    async fn restore_mark(&mut self) -> Result<Option<String>, T::Error> {
        let Some(sql) = &self.sql.restore_mark else { return Ok(None) };
        self.query(sql, &[]).await
    }

    async fn now_millis(&mut self) -> Result<Option<i64>, T::Error> {
        let Some(now) = self.sql.now else { return Ok(None) };
        Ok(Some(integer(&required(self.query(now, &[]).await?)?)?))
    }
}

fn fields(record: &Record) -> [Value<'_>; 4] {
    [Integer(record.owner), Integer(record.base), Integer(record.high), Text(&record.label)]
}

fn record(answer: &str) -> sequence_core::Result<Record> {
    let mut parts = answer.splitn(4, ' ');
    let mut next = || parts.next().unwrap_or_default();
    Ok(Record::new(integer(next())?, integer(next())?, integer(next())?, next()))
}

fn integer(text: &str) -> sequence_core::Result<i64> {
    text.parse().map_err(|_| error!(Unexpected, "{PLACE} gave {text:?} for a number; roll back, and check the driver"))
}

fn required<R>(row: Option<R>) -> sequence_core::Result<R> {
    row.ok_or_else(|| {
        error!(Unexpected, "{PLACE} passed over a row that it has; roll back, and check its triggers and row policies")
    })
}
