use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use futures_util::FutureExt;
use futures_util::future::join_all;
use rusqlite::Connection;
use sequence_core::report::{Query, Severity};
use sequence_core::store::Record;
use sequence_core::testing::Suite;
use sequence_core::{Context, ErrorKind, Open, Result, Sequence, Store};
use sequence_sql::{SqliteConfig, SqliteStore};
use sequence_tests::eventually;
use tempfile::TempDir;

use crate::{assert_fails, clients, hasty, patient, severity, value_key};

fn new_file() -> (TempDir, PathBuf) {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("sequence.db");
    (folder, path)
}

async fn open(path: impl AsRef<Path>, context: &Context) -> Result<Sequence> {
    crate::open::<SqliteStore>(SqliteConfig::new(path.as_ref()), context).await
}

fn settings(path: &Path) -> [String; 2] {
    ["sequence.impl=sqlite".to_owned(), format!("sequence.sqlite.path={}", path.display())]
}

fn lock(path: &Path) -> Connection {
    let other = Connection::open(path).unwrap();
    other.execute_batch("BEGIN IMMEDIATE").unwrap();
    other
}

/// In SQLite's log, a frame whose second word is not 0 ends a transaction.
fn commits(folder: &TempDir) -> usize {
    let log = fs::read(folder.path().join("sequence.db-wal")).unwrap();
    log[32..].chunks(24 + 4096).filter(|frame| frame[4..8] != [0; 4]).count()
}

/// What the database file holds without its log.
fn saved_value(path: &Path, name: &str) -> Option<i64> {
    let alone = Connection::open(format!("file:{}?immutable=1", path.display())).unwrap();
    alone.query_row("SELECT high FROM sequence_records WHERE name = ?", [name], |row| row.get(0)).ok()
}

#[tokio::test]
async fn passes_the_suite() {
    let (_folder, path) = new_file();
    let open = async |context: Context| SqliteStore::open(SqliteConfig::new(&path), &context).await;
    Suite::new().check_store(open).await.unwrap();
}

#[test]
fn processes_that_create_one_file_at_once_get_each_number_once() {
    let (_folder, path) = new_file();
    clients::crowd_gets_each_number_once(&settings(&path));
}

#[test]
fn killed_processes_repeat_nothing() {
    let (_folder, path) = new_file();
    clients::killed_clients_repeat_nothing(&settings(&path));
}

#[tokio::test]
async fn paths_that_would_forget_are_refused() {
    let (folder, _) = new_file();
    for (path, cause) in [
        ("".into(), "is not set"),
        (":memory:".into(), "forgets"),
        ("file:numbers?mode=memory".into(), "URI"),
        ("sqlite://numbers.db".into(), "URI"),
        (folder.path().to_owned(), "is a folder"),
        (folder.path().join("unmounted/sequence.db"), "does not exist"),
        (folder.path().join("a\0b"), "not a valid path"),
    ] {
        assert_fails(open(path, &patient()).await, ErrorKind::Config, cause);
    }
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
}

#[tokio::test]
async fn files_that_are_not_ours_stay_untouched() {
    let (folder, _) = new_file();
    let [text, byte, foreign, newer] = ["text", "byte", "foreign", "newer"].map(|name| folder.path().join(name));
    fs::write(&text, "orders: 41\n").unwrap();
    fs::write(&byte, "7").unwrap();
    Connection::open(&foreign).unwrap().execute_batch("CREATE TABLE customers (name)").unwrap();
    open(&newer, &patient()).await.unwrap().shutdown().await.unwrap();
    Connection::open(&newer).unwrap().execute_batch("PRAGMA user_version = 2").unwrap();

    for (path, cause) in
        [(text, "not a SQLite"), (byte, "not a SQLite"), (foreign, "another program's"), (newer, "version 2")]
    {
        let before = fs::read(&path).unwrap();
        assert_fails(open(&path, &patient()).await, ErrorKind::Config, cause);
        assert!(fs::read(&path).unwrap() == before, "{path:?} changed");
    }
}

#[tokio::test]
async fn a_truncated_file_is_not_started_again() {
    let (_folder, path) = new_file();
    open(&path, &patient()).await.unwrap().shutdown().await.unwrap();
    fs::File::options().write(true).open(&path).unwrap().set_len(4096).unwrap();
    assert_fails(open(&path, &patient()).await, ErrorKind::DataLost, "damaged");
}

#[tokio::test]
async fn an_upgrade_stops_running_processes() {
    let (_folder, path) = new_file();
    let sequence = open(&path, &patient()).await.unwrap();
    assert_eq!(sequence.next_value("orders").await.unwrap(), 0);
    Connection::open(&path).unwrap().execute_batch("PRAGMA user_version = 2").unwrap();
    assert_fails(sequence.next_value("orders").await, ErrorKind::Config, "version 2");
}

