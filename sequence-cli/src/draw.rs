//! `generate` and `next`: any count, in batches, in constant memory.

use std::io::{self, Write};
use std::time::{Duration, Instant};

use sequence_core::{DailyValue, Sequence};

use crate::args::{Generate, Next};
use crate::failure::Failure;
use crate::output::Output;
use crate::progress::Progress;

/// Batches start small, because what is left of one is skipped if the reader goes away.
const FIRST_BATCH: u64 = 1_000;
const LARGEST_BATCH: u64 = 32_000;
/// A batch that takes longer does not grow, so that none comes near `sequence.timeout`.
const QUICK: Duration = Duration::from_millis(100);

pub(crate) async fn serials(sequence: &Sequence, what: Generate, out: Output) -> Result<(), Failure> {
    let Generate { module, prefix, count, date, request_id } = what;
    if let Some(id) = request_id {
        return at_once("serials", sequence.generate_many_once(&module, &prefix, &id, date, size(count)).await?, out);
    }
    let draw = async |count| match date {
        Some(date) => sequence.generate_many_on(&module, &prefix, date, count).await,
        None => sequence.generate_many(&module, &prefix, count).await,
    };
    stream("serials", count, draw, out).await
}

pub(crate) async fn values(sequence: &Sequence, what: Next, out: Output) -> Result<(), Failure> {
    let Next { key, daily, count, request_id } = what;
    match (daily, request_id) {
        (true, None) => stream("values", count, async |count| sequence.daily_next_values(&key, count).await, out).await,
        (false, None) => stream("values", count, async |count| sequence.next_values(&key, count).await, out).await,
        (true, Some(id)) => at_once("values", sequence.daily_next_values_once(&key, &id, size(count)).await?, out),
        (false, Some(id)) => at_once("values", sequence.next_values_once(&key, &id, size(count)).await?, out),
    }
}

fn size(count: u64) -> usize {
    count.try_into().unwrap_or(usize::MAX)
}

/// A request id stands for one answer, which is never split.
fn at_once<T: Item>(field: &str, items: Vec<T>, mut out: Output) -> Result<(), Failure> {
    write_items(field, &items, true, &mut out)?;
    if out.is_json() {
        writeln!(out, "]}}")?;
    }
    Ok(out.flush()?)
}

fn write_items<T: Item>(field: &str, items: &[T], are_first: bool, out: &mut Output) -> io::Result<()> {
    if !out.is_json() {
        return items.iter().try_for_each(|item| item.line(out));
    }
    if are_first {
        write!(out, "{{\"{field}\":[")?;
    }
    for (place, item) in items.iter().enumerate() {
        out.write_all(if are_first && place == 0 { b"" } else { b"," })?;
        item.json(out)?;
    }
    Ok(())
}

trait Item {
    fn line(&self, out: &mut Output) -> io::Result<()>;
    fn json(&self, out: &mut Output) -> io::Result<()>;
}

impl Item for String {
    fn line(&self, out: &mut Output) -> io::Result<()> {
        writeln!(out, "{self}")
    }

    fn json(&self, out: &mut Output) -> io::Result<()> {
        Ok(serde_json::to_writer(out, self)?)
    }
}

impl Item for i64 {
    fn line(&self, out: &mut Output) -> io::Result<()> {
        writeln!(out, "{self}")
    }

    /// A string, since JavaScript rounds numbers above 2^53.
    fn json(&self, out: &mut Output) -> io::Result<()> {
        write!(out, "\"{self}\"")
    }
}

impl Item for DailyValue {
    fn line(&self, out: &mut Output) -> io::Result<()> {
        writeln!(out, "{self}")
    }

    fn json(&self, out: &mut Output) -> io::Result<()> {
        Ok(serde_json::to_writer(out, self)?)
    }
}

async fn stream<T: Item>(
    field: &str,
    total: u64,
    draw: impl AsyncFn(usize) -> sequence_core::Result<Vec<T>>,
    mut out: Output,
) -> Result<(), Failure> {
    let mut progress = Progress::new(total);
    let (mut done, mut size) = (0, FIRST_BATCH);
    let outcome: Result<(), Failure> = loop {
        let started = Instant::now();
        let batch = match draw(size.min(total - done) as usize).await {
            Ok(batch) => batch,
            Err(error) if done == 0 => return Err(error.into()),
            Err(error) => break Err(error.context(format_args!("after {done} of {total}")).into()),
        };
        if started.elapsed() < QUICK {
            size = LARGEST_BATCH.min(size * 2);
        }
        write_items(field, &batch, done == 0, &mut out)?;
        done += batch.len() as u64;
        out.flush()?;
        if done >= total {
            break Ok(());
        }
        progress.reach(done);
    };
    // Even after an error: the numbers drawn so far are the caller's, and must be readable.
    let error = outcome.as_ref().err().map(|failure| format!(r#","error":{}"#, failure.to_json())).unwrap_or_default();
    let closed = if out.is_json() { writeln!(out, "]{error}}}").and_then(|()| out.flush()) } else { Ok(()) };
    outcome.and(closed.map_err(Failure::from))
}
