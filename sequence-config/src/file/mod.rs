//! Reads a file into documents of flat keys, whatever its format.

mod encoding;
#[cfg(test)]
mod mutation;
mod properties;
mod toml;
mod tree;
mod yaml;

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use sequence_core::{Origin, Result};

use crate::property::Property;
use crate::refuse;

const MAX_BYTES: u64 = 4 << 20;
const MAX_DEPTH: usize = 64;
/// What a file may grow to once its keys are spelled out and its aliases copied.
const MAX_EXPANDED_BYTES: usize = 32 << 20;
/// Charged for each key besides its text, so that the limit bounds their number too.
const BYTES_PER_KEY: usize = 64;

/// Where files share a name, the later extension wins, as in Spring.
pub(crate) const EXTENSIONS: [&str; 4] = ["toml", "yaml", "yml", "properties"];

/// The part of a file between two separators, which a profile turns on or off as a whole.
pub(crate) type Document = Vec<Property>;

/// What is wrong with a file's syntax. It never quotes the text, which may be a secret.
struct Fault {
    line: usize,
    cause: String,
}

impl Fault {
    fn new(line: usize, cause: impl Into<String>) -> Self {
        Self { line, cause: cause.into() }
    }

    fn too_deep(line: usize) -> Self {
        Self::new(line, format!("it is nested more than {MAX_DEPTH} levels deep; flatten it"))
    }
}

fn line(text: &str, number: usize) -> &str {
    text.lines().nth(number.saturating_sub(1)).unwrap_or_default()
}

/// What copying from a page leaves in a line, where a parser's own message would only puzzle.
fn pasting_hint(line: &str) -> &'static str {
    if line.starts_with("```") {
        "; remove the Markdown fence"
    } else if line.contains(|c: char| c.is_whitespace() && !c.is_ascii()) {
        "; the line has a no-break or wide space, so type its spaces again"
    } else if line.contains(['“', '”', '‘', '’']) {
        "; use straight quotes"
    } else {
        ""
    }
}

/// Collects a file's documents, within the limit on their size.
struct Sink {
    path: Arc<Path>,
    documents: Vec<Document>,
    spent: usize,
}

impl Sink {
    fn charge(&mut self, bytes: usize, line: usize) -> Result<(), Fault> {
        self.spent += bytes + BYTES_PER_KEY;
        if self.spent > MAX_EXPANDED_BYTES {
            let limit = MAX_EXPANDED_BYTES >> 20;
            return Err(Fault::new(line, format!("its keys and aliases expand to more than {limit} MiB; use fewer")));
        }
        Ok(())
    }

    fn start_document(&mut self) {
        if !self.documents.last().is_some_and(Vec::is_empty) {
            self.documents.push(Document::new());
        }
    }

    fn add(&mut self, key: &str, text: &str, line: usize, flaw: Option<&'static str>) -> Result<(), Fault> {
        self.charge(key.len() + text.len(), line)?;
        let property = Property { flaw, ..Property::new(key, text, Origin::File { path: self.path.clone(), line }) };
        if let Some(document) = self.documents.last_mut() {
            document.push(property);
        }
        Ok(())
    }
}

pub(crate) fn read(path: &Path) -> Result<Vec<Document>> {
    let mut bytes = Vec::new();
    let shown = path.display();
    File::open(path)
        .and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|cause| refuse!("can't read the settings file {shown}: {cause}"))?;
    if bytes.len() as u64 > MAX_BYTES {
        return Err(refuse!("{shown} is larger than {} MiB; is it a settings file?", MAX_BYTES >> 20));
    }
    parse(path, &bytes)
}

fn parse(path: &Path, bytes: &[u8]) -> Result<Vec<Document>> {
    let shown = path.display();
    let parse = match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
        Some("properties") => properties::parse,
        Some("yml" | "yaml") => yaml::parse,
        Some("toml") => toml::parse,
        _ => return Err(refuse!("can't tell the format of {shown}; name it .properties, .yml, .yaml or .toml")),
    };
    let mut sink = Sink { path: path.into(), documents: vec![Document::new()], spent: 0 };
    encoding::decode(bytes)
        .and_then(|text| parse(&text, &mut sink))
        .map_err(|Fault { line, cause }| refuse!("{shown}:{line}: {cause}"))?;
    Ok(sink.documents)
}
