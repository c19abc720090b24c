//! One template both writes and reads a module's serials.
//!
//! A serial never repeats because its text leads back to one period and one number: the fields
//! name the period ([`coverage`]), and there is one way to cut the text into fields ([`bounds`]).

mod bounds;
mod coverage;
mod cut;
mod field;
mod layout;
mod nearness;
mod parse;
mod piece;
mod reference;
mod render;
mod shape;
mod style;
mod syntax;
#[cfg(test)]
mod tests;

use jiff::civil::DateTime;

use self::bounds::Bounds;
use self::field::Field;
pub(super) use self::field::Years;
use self::layout::Layout;
use self::piece::Piece;
use self::reference::Reference;
pub(super) use self::shape::{Cell, Role, Shape};
pub(super) use self::style::Style;
use super::parsed::Parsed;
use super::scramble::Scramble;
use crate::error::{Result, error};

/// Longer than any format can print with the longest module and prefix.
const MAX_SERIAL: usize = 1 << 16;
/// How many characters of a serial an error repeats.
const MAX_QUOTED: usize = 100;

#[derive(Debug)]
pub(crate) struct Template {
    format: Box<str>,
    layout: Layout,
    size: render::Size,
    /// The references that hold the caller's prefix or module, and so are checked at each call.
    references: Vec<Reference>,
    /// The fields that can show only some years.
    years: Vec<field::Year>,
    limit: Option<i64>,
    relies_on_fiscal_year: bool,
    may_widen: bool,
}

impl Template {
    /// Compiles `format`, refusing with `Config` one that could repeat, or could not be valid.
    pub(super) fn compile(format: &str, style: &Style<'_>) -> Result<Template> {
        if format.len() > syntax::MAX_LENGTH {
            let (length, most) = (format.len(), syntax::MAX_LENGTH);
            return Err(error!(Config, "the format is {length} bytes long; shorten it to {most}"));
        }
        let refuse = |why: String| error!(Config, "the format {format:?} {why}");
        let could_repeat = |why: String| refuse(format!("could repeat a serial: {why}"));
        let mut pieces = syntax::read(format, style).map_err(refuse)?;
        let found = pieces.iter().enumerate().find_map(|(at, piece)| match piece {
            Piece::Seq(seq) => Some((at, seq.clone())),
            _ => None,
        });
        let (at, mut seq) =
            found.ok_or_else(|| could_repeat("it has no {seq}; add one, such as {seq:6}".to_owned()))?;

        let mut references = reference::find(&pieces, &seq).map_err(refuse)?;
        let may_grow = style.key.is_none() && references.iter().all(Reference::lets_number_grow);
        let already_widens = std::mem::replace(&mut seq.widens, true);
        pieces[at] = Piece::Seq(seq.clone());
        let may_widen = may_grow && (already_widens || Bounds::allows_any_text(&pieces));
        seq.widens = may_grow && already_widens;
        pieces[at] = Piece::Seq(seq.clone());
        let fixed_width = seq.width.filter(|_| !seq.widens).map(usize::from);
        let widest = references.iter().map(Reference::widest_number).chain(fixed_width).min();
        references.retain(Reference::has_callers_text);

        let scramble = style.key.map(|key| Scramble::new(key, seq.alphabet.radix(), seq.width));
        let bounds = Bounds::of(&pieces).map_err(could_repeat)?;
        let years = pieces.iter().filter_map(|piece| if let Piece::Year(year) = piece { Some(*year) } else { None });
        Ok(Template {
            format: format.into(),
            size: render::Size::of(&pieces),
            references,
            may_widen,
            years: years.collect(),
            limit: widest.and_then(|width| seq.alphabet.capacity(width as u32)),
            relies_on_fiscal_year: coverage::check(&pieces, style.reset, style.years.start).map_err(could_repeat)?,
            layout: Layout {
                pieces: pieces.into(),
                seq,
                bounds,
                reset: style.reset,
                years: style.years,
                scramble: scramble.transpose().map_err(refuse)?,
            },
        })
    }

    pub(super) fn format(&self) -> &str {
        &self.format
    }

    /// The highest number that fits `{seq:N}`; `None` for a bare `{seq}`, or if every number fits.
    pub(super) fn capacity(&self) -> Option<i64> {
        self.layout.seq.alphabet.capacity(self.layout.seq.width?.into())
    }

    /// The highest number that it can print; `None` if it can print any.
    pub(super) fn limit(&self) -> Option<i64> {
        self.limit
    }

    /// Whether `{fy}` is what tells one year's serials from the next.
    pub(crate) fn relies_on_fiscal_year(&self) -> bool {
        self.relies_on_fiscal_year
    }

    /// Whether the number can be given more digits, with no serial then reading like an earlier one. Under a fixed
    /// `{prefix}{seq:3}` it can't: `SHOP1` with 1 has printed what `SHOP` with 1001 would.
    pub(super) fn may_widen(&self) -> bool {
        self.may_widen
    }

    pub(super) fn is_scrambled(&self) -> bool {
        self.layout.scramble.is_some()
    }

    /// Whether serials show the number itself, in decimal.
    pub(super) fn is_decimal(&self) -> bool {
        self.layout.seq.alphabet.is_decimal() && !self.is_scrambled()
    }

