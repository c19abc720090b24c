//! Where the database may be.

use std::path::{Path, PathBuf};

use sequence_core::Result;

use super::failure::not_a_database;
use crate::common::error;

/// The absolute path, so that a change of working directory changes nothing.
pub(super) fn locate(path: &Path) -> Result<PathBuf> {
    let text = path.to_string_lossy();
    if text.trim().is_empty() {
        return Err(error!(Config, "sequence.sqlite.path is not set; name the file that keeps the counters"));
    }
    if text == ":memory:" {
        return Err(error!(Config, "sequence.sqlite.path is :memory:, which forgets every number; name a file"));
    }
    if ["file:", "sqlite:", "jdbc:"].iter().any(|scheme| text.starts_with(scheme)) {
        return Err(error!(Config, "sequence.sqlite.path is a URI; give a plain path, such as data/sequence.db"));
    }
    std::path::absolute(path)
        .map_err(|cause| error!(Config, "sequence.sqlite.path {path:?} can't be resolved ({cause}); give a full path"))
}

/// A missing folder may be a volume that isn't mounted, where a new file would start again at 1.
pub(super) fn check_place(path: &Path) -> Result<()> {
    if path.is_dir() {
        return Err(error!(Config, "sequence.sqlite.path {path:?} is a folder; name a file in it"));
    }
    // SQLite would take it for an empty database, and write over it.
    if path.metadata().is_ok_and(|file| file.len() == 1) {
        return Err(not_a_database(path));
    }
    match path.parent() {
        Some(folder) if !folder.is_dir() => {
            Err(error!(Config, "the folder {folder:?} of sequence.sqlite.path does not exist; create or mount it"))
        }
        _ => Ok(()),
    }
}
