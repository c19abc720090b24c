//! What the URL comes to: the servers that Java's drivers would reach, or an error. No error quotes a password.

mod jdbc;
#[cfg(test)]
mod tests;

use std::path::PathBuf;

use mysql_async::OptsBuilder;
use sequence_core::Result;

use super::config::MysqlConfig;
use crate::common::error;
use crate::server::url::{Url, identity, unsupported};
use crate::server::{KEEPALIVE, Security};

const SECTION: &str = "mysql";
const DEFAULT_PORT: u16 = 3306;

pub(super) struct Target {
    pub(super) hosts: Vec<Host>,
    pub(super) security: Security,
    #[cfg_attr(not(feature = "tls"), allow(dead_code))]
    pub(super) ca_file: Option<PathBuf>,
    /// The client's certificate and key.
    #[cfg_attr(not(feature = "tls"), allow(dead_code))]
    pub(super) identity: Option<(PathBuf, PathBuf)>,
    /// Where connections are less secure than the URL may lead one to think.
    pub(super) warnings: Vec<String>,
}

pub(super) struct Host {
    /// With its port, for messages.
    pub(super) name: String,
    pub(super) options: OptsBuilder,
}

impl Target {
    pub(super) fn of(config: &MysqlConfig) -> Result<Target> {
        let mut url = Url::parse(&jdbc::escape_for_mariadb(&config.url), SECTION, &["mysql", "mariadb"])?;
        url.parameters.iter_mut().for_each(|(name, _)| name.make_ascii_lowercase());
        url.take_credentials(&config.username, &config.password);
        let socket = url.take("socket").or(url.take("localsocket"));
        let ca_file = url.take_file("ssl-ca", &config.ca_file);
        let (cert_file, key_file) =
            (url.take_file("ssl-cert", &config.cert_file), url.take_file("ssl-key", &config.key_file));
        let identity = identity(cert_file, key_file, SECTION)?;

        let mut warnings = Vec::new();
        let is_mariadb = config.url.expose().trim().trim_start_matches("jdbc:").starts_with("mariadb:");
        let asked = jdbc::take_security(&mut url, is_mariadb, &mut warnings)?;
        let mut security = security(asked, ca_file.is_some(), identity.is_some())?;
        if socket.is_some() {
            // As in the server's own client: nothing leaves this host.
            security = Security::Plain;
        }
        if jdbc::take_flag(&mut url, "allowpublickeyretrieval")? == Some(false) && security < Security::Encrypted {
            warnings.push(
                "allowPublicKeyRetrieval=false in sequence.mysql.url has no effect: without TLS, the server's key is \
                 fetched if it asks for the password; set sslMode=VERIFY_IDENTITY"
                    .to_owned(),
            );
        }
        jdbc::take_tls_versions(&mut url, &mut warnings)?;
        if let Some((name, _)) = url.parameters.iter().find(|(name, value)| !jdbc::is_harmless(name, value)) {
            return Err(unsupported(name, SECTION));
        }
        Ok(Target { hosts: hosts(url, socket)?, security, ca_file, identity, warnings })
    }
}

/// Refuses a mode that would let the files named go unused.
fn security(asked: Option<Security>, has_authorities: bool, has_identity: bool) -> Result<Security> {
    match asked {
        None if has_authorities => Ok(Security::Named),
        None if has_identity => Ok(Security::Encrypted),
        None => Ok(Security::EncryptedIfOffered),
        Some(Security::Encrypted) if has_authorities => Ok(Security::Signed),
        Some(Security::Plain | Security::EncryptedIfOffered) if has_authorities || has_identity => Err(error!(
            Config,
            "sequence.mysql names a certificate file, but its url does not require TLS; set sslMode=VERIFY_IDENTITY"
        )),
        Some(asked) => Ok(asked),
    }
}

fn hosts(url: Url, socket: Option<String>) -> Result<Vec<Host>> {
    let refuse =
        |problem: &str| Err(error!(Config, "sequence.mysql.url {problem}; write mysql://user@host:3306/database"));
    if url.database.is_empty() {
        return refuse("names no database");
    }
    let Ok(password) = String::from_utf8(url.password) else { return refuse("has a password that is not UTF-8") };
    let options = OptsBuilder::default()
        .user(Some(url.user))
        .pass(Some(password).filter(|password| !password.is_empty()))
        .db_name(Some(url.database))
        .tcp_keepalive(Some(KEEPALIVE))
        // The driver would ask the server for its socket's path and move there, which on this host may be another server.
        .prefer_socket(false);
    if let Some(socket) = socket {
        if url.hosts.iter().any(|(host, _)| !["", "localhost"].contains(&host.as_str())) {
            return Err(error!(Config, "sequence.mysql.url names both a host and a socket; remove one"));
        }
        return Ok(vec![Host { name: format!("{socket:?}"), options: options.socket(Some(socket)) }]);
    }
    if url.hosts.is_empty() || url.hosts.iter().any(|(host, _)| host.is_empty() || host.contains(['(', '='])) {
        return refuse("names no plain host");
    }
    let host = |(host, port): (String, Option<u16>)| {
        let port = port.unwrap_or(DEFAULT_PORT);
        Host {
            name: format!("{}:{port}", host.escape_debug()),
            options: options.clone().ip_or_hostname(host).tcp_port(port),
        }
    };
    Ok(url.hosts.into_iter().map(host).collect())
}
