//! The calls that consume no number.

use std::sync::Arc;

use super::sequence::{Sequence, Source};
use crate::error::error;
use crate::format::Spec;
use crate::input::{check_name, check_number};
use crate::journal::{Event, Line};
use crate::operate::{Pass, Row};
use crate::report::{Finding, Query, Status};
use crate::store::Key;
use crate::{Parsed, Raised, Result, Target};

impl Sequence {
    /// Reads a serial back, or says what is wrong with it and where. Spaces around it are forgiven.
    /// It checks the text alone, not whether the serial was ever issued.
    ///
    /// It asks no store. So it knows a [defined](Self::define) module's formats, the earlier ones too, only as this
    /// handle last read them: use [`parse_defined`](Self::parse_defined) for those.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let sequence = sequence_core::Sequence::from_store(sequence_core::testing::MemoryStore::new(), &Default::default()).await?;
    /// let parsed = sequence.parse("APPLY", "GJJ_2026122500000041")?;
    /// assert_eq!((parsed.prefix.as_str(), parsed.number), ("GJJ", 41));
    /// assert_eq!(parsed.date, Some("2026-12-25".parse()?));
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`InvalidInput`](crate::ErrorKind::InvalidInput) if the module's format can't have printed it.
    /// [`Unsupported`](crate::ErrorKind::Unsupported) on a backend that can't read its serials.
    pub fn parse(&self, module: &str, serial: &str) -> Result<Parsed> {
        check_name("module", module)?;
        match &self.0.source {
            Source::Store(engine, _) => {
                let by_definition = engine.follower.last_read(module, |versions| versions.parse(module, serial));
                by_definition.unwrap_or_else(|| engine.spec_for_reading(module).template.parse(module, serial))
            }
            Source::Backend(backend) => backend.parse(module, serial.trim()),
        }
    }

    /// Makes every later number of a counter higher than `number`, and answers where the counter
    /// then stands. It never lowers one.
    ///
    /// Use it to import the last number of an old system, to clear
    /// [`DataLost`](crate::ErrorKind::DataLost), and to [change a live module's reset rule](Target::changing_rule).
    /// It can't recall blocks that other processes have prefetched.
    ///
    /// ```
    /// use sequence_core::Target;
    ///
    /// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let sequence = sequence_core::Sequence::from_store(sequence_core::testing::MemoryStore::new(), &Default::default()).await?;
    /// assert_eq!(sequence.raise(Target::value("orders"), 41_999).await?, 41_999);
    /// assert_eq!(sequence.next_value("orders").await?, 42_000);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`InvalidInput`](crate::ErrorKind::InvalidInput) if the name, date or number doesn't fit the counter.
    /// [`Config`](crate::ErrorKind::Config) if the module counts under another rule.
    /// [`Unsupported`](crate::ErrorKind::Unsupported) on a backend with no counters. Otherwise as
    /// [`health`](Self::health); a raise may safely be repeated.
    pub async fn raise(&self, target: Target, number: i64) -> Result<i64> {
        self.raise_under(None, target, number).await
    }

    /// [`raise`](Self::raise) for many counters, thousands to a round trip. It answers for each, in order, and one that
    /// is refused holds up no other. `sequence.timeout` bounds each step, and not the call.
    ///
    /// A module that has counted and has no settings here, such as a [`Series`](crate::Series), is raised under the
    /// rule that the store has recorded. A blocked counter is opened only by a number that covers all it is known to
    /// have issued, and no rule is changed.
    ///
    /// ```
    /// # use sequence_core::{Context, Sequence, Target, testing::MemoryStore};
    /// # #[tokio::main] async fn main() -> sequence_core::Result<()> {
    /// # let sequence = Sequence::from_store(MemoryStore::new(), &Context::new()).await?;
    /// let raised = sequence.raise_many([(Target::value("orders"), 41), (Target::value("refunds"), -1)]).await?;
    /// assert!(raised[0].is_ok() && raised[1].is_err());
    /// assert_eq!(sequence.next_value("orders").await?, 42);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`Unavailable`](crate::ErrorKind::Unavailable) if the store stops answering. Some counters may have been raised
    /// by then, and it is safe to call again with all of them.
    pub async fn raise_many(&self, raises: impl IntoIterator<Item = (Target, i64)>) -> Result<Vec<Result<Raised>>> {
        let raises: Vec<_> = raises.into_iter().collect();
        if let Some((target, _)) = raises.iter().find(|(target, _)| target.change_rule) {
            return Err(error!(InvalidInput, "raise_many changes no rule; use `raise` for module {:?}", target.name));
        }
        if let Source::Backend(_) = self.source()? {
            let mut outcomes = Vec::with_capacity(raises.len());
            for (target, number) in raises {
                let key = Key::new(target.kind, &target.name, "");
                outcomes.push(match self.raise(target, number).await {
                    Err(error) if error.is_temporary() => return Err(error),
                    stands => stands.map(|at| Raised { changed: at == number, ..Raised::moved(&key, None, at) }),
                });
            }
            return Ok(outcomes);
        }
        self.enter(Line::blank(Event::Import), format!("a list of {} numbers", raises.len())).await?;
        let rows =
            raises.into_iter().map(|(target, number)| Row::Raise { target, period: None, number, exported_rule: None });
        self.import_rows(rows.collect(), 0, Pass::Write).await
    }

    pub(super) async fn raise_under(&self, series: Option<Arc<Spec>>, target: Target, number: i64) -> Result<i64> {
        check_name("module or key", &target.name)?;
        check_number(number)?;
        match self.source()? {
            Source::Store(engine, _) => engine.background().run(self.operator()?.raise(series, target, number)).await,
            Source::Backend(backend) => {
                let act = Line::of(Event::Raise, &Key::new(target.kind, &target.name, ""));
                self.enter(act, format!("to {number}")).await?;
                self.bounded(backend.raise(&target, number)).await
            }
        }
    }

    /// One page of counters and leases.
    ///
    /// ```
    /// use sequence_core::report::Query;
    ///
    /// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let sequence = sequence_core::Sequence::from_store(sequence_core::testing::MemoryStore::new(), &Default::default()).await?;
    /// sequence.next_values("orders", 3).await?;
    /// let page = sequence.status(&Query::default()).await?;
    /// assert_eq!((page.counters[0].name.as_str(), page.counters[0].last), ("orders", 2));
    /// assert_eq!(page.next, None);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`InvalidInput`](crate::ErrorKind::InvalidInput) for a bad limit, prefix or cursor.
    /// [`Unsupported`](crate::ErrorKind::Unsupported) on a backend that can't list its records.
    /// [`Unavailable`](crate::ErrorKind::Unavailable) if the store doesn't answer, and
    /// [`Closed`](crate::ErrorKind::Closed) after a shutdown.
    pub async fn status(&self, query: &Query) -> Result<Status> {
        query.check()?;
        match self.source()? {
            Source::Store(_, operator) => self.in_background(operator.clone().status(query.clone())).await,
            Source::Backend(backend) => self.bounded(backend.status(query)).await,
        }
    }

    /// Examines the real servers: which faults this set-up survives, and how to fix the rest.
    /// A finding of [`Danger`](crate::report::Severity::Danger) means that a number can repeat.
    ///
    /// # Errors
    ///
    /// [`Unsupported`](crate::ErrorKind::Unsupported) on a backend that can't examine itself.
    /// [`Unavailable`](crate::ErrorKind::Unavailable) if a server doesn't answer, and
    /// [`Closed`](crate::ErrorKind::Closed) after a shutdown.
    pub async fn doctor(&self) -> Result<Vec<Finding>> {
        self.examine(true).await
    }

    /// `doctor`, for a caller who may make its own [`survey`](Self::survey).
    #[doc(hidden)]
    pub async fn examine(&self, with_survey: bool) -> Result<Vec<Finding>> {
        let mut findings = match self.source()? {
            Source::Store(_, operator) => self.in_background(operator.clone().doctor(with_survey)).await?,
            Source::Backend(backend) => self.bounded(backend.doctor()).await?,
        };
        if let Some(journal) = self.0.journal.clone()? {
            findings.push(match self.bounded(journal.check()).await {
                Ok(()) => Finding::ok("journal", "the journal answers"),
                Err(error) => {
                    Finding::warning("journal", error.to_string(), "until it answers, request ids are refused")
                }
            });
        }
        Ok(findings)
    }

    /// Whether this process could draw now: every store behind the backend answers, is the pinned one, and would
    /// take a write. It draws no number, and suits a readiness probe.
    ///
    /// # Errors
    ///
    /// [`Unavailable`](crate::ErrorKind::Unavailable) if a server doesn't answer, or takes no write.
    /// [`DataLost`](crate::ErrorKind::DataLost) if the pinned store is empty or an export is half imported, and
    /// [`Config`](crate::ErrorKind::Config) if it is another. [`Closed`](crate::ErrorKind::Closed) after a shutdown.
    pub async fn health(&self) -> Result<()> {
        match self.source()? {
            Source::Store(_, operator) => self.in_background(operator.clone().health()).await,
            Source::Backend(backend) => self.bounded(backend.health()).await,
        }
    }
}
