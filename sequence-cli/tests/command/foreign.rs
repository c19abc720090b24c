//! `import` of other systems' tables, and of what a spreadsheet or a code page has made of them.

use crate::importing::{YEARLY, stands};
use crate::support::{Home, Ran, today};

fn import(text: &str, flags: &str) -> (Home, Ran) {
    let home = Home::new();
    home.write("in.csv", text);
    let ran = home.run(format!("import in.csv {YEARLY} {flags}").trim_end());
    (home, ran)
}

#[track_caller]
fn assert_reads(text: &str, flags: &str, counters: &[&str]) -> Ran {
    let (home, ran) = import(text, flags);
    assert_eq!(ran.code, Some(0), "{text}: {ran:?}");
    assert_eq!(stands(&home), counters, "{text}");
    ran
}

/// Each of `lines` must be named, with `cause`.
#[track_caller]
fn assert_refuses(header: &str, lines: &[&str], cause: &str) {
    let (home, ran) = import(&format!("{header}\n{}\n", lines.join("\n")), "");
    for (place, line) in lines.iter().enumerate() {
        let names_it = |text: &str| text.starts_with(&format!("error: line {},", place + 2)) && text.contains(cause);
        assert!(ran.code == Some(2) && ran.stderr.lines().any(names_it), "{line}: {ran:?}");
    }
    assert_eq!(stands(&home), [""; 0]);
}

#[test]
fn leafs_table_is_read_by_its_own_headers_as_values() {
    let leaf = "biz_tag,max_id,step,description,update_time\nuser,106600,2000,Users,2026-03-14 09:30:00\n";
    assert!(import(leaf, "").1.stderr.contains("--column name=HEADER"));
    let columns = "--column name=biz_tag --column last=MAX_ID";
    let (home, ran) = import(leaf, &format!("{columns} --kind value"));
    assert!(!ran.stderr.contains("--kind"), "{ran:?}");
    assert_eq!(home.out(&format!("next user {YEARLY}")), "106601");

    let ran = assert_reads(leaf, columns, &[&format!("user {} 106600", today("%Y"))]);
    assert!(ran.stderr.contains("`serial` counter") && ran.stderr.contains("--kind value"), "{ran:?}");
    // A line's own kind stands.
    assert_reads("name,last,kind,period\na,1,,\nb,2,serial,2025\n", "--kind value", &["a  1", "b 2025 2"]);
}

#[test]
fn odoos_sequences_skip_nothing_and_rows_that_merge_are_named() {
    let odoo = "name,code,number_next,use_date_range,company_id\n\
        Sales,sale,42,f,1\nPurchases,purchase,1,False,1\nSales,sale,17,f,2\nInvoices,invoice,1,t,1\nSales,sale,9,f,1\n";
    let (home, ran) = import(odoo, "--column name=code --column next=number_next");
    let warnings = Vec::from_iter(ran.stderr.lines().filter(|line| line.starts_with("warning: line")));
    assert_eq!((ran.code, warnings.len()), (Some(0), 2), "{ran:?}");
    assert!(warnings[0].contains("line 4: \"sale\" is in line 2 too, with another `company_id`;"), "{ran:?}");
    assert!(warnings[1].contains("line 5: \"invoice\" has `use_date_range` set"), "{ran:?}");
    assert!(home.out(&format!("generate sale P {YEARLY}")).ends_with("/000042"));
    assert!(home.out(&format!("generate purchase P {YEARLY}")).ends_with("/000001"));

    // Lines merge if their days are in one period, and only then.
    let dated = "name,next,date,shop\na,5,2025-01-02,north\na,6,2024-01-02,south\na,0,2025-06-07,west\n";
    let ran = assert_reads(dated, "", &["a 2024 5", "a 2025 4"]);
    assert!(ran.stderr.matches("warning: line").count() == 1 && ran.stderr.contains("line 4: \"a\" is in line 2"));
}

