//! How many rows of an import go to the store at once: as many as it takes well within `sequence.timeout`.

use std::sync::atomic::AtomicUsize;
use std::time::Duration;

use crate::tuning::{SMALLEST_WAVE, WAVE};

/// The size of the next wave of each pass, since writing is slower than reading.
#[derive(Debug)]
pub(super) struct WaveSizes(pub(super) [AtomicUsize; 3]);

impl Default for WaveSizes {
    fn default() -> Self {
        Self([SMALLEST_WAVE; 3].map(AtomicUsize::new))
    }
}

/// After a wave that had room for `size` rows, and held `rows`.
pub(super) fn next_size(size: usize, rows: usize, took: Duration, timeout: Duration) -> usize {
    let next = match took {
        _ if took > timeout / 3 * 2 => rows / 2,
        _ if took < timeout / 3 => size.max(rows * 2),
        _ => size,
    };
    next.clamp(SMALLEST_WAVE, WAVE)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waves_grow_only_while_full_ones_are_quick() {
        let next = |size, rows, seconds| next_size(size, rows, Duration::from_secs(seconds), Duration::from_secs(6));
        assert_eq!([next(1024, 1024, 1), next(1024, 10, 1), next(1024, 1024, 3)], [2048, 1024, 1024]);
        assert_eq!([next(1024, 1024, 5), next(SMALLEST_WAVE, 1, 5), next(WAVE, WAVE, 0)], [512, SMALLEST_WAVE, WAVE]);
    }
}
