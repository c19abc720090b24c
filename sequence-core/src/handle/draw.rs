//! The calls that consume numbers.

use std::sync::Arc;

use jiff::civil::Date;

use super::sequence::{Sequence, Source};
use crate::engine::telemetry::counted;
use crate::engine::{Aim, Order};
use crate::error::error;
use crate::format::Spec;
use crate::input::{check_count, check_name, check_serial};
use crate::store::Kind;
use crate::{DailyValue, Result};

impl Sequence {
    /// The module's next serial, such as `GJJ_2026122500000001`.
    ///
    /// Each module has one counter and the prefix is only a label, so give two modules two prefixes.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let sequence = sequence_core::Sequence::from_store(sequence_core::testing::MemoryStore::new(), &Default::default()).await?;
    /// let serial = sequence.generate("APPLY", "GJJ").await?;
    /// assert!(serial.starts_with("GJJ_") && serial.ends_with("00000001"));
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// | Kind | When |
    /// |---|---|
    /// | [`InvalidInput`](crate::ErrorKind::InvalidInput) | The module or prefix is no valid name, or the format can't show it |
    /// | [`Unavailable`](crate::ErrorKind::Unavailable) | The store did not answer within `sequence.timeout`. Try again |
    /// | [`ClockSkew`](crate::ErrorKind::ClockSkew) | This host's clock is too far off |
    /// | [`Exhausted`](crate::ErrorKind::Exhausted) | The period has no number left |
    /// | [`DataLost`](crate::ErrorKind::DataLost) | The store has lost the counter, which needs [`raise`](Self::raise) |
    /// | [`Config`](crate::ErrorKind::Config) | The module is gapless or counts under another rule, or the store is not the pinned one |
    /// | [`Closed`](crate::ErrorKind::Closed) | The handle has been shut down |
    #[inline]
    pub async fn generate(&self, module: &str, prefix: &str) -> Result<String> {
        let mut serial = String::new();
        if self.write_at_once(&mut serial, module, prefix) {
            return counted("generate", 1, Ok(serial));
        }
        counted("generate", 1, self.serial_into(&mut serial, None, module, prefix).await.map(|()| serial))
    }

    /// Like [`generate`](Self::generate), but appends to `out`, which an error leaves as it was.
    /// When a number is at hand and `out` has room, nothing is allocated.
    ///
    /// # Errors
    ///
    /// As [`generate`](Self::generate).
    #[inline]
    pub async fn generate_into(&self, out: &mut String, module: &str, prefix: &str) -> Result<()> {
        if self.write_at_once(out, module, prefix) {
            return counted("generate", 1, Ok(()));
        }
        counted("generate", 1, self.serial_into(out, None, module, prefix).await)
    }

    /// A serial for a document of its own `date`, from the period that holds that date.
    ///
    /// A period from before the store's records begin is refused with
    /// [`DataLost`](crate::ErrorKind::DataLost), until [`raise`](Self::raise) says where it stands.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let sequence = sequence_core::Sequence::from_store(sequence_core::testing::MemoryStore::new(), &Default::default()).await?;
    /// let serial = sequence.generate_on("APPLY", "GJJ", "2099-01-31".parse()?).await?;
    /// assert_eq!(serial, "GJJ_2099013100000001");
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// As [`generate`](Self::generate). [`InvalidInput`](crate::ErrorKind::InvalidInput) for a module that resets
    /// hourly, and [`Unsupported`](crate::ErrorKind::Unsupported) on a backend with no periods.
    pub async fn generate_on(&self, module: &str, prefix: &str, date: Date) -> Result<String> {
        self.serial_on(None, module, prefix, date).await
    }

    /// Up to 1,000,000 serials. On a store they are consecutive and of one period.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let sequence = sequence_core::Sequence::from_store(sequence_core::testing::MemoryStore::new(), &Default::default()).await?;
    /// let serials = sequence.generate_many("APPLY", "GJJ", 500).await?;
    /// assert!(serials[499].ends_with("00000500"));
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// As [`generate`](Self::generate), and [`InvalidInput`](crate::ErrorKind::InvalidInput) if `count` is too large.
    /// An error gives none of them.
    pub async fn generate_many(&self, module: &str, prefix: &str, count: usize) -> Result<Vec<String>> {
        self.serials(None, module, prefix, None, count).await
    }