    /// The settings, where they differ from the defaults, that a module keeps for good: under others,
    /// a new number or period could print an old serial. This text is a stored format.
    pub(super) fn permanent_settings(&self) -> String {
        let Layout { pieces, seq, years, scramble, .. } = &self.layout;
        let shows_year = !self.years.is_empty() || pieces.iter().any(|piece| piece.field() == Some(Field::YearDigit));
        let settings = [
            (!seq.alphabet.is_decimal()).then(|| format!("alphabet = {}", seq.alphabet)),
            scramble.as_ref().map(|scramble| format!("scramble = {scramble}")),
            (shows_year && years.offset != 0).then(|| format!("year_offset = {}", years.offset)),
        ];
        Vec::from_iter(settings.into_iter().flatten()).join(", ")
    }

    pub(super) fn has_prefix(&self) -> bool {
        self.layout.pieces.iter().any(Piece::is_prefix)
    }

    pub(super) fn has_module(&self) -> bool {
        self.layout.pieces.iter().any(Piece::is_module)
    }

    /// Whether `{module}` touches a number of varying width.
    pub(super) fn module_joins_number(&self) -> bool {
        self.layout.bounds.module_joins_varying_run(&self.layout.pieces)
    }

    /// Whether `{module}` and `{prefix}` have no text between them, but at most numbers.
    pub(super) fn module_joins_prefix(&self) -> bool {
        let mut stretches = self.layout.pieces.split(|piece| matches!(piece, Piece::Text(_)));
        stretches.any(|pieces| pieces.iter().any(Piece::is_module) && pieces.iter().any(Piece::is_prefix))
    }

    /// Refuses, before a number is drawn, a prefix that would run into a number beside it, or make a
    /// reference invalid.
    #[inline]
    pub(crate) fn check(&self, module: &str, prefix: &str) -> Result<()> {
        if self.layout.bounds.allows_any_prefix() && self.references.is_empty() {
            return Ok(());
        }
        self.check_closely(module, prefix)
    }

    fn check_closely(&self, module: &str, prefix: &str) -> Result<()> {
        let format = &self.format;
        self.layout.bounds.check_prefix(module, prefix).map_err(|fault| {
            error!(
                InvalidInput,
                "the prefix {prefix:?} {fault} in the format {format:?}, so two serials could read alike; \
                 change the prefix, or put a separator beside {{prefix}}; a module that has not drawn yet may instead \
                 fix every width ({{seq:N}} with overflow = fail)"
            )
        })?;
        self.references.iter().try_for_each(|reference| reference.check(module, prefix)).map_err(|fault| {
            error!(
                InvalidInput,
                "the prefix {prefix:?} of module {module:?} doesn't fit the format {format:?}: {fault}"
            )
        })
    }

    /// Refuses a year that would read like another. The error completes "module … ".
    #[inline]
    pub(crate) fn check_year(&self, at: DateTime) -> Result<(), String> {
        let is_outside = |year: &&field::Year| !year.range().contains(&year.field.value(at, self.layout.years));
        let Some(year) = self.years.iter().find(is_outside) else { return Ok(()) };
        let digits = ["one", "two", "three", "four"][usize::from(year.digits) - 1];
        let (first, last) = year.range().into_inner();
        Err(format!("shows {digits}-digit years, which stand for {first} to {last}, so it can't show {}", at.date()))
    }

    /// Appends the serial to `out`. The arguments have passed the checks above, and the limit.
    pub(crate) fn render(&self, out: &mut String, module: &str, prefix: &str, at: DateTime, number: i64) {
        render::render(&self.layout, &self.size, out, module, prefix, at, number);
    }

    pub(crate) fn parse(&self, module: &str, serial: &str) -> Result<Parsed> {
        self.parse_with_time(module, serial).map(|(parsed, _)| parsed)
    }

    /// Also gives a time within the serial's period.
    pub(crate) fn parse_with_time(&self, module: &str, serial: &str) -> Result<(Parsed, DateTime)> {
        if serial.len() > MAX_SERIAL {
            return Err(error!(InvalidInput, "the serial is {} bytes long, which no format prints", serial.len()));
        }
        let read = |text: &str| {
            let (parsed, at) = parse::read(&self.layout, module, text)?;
            self.references.iter().try_for_each(|reference| reference.check(module, &parsed.prefix))?;
            match self.limit {
                Some(limit) if parsed.number > limit => Err(format!("its number is above {limit}, the last that fits")),
                _ => Ok((parsed, at)),
            }
        };
        let trimmed = serial.trim();
        let read_tidied = |why| {
            let is_in_reference = self.references.iter().any(|reference| reference.has_prefix);
            let tidied = parse::tidy(&self.layout, module, trimmed, is_in_reference)?.ok_or(why)?;
            read(&tidied).map_err(|why| format!("read as {tidied:?}, {why}"))
        };
        // The spaces may be the format's own, laid bare by an empty prefix.
        read(trimmed).or_else(|why| read(serial).map_err(|_| why)).or_else(read_tidied).map_err(|why| {
            let (quoted, more) =
                trimmed.char_indices().nth(MAX_QUOTED).map_or((trimmed, ""), |(end, _)| (&trimmed[..end], "…"));
            error!(
                InvalidInput,
                "{quoted:?}{more} is no serial of module {module:?}: {why}; the format is {:?}", self.format
            )
        })
    }
}
