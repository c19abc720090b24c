//! Finds formats under which two modules can print the same text.
//!
//! A serial is unique within its module. That two tenants each have an `INV-0001` may well be
//! meant, so this is refused only under `sequence.distinct_modules`.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::history::DAYS;
use super::overlap::{Counters, Draws, Overlap, overlap};
use super::spec::Spec;

const MAX_REPORTED: usize = 10;

#[derive(Debug)]
pub(crate) struct Hazard {
    pub(crate) setting: String,
    pub(crate) message: String,
    pub(crate) way_out: &'static str,
    /// Whether the settings look as if they kept modules apart. If not, the likeness may be meant.
    pub(crate) is_hidden: bool,
}

impl Hazard {
    /// What is wrong with a format that modules of any name may share.
    pub(crate) fn of_shared(setting: &str, spec: &Spec) -> Option<Hazard> {
        let template = &spec.template;
        let (fault, way_out) = if template.module_joins_number() {
            (
                "{module} touches a number of varying width, so module 1 with number 11 reads like module 11 with number 1",
                "put a separator beside {module}, or fix every width ({seq:N} with overflow = fail)",
            )
        } else if template.module_joins_prefix() {
            (
                "nothing parts {prefix} from {module}, so one's last letters read like the other's first",
                "put a separator that no module's name has between them",
            )
        } else if !template.has_module() && !template.has_prefix() {
            (
                "every module prints the same serials",
                "unless that is meant, add {module} and a separator, or set the format on one module only",
            )
        } else {
            return None;
        };
        let message = format!("under {:?}, {fault}", template.format());
        Some(Hazard { setting: setting.to_owned(), message, way_out, is_hidden: template.has_module() })
    }
}

/// Pairs of `modules` that can print alike, or may, among the first `most` that are worth comparing. A format with a
/// prefix is passed over, since its callers decide what it prints.
pub(super) fn between(modules: &[(String, Arc<Spec>)], most: usize) -> impl Iterator<Item = Hazard> {
    let modules = || modules.iter().filter(|(_, spec)| !spec.template.has_prefix());
    let mut varying = BTreeSet::new();
    modules().for_each(|(_, spec)| varying.extend(spec.template.varying_characters().chars()));
    // Two that print alike have the same text apart from what a field may print, and one begins as the other does.
    let mut sorted = Vec::from_iter(modules().map(|(module, spec)| {
        let text = || spec.template.fixed_text(module);
        let frame = String::from_iter(text().flatten().flat_map(str::chars).filter(|c| !varying.contains(c)));
        (frame, String::from_iter(text().map_while(|text| text)), module, &**spec)
    }));
    sorted.sort_by(|one, other| (&one.0, &one.1).cmp(&(&other.0, &other.1)));
    let (mut left, mut places) = (most, 0..sorted.len());
    let next = move || {
        places.find_map(|at| {
            let (frame, start, module, spec) = &sorted[at];
            let alike = sorted[at + 1..].iter().take_while(|other| other.0 == *frame && other.1.starts_with(start));
            let mut alike = alike.take(left).inspect(|_| left -= 1);
            alike.find_map(|(.., other, its_spec)| clash(every_draw(module, spec), every_draw(other, its_spec)))
        })
    };
    std::iter::from_fn(next).take(MAX_REPORTED)
}

fn every_draw<'a>(module: &'a str, spec: &'a Spec) -> Draws<'a> {
    Draws { module, spec, days: DAYS, numbers: spec.start.unwrap_or(1)..=spec.limit }
}

fn clash(one: Draws<'_>, other: Draws<'_>) -> Option<Hazard> {
    let can = match overlap(&one, &other, Counters::Apart) {
        Overlap::No => return None,
        Overlap::Yes(serial) => format!("can both print {serial:?}"),
        Overlap::CantTell => "may be able to print the same serial".to_owned(),
    };
    let template = &one.spec.template;
    Some(Hazard {
        setting: format!("sequence.modules.{}.format", other.module),
        message: format!("the modules {:?} and {:?} {can}", one.module, other.module),
        way_out: "unless that is meant, give each its own text, with a separator before the number",
        is_hidden: template.has_module() || template.format() != other.spec.template.format(),
    })
}
