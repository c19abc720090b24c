//! What `doctor`, the page and the metrics learn by reading all the store's records, in bounded memory.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::Instant;

use jiff::civil::Date;

use super::{Operator, Standing};
use crate::format::Period;
use crate::report::{Finding, Query};
use crate::setup::modules::Configured;
use crate::store::{CounterRecord, Entry, Key, Kind, RuleRecord, definition, rule};
use crate::{ErrorKind, Result, tuning};

/// How many counters a finding names.
const NAMED: usize = 5;

/// What needs a person.
#[derive(Default, Debug)]
pub struct Survey {
    /// The counters that have lost data.
    pub blocked: Tally<Standing>,
    /// The counters that have used nine tenths of their numbers.
    pub near_limit: Tally<Standing>,
    /// The modules whose `valid_until` is near, with that date.
    pub near_last_date: Tally<Date>,
    /// The spellings that have counted, for each configured module.
    spellings: BTreeMap<String, BTreeSet<String>>,
    /// How many past periods are blocked since they may have gone on in another store.
    outdated: usize,
    /// The first few modules that are stopped, or whose format is in doubt.
    modules: Vec<Finding>,
    /// Why some records were not read, and the way out.
    unread: Option<(&'static str, &'static str)>,
}

/// The counters in one kind of trouble.
#[derive(Debug)]
pub struct Tally<T> {
    /// How many there are.
    pub count: usize,
    /// All of them, unless there are many thousands.
    pub kept: BTreeMap<Key, T>,
}

impl<T> Default for Tally<T> {
    fn default() -> Self {
        Self { count: 0, kept: BTreeMap::new() }
    }
}

impl<T> Tally<T> {
    fn add(&mut self, key: Key, found: T) {
        // A scan may give a record twice.
        self.count += usize::from(!self.kept.contains_key(&key));
        if self.kept.len() < tuning::MOST_IN_TROUBLE {
            self.kept.insert(key, found);
        }
    }

    fn names(&self, name: impl Fn((&Key, &T)) -> String) -> Option<String> {
        let mut names = Vec::from_iter(self.kept.iter().take(NAMED).map(name));
        names.extend((self.count > NAMED).then(|| format!("{} more", self.count - NAMED)));
        (self.count > 0).then(|| names.join(", "))
    }
}

impl Operator {
    /// With no deadline it reads to the end, and leaves the store and this thread to the draws for half of the time.
    pub(crate) async fn survey(&self, until: Option<Instant>) -> Result<Survey> {
        let limit = if until.is_some() { tuning::LARGEST_PAGE } else { tuning::GENTLE_PAGE };
        let (mut survey, mut query) = (Survey::default(), Query { limit, ..Query::default() });
        loop {
            let (began, step) = (Instant::now(), self.survey_page(&query, &mut survey));
            let next = match until {
                Some(until) => tokio::time::timeout_at(until.into(), step).await.ok(),
                None => Some(self.step(step).await),
            };
            let unread = match next {
                Some(Ok(None)) => return Ok(survey),
                Some(Ok(next)) if until.is_none_or(|until| Instant::now() < until) => {
                    query.cursor = next;
                    if until.is_none() {
                        tokio::time::sleep(began.elapsed()).await;
                    }
                    continue;
                }
                Some(Err(error)) if error.kind() != ErrorKind::Unsupported => return Err(error),
                Some(Err(_)) => ("can't list its records", "implement Store::scan"),
                _ => ("is too large to read in time", "run `doctor` with a longer sequence.timeout"),
            };
            return Ok(Survey { unread: Some(unread), ..survey });
        }
    }

    /// Answers the cursor of the next page.
    async fn survey_page(&self, query: &Query, survey: &mut Survey) -> Result<Option<String>> {
        let (page, now) = (self.engine.store().scan(query).await?, self.engine.clock.now_millis());
        let (mut modules, mut counters) = (HashMap::new(), Vec::new());
        for entry in page.entries {
            survey.add(&entry, &self.engine.opener().configured);
            if entry.key.kind() == Kind::Rule {
                let module = self.module(entry.key.name(), Some(&RuleRecord::read(entry.record)));
                if let Some(date) = module.near_last_date(now) {
                    survey.near_last_date.add(entry.key.clone(), date);
                }
                modules.insert(entry.key.name().to_owned(), module);
            } else if entry.key.kind().is_counter() && may_be_in_trouble(&entry, now) {
                counters.push(entry);
            }
        }
        let names = counters.iter().map(|entry| (entry.key.kind(), entry.key.name().to_owned())).collect();
        let modules = self.modules(names, modules).await?;
        for entry in counters {
            match self.standing(&entry, &modules[entry.key.name()]) {
                standing if standing.is_lost => survey.blocked.add(entry.key, standing),
                standing if standing.is_near_limit() => survey.near_limit.add(entry.key, standing),
                _ => {}
            }
        }
        if page.next.is_none() {
            // A configured name has no rule in the store until it prints a serial.
            for (_, name) in self.sections.iter().filter(|(lower, _)| !survey.spellings.contains_key(*lower)) {
                if let Some(date) = self.module(name, None).near_last_date(now) {
                    survey.near_last_date.add(rule::key(name), date);
                }
            }
        }
        Ok(page.next)
    }
}

