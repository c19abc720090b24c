//! The settings, and what they come to. No error here quotes the URL, which may hold a password.

use std::path::PathBuf;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use sequence_core::{Result, Secret};
use tokio_postgres::config::{ChannelBinding, Host, SslMode, SslNegotiation, TargetSessionAttrs};

use super::failure::describe;
use crate::common::error;

/// The settings under `sequence.postgres`.
#[derive(Clone, Debug, serde::Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct PostgresConfig {
    /// `postgres://user:password@host:port/database?sslmode=verify-full`. Of several hosts,
    /// separated by commas, the first that takes writes is used.
    pub url: Secret,
    /// Replaces the URL's password, and needs no escaping.
    pub password: Option<Secret>,
    /// The schema of the tables, exactly as PostgreSQL spells it. Default: `public`.
    pub schema: String,
    /// The most connections held at once: 1 to 1,000. Default: 8.
    pub pool_size: usize,
    /// A PEM file of the authorities to trust, in place of the system's.
    /// It makes `verify-full` the default `sslmode`.
    pub ca_file: Option<PathBuf>,
}

impl Default for PostgresConfig {
    fn default() -> Self {
        Self { url: Secret::default(), password: None, schema: "public".to_owned(), pool_size: 8, ca_file: None }
    }
}

impl PostgresConfig {
    /// The default settings for the server at `url`.
    pub fn new(url: impl Into<Secret>) -> Self {
        Self { url: url.into(), ..Self::default() }
    }
}

/// What a connection must have, weakest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Security {
    Plain,
    EncryptedIfOffered,
    Encrypted,
    /// A certificate from a trusted authority.
    Signed,
    /// One that also names the host.
    Named,
}

#[cfg(feature = "tls")]
pub(super) type Connector = tokio_postgres_rustls::MakeRustlsConnect;
#[cfg(not(feature = "tls"))]
pub(super) type Connector = tokio_postgres::NoTls;

/// Where and how to connect.
pub(super) struct Server {
    pub(super) driver: tokio_postgres::Config,
    pub(super) connector: Connector,
    pub(super) security: Security,
    /// Hosts and ports, for messages.
    pub(super) name: String,
}

impl Server {
    pub(super) fn of(config: &PostgresConfig, timeout: Duration) -> Result<Server> {
        let Url { mut driver, sslmode, sslrootcert } = Url::parse(config.url.expose().trim())?;
        let authorities = config.ca_file.clone().filter(|file| !file.as_os_str().is_empty());
        let system = authorities.is_none() && sslrootcert.as_deref() == Some("system");
        let authorities = authorities.or(sslrootcert.filter(|_| !system).map(PathBuf::from));
        let mut security = security(sslmode.as_deref(), authorities.is_some(), system)?;
        if security == Security::EncryptedIfOffered
            && (driver.get_channel_binding() == ChannelBinding::Require
                || driver.get_ssl_negotiation() == SslNegotiation::Direct)
        {
            security = Security::Encrypted;
        }
        driver.ssl_mode(match security {
            Security::Plain => SslMode::Disable,
            Security::EncryptedIfOffered => SslMode::Prefer,
            _ => SslMode::Require,
        });

        if driver.get_target_session_attrs() == TargetSessionAttrs::ReadOnly {
            return Err(error!(Config, "sequence.postgres.url asks for a read-only server; name the primary"));
        }
        driver.target_session_attrs(TargetSessionAttrs::ReadWrite);
        if let Some(password) = config.password.as_ref().filter(|password| !password.expose().is_empty()) {
            driver.password(password.expose());
        }
        if driver.get_application_name().is_none() {
            driver.application_name("sequence");
        }
        if driver.get_hosts().is_empty() {
            // The driver's TLS needs a host, even where `hostaddr` says where to go.
            for address in driver.get_hostaddrs().to_vec() {
                driver.host(address.to_string());
            }
        }
        let hosts = hosts(&driver);
        if hosts.is_empty() {
            return Err(error!(Config, "sequence.postgres.url names no host; write postgres://user@host/database"));
        }
        if hosts.len() > 1 && driver.get_connect_timeout().is_none() {
            // A host that is gone must leave time for the others.
            driver.connect_timeout(timeout / (hosts.len() as u32 + 1));
        }
        Ok(Server { driver, connector: connector(security, authorities)?, security, name: hosts.join(",") })
    }
}

/// A URL, with the parameters that the driver doesn't fully know taken out.
struct Url {
    driver: tokio_postgres::Config,
    sslmode: Option<String>,
    sslrootcert: Option<String>,
}

impl Url {
    fn parse(url: &str) -> Result<Url> {
        let Some(rest) = url.strip_prefix("postgres://").or_else(|| url.strip_prefix("postgresql://")) else {
            let problem = if url.is_empty() { "is not set" } else { "does not start with postgres://" };
            return Err(error!(Config, "sequence.postgres.url {problem}; write postgres://user@host:5432/database"));
        };
        // Part of the password would be taken for the host, looked up, and shown in errors.
        if rest.rsplit_once('@').is_some_and(|(credentials, _)| credentials.contains(['@', '/', '?'])) {
            return Err(error!(
                Config,
                "sequence.postgres.url has a stray @, / or ?; write them as %40, %2F and %3F, \
                 or put the password in sequence.postgres.password"
            ));
        }
        let (base, query) = url.split_once('?').unwrap_or((url, ""));
        let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let (mut sslmode, mut sslrootcert, mut others) = (None, None, Vec::new());
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            match pair.split_once('=').map(|(key, value)| (decode(key), value)) {
                Some((key, value)) if key == "sslmode" => sslmode = Some(decode(value)),
                Some((key, value)) if key == "sslrootcert" => sslrootcert = Some(decode(value)),
                Some(_) => others.push(pair),
                None => return Err(error!(Config, "sequence.postgres.url has a parameter without =; write & as %26")),
            }
        }
        let driver = format!("{base}?{}", others.join("&"))
            .parse()
            .map_err(|cause| error!(Config, "sequence.postgres.url: {}; correct it", describe(&cause)))?;
        Ok(Url { driver, sslmode, sslrootcert })
    }
}

