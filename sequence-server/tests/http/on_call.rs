//! The page as someone on call uses it: what needs a person, and what happens while the tab is open.

use std::time::{Duration, Instant};

use sequence_config::Loader;
use sequence_core::store::{Key, Kind, Record};
use sequence_core::testing::MemoryStore;
use sequence_core::{Reset, Rules, Store, Target};
use sequence_tests::{Browser, Redis, Sentinel, wait_for, wait_until};
use serde_json::json;

use crate::support::{Site, context, draw, runtime};

/// Writes a counter as another process would have left it.
fn put(store: &MemoryStore, name: &str, period: &str, record: Record) {
    let key = Key::new(Kind::Serial, name, period);
    assert!(runtime().block_on(store.compare_and_swap(&key, None, &record)).unwrap());
}

fn at(last: i64) -> Record {
    Record::new(0, 0, last, "")
}

#[track_caller]
fn wait_for_text(browser: &Browser, selector: &str, text: &str) {
    wait_until(text, || browser.texts(selector).iter().any(|found| found.contains(text)));
}

#[test]
fn among_thousands_of_tenants_the_first_screen_doctor_and_the_metrics_agree_on_the_trouble() {
    let store = MemoryStore::new();
    let site = Site::on(store.clone(), &context().with_module("range", Rules::new().start(501).max(550)));
    let define = |name, rules| site.runtime.block_on(site.sequence.define(name, rules)).unwrap();
    (0..5000).for_each(|tenant| put(&store, &format!("t{tenant:04}"), "2026-12-25", at(3)));
    put(&store, "u lost", "2026-12-24", Record::new(-1, 76, 10, ""));
    define("v/full", Rules::new().max(100));
    put(&store, "v/full", "2026-12-25", at(95));
    put(&store, "v/full", "2026-12-24", at(100));
    define("w/ends", Rules::new().valid_until("2027-01-10".parse().unwrap()));
    define("w/retired", Rules::new().valid_until("2026-01-10".parse().unwrap()));
    draw(&site.http, "range").json();

    let browser = Browser::start();
    browser.open(&site.http.url());
    wait_for_text(&browser, "#trouble", "3 to look at");
    let items = browser.texts("#attention li");
    assert!(items[0].contains("at least 76") && items[0].ends_with("sequence raise --date 2026-12-24 'u lost' 76"));
    assert!(items[1].contains("v/full in 2026-12-25 has used 95%") && items[1].contains("higher max"), "{items:?}");
    assert!(items[2].contains("w/ends gives no numbers after 2027-01-10") && items[2].contains("valid_until"));
    assert_eq!(browser.eval("document.querySelector('progress').value"), 0.02);
    for width in [360, 1280] {
        browser.set_width(width);
        let second = "document.querySelectorAll('#attention li')[1].getBoundingClientRect().bottom <= innerHeight";
        assert_eq!(browser.eval(second), true, "{width}");
    }

    let (metrics, findings) = (site.http.get("/metrics").text, site.runtime.block_on(site.sequence.doctor()).unwrap());
    for (trouble, name) in [("blocked", "u lost"), ("near_limit", "v/full"), ("near_last_date", "w/ends")] {
        assert!(metrics.contains(&format!("sequence_counters_in_trouble{{trouble=\"{trouble}\"}} 1\n")), "{metrics}");
        assert!(findings.iter().any(|it| it.check == trouble && it.message.contains(name)), "{findings:?}");
    }

    browser.follow("#attention a");
    assert_eq!(browser.texts("#periods td.number, #periods td.limit"), ["76", "Blocked"]);
    let mut yesterday = Target::serial("u lost");
    yesterday.date = Some("2026-12-24".parse().unwrap());
    site.runtime.block_on(site.sequence.raise(yesterday, 76)).unwrap();
    wait_for_text(&browser, "#trouble", "2 to look at");
}

#[test]
fn a_whole_name_comes_first_with_its_present_period_however_large_the_store() {
    let store = MemoryStore::new();
    let site = Site::on(store.clone(), &context());
    let runtime = runtime();
    // Serials are listed before values, so no listing reads as far as the value.
    for tenant in 0..21_000 {
        let key = Key::new(Kind::Serial, &format!("acme{tenant:05}"), "2026-12-25");
        runtime.block_on(store.compare_and_swap(&key, None, &at(1))).unwrap();
    }
    ["2026-12-23", "2026-12-25", "2026-12-26"].into_iter().for_each(|day| put(&store, "acme", day, at(7)));
    runtime.block_on(site.sequence.next_value("acme")).unwrap();

    let browser = Browser::start();
    browser.open(&format!("{}/?prefix=acme+", site.http.url()));
    assert_eq!(browser.texts(".name")[..3], ["acme", "acme", "acme00000"]);
    assert_eq!(browser.texts("td.period")[..2], ["2026-12-25", "never resets"]);
    assert!(browser.texts("#counters .message")[0].contains("too many"));
    browser.follow(".name a");
    assert_eq!(browser.texts("td.period"), ["2026-12-25", "never resets", "2026-12-26", "2026-12-23"]);
}

