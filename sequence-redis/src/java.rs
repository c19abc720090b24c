//! The Java starter's keys: continuing above them, and sharing them.

use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use futures_util::future::try_join_all;
use sequence_core::report::Query;
use sequence_core::store::{Draw, Entry, Identity, Key, Kind, Page, Record};
use sequence_core::{Context, Reset, Result, Rules, Store};

use crate::net::{Fault, Request, decode, unreadable};
use crate::scripts::JAVA_TAKE;
use crate::store::Shared;
use crate::{KeyLayout, RedisConfig, error, lock, names, scan};

const SERIAL_PREFIX: &str = "KEY:JAVACOO-APPLICATION:";
/// How many Java keys a process watches for movement.
const MAX_WATCHED: usize = 10_000;

/// The last value of each Java key that was found.
pub(crate) type Watched = Mutex<HashMap<Key, i64>>;

fn java_key(key: &Key) -> Option<String> {
    match key.kind() {
        Kind::Serial => Some(format!("{SERIAL_PREFIX}{}", key.name())),
        Kind::Value => Some(key.name().to_owned()),
        Kind::DailyValue => Some(format!("{}:{}", key.period().replace('-', ""), key.name())),
        _ => None,
    }
}

/// Refuses the settings that `keys = java` can't honour.
pub(crate) fn check_config(config: &RedisConfig, has_ledger: bool, context: &Context) -> Result<()> {
    let (what, way_out) = match () {
        () if config.keys != KeyLayout::Java => return Ok(()),
        () if context.time_zone().is_none() => ("needs the Java nodes' zone", "set sequence.time_zone"),
        () if has_ledger => ("can't use a ledger, as Java nodes don't", "remove sequence.redis.ledger"),
        () if config.min_replicas > 0 => {
            ("waits for no replica, as Java nodes don't", "remove sequence.redis.min_replicas")
        }
        () => return Ok(()),
    };
    Err(error!(Config, "sequence.redis.keys = java {what}; {way_out}"))
}

pub(crate) fn check_rules(rules: &Rules, zone: &str) -> Result<()> {
    let setting = match () {
        () if rules.reset.is_some_and(|reset| reset != Reset::Daily) => "reset",
        () if rules.time_zone.as_deref().is_some_and(|own| !own.eq_ignore_ascii_case(zone)) => "time_zone",
        () if rules.start.is_some() => "start",
        () if rules.prefetch == Some(true) => "prefetch",
        () => return Ok(()),
    };
    Err(error!(Config, "Java nodes would not follow this `{setting}`; remove it, or set sequence.redis.keys = native"))
}

impl Shared {
    /// The number in a Java key. A key that holds anything else, or that we may not read, has none.
    async fn java_value(&self, name: &str) -> Result<Option<i64>> {
        let router = &self.rows.router;
        match router.call(name, &Request::new("GET").arg(name), router.deadline()).await {
            Err(Fault::Foreign(_) | Fault::Denied(_)) => Ok(None),
            reply => Ok(decode::<Option<i64>>(reply?).ok().flatten().filter(|value| *value >= 0)),
        }
    }

