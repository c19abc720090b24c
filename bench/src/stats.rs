/// One figure from each round.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Summary {
    pub median: f64,
    /// Half the range, as a share of the median.
    pub spread: f64,
}

impl Summary {
    pub fn of(mut samples: Vec<f64>) -> Summary {
        let median = percentile(&mut samples, 50);
        Summary { median, spread: (samples[samples.len() - 1] - samples[0]) / 2.0 / median }
    }
}

/// The lowest sample that `percent` of them do not exceed. Sorts the samples.
pub fn percentile(samples: &mut [f64], percent: usize) -> f64 {
    samples.sort_unstable_by(f64::total_cmp);
    samples[(samples.len() * percent).div_ceil(100) - 1]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_come_from_the_samples() {
        assert_eq!(Summary::of(vec![12.0, 7.0, 10.0]), Summary { median: 10.0, spread: 0.25 });
        let mut samples: Vec<_> = (1..=200).rev().map(f64::from).collect();
        assert_eq!([50, 99].map(|percent| percentile(&mut samples, percent)), [100.0, 198.0]);
        assert_eq!(percentile(&mut [3.0], 99), 3.0);
    }
}
