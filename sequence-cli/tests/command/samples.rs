//! Stores and an export as release c7e1a31 wrote them, which every later release must go on from.
//! Never rewrite these samples; add others for a new release.

use sequence_core::{Reset, Rules};
use sequence_sql::Gapless;
use sequence_tests::{Mysql, Postgres, Redis};

use crate::support::Home;

/// On Redis, each counter has this many numbers left in a block, which another server must skip.
const BLOCK: i64 = 32;

fn goes_on(home: &Home, store: &str, skipped: i64) {
    home.write("old.properties", include_str!("../../../tests/fixtures/settings-c7e1a31.properties"));
    let on = |line: &str| format!("-c old.properties {store} {line}");
    let dated = |module: &str| home.out(&on(&format!("generate {module} P --date 2099-12-25")));
    let number_of = |serial: &str| home.json(&on(&format!("parse Order {serial}")))["number"].take();

    assert_eq!(number_of("085805"), "2");
    assert_eq!(number_of(&home.out(&on("generate Order P"))), (3 + skipped).to_string());
    home.assert_fails(&on("generate Order P +scramble_key=000102030405060708090A0B0C0D0E0F"), 2, "fingerprint");
    home.assert_fails(&format!("{store} generate order P +modules.order.reset=never"), 2, "\"Order\"");
    assert_eq!(dated("hex"), format!("H209912-{:04X}", 11 + skipped));
    assert_eq!(dated("tax"), format!("T2642-{:04}", 4 + skipped));
    assert_eq!(dated("changed"), format!("P_20991225{:08}", 10 + skipped));
    home.assert_fails(&on("next lost"), 1, "at least 99");

    let closed = home.json(&on("status --prefix changed"))["counters"][2].take();
    assert!(closed["period"] == "2099-12-25" && closed["blocked"] == true, "{closed}");
    // Only the series' note says that it ends at 550.
    let series = home.json(&on("status --prefix acme/"))["counters"][0].take();
    assert_eq!(series["left"], "49");
}

#[test]
fn sqlite_goes_on_and_so_does_its_gapless_series() {
    let home = Home::new();
    std::fs::write(home.path("a.db"), include_bytes!("../../../tests/fixtures/sqlite-c7e1a31.db")).unwrap();
    goes_on(&home, "+sqlite.path=a.db +store_id=6798952911772864538", 0);

    let rules = Rules::new().format("G-{seq:4}").reset(Reset::Never).gapless(true);
    let bills = Gapless::with_rules(&sequence_core::Context::new(), "bill", &rules).unwrap();
    let mut database = rusqlite::Connection::open(home.path("a.db")).unwrap();
    assert_eq!(bills.blocking().generate(&mut database.transaction().unwrap(), "").unwrap(), "G-0003");
}

#[test]
fn postgres_goes_on() {
    let server = Postgres::start();
    server.sql(include_str!("../../../tests/fixtures/postgres-c7e1a31.sql"));
    goes_on(&Home::new(), &format!("+postgres.url={} +store_id=8653437280495714913", server.url()), 0);
}

#[test]
fn mysql_goes_on() {
    let server = Mysql::start();
    server.sql(include_str!("../../../tests/fixtures/mysql-c7e1a31.sql"));
    goes_on(&Home::new(), &format!("+mysql.url={} +store_id=5464438302398762063", server.url()), 0);
}

/// Each line of the sample is one command, its words apart by tabs.
#[test]
fn redis_goes_on() {
    let server = Redis::start();
    for line in include_str!("../../../tests/fixtures/redis-c7e1a31.txt").lines() {
        server.run(&Vec::from_iter(line.split('\t')));
    }
    goes_on(&Home::new(), &format!("+redis.url={} +store_id=688499497668733789", server.url()), BLOCK);
}

#[test]
fn an_export_goes_on() {
    let home = Home::new();
    home.write("old.csv", include_str!("../../../tests/fixtures/export-c7e1a31.csv"));
    // Whether the import succeeds is another test's matter: the sample holds a counter that stays blocked.
    assert!(home.run("import old.csv +sqlite.path=a.db").stdout.contains("other records copied"));
    goes_on(&home, "+sqlite.path=a.db", 0);
}
