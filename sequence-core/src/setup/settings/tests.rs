use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use serde::Deserialize;

use super::{Origin, Settings, mask};
use crate::{Backend, Context, ErrorKind, Open, Registry, Reset, Result, Secret, async_trait};

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Config {
    worker_id: u8,
    worker_id_bits: Option<u8>,
    url: Option<Secret>,
    pin: Option<Secret>,
    label: String,
    tls: bool,
    lease: Option<Duration>,
    reset: Option<Reset>,
    sentinel: Option<Sentinel>,
    weights: BTreeMap<String, u32>,
}

#[derive(Debug, Deserialize)]
struct Sentinel {
    master: String,
    #[serde(default)]
    nodes: Vec<String>,
}

struct Mine;

#[async_trait]
impl Open for Mine {
    type Config = Config;

    async fn open(_: Config, _: &Context) -> Result<Self> {
        Ok(Self)
    }
}

#[async_trait]
impl Backend for Mine {
    async fn generate(&self, _: &str, prefix: &str) -> Result<String> {
        Ok(prefix.to_owned())
    }
}

fn registry() -> Registry {
    Registry::new().with_backend::<Mine>("myBackend").unwrap()
}

fn file(lines: &[(&str, &str)]) -> Settings {
    lines.iter().zip(1..).fold(Settings::new(), |settings, ((key, value), line)| {
        settings.set_from(key, *value, Origin::File { path: Path::new("app.properties").into(), line })
    })
}

fn config(lines: &[(&str, &str)]) -> Result<Config> {
    let settings = file(lines);
    settings.audit(&registry())?;
    settings.section("myBackend")
}

fn refusal(lines: &[(&str, &str)]) -> String {
    let error = config(lines).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Config);
    error.to_string()
}

#[test]
fn a_later_key_wins_in_any_spelling() {
    let spellings = [
        "sequence.myBackend.workerId",
        "sequence.my-backend.worker-id",
        "Sequence.my_backend.WORKER_ID",
        "SEQUENCE_MY_BACKEND_WORKER_ID",
        "SEQUENCE_MYBACKEND_WORKERID",
    ];
    for first in spellings {
        for second in spellings {
            assert_eq!(config(&[(first, "not read"), (second, "7")]).unwrap().worker_id, 7, "{first} {second}");
        }
    }
    let both = config(&[("SEQUENCE_MYBACKEND_WORKER_ID_BITS", "5"), ("SEQUENCE_MYBACKEND_WORKER_ID", "3")]).unwrap();
    assert_eq!((both.worker_id, both.worker_id_bits), (3, Some(5)));
}

#[test]
fn text_becomes_the_type_asked_for() {
    let config = config(&[
        ("sequence.myBackend.enabled", "true"),
        ("sequence.myBackend.worker_id", " 007 "),
        ("sequence.myBackend.pin", "007"),
        ("sequence.myBackend.label", "1.50"),
        ("sequence.myBackend.tls", "YES"),
        ("sequence.myBackend.lease", "250ms"),
        ("sequence.myBackend.reset", "Monthly"),
        ("SEQUENCE_MYBACKEND_SENTINEL_MASTER", "main"),
        ("sequence.myBackend.sentinel.nodes", "a:1, b ,"),
        ("sequence.myBackend.weights.eu.West", "2"),
    ])
    .unwrap();
    assert_eq!((config.worker_id, config.pin.unwrap().expose(), config.label.as_str()), (7, "007", "1.50"));
    assert_eq!(
        (config.tls, config.lease, config.reset),
        (true, Some(Duration::from_millis(250)), Some(Reset::Monthly))
    );
    assert_eq!(config.sentinel.map(|s| (s.master, s.nodes)), Some(("main".into(), vec!["a:1".into(), "b".into()])));
    assert_eq!(config.weights, BTreeMap::from([("eu.West".to_owned(), 2)]));
}

#[test]
fn durations_need_a_unit() {
    for (text, millis) in [("5s", 5000), ("5S", 5000), ("1m30s", 90_000), ("PT2S", 2000), ("0s", 0), ("0", 0)] {
        assert_eq!(config(&[("sequence.myBackend.lease", text)]).unwrap().lease, Some(Duration::from_millis(millis)));
    }
    for text in ["5", "-5s", "soon", "99999999999999999999999h"] {
        assert!(refusal(&[("sequence.myBackend.lease", text)]).contains("expected a duration with its unit"));
    }
}

#[test]
fn an_empty_value_puts_the_default_back() {
    let config = config(&[
        ("sequence.myBackend.lease", "1s"),
        ("sequence.myBackend.lease", ""),
        ("sequence.myBackend.pin", ""),
        ("sequence.myBackend.worker_id", "4"),
        ("sequence.myBackend.sentinel", ""),
        ("sequence.myBackend", ""),
    ])
    .unwrap();
    assert!(config.lease.is_none() && config.pin.is_none() && config.sentinel.is_none());
    assert_eq!(config.worker_id, 4);
}

