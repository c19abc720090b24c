use jiff::civil::Date;

use super::wait;
use crate::engine::telemetry::counted;
use crate::handle::sequence::{Sequence as AsyncSequence, Source};
use crate::input::check_name;
use crate::report::{Finding, Query, Status};
use crate::{
    Backend, Change, Context, DailyValue, Defined, Definition, Definitions, Parsed, Raised, Result, Store, Target,
};

/// A [`crate::Sequence`] whose calls block. Clone it freely, and share it between threads.
///
/// Threads that call at the same time share round trips, as tasks do. [`From`] makes one of an async handle.
#[derive(Clone, Debug)]
pub struct Sequence(AsyncSequence);

impl From<AsyncSequence> for Sequence {
    fn from(sequence: AsyncSequence) -> Self {
        Self(sequence)
    }
}

impl Sequence {
    /// Wraps a backend, with the default timeout of 5 seconds.
    pub fn new(backend: impl Backend) -> Self {
        Self(AsyncSequence::new(backend))
    }

    /// Wraps a backend, with the context's timeout.
    pub fn from_backend(backend: impl Backend, context: &Context) -> Self {
        Self(AsyncSequence::from_backend(backend, context))
    }

    /// Makes a full backend of a store, with the context's rules, zone, clock and timeout.
    ///
    /// # Errors
    ///
    /// As [`crate::Sequence::from_store`].
    pub fn from_store(store: impl Store, context: &Context) -> Result<Self> {
        wait::on_runtime(&context.background()?, AsyncSequence::from_store(store, context)).map(Self)
    }

    /// The async handle on the same backend.
    pub fn as_async(&self) -> &AsyncSequence {
        &self.0
    }

    /// Declares that strangers may choose the names of modules and keys. See [`crate::Sequence::distrust_names`].
    pub fn distrust_names(&self) {
        self.0.distrust_names();
    }

    /// The module's next serial, such as `GJJ_2026122500000001`.
    ///
    /// # Errors
    ///
    /// As [`crate::Sequence::generate`].
    #[inline]
    pub fn generate(&self, module: &str, prefix: &str) -> Result<String> {
        let mut serial = String::new();
        self.generate_into(&mut serial, module, prefix).map(|()| serial)
    }

    /// Like [`generate`](Self::generate), but appends to `out`, which an error leaves as it was.
    ///
    /// # Errors
    ///
    /// As [`crate::Sequence::generate_into`].
    #[inline]
    pub fn generate_into(&self, out: &mut String, module: &str, prefix: &str) -> Result<()> {
        if self.0.write_at_once(out, module, prefix) {
            return counted("generate", 1, Ok(()));
        }
        self.wait(self.0.generate_into(out, module, prefix))
    }

    /// A serial for a document of its own `date`, from the period that holds that date.
    ///
    /// # Errors
    ///
    /// As [`crate::Sequence::generate_on`].
    pub fn generate_on(&self, module: &str, prefix: &str, date: Date) -> Result<String> {
        self.wait(self.0.generate_on(module, prefix, date))
    }

    /// Up to 1,000,000 serials. On a store they are consecutive and of one period.
    ///
    /// # Errors
    ///
    /// As [`crate::Sequence::generate_many`].
    pub fn generate_many(&self, module: &str, prefix: &str, count: usize) -> Result<Vec<String>> {
        self.wait(self.0.generate_many(module, prefix, count))
    }

    /// [`generate_many`](Self::generate_many) for documents of one `date`.
    ///
    /// # Errors
    ///
    /// As [`crate::Sequence::generate_many_on`].
    pub fn generate_many_on(&self, module: &str, prefix: &str, date: Date, count: usize) -> Result<Vec<String>> {
        self.wait(self.0.generate_many_on(module, prefix, date, count))
    }

    /// The key's next number. On a store: 0, 1, 2 and so on, never starting again.
    ///
    /// # Errors
    ///
    /// As [`crate::Sequence::next_value`].
    #[inline]
    pub fn next_value(&self, key: &str) -> Result<i64> {
        self.value_at_once(key).unwrap_or_else(|| self.wait(self.0.next_value(key)))
    }

    /// Up to 1,000,000 of the key's next numbers.
    ///
    /// # Errors
    ///
    /// As [`crate::Sequence::next_values`].
    pub fn next_values(&self, key: &str, count: usize) -> Result<Vec<i64>> {
        self.wait(self.0.next_values(key, count))
    }

    /// The key's next number today: 0, 1, 2 and so on, starting again each day.
    ///
    /// # Errors
    ///
    /// As [`crate::Sequence::daily_next_value`].
    pub fn daily_next_value(&self, key: &str) -> Result<DailyValue> {
        self.wait(self.0.daily_next_value(key))
    }

