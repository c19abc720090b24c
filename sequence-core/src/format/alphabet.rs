//! The characters in which a number is written.

use std::fmt;

pub(super) const DIGITS: &str = "0123456789";
const CROCKFORD: &str = "0123456789ABCDEFGHJKMNPQRSTVWXYZ";
const NAMED: [(&str, &str); 4] = [
    ("decimal", DIGITS),
    ("hex", "0123456789ABCDEF"),
    ("base36", "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"),
    ("crockford", CROCKFORD),
];
/// A module keeps its alphabet for good, so these must not be taken for their own letters.
const UNKNOWN_NAMES: [&str; 8] = ["base", "binary", "dec", "default", "lower", "numeric", "octal", "roman"];
const MAX_CHARACTERS: usize = 100;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Alphabet {
    /// In order of value. The first pads.
    characters: Box<[char]>,
    /// Set if the characters are those of a named alphabet, however they were given.
    name: Option<&'static str>,
}

impl Alphabet {
    /// Reads the setting: a name, or the characters themselves. An error completes "the alphabet … ".
    pub(super) fn from_setting(setting: &str) -> Result<Alphabet, String> {
        let lower = setting.trim().to_ascii_lowercase();
        if let Some((_, characters)) = NAMED.iter().find(|(name, _)| *name == lower) {
            return Alphabet::of(characters);
        }
        if UNKNOWN_NAMES.contains(&lower.trim_end_matches(|c: char| c.is_ascii_digit() || c == '-' || c == '_')) {
            return Err(
                "is no known name; give decimal, hex, base36, crockford, or every character in order".to_owned()
            );
        }
        Alphabet::of(setting.trim())
    }

    pub(super) fn of(text: &str) -> Result<Alphabet, String> {
        let characters: Box<[char]> = text.chars().collect();
        if !(2..=MAX_CHARACTERS).contains(&characters.len()) {
            return Err(format!("needs 2 to {MAX_CHARACTERS} characters, not {}", characters.len()));
        }
        for (at, c) in characters.iter().enumerate() {
            if c.is_whitespace() || c.is_control() {
                return Err(format!("has {c:?}, which a reader can't see; remove it"));
            }
            if characters[..at].contains(c) {
                return Err(format!("has {c:?} twice; give decimal, hex, base36, crockford, or each character once"));
            }
        }
        let name = NAMED.iter().find(|(_, characters)| *characters == text).map(|(name, _)| *name);
        Ok(Alphabet { characters, name })
    }

    #[inline]
    pub(super) fn is_decimal(&self) -> bool {
        matches!(self.name, Some("decimal"))
    }

    pub(super) fn is_crockford(&self) -> bool {
        matches!(self.name, Some("crockford"))
    }

    pub(super) fn radix(&self) -> u32 {
        self.characters.len() as u32
    }

    pub(super) fn characters(&self) -> &[char] {
        &self.characters
    }

    /// The character that a reader means by `typed`. Only Crockford's alphabet forgives any.
    pub(super) fn meant_by(&self, typed: char) -> char {
        match typed.to_ascii_uppercase() {
            _ if !self.is_crockford() => typed,
            'O' => '0',
            'I' | 'L' => '1',
            upper => upper,
        }
    }

    /// Its characters, and those that may be typed for them.
    pub(super) fn typeable(&self) -> String {
        let is_forgiven = |c: &char| self.meant_by(*c) != *c && self.characters.contains(&self.meant_by(*c));
        self.characters.iter().copied().chain(('A'..='z').filter(is_forgiven)).collect()
    }

    /// The highest number of `width` characters; `None` if that is more than any counter reaches.
    pub(super) fn capacity(&self, width: u32) -> Option<i64> {
        i64::from(self.radix()).checked_pow(width).map(|size| size - 1)
    }

    /// How many characters `number` has without padding.
    pub(super) fn width_of(&self, number: u128) -> usize {
        number.checked_ilog(self.radix().into()).unwrap_or(0) as usize + 1
    }

    /// Appends the last `width` characters of `number`.
    pub(super) fn push(&self, out: &mut String, number: u128, width: usize) {
        let radix = u128::from(self.radix());
        if width > 1 {
            self.push(out, number / radix, width - 1);
        }
        out.push(self.characters[(number % radix) as usize]);
    }

    /// The number in `text`; `None` if it is too large, or has a foreign character.
    pub(super) fn read(&self, text: &str) -> Option<u128> {
        text.chars().try_fold(0_u128, |number, c| {
            let value = self.characters.iter().position(|own| *own == c)?;
            number.checked_mul(self.radix().into())?.checked_add(value as u128)
        })
    }
}

impl Default for Alphabet {
    fn default() -> Self {
        Alphabet { characters: DIGITS.chars().collect(), name: Some("decimal") }
    }
}

/// One spelling for each alphabet. It is part of a module's stored rule.
impl fmt::Display for Alphabet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.name {
            Some(name) => f.write_str(name),
            None => self.characters.iter().try_for_each(|c| write!(f, "{c}")),
        }
    }
}
