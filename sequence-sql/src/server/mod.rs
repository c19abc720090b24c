//! What the stores on a database server share. Each of them supplies only a [`Driver`].
//!
//! A call goes from `store` into a `queue`, where it waits with others. `batch` sends them as one request on a
//! connection from the `pool`, and answers each caller after the commit. All of that runs on the context's
//! background thread, so no caller depends on another.

mod batch;
#[cfg(feature = "tls")]
pub(crate) mod certificates;
mod change;
mod driver;
pub(crate) mod findings;
mod hosts;
mod journal;
mod pool;
mod queue;
mod store;
pub(crate) mod url;

pub(crate) use self::change::{Change, Outcome};
pub(crate) use self::driver::{Connection, Driver, Security};
pub(crate) use self::journal::ServerHome;
pub(crate) use self::store::{ServerStore, forward_store};
pub(crate) use crate::failure::{Attempt, Effect, Failure, replica};
pub(crate) use crate::tuning::KEEPALIVE;
