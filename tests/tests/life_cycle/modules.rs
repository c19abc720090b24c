//! The application's modules, and all that they have printed.

use std::collections::{BTreeSet, HashSet};

use fastrand::Rng;
use sequence_core::{Date, Overflow, Reset, Rules};

use crate::history::pick;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Module {
    /// Has the Java starter's format.
    Apply,
    /// A series, of which the command's settings know nothing.
    Order,
    /// Its prefix touches a narrow number.
    Sale,
    /// Shows the fiscal year, and has a narrow number.
    Invoice,
}

impl Module {
    pub const ALL: [Module; 4] = [Module::Apply, Module::Order, Module::Sale, Module::Invoice];

    pub fn name(self) -> &'static str {
        ["APPLY", "order", "sale", "invoice"][self as usize]
    }

    pub fn prefixes(self) -> &'static [&'static str] {
        if self == Module::Sale { &["SHOP", "SHOP1"] } else { &["GJJ"] }
    }

    pub fn first_settings(self) -> Settings {
        let (before_number, width, overflow) = match self {
            Module::Apply => ("{prefix}_{date:%Y%m%d}", 8, Overflow::Widen),
            Module::Order => ("{date:%Y%m%d}-", 1, Overflow::Widen),
            Module::Sale => ("{date:%y%m%d}-{prefix}", 2, Overflow::Fail),
            Module::Invoice => ("{fy}{date:%m%d}/", 2, Overflow::Fail),
        };
        let (before_number, rest) = (before_number.to_owned(), Rules::new().overflow(overflow));
        Settings { before_number, width, reset: Reset::Daily, fiscal_year_start: 1, rest }
    }
}

/// What the manual lets a live module change with no more ado.
#[derive(Clone, Copy, Debug)]
pub enum Setting {
    Zone(&'static str),
    DayStartsAt(&'static str),
    Start(i64),
    Max(i64),
    Prefetch(bool),
}

impl Setting {
    pub fn random(rng: &mut Rng) -> Self {
        let all = [
            Setting::Zone(pick(rng, &["UTC", "Pacific/Kiritimati", "Pacific/Pago_Pago"])),
            Setting::DayStartsAt(pick(rng, &["00:00", "04:00", "18:00"])),
            Setting::Start(pick(rng, &[0, 1, 20])),
            Setting::Max(pick(rng, &[60, 5000])),
            Setting::Prefetch(rng.bool()),
        ];
        pick(rng, &all)
    }
}

#[derive(Clone)]
pub struct Settings {
    pub before_number: String,
    pub width: usize,
    pub reset: Reset,
    pub fiscal_year_start: u8,
    pub rest: Rules,
}

impl Settings {
    pub fn rules(&self) -> Rules {
        let format = format!("{}{{seq:{}}}", self.before_number, self.width);
        self.rest.clone().format(format).reset(self.reset).fiscal_year_start(self.fiscal_year_start)
    }

    pub fn set(&mut self, setting: Setting) {
        let rest = self.rest.clone();
        self.rest = match setting {
            Setting::Zone(zone) => rest.time_zone(zone),
            Setting::DayStartsAt(time) => rest.day_starts_at(time),
            Setting::Start(start) => rest.start(start),
            Setting::Max(max) => rest.max(max),
            Setting::Prefetch(on) => rest.prefetch(on),
        };
    }

    /// Two days have the same answer if they lie in one period.
    fn period(&self, day: Date) -> (i16, i16) {
        match self.reset {
            Reset::Daily => (day.year(), day.day_of_year()),
            Reset::Weekly => (day.iso_week_date().year(), day.iso_week_date().week().into()),
            Reset::Monthly => (day.year(), day.month().into()),
            Reset::Quarterly => (day.year(), ((day.month() - 1) / 3).into()),
            Reset::Yearly => (day.year() - i16::from(day.month() < self.fiscal_year_start as i8), 0),
            _ => (0, 0),
        }
    }
}

/// One module's documents: the oracle, and where a person looks up a number that an error asks for.
#[derive(Default)]
pub struct Printed {
    texts: HashSet<String>,
    numbers: Vec<(Date, i64)>,
}

impl Printed {
    pub fn add(&mut self, text: String, day: Date, number: i64) -> Result<(), String> {
        self.numbers.push((day, number));
        self.texts.replace(text).map_or(Ok(()), |text| Err(format!("{text} was printed twice")))
    }

    /// In the period of `day`, or else in any.
    pub fn highest(&self, settings: &Settings, day: Option<Date>) -> i64 {
        let counts = |shown: Date| day.is_none_or(|day| settings.period(day) == settings.period(shown));
        self.numbers.iter().filter(|(shown, _)| counts(*shown)).map(|(_, number)| *number).max().unwrap_or(0)
    }

    /// The days shown, the latest first.
    pub fn days(&self) -> Vec<Date> {
        BTreeSet::from_iter(self.numbers.iter().map(|(day, _)| *day)).into_iter().rev().collect()
    }
}
