//! Wrong stores, crashes, hangs and lost replies.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use futures_util::future::try_join_all;
use sequence_core::store::{Identity, Record};
use sequence_core::{ErrorKind, Store};
use sequence_tests::{Direction, Events, Proxy, Verdict, eventually};

use super::server::Server;
use crate::{assert_fails, clients, hasty, patient, value_key};

pub async fn a_pinned_open_creates_nothing<S: Server>(server: S) {
    let opened = S::open_at(server.port(), &patient().with_store_id(7)).await;
    assert_fails(opened, ErrorKind::DataLost, "sequence.store_id");
    assert_eq!(server.sql(S::COUNT_TABLES), "0");

    let store = S::store_at(server.port(), &patient()).await.unwrap();
    let id = Identity::open(&store, &patient()).await.unwrap().id;
    assert_fails(S::open_at(server.port(), &patient().with_store_id(7)).await, ErrorKind::Config, "store_id");
    let sequence = S::open_at(server.port(), &patient().with_store_id(id)).await.unwrap();
    assert_eq!(sequence.next_value("orders").await.unwrap(), 0);
}

pub async fn kills_of_the_server_or_its_clients_repeat_nothing<S: Server>(mut server: S) {
    clients::killed_clients_repeat_nothing(&server.settings());

    let (sender, mut drawn) = tokio::sync::mpsc::unbounded_channel();
    let mut tasks = tokio::task::JoinSet::new();
    for _ in 0..2 {
        let sequence = S::open_at(server.port(), &patient()).await.unwrap();
        for key in ["a", "b", "c"].repeat(3) {
            let (sequence, sender) = (sequence.clone(), sender.clone());
            tasks.spawn(async move { while sender.send((key, sequence.next_value(key).await)).is_ok() {} });
        }
    }
    let mut values = Vec::new();
    for kills in 0..3 {
        if kills > 0 {
            server.restart();
        }
        for _ in 0..drawn.len() + 200 {
            let (key, value) = drawn.recv().await.unwrap();
            values.push((key, value.unwrap()));
        }
    }
    values.sort_unstable();
    assert!(values.is_sorted_by(|a, b| a < b));
}

pub async fn a_dead_or_silent_server_is_unavailable_in_time_and_then_works_again<S: Server>(server: S) {
    let (proxy, context) = (Proxy::start(server.port()), hasty());
    let sequence = S::open_at(proxy.port(), &context).await.unwrap();
    let mut last = sequence.next_value("orders").await.unwrap();
    for fault in [Proxy::refuse, Proxy::black_hole, Proxy::drop_replies] {
        fault(&proxy);
        let started = Instant::now();
        let (drawn, opened) = tokio::join!(sequence.next_value("orders"), S::open_at(proxy.port(), &context));
        assert!(started.elapsed() < context.timeout() * 2);
        assert_fails(drawn, ErrorKind::Unavailable, "");
        assert_fails(opened, ErrorKind::Unavailable, "SQL at 127.0.0.1");

        proxy.heal();
        let next = sequence.next_value("orders").await.unwrap();
        assert!(next > last);
        last = next;
    }
}

pub async fn a_silent_connection_or_first_host_costs_no_error<S: Server>(server: S) {
    let (firewall, context) = (Proxy::start(server.port()), sequence_core::Context::new());
    let store = S::store_at(firewall.port(), &context).await.unwrap();
    let sequence = S::open_at(firewall.port(), &context).await.unwrap();
    assert_eq!(sequence.next_value("orders").await.unwrap(), 0);
    let forget_next_connection = || {
        let forgotten = AtomicBool::new(false);
        firewall.intercept(move |direction, _| match direction {
            Direction::Request if !forgotten.swap(true, SeqCst) => Verdict::Swallow,
            _ => Verdict::Pass,
        });
    };
    forget_next_connection();
    assert_eq!(sequence.next_value("orders").await.unwrap(), 1);
    forget_next_connection();
    assert!(store.compare_and_swap(&value_key("swapped"), None, &Record::new(7, 0, 32, "")).await.unwrap());

    // Every connection is forgotten, and each caller gives up before the store would.
    let burst = Vec::from_iter((0..40).map(|index| index.to_string()));
    try_join_all(burst.iter().map(|name| sequence.next_value(name))).await.unwrap();
    firewall.forget_connections();
    let impatient = async || tokio::time::timeout(Duration::from_secs(2), sequence.next_value("0")).await.ok();
    assert_eq!(eventually("a new connection", impatient).await.map(|value| value > 0).ok(), Some(true));

    firewall.black_hole();
    let hosts = format!("127.0.0.1:{},127.0.0.1:{}", firewall.port(), server.port());
    let sequence = crate::open::<S::Store>(S::config(S::url_for(&hosts)), &context).await.unwrap();
    assert_eq!(sequence.next_value("orders").await.unwrap(), 2);
}

pub async fn a_lost_reply_is_a_gap_for_a_draw_and_an_error_for_a_swap<S: Server>(server: S) {
    let (proxy, events) = (Proxy::start(server.port()), Events::capture());
    let sequence = S::open_at(proxy.port(), &patient()).await.unwrap();
    assert_eq!(sequence.next_value("orders").await.unwrap(), 0);
    let lost = proxy.lose_reply_to("sequence_records");
    assert_eq!(sequence.next_value("orders").await.unwrap(), 2);
    assert!(lost.load(SeqCst));
    let gaps = Vec::from_iter(events.all().into_iter().filter(|event| event.text.starts_with("numbers skipped")));
    assert!(
        matches!(&gaps[..], [gap] if gap.text.ends_with("first=1 count=1 exact=false cause=\"lost_reply\"")),
        "{gaps:?}"
    );

    let store = S::store_at(proxy.port(), &patient()).await.unwrap();
    let (key, record) = (value_key("swapped"), Record::new(7, 0, 32, ""));
    proxy.lose_reply_to("sequence_records");
    assert_fails(store.compare_and_swap(&key, None, &record).await, ErrorKind::Unavailable, "SQL at 127.0.0.1");
    assert_eq!(store.get(&key).await.unwrap(), Some(record));
}
