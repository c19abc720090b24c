//! Holds the answers to brute force: both sides print every draw. `TEST_CASES` makes the run longer.

use std::collections::HashMap;

use fastrand::Rng;
use jiff::ToSpan;
use jiff::civil::date;

use super::{Counters, Draws, Overlap, overlap};
use crate::format::{Overflow, Period, Reset, Rules, Spec, Specs};

const TEXT: [&str; 8] = ["", "-", "-", "A", "1", "0", "2", "{prefix}"];
const FIELDS: [&str; 12] = [
    "{date:%y}",
    "{date:%m}",
    "{date:%-m}",
    "{date:%-d}",
    "{date:%y%m%d}",
    "{date:%d%m%y}",
    "{date:%y%j%H}",
    "{fy:2}",
    "{fy_end:2}",
    "{roman_month}",
    "{luhn}",
    "{module}",
];
const NUMBERS: [&str; 5] = ["{seq}", "{seq:1}", "{seq:2}", "{seq:3}", "{seq:4}"];
const PREFIXES: [&str; 6] = ["", "A", "1", "A1", "1-", "-"];

fn pick<T: Copy>(rng: &mut Rng, among: &[T]) -> T {
    among[rng.usize(..among.len())]
}

fn part(rng: &mut Rng) -> &'static str {
    if rng.bool() { pick(rng, &TEXT) } else { pick(rng, &FIELDS) }
}

/// Two sets of rules, of which the second is a small change of the first, so that they often overlap.
fn random_rules(rng: &mut Rng) -> [Rules; 2] {
    let mut parts = Vec::from_iter((0..rng.usize(..4)).map(|_| part(rng)));
    parts.insert(rng.usize(..=parts.len()), "N");
    let mut rules = Rules::new();
    [true, false].map(|is_first| {
        let changes = |rng: &mut Rng| is_first || rng.u8(..4) == 0;
        for _ in 0..rng.usize(..3) {
            match (rng.usize(..parts.len()), rng.u8(..3)) {
                (at, 0) => parts.insert(at + rng.usize(..2), part(rng)),
                (at, 1) if parts[at] != "N" => parts[at] = part(rng),
                (at, _) => parts.swap(at, 0),
            }
        }
        let resets = [Reset::Never, Reset::Never, Reset::Yearly, Reset::Monthly, Reset::Daily, Reset::Hourly];
        rules.format = Some(parts.concat().replace('N', pick(rng, &NUMBERS)));
        rules.reset = changes(rng).then(|| pick(rng, &resets)).or(rules.reset);
        rules.overflow = changes(rng).then(|| pick(rng, &[Overflow::Widen, Overflow::Fail])).or(rules.overflow);
        rules.fiscal_year_start = changes(rng).then(|| pick(rng, &[1, 2])).or(rules.fiscal_year_start);
        rules.alphabet =
            changes(rng).then(|| pick(rng, &["decimal", "decimal", "01A"]).into()).or(rules.alphabet.take());
        rules.clone().step(pick(rng, &[1, 1, 1, 2])).start(pick(rng, &[0, 1]))
    })
}

fn random_draws<'a>(rng: &mut Rng, spec: &'a Spec) -> Draws<'a> {
    let first =
        pick(rng, &[date(2011, 1, 10), date(2011, 1, 30), date(2011, 11, 1), date(2011, 12, 30), date(2012, 1, 30)]);
    let lowest = pick(rng, &[0, 0, 0, 95, 105, 1095, 1195]).max(spec.start.unwrap_or(1));
    Draws { module: "1", spec, days: first..first + 4.days(), numbers: lowest..=spec.limit.min(lowest + 24) }
}

