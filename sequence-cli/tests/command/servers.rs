//! Against real Redis, PostgreSQL and MySQL.

use sequence_tests::{Certificates, Mysql, Port, Postgres, Redis, Sentinel};
use serde_json::json;

use crate::support::{Home, today};

#[test]
fn a_redis_url_is_all_it_takes() {
    let (home, redis) = (Home::new(), Redis::start());
    let on = format!("+redis.url={}", redis.url());
    assert_eq!(home.out(&format!("{on} generate APPLY GJJ")), format!("GJJ_{}00000001", today("%Y%m%d")));
    assert_eq!(home.out(&format!("generate APPLY GJJ {on}")), format!("GJJ_{}00000002", today("%Y%m%d")));
    assert_eq!(home.json(&format!("{on} status"))["counters"][0]["last"], "2");
    home.out(&format!("{on} raise APPLY 70000"));
    assert!(home.out(&format!("{on} generate APPLY GJJ")).ends_with("00070001"));
    assert!(!home.own_file().exists());
}

#[test]
fn a_spring_file_reaches_its_server_with_its_password_and_database() {
    let (home, redis) = (Home::new(), Redis::start());
    redis.run(&["ACL", "SETUSER", "app", "on", ">007", "~*", "+@all"]);
    home.write("redis.yml", "spring:\n  application.name: @name@\n  profiles.active: prod\n  data.redis.database: 3\n");
    let server = format!("host: 127.0.0.1\n  port: ${{PORT:{}}}\n  username: app\n  password: 007", redis.port());
    home.write("redis-prod.yml", &format!("spring.data.redis:\n  {server}\n"));
    // Checked first, so that a profile that is not followed sends nothing to the default port.
    assert!(home.out("-c redis.yml config").contains(&format!("redis://127.0.0.1:{}", redis.port())));

    assert_eq!(home.out("-c redis.yml next k"), "0");
    assert!(redis.info("db3").is_some() && redis.info("db0").is_none());
    let wrong = home.run("-c redis.yml next k +redis.password=7");
    assert!(wrong.code != Some(0) && wrong.stdout.is_empty(), "{wrong:?}");
}

#[test]
fn springs_sentinel_keys_beat_its_host() {
    let (home, sentinel, dead) = (Home::new(), Sentinel::start(1), Port::reserve());
    let lines = [
        format!("spring.redis.host=127.0.0.1\nspring.redis.port={}", dead.number()),
        format!("spring.redis.sentinel.master={}\nspring.redis.sentinel.nodes={}", Sentinel::MASTER, sentinel.nodes()),
    ];
    home.write("redis.properties", &lines.join("\n"));
    assert!(home.out("-c redis.properties config").contains(&sentinel.nodes()));
    assert_eq!(home.out("-c redis.properties next k -n 2"), "0\n1");
}

#[test]
fn a_dead_redis_exits_1_and_never_falls_back() {
    let (home, dead) = (Home::new(), Port::reserve());
    let line = format!("next k +timeout=300ms +redis.url=redis://:hunter2@127.0.0.1:{}", dead.number());
    home.assert_fails(&line, 1, "Unavailable");
    assert!(!home.own_file().exists());
}

#[test]
fn doctor_exits_1_until_redis_has_a_ledger() {
    let (home, redis) = (Home::new(), Redis::with(&["appendonly no"]));
    let alone = format!("+redis.url={}", redis.url());
    assert!(home.run(&format!("{alone} next k")).stderr.contains("warning: "));
    let ran = home.run(&format!("{alone} doctor --json"));
    let report: serde_json::Value = serde_json::from_str(&ran.stdout).unwrap();
    assert_eq!((ran.code, &report["safe"]), (Some(1), &json!(false)));
    assert!(report["findings"].as_array().unwrap().iter().any(|f| f["severity"] == "danger" && f["fix"].is_string()));

    let with_ledger = format!("{alone} +redis.ledger=sqlite +sqlite.path=ledger.db");
    assert_eq!(home.json(&format!("{with_ledger} doctor"))["safe"], true);
    let before: i64 = home.out(&format!("{with_ledger} next k")).parse().unwrap();
    redis.run(&["FLUSHALL"]);
    assert!(before > 0 && home.out(&format!("{with_ledger} next k")).parse::<i64>().unwrap() > before);
}

/// The steps that docs/operations.md gives.
#[test]
fn a_ledger_can_be_switched() {
    let (home, redis) = (Home::new(), Redis::start());
    let with = |file: &str| format!("+redis.url={} +redis.ledger=sqlite +sqlite.path={file}", redis.url());
    assert_eq!(home.out(&format!("{} next k -n 3", with("old.db"))), "0\n1\n2");
    let refused = home.run(&format!("{} next k", with("new.db")));
    assert!(refused.code == Some(2) && refused.stderr.contains("release_ledger"), "{refused:?}");

    let id: String = redis.query(&["HGET", "sequence:store", "ledger"]);
    assert!(refused.stderr.contains(&id), "{id}: {refused:?}");
    home.out(&format!("{} +redis.release_ledger={id} status", with("old.db")));
    assert!(home.out(&format!("{} next k", with("new.db"))).parse::<i64>().unwrap() > 2);
}

#[test]
fn a_postgres_url_is_all_it_takes() {
    let (home, postgres) = (Home::new(), Postgres::start());
    let on = format!("+postgres.url={}", postgres.url());
    assert_eq!(home.out(&format!("{on} raise k 41 --kind value")), "41");
    assert_eq!(home.out(&format!("{on} next k")), "42");
    assert!(!home.own_file().exists());
}

#[test]
fn each_server_is_reached_over_tls() {
    let (home, certificates) = (Home::new(), Certificates::generate());
    let [ca, cert, key] =
        [certificates.ca_file(), certificates.cert_file(), certificates.key_file()].map(|it| it.display().to_string());
    let redis = Redis::builder().tls(&certificates).start();
    let postgres = Postgres::builder().tls(&certificates).start();
    let mysql = Mysql::with(&[&format!("--ssl-cert={cert}"), &format!("--ssl-key={key}")]);
    for (store, url) in [
        ("redis", redis.tls_url()),
        ("postgres", format!("{}?sslmode=verify-full", postgres.url())),
        ("mysql", format!("{}?sslMode=VERIFY_IDENTITY", mysql.url())),
    ] {
        assert_eq!(home.out(&format!("next k +{store}.url={url} +{store}.ca_file={ca}")), "0");
    }
}
