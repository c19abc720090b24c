use std::fs;

use sequence_core::{ErrorKind, Reset, Rules};
use sequence_sql::{Gapless, gapless};
use sequence_tests::{Postgres, Proxy, as_time_passes, wait_until};

use crate::{Shops, on};

pub fn dump(server: &Postgres) {
    server.run("pg_dump", &["-Fc", "-f", "backup", "postgres"]);
}

pub fn restore(server: &Postgres) {
    server.run("pg_restore", &["--clean", "--single-transaction", "-d", "postgres", "backup"]);
}

/// A stopped server with a base backup of `primary`, which goes on from `signal`.
fn base_backup(primary: &Postgres, signal: Option<&str>, settings: &str) -> Postgres {
    let mut copy = Postgres::start();
    copy.stop();
    let data = copy.dir().join("data");
    let own = fs::read_to_string(data.join("postgresql.conf")).unwrap();
    fs::remove_dir_all(&data).unwrap();
    primary.run("pg_basebackup", &["-D", data.to_str().unwrap(), "--checkpoint=fast", "--no-sync"]);
    fs::write(data.join("postgresql.conf"), format!("{own}\n{settings}\n")).unwrap();
    signal.inspect(|signal| fs::write(data.join(signal), "").unwrap());
    copy
}

async fn behind_a_proxy() -> (Postgres, Proxy, Shops) {
    let mut server = Postgres::start();
    server.restrict("host all postgres 127.0.0.1/32 trust\nlocal replication all trust");
    let way = Proxy::start(server.port());
    let shops = Shops::start(on("postgres", &Postgres::url_via(way.port()))).await;
    (server, way, shops)
}

fn take_over(old: &mut Postgres, way: &Proxy, new: &Postgres) {
    wait_until("the end of the recovery", || new.sql("SELECT pg_is_in_recovery()") == "f");
    old.kill();
    way.retarget(new.port());
    way.cut();
}

#[tokio::test(flavor = "multi_thread")]
async fn a_dump_is_seen_whole_or_as_data_only() {
    let mut server = Postgres::start();
    let mut shops = Shops::start(on("postgres", &server.url())).await;
    dump(&server);
    shops.go_on().await;
    restore(&server);
    server.restart();
    shops.assert_fenced_until_resumed(1000).await;

    dump(&server);
    shops.go_on().await;
    server.sql("TRUNCATE sequence_records, sequence_schema");
    server.run("pg_restore", &["--data-only", "-d", "postgres", "backup"]);
    shops.five_seconds_pass();
    shops.assert_fenced_until_resumed(1000).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_point_in_time_recovery_is_seen() {
    let (mut server, way, mut shops) = behind_a_proxy().await;
    let log = format!("restore_command = 'cp {}/%f %p'", server.dir().join("data/pg_wal").display());
    let target = "recovery_target_name = 'then'\nrecovery_target_action = promote";
    let mut recovered = base_backup(&server, Some("recovery.signal"), &format!("{log}\n{target}"));
    server.sql("SELECT pg_create_restore_point('then')");
    shops.go_on().await;
    recovered.restart();
    take_over(&mut server, &way, &recovered);
    shops.assert_fenced_until_resumed(1000).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_promotion_is_seen_whether_or_not_the_standby_lags() {
    for lags in [true, false] {
        let (mut server, way, mut shops) = behind_a_proxy().await;
        let mut standby = base_backup(&server, Some("standby.signal"), "");
        standby.restart();
        if lags {
            shops.go_on().await;
        }
        standby.sql("SELECT pg_promote()");
        take_over(&mut server, &way, &standby);
        shops.assert_fenced_until_resumed(if lags { 1000 } else { 0 }).await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_copy_of_the_files_is_not_seen() {
    let (mut server, way, mut shops) = behind_a_proxy().await;
    let mut copy = base_backup(&server, None, "");
    shops.go_on().await;
    copy.restart();
    take_over(&mut server, &way, &copy);
    shops.fence_by_hand().await;
    shops.assert_fenced_until_resumed(1000).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn restarts_and_vacuums_are_no_restore_and_only_deleting_needs_its_grant() {
    let mut server = Postgres::start();
    server.sql(sequence_sql::PostgresStore::SCHEMA_SQL);
    server.sql("CREATE ROLE app LOGIN PASSWORD 'x'; GRANT SELECT ON sequence_schema TO app");
    server.sql("GRANT SELECT, INSERT, UPDATE ON sequence_records TO app");
    let mut shops = Shops::start(on("postgres", &server.url().replace("postgres@", "app:x@"))).await;
    server.sql("VACUUM FULL");
    server.sql("VACUUM FREEZE");
    server.restart();
    shops.assert_they_draw().await;
    shops.fence_by_hand().await;
    shops.assert_fenced_until_resumed(5).await;

    let (shop, admin) = (&shops.0[0], shops.0[0].open().await);
    let refusal = admin.retire("known", false).await.unwrap_err();
    assert!(refusal.kind() == ErrorKind::Config && refusal.to_string().contains("DELETE"), "{refusal}");
    admin.generate("known", "").await.unwrap();
    server.sql("GRANT DELETE ON sequence_records TO app");
    assert_eq!(as_time_passes(&shop.clock, admin.retire("known", false)).await.unwrap().counters, 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn gapless_sees_a_restore_within_its_transaction() {
    let server = Postgres::start();
    let context = on("postgres", &server.url()).set("sequence.on_restore", "refuse").context().unwrap();
    context.init().await.unwrap();
    let invoices = Gapless::with_rules(&context, "invoice", &Rules::new().format("{seq}").reset(Reset::Never)).unwrap();
    let pool = sqlx08::PgPool::connect(&server.url()).await.unwrap();
    let draw = async || {
        let mut tx = pool.begin().await.unwrap();
        let drawn = invoices.generate(&mut tx, "").await;
        tx.commit().await.map(|()| drawn).unwrap()
    };
    assert_eq!([draw().await.unwrap(), draw().await.unwrap()], ["1", "2"]);
    dump(&server);
    assert_eq!(draw().await.unwrap(), "3");
    restore(&server);
    assert!(matches!(draw().await, Err(gapless::Error::Sequence(refusal)) if refusal.kind() == ErrorKind::DataLost));
}
