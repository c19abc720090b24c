//! Puts the sources in order, with the documents and files of the active profiles.

use std::path::{Path, PathBuf};

use sequence_core::Result;

use super::condition;
use super::doubt::{Doubt, concerns_us};
use crate::file::{self, Document, EXTENSIONS};
use crate::placeholder::Scope;
use crate::property::{Property, bare};
use crate::refuse;
use crate::source::Source;

const MAX_PROFILES: usize = 64;

/// The properties in force, oldest first, and what was passed over that may name a server.
pub(crate) struct Layers {
    pub(crate) properties: Vec<Property>,
    pub(crate) doubts: Vec<Doubt>,
}

/// One source, read.
struct Part<'a> {
    path: Option<&'a Path>,
    documents: Vec<Document>,
}

pub(crate) fn arrange(sources: &[Source]) -> Result<Layers> {
    let parts = sources.iter().map(read).collect::<Result<Vec<_>>>()?;
    let documents = || parts.iter().flat_map(|part| &part.documents);
    let plain = layered(documents().filter(|document| !condition::is_conditional(document)).cloned());
    let scope = Scope::new(&plain);
    let unread = unread_neighbours(&parts);
    let varies = documents().any(|document| condition::is_conditional(document) && document.iter().any(concerns_us))
        || !unread.is_empty();

    let chosen = match scope.list(&scope.find("springprofilesactive")) {
        // Which profile Maven would fill in doesn't matter if no profile changes our settings.
        Err(_) if !varies => Vec::new(),
        chosen => chosen?,
    };
    let mut included = Vec::new();
    // Before Spring Boot 2.4 a profile's own file could include more, so go on until none is new.
    loop {
        let mut named = [included.as_slice(), &chosen].concat();
        if named.is_empty() {
            named = scope.list(&scope.find("springprofilesdefault"))?;
        }
        // A failed export or mount leaves an empty file.
        let empty = parts.iter().filter(|part| part.documents.iter().all(Vec::is_empty)).filter_map(|part| part.path);
        let mut doubts: Vec<_> =
            empty.map(|path| Doubt::weak(format!("{} holds no settings", path.display()))).collect();
        if named.is_empty() {
            named.push("default".to_owned());
            let dormant = documents().filter(|document| condition::is_conditional(document)).flatten();
            let places = dormant.filter(|property| concerns_us(property)).map(ToString::to_string);
            doubts.extend(places.take(1).map(|place| {
                Doubt::weak(format!("no profile is active, and {place} needs one; set spring.profiles.active"))
            }));
        }
        let active = with_groups(named, &scope)?;
        let (properties, opened) = in_force(&parts, &active, &scope)?;

        let includes: Vec<_> = properties.iter().filter(|property| property.is("springprofilesinclude")).collect();
        let mut more = match Scope::new(&properties).list(&includes) {
            Err(_) if !varies => Vec::new(),
            more => more?,
        };
        more.retain(|profile| !included.contains(profile));
        if !more.is_empty() {
            included.extend(more);
            continue;
        }

        let is_found = |profile: &String| {
            let suffix = format!("-{profile}");
            let paths = opened.iter().map(PathBuf::as_path).chain(parts.iter().filter_map(|part| part.path));
            paths.into_iter().any(|path| stem(path).ends_with(&suffix))
                || documents().any(|document| condition::mentions(document, profile))
        };
        if parts.iter().any(|part| part.path.is_some()) && !chosen.is_empty() && !active.iter().any(is_found) {
            doubts.push(Doubt::weak(format!("the active profile {:?} has no file or document here", chosen.join(","))));
        }
        // With a profile chosen, the other profiles' files are passed over on purpose.
        let is_other_profile = |path: &Path| {
            !chosen.is_empty()
                && parts.iter().filter_map(|part| part.path).any(|given| stem(path).starts_with(&(stem(given) + "-")))
        };
        let passed = unread.iter().filter(|path| !opened.contains(path) && !is_other_profile(path));
        doubts.extend(passed.map(|path| {
            Doubt::weak(format!("{} was not read; set spring.profiles.active, or add that file", path.display()))
        }));
        return Ok(Layers { properties, doubts });
    }
}