#[test]
fn a_module_has_its_definition_and_history_and_tells_what_became_of_a_serial() {
    let folder = tempfile::tempdir().unwrap();
    let loader = Loader::new().set("sequence.impl", "sqlite").set("sequence.journal", "sqlite");
    let site = Site::open(loader.set("sequence.sqlite.path", folder.path().join("numbers.db").display()));
    for (name, format) in [("bill", "OLD-{seq:4}"), ("bill", "B-{seq:4}"), ("card", "C-{seq:4}{luhn}")] {
        let rules = Rules::new().format(format).reset(Reset::Never).max(500);
        site.runtime.block_on(site.sequence.define(name, rules)).unwrap();
    }
    for order in 1..=55 {
        site.http
            .post("/v1/serials", &json!({ "module": "bill", "prefix": "", "request_id": format!("o{order}") }))
            .json();
    }
    for (serial, answer) in [
        ("B-0007", "It was issued"),
        ("B-0501", "No such serial has been drawn"),
        ("X_2031010100000001&module=daily", "No such serial has been drawn"),
        ("C-00010", "the check digit at character 7 is wrong"),
    ] {
        let page = site.http.get(&format!("/?prefix=none&serial={serial}")).text;
        assert!(page.contains(answer), "{serial}: {page}");
    }

    let browser = Browser::start();
    browser.open(&site.http.url());
    browser.follow(".name a");
    assert!(browser.texts("#module dd").contains(&"B-{seq:4}".to_owned()));
    assert_eq!(browser.texts("#module summary"), ["Version 1"]);
    assert_eq!(browser.texts("#history tbody tr").len(), 50);
    browser.set_width(320);
    assert_eq!(browser.eval("document.documentElement.scrollWidth <= innerWidth"), true);
    assert_eq!(browser.eval("getComputedStyle(document.querySelector('td.number'), '::before').content"), "\"Last \"");
    browser.follow("#history [rel=next]");
    assert_eq!(browser.texts("#history dd"), ["55", "0", "0", "0"]);
}

#[test]
fn a_name_that_would_mislead_is_escaped() {
    let site = Site::in_memory();
    for name in ["a\u{202e}bc", "\u{3164}", "बिल"] {
        draw(&site.http, name).json();
    }
    let page = site.http.get("/").text;
    assert!(page.contains(r"a<mark>\u{202e}</mark>bc") && page.contains(r"<mark>\u{3164}</mark>"), "{page}");
    assert!(page.contains(">बिल<") && !page.contains('\u{202e}'), "{page}");
}

#[test]
fn on_redis_pages_repeat_no_row_and_numbers_set_aside_are_marked() {
    let redis = Redis::start();
    let loader = Loader::new().set("sequence.redis.url", redis.url()).set("sequence.modules.ahead.prefetch", true);
    let site = Site::open(loader);
    let tenants = Vec::from_iter((0..120).map(|tenant| format!("t{tenant:03}")));
    for name in tenants.iter().map(String::as_str).chain(["ahead"]) {
        draw(&site.http, name).json();
    }
    // Redis loses a block, and keeps the record of where it ends.
    let lost: Vec<String> = redis.query(&["KEYS", "*:serial:t001:*"]);
    redis.run(&["HDEL", &lost[0], "epoch"]);
    let browser = Browser::start();
    browser.open(&site.http.url());
    let marked = browser.texts("td.number").into_iter().map(|last| last.starts_with("at most"));
    assert_eq!(Vec::from_iter(marked.take(3)), [true, false, true]);

    browser.open(&format!("{}/?prefix=t", site.http.url()));
    let mut names = browser.texts(".name");
    for round in 0..2 {
        // New keys make Redis rehash, which is when its scan repeats keys.
        redis.run(&["EVAL", "for n = 1, 1500 do redis.call('SET', ARGV[1] .. n, 1) end", "0", &format!("{round}:")]);
        browser.follow("[rel=next]");
        names.extend(browser.texts(".name"));
    }
    assert_eq!(names, tenants);
    browser.follow("[rel=prev]");
    assert_eq!(browser.texts(".name"), tenants[50..100]);
}

#[test]
fn an_emptied_store_and_a_changed_password_are_named() {
    let redis = Redis::start();
    redis.run(&["ACL", "SETUSER", "app", "on", ">hunter2", "~*", "+@all"]);
    let loader = Loader::new().set("sequence.redis.url", format!("redis://app:hunter2@{}", redis.address()));
    let id = runtime().block_on(loader.context().unwrap().init()).unwrap();
    let site = Site::open(loader.set("sequence.store_id", id));
    let page_with = |cause| wait_for(cause, || Some(site.http.get("/").text).filter(|page| page.contains(cause)));

    redis.run(&["FLUSHALL"]);
    assert!(!page_with("the pinned store is empty").contains("this counter"));
    redis.run(&["ACL", "SETUSER", "app", "resetpass", ">another"]);
    redis.run(&["CLIENT", "KILL", "USER", "app"]);
    assert!(!page_with("the store refused the login").contains("gapless"));
}

#[test]
fn an_open_tab_follows_a_failover_and_an_outage_and_keeps_what_is_typed() {
    let mut group = Sentinel::start(1);
    let loader = Loader::new().set("sequence.redis.sentinel.master", Sentinel::MASTER).set("sequence.timeout", "30s");
    let site = Site::open(loader.set("sequence.redis.sentinel.nodes", group.nodes()));
    draw(&site.http, "A").json();
    let browser = Browser::start();
    browser.open(&site.http.url());
    wait_for_text(&browser, "#health strong", "Ready");
    browser.fill("[name=serial]", "half typed");

    let old = group.primary();
    group.servers[old].kill();
    let new = group.wait_for_new_primary(old);
    group.servers[old].restart();
    browser.eval("document.querySelector('#health strong').innerText = 'from before the failover'");
    wait_until("a draw", || draw(&site.http, "A").status == 200);
    wait_for_text(&browser, "#health strong", "Ready");

    group.servers[old].kill();
    group.servers[new].pause();
    let stopped = Instant::now();
    wait_for_text(&browser, "#health strong", "Not ready");
    assert!(stopped.elapsed() < Duration::from_secs(10), "{:?}", stopped.elapsed());

    drop(site);
    wait_until("the server is missed", || browser.eval("document.querySelector('#offline').hidden") == false);
    assert_eq!(browser.eval("document.querySelector('[name=serial]').value"), "half typed");
}
