//! Stored tokens: their rights, their scope, and their end.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use sequence_config::Loader;
use sequence_core::store::{Key, Record};
use sequence_core::testing::{ManualClock, MemoryStore};
use sequence_core::{Error, ErrorKind, Reset, Result, Rules, Sequence, Store, UnknownModules, async_trait};
use sequence_server::__private::Holder;
use sequence_server::{Server, Token};
use sequence_tests::Http;
use serde_json::{Value, json};

use crate::support::{Site, TOKEN, context, draw};

const RIGHTS: [&str; 5] = ["draw", "read", "define", "grant", "metrics"];

/// Every route, with the right that it needs and a call of it. `NAME` stands for a module.
const ROUTES: [(&str, &str, &str, &str); 19] = [
    ("draw", "POST", "/v1/serials", r#"{"module": "NAME", "prefix": ""}"#),
    ("draw", "POST", "/v1/values", r#"{"key": "NAME"}"#),
    ("draw", "POST", "/v1/voids", r#"{"module": "NAME", "serial": "A-1", "reason": "typo"}"#),
    ("read", "GET", "/v1/history?module=NAME", ""),
    ("read", "GET", "/v1/explain?module=NAME&serial=A-1", ""),
    ("read", "GET", "/v1/peek?module=NAME&prefix=", ""),
    ("read", "GET", "/v1/parse?module=NAME&serial=A-1", ""),
    ("read", "GET", "/v1/status?prefix=NAME", ""),
    ("read", "GET", "/v1/modules?prefix=NAME", ""),
    ("read", "GET", "/v1/modules/NAME", ""),
    ("define", "PUT", "/v1/modules/NAME", r#"{"rules": {"max": 900}}"#),
    ("grant", "POST", "/v1/tokens", r#"{"name": "child", "allow": ["grant"], "modules": "NAME"}"#),
    ("grant", "GET", "/v1/tokens", ""),
    ("grant", "DELETE", "/v1/tokens/child", ""),
    ("read", "GET", "/?name=NAME", ""),
    ("metrics", "GET", "/metrics", ""),
    ("any", "GET", "/openapi.json", ""),
    ("none", "GET", "/healthz", ""),
    ("none", "GET", "/readyz", ""),
];

fn bearing(site: &Site, token: &str) -> Http {
    site.http.with("authorization", &format!("Bearer {token}"))
}

fn add(site: &Site, grant: Value) -> String {
    let operator = Holder::operator(site.sequence.clone());
    site.runtime.block_on(operator.add(serde_json::from_value(grant).unwrap())).unwrap().0
}

/// Makes a token over HTTP.
fn child_of(site: &Site, parent: &Http, grant: Value) -> Http {
    let made = parent.post("/v1/tokens", &grant);
    assert_eq!((made.status, made.header("cache-control")), (201, Some("no-store")), "{made:?}");
    bearing(site, serde_json::from_str::<Value>(&made.text).unwrap()["token"].as_str().unwrap())
}

/// Each module has drawn `A-1`.
fn with_tenants(folder: &tempfile::TempDir, modules: &[&str]) -> Site {
    let loader = Loader::new().set("sequence.impl", "sqlite").set("sequence.journal", "sqlite");
    let path = folder.path().join("numbers.db");
    let loader = loader.set("sequence.sqlite.path", path.to_str().unwrap()).set("sequence.timeout", "30s");
    let site = Site::start(loader.open(), |server| server.with_token(Token::new(TOKEN).unwrap()));
    for module in modules {
        site.runtime
            .block_on(site.sequence.define(module, Rules::new().format("A-{seq}").reset(Reset::Never)))
            .unwrap();
        site.runtime.block_on(site.sequence.generate(module, "")).unwrap();
    }
    site
}

#[test]
fn every_route_asks_for_its_right_and_keeps_to_the_scope() {
    assert_eq!(include_str!("../../src/routes.rs").matches(".merge(route(").count(), ROUTES.len());
    let folder = tempfile::tempdir().unwrap();
    let site = with_tenants(&folder, &["acme/a", "acme/ab", "acmes/a"]);
    let check = |http: &Http, has: &[&str], module: &str, is_inside: bool| {
        for (needs, method, path, body) in ROUTES {
            let answer = http.call(method, &path.replace("NAME", module), &body.replace("NAME", module)).unwrap();
            let is_in_scope = is_inside || !(path.to_owned() + body).contains("NAME");
            let expected = match needs {
                "none" => 200..300,
                _ if has.is_empty() => 401..402,
                "any" => 200..300,
                _ if !has.contains(&needs) || !is_in_scope => 403..404,
                _ if method == "DELETE" && !is_inside => 404..405,
                _ => 200..300,
            };
            assert!(expected.contains(&answer.status), "{has:?} {method} {path} on {module}: {answer:?}");
        }
    };
    check(&site.http, &[], "acme/a", true);
    check(&bearing(&site, TOKEN), &["draw", "read", "metrics"], "acme/a", true);
    for right in RIGHTS {
        for (scope, outside) in [(None, None), (Some("acme/"), Some("acmes/a")), (Some("acme/a"), Some("acme/ab"))] {
            let grant = json!({ "name": format!("{right} {scope:?}"), "allow": [right], "modules": scope });
            let http = bearing(&site, &add(&site, grant));
            check(&http, &[right], "acme/a", true);
            outside.inspect(|module| check(&http, &[right], module, false));
        }
    }
}

#[test]
fn a_token_learns_nothing_from_outside_its_scope() {
    let folder = tempfile::tempdir().unwrap();
    let site = with_tenants(&folder, &["acme", "acme/a", "acme/b", "acme/c", "acme-rival", "rival/a"]);
    for (scope, names) in [("acme/", &["acme/a", "acme/b", "acme/c"][..]), ("acme", &["acme"])] {
        let http = bearing(&site, &add(&site, json!({ "name": scope, "allow": RIGHTS, "modules": scope })));
        for (list, field) in [("status", "counters"), ("modules", "modules")] {
            let (mut cursor, mut listed) = (Some(String::new()), Vec::new());
            while let Some(from) = cursor {
                let page = http.get(&format!("/v1/{list}?limit=1&cursor={}", from.replace(' ', "+"))).json();
                assert!(!page.to_string().contains("rival") && page[field].as_array().unwrap().len() == 1, "{page}");
                listed.push(page[field][0]["name"].as_str().unwrap().to_owned());
                cursor = page["next"].as_str().map(str::to_owned);
            }
            assert_eq!(listed, names);
        }
        for path in ["/", "/?serial=A-1", "/?serial=A-x", "/?prefix=r", "/v1/explain?serial=A-1", "/metrics"] {
            let answer = http.get(path);
            assert!(answer.status == 200 && !answer.text.contains("rival"), "{path}: {answer:?}");
        }
        http.post("/v1/serials", &json!({ "module": names[0], "prefix": "", "request_id": "r" })).json();
        let history = http.get(&format!("/v1/history?module={}", names[0])).json();
        assert_eq!(history["entries"].as_array().unwrap().last().unwrap()["actor"], scope);
    }

    let strict = context().with_module("rival/a", Rules::new()).with_unknown_modules(UnknownModules::Refuse);
    let site = Site::on(MemoryStore::new(), &strict);
    let token = add(&site, json!({ "name": "a", "allow": ["draw"], "modules": "rivals/" }));
    assert!(draw(&site.http, "rivals/a").text.contains("rival/a"));
    assert_eq!(draw(&bearing(&site, &token[..token.len() - 1]), "rival/a").status, 401);
    let refusal = draw(&bearing(&site, &token), "rivals/a");
    assert!(refusal.status == 400 && !refusal.text.contains("rival/a"), "{refusal:?}");
}

/// A store with only the two required methods, whose readings are counted and which can go down.
#[derive(Clone, Default)]
struct Watched(MemoryStore, Arc<(AtomicUsize, AtomicBool)>);

#[async_trait]
impl Store for Watched {
    async fn get(&self, key: &Key) -> Result<Option<Record>> {
        self.1.0.fetch_add(usize::from(key.name().starts_with("token")), SeqCst);
        if self.1.1.load(SeqCst) { Err(Error::new(ErrorKind::Unavailable, "down")) } else { self.0.get(key).await }
    }

    async fn compare_and_swap(&self, key: &Key, old: Option<&Record>, new: &Record) -> Result<bool> {
        self.0.compare_and_swap(key, old, new).await
    }
}

fn two_sites(store: impl Store + Clone) -> ([Site; 2], ManualClock) {
    let clock = ManualClock::new("2026-12-25T12:00Z".parse().unwrap());
    let context = context().with_clock(clock.clock()).with_defaults(Rules::new().prefetch(true));
    ([(); 2].map(|()| Site::start(Sequence::from_store(store.clone(), &context), Server::require_token)), clock)
}

#[test]
fn a_token_gives_no_more_than_it_has_and_its_family_ends_with_it() {
    let ([site, other], clock) = two_sites(MemoryStore::new());
    let tenant = |name: &str| json!({ "name": name, "allow": ["draw", "grant"], "modules": format!("{name}/"), "expires": "2026-12-31" });
    let (acme_token, beta) = (add(&site, tenant("acme")), bearing(&site, &add(&site, tenant("beta"))));
    let acme = bearing(&site, &acme_token);
    for (field, value, status) in [
        ("allow", json!(["draw", "read"]), 403),
        ("modules", json!("beta/"), 403),
        ("modules", json!("acme"), 403),
        ("modules", json!(""), 403),
        ("expires", json!("2027-01-01"), 403),
        ("expires", json!("2026-12-24"), 400),
        ("modules", json!("acme/*"), 400),
        ("allow", json!([]), 400),
        ("allow", json!(["root"]), 400),
        ("name", json!("a:b"), 400),
        ("name", json!("web "), 400),
    ] {
        let mut wanted = json!({ "name": "web", "allow": ["draw"] });
        wanted[field] = value;
        assert_eq!(acme.post("/v1/tokens", &wanted).status, status, "{wanted}");
    }
    let web = json!({ "name": "web", "allow": ["draw", "grant"] });
    let (acme_web, beta_web) = (child_of(&site, &acme, web.clone()), child_of(&site, &beta, web.clone()));
    acme.post("/v1/tokens", &web).assert_problem(409, "Conflict", "already");
    let till = child_of(&site, &acme_web, json!({ "name": "till", "allow": ["draw"], "expires": "2026-12-26" }));
    assert_eq!(acme.call("DELETE", "/v1/tokens/web?dry_run=true", "").unwrap().status, 400);
    assert_eq!([draw(&till, "acme/a").status, draw(&till, "beta/a").status], [200, 403]);
    let listed = acme.get("/v1/tokens").json();
    assert_eq!([&listed["tokens"][0]["expires"], &listed["tokens"][1]["name"]], ["2026-12-31", "web:till"]);
    assert_eq!(beta.get("/v1/tokens").json()["tokens"].as_array().unwrap().len(), 1);
    for name in ["acme", "acme:web", "web:till", "beta"] {
        assert_eq!(beta.call("DELETE", &format!("/v1/tokens/{name}"), "").unwrap().status, 404);
    }

    assert_eq!(draw(&bearing(&other, &acme_token), "acme/a").status, 200);
    other.runtime.block_on(Holder::operator(other.sequence.clone()).revoke("acme")).unwrap().unwrap();
    let again = bearing(&site, &add(&site, tenant("acme")));
    clock.step(4000);
    for http in [&acme, &bearing(&other, &acme_token), &acme_web, &till] {
        draw(http, "acme/a").assert_problem(401, "Unauthorized", "revoked");
    }
    assert_eq!(again.get("/v1/tokens").json(), json!({ "tokens": [] }));
    let successor = child_of(&site, &again, web);
    assert_eq!(
        [draw(&successor, "acme/a").status, again.call("DELETE", "/v1/tokens/web", "").unwrap().status],
        [200, 204]
    );
    assert_eq!(draw(&successor, "acme/a").status, 401);

    clock.set("2026-12-31T23:59:59Z".parse().unwrap());
    assert_eq!(draw(&beta_web, "beta/a").status, 200);
    clock.step(1000);
    assert_eq!([draw(&beta, "beta/a").status, draw(&beta_web, "beta/a").status], [401; 2]);
}

#[test]
fn made_up_tokens_do_not_reach_the_store_and_none_gains_while_it_is_down() {
    let store = Watched::default();
    let ([site, _], clock) = two_sites(store.clone());
    let (readings, is_down) = &*store.1;
    let [known, unknown, revoked] =
        ["known", "unknown", "revoked"].map(|name| add(&site, json!({ "name": name, "allow": ["draw", "metrics"] })));
    site.runtime.block_on(Holder::operator(site.sequence.clone()).revoke("revoked")).unwrap().unwrap();
    readings.store(0, SeqCst);
    for turn in 0..300 {
        let mut made_up = known.clone();
        made_up.replace_range(4 + turn % 55..9 + turn % 55, &format!("{turn:05}"));
        let statuses = [&made_up, &known, &revoked].map(|token| draw(&bearing(&site, token), "a").status);
        assert_eq!(statuses, [401, 200, 401]);
    }
    assert_eq!(readings.load(SeqCst), 3, "the seal's key, and each real token once");

    is_down.store(true, SeqCst);
    clock.step(4000);
    for (token, metrics) in [(&known, 200), (&unknown, 503), (&revoked, 503)] {
        let http = bearing(&site, token);
        assert_eq!([draw(&http, "a").status, http.get("/metrics").status], [503, metrics]);
    }
    assert_eq!(bearing(&site, &known).get("/").status, 503);
    is_down.store(false, SeqCst);
    clock.step(1000);
    assert_eq!([&known, &unknown, &revoked].map(|token| draw(&bearing(&site, token), "a").status), [200, 200, 401]);

    // It may have been revoked while nobody used it.
    clock.step(600_000);
    is_down.store(true, SeqCst);
    assert_eq!(bearing(&site, &known).get("/metrics").status, 503);
}

#[test]
fn a_put_defines() {
    let site = Site::in_memory();
    let http = bearing(&site, &add(&site, json!({ "name": "admin", "allow": ["define"] })));
    let first = r#"{"rules": {"format": "A1{seq}", "reset": "never", "max": 900}, "continue_after": "416"}"#;
    for path in ["/v1/modules/acme/invoice?dry_run=true", "/v1/modules/acme/invoice"] {
        let defined = http.with("if-match", "\"0\"").call("PUT", path, first).unwrap();
        assert_eq!((defined.header("etag"), &defined.json()["next"]), (Some("\"1\""), &"A1417".into()));
    }
    let change = |http: &Http, body| http.call("PUT", "/v1/modules/acme/invoice", body).unwrap();
    change(&http.with("if-match", "7"), r#"{"rules": {"max": null}}"#).assert_problem(412, "Conflict", "version 1");
    change(&http, r#"{"rules": {"format": "A{seq}"}}"#).assert_problem(400, "InvalidInput", "could print \"A11\"");
    change(&http, r#"{"rules": {"max": [1]}}"#).assert_problem(400, "InvalidInput", "one value");
    assert_eq!(change(&http, r#"{"rules": {"max": null}}"#).json()["rules"]["max"], Value::Null);
}
