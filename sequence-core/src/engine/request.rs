//! Asks the store for the numbers of batches, and checks what it answers.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join;
use futures_util::{Stream, stream};

use super::batch::{Answer, Ask, Batch};
use super::counter::{CounterState, Expected};
use super::telemetry;
use crate::setup::modules::Configured;
use crate::store::{Answers, Draw, Reply};
use crate::{Error, ErrorKind, Result, Store, deadline};

/// A batch that has left its counter's queue.
pub(super) struct Job {
    pub(super) counter: Arc<CounterState>,
    pub(super) batch: Batch,
}

/// The store, how long a call to it may take, and the names that it may trust.
pub(super) struct Requests {
    pub(super) store: Arc<dyn Store>,
    pub(super) timeout: Duration,
    pub(super) configured: Arc<Configured>,
}

impl Requests {
    /// One request for all of `jobs`. Gives the call, and each job with its answer as soon as the store has it.
    pub(super) fn draw_all<'a>(
        &self,
        jobs: &[&'a Job],
    ) -> (impl Future<Output = ()>, impl Stream<Item = (&'a Job, Result<i64>)> + Unpin) {
        let (mut answers, replies) = Answers::expect(jobs.len());
        let draws: Vec<_> = jobs.iter().map(|job| self.draw_of(job, job.batch.ask)).zip(replies).collect();
        let expected: Vec<_> = draws.iter().map(|(draw, _)| Expected::of(draw)).collect();
        let answers = stream::poll_fn(move |task| {
            answers.poll_next(task).map(|answer| {
                let (index, first) = answer?;
                Some((jobs[index], first.and_then(|first| jobs[index].counter.accept(expected[index], first))))
            })
        });
        (telemetry::timed(self.store.reserve(draws)), answers)
    }

    /// One request for `ask`, which is a part of `job`.
    async fn draw(&self, job: &Job, ask: Ask) -> Result<i64> {
        if !job.batch.is_awaited() {
            return Err(deadline::missed(self.timeout));
        }
        let (draw, (reply, first)) = (self.draw_of(job, ask), Reply::channel());
        let expected = Expected::of(&draw);
        let ((), first) = join(telemetry::timed(self.store.reserve(vec![(draw, reply)])), first).await;
        job.counter.accept(expected, first?)
    }

    /// The counter has refused the whole batch for want of numbers. Draws in ever smaller parts, so
    /// that the callers get every one that is left, in the order in which they came.
    pub(super) async fn share_what_is_left(&self, job: &Job, mut refusal: Error) -> Answer {
        let (counts, mut firsts) = (job.batch.counts(), Vec::new());
        // A counter never goes down, so what it refused once it refuses again.
        let mut too_many = job.batch.ask.count;
        while let Some(&next) = counts.get(firsts.len()) {
            if next >= too_many {
                firsts.push(Err(refusal.clone()));
                continue;
            }
            let part = leading(&counts[firsts.len()..], next.max(too_many / 2));
            let count = part.iter().sum();
            match self.draw(job, Ask { count, ..job.batch.ask }).await {
                Ok(first) => firsts.extend((0..part.len()).map(|place| Ok(first + part[..place].iter().sum::<i64>()))),
                Err(error) if error.kind() == ErrorKind::Exhausted => (too_many, refusal) = (count, error),
                Err(error) => (too_many, refusal) = (0, error),
            }
        }
        Answer::Each(firsts)
    }

    pub(super) fn draw_of(&self, job: &Job, ask: Ask) -> Draw {
        job.counter.draw(ask, job.batch.deadline, self.timeout, &self.configured)
    }
}

/// The first of `counts`, as many as add up to `most` or less.
fn leading(counts: &[i64], most: i64) -> &[i64] {
    let mut sum = 0;
    let over = counts.iter().position(|count| {
        sum += count;
        sum > most
    });
    &counts[..over.unwrap_or(counts.len())]
}
