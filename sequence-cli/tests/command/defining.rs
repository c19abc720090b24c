//! `define` and `modules`.

use sequence_tests::Redis;
use serde_json::json;

use crate::support::{Home, Ran, today};

#[test]
fn a_tenant_is_defined_changed_listed_and_read_back() {
    let (home, year) = (Home::new(), today("%Y"));
    let defined = home.out("define acme/invoice format=INV-{fy}-{seq:4} reset=yearly --continue-after 416");
    assert_eq!(defined, format!("version  1\nnext     INV-{year}-0417"));
    assert_eq!(home.out("generate acme/invoice"), format!("INV-{year}-0417"));
    let shifted = "define acme/invoice format=INV-{fy_end}-{seq:3}0 --dry-run";
    home.assert_fails(shifted, 2, &format!("could print \"INV-{year}-0010\""));
    home.assert_fails("define acme/invoice max=9000 --if-version 2", 1, "is at version 1");
    home.assert_fails("define acme/invoice yearly", 2, "give KEY=VALUE");
    home.assert_fails("define acme/invoice reset=yearly reset=never", 2, "given twice");

    let changed = home.json("define acme/invoice format=RE-{seq:4} reset=never valid_until=2099-12-31 --if-version 1");
    assert_eq!(
        [&changed["version"], &changed["next"], &changed["skipped"]],
        [&json!(2), &json!("RE-0418"), &json!("0")]
    );
    assert_eq!(home.out("peek acme/invoice"), "RE-0418");
    assert_eq!(home.json(&format!("parse acme/invoice INV-{year}-0417"))["number"], "417");
    home.assert_fails("parse acme/invoice RE-04", 1, "the format is \"RE-{seq:4}\"");

    home.out("define other");
    assert_eq!(
        home.out("modules --prefix acme/"),
        "NAME          VERSION  RESET  FORMAT\nacme/invoice  2        never  RE-{seq:4}"
    );
    assert_eq!(home.json("modules")["modules"][1]["name"], "other");
    assert_eq!(home.json("modules acme/invoice")["earlier"][0]["rules"]["reset"], "yearly");
    assert!(home.out("modules acme/invoice").contains("INV-{fy}-{seq:4}"));
    home.assert_fails("modules nobody", 1, "has no definition");
}

#[test]
fn a_change_of_reset_on_redis_goes_on_from_the_next_number() {
    let (home, redis, month) = (Home::new(), Redis::start(), today("%Y%m"));
    for (module, ledger) in [("alone", "none"), ("ledgered", "sqlite")] {
        let on =
            format!("+redis.url={} +namespace={module} +redis.ledger={ledger} +sqlite.path=ledger.db", redis.url());
        home.out(&format!("{on} define m format=PRO-{{date:%Y%m}}-{{seq:3}} reset=monthly"));
        home.out(&format!("{on} generate m -n 2"));
        assert_eq!(home.out(&format!("{on} define m reset=never")), format!("version  2\nnext     PRO-{month}-003"));
        assert_eq!(home.out(&format!("{on} generate m")), format!("PRO-{month}-003"));
    }
}

#[test]
fn export_and_import_carry_a_definition_and_refuse_two_that_have_parted() {
    let home = Home::new();
    let carry = |to: &str| {
        home.write("all.csv", &(home.out("+sqlite.path=old.db export") + "\n"));
        Ran::of(&mut home.command(&format!("+sqlite.path={to} import all.csv")))
    };
    home.out("+sqlite.path=old.db define m format=A;,\"{seq} reset=never --continue-after 4");
    assert_eq!([carry("new.db").code, carry("parted.db").code], [Some(0); 2]);
    home.out("+sqlite.path=parted.db define m format=C{seq}");
    home.out("+sqlite.path=old.db define m format=B{seq}");
    assert_eq!(home.out("+sqlite.path=old.db generate m"), "B5");

    assert_eq!(carry("new.db").code, Some(0));
    assert_eq!(home.out("+sqlite.path=new.db generate m"), "B6");
    assert_eq!(home.json("+sqlite.path=new.db parse m A;,\"4")["number"], "4");
    home.write("list.csv", "name,last\nm,70\n");
    home.out("+sqlite.path=new.db import list.csv");
    assert_eq!(home.out("+sqlite.path=new.db generate m"), "B71");

    assert!(carry("parted.db").stderr.contains("other rules in this store"));
    home.assert_fails("+sqlite.path=parted.db generate m", 2, "import into an empty namespace");
}

#[test]
fn a_counter_that_was_closed_here_and_went_on_elsewhere_is_not_repeated() {
    let (home, year) = (Home::new(), today("%Y"));
    let carry = || {
        home.write("all.csv", &(home.out("+sqlite.path=old.db export") + "\n"));
        home.run("+sqlite.path=new.db import all.csv").code
    };
    home.out("+sqlite.path=old.db define m format={date:%Y}-{seq} reset=yearly --continue-after 10");
    assert_eq!(carry(), Some(0));
    home.out("+sqlite.path=new.db define m reset=never");
    home.out("+sqlite.path=old.db generate m -n 40");
    assert_eq!(carry(), Some(1));
    assert_eq!(home.out("+sqlite.path=new.db generate m"), format!("{year}-51"));
}

#[test]
fn the_new_rules_are_read_from_a_file() {
    let home = Home::new();
    let rules = "format = 'N{seq}'\nreset = 'never'\nstep = 10\n";
    let file =
        |last_day| format!("[sequence]\nimpl = 'sqlite'\n[sequence.modules.m]\n{rules}valid_until = {last_day}\n");
    home.write("a.toml", &file("2099-12-31"));
    assert_eq!(home.out("-c a.toml generate m -n 2"), "N1\nN11");
    home.write("a.toml", &file("2020-12-31"));
    home.assert_fails("-c a.toml generate m", 1, "only until 2020-12-31");
    let twin = "+modules.n.format=N1{seq} +modules.n.reset=never +distinct_modules=true";
    home.assert_fails(&format!("-c a.toml {twin} generate n"), 2, "can both print \"N11\"");
}
