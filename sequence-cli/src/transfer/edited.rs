//! A line of an export that someone has edited or added is read under its module's rule.
//!
//! The new store may not have that rule yet, and the file may have it anywhere. So the rules are collected first.

use rusqlite::{Connection, OptionalExtension};
use sequence_core::__private::Row;
use sequence_core::store::{Kind, Record};

use super::line::{self, Line};
use super::scratch::{no_room, scratch};
use super::source::Source;
use super::table::Table;
use crate::failure::Failure;

/// `None` if the file is no export, or has no such line.
pub(super) struct ExportedRules(Option<Connection>);

impl ExportedRules {
    pub(super) fn of(source: &Source) -> Result<Self, Failure> {
        if !has_edited_line(source)? {
            return Ok(Self(None));
        }
        let rules = scratch("CREATE TABLE rules (name PRIMARY KEY, owner, base, high, label) WITHOUT ROWID")?;
        let mut table = Table::open(source)?;
        while table.advance()?.is_some() {
            if let Ok(Line::Row(Row::Copy(key, record))) = line::read(&table)
                && key.kind() == Kind::Rule
            {
                let rule = (key.name(), record.owner, record.base, record.high, record.label);
                let insert = rules.prepare_cached("REPLACE INTO rules VALUES (?, ?, ?, ?, ?)");
                insert.and_then(|mut insert| insert.execute(rule)).map_err(no_room)?;
            }
        }
        Ok(Self(Some(rules)))
    }

    pub(super) fn add_to(&self, row: &mut Row) -> Result<(), Failure> {
        if let (Some(rules), Row::Raise { target, exported_rule, .. }) = (&self.0, row) {
            let select = rules.prepare_cached("SELECT owner, base, high, label FROM rules WHERE name = ?");
            let rule = select.and_then(|mut select| select.query_row([&target.name], |rule| rule.try_into()));
            let rule: Option<(i64, i64, i64, String)> = rule.optional().map_err(no_room)?;
            *exported_rule = rule.map(|(owner, base, high, label)| Record::new(owner, base, high, label));
        }
        Ok(())
    }
}

fn has_edited_line(source: &Source) -> Result<bool, Failure> {
    let mut table = Table::open(source)?;
    while table.is_exported() && table.advance()?.is_some() {
        if let Ok(Line::Row(Row::Raise { .. })) = line::read(&table) {
            return Ok(true);
        }
    }
    Ok(false)
}
