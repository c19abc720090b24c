use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

const INTERVAL: Duration = Duration::from_millis(200);

/// A line on the terminal that counts up, and is wiped at the end.
pub(crate) struct Progress {
    total: u64,
    /// `None` if nobody is watching, or if the numbers themselves scroll by.
    due: Option<Instant>,
    width: usize,
}

impl Progress {
    pub(crate) fn new(total: u64) -> Self {
        let is_wanted = io::stderr().is_terminal() && !io::stdout().is_terminal();
        Self { total, due: is_wanted.then(|| Instant::now() + INTERVAL), width: 0 }
    }

    pub(crate) fn reach(&mut self, done: u64) {
        if self.due.is_some_and(|due| Instant::now() >= due) {
            let percent = u128::from(done) * 100 / u128::from(self.total.max(1));
            let line = format!("{done} of {} ({percent}%)", self.total);
            let _ = write!(io::stderr(), "{line}\r");
            (self.due, self.width) = (Some(Instant::now() + INTERVAL), line.len());
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.width > 0 {
            let _ = write!(io::stderr(), "{:1$}\r", "", self.width);
        }
    }
}
