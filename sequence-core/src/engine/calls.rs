//! How many calls are in flight. It chooses between the two ways to draw, and no guarantee rests on it.

use super::sync::atomic::AtomicUsize;
use super::sync::atomic::Ordering::Relaxed;

#[derive(Debug, Default)]
pub(super) struct Calls(AtomicUsize);

/// A call that is in flight until this is dropped.
#[derive(Debug)]
pub(super) struct Call<'a> {
    calls: &'a Calls,
    /// How many were in flight when it began.
    pub(super) others: usize,
}

impl Calls {
    #[inline]
    pub(super) fn begin(&self) -> Call<'_> {
        Call { calls: self, others: self.0.fetch_add(1, Relaxed) }
    }
}

impl Drop for Call<'_> {
    #[inline]
    fn drop(&mut self) {
        self.calls.0.fetch_sub(1, Relaxed);
    }
}