/// Follows libpq, but refuses a mode that would let the authorities named go unused.
fn security(sslmode: Option<&str>, own_authorities: bool, system_authorities: bool) -> Result<Security> {
    let refuse = |why: &str| Err(error!(Config, "the sslmode in sequence.postgres.url {why}"));
    match sslmode {
        None if own_authorities || system_authorities => Ok(Security::Named),
        Some("verify-full") => Ok(Security::Named),
        Some("require" | "verify-ca") if own_authorities => Ok(Security::Signed),
        Some("disable" | "allow" | "prefer" | "require") if own_authorities || system_authorities => {
            refuse("would not check the certificate against the authorities given; use verify-full")
        }
        Some("verify-ca") => refuse("is verify-ca, which needs sequence.postgres.ca_file; set it, or use verify-full"),
        Some("require") => Ok(Security::Encrypted),
        None | Some("allow" | "prefer") => Ok(Security::EncryptedIfOffered),
        Some("disable") => Ok(Security::Plain),
        Some(_) => refuse("is unknown; give disable, allow, prefer, require, verify-ca or verify-full"),
    }
}

#[cfg(feature = "tls")]
fn connector(security: Security, authorities: Option<PathBuf>) -> Result<Connector> {
    super::tls::client_config(security, authorities.as_deref()).map(Connector::new)
}

#[cfg(not(feature = "tls"))]
fn connector(security: Security, _: Option<PathBuf>) -> Result<Connector> {
    if security >= Security::Encrypted {
        return Err(error!(
            Config,
            "sequence.postgres asks for TLS, which this build lacks; turn on the Cargo feature `tls`"
        ));
    }
    Ok(tokio_postgres::NoTls)
}

fn hosts(driver: &tokio_postgres::Config) -> Vec<String> {
    let ports = driver.get_ports();
    let show = |(index, host): (usize, &Host)| {
        let port = ports.get(index).or(ports.first()).unwrap_or(&5432);
        match host {
            Host::Tcp(name) => format!("{}:{port}", name.escape_debug()),
            #[cfg(unix)]
            Host::Unix(folder) => format!("{folder:?}:{port}"),
        }
    };
    driver.get_hosts().iter().enumerate().map(show).collect()
}

#[cfg(test)]
mod tests {
    use sequence_core::ErrorKind;

    use super::*;

    fn server(url: &str) -> Result<Server> {
        Server::of(&PostgresConfig::new(url), Duration::from_secs(5))
    }

    #[test]
    fn a_bad_url_is_refused_without_its_password() {
        for (url, cause) in [
            ("", "is not set"),
            ("jdbc:postgresql://db/shop?password=hunter2", "does not start with"),
            ("host=db password=hunter2", "does not start with"),
            ("postgres://app:p@hunter2@db/shop", "stray @"),
            ("postgres://db:5432/shop?password=p@hunter2", "stray @"),
            ("postgres://db/shop?password=p&hunter2", "without ="),
            ("postgres://app:hunter2/shop", "port"),
            ("postgres://app:hunter2@/shop", "no host"),
            ("postgres://app:hunter2@db/shop?sslcert=x", "sslcert"),
            ("postgres://app:hunter2@db/shop?sslmode=REQUIRE", "is unknown"),
            ("postgres://app:hunter2@db/shop?sslmode=verify-ca", "needs sequence.postgres.ca_file"),
            ("postgres://app:hunter2@db/shop?sslmode=prefer&sslrootcert=ca.pem", "would not check"),
            ("postgres://app:hunter2@db/shop?sslmode=require&sslrootcert=system", "would not check"),
            ("postgres://app:hunter2@db/shop?target_session_attrs=read-only", "name the primary"),
        ] {
            let error = server(url).err().unwrap_or_else(|| panic!("{url} was accepted"));
            let shown = format!("{error:?} {:?}", PostgresConfig::new(url));
            assert_eq!(error.kind(), ErrorKind::Config);
            assert!(shown.contains(cause) && !shown.contains("hunter2"), "{url}: {shown}");
        }
    }

    #[test]
    fn every_host_is_named() {
        assert_eq!(server("postgresql://app@one,two:6432/shop").unwrap().name, "one:5432,two:6432");
        assert_eq!(server("postgres:///shop?hostaddr=127.0.0.1").unwrap().name, "127.0.0.1:5432");
    }

    #[cfg(not(feature = "tls"))]
    #[test]
    fn tls_is_refused_without_its_feature() {
        for asked in ["sslmode=require", "sslmode=verify-full", "sslrootcert=ca.pem", "channel_binding=require"] {
            let error = server(&format!("postgres://db/shop?{asked}")).err().expect(asked);
            assert!(error.to_string().contains("feature `tls`"), "{error}");
        }
    }
}
