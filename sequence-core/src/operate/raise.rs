//! Raises one counter. It runs on the background thread.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use jiff::civil::Date;

use super::Operator;
use super::caution;
use super::lift::Lift;
use super::rule_change::RuleChange;
use crate::engine::{Aim, CounterState, Follows, Order, first_time};
use crate::error::error;
use crate::format::{Extent, Period, Reach, Spec, Versions, wall_time};
use crate::journal::{Event, Line};
use crate::store::gaps::{self, Cause};
use crate::store::{CounterRecord, Draw, Key, Kind, Limits, Record, rule, spelling};
use crate::{Raised, Result, Target, deadline};

/// A counter before a raise.
#[derive(Clone, Copy)]
pub(super) struct Before {
    pub(super) state: CounterRecord,
    /// The last number handed out, which may lie within a block. `None` if the counter is new.
    pub(super) last: Option<i64>,
    /// Whether `Gapless` drew its last number. Under an earlier release, nothing else shows that.
    pub(super) is_gapless: bool,
}

pub(super) struct Missed {
    pub(super) floor: i64,
    /// How far above its floor it starts, since a backup may have missed it.
    pub(super) margin: i64,
    is_gapless: bool,
    pub(super) highest_pruned: i64,
}

/// What this process holds of the counters that are being raised.
pub(super) type Held = HashMap<Key, Vec<Arc<CounterState>>>;

impl Operator {
    /// `series` has the rules of a module made at run time.
    pub(crate) async fn raise(self: Arc<Self>, series: Option<Arc<Spec>>, target: Target, number: i64) -> Result<i64> {
        let name = target.name.as_str();
        let (store, timeout) = (self.engine.store(), self.engine.timeout());
        let mut until = deadline::after(timeout);
        let read = async { tokio::try_join!(self.engine.opener().identity.read(store), rule::read(store, name)) };
        let (identity, found) = deadline::until(until, timeout, read).await?;
        found.iter().try_for_each(|found| found.check_not_retired(name))?;
        let versions = self.definition_in(name, found.as_ref())?;
        let order = Order { series: series.as_ref(), date: target.date, ..Order::of(target.kind, name, 1) };
        let aim = self.aim(&order, self.engine.follows(&order, versions.as_ref())?)?;
        let (spec, period) = (aim.spec, aim.id.period);
        let mut extent = spec.extent(target.kind == Kind::Serial);
        check_limit(&target, extent, number)?;
        identity.limits.check_not_pruned(&aim.id.key())?;
        let changes_rule = target.kind == Kind::Serial && target.change_rule;
        let enter = async |detail| self.enter(Line::of(Event::Raise, &aim.id.key()), detail).await;
        if changes_rule {
            let now = wall_time(&spec.zone, self.engine.clock.now_millis())?;
            identity.check_no_import()?;
            let was_restored = identity.limits.margin(None, found.as_ref().map(|it| it.notes).unwrap_or_default()) > 0;
            let lacks_periods = identity.lacks_periods || !store.is_durable() || was_restored;
            enter(format!("to {number}, under the rule `{}`", spec.rule)).await?;
            RuleChange { store, timeout, module: name, to: spec, now, issued: number, lacks_periods }.run().await?;
            until = deadline::after(timeout);
        }
        let raise = async {
            // Before anything is written. Only another rule can refuse the raise after this.
            if !changes_rule {
                aim.floor_under(found.as_ref())?;
                enter(format!("to {number}")).await?;
            }
            let mut recorded = None;
            if let Some(versions) = &versions {
                if let Some(reach) = reach_of_raise(&aim, versions, number) {
                    self.engine.widen(name, spec.version, reach).await?;
                }
            } else if target.kind == Kind::Serial {
                let module = self.engine.opener().read_module(store, name).await?;
                let rules_are_given =
                    series.is_some() || target.change_rule || self.engine.opener().configured.contains(name);
                if !rules_are_given {
                    extent = self.serial_extent(name, module.rule());
                }
                if !module.has_counted() && series.is_none() {
                    self.check_first_spelling(name)?;
                }
                // Else it may be a series whose rules only its program knows. Recording the defaults would lock that out.
                if module.has_counted() || rules_are_given {
                    let found = module.record(store, spec.rule.first_record()).await?;
                    recorded =
                        Some(if module.has_counted() { rule::confirm(store, name, &found).await? } else { found });
                } else {
                    self.warn_of_guess(name, period);
                }
            }
            let floor = aim.floor_under(recorded.as_ref())?;
            let lift = Lift::new(aim.id.key(), number.max(floor), extent).under(spec, recorded.as_ref());
            let mut before = self.before(&lift.key).await?;
            let lift = self.above_margin(&lift, before, identity.limits).await?;
            if before.last.is_none() && target.date.is_none() {
                // It may have counted where `get` does not look, as in Java's keys.
                before.last = self.last_by_peeking(&lift.key).await.filter(|last| *last >= 0);
            }
            let raised = self.lift(&lift, before, &self.held(HashSet::from([&lift.key]))).await?;
            if let Some(caution) = &raised.caution {
                tracing::warn!("{caution}");
            }
            // A blocked counter has issued more than it knows of, so raising it makes no gap.
            if (lift.is_gapless || before.is_gapless) && !matches!(before.state, CounterRecord::Lost { .. }) {
                warn_of_gap(&lift, &raised);
            }
            tracing::info!(counter = %lift.key, stands = raised.stands_at, "raised");
            Ok(raised.stands_at)
        };
        let stands_at = deadline::until(until, timeout, raise).await?;
        self.enter_gaps().await;
        Ok(stands_at)
    }

