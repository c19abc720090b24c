//! Durations as people write them.

use std::fmt;
use std::time::Duration;

use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{Deserialize, Deserializer, Error, MapAccess, SeqAccess, Visitor};

const EXPECTED: &str = "a duration with its unit, such as 250ms, 5s, 2m or 1h";

/// A bare number is refused: Spring would read milliseconds, and most people seconds.
pub(super) fn parse<E: Error>(text: &str) -> Result<Duration, E> {
    let text = text.trim().to_ascii_lowercase();
    if text == "0" {
        return Ok(Duration::ZERO);
    }
    let duration = text.parse::<jiff::SignedDuration>().ok().and_then(|signed| signed.try_into().ok());
    duration.ok_or_else(|| E::custom(format_args!("expected {EXPECTED}")))
}

/// For `serde(deserialize_with)`: lets a field take `"5s"` from any source, as well as serde's `{secs, nanos}`.
///
/// # Errors
///
/// For a bare number, which has no unit, and for anything else that is no duration.
pub fn deserialize_duration<'de, D: Deserializer<'de>>(from: D) -> Result<Duration, D::Error> {
    if from.is_human_readable() { from.deserialize_any(TextOrParts) } else { Duration::deserialize(from) }
}

struct TextOrParts;

impl<'de> Visitor<'de> for TextOrParts {
    type Value = Duration;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(EXPECTED)
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Duration, E> {
        parse(text)
    }

    fn visit_map<A: MapAccess<'de>>(self, parts: A) -> Result<Duration, A::Error> {
        Duration::deserialize(MapAccessDeserializer::new(parts))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, parts: A) -> Result<Duration, A::Error> {
        Duration::deserialize(SeqAccessDeserializer::new(parts))
    }
}