#[tokio::test]
async fn a_file_that_is_gone_gives_no_number_until_it_is_back() {
    for name in ["sequence.db", "sequence.db-wal", "sequence.db-shm"] {
        let (folder, path) = new_file();
        let (file, away) = (folder.path().join(name), folder.path().join("away"));
        let sequence = open(&path, &patient()).await.unwrap();
        assert_eq!(sequence.next_value("orders").await.unwrap(), 0);

        fs::rename(&file, &away).unwrap();
        assert_fails(sequence.next_value("orders").await, ErrorKind::DataLost, name);
        fs::write(&file, "").unwrap();
        assert_fails(sequence.next_value("orders").await, ErrorKind::DataLost, name);
        assert_fails(sequence.health().await, ErrorKind::DataLost, name);
        fs::rename(&away, &file).unwrap();
        assert_eq!(sequence.next_value("orders").await.unwrap(), 1);
    }
}

#[tokio::test]
async fn closing_a_deleted_file_leaves_its_successor_alone() {
    let (folder, path) = new_file();
    let old = open(&path, &patient()).await.unwrap();
    fs::read_dir(&folder).unwrap().for_each(|file| fs::remove_file(file.unwrap().path()).unwrap());
    let new = open(&path, &patient()).await.unwrap();
    assert_eq!(new.next_value("orders").await.unwrap(), 0);
    old.shutdown().await.unwrap();
    assert_eq!(new.next_value("orders").await.unwrap(), 1);
}

#[tokio::test]
async fn closing_with_a_lost_index_keeps_what_another_program_wrote() {
    let (folder, path) = new_file();
    let sequence = open(&path, &patient()).await.unwrap();
    assert_eq!(sequence.next_value("orders").await.unwrap(), 0);
    fs::remove_file(folder.path().join("sequence.db-shm")).unwrap();
    // It makes an index of its own, as an earlier release does.
    let draw = "import sqlite3, sys; sqlite3.connect(sys.argv[1]).executescript(sys.argv[2])";
    let sql = "UPDATE sequence_records SET high = 41 WHERE name = 'orders'";
    assert!(Command::new("python3").args(["-c", draw]).arg(&path).arg(sql).status().unwrap().success());
    sequence.shutdown().await.unwrap();
    assert_eq!(open(&path, &patient()).await.unwrap().next_value("orders").await.unwrap(), 42);
}

#[tokio::test]
async fn the_log_is_soon_saved_in_the_file_itself() {
    let (_folder, path) = new_file();
    let sequence = open(&path, &patient()).await.unwrap();
    sequence.next_values("orders", 42).await.unwrap();
    eventually("the log to be saved", async || saved_value(&path, "orders").filter(|high| *high == 41)).await;
}

#[tokio::test]
async fn a_file_that_is_replaced_while_in_use_is_not_opened() {
    let (folder, path) = new_file();
    let backup = folder.path().join("backup");
    open(&path, &patient()).await.unwrap().shutdown().await.unwrap();
    fs::copy(&path, &backup).unwrap();
    let sequence = open(&path, &patient()).await.unwrap();
    assert_eq!(sequence.next_value("orders").await.unwrap(), 0);
    fs::rename(&backup, &path).unwrap();
    assert_fails(open(&path, &patient()).await, ErrorKind::DataLost, "replaced while in use");
}

#[tokio::test]
async fn an_equal_swap_and_a_probe_each_commit_and_change_nothing() {
    let (folder, path) = new_file();
    let (key, record) = (value_key("orders"), Record::new(1, 0, 32, ""));
    let store = SqliteStore::open(SqliteConfig::new(&path), &patient()).await.unwrap();
    // While this reads, the log can't begin again.
    let reader = Connection::open(&path).unwrap();
    reader.execute_batch("BEGIN; SELECT * FROM sequence_records").unwrap();
    assert!(store.compare_and_swap(&key, None, &record).await.unwrap());
    let before = commits(&folder);
    assert!(store.compare_and_swap(&key, Some(&record), &record).await.unwrap());
    assert_eq!(commits(&folder), before + 1);
    store.check_ready().await.unwrap();
    assert_eq!(commits(&folder), before + 2);
    let entries = store.scan(&Query::default()).await.unwrap().entries;
    assert_eq!(Vec::from_iter(entries.into_iter().map(|entry| entry.record)), [record]);
}

#[tokio::test]
async fn a_locked_file_times_out_and_consumes_nothing() {
    let (_folder, path) = new_file();
    let sequence = open(&path, &hasty()).await.unwrap();
    assert_eq!(sequence.next_value("orders").await.unwrap(), 0);
    let other = lock(&path);
    // This runtime has one thread, so the timer wins only if the draw doesn't block it.
    let dropped = tokio::time::timeout(std::time::Duration::from_millis(20), sequence.next_value("orders")).await;
    assert!(dropped.is_err());
    let (drawn, health) = tokio::join!(sequence.next_value("orders"), sequence.health());
    assert_fails(drawn, ErrorKind::Unavailable, "sequence.timeout");
    assert_fails(health, ErrorKind::Unavailable, "sequence.timeout");
    drop(other);
    sequence.health().await.unwrap();
    assert_eq!(sequence.next_value("orders").await.unwrap(), 1);
}

