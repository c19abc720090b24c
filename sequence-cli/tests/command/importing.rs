//! `import` of the files that people make, and the questions before what can't be undone.

use std::fs::File;
use std::io::{Read, Write};

use rustix::pty::{self, OpenptFlags};
use sequence_tests::{Proxy, Redis, Verdict};
use serde_json::{Value, json};

use crate::support::{Home, Ran, today};

pub const YEARLY: &str = "+sqlite.path=a.db +defaults.reset=yearly +defaults.format={module}/{date:%Y}/{seq:6}";
const CLEAN: &str = "name,period,last\nacme,2025,1200\nMüller & Söhne,2026,7\n";

pub fn stands(home: &Home) -> Vec<String> {
    let status = home.json("status +sqlite.path=a.db");
    let cells = |counter: &Value| ["name", "period", "last"].map(|key| counter[key].as_str().unwrap().to_owned());
    status["counters"].as_array().unwrap().iter().map(|counter| cells(counter).join(" ")).collect()
}

#[test]
fn it_raises_counts_and_may_run_again() {
    let home = Home::new();
    home.write("in.csv", "name,last,kind,date\nacme,41,,\nacme,9,serial,2020-02-29\nk,5,value,\nk,6,Daily,\nlow,1,,\n");
    home.out(&format!("raise low 70 {YEARLY}"));
    let (year, day) = (today("%Y"), today("%F"));
    let changes = format!(
        "serial acme of {year}: new -> 51\nserial acme of 2020: new -> 19\nvalue k: new -> 15\ndaily k of {day}: new -> 16"
    );
    let counts = "4 raised, 1 unchanged, 0 refused";
    assert_eq!(
        home.out(&format!("import in.csv --margin 10 --dry-run {YEARLY}")),
        format!("{changes}\ndry run: {counts}")
    );
    let change = json!({ "line": 4, "kind": "value", "name": "k", "period": "", "from": null, "to": "5" });
    assert_eq!(home.json(&format!("import in.csv --dry-run {YEARLY}"))["changes"][2], change);
    assert_eq!(stands(&home), [format!("low {year} 70")]);

    assert_eq!(home.out(&format!("import in.csv --margin 10 {YEARLY}")), counts);
    let again =
        Ran::of(home.command(&format!("import - --json {YEARLY}")).stdin(File::open(home.path("in.csv")).unwrap()));
    let counts = json!({ "dry_run": false, "raised": 0, "unchanged": 5, "refused": 0, "copied": 0, "problems": [] });
    assert_eq!(serde_json::from_str::<Value>(&again.stdout).unwrap(), counts);
    assert_eq!(home.out(&format!("generate acme P {YEARLY}")), format!("acme/{year}/000052"));
    assert_eq!(home.out(&format!("generate acme P --date 2020-01-01 {YEARLY}")), "acme/2020/000020");
    assert_eq!(
        (home.out(&format!("next k {YEARLY}")), home.out(&format!("next k --daily {YEARLY}"))),
        ("16".into(), "17".into())
    );
}

#[test]
fn files_as_people_save_them_read_alike() {
    let utf16 = format!("\u{feff}{}", CLEAN.replace(',', "\t")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        CLEAN.to_owned(),
        format!("\u{feff}{}", CLEAN.replace(',', ";").replace('\n', "\r\n")),
        CLEAN.replace('\n', "\r").trim_end().to_owned(),
        format!("sep=,\nCounters; as of Friday\n\n,,\n{CLEAN},,\n\n"),
        "Note; LAST ;Name;Period\n\"two\nlines\";1 200; acme ;2025\n;;;\nx;007;Müller & Söhne;2026;\n".to_owned(),
        "Counters,as of Friday\nname,period,last,room\nacme,2025.0,1200,101\nMüller & Söhne,2026,7,102\n".to_owned(),
        "name,date,last\nacme,2025/3/4,\"1,200.00\"\n\"Müller & Söhne\",2026-12-31 00:00:00,7.0\n".to_owned(),
    ];
    for bytes in texts.map(String::into_bytes).into_iter().chain([utf16]) {
        let home = Home::new();
        std::fs::write(home.path("in.csv"), &bytes).unwrap();
        home.out(&format!("import in.csv {YEARLY}"));
        assert_eq!(stands(&home), ["Müller & Söhne 2026 7", "acme 2025 1200"], "{}", String::from_utf8_lossy(&bytes));
    }
}

