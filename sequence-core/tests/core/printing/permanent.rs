//! Changing a setting on a module in use is refused, or safe.

use std::collections::HashSet;

use jiff::civil::date;
use sequence_core::ErrorKind::Config;
use sequence_core::store::{Key, Kind, Record};
use sequence_core::{Reset, Rules, Series, Store};

use super::tools::{KEY, plain};
use crate::support::{DAY, World, assert_fails};

/// The module `M` in a new process.
async fn open(world: &World, key: &str, rules: &Rules) -> Series {
    world.open_in(world.context().with_scramble_key(key)).await.series("M", rules).unwrap()
}

fn rule_key() -> Key {
    Key::new(Kind::Rule, "M", "")
}

#[tokio::test]
async fn what_could_print_an_old_serial_never_changes() {
    let (base, other_key) = (|| Rules::new().format("{date:%Y%m%d}-{seq:6}"), KEY.replace('2', "3"));
    let scrambled = || base().scramble(true);
    for (one, other, key) in [
        (base(), base().alphabet("hex"), KEY),
        (base().alphabet("0123456789ABCDFE"), base().alphabet("hex"), KEY),
        (base(), base().year_offset(-1), KEY),
        (base().year_offset(543), base().year_offset(542).reset(Reset::Monthly), KEY),
        (base(), scrambled(), KEY),
        (scrambled(), scrambled(), &other_key),
        (scrambled(), scrambled().format("{date:%Y%m%d}-{seq:7}"), KEY),
        (scrambled(), scrambled().reset(Reset::Monthly), KEY),
    ] {
        for [(first_key, first), (second_key, second)] in [[(KEY, &one), (key, &other)], [(key, &other), (KEY, &one)]] {
            let world = World::new();
            let (old, new) = (open(&world, first_key, first).await, open(&world, second_key, second).await);
            old.generate("").await.unwrap();
            let before = world.store.contents().await;
            assert_fails(new.generate("").await, Config, "start a new module with different text");
            assert_fails(new.peek("").await, Config, "start a new module");
            assert_fails(new.raise(None, 50).await, Config, "start a new module");
            assert_fails(new.change_rule(50).await, Config, "start a new module");
            assert_eq!(world.store.contents().await, before);
            assert_eq!(old.parse(&old.generate("").await.unwrap()).unwrap().number, 2);
        }
    }
}

#[tokio::test]
async fn two_series_in_one_process_are_held_to_one_alphabet() {
    let sequence = World::new().open().await;
    sequence.series("M", &plain("{seq}")).unwrap().generate("").await.unwrap();
    assert_fails(sequence.series("M", &plain("{seq}").alphabet("hex")).unwrap().generate("").await, Config, "hex");
}

#[tokio::test]
async fn what_prints_the_same_is_no_change() {
    for (one, other, second) in [
        (plain("{seq}"), plain("{seq}").alphabet("0123456789").year_offset(543).fiscal_year_start_day(6).max(9), "2"),
        (plain("{seq}").alphabet("hex"), plain("{seq:3}").alphabet("0123456789ABCDEF"), "002"),
    ] {
        let world = World::new();
        open(&world, KEY, &one).await.generate("").await.unwrap();
        assert_eq!(open(&world, &KEY.repeat(2), &other).await.generate("").await.unwrap(), second);
    }
}

#[tokio::test]
async fn the_reset_of_a_module_with_an_alphabet_can_change() {
    let (world, daily) = (World::new(), Rules::new().format("{date:%Y%m%d}-{seq}").alphabet("hex"));
    open(&world, KEY, &daily).await.generate_many("", 15).await.unwrap();
    let quarterly = open(&world, KEY, &daily.reset(Reset::Quarterly)).await;
    assert_fails(quarterly.generate("").await, Config, "--change-rule");
    quarterly.change_rule(0).await.unwrap();
    assert_eq!(quarterly.generate("").await.unwrap(), "20261225-10");
}

