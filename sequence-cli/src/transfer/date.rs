//! The day that a cell means. A wrong guess would raise the wrong period, so a column that fits two orders is refused.

use sequence_core::Date;

/// A later time of day may be in another zone than the module's, and so on another day.
const MIDNIGHTS: [&str; 7] = [" 00:00:00", "T00:00:00", " 00:00", " 0:00:00", " 0:00", " 12:00:00 AM", " 12:00 AM"];
const WITH_MONTH_NAME: [&str; 4] = ["%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y"];

/// What a column shows of the order of day and month: a line that fits only the one, and a line that fits only the other.
#[derive(Clone, Copy, Default)]
pub(super) struct Order {
    day_first: Option<u64>,
    month_first: Option<u64>,
}

impl Order {
    pub(super) fn learn(&mut self, cell: &str, line: u64) {
        match year_last(&parts(cell)) {
            [Some(_), None] => self.day_first = self.day_first.or(Some(line)),
            [None, Some(_)] => self.month_first = self.month_first.or(Some(line)),
            _ => {}
        }
    }

    /// `None` if the cell is no day in any order.
    pub(super) fn read(self, cell: &str) -> Option<Result<Date, String>> {
        let parts = parts(cell);
        let [day_first, month_first] = year_last(&parts);
        let Some(either) = day_first.or(month_first) else {
            return year_first(&parts).or_else(|| named(&parts)).map(Ok);
        };
        match (self.day_first, self.month_first) {
            _ if day_first == month_first => Some(Ok(either)),
            (Some(_), None) => day_first.map(Ok),
            (None, Some(_)) => month_first.map(Ok),
            (None, None) => Some(Err(format!(
                "{cell:?} may be {either} or {}, and no other line shows whether the day or the month comes first; write the dates as YYYY-MM-DD",
                month_first?
            ))),
            (Some(day), Some(month)) => Some(Err(format!(
                "line {day} has the day first, and line {month} the month; write the dates as YYYY-MM-DD"
            ))),
        }
    }
}

fn parts(cell: &str) -> Vec<&str> {
    let day = MIDNIGHTS.iter().find_map(|midnight| cell.strip_suffix(midnight)).unwrap_or(cell);
    day.split(['-', '/', '.', ' ', ',']).filter(|part| !part.is_empty()).collect()
}

fn date(year: &str, month: &str, day: &str) -> Option<Date> {
    let year = year.parse().ok().filter(|_| year.len() == 4)?;
    Date::new(year, month.parse().ok()?, day.parse().ok()?).ok()
}

fn year_first(parts: &[&str]) -> Option<Date> {
    let [year, month, day] = parts else { return None };
    date(year, month, day)
}

/// With the day first, and with the month first.
fn year_last(parts: &[&str]) -> [Option<Date>; 2] {
    let [first, second, year] = parts else { return [None; 2] };
    [date(year, second, first), date(year, first, second)]
}

/// Such as `14 Mar 2026` or `March 14, 2026`.
fn named(parts: &[&str]) -> Option<Date> {
    let text = matches!(parts, [_, _, year] if year.len() == 4).then(|| parts.join(" "))?;
    WITH_MONTH_NAME.iter().find_map(|format| Date::strptime(format, &text).ok())
}
