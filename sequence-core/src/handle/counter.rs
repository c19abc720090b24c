use std::fmt;
use std::sync::Arc;

use super::sequence::{Sequence, Source};
use crate::Result;
use crate::engine::telemetry::counted;
use crate::engine::{CounterState, Order, is_plain_value};
use crate::input::check_name;
use crate::store::Kind;

/// [`Sequence::next_value`] for one key, without looking the key up each time.
#[derive(Clone)]
pub struct Counter {
    sequence: Sequence,
    pub(super) key: Arc<str>,
    /// Holding it keeps it in the engine's table. `None` where the name alone does not find the counter.
    state: Option<Arc<CounterState>>,
}

impl Sequence {
    /// A handle on the counter behind [`next_value(key)`](Self::next_value). It asks no store.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let sequence = sequence_core::Sequence::from_store(sequence_core::testing::MemoryStore::new(), &Default::default()).await?;
    /// let orders = sequence.counter("orders")?;
    /// assert_eq!([orders.next_value().await?, sequence.next_value("orders").await?], [0, 1]);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`InvalidInput`](crate::ErrorKind::InvalidInput) if `key` is no valid name, or is unknown and
    /// `sequence.unknown_modules` is `refuse`. [`Closed`](crate::ErrorKind::Closed) after a shutdown.
    pub fn counter(&self, key: &str) -> Result<Counter> {
        check_name("key", key)?;
        let state = match self.source()? {
            // Only a draw can tell whether the key is defined.
            Source::Store(engine, _) if !engine.follower.has_definitions() => {
                let (order, now) = (Order::of(Kind::Value, key, 1), engine.clock.now_millis());
                let aim = order.aim_at_counter(engine.follows(&order, None)?, &engine.specs.zone, now)?;
                is_plain_value(&aim).then(|| engine.counter(&aim))
            }
            _ => None,
        };
        Ok(Counter { sequence: self.clone(), key: key.into(), state })
    }
}

impl Counter {
    /// The next number. When one is at hand, nothing is allocated or locked.
    ///
    /// # Errors
    ///
    /// As [`Sequence::next_value`].
    #[inline]
    pub async fn next_value(&self) -> Result<i64> {
        let at_hand = match (self.sequence.source_of(&self.key), &self.state) {
            (Ok(Source::Store(engine, _)), Some(state)) => engine.prefetched_from(state),
            (Ok(Source::Backend(backend)), None) => backend.try_next_value(&self.key),
            _ => None,
        };
        match at_hand {
            Some(value) => counted("next_value", 1, Ok(value)),
            None => Box::pin(self.sequence.next_value(&self.key)).await,
        }
    }
}

impl fmt::Debug for Counter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Counter").field("key", &self.key).finish_non_exhaustive()
    }
}
