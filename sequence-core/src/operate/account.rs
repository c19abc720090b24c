//! Finds the counter that a serial or a history is about, and how far that has got.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use futures_util::future::try_join_all;

use super::Operator;
use crate::engine::{Follows, Order};
use crate::error::error;
use crate::format::{Calendar, Period, Spec};
use crate::journal::{Account, Given, HistoryQuery, Reading};
use crate::store::{CounterRecord, Entry, Key, Kind, Pages, RuleRecord, rule};
use crate::{Error, ErrorKind, Result};

impl Operator {
    /// Every way in which a module can have printed `serial`. With no `module`, each one that is known is tried.
    pub(crate) async fn readings(
        self: Arc<Self>,
        serial: String,
        module: Option<String>,
        names: super::Names,
    ) -> Result<Vec<Reading>> {
        let (store, mut readings) = (self.engine.store(), Vec::new());
        if let Some(module) = module {
            let recorded = self.step(rule::read(store, &module)).await?;
            return self.step(self.readings_in(&module, recorded.as_ref(), &serial)).await?;
        }
        let mut unused: BTreeSet<_> = self.sections.keys().filter(|key| names.holds(&self.sections[*key])).collect();
        let (mut pages, mut seen) = (Pages::of(store, &names.prefix, self.engine.timeout()), HashSet::new());
        while let Some(mut entries) = pages.next().await? {
            entries.retain(|entry| {
                entry.key.kind() == Kind::Rule && names.holds(entry.key.name()) && seen.insert(entry.key.clone())
            });
            entries.iter().for_each(|entry| _ = unused.remove(&entry.key.name().to_ascii_lowercase()));
            let read = async |Entry { key, record, .. }| {
                self.readings_in(key.name(), Some(&RuleRecord::read(record)), &serial).await
            };
            readings.extend(self.step(try_join_all(entries.into_iter().map(read))).await?.into_iter().flatten());
        }
        for module in unused.into_iter().map(|name| &self.sections[name]) {
            let recorded = self.step(rule::read(store, module)).await?;
            readings.extend(self.step(self.readings_in(module, recorded.as_ref(), &serial)).await?);
        }
        Ok(readings.concat())
    }

    /// The inner error says why the module can't have printed it.
    async fn readings_in(
        &self,
        module: &str,
        recorded: Option<&RuleRecord>,
        serial: &str,
    ) -> Result<Result<Vec<Reading>>> {
        let specs = match self.formats(module, recorded) {
            Ok(specs) => specs,
            Err(unreadable) => return Ok(Err(unreadable)),
        };
        let (mut readings, mut first_miss) = (Vec::new(), None::<Error>);
        for spec in specs {
            match spec.template.parse_with_time(module, serial) {
                Err(miss) => _ = first_miss.get_or_insert(miss),
                Ok((parsed, at)) => {
                    let account = self.account_of(Kind::Serial, module, spec.period(at), &spec, recorded).await?;
                    let (may_be_drawn, module) = (account.given.may_hold(parsed.number), module.to_owned());
                    let may_be_held = spec.prefetch;
                    let parse = Arc::new(move |text: &str| spec.template.parse(&module, text).ok());
                    readings.push(Reading {
                        key: account.key,
                        parsed,
                        may_be_drawn,
                        is_counted: true,
                        may_be_held,
                        parse,
                    });
                }
            }
        }
        Ok(first_miss.filter(|_| readings.is_empty()).map_or(Ok(readings), Err))
    }

    /// The rules with which the module may have printed, the newest first. There is at least one.
    fn formats(&self, module: &str, recorded: Option<&RuleRecord>) -> Result<Vec<Arc<Spec>>> {
        let own = self.engine.spec_for_reading(module).clone();
        let Some(recorded) = recorded.filter(|recorded| !recorded.history.is_empty()) else { return Ok(vec![own]) };
        let mut specs = self.engine.specs.versions(recorded.history(module)?)?.specs;
        // A note of a format lacks the rest of the rules.
        let is_noted = specs.iter().any(|noted| noted.rules.printing() == own.rules.printing());
        if recorded.version == 0 && (is_noted || self.engine.opener().configured.contains(module)) {
            specs.retain(|noted| noted.rules.printing() != own.rules.printing());
            specs.push(own);
        }
        specs.reverse();
        Ok(specs)
    }

