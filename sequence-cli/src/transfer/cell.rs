//! What a person or a spreadsheet meant by a cell. A low guess would repeat numbers, so whatever is in doubt is refused.

use encoding_rs::WINDOWS_1252;
use sequence_core::Date;

use super::date::Order;

/// A spreadsheet keeps this many digits of a number, and turns the rest into zeros.
const DIGITS_KEPT: usize = 15;
const AS_TEXT: &str = "format the column as text, and fill it in again";
/// The errors that have neither `!` nor `?` at their end, nor the form of `#N/A`, in the languages that have such.
const ERRORS: [&str; 6] = ["NV", "YOK", "HIÁNYZIK", "NENÍ_K_DISPOZICI", "NEDOSTUPNÝ", "GETTING_DATA"];
/// What LibreOffice writes before the number of an error, as in `Err:502`.
const NUMBERED_ERRORS: [&str; 6] = ["Err", "Erro", "Fehler", "Fout", "Błąd", "Ошибка"];

/// A destroyed name would raise a counter that nobody draws from, and leave the real one at its start.
pub(super) fn name(cell: &str) -> Result<&str, String> {
    if is_an_error(cell) || (is_scientific(cell) && cell.contains('+')) {
        return Err(format!("{cell:?} is what a spreadsheet makes of another name; {AS_TEXT}"));
    }
    if has_lost_letters(cell) || is_decoded_twice(cell) {
        return Err(format!(
            "{cell:?} has lost a letter to a wrong encoding; save the original as CSV UTF-8, or use `raise` if this \
             is the true name"
        ));
    }
    Ok(cell)
}

fn is_an_error(cell: &str) -> bool {
    let Some(word) = cell.strip_prefix('#') else {
        let is_a_code = |code: &str| code.len() == 3 && code.parse::<u16>().is_ok();
        return cell
            .split_once(':')
            .is_some_and(|(word, code)| NUMBERED_ERRORS.contains(&word.trim_end()) && is_a_code(code));
    };
    let is_not_available =
        matches!(Vec::from_iter(word.chars())[..], [a, '/', b] if a.is_uppercase() && b.is_uppercase());
    let is_too_narrow = word.len() > 1 && word.chars().all(|c| c == '#');
    word.ends_with(['!', '?']) || is_not_available || is_too_narrow || ERRORS.contains(&word)
}

/// A code page writes `?` for each letter that it lacks. Only a single one at the end of a name may well be meant.
fn has_lost_letters(cell: &str) -> bool {
    let stem = cell.strip_suffix('?').filter(|stem| !stem.is_empty()).unwrap_or(cell);
    stem.contains(['?', char::REPLACEMENT_CHARACTER])
}

/// As `MÃ¼ller` is: UTF-8 that a spreadsheet opened as Western European.
fn is_decoded_twice(cell: &str) -> bool {
    !cell.is_ascii() && matches!(WINDOWS_1252.encode(cell), (bytes, _, false) if str::from_utf8(&bytes).is_ok())
}

pub(super) fn number(cell: &str) -> Result<i64, String> {
    // An apostrophe is how a spreadsheet's user says "as typed".
    let (text, is_text) = cell.strip_prefix('\'').map_or((cell, false), |text| (text, true));
    if text.is_empty() {
        return Err("it is empty; give the number, or 0 if none was issued".to_owned());
    }
    let text = text.strip_prefix('+').unwrap_or(text);
    let digits = if is_scientific(text) { scientific_digits(text)? } else { whole_digits(text)? };
    let digits = digits.trim_start_matches('0');
    let number = if digits.is_empty() { Ok(0) } else { digits.parse() };
    let number = number.map_err(|_| format!("{cell:?} is above {}, where every counter ends", i64::MAX))?;
    if !is_text && digits.len() > DIGITS_KEPT && digits.trim_end_matches('0').len() <= DIGITS_KEPT {
        return Err(format!(
            "{cell:?} may have been cut to {DIGITS_KEPT} digits by a spreadsheet; if it is exact, write '{digits}"
        ));
    }
    Ok(number)
}

