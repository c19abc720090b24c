//! What the command's `export` and `import` are made of. The file is their stable form, and these calls are not.

use std::sync::Arc;

use super::sequence::{Sequence, Source};
use crate::error::error;
use crate::operate::{Operator, Pass, Row};
use crate::store::Page;
use crate::{Raised, Result};

#[doc(hidden)]
impl Sequence {
    /// One page of the records that another store needs.
    pub async fn export_page(&self, cursor: Option<String>) -> Result<Page> {
        self.in_background(self.operator()?.clone().export(cursor)).await
    }

    /// Imports `rows`, and answers for each. [`WAVE`](crate::__private::WAVE) of them keep any store busy.
    pub async fn import_rows(&self, rows: Vec<Row>, margin: i64, pass: Pass) -> Result<Vec<Result<Raised>>> {
        self.0.context.background()?.run(self.operator()?.clone().import(rows, margin, pass)).await
    }

    /// See [`Identity::take_over`](crate::store::Identity::take_over).
    pub async fn take_over(&self) -> Result<()> {
        self.in_background(self.operator()?.clone().take_over()).await
    }

    fn operator(&self) -> Result<&Arc<Operator>> {
        match self.source()? {
            Source::Store(_, operator) => Ok(operator),
            Source::Backend(_) => Err(error!(
                Unsupported,
                "this backend keeps no records; name a store in sequence.impl, or in sequence.snowflake.store"
            )),
        }
    }
}
