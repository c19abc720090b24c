//! Real servers and faults for the tests and the benchmark.
//!
//! Each server runs on a loopback port of its own, in a temporary directory, and stops when its handle is dropped or
//! this process dies. The calls block, and panic with the server's log when something fails.
//!
//! | Variable | Chooses | Default |
//! |---|---|---|
//! | `TEST_REDIS_SERVER` | the `redis-server` or `valkey-server` program | the first on `PATH` |
//! | `TEST_NUTCRACKER` | Twemproxy's program | `PATH`, then `/usr/sbin` |
//! | `TEST_POSTGRES_BIN` | the directory of `initdb` and `postgres` | `PATH`, then Debian's directories |
//! | `TEST_MYSQL_SERVER` | the `mariadbd` or `mysqld` program | the first on `PATH` |
//! | `TEST_PGBOUNCER` | the `pgbouncer` program | the first on `PATH` |
//! | `TEST_CHROMEDRIVER` | the `chromedriver` program | the first on `PATH` |

mod browser;
mod certificates;
mod distance;
mod events;
mod http;
pub mod load;
mod mysql;
mod pgbouncer;
mod port;
mod postgres;
mod process;
mod proxy;
mod redis;
mod wait;

pub use self::browser::Browser;
pub use self::certificates::Certificates;
pub use self::distance::Distance;
pub use self::events::{Event, Events};
pub use self::http::{Answer, Http};
pub use self::mysql::Mysql;
pub use self::pgbouncer::PgBouncer;
pub use self::port::Port;
pub use self::postgres::{Postgres, PostgresBuilder};
pub use self::proxy::{Direction, Proxy, Verdict};
pub use self::redis::{Cluster, Redis, RedisBuilder, Sentinel, Twemproxy};
pub use self::wait::{PATIENCE, as_time_passes, eventually, wait_for, wait_until};
