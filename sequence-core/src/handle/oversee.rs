//! What the server's page and metrics read. Any release may change these calls.

use super::sequence::{Sequence, Source};
use crate::Result;
use crate::input::check_text;
use crate::operate::{Listing, Names, Standing, Survey};
use crate::report::Query;
use crate::tuning::LARGEST_PAGE;

#[doc(hidden)]
#[allow(clippy::missing_errors_doc)]
impl Sequence {
    /// Reads the whole store, with pauses, however long that takes. `doctor` reports from the same code.
    pub async fn survey(&self) -> Result<Survey> {
        let Source::Store(engine, operator) = self.source()? else { return Ok(Survey::default()) };
        let operator = operator.clone();
        engine.background().run(async move { operator.survey(None).await }).await
    }

    /// One page of names with their counters, in a bounded time however large the store is.
    pub async fn listing(&self, names: Names) -> Result<Listing> {
        check_text("name prefix", &names.prefix)?;
        if let Source::Store(_, operator) = self.source()? {
            return self.in_background(operator.clone().listing(names)).await;
        }
        let status =
            self.status(&Query { prefix: names.prefix.clone(), limit: LARGEST_PAGE, ..Query::default() }).await?;
        let counters = status.counters.into_iter().filter(|it| names.holds(&it.name)).map(Standing::plain).collect();
        Ok(Listing { counters, leases: status.leases, is_partial: status.next.is_some(), ..Listing::default() })
    }

    /// The module among `names` whose format comes nearest to `serial`. It reads all their records.
    pub async fn nearest_module(&self, serial: &str, names: Names) -> Result<Option<String>> {
        let Source::Store(engine, operator) = self.source()? else { return Ok(None) };
        engine.background().run(operator.clone().nearest_module(serial.to_owned(), names)).await
    }
}
