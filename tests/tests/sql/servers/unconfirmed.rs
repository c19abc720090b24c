//! Commits that wait for a replica which never answers. The server shows their rows all the same.

use std::time::Duration;

use futures_util::future::try_join_all;
use sequence_core::store::Record;
use sequence_core::{Context, ErrorKind, Open, Sequence, Store, Target};
use sequence_tests::eventually;

use super::server::{Server, until_sql};
use crate::{assert_fails, patient, value_key};

/// A store and a handle on it, which give up soon.
async fn open_hasty<S: Server>(server: &S, pool_size: usize) -> (std::sync::Arc<S::Store>, Sequence) {
    let context = Context::new().with_timeout(Duration::from_millis(500)).unwrap();
    let context = context.with_runtime(tokio::runtime::Handle::current());
    let config = || S::with_pool_size(S::config(S::url_at(server.port())), pool_size);
    eventually("a store", async || {
        let store = std::sync::Arc::new(S::Store::open(config(), &context).await.ok()?);
        let sequence = Sequence::from_store(store.clone(), &context).await.ok()?;
        sequence.health().await.ok().map(|()| (store, sequence))
    })
    .await
}

/// `hang` makes commits hang, or lets them go on.
pub async fn nothing_succeeds_and_few_sessions_wait<S: Server>(server: &S, hang: impl AsyncFn(bool)) {
    let (keys, record) = (["a", "b"].map(value_key), Record::new(7, 0, 32, "note"));
    let steady = S::store_at(server.port(), &patient()).await.unwrap();
    try_join_all(keys.iter().map(|key| steady.compare_and_swap(key, None, &record))).await.unwrap();
    // So many connections that no call below fails for the lack of one.
    let (store, sequence) = open_hasty(server, 100).await;
    let confirm = |key| store.compare_and_swap(key, Some(&record), &record);

    hang(true).await;
    assert_fails(confirm(&keys[0]).await, ErrorKind::Unavailable, "");
    assert_fails(try_join_all(keys.iter().map(confirm)).await, ErrorKind::Unavailable, "");
    for _ in 0..2 {
        assert_fails(sequence.raise(Target::value("raised"), 5000).await, ErrorKind::Unavailable, "");
    }
    let import = sequence.raise_many(["raised", "a"].map(|name| (Target::value(name), 30)));
    assert_fails(import.await, ErrorKind::Unavailable, "");
    assert_fails(sequence.health().await, ErrorKind::Unavailable, "");
    hang(false).await;
    until_sql(server, S::COUNT_BUSY, "0").await;
    assert!(steady.compare_and_swap(&keys[0], Some(&record), &record).await.unwrap());
    assert_eq!(steady.get(&keys[1]).await.unwrap().as_ref(), Some(&record));

    let (store, sequence) = open_hasty(server, 2).await;
    hang(true).await;
    for index in 0..8 {
        let key = value_key(&index.to_string());
        assert_fails(store.compare_and_swap(&key, None, &record).await, ErrorKind::Unavailable, "");
    }
    let waiting: usize = server.sql(S::COUNT_BUSY).parse().unwrap();
    assert!(waiting <= 4, "{waiting} sessions for a pool of 2");
    hang(false).await;
    eventually("readiness", async || sequence.health().await.ok()).await;
    assert_eq!(
        server.sql("SELECT count(*) FROM sequence_records WHERE kind = 'value' AND name = 'a' AND high = 32"),
        "1"
    );
}

/// The first try leaves an entry that can be read. The second must not take that for a durable one.
pub async fn no_request_is_answered<S: Server>(server: &S, hang: impl AsyncFn(bool)) {
    let settings =
        server.settings().into_iter().chain(["sequence.timeout=500ms".into(), format!("sequence.journal={}", S::NAME)]);
    let loader = settings.fold(sequence_config::Loader::new(), |loader, setting| {
        loader.set(setting.split('=').next().unwrap(), setting.split_once('=').unwrap().1)
    });
    let loader = loader.set("sequence.modules.m.gapless", true);
    let sequence = eventually("a handle", async || loader.open().await.ok()).await;
    eventually("a first serial", async || sequence.generate_once("m", "P", "first").await.ok()).await;
    hang(true).await;
    assert_fails(sequence.generate_once("m", "P", "second").await, ErrorKind::Unavailable, "");
    until_sql(server, "SELECT count(*) FROM sequence_journal", "2").await;
    assert_fails(sequence.generate_once("m", "P", "second").await, ErrorKind::Unavailable, "");
    hang(false).await;
    let second = eventually("an answer", async || sequence.generate_once("m", "P", "second").await.ok()).await;
    assert!(second.ends_with("00000002"), "{second}");
}