fn read(source: &Source) -> Result<Part<'_>> {
    Ok(match source {
        Source::File(path) => Part { path: Some(path), documents: file::read(path)? },
        Source::Variables(variables) => Part { path: None, documents: vec![variables.clone()] },
        Source::Code(property) => Part { path: None, documents: vec![vec![property.clone()]] },
    })
}

/// Numbers the documents. Calls of `set` in a row are one layer, so that they can build a list.
fn layered(documents: impl Iterator<Item = Document>) -> Vec<Property> {
    let mut properties: Vec<Property> = Vec::new();
    let is_code = |property: &Property| !property.is_in_file() && !property.is_variable();
    for (number, document) in documents.enumerate() {
        let run = properties.last().filter(|last| is_code(last) && document.iter().all(is_code));
        let layer = run.map_or(number, |last| last.layer);
        properties.extend(document.into_iter().map(|property| Property { layer, ..property }));
    }
    properties
}

/// Each profile, followed by the members of the group of its name.
fn with_groups(mut named: Vec<String>, scope: &Scope<'_>) -> Result<Vec<String>> {
    let mut active = Vec::new();
    named.reverse();
    while let Some(profile) = named.pop() {
        if profile.contains(|c: char| c.is_control() || matches!(c, '/' | '\\')) || active.len() == MAX_PROFILES {
            return Err(refuse!(
                "spring.profiles names more than {MAX_PROFILES} profiles, or one with a slash; mend it"
            ));
        }
        if !active.contains(&profile) {
            let group = scope.find(&format!("springprofilesgroup{}", bare(&profile)));
            named.extend(scope.list(&group)?.into_iter().rev());
            active.push(profile);
        }
    }
    Ok(active)
}

/// The properties in force under `active`, and the profiles' files that were opened for them.
fn in_force(parts: &[Part<'_>], active: &[String], scope: &Scope<'_>) -> Result<(Vec<Property>, Vec<PathBuf>)> {
    let (mut documents, mut opened) = (Vec::new(), Vec::new());
    for (at, part) in parts.iter().enumerate() {
        documents.extend(part.documents.iter().cloned());
        let Some(path) = part.path else { continue };
        // A profile's file beats both application.yml and application.properties.
        if parts[at + 1..]
            .iter()
            .filter_map(|later| later.path)
            .any(|later| later.with_extension("") == path.with_extension(""))
        {
            continue;
        }
        for profile in active {
            for extension in EXTENSIONS {
                let beside = path.with_file_name(format!("{}-{profile}.{extension}", stem(path)));
                if beside.exists() {
                    documents.extend(file::read(&beside)?);
                    opened.push(beside);
                }
            }
        }
    }
    let mut kept = Vec::new();
    for document in documents {
        if condition::holds(&document, active, scope)? {
            kept.push(document);
        }
    }
    Ok((layered(kept.into_iter()), opened))
}

fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

/// Files beside the given ones that Spring might read and that may bear on our settings.
fn unread_neighbours(parts: &[Part<'_>]) -> Vec<PathBuf> {
    let given: Vec<_> = parts.iter().filter_map(|part| part.path).collect();
    let mut neighbours = Vec::new();
    for path in &given {
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let name = stem(path);
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            let other = path.with_file_name(entry.file_name());
            let other_name = stem(&other);
            let is_kin = other_name == name
                || other_name.starts_with(&format!("{name}-"))
                || (name == "application" && other_name == "bootstrap");
            let is_settings =
                other.extension().is_some_and(|extension| EXTENSIONS.iter().any(|known| extension == *known));
            if is_kin && is_settings && other.is_file() && !given.contains(&other.as_path()) {
                neighbours.push(other);
            }
        }
    }
    neighbours.sort();
    neighbours.dedup();
    neighbours.retain(|path| file::read(path).map_or(true, |documents| documents.iter().flatten().any(concerns_us)));
    neighbours
}
