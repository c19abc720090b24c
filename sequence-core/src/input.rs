//! The limits on what callers pass in, checked before any number is drawn.

use crate::Result;
use crate::error::error;

const MAX_TEXT: usize = 512;
const MAX_REQUEST_ID: usize = 255;
const MAX_REASON: usize = 1000;
const MAX_BATCH: usize = 1_000_000;

/// Checks a module, key or namespace; `what` says which.
#[inline]
pub(crate) fn check_name(what: &str, name: &str) -> Result<()> {
    if name.is_empty() {
        return Err(error!(InvalidInput, "the {what} is empty; give 1 to {MAX_TEXT} bytes of text"));
    }
    check_text(what, name)
}

#[inline]
pub(crate) fn check_serial(module: &str, prefix: &str) -> Result<()> {
    check_name("module", module)?;
    check_text("prefix", prefix)
}

#[inline]
pub(crate) fn check_text(what: &str, text: &str) -> Result<()> {
    if text.len() <= MAX_TEXT && text.bytes().all(|byte| (b' '..=b'~').contains(&byte)) {
        return Ok(());
    }
    check_unusual_text(what, text)
}

#[cold]
fn check_unusual_text(what: &str, text: &str) -> Result<()> {
    if text.len() > MAX_TEXT {
        let length = text.len();
        return Err(error!(InvalidInput, "the {what} is {length} bytes long; shorten it to {MAX_TEXT}"));
    }
    match text.char_indices().find(|(_, c)| c.is_control()) {
        Some((at, c)) => {
            Err(error!(InvalidInput, "the {what} {text:?} has the control character {c:?} at byte {at}; remove it"))
        }
        None => Ok(()),
    }
}

pub(crate) fn check_number(number: i64) -> Result<()> {
    if number < 0 {
        return Err(error!(InvalidInput, "a counter can't stand at {number}; give the last number issued, or 0"));
    }
    Ok(())
}

pub(crate) fn check_count(count: usize) -> Result<()> {
    if count > MAX_BATCH {
        return Err(error!(InvalidInput, "a batch of {count} is too large; ask for at most {MAX_BATCH} at a time"));
    }
    Ok(())
}

pub(crate) fn check_request_id(id: &str) -> Result<()> {
    if !(1..=MAX_REQUEST_ID).contains(&id.len()) {
        return Err(error!(InvalidInput, "the request id is {} bytes long; give 1 to {MAX_REQUEST_ID}", id.len()));
    }
    check_text("request id", id)
}

/// It may have several lines. PostgreSQL can't keep a NUL.
pub(crate) fn check_reason(reason: &str) -> Result<()> {
    if reason.len() > MAX_REASON || reason.contains('\0') {
        return Err(error!(
            InvalidInput,
            "the reason is too long, or has a NUL; give up to {MAX_REASON} bytes of text"
        ));
    }
    Ok(())
}
