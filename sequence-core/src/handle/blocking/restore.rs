use jiff::civil::Date;

use super::sequence::Sequence;
use crate::{Deleted, Result, Resumed};

impl Sequence {
    /// Has the store refuse every draw, as after a restore.
    ///
    /// # Errors
    ///
    /// As [`crate::Sequence::fence`].
    pub fn fence(&self) -> Result<()> {
        self.wait(self.as_async().fence())
    }

    /// Puts every counter `margin` higher, and lifts the fence.
    ///
    /// # Errors
    ///
    /// As [`crate::Sequence::resume`].
    pub fn resume(&self, margin: i64, dry_run: bool) -> Result<Resumed> {
        self.wait(self.as_async().resume(margin, dry_run))
    }

    /// Deletes a module or key, which then never draws again.
    ///
    /// # Errors
    ///
    /// As [`crate::Sequence::retire`].
    pub fn retire(&self, name: &str, dry_run: bool) -> Result<Deleted> {
        self.wait(self.as_async().retire(name, dry_run))
    }

    /// Deletes the periods that have ended when that day begins.
    ///
    /// # Errors
    ///
    /// As [`crate::Sequence::prune`].
    pub fn prune(&self, before: Date, dry_run: bool) -> Result<Deleted> {
        self.wait(self.as_async().prune(before, dry_run))
    }
}
