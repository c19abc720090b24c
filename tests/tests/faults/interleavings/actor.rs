//! A client that makes random calls.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use fastrand::Rng;
use sequence_core::{Context, Open, Result, Sequence, Target};
use sequence_redis::{RedisConfig, RedisStore};
use sequence_tests::load::Tally;

use super::gate::{COUNTER, GatedLedger};

/// What the clients of one run got.
#[derive(Default)]
pub struct Outcome {
    pub tally: Tally,
    /// The highest raise that has returned.
    raised: AtomicI64,
}

pub struct Actor {
    pub url: String,
    pub ledger: Option<GatedLedger>,
    pub random: Rng,
    pub outcome: Arc<Outcome>,
}

impl Actor {
    /// Restarts often, because a client that remembers a number would hide a fault of the protocol.
    pub async fn run(mut self, lives: usize) {
        for _ in 0..lives {
            if let Err(error) = self.live().await {
                self.outcome.tally.record_error(&error);
            }
        }
    }

    async fn live(&mut self) -> Result<()> {
        let sequence = self.open().await?;
        let Outcome { tally, raised } = &*self.outcome;
        for _ in 0..self.random.usize(1..4) {
            let highest = tally.highest().max(raised.load(Ordering::SeqCst));
            if self.random.u8(..6) == 0 {
                let number = (highest + self.random.i64(-20..60)).max(0);
                sequence.raise(Target::value(COUNTER), number).await?;
                raised.fetch_max(number, Ordering::SeqCst);
            } else {
                tally.record(highest, &sequence.next_values(COUNTER, self.random.usize(1..40)).await?);
            }
        }
        Ok(())
    }

    async fn open(&self) -> Result<Sequence> {
        let context = Context::new().with_timeout(Duration::from_secs(60))?;
        let context = context.with_defaults(sequence_core::Rules::new().start(1));
        let config = RedisConfig::new(self.url.as_str());
        let store = match self.ledger.clone() {
            Some(ledger) => RedisStore::with_ledger(config, ledger, &context).await?,
            None => RedisStore::open(config, &context).await?,
        };
        Sequence::from_store(store, &context).await
    }
}
