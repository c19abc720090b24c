//! Can two formats print the same text for two different draws?
//!
//! Each format is a few [shapes](Shape). Two shapes are laid side by side, which links their characters in pairs:
//!
//! 1. Linked characters must have one in common, and each number must be able to show what it is linked to.
//! 2. If the two numbers are linked digit by digit, they are equal. The [`Counters`] may rule that out.
//! 3. Every day is tried on each side, and the two are matched where a date is linked to a date.
//!
//! Each step only ever drops a condition, such as a check digit's value, so [`Overlap::No`] is never wrong.
//! [`Overlap::Yes`] is never wrong either: both formats have printed its serial.

mod digits;
#[cfg(test)]
mod tests;

use std::cell::{Cell, OnceCell};
use std::collections::{HashMap, HashSet};
use std::ops::{Range, RangeInclusive};

use jiff::civil::Date;

use self::digits::Digits;
use super::period::Period;
use super::rules::Reset;
use super::spec::Spec;
use super::template::{self, Role, Shape};

/// The links and days that one question may look at. Ordinary formats need a small part of this.
const EFFORT: usize = 4_000_000;
/// What trying a serial counts for.
const EFFORT_OF_A_TRY: usize = 2000;
/// For a pair of days: enough numbers to meet most values of two check digits.
const NUMBERS_TRIED: usize = 120;
/// For a pair of shapes.
const DAYS_TRIED: usize = 3;

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Overlap {
    No,
    Yes(String),
    CantTell,
}

/// The draws of one side.
#[derive(Clone)]
pub(super) struct Draws<'a> {
    pub(super) module: &'a str,
    pub(super) spec: &'a Spec,
    pub(super) days: Range<Date>,
    pub(super) numbers: RangeInclusive<i64>,
}

/// What is known of the two sides' numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Counters {
    /// Nothing.
    Apart,
    /// They have the same periods, and each period gives a number once.
    Shared,
    /// Every number of the later side is above every number of the earlier one.
    Above,
}

/// It looks for a serial among the lowest numbers and the first days of `later`.
pub(super) fn overlap(earlier: &Draws<'_>, later: &Draws<'_>, counters: Counters) -> Overlap {
    let is_empty = |draws: &Draws<'_>| draws.days.is_empty() || draws.numbers.is_empty();
    // One template leads back to one period and one number, or it would not have compiled.
    let is_one_template = counters == Counters::Shared && earlier.spec.rules.printing() == later.spec.rules.printing();
    if is_empty(earlier) || is_empty(later) || is_one_template {
        return Overlap::No;
    }
    let shapes = |draws: &Draws<'_>| draws.spec.template.shapes(draws.module, *draws.numbers.end());
    let Some((ours, theirs)) = shapes(earlier).zip(shapes(later)) else { return Overlap::CantTell };
    let search = Search { sides: [earlier, later], counters, days: Default::default(), spent: Cell::new(0) };
    let (mut answer, mut cleared) = (Overlap::No, HashSet::new());
    for shapes in ours.iter().flat_map(|our| theirs.iter().map(move |their| [our, their])) {
        match search.compare(shapes, &mut cleared) {
            found @ Overlap::Yes(_) => return found,
            _ if search.spent.get() > EFFORT => return Overlap::CantTell,
            Overlap::CantTell => answer = Overlap::CantTell,
            Overlap::No => {}
        }
    }
    answer
}

/// Arrays of two hold the earlier side, then the later.
struct Search<'a> {
    sides: [&'a Draws<'a>; 2],
    counters: Counters,
    days: [OnceCell<Vec<Day>>; 2],
    spent: Cell<usize>,
}

struct Day {
    date: Date,
    period: Period,
    text: String,
}

/// Two characters that stand in the same place.
type Link<'a> = [&'a template::Cell; 2];

