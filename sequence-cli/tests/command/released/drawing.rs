//! A release's command and ours on one store, as during a rolling restart.

use std::collections::HashSet;
use std::io::{BufRead, BufReader, Lines};
use std::process::{Child, ChildStdout};

use super::{FIRST, SECOND, mysql, postgres, redis, redis_with_a_ledger, released, sqlite};
use crate::support::{Home, Ran, program};

/// Several batches, and more text than a pipe holds, so that a command can't end before its output is read.
const COUNT: usize = 40_000;

/// A command that has drawn its first batch, and draws more as its output is read.
struct Running {
    child: Child,
    lines: Lines<BufReader<ChildStdout>>,
    first: Option<String>,
}

impl Running {
    fn start(home: &Home, program: &str, line: &str, count: usize) -> Self {
        let mut child = home.command_of(program, &format!("{line} -n {count}")).spawn().unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
        let first = lines.next().map(Result::unwrap);
        Self { child, lines, first }
    }

    fn finish(self, count: usize) -> Vec<String> {
        let drawn: Vec<_> = self.first.into_iter().chain(self.lines.map(Result::unwrap)).collect();
        let ended = self.child.wait_with_output().unwrap();
        assert!(ended.status.success() && drawn.len() == count, "{}", String::from_utf8_lossy(&ended.stderr));
        drawn
    }
}

/// `first` makes each counter, `second` joins it, both draw at once, and then each starts again.
fn draw_together(home: &Home, [first, second]: &[String; 2], settings: &str, draws: &[&str]) {
    for draw in draws {
        let line = format!("{settings} {draw}");
        let running = [first, second].map(|program| Running::start(home, program, &line, COUNT));
        let mut drawn = std::thread::scope(|scope| {
            running.map(|one| scope.spawn(|| one.finish(COUNT))).map(|thread| thread.join().unwrap()).concat()
        });
        drawn.extend([first, second].map(|program| Running::start(home, program, &line, 3).finish(3)).concat());
        let repeats = drawn.len() - drawn.iter().collect::<HashSet<_>>().len();
        assert_eq!(repeats, 0, "{line}, with {first} first");
    }
}

/// Each release before us, and after us.
fn orders(releases: &[&str]) -> Vec<[String; 2]> {
    releases.iter().flat_map(|commit| [[released(commit), program()], [program(), released(commit)]]).collect()
}

/// Each order gets a new store, so that each side also meets tables that the other has made.
fn side_by_side<Servers>(releases: &[&str], store: impl Fn() -> (String, Servers)) {
    for order in orders(releases) {
        let (settings, _servers) = store();
        draw_together(&Home::new(), &order, &settings, &["generate m P", "next k", "next k --daily"]);
    }
}

#[test]
#[ignore = "scripts/check-released runs it"]
fn on_sqlite() {
    side_by_side(&[FIRST, SECOND], sqlite);
}

#[test]
#[ignore = "scripts/check-released runs it"]
fn on_postgres() {
    side_by_side(&[FIRST, SECOND], postgres);
}

#[test]
#[ignore = "scripts/check-released runs it"]
fn on_mysql() {
    side_by_side(&[SECOND], mysql);
}

#[test]
#[ignore = "scripts/check-released runs it"]
fn on_redis_alone() {
    side_by_side(&[FIRST, SECOND], redis);
}

#[test]
#[ignore = "scripts/check-released runs it"]
fn on_redis_with_a_ledger() {
    side_by_side(&[FIRST, SECOND], redis_with_a_ledger);
}

/// `init` reads the id that the first release, which had no `init`, gave the store. That release draws on beside pinned commands.
fn pin_beside_the_release(settings: &str) {
    let (home, released) = (Home::new(), released(FIRST));
    let line = format!("{settings} next k");
    let running = Running::start(&home, &released, &line, COUNT);
    let pin = home.out(&format!("{settings} init"));
    let mut drawn = Running::start(&home, &program(), &format!("{line} --set {pin}"), COUNT).finish(COUNT);
    drawn.extend(running.finish(COUNT));
    drawn.extend(Running::start(&home, &released, &line, 3).finish(3));
    assert_eq!(drawn.iter().collect::<HashSet<_>>().len(), drawn.len(), "{settings}");
    assert_eq!(home.out(&format!("{settings} init --set {pin}")), pin);
}

#[test]
#[ignore = "scripts/check-released runs it"]
fn init_works_on_each_store_while_the_release_draws() {
    pin_beside_the_release(&sqlite().0);
    pin_beside_the_release(&postgres().0);
    pin_beside_the_release(&redis().0);
    pin_beside_the_release(&redis_with_a_ledger().0);
    pin_beside_the_release("+snowflake.store=sqlite +snowflake.worker_id=auto +sqlite.path=leases.db");
}

/// Ids repeat only within one millisecond, which is left to chance. So this also compares the worker ids.
#[test]
#[ignore = "scripts/check-released runs it"]
fn on_snowflake_leases() {
    let settings = "+snowflake.store=sqlite +snowflake.worker_id=auto +sqlite.path=leases.db";
    for order in orders(&[FIRST, SECOND]) {
        let home = Home::new();
        let line = format!("{settings} +snowflake.datacenter_id=0 +snowflake.worker_range=0-1 next k");
        let running = order.each_ref().map(|program| Running::start(&home, program, &line, COUNT));
        let workers = running.map(|one| one.finish(COUNT)[0].parse::<i64>().unwrap() >> 12 & 0x3ff);
        assert_ne!(workers[0], workers[1]);
        draw_together(&home, &order, settings, &["generate m P", "next k"]);
    }
}

