//! `export` and `import`.
//!
//! | File | Job |
//! |---|---|
//! | `stored` | The exported file's form, written and read back |
//! | `export` | Prints it |
//! | `spool` | Copies the input, as UTF-8 with plain line ends, so that it can be read twice |
//! | `source`, `survey` | The copy, with what the flags and whole columns say of how to read it |
//! | `rows`, `table`, `columns` | Cuts the lines into cells; finds the header; and says which column holds which field |
//! | `unread` | Finds the columns that are not read, yet seem to matter |
//! | `edited` | Finds the rules of an export's edited lines |
//! | `scratch` | Keeps what those two must remember |
//! | `line`, `cell`, `date` | What a line means, and what a person or a spreadsheet meant by a cell |
//! | `import`, `report` | Checks the whole file, then writes; and says what came of it |

mod cell;
mod columns;
mod date;
mod edited;
mod export;
mod import;
mod line;
mod report;
mod rows;
mod scratch;
mod source;
mod spool;
mod stored;
mod survey;
mod table;
mod unread;

pub(crate) use self::export::export;
pub(crate) use self::import::import;
