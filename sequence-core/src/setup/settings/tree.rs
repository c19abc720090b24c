//! One section's values, with later entries laid over earlier ones.

use std::collections::BTreeMap;

use super::origin::Origin;
use super::shape::{Shape, Step};

pub(super) enum Node<'a> {
    Leaf(Leaf<'a>),
    /// By name in ASCII lower case, with the name as it was first written.
    Table(BTreeMap<String, (String, Node<'a>)>),
    List(BTreeMap<usize, Node<'a>>, &'a Origin),
}

#[derive(Clone, Copy)]
pub(super) struct Leaf<'a> {
    pub(super) text: &'a str,
    pub(super) origin: &'a Origin,
    pub(super) shape: Shape,
}

impl<'a> Node<'a> {
    pub(super) fn empty() -> Self {
        Self::Table(BTreeMap::new())
    }

    pub(super) fn put(&mut self, path: &[Step], leaf: Leaf<'a>) {
        let name = match path.first() {
            None => return *self = Self::Leaf(leaf),
            Some(Step::Field(field)) => field,
            Some(Step::Name(name)) => name.as_str(),
            Some(Step::Index(index)) => {
                // A list is replaced whole, or the tail of an earlier, longer one would stay.
                let goes_on = matches!(self, Self::List(_, origin) if origin.same_source(leaf.origin));
                if !goes_on || self.get(path).is_some() {
                    *self = Self::List(BTreeMap::new(), leaf.origin);
                }
                if let Self::List(items, _) = self {
                    items.entry(*index).or_insert_with(Self::empty).put(&path[1..], leaf);
                }
                return;
            }
        };
        if !matches!(self, Self::Table(_)) {
            *self = Self::empty();
        }
        if let Self::Table(table) = self {
            let (_, child) = table.entry(name.to_ascii_lowercase()).or_insert_with(|| (name.to_owned(), Self::empty()));
            child.put(&path[1..], leaf);
        }
    }

    pub(super) fn get(&self, path: &[Step]) -> Option<&Self> {
        path.iter().try_fold(self, |node, step| match (node, step) {
            (Self::Table(table), Step::Field(field)) => table.get(&field.to_ascii_lowercase()).map(|(_, node)| node),
            (Self::Table(table), Step::Name(name)) => table.get(&name.to_ascii_lowercase()).map(|(_, node)| node),
            (Self::List(items, _), Step::Index(index)) => items.get(index),
            _ => None,
        })
    }

    /// Whether it holds nothing but empty values, which stand for the default.
    pub(super) fn is_unset(&self) -> bool {
        match self {
            Self::Leaf(leaf) => leaf.shape != Shape::Text && leaf.text.trim().is_empty(),
            Self::Table(table) => table.values().all(|(_, node)| node.is_unset()),
            Self::List(items, _) => items.values().all(Self::is_unset),
        }
    }
}
