//! Cuts a serial into its pieces, in the one way that [`bounds`](super::bounds) allows.

use std::ops::Range;

use super::bounds::Class;
use super::layout::Layout;
use super::piece::{Piece, around_prefix};
use crate::format::alphabet::DIGITS;
use crate::format::check::CheckField;

/// One piece's share of a serial, in bytes.
pub(super) type Share<'a> = (&'a Piece, Range<usize>);

/// The prefix, and the share of every other piece from left to right.
pub(super) fn cut<'a>(
    layout: &'a Layout,
    module: &'a str,
    serial: &'a str,
) -> Result<(&'a str, Vec<Share<'a>>), String> {
    let mut cutter = Cutter { layout, module, serial, rest: 0..serial.len(), shares: Vec::new() };
    match around_prefix(&layout.pieces) {
        None => {
            cutter.cut(&layout.pieces, Side::Left)?;
            if !cutter.rest.is_empty() {
                return Err(cutter.expected("the end", Side::Left, 0));
            }
        }
        Some((before, after)) => {
            let mut sides = [(before, Side::Left), (after, Side::Right)];
            // A run that touches an empty prefix ends where the other side begins.
            if layout.bounds.prefix_follows_varying_run(module) {
                sides.reverse();
            }
            sides.into_iter().try_for_each(|(pieces, side)| cutter.cut(pieces, side))?;
        }
    }
    cutter.shares.sort_by_key(|(_, range)| range.start);
    Ok((&serial[cutter.rest], cutter.shares))
}

/// The position, counted from 1, of the character that follows `before`.
pub(super) fn place(before: &str) -> usize {
    before.chars().count() + 1
}

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Left,
    Right,
}

impl Side {
    /// The characters of `text`, from this side inward.
    fn chars(self, text: &str) -> impl Iterator<Item = char> {
        let mut chars = text.chars();
        std::iter::from_fn(move || if self == Side::Left { chars.next() } else { chars.next_back() })
    }

    /// How many characters in a row pass `test`.
    fn count(self, text: &str, test: impl Fn(char) -> bool) -> usize {
        self.chars(text).take_while(|c| test(*c)).count()
    }

    fn bytes_in(self, text: &str, characters: usize) -> usize {
        self.chars(text).take(characters).map(char::len_utf8).sum()
    }

    fn has(self, text: &str, part: &str) -> bool {
        match self {
            Side::Left => text.starts_with(part),
            Side::Right => text.ends_with(part),
        }
    }
}

/// Takes pieces off either side of what remains of a serial.
struct Cutter<'a> {
    layout: &'a Layout,
    module: &'a str,
    serial: &'a str,
    rest: Range<usize>,
    shares: Vec<Share<'a>>,
}

impl<'a> Cutter<'a> {
    fn rest(&self) -> &'a str {
        &self.serial[self.rest.clone()]
    }

    fn cut(&mut self, pieces: &'a [Piece], side: Side) -> Result<(), String> {
        let mut pieces: Vec<_> = pieces.iter().collect();
        if side == Side::Right {
            pieces.reverse();
        }
        for (index, piece) in pieces.iter().enumerate() {
            let length = self.length_of(piece, &pieces[index + 1..], side)?;
            let start = if side == Side::Left { self.rest.start } else { self.rest.end - length };
            self.shares.push((piece, start..start + length));
            match side {
                Side::Left => self.rest.start += length,
                Side::Right => self.rest.end -= length,
            }
        }
        Ok(())
    }

    /// How many bytes `piece` takes from `side`.
    fn length_of(&self, piece: &Piece, later: &[&Piece], side: Side) -> Result<usize, String> {
        let rest = self.rest();
        if let Piece::Name(name) = piece {
            let found = name.spellings().find(|(_, spelling)| side.has(rest, spelling));
            let missing = || self.expected(&format!("the name of a {}", piece.noun()), side, 0);
            return found.map(|(_, spelling)| spelling.len()).ok_or_else(missing);
        }
        let Some(text) = piece.text(self.module) else { return self.length_of_number(piece, later, side) };
        if side.has(rest, text) {
            return Ok(text.len());
        }
        let matching = side.chars(text).zip(side.chars(rest)).take_while(|(ours, theirs)| ours == theirs).count();
        Err(self.expected(&format!("{text:?}"), side, matching))
    }

    fn length_of_number(&self, piece: &Piece, later: &[&Piece], side: Side) -> Result<usize, String> {
        let (rest, own) = (self.rest(), piece.characters().unwrap_or_default());
        let wanted = || match piece {
            _ if own == DIGITS => "a digit".to_owned(),
            Piece::Seq(_) | Piece::Check(CheckField::LuhnN(_)) => {
                format!("one of {}", String::from_iter(self.layout.seq.alphabet.characters()))
            }
            _ => format!("one of {own}"),
        };
        let too_few = |needed, found| {
            format!("{} (the format needs {needed} in a row there, not {found})", self.expected(&wanted(), side, found))
        };
        let mut width = piece.width().map_or(0, |width| *width.start());
        if let Some(class) = self.layout.bounds.class_of(piece).filter(|_| piece.varies()) {
            let (found, others) = (side.count(rest, |c| class.has(c)), self.rest_of_run(class, later, side));
            if found < width + others {
                return Err(too_few(width + others, found));
            }
            width = found - others;
        }
        match side.count(rest, |c| own.contains(c)) {
            found if found < width => Err(too_few(width, found)),
            _ => Ok(side.bytes_in(rest, width)),
        }
    }

    /// How many characters of `class` the `pieces` print before any other.
    fn rest_of_run(&self, class: &Class, pieces: &[&Piece], side: Side) -> usize {
        let mut total = 0;
        for piece in pieces {
            match (piece.width(), piece.text(self.module)) {
                (Some(width), _) if class.holds(piece) => total += width.start(),
                (_, Some(text)) => {
                    total += side.count(text, |c| class.has(c));
                    if !text.chars().all(|c| class.has(c)) {
                        break;
                    }
                }
                _ => break,
            }
        }
        total
    }

    /// Says what stands `skip` characters in from `side`, where `wanted` should.
    fn expected(&self, wanted: &str, side: Side, skip: usize) -> String {
        let (first, end) = (place(&self.serial[..self.rest.start]), place(&self.serial[..self.rest.end]));
        match (side.chars(self.rest()).nth(skip), side) {
            (Some(c), Side::Left) => format!("expected {wanted} at character {}, found {c:?}", first + skip),
            (Some(c), Side::Right) => format!("expected {wanted} at character {}, found {c:?}", end - 1 - skip),
            (None, Side::Left) => format!("it is too short: expected {wanted} at character {end}"),
            (None, Side::Right) => format!("it is too short: expected {wanted} before character {first}"),
        }
    }
}
