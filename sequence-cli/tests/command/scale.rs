//! Measures `import` and `export` on each store, 10 ms away. docs/export-and-import.md says how to run it.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::process::Output;
use std::time::{Duration, Instant};

use sequence_tests::{Distance, Mysql, Postgres, Redis};

use crate::support::Home;

/// Runs the command with its stdout in `out.txt`. Answers how it ended, and its peak memory in MB as Linux tells it.
fn watch(home: &Home, line: &str) -> (Output, u64) {
    let mut command = home.command(line);
    command.env_remove("SEQUENCE_TIMEOUT").stdout(File::create(home.path("out.txt")).unwrap());
    let mut child = command.spawn().unwrap();
    let mut peak_kib = 0;
    while child.try_wait().unwrap().is_none() {
        let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap_or_default();
        let peak =
            status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB")?.parse().ok());
        peak_kib = peak.unwrap_or(peak_kib);
        std::thread::sleep(Duration::from_millis(20));
    }
    (child.wait_with_output().unwrap(), peak_kib * 1024_u64 / 1_000_000)
}

fn measure(home: &Home, line: &str) -> String {
    let started = Instant::now();
    let (ended, megabytes) = watch(home, line);
    assert!(ended.status.success(), "{line}: {ended:?}");
    format!("{:.1} s, {megabytes} MB", started.elapsed().as_secs_f64())
}

/// Even the smaller file fills two waves. The last line is wrong, so that none is written.
#[test]
#[cfg(target_os = "linux")]
fn edited_lines_and_unread_columns_take_constant_memory() {
    let [few, many] = [17_000, 120_000].map(|lines| {
        let home = Home::new();
        let rows = String::from_iter((0..lines).map(|n| format!("value,{n},,7,,,\n")));
        home.write("in.csv", &format!("kind,name,period,last,record,checksum,note\n{rows}value,k,,many,,,\n"));
        let (ended, megabytes) = watch(&home, "import in.csv +sqlite.path=a.db +timeout=30s");
        assert!(String::from_utf8_lossy(&ended.stderr).contains("1 line is wrong"), "{ended:?}");
        megabytes
    });
    assert!(few > 0 && many < few + 10, "{few} MB, then {many} MB");
}

#[test]
#[ignore = "a measurement, for a release build of the command"]
fn import_and_export() {
    let counters: usize = std::env::var("TEST_COUNTERS").map_or(100_000, |count| count.parse().unwrap());
    let (home, mut distance) = (Home::new(), Distance::new(Duration::from_millis(10)));
    let rows: String = (0..counters).map(|n| format!("tenant-{},{},{}\n", n / 2, 2025 + n % 2, n + 1)).collect();
    home.write("in.csv", &format!("name,period,last\n{rows}"));

    let (redis, postgres, mysql) = (Redis::start(), Postgres::start(), Mysql::start());
    let on_redis = format!("+impl=redis +redis.url=redis://127.0.0.1:{}", distance.to(redis.port()));
    let on_postgres = format!("+postgres.url={}", Postgres::url_via(distance.to(postgres.port())));
    println!("\n| Store | Import of {counters} | Export |");
    for (place, (store, on)) in [
        ("SQLite", "+sqlite.path=a.db".to_owned()),
        ("PostgreSQL", on_postgres.clone()),
        ("MySQL", format!("+mysql.url={}", Mysql::url_via(distance.to(mysql.port())))),
        ("Redis with a PostgreSQL ledger", format!("{on_redis} +redis.ledger=postgres {on_postgres}")),
        ("Redis alone", on_redis),
    ]
    .into_iter()
    .enumerate()
    {
        let on = format!("{on} +namespace=n{place} +defaults.reset=yearly");
        let (trips, import) = (distance.round_trips(), measure(&home, &format!("{on} import in.csv")));
        let trips = distance.round_trips() - trips;
        let export = measure(&home, &format!("{on} export"));
        let exported = BufReader::new(File::open(home.path("out.txt")).unwrap()).lines().map(Result::unwrap);
        assert_eq!(exported.filter(|row| row.starts_with("serial,")).count(), counters);
        println!("| {store} | {import} | {export} | ({trips} round trips in)");
    }
}
