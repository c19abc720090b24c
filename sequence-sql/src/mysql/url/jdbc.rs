//! The parameters of Java's two drivers, Connector/J and MariaDB's. Their names arrive here in lower case.

use sequence_core::{Result, Secret};

use crate::common::error;
use crate::server::Security;
use crate::server::url::Url;

/// Parameters that tune a driver, and bear on neither the server reached nor security.
const HARMLESS: &str = "
    allowMultiQueries alwaysSendSetIsolation autoReconnect autoReconnectForPools cacheCallableStmts cachePrepStmts
    cacheResultSetMetadata cacheServerConfiguration characterEncoding characterSetResults charset collation
    connectionAttributes connectionCollation connectionTimeZone connectTimeout createDatabaseIfNotExist databaseTerm
    defaultFetchSize elideSetAutoCommits failOverReadOnly forceConnectionTimeZoneToSession initialTimeout
    jdbcCompliantTruncation logger maintainTimeStats maxAllowedPacket maxReconnects noAccessToProcedureBodies
    nullCatalogMeansCurrent nullDatabaseMeansCurrent nullNamePatternMatchesAll permitMysqlScheme
    pinGlobalTxToPhysicalConnection prepStmtCacheSize prepStmtCacheSqlLimit preserveInstants profileSQL
    rewriteBatchedStatements sendFractionalSeconds serverTimezone sessionVariables socketTimeout tcpKeepAlive
    tcpNoDelay timezone tinyInt1isBit transformedBitIsBoolean treatTinyAsBoolean useAffectedRows useBulkStmts
    useCompression useCursorFetch useInformationSchema useJDBCCompliantTimezoneShift useLegacyDatetimeCode
    useLocalSessionState useLocalTransactionState useOldAliasMetadataBehavior useServerPrepStmts useTimezone
    useUnicode yearIsDateType zeroDateTimeBehavior
    allowLoadLocalInfile allowLocalInfile allowUrlInLocalInfile autoDeserialize";

/// The bundles of `useConfigs` that only tune the driver. `clusterBase` spreads connections over the hosts.
const HARMLESS_BUNDLES: &str =
    "3-0-Compat 5-0-Compat coldFusion fullDebug maxPerformance maxPerformance-8-0 solarisMaxPerformance";

pub(super) fn is_harmless(name: &str, value: &str) -> bool {
    let is_in = |list: &str, word: &str| list.split_whitespace().any(|listed| listed.eq_ignore_ascii_case(word));
    match name {
        "useconfigs" => value.split_terminator(',').all(|bundle| is_in(HARMLESS_BUNDLES, bundle.trim())),
        _ => is_in(HARMLESS, name),
    }
}

/// MariaDB's driver takes parameters as they are written, where Connector/J decodes `+` and `%`.
pub(super) fn escape_for_mariadb(url: &Secret) -> Secret {
    match url.expose().trim().split_once('?') {
        Some((address, query)) if address.starts_with("jdbc:mariadb:") => {
            format!("{address}?{}", query.replace('%', "%25").replace('+', "%2B")).into()
        }
        _ => url.clone(),
    }
}

/// Connections use TLS 1.3, or 1.2 if the server has no more. Java too passes over older versions in a list.
pub(super) fn take_tls_versions(url: &mut Url, warnings: &mut Vec<String>) -> Result<()> {
    for name in ["tlsVersions", "enabledTLSProtocols", "enabledSslProtocolSuites"] {
        let Some(list) = url.take(&name.to_ascii_lowercase()) else { continue };
        let lists = |version| list.split([',', ';', ' ']).any(|listed| listed == version);
        match (lists("TLSv1.2"), lists("TLSv1.3")) {
            (true, _) => {}
            (false, true) => warnings.push(format!(
                "TLSv1.2 is still used with a server that lacks TLSv1.3, whatever {name} in sequence.mysql.url says; \
                 set the server's tls_version to TLSv1.3"
            )),
            (false, false) => {
                return Err(error!(Config, "{name} in sequence.mysql.url lists neither TLSv1.2 nor TLSv1.3; add one"));
            }
        }
    }
    Ok(())
}

/// What the URL asks of TLS, if anything. `sslMode` replaces the older flags, as it does in Java.
pub(super) fn take_security(url: &mut Url, is_mariadb: bool, warnings: &mut Vec<String>) -> Result<Option<Security>> {
    let use_ssl = take_flag(url, "usessl")?;
    let requires = take_flag(url, "requiressl")? == Some(true);
    let verifies = take_flag(url, "verifyservercertificate")? == Some(true);
    let trusts_any = take_flag(url, "trustservercertificate")? == Some(true);
    if let Some(mode) = url.take("sslmode").or(url.take("ssl-mode")) {
        return mode_of(&mode).map(Some);
    }
    Ok(match use_ssl {
        Some(false) if requires => {
            return Err(error!(Config, "sequence.mysql.url has both useSSL=false and requireSSL=true; remove one"));
        }
        Some(false) => Some(Security::Plain),
        Some(true) if is_mariadb => Some(if trusts_any { Security::Encrypted } else { Security::Named }),
        _ if verifies => Some(Security::Signed),
        _ if requires => Some(Security::Encrypted),
        Some(true) => {
            warnings.push(
                "useSSL=true in sequence.mysql.url lets a connection go unencrypted, as it does in Java; \
                 set sslMode=REQUIRED or VERIFY_IDENTITY"
                    .to_owned(),
            );
            None
        }
        None => None,
    })
}

fn mode_of(text: &str) -> Result<Security> {
    match text.to_ascii_lowercase().replace('-', "_").as_str() {
        "disabled" | "disable" => Ok(Security::Plain),
        "preferred" => Ok(Security::EncryptedIfOffered),
        "required" | "trust" => Ok(Security::Encrypted),
        "verify_ca" => Ok(Security::Signed),
        "verify_identity" | "verify_full" => Ok(Security::Named),
        _ => Err(error!(
            Config,
            "the sslMode in sequence.mysql.url is unknown; give DISABLED, PREFERRED, REQUIRED, VERIFY_CA or VERIFY_IDENTITY"
        )),
    }
}

pub(super) fn take_flag(url: &mut Url, name: &str) -> Result<Option<bool>> {
    match url.take(name).map(|value| value.to_ascii_lowercase()).as_deref() {
        None => Ok(None),
        Some("true" | "yes" | "1") => Ok(Some(true)),
        Some("false" | "no" | "0") => Ok(Some(false)),
        Some(_) => Err(error!(Config, "{name} in sequence.mysql.url is neither true nor false; correct it")),
    }
}
