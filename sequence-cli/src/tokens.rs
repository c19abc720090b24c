//! `token add`, `list` and `revoke`, and the file that `--token-file` names.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use sequence_core::{Date, Sequence};
use sequence_server::__private::{Grant, Holder, Right};
use sequence_server::Token;
use serde_json::json;
use tokio::sync::watch;

use crate::failure::Failure;
use crate::output::{Output, note};

/// Room for hundreds of tokens.
const MOST_FILE_BYTES: u64 = 64 << 10;

#[derive(Clone, clap::Subcommand)]
pub(crate) enum TokenCommand {
    /// Print a new token, once; the store keeps only its hash
    Add {
        /// What `list`, `revoke` and the journal call it
        name: String,
        /// Some of draw, read, define, grant and metrics, with commas between them
        #[arg(long, value_name = "RIGHTS", value_delimiter = ',', required = true)]
        allow: Vec<Right>,
        /// One module, or a start of names that ends in a slash, such as acme/ [default: every module]
        #[arg(long, value_name = "SCOPE")]
        modules: Option<String>,
        /// Its last day, in UTC [default: it never expires]
        #[arg(long, value_name = "YYYY-MM-DD")]
        expires: Option<Date>,
    },
    /// List the tokens that work
    List,
    /// End a token and those that it has made; every server follows within 5 seconds
    Revoke {
        /// As `list` shows it
        name: String,
    },
}

pub(crate) async fn run(sequence: &Sequence, what: TokenCommand, mut out: Output) -> Result<(), Failure> {
    let operator = Holder::operator(sequence.clone());
    match what {
        TokenCommand::Add { name, allow, modules, expires } => {
            let (token, grant) =
                operator.add(Grant { name, allow: allow.into_iter().collect(), modules, expires }).await?;
            let mut document = json!(grant);
            document["token"] = json!(token);
            if out.is_json() { out.json(&document) } else { out.table([[token]]) }
        }
        TokenCommand::List if out.is_json() => out.json(&json!({ "tokens": operator.list().await? })),
        TokenCommand::List => {
            let row = |Grant { name, allow, modules, expires }| {
                let allow = Vec::from_iter(allow.iter().map(Right::to_string)).join(",");
                [name, allow, modules.unwrap_or("(all)".into()), expires.map_or("never".into(), |it| it.to_string())]
            };
            let head = ["NAME", "ALLOW", "MODULES", "EXPIRES"].map(str::to_owned);
            out.table([head].into_iter().chain(operator.list().await?.into_iter().map(row)))
        }
        TokenCommand::Revoke { name } => {
            // The name is left out, in case the token itself was given.
            let none = || Failure::Failed("no token of that name works; `token list` shows those that do".into());
            operator.revoke(&name).await?.ok_or_else(none)?;
            if out.is_json() { out.json(&json!({ "revoked": name })) } else { out.table([[format!("revoked {name}")]]) }
        }
    }
}

/// The file's name is left out of errors, in case the token itself was given there.
pub(crate) fn read_file(path: &Path) -> Result<Vec<Token>, Failure> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MOST_FILE_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|cause| Failure::Usage(format!("can't read the file that --token-file names: {cause}")))?;
    // The last line may have been cut short, and half a token is easy to guess.
    if bytes.len() as u64 > MOST_FILE_BYTES {
        return Err(Failure::Usage("--token-file: the file is longer than 64 KiB; use `token add` for so many".into()));
    }
    let text = encoding_rs::UTF_8.decode(&bytes).0;
    let mut lines = Vec::from_iter((1..).zip(text.lines().flat_map(|line| line.split('\r')).map(str::trim)));
    lines.retain(|(_, line)| !line.is_empty());
    // A file's only line is its token, whatever it starts with.
    if lines.len() > 1 {
        lines.retain(|(_, line)| !line.starts_with('#'));
    }
    if lines.is_empty() {
        return Err(Failure::Usage("--token-file: the file is empty; make a token with `openssl rand -hex 32`".into()));
    }
    let read = |(number, line)| Token::new(line).map_err(|error| error.context(format!("--token-file, line {number}")));
    Ok(lines.into_iter().map(read).collect::<Result<_, _>>()?)
}

/// The file's tokens, which start as `tokens` and are read again on each SIGHUP.
pub(crate) fn follow_file(path: PathBuf, tokens: Vec<Token>) -> std::io::Result<watch::Receiver<Vec<Token>>> {
    let (sender, receiver) = watch::channel(tokens);
    #[cfg(unix)]
    {
        let mut hangups = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::hangup())?;
        tokio::spawn(async move {
            while hangups.recv().await.is_some() {
                match read_file(&path).map(|tokens| sender.send_replace(tokens)) {
                    Ok(_) => note("note: the token file has been read again"),
                    Err(failure) => note(format_args!("warning: the earlier tokens stay: {failure}")),
                }
            }
        });
    }
    Ok(receiver)
}
