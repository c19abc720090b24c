//! Reads a serial back: cuts it into pieces, then checks the check fields, then the values.
//!
//! In that order, a mistyped digit is reported as that, and not as an impossible date.

use std::ops::Range;

use jiff::ToSpan;
use jiff::civil::{Date, DateTime, date};

use super::cut::{cut, place};
use super::field::{Field, ROMAN_MONTHS, Years};
use super::layout::Layout;
use super::piece::Piece;
use crate::format::alphabet::Alphabet;
use crate::format::check::CheckField;
use crate::format::parsed::Parsed;
use crate::input::check_text;

/// The longest text, in bytes, whose separators are forgiven. Each of them can cost one more cut.
const MAX_TIDIED: usize = 256;

/// An error says what is wrong with the serial, and where.
pub(super) fn read(layout: &Layout, module: &str, typed: &str) -> Result<(Parsed, DateTime), String> {
    if typed.is_empty() {
        return Err("it is empty".to_owned());
    }
    let (prefix, shares) = cut(layout, module, typed)?;
    check_text("prefix", prefix).map_err(|cause| cause.to_string())?;

    // Check fields cover what was printed, so look-alikes are put right first. They are all one byte.
    let mut serial = typed.to_owned();
    for (_, range) in
        shares.iter().filter(|(piece, _)| matches!(piece, Piece::Seq(_) | Piece::Check(CheckField::LuhnN(_))))
    {
        let meant: String = typed[range.clone()].chars().map(|c| layout.seq.alphabet.meant_by(c)).collect();
        serial.replace_range(range.clone(), &meant);
    }
    let parts: Vec<_> = shares.into_iter().map(|(piece, range)| Part { piece, serial: &serial, range }).collect();
    let after_rf = parts.iter().find(|part| part.piece.is_rf()).map_or(0, |part| part.range.end);
    parts.iter().try_for_each(|part| part.verify(after_rf))?;

    let (mut printed, mut fields) = (0, Vec::new());
    for part in &parts {
        match (part.piece, part.piece.field()) {
            (Piece::Seq(seq), _) => printed = part.number(&seq.alphabet)?,
            (_, Some(field)) => fields.push((field, part.value(field, &fields)?)),
            _ => {}
        }
    }
    let hour = fields.iter().find(|(field, _)| *field == Field::Hour).map_or(0, |(_, hour)| *hour as i8);
    fields.retain(|(field, _)| !field.is_time());
    let day = first_day_with(&fields, layout.years).ok_or_else(|| {
        let shown: Vec<_> = fields.iter().map(|(field, value)| format!("{} {value}", field.describe().0)).collect();
        let first = parts.iter().find(|part| part.piece.field().is_some()).map_or(1, Part::place);
        format!("the date at character {first} does not exist ({})", shown.join(", "))
    })?;

    // Only a module that never resets may show no year, and then any day is in its period.
    let at = day.unwrap_or_default().at(hour, 0, 0, 0);
    let number = layout.true_number(module, at, printed);
    let number = i64::try_from(number).map_err(|_| {
        let seq = parts.iter().find(|part| matches!(part.piece, Piece::Seq(_)));
        seq.map(|part| part.fault("is too large")).unwrap_or_default()
    })?;
    Ok((Parsed { date: day, ..Parsed::new(prefix, number) }, at))
}

/// `typed` without the separators that people put in and around its number; `None` if it stands as it is.
///
/// Text that has the format's shape stands, so a wrong check digit gets no second reading. The format's own separators
/// are the outermost, and stay. A prefix may own some more, which stay unless it `is_in_reference`, where none counts.
pub(super) fn tidy(
    layout: &Layout,
    module: &str,
    typed: &str,
    is_in_reference: bool,
) -> Result<Option<String>, String> {
    let fields_of = |text: &str| {
        let (_, shares) = cut(layout, module, text).ok()?;
        Some(Vec::from_iter(shares.into_iter().map(|(_, range)| text[range].to_owned())))
    };
    if typed.len() > MAX_TIDIED || fields_of(typed).is_some() {
        return Ok(None);
    }
    let separators = separators(layout);
    let count = |text: &str| text.matches(&*separators).count();
    let own = |pieces: &[Piece]| pieces.iter().filter_map(|piece| piece.text(module)).map(count).sum::<usize>();
    let seq = layout.pieces.iter().position(|piece| matches!(piece, Piece::Seq(_))).unwrap_or_default();
    let (before, after) = layout.pieces.split_at(seq);
    let (first, spare) = (own(before), count(typed).saturating_sub(own(before) + own(after)));
    let without = |dropped: Range<usize>| -> String {
        let mut places = 0..;
        typed
            .chars()
            .filter(|c| !separators.contains(c) || places.next().is_some_and(|at| !dropped.contains(&at)))
            .collect()
    };
    let mut texts: Vec<_> = match layout.pieces.iter().position(Piece::is_prefix) {
        Some(prefix) if prefix < seq => (0..=spare).map(|kept| without(first + kept..first + spare)).collect(),
        Some(_) => (0..=spare).map(|kept| without(first..first + spare - kept)).collect(),
        None => vec![without(first..first + spare)],
    };
    if !is_in_reference {
        texts.reverse();
    }
    let mut readings = texts.iter().filter_map(|text| Some((text, fields_of(text)?)));
    let best = readings.next();
    if best.as_ref().is_some_and(|(_, fields)| readings.any(|(_, other)| other != *fields)) {
        return Err("its separators don't show where the prefix and the number part; give it as printed".to_owned());
    }
    Ok(best.map(|(text, _)| text).or(texts.first()).filter(|text| *text != typed).cloned())
}

