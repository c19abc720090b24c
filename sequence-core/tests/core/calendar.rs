//! Periods, zones, wrong clocks and documents with dates of their own.

use jiff::civil::date;
use sequence_core::{DailyValue, ErrorKind, Reset, Rules, Sequence, Target};

use crate::support::{DAY, World, assert_fails, begin, clock_at};

/// Draws one serial at each time, and expects the text beside it.
async fn assert_serials(rules: Rules, steps: &[(&str, &str)]) {
    let world = World::at(steps[0].0);
    let sequence = world.open_with(rules).await;
    for (time, serial) in steps {
        world.go_to(time);
        assert_eq!(sequence.generate("M", "P").await.unwrap(), *serial, "at {time}");
    }
}

fn rules(format: &str, reset: Reset) -> Rules {
    Rules::new().format(format).reset(reset)
}

#[tokio::test]
async fn an_hour_that_daylight_saving_repeats_is_one_period() {
    let steps = [
        ("2026-11-01T00:59-04:00", "26110100-1"),
        ("2026-11-01T01:30-04:00", "26110101-1"),
        ("2026-11-01T01:30-05:00", "26110101-2"),
        ("2026-11-01T02:00-05:00", "26110102-1"),
        ("2027-03-14T01:59-05:00", "27031401-1"),
        ("2027-03-14T02:00-05:00", "27031403-1"),
    ];
    assert_serials(rules("{date:%y%m%d%H}-{seq}", Reset::Hourly).time_zone("America/New_York"), &steps).await;
}

#[tokio::test]
async fn week_53_runs_into_the_new_year() {
    let steps = [
        ("2026-12-27T23:59:59.999Z", "2026W52-1"),
        ("2026-12-28T00:00Z", "2026W53-1"),
        ("2027-01-03T23:59Z", "2026W53-2"),
        ("2027-01-04T00:00Z", "2027W01-1"),
    ];
    assert_serials(rules("{date:%GW%V}-{seq}", Reset::Weekly), &steps).await;
}

#[tokio::test]
async fn a_leap_day_belongs_to_february() {
    let steps =
        [("2028-02-28T12:00Z", "0228/28-1"), ("2028-02-29T23:59Z", "0229/28-2"), ("2028-03-01T00:00Z", "0301/28-1")];
    assert_serials(rules("{date:%m%d/%y}-{seq}", Reset::Monthly), &steps).await;
}

#[tokio::test]
async fn a_fiscal_year_turns_at_midnight_in_its_own_zone() {
    let steps = [
        ("2026-12-31T12:00Z", "INV/2026/000001"),
        ("2027-03-31T23:59+05:30", "INV/2026/000002"),
        ("2027-04-01T00:00+05:30", "INV/2027/000001"),
    ];
    assert_serials(rules("INV/{fy}/{seq:6}", Reset::Yearly).fiscal_year_start(4).time_zone("Asia/Kolkata"), &steps)
        .await;
}

#[tokio::test]
async fn a_slow_node_continues_yesterday_while_the_others_count_today() {
    let (world, behind) = (World::at("2026-12-25T23:59:57Z"), clock_at("2026-12-25T23:59:52Z"));
    let (right, slow) = (world.open().await, world.open_in(world.context().with_clock(behind.clock())).await);
    let mut serials = Vec::new();
    for _ in 0..3 {
        serials.extend([right.generate("M", "").await.unwrap(), slow.generate("M", "").await.unwrap()]);
        [&world.clock, &behind].iter().for_each(|clock| clock.step(5000));
    }
    let wanted = [(25, 1), (25, 2), (26, 1), (25, 3), (26, 2), (26, 3)];
    assert_eq!(serials, wanted.map(|(day, number)| format!("_202612{day}{number:08}")));
}

#[tokio::test]
async fn a_clock_far_off_is_refused_until_it_is_corrected() {
    let world = World::new();
    let sequence = world.open().await;
    for step in [-365 * DAY, -3000 * 365 * DAY, 9000 * 365 * DAY] {
        world.clock.step(step);
        assert_fails(sequence.generate("M", "P").await, ErrorKind::ClockSkew, "clock");
        assert_fails(sequence.daily_next_value("K").await, ErrorKind::ClockSkew, "clock");
        world.clock.step(-step);
    }
    assert_eq!(sequence.generate("M", "P").await.unwrap(), "P_2026122500000001");
}

