//! `fence`, `resume`, `retire` and `prune`. The library's tests have the restores themselves.

use sequence_tests::{Mysql, Postgres, Redis};
use serde_json::json;

use crate::support::{Home, today};

#[test]
fn a_move_keeps_the_margin_and_what_was_deleted() {
    let (home, old, new) = (Home::new(), "+sqlite.path=a.db +journal=sqlite", "+sqlite.path=b.db +journal=sqlite");
    home.assert_fails("fence", 2, "never guesses");
    home.assert_fails(&format!("{old} resume"), 2, "--margin");
    home.out(&format!("{old} next known -n 3"));
    home.out(&format!("{old} next gone"));
    assert!(home.run(&format!("{old} fence --reason restored")).stderr.contains("release 0.1.0"));
    home.assert_fails(&format!("{old} next known"), 1, "resume --margin");
    home.assert_fails(&format!("{old} generate m P +impl=snowflake +snowflake.store=sqlite"), 1, "fenced");
    assert_eq!(home.run(&format!("{old} doctor")).code, Some(1));
    let foreseen = home.run(&format!("{old} resume --margin 100 --dry-run +modules.known.max=50"));
    assert!(foreseen.stdout.contains("known") && foreseen.stderr.contains("past its max"), "{foreseen:?}");
    assert_eq!(home.out(&format!("{old} resume --margin 100")), "2 raised by 100, 0 blocked");
    assert_eq!(home.json(&format!("{old} retire gone")), json!({ "counters": 1, "entries": 0 }));
    assert_eq!(home.json(&format!("{old} history known"))["entries"][0]["reason"], "restored");

    home.write("file.csv", &home.out(&format!("{old} export")));
    home.out(&format!("{new} import file.csv"));
    assert_eq!([home.out(&format!("{new} next known")), home.out(&format!("{new} next missed"))], ["103", "100"]);
    home.assert_fails(&format!("{new} next gone"), 1, "retired");
}

#[test]
fn each_store_prunes() {
    let (postgres, mysql, redis) = (Postgres::start(), Mysql::start(), Redis::start());
    let (on_postgres, on_redis) = (format!("+postgres.url={}", postgres.url()), format!("+redis.url={}", redis.url()));
    let with_a_ledger = format!("{on_redis} {on_postgres} +redis.ledger=postgres +namespace=other");
    let prune = |store: &str| {
        let home = Home::new();
        home.out(&format!("{store} raise m 7 --date 2025-03-01"));
        for date in ["2025-03-01".to_owned(), today("%F")] {
            home.out(&format!("{store} generate m P --date {date}"));
        }
        assert_eq!(home.json(&format!("{store} prune --before {}", today("%F")))["counters"], 1, "{store}");
        home.assert_fails(&format!("{store} generate m P --date 2025-03-01"), 1, "pruned");
        assert_eq!(home.json(&format!("{store} status"))["counters"].as_array().unwrap().len(), 1);
        assert!(home.out(&format!("{store} generate m P")).ends_with('2'));
    };
    let stores = [&on_postgres, &format!("+mysql.url={}", mysql.url()), &on_redis, &with_a_ledger];
    std::thread::scope(|scope| stores.map(|store| scope.spawn(|| prune(store))).len());
    assert_eq!(redis.query::<Vec<String>>(&["KEYS", "*2025-03-01"]), [""; 0]);
}

#[test]
fn a_change_of_rule_stays_above_what_was_imported_into_a_pruned_period() {
    let (home, store) = (Home::new(), "+sqlite.path=a.db +modules.m.format={date:%Y%m%d}-{seq}");
    home.out(&format!("{store} generate m"));
    home.out(&format!("{store} prune --before {}", today("%F")));
    home.write("old.csv", "name,period,last\nm,2025-03-01,500\n");
    home.out(&format!("{store} import old.csv"));
    home.out(&format!("{store} +modules.m.reset=never raise m 0 --change-rule"));
    assert!(home.out(&format!("{store} +modules.m.reset=never generate m")).ends_with("-501"));
}
