//! The behaviour suite passes what is sound and names what is broken.

use std::collections::HashMap;
use std::sync::atomic::{AtomicI64, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use sequence_core::report::Query;
use sequence_core::store::{Key, Page, Record};
use sequence_core::testing::{Failures, MemoryStore, Suite};
use sequence_core::{Backend, Context, Error, ErrorKind, Result, Store, async_trait};
use tokio::task::yield_now;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Flaw {
    None,
    // Of backends.
    ReadsThenWrites,
    WrapsAround,
    ShortBatch,
    ForgetsOnRestart,
    StuckWhenCancelled,
    ConstantValue,
    WrongErrorKind,
    PanicsOnText,
    // Of stores.
    SwapNotAtomic,
    ReadsBack,
    ComparesOnlyHigh,
    KeepsDoubles,
    FoldsCase,
    IgnoresPeriod,
    IgnoresNamespace,
    ScanStopsEarly,
    RaiseDoesNothing,
}

struct Counting {
    flaw: Flaw,
    last: Arc<AtomicI64>,
    turn: tokio::sync::Semaphore,
}

#[async_trait]
impl Backend for Counting {
    async fn generate(&self, module: &str, prefix: &str) -> Result<String> {
        let number = match self.flaw {
            Flaw::ReadsThenWrites => {
                let number = self.last.load(SeqCst);
                yield_now().await;
                self.last.store(number + 1, SeqCst);
                number
            }
            Flaw::WrapsAround => self.last.fetch_add(1, SeqCst) % 64,
            Flaw::StuckWhenCancelled => {
                self.turn.acquire().await.unwrap().forget();
                yield_now().await;
                self.turn.add_permits(1);
                self.last.fetch_add(1, SeqCst)
            }
            Flaw::PanicsOnText if !module.is_ascii() => panic!("not ASCII"),
            _ => self.last.fetch_add(1, SeqCst),
        };
        Ok(format!("{prefix}{number}"))
    }

    async fn generate_many(&self, module: &str, prefix: &str, count: usize) -> Result<Vec<String>> {
        let mut serials = Vec::new();
        for _ in 0..if self.flaw == Flaw::ShortBatch { count.min(100) } else { count } {
            serials.push(self.generate(module, prefix).await?);
        }
        Ok(serials)
    }

    async fn next_value(&self, _: &str) -> Result<i64> {
        match self.flaw {
            Flaw::ConstantValue => Ok(7),
            Flaw::WrongErrorKind => Err(Error::new(ErrorKind::Unexpected, "no values here")),
            _ => Ok(self.last.fetch_add(1, SeqCst)),
        }
    }
}

async fn check_backend(suite: Suite, flaw: Flaw) -> Result<(), Failures> {
    let shared = Arc::new(AtomicI64::new(0));
    let open = async |_| {
        let last = if flaw == Flaw::ForgetsOnRestart { Arc::default() } else { shared.clone() };
        Ok(Counting { flaw, last, turn: tokio::sync::Semaphore::new(1) })
    };
    suite.check_backend(open).await
}

struct Flawed(Flaw, MemoryStore);

impl Flawed {
    fn key(&self, key: &Key) -> Key {
        match self.0 {
            Flaw::FoldsCase => Key::new(key.kind(), &key.name().to_lowercase(), key.period()),
            Flaw::IgnoresPeriod => Key::new(key.kind(), key.name(), ""),
            _ => key.clone(),
        }
    }
}

#[async_trait]
impl Store for Flawed {
    async fn get(&self, key: &Key) -> Result<Option<Record>> {
        self.1.get(&self.key(key)).await
    }

    async fn compare_and_swap(&self, key: &Key, old: Option<&Record>, new: &Record) -> Result<bool> {
        let (store, key) = (&self.1, &self.key(key));
        let found = store.get(key).await?;
        match self.0 {
            Flaw::SwapNotAtomic if found.as_ref() == old => {
                yield_now().await;
                store.compare_and_swap(key, store.get(key).await?.as_ref(), new).await
            }
            Flaw::ReadsBack => Ok(store.compare_and_swap(key, old, new).await? || found.as_ref() == Some(new)),
            Flaw::ComparesOnlyHigh if found.as_ref().map(|found| found.high) == old.map(|old| old.high) => {
                store.compare_and_swap(key, found.as_ref(), new).await
            }
            Flaw::KeepsDoubles => {
                let rounded = Record::new(new.owner, new.base, new.high as f64 as i64, &new.label);
                store.compare_and_swap(key, old, &rounded).await
            }
            _ => store.compare_and_swap(key, old, new).await,
        }
    }

    async fn raise(&self, key: &Key, number: i64) -> Result<i64> {
        match self.0 {
            Flaw::RaiseDoesNothing => Ok(number),
            _ => self.1.raise(&self.key(key), number).await,
        }
    }

    async fn scan(&self, query: &Query) -> Result<Page> {
        let mut page = self.1.scan(query).await?;
        page.next.take_if(|_| self.0 == Flaw::ScanStopsEarly);
        Ok(page)
    }
}

async fn check_store(flaw: Flaw) -> Result<(), Failures> {
    let server = Mutex::new(HashMap::<String, MemoryStore>::new());
    let open = async |context: Context| {
        let namespace = if flaw == Flaw::IgnoresNamespace { "" } else { context.namespace() };
        Ok(Flawed(flaw, server.lock().unwrap().entry(namespace.to_owned()).or_default().clone()))
    };
    Suite::new().check_store(open).await
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_sound_backend_and_a_sound_store_pass() {
    check_backend(Suite::new(), Flaw::None).await.unwrap();
    check_store(Flaw::None).await.unwrap();
}

#[tokio::test]
async fn a_backend_may_promise_one_handle_only() {
    let failures = check_backend(Suite::new(), Flaw::ForgetsOnRestart).await.unwrap_err();
    assert_eq!(failures.names(), ["handles_repeat_nothing", "a_restart_repeats_nothing"]);
    assert!(failures.to_string().contains("a_restart_repeats_nothing: \"P0\" was given twice"), "{failures}");
    check_backend(Suite::new().single_handle(), Flaw::ForgetsOnRestart).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn broken_backends_fail_by_name() {
    for (flaw, check) in [
        (Flaw::ReadsThenWrites, "serials_are_unique_under_concurrency"),
        (Flaw::WrapsAround, "serials_are_unique"),
        (Flaw::ShortBatch, "batches_are_whole_and_unique"),
        (Flaw::StuckWhenCancelled, "cancelled_calls_repeat_nothing"),
        (Flaw::ConstantValue, "values_are_unique_or_unsupported"),
        (Flaw::WrongErrorKind, "values_are_unique_or_unsupported"),
        (Flaw::PanicsOnText, "any_legal_text_is_accepted"),
    ] {
        let failures = check_backend(Suite::new().timeout(Duration::from_secs(600)), flaw).await.unwrap_err();
        assert!(failures.names().contains(&check), "{flaw:?}: {failures}");
    }
}

#[tokio::test]
async fn broken_stores_fail_by_name() {
    for (flaw, check) in [
        (Flaw::SwapNotAtomic, "racing_swaps_lose_no_update"),
        (Flaw::ReadsBack, "one_of_many_equal_swaps_wins"),
        (Flaw::ComparesOnlyHigh, "swap_compares_every_field"),
        (Flaw::KeepsDoubles, "large_numbers_stay_exact"),
        (Flaw::FoldsCase, "keys_are_compared_exactly"),
        (Flaw::IgnoresPeriod, "a_new_day_starts_again"),
        (Flaw::IgnoresNamespace, "namespaces_keep_records_apart"),
        (Flaw::ScanStopsEarly, "scan_lists_every_match_or_is_unsupported"),
        (Flaw::RaiseDoesNothing, "raise_imports_a_number"),
    ] {
        let failures = check_store(flaw).await.unwrap_err();
        assert!(failures.names().contains(&check), "{flaw:?}: {failures}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_backend_that_never_opens_fails_and_does_not_hang() {
    let failures = Suite::new().check_backend(|_| std::future::pending::<Result<Counting>>()).await.unwrap_err();
    assert!(failures.to_string().contains("serials_are_unique: did not finish"), "{failures}");
}