#[test]
fn a_column_is_chosen_once_and_must_be_there() {
    let text = "name,last,year,kind\na,5,2025,b\n";
    assert_reads(text, "--column period=year --column name=kind", &["b 2025 5"]);
    assert_reads(text, "--column period= --column kind=", &[&format!("a {} 5", today("%Y"))]);
    for (flags, cause) in [
        ("--column last", "FIELD=HEADER"),
        ("--column checksum=year", "FIELD=HEADER"),
        ("--column name=", "after the `=`"),
        ("--column last=last --column next=year", "only one of last and next"),
        ("--column period=year --column date=year", "two fields"),
        ("--column period=yaer", "--column names `yaer`"),
        ("--column name=code", "`code` and `last`"),
    ] {
        let (_, ran) = import(text, flags);
        assert!(ran.code == Some(2) && ran.stderr.contains(cause), "{flags}: {ran:?}");
    }
}

#[test]
fn dates_are_read_in_any_order_that_their_column_settles() {
    let daily = "+defaults.reset=daily +defaults.format={date:%Y%m%d}{seq:6}";
    for column in ["date", "period"] {
        for [early, late] in [
            ["04.03.2026", "14.03.2026"],
            ["4/3/2026", "14/03/2026 00:00"],
            ["03/04/2026", "3/14/2026"],
            ["04-MAR-2026", "14 Mar 2026"],
            ["Mar 4, 2026", "14 March 2026"],
        ] {
            let text = format!("name;{column};last\na;{early};1\nb;{late};2\n");
            assert_reads(&text, daily, &["a 2026-03-04 1", "b 2026-03-14 2"]);
        }
    }
    assert_reads("name,date,last\na,03/03/2025,1\n", "", &["a 2025 1"]);
    assert_refuses("name,date,last", &["a,04/03/2026,1", "b,05.03.2026,1"], "the day or the month comes first");
    assert_refuses("name,date,last", &["a,14/03/2026,1", "b,03/14/2026,1"], "line 2 has the day first, and line 3");
    let no_dates = ["a,14/03/26,1", "a,14-Mar-26,1", "a,31/02/2026,1", "a,14.03.2026 23:30,1", "a,46095,1"];
    assert_refuses("name,date,last", &no_dates, "YYYY-MM-DD");
}

#[test]
fn a_number_is_read_only_if_it_shows_every_digit() {
    let exact = "name;last\na;1.200E+03\nb;1,20000e+03\nc;12.0000\nd;12000,0000\ne;7E+00\n";
    assert_reads(exact, "--kind value", &["a  1200", "b  1200", "c  12", "d  12000", "e  7"]);
    assert_reads("name;period;last\na;2.025E+03;1\nb;2 026;2\n", "", &["a 2025 1", "b 2026 2"]);
    assert_refuses("name;last", &["a;1.2E+03", "a;1.20E+03", "a;1E+999"], "rounded");
    assert_refuses("name;last", &["a;1.2345E+03", "a;-1.200E+03", "a;1.0E-01", "a;12E0", "a;1,2345,0000"], "no whole");
    assert_refuses("name,last", &["a,\"12,0000\"", "a,\"1200,0000\"", "a,\"12,3456\""], "with decimals");
}

#[test]
fn a_destroyed_name_is_refused() {
    assert_refuses("name,last", &["??,1", "?,1", "??-01,1", "M?ller,1", "MÃ¼ller,1"], "wrong encoding");
    let errors = ["#NV,1", "#N/D,1", "#Н/Д,1", "#WERT!,1", "####,1", "Err:502,1", "Fehler:502,1"];
    assert_refuses("name,last", &errors, "spreadsheet");
    let names = "name,last\n#1,1\n#INV,1\nSÃO,1\nshop:502,1\nwhy?,1\n订单,1\n";
    let ran = assert_reads(names, "--kind value", &["#1  1", "#INV  1", "SÃO  1", "shop:502  1", "why?  1", "订单  1"]);
    assert!(ran.stderr.contains("warning: line 6: the name's `?`"), "{ran:?}");
}
