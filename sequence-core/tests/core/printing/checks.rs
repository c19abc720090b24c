//! Check fields, and what their standards demand of a format.

use sequence_core::ErrorKind::{Config, Exhausted, InvalidInput};
use sequence_core::{Check, register_check};

use super::tools::{CHRISTMAS, assert_prints, compile, plain};
use crate::support::{World, assert_fails};

/// The letter of a Spanish identity number.
struct Nif;

impl Check for Nif {
    const WIDTH: usize = 1;
    const ALPHABET: &'static str = "TRWAGMYFPDXBNJZSQVHLCKE";

    fn compute(before: &str) -> u64 {
        before.chars().filter_map(|c| c.to_digit(10)).fold(0, |rest, digit| (rest * 10 + u64::from(digit)) % 23)
    }
}

struct Length<const WIDTH: usize>;

impl<const WIDTH: usize> Check for Length<WIDTH> {
    const WIDTH: usize = WIDTH;

    fn compute(before: &str) -> u64 {
        before.len() as u64
    }
}

register_check!("nif", Nif);
register_check!("length", Length<3>);
register_check!("weighted", Length<2>);
register_check!("nothing", Length<0>);
register_check!("twice", Length<1>);
register_check!("twice", Length<2>);

#[tokio::test]
async fn references_for_banks_and_shops_come_out() {
    for (format, start, serial) in [
        ("RF{rf}{seq}", 539_007_547_034, "RF18539007547034"),
        ("RF{rf}INV2026{seq:6}", 1, "RF94INV2026000001"),
        ("{seq:10}{belgian}", 1_459_325, "000145932557"),
        ("21000000000313947{seq:9}{swiss}", 143_000_901, "210000000003139471430009017"),
        ("478{seq:9}{gs1}", 0, "4780000000007"),
        ("Ref. RF{rf} 5390 0754 {seq:4}", 7034, "Ref. RF18 5390 0754 7034"),
        ("{seq:8}{nif}", 12_345_678, "12345678Z"),
        ("A-{seq}-{length}", 77, "A-77-005"),
    ] {
        let sequence = World::new().open_with(plain(format).start(start)).await;
        assert_eq!(sequence.generate("M", "").await.unwrap(), serial);
        assert_eq!(sequence.parse("M", serial).unwrap().number, start);
    }
}

#[test]
fn check_digits_agree_with_python_stdnum() {
    let mut checked = 0;
    for line in include_str!("stdnum.txt").lines().skip(1) {
        let [format, number, serial] = line.split(' ').collect::<Vec<_>>()[..] else { panic!("{line}") };
        assert_prints(&plain(format), number.parse().unwrap(), serial);
        checked += 1;
    }
    assert!(checked >= 120, "{checked}");
}

#[test]
fn parse_catches_each_wrong_digit_and_names_the_field() {
    for (format, field) in [
        ("RF{rf}{date:%y}{seq:7}", "{rf}"),
        ("{date:%y}{seq:8}{belgian}", "{belgian}"),
        ("{date:%y}{seq:24}{swiss}", "{swiss}"),
        ("{date:%y}{seq:10}{gs1}", "{gs1}"),
        ("{seq:8}{nif}", "{nif}"),
        ("{date:%y}{seq}{weighted:10:7,3,1}", "{weighted}"),
        ("{date:%y}{seq}{weighted:11:2,3,4,5,6,7:-}", "{weighted}"),
        ("{date:%y}{seq}{luhn_n}", "{luhn_n}"),
    ] {
        let format = compile(&plain(format)).unwrap();
        let serial = format.render_on("", CHRISTMAS, 4_170_925).unwrap();
        for (at, right) in serial.char_indices().filter(|(_, c)| c.is_ascii_digit()) {
            for wrong in ('0'..='9').filter(|wrong| *wrong != right) {
                let typo = format!("{}{wrong}{}", &serial[..at], &serial[at + 1..]);
                assert_fails(format.parse(&typo), InvalidInput, &format!("is mistyped ({field})"));
            }
        }
    }
}