#[tokio::test]
async fn waiting_calls_share_a_commit_and_withdrawn_ones_are_skipped() {
    let (folder, path) = new_file();
    let store = SqliteStore::open(SqliteConfig::new(&path), &patient()).await.unwrap();
    let commits = || commits(&folder);
    let (before, record) = (commits(), Record::new(1, 0, 32, ""));
    let keys: Vec<_> = (0..1000).map(|index| value_key(&index.to_string())).collect();

    let other = lock(&path);
    assert!(store.compare_and_swap(&value_key("withdrawn"), None, &record).now_or_never().is_none());
    let mut swaps: Vec<_> = keys.iter().map(|key| store.compare_and_swap(key, None, &record)).collect();
    assert!(swaps.iter_mut().all(|swap| swap.now_or_never().is_none()));
    drop(other);

    assert!(join_all(swaps).await.into_iter().all(Result::unwrap));
    // Those that came while the worker was already waiting for the lock make a second.
    assert!((1..=2).contains(&(commits() - before)), "{} commits", commits() - before);
    assert_eq!(store.get(&value_key("withdrawn")).await.unwrap(), None);
}

#[tokio::test]
async fn a_file_that_cannot_grow_gives_no_unrecorded_number() {
    let (_folder, path) = new_file();
    let mut limited = Command::new("sh");
    limited.args(["-c", r#"trap '' XFSZ; ulimit -f 200; exec "$@""#, "sh", clients::PROGRAM]);
    let ended = limited.args(clients::arguments([1, 10_000, 1], &settings(&path))).output().unwrap();
    let complaint = String::from_utf8_lossy(&ended.stderr);
    assert!(complaint.starts_with("Unavailable") && complaint.contains("space"), "{complaint}");

    let last = *clients::by_key(std::str::from_utf8(&ended.stdout).unwrap())["k0"].last().unwrap();
    assert_eq!(open(&path, &patient()).await.unwrap().next_value("k0").await.unwrap(), last + 1);
}

#[tokio::test]
async fn a_read_only_file_or_folder_is_named() {
    // Root may write anything, so it runs the client as `nobody`, from where that user can reach it.
    let reachable = || tempfile::Builder::new().permissions(fs::Permissions::from_mode(0o755)).tempdir_in("/tmp");
    let programs = reachable().unwrap();
    let program = programs.path().join("client");
    assert!(Command::new("cp").arg(clients::PROGRAM).arg(&program).status().unwrap().success());

    for (file_mode, folder_mode) in [(0o444, 0o777), (0o666, 0o555)] {
        let folder = reachable().unwrap();
        let path = folder.path().join("sequence.db");
        open(&path, &patient()).await.unwrap().shutdown().await.unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(file_mode)).unwrap();
        fs::set_permissions(&folder, fs::Permissions::from_mode(folder_mode)).unwrap();
        let mut client = Command::new(&program);
        if rustix::process::geteuid().is_root() {
            client.uid(65_534).gid(65_534);
        }
        let ended = client.args(clients::arguments([1, 1, 1], &settings(&path))).output().unwrap();
        fs::set_permissions(&folder, fs::Permissions::from_mode(0o755)).unwrap();
        let complaint = String::from_utf8_lossy(&ended.stderr);
        assert!(complaint.starts_with("Config") && complaint.contains("for writing"), "{complaint}");
    }
}

#[tokio::test]
async fn closing_leaves_one_whole_file() {
    let (folder, path) = new_file();
    let store = SqliteStore::open(SqliteConfig::new(&path), &patient()).await.unwrap();
    store.raise(&value_key("orders"), 41).await.unwrap();
    let mut query = Query::default();
    query.cursor = Some("17".to_owned());
    assert_fails(store.scan(&query).await, ErrorKind::InvalidInput, "cursor");

    store.close().await.unwrap();
    store.close().await.unwrap();
    assert_fails(store.get(&value_key("orders")).await, ErrorKind::Closed, "closed");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    assert_eq!(open(&path, &patient()).await.unwrap().next_value("orders").await.unwrap(), 42);
}

#[tokio::test]
async fn doctor_sees_synced_commits_and_a_second_name() {
    let (folder, path) = new_file();
    let sequence = open(&path, &patient()).await.unwrap();
    assert_eq!(severity(&sequence, "crash").await, Severity::Ok);
    assert_eq!(severity(&sequence, "integrity").await, Severity::Ok);
    fs::hard_link(&path, folder.path().join("twin.db")).unwrap();
    assert_eq!(severity(&sequence, "links").await, Severity::Danger);
}

#[tokio::test]
async fn a_pinned_open_creates_nothing() {
    let (folder, path) = new_file();
    let pinned = patient().with_store_id(7);
    assert_fails(open(&path, &pinned).await, ErrorKind::DataLost, "sequence.store_id");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
    fs::write(&path, "").unwrap();
    assert_fails(open(&path, &pinned).await, ErrorKind::DataLost, "sequence.store_id");
    assert_eq!((fs::read_dir(&folder).unwrap().count(), fs::read(&path).unwrap().len()), (1, 0));
}
