//! Gathers the calls that wait at the same time into batches.
//!
//! Nothing waits for a batch to fill. A call leaves at once if there is room for another batch in flight, and
//! otherwise with all that have come by the time there is. A batch is closed before it is sent, so every answer
//! reflects a moment after its call began.

use std::sync::Arc;
use std::time::Instant;

use sequence_core::{Error, Result};
use tokio::sync::mpsc::{self, UnboundedSender};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot};

use crate::common::error;
use crate::tuning::{FULL_BATCHES_FOR_ONE, MAX_BATCH};

/// A request of type `Q` whose caller waits for an `A`.
pub(super) struct Call<Q, A> {
    pub(super) request: Q,
    pub(super) deadline: Instant,
    caller: oneshot::Sender<Result<A>>,
}

impl<Q, A> Call<Q, A> {
    pub(super) fn answer(self, answer: Result<A>) {
        let _ = self.caller.send(answer);
    }
}

/// Its task ends when this is dropped.
pub(super) struct Queue<Q, A>(UnboundedSender<Call<Q, A>>);

impl<Q: Send + 'static, A: Send + 'static> Queue<Q, A> {
    /// `send` answers a batch, which is never empty. The batch counts among those `in_flight` until its permit is
    /// dropped. A call whose deadline passes in the queue gets `late`.
    pub(super) fn start<F: Future<Output = ()> + Send + 'static>(
        in_flight: usize,
        late: Error,
        send: impl Fn(Vec<Call<Q, A>>, OwnedSemaphorePermit) -> F + Send + 'static,
    ) -> Self {
        let (queue, mut waiting) = mpsc::unbounded_channel::<Call<Q, A>>();
        let room = Arc::new(Semaphore::new(in_flight * FULL_BATCHES_FOR_ONE as usize));
        tokio::spawn(async move {
            while let Some(first) = waiting.recv().await {
                let share = if waiting.len() >= MAX_BATCH { 1 } else { FULL_BATCHES_FOR_ONE };
                let Ok(permit) = room.clone().acquire_many_owned(share).await else { return };
                // Tasks that are ready to run may have calls to add.
                tokio::task::yield_now().await;
                let (mut batch, now) = (Vec::new(), Instant::now());
                for call in std::iter::once(first).chain(std::iter::from_fn(|| waiting.try_recv().ok())) {
                    if now >= call.deadline || call.caller.is_closed() {
                        call.answer(Err(late.clone()));
                        continue;
                    }
                    batch.push(call);
                    if batch.len() == MAX_BATCH {
                        break;
                    }
                }
                if !batch.is_empty() {
                    tokio::spawn(send(batch, permit));
                }
            }
        });
        Self(queue)
    }

    /// Dropping the future withdraws a request that has not been sent.
    pub(super) async fn call(&self, request: Q, deadline: Instant) -> Result<A> {
        let (caller, answer) = oneshot::channel();
        let _ = self.0.send(Call { request, deadline, caller });
        answer.await.unwrap_or_else(|_| Err(ended()))
    }
}

pub(super) fn ended() -> Error {
    error!(Closed, "the runtime of this store has ended; open a new one")
}
