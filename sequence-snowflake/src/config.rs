//! The settings under `sequence.snowflake`, and how their text is read.

use std::fmt;
use std::ops::RangeInclusive;
use std::time::Duration;

use sequence_core::{Date, Timestamp};
use serde::de::{self, Deserialize, Deserializer, Visitor};

use crate::layout::Layout;

/// The settings of a [`Snowflake`](crate::Snowflake). They are checked when it opens.
#[derive(Clone, Debug, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct SnowflakeConfig {
    /// This process's worker id. Unset, it is 0.
    pub worker_id: Option<WorkerId>,
    /// This process's datacenter id. Unset, it is 0, or any if the worker id is not fixed.
    pub datacenter_id: Option<u32>,
    /// The worker ids that may be used, in every datacenter; written `8-31`. Unset, all.
    #[serde(deserialize_with = "worker_range")]
    pub worker_range: Option<RangeInclusive<u32>>,
    /// The name of the registered store where worker ids are claimed.
    pub store: Option<String>,
    /// How long a claim lasts unless it is renewed: 100 milliseconds to 1 hour. Default: 10 seconds.
    #[serde(deserialize_with = "sequence_core::deserialize_duration")]
    pub lease: Duration,
    /// The longest step back of the clock that is ridden out: up to 1 day. Default: 10 seconds.
    #[serde(deserialize_with = "sequence_core::deserialize_duration")]
    pub max_clock_rollback: Duration,
    /// The epoch and bit widths; written `starter`, `twitter`, `discord` or `javascript`.
    #[serde(deserialize_with = "layout")]
    pub layout: Layout,
    /// Replaces the layout's epoch; written in Unix milliseconds, as a date in UTC, or in RFC 3339.
    #[serde(deserialize_with = "epoch")]
    pub epoch: Option<Timestamp>,
    /// Replaces the layout's width of the time.
    pub timestamp_bits: Option<u32>,
    /// Replaces the layout's width of the datacenter id.
    pub datacenter_bits: Option<u32>,
    /// Replaces the layout's width of the worker id.
    pub worker_bits: Option<u32>,
    /// Replaces the layout's width of the sequence number.
    pub sequence_bits: Option<u32>,
    /// Starts each millisecond at a scattered sequence number, so that `id % shards` is even
    /// at low traffic. Default: false.
    pub spread: bool,
}

impl Default for SnowflakeConfig {
    fn default() -> Self {
        Self {
            worker_id: None,
            datacenter_id: None,
            worker_range: None,
            store: None,
            lease: Duration::from_secs(10),
            max_clock_rollback: Duration::from_secs(10),
            layout: Layout::STARTER,
            epoch: None,
            timestamp_bits: None,
            datacenter_bits: None,
            worker_bits: None,
            sequence_bits: None,
            spread: false,
        }
    }
}

/// How a process comes by its worker id.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum WorkerId {
    /// This one. With a store, a second live claimant is refused.
    Fixed(u32),
    /// The lowest that is free in the store.
    Auto,
    /// The highest that is free in the store. It keeps a tool away from the low ids that applications have.
    Highest,
}

impl<'de> Deserialize<'de> for WorkerId {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(Text("a worker id from 0 up, or auto, or highest", |text| {
            match &*text.to_ascii_lowercase() {
                "auto" => Some(WorkerId::Auto),
                "highest" => Some(WorkerId::Highest),
                number => number.parse().ok().map(WorkerId::Fixed),
            }
        }))
    }
}

fn worker_range<'de, D: Deserializer<'de>>(from: D) -> Result<Option<RangeInclusive<u32>>, D::Error> {
    from.deserialize_option(Optional(Text("the first and the last worker id, such as 8-31", |text| {
        let (first, last) = text.split_once('-').or_else(|| text.split_once("..=")).unwrap_or((text, text));
        Some(first.trim().parse().ok()?..=last.trim().parse().ok()?)
    })))
}

fn layout<'de, D: Deserializer<'de>>(from: D) -> Result<Layout, D::Error> {
    from.deserialize_any(Text("starter, twitter, discord or javascript", |text| {
        match text.to_ascii_lowercase().as_str() {
            "starter" => Some(Layout::STARTER),
            "twitter" => Some(Layout::TWITTER),
            "discord" => Some(Layout::DISCORD),
            "javascript" => Some(Layout::JAVASCRIPT),
            _ => None,
        }
    }))
}

fn epoch<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Timestamp>, D::Error> {
    let expected = "Unix milliseconds, a date such as 2024-01-01, or a time such as 2024-01-01T00:00:00+08:00";
    from.deserialize_option(Optional(Text(expected, |text| match text.parse::<i64>() {
        Ok(millis) => Timestamp::from_millisecond(millis).ok(),
        // A time without an offset is refused: it would differ from one node to the next.
        Err(_) if text.len() == "2024-01-01".len() => format!("{}T00:00Z", text.parse::<Date>().ok()?).parse().ok(),
        Err(_) => text.parse().ok(),
    })))
}

/// Reads text, or a number as its text: what is expected, and how to parse it.
struct Text<T>(&'static str, fn(&str) -> Option<T>);

impl<T> Visitor<'_> for Text<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
        (self.1)(text.trim()).ok_or_else(|| E::invalid_value(de::Unexpected::Str(text), &self))
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<T, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<T, E> {
        self.visit_str(&number.to_string())
    }
}

struct Optional<T>(Text<T>);

impl<'de, T> Visitor<'de> for Optional<T> {
    type Value = Option<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.expecting(f)
    }

    fn visit_none<E: de::Error>(self) -> Result<Option<T>, E> {
        Ok(None)
    }

    fn visit_some<D: Deserializer<'de>>(self, from: D) -> Result<Option<T>, D::Error> {
        from.deserialize_any(self.0).map(Some)
    }
}
