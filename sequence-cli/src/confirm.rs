//! A question before what can't be undone.

use std::io::{self, IsTerminal, Write};

use crate::failure::Failure;

/// Whether a person would see the question, and could answer.
pub(crate) fn is_possible() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// Anything but a yes is a failure.
pub(crate) fn ask(question: &str) -> Result<(), Failure> {
    let _ = write!(io::stderr(), "{question} [y/N] ");
    let mut answer = String::new();
    match io::stdin().read_line(&mut answer) {
        Ok(_) if matches!(answer.trim().to_lowercase().as_str(), "y" | "yes") => Ok(()),
        _ => Err(Failure::Failed("not confirmed, so nothing was raised or changed".to_owned())),
    }
}
