//! Plans a definition's next version, and refuses one that could print an earlier serial. It writes nothing.

use std::ops::Range;

use futures_util::future::try_join_all;
use jiff::ToSpan;
use jiff::civil::Date;

use super::raise::{check_limit, reach_of_raise};
use super::{Change, Operator};
use crate::engine::{Follows, Order, today};
use crate::error::error;
use crate::format::{Cut, DAYS, History, Overlap, Period, Reach, Spec, Version, Versions};
use crate::store::{CounterRecord, Draw, Identity, Key, Kind, Notes, Pages, RuleRecord};
use crate::{Error, Reset, Result, Rules, Target, deadline, tuning};

const MAX_VERSIONS: u32 = 50;
/// MySQL's label holds 4,096 bytes. The rest is for the reach and the cut that the newest version has yet to get.
const MAX_BYTES: usize = 3800;
/// More counters than this are not closed in one change.
const MAX_CLOSED: usize = 20_000;

pub(super) struct Planned {
    pub(super) record: RuleRecord,
    pub(super) versions: Versions,
    /// The last number that the module has given in the present period.
    pub(super) stood: Option<i64>,
}

/// What a cut's floor does to the count.
enum Jump {
    To(i64),
    /// With the cause.
    Unknown(String),
}

fn cannot_change(name: &str, why: String) -> Error {
    error!(InvalidInput, "the reset of module {name:?} can't change so: {why}")
}

impl Operator {
    pub(super) async fn plan_version(
        &self,
        name: &str,
        change: &Change,
        spec: Spec,
        recorded: Option<&RuleRecord>,
        current: Option<Versions>,
        identity: &Identity,
    ) -> Result<Planned> {
        let (specs, now) = (&self.engine.specs, self.engine.clock.now_millis());
        let may_forget = identity.lacks_periods || !self.engine.store().is_durable();
        let (mut history, mut is_gapless) = (History::default(), recorded.is_some_and(|recorded| recorded.gapless));
        match current {
            Some(current) => history = current.history,
            None => is_gapless |= self.add_the_past(&mut history, name, &spec, recorded, may_forget).await?,
        }
        let before = if history.0.is_empty() { None } else { Some(specs.versions(history.clone())?) };
        let version = recorded.map_or(0, |recorded| recorded.version) + 1;
        history.0.push(Version::new(version, spec.rules.clone()));
        let is_new = recorded.is_none() && change.continue_after.is_some() && identity.limits.are_set();
        let notes = recorded.map_or(Notes { new: is_new.then_some(now), ..Notes::default() }, |it| it.notes);
        let record = |history: &History, changing| RuleRecord {
            notes,
            changing,
            version,
            gapless: is_gapless,
            history: history.text(),
            ..spec.rule.first_record()
        };
        if version > MAX_VERSIONS || record(&history, false).record().label.len() > MAX_BYTES {
            return Err(error!(
                InvalidInput,
                "a module keeps at most {MAX_VERSIONS} versions, in {MAX_BYTES} bytes, and {name:?} has no room for \
                 this one; start a new module with different text"
            ));
        }
        let (mut versions, mut stood, mut carried) = (specs.versions(history)?, None, None);
        if let Some(before) = &before {
            let days = [today(before.newest(), now)?, today(&spec, now)?];
            let today = days[0].min(days[1])..days[0].max(days[1]).saturating_add(1.day());
            let (module, days, earlier) = (name.to_owned(), today.clone(), before.clone());
            let checked = tokio::task::spawn_blocking(move || keep_clear(&module, &earlier, versions, days));
            let without_floor;
            (versions, without_floor) =
                checked.await.map_err(|cause| error!(Unexpected, "the check of the format failed: {cause}"))??;
            stood = self.stands_at(name, Follows::Definition(before), change).await?;
            let goes_on_after = stood.max(change.continue_after);
            match (self.raise_floor(name, &mut versions, today, goes_on_after, may_forget).await?, without_floor) {
                (None, _) => {}
                (Some(_), Some(cut)) => (versions.history.newest_mut().cut, carried) = (Some(cut), stood),
                (Some(Jump::Unknown(why)), None) => return Err(cannot_change(name, why)),
                (Some(Jump::To(next)), None) if spec.gapless => {
                    let why = format!(
                        "it is gapless, and a period would have to jump to {next} to repeat nothing; change the text \
                         of its format too, or wait until its period has ended"
                    );
                    return Err(cannot_change(name, why));
                }
                (Some(Jump::To(_)), None) => {}
            }
        }
        let mut versions = specs.versions(versions.history)?;
        let aim = self.aim(&Order::of(Kind::Serial, name, 1), Follows::Definition(&versions))?;
        let aim_period = aim.id.period.to_string();
        if let Some(number) = change.continue_after {
            check_limit(&Target::serial(name), aim.spec.extent(true), number)?;
            let (reach, raise) = (reach_of_raise(&aim, &versions, number), (aim_period.clone(), number));
            let newest = versions.history.newest_mut();
            (newest.reach, newest.raise) = (reach, Some(raise));
        }
        let newest = versions.history.newest_mut();
        if carried > change.continue_after {
            newest.raise = carried.map(|number| (aim_period, number));
        }
        // Processes that follow their settings have no reach, so they must be told before the definition draws.
        let must_wait = newest.cut.is_some() || newest.raise.is_some() || version == 1 && before.is_some();
        Ok(Planned { record: record(&versions.history, must_wait), versions, stood })
    }