/// Stores hold these. The first release refuses any code but 101 to 612.
#[tokio::test]
async fn rule_records_are_pinned() {
    let dated = |reset| Rules::new().format("{date:%Y%m%d}-{seq:6}").reset(reset);
    for (rules, code, label) in [
        (dated(Reset::Daily).day_starts_at("04:00").max(9), 301, "reset = daily"),
        (dated(Reset::Yearly).fiscal_year_start(4), 604, "reset = yearly, fiscal_year_start = 4"),
        (dated(Reset::Quarterly), 701, "reset = quarterly"),
        (dated(Reset::Yearly).fiscal_year_start_day(6), 50_601, "reset = yearly, fiscal_year_start_day = 6"),
        (dated(Reset::Never).alphabet("base36"), 2_448_367_603_633_000_101, "reset = never, alphabet = base36"),
        (dated(Reset::Daily).year_offset(543), 5_158_691_476_187_000_301, "reset = daily, year_offset = 543"),
        (
            dated(Reset::Never).scramble(true),
            3_145_054_985_881_000_101,
            "reset = never, scramble = {seq:6} by the key with fingerprint d5a4ce60244f6690",
        ),
    ] {
        let world = World::new();
        open(&world, KEY, &rules).await.generate("").await.unwrap();
        let mut record = world.store.get(&rule_key()).await.unwrap().unwrap();
        let note = record.label.split_off(label.len());
        assert_eq!(record, Record::new(code, 0, -1, label));
        let (formats, series) = note.split_once("; series start=1 width=").unwrap();
        assert!(formats.starts_with(r#"; formats {"form":1,"versions":[{"number":0,"rules":{"#), "{note}");
        assert_eq!(series.ends_with("999999 end=9"), code == 301, "{note}");
    }
}

#[tokio::test]
async fn a_rule_of_a_newer_release_is_refused() {
    for code in [801, 313, 400_601, i64::MAX, i64::MIN] {
        let world = World::new();
        world.store.compare_and_swap(&rule_key(), None, &Record::new(code, 0, -1, "reset = lunar")).await.unwrap();
        let series = open(&world, KEY, &Rules::new()).await;
        assert_fails(series.generate("").await, Config, "upgrade");
        assert_fails(series.change_rule(1).await, Config, "upgrade");
    }
}

#[tokio::test]
async fn no_run_of_calendar_changes_repeats_a_serial() {
    const FORMATS: [&str; 5] =
        ["{date:%Y%m%d}-{seq}", "{fy}{date:%m%d}-{seq}", "{fy_end}{quarter}-{seq}", "{fy}-{seq}", "{fy_end}-{seq}"];
    const RESETS: [Reset; 5] = [Reset::Never, Reset::Daily, Reset::Monthly, Reset::Quarterly, Reset::Yearly];
    // Few dates, and a year apart, so that one is often drawn under two rules.
    let days = [2027, 2028, 2029].map(|year| [date(year, 1, 1), date(year, 4, 3)]).concat();
    let mut total = 0;
    for seed in 0..300 {
        let (mut rng, world, mut serials) = (fastrand::Rng::with_seed(seed), World::new(), HashSet::new());
        let (format, usual_offset) = (rng.choice(FORMATS).unwrap(), rng.choice([0, 543]).unwrap());
        for _ in 0..6 {
            let (month, day) = rng.choice([(1, 1), (1, 2), (4, 1), (4, 6), (12, 31)]).unwrap();
            let rules = (Rules::new().format(format).reset(rng.choice(RESETS).unwrap()))
                .fiscal_year_start(month)
                .fiscal_year_start_day(day)
                .day_starts_at(rng.choice(["00:00", "04:00", "23:59"]).unwrap())
                .year_offset(usual_offset - i16::from(rng.u8(..6) == 0));
            let Ok(series) = world.open().await.series("M", &rules) else { continue };
            if rng.u8(..4) > 0 && series.change_rule(0).await.is_err() {
                continue;
            }
            for _ in 0..8 {
                let serial = match rng.bool() {
                    true => series.generate("").await,
                    false => series.generate_on("", days[rng.usize(..days.len())]).await,
                };
                if let Ok(serial) = serial {
                    assert!(serials.insert(serial.clone()), "seed {seed} repeats {serial}");
                }
                world.clock.step([0, 0, 0, 0, 0, DAY / 2, DAY, 38 * DAY][rng.usize(..8)]);
            }
        }
        total += serials.len();
    }
    assert!(total > 3000, "only {total} calls succeeded");
}
