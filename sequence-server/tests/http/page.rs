//! The page, and other sites' pages, in Chromium.

use axum::response::Html;
use sequence_core::report::Finding;
use sequence_core::testing::MemoryStore;
use sequence_core::{Backend, Result, Rules, Sequence, Target, async_trait};
use sequence_server::{Server, Token};
use sequence_tests::{Browser, wait_until};
use serde_json::json;

use crate::support::{Site, context, draw};

const HOSTILE: &str = r#"</bdi><img src=x onerror="document.title='hit'">&amp; '"#;

#[test]
fn in_a_browser() {
    let browser = Browser::start();
    let context = context().with_module("cheque", Rules::new().format("CHQ-{date:%Y%m%d}-{seq:4}").max(2000));
    let site =
        Site::start(Sequence::from_store(MemoryStore::new(), &context), |server| server.with_backend_name("RAM"));
    site.runtime.block_on(site.sequence.raise(Target::serial("cheque"), 1900)).unwrap();
    let names = (0..60).map(|tenant| format!("tenant &{tenant:02}"));
    for name in names.chain([HOSTILE.to_owned(), "W".repeat(512)]) {
        draw(&site.http, &name).json();
    }
    let before = site.http.get("/v1/status?limit=1000").json();

    browser.open(&site.http.url());
    it_tells_the_state_and_loads_nothing(&browser);
    nothing_scrolls_sideways(&browser);
    it_searches_and_pages(&browser);
    it_explains_a_serial(&browser);
    another_site_can_neither_draw_nor_read(&browser, &site);
    assert_eq!(site.http.get("/v1/status?limit=1000").json(), before);
    the_token_is_the_password(&browser, &site);
}

fn it_tells_the_state_and_loads_nothing(browser: &Browser) {
    assert_eq!(
        browser.texts("#health h2, .tile strong"),
        ["Backend: RAM", "Ready", "1 to look at", "A number can repeat"]
    );
    assert!(browser.texts("#findings li")[0].contains("forgets everything"));
    assert!(browser.texts(".name").contains(&HOSTILE.to_owned()));
    assert_eq!(browser.texts(".usage.warning"), ["100 left"]);
    assert_eq!(browser.eval("document.querySelector('.warning progress').value"), 0.95);
    let loaded = "[document.title, document.querySelectorAll('img, script[src]').length, \
         performance.getEntriesByType('resource').filter(it => !it.name.startsWith(location.origin))]";
    assert_eq!(browser.eval(loaded), json!(["sequence: needs attention", 0, []]));
}

fn nothing_scrolls_sideways(browser: &Browser) {
    for width in [320, 720, 1280] {
        browser.set_width(width);
        let excess = "document.documentElement.scrollWidth - document.documentElement.clientWidth";
        assert_eq!(browser.eval(&format!("[innerWidth, {excess}]")), json!([width, 0]));
    }
}

fn it_searches_and_pages(browser: &Browser) {
    let search = |text| {
        browser.fill("[type=search]", text);
        browser.follow("#counters button");
    };
    search("tenant &");
    let mut names = browser.texts(".name");
    assert_eq!(names.len(), 50);
    browser.follow("[rel=next]");
    names.extend(browser.texts(".name"));
    assert_eq!(names, Vec::from_iter((0..60).map(|tenant| format!("tenant &{tenant:02}"))));
    browser.follow("[rel=prev]");
    assert_eq!(browser.texts(".name")[0], "tenant &00");

    search("nobody");
    assert!(browser.texts("#counters")[0].contains("No name starts with that"));
    search(HOSTILE);
    assert_eq!(browser.texts(".name"), [HOSTILE]);
    assert_eq!(browser.eval("document.querySelector('[type=search]').value"), HOSTILE);
    search("");
}

fn it_explains_a_serial(browser: &Browser) {
    let explain = |serial, module| {
        browser.fill("[name=serial]", serial);
        browser.fill("[name=module]", module);
        browser.follow("#explain button");
        browser.texts("#explain dd, #explain .message")
    };
    let drawn = explain(" CHQ-20261225-0042 ", "");
    assert!(drawn[0].starts_with("It may have been issued") && drawn[0].ends_with("cheque"), "{drawn:?}");
    assert_eq!(drawn[1..], ["2026-12-25", "42"]);
    assert_eq!(explain("<b>_2026122400000007", "unlisted")[1..], ["<b>", "2026-12-24", "7"]);
    assert!(explain("CHQ-20261225-004x", "")[0].contains("The nearest is cheque"));
    assert!(explain("CHQ-20261225-004x", "cheque")[0].contains("expected a digit at character 17"));
    assert!(explain(HOSTILE, "")[0].contains("Name its module"));
}

fn another_site_can_neither_draw_nor_read(browser: &Browser, site: &Site) {
    let other = Site::serving(async { Ok(site.sequence.clone()) }, |_, listener| {
        axum::serve(listener, axum::Router::new().fallback(async || Html("another site"))).into_future()
    });
    browser.open(&other.http.url());
    let fetch = |url: String, options: &str| {
        browser.eval(&format!("fetch('{url}', {{{options}}}).then(r => r.status, _ => 0)"))
    };
    assert_eq!(fetch(other.http.url(), ""), 200);
    let post = r#"method: 'POST', body: '{"key": "k"}', headers: {'content-type': 'application/json'}"#;
    for mode in ["cors", "no-cors"] {
        assert_eq!(fetch(site.http.url() + "/v1/values", &format!("mode: '{mode}', {post}")), 0);
    }
    assert_eq!(fetch(site.http.url() + "/v1/status", ""), 0);

    // Its own name now leads to our port, so the browser takes the two for one origin.
    let rebound = format!("http://rebound.test:{}", site.http.port());
    browser.open(&format!("{rebound}/healthz"));
    assert_eq!([fetch(format!("{rebound}/v1/values"), post), fetch(format!("{rebound}/v1/status"), "")], [403, 403]);
}

fn the_token_is_the_password(browser: &Browser, site: &Site) {
    let with_token = |server: Server| server.with_token(Token::new("0123456789abcdef").unwrap());
    let guarded = Site::start(async { Ok(site.sequence.clone()) }, with_token);
    browser.open(&format!("http://me:0123456789abcdef@127.0.0.1:{}/", guarded.http.port()));
    assert_eq!(browser.texts("#health strong"), ["Ready"]);
    let refreshed = "performance.getEntriesByType('resource').some(it => it.responseStatus == 200)";
    wait_until("the script has signed in too", || browser.eval(refreshed) == true);

    let refused = guarded.http.with("accept", "text/html").get("/");
    assert!(refused.status == 401 && refused.header("www-authenticate").is_some(), "{refused:?}");
    assert!(
        refused.header("content-type").unwrap().starts_with("text/html") && refused.text.contains("Reload to sign in")
    );
}

#[test]
fn a_check_that_cannot_tell_is_no_all_clear() {
    struct Unrecognised;

    #[async_trait]
    impl Backend for Unrecognised {
        async fn generate(&self, _: &str, prefix: &str) -> Result<String> {
            Ok(prefix.to_owned())
        }

        async fn doctor(&self) -> Result<Vec<Finding>> {
            Ok(vec![Finding::unknown("disk", "this file system is not one that doctor knows", "look at it")])
        }
    }

    let page = Site::start(async { Ok(Sequence::new(Unrecognised)) }, |server| server).http.get("/").text;
    assert!(page.contains("Not known to be safe") && page.contains(">unknown<"), "{page}");
    assert!(!page.contains("No danger found"), "{page}");
}