    /// The last number that the module has given in its present period, if any.
    pub(super) async fn stands_at(&self, name: &str, follows: Follows<'_>, change: &Change) -> Result<Option<i64>> {
        let aim = self.aim(&Order::of(Kind::Serial, name, 1), follows)?;
        let last = self.step(self.last_given(&aim.id.key(), change.continue_after.is_some())).await?;
        Ok(Some(last.max(aim.spec.floor_left_by_cut(aim.id.period))).filter(|last| *last >= 0))
    }

    /// -1 for none. A counter that has lost data is refused, unless it `is_to_be_raised`.
    async fn last_given(&self, key: &Key, is_to_be_raised: bool) -> Result<i64> {
        let store = self.engine.store();
        let may_adopt = self.engine.opener().configured.is_trusted(key.name());
        let deadline = deadline::after(self.engine.timeout());
        match CounterRecord::read(store.get(key).await?.as_ref()) {
            CounterRecord::Closed { high } | CounterRecord::Open { high: high @ i64::MAX } => Ok(high),
            lost @ CounterRecord::Lost { .. } if is_to_be_raised => Ok(lost.highest_in_use()),
            _ => {
                let last = store.peek(&Draw { floor: -1, may_adopt, deadline, ..Draw::new(key.clone(), 1) }).await? - 1;
                if last >= 0 || is_to_be_raised { Ok(last) } else { self.last_without_a_record(key).await }
            }
        }
    }

    /// How far a counter may have got whose record has been pruned, or was missed by a backup. -1 for neither.
    async fn last_without_a_record(&self, key: &Key) -> Result<i64> {
        let limits = self.engine.limits();
        if !limits.are_set() {
            return Ok(-1);
        }
        let missed = self.missed(key, limits).await?;
        Ok(match missed.margin {
            _ if limits.check_not_pruned(key).is_err() => missed.highest_pruned,
            0 => -1,
            margin => missed.floor.saturating_add(margin),
        })
    }

    /// Gives a new cut the floor that the counters to be closed have reached so far. `stood` is where the count stands.
    /// Answers whether that floor makes it jump.
    async fn raise_floor(
        &self,
        name: &str,
        versions: &mut Versions,
        today: Range<Date>,
        stood: Option<i64>,
        may_forget: bool,
    ) -> Result<Option<Jump>> {
        let (keys, spec) = (keys_to_close(name, versions), versions.newest().clone());
        let Some(cut) = &mut versions.history.newest_mut().cut else { return Ok(None) };
        if keys.len() > MAX_CLOSED {
            return Err(cannot_change(
                name,
                format!("it has printed dates more than {MAX_CLOSED} periods ahead; start a new module"),
            ));
        }
        for keys in keys.chunks(tuning::FULL_REQUEST) {
            let lasts = self.step(try_join_all(keys.iter().map(|key| self.last_given(key, false)))).await?;
            for (key, last) in keys.iter().zip(lasts) {
                if may_forget && last < 0 && days_of(key).is_some_and(|days| days.end <= today.start) {
                    let period = key.period();
                    let why = format!("the store no longer knows how far {period} got; change the text too");
                    return Ok(Some(Jump::Unknown(why)));
                }
                cut.floor = cut.floor.max(last);
            }
        }
        let goes_on_after = stood.unwrap_or(-1).max(spec.start.unwrap_or(1) - 1);
        let floors_later_periods = cut.until > spec.days_of_period(today.start).end;
        let jumps = cut.floor > goes_on_after || floors_later_periods && cut.floor >= spec.start.unwrap_or(1);
        Ok(jumps.then_some(Jump::To(cut.floor.saturating_add(1))))
    }

