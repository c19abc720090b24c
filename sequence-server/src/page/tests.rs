//! What only code inside the crate can set up: a scope, and a fence.

use axum::body::Body;
use http_body_util::BodyExt;
use sequence_core::testing::MemoryStore;
use sequence_core::{Context, Reset, Rules, Sequence};

use super::*;
use crate::scope::Scope;

async fn app() -> Arc<App> {
    let sequence = Sequence::from_store(MemoryStore::new(), &Context::new()).await.unwrap();
    for (name, format) in [("acme/bill", "A-{seq:4}"), ("acme/bill2", "B-{seq:4}"), ("rival/bill", "SECRET-{seq:4}")] {
        sequence.define(name, Rules::new().format(format).reset(Reset::Never).max(1)).await.unwrap();
        sequence.generate(name, "").await.unwrap();
    }
    Arc::new(App::new(sequence))
}

async fn page(app: &Arc<App>, scope: &str, query: &str) -> Result<String, Problem> {
    let request = Request::get(format!("/?{query}")).body(Body::empty()).unwrap();
    let caller = Caller { sequence: app.sequence.clone(), scope: Scope(scope.into()), ends: i64::MAX, holder: None };
    let body = show(app.clone(), Arc::new(caller), request).await?.into_body().collect().await.unwrap();
    Ok(String::from_utf8(body.to_bytes().into()).unwrap())
}

#[tokio::test]
async fn a_caller_sees_nothing_outside_its_scope() {
    let app = app().await;
    let all = page(&app, "", "serial=SECRET-000x").await.unwrap();
    assert!(all.contains("3 to look at") && all.contains("SECRET-{seq:4}") && all.contains("Findings"), "{all}");
    for (scope, count, hidden) in [("acme/", "2 to look at", "rival"), ("acme/bill", "1 to look at", "bill2")] {
        for query in [
            "",
            "live=true",
            "prefix=r",
            "prefix=a",
            "from=b",
            "name=acme/bill",
            "serial=SECRET-0001",
            "serial=SECRET-000x",
        ] {
            let page = page(&app, scope, query).await.unwrap();
            assert!(page.contains(count) && page.contains("name=acme%2Fbill"), "{query}: {page}");
            assert!(
                ![hidden, "rival", "SECRET-{", "Findings"].iter().any(|text| page.contains(text)),
                "{query}: {page}"
            );
        }
        for query in ["name=rival/bill", "module=rival/bill&serial=SECRET-0001", "name=nobody"] {
            assert_eq!(page(&app, scope, query).await.unwrap_err().status, 403);
        }
    }
}

#[test]
fn a_fence_is_listed_before_the_store_has_been_read() {
    let attention = attention::Attention::of(true, &Ok(None), &Scope::default());
    assert!(attention.section().into_string().contains("sequence resume --margin N --dry-run"));
    assert!(attention.tile().into_string().contains("danger"));
}

#[test]
fn a_shell_reads_a_quoted_name_back() {
    for name in ["acme/bill", "it's $(a) `b` \"c\" !d", " x\u{202e}y ", "\u{3164}", "发票"] {
        let echo = format!("printf %s {}", text::quoted(name));
        let read = std::process::Command::new("bash").env("LC_ALL", "C.UTF-8").args(["-c", &echo]).output().unwrap();
        assert_eq!(String::from_utf8(read.stdout).unwrap(), name);
    }
}
