//! `Gapless` and the store share their rows.

use sequence_core::__private::{Pass, Row};
use sequence_core::{ErrorKind, Target};
use sequence_sql::{Gapless, MysqlStore, PostgresStore, SqliteStore};

use super::site::{Site, assert_refused, daily};
use crate::assert_fails;

pub async fn a_module_becomes_gapless_without_a_jump(site: &Site) {
    site.init().await;
    let before = site.context().with_module("invoice", daily()).open().await.unwrap();
    assert_eq!(before.generate_many("invoice", "", 2).await.unwrap(), ["20400315-1", "20400315-2"]);

    let context = site.context().with_module("invoice", daily().gapless(true));
    let (invoices, store) = (Gapless::new(&context, "invoice").unwrap(), context.open().await.unwrap());
    assert_eq!(site.commit_one(&invoices).await.unwrap(), "20400315-3");
    assert_eq!(site.sql("SELECT label FROM sequence_records WHERE kind = 'serial'"), "gapless, rule 301");
    assert_fails(store.generate("invoice", "").await, ErrorKind::Config, "is gapless");
    assert_eq!(store.peek("invoice", "").await.unwrap(), "20400315-4");

    // A process that still has the old settings repeats nothing.
    assert_eq!(before.generate("invoice", "").await.unwrap(), "20400315-4");
    assert_eq!(site.commit_one(&invoices).await.unwrap(), "20400315-5");

    assert_eq!(store.raise(Target::serial("invoice"), 40).await.unwrap(), 40);
    assert_eq!(site.commit_one(&invoices).await.unwrap(), "20400315-41");

    site.sql("UPDATE sequence_records SET owner = -1, base = 50 WHERE kind = 'serial'");
    assert_refused(site.commit_one(&invoices).await, ErrorKind::DataLost, "at least 50");
}

pub async fn a_past_period_needs_raise(site: &Site) {
    site.init().await;
    let invoices = site.gapless("invoice", &daily());
    for _ in 0..2 {
        assert_refused(site.commit(&invoices, Some("2020-01-31"), 1).await, ErrorKind::DataLost, "with `raise`");
    }
    let series = site.context().open().await.unwrap().series("invoice", &daily()).unwrap();
    series.raise(Some("2020-01-31".parse().unwrap()), 416).await.unwrap();
    assert_eq!(site.commit(&invoices, Some("2020-01-31"), 2).await.unwrap(), ["20200131-417", "20200131-418"]);

    site.clock.set("2020-06-01T00:00Z".parse().unwrap());
    assert_refused(site.commit_one(&invoices).await, ErrorKind::ClockSkew, "correct the clock");
}

pub async fn the_pin_refuses_any_other_store(site: &Site) {
    let pinned = |id| Gapless::with_rules(&site.context().with_store_id(id), "invoice", &daily()).unwrap();
    assert_refused(site.commit_one(&pinned(7)).await, ErrorKind::DataLost, "is empty");
    let id = site.init().await;
    let invoices = pinned(id);
    assert_eq!(site.commit_one(&invoices).await.unwrap(), "20400315-1");
    assert_eq!(site.commit_one(&invoices).await.unwrap(), "20400315-2");

    // The same handle, in a database that counts the same module.
    let other = Site::new(site.driver);
    other.init().await;
    other.commit_one(&other.gapless("invoice", &daily())).await.unwrap();
    assert_refused(other.commit_one(&invoices).await, ErrorKind::Config, "its counters are not yours");
    assert_eq!(other.counters().await, ["invoice 2040-03-15 1"]);

    site.sql("DELETE FROM sequence_records");
    assert_refused(site.commit_one(&invoices).await, ErrorKind::DataLost, "this store is empty");
    assert_eq!(site.records(), "0");
}

pub async fn tables_may_come_from_a_migration(site: &Site) {
    let invoices = site.gapless("invoice", &daily());
    assert_refused(site.commit_one(&invoices).await, ErrorKind::Config, "run `sequence init`");
    let (migration, upgrade) = match site.driver.store() {
        "postgres" => (PostgresStore::SCHEMA_SQL, "INSERT INTO sequence_schema VALUES (2)"),
        "mysql" => (MysqlStore::SCHEMA_SQL, "INSERT INTO sequence_schema VALUES (2)"),
        _ => (SqliteStore::SCHEMA_SQL, "PRAGMA user_version = 2"),
    };
    site.sql(migration);
    assert_refused(site.commit(&invoices, Some("2020-01-31"), 1).await, ErrorKind::DataLost, "with `raise`");
    assert_eq!(site.commit_one(&invoices).await.unwrap(), "20400315-1");
    let id = site.sql("SELECT owner FROM sequence_records WHERE kind = 'meta'");
    assert_eq!(site.init().await.to_string(), id);

    site.clock.step(86_400_000);
    site.sql("UPDATE sequence_records SET high = 3 WHERE kind = 'meta'");
    assert_refused(site.commit_one(&invoices).await, ErrorKind::Config, "record format 3");
    site.sql(upgrade);
    assert_refused(site.commit_one(&invoices).await, ErrorKind::Config, "schema version 2");
}

