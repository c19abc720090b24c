//! The value of a property that is used: `${NAME:default}` expanded, and stand-ins refused.

use std::cell::Cell;
use std::collections::HashMap;

use sequence_core::{Origin, Result};

use crate::property::{Property, last_list, relaxed};

const MAX_DEPTH: usize = 16;
/// Bytes that all expansions together may read. Placeholders can multiply like YAML aliases.
const MAX_WORK: usize = 16 << 20;
const WORK_PER_PLACEHOLDER: usize = 64;

/// Every property in force, oldest first.
pub(crate) struct Scope<'a> {
    pub(crate) properties: Vec<&'a Property>,
    /// The last of each key as written; for files and code, also as [`relaxed`].
    by_name: HashMap<String, usize>,
    work: Cell<usize>,
}

enum Stop {
    Unset(String),
    Flaw(&'static str),
}

impl<'a> Scope<'a> {
    pub(crate) fn new(properties: impl IntoIterator<Item = &'a Property>) -> Self {
        let properties: Vec<_> = properties.into_iter().collect();
        let mut by_name = HashMap::new();
        for (at, property) in properties.iter().enumerate() {
            by_name.insert(property.key.clone(), at);
            if !property.is_variable() {
                by_name.insert(relaxed(&property.key), at);
            }
        }
        Self { properties, by_name, work: Cell::new(0) }
    }

    /// The properties that set something. An empty variable sets nothing: it is what a container
    /// gets for a variable that its host lacks.
    pub(crate) fn given(&self) -> impl Iterator<Item = &'a Property> {
        self.properties.iter().copied().filter(|property| !(property.is_variable() && property.text.is_empty()))
    }

    /// The property that wins for the bare key `name`; for a list, its items.
    pub(crate) fn find(&self, name: &str) -> Vec<&'a Property> {
        last_list(self.given().filter(|property| property.is(name)))
    }

    /// The values of `items`, split at commas.
    pub(crate) fn list(&self, items: &[&Property]) -> Result<Vec<String>> {
        let values = items.iter().map(|item| self.value(item)).collect::<Result<Vec<_>>>()?;
        let parts = values.iter().flat_map(|value| value.split(',')).map(str::trim);
        Ok(parts.filter(|part| !part.is_empty()).map(str::to_owned).collect())
    }

    /// The value of the variable or key `name`, if it is set and can be read.
    pub(crate) fn named(&self, name: &str) -> Option<String> {
        self.look_up(name, 0).ok().flatten()
    }

    pub(crate) fn value(&self, property: &Property) -> Result<String> {
        let text = self.text(property, 0).map_err(|stop| match stop {
            Stop::Flaw(flaw) => property.refuse(flaw),
            Stop::Unset(name) => unset(property, &name),
        })?;
        let flaw = if property.origin == Origin::Code {
            None
        } else if text.contains(char::REPLACEMENT_CHARACTER) || property.key.contains(char::REPLACEMENT_CHARACTER) {
            Some("is not UTF-8; save it as UTF-8")
        } else if (text.starts_with("ENC(") && text.ends_with(')')) || text.starts_with("{cipher}") {
            Some(
                "is encrypted, as ENC(…) or {cipher}, and can't be read here; give the plain value in a later source, such as a variable",
            )
        } else {
            None
        };
        flaw.map_or(Ok(text), |flaw| Err(property.refuse(flaw)))
    }

    /// Only a file's text is expanded: a variable or code can always give a value as it is.
    fn text(&self, property: &Property, depth: usize) -> Result<String, Stop> {
        if let Some(flaw) = property.flaw {
            return Err(Stop::Flaw(flaw));
        }
        if !property.is_in_file() {
            return self.charge(&property.text).map(|()| property.text.clone());
        }
        if is_maven(&property.text) {
            return Err(Stop::Flaw(
                "is a Maven @name@ that no build has filled in; use the built file, or give the value in a later source",
            ));
        }
        self.expand(&property.text, depth)
    }

    fn charge(&self, text: &str) -> Result<(), Stop> {
        self.work.set(self.work.get().saturating_add(text.len() + WORK_PER_PLACEHOLDER));
        if self.work.get() > MAX_WORK {
            Err(Stop::Flaw("has placeholders that expand too far; use fewer"))
        } else {
            Ok(())
        }
    }

    fn expand(&self, mut text: &str, depth: usize) -> Result<String, Stop> {
        if depth > MAX_DEPTH {
            return Err(Stop::Flaw("has placeholders that refer to themselves, or nest too deep"));
        }
        self.charge(text)?;
        let mut out = String::new();
        while let Some((before, after)) = text.split_once("${") {
            if let Some(before) = before.strip_suffix('\\') {
                out.extend([before, "${"]);
                text = after;
                continue;
            }
            let Some(end) = outside_braces(after, '}') else { break };
            let inner = &after[..end];
            let colon = outside_braces(inner, ':');
            let name = self.expand(&inner[..colon.unwrap_or(end)], depth + 1)?;
            let value = match (self.look_up(name.trim(), depth + 1)?, colon) {
                (Some(value), _) => value,
                (None, Some(colon)) => self.expand(&inner[colon + 1..], depth + 1)?,
                (None, None) => return Err(Stop::Unset(name)),
            };
            out.extend([before, &value]);
            text = &after[end + 1..];
        }
        Ok(out + text)
    }

    fn look_up(&self, name: &str, depth: usize) -> Result<Option<String>, Stop> {
        let upper = name.to_ascii_uppercase().replace('.', "_");
        let variables = [name.to_owned(), upper.replace('-', "_"), upper.replace('-', "")];
        // `${HOST}` must not find the key `host` that holds it.
        let key = (!name.contains(|c: char| c.is_ascii_uppercase())).then(|| relaxed(name));
        if let Some(at) = variables.iter().chain(&key).filter_map(|name| self.by_name.get(name)).max() {
            return self.text(self.properties[*at], depth).map(Some);
        }
        // A file that names a variable means it, whether or not the environment is a source.
        let Some(value) = variables.iter().find_map(std::env::var_os) else { return Ok(None) };
        let value = value.to_string_lossy().into_owned();
        self.charge(&value).map(|()| Some(value))
    }
}

/// Where the first `wanted` stands that is within no `{…}`.
fn outside_braces(text: &str, wanted: char) -> Option<usize> {
    let mut depth = 0_usize;
    text.find(|c| {
        let found = c == wanted && depth == 0;
        match c {
            '{' => depth += 1,
            '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        found
    })
}

fn is_maven(text: &str) -> bool {
    let name = text.strip_prefix('@').and_then(|rest| rest.strip_suffix('@')).unwrap_or_default();
    name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
}

fn unset(property: &Property, name: &str) -> sequence_core::Error {
    // In the middle of a password, `${…}` is more likely the password than a name.
    let is_whole = property.text.strip_prefix("${").and_then(|rest| rest.strip_suffix('}')) == Some(name);
    let is_plain = name.chars().all(|c| c.is_ascii_uppercase() || c == '_');
    let may_be_secret = ["password", "secret", "token", "url"].iter().any(|word| property.bare.ends_with(word));
    let name: String =
        if is_whole || is_plain || !may_be_secret { name.chars().take(120).collect() } else { "…".into() };
    let way_out = if name.starts_with("random.") {
        "random values are not made here; for a Snowflake worker id, use auto"
    } else {
        r"set it, give a default as in ${NAME:default}, or write \${ for the text itself"
    };
    property.refuse(format_args!("needs ${{{}}}, which is not set; {way_out}", name.escape_debug()))
}
