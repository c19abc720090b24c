//! Under any settings that are accepted, two draws never print alike, and `parse` undoes `render`.

use std::collections::HashMap;

use fastrand::Rng;
use jiff::ToSpan;
use jiff::civil::{DateTime, date};
use sequence_core::{Context, ErrorKind, Format, Overflow, Reset, Rules};

use super::tools::KEY;

/// Apt to run into each other.
#[rustfmt::skip]
const PARTS: [&str; 35] = [
    "{prefix}", "{prefix}", "{prefix}", "{module}", "-", "1", "A", "I", "1A1", "é", "{fy}", "{fy_end:2}", "{date:%Y}",
    "{date:%y%m}", "{date:%-m}", "{date:%-d}", "{date:%Y%m%d}", "{date:%F%H}", "{date:%G%V}", "{date:%^B}", "{date:%^b}",
    "{quarter}", "{roman_month}", "{roman_month}", "{year_digit}", "{year_digit:2026}", "{luhn}", "{mod97}", "{swiss}",
    "{gs1}", "{nif}", "{luhn_n}", "{weighted:10:7,3,1}", "{weighted:11:2,3:-}", "{weighted:11:2,3:A}",
];
const ALPHABETS: [&str; 9] = ["decimal", "decimal", "hex", "base36", "crockford", "01", "IVX", "A-1", "éA"];
const RESETS: [Reset; 7] =
    [Reset::Never, Reset::Hourly, Reset::Daily, Reset::Weekly, Reset::Monthly, Reset::Quarterly, Reset::Yearly];
const PREFIXES: [&str; 12] = ["", "1", "11", "A", "A1", "1A", "-", "I", "X", "é", "o", "MAY"];

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

fn random_rules(rng: &mut Rng) -> Rules {
    let mut parts: Vec<_> = (0..rng.usize(1..5)).map(|_| pick(rng, &PARTS)).collect();
    parts.insert(rng.usize(..=parts.len()), pick(rng, &["{seq}", "{seq:1}", "{seq:2}", "{seq:7}"]));
    let (month, day) = pick(rng, &[(1, 1), (1, 2), (2, 1), (4, 1), (4, 6)]);
    (Rules::new().format(pick(rng, &["", "", "", "RF{rf}"]).to_owned() + &parts.concat()))
        .reset(pick(rng, &RESETS))
        .overflow(pick(rng, &[Overflow::Widen, Overflow::Widen, Overflow::Fail]))
        .alphabet(pick(rng, &ALPHABETS))
        .scramble(parts.contains(&"{seq:7}") && rng.bool())
        .fiscal_year_start(month)
        .fiscal_year_start_day(day)
        .day_starts_at(pick(rng, &["00:00", "04:00"]))
        .year_offset(pick(rng, &[0, 0, 543, -1911, -2018]))
}

/// Which counter a day and hour belong to, worked out apart from the library.
fn period(rules: &Rules, at: DateTime) -> [i16; 4] {
    let (year, month, day) = (at.year(), at.month().into(), at.day().into());
    let year_start = (rules.fiscal_year_start.unwrap().into(), rules.fiscal_year_start_day.unwrap().into());
    match rules.reset.unwrap() {
        Reset::Hourly => [year, month, day, at.hour().into()],
        Reset::Daily => [year, month, day, 0],
        Reset::Weekly => [at.date().iso_week_date().year(), at.date().iso_week_date().week().into(), 0, 0],
        Reset::Monthly => [year, month, 0, 0],
        Reset::Quarterly => [year, (month - 1) / 3, 0, 0],
        Reset::Yearly => [year - i16::from((month, day) < year_start), 0, 0, 0],
        _ => [0; 4],
    }
}

/// Answers how many serials it printed.
fn examine(rng: &mut Rng, rules: &Rules, format: &Format) -> usize {
    let days = [(1, 1), (1, 2), (1, 11), (2, 1), (3, 1), (4, 5), (4, 6), (11, 1), (12, 1)];
    let mut printed = HashMap::new();
    for turn in 0..120 {
        let (month, day) = pick(rng, &days);
        let wall = date(pick(rng, &[2026, 2027, 2036]), month, day).at(pick(rng, &[1, 11]), 0, 0, 0);
        let is_yesterday = wall.hour() < 4 && rules.day_starts_at.as_deref() == Some("04:00");
        let at = wall - i32::from(is_yesterday).days();
        let number = if turn % 4 == 0 { rng.i64(0..) >> rng.u32(..64) } else { rng.i64(0..40) };
        let prefix = pick(rng, &PREFIXES);
        let Ok(serial) = format.render(prefix, wall.in_tz("UTC").unwrap().timestamp(), number) else { continue };
        let drawn = (period(rules, at), number);
        assert_eq!(*printed.entry(serial.clone()).or_insert(drawn), drawn, "{serial} under {rules:?}");
        if turn % 8 > 1 {
            continue;
        }
        let parsed = format.parse(&serial).unwrap_or_else(|error| panic!("{error} under {rules:?}"));
        let prefix = if rules.format.as_ref().unwrap().contains("{prefix}") { prefix } else { "" };
        let read = parsed.date.map_or([0; 4], |day| period(rules, day.to_datetime(at.time())));
        assert_eq!((&*parsed.prefix, (read, parsed.number)), (prefix, drawn), "{serial} under {rules:?}");

        let mut mangled: Vec<char> = serial.chars().collect();
        let place = rng.usize(..mangled.len());
        mangled.splice(place..place + rng.usize(..2), rng.bool().then(|| pick(rng, &['0', 'I', 'é', 'z', '-'])));
        if let Err(error) = format.parse(&String::from_iter(mangled)) {
            assert_eq!(error.kind(), ErrorKind::InvalidInput);
        }
    }
    printed.len()
}

#[test]
fn accepted_settings_never_print_two_draws_alike() {
    let context = Context::new().with_time_zone("UTC").with_scramble_key(KEY);
    let (mut rng, mut accepted, mut serials) = (Rng::with_seed(1), 0, 0);
    while accepted < 800 {
        let rules = random_rules(&mut rng);
        match Format::with_rules(&context, pick(&mut rng, &["M", "1", "A1", "I"]), &rules) {
            Ok(format) => (accepted, serials) = (accepted + 1, serials + examine(&mut rng, &rules, &format)),
            Err(error) => assert_eq!(error.kind(), ErrorKind::Config),
        }
    }
    assert!(serials > 25_000, "{serials}");
}
