//! Without a store, generators with the same ids share one word for as long as the process lives.

use std::sync::{Arc, Mutex, PoisonError};

use sequence_core::Clock;

use crate::Layout;
use crate::terms::Terms;
use crate::word::Word;

/// A layout, with a datacenter and worker in it.
type Ids = (Layout, u32);

static WORDS: Mutex<Vec<(Ids, Clock, Arc<Word>)>> = Mutex::new(Vec::new());

pub(crate) fn word(terms: &Terms, node: u32, clock: &Clock) -> Arc<Word> {
    let layout = terms.layout;
    let ids = (layout, node);
    let mut words = WORDS.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some((.., word)) = words.iter().find(|(other, its_clock, _)| *other == ids && its_clock == clock) {
        return word.clone();
    }
    // The process before this one may have used this very millisecond. A clock that a test
    // sets had no process before, and may never move.
    let used = layout.nearest_tick(clock.now_millis() - i64::from(!clock.is_system()));
    let word = Arc::new(Word::stopped());
    word.start(terms.shape().end_of(used, node), layout.last_tick());
    words.push((ids, clock.clone(), word.clone()));
    word
}
