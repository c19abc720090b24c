//! `adopt_java`: a counter continues above the Java starter's key.

use std::collections::HashMap;
use std::sync::{Mutex, Once};

use sequence_core::store::{Draw, Identity, Key, Kind};
use sequence_core::{Clock, Error, Result};
use tokio::sync::OnceCell;

use super::keys::{self, Found, IF_UNREADABLE, java_key};
use crate::net::Router;
use crate::records::Records;
use crate::{error, lock, names, tuning};

pub(crate) struct Adopter {
    router: Router,
    records: Records,
    clock: Clock,
    /// Set once the store's identity says that Java counted until now.
    took_over: OnceCell<()>,
    /// The last value of each Java key that was found.
    watched: Mutex<HashMap<Key, i64>>,
    warned_of_denial: Once,
}

impl Adopter {
    pub(crate) fn new(router: Router, records: Records, clock: Clock) -> Self {
        Self {
            router,
            records,
            clock,
            took_over: OnceCell::new(),
            watched: Mutex::default(),
            warned_of_denial: Once::new(),
        }
    }

    /// The last number that Java nodes have issued of the draw's counter, if any.
    pub(crate) async fn issued(&self, draw: &Draw) -> Result<Option<i64>> {
        let Some(name) = self.key_of(draw) else { return Ok(None) };
        let value = match keys::read(&self.router, &name).await? {
            Found::Number(value) => in_decimal(draw, value)?,
            Found::Nothing => return Ok(None),
            Found::Denied => {
                self.warned_of_denial.call_once(|| {
                    tracing::warn!(key = ?name, "a Java key can't be read, so its numbers may repeat; {IF_UNREADABLE}");
                });
                return Ok(None);
            }
        };
        // A serial's key lasts a day, so Java counted until today, whenever we first opened this store.
        if draw.key.kind() == Kind::Serial {
            self.took_over.get_or_try_init(|| Box::pin(Identity::take_over(self.records.store(), &self.clock))).await?;
        }
        if draw.may_adopt {
            self.watch(draw, &name, value);
        }
        Ok(Some(value))
    }

    /// What the Java key of the draw's counter holds now. It records nothing.
    pub(crate) async fn last_today(&self, draw: &Draw) -> Result<Option<i64>> {
        let Some(name) = self.key_of(draw) else { return Ok(None) };
        keys::value(&self.router, &name).await?.map(|value| in_decimal(draw, value)).transpose()
    }

    /// A serial's key has no date, and counts today. Other days are not its business.
    fn key_of(&self, draw: &Draw) -> Option<String> {
        let other_day = draw.dated && draw.span.as_ref().is_some_and(|span| !span.contains(&self.clock.now_millis()));
        java_key(&draw.key).filter(|_| !other_day)
    }

    fn watch(&self, draw: &Draw, name: &str, value: i64) {
        let mut watched = lock(&self.watched);
        if watched.len() >= tuning::WATCHED_JAVA_KEYS {
            watched.clear();
        }
        match watched.insert(draw.key.clone(), value) {
            Some(before) if before == value => {}
            None if draw.seen.is_none() => tracing::info!(counter = %draw.key, value, "continuing above the Java key"),
            before => tracing::error!(
                key = ?name,
                before,
                value,
                "the Java key still moves, so numbers may repeat; stop the Java nodes, or set sequence.redis.keys = java"
            ),
        }
    }

    /// Moves `since` past the days that Java nodes may have numbered for a dated serial.
    pub(crate) async fn may_have_counted_until(&self, draw: &Draw, since: i64, now: i64) -> Result<i64> {
        let (Some(name), Some(span)) = (java_key(&draw.key), &draw.span) else { return Ok(since) };
        let length = span.end - span.start;
        if !(draw.dated && draw.key.kind() == Kind::Serial && length <= 25 * names::HOUR) {
            return Ok(since);
        }
        // On the day of the move, a module's key may have expired before we first looked at it.
        Ok(if keys::value(&self.router, &name).await?.is_some() { now } else { since + length })
    }
}

/// Java's last number, if going on above it keeps clear of what Java has printed. In hex, 101 is 65.
fn in_decimal(draw: &Draw, last: i64) -> Result<i64> {
    if draw.decimal || last == 0 {
        return Ok(last);
    }
    Err(error!(
        Config,
        "the Java starter has numbered {} in decimal, and with another alphabet or scrambling this module could print \
         the same serials; start it on a day on which Java has not counted, or use a new module with another prefix",
        draw.key
    ))
}

/// For a draw that [may not adopt](Draw::may_adopt) a key which is ahead of its counter. To count on below
/// that key could repeat Java's numbers.
pub(crate) fn not_adopted(draw: &Draw) -> Error {
    error!(
        InvalidInput,
        "{} is not configured, so it may not go on from a key that could be the Java starter's or another \
         application's; if Java counted there, give the name a section under sequence.modules, or `raise` the \
         counter to Java's last number; if Java never did, set sequence.redis.adopt_java = false",
        draw.key
    )
}