/// Most counters of a large store are of periods that have ended in every zone, and their rules need not be read.
fn may_be_in_trouble(Entry { key, record, .. }: &Entry, now: i64) -> bool {
    const TWO_DAYS: i64 = 2 * 24 * 3_600_000;
    if matches!(CounterRecord::read(Some(record)), CounterRecord::Lost { .. }) {
        return !CounterRecord::is_outdated(record);
    }
    let span = Period::parse(key.period()).and_then(|period| period.millis_in(&jiff::tz::TimeZone::UTC));
    span.is_none_or(|span| span.end + TWO_DAYS > now)
}

impl Survey {
    /// Whether every record was read.
    pub fn is_whole(&self) -> bool {
        self.unread.is_none()
    }

    fn add(&mut self, Entry { key, record, .. }: &Entry, configured: &Configured) {
        if key.kind() == Kind::Rule && self.modules.len() < NAMED {
            self.modules.extend(module_finding(key.name(), &RuleRecord::read(record.clone())));
        }
        if key.kind() == Kind::Rule && configured.contains(key.name()) {
            self.spellings.entry(key.name().to_ascii_lowercase()).or_default().insert(key.name().to_owned());
        } else if key.kind().is_counter() && CounterRecord::is_outdated(record) {
            self.outdated += 1;
        }
    }

    /// The same, as `doctor` says it.
    pub fn findings(&self) -> Vec<Finding> {
        let two_spellings = self.spellings.values().filter(|names| names.len() > 1).map(|names| {
            let message = format!("{names:?} share their settings and count apart, so they can print the same serial");
            Finding::danger("spelling", message, "have every caller use one of them, and `raise` it above the others")
        });
        let lost = self.blocked.names(|(key, _)| key.to_string()).map(|names| {
            Finding::danger(
                "blocked",
                format!("the store has lost data of {names}; other counters may have lost data unnoticed"),
                "compare every counter with the highest number in your own data, and `raise` it to that",
            )
        });
        let near_limit = self.near_limit.names(|(key, _)| key.to_string()).map(|names| {
            let message = format!("90% or more of the numbers are used in {names}");
            Finding::warning("near_limit", message, "set a higher `max`, or widen {seq} in the format")
        });
        let near_last_date =
            self.near_last_date.names(|(key, date)| format!("{date} for {:?}", key.name())).map(|names| {
                Finding::warning("near_last_date", format!("the last date is {names}"), "set a later `valid_until`")
            });
        let outdated = (self.outdated > 0).then(|| {
            let message = format!("{} past periods may have gone on in another store, and are blocked", self.outdated);
            Finding::warning("outdated", message, "`raise` those that you still draw for; `status` lists them")
        });
        let unread = self.unread.map(|(why, fix)| {
            let message = format!("can't tell whether a counter has lost data or has two spellings: the store {why}");
            Finding::unknown("records", message, fix)
        });
        let troubles = [lost, near_limit, near_last_date, outdated].into_iter().flatten();
        two_spellings.chain(troubles).chain(self.modules.clone()).chain(unread).collect()
    }
}

fn module_finding(name: &str, recorded: &RuleRecord) -> Option<Finding> {
    let is_settled = if recorded.version > 0 { recorded.check_settled(name) } else { Ok(()) };
    match is_settled.and_then(|()| recorded.history(name)) {
        Err(why) => Some(Finding::warning("definition", format!("module {name:?} gives no serial"), why.to_string())),
        Ok(history) => {
            let noted = history.0.last().filter(|noted| noted.in_doubt)?;
            Some(Finding::unknown("format", definition::in_doubt(name, noted), definition::TO_END_THE_DOUBT))
        }
    }
}
