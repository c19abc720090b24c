//! What each kind of server must supply.

use sequence_core::async_trait;
use sequence_core::report::Finding;
use sequence_core::store::{Key, Page, Record};

use super::change::{Change, Outcome};
use crate::failure::Attempt;
use crate::journal::Link;
use crate::paging::Window;
use crate::tables::IfMissing;

/// Where and how to connect.
#[async_trait]
pub(crate) trait Driver: Send + Sync + 'static {
    /// Such as `PostgreSQL`, for messages.
    fn product(&self) -> &'static str;

    /// Each host with its port, for messages. There is at least one.
    fn hosts(&self) -> Vec<String>;

    /// Connects to the host at this index. It fails unless the host takes writes, and among several, is no replica.
    async fn connect(&self, host: usize) -> Attempt<Box<dyn Connection>>;
}

/// One connection, within one namespace. After a call is dropped half-way, only `abandon` follows.
#[async_trait]
pub(crate) trait Connection: Link + 'static {
    /// Finds the tables or creates them, however many processes start at once.
    async fn prepare(&mut self, if_missing: IfMissing) -> Attempt<()>;

    /// The record of each key, in order. No key is named twice.
    async fn read(&mut self, keys: &[&Key]) -> Attempt<Vec<Option<Record>>>;

    /// Commits one change. It waits its turn at the row's lock, for a second at most.
    async fn write_one(&mut self, change: &Change) -> Attempt<Outcome>;

    /// Commits changes to different rows together, passing over the rows that are locked.
    async fn write_many(&mut self, changes: &[&Change]) -> Attempt<Vec<Outcome>>;

    /// Commits a change to a row that means nothing. It lies in the empty namespace, which no user can have.
    async fn probe(&mut self, row: u64) -> Attempt<()>;

    async fn scan(&mut self, window: &Window) -> Attempt<Page>;

    /// Commits the deletion of these rows. With none, it fails all the same if it may not delete.
    async fn delete(&mut self, keys: &[Key]) -> Attempt<()>;

    /// See [`Store::restore_marks`](sequence_core::Store::restore_marks).
    async fn restore_mark(&mut self) -> Attempt<String>;

    async fn now_millis(&mut self) -> Attempt<i64>;

    /// The findings of `doctor`.
    async fn examine(&mut self) -> Attempt<Vec<Finding>>;

    fn is_closed(&self) -> bool;

    /// Closes the connection while the server still owes an answer.
    async fn abandon(self: Box<Self>) {}
}

/// What a connection must have, weakest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Security {
    Plain,
    EncryptedIfOffered,
    Encrypted,
    /// A certificate from a trusted authority.
    Signed,
    /// One that also names the host.
    Named,
}

#[cfg(not(feature = "tls"))]
impl Security {
    /// `section` is the store's name in the settings.
    pub(crate) fn refuse_without_tls(self, section: &str) -> sequence_core::Result<()> {
        if self >= Security::Encrypted {
            return Err(crate::common::error!(
                Config,
                "sequence.{section} asks for TLS, which this build lacks; turn on the Cargo feature `tls`"
            ));
        }
        Ok(())
    }
}
