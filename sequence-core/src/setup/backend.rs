use async_trait::async_trait;
use jiff::civil::Date;

use crate::error::error;
use crate::report::{Finding, Query, Status};
use crate::{DailyValue, Error, Parsed, Result, Target};

/// A source of serials. Only [`generate`](Backend::generate) is required.
///
/// [`Sequence`](crate::Sequence) checks every argument before it gets here, bounds each call
/// by `sequence.timeout`, and refuses calls after shutdown. A call may be dropped half-way.
///
/// # Errors
///
/// A method's error reaches the caller as it is, so choose the [kind](crate::ErrorKind) that says what to do:
/// [`Unavailable`](crate::ErrorKind::Unavailable) for what may pass. A call that you leave out is
/// [`Unsupported`](crate::ErrorKind::Unsupported), but for `health`, `shutdown` and the batches, which repeat the
/// single call.
#[async_trait]
pub trait Backend: Send + Sync + 'static {
    /// A serial that was never given for `module` before.
    async fn generate(&self, module: &str, prefix: &str) -> Result<String>;

    /// `count` serials, at least one.
    async fn generate_many(&self, module: &str, prefix: &str, count: usize) -> Result<Vec<String>> {
        let mut serials = Vec::with_capacity(count);
        for _ in 0..count {
            serials.push(self.generate(module, prefix).await?);
            tokio::task::coop::consume_budget().await;
        }
        Ok(serials)
    }

    /// `count` serials, at least one, from the period that holds `date`.
    async fn generate_many_on(&self, module: &str, prefix: &str, date: Date, count: usize) -> Result<Vec<String>> {
        let _ = (module, prefix, date, count);
        Err(unsupported("number by date"))
    }

    /// Appends a serial to `out` if one is at hand without waiting, and says whether it did.
    /// On `false`, `out` is untouched and [`generate`](Backend::generate) is called.
    fn try_generate_into(&self, out: &mut String, module: &str, prefix: &str) -> bool {
        let _ = (out, module, prefix);
        false
    }

    /// A number that was never given for `key` before.
    async fn next_value(&self, key: &str) -> Result<i64> {
        let _ = key;
        Err(unsupported("give plain values"))
    }

    /// `count` such numbers, at least one.
    async fn next_values(&self, key: &str, count: usize) -> Result<Vec<i64>> {
        let mut values = Vec::with_capacity(count);
        for _ in 0..count {
            values.push(self.next_value(key).await?);
            tokio::task::coop::consume_budget().await;
        }
        Ok(values)
    }

    /// A number, if one is at hand without waiting. On `None`,
    /// [`next_value`](Backend::next_value) is called.
    fn try_next_value(&self, key: &str) -> Option<i64> {
        let _ = key;
        None
    }

    /// A number that was never given for `key` on its date.
    async fn daily_next_value(&self, key: &str) -> Result<DailyValue> {
        let _ = key;
        Err(unsupported("give daily values"))
    }

    /// `count` such numbers, at least one.
    async fn daily_next_values(&self, key: &str, count: usize) -> Result<Vec<DailyValue>> {
        let mut values = Vec::with_capacity(count);
        for _ in 0..count {
            values.push(self.daily_next_value(key).await?);
            tokio::task::coop::consume_budget().await;
        }
        Ok(values)
    }

    /// The serial that [`generate`](Backend::generate) would give now. It writes and reserves nothing.
    async fn peek(&self, module: &str, prefix: &str) -> Result<String> {
        let _ = (module, prefix);
        Err(unsupported("tell its next serial"))
    }

    /// Reads back one of this backend's serials.
    ///
    /// # Errors
    ///
    /// [`InvalidInput`](crate::ErrorKind::InvalidInput) if this backend can't have given it.
    fn parse(&self, module: &str, serial: &str) -> Result<Parsed> {
        let _ = (module, serial);
        Err(unsupported("parse serials"))
    }

    /// Lifts a counter to at least `number`, and answers where it then stands.
    async fn raise(&self, target: &Target, number: i64) -> Result<i64> {
        let _ = (target, number);
        Err(unsupported("raise a counter"))
    }

    /// One page of counters and leases.
    async fn status(&self, query: &Query) -> Result<Status> {
        let _ = query;
        Err(unsupported("list its counters"))
    }

    /// What could make this set-up repeat a number.
    async fn doctor(&self) -> Result<Vec<Finding>> {
        Err(unsupported("examine itself"))
    }

    /// Whether a number could be drawn now, without drawing one.
    async fn health(&self) -> Result<()> {
        Ok(())
    }

    /// Releases what the backend holds. Called at most once.
    async fn shutdown(&self) -> Result<()> {
        Ok(())
    }
}

fn unsupported(what: &str) -> Error {
    error!(Unsupported, "this backend can't {what}; choose another sequence.impl, such as redis, postgres or sqlite")
}
