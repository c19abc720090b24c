//! What the four fields of a [`Record`] mean for each kind. The encodings are a stored format.

use jiff::civil::Date;

use super::key::Record;

const LOST: i64 = -1;
const CLOSED: i64 = -2;
/// In a rule's label, between the rule and the note of a series.
const SERIES: &str = "; series ";
/// In a rule's label, after the rule. Earlier releases take it for part of the rule's text, and keep it.
const GAPLESS_RULE: &str = "; gapless";
/// In a rule's label, before that: its [`Notes`].
const NOTES: &str = "; notes";
/// The code of the one record that a retired module keeps. No calendar has it.
const RETIRED: i64 = 499_999;
/// In a rule's label, after those: the [`History`](crate::format::History) of a module that has no definition…
const FORMATS: &str = "; formats ";
/// …or of one that has, after the number of its version.
const DEFINITION: &str = "; definition ";
/// Added to the code of a defined module. No calendar has such a code, so earlier releases refuse the module.
const DEFINED: i64 = 500_000;
/// Begins the label of a counter from which `Gapless` has drawn.
const GAPLESS: &str = "gapless";
/// The label of a lost counter that may have gone on in another store.
const OUTDATED: &str = "outdated";

/// The record of a serial, value or daily value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum CounterRecord {
    /// Numbers up to `high` may be in use. A counter with no record stands at -1.
    Open { high: i64 },
    /// The record stood at `high` when a process had already been given `issued`.
    Lost { issued: i64, high: i64 },
    /// The module now counts under another reset rule.
    Closed { high: i64 },
    /// Blocked for a reason that only a newer release knows.
    Unknown { high: i64 },
}

impl CounterRecord {
    pub(crate) fn read(record: Option<&Record>) -> Self {
        let Some(&Record { owner, base, high, .. }) = record else { return Self::Open { high: -1 } };
        match owner {
            0.. => Self::Open { high },
            LOST => Self::Lost { issued: base, high },
            CLOSED => Self::Closed { high },
            _ => Self::Unknown { high },
        }
    }

    pub(crate) fn highest_in_use(self) -> i64 {
        match self {
            Self::Lost { issued, high } => issued.max(high),
            Self::Open { high } | Self::Closed { high } | Self::Unknown { high } => high,
        }
    }

    /// An open counter of which no cache owns a block.
    pub(crate) fn at(high: i64) -> Record {
        Record::new(0, 0, high, "")
    }

    pub(crate) fn lost(issued: i64, high: i64) -> Record {
        Record::new(LOST, issued, high, "")
    }

    pub(crate) fn outdated(high: i64) -> Record {
        Record::new(LOST, high, high, OUTDATED)
    }

    pub(crate) fn is_outdated(record: &Record) -> bool {
        record.owner == LOST && record.label == OUTDATED
    }

    pub(crate) fn is_gapless(record: &Record) -> bool {
        record.label.starts_with(GAPLESS)
    }

    /// A gapless counter's record without the mark that spares it the checks of opening.
    pub(crate) fn unmarked(record: &Record) -> Option<Record> {
        record.label.strip_prefix(GAPLESS)?.starts_with(',').then(|| Record { label: GAPLESS.into(), ..record.clone() })
    }

    pub(crate) fn closed(high: i64) -> Record {
        Record::new(CLOSED, -1, high, "")
    }
}

/// The record of the rule under which a module counts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct RuleRecord {
    /// Which rule; above 0.
    pub(crate) code: i64,
    /// Whether a change away from this rule has begun, and not ended. Nobody may open a period meanwhile.
    pub(crate) changing: bool,
    /// A period that starts before this (wall time read as UTC) overlaps one of an earlier rule…
    pub(crate) overlaps_until: i64,
    /// …and so counts from above this. -1 until the rule has been changed.
    pub(crate) floor: i64,
    /// The rule as settings, for messages.
    pub(crate) label: String,
    /// The extent of the series that last opened a period, for `status`.
    pub(crate) series: Option<String>,
    /// Whether `Gapless` has drawn from the module.
    pub(crate) gapless: bool,
    /// That of the module's definition; 0 if it has none.
    pub(crate) version: u32,
    /// The text of its [`History`](crate::format::History); empty if nothing has been noted.
    pub(crate) history: String,
    pub(crate) notes: Notes,
}