pub async fn a_series_that_is_gapless_only_in_code_refuses_a_caller_without_its_rules(site: &Site) {
    site.init().await;
    site.commit_one(&site.gapless("invoice", &daily())).await.unwrap();
    let command = site.context().open().await.unwrap();
    let margin_is_doubted = async || {
        let row = Row::Raise { target: Target::serial("invoice"), period: None, number: 1, exported_rule: None };
        let answer = command.import_rows(vec![row], 5, Pass::Check).await.unwrap().remove(0);
        answer.unwrap().caution.is_some_and(|caution| caution.contains("gapless"))
    };
    // The second time, the rule is as the release left it, which marked only the counter.
    for _ in 0..2 {
        assert!(margin_is_doubted().await);
        for step in [86_400_000, -86_400_000] {
            site.clock.step(step);
            assert_fails(command.generate("invoice", "").await, ErrorKind::Config, "is gapless");
        }
        site.sql("UPDATE sequence_records SET label = 'reset = daily; series start=1' WHERE kind = 'rule'");
    }
    assert_eq!(command.series("invoice", &daily()).unwrap().generate("").await.unwrap(), "20400315-2");
}

pub async fn an_unfinished_import_is_refused(site: &Site) {
    site.init().await;
    let (invoices, command) = (site.gapless("invoice", &daily()), site.context().open().await.unwrap());
    site.commit_one(&invoices).await.unwrap();
    let exported = command.begin_export().await.unwrap();

    command.import(0).begin(&[], Pass::Write).await.unwrap();
    assert_refused(site.commit_one(&site.gapless("new", &daily())).await, ErrorKind::DataLost, "unfinished");
    assert_eq!(site.commit_one(&invoices).await.unwrap(), "20400315-2");

    command.import(0).begin(&[exported], Pass::Write).await.unwrap();
    assert_refused(site.commit_one(&invoices).await, ErrorKind::DataLost, "unfinished");
    command.call_off_imports().await.unwrap();
    assert_eq!(site.commit_one(&invoices).await.unwrap(), "20400315-3");
}

pub async fn after_a_fence_each_counter_waits_for_a_raise(site: &Site) {
    site.init().await;
    let [known, missed] = ["known", "missed"].map(|name| site.gapless(name, &daily()));
    site.commit(&known, None, 2).await.unwrap();
    let admin = site.context().open().await.unwrap();
    admin.fence().await.unwrap();
    assert_refused(site.commit_one(&known).await, ErrorKind::DataLost, "fenced");
    let resumed = crate::as_time_passes(&site.clock, admin.resume(100, false)).await.unwrap();
    assert_eq!((resumed.raised, resumed.blocked), (0, 1));
    for (name, from) in [("known", &known), ("missed", &missed)] {
        assert_refused(site.commit_one(from).await, ErrorKind::DataLost, "`raise`");
        admin.series(name, &daily().gapless(true)).unwrap().raise(None, 7).await.unwrap();
        assert_eq!(site.commit_one(from).await.unwrap(), "20400315-8");
    }
    assert_eq!(site.commit(&known, Some("2040-03-17"), 1).await.unwrap(), ["20400317-1"]);
}

pub async fn a_pruned_period_and_a_retired_module_never_draw_again(site: &Site) {
    site.init().await;
    let (invoices, admin) = (site.gapless("invoice", &daily()), site.context().open().await.unwrap());
    site.commit(&invoices, Some("2040-03-14"), 1).await.unwrap();
    crate::as_time_passes(&site.clock, admin.prune("2040-03-15".parse().unwrap(), false)).await.unwrap();
    assert_refused(site.commit(&invoices, Some("2040-03-14"), 1).await, ErrorKind::Exhausted, "pruned");
    site.commit_one(&invoices).await.unwrap();
    crate::as_time_passes(&site.clock, admin.retire("invoice", false)).await.unwrap();
    assert_refused(site.commit_one(&invoices).await, ErrorKind::Exhausted, "retired");
    assert_eq!(site.sql("SELECT count(*) FROM sequence_records WHERE name = 'invoice'"), "1");
}
