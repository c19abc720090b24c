//! The calls for a restored store, and those that delete.
//!
//! Each of them takes as long as the store is large, so `sequence.timeout` bounds its steps and not the call.

use jiff::civil::Date;

use super::sequence::Sequence;
use crate::error::error;
use crate::input::check_name;
use crate::{Deleted, Result, Resumed};

impl Sequence {
    /// Has the store refuse every draw with [`DataLost`](crate::ErrorKind::DataLost), until [`resume`](Self::resume).
    /// Use it after restoring a backup. [`OnRestore::Refuse`](crate::OnRestore::Refuse) does it for you where it can.
    ///
    /// After the first `fence`, `retire` or `prune`, **release 0.1.0 refuses the store for good**.
    ///
    /// ```
    /// # use sequence_core::testing::{ManualClock, MemoryStore};
    /// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let clock = ManualClock::new("2026-12-25T09:00Z".parse()?);
    /// # let context = sequence_core::Context::new().with_clock(clock.clock());
    /// # let sequence = sequence_core::Sequence::from_store(MemoryStore::new(), &context).await?;
    /// assert_eq!(sequence.next_value("orders").await?, 0);
    /// sequence.fence().await?;
    /// assert!(sequence.next_value("orders").await.is_err());
    /// # clock.step(5000);
    /// sequence.resume(1000, false).await?;
    /// assert_eq!(sequence.next_value("orders").await?, 1001);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`Unsupported`](crate::ErrorKind::Unsupported) on a backend that is no store, or can't list its records.
    /// [`Unavailable`](crate::ErrorKind::Unavailable) if the store stops answering; make the same call again.
    pub async fn fence(&self) -> Result<()> {
        self.0.context.background()?.run(self.operator()?.fence()).await
    }

    /// Puts every counter `margin` higher, also those that the backup lacks, and lifts the fence. First repeat each
    /// `define` and `raise` that the backup lacks. Choose a margin above what any counter can have gone up since the backup,
    /// skipped and prefetched numbers included. A gapless counter is blocked until it is [raised](Self::raise).
    /// A margin of 0 says that nothing was lost, and changes no counter.
    ///
    /// It waits until the fence is 5 seconds old. A `dry_run` answers the same, and changes nothing.
    ///
    /// # Errors
    ///
    /// [`InvalidInput`](crate::ErrorKind::InvalidInput) if the store is not fenced, or the margin is negative.
    /// Otherwise as [`fence`](Self::fence).
    pub async fn resume(&self, margin: i64, dry_run: bool) -> Result<Resumed> {
        if margin < 0 {
            return Err(error!(InvalidInput, "the margin is {margin}; give 0 or more"));
        }
        self.0.context.background()?.run(self.operator()?.resume(margin, dry_run)).await
    }

    /// Deletes the counters, the definition and the journal's entries of a module or key. A marker stays, so that the
    /// name never draws again. It takes at least 5 seconds. A `dry_run` only counts.
    ///
    /// # Errors
    ///
    /// [`InvalidInput`](crate::ErrorKind::InvalidInput) if the store has nothing of that name.
    /// [`Config`](crate::ErrorKind::Config) if it may not delete. Otherwise as [`fence`](Self::fence).
    pub async fn retire(&self, name: &str, dry_run: bool) -> Result<Deleted> {
        check_name("module or key", name)?;
        self.0.context.background()?.run(self.operator()?.retire(name.to_owned(), dry_run)).await
    }

    /// Deletes the periods that have ended when the day `before` begins, with their entries. They never draw again.
    /// It takes at least 5 seconds. A `dry_run` only counts.
    ///
    /// # Errors
    ///
    /// [`InvalidInput`](crate::ErrorKind::InvalidInput) if that day has not come. Otherwise as [`retire`](Self::retire).
    pub async fn prune(&self, before: Date, dry_run: bool) -> Result<Deleted> {
        self.0.context.background()?.run(self.operator()?.prune(before, dry_run)).await
    }
}
