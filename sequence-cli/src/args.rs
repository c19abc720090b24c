//! The command line's grammar. The doc comments are its `--help`.

use std::path::PathBuf;

use clap::{Args as _, CommandFactory, FromArgMatches, Parser, Subcommand, ValueEnum, value_parser};
use sequence_core::Date;

/// Draws, reads back, inspects and raises serial numbers that never repeat.
///
/// Settings come from --config, then from SEQUENCE_* and SPRING_* variables, then from --set.
/// With none that name a backend, numbers come from a SQLite file in your data folder.
#[derive(Parser)]
#[command(name = "sequence", version, after_help = "Exit codes: 0 done, 1 failed, 2 bad usage or settings.")]
pub(crate) struct Args {
    #[command(flatten)]
    pub(crate) sources: Sources,
    /// Print one JSON document, with numbers as strings
    #[arg(long, global = true)]
    pub(crate) json: bool,
    /// Also show what the library logs besides warnings
    #[arg(long, short, global = true)]
    pub(crate) verbose: bool,
    /// Whom the journal names as the caller [default: your login]
    #[arg(long, global = true, value_name = "NAME")]
    pub(crate) actor: Option<String>,
    #[command(subcommand)]
    pub(crate) command: Command,
}

impl Args {
    /// `--config` and `--set` may stand on both sides of the command. They are not `global`,
    /// because clap would then drop those before it as soon as one stands after.
    pub(crate) fn grammar() -> clap::Command {
        Self::command().mut_subcommands(|command| {
            let about = command.get_about().cloned().unwrap_or_default();
            Sources::augment_args(command).about(about)
        })
    }

    /// Reads the process's arguments.
    pub(crate) fn read() -> Result<Self, clap::Error> {
        let matches = Self::grammar().try_get_matches()?;
        let mut args = Self::from_arg_matches(&matches)?;
        if let Some((_, after)) = matches.subcommand() {
            let after = Sources::from_arg_matches(after)?;
            args.sources.config.extend(after.config);
            args.sources.set.extend(after.set);
        }
        Ok(args)
    }
}

#[derive(clap::Args)]
pub(crate) struct Sources {
    /// A .properties, YAML or TOML file; of several, later ones win
    #[arg(long, short, value_name = "FILE")]
    pub(crate) config: Vec<PathBuf>,
    /// One setting, such as sequence.redis.url=redis://cache:6379
    // Split later, since clap would quote a malformed value, and it may be a password.
    #[arg(long, short, value_name = "KEY=VALUE")]
    pub(crate) set: Vec<String>,
}