/// Two shapes, side by side.
struct Pair<'a> {
    shapes: [&'a Shape; 2],
    links: Vec<Link<'a>>,
    digits: [Digits<'a>; 2],
    /// Whether only draws of two periods would be two draws.
    needs_two_periods: bool,
}

impl Search<'_> {
    /// `cleared` has the links of dates for which no days were found. Numbers of several widths share them.
    fn compare(&self, shapes: [&Shape; 2], cleared: &mut HashSet<String>) -> Overlap {
        let Some(pair) = self.pair(shapes) else { return Overlap::No };
        let dates = pair.needs_two_periods.then(|| pair.links_of_dates());
        if dates.as_ref().is_some_and(|dates| cleared.contains(dates)) {
            return Overlap::No;
        }
        let matches = self.matching_days(&pair);
        if matches.is_empty() {
            cleared.extend(dates);
            return Overlap::No;
        }
        matches.into_iter().find_map(|days| self.serial(&pair, days)).map_or(Overlap::CantTell, Overlap::Yes)
    }

    /// Steps 1 and 2. `None` if they rule the two shapes out.
    fn pair<'a>(&'a self, shapes: [&'a Shape; 2]) -> Option<Pair<'a>> {
        let links = links(shapes);
        self.spend(links.as_ref().map_or(1, Vec::len));
        let links = links.filter(|links| links.iter().all(|[one, other]| one.meets(other)))?;
        let mut digits =
            [0, 1].map(|side| Digits::new(self.sides[side].spec, &self.sides[side].numbers, shapes[side].digits));
        for (side, link) in [0, 1].into_iter().flat_map(|side| links.iter().map(move |link| (side, link))) {
            let Role::Digit(place) = link[side].role else { continue };
            let (other, theirs) = (link[1 - side], digits[1 - side].clone());
            digits[side].keep(place, |c| match other.role {
                Role::Digit(their_place) => theirs.allows(their_place, c),
                _ => other.allows(c),
            });
        }
        let is_linked = |role: Role| links.iter().any(|[one, other]| one.role == role && other.role == role);
        let [ours, theirs] = self.sides.map(|draws| draws.spec);
        let are_equal = shapes[0].digits == shapes[1].digits
            && (0..shapes[0].digits).all(|place| is_linked(Role::Digit(place)))
            && ours.template.alphabet() == theirs.template.alphabet();
        let are_plain = are_equal && !ours.template.is_scrambled() && !theirs.template.is_scrambled();
        if are_plain && (self.counters == Counters::Above || !Digits::share_numbers(&mut digits)) {
            return None;
        }
        // Each period is scrambled in its own way.
        let are_alike = are_plain || are_equal && ours.template.is_scrambled() == theirs.template.is_scrambled();
        let has_same_hour = is_linked(Role::Hour(0, 1)) || is_linked(Role::Hour(0, 2)) && is_linked(Role::Hour(1, 2));
        let needs_two_periods =
            self.counters == Counters::Shared && are_alike && (ours.reset != Reset::Hourly || has_same_hour);
        let has_numbers = digits.iter().all(|digits| digits.numbers().next().is_some());
        has_numbers.then_some(Pair { shapes, links, digits, needs_two_periods })
    }

    /// Step 3: the first few pairs of days on which the two shapes may read alike.
    fn matching_days<'a>(&'a self, pair: &Pair<'_>) -> Vec<[&'a Day; 2]> {
        // Of two periods, one differs from the other side's.
        let mut earlier = HashMap::<Vec<u8>, Vec<&Day>>::new();
        for (shared, day) in self.fitting_days(pair, 0).rev() {
            let days = earlier.entry(shared).or_default();
            if days.len() < 2 && days.iter().all(|other| other.period != day.period) {
                days.push(day);
            }
        }
        if earlier.is_empty() {
            return Vec::new();
        }
        let partner = |(shared, day): (Vec<u8>, &'a Day)| {
            let suits = |other: &&&Day| !pair.needs_two_periods || other.period != day.period;
            Some([*earlier.get(&shared)?.iter().find(suits)?, day])
        };
        self.fitting_days(pair, 1).filter_map(partner).take(DAYS_TRIED).collect()
    }

    /// The days of one side that the other side's characters allow, each with the text that both dates must show.
    fn fitting_days<'a>(&'a self, pair: &Pair<'_>, side: usize) -> impl DoubleEndedIterator<Item = (Vec<u8>, &'a Day)> {
        let days = self.days[side].get_or_init(|| days_of(self.sides[side]));
        self.spend(days.len());
        let links = Vec::from_iter(pair.links_of_day(side));
        let meets_number = links.iter().any(|(_, other)| matches!(other.role, Role::Digit(_)));
        days.iter().filter(move |day| pair.shapes[side].suits_day(&day.text)).filter_map(move |day| {
            let mut shared = Vec::new();
            for (at, other) in &links {
                let byte = Some(day.text.as_bytes()[*at]).filter(|byte| other.allows(char::from(*byte)))?;
                shared.extend(matches!(other.role, Role::Day(_)).then_some(byte));
            }
            (!meets_number || pair.digits_beside(side, day).numbers().next().is_some()).then_some((shared, day))
        })
    }

    /// Prints numbers on each side in turn, until the other side prints the same.
    fn serial(&self, pair: &Pair<'_>, days: [&Day; 2]) -> Option<String> {
        let digits = [0, 1].map(|side| pair.digits_beside(1 - side, days[1 - side]));
        [0, 1].into_iter().find_map(|side| {
            let (us, them, their_date) = (self.sides[side], self.sides[1 - side], days[1 - side].date);
            let sample = them.print("", their_date, digits[1 - side].numbers().next()?);
            let prefix = prefix_to_match(pair.shapes[side], pair.shapes[1 - side], &Vec::from_iter(sample.chars()));
            let is_affordable = |_: &i64| self.spend(EFFORT_OF_A_TRY) <= EFFORT;
            let numbers = digits[side].numbers().take(NUMBERS_TRIED).filter(|number| us.gives(&prefix, *number));
            numbers.take_while(is_affordable).find_map(|number| {
                let serial = us.print(&prefix, days[side].date, number);
                let read = them.spec.template.parse(them.module, &serial).ok()?;
                let [earlier, later] = if side == 0 { [number, read.number] } else { [read.number, number] };
                let are_two_draws = match self.counters {
                    Counters::Apart => true,
                    Counters::Shared => earlier != later || days[0].period != days[1].period,
                    Counters::Above => earlier < later,
                };
                let is_theirs = them.gives(&read.prefix, read.number);
                (are_two_draws && is_theirs && them.print(&read.prefix, their_date, read.number) == serial)
                    .then_some(serial)
            })
        })
    }

    fn spend(&self, effort: usize) -> usize {
        self.spent.set(self.spent.get() + effort);
        self.spent.get()
    }
}

