//! Every driver behind one pair of traits, so that each test is written and compiled once.

use std::time::Duration;

use sequence_core::{Date, async_trait};
use sequence_sql::{Gapless, gapless};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Driver {
    Sqlx08Postgres,
    Sqlx09Postgres,
    Sqlx08Mysql,
    Sqlx09Mysql,
    Rusqlite,
}

/// What the tests need of a driver's error.
#[derive(Debug)]
pub struct Fault {
    /// The SQLSTATE.
    pub code: String,
    pub message: String,
}

pub type Drawn<T> = Result<T, gapless::Error<Fault>>;

#[async_trait(?Send)]
pub trait Begin {
    /// A transaction, or within one a savepoint. Dropping it rolls back.
    async fn begin<'a>(&'a mut self) -> Box<dyn Tx + 'a>;
}

#[async_trait(?Send)]
pub trait Tx: Begin {
    async fn draw(&mut self, from: &Gapless, prefix: &str, date: Option<Date>, count: usize) -> Drawn<Vec<String>>;
    async fn once(&mut self, from: &Gapless, prefix: &str, id: &str) -> Drawn<String>;
    async fn sql(&mut self, sql: &str);
    async fn commit(self: Box<Self>);

    async fn one(&mut self, from: &Gapless) -> Drawn<String> {
        self.draw(from, "", None, 1).await.map(String::from_iter)
    }

    async fn one_on(&mut self, from: &Gapless, date: &str) -> Drawn<String> {
        self.draw(from, "", Some(date.parse().unwrap()), 1).await.map(String::from_iter)
    }
}

impl Driver {
    pub const ALL: [Driver; 5] =
        [Self::Sqlx08Postgres, Self::Sqlx09Postgres, Self::Sqlx08Mysql, Self::Sqlx09Mysql, Self::Rusqlite];

    /// As in `sequence.impl`.
    pub fn store(self) -> &'static str {
        match self {
            Self::Sqlx08Postgres | Self::Sqlx09Postgres => "postgres",
            Self::Sqlx08Mysql | Self::Sqlx09Mysql => "mysql",
            Self::Rusqlite => "sqlite",
        }
    }

    /// A pool of one connection.
    pub fn connect(self, url: &str) -> Box<dyn Begin> {
        macro_rules! pool {
            ($sqlx:ident::$database:ident) => {{
                let options = $sqlx::pool::PoolOptions::<$sqlx::$database>::new().max_connections(1);
                Box::new(options.acquire_timeout(Duration::from_secs(60)).connect_lazy(url).unwrap())
            }};
        }
        match self {
            Self::Sqlx08Postgres => pool!(sqlx08::Postgres),
            Self::Sqlx09Postgres => pool!(sqlx09::Postgres),
            Self::Sqlx08Mysql => pool!(sqlx08::MySql),
            Self::Sqlx09Mysql => pool!(sqlx09::MySql),
            Self::Rusqlite => {
                let connection = rusqlite::Connection::open(url).unwrap();
                connection.busy_timeout(Duration::from_secs(300)).unwrap();
                Box::new(connection)
            }
        }
    }
}

fn simplify<T, E>(drawn: Result<T, gapless::Error<E>>, fault: impl FnOnce(E) -> Fault) -> Drawn<T> {
    drawn.map_err(|error| match error {
        gapless::Error::Driver(cause) => gapless::Error::Driver(fault(cause)),
        gapless::Error::Sequence(refusal) => refusal.into(),
    })
}

/// Users spawn these calls.
fn sendable<F: Future + Send>(call: F) -> F {
    call
}

