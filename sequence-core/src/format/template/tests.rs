use std::collections::HashMap;

use fastrand::Rng;
use jiff::ToSpan;
use jiff::civil::{DateTime, date};

use super::{Style, Template, Years};
use crate::Overflow::{Fail, Widen};
use crate::Reset::{Daily, Hourly, Monthly, Never, Quarterly, Weekly, Yearly};
use crate::format::Period;
use crate::format::alphabet::Alphabet;
use crate::format::calendar::YearStart;
use crate::format::rules::DEFAULT_FORMAT;
use crate::{ErrorKind, Overflow, Reset, Result};

const AT: DateTime = date(2026, 3, 5).at(7, 8, 9, 10_000_000);
const RESETS: [Reset; 7] = [Never, Hourly, Daily, Weekly, Monthly, Quarterly, Yearly];

fn compile(format: &str, reset: Reset, fiscal_month: u8, overflow: Overflow) -> Result<Template> {
    compile_from(format, reset, YearStart::new(fiscal_month, 1).unwrap(), overflow)
}

fn compile_from(format: &str, reset: Reset, start: YearStart, overflow: Overflow) -> Result<Template> {
    let (years, alphabet) = (Years { start, offset: 0 }, Alphabet::default());
    Template::compile(format, &Style { reset, overflow, years, alphabet, key: None })
}

fn template(format: &str) -> Template {
    compile(format, Never, 4, Widen).unwrap()
}

fn render(template: &Template, module: &str, prefix: &str, at: DateTime, number: i64) -> String {
    let mut out = String::from("9X");
    template.render(&mut out, module, prefix, at, number);
    out.strip_prefix("9X").unwrap().to_owned()
}

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

#[test]
fn fields_render() {
    for (format, number, serial) in [
        (DEFAULT_FORMAT, 1, "{%Y}_2026030500000001"),
        (DEFAULT_FORMAT, 123_456_789, "{%Y}_20260305123456789"),
        ("{seq}", 0, "0"),
        ("{seq:3}", i64::MAX, "9223372036854775807"),
        ("{seq:25}", 42, "0000000000000000000000042"),
        ("{{{module}}}%d号{seq:5}", 417, "{M}%d号00417"),
        ("{fy}-{fy_end:2}/{fy:2}/{fy_end}/{seq:1}", 7, "2025-26/25/2026/7"),
        ("{seq:4}{luhn}", 7894, "78949"),
        ("213800KUD8LAJWSQ{seq}D{mod97}", 9, "213800KUD8LAJWSQ9D15"),
    ] {
        assert_eq!(render(&template(format), "M", "{%Y}", AT, number), serial);
    }
}

#[test]
fn every_directive_prints_what_jiff_prints() {
    let pattern = "%Y %y %G %g %q %m %-m %b %h %B %^b %^B %V %-V %d %-d %j %-j %u %a %A %^a %H %-H %M %-M %S %-S %3f \
                   %F %D %R %T %% 年";
    let template = template(&format!("{{date:{pattern}}}{{seq}}"));
    for at in AT.series(100_000_001.milliseconds()).take(1500) {
        let serial = render(&template, "M", "", at, 1);
        assert_eq!(serial, format!("{}1", at.strftime(pattern)));
        assert_eq!(template.parse("M", &serial).unwrap().date, Some(at.date()));
    }
}

#[test]
fn a_malformed_format_is_refused_with_the_cause() {
    for (format, cause) in [
        ("", "no {seq}"),
        ("{prefix}{date:%Y}", "no {seq}"),
        ("A{seq", "{ at character 2 that is never closed"),
        ("é{seq}}", "stray } at character 7"),
        ("{sequence}", "unknown field {sequence}"),
        ("{seq:0}", "width from 1 to 40"),
        ("{seq:999999999999}", "width from 1 to 40"),
        ("{seq}-{seq}", "{seq} twice"),
        ("{prefix}-{prefix}-{seq}", "{prefix} twice"),
        ("{prefix:3}{seq}", "{prefix} alone"),
        ("{fy:3}{seq}", "{fy:2}"),
        ("{date}{seq}", "{date:%Y%m%d}"),
        ("{date:yyyyMMdd}{seq}", "{date:%Y%m%d}"),
        ("{date:%Y{seq}", "{date:%Y%m%d}"),
        ("{date:%Y%}{seq}", "has %, which"),
        ("{date:%-}{seq}", "has %-, which"),
        ("{date:%年}{seq}", "has %年, which"),
        ("{date:%-Y}{seq}", "has %-Y, which"),
        ("{date:%e}{seq}", "use %d"),
        ("{date:%I}{seq}", "24-hour"),
        ("{date:%Y%W}{seq}", "%V with its year %G"),
        ("RF{mod97}{seq}", "move it after"),
        ("{seq} ", "ends with a space"),
        ("A\n{seq}", "control character"),
        (&"x".repeat(513), "513 bytes"),
        ("{date:%-d}{seq:4}", "the day and the number both vary"),
        ("{date:%-m%-d}-{seq}", "the month and the day both vary"),
        ("{date:%-m0%Y}{module}{seq}", "the month and the number both vary"),
    ] {
        let error = compile(format, Never, 1, Widen).unwrap_err();
        assert!(error.kind() == ErrorKind::Config && error.to_string().contains(cause), "{format}: {error}");
    }
    compile("{date:%-d}{seq:4}", Never, 1, Fail).unwrap();
}