#[test]
fn a_check_inside_an_rf_reference_covers_only_the_reference() {
    let format = compile(&plain("RF{rf}{seq:4}{luhn}")).unwrap();
    let [right, with_wrong_luhn] =
        [78949, 78948].map(|number| compile(&plain("RF{rf}{seq}")).unwrap().render_on("", CHRISTMAS, number).unwrap());
    assert_eq!(format.render_on("", CHRISTMAS, 7894).unwrap(), right);
    assert_fails(format.parse(&with_wrong_luhn), InvalidInput, "the check digit at character 9 is wrong");
}

#[test]
fn a_format_that_cannot_be_valid_is_refused() {
    for (format, alphabet, cause) in [
        ("A78{seq:9}{gs1}", "decimal", "it has 'A'"),
        ("478{seq:9}{gs1}", "hex", "can't check the alphabet's 'A'"),
        ("47{seq:8}{gs1}", "decimal", "it has 10"),
        ("478{seq}{gs1}", "decimal", "has no width"),
        ("{date:%b}{seq:9}{gs1}", "decimal", "its month can print 'J'"),
        ("{date:%-d}-{seq:9}{belgian}", "decimal", "its day varies"),
        ("{seq:9}{belgian}", "decimal", "it has 9"),
        ("1{seq:26}{swiss}", "decimal", "it has 27"),
        ("RF{rf}{seq:22}", "decimal", "at most 25 characters"),
        ("RF{rf}{prefix}{seq:22}", "decimal", "it has 22"),
        ("RF{rf}{prefix}{seq}", "decimal", "has no width"),
        ("RF{rf}É{seq}", "decimal", "it has 'É'"),
        ("RF{rf}{seq}", "0123456789aA", "one case"),
        ("{rf}{seq}", "decimal", "as in RF{rf}{seq}"),
        ("{seq}RF{rf}", "decimal", "as in RF{rf}{seq}"),
        ("RF{rf}RF{rf}{seq}", "decimal", "twice"),
        ("{seq}{luhn}", "base36", "can't check"),
        ("{seq}{mod97}", "01+-", "can't check the alphabet's '+'"),
        ("{nif}{seq}", "decimal", "move it after"),
        ("{seq}{nif:2}", "decimal", "{nif} alone"),
        ("{seq}{nothing}", "decimal", "WIDTH is 0"),
        ("{seq}{twice}", "decimal", "two checks"),
        ("{seq}{dni}", "decimal", "{nif}"),
        ("{seq}{weighted:10}", "decimal", "give a modulus and weights"),
        ("{seq}{weighted:0:1}", "decimal", "from 2 to 11"),
        ("{seq}{weighted:12:1}", "decimal", "from 2 to 11"),
        ("{seq}{weighted:99999999999999999999:1}", "decimal", "from 2 to 11"),
        ("{seq}{weighted:10:}", "decimal", "weights from 1 to 65535"),
        ("{seq}{weighted:10:7,0}", "decimal", "weights from 1 to 65535"),
        ("{seq}{weighted:10:7,-3}", "decimal", "weights from 1 to 65535"),
        ("{seq}{weighted:10:65536}", "decimal", "weights from 1 to 65535"),
        ("{seq}{weighted:10:10,20}", "decimal", "always 0"),
        ("{seq}{weighted:11:2,3}", "decimal", "as in {weighted:11:2,3,4:X}"),
        ("{seq}{weighted:11:2,3:10}", "decimal", "give one character"),
        ("{seq}{weighted:11:2,3: }", "decimal", "give one character"),
        ("{seq}{weighted:10:2,3:X}", "decimal", "only modulus 11"),
        ("{seq}{weighted:10:7,3,1}", "hex", "can't check the alphabet's 'A'"),
        ("RF{rf}{seq}{weighted:11:2,3:-}", "decimal", "can print '-'"),
        ("{date:%-d}-{seq}{weighted:11:2,3:-}", "decimal", "both vary"),
        ("{seq}{luhn_n}", "01234", "odd size"),
        ("{seq}{luhn_n:30}", "decimal", "{luhn_n} alone"),
    ] {
        assert_fails(compile(&plain(format).alphabet(alphabet)), Config, cause);
    }
}

