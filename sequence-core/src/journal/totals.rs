//! The sums of a period, made as its lines pass in the order of their numbers. So no page costs more than another.
//!
//! Lines overlap: a void lies within an issue, and a raise may have passed over numbers that were just being issued.
//! Each number counts once: as voided if it is, else as issued, else as skipped.

use super::line::Line;
use super::report::{Event, Totals};

/// The numbers that a counter has passed.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Given {
    /// They are above this…
    pub(crate) floor: i64,
    /// …and up to this. `None` if the store no longer knows.
    pub(crate) last: Option<i64>,
    /// Only every `step`th number from `start` counts.
    pub(crate) start: i64,
    pub(crate) step: i64,
}

impl Given {
    /// Those of a backend with no counters.
    pub(crate) const UNKNOWN: Given = Given { floor: i64::MAX, last: None, start: 0, step: 1 };

    /// How many numbers lie above `after`, up to `last`.
    fn count(&self, after: i64, last: i64) -> i64 {
        let steps = |number| (i128::from(number) - i128::from(self.start)).div_euclid(self.step.into());
        (steps(last) - steps(after)).clamp(0, i64::MAX.into()) as i64
    }

    pub(crate) fn may_hold(&self, number: i64) -> bool {
        self.last.is_none_or(|last| number <= last && self.count(self.floor.max(number - 1), number) == 1)
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Sums {
    /// The highest number of any line so far.
    pub(super) covered: i64,
    /// The highest that is issued or voided.
    pub(super) used: i64,
    pub(super) totals: Totals,
}

impl Sums {
    pub(super) fn new() -> Self {
        Self { covered: -1, used: -1, totals: Totals::default() }
    }

    pub(super) fn add(&mut self, line: &Line, given: &Given) {
        let (Self { covered, used, totals }, before) = (self, line.first.saturating_sub(1));
        let add = |sum: &mut i64, more: i64| *sum = sum.saturating_add(more);
        if line.event.is_act() {
            return;
        }
        add(&mut totals.unrecorded, given.count(given.floor.max(*covered), before));
        add(&mut totals.skipped, given.count(before.max(*covered), line.last));
        *covered = line.last.max(*covered);
        match line.event {
            Event::Issued => add(&mut totals.issued, line.serials.len() as i64),
            Event::Voided => {
                add(&mut totals.voided, 1);
                add(&mut totals.issued, -i64::from(line.first <= *used));
            }
            _ => return,
        }
        add(&mut totals.skipped, -given.count(before.max(*used), line.last));
        *used = line.last.max(*used);
    }

    pub(super) fn finish(self, given: &Given) -> Totals {
        let rest = given.count(given.floor.max(self.covered), given.last.unwrap_or(-1));
        Totals { unrecorded: self.totals.unrecorded.saturating_add(rest), ..self.totals }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_sums_are_those_of_counting_each_number() {
        for seed in 0..2000 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let (start, step, size) = (rng.i64(0..3), rng.i64(1..4), rng.i64(0..30));
            let number = |place: i64| start + place * step;
            let given = Given { floor: start - 1, last: Some(number(size) - 1), start, step };
            let (mut lines, mut states) = (Vec::new(), vec![None; size as usize]);
            for event in [Event::Skipped, Event::Issued, Event::Voided] {
                for _ in 0..rng.usize(..5).min(states.len()) {
                    let first = rng.usize(..states.len());
                    let last = if event == Event::Voided { first } else { rng.usize(first..states.len()) };
                    if event == Event::Skipped || !states[first..=last].contains(&Some(event)) {
                        states[first..=last].fill(Some(event));
                        let serials = vec![String::new(); last - first + 1];
                        let [first, last] = [first, last].map(|place| number(place as i64));
                        lines.push(Line { first, last, serials, ..Line::blank(event) });
                    }
                }
            }
            lines.sort_by_key(|line| (line.first, line.event));
            let mut sums = Sums::new();
            lines.iter().for_each(|line| sums.add(line, &given));
            let [issued, voided, skipped, unrecorded] =
                [Some(Event::Issued), Some(Event::Voided), Some(Event::Skipped), None]
                    .map(|state| states.iter().filter(|it| **it == state).count() as i64);
            assert_eq!(sums.finish(&given), Totals { issued, voided, skipped, unrecorded }, "seed {seed}");
        }
    }
}
