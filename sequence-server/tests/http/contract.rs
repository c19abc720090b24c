//! `/openapi.json` is true of real answers.

use sequence_config::Loader;
use sequence_core::Rules;
use sequence_core::testing::MemoryStore;
use sequence_tests::Http;
use serde_json::{Value, json};

use crate::support::{Site, context};

/// Whether `value` fits `schema`, and has no field that it leaves undescribed.
fn fits(api: &Value, schema: &Value, value: &Value) -> bool {
    if let Some(path) = schema["$ref"].as_str() {
        return fits(api, api.pointer(&path[1..]).unwrap_or_else(|| panic!("{path} is missing")), value);
    }
    if let Some(choices) = schema["oneOf"].as_array() {
        return choices.iter().filter(|choice| fits(api, choice, value)).count() == 1;
    }
    let is =
        |name: &str| schema["type"] == name || schema["type"].as_array().is_some_and(|all| all.contains(&name.into()));
    match value {
        Value::Null => is("null"),
        Value::Bool(_) => is("boolean"),
        Value::Number(number) => is("number") || (is("integer") && number.is_i64()),
        Value::String(_) => is("string"),
        Value::Array(items) => is("array") && items.iter().all(|item| fits(api, &schema["items"], item)),
        Value::Object(fields) => {
            let mut required = schema["required"].as_array().into_iter().flatten();
            is("object")
                && required.all(|name| fields.contains_key(name.as_str().unwrap()))
                && (schema["additionalProperties"].is_object()
                    || fields.iter().all(|(name, field)| fits(api, &schema["properties"][name], field)))
        }
    }
}

/// Makes a call, a draw if it has a body, and holds it to the description.
#[track_caller]
fn checked(http: &Http, target: &str, body: Option<Value>, status: u16) -> Value {
    let api = http.get("/openapi.json").json();
    let path = target.split('?').next().unwrap().replace("/modules/A", "/modules/{name}");
    let operation = &api["paths"][path][if body.is_some() { "post" } else { "get" }];
    let answer = body.as_ref().map_or_else(|| http.get(target), |body| http.post(target, body));
    assert_eq!(answer.status, status, "{answer:?}");
    let content = &operation["responses"][status.to_string()]["content"][answer.header("content-type").unwrap()];
    let document = serde_json::from_str(&answer.text).unwrap();
    assert!(fits(&api, &content["schema"], &document), "{target}: {document} does not fit {content}");
    let sent = &operation["requestBody"]["content"]["application/json"]["schema"];
    assert!(body.is_none_or(|body| fits(&api, sent, &body) || status == 400));
    document
}

#[test]
fn a_stores_answers_fit_their_schemas() {
    let site = Site::on(MemoryStore::new(), &context().with_module("few", Rules::new().max(1)));
    let http = &site.http;
    let dated = json!({ "module": "A", "prefix": "", "count": 2, "date": "2026-12-26" });
    checked(http, "/v1/serials", Some(dated), 200);
    for status in [200, 409] {
        checked(http, "/v1/serials", Some(json!({ "module": "few", "prefix": "" })), status);
    }
    for daily in [false, true] {
        checked(http, "/v1/values", Some(json!({ "key": "k", "daily": daily, "count": 2 })), 200);
    }
    checked(http, "/v1/values", Some(json!({})), 400);
    checked(&http.with("content-type", ""), "/v1/values", Some(json!({ "key": "k" })), 415);
    assert_eq!(checked(http, "/v1/status", None, 200)["counters"].as_array().unwrap().len(), 4);
    assert!(checked(http, "/v1/status?limit=1", None, 200)["next"].is_string());
    for read in ["/v1/peek?module=A&prefix=", "/v1/parse?module=A&serial=A_2026122500000001", "/healthz", "/readyz"] {
        checked(http, read, None, 200);
    }
    checked(http, "/v1/modules/A", None, 404);
    site.runtime.block_on(site.sequence.define("A", Rules::new())).unwrap();
    for read in ["/v1/modules/A", "/v1/modules"] {
        checked(http, read, None, 200);
    }
    site.runtime.block_on(site.sequence.shutdown()).unwrap();
    checked(http, "/readyz", None, 503);
}

