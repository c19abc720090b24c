use jiff::civil::Date;

use super::sequence::Sequence;
use crate::journal::{Explanation, History, HistoryQuery};
use crate::{DailyValue, Result};

impl Sequence {
    /// The serial of the request `id`. The first call draws it, and every later one gets the same.
    ///
    /// # Errors
    ///
    /// As [`crate::Sequence::generate_once`].
    pub fn generate_once(&self, module: &str, prefix: &str, id: &str) -> Result<String> {
        self.wait(self.as_async().generate_once(module, prefix, id))
    }

    /// The same for up to 1,000,000 serials, of today or of a `date`.
    ///
    /// # Errors
    ///
    /// As [`crate::Sequence::generate_many_once`].
    pub fn generate_many_once(
        &self,
        module: &str,
        prefix: &str,
        id: &str,
        date: Option<Date>,
        count: usize,
    ) -> Result<Vec<String>> {
        self.wait(self.as_async().generate_many_once(module, prefix, id, date, count))
    }

    /// The same for a key's values.
    ///
    /// # Errors
    ///
    /// As [`crate::Sequence::next_values_once`].
    pub fn next_values_once(&self, key: &str, id: &str, count: usize) -> Result<Vec<i64>> {
        self.wait(self.as_async().next_values_once(key, id, count))
    }

    /// The same for a key's daily values.
    ///
    /// # Errors
    ///
    /// As [`crate::Sequence::daily_next_values_once`].
    pub fn daily_next_values_once(&self, key: &str, id: &str, count: usize) -> Result<Vec<DailyValue>> {
        self.wait(self.as_async().daily_next_values_once(key, id, count))
    }

    /// Records that a serial was drawn and went unused.
    ///
    /// # Errors
    ///
    /// As [`crate::Sequence::void`].
    pub fn void(&self, module: &str, serial: &str, reason: &str) -> Result<Explanation> {
        self.wait(self.as_async().void(module, serial, reason))
    }

    /// What became of a serial.
    ///
    /// # Errors
    ///
    /// As [`crate::Sequence::explain`].
    pub fn explain(&self, serial: &str, module: Option<&str>) -> Result<Explanation> {
        self.wait(self.as_async().explain(serial, module))
    }

    /// One page of the entries of a module or key in one period.
    ///
    /// # Errors
    ///
    /// As [`crate::Sequence::history`].
    pub fn history(&self, name: &str, query: &HistoryQuery) -> Result<History> {
        self.wait(self.as_async().history(name, query))
    }

    /// A handle on the same backend, whose entries in the journal name `actor`.
    ///
    /// # Errors
    ///
    /// As [`crate::Sequence::with_actor`].
    pub fn with_actor(&self, actor: &str) -> Result<Sequence> {
        self.as_async().with_actor(actor).map(Self::from)
    }

    /// A handle on the same backend, whose entries in the journal give this `reason`.
    ///
    /// # Errors
    ///
    /// As [`crate::Sequence::with_reason`].
    pub fn with_reason(&self, reason: &str) -> Result<Sequence> {
        self.as_async().with_reason(reason).map(Self::from)
    }
}
