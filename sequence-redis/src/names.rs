//! The names of our keys. They are a stored format.

use sequence_core::store::{Key, Kind};

/// The version of the key layout, in each key's name and in `<namespace>:store`.
pub(crate) const FORMAT: &str = "1";
pub(crate) const HOUR: i64 = 3_600_000;
/// How long Redis keeps a period after it ends.
pub(crate) const RETENTION: i64 = 48 * HOUR;

/// `<namespace>:v1:<kind>:<name>:<period>`. Only the name may hold a colon, so each reads one way.
#[derive(Clone, Debug)]
pub(crate) struct Names {
    pub(crate) binding: String,
    prefix: String,
}

impl Names {
    pub(crate) fn new(namespace: &str) -> Names {
        // A brace would make a hash tag, and put every counter on one shard.
        let namespace = namespace.replace('%', "%25").replace(':', "%3A").replace('{', "%7B");
        Names { binding: format!("{namespace}:store"), prefix: format!("{namespace}:v{FORMAT}:") }
    }

    pub(crate) fn of(&self, key: &Key) -> String {
        [&self.prefix, key.kind().as_str(), ":", key.name(), ":", key.period()].concat()
    }

    pub(crate) fn parse(&self, name: &str) -> Option<Key> {
        let (kind, rest) = name.strip_prefix(&self.prefix)?.split_once(':')?;
        let (name, period) = rest.rsplit_once(':')?;
        Some(Key::new(Kind::parse(kind)?, name, period))
    }

    /// A `SCAN` pattern that finds at least the keys whose name starts with `start`.
    pub(crate) fn pattern(&self, start: &str) -> String {
        format!("{}*:{}*", literal(&self.prefix), literal(start))
    }
}

/// `text` as a pattern that matches only itself.
pub(crate) fn literal(text: &str) -> String {
    text.chars().flat_map(|c| "\\*?[]".contains(c).then_some('\\').into_iter().chain([c])).collect()
}

/// When a row written without a caller's zone may expire: no earlier than in the last zone.
pub(crate) fn latest_expiry(key: &Key) -> String {
    key.period_end_utc().map(|end| (end + 12 * HOUR + RETENTION).to_string()).unwrap_or_default()
}

/// When the period's key may be gone, had a process in the first zone made it. An hour early, so
/// that it can't come and go between a look and a write.
pub(crate) fn earliest_expiry(key: &Key) -> Option<i64> {
    key.period_end_utc().map(|end| end - 15 * HOUR + RETENTION)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn awkward_names_read_back_and_stay_in_their_namespace() {
        let (names, nested) = (Names::new("a"), Names::new("a:v1:value:x"));
        for name in ["x", "x:", ":", "{x}", "x:2026-12-25", "订单 *"] {
            let key = Key::new(Kind::Value, name, "");
            assert_eq!(names.parse(&names.of(&key)), Some(key.clone()));
            assert_eq!(names.parse(&nested.of(&key)), None);
        }
        assert_eq!(names.of(&Key::new(Kind::Serial, "APPLY", "2026-12-25")), "a:v1:serial:APPLY:2026-12-25");
    }
}
