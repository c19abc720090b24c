//! Changing a live module's rules never repeats a serial.

use std::collections::HashSet;

use jiff::civil::date;
use sequence_core::{ErrorKind, Overflow, Reset, Rules, Target};

use crate::support::{DAY, Mode, World, assert_fails, logged};

fn dated(reset: Reset) -> Rules {
    Rules::new().format("{date:%Y%m%d}-{seq}").reset(reset)
}

#[tokio::test]
async fn another_reset_is_refused_until_raise_and_then_goes_on_above() {
    let world = World::new();
    let (old, new) = (world.open_with(dated(Reset::Daily)).await, world.open_with(dated(Reset::Monthly)).await);
    old.generate_many("M", "", 500).await.unwrap();
    world.clock.step(DAY);
    old.generate_many("M", "", 7).await.unwrap();
    assert_fails(new.generate("M", "").await, ErrorKind::Config, "`raise` the module");
    assert_fails(new.raise(Target::serial("M"), 9000).await, ErrorKind::Config, "--change-rule");

    assert_eq!(new.raise(Target::serial("M").changing_rule(), 0).await.unwrap(), 500);
    assert_eq!(new.generate_on("M", "", date(2026, 12, 25)).await.unwrap(), "20261225-501");
    assert_fails(old.generate("M", "").await, ErrorKind::Config, "reset rule changed");
    world.go_to("2027-01-01T00:00Z");
    assert_fails(old.generate("M", "").await, ErrorKind::Config, "reset = monthly");
    assert_eq!(new.generate("M", "").await.unwrap(), "20270101-1");
}

#[tokio::test]
async fn another_fiscal_month_goes_on_above_where_the_years_overlap() {
    let world = World::at("2027-02-01T12:00Z");
    let from = |month| Rules::new().format("{fy}/{seq}").reset(Reset::Yearly).fiscal_year_start(month);
    let (old, new) = (world.open_with(from(1)).await, world.open_with(from(4)).await);
    assert_eq!(old.generate_many("M", "", 2).await.unwrap(), ["2027/1", "2027/2"]);
    assert_fails(new.generate("M", "").await, ErrorKind::Config, "fiscal_year_start = 4");
    new.raise(Target::serial("M").changing_rule(), 0).await.unwrap();
    for (time, serial) in
        [("2027-02-01T12:00Z", "2026/3"), ("2027-04-01T12:00Z", "2027/3"), ("2028-04-01T12:00Z", "2028/1")]
    {
        world.go_to(time);
        assert_eq!(new.generate("M", "").await.unwrap(), serial);
    }
}

#[tokio::test]
async fn a_fiscal_month_of_two_rules_ago_is_not_forgotten() {
    let world = World::at("2027-02-01T12:00Z");
    let rules = |reset, month| Rules::new().format("{fy}{date:%m}-{seq}").reset(reset).fiscal_year_start(month);
    assert_eq!(world.open_with(rules(Reset::Yearly, 1)).await.generate("M", "").await.unwrap(), "202702-1");
    world.open_with(rules(Reset::Yearly, 4)).await.raise(Target::serial("M").changing_rule(), 0).await.unwrap();
    let monthly = world.open_with(rules(Reset::Monthly, 4)).await;
    monthly.raise(Target::serial("M").changing_rule(), 0).await.unwrap();
    world.go_to("2028-02-01T12:00Z");
    assert_eq!(monthly.generate("M", "").await.unwrap(), "202702-2");
}

#[tokio::test]
async fn a_zone_further_west_returns_to_the_counter_of_yesterday() {
    let world = World::at("2026-12-25T10:00Z");
    let in_zone = |zone| dated(Reset::Daily).time_zone(zone);
    let east = world.open_with(in_zone("Asia/Tokyo")).await;
    assert_eq!(east.generate("M", "").await.unwrap(), "20261225-1");
    world.go_to("2026-12-25T20:00Z");
    assert_eq!(east.generate("M", "").await.unwrap(), "20261226-1");
    let west = world.open_with(in_zone("America/New_York")).await;
    assert_eq!(west.generate("M", "").await.unwrap(), "20261225-2");
}

#[tokio::test]
async fn a_document_dated_ahead_under_never_is_not_repeated_under_daily() {
    let (world, ahead) = (World::new(), date(2027, 6, 1));
    assert_eq!(world.open_with(dated(Reset::Never)).await.generate_on("M", "", ahead).await.unwrap(), "20270601-1");
    let daily = world.open_with(dated(Reset::Daily)).await;
    daily.raise(Target::serial("M").changing_rule(), 0).await.unwrap();
    assert_eq!(daily.generate_on("M", "", ahead).await.unwrap(), "20270601-2");
    assert_eq!(daily.generate_on("M", "", date(2027, 7, 1)).await.unwrap(), "20270701-1");
}

