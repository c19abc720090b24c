//! Tells the log when a counter nears its end, and when two modules can print alike.

use jiff::ToSpan;
use jiff::civil::Date;

use super::aim::today;
use super::counter::{CounterState, first_time};
use crate::format::{Hazard, Spec};
use crate::store::Key;
use crate::tuning::NOTICE_DAYS;

/// Whether `last` is among the last tenth of the numbers from `first` to `end`, or beyond.
#[inline]
fn is_near(first: i64, last: i64, end: i64) -> bool {
    end - last <= (end - first).saturating_add(1) / 10
}

/// What a counter is about to reach.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum End {
    Max(i64),
    Width(i64),
    LastDay(Date),
}

impl End {
    /// `first` is the number with which the counter began.
    #[inline]
    pub(super) fn of_value(spec: &Spec, first: i64, last: i64) -> Option<End> {
        spec.max.filter(|max| is_near(first, last, *max)).map(End::Max)
    }

    #[inline]
    pub(super) fn of_serial(spec: &Spec, first: i64, last: i64) -> Option<End> {
        let width = || {
            let is_reached = |capacity: &i64| spec.max.is_none_or(|max| max > *capacity);
            spec.capacity.filter(|capacity| is_near(1, last, *capacity)).filter(is_reached).map(End::Width)
        };
        Self::of_value(spec, first, last).or_else(width)
    }

    #[inline]
    pub(super) fn of_calendar(spec: &Spec, now: i64) -> Option<End> {
        let is_near = |last: &Date| today(spec, now).is_ok_and(|day| day >= last.saturating_sub(NOTICE_DAYS.days()));
        spec.rules.valid_until.filter(is_near).map(End::LastDay)
    }

    /// Warns once in each process and period.
    pub(super) fn warn(self, counter: &CounterState, spec: &Spec) {
        let warned = match self {
            End::Max(_) => &counter.warned_of_max,
            End::Width(_) => &counter.warned_of_width,
            End::LastDay(_) => &counter.warned_of_date,
        };
        if first_time(warned) {
            self.log(&counter.key, spec);
        }
    }

    pub(super) fn log(self, key: &Key, spec: &Spec) {
        match self {
            End::Max(max) => {
                tracing::warn!(counter = %key, max, "90% of the numbers up to max are used; set a higher max in time");
            }
            End::LastDay(day) => {
                tracing::warn!(counter = %key, "its numbers are valid only until {day}; set a later valid_until in time");
            }
            End::Width(capacity) => {
                let way_out = if spec.rule.may_widen {
                    "widen {seq} in its format"
                } else {
                    "start a new module with different text"
                };
                tracing::warn!(counter = %key, capacity, "90% of the serial's width is used; {way_out}");
            }
        }
    }
}

pub(super) fn warn_of(Hazard { setting, message, way_out, .. }: &Hazard) {
    tracing::warn!(setting = ?setting, "{message}; {way_out}");
}
