//! What the server's page, metrics and tokens need. Any release may change these calls.

use super::sequence::{Sequence, Source};
use crate::Result;
use crate::input::check_text;
use crate::journal::Explanation;
use crate::operate::{Listing, Names, Standing, Survey};
use crate::report::Query;
use crate::store::{Key, Page, Record};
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

    /// [`explain`](Self::explain) with no module, as if only `names` existed.
    pub async fn explain_among(&self, serial: &str, names: Names) -> Result<Explanation> {
        self.explain_best(serial, None, names).await
    }

    /// The time on the handle's clock, in Unix milliseconds.
    pub fn now_millis(&self) -> i64 {
        self.0.context.clock().now_millis()
    }

    /// [`Store::get`](crate::Store::get).
    pub async fn get_record(&self, key: Key) -> Result<Option<Record>> {
        let operator = self.operator()?;
        self.in_background(async move { operator.store().get(&key).await }).await
    }

    /// [`Store::compare_and_swap`](crate::Store::compare_and_swap).
    pub async fn swap_record(&self, key: Key, old: Option<Record>, new: Record) -> Result<bool> {
        let operator = self.operator()?;
        self.in_background(async move { operator.store().compare_and_swap(&key, old.as_ref(), &new).await }).await
    }

    /// [`Store::scan`](crate::Store::scan).
    pub async fn scan_records(&self, query: Query) -> Result<Page> {
        let operator = self.operator()?;
        self.in_background(async move { operator.store().scan(&query).await }).await
    }
}
