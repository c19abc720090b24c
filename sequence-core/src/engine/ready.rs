//! The counters that have a batch waiting. Exactly one task is taking from the list whenever it is not empty.

use std::collections::VecDeque;

use super::sync::{Mutex, lock};

pub(super) struct Ready<T>(Mutex<State<T>>);

struct State<T> {
    waiting: VecDeque<T>,
    has_taker: bool,
}

impl<T> Ready<T> {
    pub(super) fn new() -> Self {
        Self(Mutex::new(State { waiting: VecDeque::new(), has_taker: false }))
    }

    /// Says whether the caller must start a task that takes.
    pub(super) fn add(&self, item: T) -> bool {
        let mut state = lock(&self.0);
        state.waiting.push_back(item);
        !std::mem::replace(&mut state.has_taker, true)
    }

    /// Up to `most`, oldest first. After `None`, the task must end.
    pub(super) fn take(&self, most: usize) -> Option<Vec<T>> {
        let mut state = lock(&self.0);
        let count = state.waiting.len().min(most);
        state.has_taker = count > 0;
        state.has_taker.then(|| state.waiting.drain(..count).collect())
    }
}
