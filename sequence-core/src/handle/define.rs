//! The calls on a module's definition.

use super::sequence::{Sequence, Source};
use crate::input::check_name;
use crate::report::Query;
use crate::{Change, Defined, Definition, Definitions, Parsed, Result};

impl Sequence {
    /// Keeps a module's rules in the store, or changes them there. Every process follows within 5 seconds, and none has
    /// to stop. A change is refused unless it is shown that it can't print an earlier serial.
    ///
    /// What a first definition leaves out is filled in from the settings. A definition beats a section of them.
    ///
    /// ```
    /// use sequence_core::{Change, Reset, Rules};
    ///
    /// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let context = sequence_core::Context::new().with_time_zone("UTC");
    /// # let sequence = sequence_core::Sequence::from_store(sequence_core::testing::MemoryStore::new(), &context).await?;
    /// let first = Change::from(Rules::new().format("A-{seq:4}").reset(Reset::Never)).continue_after(416);
    /// sequence.define("acme/invoice", first).await?;
    /// assert_eq!(sequence.generate("acme/invoice", "").await?, "A-0417");
    ///
    /// let changed = sequence.define("acme/invoice", Rules::new().format("B-{seq:6}")).await?;
    /// assert_eq!((changed.version, changed.next.as_deref()), (2, Some("B-000418")));
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// | Kind | When |
    /// |---|---|
    /// | [`InvalidInput`](crate::ErrorKind::InvalidInput) | The change is refused. The message is fit to show to whoever asked for it |
    /// | [`Conflict`](crate::ErrorKind::Conflict) | Another change came first |
    /// | [`Unavailable`](crate::ErrorKind::Unavailable) | The store stopped answering. Make the same call again, which finishes the change |
    /// | [`DataLost`](crate::ErrorKind::DataLost) | One of the module's counters is blocked |
    /// | [`Unsupported`](crate::ErrorKind::Unsupported) | The backend is no store |
    ///
    /// `sequence.timeout` bounds each step, and not the call.
    pub async fn define(&self, module: &str, change: impl Into<Change>) -> Result<Defined> {
        check_name("module", module)?;
        self.0.context.background()?.run(self.operator()?.define(module.to_owned(), change.into())).await
    }

    /// A module's definition with its earlier versions; `None` if it has none.
    ///
    /// # Errors
    ///
    /// [`Config`](crate::ErrorKind::Config) if this process can't follow it. Otherwise as [`status`](Self::status).
    pub async fn definition(&self, module: &str) -> Result<Option<Definition>> {
        check_name("module", module)?;
        self.in_background(self.operator()?.definition(module.to_owned())).await
    }

    /// [`parse`](Self::parse), which first reads the module's definition if the store has any.
    ///
    /// # Errors
    ///
    /// As [`parse`](Self::parse) and [`definition`](Self::definition).
    pub async fn parse_defined(&self, module: &str, serial: &str) -> Result<Parsed> {
        check_name("module", module)?;
        if let Source::Store(engine, _) = self.source()? {
            engine.catch_up(module).await?;
        }
        self.parse(module, serial)
    }

    /// One page of definitions. It may be short, or empty, and still have a page after it.
    ///
    /// # Errors
    ///
    /// As [`status`](Self::status).
    pub async fn definitions(&self, query: &Query) -> Result<Definitions> {
        query.check()?;
        self.in_background(self.operator()?.definitions(query.clone())).await
    }
}
