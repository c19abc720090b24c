use jiff::Timestamp;
use jiff::civil::Date;
use serde::Serialize;

/// A serial, read back by [`parse`](crate::Sequence::parse).
///
/// It serializes as the command's `--json` prints it: `number` is a string, and what is `None` is left out.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Parsed {
    /// The prefix; empty if the format has none.
    pub prefix: String,
    /// The counter's number, or the whole Snowflake id.
    #[serde(serialize_with = "crate::format::as_text::number")]
    pub number: i64,
    /// The date shown, or the first day of the week, month or year shown.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub date: Option<Date>,
    /// When a Snowflake id was made.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time: Option<Timestamp>,
    /// A Snowflake id's datacenter.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub datacenter: Option<u32>,
    /// A Snowflake id's worker.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub worker: Option<u32>,
    /// A Snowflake id's place within its millisecond.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sequence: Option<u32>,
}

impl Parsed {
    /// A prefix and a number, with nothing else known.
    pub fn new(prefix: impl Into<String>, number: i64) -> Self {
        Self { prefix: prefix.into(), number, date: None, time: None, datacenter: None, worker: None, sequence: None }
    }
}
