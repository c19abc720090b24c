//! Finds the keys that nothing reads.

use std::collections::BTreeSet;

use super::key::{Entry, squash};
use super::mask::quoted_key;
use super::origin::Origin;
use super::own::CORE_KEYS;
use super::probe::Probe;
use super::resolve::{Miss, Section};
use super::shape::Shape;
use super::values::Settings;
use crate::Result;
use crate::error::error;

impl Settings {
    /// Refuses a key that neither core nor one of `backends` knows. It only warns of a variable, since
    /// Kubernetes injects some, and of a section whose backend may be linked in another program.
    pub(crate) fn refuse_unknown(&self, backends: &[(&str, Probe)]) -> Result<()> {
        let sections = Section::all(backends);
        let names = CORE_KEYS.iter().copied().chain(backends.iter().map(|(name, _)| *name)).collect::<Vec<_>>();
        let mut unlinked = BTreeSet::new();
        for entry in self.entries.iter() {
            if sections.iter().any(|section| section.resolve(entry).is_ok()) {
                continue;
            }
            let (key, origin) = (quoted_key(&entry.key.written), &entry.origin);
            let advice = match judge(entry, &sections, &names) {
                Verdict::Unlinked(name) if !matches!(origin, Origin::Variable(_)) => {
                    if unlinked.insert(squash(name)) {
                        tracing::warn!("{key} ({origin}) is ignored: no backend {} is linked", quoted_key(name));
                    }
                    continue;
                }
                Verdict::Unlinked(_) => list("sequence", &names),
                Verdict::Wrong(advice) => advice,
            };
            if !matches!(origin, Origin::Variable(_)) {
                return Err(error!(Config, "unknown setting {key} ({origin}); {advice}"));
            }
            tracing::warn!("the variable {key} is no setting and is ignored; {advice}");
        }
        Ok(())
    }
}

enum Verdict<'a> {
    /// It may be for a backend of this name.
    Unlinked(&'a str),
    /// With the way out.
    Wrong(String),
}

fn judge<'a>(entry: &'a Entry, sections: &[Section<'_>], names: &[&str]) -> Verdict<'a> {
    let Some(words) = &entry.key.words else {
        return Verdict::Wrong("a key starts with \"sequence.\" and has at most 64 parts and 1024 bytes".to_owned());
    };
    // From the end, so that a backend's own section speaks before its switch.
    for section in sections.iter().rev() {
        let Err(Miss::Unknown { parent, rest, known }) = section.resolve(entry) else { continue };
        if section.name.is_none() && parent.is_empty() {
            break;
        }
        let above = section.key_of(&parent).escape_debug().to_string();
        let switch = (parent.is_empty()).then_some("enabled");
        let known: Vec<_> = known.iter().copied().chain(switch).collect();
        return Verdict::Wrong(match nearest(&rest, &known) {
            Some(name) => format!("did you mean {above}.{name}?"),
            None if !known.is_empty() => list(&above, &known),
            None if rest.is_empty() => format!("{above} is a section, and takes no value of its own"),
            None => format!("{above} takes a value, and has no such part"),
        });
    }
    if let Some(name) = nearest(words, names) {
        return Verdict::Wrong(format!("did you mean sequence.{name}?"));
    }
    if let Some(key) = sections.iter().find_map(|section| misplaced(words, section)) {
        return Verdict::Wrong(format!("did you mean {key}?"));
    }
    match words.as_slice() {
        [name, _, ..] => Verdict::Unlinked(name),
        _ => Verdict::Wrong(list("sequence", names)),
    }
}

/// The setting of `section` that `words` would be, had they named the section.
fn misplaced(words: &[String], section: &Section<'_>) -> Option<String> {
    let Shape::Struct(fields) = (section.config.shape)(&[]) else { return None };
    let field = fields.iter().find(|field| squash(field) == squash(&words.concat()))?;
    Some(format!("{}.{field}", section.key()))
}

fn list(parent: &str, known: &[&str]) -> String {
    format!("{parent} has {}", known.join(", "))
}

/// The name that the first word, or all of them, could be a slip for.
fn nearest<'a>(words: &[String], names: &[&'a str]) -> Option<&'a str> {
    let spellings = [squash(words.first()?), squash(&words.concat())];
    let distance = |name: &str| {
        let name = squash(name);
        let near = spellings.iter().filter(|word| word.len().abs_diff(name.len()) <= 2);
        let edits = near.map(|word| strsim::osa_distance(word, &name)).min()?;
        (edits <= if name.len() < 6 { 1 } else { 2 }).then_some(edits)
    };
    names.iter().filter_map(|name| Some((distance(name)?, *name))).min().map(|(_, name)| name)
}
