//! What a template can print, character by character, so that two templates can be laid side by side.

use std::rc::Rc;

use jiff::civil::{Date, DateTime};

use super::Template;
use super::field::Field;
use super::piece::Piece;
use super::render::push_field;
use crate::format::alphabet::Alphabet;

/// Only a format with many fields of varying width has more shapes.
const MAX_SHAPES: usize = 1000;

/// One way to lay out a serial: each field has one width, and the prefix is either empty or not.
#[derive(Clone, Default)]
pub(in crate::format) struct Shape {
    /// The whole serial, or what comes before a prefix that is not empty.
    pub(in crate::format) head: Vec<Cell>,
    pub(in crate::format) after_head: Option<Prefixed>,
    /// The width of the number.
    pub(in crate::format) digits: usize,
    /// Where each field ends in a [day's text](Template::day_text).
    pub(in crate::format) day_ends: Vec<usize>,
}

/// A prefix of any length, and what follows it.
#[derive(Clone)]
pub(in crate::format) struct Prefixed {
    pub(in crate::format) first: Cell,
    pub(in crate::format) last: Cell,
    pub(in crate::format) tail: Vec<Cell>,
}

/// One character's place in a serial.
#[derive(Clone, Debug)]
pub(in crate::format) struct Cell {
    pub(in crate::format) role: Role,
    /// Those that may stand there; at the edge of a prefix, those that may not.
    characters: Rc<str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::format) enum Role {
    /// This character of the [day's text](Template::day_text).
    Day(usize),
    /// This place of the number, from the left.
    Digit(usize),
    /// This place of an hour of that width.
    Hour(usize, usize),
    PrefixEdge,
    /// Text, a check digit, or a part of the time that names no period.
    Other,
}

impl Cell {
    pub(in crate::format) fn allows(&self, c: char) -> bool {
        self.characters.contains(c) != (self.role == Role::PrefixEdge)
    }

    /// Whether some character may stand in both.
    pub(in crate::format) fn meets(&self, other: &Cell) -> bool {
        match (self.role, other.role) {
            (Role::PrefixEdge, Role::PrefixEdge) => true,
            (Role::PrefixEdge, _) => other.meets(self),
            _ => self.characters.chars().any(|c| other.allows(c)),
        }
    }
}

impl Shape {
    pub(in crate::format) fn tail(&self) -> &[Cell] {
        self.after_head.as_ref().map_or(&[], |prefixed| &prefixed.tail)
    }

    /// Whether each field of a day's `text` has the width that it has here.
    pub(in crate::format) fn suits_day(&self, text: &str) -> bool {
        text.len() == self.day_length() && self.day_ends.iter().all(|end| text.as_bytes()[*end] == b' ')
    }

    fn day_length(&self) -> usize {
        self.day_ends.last().map_or(0, |end| end + 1)
    }

    fn push(&mut self, role: Role, characters: &Rc<str>) {
        let cells = self.after_head.as_mut().map_or(&mut self.head, |prefixed| &mut prefixed.tail);
        cells.push(Cell { role, characters: characters.clone() });
    }

    fn with_field(mut self, piece: &Piece, characters: &Rc<str>, width: usize) -> Shape {
        let day_start = self.day_length();
        for place in 0..width {
            let role = match piece {
                Piece::Seq(_) => Role::Digit(place),
                _ if shows_day(piece) => Role::Day(day_start + place),
                _ if piece.field() == Some(Field::Hour) => Role::Hour(place, width),
                _ => Role::Other,
            };
            self.push(role, characters);
        }
        self.day_ends.extend(shows_day(piece).then_some(day_start + width));
        if matches!(piece, Piece::Seq(_)) {
            self.digits = width;
        }
        self
    }
}

impl Template {
    /// Every shape of `module`'s serials with a number up to `highest`; `None` if there are too many.
    pub(in crate::format) fn shapes(&self, module: &str, highest: i64) -> Option<Vec<Shape>> {
        let mut shapes = vec![Shape::default()];
        for piece in &self.layout.pieces {
            if let Some(text) = piece.text(module) {
                for c in text.chars().map(|c| Rc::from(c.to_string())) {
                    shapes.iter_mut().for_each(|shape| shape.push(Role::Other, &c));
                }
            } else if let Some((widths, characters)) = piece.width().zip(piece.characters()) {
                let (least, mut most) = widths.into_inner();
                if matches!(piece, Piece::Seq(_)) {
                    most = most.min(self.alphabet().width_of(highest.unsigned_abs().into())).max(least);
                }
                let characters = &Rc::from(characters);
                let each = |shape: Shape| (least..=most).map(move |it| shape.clone().with_field(piece, characters, it));
                shapes = shapes.into_iter().flat_map(each).collect();
            } else {
                let prefixed = |shape: &Shape| Shape { after_head: Some(self.prefixed(module)), ..shape.clone() };
                shapes.extend(Vec::from_iter(shapes.iter().map(prefixed)));
            }
            if shapes.len() > MAX_SHAPES {
                return None;
            }
        }
        Some(shapes)
    }

    fn prefixed(&self, module: &str) -> Prefixed {
        // No field prints a space, so a prefix may always begin or end with one.
        let edge = |prefix: fn(char) -> String| {
            let is_barred = |c: &char| self.layout.bounds.check_prefix(module, &prefix(*c)).is_err();
            let characters = String::from_iter(self.varying_characters().chars().filter(is_barred));
            Cell { role: Role::PrefixEdge, characters: characters.into() }
        };
        Prefixed { first: edge(|c| format!("{c} ")), last: edge(|c| format!(" {c}")), tail: Vec::new() }
    }

    /// All that a serial shows of `day`: each field, and a space after it. It is ASCII.
    pub(in crate::format) fn day_text(&self, day: Date) -> String {
        let mut text = String::new();
        for piece in self.layout.pieces.iter().filter(|piece| shows_day(piece)) {
            push_field(&mut text, piece, day.into(), self.layout.years);
            text.push(' ');
        }
        text
    }

    pub(in crate::format) fn shows_day(&self) -> bool {
        self.layout.pieces.iter().any(shows_day)
    }

    /// Whether every day of a fiscal year reads the same.
    pub(in crate::format) fn shows_only_fiscal_year(&self) -> bool {
        let mut fields = self.layout.pieces.iter().filter_map(Piece::field);
        fields.all(|field| matches!(field, Field::FiscalYear | Field::FiscalYearEnd))
    }

    pub(in crate::format) fn alphabet(&self) -> &Alphabet {
        &self.layout.seq.alphabet
    }

    pub(in crate::format) fn least_digits(&self) -> usize {
        self.layout.seq.width.unwrap_or(1).into()
    }

    pub(in crate::format) fn can_show(&self, at: DateTime) -> bool {
        self.years.iter().all(|year| year.range().contains(&year.field.value(at, self.layout.years)))
    }

    /// The characters of its fields.
    pub(in crate::format) fn varying_characters(&self) -> String {
        self.layout.pieces.iter().filter_map(Piece::characters).collect()
    }

    /// The text that is in every serial of `module`, with `None` for each field.
    pub(in crate::format) fn fixed_text<'a>(&'a self, module: &'a str) -> impl Iterator<Item = Option<&'a str>> {
        self.layout.pieces.iter().map(move |piece| piece.text(module))
    }
}

fn shows_day(piece: &Piece) -> bool {
    piece.field().is_some_and(|field| !field.is_time())
}
