//! Servers and networks as they really are: full, busy, behind a firewall or a proxy.

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use sequence_core::Target;
use sequence_tests::{Cluster, Events, Proxy, Sentinel, Twemproxy, Verdict, eventually, wait_until};

use super::*;

fn at(url: impl ToString) -> Loader {
    settings().set("sequence.redis.url", url)
}

#[tokio::test]
async fn a_parameter_that_names_another_place_is_refused_and_nothing_is_written() {
    let redis = Redis::start();
    let (tcp, unix) = (redis.url(), format!("unix://{}", redis.socket().display()));
    for (url, now_in) in [
        (format!("{tcp}?db=3"), 0),
        (format!("{tcp}/2?timeout=5s&DB=3"), 2),
        (format!("{tcp}?timeout=5s;database=3"), 0),
        (format!("{tcp}?port=1"), 0),
        (format!("{tcp}?host=elsewhere.invalid"), 0),
        (format!("{unix}?database=3"), 0),
    ] {
        let printed = refused(at(url).open().await, ErrorKind::Config, &format!("database {now_in} of"));
        assert!(printed.contains("To stay there") && printed.contains("`raise`"), "{printed}");
    }
    assert!(!redis.query::<String>(&["INFO", "keyspace"]).contains("keys="));

    // Each of these says where the counters are, and leaves no room for another reading.
    let settled = [
        at(format!("{tcp}/3?db=3")),
        at(format!("{unix}?db=3")),
        at(format!("{tcp}?db=5")).set("sequence.redis.database", 3),
    ];
    for (number, loader) in (1..).zip(settled) {
        assert_eq!(apply(&open(loader).await).await, serial(number));
    }
}

#[tokio::test]
async fn any_other_parameter_gets_a_warning_without_its_value() {
    let (redis, events) = (Redis::start(), Events::capture());
    let about_url = || events.warnings().into_iter().filter(|text| text.contains("redis.url")).collect::<Vec<_>>();
    assert_eq!(apply(&open(at(format!("{}?protocol=resp3", redis.url()))).await).await, serial(1));
    assert!(about_url().is_empty());
    let url = format!("{}?socket_timeout=5&password=hunter2&hunter2#hunter2", redis.url());
    assert_eq!(apply(&open(at(url)).await).await, serial(2));
    let [warning] = &about_url()[..] else { panic!("{:?}", events.warnings()) };
    assert!(warning.contains("socket_timeout, password") && !warning.contains("hunter2"), "{warning}");

    // With a `?` or `#` in the password, the user would be taken for the host.
    for mark in ['?', '#'] {
        let url = format!("{}{mark}hunter2@elsewhere.invalid", redis.url());
        assert!(!refused(at(url).open().await, ErrorKind::Config, "percent-encode").contains("hunter2"));
    }
}

#[tokio::test]
async fn a_listening_address_means_this_host() {
    let redis = Redis::start();
    assert_eq!(apply(&open(at(format!("redis://0.0.0.0:{}", redis.port()))).await).await, serial(1));
}

/// With no login, with `AUTH`, and with `SELECT`: each meets the server's answer at another point.
fn logins(redis: &Redis) -> [Loader; 3] {
    let plain = alone(redis).set("sequence.timeout", "1s");
    let user = plain.clone().set("sequence.redis.username", "app").set("sequence.redis.password", "pw");
    [plain.clone(), user, plain.set("sequence.redis.database", 3)]
}

#[tokio::test]
async fn a_server_with_no_room_for_a_client_is_unavailable() {
    let redis = Redis::with(&["user app on >pw ~* +@all"]);
    let mut only_client = redis.connect().unwrap();
    redis::cmd("CONFIG").arg(&["SET", "maxclients", "1"]).exec(&mut only_client).unwrap();
    let [plain, user, database] = logins(&redis);
    refused(plain.open().await, ErrorKind::Unavailable, "");
    refused(user.open().await, ErrorKind::Unavailable, "max number of clients");
    refused(database.open().await, ErrorKind::Unavailable, "max number of clients");
}

#[tokio::test]
async fn a_server_that_is_busy_with_a_script_is_unavailable() {
    let redis = Redis::with(&["user app on >pw ~* +@all", "lua-time-limit 10"]);
    let mut runner = redis.connect().unwrap();
    // It ends by itself if the test fails. In a script, only TIME moves.
    let script = "local start = redis.call('TIME')[1] while redis.call('TIME')[1] - start < 60 do end";
    runner.send_packed_command(&redis::cmd("EVAL").arg(script).arg(0).get_packed_command()).unwrap();
    wait_until("the script to run", || redis.try_query::<()>(&["PING"]).is_err());
    let [plain, user, database] = logins(&redis);
    let opened = tokio::join!(plain.open(), user.open(), database.open());
    redis.run(&["SCRIPT", "KILL"]);
    for opened in [opened.0, opened.1, opened.2] {
        refused(opened, ErrorKind::Unavailable, "BUSY");
    }
}

#[tokio::test]
async fn a_refused_database_names_its_own_cause() {
    let redis = Redis::with(&["user app on >pw ~* +@all -select", "requirepass pw"]);
    let [_, user, database] = logins(&redis);
    refused(database.open().await, ErrorKind::Config, "refused the login");
    refused(user.set("sequence.redis.database", 3).open().await, ErrorKind::Config, "may SELECT");
}

