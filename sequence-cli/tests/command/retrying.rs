//! Clients that race and retry, against servers that die.

use std::collections::HashSet;
use std::process::Command;
use std::sync::atomic::{AtomicU16, AtomicUsize, Ordering::SeqCst};
use std::sync::{Barrier, Mutex};
use std::thread::scope;

use sequence_tests::{Direction, Http, Mysql, Postgres, Proxy, Redis, Verdict, wait_for, wait_until};
use serde_json::{Value, json};

use crate::serving::Serving;
use crate::support::{Home, Ran};

const MODULES: &str = "+defaults.format=A-{seq} +defaults.reset=never +modules.invoice.gapless=true";

fn request(module: &str, id: impl ToString) -> Value {
    json!({ "module": module, "prefix": "", "request_id": id.to_string() })
}

fn totals(issued: usize, skipped: usize) -> Value {
    json!({ "issued": issued.to_string(), "voided": "0", "skipped": skipped.to_string(), "unrecorded": "0" })
}

fn race(store: &str, modules: &[&str]) {
    const ROUNDS: usize = 10;
    let (home, start) = (Home::new(), Barrier::new(16));
    let servers = [(); 2].map(|()| Serving::start(&home, &format!("serve {MODULES} {store}")));
    for module in modules {
        for round in 0..ROUNDS {
            let call = |http: &Http| {
                start.wait();
                http.post("/v1/serials", &request(module, round)).json()["serials"][0].take()
            };
            let serials: HashSet<_> = scope(|scope| {
                let callers = Vec::from_iter(servers.iter().cycle().take(16).map(|it| scope.spawn(|| call(&it.http))));
                callers.into_iter().map(|caller| caller.join().unwrap()).collect()
            });
            assert_eq!(serials.len(), 1, "{serials:?}");
        }
        // Each server enters its own gaps before it answers.
        let [_, history] = servers.each_ref().map(|it| it.http.get(&format!("/v1/history?module={module}")).json());
        let next = servers[0].http.get(&format!("/v1/peek?module={module}&prefix=")).json()["serial"].take();
        let skipped = next.as_str().unwrap()[2..].parse::<usize>().unwrap() - 1 - ROUNDS;
        assert_eq!((&history["totals"], skipped > 0), (&totals(ROUNDS, skipped), *module != "invoice"), "{store}");
    }
}

#[test]
fn sixteen_callers_in_two_processes_get_one_serial() {
    let (postgres, mysql, redis, both) = (Postgres::start(), Mysql::start(), Redis::start(), ["order", "invoice"]);
    race("+sqlite.path=a.db +journal=sqlite", &both);
    race(&format!("+postgres.url={} +journal=postgres", postgres.url()), &both);
    race(&format!("+mysql.url={} +journal=mysql", mysql.url()), &both);
    race(&format!("+redis.url={} +sqlite.path=a.db +journal=sqlite", redis.url()), &["order"]);
}

/// Every so many reads, the connection is closed in place of the reply.
fn losing_replies(port: u16, every: usize) -> Proxy {
    let (proxy, reads) = (Proxy::start(port), AtomicUsize::new(0));
    proxy.intercept(move |direction, _| {
        let is_due = direction == Direction::Request && reads.fetch_add(1, SeqCst) % every == 1;
        if is_due { Verdict::LoseReply } else { Verdict::Pass }
    });
    proxy
}

