//! `serve`, and the example clients against it. The routes have their own tests in `sequence-server`.

use std::collections::HashSet;
use std::io::{BufRead, BufReader, Read};
use std::process::{Child, Command};
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use rustix::process::{Pid, Signal, kill_process};
use sequence_tests::{Answer, Http, Redis, wait_for, wait_until};
use serde_json::{Value, json};

use crate::support::{Home, Ran, program, today};

const TOKEN: &str = "hunter2-hunter2-hunter2";

/// A running `sequence serve`, killed when this is dropped.
pub struct Serving {
    child: Child,
    pub http: Http,
}

impl Serving {
    pub fn start(home: &Home, line: &str) -> Self {
        Self::of(home.command(line))
    }

    /// `None` if it exits at once.
    pub fn try_start(home: &Home, line: &str) -> Option<Self> {
        Self::try_of(home.command(line)).ok()
    }

    fn of(command: Command) -> Self {
        Self::try_of(command).unwrap()
    }

    fn try_of(mut command: Command) -> Result<Self, String> {
        let mut child = command.args(["--listen", "127.0.0.1:0"]).spawn().unwrap();
        let mut first = String::new();
        BufReader::new(child.stdout.take().unwrap()).read_line(&mut first).unwrap();
        match first.trim_end().strip_prefix("listening on http://127.0.0.1:") {
            Some(port) => Ok(Self { child, http: Http::to(port.parse().unwrap()) }),
            None => Err(format!("{first} {:?}", child.kill().and_then(|()| child.wait_with_output()))),
        }
    }

