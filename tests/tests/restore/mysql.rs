use std::io::Write;
use std::process::{Command, Stdio};

use sequence_core::{ErrorKind, Reset, Rules};
use sequence_sql::{Gapless, gapless};
use sequence_tests::{Mysql, Proxy, wait_until};

use crate::{Shops, on};

/// `program` is MariaDB's name for it, and then MySQL's.
fn client(server: &Mysql, program: [&str; 2], arguments: &[&str], input: &[u8]) -> Vec<u8> {
    let mut command = Command::new(program[usize::from(!Mysql::is_mariadb())]);
    command.args(["--no-defaults", "-uroot", "-S"]).arg(server.socket()).args(arguments).arg("shop");
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().expect("the server's client programs");
    child.stdin.take().unwrap().write_all(input).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{command:?}");
    output.stdout
}

fn dump(server: &Mysql, arguments: &[&str]) -> Vec<u8> {
    client(server, ["mariadb-dump", "mysqldump"], &[arguments, &["--hex-blob"]].concat(), b"")
}

fn load(server: &Mysql, sql: &[u8]) {
    // The time of a table's creation is in whole seconds.
    let is_older = "SELECT MAX(create_time) < NOW() - INTERVAL 1 SECOND FROM information_schema.tables WHERE table_schema = 'shop'";
    wait_until("the next second", || server.sql(is_older) == "1");
    client(server, ["mariadb", "mysql"], &[], sql);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_dump_and_a_rebuilt_table_are_seen_and_a_restart_and_data_alone_are_not() {
    let mut server = Mysql::start();
    let mut shops = Shops::start(on("mysql", &server.url())).await;
    let backup = dump(&server, &[]);
    shops.go_on().await;
    load(&server, &backup);
    server.restart();
    shops.assert_fenced_until_resumed(1000).await;

    load(&server, b"DO 0");
    server.restart();
    shops.assert_they_draw().await;

    load(&server, b"OPTIMIZE TABLE sequence_records");
    shops.five_seconds_pass();
    shops.assert_fenced_until_resumed(0).await;

    let data = dump(&server, &["--no-create-info"]);
    shops.go_on().await;
    load(&server, &[b"DELETE FROM sequence_records; DELETE FROM sequence_schema;\n", &data[..]].concat());
    shops.fence_by_hand().await;
    shops.assert_fenced_until_resumed(1000).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_replica_that_made_the_table_in_another_second_is_seen() {
    let mut primary = Mysql::source();
    let way = Proxy::start(primary.port());
    let mut shops = Shops::start(on("mysql", &Mysql::url_via(way.port()))).await;
    load(&primary, b"DO 0");
    let replica = primary.replica();
    let rows = "SELECT COUNT(*) FROM information_schema.tables WHERE table_name = 'sequence_records'";
    wait_until("the table", || replica.sql(rows) == "1");
    let rows = "SELECT COUNT(*), SUM(high) FROM sequence_records";
    wait_until("its rows", || replica.sql(rows) == primary.sql(rows));
    replica.promote();
    shops.go_on().await;
    primary.kill();
    way.retarget(replica.port());
    way.cut();
    shops.assert_fenced_until_resumed(1000).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn gapless_sees_a_restore_within_its_transaction() {
    let server = Mysql::start();
    let context = on("mysql", &server.url()).set("sequence.on_restore", "refuse").context().unwrap();
    context.init().await.unwrap();
    let invoices = Gapless::with_rules(&context, "invoice", &Rules::new().format("{seq}").reset(Reset::Never)).unwrap();
    let pool = sqlx08::MySqlPool::connect(&server.url()).await.unwrap();
    let draw = async || {
        let mut tx = pool.begin().await.unwrap();
        let drawn = invoices.generate(&mut tx, "").await;
        tx.commit().await.map(|()| drawn).unwrap()
    };
    assert_eq!([draw().await.unwrap(), draw().await.unwrap()], ["1", "2"]);
    let backup = dump(&server, &[]);
    assert_eq!(draw().await.unwrap(), "3");
    load(&server, &backup);
    assert!(matches!(draw().await, Err(gapless::Error::Sequence(refusal)) if refusal.kind() == ErrorKind::DataLost));
}