#[test]
fn a_date_too_coarse_is_refused_naming_what_it_lacks() {
    for (date, reset, fiscal_month, lack) in [
        ("{prefix}", Daily, 1, "the year (%Y) and the month (%m) and the day (%d);"),
        ("{date:%Y}", Monthly, 1, "the month (%m);"),
        ("{date:%Y%q}", Monthly, 1, "the month (%m);"),
        ("{date:%m%d}", Daily, 1, "the year (%Y);"),
        ("{date:%F%M}", Hourly, 1, "the hour (%H);"),
        ("{date:%Y%V}", Weekly, 1, "the ISO week's year (%G) (%Y and {fy} won't do"),
        ("{fy}{date:%V}", Weekly, 4, "the ISO week's year (%G)"),
        ("{date:%Y%V%u}", Daily, 1, "the ISO week's year (%G)"),
        ("{date:%G%V}", Daily, 1, "the weekday (%u);"),
        ("{date:%G%m%d}", Daily, 1, "the year (%Y) (%G won't do"),
        ("{date:%G}", Yearly, 1, "the year (%Y) (%G won't do"),
        ("{date:%Y}", Yearly, 4, "the fiscal year ({fy}) (%Y won't do"),
        ("{date:%Y}", Quarterly, 1, "the quarter (%q);"),
        ("{fy}{quarter}", Quarterly, 2, "the calendar year (%Y);"),
        ("{year_digit}{date:%j}", Daily, 1, "the calendar year (%Y) ({year_digit} won't do"),
        ("{fy}{date:%j}", Daily, 4, "the calendar year (%Y);"),
    ] {
        let error = compile(&format!("{date}-{{seq}}"), reset, fiscal_month, Widen).unwrap_err();
        assert!(error.kind() == ErrorKind::Config && error.to_string().contains(&format!("lacks {lack}")), "{error}");
    }
}

#[test]
fn common_formats_compile_and_say_whether_they_rest_on_the_fiscal_year() {
    for (format, reset, fiscal_month, relies) in [
        ("{prefix}{date:%Y%m%d}{seq:4}", Daily, 1, false),
        ("{prefix}-{seq}", Never, 1, false),
        ("{date:%y%j}{seq}", Daily, 4, false),
        ("{date:%G-W%V}-{seq}", Weekly, 1, false),
        ("{date:%F}-{seq}", Weekly, 1, false),
        ("{date:%y%^b}{seq}", Monthly, 1, false),
        ("{date:%Y%m}{seq}", Yearly, 4, false),
        ("{fy}/{date:%Y%m}{seq}", Monthly, 4, false),
        ("{fy}/{seq}", Never, 4, false),
        ("{fy}/{seq}", Yearly, 4, true),
        ("{fy_end:2}{date:%m}{seq}", Monthly, 4, true),
        ("{fy}{date:%m%d%H}{seq}", Hourly, 1, true),
    ] {
        let template = compile(format, reset, fiscal_month, Widen).unwrap();
        assert_eq!(template.relies_on_fiscal_year(), relies, "{format}");
    }
}

