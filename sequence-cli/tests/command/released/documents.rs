//! Every route and JSON field of a release is still there, with the same type. New ones are allowed.

use std::io::{BufRead, BufReader};
use std::mem::discriminant;
use std::process::Child;

use sequence_tests::Http;
use serde_json::{Value, json};

use super::{SECOND, released};
use crate::support::{Home, Ran, program};

/// Whether a program that reads `theirs` can read `ours`. Of values, only a `kind` must be the same.
fn covers(ours: &Value, theirs: &Value) -> bool {
    match (ours, theirs) {
        (Value::Object(ours), Value::Object(theirs)) => theirs.iter().all(|(key, theirs)| {
            ours.get(key).is_some_and(|ours| if key == "kind" { ours == theirs } else { covers(ours, theirs) })
        }),
        (Value::Array(ours), Value::Array(theirs)) => {
            theirs.iter().all(|theirs| ours.iter().any(|ours| covers(ours, theirs)))
        }
        // A field that may be null shows its type in another row.
        (_, Value::Null) => true,
        _ => discriminant(ours) == discriminant(theirs),
    }
}

#[test]
fn a_field_may_be_added_but_not_dropped_or_retyped() {
    let theirs = json!({ "rows": [{ "kind": "value", "last": "7", "left": null }] });
    assert!(covers(&json!({ "rows": [{ "kind": "value", "last": "8", "left": "1", "new": 1 }] }), &theirs));
    for row in [
        json!({ "kind": "value", "last": 7, "left": null }),
        json!({ "kind": "value", "last": null, "left": null }),
        json!({ "kind": "value", "last": "7" }),
        json!({ "kind": "Value", "last": "7", "left": null }),
    ] {
        assert!(!covers(&json!({ "rows": [row] }), &theirs), "{row}");
    }
}

const STORE: &str = "+sqlite.path=a.db +modules.m.format={prefix}{seq:3} +modules.m.reset=never +modules.m.max=3";

#[test]
#[ignore = "scripts/check-released runs it"]
fn each_commands_json_keeps_its_fields() {
    let snowflake = "+impl=snowflake +snowflake.store=sqlite +snowflake.worker_id=auto";
    let sides = [program(), released(SECOND)].map(|program| (Home::new(), program));
    for (home, _) in &sides {
        home.write("good.csv", "name,last,kind\nk,50,value\nnew,7,value\n");
        home.write("bad.csv", "name,last\nk,many\n");
    }
    for (line, code) in [
        ("init", 0),
        ("generate m P -n 2", 0),
        ("generate APPLY GJJ", 0),
        ("next k", 0),
        ("next k --daily", 0),
        ("peek m P", 0),
        ("parse APPLY GJJ_2026122500000001", 0),
        (&format!("{snowflake} next k"), 0),
        (&format!("{snowflake} parse m P_1586005593292812288"), 0),
        ("raise k 9 --kind value", 0),
        ("import good.csv --dry-run", 0),
        ("import good.csv", 0),
        ("import bad.csv", 2),
        ("status", 0),
        ("status --limit 1", 0),
        ("doctor", 0),
        ("config", 0),
        ("completions bash", 0),
        ("generate m P -n 2", 1),
        ("parse m nonsense", 1),
        ("generate", 2),
    ] {
        let [ours, theirs] = sides.each_ref().map(|(home, program)| {
            let ran = Ran::of(&mut home.command_of(program, &format!("{STORE} --json {line}")));
            assert_eq!(ran.code, Some(code), "{program} {line}: {ran:?}");
            serde_json::from_str(&ran.stdout).unwrap()
        });
        assert!(covers(&ours, &theirs), "{line}\nwas {theirs}\nnow {ours}");
    }
}

/// A running `serve`, killed when this is dropped.
struct Served(Child);

impl Served {
    fn start(home: &Home, program: &str) -> Self {
        Self(home.command_of(program, &format!("{STORE} serve --json --listen 127.0.0.1:0")).spawn().unwrap())
    }

    fn client(&mut self) -> Http {
        let line = BufReader::new(self.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let url = serde_json::from_str::<Value>(&line).unwrap()["url"].take();
        Http::to(url.as_str().unwrap().rsplit(':').next().unwrap().parse().unwrap())
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[test]
#[ignore = "scripts/check-released runs it"]
fn each_route_keeps_its_status_and_fields() {
    let sides = [program(), released(SECOND)].map(|program| (Home::new(), program));
    let mut servers = sides.each_ref().map(|(home, program)| Served::start(home, program));
    let clients = servers.each_mut().map(Served::client);
    let calls = [
        ("POST", "/v1/serials", r#"{"module": "m", "prefix": "P", "count": 2}"#, 200),
        ("POST", "/v1/serials", r#"{"module": "APPLY", "prefix": "GJJ", "date": "2099-03-04"}"#, 200),
        ("POST", "/v1/values", r#"{"key": "k", "count": 2}"#, 200),
        ("POST", "/v1/values", r#"{"key": "k", "daily": true}"#, 200),
        ("GET", "/v1/peek?module=m&prefix=P", "", 200),
        ("GET", "/v1/parse?module=APPLY&serial=GJJ_2026122500000001", "", 200),
        ("GET", "/v1/status", "", 200),
        ("GET", "/v1/status?prefix=k&limit=1", "", 200),
        ("GET", "/healthz", "", 200),
        ("GET", "/readyz", "", 200),
        ("GET", "/metrics", "", 200),
        ("GET", "/", "", 200),
        ("POST", "/v1/values", "{}", 400),
        ("GET", "/nowhere", "", 404),
        ("GET", "/v1/serials", "", 405),
        ("POST", "/v1/serials", r#"{"module": "m", "prefix": "P", "count": 2}"#, 409),
    ];
    for (method, path, body, status) in calls {
        let answers = clients.each_ref().map(|http| http.call(method, path, body).unwrap());
        let [ours, theirs] = answers.each_ref().map(|answer| (answer.status, answer.header("content-type")));
        assert_eq!((ours, theirs.0), (theirs, status), "{method} {path}");
        if theirs.1.is_some_and(|media_type| media_type.contains("json")) {
            let [ours, theirs] = answers.map(|answer| serde_json::from_str(&answer.text).unwrap());
            assert!(covers(&ours, &theirs), "{method} {path}\nwas {theirs}\nnow {ours}");
        }
    }

    let [ours, theirs] = clients.each_ref().map(|http| http.get("/openapi.json").json()["paths"].take());
    for (path, methods) in theirs.as_object().unwrap() {
        assert!(path == "/openapi.json" || calls.iter().any(|call| call.1.split('?').next() == Some(path)), "{path}");
        assert!(methods.as_object().unwrap().keys().all(|method| ours[path][method].is_object()), "{path}");
    }
    let [ours, theirs] = clients.map(|http| http.get("/metrics").text);
    let lost = Vec::from_iter(theirs.lines().filter(|line| line.starts_with("# TYPE") && !ours.contains(line)));
    assert!(theirs.contains("# TYPE") && lost.is_empty(), "{lost:?}");
}
