//! The real protocol on a real Redis, one request at a time, in a seeded random order and with faults in between.
//!
//! The seed fixes the calls, the order and the faults. The clients' background work can still shift a run, so a seed
//! that failed may need a few tries. `TEST_SEEDS=100..2000` runs other seeds.

mod actor;
mod gate;

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use fastrand::Rng;
use sequence_core::ErrorKind::Unavailable;
use sequence_core::testing::MemoryStore;
use sequence_tests::{PATIENCE, Port, Redis, Verdict};
use tokio::runtime::{Builder, Runtime};
use tokio::task::JoinHandle;

use self::actor::{Actor, Outcome};
use self::gate::{COUNTER, Gate, GatedLedger, Waiting};
use crate::trial::SetUp;

const CLIENTS: usize = 3;
const LIVES: usize = 6;

#[test]
fn one_primary_with_a_ledger() {
    explore(SetUp::Ledger, &[Redis::start()]);
}

#[test]
fn two_primaries_with_a_ledger() {
    explore(SetUp::Ledger, &[Redis::start(), Redis::start()]);
}

#[test]
fn redis_alone() {
    explore(SetUp::Alone, &[Redis::start()]);
}

fn seeds() -> Range<u64> {
    let Ok(seeds) = std::env::var("TEST_SEEDS") else { return 0..40 };
    let (from, to) = seeds.split_once("..").expect("TEST_SEEDS is a range, such as 100..2000");
    from.parse().unwrap()..to.parse().unwrap()
}

fn explore(set_up: SetUp, servers: &[Redis]) {
    let mut issued = 0;
    for seed in seeds() {
        println!("seed {seed}");
        servers.iter().for_each(|server| server.run(&["FLUSHALL"]));
        let random = Rng::with_seed(seed);
        let outcome = Run { set_up, servers, random, gate: Gate::default(), passed: Vec::new() }.play();
        outcome.tally.assert_unique(&[Unavailable]);
        if servers.len() == 1 {
            outcome.tally.assert_ordered();
        }
        issued += outcome.tally.total();
    }
    assert!(issued > 200 * seeds().count(), "only {issued} numbers were issued");
}

struct Run<'a> {
    set_up: SetUp,
    servers: &'a [Redis],
    random: Rng,
    gate: Gate,
    /// The requests so far, any of which may arrive again.
    passed: Vec<Vec<u8>>,
}

impl Run<'_> {
    fn play(mut self) -> Arc<Outcome> {
        let runtime: Runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let (outcome, ledger) = (Arc::<Outcome>::default(), MemoryStore::new());
        let start = |client| {
            let proxy = self.gate.proxy(client, self.servers[client % self.servers.len()].port());
            let ledger = GatedLedger { client, gate: self.gate.clone(), ledger: ledger.clone() };
            let actor = Actor {
                url: proxy.redis_url(),
                ledger: (self.set_up == SetUp::Ledger).then_some(ledger),
                random: self.random.fork(),
                outcome: outcome.clone(),
            };
            (proxy, runtime.spawn(actor.run(LIVES)))
        };
        let (_proxies, actors): (Vec<_>, Vec<_>) = (0..CLIENTS).map(start).unzip();

        let deadline = Instant::now() + PATIENCE;
        // A stalled client makes one request very late, which an even choice seldom would.
        let mut stalled = 0;
        while !actors.iter().all(JoinHandle::is_finished) {
            assert!(Instant::now() < deadline, "the calls never finished");
            if self.random.u8(..12) == 0 {
                stalled = self.random.usize(..=CLIENTS);
            }
            if let Some(waiting) = self.choose(&actors, stalled) {
                self.strike();
                self.release(waiting);
            }
        }
        actors.into_iter().for_each(|actor| runtime.block_on(actor).unwrap());
        self.gate.0.lock().unwrap().clear();
        outcome
    }

    /// Lets every client reach the gate, then picks one request.
    fn choose(&mut self, actors: &[JoinHandle<()>], stalled: usize) -> Option<Waiting> {
        // A client may be waiting for something else, such as its own background task.
        let limit = Instant::now() + Duration::from_millis(20);
        let mut waiting = loop {
            let waiting = self.gate.0.lock().unwrap();
            let is_settled = |client: usize| actors[client].is_finished() || waiting.iter().any(|w| w.client == client);
            if (0..CLIENTS).all(is_settled) || Instant::now() > limit {
                break waiting;
            }
            drop(waiting);
            std::thread::sleep(Duration::from_micros(50));
        };
        waiting.sort_by_key(|request| (request.client == stalled, request.client));
        let others = waiting.iter().filter(|request| request.client != stalled).count();
        (!waiting.is_empty()).then(|| waiting.remove(self.random.usize(..others.max(1))))
    }

    fn release(&mut self, Waiting { request, verdict, .. }: Waiting) {
        let _ = verdict.send(match self.random.u8(..25) {
            0 => Verdict::LoseReply,
            1 => Verdict::Cut,
            _ => Verdict::Pass,
        });
        if !request.is_empty() {
            self.passed.push(request);
        }
    }

    /// Now and then, a fault that this set-up promises to survive.
    fn strike(&mut self) {
        let server = self.random.choice(self.servers).unwrap();
        let key = format!("sequence:v1:value:{COUNTER}:");
        match (self.random.u8(..60), self.set_up) {
            (0, _) => renew_replication_id(server),
            (1..=4, _) if !self.passed.is_empty() => {
                let _ = server.replay(self.random.choice(&self.passed).unwrap());
            }
            (5, SetUp::Ledger) => server.run(&["FLUSHALL"]),
            (6, SetUp::Ledger) => server.run(&["DEL", &key]),
            // The second primary was a replica of the first a moment ago.
            (7, SetUp::Ledger) => {
                if let [first, second] = self.servers
                    && let Some(copy) = first.query::<Option<Vec<u8>>>(&["DUMP", &key])
                {
                    let restore = redis::cmd("RESTORE").arg(&key).arg(0).arg(copy).arg("REPLACE").clone();
                    restore.exec(&mut second.connect().unwrap()).unwrap();
                }
            }
            _ => {}
        }
    }
}

/// What a restart or a promotion does, with the data kept.
fn renew_replication_id(server: &Redis) {
    let nowhere = Port::reserve();
    server.run(&["REPLICAOF", "127.0.0.1", &nowhere.number().to_string()]);
    server.promote();
}