/// What a restore or a change of rule must know of a module. Times are in Unix milliseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Notes {
    /// When it first drew for a period that had not begun.
    pub(crate) ahead: Option<i64>,
    /// When it was declared to be new, so that no earlier backup can have missed it.
    pub(crate) new: Option<i64>,
    /// The day before which its periods are pruned, and the highest number in them.
    pub(crate) pruned: Option<(Date, i64)>,
}

impl Notes {
    fn read(text: &str) -> Self {
        let value = |name| text.split(' ').find_map(|word| word.strip_prefix(name)?.strip_prefix('='));
        let time = |name| value(name)?.parse().ok();
        let pruned = value("pruned")
            .and_then(|it| it.split_once('/'))
            .and_then(|(day, high)| day.parse().ok().zip(high.parse().ok()));
        Self { ahead: time("ahead"), new: time("new"), pruned }
    }

    fn text(self) -> String {
        let mut text = String::from_iter(self.ahead.map(|at| format!(" ahead={at}")));
        text.extend(self.new.map(|at| format!(" new={at}")));
        text.extend(self.pruned.map(|(day, high)| format!(" pruned={day}/{high}")));
        if text.is_empty() { text } else { NOTES.to_owned() + &text }
    }

    /// What holds for a module that has counted in two stores.
    pub(crate) fn joined(self, other: Notes) -> Self {
        let pruned =
            self.pruned.into_iter().chain(other.pruned).reduce(|one, other| (one.0.max(other.0), one.1.max(other.1)));
        Self { ahead: self.ahead.into_iter().chain(other.ahead).min(), new: self.new.min(other.new), pruned }
    }

    pub(crate) fn highest_pruned(self) -> i64 {
        self.pruned.map_or(-1, |(_, highest)| highest)
    }
}

impl RuleRecord {
    pub(crate) fn read(Record { owner, base, high, label }: Record) -> Self {
        let (label, series) = label.rsplit_once(SERIES).map_or((&*label, None), |(rule, it)| (rule, Some(it.into())));
        let (mut code, mut version) = (owner.saturating_abs(), 0);
        let (mut label, mut history) = label.rsplit_once(FORMATS).unwrap_or((label, ""));
        if code % (2 * DEFINED) >= DEFINED
            && let Some((rule, definition)) = label.rsplit_once(DEFINITION)
            && let Some((number, text)) = definition.split_once(' ')
            && let Ok(number @ 1..) = number.parse()
        {
            (code, version, label, history) = (code - DEFINED, number, rule, text);
        }
        let (label, gapless) = label.strip_suffix(GAPLESS_RULE).map_or((label, false), |rule| (rule, true));
        let (label, notes) =
            label.rsplit_once(NOTES).map_or((label, Notes::default()), |(rule, it)| (rule, Notes::read(it)));
        let (changing, label, history) = (owner < 0, label.to_owned(), history.to_owned());
        Self { code, changing, overlaps_until: base, floor: high, label, series, gapless, version, history, notes }
    }

    pub(crate) fn retired() -> Self {
        Self::read(Record::new(RETIRED, 0, -1, "retired"))
    }

    pub(crate) fn is_retired(&self) -> bool {
        self.code == RETIRED
    }

    pub(crate) fn record(&self) -> Record {
        let mut label = [&*self.label, &self.notes.text(), if self.gapless { GAPLESS_RULE } else { "" }].concat();
        match (self.version, &self.history) {
            (0, history) if history.is_empty() => {}
            (0, history) => label.extend([FORMATS, history]),
            (version, history) => label.push_str(&format!("{DEFINITION}{version} {history}")),
        }
        label.extend(self.series.iter().flat_map(|note| [SERIES, note]));
        let code = self.code + if self.version > 0 { DEFINED } else { 0 };
        Record::new(if self.changing { -code } else { code }, self.overlaps_until, self.floor, label)
    }
}

/// The record of a Snowflake worker id.
pub(crate) struct LeaseRecord {
    pub(crate) holder: String,
    /// The last millisecond leased.
    pub(crate) until: i64,
    pub(crate) released: bool,
}

impl LeaseRecord {
    pub(crate) fn read(record: Record) -> Self {
        Self { holder: record.label, until: record.high, released: record.owner == 0 }
    }
}