/// Every set of date fields, against the calendar itself.
#[test]
fn an_accepted_date_never_stands_for_two_periods() {
    let fields = [
        "{date:%Y}",
        "{date:%G}",
        "{fy}",
        "{date:%m}",
        "{date:%d}",
        "{date:%j}",
        "{date:%V}",
        "{date:%u}",
        "{quarter}",
    ];
    let starts = [(1, 1), (4, 1), (5, 1), (4, 6)].map(|(month, day)| YearStart::new(month, day).unwrap());
    // With a leap day, a week 53, and weeks that straddle New Year both ways.
    let days: Vec<DateTime> = date(2023, 1, 1).series(1.day()).take(4 * 366 + 100).map(DateTime::from).collect();
    let mut accepted = 0;
    for (set, start) in (0..1 << fields.len()).flat_map(|set| starts.map(|start| (set, start))) {
        let shown: String = (0..fields.len()).filter(|bit| set >> bit & 1 == 1).map(|bit| fields[bit]).collect();
        let compile = |reset| compile_from(&format!("{shown}{{seq}}"), reset, start, Widen);
        let resets: Vec<_> = RESETS[1..].iter().copied().filter(|reset| compile(*reset).is_ok()).collect();
        accepted += resets.len();
        let (template, mut first_with) = (compile(Never).unwrap(), HashMap::new());
        for &day in &days {
            let first = *first_with.entry(render(&template, "M", "", day, 1)).or_insert(day);
            for &reset in resets.iter().filter(|_| first != day) {
                let [one, other] = [first, day].map(|at| Period::holding(at, reset, start));
                assert_eq!(one, other, "{shown} under {reset:?} prints {first} and {day} alike");
            }
        }
    }
    assert!(accepted > 1000, "{accepted}");
}

#[test]
fn a_prefix_may_not_run_into_a_number_of_varying_width() {
    for (format, overflow, module, prefix, fault) in [
        ("{prefix}{seq:2}", Widen, "M", "A1", Some("ends in a digit")),
        ("{prefix}{seq:2}", Widen, "M", "1A", None),
        ("{prefix}{seq:2}", Widen, "M", "", None),
        ("{prefix}{seq:2}", Fail, "M", "A1", None),
        ("{prefix}{date:%Y%m%d}{seq:4}", Widen, "M", "A1", Some("ends in a digit")),
        ("{prefix}{date:%Y}-{seq}", Widen, "M", "A1", None),
        ("{prefix}-{seq}", Widen, "M", "A-1", None),
        ("{prefix}0{seq}", Widen, "M", "1", Some("ends in a digit")),
        ("{prefix}{module}{seq}", Widen, "M1", "A1", None),
        ("{prefix}{module}{seq}", Widen, "11", "A1", Some("ends in a digit")),
        ("{seq}{luhn}{prefix}", Widen, "M", "1A", Some("starts with a digit")),
        ("{date:%-d}{prefix}{seq}", Widen, "M", "", Some("is empty")),
        (DEFAULT_FORMAT, Widen, "1", "1_1", None),
    ] {
        let checked = compile(format, Never, 1, overflow).unwrap().check(module, prefix);
        match (fault, &checked) {
            (None, Ok(())) => {}
            (Some(fault), Err(e)) if e.kind() == ErrorKind::InvalidInput && e.to_string().contains(fault) => {}
            _ => panic!("{format} with {prefix:?}: {checked:?}"),
        }
    }
}

#[test]
fn two_digit_years_stand_for_one_century() {
    let shows = |format, year, month| template(format).check_year(date(year, month, 1).into()).is_ok();
    assert!(shows("{date:%y}{seq}", 2000, 1) && shows("{date:%y}{seq}", 2099, 12) && shows("{date:%Y}{seq}", 2126, 1));
    assert!(!shows("{date:%y}{seq}", 1999, 12) && !shows("{date:%y}{seq}", 2126, 1));
    assert!(!shows("{fy:2}{seq}", 2000, 3) && !shows("{fy_end:2}{seq}", 2099, 4));
}

#[test]
fn parse_gives_the_first_day_of_what_is_shown() {
    for (format, serial, day) in [
        (DEFAULT_FORMAT, "\u{a0} A_B_2024022900000417\r\n", Some(date(2024, 2, 29))),
        ("{date:%y%m}{seq}", "9912417", Some(date(2099, 12, 1))),
        ("{date:%G-W%V}-{seq}", "2026-W01-417", Some(date(2025, 12, 29))),
        ("{date:%G-W%V}-{seq}", "2026-W53-417", Some(date(2026, 12, 28))),
        ("INV/{fy}/{seq:6}", "INV/2026/000417", Some(date(2026, 4, 1))),
        ("{fy_end}{date:%m}{seq}", "202702417", Some(date(2027, 2, 1))),
        ("{date:%m%d}{seq}", "0229417", None),
        ("{prefix} {seq}", " 417", None),
    ] {
        let parsed = template(format).parse("M", serial).unwrap();
        assert_eq!((parsed.date, parsed.number), (day, 417), "{serial}");
    }
}

