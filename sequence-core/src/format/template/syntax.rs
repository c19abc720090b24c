//! Reads a format into pieces. Each error completes the sentence "the format … ".

use super::field::{Field, Name, Year};
use super::piece::{Piece, Seq};
use super::style::Style;
use crate::format::check::CheckField;
use crate::format::rules::Overflow;

pub(super) const MAX_LENGTH: usize = 512;
const MAX_WIDTH: u8 = 40;
/// Every field but the check fields.
const FIELDS: [&str; 9] = ["seq", "prefix", "module", "date", "fy", "fy_end", "quarter", "year_digit", "roman_month"];
const DIRECTIVES: &str = "%Y %y %q %m %b %B %d %j %G %g %V %u %a %A %H %M %S %3f %F %D %R %T %%";

pub(super) fn read(format: &str, style: &Style) -> Result<Vec<Piece>, String> {
    if let Some(control) = format.chars().find(|c| c.is_control()) {
        return Err(format!("has the control character {control:?}; remove it"));
    }
    if format.trim() != format {
        return Err("begins or ends with a space, which a reader can't see; remove it".to_owned());
    }
    let (mut pieces, mut rest) = (Vec::new(), format);
    while let Some(next) = rest.chars().next() {
        let place = || format[..format.len() - rest.len()].chars().count() + 1;
        let length = match next {
            _ if rest.starts_with("{{") || rest.starts_with("}}") => {
                push_text(&mut pieces, next);
                2
            }
            '{' => {
                let end = rest.find('}').ok_or_else(|| {
                    format!("has a {{ at character {} that is never closed; write {{{{ for a brace", place())
                })?;
                read_field(&mut pieces, &rest[1..end], style)?;
                end + 1
            }
            '}' => return Err(format!("has a stray }} at character {}; write }}}} for a brace", place())),
            _ => {
                push_text(&mut pieces, next);
                next.len_utf8()
            }
        };
        rest = &rest[length..];
    }
    check_order(&pieces)?;
    Ok(pieces)
}

fn push_text(pieces: &mut Vec<Piece>, c: char) {
    match pieces.last_mut() {
        Some(Piece::Text(text)) => text.push(c),
        _ => pieces.push(Piece::Text(c.into())),
    }
}

fn read_field(pieces: &mut Vec<Piece>, inside: &str, style: &Style) -> Result<(), String> {
    let (name, option) = inside.split_once(':').map_or((inside, None), |(name, option)| (name, Some(option)));
    // A program may have registered a check as `weighted` or `luhn_n`. Without options, the name means that check.
    let registered = CheckField::registered(name).map_err(|why| format!("has {{{name}}}, {why}"))?;
    let built_in = CheckField::built_in(name);
    if registered.is_some() && (built_in.is_some() || FIELDS.contains(&name)) {
        return Err(format!("has {{{name}}}, which is built in and also a registered check; rename that check"));
    }
    let plain = match name {
        "prefix" => Some(Piece::Prefix),
        "module" => Some(Piece::Module),
        "quarter" => Some(Piece::Padded(Field::Quarter, 1)),
        "roman_month" => Some(Piece::RomanMonth),
        "weighted" if option.is_some() => None,
        "luhn_n" if registered.is_none() => Some(Piece::Check(CheckField::LuhnN(Box::new(style.alphabet.clone())))),
        _ => built_in.or(registered).map(Piece::Check),
    };
    let offset = style.years.offset;
    let fiscal = if name == "fy" { Field::FiscalYear } else { Field::FiscalYearEnd };
    let seq = |width, widens| Piece::Seq(Seq { width, widens, alphabet: style.alphabet.clone() });
    let piece = match (name, option) {
        (_, Some(_)) if plain.is_some() => return Err(format!("has {{{inside}}}; write {{{name}}} alone")),
        ("fy" | "fy_end", None | Some("4")) => whole_year(fiscal, offset),
        ("fy" | "fy_end", Some("2")) => two_digit_year(fiscal, offset),
        ("fy" | "fy_end", _) => {
            return Err(format!("has {{{inside}}}; write {{{name}}}, or {{{name}:2}} for two digits"));
        }
        ("year_digit", None) => Piece::Padded(Field::YearDigit, 1),
        ("year_digit", Some(first)) => match first.parse() {
            Ok(first @ 1000..=9000) => Piece::Year(Year::last_digits(Field::Year, 1, offset, first)),
            _ => return Err(format!("has {{{inside}}}; give the first of its ten years, as in {{year_digit:2026}}")),
        },
        ("seq", None) => seq(None, true),
        ("seq", Some(width)) => match width.parse() {
            Ok(width @ 1..=MAX_WIDTH) => seq(Some(width), style.overflow == Overflow::Widen),
            _ => return Err(format!("has {{{inside}}}; give a width from 1 to {MAX_WIDTH}, as in {{seq:6}}")),
        },
        ("weighted", _) if plain.is_none() => {
            let check = CheckField::weighted(option.unwrap_or_default());
            Piece::Check(check.map_err(|advice| format!("has {{{inside}}}; {advice}"))?)
        }
        ("date", Some(pattern)) if pattern.contains('%') && !pattern.contains('{') => {
            return read_date(pieces, pattern, offset);
        }
        ("date", _) => return Err(format!("has {{{inside}}}; give strftime directives, as in {{date:%Y%m%d}}")),
        _ => plain.ok_or_else(|| {
            let fields: Vec<_> = FIELDS.into_iter().chain(CheckField::names()).collect();
            format!("has the unknown field {{{inside}}}; the fields are {{{}}}", fields.join("}, {"))
        })?,
    };
    pieces.push(piece);
    Ok(())
}

