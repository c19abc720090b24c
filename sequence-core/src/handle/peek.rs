use std::sync::Arc;

use super::sequence::{Sequence, Source};
use crate::Result;
use crate::format::Spec;
use crate::input::check_serial;

impl Sequence {
    /// The serial that [`generate`](Self::generate) would give now. Nothing is written or reserved, so
    /// **another caller may take that number**: show it as a preview, and never save it.
    ///
    /// # Errors
    ///
    /// Those of `generate`, and [`Unsupported`](crate::ErrorKind::Unsupported) on a backend with no counters.
    pub async fn peek(&self, module: &str, prefix: &str) -> Result<String> {
        self.peek_under(None, module, prefix).await
    }

    pub(super) async fn peek_under(&self, series: Option<&Arc<Spec>>, module: &str, prefix: &str) -> Result<String> {
        check_serial(module, prefix)?;
        let (engine, operator) = match self.source()? {
            Source::Store(engine, operator) => (engine, operator),
            Source::Backend(backend) => return self.bounded(backend.peek(module, prefix)).await,
        };
        let spec = series.map_or_else(|| engine.spec(module), Ok)?;
        spec.template.check(module, prefix)?;
        let at = engine.serial_time(spec, module, None)?;
        let number = self.in_background(operator.clone().peek(spec.clone(), module.to_owned(), at)).await?;
        let mut serial = String::new();
        spec.template.render(&mut serial, module, prefix, at, number);
        Ok(serial)
    }
}