#[tokio::test]
async fn a_reference_ends_where_its_standard_does() {
    for (format, last) in [
        ("478{seq:9}{gs1}", 999_999_999),
        ("{seq:10}{belgian}", 9_999_999_999),
        ("21000000000313947{seq:6}{swiss}", 999_999_999),
        ("RF{rf}INV2026{seq:6}", 99_999_999_999_999),
        ("RF{rf}{prefix}{seq:6}", 999_999),
    ] {
        let sequence = World::new().open_with(plain(format).start(last)).await;
        let serial = sequence.generate("M", "").await.unwrap();
        assert_eq!(sequence.parse("M", &serial).unwrap().number, last);
        assert_fails(sequence.generate("M", "").await, Exhausted, &format!("ends at {last}"));
    }
}

#[tokio::test]
async fn a_prefix_that_would_spoil_a_reference_consumes_nothing() {
    let sequence = World::new().open().await;
    let articles = sequence.series("article", &plain("{prefix}{seq:9}{gs1}").start(0)).unwrap();
    assert_fails(articles.generate("47A").await, InvalidInput, "the prefix has 'A'");
    assert_fails(articles.generate("4").await, InvalidInput, "would have 10");
    assert_eq!(articles.generate("478").await.unwrap(), "4780000000007");

    let payments = sequence.series("INV", &plain("RF{rf}{module}{prefix}{seq:6}")).unwrap();
    assert_fails(payments.generate_many("1234567890123", 2).await, InvalidInput, "would have 22");
    assert_eq!(payments.generate("2026").await.unwrap(), "RF94INV2026000001");
}

#[test]
fn a_weighted_check_prints_and_reads_back() {
    for (format, number, serial) in [
        ("{seq}{weighted:10:7,3,1}", 123_456, "1234561"),
        ("{seq}{weighted:10:7,3,1}", 11, "110"),
        ("{seq}{weighted:10:65535}", i64::MAX, "92233720368547758070"),
        ("0-8044-{seq:4}-{weighted:11:2,3,4,5,6,7,8,9,10:X}", 2957, "0-8044-2957-X"),
        ("A-{seq:4}{weighted:11:2,3,4,5,6,7:-}", 5, "A-00051"),
        ("A-{seq:4}{weighted:11:2,3,4,5,6,7:-}", 6, "A-0006-"),
        ("A-{seq:4}{weighted:11:2,3,4,5,6,7:-}", 10_003, "A-10003-"),
        ("{prefix}-{seq}{weighted:11:2,3,4,5,6,7:X}", 6, "-6X"),
        ("{prefix}-{seq}{weighted:11:2,3,4,5,6,7:-}", 6, "-6-"),
        ("{seq}{weighted:11:2:0}", 6, "60"),
        ("{seq}{weighted:11:2:十}", 6, "6十"),
        ("{seq}{weighted}", 123_456, "12345606"), // the registered check
    ] {
        assert_prints(&plain(format), number, serial);
    }
}

#[test]
fn luhn_n_works_in_the_alphabet_of_the_module() {
    let thirty = "0123456789ACDEFGHJKLMNPRTUVWXY";
    assert_prints(&plain("{seq:5}{luhn_n}").alphabet(thirty), 810_000, "10000X");
    assert_prints(&plain("{seq:5}B-{luhn_n}").alphabet(thirty), 810_000, "10000B-X");
    assert_prints(&plain("{seq}{luhn_n}").alphabet(thirty), 29, "Y1");
    let luhn = compile(&plain("A7-{seq}{luhn}")).unwrap();
    for number in 0..1000 {
        assert_prints(&plain("A7-{seq}{luhn_n}"), number, &luhn.render_on("", CHRISTMAS, number).unwrap());
    }

    let crockford = compile(&plain("{seq}{luhn_n}").alphabet("crockford")).unwrap();
    for (typed, number) in [("0o", 0), ("Z1", 31), ("zI", 31), ("Zl", 31), ("1y", 1)] {
        assert_eq!(crockford.parse(typed).unwrap().number, number, "{typed}");
    }
    assert_fails(crockford.parse("Zo"), InvalidInput, "is mistyped ({luhn_n})");
}