#[test]
fn every_bad_line_is_named_and_nothing_is_written() {
    let bad: [(&[u8], Option<&str>, &str); 19] = [
        (b"a,2026,1.23457E+11", Some("last"), "rounded by a spreadsheet"),
        (b"a,2026,1.234", Some("last"), "may be 1234, or 1 with decimals"),
        (b"a,2026,\"1,000\"", Some("last"), "may be 1000"),
        (b"a,2026,12.5", Some("last"), "no whole number"),
        (b"a,2026,-3", Some("last"), "no whole number"),
        (b"a,2026,", Some("last"), "empty"),
        (b"a,2026,1234567890123450000", Some("last"), "cut to 15 digits"),
        (b"a,2026,99999999999999999999", Some("last"), "is above"),
        (b"a,03/04/26,5", Some("period"), "made a date"),
        (b"a,2026-01-01,5", Some("period"), "has periods such as"),
        (b"a,46023,5", Some("period"), "has periods such as"),
        (b"a,,5,03/04/26", Some("date"), "YYYY-MM-DD"),
        (b"a,,5,2026-03-04,value", Some("date"), "has no periods"),
        (b"a,2026,5,,invoice", Some("kind"), "no kind"),
        (b",2026,5", Some("name"), "empty"),
        (b"#NAME?,2026,5", Some("name"), "spreadsheet"),
        (b"M\xfcller,2026,5", Some("name"), "not UTF-8"),
        (b"a,2026,1,234,,", None, "6 cells"),
        (b"a,2026,5,,\"oops\r\nb,2026,6,,\"", None, "another row"),
    ];
    let home = Home::new();
    let mut file = b"Title\r\n\r\nname,period,last,date,kind\r\ngood,2026,5\r\n".to_vec();
    bad.iter().for_each(|(line, ..)| file.extend([b"\r\n", *line, b"\r\n"].concat()));
    std::fs::write(home.path("in.csv"), file).unwrap();
    let ran = home.run(&format!("import in.csv --json {YEARLY}"));
    let report: Value = serde_json::from_str(&ran.stdout).unwrap();
    assert_eq!(
        (ran.code, &report["error"]["message"]),
        (Some(2), &json!("19 lines are wrong, so nothing was imported"))
    );
    for (place, (_, column, cause)) in bad.into_iter().enumerate() {
        let (problem, line) = (&report["problems"][place], 6 + 2 * place);
        assert_eq!((&problem["line"], problem["column"].as_str()), (&json!(line), column), "{problem}");
        let shown = |text: &str| text.starts_with(&format!("error: line {line}")) && text.contains(cause);
        assert!(ran.stderr.lines().any(shown), "{cause}: {ran:?}");
    }
    assert_eq!(stands(&home), [""; 0]);
}

#[test]
fn a_file_that_is_in_doubt_as_a_whole_is_refused() {
    let home = Home::new();
    for (text, cause) in [
        (String::new(), "no header"),
        ("tenant,number\nacme,5\n".to_owned(), "no header"),
        ("name,last,Last\nacme,5,6\n".to_owned(), "two columns"),
        ("name,Fiscal Year,last\nacme,2025,5\n".to_owned(), "call it `period`"),
        ("name,FiscalYear,last\nacme,2025,5\n".to_owned(), "call it `period`"),
        ("acme,5\nname,last\nzeta,6\n".to_owned(), "line 1 looks like a counter"),
        ("name,last,note\nacme,+1,200,\n".to_owned(), "4 cells"),
        ("name,last,note\nacme,1,200\nglobex,7\n".to_owned(), "line 2: the number may go on"),
        (format!("name,last\nacme,5\n\"{}", "x\n".repeat(100_000)), "line 3: the row is longer than 64 KiB"),
    ] {
        home.write("in.csv", &text);
        home.assert_fails(&format!("import in.csv {YEARLY}"), 2, cause);
    }
    home.assert_fails(&format!("import missing.csv {YEARLY}"), 2, "can't read missing.csv");
    home.assert_fails("import in.csv", 2, "import never guesses");
    assert_eq!(stands(&home), [""; 0]);
}

#[test]
fn what_the_store_refuses_holds_up_no_other_line() {
    let home = Home::new();
    home.out("generate invoice P +sqlite.path=a.db");
    home.write("in.csv", "name,last\ninvoice,5\nother,5\n");
    let ran = home.run("import in.csv +sqlite.path=a.db +modules.invoice.reset=monthly");
    assert_eq!((ran.code, ran.stdout.as_str()), (Some(1), "1 raised, 0 unchanged, 1 refused\n"));
    assert!(ran.stderr.contains("refused: line 2: module \"invoice\" counts under"), "{ran:?}");
}

#[test]
fn a_file_of_many_waves_is_checked_to_its_end_first() {
    let home = Home::new();
    let rows: String = (0..9000).map(|n| format!("value,k{n},{n}\n")).collect();
    home.write("in.csv", &format!("kind,name,last\n{rows}value,k,many\n"));
    home.assert_fails("import in.csv +sqlite.path=a.db", 2, "line 9002, column last");
    assert_eq!(stands(&home), [""; 0]);
    home.write("in.csv", &format!("kind,name,last\n{rows}{}", "value,same,3\n".repeat(2000)));
    assert_eq!(home.out("import in.csv +sqlite.path=a.db"), "9001 raised, 1999 unchanged, 0 refused");
    assert_eq!(home.out("next k8999 +sqlite.path=a.db"), "9000");
}

