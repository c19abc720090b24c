//! The guides, followed word for word: each file that one says to write is written, and each command is run.
//!
//! A command must print the lines below it, where `…` stands for any rest. It must succeed, unless they are an error.

use std::fmt::Write;
use std::fs;
use std::path::Path;

use sequence_core::Timestamp;
use sequence_tests::{Port, Postgres};

use crate::support::{Home, Ran, program};

const END: &str = "-- exit";

fn follow(guide: &str, zone: &str, database: &str) {
    let (home, port, root) = (Home::new(), Port::reserve(), Path::new(env!("CARGO_MANIFEST_DIR")).join(".."));
    let today = |format| Timestamp::now().in_tz(zone).unwrap().strftime(format).to_string();
    let text = fs::read_to_string(root.join(format!("docs/guide-{guide}.md"))).unwrap();
    let text = text.replace("20261225", &today("%Y%m%d")).replace("-2026-", &today("-%Y-"));
    let text = text.replace("/2026/", &today("/%Y/")).replace("7070", &port.number().to_string());
    let text = text.replace("postgres://app@db.internal/shop", database).replace("\\\n", "");
    for client in ["python/sequence_client.py", "java/SequenceClient.java"] {
        fs::copy(root.join("examples").join(client), home.path(client.split_once('/').unwrap().1)).unwrap();
    }

    let (parts, mut steps) = (Vec::from_iter(text.split("```")), Vec::new());
    for [prose, block] in parts.as_chunks().0 {
        let (language, body) = block.split_once('\n').unwrap();
        if language == "console" {
            steps.extend(format!("\n{body}").split("\n$ ").skip(1).map(str::to_owned));
        } else if let Some((_, name)) = prose.trim_end().strip_suffix("`:").and_then(|it| it.rsplit_once('`')) {
            home.write(name.trim_start_matches("src/"), body);
        }
    }
    let mut script = "trap 'kill $(jobs -p) 2>/dev/null' EXIT\n".to_owned();
    for command in steps.iter().filter_map(|step| step.lines().next()) {
        let command = command.strip_suffix('&').map_or(command.into(), |it| format!("{it} >/dev/null 2>&1 &"));
        writeln!(script, "{{ {command}\n}} 2>&1; echo \"{END} $?\"").unwrap();
    }
    home.write("guide.sh", &script);
    let own = Path::new(&program()).parent().unwrap().display().to_string();
    let path = [Ok(own), std::env::var("TEST_POSTGRES_BIN"), std::env::var("PATH")].into_iter().flatten();
    let ran = Ran::of(home.command_of("bash", "-o pipefail guide.sh").env("PATH", Vec::from_iter(path).join(":")));

    let mut rest = ran.stdout.as_str();
    assert!(steps.len() > 1);
    for step in &steps {
        let (printed, after) = rest.split_once(END).unwrap_or_else(|| panic!("{step} never ran: {ran:?}"));
        let (code, expected) = (after.split_once('\n').unwrap(), step.split_once('\n').unwrap_or_default().1.trim());
        let fits = match expected.strip_suffix('…') {
            Some(start) => printed.contains(start),
            None => printed.trim().ends_with(expected),
        };
        assert!(fits && (code.0 == " 0") != expected.starts_with("error:"), "{step}\ngave{}: {printed}", code.0);
        rest = code.1;
    }
}

/// Its Rust program is a test of the examples' documentation.
#[test]
fn orders() {
    follow("orders", "Europe/Berlin", "");
}

#[test]
fn invoices() {
    follow("invoices", "UTC", "");
}

#[test]
fn production() {
    follow("production", "UTC", &Postgres::start().url());
}