/// By serial: the period and number of each draw that prints it.
fn print_all(draws: &Draws<'_>) -> HashMap<String, Vec<(Period, i64)>> {
    let (spec, mut printed) = (draws.spec, HashMap::<_, Vec<_>>::new());
    let prefixes = if spec.template.has_prefix() { &PREFIXES[..] } else { &[""] };
    let hours: &[i8] = if spec.template.format().contains("%H") { &[0, 1, 11] } else { &[0] };
    for day in draws.days.start.series(1.day()).take_while(|day| *day < draws.days.end) {
        for (at, prefix) in hours.iter().flat_map(|hour| prefixes.iter().map(move |it| (day.at(*hour, 0, 0, 0), it))) {
            for number in draws.numbers.clone().filter(|number| draws.gives(prefix, *number)) {
                let mut serial = String::new();
                spec.template.render(&mut serial, draws.module, prefix, at, number);
                printed.entry(serial).or_default().push((spec.period(at), number));
            }
        }
    }
    printed
}

#[test]
fn no_answer_is_wrong() {
    let specs = Specs::compile(Some("UTC"), None, &Rules::new(), &Default::default(), &|_| Ok(())).unwrap();
    let cases = std::env::var("TEST_CASES").map_or(20_000, |cases| cases.parse().unwrap());
    let [mut no, mut yes, mut cant_tell] = [0; 3];
    for seed in 0..cases {
        let rng = &mut Rng::with_seed(seed);
        let rules = random_rules(rng);
        let [Ok(old), Ok(new)] = rules.each_ref().map(|rules| specs.alone(rules)) else { continue };
        // Most often, both sides have the same days and numbers.
        let mut same = if rng.u8(..3) > 0 { rng.clone() } else { rng.fork() };
        let (earlier, later) = (random_draws(&mut same, &old), random_draws(rng, &new));
        let (ours, theirs) = (print_all(&earlier), print_all(&later));
        let shared = old.has_periods_of(&new).then_some(Counters::Shared);
        for counters in [Counters::Apart, Counters::Above].into_iter().chain(shared) {
            let are_two = |one: &(Period, i64), other: &(Period, i64)| match counters {
                Counters::Apart => true,
                Counters::Shared => one != other,
                Counters::Above => one.1 < other.1,
            };
            let repeats = |serial: &&String| {
                let draws = ours.get(*serial).zip(theirs.get(*serial));
                draws
                    .is_some_and(|(ours, theirs)| ours.iter().any(|one| theirs.iter().any(|other| are_two(one, other))))
            };
            match overlap(&earlier, &later, counters) {
                Overlap::No => {
                    assert_eq!(ours.keys().find(repeats), None, "seed {seed}, {counters:?}: {rules:?}");
                    no += 1;
                }
                // Brute force tries only a few prefixes.
                Overlap::Yes(serial) if !old.template.has_prefix() && !new.template.has_prefix() => {
                    assert!(repeats(&&serial), "seed {seed}, {counters:?}: {serial} is no repeat of {rules:?}");
                    yes += 1;
                }
                Overlap::Yes(_) => yes += 1,
                Overlap::CantTell => cant_tell += 1,
            }
        }
    }
    println!("no: {no}, yes: {yes}, can't tell: {cant_tell}");
    assert!(yes * 30 > no && cant_tell * 20 < no + yes, "no: {no}, yes: {yes}, can't tell: {cant_tell}");
}

#[test]
fn two_hours_of_one_day_are_two_counters() {
    let specs = Specs::compile(Some("UTC"), None, &Rules::new(), &Default::default(), &|_| Ok(())).unwrap();
    let hourly = |format| specs.alone(&Rules::new().format(format).reset(Reset::Hourly)).unwrap();
    let (old, new) = (hourly("{date:%y%j%H}-10-{seq:2}"), hourly("{date:%y%j}11-{date:%H}-{seq:2}"));
    let draws = |spec| Draws { module: "m", spec, days: date(2011, 1, 10)..date(2011, 1, 11), numbers: 1..=9 };
    assert_eq!(overlap(&draws(&old), &draws(&old), Counters::Shared), Overlap::No);
    // One prints 1101011-10-01 at eleven, and the other at ten.
    assert_ne!(overlap(&draws(&old), &draws(&new), Counters::Shared), Overlap::No);
}