#[test]
#[ignore = "scripts/check-released runs it"]
fn the_first_release_refuses_a_module_with_rules_that_it_does_not_know() {
    let (released, redis) = (released(FIRST), redis());
    let (key, home) = (format!("+scramble_key={}", crate::printing::KEY), Home::new());
    let rules = ["alphabet=hex", "scramble=true", "year_offset=543", "fiscal_year_start_day=6", "reset=quarterly"];
    for store in [sqlite().0, redis.0] {
        for (module, rule) in rules.iter().enumerate() {
            let known = format!("{store} +defaults.reset=yearly");
            let ours = format!("{known} {key} +defaults.{rule}");
            home.out(&format!("{ours} generate {module} P"));
            for call in
                [format!("generate {module} P"), format!("raise {module} 9"), format!("raise {module} 9 --change-rule")]
            {
                let ran = Ran::of(&mut home.command_of(&released, &format!("{known} {call}")));
                let names_the_rule = ran.stderr.contains("counts under") || ran.stderr.contains("newer release");
                assert!(ran.code == Some(2) && ran.stdout.is_empty() && names_the_rule, "{rule}, {call}: {ran:?}");
            }
            let second = home.out(&format!("{ours} generate {module} P"));
            assert_eq!(home.json(&format!("{ours} parse {module} {second}"))["number"], "2");
        }
    }
}

#[test]
#[ignore = "scripts/check-released runs it"]
fn a_release_is_refused_for_a_defined_module_and_goes_on_with_the_rest() {
    for commit in [FIRST, SECOND] {
        for (settings, _servers) in [(sqlite().0, None), Some(redis()).map(|(on, redis)| (on, Some(redis))).unwrap()] {
            let home = Home::new();
            let theirs = |line: &str| Ran::of(&mut home.command_of(&released(commit), &format!("{settings} {line}")));
            assert_eq!(theirs("generate m P").code, Some(0));
            assert!(home.out(&format!("{settings} define m")).ends_with("00000002"));
            for refused in ["generate m P", "raise m 7", "raise m 7 --change-rule"].map(theirs) {
                assert!(refused.code == Some(2) && refused.stdout.is_empty(), "{commit}: {refused:?}");
            }
            for done in ["generate other P", "status"].map(theirs) {
                assert_eq!(done.code, Some(0), "{commit}: {done:?}");
            }
            if commit == SECOND {
                home.write("all.csv", &theirs("export").stdout);
                home.out("+sqlite.path=moved.db import all.csv");
                assert_eq!(home.json("+sqlite.path=moved.db modules m")["version"], 1);
                assert!(theirs("doctor").stdout.contains("pin"));
            }
            assert!(home.out(&format!("{settings} generate m P")).ends_with("00000002"));
        }
    }
}

#[test]
#[ignore = "scripts/check-released runs it"]
fn the_releases_draw_from_a_database_that_has_a_journal() {
    let ((on_postgres, _postgres), (on_mysql, _mysql)) = (postgres(), mysql());
    let both = [FIRST, SECOND];
    for (store, name, releases) in
        [(sqlite().0, "sqlite", &both[..]), (on_postgres, "postgres", &both), (on_mysql, "mysql", &[SECOND])]
    {
        let (home, once) = (Home::new(), format!("{store} +journal={name} next k --request-id id"));
        assert_eq!(home.out(&once), "0");
        for (drawn, commit) in (1..).zip(releases) {
            let run = |line: &str| Ran::of(&mut home.command_of(&released(commit), line));
            assert_eq!(run(&format!("{store} next k")).stdout, format!("{drawn}\n"));
            assert!(run(&format!("{store} +journal={name} next k")).stderr.contains("unknown setting"));
        }
        assert_eq!(home.out(&once), "0");
        home.write("file.csv", &home.out(&format!("{store} +journal={name} export")));
        let import = Ran::of(&mut home.command_of(&released(SECOND), "+sqlite.path=other.db import file.csv"));
        assert!(import.code == Some(2) && import.stderr.contains("version 2"), "{import:?}");
    }
}

#[test]
#[ignore = "scripts/check-released runs it"]
fn the_releases_draw_beside_on_restore_and_refuse_a_store_that_was_fenced() {
    let (home, (store, _server)) = (Home::new(), postgres());
    let by_the_releases =
        || [FIRST, SECOND].map(|it| Ran::of(&mut home.command_of(&released(it), &format!("{store} next k"))));
    home.out(&format!("{store} init +on_restore=refuse"));
    assert_eq!(by_the_releases().map(|ran| ran.stdout), ["0\n", "1\n"]);
    assert_eq!(home.out(&format!("{store} next k +on_restore=refuse")), "2");
    for command in ["fence", "resume --margin 0"] {
        home.out(&format!("{store} {command}"));
        assert!(by_the_releases().iter().all(|ran| ran.stdout.is_empty() && ran.stderr.contains("record format 2")));
    }
}

#[test]
#[ignore = "scripts/check-released runs it"]
fn the_releases_pass_over_stored_tokens() {
    for (store, _server) in [(sqlite().0, None), Some(redis()).map(|(on, redis)| (on, Some(redis))).unwrap()] {
        let home = Home::new();
        home.out(&format!("{store} token add web --allow draw"));
        for (commit, line) in [(FIRST, "next k"), (FIRST, "status"), (SECOND, "status"), (SECOND, "export")] {
            let ran = Ran::of(&mut home.command_of(&released(commit), &format!("{store} {line}")));
            assert!(ran.code == Some(0) && !ran.stdout.contains("token"), "{commit}: {ran:?}");
        }
    }
}
