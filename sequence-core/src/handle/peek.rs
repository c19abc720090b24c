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
        match self.source()? {
            Source::Store(_, operator) => {
                self.in_background(operator.clone().peek(series.cloned(), module.to_owned(), prefix.to_owned())).await
            }
            Source::Backend(backend) => self.bounded(backend.peek(module, prefix)).await,
        }
    }
}
