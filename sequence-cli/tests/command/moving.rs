//! `export`, and `import` of what it printed.

use std::io::{BufRead, BufReader};

use sequence_tests::{Mysql, Postgres, Redis};

use crate::support::{Home, Ran, today};

const MONTHLY: &str = "+modules.changed.reset=monthly";
const HEX: &str = "+modules.hex.alphabet=hex";
const SAMPLE: &str = include_str!("../../../tests/fixtures/export-1.csv");

/// The number that a command's serial or value ends in.
fn number(home: &Home, line: &str) -> i64 {
    let text = home.out(line);
    text[text.len().saturating_sub(8)..].parse().unwrap()
}

/// The rows, in order, but for the one with the time.
fn records(export: &str) -> Vec<&str> {
    let mut rows: Vec<_> = export.lines().filter(|row| !row.starts_with("export,")).collect();
    rows.sort_unstable();
    rows
}

/// The settings of a Snowflake whose leases are in the store `on`.
fn snowflake(on: &str) -> String {
    format!("{} +impl=snowflake +snowflake.worker_id=3 +snowflake.lease=1s", on.replace("+impl=", "+snowflake.store="))
}

#[test]
fn no_pair_of_stores_repeats_anything() {
    let (redis, postgres, mysql) = (Redis::start(), Postgres::start(), Mysql::start());
    let stores = [
        "+impl=sqlite +sqlite.path=a.db".to_owned(),
        format!("+impl=postgres +postgres.url={}", postgres.url()),
        format!("+impl=mysql +mysql.url={}", mysql.url()),
        format!("+impl=redis +redis.url={}", redis.url()),
        format!("+impl=redis +redis.url={} +redis.ledger=sqlite +sqlite.path=ledger.db", redis.url()),
    ];
    let home = Home::new();
    for (source, from) in stores.iter().enumerate() {
        let from = format!("{from} +namespace=from{source}");
        for line in ["generate m P -n 3", "next k -n 4", "next k --daily -n 5", "generate changed P -n 9"] {
            home.out(&format!("{from} {line}"));
        }
        home.out(&format!("{from} raise m 6 --date 2020-02-29"));
        home.out(&format!("{from} raise changed 9 --change-rule {MONTHLY}"));
        home.out(&format!("{from} generate hex P {HEX}"));
        home.out(&format!("{} next id", snowflake(&from)));
        let export = home.out(&format!("{from} export"));
        home.write("move.csv", &export);
        for kind in ["serial", "value", "daily", "rule", "lease", "meta"] {
            assert!(export.contains(&format!("\n{kind},")), "{kind}: {export}");
        }

        for (target, to) in stores.iter().enumerate() {
            let to = format!("{to} +namespace=from{source}to{target}");
            home.out(&format!("{to} import move.csv"));
            assert_eq!(records(&home.out(&format!("{to} export"))), records(&export), "{from} to {to}");
            for (line, issued) in [
                ("generate m P", 3),
                ("next k", 3),
                ("next k --daily", 4),
                ("generate m P --date 2020-02-29", 6),
                (&format!("generate changed P {MONTHLY}"), 9),
            ] {
                assert!(number(&home, &format!("{to} {line}")) > issued, "{line}: {from} to {to}");
            }
            home.assert_fails(&format!("{to} generate changed P"), 2, "counts under");
            home.assert_fails(&format!("{to} generate hex P"), 2, "for good");
            home.assert_fails(&format!("{} next id +snowflake.epoch=2021-01-01", snowflake(&to)), 2, "layout");
            let again = home.json(&format!("{to} import move.csv"));
            assert!(again["raised"] == 0 && again["copied"] == 0, "{again}: {from} to {to}");
        }
    }
}

