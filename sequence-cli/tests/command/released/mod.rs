//! Each release's command beside ours. `scripts/check-released` builds those commands, and runs these tests.

mod documents;
mod drawing;
mod records;

use sequence_tests::{Mysql, Postgres, Redis};

pub(crate) const FIRST: &str = "6cf2c40";
/// It added MySQL, `serve`, `export` and `import`.
pub(crate) const SECOND: &str = "c7e1a31";

/// The path of that release's command.
pub(crate) fn released(commit: &str) -> String {
    let folder = std::env::var("RELEASED_COMMANDS").expect("run scripts/check-released, which builds the releases");
    format!("{folder}/released-{commit}")
}

// Each of these gives the settings of an empty store, and the servers to keep meanwhile.

fn mysql() -> (String, Mysql) {
    let mysql = Mysql::start();
    (format!("+mysql.url={}", mysql.url()), mysql)
}

fn sqlite() -> (String, ()) {
    ("+sqlite.path=numbers.db".to_owned(), ())
}

fn postgres() -> (String, Postgres) {
    let postgres = Postgres::start();
    (format!("+postgres.url={}", postgres.url()), postgres)
}

fn redis() -> (String, Redis) {
    let redis = Redis::start();
    (format!("+redis.url={}", redis.url()), redis)
}

fn redis_with_a_ledger() -> (String, (Redis, Postgres)) {
    let ((on_redis, redis), (on_postgres, postgres)) = (redis(), postgres());
    (format!("{on_redis} {on_postgres} +redis.ledger=postgres"), (redis, postgres))
}