    /// Up to 1,000,000 of the key's next numbers today.
    ///
    /// # Errors
    ///
    /// As [`crate::Sequence::daily_next_values`].
    pub fn daily_next_values(&self, key: &str, count: usize) -> Result<Vec<DailyValue>> {
        self.wait(self.0.daily_next_values(key, count))
    }

    /// The serial that [`generate`](Self::generate) would give now. **Another caller may take that number.**
    ///
    /// # Errors
    ///
    /// As [`crate::Sequence::peek`].
    pub fn peek(&self, module: &str, prefix: &str) -> Result<String> {
        self.wait(self.0.peek(module, prefix))
    }

    /// Reads a serial back. It checks the text alone, not whether the serial was ever issued.
    ///
    /// # Errors
    ///
    /// As [`crate::Sequence::parse`].
    pub fn parse(&self, module: &str, serial: &str) -> Result<Parsed> {
        self.0.parse(module, serial)
    }

    /// Makes every later number of a counter higher than `number`, and answers where the counter then stands.
    ///
    /// # Errors
    ///
    /// As [`crate::Sequence::raise`].
    pub fn raise(&self, target: Target, number: i64) -> Result<i64> {
        self.wait(self.0.raise(target, number))
    }

    /// [`raise`](Self::raise) for many counters, thousands to a round trip. It answers for each, in order.
    ///
    /// # Errors
    ///
    /// As [`crate::Sequence::raise_many`].
    pub fn raise_many(&self, raises: impl IntoIterator<Item = (Target, i64)>) -> Result<Vec<Result<Raised>>> {
        self.wait(self.0.raise_many(Vec::from_iter(raises)))
    }

    /// One page of counters and leases.
    ///
    /// # Errors
    ///
    /// As [`crate::Sequence::status`].
    pub fn status(&self, query: &Query) -> Result<Status> {
        self.wait(self.0.status(query))
    }

    /// Examines the real servers: which faults this set-up survives, and how to fix the rest.
    ///
    /// # Errors
    ///
    /// As [`crate::Sequence::doctor`].
    pub fn doctor(&self) -> Result<Vec<Finding>> {
        self.wait(self.0.doctor())
    }

    /// Whether this process could draw now. It draws no number.
    ///
    /// # Errors
    ///
    /// As [`crate::Sequence::health`].
    pub fn health(&self) -> Result<()> {
        self.wait(self.0.health())
    }

    /// Keeps a module's rules in the store, or changes them there.
    ///
    /// # Errors
    ///
    /// As [`crate::Sequence::define`].
    pub fn define(&self, module: &str, change: impl Into<Change>) -> Result<Defined> {
        self.wait(self.0.define(module, change.into()))
    }

    /// A module's definition with its earlier versions; `None` if it has none.
    ///
    /// # Errors
    ///
    /// As [`crate::Sequence::definition`].
    pub fn definition(&self, module: &str) -> Result<Option<Definition>> {
        self.wait(self.0.definition(module))
    }

    /// [`parse`](Self::parse), which first reads the module's definition if the store has any.
    ///
    /// # Errors
    ///
    /// As [`crate::Sequence::parse_defined`].
    pub fn parse_defined(&self, module: &str, serial: &str) -> Result<Parsed> {
        self.wait(self.0.parse_defined(module, serial))
    }

    /// One page of definitions.
    ///
    /// # Errors
    ///
    /// As [`crate::Sequence::definitions`].
    pub fn definitions(&self, query: &Query) -> Result<Definitions> {
        self.wait(self.0.definitions(query))
    }

    /// Releases leases and connections, for every clone and for the async handle too.
    ///
    /// # Errors
    ///
    /// As [`crate::Sequence::shutdown`].
    pub fn shutdown(&self) -> Result<()> {
        self.wait(self.0.shutdown())
    }

    /// A backend's number, if it has one at hand. That needs no runtime, which takes longer to enter.
    #[inline]
    pub(super) fn value_at_once(&self, key: &str) -> Option<Result<i64>> {
        let Ok(Source::Backend(backend)) = self.0.source_of(key) else { return None };
        check_name("key", key).ok()?;
        backend.try_next_value(key).map(|value| counted("next_value", 1, Ok(value)))
    }

    #[inline]
    pub(super) fn wait<T: Send>(&self, call: impl Future<Output = Result<T>> + Send) -> Result<T> {
        let inner = &*self.0.0;
        match &inner.source {
            Source::Store(engine, _) => wait::on_this_thread(engine.background(), call),
            Source::Backend(_) => wait::on_runtime(&inner.context.background()?, call),
        }
    }
}