/// The sample is never made again. It has a row of every kind and state.
#[test]
fn an_export_of_version_1_still_imports() {
    let (home, on) = (Home::new(), "+sqlite.path=a.db");
    home.write("old.csv", SAMPLE);
    // The second time, the counter is blocked already.
    for _ in 0..2 {
        let ran = home.run(&format!("{on} import old.csv"));
        assert!(ran.code == Some(1) && ran.stderr.contains("value \"lost\" had lost data"), "{ran:?}");
        assert!(ran.stdout.contains("1 refused"), "{ran:?}");
    }
    assert_eq!(records(&home.out(&format!("{on} export"))), records(SAMPLE));

    assert_eq!(home.out(&format!("{on} next =SUM(A1)")), "9007199254740994");
    home.assert_fails(&format!("{on} next lost"), 1, "DataLost");
    home.assert_fails(&format!("{on} generate HEX P {HEX}"), 2, "second spelling");
    home.assert_fails(&format!("{on} generate hex P"), 2, "for good");

    home.write("padded.csv", &SAMPLE.replace(",007,,0,,", " , 007 , , 0 , , "));
    assert!(home.run(&format!("{on} import padded.csv")).stdout.starts_with("0 raised, 8 unchanged, 1 refused"));

    // Once someone has said where the lost counter stands, the old file does not block it again.
    home.out(&format!("{on} raise lost 800 --kind value"));
    assert_eq!(home.json(&format!("{on} import old.csv"))["raised"], 0);
    assert_eq!(home.out(&format!("{on} next lost")), "801");
}

#[test]
fn an_export_that_is_newer_cut_short_or_changed_is_refused() {
    let home = Home::new();
    let without = |start: &str| SAMPLE.lines().filter(|row| !row.starts_with(start)).collect::<Vec<_>>().join("\n");
    for (text, cause) in [
        (SAMPLE.replace("export,sequence,,1,", "export,sequence,,3,"), "version 3"),
        (without("end,"), "not whole"),
        (SAMPLE.lines().take(1).collect(), "not whole"),
        (without("export,"), "not whole"),
        (SAMPLE.replace("9007199254740993", "9007199254740990"), "changed since it was exported"),
        (SAMPLE.replace("value,007,", "value,7,"), "changed since it was exported"),
        (SAMPLE.replace(",2026-12,", ",2026-12-01,"), "changed since it was exported"),
    ] {
        home.write("in.csv", &text);
        home.assert_fails("import in.csv +sqlite.path=a.db", 2, cause);
    }
    assert!(home.run("export +sqlite.path=a.db").stderr.contains("no counters"));
}

#[test]
fn an_export_may_be_sorted_below_its_header_only() {
    let home = Home::new();
    let (header, rows) = SAMPLE.split_once('\n').unwrap();
    let mut rows: Vec<_> = rows.lines().rev().collect();
    home.write("in.csv", &format!("{header}\n{}", rows.join("\n")));
    home.run("import in.csv +sqlite.path=a.db");
    assert_eq!(records(&home.out("export +sqlite.path=a.db")), records(SAMPLE));

    let rule = rows.remove(rows.iter().position(|row| row.starts_with("rule,")).unwrap());
    home.write("in.csv", &format!("{rule}\n{header}\n{}", rows.join("\n")));
    home.assert_fails("import in.csv +sqlite.path=b.db", 2, "above the header");
}

#[test]
fn an_edited_line_is_read_under_the_exported_rule() {
    for (reset, period) in [("never", String::new()), ("yearly", today("%Y"))] {
        let (home, rules) = (Home::new(), format!("+modules.acme.reset={reset}"));
        home.out(&format!("generate acme P -n 3 +sqlite.path=a.db {rules}"));
        let export = home.out("export +sqlite.path=a.db");
        let line = export.lines().find(|row| row.starts_with("serial,")).unwrap();
        home.write("move.csv", &export.replace(line, &format!("serial,acme,{period},50,,")));
        home.out("import move.csv +sqlite.path=b.db");
        assert_eq!(number(&home, &format!("generate acme P +sqlite.path=b.db {rules}")), 51, "{reset}");
    }
}

