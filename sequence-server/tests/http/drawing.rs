//! What each route gives, and what it says to wrong input.

use sequence_core::testing::MemoryStore;
use sequence_core::{Rules, Sequence, UnknownModules};
use serde_json::json;

use crate::support::{Site, context, draw};

#[test]
fn draws_and_reads_give_the_commands_documents() {
    let site = Site::in_memory();
    let (http, serials) = (&site.http, |body| site.http.post("/v1/serials", &body).json());
    assert_eq!(http.get("/v1/peek?module=APPLY&prefix=GJJ").json(), json!({ "serial": "GJJ_2026122500000001" }));
    assert_eq!(draw(http, "APPLY").json(), json!({ "serials": ["GJJ_2026122500000001"] }));
    assert_eq!(
        serials(json!({ "module": "APPLY", "prefix": "订\"单", "count": 2, "date": null })),
        json!({ "serials": ["订\"单_2026122500000002", "订\"单_2026122500000003"] })
    );
    assert_eq!(
        serials(json!({ "module": "APPLY", "prefix": "A", "date": "2026-12-31" })),
        json!({ "serials": ["A_2026123100000001"] })
    );
    assert_eq!(http.post("/v1/values", &json!({ "key": "k", "count": 2 })).json(), json!({ "values": ["0", "1"] }));
    assert_eq!(
        http.post("/v1/values", &json!({ "key": "k", "daily": true })).json(),
        json!({ "values": [{ "date": "2026-12-25", "value": "0" }] })
    );
    assert_eq!(
        http.get("/v1/parse?module=APPLY&serial=GJJ_2026122500000007").json(),
        json!({ "prefix": "GJJ", "date": "2026-12-25", "number": "7" })
    );

    let first = http.get("/v1/status?prefix=APP&limit=1&cursor=").json();
    assert_eq!((first["counters"].as_array().unwrap().len(), &first["counters"][0]["last"]), (1, &json!("3")));
    let cursor = serde_urlencoded::to_string([("cursor", first["next"].as_str())]).unwrap();
    assert_eq!(http.get(&format!("/v1/status?prefix=APP&{cursor}")).json()["counters"][0]["period"], "2026-12-31");

    // As PowerShell and Notepad write it.
    let windows = http.with("content-type", "Application/JSON; charset=utf-8");
    assert_eq!(windows.call("POST", "/v1/values", "\u{feff}{\"key\": \"k\"}\r\n").unwrap().json()["values"][0], "2");
}

