//! `token`, `--require-token`, and a token file that changes.

use rustix::process::Signal;
use sequence_tests::{Mysql, Postgres, Redis, wait_for};
use serde_json::json;

use crate::serving::Serving;
use crate::support::Home;

fn status_of_a_draw(server: &Serving, token: &str) -> u16 {
    let http = server.http.with("authorization", &format!("Bearer {token}"));
    http.post("/v1/serials", &json!({ "module": "acme/a", "prefix": "P" })).status
}

#[test]
fn each_store_keeps_tokens_and_no_export_has_them() {
    let (postgres, mysql, redis) = (Postgres::start(), Mysql::start(), Redis::start());
    let (on_postgres, on_redis) = (format!("+postgres.url={}", postgres.url()), format!("+redis.url={}", redis.url()));
    let with_a_ledger = format!("{on_redis} {on_postgres} +redis.ledger=postgres +namespace=other");
    let check = |store: &str| {
        let home = Home::new();
        let server = Serving::start(&home, &format!("{store} serve --require-token"));
        let add = format!("{store} token add web --allow draw,read --modules acme/ --expires 2099-12-31");
        let token = home.out(&add);
        home.assert_fails(&add, 1, "already");
        assert_eq!([status_of_a_draw(&server, ""), status_of_a_draw(&server, &token)], [401, 200], "{store}");
        let listed = json!({ "name": "web", "allow": ["draw", "read"], "modules": "acme/", "expires": "2099-12-31" });
        assert_eq!(home.json(&format!("{store} token list")), json!({ "tokens": [listed] }));
        assert!(!home.out(&format!("{store} export")).contains("token"));
        home.out(&format!("{store} token revoke web"));
        wait_for("the server to follow", || (status_of_a_draw(&server, &token) == 401).then_some(()));
        home.assert_fails(&format!("{store} token revoke web"), 1, "token list");
    };
    let on_mysql = format!("+mysql.url={}", mysql.url());
    let stores = ["+impl=sqlite", "+impl=snowflake", &on_postgres, &on_mysql, &on_redis, &with_a_ledger];
    std::thread::scope(|scope| stores.map(|store| scope.spawn(|| check(store))).len());
    Home::new().assert_fails("token add web --allow write", 2, "`metrics`");
}

#[cfg(unix)]
#[test]
fn the_token_file_is_read_again_on_sighup() {
    let (home, [old, new]) = (Home::new(), ["old", "new"].map(|word| word.repeat(8)));
    home.write("tokens", &format!("{old}\r\n\r\nanother-token-of-the-file\r\n#\n"));
    let server = Serving::start(&home, "serve --token-file tokens");
    assert_eq!(
        [&old, "another-token-of-the-file", &new, "#"].map(|it| status_of_a_draw(&server, it)),
        [200, 200, 401, 401]
    );
    home.write("next", &new);
    std::fs::rename(home.path("next"), home.path("tokens")).unwrap();
    server.signal(Signal::HUP);
    wait_for("the new token to work", || (status_of_a_draw(&server, &new) == 200).then_some(()));
    assert_eq!(status_of_a_draw(&server, &old), 401);
}