#[tokio::test]
async fn no_run_of_changes_repeats_a_serial() {
    const RESETS: [Reset; 6] =
        [Reset::Never, Reset::Hourly, Reset::Daily, Reset::Weekly, Reset::Monthly, Reset::Yearly];
    const ZONES: [&str; 3] = ["UTC", "Pacific/Kiritimati", "Pacific/Pago_Pago"];
    let mut total = 0;
    for seed in 0..300 {
        let (mut rng, world, mut serials) = (fastrand::Rng::with_seed(seed), World::new(), HashSet::new());
        let format = ["{date:%Y%m%d%H}-{seq}", "{fy}{date:%m%d%H}-{seq}", "{fy_end}{date:%m}-{seq}"][rng.usize(..3)];
        let resets = if format.contains("%d") { &RESETS[..] } else { &[Reset::Never, Reset::Monthly, Reset::Yearly] };
        // Few dates, and a year apart, so that one is often drawn under two rules.
        let days = [2026, 2027, 2028].map(|year| [date(year, 12, 26), date(year + 1, 2, 1)]).concat();
        for _ in 0..4 {
            let rules = Rules::new().format(format).reset(resets[rng.usize(..resets.len())]);
            let rules = rules.fiscal_year_start([1, 4, 12][rng.usize(..3)]).time_zone(ZONES[rng.usize(..3)]);
            let sequence = world.open_with(rules).await;
            sequence.raise(Target::serial("M").changing_rule(), 0).await.unwrap();
            for _ in 0..8 {
                let serial = match rng.bool() {
                    true => sequence.generate("M", "").await,
                    false => sequence.generate_on("M", "", days[rng.usize(..days.len())]).await,
                };
                if let Ok(serial) = serial {
                    assert!(serials.insert(serial.clone()), "seed {seed} repeats {serial}");
                }
                world.clock.step([0, 0, 0, 0, 0, DAY / 24, DAY, 38 * DAY][rng.usize(..8)]);
            }
        }
        total += serials.len();
    }
    assert!(total > 300 * 32 * 3 / 4, "only {total} calls succeeded");
}

#[tokio::test]
async fn a_change_closes_old_periods_too_and_its_number_can_be_corrected() {
    let world = World::new();
    let (old, new) = (world.open_with(dated(Reset::Daily)).await, world.open_with(dated(Reset::Monthly)).await);
    old.generate("M", "").await.unwrap();
    world.go_to("2027-01-09T00:00Z");
    for number in [0, 700] {
        new.raise(Target::serial("M").changing_rule(), number).await.unwrap();
    }
    assert_fails(old.generate_on("M", "", date(2026, 12, 25)).await, ErrorKind::Config, "reset rule changed");
    assert_eq!(new.generate_on("M", "", date(2026, 12, 25)).await.unwrap(), "20261225-701");
}

#[tokio::test]
async fn a_change_that_breaks_off_says_so_and_a_second_run_finishes_it() {
    let world = World::new();
    let (old, new) = (world.open_with(dated(Reset::Daily)).await, world.open_with(dated(Reset::Monthly)).await);
    old.generate_many("M", "", 9).await.unwrap();
    let change = || new.raise(Target::serial("M").changing_rule(), 0);
    world.store.set(Mode::NotScanning);
    assert_fails(change().await, ErrorKind::Unavailable, "is unfinished");
    world.store.set(Mode::Healthy);
    for reset in [Reset::Daily, Reset::Monthly] {
        let refused = world.open_with(dated(reset)).await.generate("M", "").await;
        assert_fails(refused, ErrorKind::Config, "away from `reset = daily` is unfinished");
    }
    assert_eq!(change().await.unwrap(), 9);
    assert_eq!(new.generate("M", "").await.unwrap(), "20261225-10");
}

#[tokio::test]
async fn of_two_rules_that_start_a_module_at_once_one_is_refused() {
    let world = World::new();
    let (daily, monthly) = (world.open_with(dated(Reset::Daily)).await, world.open_with(dated(Reset::Monthly)).await);
    world.store.set(Mode::Locking("M"));
    let racing = [&daily, &monthly].map(|process| crate::support::begin(process.generate("M", "")));
    crate::support::settle().await;
    world.store.set(Mode::Healthy);
    let mut answers = futures_util::future::join_all(racing).await;
    assert_eq!(world.store.requests().len(), 1, "the loser has drawn");
    answers.sort_by_key(Result::is_err);
    assert_fails(answers.remove(1), ErrorKind::Config, "counts under");
    assert_eq!(answers.remove(0).unwrap(), "20261225-1");
    let (daily, monthly) = (daily.generate("M", "").await, monthly.generate("M", "").await);
    assert!(daily.is_ok() != monthly.is_ok(), "{daily:?} {monthly:?}");
}

#[tokio::test]
async fn widening_is_advised_only_where_it_repeats_nothing() {
    logged();
    for (format, may_widen) in [
        ("{prefix}-{seq:1}", true),
        ("A{seq:1}", true),
        ("{prefix}{seq:1}", false),
        ("{seq:1}{prefix}", false),
        ("{prefix}{date:%Y}{seq:1}", false),
        ("{date:%-d}{seq:1}", false),
        ("{module}{seq:1}", false),
    ] {
        let rules = Rules::new().format(format).reset(Reset::Never).overflow(Overflow::Fail);
        let sequence = World::new().open_with(rules).await;
        sequence.generate_many("M", "1SHOP1", 9).await.unwrap();
        let warning = logged().into_iter().find(|line| line.contains("width is used")).unwrap();
        for advice in [warning, sequence.generate("M", "SHOP").await.unwrap_err().to_string()] {
            assert_eq!((advice.contains("widen"), advice.contains("new module")), (may_widen, !may_widen), "{advice}");
        }
    }
}
