//! A call with a request id, and the lines that record its answer.

use std::fmt;

use jiff::civil::Date;

use super::line::{By, Line};
use super::report::Event;
use crate::error::error;
use crate::input::{check_count, check_request_id, check_serial};
use crate::store::Kind;
use crate::{Error, Result, tuning};

/// A call whose arguments have been checked.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Request {
    /// What it draws.
    pub kind: Kind,
    /// The module or key.
    pub name: String,
    /// The caller's name for this request.
    pub id: String,
    /// Empty for values.
    pub prefix: String,
    /// The document's date, if the caller named one.
    pub date: Option<Date>,
    /// At least 1.
    pub count: usize,
    at: i64,
    by: By,
}

/// The source of the error for a request id that has been used with other arguments.
#[derive(Clone, Copy, Debug)]
pub struct Reused;

impl fmt::Display for Reused {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the request id is taken")
    }
}

impl std::error::Error for Reused {}

#[allow(clippy::missing_errors_doc)]
impl Request {
    /// One serial of today. `at` is the time, in Unix milliseconds.
    pub fn new(name: &str, prefix: &str, id: &str, at: i64) -> Result<Self> {
        check_serial(name, prefix)?;
        check_request_id(id)?;
        let (name, prefix, id) = (name.to_owned(), prefix.to_owned(), id.to_owned());
        Ok(Self { kind: Kind::Serial, name, id, prefix, date: None, count: 1, at, by: By::default() })
    }

    pub(crate) fn asking(self, kind: Kind, date: Option<Date>, count: usize, by: By) -> Result<Self> {
        check_count(count)?;
        if count == 0 {
            return Err(error!(InvalidInput, "the count is 0; with a request id, ask for at least 1"));
        }
        Ok(Self { kind, date, count, by, ..self })
    }

    /// The request that an imported line answered, as far as it takes to look that up.
    pub(super) fn behind(line: &Line) -> Option<Self> {
        let request = Self::new(&line.name, "", line.request_id.as_deref()?, line.at).ok()?;
        Some(Self { kind: Kind::parse(&line.kind)?, ..request })
    }

    /// It is compared with that of every retry, so it is a stored form.
    fn detail(&self) -> String {
        let mut detail = format!("count {}", self.count);
        detail.extend(self.date.map(|date| format!(", date {date}")));
        detail.extend((!self.prefix.is_empty()).then(|| format!(", prefix {}", self.prefix)));
        detail
    }

    /// The lines that say that this request got these serials, each with its period and number.
    pub fn lines<'a>(&self, drawn: impl IntoIterator<Item = (&'a str, i64, String)>) -> Vec<Line> {
        let (mut lines, mut bytes) = (Vec::<Line>::new(), 0);
        for (period, number, serial) in drawn {
            bytes += serial.len() + 3;
            match lines.last_mut().filter(|line| line.period == period && bytes <= tuning::BYTES_IN_A_LINE) {
                Some(line) => {
                    (line.first, line.last) = (line.first.min(number), line.last.max(number));
                    line.serials.push(serial);
                }
                None => {
                    bytes = serial.len();
                    lines.push(Line {
                        name: self.name.clone(),
                        kind: self.kind.as_str().into(),
                        period: period.into(),
                        first: number,
                        last: number,
                        request_id: Some(self.id.clone()),
                        part: lines.len() as i64,
                        detail: self.detail(),
                        serials: vec![serial],
                        at: self.at,
                        ..self.by.sign(Line::blank(Event::Issued))
                    });
                }
            }
        }
        lines
    }

    /// Checks that the lines of its id answer this very request, and puts them in order.
    pub fn answer(&self, mut lines: Vec<Line>) -> Result<Vec<Line>> {
        let Self { name, id, .. } = self;
        lines.sort_by_key(|line| line.part);
        if let Some(Line { detail: first, .. }) = lines.iter().find(|line| line.detail != self.detail()) {
            let refusal = error!(
                InvalidInput,
                "the request id {id:?} of {name:?} was used with `{first}`, and this call has `{}`; repeat the first \
                 call as it was, or give a new request a new id",
                self.detail()
            );
            return Err(refusal.with_source(Reused));
        }
        let count: usize = lines.iter().map(|line| line.serials.len()).sum();
        if count != self.count || lines.iter().any(|line| line.at != lines[0].at) {
            return Err(error!(
                DataLost,
                "the journal has only a part of the answer to request id {id:?} of {name:?}; finish the import that \
                 brought it"
            ));
        }
        Ok(lines)
    }

    /// The error for numbers that the journal has as another request's.
    pub fn got_used_numbers(&self) -> Error {
        error!(
            DataLost,
            "the counter of {:?} gave a number that the journal has as issued, so the store has lost data or been \
             restored; find the highest number issued, with `history` too, and pass it to `raise`",
            self.name
        )
    }
}