/// Makes `proxy` a firewall. Once the flag is set, it silently loses all bytes on connections from before.
fn firewall(proxy: &Proxy) -> Arc<AtomicBool> {
    let (flag, old) = (Arc::new(AtomicBool::new(false)), Mutex::new(HashSet::new()));
    let has_forgotten = flag.clone();
    proxy.intercept(move |_, _| {
        // The proxy has a thread for each direction of each connection.
        let (mut old, connection) = (old.lock().unwrap(), std::thread::current().id());
        if !has_forgotten.load(Ordering::SeqCst) {
            old.insert(connection);
            return Verdict::Pass;
        }
        if old.contains(&connection) { Verdict::Swallow } else { Verdict::Pass }
    });
    flag
}

#[tokio::test]
async fn connections_that_a_firewall_forgot_cost_no_call() {
    let (redis, dir) = (Redis::start(), folder());
    let proxy = Proxy::start(redis.port());
    let has_forgotten = firewall(&proxy);
    let direct = at(proxy.redis_url()).set("sequence.timeout", "5s");
    let mut calls = Vec::new();
    for (name, loader) in [("alone", direct.clone()), ("ledger", with_ledger(direct, &dir))] {
        for call in ["warm", "new block", "new module", "raise", "health", "doctor", "status"] {
            let sequence = open(loader.clone().set("sequence.namespace", format!("{name} {call}"))).await;
            apply(&sequence).await;
            calls.push(async move {
                let outcome = match call {
                    "warm" => sequence.generate("APPLY", "GJJ").await.map(drop),
                    "new module" => sequence.generate("OTHER", "O").await.map(drop),
                    "new block" => sequence.generate_many("APPLY", "GJJ", 1000).await.map(drop),
                    "raise" => sequence.raise(Target::serial("APPLY"), 500).await.map(drop),
                    "doctor" => sequence.doctor().await.map(drop),
                    "health" => sequence.health().await,
                    _ => sequence.status(&Default::default()).await.map(drop),
                };
                outcome.err().map(|error| format!("{name}, {call}: {error}"))
            });
        }
    }
    has_forgotten.store(true, Ordering::SeqCst);
    let failures: Vec<_> = futures_util::future::join_all(calls).await.into_iter().flatten().collect();
    assert!(failures.is_empty(), "{failures:#?}");
}

/// The caller gives up before any limit of ours is reached.
#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn connections_that_a_firewall_forgot_are_replaced_for_an_impatient_caller() {
    let redis = Redis::start();
    let proxy = Proxy::start(redis.port());
    let has_forgotten = firewall(&proxy);
    let sequence = open(at(proxy.redis_url()).set("sequence.timeout", "3s")).await;
    let call = async || tokio::time::timeout(Duration::from_millis(500), sequence.next_value("k")).await.ok()?.ok();
    for _ in 0..200 {
        call().await;
    }
    has_forgotten.store(true, Ordering::SeqCst);
    for _ in 0..200 {
        eventually("a number", &call).await;
    }
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn every_connection_has_keepalives() {
    let certificates = sequence_tests::Certificates::generate();
    let redis = Redis::builder().tls(&certificates).start();
    let tls = at(redis.tls_url()).set("sequence.redis.ca_file", certificates.ca_file().display());
    for (loader, port) in [(alone(&redis), redis.port()), (tls, redis.tls_port())] {
        let sequence = open(loader).await;
        apply(&sequence).await;
        wait_for_keepalives_to(port);
    }
}

#[cfg(target_os = "linux")]
fn wait_for_keepalives_to(port: u16) {
    // The columns are: number, local address, remote address, state, queues, and the running timer.
    let (server, established, keepalive) = (format!("0100007F:{port:04X}"), "01", "02:");
    wait_until("a keepalive timer on each connection", || {
        let table = std::fs::read_to_string("/proc/self/net/tcp").unwrap();
        let rows = table.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
        let ours: Vec<_> = rows.filter(|row| row[2] == server && row[3] == established).collect();
        !ours.is_empty() && ours.iter().all(|row| row[5].starts_with(keepalive))
    });
}

#[tokio::test]
async fn twemproxy_is_named() {
    let (redis, dir) = (Redis::start(), folder());
    let proxy = Twemproxy::start(&redis);
    for loader in [at(proxy.url()), with_ledger(at(proxy.url()), &dir)] {
        refused(loader.set("sequence.timeout", "2s").open().await, ErrorKind::Config, "Twemproxy");
    }
}

#[tokio::test]
async fn a_sentinel_in_the_url_is_named() {
    let group = Sentinel::with(1, &Redis::builder(), &[]);
    let nodes = group.nodes();
    let url = format!("redis://{}", nodes.split(',').next().unwrap());
    refused(at(url).open().await, ErrorKind::Config, "sequence.redis.sentinel");
}

/// Such a cluster answers `ASK <slot> :<port>` while a slot moves, and `MOVED` alike after it.
#[test]
fn a_cluster_that_names_no_hosts_is_followed() {
    let cluster = Cluster::start(2, 0);
    for server in &cluster.servers {
        let set = server.try_query::<()>(&["CONFIG", "SET", "cluster-preferred-endpoint-type", "unknown-endpoint"]);
        assert!(set.is_ok() || server.info("redis_version").unwrap().starts_with("6."), "Redis 7 has the setting");
    }
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let sequence = runtime.block_on(open(settings().set("sequence.redis.cluster.nodes", cluster.nodes())));
    let mut serials = Vec::new();
    let mut draw = || serials.push(runtime.block_on(apply(&sequence)));
    draw();
    let keys = cluster.servers.iter().flat_map(|server| server.query::<Vec<String>>(&["KEYS", "*:serial:APPLY:*"]));
    let key = keys.last().unwrap();
    cluster.migrate(&key, 1 - cluster.primary_of(&key), &mut draw);
    draw();
    assert!(serials.is_sorted_by(|a, b| a < b), "{serials:?}");
}
