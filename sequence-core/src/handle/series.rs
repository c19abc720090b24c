use std::sync::Arc;

use jiff::civil::Date;

use super::sequence::{Sequence, Source};
use crate::engine::telemetry::counted;
use crate::error::error;
use crate::format::Spec;
use crate::input::check_name;
use crate::{Parsed, Result, Rules, Target};

/// A module whose [`Rules`] are made at run time, such as one tenant's invoices.
///
/// It shares its counter with every module and series of the same name, in every process.
#[derive(Clone, Debug)]
pub struct Series {
    sequence: Sequence,
    module: Arc<str>,
    spec: Arc<Spec>,
}

impl Sequence {
    /// A series named `module`. Its rules are checked as strictly as settings are; no store is asked.
    ///
    /// ```
    /// use sequence_core::{Reset, Rules};
    ///
    /// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let sequence = sequence_core::Sequence::from_store(sequence_core::testing::MemoryStore::new(), &Default::default()).await?;
    /// let rules = Rules::new().format("{prefix}-{seq:4}").reset(Reset::Never);
    /// let invoices = sequence.series("invoice/acme", &rules)?;
    /// assert_eq!(invoices.generate("ACME").await?, "ACME-0001");
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`Config`](crate::ErrorKind::Config) if the rules are wrong, or could repeat a serial.
    /// [`InvalidInput`](crate::ErrorKind::InvalidInput) if `module` is no valid name.
    /// [`Unsupported`](crate::ErrorKind::Unsupported) on a backend that is no store, and
    /// [`Closed`](crate::ErrorKind::Closed) after a shutdown.
    pub fn series(&self, module: &str, rules: &Rules) -> Result<Series> {
        check_name("module", module)?;
        let Source::Store(engine, _) = self.source()? else {
            return Err(error!(
                Unsupported,
                "this backend has no counters; a series needs a store, such as redis or postgres"
            ));
        };
        let spec = engine.compile(module, rules).map_err(|cause| cause.context(format!("series {module:?}")))?;
        Ok(Series { sequence: self.clone(), module: module.into(), spec })
    }
}

impl Series {
    /// The series' next serial.
    ///
    /// # Errors
    ///
    /// As [`Sequence::generate`].
    pub async fn generate(&self, prefix: &str) -> Result<String> {
        let mut serial = String::new();
        self.generate_into(&mut serial, prefix).await?;
        Ok(serial)
    }

    /// Appends the next serial to `out`, which an error leaves as it was.
    ///
    /// # Errors
    ///
    /// As [`Sequence::generate_into`].
    pub async fn generate_into(&self, out: &mut String, prefix: &str) -> Result<()> {
        counted("generate", 1, self.sequence.serial_into(out, Some(&self.spec), &self.module, prefix).await)
    }

    /// A serial for a document of its own `date`.
    ///
    /// # Errors
    ///
    /// As [`Sequence::generate_on`].
    pub async fn generate_on(&self, prefix: &str, date: Date) -> Result<String> {
        self.sequence.serial_on(Some(&self.spec), &self.module, prefix, date).await
    }

    /// Up to 1,000,000 consecutive serials of one period.
    ///
    /// # Errors
    ///
    /// As [`Sequence::generate_many`].
    pub async fn generate_many(&self, prefix: &str, count: usize) -> Result<Vec<String>> {
        self.sequence.serials(Some(&self.spec), &self.module, prefix, None, count).await
    }

    /// Up to 1,000,000 consecutive serials for documents of one `date`.
    ///
    /// # Errors
    ///
    /// As [`Sequence::generate_many_on`].
    pub async fn generate_many_on(&self, prefix: &str, date: Date, count: usize) -> Result<Vec<String>> {
        self.sequence.serials(Some(&self.spec), &self.module, prefix, Some(date), count).await
    }

    /// The serial of the request `id`. The first call draws it, and every later one gets the same.
    ///
    /// # Errors
    ///
    /// As [`Sequence::generate_once`].
    pub async fn generate_once(&self, prefix: &str, id: &str) -> Result<String> {
        self.sequence.serials_once(Some(&self.spec), &self.module, prefix, id, None, 1).await.map(String::from_iter)
    }

    /// See [`Sequence::peek`]. Another caller may take that number.
    ///
    /// # Errors
    ///
    /// Those of [`generate`](Self::generate).
    pub async fn peek(&self, prefix: &str) -> Result<String> {
        self.sequence.peek_under(Some(&self.spec), &self.module, prefix).await
    }

    /// Reads one of the series' serials back.
    ///
    /// # Errors
    ///
    /// As [`Sequence::parse`].
    pub fn parse(&self, serial: &str) -> Result<Parsed> {
        self.spec.template.parse(&self.module, serial)
    }

    /// See [`Sequence::raise`]. `date` names a period; `None` is the current one.
    ///
    /// # Errors
    ///
    /// As [`Sequence::raise`].
    pub async fn raise(&self, date: Option<Date>, number: i64) -> Result<i64> {
        let target = Target { date, ..Target::serial(&*self.module) };
        self.sequence.raise_under(Some(self.spec.clone()), target, number).await
    }

    /// Makes this series' reset rule the module's, and raises its current period to at least
    /// `number`. See [`Target::changing_rule`].
    ///
    /// # Errors
    ///
    /// As [`Sequence::raise`]. [`Config`](crate::ErrorKind::Config) if the rules differ in something that a module
    /// keeps for good, such as its alphabet.
    pub async fn change_rule(&self, number: i64) -> Result<i64> {
        let target = Target::serial(&*self.module).changing_rule();
        self.sequence.raise_under(Some(self.spec.clone()), target, number).await
    }
}
