//! A person reads an error, and does one of the things that it offers. Only its words decide what that is.

use sequence_core::{Date, Error, ErrorKind, Overflow, Rules};

use crate::modules::{Module, Setting};
use crate::player::{Outcome, Player, fatal};

#[derive(Clone, Copy)]
enum Advice {
    RaiseToTheHighest,
    FinishTheImport,
    HigherMax,
    WiderNumber,
    LetItWiden,
    Separator,
}

const WORDS: [(&str, Advice); 8] = [
    ("say where it stands with `raise`", Advice::RaiseToTheHighest),
    ("find the highest one issued and pass it to `raise`", Advice::RaiseToTheHighest),
    ("`raise` that period to the highest number issued", Advice::RaiseToTheHighest),
    ("run the same `import` again", Advice::FinishTheImport),
    ("set a higher one", Advice::HigherMax),
    ("widen {seq}", Advice::WiderNumber),
    ("set overflow = widen", Advice::LetItWiden),
    ("put a separator beside {prefix}", Advice::Separator),
];

/// No history breaks a server, so any other error is a fault.
pub fn check_is_a_refusal(error: &Error) -> Outcome {
    match error.kind() {
        ErrorKind::DataLost | ErrorKind::Config | ErrorKind::Exhausted | ErrorKind::InvalidInput => Ok(()),
        // A day that starts late, or a zone further west, can name a period from before a move.
        ErrorKind::ClockSkew => Ok(()),
        _ => Err(fatal(error.clone())),
    }
}

impl Player<'_> {
    /// Whether there was advice to follow, so that the call is worth another try.
    pub async fn follow(&mut self, error: &Error, module: Module, day: Option<Date>, choice: usize) -> Outcome<bool> {
        check_is_a_refusal(error)?;
        let message = error.to_string();
        let offered = WORDS.iter().filter(|(words, _)| message.contains(words));
        let Some((_, advice)) = offered.cycle().nth(choice) else { return Ok(false) };
        self.tally.advice_followed += 1;
        self.stop_all().await;
        let settings = &mut self.settings[module as usize];
        match *advice {
            Advice::RaiseToTheHighest => return self.raise(module, day, self.highest(module, day)).await,
            Advice::FinishTheImport => self.finish_import().await?,
            _ if self.is_defined[module as usize] => {
                return self.define(module, Rules::new().max(1_000_000_000).overflow(Overflow::Widen).into()).await;
            }
            Advice::HigherMax => settings.set(Setting::Max(1_000_000_000)),
            Advice::WiderNumber => settings.width += 1,
            Advice::LetItWiden => settings.rest = settings.rest.clone().overflow(Overflow::Widen),
            Advice::Separator => settings.before_number.push('.'),
        }
        Ok(true)
    }
}