#[test]
fn a_margin_counts_from_the_start_if_the_counter_is_below_it() {
    let (home, start) = (Home::new(), "+modules.inv.start=100000");
    home.out(&format!("raise inv 0 +sqlite.path=a.db {start}"));
    home.write("a.csv", &home.out("export +sqlite.path=a.db"));
    home.write("b.csv", "name,last\ninv,0\n");
    for file in ["a.csv", "b.csv"] {
        home.out(&format!("import {file} --margin 500 +sqlite.path={file}.db {start}"));
        assert_eq!(number(&home, &format!("generate inv P +sqlite.path={file}.db {start}")), 100_500, "{file}");
    }
}

#[test]
fn names_stay_text_and_come_back_as_they_were() {
    let home = Home::new();
    let names =
        ["=1+1", "+a", "-a", "@a", "'=a", "''-a", "'a", " =a", "a ", "a,\"b\";c", "007", "1E+5", "#REF!", "订单"];
    let on = |file: &str, command: &str, name: &str| {
        Ran::of(home.command(&format!("+sqlite.path={file} {command} --")).arg(name)).stdout
    };
    names.iter().for_each(|name| assert_eq!(on("a.db", "next", name), "0\n"));
    let export = home.out("export +sqlite.path=a.db");
    let mut cells = export.lines().flat_map(|row| row.split(','));
    assert!(!cells.any(|cell| cell.trim_start_matches([' ', '"']).starts_with(['=', '+', '-', '@'])), "{export}");
    home.write("move.csv", &export);
    home.out("import move.csv +sqlite.path=b.db");
    names.iter().for_each(|name| assert_eq!(on("b.db", "next", name), "1\n", "{name}"));
}

#[test]
fn a_store_with_another_rule_refuses_that_line() {
    let home = Home::new();
    home.write("old.csv", SAMPLE);
    home.out("generate changed P +sqlite.path=a.db");
    let ran = home.run("import old.csv +sqlite.path=a.db");
    assert!(
        ran.code == Some(1) && ran.stderr.contains("`reset = daily` in this store and `reset = monthly`"),
        "{ran:?}"
    );
}

/// The old store may have counted in a period, and dropped it since.
#[test]
fn after_a_move_a_past_period_with_no_record_is_refused() {
    let (home, redis) = (Home::new(), Redis::start());
    let on = format!("+redis.url={} +redis.adopt_java=false", redis.url());
    let yesterday = today("%F").parse::<sequence_core::Date>().unwrap().yesterday().unwrap();
    home.out(&format!("{on} init"));
    redis.run(&["HSET", "sequence:v1:meta:store:", "base", "0"]);
    home.out(&format!("{on} generate before P --date {yesterday}"));
    home.write("old.csv", SAMPLE);
    home.run(&format!("{on} import old.csv"));
    home.assert_fails(&format!("{on} generate after P --date {yesterday}"), 1, "has no record of");
}

#[test]
fn an_export_stays_above_the_keys_of_java() {
    let (home, redis) = (Home::new(), Redis::start());
    let on = format!("+redis.url={}", redis.url());
    home.out(&format!("{on} next k"));
    redis.run(&["MSET", "k", "900", "KEY:JAVACOO-APPLICATION:APPLY", "48213"]);
    for (file, keys) in [("a.db", "native"), ("b.db", "java")] {
        let ran = home.run(&format!("{on} export +redis.keys={keys} +time_zone={}", today("%Q")));
        assert_eq!(ran.stderr.contains("can't be listed"), keys == "java", "{ran:?}");
        home.write("move.csv", &ran.stdout);
        home.out(&format!("import move.csv +sqlite.path={file}"));
        assert_eq!(number(&home, &format!("generate APPLY P +sqlite.path={file}")), 48214);
        assert_eq!(number(&home, &format!("next k +sqlite.path={file}")), 901);
    }
}

