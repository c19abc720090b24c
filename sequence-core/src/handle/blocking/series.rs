use jiff::civil::Date;

use super::sequence::Sequence;
use crate::handle::series::Series as AsyncSeries;
use crate::{Parsed, Result, Rules};

/// A [`crate::Series`] whose calls block: a module whose [`Rules`] are made at run time.
#[derive(Clone, Debug)]
pub struct Series {
    sequence: Sequence,
    series: AsyncSeries,
}

impl Sequence {
    /// A series named `module`. It asks no store.
    ///
    /// # Errors
    ///
    /// As [`crate::Sequence::series`].
    pub fn series(&self, module: &str, rules: &Rules) -> Result<Series> {
        Ok(Series { series: self.as_async().series(module, rules)?, sequence: self.clone() })
    }
}

impl Series {
    /// The series' next serial.
    ///
    /// # Errors
    ///
    /// As [`crate::Series::generate`].
    pub fn generate(&self, prefix: &str) -> Result<String> {
        self.sequence.wait(self.series.generate(prefix))
    }

    /// Appends the next serial to `out`, which an error leaves as it was.
    ///
    /// # Errors
    ///
    /// As [`crate::Series::generate_into`].
    pub fn generate_into(&self, out: &mut String, prefix: &str) -> Result<()> {
        self.sequence.wait(self.series.generate_into(out, prefix))
    }

    /// A serial for a document of its own `date`.
    ///
    /// # Errors
    ///
    /// As [`crate::Series::generate_on`].
    pub fn generate_on(&self, prefix: &str, date: Date) -> Result<String> {
        self.sequence.wait(self.series.generate_on(prefix, date))
    }

    /// Up to 1,000,000 consecutive serials of one period.
    ///
    /// # Errors
    ///
    /// As [`crate::Series::generate_many`].
    pub fn generate_many(&self, prefix: &str, count: usize) -> Result<Vec<String>> {
        self.sequence.wait(self.series.generate_many(prefix, count))
    }

    /// Up to 1,000,000 consecutive serials for documents of one `date`.
    ///
    /// # Errors
    ///
    /// As [`crate::Series::generate_many_on`].
    pub fn generate_many_on(&self, prefix: &str, date: Date, count: usize) -> Result<Vec<String>> {
        self.sequence.wait(self.series.generate_many_on(prefix, date, count))
    }

    /// The serial of the request `id`. The first call draws it, and every later one gets the same.
    ///
    /// # Errors
    ///
    /// As [`crate::Series::generate_once`].
    pub fn generate_once(&self, prefix: &str, id: &str) -> Result<String> {
        self.sequence.wait(self.series.generate_once(prefix, id))
    }

    /// The serial that would come next. **Another caller may take that number.**
    ///
    /// # Errors
    ///
    /// As [`crate::Series::peek`].
    pub fn peek(&self, prefix: &str) -> Result<String> {
        self.sequence.wait(self.series.peek(prefix))
    }

    /// Reads one of the series' serials back.
    ///
    /// # Errors
    ///
    /// As [`crate::Series::parse`].
    pub fn parse(&self, serial: &str) -> Result<Parsed> {
        self.series.parse(serial)
    }

    /// Raises the period that holds `date`, or else the current one, to at least `number`.
    ///
    /// # Errors
    ///
    /// As [`crate::Series::raise`].
    pub fn raise(&self, date: Option<Date>, number: i64) -> Result<i64> {
        self.sequence.wait(self.series.raise(date, number))
    }

    /// Makes this series' reset rule the module's, and raises its current period to at least `number`.
    ///
    /// # Errors
    ///
    /// As [`crate::Series::change_rule`].
    pub fn change_rule(&self, number: i64) -> Result<i64> {
        self.sequence.wait(self.series.change_rule(number))
    }
}