fn whole_year(field: Field, offset: i16) -> Piece {
    if offset == 0 { Piece::Padded(field, 4) } else { Piece::Year(Year::whole(field, offset)) }
}

fn two_digit_year(field: Field, offset: i16) -> Piece {
    Piece::Year(Year::last_digits(field, 2, offset, 2000))
}

fn read_date(pieces: &mut Vec<Piece>, pattern: &str, year_offset: i16) -> Result<(), String> {
    let mut rest = pattern;
    while let Some(next) = rest.chars().next() {
        if next != '%' {
            push_text(pieces, next);
            rest = &rest[next.len_utf8()..];
            continue;
        }
        let last = rest.char_indices().skip(1).find(|(_, c)| !matches!(c, '-' | '^' | '_' | '#' | '0'..='9'));
        let directive;
        (directive, rest) = rest.split_at(last.map_or(rest.len(), |(at, c)| at + c.len_utf8()));
        match directive {
            "%%" => push_text(pieces, '%'),
            "%F" => read_date(pieces, "%Y-%m-%d", year_offset)?,
            "%D" => read_date(pieces, "%m/%d/%y", year_offset)?,
            "%R" => read_date(pieces, "%H:%M", year_offset)?,
            "%T" => read_date(pieces, "%H:%M:%S", year_offset)?,
            _ => pieces.push(directive_piece(directive, year_offset).ok_or_else(|| unknown(directive))?),
        }
    }
    Ok(())
}

fn directive_piece(directive: &str, year_offset: i16) -> Option<Piece> {
    let (flag, letter) = directive[1..].split_at_checked(directive.len().checked_sub(2)?)?;
    let field = match letter {
        "Y" | "y" => Field::Year,
        "G" | "g" => Field::IsoYear,
        "q" => Field::Quarter,
        "m" | "b" | "h" | "B" => Field::Month,
        "V" => Field::IsoWeek,
        "d" => Field::Day,
        "j" => Field::DayOfYear,
        "u" | "a" | "A" => Field::Weekday,
        "H" => Field::Hour,
        "M" => Field::Minute,
        "S" => Field::Second,
        "f" => Field::Millisecond,
        _ => return None,
    };
    match (flag, letter) {
        ("" | "^", "b" | "h" | "B" | "a" | "A") => {
            Some(Piece::Name(Name { field, short: !matches!(letter, "B" | "A"), upper: flag == "^" }))
        }
        ("", "Y" | "G") => Some(whole_year(field, year_offset)),
        ("", "y" | "g") => Some(two_digit_year(field, year_offset)),
        ("-", "m" | "V" | "d" | "j" | "H" | "M" | "S") => Some(Piece::Unpadded(field)),
        ("", "f") => None,
        ("", _) | ("3", "f") => Some(Piece::Padded(field, field.width())),
        _ => None,
    }
}

fn unknown(directive: &str) -> String {
    let advice = match directive {
        "%e" => "use %d, or %-d for no padding".to_owned(),
        "%I" | "%k" | "%l" | "%p" | "%P" => "use the 24-hour %H".to_owned(),
        "%U" | "%W" => "use the ISO week %V with its year %G".to_owned(),
        _ => format!("use {DIRECTIVES}"),
    };
    format!("has {directive}, which a serial can't show; {advice}")
}

fn check_order(pieces: &[Piece]) -> Result<(), String> {
    let is_seq = |piece: &Piece| matches!(piece, Piece::Seq(_));
    if pieces.iter().filter(|piece| piece.is_prefix()).count() > 1 {
        return Err("has {prefix} twice; keep one".to_owned());
    }
    if pieces.iter().filter(|piece| is_seq(piece)).count() > 1 {
        return Err("has {seq} twice; keep one".to_owned());
    }
    if pieces.iter().filter(|piece| piece.is_rf()).count() > 1 {
        return Err("has {rf} twice; keep one".to_owned());
    }
    let Some(seq) = pieces.iter().position(is_seq) else { return Ok(()) };
    if pieces[..seq].iter().any(|piece| matches!(piece, Piece::Check(_)) && !piece.is_rf()) {
        return Err("has a check digit before {seq}, but it covers only what precedes it; move it after".to_owned());
    }
    let Some(rf) = pieces.iter().position(Piece::is_rf) else { return Ok(()) };
    if rf > seq || !matches!(pieces[..rf].last(), Some(Piece::Text(text)) if text.ends_with("RF")) {
        return Err("has {rf} out of place; it follows the letters RF and precedes {seq}, as in RF{rf}{seq}".to_owned());
    }
    Ok(())
}