/// The steps that docs/export-and-import.md gives.
#[test]
fn a_pinned_store_that_was_emptied_is_restored_from_a_backup() {
    let (home, redis) = (Home::new(), Redis::start());
    let on = format!("+redis.url={}", redis.url());
    let init = || format!("{on} --set {}", home.out(&format!("{on} init")));
    let old = init();
    home.out(&format!("{old} next k -n 5"));
    home.write("backup.csv", &home.out(&format!("{old} export")));
    home.out(&format!("{old} next k -n 500"));
    redis.run(&["FLUSHALL"]);
    for command in ["export", "import backup.csv"] {
        home.assert_fails(&format!("{old} {command}"), 1, "DataLost");
    }
    home.out(&format!("{old} +store_id= import backup.csv --margin 1000"));
    home.assert_fails(&format!("{old} next k"), 2, "not yours");
    assert!(number(&home, &format!("{} next k", init())) > 1004);
}

#[test]
fn an_import_reaches_into_a_block_that_redis_is_serving() {
    let (home, redis) = (Home::new(), Redis::start());
    let on = format!("+redis.url={}", redis.url());
    home.out(&format!("{on} next k -n 3"));
    home.write("in.csv", "kind,name,last\nvalue,k,10\n");
    assert!(home.out(&format!("{on} import in.csv --dry-run")).starts_with("value k: 2 -> 10\n"));
    let ran = home.run(&format!("{on} import in.csv --verbose"));
    assert!(ran.stderr.contains("first=3 last=10 count=8 exact=true cause=\"raise\""), "{ran:?}");
    assert_eq!(home.out(&format!("{on} next k")), "11");
}

#[test]
fn a_day_that_redis_has_dropped_is_not_taken_from_a_rehearsal_or_forgotten_by_a_change_of_rule() {
    let (home, redis) = (Home::new(), Redis::start());
    let (old, new) = (format!("+redis.url={}", redis.url()), "+sqlite.path=a.db");
    home.out(&format!("{old} raise m 5 --date 2020-02-29"));
    home.write("rehearsal.csv", &home.out(&format!("{old} export")));
    let rehearsed = sequence_core::Timestamp::now().as_second();
    home.out(&format!("{new} import rehearsal.csv"));
    sequence_tests::wait_until("an export has a later time", || {
        sequence_core::Timestamp::now().as_second() > rehearsed
    });
    home.out(&format!("{old} generate m P --date 2020-02-29 -n 100"));
    redis.run(&["PEXPIRE", "sequence:v1:serial:m:2020-02-29", "0"]);

    home.write("move.csv", &home.out(&format!("{old} export")));
    for (flag, blocked) in [(" --dry-run", "would be blocked"), ("", "are blocked")] {
        let ran = home.run(&format!("{new} import move.csv{flag}"));
        assert!(ran.code == Some(0) && ran.stderr.contains(blocked) && ran.stderr.contains("2020-02-29"), "{ran:?}");
    }
    let doctor = home.run(&format!("{new} doctor"));
    assert!(doctor.code == Some(0) && doctor.stdout.contains("1 past periods"), "{doctor:?}");
    home.assert_fails(&format!("{new} import rehearsal.csv"), 1, "a newer export has been imported");
    home.assert_fails(&format!("{new} generate m P --date 2020-02-29"), 1, "DataLost");
    home.assert_fails(&format!("{new} raise m 0 --change-rule +defaults.reset=never"), 2, "give the highest number");
}

#[test]
fn an_export_says_that_its_store_dropped_nothing() {
    let home = Home::new();
    home.out("generate m P -n 5 +sqlite.path=a.db");
    home.write("move.csv", &home.out("export +sqlite.path=a.db"));
    home.out("import move.csv +sqlite.path=b.db");
    assert_eq!(home.out("raise m 0 --change-rule +defaults.reset=never +sqlite.path=b.db"), "5");
}

