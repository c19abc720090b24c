//! A release lists, examines and exports a store that we have written, and each side imports the other's export.

use serde_json::Value;

use super::{SECOND, mysql, postgres, redis, redis_with_a_ledger, released, sqlite};
use crate::printing::KEY;
use crate::support::{Home, Ran, program};

const DRAWS: [&str; 6] =
    ["generate APPLY P", "generate Order P", "generate changed P", "generate acme P", "next k", "next k --daily"];

/// One program, on one store.
struct Side<'a>(&'a Home, &'a str, &'a str);

impl Side<'_> {
    fn run(&self, line: &str) -> Ran {
        let Side(home, program, store) = self;
        let modules = "+modules.Order.format={seq:6} +modules.Order.reset=never +modules.Order.scramble=true";
        let settings = format!("{store} +scramble_key={KEY} {modules} +modules.changed.reset=monthly");
        Ran::of(&mut home.command_of(program, &format!("{settings} {line}")))
    }

    #[track_caller]
    fn out(&self, line: &str) -> String {
        let ran = self.run(line);
        assert_eq!(ran.code, Some(0), "{} {} {line}: {ran:?}", self.1, self.2);
        ran.stdout
    }

    /// Leaves each sort of record that a command can, and answers what `DRAWS` gave.
    fn fill(&self) -> [String; 6] {
        self.0.write("old.csv", "name,last\nacme,41\n");
        self.out("init");
        self.out("generate changed P +modules.changed.reset=daily");
        self.out("raise changed 9 --change-rule");
        self.out("import old.csv");
        // A move leaves records of its own.
        self.0.write("moved.csv", &Side(self.0, self.1, "+sqlite.path=before.db").with("next moved").out("export"));
        self.out("import moved.csv");
        DRAWS.map(|draw| self.out(draw))
    }

    fn with(self, line: &str) -> Self {
        self.out(line);
        self
    }

    fn counters(&self) -> Vec<String> {
        let status: Value = serde_json::from_str(&self.out("status --json")).unwrap();
        let row = |counter: &Value| ["kind", "name", "period", "last", "blocked"].map(|key| counter[key].to_string());
        status["counters"].as_array().unwrap().iter().map(|counter| row(counter).join(" ")).collect()
    }
}

/// `writer` fills the store and `reader` looks at it. Then each exports it, for the other to import and go on from.
fn read_across([writer, reader]: [&str; 2], store: &str) {
    let home = Home::new();
    let drawn = Side(&home, writer, store).fill();
    let counters = Side(&home, writer, store).counters();
    assert!(counters.len() > DRAWS.len(), "{counters:?}");
    assert_eq!(Side(&home, reader, store).counters(), counters, "{store}");

    // Only a Redis that has neither a ledger nor a log is a danger.
    let examined = Side(&home, reader, store).run("doctor --json");
    let is_safe = !store.contains("redis") || store.contains("ledger");
    assert!(examined.stdout.contains("\"findings\"") && (examined.code == Some(0) || !is_safe), "{examined:?}");

    for (place, (exporter, importer)) in [(writer, reader), (reader, writer)].into_iter().enumerate() {
        home.write("export.csv", &Side(&home, exporter, store).out("export"));
        let target = format!("+sqlite.path={place}.db");
        let moved = Side(&home, importer, &target).with("import export.csv");
        for (draw, before) in DRAWS.iter().zip(&drawn) {
            let [before, after] = [before.clone(), moved.out(draw)].map(|text| number_in(&moved, draw, text.trim()));
            assert!(after > before, "{store}, from {exporter}: {draw} gave {before}, then {after}");
        }
    }
}

fn number_in(side: &Side<'_>, draw: &str, text: &str) -> i64 {
    let Some(module) = draw.strip_prefix("generate ").and_then(|rest| rest.split(' ').next()) else {
        return text.rsplit([' ', '\t']).next().unwrap().parse().unwrap();
    };
    let parsed: Value = serde_json::from_str(&side.out(&format!("parse {module} {text} --json"))).unwrap();
    parsed["number"].as_str().unwrap().parse().unwrap()
}

#[test]
#[ignore = "scripts/check-released runs it"]
fn the_release_reads_each_store_that_we_have_written() {
    let sides = [&*program(), &*released(SECOND)];
    read_across(sides, &sqlite().0);
    read_across(sides, &postgres().0);
    read_across(sides, &mysql().0);
    read_across(sides, &redis().0);
    read_across(sides, &redis_with_a_ledger().0);
}

#[test]
#[ignore = "scripts/check-released runs it"]
fn we_read_what_the_release_has_written() {
    let sides = [&*released(SECOND), &*program()];
    read_across(sides, &sqlite().0);
    read_across(sides, &redis().0);
}
