//! Lists every setting for an operator.

use serde::Serialize;

use super::key::Entry;
use super::mask;
use super::origin::Origin;
use super::probe::Probe;
use super::resolve::Section;
use super::shape::{Shape, Step};
use super::tree::{Leaf, Node};
use super::values::Settings;
use crate::secret;

/// A config type may hold itself, so unset sections are listed only this deep.
const MAX_UNSET_DEPTH: usize = 3;

/// One setting, safe to show.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Setting {
    /// The key in its own spelling, such as `sequence.snowflake.worker_id`.
    pub key: String,
    /// The text, with secrets masked and a list joined by commas. `None` if it is not set.
    pub value: Option<String>,
    /// Where the value came from.
    pub origin: Origin,
}

impl Settings {
    /// Every setting of core and of `backends`, with the value that won.
    pub(crate) fn list(&self, backends: &[(&str, Probe)]) -> Vec<Setting> {
        let mut settings = Vec::new();
        for section in Section::all(backends) {
            list(&section, &self.entries, &[], Some(&section.merge(&self.entries)), &mut settings);
        }
        settings
    }
}

/// Whether the value at `path` is a `Secret`, or may be.
fn is_secret(section: &Section<'_>, entries: &[Entry], path: &[Step], leaf: &Leaf<'_>) -> bool {
    if leaf.shape != Shape::Any || matches!(path.last(), Some(Step::Field(_))) {
        return leaf.shape == Shape::Secret;
    }
    // Under `serde(flatten)` a type gathers every value before it looks at one, so its shape tells nothing. But when
    // it gets a list in place of this value, its complaint says what it expected there.
    let mut values = section.merge(entries);
    if (section.config.accepts)(&values).is_err() {
        return true;
    }
    values.put(&[path, &[Step::Index(0)]].concat(), *leaf);
    let complaint = (section.config.accepts)(&values).err().map(|error| error.to_string()).unwrap_or_default();
    !complaint.contains("expected ") || complaint.contains(secret::EXPECTED)
}

fn list(section: &Section<'_>, entries: &[Entry], path: &[Step], node: Option<&Node<'_>>, out: &mut Vec<Setting>) {
    let key = section.key_of(path);
    let children: Vec<Step> = match ((section.config.shape)(path), node) {
        (Shape::Struct(_), None) if path.len() >= MAX_UNSET_DEPTH => return,
        (Shape::Struct(fields), _) => {
            // Of a module, only what it changes.
            let is_named = matches!(path.last(), Some(Step::Name(_)));
            let is_set = |step: &Step| node.and_then(|node| node.get(std::slice::from_ref(step))).is_some();
            fields.iter().map(|field| Step::Field(field)).filter(|step| !is_named || is_set(step)).collect()
        }
        (Shape::Map, None) => return,
        (_, None) => return out.push(Setting { key, value: None, origin: Origin::Default }),
        (_, Some(Node::Table(table))) => table.values().map(|(name, _)| Step::Name(name.clone())).collect(),
        (_, Some(node @ Node::Leaf(leaf))) => {
            let items = leaf.shape == Shape::List;
            let shape = if items { (section.config.shape)(&[path, &[Step::Index(0)]].concat()) } else { leaf.shape };
            let is_secret = is_secret(section, entries, path, &Leaf { shape, ..*leaf });
            let value = (!node.is_unset()).then(|| mask::shown(&key, leaf.text, is_secret));
            return out.push(Setting { key, value, origin: leaf.origin.clone() });
        }
        (_, Some(Node::List(items, origin))) => {
            let shown = items.iter().map(|(index, item)| match item {
                Node::Leaf(leaf) => {
                    let is_secret = is_secret(section, entries, &[path, &[Step::Index(*index)]].concat(), leaf);
                    Some(mask::shown(&key, leaf.text, is_secret))
                }
                _ => None,
            });
            match shown.collect::<Option<Vec<_>>>() {
                Some(texts) => {
                    return out.push(Setting { key, value: Some(texts.join(",")), origin: (*origin).clone() });
                }
                None => items.keys().map(|index| Step::Index(*index)).collect(),
            }
        }
    };
    for step in children {
        let step = [step];
        list(section, entries, &[path, &step].concat(), node.and_then(|node| node.get(&step)), out);
    }
}
