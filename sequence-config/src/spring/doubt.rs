//! Signs that the settings mean a Redis server that can't be seen from here.
//!
//! Counting on the wrong server repeats numbers, so a sign of that is never passed over quietly.

use sequence_core::Result;

use crate::placeholder::Scope;
use crate::property::Property;
use crate::refuse;

/// Bare keys that bring in settings from a place that is not read, and that beats the file.
const IMPORTS: [&str; 8] = [
    "springconfigimport",
    "springconfiglocation",
    "springconfigadditionallocation",
    "springapplicationjson",
    "springcloudconfiguri",
    "springcloudnacosconfigserveraddr",
    "apollometa",
    "apollobootstrapenabled",
];

/// How the keys start that Spring has under `redis.`: those we read, then those we have no use for.
const KNOWN: [&str; 17] = [
    "url",
    "host",
    "port",
    "database",
    "username",
    "password",
    "ssl",
    "sentinelmaster",
    "sentinelnodes",
    "sentinelusername",
    "sentinelpassword",
    "clusternodes",
    "clustermaxredirects",
    "timeout",
    "connecttimeout",
    "clientname",
    "clienttype",
];
const KNOWN_SECTIONS: [&str; 6] = ["ssl", "lettuce", "jedis", "pool", "repositories", "listener"];

pub(crate) struct Doubt {
    cause: String,
    /// Whether it would override a server that the file names.
    strong: bool,
}

/// How firmly the settings name the Redis server.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Named {
    Nowhere,
    /// A Spring file says `localhost:6379`, as files do that expect to be overridden.
    LocalInFile,
    InFile,
    /// By a `sequence.` key, a variable or code.
    Firmly,
}

impl Doubt {
    pub(super) fn weak(cause: String) -> Self {
        Self { cause, strong: false }
    }
}

/// What follows `spring.redis.` or `spring.data.redis.` in a bare key.
pub(super) fn redis_key(property: &Property) -> Option<&str> {
    let rest = property.bare.strip_prefix("spring").filter(|_| property.is_under("spring"))?;
    rest.strip_prefix("data").unwrap_or(rest).strip_prefix("redis")
}

fn is_import(property: &Property) -> bool {
    IMPORTS.iter().any(|name| property.is(name))
}

/// Whether the property could change what we open.
pub(super) fn concerns_us(property: &Property) -> bool {
    property.is_under("sequence") || property.bare.contains("redis") || is_import(property)
}

fn sign(property: &Property) -> Option<Doubt> {
    let is_address = ["host", "hostname", "url", "uri", "nodes", "address", "addresses"]
        .iter()
        .any(|word| property.bare.trim_end_matches(|c: char| c.is_ascii_digit()).ends_with(word));
    let is_ours = property.is_under("sequence") && property.bare.starts_with("sequenceredis");
    if is_import(property) {
        let cause = format!("{property} brings in settings that are not read here");
        return (!matches!(property.text.as_str(), "" | "false")).then_some(Doubt { cause, strong: true });
    }
    let is_known = |key: &str| {
        KNOWN.contains(&key.trim_end_matches(|c: char| c.is_ascii_digit()))
            || KNOWN_SECTIONS.iter().any(|section| key.starts_with(section))
    };
    match redis_key(property) {
        Some(key) if !is_known(key) && !property.text.is_empty() => Some(format!("{property} is not understood")),
        _ if !is_address => None,
        // These were looked at, so they name no server only if they are empty, or no setting.
        Some(_) => Some(format!("{property} is empty")),
        None if is_ours && property.is("sequenceredisurl") => Some(format!("{property} is empty")),
        None if is_ours && !property.bare.contains("service") => Some(format!("{property} names no server")),
        None if property.is_in_file() && property.bare.contains("redis") && !property.is_under("sequence") => {
            Some(format!("{property} is not a key that is read"))
        }
        None => None,
    }
    .map(Doubt::weak)
}

/// Refuses, or warns, if the server that is about to be used may not be the one meant.
pub(super) fn settle(named: Named, found: Vec<Doubt>, scope: &Scope<'_>) -> Result<()> {
    let signs = scope.properties.iter().filter_map(|property| sign(property));
    // Once a server is named, other keys that look like one are just the application's own.
    let mut doubts: Vec<_> = signs.filter(|doubt| doubt.strong || named == Named::Nowhere).chain(found).collect();
    doubts.sort_by_key(|doubt| !doubt.strong);
    let Some(Doubt { cause, strong }) = doubts.first() else { return Ok(()) };
    match (named, strong) {
        (Named::Nowhere, _) | (Named::LocalInFile, true) => Err(refuse!(
            "can't tell which Redis server is meant, and won't assume localhost: {cause}. \
             To name the server yourself, set sequence.redis.url"
        )),
        (Named::LocalInFile, false) | (Named::InFile, true) => {
            tracing::warn!(
                "using the Redis server that the file names, but {cause}. To be sure, set sequence.redis.url"
            );
            Ok(())
        }
        (Named::InFile, false) | (Named::Firmly, _) => Ok(()),
    }
}
