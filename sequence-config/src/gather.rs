//! From the sources to core's [`Settings`].

use std::collections::HashMap;

use sequence_core::{Origin, Registry, Result, Settings};

use crate::placeholder::Scope;
use crate::property::{Property, bare, overridden, relaxed};
use crate::spring::profiles::Layers;
use crate::spring::redis;

pub(crate) struct Gathered {
    pub(crate) settings: Settings,
    /// The bare names of the backends that opening will reach, the chosen one first.
    pub(crate) in_use: Vec<String>,
}

/// `sequence.enabled` alone, if it is false. Then nothing else has to be readable.
pub(crate) fn switched_off(layers: &Layers) -> Result<Option<Settings>> {
    let scope = Scope::new(&layers.properties);
    let Some(switch) = scope.given().filter(|p| p.is_under("sequence") && p.bare == "sequenceenabled").last() else {
        return Ok(None);
    };
    let is_off = matches!(scope.value(switch)?.trim().to_ascii_lowercase().as_str(), "false" | "no" | "off" | "0");
    Ok(is_off.then(|| Settings::new().set("sequence.enabled", "false")))
}

pub(crate) fn gather(Layers { properties, doubts }: Layers, registry: &Registry) -> Result<Gathered> {
    let scope = Scope::new(&properties);
    // A key given in code is meant for us, so core gets to refuse it if it is no key of ours.
    let is_ours = |p: &&Property| p.is_under("sequence") || (p.origin == Origin::Code && !p.is_under("spring"));
    let ours: Vec<_> = scope.given().filter(is_ours).collect();
    let values: Vec<_> = ours.iter().map(|property| scope.value(property)).collect();
    let is_overridden = overridden(&ours);
    let winners = || (0..ours.len()).filter(|at| !is_overridden[*at]).map(|at| (ours[at], &values[at]));
    warn_of_slips(&properties, &ours);

    let sections = Sections::of(registry);
    let chosen = winners().find(|(property, _)| property.bare == "sequenceimpl").map(|(_, value)| value.clone());
    let chosen = relaxed(&chosen.transpose()?.unwrap_or_default());
    let mut in_use = vec![if matches!(chosen.as_str(), "" | "default") { "redis".to_owned() } else { chosen }];
    // A backend reaches another by naming it, as `redis.ledger` and `snowflake.store` do.
    while let Some(name) = winners()
        .filter(|(property, _)| sections.backend_of(property).is_some_and(|name| in_use.contains(name)))
        .filter_map(|(_, value)| Some(bare(value.as_ref().ok()?.trim())))
        .find(|name| sections.backends.contains(name) && !in_use.contains(name))
    {
        in_use.push(name);
    }

    for (property, value) in winners() {
        let is_used =
            sections.backend_of(property).map_or_else(|| sections.is_core(property), |name| in_use.contains(name));
        if let (Err(error), true) = (value, is_used) {
            return Err(error.clone());
        }
    }
    let mut settings = Settings::new();
    for (property, value) in ours.iter().zip(&values) {
        settings = settings.set_from(&property.key, value.as_ref().unwrap_or(&property.text), property.origin.clone());
    }
    let redis_name = "redis".to_owned();
    if in_use.contains(&redis_name) && sections.backends.contains(&redis_name) {
        // A mistyped key of ours is the better explanation of a server that is not named.
        let translated = redis::translate(&scope, doubts).map_err(|error| {
            sequence_core::Context::from_settings(settings.clone(), registry.clone()).err().unwrap_or(error)
        })?;
        for Property { key, text, origin, .. } in translated {
            settings = settings.set_from(&key, text, origin);
        }
    }
    Ok(Gathered { settings, in_use })
}

/// The bare names that may follow `sequence.`.
struct Sections {
    core: Vec<String>,
    backends: Vec<String>,
}

impl Sections {
    fn of(registry: &Registry) -> Self {
        let names = |registry: &Registry| {
            let settings = Settings::new().effective(registry);
            let mut names: Vec<_> =
                settings.iter().filter_map(|setting| setting.key.split('.').nth(1)).map(bare).collect();
            names.dedup();
            names
        };
        let mut core = names(&Registry::new());
        let backends = names(registry).split_off(core.len());
        core.push("modules".to_owned());
        Self { core, backends }
    }

    fn is_core(&self, property: &Property) -> bool {
        longest(&self.core, property).is_some()
    }

    fn backend_of(&self, property: &Property) -> Option<&String> {
        longest(&self.backends, property)
            .filter(|name| longest(&self.core, property).is_none_or(|core| core.len() < name.len()))
    }
}

fn longest<'a>(names: &'a [String], property: &Property) -> Option<&'a String> {
    let rest = property.bare.strip_prefix("sequence")?;
    names.iter().filter(|name| rest.starts_with(name.as_str())).max_by_key(|name| name.len())
}

/// What is legal, and yet seldom meant.
fn warn_of_slips(all: &[Property], ours: &[&Property]) {
    let is_near = |property: &&Property| {
        let first = property.key.split('.').next().unwrap_or_default().to_ascii_lowercase();
        property.is_in_file()
            && first != "sequence"
            && first.len() < 10
            && strsim::osa_distance(&first, "sequence") == 1
    };
    if let Some(property) = all.iter().find(is_near) {
        tracing::warn!("{property} is ignored; did you mean it to start with \"sequence.\"?");
    }
    let mut seen = HashMap::new();
    for property in ours.iter().filter(|property| property.is_in_file()) {
        if let Some(earlier) = seen.insert((property.layer, &property.key), property)
            && earlier.text != property.text
        {
            tracing::warn!("{property} replaces another value at {}; remove one", earlier.origin);
        }
    }
}
