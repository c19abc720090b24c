//! Each check field, and its arithmetic.

use super::custom::{self, Custom};
use super::standard::{self, Standard};
use super::weighted::Weighted;
use crate::format::alphabet::{Alphabet, DIGITS};

const BUILT_IN: [CheckField; 6] =
    [CheckField::Luhn, CheckField::Mod97, CheckField::Rf, CheckField::Belgian, CheckField::Swiss, CheckField::Gs1];

#[derive(Clone, Debug)]
pub(in crate::format) enum CheckField {
    Luhn,
    Mod97,
    /// ISO 11649. It alone covers the text after it.
    Rf,
    Belgian,
    Swiss,
    Gs1,
    Weighted(Box<Weighted>),
    /// Luhn mod N, in the module's alphabet.
    LuhnN(Box<Alphabet>),
    Custom(Box<Custom>),
}

impl CheckField {
    pub(in crate::format) fn built_in(name: &str) -> Option<CheckField> {
        BUILT_IN.into_iter().find(|field| field.name() == name)
    }

    /// An error completes "the format has {weighted:…}; … ".
    pub(in crate::format) fn weighted(options: &str) -> Result<CheckField, &'static str> {
        Ok(CheckField::Weighted(Box::new(Weighted::read(options)?)))
    }

    /// An error completes "the format has {name}, … ".
    pub(in crate::format) fn registered(name: &str) -> Result<Option<CheckField>, String> {
        Ok(custom::find(name)?.map(|custom| CheckField::Custom(Box::new(custom))))
    }

    pub(in crate::format) fn names() -> impl Iterator<Item = &'static str> {
        BUILT_IN.into_iter().map(|field| field.name()).chain(["weighted", "luhn_n"]).chain(custom::names())
    }

    pub(in crate::format) fn name(&self) -> &'static str {
        match self {
            CheckField::Luhn => "luhn",
            CheckField::Mod97 => "mod97",
            CheckField::Rf => "rf",
            CheckField::Belgian => "belgian",
            CheckField::Swiss => "swiss",
            CheckField::Gs1 => "gs1",
            CheckField::Weighted(_) => "weighted",
            CheckField::LuhnN(_) => "luhn_n",
            CheckField::Custom(custom) => custom.name,
        }
    }

    pub(in crate::format) fn width(&self) -> usize {
        match self {
            CheckField::Luhn | CheckField::Swiss | CheckField::Gs1 | CheckField::Weighted(_) | CheckField::LuhnN(_) => {
                1
            }
            CheckField::Mod97 | CheckField::Rf | CheckField::Belgian => 2,
            CheckField::Custom(custom) => custom.width,
        }
    }

    pub(in crate::format) fn noun(&self) -> &'static str {
        match self.width() {
            1 => "check digit",
            2 => "check digit pair",
            _ => "check field",
        }
    }

    /// The characters that it can print, and those that may be typed for them.
    pub(in crate::format) fn characters(&self) -> String {
        match self {
            CheckField::Custom(custom) => custom.alphabet.characters().iter().collect(),
            CheckField::Weighted(weighted) => weighted.characters(),
            CheckField::LuhnN(alphabet) => alphabet.typeable(),
            _ => DIGITS.to_owned(),
        }
    }

    /// What people put between the characters of a reference that has this field.
    pub(in crate::format) fn separators(&self) -> &'static str {
        match self {
            CheckField::Belgian => " \u{a0}\u{202f}/+*",
            CheckField::Rf | CheckField::Swiss | CheckField::Gs1 | CheckField::Weighted(_) => " \u{a0}\u{202f}",
            _ => "",
        }
    }

    pub(in crate::format) fn standard(&self) -> Option<&'static Standard> {
        match self {
            CheckField::Rf => Some(&standard::RF),
            CheckField::Belgian => Some(&standard::BELGIAN),
            CheckField::Swiss => Some(&standard::SWISS),
            CheckField::Gs1 => Some(&standard::GS1),
            _ => None,
        }
    }

    /// A character of `alphabet` that the arithmetic would pass over, so that a typo in it went unseen.
    pub(in crate::format) fn skipped_in(&self, alphabet: &Alphabet) -> Option<char> {
        alphabet.characters().iter().copied().find(|c| match self {
            CheckField::Luhn | CheckField::Belgian | CheckField::Swiss | CheckField::Gs1 | CheckField::Weighted(_) => {
                !c.is_ascii_digit()
            }
            CheckField::Mod97 | CheckField::Rf => !c.is_ascii_alphanumeric(),
            CheckField::LuhnN(_) | CheckField::Custom(_) => false,
        })
    }

    /// The field's value for the text that it covers.
    pub(in crate::format) fn value(&self, covered: &str) -> u64 {
        match self {
            CheckField::Luhn => luhn(covered).into(),
            CheckField::Mod97 => mod97(covered).into(),
            CheckField::Rf => rf(covered).into(),
            CheckField::Belgian => belgian(covered).into(),
            CheckField::Swiss => swiss(covered).into(),
            CheckField::Gs1 => gs1(covered).into(),
            CheckField::Weighted(weighted) => weighted.value(values(covered, 10)).into(),
            CheckField::LuhnN(alphabet) => luhn_n(covered, alphabet.characters()) as u64,
            CheckField::Custom(custom) => (custom.compute)(covered),
        }
    }

    /// Appends a [`value`](Self::value).
    pub(in crate::format) fn push(&self, out: &mut String, value: u64) {
        match self {
            CheckField::Custom(custom) => custom.alphabet.push(out, value.into(), custom.width),
            CheckField::Weighted(weighted) => out.extend(weighted.character(value)),
            CheckField::LuhnN(alphabet) => alphabet.push(out, value.into(), 1),
            _ => out.extend(
                [value / 10, value % 10][2 - self.width()..].iter().map(|digit| char::from(b'0' + *digit as u8)),
            ),
        }
    }
}