macro_rules! sqlx {
    ($sqlx:ident::$database:ident, $as_sql:path) => {
        #[async_trait(?Send)]
        impl Begin for $sqlx::Pool<$sqlx::$database> {
            async fn begin<'a>(&'a mut self) -> Box<dyn Tx + 'a> {
                Box::new($sqlx::Pool::begin(self).await.unwrap())
            }
        }

        #[async_trait(?Send)]
        impl Begin for $sqlx::Transaction<'_, $sqlx::$database> {
            async fn begin<'a>(&'a mut self) -> Box<dyn Tx + 'a> {
                Box::new($sqlx::Connection::begin(&mut **self).await.unwrap())
            }
        }

        #[async_trait(?Send)]
        impl Tx for $sqlx::Transaction<'_, $sqlx::$database> {
            async fn draw(
                &mut self,
                from: &Gapless,
                prefix: &str,
                date: Option<Date>,
                count: usize,
            ) -> Drawn<Vec<String>> {
                let drawn = match (date, count) {
                    (None, 1) => sendable(from.generate(self, prefix)).await.map(|serial| vec![serial]),
                    (Some(date), 1) => from.generate_on(self, prefix, date).await.map(|serial| vec![serial]),
                    (None, _) => from.generate_many(self, prefix, count).await,
                    (Some(date), _) => from.generate_many_on(self, prefix, date, count).await,
                };
                simplify(drawn, |cause| Fault {
                    code: cause.as_database_error().and_then(|cause| cause.code()).unwrap_or_default().into(),
                    message: cause.to_string(),
                })
            }

            async fn once(&mut self, from: &Gapless, prefix: &str, id: &str) -> Drawn<String> {
                let drawn = sendable(from.generate_once(self, prefix, id)).await;
                simplify(drawn, |cause| Fault { code: String::new(), message: cause.to_string() })
            }

            async fn sql(&mut self, sql: &str) {
                $sqlx::raw_sql($as_sql(sql)).execute(&mut **self).await.unwrap();
            }

            async fn commit(self: Box<Self>) {
                $sqlx::Transaction::commit(*self).await.unwrap();
            }
        }
    };
}

sqlx!(sqlx08::Postgres, std::convert::identity);
sqlx!(sqlx08::MySql, std::convert::identity);
sqlx!(sqlx09::Postgres, sqlx09::AssertSqlSafe);
sqlx!(sqlx09::MySql, sqlx09::AssertSqlSafe);

#[async_trait(?Send)]
impl Begin for rusqlite::Connection {
    async fn begin<'a>(&'a mut self) -> Box<dyn Tx + 'a> {
        Box::new(self.transaction().unwrap())
    }
}

macro_rules! rusqlite {
    ($transaction:ident) => {
        #[async_trait(?Send)]
        impl Begin for rusqlite::$transaction<'_> {
            async fn begin<'a>(&'a mut self) -> Box<dyn Tx + 'a> {
                Box::new(self.savepoint().unwrap())
            }
        }

        #[async_trait(?Send)]
        impl Tx for rusqlite::$transaction<'_> {
            async fn draw(
                &mut self,
                from: &Gapless,
                prefix: &str,
                date: Option<Date>,
                count: usize,
            ) -> Drawn<Vec<String>> {
                let drawn = match (date, count) {
                    (None, 1) => from.blocking().generate(self, prefix).map(|serial| vec![serial]),
                    (Some(date), 1) => from.blocking().generate_on(self, prefix, date).map(|serial| vec![serial]),
                    (None, _) => from.blocking().generate_many(self, prefix, count),
                    (Some(date), _) => from.blocking().generate_many_on(self, prefix, date, count),
                };
                simplify(drawn, |cause| Fault { code: String::new(), message: cause.to_string() })
            }

            async fn once(&mut self, from: &Gapless, prefix: &str, id: &str) -> Drawn<String> {
                let drawn = from.blocking().generate_once(self, prefix, id);
                simplify(drawn, |cause| Fault { code: String::new(), message: cause.to_string() })
            }

            async fn sql(&mut self, sql: &str) {
                self.execute_batch(sql).unwrap();
            }

            async fn commit(self: Box<Self>) {
                rusqlite::$transaction::commit(*self).unwrap();
            }
        }
    };
}

rusqlite!(Transaction);
rusqlite!(Savepoint);
