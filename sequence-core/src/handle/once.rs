//! The draws that give the same answer to the same request.

use std::sync::Arc;

use jiff::civil::Date;

use super::sequence::{Sequence, Source};
use crate::engine::telemetry::counted;
use crate::error::error;
use crate::format::Spec;
use crate::journal::{Line, Request};
use crate::store::Kind;
use crate::{DailyValue, Result};

impl Sequence {
    /// The serial of the request `id`. The first call draws it, and every later one gets the same, in any process.
    /// It needs a [journal](crate::journal), and answers only once its entry there is durable.
    ///
    /// An id belongs to its module, and has 1 to 255 bytes. A gapless module draws this way too, if the journal is in
    /// the database of its counters. [`void`](Self::void) a number that you end up not using.
    ///
    /// # Errors
    ///
    /// As [`generate`](Self::generate), and:
    ///
    /// | Kind | When |
    /// |---|---|
    /// | [`Unavailable`](crate::ErrorKind::Unavailable) | The journal did not answer. Make the same call again |
    /// | [`InvalidInput`](crate::ErrorKind::InvalidInput) | The id was used with another prefix, count or date |
    /// | [`Unsupported`](crate::ErrorKind::Unsupported) | `sequence.journal` is not set |
    pub async fn generate_once(&self, module: &str, prefix: &str, id: &str) -> Result<String> {
        self.serials_once(None, module, prefix, id, None, 1).await.map(String::from_iter)
    }

    /// [`generate_once`](Self::generate_once) for up to 1,000,000 serials, of today or of a `date`.
    ///
    /// # Errors
    ///
    /// As [`generate_once`](Self::generate_once) and [`generate_many_on`](Self::generate_many_on).
    pub async fn generate_many_once(
        &self,
        module: &str,
        prefix: &str,
        id: &str,
        date: Option<Date>,
        count: usize,
    ) -> Result<Vec<String>> {
        self.serials_once(None, module, prefix, id, date, count).await
    }

    /// [`next_values`](Self::next_values), with the same answer for the same request `id`.
    ///
    /// # Errors
    ///
    /// As [`generate_once`](Self::generate_once).
    pub async fn next_values_once(&self, key: &str, id: &str, count: usize) -> Result<Vec<i64>> {
        let lines = self.once(None, self.request(Kind::Value, key, "", id, None, count)).await;
        counted("next_value", count, lines)?.iter().flat_map(|line| &line.serials).map(|text| read(text)).collect()
    }

    /// [`daily_next_values`](Self::daily_next_values), with the same answer for the same request `id`, on any day.
    ///
    /// # Errors
    ///
    /// As [`generate_once`](Self::generate_once).
    pub async fn daily_next_values_once(&self, key: &str, id: &str, count: usize) -> Result<Vec<DailyValue>> {
        let lines = self.once(None, self.request(Kind::DailyValue, key, "", id, None, count)).await;
        let lines = counted("daily_next_value", count, lines)?;
        let values = lines.iter().flat_map(|line| line.serials.iter().map(move |text| (&line.period, text)));
        values.map(|(day, value)| Ok(DailyValue::new(read(day)?, read(value)?))).collect()
    }

    pub(super) async fn serials_once(
        &self,
        series: Option<&Arc<Spec>>,
        module: &str,
        prefix: &str,
        id: &str,
        date: Option<Date>,
        count: usize,
    ) -> Result<Vec<String>> {
        let lines = self.once(series, self.request(Kind::Serial, module, prefix, id, date, count)).await;
        Ok(counted("generate", count, lines)?.into_iter().flat_map(|line| line.serials).collect())
    }

    fn request(
        &self,
        kind: Kind,
        name: &str,
        prefix: &str,
        id: &str,
        date: Option<Date>,
        count: usize,
    ) -> Result<Request> {
        Request::new(name, prefix, id, self.0.context.clock().now_millis())?.asking(kind, date, count, self.1.clone())
    }

    async fn once(&self, series: Option<&Arc<Spec>>, request: Result<Request>) -> Result<Vec<Line>> {
        let (request, journal) = (Arc::new(request?), self.journal("a request id")?);
        if let Source::Store(engine, _) = self.source()? {
            return self.bounded(Box::pin(journal.draw_once(engine, series, &request))).await;
        }
        let draw = async { Ok(journal.drawn_by_backend(&request, self.backend_gives(&request).await?)) };
        self.bounded(Box::pin(journal.once(&request, draw))).await
    }

    /// The period, number and text of each. A backend that can't read its serials gives them the number 0.
    async fn backend_gives(&self, request: &Request) -> Result<Vec<(String, i64, String)>> {
        let Request { kind, ref name, ref prefix, date, count, .. } = *request;
        let (Source::Backend(backend), none) = (self.source_of(name)?, String::new) else { return Ok(Vec::new()) };
        let of_serial = |text: String| (none(), backend.parse(name, &text).map_or(0, |parsed| parsed.number), text);
        let of_value = |value: i64| (none(), value, value.to_string());
        let of_daily = |daily: DailyValue| (daily.date().to_string(), daily.value(), daily.to_string());
        let given = async {
            Ok(match (kind, date) {
                (Kind::Serial, None) => {
                    backend.generate_many(name, prefix, count).await?.into_iter().map(of_serial).collect()
                }
                (Kind::Serial, Some(date)) => {
                    backend.generate_many_on(name, prefix, date, count).await?.into_iter().map(of_serial).collect()
                }
                (Kind::Value, _) => backend.next_values(name, count).await?.into_iter().map(of_value).collect(),
                _ => backend.daily_next_values(name, count).await?.into_iter().map(of_daily).collect(),
            })
        };
        self.batch(count, given).await
    }
}

fn read<T: std::str::FromStr>(text: &str) -> Result<T> {
    text.parse().map_err(|_| error!(Unexpected, "the journal has {text:?} for a value or its day; restore its table"))
}