/// The ASCII digits of `text`; with radix 36 its letters too, where A and a are 10.
fn values(text: &str, radix: u32) -> impl DoubleEndedIterator<Item = u32> {
    text.bytes().filter_map(move |byte| char::from(byte).to_digit(radix))
}

/// The remainder of `values` written one after another in decimal.
fn remainder_by_97(values: impl Iterator<Item = u32>) -> u32 {
    values.fold(0, |rest, value| (rest * if value < 10 { 10 } else { 100 } + value) % 97)
}

fn luhn(text: &str) -> u32 {
    let weighted = values(text, 10).rev().zip([2, 1].into_iter().cycle()).map(|(digit, weight)| digit * weight);
    (10 - weighted.map(|product| product / 10 + product % 10).sum::<u32>() % 10) % 10
}

fn luhn_n(text: &str, alphabet: &[char]) -> usize {
    let n = alphabet.len();
    let values = text.chars().rev().filter_map(|c| alphabet.iter().position(|own| *own == c));
    let weighted = values.zip([2, 1].into_iter().cycle()).map(|(value, weight)| value * weight);
    (n - weighted.map(|product| product / n + product % n).sum::<usize>() % n) % n
}

/// ISO 7064 MOD 97-10.
fn mod97(text: &str) -> u32 {
    98 - remainder_by_97(values(text, 36).chain([0, 0]))
}

/// MOD 97-10, with the reference's leading `RF` moved to its end.
fn rf(text: &str) -> u32 {
    98 - remainder_by_97(values(text, 36).chain(values("RF00", 36)))
}

fn belgian(text: &str) -> u32 {
    match remainder_by_97(values(text, 10)) {
        0 => 97,
        rest => rest,
    }
}

/// "Modulo 10, recursive".
fn swiss(text: &str) -> u32 {
    const CARRIES: [u32; 10] = [0, 9, 4, 6, 8, 2, 7, 1, 3, 5];
    (10 - values(text, 10).fold(0, |carry, digit| CARRIES[(carry + digit) as usize % 10])) % 10
}

fn gs1(text: &str) -> u32 {
    let weighted = values(text, 10).rev().zip([3, 1].into_iter().cycle()).map(|(digit, weight)| digit * weight);
    (10 - weighted.sum::<u32>() % 10) % 10
}

#[cfg(test)]
mod tests {
    use super::*;

    /// From the documentation of Arthur de Jong's python-stdnum (`luhn`, `imei`) and of stdnum-clj.
    #[test]
    fn luhn_matches_published_examples() {
        for (text, digit) in [("7894", 9), ("7992739871", 3), ("35-417803-685978-", 9), ("35-686800-004141-", 8)] {
            assert_eq!(luhn(text), digit, "{text}");
        }
    }

    /// Two LEIs and a creditor reference (RF18 5390 0754 7034, turned round as ISO 11649 says), from
    /// the documentation of python-stdnum (`lei`, `iso11649`) and of the `iso7064` crate.
    #[test]
    fn mod97_matches_published_examples() {
        for (text, digits) in [("213800KUD8LAJWSQ9D", 15), ("969500KSV493XWY0PS", 33), ("5390 0754 7034 RF", 18)] {
            assert_eq!(mod97(text), digits, "{text}");
            assert_eq!(mod97(&text.to_lowercase()), digits, "{text}");
        }
    }

    #[test]
    fn other_scripts_do_not_count() {
        assert_eq!(luhn("订７é7894"), 9);
        assert_eq!(mod97("订７é969500KSV493XWY0PS"), 33);
    }
}