#[test]
fn parse_reads_references_as_people_print_them() {
    for (format, alphabet, typed, prefix, number) in [
        ("RF{rf}{seq}", "decimal", "RF18 5390 0754 7034", "", 539_007_547_034),
        ("Ref. RF{rf}{seq}", "decimal", "Ref. RF18\u{a0}5390 0754 7034", "", 539_007_547_034),
        ("RF{rf}INV2026{seq:6}", "decimal", "RF94 INV2 0260 0000 1", "", 1),
        ("RF{rf}{prefix}{seq:6}", "decimal", "RF94 INV2 0260 0000 1", "INV2026", 1),
        ("{seq:10}{belgian}", "decimal", "+++000/1459/32557+++", "", 1_459_325),
        ("{seq:10}{belgian}", "decimal", "*** 000/1459/32557 ***", "", 1_459_325),
        ("+++{seq:10}{belgian}+++", "decimal", "+++000/1459/32557+++", "", 1_459_325),
        ("21000000000313947{seq:9}{swiss}", "decimal", "21 00000 00003 13947 14300 09017", "", 143_000_901),
        ("{seq}{weighted:10:7,3,1}", "decimal", "12 34561", "", 123_456),
        ("{prefix}-{seq}{weighted:10:7,3,1}", "decimal", "A B-12 34561", "A B", 123_456),
        ("{seq}{weighted:10:7,3,1}-{prefix}", "decimal", "12 34561-A B", "A B", 123_456),
        ("{prefix}{seq:9}{gs1}", "decimal", "4 780000 000007", "478", 0),
        ("K-{seq:4}-{luhn_n}", "crockford", "K-oo-1o-r", "", 32),
        ("{prefix}-{seq:4}", "crockford", "A-00-10", "A", 32),
        ("{prefix}-{seq:4}", "crockford", "A_-B_-00-10", "A_-B_", 32),
        ("{prefix}-{seq:2}", "crockford", "A-11-10", "A-11", 32), // a serial as it stands
    ] {
        let parsed = compile(&plain(format).alphabet(alphabet)).unwrap().parse(typed).unwrap();
        assert_eq!((&*parsed.prefix, parsed.number), (prefix, number), "{typed}");
    }
}

#[test]
fn forgiving_separators_hides_no_mistake() {
    for (format, alphabet, typed, cause) in [
        ("RF{rf}{seq}", "decimal", "RF18 5390 0754 7035", "\"RF18539007547035\", the check digit pair at character 3"),
        ("RF{rf}{seq}", "decimal", "RF18 5390 O754 7034", "found 'O'"),
        ("{seq:10}{belgian}", "decimal", "+++000/1459/32558+++", "is mistyped ({belgian})"),
        ("{seq}{weighted:10:7,3,1}", "decimal", "12 34562", "is mistyped ({weighted})"),
        ("{seq}{weighted:10:7,3,1}", "decimal", &format!("12{}34561", " ".repeat(300)), "at character 3, found ' '"),
        ("{seq}{luhn}", "decimal", "78 949", "found ' '"),
        // Without its last character, this is the serial of 5.
        ("{seq}{weighted:11:2,3:-}", "decimal", "5 1-", "is mistyped ({weighted})"),
        // The check for ten is no separator, though a Belgian reference has that one.
        ("{seq:10}{belgian}{weighted:11:1:*}", "decimal", "000/1459/325573*", "expected the end"),
        // The prefix may be A or A-1.
        ("{prefix}-{seq:4}", "crockford", "A-1-00-10", "where the prefix and the number part"),
        ("{prefix}-{seq:4}", "crockford", "A-B-1", "not 1"),
        // The prefix A-I with a wrong check, though A-110K is a serial.
        ("{prefix}-{seq:1}{luhn_n}", "crockford", "A-I-10K", "is mistyped ({luhn_n})"),
        // The day may be 1 or 12.
        ("{date:%-d} {seq:4}{weighted:10:7,3,1}", "decimal", "1 2 345 614", "found ' '"),
    ] {
        assert_fails(compile(&plain(format).alphabet(alphabet)).unwrap().parse(typed), InvalidInput, cause);
    }
}
