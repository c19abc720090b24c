//! Request ids, `void`, `history` and `explain`, and a move that carries them.

use sequence_tests::{Mysql, Postgres, Redis};
use serde_json::json;

use crate::support::{Home, Ran};

const M: &str = "+modules.m.format=A-{seq} +modules.m.reset=never";

fn on_file(name: &str) -> String {
    format!("{M} +sqlite.path={name}.db +journal=sqlite")
}

#[test]
fn ids_and_reasons_stay_text_in_a_terminal_and_a_spreadsheet() {
    let (home, on) = (Home::new(), on_file("a"));
    for _ in 0..2 {
        assert_eq!(home.out(&format!("{on} generate m -n 2 --request-id =1+1")), "A-1\nA-2");
        assert_eq!(home.json(&format!("{on} next k --request-id -x")), json!({ "values": ["0"] }));
    }
    home.assert_fails(&format!("{on} generate m --request-id =1+1"), 2, "was used with `count 2`");
    let mut void = home.command(&format!("{on} void m A-2 --reason"));
    let voided = Ran::of(void.arg("@SUM(1),\"x\"\n\u{1b}[2J").env("USER", "bob"));
    assert!(voided.stdout.contains("state   voided") && voided.stdout.contains(r"\n\u{1b}[2J"), "{voided:?}");
    home.out(&format!("{on} raise m 5 --reason migration --actor alice"));

    let csv = home.out(&format!("{on} history m --csv"));
    let rows = Vec::from_iter(csv::Reader::from_reader(csv.as_bytes()).into_records().map(Result::unwrap));
    assert_eq!([&rows[0][0], &rows[0][6], &rows[0][7], &rows[1][4]], ["raise", "alice", "migration", "'=1+1"]);
    assert_eq!([&rows[2][6], &rows[2][7]], ["bob", "'@SUM(1),\"x\"\n\\u{1b}[2J"]);
    let table = home.out(&format!("{on} history m"));
    assert!(!table.contains('\u{1b}') && table.ends_with("skipped     3\nunrecorded  0"), "{table}");
    let totals = |name| home.json(&format!("{on} history {name}"))["totals"].take();
    assert_eq!(totals("m"), json!({ "issued": "1", "voided": "1", "skipped": "3", "unrecorded": "0" }));
    assert_eq!(totals("k")["issued"], "1");
    assert_eq!(home.json(&format!("{on} explain A-4"))["entries"][0]["reason"], "migration");
    home.assert_fails(&format!("{on} explain B-4 --module m"), 1, "B-4");
    home.assert_fails(&format!("{M} generate m --request-id x"), 2, "sequence.journal");
    home.assert_fails("generate m +journal=redis", 2, "postgres, mysql or sqlite");
}

#[test]
fn a_move_keeps_request_ids_and_the_account() {
    let (home, postgres, mysql) = (Home::new(), Postgres::start(), Mysql::start());
    let stores = [
        on_file("a"),
        format!("{M} +postgres.url={} +journal=postgres", postgres.url()),
        format!("{M} +mysql.url={} +journal=mysql", mysql.url()),
        on_file("b"),
    ];
    let first = &stores[0];
    home.out(&format!("{first} generate m -n 3"));
    assert!(home.out(&format!("{first} export")).contains("\nexport,sequence,,1,"));
    let till = home.out(&format!("{first} generate m -n 5000 --request-id till,\"1\""));
    home.out(&format!("{first} void m A-5 --reason =torn\r\n"));
    let totals = home.json(&format!("{first} history m"))["totals"].take();
    for pair in stores.windows(2) {
        home.write("file.csv", &home.out(&format!("{} export", pair[0])));
        for _ in 0..2 {
            home.out(&format!("{} import file.csv", pair[1]));
        }
        assert_eq!(home.out(&format!("{} generate m -n 5000 --request-id till,\"1\"", pair[1])), till);
        assert_eq!(home.json(&format!("{} history m", pair[1]))["totals"], totals);
        assert_eq!(home.json(&format!("{} explain A-5", pair[1]))["entries"][1]["reason"], "=torn\r\n");
    }
    home.assert_fails(&format!("{M} +sqlite.path=c.db import file.csv"), 2, "needs a journal");
    assert_eq!(home.out(&format!("{M} +sqlite.path=c.db generate m")), "A-1");

    home.out(&format!("{} generate m -n 6 --request-id rehearsal", on_file("d")));
    let clash = home.run(&format!("{} import file.csv", on_file("d")));
    assert!(clash.code == Some(1) && clash.stderr.contains("to another call"), "{clash:?}");
}

#[test]
fn while_the_journal_is_down_only_plain_draws_go_on() {
    let (home, redis, mut postgres) = (Home::new(), Redis::start(), Postgres::start());
    let on = format!("{M} +redis.url={} +postgres.url={} +journal=postgres", redis.url(), postgres.url());
    home.write("list.csv", "name,last\nm,900\n");
    assert_eq!(home.out(&format!("{on} generate m --request-id first")), "A-1");
    home.assert_fails(&format!("{on} generate g --request-id first +modules.g.gapless=true"), 2, "commit together");
    postgres.stop();
    for line in ["generate m --request-id second", "raise m 900", "define m max=5000", "import list.csv"] {
        home.assert_fails(&format!("{on} +timeout=1s {line}"), 1, "Unavailable");
    }
    assert_eq!(home.out(&format!("{on} generate m")), "A-2");
    assert_eq!(home.json(&format!("{on} modules")), json!({ "modules": [] }));
    postgres.restart();
    assert_eq!(home.out(&format!("{on} generate m --request-id second")), "A-3");

    // With Redis as a cache of that database, the counters are there too.
    let with_a_ledger = format!("{on} +namespace=other +redis.ledger=postgres");
    assert_eq!(home.out(&format!("{with_a_ledger} generate m --request-id first")), "A-1");
    let defined = home.json(&format!("{with_a_ledger} define m gapless=true"));
    assert_eq!(home.out(&format!("{with_a_ledger} generate m --request-id second")), defined["next"]);
    let totals = home.json(&format!("{with_a_ledger} history m"))["totals"].take();
    assert_eq!([&totals["unrecorded"], &totals["skipped"]], [&json!("0"), &defined["skipped"]]);
}

#[test]
fn snowflake_ids_are_given_once_too() {
    let (home, on) = (Home::new(), "+impl=snowflake +snowflake.worker_id=1 +sqlite.path=a.db +journal=sqlite");
    let serials = home.out(&format!("{on} generate m P -n 500 --request-id id"));
    assert_eq!(home.out(&format!("{on} generate m P -n 500 --request-id id")), serials);
    let (serial, plain) = (serials.lines().nth(300).unwrap(), home.out(&format!("{on} generate m P")));
    assert_eq!(home.json(&format!("{on} void m {serial} --reason x"))["entries"][0]["request_id"], "id");
    assert_eq!(home.json(&format!("{on} explain {plain} --module m"))["state"], "unrecorded");
    let totals = home.json(&format!("{on} history m"))["totals"].take();
    assert_eq!(totals, json!({ "issued": "499", "voided": "1", "skipped": "0", "unrecorded": "0" }));
}