fn gapless_through_faults(store: &str, mut restart_the_database: impl FnMut()) {
    const CLIENTS: usize = 6;
    const EACH: usize = 60;
    let (home, line) = (Home::new(), format!("serve {MODULES} {store} +timeout=2s"));
    let start = || wait_for("a server", || Serving::try_start(&home, &line));
    let mut servers = [start(), start()];
    let ways = servers.each_ref().map(|server| losing_replies(server.http.port(), 7));
    let (serials, turn) = (Mutex::new(Vec::new()), AtomicU16::new(0));
    let draw = |id: usize| {
        let http = Http::to(ways[usize::from(turn.fetch_add(1, SeqCst) % 2)].port());
        let answer = http.call("POST", "/v1/serials", &request("invoice", id).to_string()).ok()?;
        (answer.status != 503).then(|| answer.json()["serials"][0].as_str().unwrap()[2..].parse::<usize>().unwrap())
    };
    scope(|scope| {
        for ids in (0..CLIENTS).map(|client| client * EACH..(client + 1) * EACH) {
            scope.spawn(|| {
                ids.map(|id| wait_for("a serial", || draw(id))).for_each(|it| serials.lock().unwrap().push(it))
            });
        }
        for fault in 1..=6 {
            wait_until("more serials", || serials.lock().unwrap().len() >= fault * 40);
            if fault % 3 == 0 {
                restart_the_database();
            } else {
                servers[fault % 2].kill();
                servers[fault % 2] = start();
                ways[fault % 2].retarget(servers[fault % 2].http.port());
            }
        }
    });
    let mut serials = serials.into_inner().unwrap();
    serials.sort_unstable();
    assert_eq!(serials, Vec::from_iter(1..=CLIENTS * EACH));
    let history = wait_for("the history", || {
        Some(servers[0].http.get("/v1/history?module=invoice")).filter(|it| it.status != 503)
    });
    assert_eq!(history.json()["totals"], totals(CLIENTS * EACH, 0));
}

#[test]
fn gapless_serials_on_postgres_are_1_to_n_through_faults() {
    let mut server = Postgres::start();
    let way = losing_replies(server.port(), 37);
    gapless_through_faults(&format!("+postgres.url={} +journal=postgres", Postgres::url_via(way.port())), || {
        server.restart()
    });
}

#[test]
fn gapless_serials_on_mysql_are_1_to_n_through_faults() {
    let mut server = Mysql::start();
    let way = losing_replies(server.port(), 37);
    gapless_through_faults(&format!("+mysql.url={} +journal=mysql", Mysql::url_via(way.port())), || server.restart());
}

#[test]
fn gapless_serials_on_sqlite_are_1_to_n_through_faults() {
    gapless_through_faults("+sqlite.path=a.db +journal=sqlite", || {});
}

fn example(file: &str) -> String {
    format!("{}/../examples/{file}", env!("CARGO_MANIFEST_DIR"))
}

#[test]
fn the_example_clients_retry_by_themselves() {
    let (home, on) = (Home::new(), format!("{MODULES} +sqlite.path=a.db +journal=sqlite"));
    let server = Serving::start(&home, &format!("serve {on}"));
    let way = Proxy::start(server.http.port());
    let url = Http::to(way.port()).url();
    let invoice = |order: &str, cents: &str| {
        let is_lost = way.lose_reply_to("request_id");
        let mut python = Command::new("python3");
        let ran = Ran::of(
            python.args(["-B", &example("python/invoice.py"), &url]).arg(home.path("books")).args([order, cents]),
        );
        assert!(is_lost.load(SeqCst));
        ran.stdout
    };
    assert_eq!(
        [invoice("7", "990"), invoice("7", "990"), invoice("8", "0"), invoice("9", "5")],
        ["A-1\n", "A-1\n", "", "A-3\n"]
    );
    assert_eq!(home.json(&format!("{on} explain A-2"))["state"], "voided");

    let calls = r#"SequenceClient client = new SequenceClient(args[0], null);
        System.out.println(client.generateOnce("invoice", "", "10") + " " + client.nextValueOnce("k", "10"));
        client.voidSerial("invoice", "A-4", "no \"use\"");"#;
    home.write("Main.java", &format!("class Main {{ public static void main(String[] args) {{ {calls} }} }}"));
    let java = |program, args: &[&str]| Ran::of(Command::new(program).current_dir(home.path("")).args(args));
    assert_eq!(java("javac", &["-d", ".", "Main.java", &example("java/SequenceClient.java")]).stderr, "");
    let is_lost = way.lose_reply_to("request_id");
    assert_eq!((&*java("java", &["-cp", ".", "Main", &url]).stdout, is_lost.load(SeqCst)), ("A-4 0\n", true));
    assert_eq!(home.json(&format!("{on} explain A-4"))["entries"][1]["reason"], "no \"use\"");
}
