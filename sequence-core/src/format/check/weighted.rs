//! A check digit whose modulus and weights the format gives.

use crate::format::alphabet::DIGITS;

#[derive(Clone, Debug)]
pub(in crate::format) struct Weighted {
    modulus: u32,
    /// The first is that of the last digit.
    weights: Vec<u16>,
    /// What a check of ten prints. Modulus 11 alone has it.
    ten: Option<char>,
}

impl Weighted {
    /// Reads `MODULUS:WEIGHTS`, or `11:WEIGHTS:TEN`. An error completes "the format has {weighted:…}; … ".
    pub(super) fn read(options: &str) -> Result<Weighted, &'static str> {
        let mut parts = options.splitn(3, ':');
        let (Some(modulus), Some(weights)) = (parts.next(), parts.next()) else {
            return Err("give a modulus and weights, as in {weighted:10:7,3,1}");
        };
        let Ok(modulus @ 2..=11) = modulus.parse() else {
            return Err("give a modulus from 2 to 11, since the check is one character");
        };
        let weights: Option<Vec<u16>> = weights.split(',').map(|text| text.parse().ok().filter(|n| *n > 0)).collect();
        let weights = weights.ok_or("give weights from 1 to 65535 with only commas between them, as in 7,3,1")?;
        if weights.iter().all(|weight| u32::from(*weight) % modulus == 0) {
            return Err("give a weight that is no multiple of the modulus, or the check is always 0");
        }
        let ten = match (modulus, parts.next().map(str::parse::<char>)) {
            (11, Some(Ok(ten))) if !ten.is_whitespace() => Some(ten),
            (11, _) => return Err("the check can be ten, so give one character for that, as in {weighted:11:2,3,4:X}"),
            (_, Some(_)) => return Err("remove the character for ten, which only modulus 11 has"),
            (_, None) => None,
        };
        Ok(Weighted { modulus, weights, ten })
    }

    pub(super) fn characters(&self) -> String {
        DIGITS.chars().chain(self.ten.filter(|ten| !ten.is_ascii_digit())).collect()
    }

    pub(super) fn value(&self, digits: impl DoubleEndedIterator<Item = u32>) -> u32 {
        let products = digits.rev().zip(self.weights.iter().cycle()).map(|(digit, weight)| digit * u32::from(*weight));
        (self.modulus - products.fold(0, |rest, product| (rest + product) % self.modulus)) % self.modulus
    }

    pub(super) fn character(&self, value: u64) -> Option<char> {
        char::from_digit(value as u32, 10).or(self.ten)
    }
}