#[tokio::test]
async fn nodes_in_different_zones_share_the_counter_of_each_date() {
    let world = World::at("2026-12-25T20:00Z");
    let (west, east) = (world.open().await, world.open_in(world.context().with_time_zone("Asia/Shanghai")).await);
    assert_eq!(west.generate("M", "P").await.unwrap(), "P_2026122500000001");
    assert_eq!(east.generate("M", "P").await.unwrap(), "P_2026122600000001");
    assert_eq!(east.daily_next_value("K").await.unwrap(), DailyValue::new(date(2026, 12, 26), 0));
    world.go_to("2026-12-26T01:00Z");
    assert_eq!(west.generate("M", "P").await.unwrap(), "P_2026122600000002");
    assert_eq!(west.daily_next_value("K").await.unwrap(), DailyValue::new(date(2026, 12, 26), 1));
}

#[tokio::test]
async fn a_batch_that_waits_past_midnight_stays_in_the_day_it_began() {
    let world = World::at("2026-12-25T23:59:59.999Z");
    let sequence = world.open().await;
    let batch = begin(sequence.generate_many("M", "P", 2));
    world.clock.step(1);
    assert_eq!(batch.await.unwrap(), ["P_2026122500000001", "P_2026122500000002"]);
    assert_eq!(sequence.generate("M", "P").await.unwrap(), "P_2026122600000001");
}

#[tokio::test]
async fn an_invoice_of_december_entered_in_january_takes_decembers_next_number() {
    let world = World::new();
    let monthly = rules("{date:%Y%m%d}-{seq}", Reset::Monthly);
    world.open_with(monthly.clone()).await.generate_many("M", "", 416).await.unwrap();
    world.go_to("2027-01-09T09:00Z");
    let sequence = world.open_with(monthly).await;
    assert_eq!(sequence.generate_on("M", "", date(2026, 12, 31)).await.unwrap(), "20261231-417");
    assert_eq!(sequence.generate("M", "").await.unwrap(), "20270109-1");
}

#[tokio::test]
async fn only_periods_that_the_store_has_seen_whole_start_at_one() {
    let world = World::new();
    let sequence = world.open().await;
    world.clock.step(10 * DAY);
    let on = |day| sequence.generate_on("M", "P", date(2026, 12, day));
    assert_eq!(on(26).await.unwrap(), "P_2026122600000001");
    assert_fails(on(24).await, ErrorKind::DataLost, "`raise`");
    sequence.raise(Target::serial("M").on(date(2026, 12, 24)), 0).await.unwrap();
    assert_eq!(on(24).await.unwrap(), "P_2026122400000001");
    assert_fails(on(23).await, ErrorKind::DataLost, "2026-12-23");
}

#[tokio::test]
async fn a_date_that_names_no_period_or_another_century_is_refused() {
    let world = World::new();
    let hourly = world.open_with(rules("{date:%F%H}-{seq}", Reset::Hourly)).await;
    assert_fails(hourly.generate_on("H", "", date(2026, 12, 25)).await, ErrorKind::InvalidInput, "hourly");

    let short = world.open_with(rules("{date:%y%m%d}-{seq}", Reset::Daily)).await;
    assert_eq!(short.generate("M", "").await.unwrap(), "261225-1");
    for (year, words) in [(2126, "2000 to 2099"), (9999, "out of range"), (-1, "out of range")] {
        assert_fails(short.generate_on("M", "", date(year, 12, 25)).await, ErrorKind::InvalidInput, words);
    }
    world.go_to("2126-12-25T12:00Z");
    assert_fails(short.generate("M", "").await, ErrorKind::ClockSkew, "2000 to 2099");
}

#[tokio::test]
async fn bad_rules_stop_the_start_and_name_their_module() {
    let world = World::new();
    for (rules, words) in [
        (rules("{date:%Y}-{seq}", Reset::Monthly), "lacks the month"),
        (Rules::new().time_zone("Mars/Olympus"), "unknown time_zone"),
        (Rules::new().fiscal_year_start(13), "1 to 12"),
        (Rules::new().start(-1), "start is -1"),
    ] {
        let opened = Sequence::from_store(world.store.clone(), &world.context().with_module("invoice", rules)).await;
        assert_fails(opened.clone(), ErrorKind::Config, "sequence.modules.invoice");
        assert_fails(opened, ErrorKind::Config, words);
    }
}