#[test]
fn a_later_list_replaces_an_earlier_one_whole() {
    let nodes = |settings: Settings| settings.section::<Config>("myBackend").unwrap().sentinel.unwrap().nodes;
    let first = file(&[
        ("sequence.myBackend.sentinel.master", "main"),
        ("sequence.myBackend.sentinel.nodes[1]", "b"),
        ("sequence.myBackend.sentinel.nodes[0]", "a"),
    ]);
    assert_eq!(nodes(first.clone()), ["a", "b"]);
    assert_eq!(nodes(first.clone().set("SEQUENCE_MYBACKEND_SENTINEL_NODES_0_", "c")), ["c"]);
    assert_eq!(nodes(first.set("sequence.myBackend.sentinel.nodes", "d")), ["d"]);
}

#[test]
fn module_names_match_only_in_any_case() {
    let core = file(&[
        ("sequence.modules.Order_Item.start", "1"),
        ("SEQUENCE_MODULES_ORDER_ITEM_FISCAL_YEAR_START", "4"),
        ("sequence.modules.order-item.start", "2"),
        ("sequence.modules.eu.order.start.start", "3"),
        ("sequence.modules[a.b].timeZone", "UTC"),
    ])
    .core()
    .unwrap();
    assert_eq!(core.modules.keys().collect::<Vec<_>>(), ["Order_Item", "a.b", "eu.order.start", "order-item"]);
    let rules = &core.modules["Order_Item"];
    assert_eq!((rules.start, rules.fiscal_year_start), (Some(1), Some(4)));
}

#[test]
fn errors_name_the_key_the_origin_and_the_cause() {
    let cases = [
        ("sequence.myBackend.workerId", "x", r#"worker_id is "x" (app.properties:1): expected a whole number"#),
        ("sequence.myBackend.workerId", "256", "within 0 to 255"),
        ("sequence.myBackend.tls", "maybe", "expected true or false"),
        ("sequence.myBackend.reset", "dayly", "expected one of never, hourly, daily"),
        ("sequence.myBackend.sentinel.nodes", "a", "sequence.myBackend.sentinel.master is not set"),
        ("sequence.myBackend.wrokerId", "1", "(app.properties:1); did you mean sequence.myBackend.worker_id?"),
        ("sequence.myBackend.enable", "1", "did you mean sequence.myBackend.enabled?"),
        ("sequence.myBackend.colour", "1", "sequence.myBackend has worker_id, "),
        ("sequence.myBackend.tls.on", "1", "sequence.myBackend.tls takes a value"),
        ("sequence.myBakend.tls", "1", "did you mean sequence.myBackend?"),
        ("sequence.workerId", "1", "did you mean sequence.myBackend.worker_id?"),
        ("sequence.time.zone", "UTC", "did you mean sequence.time_zone?"),
        ("sequence.modules.a.b.fromat", "x", "did you mean sequence.modules.a.b.format?"),
        ("sequence.modules", "x", "is a section"),
        ("sequence.colour", "x", "sequence has enabled, impl"),
        ("impl", "x", "a key starts with \"sequence.\""),
    ];
    for (key, value, expected) in cases {
        let message = refusal(&[(key, value)]);
        assert!(message.contains(expected), "{key}: {message}");
    }
}

#[test]
fn stray_variables_and_unlinked_backends_are_not_refused() {
    let variable = |name: &str| Settings::new().set_from(name, "tcp://10.0.0.1:80", Origin::Variable(name.to_owned()));
    for settings in
        [variable("SEQUENCE_PORT"), variable("SEQUENCE_MYBACKEND_PORT"), file(&[("sequence.etcd.url", "x")])]
    {
        settings.audit(&registry()).unwrap();
        assert_eq!(settings.section::<Config>("myBackend").unwrap().worker_id, 0);
    }
}

#[test]
fn a_backends_switch_belongs_to_core() {
    let settings = file(&[("SEQUENCE_MY_BACKEND_ENABLED", "off")]);
    assert!(!settings.is_enabled("myBackend").unwrap());
    assert!(settings.is_enabled("other").unwrap() && settings.core().unwrap().enabled);
}

#[test]
fn no_secret_is_shown() {
    let lines = [
        ("sequence.myBackend.pin", "hunter2"),
        ("sequence.myBackend.url", "redis://app:hunter2@db:6379/1"),
        ("sequence.myBackend.worker_id", "redis://:hunter2@db"),
    ];
    let effective = file(&lines).effective(&registry());
    let shown = format!("{:?} {effective:?} {}", file(&lines), refusal(&lines));
    assert!(!shown.contains("hunter2") && shown.contains("redis://app:***@db:6379/1"), "{shown}");

    assert!(!refusal(&[("sequence.myBackend.pin:hunter2", "")]).contains("hunter2"));

    for (text, expected) in [
        ("redis://hunter2@db", "redis://***@db"),
        ("redis://:hun@ter/2@db", "redis://:***@db"),
        ("redis://:hun?ter2@db", "***"),
        ("postgres://db/app?PASSWORD=hun&ter2", "postgres://db/app?***"),
        ("host=db password=hunter2", "***"),
        ("rediss://db:6380", "rediss://db:6380"),
        ("postgres://[::1]:1,db/app", "postgres://[::1]:1,db/app"),
        ("redis://app:hunter2", "***"),
    ] {
        assert_eq!(mask::shown("sequence.x.url", text, true), expected);
    }
    assert_eq!(mask::shown("sequence.x.format", "{seq:4}@shop", false), "{seq:4}@shop");
    assert_eq!(mask::shown("sequence.x.nodes", "app:hunter2@db:1", false), "app:***@db:1");
    assert_eq!(mask::shown("sequence.x.password", "hunter2", false), "***");
}