#[test]
fn parse_says_what_is_wrong_and_where() {
    for (format, serial, fault) in [
        (DEFAULT_FORMAT, "  ", "it is empty"),
        (DEFAULT_FORMAT, "订单_20261225000O0001", "expected a digit at character 15, found 'O'"),
        (DEFAULT_FORMAT, "A_202612250001", "needs 16 in a row there, not 12"),
        (DEFAULT_FORMAT, "A-2026122500000001", "expected \"_\" at character 2, found '-'"),
        (DEFAULT_FORMAT, "2026122500000001", "too short: expected \"_\" before character 1"),
        (DEFAULT_FORMAT, "A_2026132500000001", "the month at character 7 is 13, not 1 to 12"),
        (DEFAULT_FORMAT, "A_0000122500000001", "the year at character 3 is 0"),
        (DEFAULT_FORMAT, "A_2026022900000001", "the date at character 3 does not exist (year 2026, month 2, day 29)"),
        (DEFAULT_FORMAT, "A_20261225000000001", "the number at character 11 has too many digits"),
        (DEFAULT_FORMAT, "A_202612259223372036854775808", "the number at character 11 is too large"),
        (DEFAULT_FORMAT, "A\u{7}_2026122500000001", "control character"),
        (DEFAULT_FORMAT, &"1".repeat(70_000), "70000 bytes long"),
        ("INV/{seq:3}", "INX/001", "expected \"INV/\" at character 3, found 'X'"),
        ("INV/{seq:3}", "INV/01", "too short: expected a digit at character 7"),
        ("INV/{seq:3}", "INV/001x", "expected the end at character 8, found 'x'"),
        ("{date:%b}{seq}", "Foo1", "expected the name of a month at character 1"),
        ("{date:%G%V}{seq}", "2025531", "does not exist"),
        ("{date:%m%d}{seq}", "02301", "does not exist"),
        ("{fy}-{fy_end:2}/{seq}", "2026-29/1", "does not exist"),
        ("{date:%H-%H}-{seq}", "01-02-1", "the hour at character 4 differs"),
        ("{seq:4}{luhn}", "78948", "the check digit at character 5 is wrong"),
    ] {
        let error = template(format).parse("M", serial).unwrap_err();
        assert!(error.kind() == ErrorKind::InvalidInput && error.to_string().contains(fault), "{error}");
    }
}

/// A template out of parts that are apt to run into each other.
fn random_template(rng: &mut Rng) -> (Template, Reset, i64) {
    const PARTS: [&str; 22] = [
        "{prefix}",
        "{prefix}",
        "{prefix}",
        "{module}",
        "-",
        "1",
        "A",
        "1A1",
        "é",
        "{fy}",
        "{fy_end:2}",
        "{date:%Y}",
        "{date:%y%m}",
        "{date:%-m}",
        "{date:%-d}",
        "{date:%-j}",
        "{date:%Y%m%d}",
        "{date:%G%V}",
        "{date:%-H}",
        "{date:%B}",
        "{luhn}",
        "{mod97}",
    ];
    loop {
        let mut parts: Vec<_> = (0..rng.usize(1..6)).map(|_| pick(rng, &PARTS)).collect();
        parts.insert(rng.usize(..=parts.len()), pick(rng, &["{seq}", "{seq:1}", "{seq:2}"]));
        let (reset, overflow) = (pick(rng, &RESETS), pick(rng, &[Widen, Fail]));
        if let Ok(template) = compile(&parts.concat(), reset, pick(rng, &[1, 4]), overflow) {
            let limit = template.limit().unwrap_or(i64::MAX);
            return (template, reset, limit);
        }
    }
}

#[test]
fn parse_undoes_render() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..5000 {
        let (template, reset, limit) = random_template(&mut rng);
        let module = pick(&mut rng, &["M", "1", "12", "1M1", "订"]);
        let prefix: String = (0..rng.usize(..4)).map(|_| pick(&mut rng, &["1", "0", "A", "-", "é", "May"])).collect();
        let at = date(2001, 1, 1).at(0, 0, 0, 0) + rng.i64(0..97 * 8760).hours();
        let number = (rng.i64(0..) >> rng.u32(..64)).min(limit);
        if template.check(module, &prefix).is_err() {
            continue;
        }
        let serial = render(&template, module, &prefix, at, number);
        let parsed = template.parse(module, &serial).unwrap();
        let prefix = if template.format.contains("{prefix}") { &prefix } else { "" };
        assert_eq!((&*parsed.prefix, parsed.number), (prefix, number), "{serial} in {}", template.format);
        if reset != Never {
            let day = parsed.date.unwrap().to_datetime(at.time());
            let [read, drawn] = [day, at].map(|at| Period::holding(at, reset, template.layout.years.start));
            assert_eq!(read, drawn, "{serial} in {}", template.format);
        }
    }
}

