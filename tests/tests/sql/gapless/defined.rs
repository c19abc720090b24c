//! A gapless module whose rules are in the store.

use sequence_core::{Change, ErrorKind, Reset, Rules, UnknownModules};
use sequence_sql::Gapless;

use super::site::{Site, assert_refused};

pub async fn a_change_of_definition_is_followed_at_once_and_with_no_gap(site: &Site) {
    site.init().await;
    let admin = site.context().open().await.unwrap();
    let rules = Rules::new().format("K-{fy}-{seq:4}").reset(Reset::Yearly).gapless(true);
    let by_section = Gapless::new(&site.context().with_module("invoice", rules.clone()), "invoice").unwrap();
    let by_name = Gapless::new(&site.context().with_unknown_modules(UnknownModules::Refuse), "invoice").unwrap();
    let series = site.gapless("invoice", &rules);
    site.clock.step(200 * 86_400_000);
    assert_eq!(site.commit_one(&by_section).await.unwrap(), "K-2040-0001");
    assert_refused(site.commit_one(&by_name).await, ErrorKind::InvalidInput, "not configured");

    admin.define("invoice", rules).await.unwrap();
    for (from, serial) in [(&by_name, "K-2040-0002"), (&series, "K-2040-0003"), (&by_section, "K-2040-0004")] {
        assert_eq!(site.commit_one(from).await.unwrap(), serial);
    }
    crate::assert_fails(admin.generate("invoice", "").await, ErrorKind::Config, "is gapless");

    admin.define("invoice", Rules::new().format("K-{fy}-{seq:5}")).await.unwrap();
    assert_eq!(site.commit_one(&by_section).await.unwrap(), "K-2040-00005");
    assert_refused(site.commit_one(&series).await, ErrorKind::Config, "differ in format");
    let moved = admin.define("invoice", Rules::new().fiscal_year_start(4)).await.unwrap();
    assert_eq!((moved.next.as_deref(), moved.skipped), (Some("K-2040-00006"), 0));
    assert_eq!(site.commit_one(&by_name).await.unwrap(), "K-2040-00006");
    assert_eq!(site.commit(&by_section, Some("2040-02-01"), 1).await.unwrap(), ["K-2040-00007"]);
}

pub async fn how_far_a_definition_has_got_is_committed_with_its_numbers(site: &Site) {
    site.init().await;
    let admin = site.context().open().await.unwrap();
    let rules = Rules::new().format("A{seq:4}").reset(Reset::Never).gapless(true).step(2);
    admin.define("invoice", Change::from(rules).continue_after(2)).await.unwrap();
    let (invoices, mut pool) = (Gapless::new(&site.context(), "invoice").unwrap(), site.connect());
    assert_eq!(site.commit(&invoices, None, 2).await.unwrap(), ["A0003", "A0005"]);
    let with_the_year = || Change::from(Rules::new().format("A{date:%y}{seq:4}")).dry_run(true);

    let mut rolled_back = pool.begin().await;
    rolled_back.draw(&invoices, "", None, 60_000).await.unwrap();
    drop(rolled_back);
    admin.define("invoice", with_the_year()).await.unwrap();
    assert_eq!(site.commit(&invoices, None, 60_000).await.unwrap()[0], "A0007");
    crate::assert_fails(admin.define("invoice", with_the_year()).await, ErrorKind::InvalidInput, "could print");
}
