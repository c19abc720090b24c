//! The numbers of one width whose every place shows one of the characters that are left for it.

use std::ops::RangeInclusive;

use crate::format::alphabet::Alphabet;
use crate::format::spec::Spec;

#[derive(Clone)]
pub(super) struct Digits<'a> {
    spec: &'a Spec,
    lowest: i64,
    highest: i64,
    /// From the left. Each has a bit for each value of the alphabet.
    places: Vec<u128>,
}

impl<'a> Digits<'a> {
    pub(super) fn new(spec: &'a Spec, numbers: &RangeInclusive<i64>, width: usize) -> Self {
        let alphabet = spec.template.alphabet();
        let capacity = |width: usize| alphabet.capacity(width as u32).unwrap_or(i64::MAX);
        // Only up to its least width is a number padded.
        let narrower = (width > spec.template.least_digits()).then(|| capacity(width - 1));
        let lowest = narrower.map_or(0, |highest| highest.saturating_add(1)).max(*numbers.start());
        let highest = capacity(width).min(*numbers.end());
        let mut digits = Self { spec, lowest, highest, places: vec![(1 << alphabet.radix()) - 1; width] };
        if !spec.template.is_scrambled() {
            // The two ends bound each place, up to the first in which they differ.
            for (place, (low, high)) in digits.values(lowest).into_iter().zip(digits.values(highest)).enumerate() {
                digits.places[place] &= ((2 << high) - 1) & !((1 << low) - 1);
                if low != high {
                    break;
                }
            }
        }
        digits
    }

    pub(super) fn allows(&self, place: usize, c: char) -> bool {
        let value = self.alphabet().characters().iter().position(|own| *own == c);
        value.is_some_and(|value| self.places[place] >> value & 1 == 1)
    }

    pub(super) fn keep(&mut self, place: usize, is_kept: impl Fn(char) -> bool) {
        let kept = self.alphabet().characters().iter().enumerate().filter(|(_, c)| is_kept(**c));
        self.places[place] &= kept.fold(0, |bits, (value, _)| bits | 1 << value);
    }

    /// Narrows both to the numbers that they have in common. `false` if their steps leave none.
    pub(super) fn share_numbers([one, other]: &mut [Self; 2]) -> bool {
        let ends = (one.lowest.max(other.lowest), one.highest.min(other.highest));
        ((one.lowest, one.highest), (other.lowest, other.highest)) = (ends, ends);
        let (mut divisor, mut rest) = (one.spec.step, other.spec.step);
        while rest > 0 {
            (divisor, rest) = (rest, divisor % rest);
        }
        (one.spec.start.unwrap_or(1) - other.spec.start.unwrap_or(1)) % divisor == 0
    }

    /// In rising order. Where they are scrambled, any may show the right characters.
    pub(super) fn numbers(&self) -> impl Iterator<Item = i64> {
        std::iter::successors(self.first_from(self.lowest), |number| self.first_from(number.checked_add(1)?))
    }

    fn first_from(&self, from: i64) -> Option<i64> {
        if from > self.highest || self.places.contains(&0) {
            return None;
        }
        let mut values = self.values(from);
        let wrong = values.iter().zip(&self.places).position(|(value, bits)| bits >> value & 1 == 0);
        let Some(wrong) = wrong.filter(|_| !self.spec.template.is_scrambled()) else { return Some(from) };
        // The last place that can go up does so, and those after it are as low as they may be.
        let higher = |place: usize| self.places[place] & !((2 << values[place]) - 1);
        let (place, bits) = (0..=wrong).rev().map(|place| (place, higher(place))).find(|(_, bits)| *bits != 0)?;
        values.truncate(place);
        values.extend([bits].iter().chain(&self.places[place + 1..]).map(|bits| bits.trailing_zeros()));
        let radix = self.alphabet().radix().into();
        let number = values.into_iter().try_fold(0_i64, |sum, value| sum.checked_mul(radix)?.checked_add(value.into()));
        number.filter(|number| *number <= self.highest)
    }

    /// The value of each place of `number`.
    fn values(&self, mut number: i64) -> Vec<u32> {
        let (radix, mut values) = (i64::from(self.alphabet().radix()), vec![0; self.places.len()]);
        for value in values.iter_mut().rev() {
            (*value, number) = ((number % radix) as u32, number / radix);
        }
        values
    }

    fn alphabet(&self) -> &'a Alphabet {
        self.spec.template.alphabet()
    }
}