    /// For a module that has not counted, whose spelling a raise would settle for good.
    pub(super) fn check_first_spelling(&self, module: &str) -> Result<()> {
        let section = self.sections.get(&module.to_ascii_lowercase());
        section.map_or(Ok(()), |section| spelling::check_against_section(module, section))
    }

    /// For a module with no settings and no recorded rule. If it is a series, it may count in another period.
    pub(super) fn warn_of_guess(&self, module: &str, period: Period) {
        if first_time(&self.warned_of_guess) {
            let key = Key::new(Kind::Serial, module, &period.to_string());
            tracing::warn!(
                "module {module:?} has no settings and has not counted here, so the defaults choose the counter: {key}; \
                 if it, or another like it, resets otherwise, it would repeat: give it a section under sequence.modules, \
                 use Series::raise, or import with its `period` and `reset`"
            );
        }
    }

    pub(super) fn aim<'a>(&self, order: &Order<'a>, follows: Follows<'a>) -> Result<Aim<'a>> {
        order.aim_at_counter(follows, &self.engine.specs.zone, self.engine.clock.now_millis())
    }

    pub(super) async fn before(&self, key: &Key) -> Result<Before> {
        let record = self.engine.store().get(key).await?;
        let state = CounterRecord::read(record.as_ref());
        let is_gapless = record.as_ref().is_some_and(CounterRecord::is_gapless);
        let last = match record {
            // A cache owns a block of it, and alone knows how far that is used.
            Some(Record { owner: 1.., high, .. }) => Some(self.last_by_peeking(key).await.unwrap_or(high)),
            record => record.map(|_| state.highest_in_use()),
        };
        Ok(Before { state, last, is_gapless })
    }

    /// A counter that a backup may have missed has no record, and yet stands at the margin. No raise may lower it.
    pub(super) async fn above_margin(&self, lift: &Lift, before: Before, limits: Limits) -> Result<Lift> {
        if before.last.is_some() || lift.is_gapless || !limits.are_set() {
            return Ok(lift.clone());
        }
        let missed = self.missed(&lift.key, limits).await?;
        let at_least = missed.floor.max(lift.extent.first - 1).saturating_add(missed.margin);
        let number = if missed.margin == 0 || missed.is_gapless { lift.number } else { lift.number.max(at_least) };
        Ok(Lift { number, margin: lift.margin + (number - lift.number), ..lift.clone() })
    }

    /// What is known of a counter that has no record.
    pub(super) async fn missed(&self, key: &Key, limits: Limits) -> Result<Missed> {
        let (name, period) = (key.name(), Period::parse(key.period()).unwrap_or(Period::FOREVER));
        let recorded = rule::read(self.engine.store(), name).await?;
        let (notes, was_gapless) = recorded.as_ref().map(|it| (it.notes, it.gapless)).unwrap_or_default();
        let versions = recorded.map(|it| it.versions(name, &self.engine.specs)).transpose()?.flatten();
        let spec = versions.as_ref().map_or_else(|| self.engine.spec_for_reading(name), Versions::newest);
        let is_serial = key.kind() == Kind::Serial;
        Ok(Missed {
            floor: if is_serial { spec.floor(period) } else { spec.extent(false).first - 1 },
            margin: limits.margin(spec.span(period).as_ref(), notes),
            is_gapless: is_serial && (spec.gapless || was_gapless),
            highest_pruned: notes.highest_pruned(),
        })
    }

