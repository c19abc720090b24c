//! On real servers: outages, and what no answer may reveal.

use sequence_config::Loader;
use sequence_tests::{Postgres, Proxy, Redis, wait_until};
use serde_json::json;

use crate::support::{Site, draw};

/// Every route that asks the store, as one text.
fn all_answers(site: &Site, module: &str) -> String {
    let peek = format!("/v1/peek?module={module}&prefix=");
    let reads = [&*peek, "/v1/status", "/readyz", "/", "/metrics"].map(|path| site.http.get(path));
    format!("{:?} {reads:?}", draw(&site.http, module))
}

/// `settings` lead through `proxy`.
fn an_outage_is_told_and_passes(proxy: &Proxy, settings: Loader) {
    let site = Site::open(settings.set("sequence.timeout", "3s"));
    let address = format!(":{}", proxy.port());
    let reveals = |text: &str| [&*address, "127.0.0.1", "hunter2"].iter().any(|part| text.contains(part));
    let before = draw(&site.http, "A").json();

    proxy.refuse();
    std::thread::scope(|scope| {
        let (draws, reads) = (["A", "B"], ["/readyz", "/v1/status", "/v1/peek?module=A&prefix=", "/"]);
        let draws = draws.map(|module| scope.spawn(|| draw(&site.http, module)));
        let [ready, status, peek, page] = reads.map(|path| scope.spawn(|| site.http.get(path)));
        for answer in draws.into_iter().chain([ready, status, peek]).map(|call| call.join().unwrap()) {
            answer.assert_problem(503, "Unavailable", "try again");
            assert!(!reveals(&answer.text), "{answer:?}");
        }
        let page = page.join().unwrap().text;
        assert!(page.contains("Not ready") && page.contains("Not checked") && !reveals(&page), "{page}");
    });
    site.http.get("/healthz").json();

    proxy.heal();
    wait_until("it is ready again", || site.http.get("/readyz").status == 200);
    assert_ne!(draw(&site.http, "A").json(), before);
    wait_until("the checks have run", || site.http.get("/").text.contains("checks passed"));
    let answers = all_answers(&site, "A");
    assert!(answers.contains("checks passed") && !answers.contains("names a server"), "{answers}");
    assert!(!reveals(&answers), "{answers}");
}

#[test]
fn an_outage_of_redis_is_told_without_its_address_and_passes() {
    let redis = Redis::start();
    redis.run(&["ACL", "SETUSER", "app", "on", ">hunter2", "~*", "+@all"]);
    let proxy = Proxy::start(redis.port());
    let url = format!("redis://app:hunter2@127.0.0.1:{}", proxy.port());
    an_outage_is_told_and_passes(&proxy, Loader::new().set("sequence.redis.url", url));
}

#[test]
fn an_outage_of_postgres_is_told_without_its_address_and_passes() {
    let postgres = Postgres::start();
    let proxy = Proxy::start(postgres.port());
    let url = postgres.url().replace(&format!(":{}", postgres.port()), &format!(":{}", proxy.port()));
    let settings = Loader::new().set("sequence.impl", "postgres").set("sequence.postgres.url", url);
    an_outage_is_told_and_passes(&proxy, settings);
}

#[test]
fn no_route_reveals_another_applications_key() {
    let redis = Redis::start();
    for key in ["otp:alice", "KEY:JAVACOO-APPLICATION:THEIRS", "orders"] {
        redis.run(&["SET", key, "731905"]);
    }
    let settings = Loader::new().set("sequence.redis.url", redis.url()).set("sequence.timeout", "30s");
    let site = Site::serving(settings.set("sequence.modules.orders.start", 0).open(), |sequence, listener| {
        axum::serve(listener, sequence_server::router(sequence)).into_future()
    });
    let value = |key| site.http.post("/v1/values", &json!({ "key": key }));
    value("otp:alice").assert_problem(400, "InvalidInput", "sequence.modules");
    draw(&site.http, "THEIRS").assert_problem(400, "InvalidInput", "sequence.modules");
    let answers = all_answers(&site, "THEIRS") + &value("otp:alice").text;
    assert!(!answers.contains("73190") && !answers.contains("731,90"), "{answers}");
    assert_eq!(value("orders").json()["values"][0], "731906");
}
