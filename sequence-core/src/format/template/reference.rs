//! A format with the check field of a standard may print only what that standard accepts.
//!
//! Banks drop separators, so these can't be what tells two serials apart: within a reference,
//! only the number may vary in width, and only while nothing else does.

use super::piece::{Piece, Seq};
use crate::format::check::{CheckField, Standard};

/// The part of a serial that a standard's check field covers.
#[derive(Debug)]
pub(super) struct Reference {
    standard: &'static Standard,
    /// How many characters count, apart from those of the number, the prefix and the module.
    fixed: usize,
    /// The least width of the number.
    seq: usize,
    pub(super) has_prefix: bool,
    modules: usize,
}

/// Every reference in `pieces`. An error completes "the format … ".
pub(super) fn find(pieces: &[Piece], seq: &Seq) -> Result<Vec<Reference>, String> {
    let after_rf = pieces.iter().position(Piece::is_rf).map_or(0, |at| at + 1);
    let mut references = Vec::new();
    for (at, piece) in pieces.iter().enumerate() {
        let Piece::Check(check) = piece else { continue };
        check_alphabet(check, seq)?;
        let Some(standard) = check.standard() else { continue };
        let covered = if piece.is_rf() { &pieces[after_rf..] } else { &pieces[after_rf..at] };
        let reference = Reference::of(standard, covered, seq);
        references.push(reference.map_err(|fault| format!("can't be valid: {}, but {fault}", standard.demand))?);
    }
    Ok(references)
}

fn check_alphabet(check: &CheckField, seq: &Seq) -> Result<(), String> {
    let (name, characters) = (check.name(), seq.alphabet.characters());
    if let Some(c) = check.skipped_in(&seq.alphabet) {
        return Err(format!("has {{{name}}}, which can't check the alphabet's {c:?}; change one of the two"));
    }
    // In an odd base, two characters double to the same sum.
    if matches!(check, CheckField::LuhnN(_)) && characters.len() % 2 == 1 {
        return Err(format!(
            "has {{luhn_n}}, which misses some wrong characters in an alphabet of odd size, such as these {}; \
             add or remove a character, or use {{mod97}}",
            characters.len()
        ));
    }
    let has_both_cases = |c: &char| c.is_ascii_lowercase() && characters.contains(&c.to_ascii_uppercase());
    if matches!(check, CheckField::Rf) && characters.iter().any(has_both_cases) {
        return Err("has {rf}, and banks read both cases of a letter alike; give an alphabet of one case".to_owned());
    }
    Ok(())
}

impl Reference {
    fn of(standard: &'static Standard, covered: &[Piece], seq: &Seq) -> Result<Reference, String> {
        let mut reference =
            Reference { standard, fixed: 0, seq: seq.width.unwrap_or(1).into(), has_prefix: false, modules: 0 };
        for piece in covered {
            match piece {
                Piece::Seq(_) => {}
                Piece::Prefix => reference.has_prefix = true,
                Piece::Module => reference.modules += 1,
                Piece::Text(text) => {
                    reference.fixed += standard.length_of(text).map_err(|c| format!("it has {c:?}; remove that"))?;
                }
                _ => reference.fixed += length_of_field(standard, piece)?,
            }
        }
        if seq.width.is_none() && !reference.lets_number_grow() {
            return Err("its number has no width; give one, as in {seq:6}".to_owned());
        }
        let length = reference.fixed + reference.seq;
        if length > standard.longest() || !reference.has_callers_text() && !standard.allows(length) {
            return Err(format!("it has {length}; change its text, or the width of {{seq}}"));
        }
        Ok(reference)
    }

    pub(super) fn has_callers_text(&self) -> bool {
        self.has_prefix || self.modules > 0
    }

    pub(super) fn lets_number_grow(&self) -> bool {
        self.standard.may_grow() && !self.has_callers_text()
    }

    /// How many characters the number may have.
    pub(super) fn widest_number(&self) -> usize {
        if self.lets_number_grow() { self.standard.longest() - self.fixed } else { self.seq }
    }

    /// Refuses a module or prefix with which the reference would not be valid.
    pub(super) fn check(&self, module: &str, prefix: &str) -> Result<(), String> {
        let demand = self.standard.demand;
        let mut length = self.fixed + self.seq;
        for (what, text, times) in [("module", module, self.modules), ("prefix", prefix, self.has_prefix.into())] {
            if times > 0 {
                let counted = self.standard.length_of(text);
                length += times * counted.map_err(|c| format!("{demand}, but the {what} has {c:?}"))?;
            }
        }
        if self.standard.allows(length) { Ok(()) } else { Err(format!("{demand}, but this would have {length}")) }
    }
}

fn length_of_field(standard: &Standard, piece: &Piece) -> Result<usize, String> {
    let noun = piece.noun();
    if let Some(c) = piece.characters().unwrap_or_default().chars().find(|c| !standard.counts(*c)) {
        return Err(format!("its {noun} can print {c:?}; remove that field"));
    }
    if piece.has_several_widths() {
        return Err(format!("its {noun} varies in width; show it in padded digits"));
    }
    Ok(piece.width().map_or(0, |width| *width.start()))
}
