//! Lists every setting for an operator.

use super::resolve::Section;
use super::shape::{Shape, Step};
use super::tree::{self, Node};
use super::{Origin, Settings, mask};
use crate::Registry;

/// A config type may hold itself, so unset sections are listed only this deep.
const MAX_UNSET_DEPTH: usize = 3;

/// One setting, safe to show.
#[derive(Clone, Debug, PartialEq, Eq)]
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
    /// Every setting of core and of each backend in `registry`, with the value that won.
    /// Values are not checked, and keys that nothing knows are left out.
    pub fn effective(&self, registry: &Registry) -> Vec<Setting> {
        let mut settings = Vec::new();
        for section in self.sections(registry) {
            let root = tree::merge(&self.entries, &section);
            list(&section, &[], Some(&root), &mut settings);
        }
        settings
    }
}

fn list(section: &Section<'_>, path: &[Step], node: Option<&Node<'_>>, out: &mut Vec<Setting>) {
    let key = section.key_of(path);
    let children: Vec<Step> = match ((section.probe)(path), node) {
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
            let shape = if items { (section.probe)(&[path, &[Step::Index(0)]].concat()) } else { leaf.shape };
            let value = (!node.is_unset()).then(|| mask::shown(&key, leaf.text, shape == Shape::Secret));
            return out.push(Setting { key, value, origin: leaf.origin.clone() });
        }
        (_, Some(Node::List(items, origin))) => {
            let shown = items.values().map(|item| match item {
                Node::Leaf(leaf) => Some(mask::shown(&key, leaf.text, leaf.shape == Shape::Secret)),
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
        list(section, &[path, &step].concat(), node.and_then(|node| node.get(&step)), out);
    }
}
