//! Spells a written key as the config type does.

use super::key::{Entry, Key};
use super::own::{Core, Switch};
use super::probe::{ConfigType, Probe, probe};
use super::shape::{Shape, Step};
use super::tree::{Leaf, Node};

/// Some settings, and the type that reads them.
#[derive(Clone, Copy)]
pub(super) struct Section<'a> {
    /// The backend's name. `None` for core, whose keys stand right under `sequence.`.
    pub(super) name: Option<&'a str>,
    pub(super) config: ConfigType,
    /// Whether `enabled` is kept from the type, because core reads it.
    skips_enabled: bool,
}

/// A setting that the type has.
pub(super) struct Place {
    pub(super) path: Vec<Step>,
    pub(super) shape: Shape,
}

/// Why a key names no setting of a section.
pub(super) enum Miss {
    /// It is not under this section.
    Elsewhere,
    /// `rest` is none of the `known` names under `parent`. If empty, the key ends too early.
    Unknown { parent: Vec<Step>, rest: Vec<String>, known: &'static [&'static str] },
}

impl<'a> Section<'a> {
    pub(super) fn core() -> Self {
        Self { name: None, config: probe::<Core>(), skips_enabled: false }
    }

    pub(super) fn switch(name: &'a str) -> Self {
        Self { name: Some(name), config: probe::<Switch>(), skips_enabled: false }
    }

    pub(super) fn backend(name: &'a str, probe: Probe) -> Self {
        Self { name: Some(name), config: probe(), skips_enabled: true }
    }

    /// Core's, then each backend's switch and own section.
    pub(super) fn all(backends: &[(&'a str, Probe)]) -> Vec<Self> {
        let backends = backends.iter().flat_map(|(name, probe)| [Self::switch(name), Self::backend(name, *probe)]);
        std::iter::once(Self::core()).chain(backends).collect()
    }

    /// Lays later entries over earlier ones. Keys that the type doesn't have are left out; the audit reports them.
    pub(super) fn merge<'e>(&self, entries: &'e [Entry]) -> Node<'e> {
        let mut root = Node::empty();
        for entry in entries {
            match self.resolve(entry) {
                Ok(Place { shape: Shape::Struct(_) | Shape::Map, .. }) | Err(_) => {}
                Ok(Place { path, shape }) => root.put(&path, Leaf { text: &entry.text, origin: &entry.origin, shape }),
            }
        }
        root
    }

    pub(super) fn key(&self) -> String {
        self.name.map_or_else(|| "sequence".to_owned(), |name| format!("sequence.{name}"))
    }

    pub(super) fn key_of(&self, path: &[Step]) -> String {
        path.iter().fold(self.key(), |key, step| step.under(&key))
    }

    pub(super) fn resolve(&self, entry: &Entry) -> Result<Place, Miss> {
        let key = &entry.key;
        let mut words = key.words.as_deref().ok_or(Miss::Elsewhere)?;
        if let Some(name) = self.name {
            words = &words[key.spells(words, name).ok_or(Miss::Elsewhere)?..];
        }
        if self.skips_enabled && key.spells(words, "enabled") == Some(words.len()) {
            return Err(Miss::Elsewhere);
        }
        Resolver { config: self.config, key, empty: entry.text.trim().is_empty() }.descend(Vec::new(), words)
    }
}

impl Step {
    pub(super) fn under(&self, parent: &str) -> String {
        match self {
            Self::Field(field) => format!("{parent}.{field}"),
            Self::Name(name) => format!("{parent}.{name}"),
            Self::Index(index) => format!("{parent}[{index}]"),
        }
    }
}

struct Resolver<'a> {
    config: ConfigType,
    key: &'a Key,
    empty: bool,
}

impl Resolver<'_> {
    fn descend(&self, path: Vec<Step>, words: &[String]) -> Result<Place, Miss> {
        let shape = (self.config.shape)(&path);
        let known = if let Shape::Struct(fields) = shape { fields } else { &[] };
        let unknown = || Miss::Unknown { parent: path.clone(), rest: words.to_vec(), known };
        let down = |step: Step, used: usize| self.descend([path.as_slice(), &[step]].concat(), &words[used..]);

        let Some(first) = words.first() else {
            // A YAML heading with nothing under it is an empty value, and harmless.
            let is_heading = matches!(shape, Shape::Struct(_) | Shape::Map);
            return if is_heading && !self.empty { Err(unknown()) } else { Ok(Place { path, shape }) };
        };
        match shape {
            Shape::Struct(fields) => {
                let mut spelled: Vec<_> =
                    fields.iter().filter_map(|field| Some((self.key.spells(words, field)?, *field))).collect();
                spelled.sort();
                // The longest name first: `WORKER_ID_BITS` is no part of `worker_id`.
                let tries = spelled.into_iter().rev().map(|(used, field)| down(Step::Field(field), used));
                tries
                    .reduce(|first, next| first.or_else(|miss| next.map_err(|_| miss)))
                    .unwrap_or_else(|| Err(unknown()))
            }
            Shape::Map => {
                let named = |used: usize| down(Step::Name(self.key.name(&words[..used])), used);
                // The shortest name that leaves a setting. Failing that, blame the last word.
                (1..=words.len()).find_map(|used| named(used).ok()).map_or_else(|| named((words.len() - 1).max(1)), Ok)
            }
            Shape::List => {
                // Spring also spells `nodes[0]` as `NODES_0_`.
                let used = if self.key.variable && words.get(1).is_some_and(String::is_empty) { 2 } else { 1 };
                first.parse().map_or_else(|_| Err(unknown()), |index| down(Step::Index(index), used))
            }
            Shape::Any if !self.key.variable => {
                down(first.parse().map_or_else(|_| Step::Name(first.clone()), Step::Index), 1)
            }
            Shape::Any | Shape::Text | Shape::Secret | Shape::Scalar => Err(unknown()),
        }
    }
}