#[test]
fn wrong_input_is_named_and_consumes_nothing() {
    let site = Site::in_memory();
    for (path, body, named) in [
        ("serials", r#"{"module": "A", "prefix": "", "cuont": 5}"#, "cuont"),
        ("serials", r#"{"Module": "A", "prefix": ""}"#, "Module"),
        ("serials", r#"{"module": "A"}"#, "prefix"),
        ("serials", r#"{"module": "A", "module": "B", "prefix": ""}"#, "duplicate field `module`"),
        ("serials", r#"{"module": "", "prefix": ""}"#, "module is empty"),
        ("serials", r#"{"module": "A\n", "prefix": ""}"#, "control character"),
        ("serials", r#"{"module": "A", "prefix": "", "count": "5"}"#, "count"),
        ("serials", r#"{"module": "A", "prefix": "", "count": 1.5}"#, "count"),
        ("serials", r#"{"module": "A", "prefix": "", "count": 0}"#, "1 to 1000"),
        ("serials", r#"{"module": "A", "prefix": "", "count": -1}"#, "1 to 1000"),
        ("serials", r#"{"module": "A", "prefix": "", "count": 1001}"#, "1 to 1000"),
        ("serials", r#"{"module": "A", "prefix": "", "date": "2027-02-30"}"#, "YYYY-MM-DD"),
        ("serials", r#"{"module": "A", "prefix": "", "date": "2026-12-25T23:00:00-08:00"}"#, "YYYY-MM-DD"),
        ("serials", r#"{"module": "A", "prefix": ""} {}"#, "trailing"),
        ("serials", r#"{"module": "A", "#, "EOF"),
        ("serials", r#"["A", "", 1, null]"#, "no JSON object"),
        ("serials", "", "no JSON object"),
        ("serials?count=5", r#"{"module": "A", "prefix": ""}"#, "query parameters"),
        ("values", r#"{"key": "k", "dayly": true}"#, "dayly"),
        ("values", r#"{"key": "k", "daily": "yes"}"#, "daily"),
        ("values", r#"{"key": "k", "count": 1001}"#, "1 to 1000"),
    ] {
        site.http.call("POST", &format!("/v1/{path}"), body).unwrap().assert_problem(400, "InvalidInput", named);
    }
    for (path, named) in [
        ("peek?module=A", "prefix"),
        ("peek?module=A&prefix=&cuont=1", "cuont"),
        ("parse?module=A&serial=GJJ_2026139900000001", "13"),
        ("status?limit=1001", "1 to 1000"),
        ("status?limit=many", "limit"),
        ("status?cursor=made-up", "cursor"),
    ] {
        site.http.get(&format!("/v1/{path}")).assert_problem(400, "InvalidInput", named);
    }
    site.http.get("/v1/serials?module=A&prefix=").assert_problem(405, "MethodNotAllowed", "POST");
    site.http.get("/v1/values?key=k").assert_problem(405, "MethodNotAllowed", "POST");
    site.http.post("/v1/raise", &json!({})).assert_problem(404, "NotFound", "/openapi.json");
    site.assert_nothing_drawn();
}

#[test]
fn what_needs_an_operator_is_a_409_and_what_may_pass_a_503() {
    let context = context().with_unknown_modules(UnknownModules::Refuse).with_module("few", Rules::new().max(1));
    let site = Site::on(MemoryStore::new(), &context.with_module("invoice", Rules::new().gapless(true)));
    draw(&site.http, "few").json();
    draw(&site.http, "few").assert_problem(409, "Exhausted", "limit");
    draw(&site.http, "invoice").assert_problem(409, "Config", "gapless");
    draw(&site.http, "invoise").assert_problem(400, "InvalidInput", "did you mean \"invoice\"");
    let long_ago = json!({ "module": "few", "prefix": "", "date": "2020-01-01" });
    site.http.post("/v1/serials", &long_ago).assert_problem(409, "DataLost", "raise");

    site.runtime.block_on(site.sequence.shutdown()).unwrap();
    draw(&site.http, "few").assert_problem(503, "Closed", "try again");
}

#[test]
fn metrics_count_by_route_and_never_by_name() {
    let (store, context) = (MemoryStore::new(), context());
    let site = Site::start(Sequence::from_store(store, &context), |server| server.with_metrics(|| "own 1\n".into()));
    for name in ["tenant1", "tenant2", ""] {
        draw(&site.http, name);
        site.http.get(&format!("/{name}x"));
    }
    let text = site.http.get("/metrics").text;
    assert_eq!(
        Vec::from_iter(text.lines().filter(|line| !line.starts_with('#'))),
        [
            "sequence_http_calls_in_flight 0",
            r#"sequence_http_requests_total{route="/v1/serials",status="200"} 2"#,
            r#"sequence_http_requests_total{route="/v1/serials",status="400"} 1"#,
            r#"sequence_http_requests_total{route="/v1/serials",status="409"} 0"#,
            r#"sequence_http_requests_total{route="/v1/serials",status="500"} 0"#,
            r#"sequence_http_requests_total{route="/v1/serials",status="503"} 0"#,
            r#"sequence_http_requests_total{route="/v1/values",status="409"} 0"#,
            r#"sequence_http_requests_total{route="/v1/values",status="500"} 0"#,
            r#"sequence_http_requests_total{route="/v1/values",status="503"} 0"#,
            "sequence_store_fenced 0",
            r#"sequence_counters_in_trouble{trouble="blocked"} 0"#,
            r#"sequence_counters_in_trouble{trouble="near_limit"} 0"#,
            r#"sequence_counters_in_trouble{trouble="near_last_date"} 0"#,
            "own 1",
        ]
    );
}

#[test]
fn the_routes_mount_in_an_application_and_share_its_counters() {
    let context = context();
    let site = Site::serving(Sequence::from_store(MemoryStore::new(), &context), |sequence, listener| {
        let own = axum::Router::new().fallback(async || "the application's");
        let routes = sequence_server::router(sequence);
        axum::serve(listener, own.nest("/numbers", routes.clone()).merge(routes)).into_future()
    });
    assert_eq!(site.runtime.block_on(site.sequence.next_value("k")).unwrap(), 0);
    assert_eq!(site.http.post("/numbers/v1/values", &json!({ "key": "k" })).json()["values"][0], "1");
    assert_eq!(site.http.post("/v1/values", &json!({ "key": "k" })).json()["values"][0], "2");
    assert!(site.http.get("/numbers").text.contains("Counters"));
    assert_eq!(site.http.get("/elsewhere").text, "the application's");
    draw(&site.http.with("host", "rebound.test"), "A").assert_problem(403, "Forbidden", "Host");
}