    /// [`generate_many`](Self::generate_many) for documents of one `date`.
    ///
    /// # Errors
    ///
    /// As [`generate_on`](Self::generate_on) and [`generate_many`](Self::generate_many).
    pub async fn generate_many_on(&self, module: &str, prefix: &str, date: Date, count: usize) -> Result<Vec<String>> {
        self.serials(None, module, prefix, Some(date), count).await
    }

    /// The key's next number. On a store: 0, 1, 2 and so on, never starting again.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let sequence = sequence_core::Sequence::from_store(sequence_core::testing::MemoryStore::new(), &Default::default()).await?;
    /// assert_eq!(sequence.next_value("orders").await?, 0);
    /// assert_eq!(sequence.next_values("orders", 3).await?, [1, 2, 3]);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// As [`generate`](Self::generate), and [`Unsupported`](crate::ErrorKind::Unsupported) on a backend with no plain
    /// values.
    #[inline]
    pub async fn next_value(&self, key: &str) -> Result<i64> {
        // Only a key that passed its check has a block, so the fast path skips the check.
        if let Ok(Source::Store(engine, _)) = self.source()
            && let Some(value) = engine.prefetched_value(key)
        {
            return counted("next_value", 1, Ok(value));
        }
        let value = async {
            check_name("key", key)?;
            match self.source_of(key)? {
                Source::Store(engine, _) => {
                    engine.draw(&Order::of(Kind::Value, key, 1), |aim, first| aim.first_given(first)).await
                }
                Source::Backend(backend) => match backend.try_next_value(key) {
                    Some(value) => Ok(value),
                    None => Box::pin(self.bounded(backend.next_value(key))).await,
                },
            }
        };
        counted("next_value", 1, value.await)
    }

    /// Up to 1,000,000 of the key's next numbers.
    ///
    /// # Errors
    ///
    /// As [`next_value`](Self::next_value), and [`InvalidInput`](crate::ErrorKind::InvalidInput) if `count` is too
    /// large.
    pub async fn next_values(&self, key: &str, count: usize) -> Result<Vec<i64>> {
        let values = async {
            check_name("key", key)?;
            check_count(count)?;
            match self.source_of(key)? {
                _ if count == 0 => Ok(Vec::new()),
                Source::Store(engine, _) => {
                    let order = Order::of(Kind::Value, key, count);
                    engine.draw(&order, |aim, first| aim.numbers(first, order.count).collect()).await
                }
                Source::Backend(backend) => self.batch(count, backend.next_values(key, count)).await,
            }
        };
        counted("next_value", count, values.await)
    }

    /// The key's next number today: 0, 1, 2 and so on, starting again each day.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let sequence = sequence_core::Sequence::from_store(sequence_core::testing::MemoryStore::new(), &Default::default()).await?;
    /// let ticket = sequence.daily_next_value("tickets").await?;
    /// assert_eq!(ticket.value(), 0);
    /// println!("ticket {ticket:03} of {}", ticket.date());
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// As [`generate`](Self::generate), and [`Unsupported`](crate::ErrorKind::Unsupported) on a backend with no daily
    /// values.
    pub async fn daily_next_value(&self, key: &str) -> Result<DailyValue> {
        let value = async {
            check_name("key", key)?;
            match self.source_of(key)? {
                Source::Store(engine, _) => {
                    let value = |aim: &Aim<'_>, first| DailyValue::new(aim.at.date(), aim.first_given(first));
                    engine.draw(&Order::of(Kind::DailyValue, key, 1), value).await
                }
                Source::Backend(backend) => self.bounded(backend.daily_next_value(key)).await,
            }
        };
        counted("daily_next_value", 1, value.await)
    }