/// Kills an import of `list.csv` once it writes. It logs more than a pipe holds, so it can't end first.
fn interrupt_an_import(home: &Home, on: &str) {
    home.write("list.csv", &(0..2000).fold("kind,name,last\n".to_owned(), |file, n| file + &format!("value,k{n},7\n")));
    let mut import = home.command(&format!("{on} import list.csv --verbose")).spawn().unwrap();
    let mut log = BufReader::new(import.stderr.take().unwrap()).lines();
    assert!(log.any(|line| line.unwrap().contains("numbers skipped")));
    import.kill().unwrap();
    import.wait().unwrap();
}

#[test]
fn an_interrupted_import_is_refused_until_it_is_finished_or_called_off() {
    for (way_out, next) in [("import list.csv", "8"), ("import --call-off", "0")] {
        let (home, on) = (Home::new(), "+sqlite.path=a.db");
        interrupt_an_import(&home, on);
        for command in ["next k1999", "init", "export"] {
            home.assert_fails(&format!("{on} {command}"), 1, "an import is unfinished");
        }
        let doctor = home.run(&format!("{on} doctor"));
        assert!(doctor.code == Some(1) && doctor.stdout.contains("--call-off"), "{doctor:?}");
        home.out(&format!("{on} {way_out}"));
        home.out(&format!("{on} init"));
        assert_eq!(home.out(&format!("{on} next k1999")), next);
    }
    Home::new().assert_fails("import +sqlite.path=a.db", 2, "FILE");
}

mod released {
    use super::{Home, Ran, interrupt_an_import};
    use crate::released::{FIRST, SECOND, released};

    #[test]
    #[ignore = "scripts/check-released runs it"]
    fn the_release_is_refused_only_while_an_import_is_unfinished() {
        let (home, on) = (Home::new(), "+sqlite.path=a.db");
        let draw = |commit| Ran::of(&mut home.command_of(&released(commit), &format!("{on} next k1999")));
        interrupt_an_import(&home, on);
        for refused in [FIRST, SECOND].map(draw) {
            assert!(refused.stderr.contains("record format 1001"), "{refused:?}");
        }
        home.out(&format!("{on} import list.csv"));
        assert_eq!([FIRST, SECOND].map(|commit| draw(commit).stdout), ["8\n", "9\n"]);
    }
}

#[test]
fn javas_keys_do_not_go_to_a_module_with_another_alphabet() {
    let (home, redis) = (Home::new(), Redis::start());
    let on = format!("+redis.url={}", redis.url());
    redis.run(&["SET", "KEY:JAVACOO-APPLICATION:hex", "100"]);
    let ran = home.run(&format!("{on} export {HEX}"));
    assert!(ran.code == Some(2) && ran.stderr.contains("in decimal") && !ran.stdout.contains("\nend,"), "{ran:?}");

    home.write("move.csv", &home.out(&format!("{on} export")));
    let ran = home.run(&format!("import move.csv +sqlite.path=a.db {HEX}"));
    assert!(ran.code == Some(1) && ran.stderr.contains("in decimal"), "{ran:?}");
    home.out("import move.csv +sqlite.path=b.db");
    home.assert_fails(&format!("generate hex P +sqlite.path=b.db {HEX}"), 2, "for good");
}

#[test]
fn only_a_section_written_with_a_capital_decides_an_imports_spelling() {
    let home = Home::new();
    home.write("in.csv", "name,last\napply,7\n");
    home.assert_fails("import in.csv +sqlite.path=a.db +modules.APPLY.start=1", 2, "write \"APPLY\"");
    assert_eq!(number(&home, "generate APPLY P +sqlite.path=a.db +modules.APPLY.start=1"), 1);
    let by_variable = Ran::of(home.command("import in.csv +sqlite.path=b.db").env("SEQUENCE_MODULES_APPLY_START", "1"));
    assert_eq!(by_variable.code, Some(0), "{by_variable:?}");
    home.out("raise APPLY 7 +sqlite.path=c.db +modules.apply.start=1");
}
