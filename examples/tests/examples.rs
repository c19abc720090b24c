//! Runs each example, and checks what it prints.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use sequence_core::testing::Suite;
use sequence_core::{Context, ErrorKind, Open, Timestamp};
use sequence_examples::file_store::{FileConfig, FileStore};

/// With none of the developer's settings, and in a zone where midnight is hours away.
fn example(program: &str) -> Command {
    let mut command = Command::new(program);
    command.env_clear().env("TZ", zone());
    command
}

fn zone() -> &'static str {
    static ZONE: std::sync::LazyLock<&str> = std::sync::LazyLock::new(|| {
        if (6..18).contains(&(Timestamp::now().as_second() / 3600 % 24)) { "UTC" } else { "Etc/GMT-12" }
    });
    &ZONE
}

fn today(pattern: &str) -> String {
    Timestamp::now().in_tz(zone()).unwrap().strftime(pattern).to_string()
}

fn lines(command: &mut Command) -> Vec<String> {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().lines().map(str::to_owned).collect()
}

#[test]
fn quick_start() {
    let day = today("%Y%m%d");
    let wanted = [
        format!("serial: GJJ_{day}00000001"),
        format!("batch: GJJ_{day}00000002 GJJ_{day}00000003"),
        "value: 0".to_owned(),
        format!("daily value: 0 of {}", today("%F")),
    ];
    assert_eq!(lines(&mut example(env!("CARGO_BIN_EXE_quick_start"))), wanted);
}

#[test]
fn config_file() {
    let date = Timestamp::now().in_tz(zone()).unwrap().date();
    let invoice = format!("invoice: INV/{}/000417", date.year() - i16::from(date.month() < 4));
    let variables = [("SEQUENCE_MODULES_INVOICE_START", "417"), ("SEQUENCE_TIME_ZONE", zone())];
    assert_eq!(lines(example(env!("CARGO_BIN_EXE_config_file")).envs(variables)), [&invoice, "member: GOLD-1000009"]);
}

#[test]
fn snowflake_ids() {
    let worker_of = |line: &String| {
        let id: i64 = line.strip_prefix("GJJ_").unwrap().split(' ').next().unwrap().parse().unwrap();
        let (time, worker) = (Timestamp::from_millisecond((id >> 22) + 1_420_041_600_000).unwrap(), id >> 12 & 31);
        assert_eq!(*line, format!("GJJ_{id} from datacenter 3 worker {worker} at {time}"));
        worker
    };
    let workers: Vec<_> = lines(&mut example(env!("CARGO_BIN_EXE_snowflake_ids"))).iter().map(worker_of).collect();
    assert!(matches!(workers[..], [first, second] if first != second), "{workers:?}");
}

#[test]
fn global_holder() {
    let after = format!("after install: SO_{}00000001", today("%Y%m%d"));
    let wanted = ["before install: Err(\"no sequence is installed\")", &after];
    assert_eq!(lines(&mut example(env!("CARGO_BIN_EXE_global_holder"))), wanted);
}

struct Server(Child);

impl Drop for Server {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

#[test]
fn axum_handler() {
    let folder = tempfile::tempdir().unwrap();
    let mut command = example(env!("CARGO_BIN_EXE_axum_handler"));
    let mut server = Server(command.env("TMPDIR", folder.path()).stdout(Stdio::piped()).spawn().unwrap());
    let url = BufReader::new(server.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let ask = |request: &str| {
        let (mut stream, mut answer) =
            (TcpStream::connect(url.strip_prefix("http://").unwrap()).unwrap(), String::new());
        stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        write!(stream, "{request} HTTP/1.0\r\n\r\n").unwrap();
        stream.read_to_string(&mut answer).unwrap();
        format!("{} {}", answer.split(' ').nth(1).unwrap(), answer.split_once("\r\n\r\n").unwrap().1)
    };
    assert_eq!(ask("GET /ready"), "200 ");
    assert_eq!(ask("POST /orders/SO"), format!("200 SO_{}00000001", today("%Y%m%d")));
    assert!(ask("POST /orders/a%0Ab").starts_with("400 the prefix"));
    assert_eq!(ask("POST /orders/PO"), format!("200 PO_{}00000002", today("%Y%m%d")));
}

#[test]
fn third_party() {
    assert_eq!(lines(&mut example(env!("CARGO_BIN_EXE_third_party"))), ["GJJ-APPLY-100", "GJJ-APPLY-101"]);
}

#[test]
fn custom_store() {
    let wanted = ["run 1: PK-0001 PK-0002", "run 2: PK-0003 PK-0004"];
    assert_eq!(lines(&mut example(env!("CARGO_BIN_EXE_custom_store"))), wanted);
}

#[tokio::test]
async fn the_custom_store_passes_the_behaviour_suite() {
    let folder = tempfile::tempdir().unwrap();
    let open = async |context: Context| FileStore::open(FileConfig { folder: folder.path().into() }, &context).await;
    Suite::new().check_store(open).await.unwrap();
}

#[tokio::test]
async fn the_custom_store_does_not_start_again_on_a_file_it_cannot_read() {
    let folder = tempfile::tempdir().unwrap();
    for contents in ["", r#"{"version":2,"records":{}}"#] {
        std::fs::write(folder.path().join("records.json"), contents).unwrap();
        let opened = FileStore::open(FileConfig { folder: folder.path().into() }, &Context::new()).await;
        assert_eq!(opened.unwrap_err().kind(), ErrorKind::Unavailable);
    }
}
