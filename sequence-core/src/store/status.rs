//! One page of counters and leases, as [`status`](crate::Sequence::status) lists them.

use std::time::Instant;

use jiff::Timestamp;
use serde::Serialize;

use crate::store::scan::Query;
use crate::store::{CounterRecord, Entry, Kind, LeaseRecord, Page, Store};
use crate::tuning::TIME_TO_FILL;
use crate::{Clock, Result};

/// One page of counters and leases.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Status {
    /// One for each counter and period.
    pub counters: Vec<CounterStatus>,
    /// One for each Snowflake worker id ever claimed.
    pub leases: Vec<LeaseStatus>,
    /// The [`Query::cursor`] of the next page; `None` on the last.
    pub next: Option<String>,
}

/// Where one counter stands.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct CounterStatus {
    /// Serial, value or daily value.
    pub kind: Kind,
    /// The module or key.
    pub name: String,
    /// Such as `2026-12-25`; empty if it never resets.
    pub period: String,
    /// The last number handed out. With `prefetch`, the last that a process fetched.
    #[serde(serialize_with = "crate::format::as_text::number")]
    pub last: i64,
    /// The highest number set aside. After a crash the counter goes on above it.
    #[serde(serialize_with = "crate::format::as_text::number")]
    pub reserved: i64,
    /// `last` as a share of what the configured `{seq:N}` holds; above 1 once it has widened.
    pub width_used: Option<f64>,
    /// How many numbers remain up to the configured `max`, or to the end of a width that can't grow.
    #[serde(serialize_with = "crate::format::as_text::optional_number")]
    pub left: Option<i64>,
    /// Whether draws are refused: data was lost, or the module's reset rule changed.
    pub blocked: bool,
}

impl CounterStatus {
    /// A counter that is not blocked and has nothing set aside. For a backend's own `status`.
    pub fn new(kind: Kind, name: impl Into<String>, period: impl Into<String>, last: i64) -> Self {
        Self {
            kind,
            name: name.into(),
            period: period.into(),
            last,
            reserved: last,
            width_used: None,
            left: None,
            blocked: false,
        }
    }
}

/// Who holds one Snowflake worker id.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct LeaseStatus {
    /// The worker id, as `<datacenter>.<worker>`.
    pub name: String,
    /// The last process to claim it.
    pub holder: String,
    /// When the lease ends.
    pub until: Timestamp,
    /// Whether it is neither released nor run out.
    pub live: bool,
}

impl LeaseStatus {
    /// A lease from its four fields. For a backend's own `status`.
    pub fn new(name: impl Into<String>, holder: impl Into<String>, until: Timestamp, live: bool) -> Self {
        Self { name: name.into(), holder: holder.into(), until, live }
    }
}

impl Status {
    /// Reads one page from a store. It consumes no number.
    ///
    /// # Errors
    ///
    /// The store's own, such as [`Unsupported`](crate::ErrorKind::Unsupported) if it has no [`scan`](Store::scan).
    pub async fn read(store: &dyn Store, query: &Query, clock: &Clock) -> Result<Status> {
        let now = store.now_millis().await?.unwrap_or_else(|| clock.now_millis());
        let mut status = Status::default();
        let (limit, mut query) = (query.limit, query.clone());
        // A store may have long stretches with nothing to show, so a page may still come out short.
        let started = Instant::now();
        for _ in 0..16 {
            let shown = status.counters.len() + status.leases.len();
            if shown >= limit || started.elapsed() > TIME_TO_FILL {
                break;
            }
            let page = scan_for_rows(store, &mut query, limit - shown).await?;
            page.entries.into_iter().for_each(|entry| status.add(entry, now));
            query.cursor = page.next;
            if query.cursor.is_none() {
                break;
            }
        }
        status.next = query.cursor;
        Ok(status)
    }

    pub(crate) fn add(&mut self, Entry { key, record, last }: Entry, now: i64) {
        let name = key.name().to_owned();
        if key.kind().is_counter() {
            let blocked = !matches!(CounterRecord::read(Some(&record)), CounterRecord::Open { .. });
            let counter = CounterStatus::new(key.kind(), name, key.period(), last);
            self.counters.push(CounterStatus { reserved: record.high, blocked, ..counter });
        } else if key.kind() == Kind::Lease {
            let LeaseRecord { holder, until, released } = LeaseRecord::read(record);
            let live = !released && until >= now;
            let until = Timestamp::from_millisecond(until).unwrap_or(Timestamp::MAX);
            self.leases.push(LeaseStatus::new(name, holder, until, live));
        }
    }
}

/// A page with at most `rows` counters and leases. The rules and notes between them don't count.
async fn scan_for_rows(store: &dyn Store, query: &mut Query, rows: usize) -> Result<Page> {
    let is_row = |entry: &Entry| entry.key.kind().is_counter() || entry.key.kind() == Kind::Lease;
    query.limit = rows.saturating_mul(3).saturating_add(16).min(10_000);
    loop {
        let page = store.scan(query).await?;
        // Only the store can make a cursor, so it is asked again for the part that fits.
        match page.entries.iter().enumerate().filter(|(_, entry)| is_row(entry)).nth(rows) {
            Some((fitting, _)) if fitting < query.limit => query.limit = fitting,
            _ => return Ok(page),
        }
    }
}
