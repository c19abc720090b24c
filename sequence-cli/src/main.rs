//! The `sequence` command: draws, reads and raises serial numbers, and looks after their store.
//!
//! It takes the same settings as a program that uses `sequence-config`, so it works on that program's counters.
//!
//! ```console
//! $ sequence --set sequence.impl=sqlite --set sequence.sqlite.path=numbers.db next orders
//! 0
//! ```
//!
//! `sequence --help` lists the commands. Results go to stdout, as JSON with `--json`, and all else to stderr.

#![forbid(unsafe_code)]

mod args;
mod choose;
mod confirm;
mod define;
mod draw;
mod failure;
mod journal;
mod operate;
mod output;
mod parse;
mod peek;
mod progress;
mod raise;
mod restore;
#[cfg(feature = "serve")]
mod serve;
mod session;
#[cfg(feature = "serve")]
mod tokens;
mod transfer;
mod warnings;

use std::io::Write;
use std::process::ExitCode;

use crate::args::{Args, Command};
use crate::choose::{Choice, Purpose};
use crate::failure::Failure;
use crate::output::{Output, note};

fn main() -> ExitCode {
    let args = Args::read().unwrap_or_else(|error| {
        if error.use_stderr() && std::env::args_os().take_while(|word| word != "--").any(|word| word == "--json") {
            let text = error.to_string();
            let cause = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
            output::failure_as_json(&Failure::Usage(cause.split_whitespace().collect::<Vec<_>>().join(" ")));
        }
        error.exit()
    });
    warnings::show(args.verbose);
    let is_json = args.json;
    match run(args) {
        Ok(()) | Err(Failure::ClosedPipe) => ExitCode::SUCCESS,
        Err(failure) => {
            note(format_args!("error: {failure}"));
            if is_json {
                output::failure_as_json(&failure);
            }
            ExitCode::from(failure.exit_code())
        }
    }
}

fn run(args: Args) -> Result<(), Failure> {
    let mut out = Output::new(args.json);
    let reason = match &args.command {
        Command::Define(args::Define { reason, .. })
        | Command::Raise(args::Raise { reason, .. })
        | Command::Import(args::Import { reason, .. })
        | Command::Fence(args::Fence { reason }) => reason.clone(),
        Command::Resume(args::Resume { care, .. })
        | Command::Retire(args::Retire { care, .. })
        | Command::Prune(args::Prune { care, .. }) => care.reason.clone(),
        _ => None,
    };
    let choose = |purpose| Choice::new(&args.sources, purpose).map(|it| it.by(args.actor.clone(), reason.clone()));
    match args.command.clone() {
        Command::Generate(what) => {
            session::run(choose(Purpose::Draw)?, async move |s| draw::serials(s, what, out).await)
        }
        Command::Next(what) => session::run(choose(Purpose::Draw)?, async move |s| draw::values(s, what, out).await),
        Command::Peek(what) => session::run(choose(Purpose::Peek)?, async move |s| peek::serial(s, what, out).await),
        Command::Parse(what) => parse::run(&args.sources, what, out),
        Command::Explain(what) => {
            session::run(choose(Purpose::Account)?, async move |s| journal::explain(s, what, out).await)
        }
        Command::Void(what) => {
            session::run(choose(Purpose::Account)?, async move |s| journal::void(s, what, out).await)
        }
        Command::History(what) => {
            session::run(choose(Purpose::Account)?, async move |s| journal::history(s, what, out).await)
        }
        Command::Define(what) => {
            let change = define::change(&what)?;
            session::run(choose(Purpose::Define)?, async move |s| define::run(s, what, change, out).await)
        }
        Command::Modules(what) => {
            session::run(choose(Purpose::List)?, async move |s| define::modules(s, what, out).await)
        }
        Command::Init => operate::init(&choose(Purpose::Init)?, out),
        Command::Status(what) => {
            session::run(choose(Purpose::List)?, async move |s| operate::status(s, what, out).await)
        }
        Command::Raise(what) => session::run(choose(Purpose::Raise)?, async move |s| raise::run(s, what, out).await),
        Command::Fence(_) => session::run(choose(Purpose::Maintain)?, async move |s| restore::fence(s, out).await),
        Command::Resume(what) => {
            session::run(choose(Purpose::Maintain)?, async move |s| restore::resume(s, what, out).await)
        }
        Command::Retire(what) => {
            session::run(choose(Purpose::Maintain)?, async move |s| restore::retire(s, what, out).await)
        }
        Command::Prune(what) => {
            session::run(choose(Purpose::Maintain)?, async move |s| restore::prune(s, what, out).await)
        }
        Command::Export => transfer::export(choose(Purpose::List)?, out),
        Command::Import(what) => transfer::import(choose(Purpose::Import)?, what, out),
        Command::Doctor => session::run(choose(Purpose::Examine)?, async move |s| operate::doctor(s, out).await),
        Command::Config => operate::config(&choose(Purpose::Show)?, out),
        #[cfg(feature = "serve")]
        Command::Serve(what) => serve::run(what, || choose(Purpose::Draw), out),
        #[cfg(feature = "serve")]
        Command::Token(what) => session::run(choose(Purpose::List)?, async move |s| tokens::run(s, what, out).await),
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