#[test]
fn snowflakes_answers_fit_their_schemas() {
    let folder = tempfile::tempdir().unwrap();
    let settings = [("impl", "snowflake"), ("snowflake.store", "sqlite"), ("timeout", "30s")];
    let loader =
        settings.iter().fold(Loader::new(), |loader, (key, value)| loader.set(format!("sequence.{key}"), value));
    let site = Site::open(loader.set("sequence.sqlite.path", folder.path().join("leases.db").display()));
    let drawn = checked(&site.http, "/v1/serials", Some(json!({ "module": "A", "prefix": "S" })), 200);
    let parse = format!("/v1/parse?module=A&serial={}", drawn["serials"][0].as_str().unwrap());
    assert!(checked(&site.http, &parse, None, 200)["time"].is_string());
    assert_eq!(checked(&site.http, "/v1/status", None, 200)["leases"][0]["live"], true);
    assert_eq!(checked(&site.http, "/v1/peek?module=A&prefix=", None, 400)["kind"], "Unsupported");

    let page =
        sequence_tests::wait_for("the checks", || Some(site.http.get("/").text).filter(|it| it.contains("Checked at")));
    assert!(page.contains(">live<") && page.contains("the file is sound") && !page.contains("leases.db"), "{page}");
}

#[test]
fn the_description_states_the_limit_that_holds() {
    let folder = tempfile::tempdir().unwrap();
    let site = with_a_journal(&folder);
    let api = site.http.get("/openapi.json").json();
    let most = api["components"]["schemas"]["ValuesRequest"]["properties"]["count"]["maximum"].as_u64().unwrap();
    let status = |count| site.http.post("/v1/values", &json!({ "key": "k", "count": count })).status;
    assert_eq!([status(1000), status(1001)], [200, 400]);
    let status =
        |count| site.http.post("/v1/values", &json!({ "key": "k", "count": count, "request_id": "id" })).status;
    assert_eq!([status(most + 1), status(most)], [400, 200]);
}

fn with_a_journal(folder: &tempfile::TempDir) -> Site {
    let loader =
        Loader::new().set("sequence.impl", "sqlite").set("sequence.journal", "sqlite").set("sequence.timeout", "30s");
    Site::open(loader.set("sequence.sqlite.path", folder.path().join("numbers.db").display()))
}

#[test]
fn the_journals_answers_fit_their_schemas() {
    let folder = tempfile::tempdir().unwrap();
    let site = with_a_journal(&folder);
    let (http, order) = (&site.http, json!({ "module": "A", "prefix": "P" }));
    let drawn = checked(http, "/v1/serials", Some(json!({ "module": "A", "prefix": "P", "request_id": "k\"1" })), 200);
    for key in [r#"k"1"#, r#""k\"1""#] {
        assert_eq!(checked(&http.with("idempotency-key", key), "/v1/serials", Some(order.clone()), 200), drawn);
    }
    let other = json!({ "module": "A", "prefix": "Q", "request_id": "k\"1" });
    checked(http, "/v1/serials", Some(other.clone()), 422);
    checked(&http.with("idempotency-key", "another"), "/v1/serials", Some(other), 400);

    let serial = drawn["serials"][0].as_str().unwrap();
    let void = json!({ "module": "A", "serial": serial, "reason": "<script>alert(1)</script>" });
    assert_eq!(checked(http, "/v1/voids", Some(void), 200)["entries"][1]["actor"], "http");
    assert_eq!(checked(http, &format!("/v1/explain?serial={serial}"), None, 200)["state"], "voided");
    let next = checked(http, "/v1/history?module=A&limit=1", None, 200)["next"].take();
    let last = checked(http, &format!("/v1/history?name=A&cursor={}", next.as_str().unwrap()), None, 200);
    assert_eq!(last["totals"], json!({ "issued": "0", "voided": "1", "skipped": "0", "unrecorded": "0" }));
    checked(http, "/v1/history?module=A&cursor=x", None, 400);
    let page = http.get(&format!("/?module=A&serial={serial}")).text;
    assert!(page.contains("&lt;script&gt;alert(1)") && !page.contains("<script>alert"), "{page}");
}

#[test]
fn without_a_journal_a_request_id_is_refused_and_the_header_is_ignored() {
    let site = Site::in_memory();
    let with_id = site.http.post("/v1/values", &json!({ "key": "k", "request_id": "id" }));
    with_id.assert_problem(400, "Unsupported", "sequence.journal");
    let draw = || {
        site.http.with("idempotency-key", "id").post("/v1/values", &json!({ "key": "k" })).json()["values"][0].take()
    };
    assert_eq!([draw(), draw()], ["0", "1"]);
}
