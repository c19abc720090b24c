//! Writes a serial. This is the hot path, so it keeps clear of `std::fmt`.

use jiff::civil::DateTime;

use super::field::{ROMAN_MONTHS, Years};
use super::layout::Layout;
use super::piece::Piece;
use crate::format::check::CheckField;

/// What a serial's length is made of, in bytes.
#[derive(Debug, Default)]
pub(super) struct Size {
    /// The least that text, date fields and check digits take.
    fixed: usize,
    /// How much more names and unpadded fields may take.
    slack: usize,
    prefixes: usize,
    modules: usize,
    /// The least that `{seq}` takes.
    seq: usize,
}

impl Size {
    pub(super) fn of(pieces: &[Piece]) -> Size {
        let mut size = Size::default();
        for piece in pieces {
            let (least, most) = piece.width().map_or((0, 0), |width| width.into_inner());
            match piece {
                Piece::Text(text) => size.fixed += text.len(),
                Piece::Prefix => size.prefixes += 1,
                Piece::Module => size.modules += 1,
                Piece::Seq(_) => size.seq = least,
                _ => {
                    size.fixed += least;
                    size.slack += most - least;
                }
            }
        }
        size
    }
}

/// Appends the serial to `out`.
#[inline]
pub(super) fn render(
    layout: &Layout,
    size: &Size,
    out: &mut String,
    module: &str,
    prefix: &str,
    at: DateTime,
    number: i64,
) {
    let (years, number) = (layout.years, layout.printed_number(module, at, number));
    let decimal = u64::try_from(number).ok().filter(|_| layout.seq.alphabet.is_decimal());
    let seq = size.seq.max(decimal.map_or_else(|| layout.seq.alphabet.width_of(number), digits_in));
    let least = size.fixed + seq + size.prefixes * prefix.len() + size.modules * module.len();
    if out.capacity() - out.len() < least {
        out.reserve(least + size.slack);
    }
    // Where the text that check fields cover begins: at the start, or after `{rf}`.
    let (mut covered, mut has_rf) = (out.len(), false);
    for piece in &layout.pieces {
        match piece {
            Piece::Text(text) => push_text(out, text),
            Piece::Prefix => out.push_str(prefix),
            Piece::Module => out.push_str(module),
            Piece::Seq(field) => match decimal {
                Some(number) => push_digits(out, number, seq),
                None => field.alphabet.push(out, number, seq),
            },
            Piece::Check(CheckField::Rf) => {
                out.push_str("00");
                (covered, has_rf) = (out.len(), true);
            }
            Piece::Check(check) => {
                let value = check.value(&out[covered..]);
                check.push(out, value);
            }
            field => push_field(out, field, at, years),
        }
    }
    if has_rf {
        let pair = CheckField::Rf.value(&out[covered..]) as usize * 2;
        out.replace_range(covered - 2..covered, &PAIRS[pair..pair + 2]);
    }
}

/// Appends `piece` if it shows a part of the date or the time.
#[inline(always)]
pub(super) fn push_field(out: &mut String, piece: &Piece, at: DateTime, years: Years) {
    match piece {
        Piece::Padded(field, width) => push_digits(out, field.value(at, years).into(), usize::from(*width)),
        Piece::Unpadded(field) => {
            let value = field.value(at, years).into();
            push_digits(out, value, digits_in(value));
        }
        Piece::Year(year) => push_digits(out, year.printed(year.field.value(at, years)), year.digits.into()),
        Piece::Name(name) => name.push(out, name.field.value(at, years)),
        Piece::RomanMonth => out.push_str(ROMAN_MONTHS[at.month() as usize - 1]),
        _ => {}
    }
}

/// `00` to `99`. Copying from a `str` needs no check that the result is UTF-8.
const PAIRS: &str = {
    const BYTES: [u8; 200] = {
        let (mut bytes, mut pair) = ([0; 200], 0);
        while pair < 100 {
            bytes[2 * pair] = b'0' + pair as u8 / 10;
            bytes[2 * pair + 1] = b'0' + pair as u8 % 10;
            pair += 1;
        }
        bytes
    };
    match str::from_utf8(&BYTES) {
        Ok(pairs) => pairs,
        Err(_) => panic!("digits are UTF-8"),
    }
};

#[inline]
fn digits_in(number: u64) -> usize {
    number.checked_ilog10().unwrap_or(0) as usize + 1
}

/// Most text is one separator, which is not worth a call to `memcpy`.
#[inline]
fn push_text(out: &mut String, text: &str) {
    match text.as_bytes() {
        [byte @ 0..0x80] => out.push(char::from(*byte)),
        _ => out.push_str(text),
    }
}

/// Appends the last two digits of `number`.
#[inline(always)]
fn push_pair(out: &mut String, number: u64) {
    let at = (number % 100) as usize * 2;
    out.push_str(&PAIRS[at..at + 2]);
}

/// Appends the last `width` digits of `number`.
#[inline(always)]
fn push_digits(out: &mut String, number: u64, width: usize) {
    match width {
        2 => push_pair(out, number),
        4 => [100, 1].into_iter().for_each(|unit| push_pair(out, number / unit)),
        8 => [1_000_000, 10_000, 100, 1].into_iter().for_each(|unit| push_pair(out, number / unit)),
        _ => push_other_digits(out, number, width),
    }
}

fn push_other_digits(out: &mut String, number: u64, width: usize) {
    if width == 1 {
        out.push(char::from(b'0' + (number % 10) as u8));
    } else {
        push_digits(out, number / 100, width - 2);
        push_pair(out, number);
    }
}
