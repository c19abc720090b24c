//! A key as it was written, cut into words.

use super::origin::Origin;

/// More than any real key has. They bound the work of resolving one, and the length of a message.
const MAX_WORDS: usize = 64;
const MAX_BYTES: usize = 1024;

/// A name without its spelling: `worker-id`, `workerId` and `WORKER_ID` are all `workerid`.
pub(crate) fn squash(name: &str) -> String {
    name.chars().filter(|c| !matches!(c, '-' | '_')).map(|c| c.to_ascii_lowercase()).collect()
}

/// One value, as it was given.
#[derive(Clone)]
pub(super) struct Entry {
    pub(super) key: Key,
    pub(super) text: String,
    pub(super) origin: Origin,
}

#[derive(Clone)]
pub(super) struct Key {
    pub(super) written: String,
    /// The words after `sequence`. `None` if the key does not start so, or is too long.
    pub(super) words: Option<Vec<String>>,
    /// Whether it is spelled `SEQUENCE_…`, where `_` stands both within and between names.
    pub(super) variable: bool,
}

impl Key {
    pub(super) fn new(written: &str) -> Self {
        let written = written.trim();
        let variable = written.starts_with("SEQUENCE_");
        let words = if variable { written.split('_').map(str::to_owned).collect() } else { dotted(written) };
        let ours = words.first().is_some_and(|word| word.eq_ignore_ascii_case("sequence"))
            && words.len() <= MAX_WORDS
            && written.len() <= MAX_BYTES;
        Self { written: written.to_owned(), words: ours.then(|| words[1..].to_vec()), variable }
    }

    /// How many of the first `words` spell `name`.
    pub(super) fn spells(&self, words: &[String], name: &str) -> Option<usize> {
        let (name, mut spelled) = (squash(name), String::new());
        let most = if self.variable { words.len() } else { 1 };
        let last = words.iter().take(most).position(|word| {
            spelled.push_str(&squash(word));
            spelled == name
        })?;
        Some(last + 1)
    }

    /// `words` as one name of the user's own, such as a module's.
    pub(super) fn name(&self, words: &[String]) -> String {
        if self.variable { words.join("_").to_ascii_lowercase() } else { words.join(".") }
    }
}

/// Splits at dots. Brackets hold one word, dots and all: `nodes[0]`, `modules[a.b]`.
fn dotted(mut rest: &str) -> Vec<String> {
    let mut words = Vec::new();
    while !rest.is_empty() && words.len() <= MAX_WORDS {
        let (word, after) = rest.strip_prefix('[').and_then(|inner| inner.split_once(']')).unwrap_or_else(|| {
            let ends = |&(at, c): &(usize, char)| c == '.' || (c == '[' && at > 0);
            rest.split_at(rest.char_indices().find(ends).map_or(rest.len(), |(at, _)| at))
        });
        words.push(word.to_owned());
        rest = after.strip_prefix('.').unwrap_or(after);
    }
    words
}