/// Also one that [`number`] refuses, such as `-1` or `1.234`.
pub(super) fn is_like_a_number(cell: &str) -> bool {
    number(cell).is_ok() || cell.replace(',', ".").parse().is_ok_and(f64::is_finite)
}

/// The digits of a whole number that may have separators of thousands, and decimals that are all zero.
fn whole_digits(text: &str) -> Result<String, String> {
    let mut whole = text;
    if let Some((before, after)) = text.rsplit_once(['.', ',']).filter(|(_, after)| is_digits(after)) {
        let mark = &text[before.len()..=before.len()];
        // Thousands are grouped by either mark; in East Asia, ten thousands by commas.
        let may_be_a_group = after.len() == 3 || (after.len() == 4 && mark == "," && before != "0");
        if may_be_a_group && is_digits(before) && before.len() <= after.len() {
            return Err(format!("{text:?} may be {before}{after}, or {before} with decimals; write plain digits"));
        }
        if !before.contains(mark) && after.bytes().all(|byte| byte == b'0') && after.len() != 3 {
            whole = before;
        }
    }
    let Some(separator) = whole.chars().find(|c| !c.is_ascii_digit()) else {
        return if whole.is_empty() { Err(no_number(text)) } else { Ok(whole.to_owned()) };
    };
    let groups: Vec<_> = whole.split(separator).collect();
    let is_grouped = groups.iter().all(|group| is_digits(group))
        && groups[0].len() <= 3
        && groups[1..].iter().all(|group| group.len() == 3);
    if is_grouped && ".,'\u{2019} \u{a0}\u{202f}".contains(separator) {
        Ok(groups.concat())
    } else {
        Err(no_number(text))
    }
}

/// The digits of a number such as `1.200E+03`, if it shows every one of them.
fn scientific_digits(text: &str) -> Result<String, String> {
    let (mantissa, exponent) = text.split_once(['e', 'E']).ok_or_else(|| no_number(text))?;
    let (whole, decimals) = mantissa.split_once(['.', ',']).unwrap_or((mantissa, ""));
    // `12E0` may be hexadecimal.
    let is_plain = is_digits(whole) && (exponent.starts_with('+') || !decimals.is_empty());
    let exponent = exponent.parse().ok().filter(|_| is_plain).ok_or_else(|| no_number(text))?;
    match decimals.split_at_checked(exponent) {
        Some((shown, rest)) if rest.bytes().all(|byte| byte == b'0') => Ok([whole, shown].concat()),
        Some(_) => Err(no_number(text)),
        None => Err(format!("{text:?} has been rounded by a spreadsheet; {AS_TEXT}")),
    }
}

fn no_number(text: &str) -> String {
    format!("{text:?} is no whole number from 0 up; write it in plain digits")
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn is_scientific(text: &str) -> bool {
    text.contains(['e', 'E']) && text.replace(',', ".").parse::<f64>().is_ok()
}

pub(super) fn date(cell: &str, order: Order) -> Result<Date, String> {
    order.read(cell).unwrap_or_else(|| {
        Err(format!("{cell:?} is no date with a year of four digits and no time of day; write it as YYYY-MM-DD"))
    })
}

/// The name that stores give the period, if that is what the cell holds. The module's rule decides the rest.
pub(super) fn period(cell: &str, order: Order) -> Result<String, String> {
    // A column of years may be formatted as any other number: `2026.0`, `2 026` or `2.026E+03`.
    if let Ok(year @ 1000..=9999) = number(cell) {
        return Ok(year.to_string());
    }
    match order.read(cell) {
        Some(day) => Ok(day?.to_string()),
        None if cell.contains(['/', '.', ' ']) => Err(format!(
            "{cell:?} is no period, such as 2026, 2026-03 or 2026-03-04; if a spreadsheet made a date of one, {AS_TEXT}"
        )),
        None => Ok(cell.to_ascii_uppercase()),
    }
}
