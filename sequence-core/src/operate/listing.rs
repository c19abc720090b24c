//! Counters in the order of their names, for a person to read.
//!
//! A store's cursor only goes forward, may give a record twice, and may hold any name. So a listing has no cursor: it
//! reads a bounded part of the store from the start each time, sorts that, and pages through it by name.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use super::{Operator, Standing};
use crate::journal::HistoryQuery;
use crate::report::{LeaseStatus, Query, Status};
use crate::store::{Entry, Key, Kind};
use crate::{Result, tuning};

/// Which names a [`Listing`] has.
#[derive(Clone, Debug, Default)]
pub struct Names {
    /// Their start.
    pub prefix: String,
    /// Whether `prefix` is the whole name.
    pub is_whole: bool,
    /// The first name of the page.
    pub from: String,
}

impl Names {
    /// Whether `name` is one of them.
    pub fn holds(&self, name: &str) -> bool {
        if self.is_whole { name == self.prefix } else { name.starts_with(&self.prefix) }
    }
}

/// One page of names, with all their counters.
#[derive(Debug, Default)]
pub struct Listing {
    /// By name, kind and period.
    pub counters: Vec<Standing>,
    /// Snowflake's leases.
    pub leases: Vec<LeaseStatus>,
    /// The [`Names::from`] of the page before.
    pub previous: Option<String>,
    /// That of the page after.
    pub next: Option<String>,
    /// Whether the store is too large to be read to its end, so that counters may be missing.
    pub is_partial: bool,
}

impl Operator {
    pub(crate) async fn listing(self: Arc<Self>, names: Names) -> Result<Listing> {
        let (store, began) = (self.engine.store(), Instant::now());
        let now = store.now_millis().await?.unwrap_or_else(|| self.engine.clock.now_millis());
        let mut query = Query { prefix: names.prefix.clone(), limit: tuning::GENTLE_PAGE, ..Query::default() };
        let mut records = BTreeMap::new();
        for _ in 0..tuning::PAGES_TO_LIST {
            let page = store.scan(&query).await?;
            let wanted = page.entries.into_iter().filter(|entry| names.holds(entry.key.name()));
            records.extend(wanted.map(|entry| (entry.key.clone(), entry)));
            query.cursor = page.next;
            if query.cursor.is_none() || began.elapsed() > tuning::TIME_TO_LIST {
                break;
            }
        }
        let is_partial = query.cursor.is_some();
        // Whoever types a whole name wants its present counters, wherever a scan would come to them.
        if is_partial && !names.prefix.is_empty() {
            for kind in [Kind::Serial, Kind::Value, Kind::DailyValue] {
                records.extend(self.clone().current(kind, &names.prefix).await?);
            }
        }

        let (mut by_name, mut others) = (BTreeMap::<String, Vec<Entry>>::new(), Status::default());
        for (key, entry) in records {
            match key.kind().is_counter() {
                true => by_name.entry(key.name().to_owned()).or_default().push(entry),
                false => others.add(entry, now),
            }
        }
        let mut later = by_name.split_off(&names.from).into_iter();
        let entries = Vec::from_iter(later.by_ref().take(tuning::NAMES_ON_A_PAGE).flat_map(|(_, entries)| entries));
        let counters = entries.iter().map(|entry| (entry.key.kind(), entry.key.name().to_owned())).collect();
        let modules = self.modules(counters, Default::default()).await?;
        Ok(Listing {
            counters: entries.iter().map(|entry| self.standing(entry, &modules[entry.key.name()])).collect(),
            leases: others.leases,
            previous: by_name.into_keys().rev().take(tuning::NAMES_ON_A_PAGE).next_back(),
            next: later.next().map(|(name, _)| name),
            is_partial,
        })
    }

    async fn current(self: Arc<Self>, kind: Kind, name: &str) -> Result<Option<(Key, Entry)>> {
        let query = HistoryQuery { kind: Some(kind), ..HistoryQuery::default() };
        // A module whose rules can't be read has no present period.
        let Ok(account) = self.clone().account(name.to_owned(), query).await else { return Ok(None) };
        let Some(record) = self.engine.store().get(&account.key).await? else { return Ok(None) };
        let last = account.given.last.unwrap_or(record.high);
        Ok(Some((account.key.clone(), Entry { key: account.key, record, last })))
    }
}
