//! One template both writes and reads a module's serials.

use std::fmt::Write;

use jiff::civil::DateTime;

use crate::error::error;
use crate::{Overflow, Parsed, Reset, Result};

pub(crate) const DEFAULT_FORMAT: &str = "{prefix}_{date:%Y%m%d}{seq:8}";

#[derive(Debug)]
pub(crate) struct Template {}

impl Template {
    /// Compiles `format`, refusing with `Config` one that could repeat under `reset`.
    pub(crate) fn compile(format: &str, reset: Reset, fiscal_month: i8, overflow: Overflow) -> Result<Template> {
        let _ = (reset, fiscal_month, overflow);
        if format != DEFAULT_FORMAT {
            return Err(error!(Config, "only the default format is known"));
        }
        Ok(Template {})
    }

    /// The N of `{seq:N}`; `None` for a bare `{seq}`.
    pub(crate) fn width(&self) -> Option<u32> {
        Some(8)
    }

    /// Whether `{fy}` is what tells one year's serials from the next.
    pub(crate) fn relies_on_fiscal_year(&self) -> bool {
        false
    }

    /// Refuses, before a number is drawn, a module or prefix that this template can't render.
    pub(crate) fn check(&self, _module: &str, _prefix: &str) -> Result<()> {
        Ok(())
    }

    /// Appends the serial to `out`.
    pub(crate) fn render(&self, out: &mut String, _module: &str, prefix: &str, at: DateTime, number: i64) {
        let _ = write!(out, "{prefix}_{}{number:08}", at.strftime("%Y%m%d"));
    }

    pub(crate) fn parse(&self, _module: &str, _serial: &str) -> Result<Parsed> {
        Err(error!(Unsupported, "serials can't be parsed"))
    }
}
