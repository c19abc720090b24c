//! The compiled rules of every configured module.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::tz::TimeZone;

use super::calendar::{named_zone, system_zone};
use super::hazard::{self, Hazard};
use super::history::{Cut, History};
use super::rules::Rules;
use super::scramble::ScrambleKey;
use super::spec::Spec;
use super::versions::Versions;
use crate::error::{Result, error};
use crate::secret::Secret;
use crate::tuning::PAIRS_FOR_A_WARNING;

/// Refuses rules that a store can't honour.
type StoreCheck<'a> = &'a dyn Fn(&Rules) -> Result<()>;

#[derive(Debug)]
pub(crate) struct Specs {
    /// `sequence.time_zone`, or the system's.
    pub(crate) zone: TimeZone,
    key: Option<ScrambleKey>,
    defaults: Rules,
    fallback: Arc<Spec>,
    /// Sorted by name in ASCII lower case.
    modules: Vec<(String, Arc<Spec>)>,
}

impl Specs {
    pub(crate) fn compile(
        zone: Option<&str>,
        scramble_key: Option<&Secret>,
        defaults: &Rules,
        modules: &BTreeMap<String, Rules>,
        check: StoreCheck<'_>,
    ) -> Result<Specs> {
        let zone = zone.map_or_else(system_zone, named_zone)?;
        let key = scramble_key.map(ScrambleKey::read).transpose()?;
        let fallback = Spec::compile(defaults, &zone, key.as_ref()).and_then(|spec| check(defaults).map(|()| spec));
        let fallback = Arc::new(fallback.map_err(|e| e.context("sequence.defaults"))?);
        let mut specs = Specs { zone, key, defaults: defaults.clone(), fallback, modules: Vec::new() };
        for (name, rules) in modules {
            let spec = specs.over_defaults(rules, check).map_err(|e| e.context(format!("sequence.modules.{name}")))?;
            specs.modules.push((name.clone(), Arc::new(spec)));
        }
        Ok(specs)
    }

    /// Compiles the rules of a series over the defaults.
    pub(crate) fn with(&self, rules: &Rules, check: StoreCheck<'_>) -> Result<Arc<Spec>> {
        let mut spec = self.over_defaults(rules, check)?;
        (spec.rule.series, spec.fingerprint) = (Some(spec.extent(true)), !spec.fingerprint);
        Ok(Arc::new(spec))
    }

    fn over_defaults(&self, rules: &Rules, check: StoreCheck<'_>) -> Result<Spec> {
        let rules = rules.or(&self.defaults);
        let spec = self.alone(&rules)?;
        check(&rules).map(|()| spec)
    }

    /// Compiles each version of a history that is not empty.
    pub(crate) fn versions(&self, history: History) -> Result<Versions> {
        let newest = history.0.last().ok_or_else(|| error!(Config, "it has no version"))?;
        let (mut cut, mut specs) = (Cut::NONE, Vec::new());
        for version in &history.0 {
            // An earlier version still prints the days that it kept, and then these must be the present ones.
            let Rules { time_zone, gapless, valid_until, .. } = newest.rules.clone();
            let rules = Rules { time_zone, gapless, valid_until, ..version.rules.clone() };
            cut = version.cut.unwrap_or(cut);
            let mut spec = self.alone(&rules)?;
            (spec.version, spec.fingerprint, spec.cut) = (newest.number, newest.number.into(), cut);
            specs.push(Arc::new(spec));
        }
        Ok(Versions { history, specs })
    }

    /// Compiles rules that take nothing from the defaults.
    pub(crate) fn alone(&self, rules: &Rules) -> Result<Spec> {
        Spec::compile(rules, &self.zone, self.key.as_ref())
    }

    #[inline]
    pub(crate) fn of(&self, name: &str) -> &Arc<Spec> {
        let lower = || name.bytes().map(|byte| byte.to_ascii_lowercase());
        match self.modules.binary_search_by(|(module, _)| module.bytes().cmp(lower())) {
            Ok(index) => &self.modules[index].1,
            Err(_) => &self.fallback,
        }
    }

    /// The settings under which two modules can print the same text.
    pub(crate) fn hazards(&self) -> Vec<Hazard> {
        let mut hazards = Vec::from_iter(Hazard::of_shared("sequence.defaults.format", &self.fallback));
        hazards.extend(hazard::between(&self.modules, PAIRS_FOR_A_WARNING));
        hazards
    }

    /// Refuses two sections that can print the same text, or may.
    pub(crate) fn check_distinct(&self) -> Result<()> {
        hazard::between(&self.modules, usize::MAX).next().map_or(Ok(()), |Hazard { setting, message, .. }| {
            Err(error!(
                Config,
                "{setting}: {message}, and sequence.distinct_modules is true; give each its own text with a separator \
                 before the number, or ranges that don't meet with `start` and `max`"
            ))
        })
    }
}
