//! What `doctor` learns by reading the store's records.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use crate::report::{Finding, Query};
use crate::setup::modules::Configured;
use crate::store::{CounterRecord, Entry, Key, Kind, RuleRecord, definition};
use crate::{ErrorKind, Result, Store, tuning};

/// How many blocked counters a finding names.
const NAMED: usize = 5;

#[derive(Default)]
pub(super) struct Survey {
    /// The spellings that have counted, for each configured module.
    spellings: BTreeMap<String, BTreeSet<String>>,
    /// The first few counters that have lost data, and how many there are.
    lost: BTreeSet<Key>,
    lost_count: usize,
    /// How many past periods are blocked since they may have gone on in another store.
    outdated: usize,
    /// The first few modules that are stopped, or whose format is in doubt.
    modules: Vec<Finding>,
    /// Why some records were not read, and the way out.
    unread: Option<(&'static str, &'static str)>,
}

impl Survey {
    pub(super) async fn of(store: &dyn Store, configured: &Configured, until: Instant) -> Result<Self> {
        let (mut survey, mut query) = (Self::default(), Query { limit: tuning::LARGEST_PAGE, ..Query::default() });
        loop {
            let page = match tokio::time::timeout_at(until.into(), store.scan(&query)).await {
                Ok(Err(error)) if error.kind() == ErrorKind::Unsupported => {
                    return Ok(Self { unread: Some(("can't list its records", "implement Store::scan")), ..survey });
                }
                Ok(page) => page?,
                Err(_) => break,
            };
            page.entries.into_iter().for_each(|entry| survey.add(entry, configured));
            query.cursor = page.next;
            if query.cursor.is_none() {
                return Ok(survey);
            }
            if Instant::now() >= until {
                break;
            }
        }
        Ok(Self {
            unread: Some(("is too large to read in time", "run `doctor` with a longer sequence.timeout")),
            ..survey
        })
    }

    fn add(&mut self, Entry { key, record, .. }: Entry, configured: &Configured) {
        if key.kind() == Kind::Rule && self.modules.len() < NAMED {
            self.modules.extend(module_finding(key.name(), &RuleRecord::read(record.clone())));
        }
        if key.kind() == Kind::Rule && configured.contains(key.name()) {
            self.spellings.entry(key.name().to_ascii_lowercase()).or_default().insert(key.name().to_owned());
        } else if key.kind().is_counter() && CounterRecord::is_outdated(&record) {
            self.outdated += 1;
        } else if key.kind().is_counter() && matches!(CounterRecord::read(Some(&record)), CounterRecord::Lost { .. }) {
            self.lost_count += 1;
            if self.lost.len() < NAMED {
                self.lost.insert(key);
            }
        }
    }

    pub(super) fn findings(self) -> impl Iterator<Item = Finding> {
        let two_spellings = self.spellings.into_values().filter(|names| names.len() > 1).map(|names| {
            let message = format!("{names:?} share their settings and count apart, so they can print the same serial");
            Finding::danger("spelling", message, "have every caller use one of them, and `raise` it above the others")
        });
        let lost = (self.lost_count > 0).then(|| {
            let mut names = Vec::from_iter(self.lost.iter().map(Key::to_string));
            names.extend((self.lost_count > NAMED).then(|| format!("{} more", self.lost_count - NAMED)));
            Finding::danger(
                "blocked",
                format!("the store has lost data of {}; other counters may have lost data unnoticed", names.join(", ")),
                "compare every counter with the highest number in your own data, and `raise` it to that",
            )
        });
        let outdated = (self.outdated > 0).then(|| {
            let message = format!("{} past periods may have gone on in another store, and are blocked", self.outdated);
            Finding::warning("outdated", message, "`raise` those that you still draw for; `status` lists them")
        });
        let unread = self.unread.map(|(why, fix)| {
            let message = format!("can't tell whether a counter has lost data or has two spellings: the store {why}");
            Finding::unknown("records", message, fix)
        });
        two_spellings.chain(lost).chain(outdated).chain(self.modules).chain(unread)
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
