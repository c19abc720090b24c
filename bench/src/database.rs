//! Each kind of SQL store, for the rows that fill a table and then time a call.

use sequence_config::Loader;
use sequence_tests::{Mysql, Postgres};
use tempfile::TempDir;

pub enum Database {
    Postgres(Postgres),
    Mysql(Mysql),
    Sqlite(TempDir),
}

type Start = fn() -> Database;

/// The servers have the memory that they have by default, which is more than tests give them.
pub const DATABASES: [(&str, Start); 3] = [
    ("Postgres", || Database::Postgres(Postgres::with(&["shared_buffers = 128MB"]))),
    ("MySQL", || Database::Mysql(Mysql::with(&["--innodb-buffer-pool-size=128M"]))),
    ("SQLite", || Database::Sqlite(tempfile::tempdir().unwrap())),
];

impl Database {
    /// It keeps the counters and the journal.
    pub fn loader(&self) -> Loader {
        let (name, key, place) = match self {
            Self::Postgres(server) => ("postgres", "url", server.url()),
            Self::Mysql(server) => ("mysql", "url", server.url()),
            Self::Sqlite(folder) => ("sqlite", "path", folder.path().join("numbers.db").display().to_string()),
        };
        Loader::new()
            .set("sequence.impl", name)
            .set("sequence.journal", name)
            .set(format!("sequence.{name}.{key}"), place)
    }

    /// Answers the one value of a query.
    pub fn sql(&self, sql: &str) -> String {
        match self {
            Self::Postgres(server) => server.sql(sql),
            Self::Mysql(server) => server.sql(sql),
            Self::Sqlite(folder) => {
                let connection = rusqlite::Connection::open(folder.path().join("numbers.db")).unwrap();
                let value = connection.query_row(sql, [], |row| row.get::<_, i64>(0));
                rusqlite::OptionalExtension::optional(value).unwrap().map(|it| it.to_string()).unwrap_or_default()
            }
        }
    }

    /// Adds a row with these `values` for each `n` from `first` to `last`.
    pub fn fill(&self, table: &str, values: &str, first: usize, last: usize) {
        let numbers = match self {
            Self::Postgres(_) => format!("generate_series({first}, {last}) AS n"),
            Self::Mysql(_) => format!("(SELECT seq AS n FROM seq_{first}_to_{last}) AS numbers"),
            Self::Sqlite(_) => {
                format!(
                    "(WITH RECURSIVE r(n) AS (SELECT {first} UNION ALL SELECT n + 1 FROM r WHERE n < {last}) SELECT n FROM r)"
                )
            }
        };
        self.sql(&format!("INSERT INTO {table} SELECT {values} FROM {numbers}"));
    }

    /// With its indexes.
    pub fn bytes_of(&self, table: &str) -> f64 {
        let sql = match self {
            Self::Postgres(_) => format!("SELECT pg_total_relation_size('{table}')"),
            Self::Mysql(_) => {
                format!("SELECT file_size FROM information_schema.innodb_sys_tablespaces WHERE name LIKE '%/{table}'")
            }
            Self::Sqlite(_) => "SELECT page_count * page_size FROM pragma_page_count(), pragma_page_size()".to_owned(),
        };
        self.sql(&sql).parse().unwrap()
    }
}
