//! A private database in the temporary folder, for what must be remembered of a file of any size.

use rusqlite::Connection;

use crate::failure::Failure;

pub(super) fn scratch(schema: &str) -> Result<Connection, Failure> {
    let database = Connection::open("").map_err(no_room)?;
    database.execute_batch(&format!("PRAGMA journal_mode = OFF; {schema}; BEGIN")).map_err(no_room)?;
    Ok(database)
}

pub(super) fn no_room(cause: rusqlite::Error) -> Failure {
    Failure::Failed(format!("can't keep notes on the file: {cause}; set TMPDIR to a folder with room"))
}