#[derive(Clone, Subcommand)]
pub(crate) enum Command {
    /// Draw serials, such as GJJ_2026122500000001
    Generate(Generate),
    /// Draw plain numbers: 0, 1, 2 and so on
    Next(Next),
    /// Show the serial that would come next; reserves nothing, so another caller may take it
    Peek(Peek),
    /// Read a serial back, or say what is wrong with it; needs a server only for a defined module
    Parse(Parse),
    /// Say what became of a serial: issued, voided, skipped, unrecorded or not_yet
    Explain(Explain),
    /// Record in the journal that a serial was drawn and went unused
    Void(Void),
    /// Account for every number of a period, from the journal
    History(History),
    /// Keep a module's rules in the store, or change them while everything runs
    Define(Define),
    /// List the defined modules, or show one with its earlier versions
    Modules(Modules),
    /// List counters and worker leases; consumes no number
    Status(Status),
    /// Make a counter go on above NUMBER; never lowers one
    Raise(Raise),
    /// Refuse every draw, as after restoring a backup, until `resume`
    Fence(Fence),
    /// Put every counter above what a restore may have lost, and lift the fence
    Resume(Resume),
    /// Delete a module's counters, definition and entries; it never draws again
    Retire(Retire),
    /// Delete the periods that ended before a date, with their entries; they never draw again
    Prune(Prune),
    /// Print every counter as CSV, with all that another store needs to repeat nothing
    Export,
    /// Raise every counter in a CSV file; never lowers one, so it is safe to run again
    Import(Import),
    /// Prepare the store, and print the setting that pins it; never changes a store in use
    Init,
    /// Check the real servers; exits 1 if a number could repeat
    Doctor,
    /// Show each setting and where it came from, with secrets masked
    Config,
    /// Hand out numbers over HTTP, with a page for whoever is on call
    #[cfg(feature = "serve")]
    Serve(Serve),
    /// Add, list or revoke the tokens of those who call `serve`
    #[cfg(feature = "serve")]
    #[command(subcommand)]
    Token(crate::tokens::TokenCommand),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

#[cfg(feature = "serve")]
#[derive(Clone, clap::Args)]
pub(crate) struct Serve {
    /// The address and port; any but loopback needs a token
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7070", value_parser = address)]
    pub(crate) listen: std::net::SocketAddr,
    /// A file with tokens that may draw, read and see metrics, one to a line; read again on SIGHUP
    #[arg(long, value_name = "FILE")]
    pub(crate) token_file: Option<PathBuf>,
    /// Refuse callers without a token, on loopback too; `token add` makes one
    #[arg(long)]
    pub(crate) require_token: bool,
}

#[cfg(feature = "serve")]
fn address(text: &str) -> Result<std::net::SocketAddr, String> {
    let wrong = |cause: String| format!("{cause}; give HOST:PORT, such as 127.0.0.1:7070 or 0.0.0.0:7070");
    let mut found = std::net::ToSocketAddrs::to_socket_addrs(text).map_err(|cause| wrong(cause.to_string()))?;
    found.next().ok_or_else(|| wrong("that name has no address".to_owned()))
}

#[derive(Clone, clap::Args)]
pub(crate) struct Generate {
    /// Whose counter to draw from
    pub(crate) module: String,
    /// The label in front, for a format that has one
    #[arg(default_value = "", hide_default_value = true)]
    pub(crate) prefix: String,
    /// How many to draw
    #[arg(long, short = 'n', value_name = "N", default_value_t = 1)]
    pub(crate) count: u64,
    /// Number documents of this date instead of today's
    #[arg(long, value_name = "YYYY-MM-DD")]
    pub(crate) date: Option<Date>,
    /// Give the same answer whenever this id is given again; needs sequence.journal
    #[arg(long, value_name = "ID", allow_hyphen_values = true)]
    pub(crate) request_id: Option<String>,
}

#[derive(Clone, clap::Args)]
pub(crate) struct Next {
    /// Whose counter to draw from
    pub(crate) key: String,
    /// Use the counter that starts again each day
    #[arg(long)]
    pub(crate) daily: bool,
    /// How many to draw
    #[arg(long, short = 'n', value_name = "N", default_value_t = 1)]
    pub(crate) count: u64,
    /// Give the same answer whenever this id is given again; needs sequence.journal
    #[arg(long, value_name = "ID", allow_hyphen_values = true)]
    pub(crate) request_id: Option<String>,
}

#[derive(Clone, clap::Args)]
pub(crate) struct Peek {
    /// Whose counter to look at
    pub(crate) module: String,
    /// The label in front, for a format that has one
    #[arg(default_value = "", hide_default_value = true)]
    pub(crate) prefix: String,
}

#[derive(Clone, clap::Args)]
pub(crate) struct Parse {
    /// The module whose format the serial has
    #[arg(value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub(crate) module: String,
    /// The serial
    pub(crate) serial: String,
}

#[derive(Clone, clap::Args)]
pub(crate) struct Explain {
    /// The serial
    pub(crate) serial: String,
    /// The module whose serial it is; without this, each one is tried
    #[arg(long, value_name = "NAME")]
    pub(crate) module: Option<String>,
}

#[derive(Clone, clap::Args)]
pub(crate) struct Void {
    /// The module that gave it
    pub(crate) module: String,
    /// The serial
    pub(crate) serial: String,
    /// Why it went unused
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub(crate) reason: String,
}

#[derive(Clone, clap::Args)]
pub(crate) struct History {
    /// The module or key
    pub(crate) name: String,
    /// The period as `status` shows it, such as 2026-12 [default: the current one]
    #[arg(long, value_name = "P")]
    pub(crate) period: Option<String>,
    /// Which counter of that name, if it has several
    #[arg(long, value_enum)]
    pub(crate) kind: Option<Kind>,
    /// Print CSV, for a spreadsheet
    #[arg(long, conflicts_with = "json")]
    pub(crate) csv: bool,
}

#[derive(Clone, clap::Args)]
pub(crate) struct Define {
    /// The module
    pub(crate) name: String,
    /// A rule, such as reset=yearly or 'format=INV-{fy}-{seq:4}'; with no value, it is unset
    #[arg(value_name = "KEY=VALUE")]
    pub(crate) rules: Vec<String>,
    /// The last number that has been issued in the current period
    #[arg(long, value_name = "N", value_parser = value_parser!(i64).range(0..), allow_negative_numbers = true)]
    pub(crate) continue_after: Option<i64>,
    /// Change it only if it is at this version; 0 if it has no definition
    #[arg(long, value_name = "V")]
    pub(crate) if_version: Option<u32>,
    /// Show what would come of it, and change nothing
    #[arg(long)]
    pub(crate) dry_run: bool,
    /// Why, for the journal
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub(crate) reason: Option<String>,
}

#[derive(Clone, clap::Args)]
pub(crate) struct Modules {
    /// The module to show
    pub(crate) name: Option<String>,
    /// Only names that start with this text
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true, conflicts_with = "name")]
    pub(crate) prefix: String,
}

