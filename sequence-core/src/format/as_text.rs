//! Serializes counters' numbers as strings, since JavaScript rounds numbers above 2^53.

use serde::{Serialize, Serializer};

pub(crate) fn number<S: Serializer>(number: &i64, to: S) -> Result<S::Ok, S::Error> {
    to.collect_str(number)
}

pub(crate) fn optional_number<S: Serializer>(number: &Option<i64>, to: S) -> Result<S::Ok, S::Error> {
    number.map(|number| number.to_string()).serialize(to)
}
