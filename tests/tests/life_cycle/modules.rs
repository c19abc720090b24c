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

    fn applied_to(rules: Rules, setting: Setting) -> Rules {
        match setting {
            Setting::Zone(zone) => rules.time_zone(zone),
            Setting::DayStartsAt(time) => rules.day_starts_at(time),
            Setting::Start(start) => rules.start(start),
            Setting::Max(max) => rules.max(max),
            Setting::Prefetch(on) => rules.prefetch(on),
        }
    }
}

/// What a tenant changes. Whatever it leaves out stays as it is.
#[derive(Clone, Copy, Debug)]
pub struct Redefinition {
    format: Option<&'static str>,
    reset: Option<Reset>,
    fiscal_year_start: Option<u8>,
    setting: Option<Setting>,
    pub continue_after: Option<i64>,
}

impl Redefinition {
    pub fn random(rng: &mut Rng, resets: &[Reset]) -> Self {
        // Many of these can print like each other, or like a module's first format.
        let formats = [
            "{date:%Y%m%d}-{seq}",
            "{date:%Y%m%d}-{seq:3}",
            "{date:%Y%m}-{seq}",
            "{date:%Y%m}{seq:2}",
            "{date:%Y}{seq:4}",
            "{date:%y%m%d}-{prefix}{seq:2}",
            "{fy}{date:%m%d}/{seq:2}",
            "{fy}-{seq}",
            "{fy_end}-{seq}",
            "{seq}",
        ];
        Self {
            format: rng.bool().then(|| pick(rng, &formats)),
            reset: rng.bool().then(|| pick(rng, resets)),
            fiscal_year_start: (rng.u8(..4) == 0).then(|| pick(rng, &[1, 4])),
            setting: (rng.u8(..4) == 0).then(|| Setting::random(rng)),
            continue_after: (rng.u8(..6) == 0).then(|| rng.i64(0..60)),
        }
    }

    pub fn rules(self) -> Rules {
        let mut rules = self.setting.into_iter().fold(Rules::new(), Setting::applied_to);
        rules.format = self.format.map(str::to_owned);
        (rules.reset, rules.fiscal_year_start) = (self.reset, self.fiscal_year_start);
        rules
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
        self.rest = Setting::applied_to(self.rest.clone(), setting);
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