#[test]
fn another_period_or_number_prints_other_text_whatever_the_prefix() {
    let mut rng = Rng::with_seed(2);
    let days = [(1, 1, 1), (1, 11, 1), (11, 1, 1), (1, 1, 11), (11, 11, 11)];
    let times = days.map(|(month, day, hour)| date(2011, month, day).at(hour, 0, 0, 0));
    for _ in 0..500 {
        let (template, reset, limit) = random_template(&mut rng);
        let (module, mut printed) = (pick(&mut rng, &["M", "1"]), HashMap::new());
        for prefix in
            ["", "1", "11", "A", "A1", "1A", "-", "1-1"].into_iter().filter(|p| template.check(module, p).is_ok())
        {
            for (at, number) in times.into_iter().flat_map(|at| [1, 11, 111, 1111].map(|n| (at, n.min(limit)))) {
                let drawn = (Period::holding(at, reset, template.layout.years.start), number);
                let serial = render(&template, module, prefix, at, number);
                assert_eq!(*printed.entry(serial.clone()).or_insert(drawn), drawn, "{serial} in {}", template.format);
            }
        }
    }
}

#[test]
fn each_single_wrong_digit_is_caught() {
    let mut rng = Rng::with_seed(3);
    for format in ["{prefix}-{date:%y%m%d}{seq:4}{luhn}", "{prefix}-{date:%Y}/{seq}-{mod97}"] {
        let template = template(format);
        for _ in 0..40 {
            let (at, number) = (AT + rng.i32(0..9999).days(), rng.i64(0..1_000_000));
            let serial = render(&template, "M", &format!("{}B7", rng.u8(..)), at, number);
            template.parse("M", &serial).unwrap();
            for (place, right) in serial.char_indices().filter(|(_, c)| c.is_ascii_digit()) {
                for wrong in ('0'..='9').filter(|wrong| *wrong != right) {
                    let typo = format!("{}{wrong}{}", &serial[..place], &serial[place + 1..]);
                    let error = template.parse("M", &typo).unwrap_err();
                    assert!(error.to_string().contains("the check digit"), "{error}");
                }
            }
        }
    }
}

#[test]
fn mangled_text_never_panics_and_is_never_read_as_the_original() {
    const NOISE: [char; 14] = ['0', '1', '9', '{', '}', '%', ':', '-', '^', 'é', '订', 'A', 'f', '\0'];
    let mangle = |rng: &mut Rng, text: &str| {
        let mut chars: Vec<_> = text.chars().collect();
        let at = rng.usize(..chars.len());
        chars.splice(at..chars.len().min(at + rng.usize(..3)), (0..rng.usize(..3)).map(|_| pick(rng, &NOISE)));
        String::from_iter(chars)
    };
    let mut rng = Rng::with_seed(4);
    for _ in 0..5000 {
        let (template, reset, limit) = random_template(&mut rng);
        if let Err(error) = compile(&mangle(&mut rng, &template.format), reset, 4, Widen) {
            assert_eq!(error.kind(), ErrorKind::Config);
        }
        let serial = render(&template, "é", "P", AT, limit.min(417));
        let mangled = mangle(&mut rng, &serial);
        match template.parse("é", &mangled) {
            Err(error) => assert_eq!(error.kind(), ErrorKind::InvalidInput),
            Ok(parsed) if mangled != serial && !template.format.contains("{date") => {
                assert_ne!(parsed, template.parse("é", &serial).unwrap(), "{mangled} in {}", template.format);
            }
            Ok(_) => {}
        }
    }
}

#[test]
fn render_fills_a_string_of_just_the_right_size_without_growing_it() {
    let mut rng = Rng::with_seed(5);
    for _ in 0..500 {
        let (template, _, limit) = random_template(&mut rng);
        let length = render(&template, "M", "P", AT, limit).len();
        let mut out = String::with_capacity(length);
        template.render(&mut out, "M", "P", AT, limit);
        assert_eq!(out.capacity(), length, "{}", template.format);
    }
}

/// The integration tests have the built-in `{luhn_n}`, which this registration hides.
#[test]
fn a_check_registered_as_luhn_n_wins() {
    struct Length;

    impl crate::Check for Length {
        const WIDTH: usize = 2;

        fn compute(before: &str) -> u64 {
            before.len() as u64
        }
    }

    crate::register_check!("luhn_n", Length);
    assert_eq!(render(&template("{seq}{luhn_n}"), "M", "", AT, 7894), "789404");
}
