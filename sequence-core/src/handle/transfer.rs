//! What the command's `export` and `import` are made of. The file is their stable form, and these calls are not.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use super::sequence::{Sequence, Source};
use crate::error::error;
use crate::journal::Line;
use crate::operate::{Aftermath, Exported, File, Operator, Pass, Row, hash, is_from_java, mark_undefined};
use crate::store::{Kind, Page, RuleRecord};
use crate::{Raised, Result, lock};

/// The import of one file: all its [`rows`](Self::rows) are checked; then come [`begin`](Self::begin), all its rows
/// again, and [`finish`](Self::finish).
#[doc(hidden)]
#[derive(Debug)]
pub struct Import {
    sequence: Sequence,
    margin: i64,
    checked: Mutex<Checked>,
    file: Mutex<File>,
}

/// What the check has seen of the rows.
#[derive(Debug, Default)]
struct Checked {
    fingerprint: u64,
    has_java_keys: bool,
    /// The hashes of the modules that the file defines.
    defined: HashSet<u64>,
}

#[doc(hidden)]
impl Import {
    /// Answers for each row. [`WAVE`](crate::__private::WAVE) of them keep any store busy.
    pub async fn rows(&self, mut rows: Vec<Row>, pass: Pass) -> Result<Vec<Result<Raised>>> {
        for row in &mut rows {
            let (Row::Copy(key, record), mut checked) = (row, lock(&self.checked)) else { continue };
            if key.kind() == Kind::Rule && RuleRecord::read(record.clone()).version > 0 {
                checked.defined.insert(hash(key.name()));
            } else if key.kind() == Kind::Serial && !checked.defined.contains(&hash(key.name())) {
                mark_undefined(record);
            }
        }
        let answers = self.sequence.import_rows(rows.clone(), self.margin, pass).await?;
        let (mut checked, mut file) = (lock(&self.checked), lock(&self.file));
        for (row, answer) in rows.iter().zip(&answers) {
            let (kind, name, number) = match row {
                Row::Raise { target, number, .. } => (target.kind, target.name.as_str(), *number),
                Row::Copy(key, record) => (key.kind(), key.name(), record.high),
            };
            if pass == Pass::Check {
                checked.fingerprint = checked.fingerprint.wrapping_add(hash((kind, name, number)));
                checked.has_java_keys |= kind == Kind::Serial && matches!(row, Row::Copy(_, it) if is_from_java(it));
            } else if let (Kind::Serial, Ok(raised)) = (kind, answer) {
                file.lists(name, &raised.period);
            }
        }
        Ok(answers)
    }

    /// Answers for each of a journal's lines. Only [`Pass::Write`] adds them.
    pub async fn lines(&self, lines: &[Line], pass: Pass) -> Result<Vec<Result<()>>> {
        if lines.is_empty() {
            return Ok(Vec::new());
        }
        let journal = self.sequence.journal("this file has request ids and other entries, so its import")?;
        if pass == Pass::Write { journal.import(lines).await } else { Ok(lines.iter().map(Line::check).collect()) }
    }

    /// `exports` are those that the file is made of, if any. `pass` is the one that follows.
    pub async fn begin(&self, exports: &[Exported], pass: Pass) -> Result<()> {
        let Checked { fingerprint, has_java_keys, .. } = *lock(&self.checked);
        let has_every_period = !has_java_keys && exports.iter().all(|export| export.has_every_period);
        let mut limits = exports.iter().map(|export| export.limits).max_by_key(|it| it.changed).unwrap_or_default();
        exports.iter().for_each(|export| limits.join(&export.limits));
        let time = exports.iter().map(|export| export.time).max();
        let exported = time.map(|time| Exported { time, has_every_period, limits });
        let begin = self.sequence.operator()?.begin_import(File::new(fingerprint as u32, exported, pass));
        let file = self.sequence.0.context.background()?.run(begin).await?;
        *lock(&self.file) = file;
        Ok(())
    }

    /// Until this has succeeded, the store refuses to draw from counters that may be missing.
    pub async fn finish(&self) -> Result<Aftermath> {
        let finish = self.sequence.operator()?.finish_import(std::mem::take(&mut *lock(&self.file)));
        self.sequence.0.context.background()?.run(finish).await
    }
}

#[doc(hidden)]
impl Sequence {
    /// What an export that begins now says of itself.
    pub async fn begin_export(&self) -> Result<Exported> {
        self.in_background(self.operator()?.begin_export()).await
    }

    /// One page of the records that another store needs.
    pub async fn export_page(&self, cursor: Option<String>) -> Result<Page> {
        self.in_background(self.operator()?.export(cursor)).await
    }

    /// The journal's lines that follow `after`. There are none at its end, or without a journal.
    pub async fn export_lines(&self, after: Option<Line>) -> Result<Vec<Line>> {
        let Some(journal) = self.0.journal.clone()? else { return Ok(Vec::new()) };
        self.bounded(journal.export(after)).await
    }

    /// `margin` is added to every open counter of the file.
    pub fn import(&self, margin: i64) -> Import {
        Import { sequence: self.clone(), margin, checked: Mutex::default(), file: Mutex::default() }
    }

    /// Imports `rows` that are no part of a file, and answers for each.
    pub async fn import_rows(&self, rows: Vec<Row>, margin: i64, pass: Pass) -> Result<Vec<Result<Raised>>> {
        self.0.context.background()?.run(self.operator()?.import(rows, margin, pass)).await
    }

    /// Gives up every unfinished import, and says whether there was one. What was raised stays so.
    pub async fn call_off_imports(&self) -> Result<bool> {
        self.in_background(self.operator()?.call_off_imports()).await
    }

    pub(super) fn operator(&self) -> Result<Arc<Operator>> {
        match self.source()? {
            Source::Store(_, operator) => Ok(operator.signing(self.1.clone())),
            Source::Backend(_) => Err(error!(
                Unsupported,
                "this backend keeps no records; name a store in sequence.impl, or in sequence.snowflake.store"
            )),
        }
    }
}
