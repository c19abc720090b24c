//! Compiles a [`Context`]'s rules. It is kept out of `format/`, which knows of no context.

use std::collections::BTreeMap;

use crate::error::Result;
use crate::format::{Format, Rules, Specs};
use crate::input::check_name;
use crate::setup::context::Context;

impl Context {
    /// Compiles the defaults, and `modules` over them. `check` refuses what a store can't honour.
    pub(crate) fn compile(
        &self,
        modules: &BTreeMap<String, Rules>,
        check: &dyn Fn(&Rules) -> Result<()>,
    ) -> Result<Specs> {
        Specs::compile(self.time_zone(), self.scramble_key.as_ref(), &self.defaults, modules, check)
    }
}

impl Format {
    /// The format that `context` gives `module`: its own rules, then the defaults.
    ///
    /// # Errors
    ///
    /// [`Config`](crate::ErrorKind::Config) if those rules are wrong, or could repeat a serial.
    /// [`InvalidInput`](crate::ErrorKind::InvalidInput) if `module` is no valid name.
    pub fn new(context: &Context, module: &str) -> Result<Format> {
        check_name("module", module)?;
        let section = context.modules.get_key_value(&module.to_ascii_lowercase());
        let modules = section.map(|(name, rules)| (name.clone(), rules.clone())).into_iter().collect();
        let specs = context.compile(&modules, &|_| Ok(()))?;
        Ok(Format::from_spec(module, specs.of(module).clone()))
    }

    /// The format of a [series](crate::Sequence::series): `rules`, then the context's defaults.
    ///
    /// # Errors
    ///
    /// As [`Format::new`].
    pub fn with_rules(context: &Context, module: &str, rules: &Rules) -> Result<Format> {
        check_name("module", module)?;
        let specs = context.compile(&BTreeMap::new(), &|_| Ok(()))?;
        let spec = specs.with(rules, &|_| Ok(())).map_err(|cause| cause.context(format!("series {module:?}")))?;
        Ok(Format::from_spec(module, spec))
    }
}