    /// Adds what a module has printed without a definition. Answers whether `Gapless` has drawn from it.
    ///
    /// Processes go on with their settings for some seconds, and record no reach. So each format gets the whole of
    /// every period that has a counter, and ten times the highest number.
    async fn add_the_past(
        &self,
        history: &mut History,
        name: &str,
        new: &Spec,
        recorded: Option<&RuleRecord>,
        may_forget: bool,
    ) -> Result<bool> {
        let (store, now, own) =
            (self.engine.store(), self.engine.clock.now_millis(), self.engine.spec_for_reading(name));
        // It may have been raised, or have counted in Java's keys, with no rule recorded.
        let present = Key::new(Kind::Serial, name, &own.period(own.time_shown_at(now)?).to_string());
        let mut highest = self.step(self.last_given(&present, true)).await?;
        if recorded.is_none() && highest < 0 {
            return Ok(false);
        }
        let recorded = &recorded.cloned().unwrap_or_else(|| own.rule.first_record());
        *history = recorded.history(name)?;
        let in_use = self.take_format_in_use(history, name, new, recorded)?;
        let old = self.engine.specs.alone(&Rules { time_zone: new.rules.time_zone.clone(), ..in_use.rules.clone() })?;
        history.0.push(Version { cut: recorded.cut_left_by_raise(), ..in_use });

        let (mut counters, mut pages) = (Vec::new(), Pages::of(store, name, self.engine.timeout()));
        while let Some(entries) = pages.next().await? {
            let own = entries.into_iter().filter(|entry| entry.key.kind() == Kind::Serial && entry.key.name() == name);
            counters.extend(own.map(|entry| (entry.key, entry.record)));
        }
        let (today, is_listed) = (today(&old, now)?, !counters.is_empty());
        if !is_listed {
            let ahead = if old.reset == Reset::Hourly { 2.days() } else { 367.days() };
            let keys = keys_of(name, &old, today - 1.day()..today.saturating_add(ahead));
            let records = self.step(try_join_all(keys.iter().map(|key| store.get(key)))).await?;
            counters.extend(keys.into_iter().zip(records).filter_map(|(key, record)| Some((key, record?))));
        }
        let mut days = match old.reset {
            Reset::Never => DAYS.start..recorded.overlaps_until_day().max(today.saturating_add(2.days())),
            _ => old.days_of_period(today).start..old.days_of_period(today_soon(&old, now)?).end,
        };
        for (key, record) in &counters {
            highest = highest.max(CounterRecord::read(Some(record)).highest_in_use());
            days = days_of(key).map_or(days.clone(), |it| days.start.min(it.start)..days.end.max(it.end));
        }
        highest =
            highest.max(recorded.notes.highest_pruned()).max(self.step(self.last_without_a_record(&present)).await?);
        let from = if is_listed && !may_forget && !self.engine.limits().are_set() { days.start } else { DAYS.start };
        let reach = Reach { from, until: days.end.min(DAYS.end), ..Reach::of(today, highest.saturating_mul(10)) };
        let before_raise = Reach { from, until: recorded.overlaps_until_day(), highest: recorded.floor };
        for noted in &mut history.0 {
            let has_these_periods = self.engine.specs.alone(&noted.rules)?.has_periods_of(&old);
            noted.reach = Some(if has_these_periods { reach } else { before_raise });
        }
        Ok(counters.iter().any(|(_, record)| CounterRecord::is_gapless(record)))
    }

    /// Takes from the `notes` the one with which the module prints now. It goes on with the days that a cut leaves it.
    fn take_format_in_use(
        &self,
        notes: &mut History,
        name: &str,
        new: &Spec,
        recorded: &RuleRecord,
    ) -> Result<Version> {
        let (own, fits) = (&**self.engine.spec_for_reading(name), |spec: &Spec| spec.rule.code == recorded.code);
        let is_series = recorded.series.is_some() && !self.engine.opener().configured.contains(name);
        let place_of_own = notes.0.iter().position(|noted| noted.rules.printing() == own.rules.printing());
        if let Some(place) = place_of_own.filter(|_| fits(own) && !is_series) {
            return Ok(Version { rules: own.rules.clone(), ..notes.0.remove(place) });
        }
        if let Some(place) =
            notes.0.iter().rposition(|noted| self.engine.specs.alone(&noted.rules).is_ok_and(|it| fits(&it)))
        {
            return Ok(notes.0.remove(place));
        }
        if notes.0.last().is_some_and(|noted| noted.rules.scramble == Some(true)) {
            return Err(error!(
                Config,
                "module {name:?} was scrambled with another sequence.scramble_key; restore that"
            ));
        }
        let guess = (if is_series { [new, own] } else { [own, new] }).into_iter().find(|spec| fits(spec));
        guess.map(|spec| Version::new(0, spec.rules.clone())).ok_or_else(|| {
            error!(
                InvalidInput,
                "module {name:?} counts under `{}`, and the store has no note of its format; define it first with the \
                 rules that it has now, and then change them",
                recorded.label
            )
        })
    }
}

