//! Takes a database URL apart. No error here quotes it, since it may hold a password.
//!
//! These URLs may list several hosts, which no general URL parser takes.

use std::path::PathBuf;

use percent_encoding::percent_decode_str;
use sequence_core::{Error, Result, Secret};

use crate::common::error;

/// The parts, decoded. Those left out are empty.
pub(crate) struct Url {
    /// Whether it began with `jdbc:`.
    #[cfg_attr(not(feature = "postgres"), allow(dead_code))]
    pub(crate) is_jdbc: bool,
    pub(crate) user: String,
    pub(crate) password: Vec<u8>,
    pub(crate) hosts: Vec<(String, Option<u16>)>,
    pub(crate) database: String,
    /// In order. A name may come twice.
    pub(crate) parameters: Vec<(String, String)>,
}

impl Url {
    /// `section` is the store's name in the settings.
    pub(crate) fn parse(url: &Secret, section: &str, schemes: &[&str]) -> Result<Url> {
        let refuse = |problem: &str| error!(Config, "sequence.{section}.url {problem}");
        let url = url.expose().trim();
        let (is_jdbc, url) = url.strip_prefix("jdbc:").map_or((false, url), |rest| (true, rest));
        let Some(rest) = schemes.iter().find_map(|scheme| url.strip_prefix(scheme)?.strip_prefix("://")) else {
            let problem =
                if url.is_empty() { "is not set".into() } else { format!("does not start with {section}://") };
            return Err(refuse(&format!("{problem}; write {section}://user@host/database")));
        };
        let (address, query) = rest.split_once('?').unwrap_or((rest, ""));
        // Part of the password would be taken for the host, looked up, and shown in errors.
        // JDBC URLs have their password among the parameters, where Java takes a bare @.
        let is_stray = |(credentials, _): (&str, &str)| credentials.contains(['@', '/', '?']);
        if (if is_jdbc && address.contains('/') { address } else { rest }).rsplit_once('@').is_some_and(is_stray) {
            return Err(refuse(&format!(
                "has a stray @, / or ?; write them as %40, %2F and %3F, or put the password in sequence.{section}.password"
            )));
        }
        let (credentials, address) = address.split_once('@').unwrap_or(("", address));
        let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
        let (hosts, database) = address.split_once('/').unwrap_or((address, ""));

        let decode = |text: &str| match percent_decode_str(text).decode_utf8() {
            Ok(text) => Ok(text.into_owned()),
            Err(_) => Err(refuse("has a % escape that is not UTF-8; write % itself as %25")),
        };
        let host = |text: &str| {
            let (name, port) = match text.strip_prefix('[').and_then(|text| text.split_once(']')) {
                Some((name, port)) => (name, port.strip_prefix(':').unwrap_or(port)),
                None => text.split_once(':').unwrap_or((text, "")),
            };
            Ok((decode(name)?, parse_port(&decode(port)?, section)?))
        };
        let parameter = |pair: &str| {
            let (name, value) =
                pair.split_once('=').ok_or_else(|| refuse("has a parameter without =; write & as %26"))?;
            // Java reads parameters as it would a form's fields.
            Ok((decode(name)?, decode(&if is_jdbc { value.replace('+', " ") } else { value.to_owned() })?))
        };
        Ok(Url {
            is_jdbc,
            user: decode(user)?,
            password: percent_decode_str(password).collect(),
            hosts: hosts.split_terminator(',').map(host).collect::<Result<_>>()?,
            database: decode(database)?,
            parameters: query.split('&').filter(|pair| !pair.is_empty()).map(parameter).collect::<Result<_>>()?,
        })
    }

    /// Takes out every value of a parameter.
    pub(crate) fn take_all(&mut self, name: &str) -> Vec<String> {
        self.parameters.extract_if(.., |(found, _)| found == name).map(|(_, value)| value).collect()
    }

    /// Takes out a parameter. Its last value counts.
    pub(crate) fn take(&mut self, name: &str) -> Option<String> {
        self.take_all(name).pop()
    }

    /// Takes out a parameter that names a file, which `setting` replaces.
    pub(crate) fn take_file(&mut self, name: &str, setting: &Option<PathBuf>) -> Option<PathBuf> {
        [setting.clone(), self.take(name).map(PathBuf::from)]
            .into_iter()
            .flatten()
            .find(|file| !file.as_os_str().is_empty())
    }

    /// Settles `user` and `password`: a setting comes first, then a parameter, then the start of the URL.
    pub(crate) fn take_credentials(&mut self, username: &Option<String>, password: &Option<Secret>) {
        let first_set = |texts: [Option<String>; 2]| texts.into_iter().flatten().find(|text| !text.is_empty());
        if let Some(user) = first_set([username.clone(), self.take("user")]) {
            self.user = user;
        }
        if let Some(password) = first_set([password.as_ref().map(|text| text.expose().into()), self.take("password")]) {
            self.password = password.into_bytes();
        }
    }
}

/// `None` if `text` is empty.
pub(crate) fn parse_port(text: &str, section: &str) -> Result<Option<u16>> {
    let port = (!text.is_empty()).then(|| text.parse()).transpose();
    port.map_err(|_| error!(Config, "sequence.{section}.url has a port that is not a number up to 65535; correct it"))
}

/// The error for a parameter that has no effect here. Passing over it could mean another server, or less security.
pub(crate) fn unsupported(name: &str, section: &str) -> Error {
    error!(
        Config,
        "sequence.{section}.url has the parameter {name:?}, which sequence can't honour; \
         remove it, once the rest of the URL names the server and the security that you mean"
    )
}

/// A client's certificate and its key, which come together or not at all.
pub(crate) fn identity(
    cert: Option<PathBuf>,
    key: Option<PathBuf>,
    section: &str,
) -> Result<Option<(PathBuf, PathBuf)>> {
    if cert.is_some() != key.is_some() {
        return Err(error!(
            Config,
            "a client certificate needs both sequence.{section}.cert_file and key_file; set both"
        ));
    }
    Ok(cert.zip(key))
}
