//! The `sequence` command. Results go to stdout, all else to stderr.

#![forbid(unsafe_code)]

mod args;
mod choose;
mod draw;
mod failure;
mod operate;
mod output;
mod progress;
mod scratch;
mod session;
mod warnings;

use std::io::Write;
use std::process::ExitCode;

use crate::args::{Args, Command};
use crate::choose::{Choice, Purpose};
use crate::failure::Failure;
use crate::output::{Output, note};

fn main() -> ExitCode {
    let args = Args::read();
    warnings::show(args.verbose);
    match run(args) {
        Ok(()) | Err(Failure::ClosedPipe) => ExitCode::SUCCESS,
        Err(failure) => {
            note(format_args!("error: {failure}"));
            ExitCode::from(failure.exit_code())
        }
    }
}

fn run(args: Args) -> Result<(), Failure> {
    let mut out = Output::new(args.json);
    let choose = |purpose| Choice::new(&args.sources, purpose);
    match args.command.clone() {
        Command::Generate(what) => {
            session::run(choose(Purpose::Draw)?, async move |s| draw::serials(s, what, out).await)
        }
        Command::Next(what) => session::run(choose(Purpose::Draw)?, async move |s| draw::values(s, what, out).await),
        Command::Parse(what) => session::run(choose(Purpose::Parse)?, async move |s| operate::parse(s, &what, out)),
        Command::Status(what) => {
            session::run(choose(Purpose::List)?, async move |s| operate::status(s, what, out).await)
        }
        Command::Raise(what) => {
            session::run(choose(Purpose::Raise)?, async move |s| operate::raise(s, what, out).await)
        }
        Command::Doctor => session::run(choose(Purpose::Examine)?, async move |s| operate::doctor(s, out).await),
        Command::Config => operate::config(&choose(Purpose::Show)?, out),
        Command::Completions { shell } => {
            // The generator panics on a write that fails, so give it one that can't.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Args::grammar(), "sequence", &mut script);
            if out.is_json() {
                return out.json(&serde_json::json!({ "script": String::from_utf8_lossy(&script) }));
            }
            out.write_all(&script)?;
            Ok(out.flush()?)
        }
    }
}
