//! A raise can't be undone. These are the numbers that are more likely a mistake than meant.

use jiff::civil::Date;

use super::lift::Lift;
use crate::store::{Key, Kind};

/// A year and three digits. Shorter numbers begin like a year too often by chance.
const SHORTEST_SERIAL: usize = 7;

/// What is doubtful about `lift` on a counter that stands at `from`, if anything.
pub(super) fn of(lift: &Lift, from: Option<i64>, today: Date) -> Option<String> {
    let Lift { ref key, number, extent, margin, .. } = *lift;
    let from = from.unwrap_or(-1).max(lift.issued_elsewhere);
    let reaches = |end: i64| from < end && number >= end;
    let mut reasons = Vec::new();
    if key.kind() == Kind::Serial && number / 10 > from && begins_with_a_date(number, key, today) {
        reasons.push("looks like a whole serial, date and all (`parse` gives a serial's number)".to_owned());
    }
    if !lift.is_decimal && from < 0 && number > 0 {
        reasons.push(
            "the module does not print its numbers in decimal, so if an old system did, this does not keep clear of \
             that system's serials (give the module different text)"
                .to_owned(),
        );
    }
    if margin > 0 && lift.is_gapless {
        reasons.push("its margin makes a gap in a gapless module (import that line with no margin)".to_owned());
    }
    if reaches(extent.limit) {
        reasons.push(format!("uses up its numbers, which end at {}", extent.limit));
    } else if let Some(capacity) = extent.capacity.filter(|capacity| reaches(*capacity)) {
        reasons.push(format!("uses up its width, which holds {capacity}, so that later serials are longer"));
    }
    (!reasons.is_empty()).then(|| format!("raising {key} to {number} can't be undone, and {}", reasons.join(", and ")))
}

/// With the year of the counter's period, this year or the last; or with one of those as `yyMM`.
fn begins_with_a_date(number: i64, key: &Key, today: Date) -> bool {
    let digits = number.to_string();
    if digits.len() < SHORTEST_SERIAL {
        return false;
    }
    let of_period = key.period().trim_start_matches("FY").get(..4).and_then(|year| year.parse().ok());
    let Ok(lead) = digits[..4].parse::<i16>() else { return false };
    let is_year_and_month = |year: i16| lead / 100 == year % 100 && (1..=12).contains(&(lead % 100));
    of_period.into_iter().chain([today.year(), today.year() - 1]).any(|year| lead == year || is_year_and_month(year))
}