#[derive(Clone, clap::Args)]
pub(crate) struct Status {
    /// Only names that start with this text
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    pub(crate) prefix: String,
    /// About how many records a page holds
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = value_parser!(u16).range(1..=10_000))]
    pub(crate) limit: u16,
    /// Go on where the page before left off
    #[arg(long, allow_hyphen_values = true)]
    pub(crate) cursor: Option<String>,
}

#[derive(Clone, clap::Args)]
pub(crate) struct Raise {
    /// The module or key
    pub(crate) name: String,
    /// The highest number that has been issued
    #[arg(value_parser = value_parser!(i64).range(0..), allow_negative_numbers = true)]
    pub(crate) number: i64,
    /// Which counter of that name
    #[arg(long, value_enum, default_value_t = Kind::Serial)]
    pub(crate) kind: Kind,
    /// A day in the period to raise, instead of today
    #[arg(long, value_name = "YYYY-MM-DD")]
    pub(crate) date: Option<Date>,
    /// Also make these settings' reset rule the module's; processes with the old one are then refused
    #[arg(long)]
    pub(crate) change_rule: bool,
    /// Don't ask about a number that looks like a mistake
    #[arg(long, short)]
    pub(crate) yes: bool,
    /// Why, for the journal
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub(crate) reason: Option<String>,
}

#[derive(Clone, clap::Args)]
pub(crate) struct Import {
    /// What `export` printed, or a table with the columns name and last, and perhaps kind, and period or date; - is stdin
    #[arg(required_unless_present = "call_off", default_value = "-", hide_default_value = true)]
    pub(crate) file: PathBuf,
    /// Read a field from a column with another header; FIELD is name, last, next, kind, period or date
    #[arg(long, value_name = "FIELD=HEADER")]
    pub(crate) column: Vec<String>,
    /// Which counter a line raises if it gives no kind [default: serial]
    #[arg(long, value_enum)]
    pub(crate) kind: Option<Kind>,
    /// Give up an import that was interrupted, so that the store draws again without the rest of its file
    #[arg(long, conflicts_with_all = ["file", "margin", "dry_run"])]
    pub(crate) call_off: bool,
    /// Add this to every counter, for numbers drawn since the file was made
    #[arg(long, value_name = "N", default_value_t = 0, value_parser = value_parser!(i64).range(0..), allow_negative_numbers = true)]
    pub(crate) margin: i64,
    /// Show what would change, and change nothing
    #[arg(long)]
    pub(crate) dry_run: bool,
    /// Don't ask about numbers that look like mistakes
    #[arg(long, short)]
    pub(crate) yes: bool,
    /// Why, for the journal
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub(crate) reason: Option<String>,
}

#[derive(Clone, clap::Args)]
pub(crate) struct Fence {
    /// Why, for the journal
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub(crate) reason: Option<String>,
}

#[derive(Clone, clap::Args)]
pub(crate) struct Resume {
    /// More than any counter can have gone up since the backup; 0 if nothing was lost
    #[arg(long, value_name = "N", required_unless_present = "dry_run", default_value_t = 0, hide_default_value = true)]
    #[arg(value_parser = value_parser!(i64).range(0..), allow_negative_numbers = true)]
    pub(crate) margin: i64,
    #[command(flatten)]
    pub(crate) care: Care,
}

#[derive(Clone, clap::Args)]
pub(crate) struct Retire {
    /// The module or key
    pub(crate) name: String,
    #[command(flatten)]
    pub(crate) care: Care,
}

#[derive(Clone, clap::Args)]
pub(crate) struct Prune {
    /// The first day that stays
    #[arg(long, value_name = "YYYY-MM-DD")]
    pub(crate) before: Date,
    #[command(flatten)]
    pub(crate) care: Care,
}

// For what can't be undone.
#[derive(Clone, clap::Args)]
pub(crate) struct Care {
    /// Show what would come of it, and change nothing
    #[arg(long)]
    pub(crate) dry_run: bool,
    /// Don't ask first
    #[arg(long, short)]
    pub(crate) yes: bool,
    /// Why, for the journal
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub(crate) reason: Option<String>,
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum Kind {
    /// The counter behind `generate`
    Serial,
    /// The counter behind `next`
    Value,
    /// The counter behind `next --daily`
    Daily,
}
