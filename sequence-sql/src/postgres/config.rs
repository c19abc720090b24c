//! The settings.

use std::path::PathBuf;

use sequence_core::Secret;

/// The settings under `sequence.postgres`.
#[derive(Clone, Debug, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct PostgresConfig {
    /// `postgres://user:password@host:port/database?sslmode=verify-full`, or a `jdbc:postgresql://` URL.
    /// Of several hosts, separated by commas, the first that takes writes is used.
    pub url: Secret,
    /// Replaces the URL's user.
    pub username: Option<String>,
    /// Replaces the URL's password, and needs no escaping.
    pub password: Option<Secret>,
    /// The schema of the tables, exactly as PostgreSQL spells it. Default: `public`.
    pub schema: String,
    /// The most connections held at once: 1 to 1,000. Default: 8.
    pub pool_size: usize,
    /// A PEM file of the authorities to trust, in place of the system's.
    /// It makes `verify-full` the default `sslmode`.
    pub ca_file: Option<PathBuf>,
    /// A PEM file of the certificate to show a server that demands one. The URL's `sslcert` does the same.
    pub cert_file: Option<PathBuf>,
    /// A PEM file of that certificate's private key, not encrypted. The URL's `sslkey` does the same.
    pub key_file: Option<PathBuf>,
}

impl Default for PostgresConfig {
    fn default() -> Self {
        Self {
            url: Secret::default(),
            username: None,
            password: None,
            schema: crate::tables::DEFAULT_SCHEMA.to_owned(),
            pool_size: crate::tuning::POOL_SIZE,
            ca_file: None,
            cert_file: None,
            key_file: None,
        }
    }
}

impl PostgresConfig {
    /// The default settings for the server at `url`.
    pub fn new(url: impl Into<Secret>) -> Self {
        Self { url: url.into(), ..Self::default() }
    }
}
