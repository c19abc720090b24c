//! What [`status`](crate::Sequence::status) and [`doctor`](crate::Sequence::doctor) tell an operator.

use jiff::Timestamp;

use crate::store::{Entry, Kind, Store};
use crate::{Clock, Result};

/// Which records to list.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Query {
    /// Only names that start with this text. It is no pattern.
    pub prefix: String,
    /// Where the page before left off.
    pub cursor: Option<String>,
    /// About how many records a page holds: 1 to 10,000. Default: 100.
    pub limit: usize,
}

impl Default for Query {
    fn default() -> Self {
        Self { prefix: String::new(), cursor: None, limit: 100 }
    }
}

/// One page of counters and leases.
#[derive(Clone, Debug, Default)]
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
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CounterStatus {
    /// Serial, value or daily value.
    pub kind: Kind,
    /// The module or key.
    pub name: String,
    /// Such as `2026-12-25`; empty if it never resets.
    pub period: String,
    /// The last number handed out. With `prefetch`, the last that a process fetched.
    pub last: i64,
    /// The highest number set aside. After a crash the counter goes on above it.
    pub reserved: i64,
    /// `last` as a share of what the configured `{seq:N}` holds; above 1 once it has widened.
    pub width_used: Option<f64>,
    /// Whether draws are refused: data was lost, or the module's reset rule changed.
    pub blocked: bool,
}

/// Who holds one Snowflake worker id.
#[derive(Clone, Debug)]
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

impl Status {
    /// Reads one page from a store. It consumes no number.
    pub async fn read(store: &dyn Store, query: &Query, clock: &Clock) -> Result<Status> {
        let now = store.now_millis().await?.unwrap_or_else(|| clock.now_millis());
        let mut status = Status::default();
        let mut query = query.clone();
        // Records that operators never see may fill a page; don't hand that back as empty.
        for _ in 0..16 {
            let page = store.scan(&query).await?;
            page.entries.into_iter().for_each(|entry| status.add(entry, now));
            query.cursor = page.next;
            if query.cursor.is_none() || status.counters.len() + status.leases.len() > 0 {
                break;
            }
        }
        status.next = query.cursor;
        Ok(status)
    }

    fn add(&mut self, Entry { key, record, last }: Entry, now: i64) {
        let name = key.name().to_owned();
        if key.kind().is_counter() {
            self.counters.push(CounterStatus {
                kind: key.kind(),
                name,
                period: key.period().to_owned(),
                last,
                reserved: record.high,
                width_used: None,
                blocked: record.owner < 0,
            });
        } else if key.kind() == Kind::Lease {
            self.leases.push(LeaseStatus {
                name,
                live: record.owner != 0 && record.high >= now,
                until: Timestamp::from_millisecond(record.high).unwrap_or(Timestamp::MAX),
                holder: record.label,
            });
        }
    }
}

/// What one of `doctor`'s checks found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Finding {
    /// What was checked, such as `persistence`, or the fault considered, such as `failover`.
    pub check: String,
    /// How bad it is.
    pub severity: Severity,
    /// What was found.
    pub message: String,
    /// What to do about it.
    pub fix: Option<String>,
}

/// How bad a [`Finding`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Severity {
    /// All is well, or the fault is survived.
    Ok,
    /// Worth mending, but no number can repeat because of it.
    Warning,
    /// A number can repeat.
    Danger,
}

impl Finding {
    /// A check that passed.
    pub fn ok(check: impl Into<String>, message: impl Into<String>) -> Self {
        Self { check: check.into(), severity: Severity::Ok, message: message.into(), fix: None }
    }

    /// Something to mend that can't repeat a number.
    pub fn warning(check: impl Into<String>, message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, fix: Some(fix.into()), ..Self::ok(check, message) }
    }

    /// Something that can repeat a number.
    pub fn danger(check: impl Into<String>, message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { severity: Severity::Danger, ..Self::warning(check, message, fix) }
    }
}
