//! What a failed command means: try again, go elsewhere, or give up.

use redis::{ErrorKind, RedisError};
use sequence_core::Error;

use super::endpoint::Address;
use crate::error;

#[derive(Clone, Debug)]
pub(crate) enum Fault {
    /// The command did not run, and may on another try.
    Refused(String),
    /// The command may have run.
    Unsure(String),
    /// The cluster serves the key elsewhere; for this one command only, if `ask`.
    Elsewhere {
        to: Address,
        ask: bool,
    },
    /// The server lacks the command, or this user may not use it or its key.
    Denied(String),
    /// The key holds another type.
    Foreign(String),
    NoScript,
    Fatal(Error),
}

/// Errors of a server that can't take writes just now. Redis 6 buries them in a script's error.
const PASSING: [&str; 9] =
    ["READONLY", "LOADING", "BUSY", "TRYAGAIN", "CLUSTERDOWN", "MASTERDOWN", "NOREPLICAS", "OOM", "MISCONF"];

impl Fault {
    pub(super) fn of(cause: &RedisError, server: &str) -> Fault {
        let code = cause.code().unwrap_or_default();
        if cause.kind() == ErrorKind::AuthenticationFailed || matches!(code, "NOAUTH" | "WRONGPASS") {
            // The server's own words could quote the password.
            return Fault::Fatal(error!(
                Config,
                "Redis at {server} refused the login; check the username and password in sequence.redis"
            ));
        }
        if let Some((address, _)) = cause.redirect_node()
            && let Some((host, port)) = address.rsplit_once(':')
            && let Ok(port) = port.parse()
        {
            return Fault::Elsewhere { to: (host.to_owned(), port), ask: code == "ASK" };
        }
        if code.is_empty() {
            return Fault::Unsure(format!("{server}: {cause}"));
        }
        let detail = cause.detail().unwrap_or_default();
        let said = format!("{server} answered {code} {}", detail.escape_debug().to_string().replace("\\'", "'"));
        let has =
            |word: &str| code == word || detail.contains(&format!("-{word} ")) || detail.contains(&format!(" {word} "));
        if code == "NOSCRIPT" {
            Fault::NoScript
        } else if has("WRONGTYPE") {
            Fault::Foreign(said)
        } else if has("NOPERM")
            || ["unknown command", "can't run this", "can't access", "ACL failure"]
                .iter()
                .any(|text| detail.contains(text))
        {
            Fault::Denied(said)
        } else if PASSING.into_iter().any(has) || detail.contains("max number of clients") {
            Fault::Refused(said)
        } else if code == "UNBLOCKED" || detail.contains("with replica instances") {
            Fault::Unsure(said)
        } else {
            Fault::Fatal(error!(Unexpected, "Redis at {said}"))
        }
    }

    /// A failure to connect: nothing was sent, and a server that answers has refused the settings.
    pub(super) fn of_connecting(cause: &RedisError, server: &str) -> Fault {
        match Fault::of(cause, server) {
            Fault::Unsure(why) => Fault::Refused(why),
            Fault::Fatal(error) if error.kind() == sequence_core::ErrorKind::Unexpected => {
                Fault::Fatal(error!(Config, "{error}; check sequence.redis.database"))
            }
            other => other,
        }
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Error {
        match fault {
            Fault::Refused(why) | Fault::Unsure(why) => {
                error!(Unavailable, "Redis is unavailable ({why}); check that it is up and reachable, then try again")
            }
            Fault::Elsewhere { to: (host, port), .. } => {
                error!(Unavailable, "the Redis Cluster is moving the key to {host}:{port}; try again")
            }
            Fault::Denied(said) => error!(Config, "Redis at {said}; grant this user the command and its keys"),
            Fault::Foreign(said) => {
                error!(Config, "Redis at {said}: another program uses our key; choose another sequence.namespace")
            }
            Fault::NoScript => error!(Unavailable, "Redis dropped its scripts; try again"),
            Fault::Fatal(error) => error,
        }
    }
}
