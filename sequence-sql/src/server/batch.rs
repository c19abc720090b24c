//! Sends a batch of calls to the server, and answers each.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Instant;

use sequence_core::store::gaps::reply_lost;
use sequence_core::store::{Key, Record};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::change::{Change, Outcome};
use super::pool::{Answer, Pool};
use super::queue::Call;
use crate::failure::{Attempt, Effect};

type Read = Call<Key, Option<Record>>;
type Write = Call<Arc<Change>, Outcome>;

pub(super) async fn read(pool: Arc<Pool>, calls: Vec<Read>, _in_flight: OwnedSemaphorePermit) {
    let (mut keys, mut index_of) = (Vec::new(), HashMap::with_capacity(calls.len()));
    let mut indexes = Vec::with_capacity(calls.len());
    for call in &calls {
        indexes.push(*index_of.entry(&call.request).or_insert_with(|| {
            keys.push(&call.request);
            keys.len() - 1
        }));
    }
    let found = pool.run(latest_deadline(&calls), &keys, |connection, keys| connection.read(keys)).await;
    for (call, index) in calls.into_iter().zip(indexes) {
        call.answer(match &found {
            Ok(records) => Ok(records.value[index].clone()),
            Err(failure) => Err(failure.error.clone()),
        });
    }
}

/// All who ask at the same time whether the server is ready share one write.
pub(super) async fn probe(pool: Arc<Pool>, row: u64, calls: Vec<Call<(), ()>>, _in_flight: OwnedSemaphorePermit) {
    let probed = pool.run(latest_deadline(&calls), &row, |connection, row| connection.probe(*row)).await;
    let probed = probed.map(drop).map_err(|failure| failure.error);
    calls.into_iter().for_each(|call| call.answer(probed.clone()));
}

/// A batch never waits for a locked row, so that the other rows go on. A lone write does wait, which is quicker and
/// fairer on a counter that many processes share, but only with a permit from `may_wait`.
pub(super) async fn write(
    pool: Arc<Pool>,
    may_wait: Arc<Semaphore>,
    calls: Vec<Write>,
    in_flight: OwnedSemaphorePermit,
) {
    if let [call] = &calls[..]
        && let Ok(_waiting) = may_wait.try_acquire()
    {
        drop(in_flight);
        let sent = pool.run(call.deadline, &*call.request, |connection, change| connection.write_one(change)).await;
        return answer(calls, sent.map(|Answer { value, lost_reply }| Answer { value: vec![value], lost_reply }));
    }

    let mut parts = vec![first_of_each_row(calls)];
    while let Some(mut calls) = parts.pop() {
        let changes: Vec<&Change> = calls.iter().map(|call| &*call.request).collect();
        match pool.run(latest_deadline(&calls), &changes, |connection, changes| connection.write_many(changes)).await {
            // Some locks can't be passed over, such as that of a row not yet committed. Halving finds the row.
            Err(failure) if failure.effect == Effect::LockTimeout && calls.len() > 1 => {
                parts.extend([calls.split_off(calls.len() / 2), calls]);
            }
            sent => answer(calls, sent),
        }
    }
}

/// A statement changes a row only once, so a second write finds its row locked by the first.
fn first_of_each_row(mut calls: Vec<Write>) -> Vec<Write> {
    let mut named = HashSet::with_capacity(calls.len());
    let repeats = calls.extract_if(.., |call| !named.insert(call.request.key().clone()));
    repeats.for_each(|call| call.answer(Ok(Outcome::Locked)));
    calls
}

fn answer(calls: Vec<Write>, sent: Attempt<Answer<Vec<Outcome>>>) {
    for (index, call) in calls.into_iter().enumerate() {
        let may_have_run =
            sent.as_ref().map_or_else(|last| last.effect == Effect::Unknown, |it| it.lost_reply.is_some());
        if let Change::Draw(draw) = &*call.request
            && may_have_run
        {
            reply_lost(draw);
        }
        let answer = match &sent {
            Ok(Answer { value, lost_reply }) => match (&*call.request, value[index], lost_reply) {
                // What stands in the way of this swap may be its own first try. For a draw, that is only a gap.
                (Change::Swap { .. }, Outcome::Refused | Outcome::Locked, Some(error)) => Err(error.clone()),
                (_, outcome, _) => Ok(outcome),
            },
            Err(failure) if failure.effect == Effect::LockTimeout => Ok(Outcome::Locked),
            Err(failure) => Err(failure.error.clone()),
        };
        call.answer(answer);
    }
}

fn latest_deadline<Q, A>(calls: &[Call<Q, A>]) -> Instant {
    calls.iter().map(|call| call.deadline).max().unwrap_or_else(Instant::now)
}