    /// Up to 1,000,000 of the key's next numbers today.
    ///
    /// # Errors
    ///
    /// As [`daily_next_value`](Self::daily_next_value), and [`InvalidInput`](crate::ErrorKind::InvalidInput) if
    /// `count` is too large.
    pub async fn daily_next_values(&self, key: &str, count: usize) -> Result<Vec<DailyValue>> {
        let values = async {
            check_name("key", key)?;
            check_count(count)?;
            match self.source_of(key)? {
                _ if count == 0 => Ok(Vec::new()),
                Source::Store(engine, _) => {
                    let order = Order::of(Kind::DailyValue, key, count);
                    let values = |aim: &Aim<'_>, first| {
                        aim.numbers(first, order.count).map(|value| DailyValue::new(aim.at.date(), value)).collect()
                    };
                    engine.draw(&order, values).await
                }
                Source::Backend(backend) => self.batch(count, backend.daily_next_values(key, count)).await,
            }
        };
        counted("daily_next_value", count, values.await)
    }

    /// Appends a serial if a backend has one at hand. It sets up no future, which would take longer.
    #[inline]
    pub(super) fn write_at_once(&self, out: &mut String, module: &str, prefix: &str) -> bool {
        let start = out.len();
        let Ok(Source::Backend(backend)) = self.source_of(module) else { return false };
        let written = check_serial(module, prefix).is_ok() && backend.try_generate_into(out, module, prefix);
        if written {
            tracing::trace!(module, serial = &out[start..], "generated");
        }
        written
    }

    /// One serial of today, under the rules of a `series` or else the module's.
    #[inline]
    pub(super) async fn serial_into(
        &self,
        out: &mut String,
        series: Option<&Arc<Spec>>,
        module: &str,
        prefix: &str,
    ) -> Result<()> {
        let start = out.len();
        check_serial(module, prefix)?;
        match self.source_of(module)? {
            Source::Store(engine, _) => {
                let order = Order { series, prefix, ..Order::of(Kind::Serial, module, 1) };
                engine.draw(&order, |aim, first| aim.write(out, prefix, aim.first_given(first))).await?;
            }
            // Boxed, so that its timer does not swell the future of every other call.
            Source::Backend(backend) => out.push_str(&Box::pin(self.bounded(backend.generate(module, prefix))).await?),
        }
        tracing::trace!(module, serial = &out[start..], "generated");
        Ok(())
    }

    /// One serial of its own `date`.
    pub(super) async fn serial_on(
        &self,
        series: Option<&Arc<Spec>>,
        module: &str,
        prefix: &str,
        date: Date,
    ) -> Result<String> {
        let serial = String::from_iter(self.serials(series, module, prefix, Some(date), 1).await?);
        tracing::trace!(module, serial = serial.as_str(), "generated");
        Ok(serial)
    }

    pub(super) async fn serials(
        &self,
        series: Option<&Arc<Spec>>,
        module: &str,
        prefix: &str,
        date: Option<Date>,
        count: usize,
    ) -> Result<Vec<String>> {
        let serials = async {
            check_serial(module, prefix)?;
            check_count(count)?;
            match (self.source_of(module)?, date) {
                _ if count == 0 => Ok(Vec::new()),
                (Source::Store(engine, _), _) => {
                    let order = Order { series, prefix, date, ..Order::of(Kind::Serial, module, count) };
                    let serials = |aim: &Aim<'_>, first| {
                        aim.numbers(first, order.count).map(|number| aim.serial(prefix, number)).collect()
                    };
                    engine.draw(&order, serials).await
                }
                (Source::Backend(backend), None) => {
                    self.batch(count, backend.generate_many(module, prefix, count)).await
                }
                (Source::Backend(backend), Some(date)) => {
                    self.batch(count, backend.generate_many_on(module, prefix, date, count)).await
                }
            }
        };
        counted("generate", count, serials.await)
    }

    /// A backend's batch, which must be whole.
    pub(super) async fn batch<T>(&self, count: usize, call: impl Future<Output = Result<Vec<T>>>) -> Result<Vec<T>> {
        let batch = self.bounded(call).await?;
        if batch.len() != count {
            let given = batch.len();
            return Err(error!(Unexpected, "the backend gave {given} where {count} were asked for; mend its batches"));
        }
        Ok(batch)
    }
}