/// The day on which a process that has yet to hear of the definition may draw.
fn today_soon(spec: &Spec, now: i64) -> Result<Date> {
    today(spec, now.saturating_add(60_000))
}

/// Checks the newest version against those before it. If its periods are new, it gets the first cut that is safe.
/// Where its text is so new that it needs no floor, the same cut without one is answered too.
fn keep_clear(
    name: &str,
    before: &Versions,
    mut versions: Versions,
    today: Range<Date>,
) -> Result<(Versions, Option<Cut>)> {
    let (old, new) = (&versions.specs[versions.specs.len() - 2], versions.newest());
    let has_printed = versions.history.0.iter().any(|version| version.reach.is_some());
    // With its key forgotten, a later version could not be told from it.
    if has_printed && old.rules.scramble == Some(true) && new.rules.scramble != Some(true) {
        return Err(error!(
            InvalidInput,
            "module {name:?} is scrambled for good; keep `scramble`, or start a new module"
        ));
    }
    let is_new = !new.has_periods_of(old);
    let cuts = if is_new { versions.possible_cuts(today).into_iter().map(Some).collect() } else { vec![None] };
    let mut refusal = None;
    for cut in cuts {
        versions.history.newest_mut().cut = cut;
        // Each change of a definition was checked for all days, and a change of settings was not.
        let kept =
            cut.filter(|_| before.newest().version == 0).map(|cut| before.overlap(name, DAYS.start..cut.since, -1));
        match kept.filter(|kept| *kept != Overlap::No).unwrap_or_else(|| versions.overlap(name, DAYS, -1)) {
            Overlap::No => {
                let mut without_floor = versions.clone();
                without_floor.history.newest_mut().cut = cut
                    .map(|cut| Cut { until: versions.newest().days_of_period(cut.from).start.max(DAYS.start), ..cut });
                let is_clear = cut.is_some() && without_floor.overlap(name, DAYS, -1) == Overlap::No;
                return Ok((versions, is_clear.then(|| without_floor.history.last_cut())));
            }
            Overlap::Yes(serial) => refusal = Some(serial),
            Overlap::CantTell => {}
        }
    }
    Err(could_repeat(name, versions.newest(), refusal))
}

fn could_repeat(name: &str, spec: &Spec, serial: Option<String>) -> Error {
    let format = spec.rules.format.as_deref().unwrap_or_default();
    let fault = match serial {
        Some(serial) => format!("could print {serial:?}, which an earlier version of module {name:?} can print too"),
        None => format!("can't be shown to keep clear of the serials that module {name:?} has printed"),
    };
    error!(
        InvalidInput,
        "with these rules, the format {format:?} {fault}; give the format text that no earlier one has, such as \
         another letter at its start, or after a {{prefix}} format, at its end"
    )
}

/// The old counters that the newest version's cut closes: all that may have been drawn from, or still may.
pub(super) fn keys_to_close(name: &str, versions: &Versions) -> Vec<Key> {
    let [.., old, _] = &versions.specs[..] else { return Vec::new() };
    days_to_move(versions).map_or_else(Vec::new, |days| keys_of(name, old, days))
}

/// The new counters that an earlier change may have closed.
pub(super) fn keys_to_open(name: &str, versions: &Versions) -> Vec<Key> {
    let ([earlier @ .., new], Some(days)) = (&versions.specs[..], days_to_move(versions)) else { return Vec::new() };
    let cut = versions.history.last_cut();
    let had_these_periods = earlier.iter().any(|spec| spec.has_periods_of(new));
    // `raise` may have closed the present one, with no version to show for it.
    let from = if had_these_periods { cut.from } else { cut.from.max(cut.until - 3.days()) };
    keys_of(name, new, from..days.end.max(cut.until))
}

fn days_to_move(versions: &Versions) -> Option<Range<Date>> {
    let (newest, earlier) = versions.history.0.split_last()?;
    Some(newest.cut?.since..earlier.iter().filter_map(|version| Some(version.reach?.until)).max()?)
}

fn keys_of(name: &str, spec: &Spec, days: Range<Date>) -> Vec<Key> {
    let first = Some(spec.period(days.start.into())).filter(|_| !days.is_empty());
    let next =
        |period: &Period| period.bounds().filter(|(_, end)| end.date() < days.end).map(|(_, end)| spec.period(end));
    let periods = std::iter::successors(first, next).take(MAX_CLOSED + 1);
    periods.map(|period| Key::new(Kind::Serial, name, &period.to_string())).collect()
}

/// `None` if the counter's period never ends.
pub(super) fn days_of(key: &Key) -> Option<Range<Date>> {
    let (start, end) = Period::parse(key.period())?.bounds()?;
    Some(start.date()..end.date().max(start.date().saturating_add(1.day())))
}
