//! `keys = java`: counting in the very keys of Java nodes that still run.

use futures_util::future::try_join_all;
use sequence_core::report::Query;
use sequence_core::store::gaps::reply_lost;
use sequence_core::store::{Draw, Entry, Key, Kind, Page, Record};
use sequence_core::{Clock, Context, Date, Reset, Result, Rules, Timestamp};

use super::keys::{self, java_key};
use crate::net::{Checks, decode, unreadable};
use crate::records::Rows;
use crate::scripts::JAVA_TAKE;
use crate::{KeyLayout, RedisConfig, error};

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

pub(crate) struct SharedKeys {
    pub(crate) rows: Rows,
    /// The Java nodes' zone.
    pub(crate) zone: String,
    pub(crate) clock: Clock,
}

impl SharedKeys {
    pub(crate) fn check_rules(&self, rules: &Rules) -> Result<()> {
        let setting = match () {
            () if rules.reset.is_some_and(|reset| reset != Reset::Daily) => "reset",
            () if rules.time_zone.as_deref().is_some_and(|own| !own.eq_ignore_ascii_case(&self.zone)) => "time_zone",
            () if rules.start.is_some() => "start",
            () if rules.prefetch == Some(true) => "prefetch",
            () if rules.max.is_some() => "max",
            () if rules.alphabet.as_deref().is_some_and(|own| !own.eq_ignore_ascii_case("decimal")) => "alphabet",
            () if rules.scramble == Some(true) => "scramble",
            () if rules.day_starts_at.as_deref().is_some_and(|time| time != "00:00") => "day_starts_at",
            () if rules.year_offset.is_some_and(|years| years != 0) => "year_offset",
            () if rules.step.is_some_and(|step| step != 1) => "step",
            () => return Ok(()),
        };
        Err(error!(
            Config,
            "Java nodes would not follow this `{setting}`; remove it, or set sequence.redis.keys = native"
        ))
    }

    /// Serves a draw from the Java key itself.
    pub(crate) async fn serve(&self, draw: &Draw) -> Result<i64> {
        // The key of a serial has the starter's prefix. That of a value could be any application's.
        if !draw.may_adopt && draw.key.kind() != Kind::Serial {
            return Err(error!(
                InvalidInput,
                "{} is not configured, and with sequence.redis.keys = java it would count in a key that could be \
                 another application's; give the name a section under sequence.modules",
                draw.key
            ));
        }
        let mut floor = draw.floor;
        if draw.seen.is_none() {
            // What a run on our own keys has issued.
            floor = floor.max(self.rows.read(&draw.key).await?.row.map_or(-1, |row| row.high));
        }
        let span = draw.span.clone().unwrap_or_default();
        let numbers = [draw.count, floor, draw.seen.unwrap_or(-1), draw.limit];
        match self.take(&draw.key, numbers, span, Some(draw)).await {
            Ok(None) => Err(draw.exhausted()),
            Ok(Some(first)) => Ok(first),
            Err(error) if draw.dated && error.kind() == sequence_core::ErrorKind::ClockSkew => Err(error!(
                Unsupported,
                "Java's keys count only today; set sequence.redis.keys = native to number by date"
            )),
            Err(error) => Err(error),
        }
    }

    /// What [`serve`](Self::serve) would answer.
    pub(crate) async fn peek(&self, draw: &Draw) -> Result<i64> {
        let java = keys::value(&self.rows.router, &java_key(&draw.key).ok_or_else(unreadable)?).await?;
        let own = self.rows.read(&draw.key).await?.row.filter(|_| draw.seen.is_none()).map(|row| row.high);
        draw.plan(Some(&Record::new(0, 0, java.max(own).unwrap_or(-1), ""))).answer
    }

    pub(crate) async fn raise(&self, key: &Key, number: i64) -> Result<i64> {
        let day = key.period().parse::<Date>().ok();
        let start = |day: Date| Some(day.in_tz(&self.zone).ok()?.timestamp().as_millisecond());
        let span = day.and_then(|day| Some(start(day)?..start(day.tomorrow().ok()?)?)).unwrap_or_default();
        self.take(key, [0, number, -1, i64::MAX], span, None).await?.ok_or_else(unreadable)
    }

    /// `numbers` are the count, floor, highest seen and limit. Answers `None` past the limit. With no `draw` it is a raise.
    async fn take(
        &self,
        key: &Key,
        numbers: [i64; 4],
        span: std::ops::Range<i64>,
        draw: Option<&Draw>,
    ) -> Result<Option<i64>> {
        let (name, router) = (java_key(key).ok_or_else(unreadable)?, &self.rows.router);
        let tag = fastrand::u64(..).to_string();
        let request =
            JAVA_TAKE.on(&name).arg(&tag).arg(&numbers).arg(key.kind().as_str()).arg(span.start).arg(span.end);
        let reply: Vec<String> = decode(match draw {
            Some(draw) => router.call_noting_losses(&name, &request, router.deadline(), &|| reply_lost(draw)).await?,
            // A draw waits for no replica, as Java's don't. A raise must last.
            None => router.write(&name, request, &Checks::default()).await?.answer,
        })?;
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

    /// The Java keys of serials, as today's counters.
    pub(crate) async fn scan(&self, query: &Query) -> Result<Page> {
        let router = &self.rows.router;
        let (modules, next) = keys::modules(router, query).await?;
        let now = Timestamp::from_millisecond(self.clock.now_millis()).and_then(|now| now.in_tz(&self.zone));
        let today = &now.map(|now| now.date().to_string()).unwrap_or_default();
        let entry = |module: String| async move {
            let value = keys::value(router, &keys::serial_key(&module)).await;
            value.map(|value| Some(Entry::new(Key::new(Kind::Serial, &module, today), Record::new(0, 0, value?, ""))))
        };
        let mut page = Page::default();
        page.entries = try_join_all(modules.into_iter().map(entry)).await?.into_iter().flatten().collect();
        page.next = next;
        Ok(page)
    }
}
