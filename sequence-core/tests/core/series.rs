//! Modules whose rules are made at run time.

use jiff::civil::date;
use sequence_core::testing::MemoryStore;
use sequence_core::{ErrorKind, Reset, Rules, Sequence};

use crate::support::{World, assert_fails};

#[tokio::test]
async fn twenty_thousand_tenants_each_keep_their_own_format_zone_and_counter() {
    let sequence = Sequence::from_store(MemoryStore::new(), &World::new().context()).await.unwrap();
    let kinds = [
        ("{date:%Y%m%d}", Reset::Daily, "Pacific/Auckland", "20261226"),
        ("{date:%Y%m%d}", Reset::Monthly, "America/New_York", "20261225"),
        ("{date:%GW%V}", Reset::Weekly, "Europe/Berlin", "2026W52"),
        ("{fy}", Reset::Yearly, "Asia/Kolkata", "2026"),
    ];
    let mut tenants = Vec::new();
    for (tenant, (date, reset, zone, shown)) in (0..20_000).zip(kinds.into_iter().cycle()) {
        let rules = Rules::new().format(format!("T{tenant}/{date}/{{seq}}")).reset(reset).time_zone(zone);
        tenants.push((sequence.series(&format!("tenant {tenant}"), &rules).unwrap(), format!("T{tenant}/{shown}/")));
    }
    for number in 1..=2 {
        for (series, stem) in &tenants {
            assert_eq!(series.generate("").await.unwrap(), format!("{stem}{number}"));
        }
    }
}

#[tokio::test]
async fn a_series_is_checked_as_settings_are() {
    let sequence = World::new().open().await;
    let coarse = Rules::new().format("{date:%Y}-{seq}");
    assert_fails(sequence.series("acme", &coarse), ErrorKind::Config, "series \"acme\": the format");
    assert_fails(sequence.series("acme", &Rules::new().time_zone("CEST")), ErrorKind::Config, "unknown time_zone");
    assert_fails(sequence.series("", &Rules::new()), ErrorKind::InvalidInput, "empty");
}

#[tokio::test]
async fn a_series_shares_the_counter_and_the_reset_rule_of_its_name() {
    let sequence = World::new().open().await;
    let series = sequence.series("M", &Rules::new().format("{prefix}{date:%y%j}-{seq}{luhn}")).unwrap();
    sequence.generate("M", "P").await.unwrap();
    assert_eq!(series.parse(&series.generate("P").await.unwrap()).unwrap().number, 2);

    let yearly = sequence.series("M", &Rules::new().format("{date:%Y}-{seq}").reset(Reset::Yearly)).unwrap();
    assert_fails(yearly.generate("").await, ErrorKind::Config, "reset = daily");
    yearly.change_rule(40).await.unwrap();
    assert_eq!(yearly.generate_many("", 2).await.unwrap(), ["2026-41", "2026-42"]);
    assert_eq!(yearly.generate_on("", date(2027, 1, 1)).await.unwrap(), "2027-1");
    sequence.shutdown().await.unwrap();
    assert_fails(yearly.generate("").await, ErrorKind::Closed, "shut down");
}

#[test]
fn a_series_draws_many_from_the_period_of_a_date() {
    let context = World::new().context();
    let sequence = sequence_core::blocking::Sequence::from_store(MemoryStore::new(), &context).unwrap();
    let bills =
        sequence.series("bill", &Rules::new().format("{prefix}{date:%Y%m}-{seq}").reset(Reset::Monthly)).unwrap();
    assert_eq!(bills.generate_many_on("B", date(2027, 3, 9), 2).unwrap(), ["B202703-1", "B202703-2"]);
    assert_eq!(bills.generate_on("B", date(2027, 3, 31)).unwrap(), "B202703-3");
    assert_eq!(bills.generate("B").unwrap(), "B202612-1");
}