    /// Lifts the draw's floor to what Java nodes have issued.
    pub(crate) async fn adopt_java(&self, draw: &mut Draw) -> Result<()> {
        // A serial's key has no date, and counts today. Other days are not its business.
        let other_day = draw.dated && draw.span.as_ref().is_some_and(|span| !span.contains(&self.clock.now_millis()));
        let Some(name) = java_key(&draw.key).filter(|_| self.adopts_java && !other_day) else { return Ok(()) };
        let Some(value) = self.java_value(&name).await? else { return Ok(()) };
        draw.floor = draw.floor.max(value);
        // A serial's key lasts a day, so Java counted until today, whenever we first opened this store.
        if draw.key.kind() == Kind::Serial && !self.met_java.load(Relaxed) {
            Identity::take_over(self.records(), &self.clock).await?;
            self.met_java.store(true, Relaxed);
        }
        let mut watched = lock(&self.watched);
        if watched.len() >= MAX_WATCHED {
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
        Ok(())
    }

    /// Moves `since` past the days that Java nodes may have numbered for a dated serial.
    pub(crate) async fn java_may_have_counted_until(&self, draw: &Draw, since: i64, now: i64) -> Result<i64> {
        let (Some(name), Some(span)) = (java_key(&draw.key), &draw.span) else { return Ok(since) };
        let length = span.end - span.start;
        if !(self.adopts_java && draw.dated && draw.key.kind() == Kind::Serial && length <= 25 * names::HOUR) {
            return Ok(since);
        }
        // On the day of the move, a module's key may have expired before we first looked at it.
        Ok(if self.java_value(&name).await?.is_some() { now } else { since + length })
    }

    /// Serves a draw from the Java key itself.
    pub(crate) async fn serve_java(&self, draw: &Draw) -> Result<i64> {
        let mut floor = draw.floor;
        if draw.seen.is_none() {
            // What a run on our own keys has issued.
            floor = floor.max(self.rows.get(&draw.key).await?.map_or(-1, |row| row.high));
        }
        let span = draw.span.clone().unwrap_or_default();
        let numbers = [draw.count, floor, draw.seen.unwrap_or(-1), draw.limit];
        match self.java_take(&draw.key, numbers, span).await {
            Ok(None) => Err(draw.exhausted()),
            Ok(Some(first)) => Ok(first),
            Err(error) if draw.dated && error.kind() == sequence_core::ErrorKind::ClockSkew => Err(error!(
                Unsupported,
                "Java's keys count only today; set sequence.redis.keys = native to number by date"
            )),
            Err(error) => Err(error),
        }
    }

    pub(crate) async fn raise_java(&self, key: &Key, number: i64, zone: &str) -> Result<i64> {
        let day = key.period().parse::<sequence_core::Date>().ok();
        let start = |day: sequence_core::Date| Some(day.in_tz(zone).ok()?.timestamp().as_millisecond());
        let span = day.and_then(|day| Some(start(day)?..start(day.tomorrow().ok()?)?)).unwrap_or_default();
        self.java_take(key, [0, number, -1, i64::MAX], span).await?.ok_or_else(unreadable)
    }

    /// `numbers` are the count, floor, highest seen and limit. Answers `None` past the limit.
    async fn java_take(&self, key: &Key, numbers: [i64; 4], span: std::ops::Range<i64>) -> Result<Option<i64>> {
        let (name, router) = (java_key(key).ok_or_else(unreadable)?, &self.rows.router);
        let tag = fastrand::u64(..).to_string();
        let request =
            JAVA_TAKE.on(&name).arg(&tag).arg(&numbers).arg(key.kind().as_str()).arg(span.start).arg(span.end);
        let reply: Vec<String> = decode(router.call(&name, &request, router.deadline()).await?)?;
        let reply: Vec<&str> = reply.iter().map(String::as_str).collect();
        let number = |text: &str| text.parse::<i64>().map_err(|_| unreadable());
        match reply.strip_prefix(&[&*tag]).ok_or_else(unreadable)? {
            ["served", first] => number(first).map(Some),
            ["exhausted"] => Ok(None),
            ["foreign"] => {
                Err(error!(Config, "the Redis key {name:?} holds something other than a counter; use another name"))
            }
            ["lost"] => Err(error!(
                DataLost,
                "the Java key {name:?} has fallen below {}, which is in use; stop the Java nodes, find the highest \
                 number issued and pass it to `raise`",
                numbers[2]
            )),
            ["skew", now] => Err(error!(
                ClockSkew,
                "Redis's clock is {} ms outside the day of {key}, and Java's key follows Redis's clock; try again, or correct the clocks",
                (span.start - number(now)?).max(number(now)? - span.end + 1)
            )),
            ["zone", apart] => Err(error!(
                Config,
                "the Java key {name:?} expires {} minutes from our midnight; set sequence.time_zone to the Java nodes' zone",
                (number(apart)? + 30_000) / 60_000
            )),
            _ => Err(unreadable()),
        }
    }

    /// The Java serial keys. Those of values can't be told from any other key.
    pub(crate) async fn scan_java(&self, query: &Query) -> Result<Page> {
        let pattern = format!("{SERIAL_PREFIX}{}*", names::literal(&query.prefix));
        let (names, next) = scan::page(&self.rows.router, &pattern, query).await?;
        let values = try_join_all(names.iter().map(|name| self.java_value(name))).await?;
        let today = self.java_zone.as_deref().and_then(|zone| {
            Some(
                sequence_core::Timestamp::from_millisecond(self.clock.now_millis())
                    .ok()?
                    .in_tz(zone)
                    .ok()?
                    .date()
                    .to_string(),
            )
        });
        let entry = |(name, value): (&String, Option<i64>)| {
            let key = Key::new(Kind::Serial, name.strip_prefix(SERIAL_PREFIX)?, today.as_deref().unwrap_or_default());
            Some(Entry::new(key, Record::new(0, 0, value?, "")))
        };
        let mut page = Page::default();
        page.entries = names.iter().zip(values).filter_map(entry).collect();
        page.next = next;
        Ok(page)
    }

    /// The Java keys that change within `pause`: every serial's, and those of our own values.
    pub(crate) async fn moving_java_keys(&self, pause: Duration) -> Result<Vec<String>> {
        let mut query = Query::default();
        query.limit = 1000;
        let mut keys = self.scan_java(&query).await?.entries;
        if let Ok(own) = self.records().scan(&query).await {
            keys.extend(own.entries);
        }
        let mut names: Vec<_> = keys.iter().filter_map(|entry| java_key(&entry.key)).collect();
        names.sort();
        names.dedup();
        let look = || try_join_all(names.iter().map(|name| self.java_value(name)));
        let before = look().await?;
        if before.iter().all(Option::is_none) {
            return Ok(Vec::new());
        }
        tokio::time::sleep(pause).await;
        let moved = names.iter().zip(before).zip(look().await?).filter(|((_, before), after)| after > before);
        Ok(moved.map(|((name, _), _)| name.clone()).collect())
    }
}