    pub fn kill(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// Waits for it to exit with 0, and gives its log.
    pub fn end(mut self) -> String {
        let (status, mut log) = (wait_for("the server to exit", || self.child.try_wait().unwrap()), String::new());
        self.child.stderr.take().unwrap().read_to_string(&mut log).unwrap();
        assert_eq!(status.code(), Some(0), "{log}");
        log
    }
}

impl Drop for Serving {
    fn drop(&mut self) {
        self.kill();
    }
}

fn apply() -> Value {
    json!({ "module": "APPLY", "prefix": "GJJ" })
}

#[test]
fn with_no_settings_it_serves_the_commands_own_file() {
    let home = Home::new();
    home.out("generate APPLY GJJ");
    let server = Serving::start(&home, "serve");
    let http = &server.http;
    assert_eq!(http.post("/v1/serials", &apply()).json()["serials"][0], format!("GJJ_{}00000002", today("%Y%m%d")));
    let serial = home.out("generate APPLY GJJ");
    assert_eq!(http.get("/v1/status").json(), home.json("status"));
    assert_eq!(http.get("/v1/peek?module=APPLY&prefix=GJJ").json(), home.json("peek APPLY GJJ"));
    let parsed = http.get(&format!("/v1/parse?module=APPLY&serial={serial}")).json();
    assert_eq!(parsed, home.json(&format!("parse APPLY {serial}")));
    assert!(http.get("/").text.contains("Backend: sqlite, namespace sequence"));
    let metrics = http.get("/metrics").text;
    assert!(metrics.contains(r#"sequence_numbers_total{call="generate"} 1"#), "{metrics}");
    assert!(metrics.contains("sequence_store_trip_seconds_bucket"), "{metrics}");

    home.assert_fails(&format!("serve --listen 127.0.0.1:{}", http.port()), 1, "choose another address");
}

#[test]
fn it_does_not_start_open_to_all_or_with_a_bad_token() {
    let home = Home::new();
    home.write("empty", "\n");
    home.write("two-words", "hunter2\nhunter2 hunter2\n");
    // The setting stops it too, so that nothing is served if the check fails.
    home.assert_fails("serve --listen 0.0.0.0:0 +enabled=false", 2, "--token-file");
    home.assert_fails("serve --listen 7070", 2, "HOST:PORT");
    for (file, cause) in [("empty", "is empty"), ("two-words", "a space"), ("hunter2", "can't read")] {
        home.assert_fails(&format!("serve --listen 127.0.0.1:0 +enabled=false --token-file {file}"), 2, cause);
    }
    assert!(!home.path("data").exists());
}

#[test]
fn a_token_file_may_come_from_any_editor_and_the_log_has_causes_but_no_token() {
    let home = Home::new();
    let windows = format!("\u{feff}{TOKEN}\r\n");
    for bytes in [windows.clone().into_bytes(), windows.encode_utf16().flat_map(u16::to_le_bytes).collect()] {
        std::fs::write(home.path("token"), bytes).unwrap();
        let server = Serving::start(&home, "serve --verbose --token-file token +modules.apply.gapless=true");
        let with = |token: &str| server.http.with("authorization", &format!("Bearer {token}"));
        assert_eq!(with("hunter2").post("/v1/serials", &apply()).status, 401);
        for _ in 0..20 {
            assert_eq!(with(TOKEN).post("/v1/serials", &apply()).status, 409);
        }
        server.signal(Signal::INT);
        let log = server.end();
        assert!((1..5).contains(&log.matches("\"APPLY\" is gapless").count()) && !log.contains("hunter2"), "{log}");
    }
}

#[test]
fn sigterm_finishes_the_call_in_flight_and_gives_the_lease_back() {
    let home = Home::new();
    let server = Serving::start(&home, "serve +impl=snowflake");
    let is_leased = || home.json("status +impl=snowflake")["leases"][0]["live"] == true;
    assert!(is_leased());

    let body = apply().to_string();
    let expecting = server.http.with("content-length", &body.len().to_string()).with("expect", "100-continue");
    let mut in_flight = expecting.begin("POST", "/v1/serials", "").unwrap();
    assert_eq!(Answer::read(&in_flight).unwrap().status, 100);
    server.signal(Signal::TERM);
    wait_until("it takes no new call", || server.http.call("GET", "/healthz", "").is_err());
    std::io::Write::write_all(&mut in_flight, body.as_bytes()).unwrap();
    assert!(Answer::read(&in_flight).unwrap().json()["serials"][0].is_string());
    server.end();
    assert!(!is_leased());
}

#[test]
fn a_second_signal_does_not_wait_for_a_slow_client() {
    let home = Home::new();
    let mut server = Serving::start(&home, "serve");
    let expecting = server.http.with("content-length", "9").with("expect", "100-continue");
    let slow = expecting.begin("POST", "/v1/serials", "").unwrap();
    assert_eq!(Answer::read(&slow).unwrap().status, 100);
    let ended = wait_for("the server to exit", || {
        server.signal(Signal::INT);
        server.child.try_wait().unwrap()
    });
    assert_eq!(ended.code(), Some(130));
}

#[test]
fn two_instances_repeat_nothing_when_one_is_killed_under_load() {
    let (home, redis) = (Home::new(), Redis::start());
    let line = format!("serve +redis.url={} +redis.ledger=sqlite +sqlite.path=ledger.db", redis.url());
    let [killed, survivor] = [(); 2].map(|()| Serving::start(&home, &line));
    let (drawn, done) = ([(); 2].map(|()| Mutex::new(Vec::new())), AtomicBool::new(false));
    let count = |instance: usize| drawn[instance].lock().unwrap().len();
    let body = json!({ "module": "APPLY", "prefix": "GJJ", "count": 3 }).to_string();
    // As a load balancer would: each instance in turn, going on when one is gone.
    let client = || {
        while !done.load(Relaxed) && count(1) < 30_000 {
            let answers = [&killed, &survivor].map(|server| server.http.call("POST", "/v1/serials", &body));
            assert!(answers[1].is_ok(), "{answers:?}");
            for (answer, drawn) in answers.iter().zip(&drawn) {
                let serials = answer.iter().flat_map(|answer| answer.json()["serials"].as_array().cloned().unwrap());
                drawn.lock().unwrap().extend(serials);
            }
        }
    };
    std::thread::scope(|scope| {
        (0..8).for_each(|_| drop(scope.spawn(client)));
        wait_until("both have served", || count(0).min(count(1)) >= 600);
        killed.signal(Signal::KILL);
        let at_the_kill = count(1);
        wait_until("the other goes on", || count(1) >= at_the_kill + 600);
        done.store(true, Relaxed);
    });

    let mut all = drawn.map(|drawn| drawn.into_inner().unwrap()).concat();
    all.push(Serving::start(&home, &line).http.post("/v1/serials", &apply()).json()["serials"][0].take());
    assert_eq!(HashSet::<_>::from_iter(&all).len(), all.len());
}

/// A server on `a.db`, which holds the value 0 of `k`, while its log holds the value 1.
fn serving_sqlite(home: &Home) -> Serving {
    home.out("next k +sqlite.path=a.db");
    let server = Serving::start(home, "serve +sqlite.path=a.db");
    assert_eq!(server.http.post("/v1/values", &json!({ "key": "k" })).json()["values"][0], "1");
    server
}

#[test]
fn deleting_sqlites_log_or_index_under_a_server_repeats_nothing() {
    let delete = |names: &[&str], signal| {
        let home = Home::new();
        let mut server = serving_sqlite(&home);
        names.iter().for_each(|name| std::fs::remove_file(home.path(name)).unwrap());
        home.assert_fails("next k +sqlite.path=a.db +timeout=3s", 1, "in use");
        server.http.get("/readyz").assert_problem(503, "DataLost", "");
        server.signal(signal);
        server.child.wait().unwrap();
        assert_eq!(home.out("next k +sqlite.path=a.db"), "2", "{names:?}");
    };
    std::thread::scope(|scope| {
        scope.spawn(|| delete(&["a.db-shm"], Signal::TERM));
        scope.spawn(|| delete(&["a.db-wal"], Signal::TERM));
        scope.spawn(|| delete(&["a.db-wal", "a.db-shm"], Signal::KILL));
    });
}

#[test]
fn a_sqlite_file_or_log_that_is_deleted_after_a_crash_is_missed() {
    for name in ["a.db", "a.db-wal"] {
        let home = Home::new();
        drop(serving_sqlite(&home));
        std::fs::rename(home.path(name), home.path("away")).unwrap();
        home.assert_fails("next k +sqlite.path=a.db", 1, &format!("{name}\" is missing"));
        std::fs::rename(home.path("away"), home.path(name)).unwrap();
        assert_eq!(home.out("next k +sqlite.path=a.db"), "2");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn it_is_not_ready_while_its_sqlite_file_cannot_be_written() {
    use rustix::process::{Resource, Rlimit, getrlimit, prlimit};

    let home = Home::new();
    let mut command = home.command_of("/bin/sh", "-c");
    command.args([r#"trap '' XFSZ; exec "$0" "$@""#, &program(), "serve"]);
    let server = Serving::of(command);
    let (http, usual) = (&server.http, getrlimit(Resource::Fsize));
    let limit_files = |limit| prlimit(Some(Pid::from_child(&server.child)), Resource::Fsize, limit).unwrap();
    http.post("/v1/serials", &apply()).json();

    limit_files(Rlimit { current: Some(0), ..usual });
    http.get("/readyz").assert_problem(503, "Unavailable", "");
    assert!(http.get("/").text.contains("Not ready"));
    assert_eq!(http.post("/v1/serials", &apply()).status, 503);
    limit_files(usual);
    wait_until("it is ready again", || http.get("/readyz").status == 200);
    assert_eq!(http.post("/v1/serials", &apply()).json()["serials"][0], format!("GJJ_{}00000002", today("%Y%m%d")));
}

#[test]
fn on_a_fixed_worker_id_with_no_store_the_page_finds_what_doctor_does() {
    let home = Home::new();
    let report: Value = serde_json::from_str(&home.run("doctor --json +snowflake.worker_id=7").stdout).unwrap();
    let server = Serving::start(&home, "serve +snowflake.worker_id=7");
    let page = sequence_tests::wait_for("the checks", || {
        Some(server.http.get("/").text).filter(|it| it.contains("Checked at"))
    });
    let dangers = Vec::from_iter(report["findings"].as_array().unwrap().iter().filter(|f| f["severity"] == "danger"));
    assert_eq!(dangers.len(), 2);
    assert!(dangers.iter().all(|danger| page.contains(danger["message"].as_str().unwrap())), "{page}");
    assert!(page.contains("A number can repeat") && !page.contains("repeats no id"), "{page}");
}

/// `file` is under `examples/`.
fn the_example_client_draws(program: &str, file: &str) {
    let home = Home::new();
    home.write("token", &format!("{TOKEN}\n"));
    let server = Serving::start(&home, "serve --token-file token");
    let path = std::env::var_os("PATH").unwrap();
    let is_there = std::env::split_paths(&path).any(|folder| folder.join(program).is_file());
    assert!(is_there, "no {program} on PATH: install it, or run scripts/test, which does");
    // It lacks the token, so it refuses a call that comes its way.
    home.write("other-token", &TOKEN.to_uppercase());
    let proxy = Serving::start(&home, "serve --token-file other-token");
    let java_proxy = format!("-Dhttp.proxyHost=127.0.0.1 -Dhttp.proxyPort={}", proxy.http.port());
    let run = |module: &str, prefix: &str| {
        let mut client = Command::new(program);
        client.env("LC_ALL", "C.UTF-8").env_remove("no_proxy").env_remove("NO_PROXY");
        client.env("http_proxy", proxy.http.url()).env("JAVA_TOOL_OPTIONS", &java_proxy);
        client.arg(format!("{}/../examples/{file}", env!("CARGO_MANIFEST_DIR")));
        Ran::of(client.args([&server.http.url(), module, prefix]).arg(home.path("token")))
    };

    let prefix = r#"订"单\🧾"#;
    let serials: String = (1..=3).map(|n| [prefix, "_", &today("%Y%m%d"), &format!("{n:08}\n")].concat()).collect();
    let drawn = run("APPLY", prefix);
    assert_eq!((drawn.code, &drawn.stdout), (Some(0), &format!("{serials}0\n")), "{drawn:?}");
    let refused = run("A\tB", "");
    assert!(
        refused.code == Some(1) && refused.stderr.contains(r#"InvalidInput: the module "A\tB" has"#),
        "{refused:?}"
    );
}

#[test]
fn the_java_client_draws() {
    the_example_client_draws("java", "java/SequenceClient.java");
}

#[test]
fn the_python_client_draws() {
    the_example_client_draws("python3", "python/sequence_client.py");
}