#[test]
fn an_import_that_was_cut_off_is_finished_by_running_it_again() {
    let (home, redis) = (Home::new(), Redis::start());
    let proxy = Proxy::start(redis.port());
    let line = format!("import in.csv --json +redis.url={}", proxy.redis_url());
    home.write(
        "in.csv",
        &format!("kind,name,last\n{}", String::from_iter((0..300).map(|n| format!("value,k{n},{n}\n")))),
    );
    proxy.intercept(
        |_, bytes| if String::from_utf8_lossy(bytes).contains(":k299:") { Verdict::Swallow } else { Verdict::Pass },
    );
    let cut = home.run(&format!("{line} +timeout=4s"));
    assert!(cut.code == Some(1) && cut.stdout.contains("safe to run the same again"), "{cut:?}");

    proxy.heal();
    let counts: Value = serde_json::from_str(&home.out(&line)).unwrap();
    let [raised, unchanged] = ["raised", "unchanged"].map(|count| counts[count].as_u64().unwrap());
    assert!(raised > 0 && unchanged > 0 && raised + unchanged == 300, "{counts}");
    assert_eq!(home.out(&format!("next k299 +redis.url={}", redis.url())), "300");
}

/// Runs `line` with stdin and stderr on a terminal, where `typed` is typed. Answers its exit code and what was shown.
fn on_a_terminal(home: &Home, line: &str, typed: &str) -> (Option<i32>, String) {
    let terminal = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
    pty::grantpt(&terminal).and_then(|()| pty::unlockpt(&terminal)).unwrap();
    let name = pty::ptsname(&terminal, Vec::new()).unwrap().into_string().unwrap();
    let (mut terminal, mut shown) = (File::from(terminal), Vec::new());
    let open = || File::options().read(true).write(true).open(&name).unwrap();
    let mut child = home.command(line).stdin(open()).stderr(open()).spawn().unwrap();
    terminal.write_all(typed.as_bytes()).unwrap();
    // It ends with an error, once the other side is closed.
    let _ = terminal.read_to_end(&mut shown);
    (child.wait().unwrap().code(), String::from_utf8(shown).unwrap())
}

#[test]
fn a_doubtful_number_is_asked_about_on_a_terminal_and_warned_of_elsewhere() {
    let pasted = format!("{}0017", today("%Y"));
    for line in [format!("raise m {pasted} {YEARLY}"), format!("import in.csv {YEARLY}")] {
        let fresh = || {
            let home = Home::new();
            home.write("in.csv", &format!("name,last\nm,{pasted}\n"));
            home
        };
        let (home, raised) = (fresh(), [format!("m {} {pasted}", today("%Y"))]);
        let (code, shown) = on_a_terminal(&home, &line, "\n");
        assert!(code == Some(1) && shown.contains("looks like a whole serial") && shown.contains("[y/N]"), "{shown}");
        assert_eq!(stands(&home), [""; 0]);
        let (code, shown) = on_a_terminal(&home, &line, "y\n");
        assert_eq!((code, stands(&home)), (Some(0), raised.to_vec()), "{shown}");
        assert_eq!(shown.contains("importing line 2 of 2"), line.starts_with("import"), "{shown}");

        assert_eq!(on_a_terminal(&fresh(), &format!("{line} --yes"), "n\n").0, Some(0));
        let home = fresh();
        assert!(home.run(&line).stderr.contains("can't be undone"));
        assert_eq!(stands(&home), raised);
    }
    let home = Home::new();
    home.write("in.csv", "name,last\ninvoice,3\n");
    let gapless = format!("import in.csv {YEARLY} +modules.invoice.gapless=true");
    let (code, shown) = on_a_terminal(&home, &format!("{gapless} --margin 10"), "n\n");
    assert!(code == Some(1) && shown.contains("margin makes a gap") && stands(&home).is_empty(), "{shown}");
    assert_eq!(on_a_terminal(&home, &gapless, "n\n").0, Some(0));
    assert_eq!(on_a_terminal(&home, &format!("raise m 17 {YEARLY}"), "n\n").0, Some(0));
    home.write("in.csv", &format!("{CLEAN}Total,,1207\n"));
    let (code, shown) = on_a_terminal(&home, &format!("import in.csv {YEARLY}"), "n\n");
    assert!(code == Some(1) && shown.contains("line 4: it looks like a spreadsheet's sum"), "{shown}");
}