/// The characters that people add to a serial of this layout, and that no field of it prints.
fn separators(layout: &Layout) -> Vec<char> {
    // Beside a date of varying width, a separator may be all that tells 1 and 23 from 12 and 3.
    if layout.pieces.iter().any(|piece| matches!(piece, Piece::Unpadded(_))) {
        return Vec::new();
    }
    let added = layout.pieces.iter().map(|piece| match piece {
        Piece::Check(check) => check.separators(),
        Piece::Seq(seq) if seq.alphabet.is_crockford() => "-",
        _ => "",
    });
    let printed: String = layout.pieces.iter().filter_map(Piece::characters).collect();
    added.flat_map(str::chars).filter(|c| !printed.contains(*c)).collect()
}

/// The first day that shows all of `fields`: `None` if no day does, `Some(None)` if they name no year.
fn first_day_with(fields: &[(Field, u32)], years: Years) -> Option<Option<Date>> {
    let shown = |wanted| fields.iter().find(|(field, _)| *field == wanted).map(|(_, value)| *value as i16);
    let fiscal = shown(Field::FiscalYear).or(shown(Field::FiscalYearEnd).map(|end| end - years.start.years_to_end()));
    let from = match (shown(Field::Year), fiscal, shown(Field::IsoYear)) {
        (Some(year), ..) => Some(date(year, shown(Field::Month).unwrap_or(1) as i8, 1)),
        (_, Some(year), _) => Some(years.start.in_year(year)),
        (.., Some(year)) => Some(date(year - 1, 12, 29)),
        _ => None,
    };
    // Weeks and leap years come round again after 28 years, and with the year's last digit after 400.
    let cycle = if shown(Field::YearDigit).is_some() { 400 } else { 28 };
    let (first, days) = from.map_or((date(2000, 1, 1), cycle * 366), |from| (from, 2 * 366));
    let fits = |day: &Date| fields.iter().all(|(field, value)| field.value((*day).into(), years) == *value);
    first.series(1.day()).take(days).find(fits).map(|day| from.and(Some(day)))
}

/// One piece as a serial shows it.
struct Part<'a> {
    piece: &'a Piece,
    serial: &'a str,
    range: Range<usize>,
}

impl Part<'_> {
    fn text(&self) -> &str {
        &self.serial[self.range.clone()]
    }

    fn place(&self) -> usize {
        place(&self.serial[..self.range.start])
    }

    fn fault(&self, what: impl std::fmt::Display) -> String {
        format!("the {} at character {} {what}", self.piece.noun(), self.place())
    }

    /// The right digits stay out of the message, or people would copy them instead of mending the typo.
    fn verify(&self, after_rf: usize) -> Result<(), String> {
        let Piece::Check(check) = self.piece else { return Ok(()) };
        let (side, end) = if self.piece.is_rf() { ("after", self.serial.len()) } else { ("before", self.range.start) };
        let mut right = String::new();
        check.push(&mut right, check.value(&self.serial[after_rf..end]));
        if self.text() == right {
            return Ok(());
        }
        Err(self.fault(format_args!("is wrong, so it or something {side} it is mistyped ({{{}}})", check.name())))
    }

    fn number(&self, alphabet: &Alphabet) -> Result<u128, String> {
        let is_wider = self.piece.width().is_some_and(|width| self.text().chars().count() > *width.start());
        if is_wider && self.text().starts_with(alphabet.characters()[0]) {
            return Err(self.fault("has too many digits"));
        }
        alphabet.read(self.text()).ok_or_else(|| self.fault("is too large"))
    }

    fn value(&self, field: Field, earlier: &[(Field, u32)]) -> Result<u32, String> {
        let digits = || u32::try_from(self.number(&Alphabet::default())?).map_err(|_| self.fault("is too large"));
        let value = match self.piece {
            Piece::Name(name) => name.spellings().find(|(_, text)| text == self.text()).map_or(0, |(value, _)| value),
            Piece::RomanMonth => {
                let month = (1..).zip(ROMAN_MONTHS).find(|(_, text)| *text == self.text());
                month.ok_or_else(|| self.fault("is not I to XII"))?.0
            }
            Piece::Year(year) => year.read(digits()?).ok_or_else(|| self.fault("is out of range"))?,
            _ => digits()?,
        };
        let range = field.describe().1;
        if !range.contains(&value) {
            return Err(self.fault(format_args!("is {value}, not {} to {}", range.start(), range.end())));
        }
        if earlier.iter().any(|other| other.0 == field && other.1 != value) {
            return Err(self.fault("differs from the one before it"));
        }
        Ok(value)
    }
}