    async fn last_by_peeking(&self, key: &Key) -> Option<i64> {
        let draw = Draw { floor: -1, deadline: deadline::after(self.engine.timeout()), ..Draw::new(key.clone(), 1) };
        self.engine.store().peek(&draw).await.ok().map(|next| next - 1)
    }

    pub(super) fn held(&self, keys: HashSet<&Key>) -> Held {
        let mut held = Held::new();
        for counter in [self.engine.values.of_keys(&keys), self.engine.dated.of_keys(&keys)].concat() {
            held.entry(counter.key.clone()).or_default().push(counter);
        }
        held
    }

    pub(super) async fn lift(&self, lift: &Lift, before: Before, held: &Held) -> Result<Raised> {
        let Lift { key, number, extent, .. } = lift;
        let counters = held.get(key).map_or(&[][..], Vec::as_slice);
        // Below what this process has seen, its next draw would only sound the alarm again.
        let seen = counters.iter().filter_map(|counter| counter.seen()).max().unwrap_or(-1);
        let stands_at = self.engine.store().raise(key, seen.max(*number)).await?;
        for counter in counters {
            counter.give_up_prefetched(Some(*number), Cause::Raise);
            counter.warned_of_loss.store(false, Relaxed);
        }
        // If it stands higher, others have drawn meanwhile, or the store counts in a place that `get` does not show.
        let is_ours = stands_at == *number;
        let stood = before.last.unwrap_or(-1).max(seen).max(extent.first - 1);
        if is_ours && stood < *number {
            gaps::skipped(key, stood + 1..=*number, Cause::Raise);
        }
        // A blocked counter has handed out more than it knows of, and so has the store that an export comes from.
        if is_ours && stood.max(lift.issued_elsewhere) < *number && !matches!(before.state, CounterRecord::Lost { .. })
        {
            self.note_gap(key, stood.max(lift.issued_elsewhere) + 1..=*number);
        }
        Ok(Raised { stands_at, ..self.foresee(lift, before) })
    }

    /// What [`lift`](Self::lift) would answer.
    pub(super) fn foresee(&self, lift: &Lift, Before { state, last, is_gapless }: Before) -> Raised {
        match (state, last) {
            (CounterRecord::Open { .. }, Some(last)) if last >= lift.number => Raised::unchanged(&lift.key, last),
            _ => Raised {
                caution: self.caution(&Lift { is_gapless: lift.is_gapless || is_gapless, ..lift.clone() }, last),
                ..Raised::moved(&lift.key, last, lift.number.max(last.unwrap_or(-1)))
            },
        }
    }

    pub(super) fn caution(&self, lift: &Lift, from: Option<i64>) -> Option<String> {
        let today =
            wall_time(&self.engine.specs.zone, self.engine.clock.now_millis()).map_or(Date::ZERO, |now| now.date());
        caution::of(lift, from, today)
    }
}

/// A raise says that the numbers up to its own have been printed, on any day of the period so far.
pub(super) fn reach_of_raise(aim: &Aim<'_>, versions: &Versions, number: i64) -> Option<Reach> {
    let from = aim.id.period.bounds().map_or(aim.at.date(), |(start, _)| start.date());
    aim.reach(versions, number).map(|reach| Reach { from, ..reach })
}

pub(super) fn check_limit(Target { kind, name, .. }: &Target, Extent { limit, .. }: Extent, number: i64) -> Result<()> {
    if *kind == Kind::Serial && number > limit {
        return Err(error!(InvalidInput, "module {name:?} ends at {limit}; raise it to that at most"));
    }
    Ok(())
}

/// Says which numbers of a gapless module a raise has passed over.
pub(super) fn warn_of_gap(Lift { key, number, extent, .. }: &Lift, raised: &Raised) {
    let stood = raised.from.unwrap_or(-1).max(extent.first - 1);
    if raised.stands_at > stood && raised.stands_at == *number {
        let first = stood + 1;
        tracing::warn!(
            "{key} is gapless, and this raise makes a gap: the numbers {first} to {number} will never be drawn. \
             Unless they were issued elsewhere, record why"
        );
    }
}