impl<'a> Pair<'a> {
    /// Each character of one side's day, with the cell that it is linked to.
    fn links_of_day(&self, side: usize) -> impl Iterator<Item = (usize, &'a template::Cell)> {
        self.links.iter().filter_map(move |link| match link[side].role {
            Role::Day(at) => Some((at, link[1 - side])),
            _ => None,
        })
    }

    /// What the other side's number may show when this `side` shows `day`.
    fn digits_beside(&self, side: usize, day: &Day) -> Digits<'a> {
        let mut digits = self.digits[1 - side].clone();
        for (at, other) in self.links_of_day(side) {
            if let Role::Digit(place) = other.role {
                digits.keep(place, |c| c == char::from(day.text.as_bytes()[at]));
            }
        }
        digits
    }

    /// All that step 3 depends on, where the numbers are linked only to each other.
    fn links_of_dates(&self) -> String {
        format!("{:?}", [0, 1].map(|side| (&self.shapes[side].day_ends, Vec::from_iter(self.links_of_day(side)))))
    }
}

impl Draws<'_> {
    fn gives(&self, prefix: &str, number: i64) -> bool {
        self.numbers.contains(&number)
            && (number - self.spec.start.unwrap_or(1)) % self.spec.step == 0
            && self.spec.template.check(self.module, prefix).is_ok()
    }

    fn print(&self, prefix: &str, date: Date, number: i64) -> String {
        let mut serial = String::new();
        self.spec.template.render(&mut serial, self.module, prefix, date.into(), number);
        serial
    }
}

/// Of days in a row that read alike and are in one period, only the first.
fn days_of(Draws { spec, days, .. }: &Draws<'_>) -> Vec<Day> {
    let (template, end) = (&spec.template, days.end);
    let dates = std::iter::successors(Some(days.start), |date| date.tomorrow().ok()).take_while(|date| *date < end);
    let dates = dates.take(if template.shows_day() { usize::MAX } else { 1 });
    let day = |date: Date| Day { date, period: spec.period(date.into()), text: template.day_text(date) };
    let mut days = Vec::from_iter(dates.filter(|date| template.can_show((*date).into())).map(day));
    days.dedup_by(|one, other| one.period == other.period && one.text == other.text);
    days
}

/// The characters that stand in the same place however long a prefix is. `None` if the lengths can't be equal.
fn links<'a>([one, other]: [&'a Shape; 2]) -> Option<Vec<Link<'a>>> {
    let lengths = |shape: &Shape| match &shape.after_head {
        None => shape.head.len()..=shape.head.len(),
        Some(prefixed) => shape.head.len() + 1 + prefixed.tail.len()..=usize::MAX,
    };
    let (ours, theirs) = (lengths(one), lengths(other));
    if ours.start() > theirs.end() || theirs.start() > ours.end() {
        return None;
    }
    let from_left = |shape: &'a Shape| shape.head.iter().chain(shape.after_head.as_ref().map(|it| &it.first));
    let from_right = |shape: &'a Shape| match &shape.after_head {
        None => shape.head.iter().rev().chain(None),
        Some(prefixed) => prefixed.tail.iter().rev().chain(Some(&prefixed.last)),
    };
    let mut links = Vec::from_iter(from_left(one).zip(from_left(other)).map(Link::from));
    if one.after_head.is_some() || other.after_head.is_some() {
        links.extend(from_right(one).zip(from_right(other)).map(Link::from));
    }
    Some(links)
}

/// The prefix with which `ours` could print a `sample` of `theirs`, which was printed with none.
fn prefix_to_match(ours: &Shape, theirs: &Shape, sample: &[char]) -> String {
    let part = |range: Range<usize>| String::from_iter(sample.get(range).unwrap_or_default());
    let (start, end) = (ours.head.len(), sample.len().saturating_sub(ours.tail().len()));
    match (&ours.after_head, &theirs.after_head) {
        (None, _) => String::new(),
        (_, None) => part(start..end),
        _ => format!("{}X{}", part(start..theirs.head.len()), part(theirs.head.len()..end)),
    }
}
