//! Stops each request about the counter, to Redis or to the ledger, until the scheduler lets it go.

use std::sync::{Arc, Mutex};

use sequence_core::store::{Key, Record};
use sequence_core::testing::MemoryStore;
use sequence_core::{Error, ErrorKind, Result, Store, async_trait};
use sequence_tests::{Direction, Proxy, Verdict};
use tokio::sync::oneshot;

pub const COUNTER: &str = "orders";

/// A request that waits at the gate.
pub struct Waiting {
    pub client: usize,
    /// Empty for a call on the ledger.
    pub request: Vec<u8>,
    pub verdict: oneshot::Sender<Verdict>,
}

#[derive(Clone, Default)]
pub struct Gate(pub Arc<Mutex<Vec<Waiting>>>);

impl Gate {
    /// A way to the Redis on `port` for one client.
    pub fn proxy(&self, client: usize, port: u16) -> Proxy {
        let (proxy, gate) = (Proxy::start(port), self.clone());
        let needle = format!(":value:{COUNTER}:");
        proxy.intercept(move |direction, bytes| {
            if direction == Direction::Reply || !String::from_utf8_lossy(bytes).contains(&needle) {
                return Verdict::Pass;
            }
            gate.wait(client, bytes.to_vec()).blocking_recv().unwrap_or(Verdict::Cut)
        });
        proxy
    }

    fn wait(&self, client: usize, request: Vec<u8>) -> oneshot::Receiver<Verdict> {
        let (verdict, decided) = oneshot::channel();
        self.0.lock().unwrap().push(Waiting { client, request, verdict });
        decided
    }
}

/// One client's way to the shared ledger.
#[derive(Clone)]
pub struct GatedLedger {
    pub client: usize,
    pub gate: Gate,
    pub ledger: MemoryStore,
}

impl GatedLedger {
    async fn call<T>(&self, key: &Key, call: impl Future<Output = Result<T>>) -> Result<T> {
        if key.name() != COUNTER {
            return call.await;
        }
        match self.gate.wait(self.client, Vec::new()).await {
            Ok(Verdict::Pass) => return call.await,
            Ok(Verdict::LoseReply) => drop(call.await),
            _ => {}
        }
        Err(Error::new(ErrorKind::Unavailable, "the ledger did not answer"))
    }
}

#[async_trait]
impl Store for GatedLedger {
    async fn get(&self, key: &Key) -> Result<Option<Record>> {
        self.call(key, self.ledger.get(key)).await
    }

    async fn compare_and_swap(&self, key: &Key, old: Option<&Record>, new: &Record) -> Result<bool> {
        self.call(key, self.ledger.compare_and_swap(key, old, new)).await
    }

    async fn scan(&self, query: &sequence_core::report::Query) -> Result<sequence_core::store::Page> {
        self.ledger.scan(query).await
    }
}