    pub(crate) async fn account(self: Arc<Self>, name: String, query: HistoryQuery) -> Result<Account> {
        let (store, name) = (self.engine.store(), name.as_str());
        let recorded = rule::read(store, name).await?;
        let specs = self.formats(name, recorded.as_ref())?;
        let versions = recorded.as_ref().map(|it| it.versions(name, &self.engine.specs)).transpose()?.flatten();
        let follows = versions.as_ref().map_or(Follows::Settings(&specs[0]), Follows::Definition);
        let named = query.period.as_deref().map(|text| period_named(name, text)).transpose()?;
        let mut accounts = Vec::new();
        for kind in query.kind.map_or(vec![Kind::Serial, Kind::Value, Kind::DailyValue], |kind| vec![kind]) {
            let now = self.aim(&Order::of(kind, name, 1), follows)?;
            // An earlier release has noted no format of its series, but has recorded the calendar.
            let calendar = recorded.as_ref().filter(|it| kind == Kind::Serial && it.version == 0);
            let calendar = calendar.and_then(|recorded| Calendar::of_rule(recorded.code));
            let current = calendar.map_or(now.id.period, |calendar| calendar.period(now.at));
            let period = named.unwrap_or(current);
            let counts_in = |spec: &&Arc<Spec>| spec.rule.calendar.period_named(&period.to_string()).is_some();
            let spec = specs.iter().filter(|_| kind == Kind::Serial).find(counts_in);
            let account = self.account_of(kind, name, period, spec.unwrap_or(now.spec), recorded.as_ref()).await?;
            self.engine
                .limits()
                .check_not_pruned(&account.key)
                .map_err(|it| Error::new(ErrorKind::InvalidInput, it.to_string()))?;
            if account.given.last > Some(-1) {
                return Ok(account);
            }
            let is_its_own = spec.is_some() || period.is_like(current);
            accounts.extend(is_its_own.then_some(account));
        }
        accounts.into_iter().next().ok_or_else(|| no_period(name, query.period.as_deref().unwrap_or_default()))
    }

    async fn account_of(
        &self,
        kind: Kind,
        name: &str,
        period: Period,
        spec: &Spec,
        recorded: Option<&RuleRecord>,
    ) -> Result<Account> {
        // A definition may have changed within the period. It began with the first version that printed in it.
        let versions = recorded.map(|it| it.versions(name, &self.engine.specs)).transpose()?.flatten();
        let printed =
            versions.as_ref().filter(|_| kind == Kind::Serial).map(|it| it.printers_of(period)).unwrap_or_default();
        let step = if printed.iter().all(|other| other.step == spec.step) { spec.step } else { 1 };
        let spec = printed.first().map_or(spec, |first| first);
        let (key, start) = (Key::new(kind, name, &period.to_string()), spec.extent(kind == Kind::Serial).first);
        let (floor, span) = match kind {
            Kind::Serial => {
                let under_rule = recorded.filter(|it| it.version == 0 && it.code == spec.rule.code);
                (spec.floor(period).max(under_rule.map_or(-1, |it| it.floor_of(period))), spec.span(period))
            }
            _ => (start - 1, period.millis_in(&self.engine.specs.zone)),
        };
        let before = self.before(&key).await?;
        let has_ended = span.as_ref().is_some_and(|span| span.end <= self.engine.clock.now_millis());
        let limits = self.engine.limits();
        let margin = limits.margin(span.as_ref(), recorded.map(|it| it.notes).unwrap_or_default());
        let last = match before.state {
            // The backup lacks what was drawn after it.
            _ if limits.fenced.is_some() => None,
            // More may have been drawn than a blocked counter knows of.
            CounterRecord::Lost { .. } => None,
            _ if before.last.is_none() && recorded.is_some_and(RuleRecord::is_retired) => None,
            _ if before.last.is_none() && limits.check_not_pruned(&key).is_err() => None,
            // Redis alone drops past periods.
            _ if before.last.is_none() && has_ended && !self.engine.store().is_durable() => None,
            _ => before.last.or(Some(if margin > 0 { floor.saturating_add(margin) } else { -1 })),
        };
        Ok(Account { key, given: Given { floor, last, start, step }, span })
    }
}

fn period_named(name: &str, text: &str) -> Result<Period> {
    Period::parse(text.trim()).ok_or_else(|| no_period(name, text))
}

fn no_period(name: &str, text: &str) -> Error {
    error!(
        InvalidInput,
        "{text:?} is no period of {name:?}; give one as `status` shows it, or none for the current one"
    )
}
