//! TLS to Redis: whom to trust, and the client's own certificate.
//!
//! The driver's TLS is not used, since it installs a crypto provider for the whole process.

use std::io;
use std::path::Path;
use std::sync::Arc;

use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{AlertDescription, ClientConfig, InconsistentKeys, RootCertStore};
use sequence_core::Result;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;

use super::fault::Fault;
use crate::config::RedisConfig;
use crate::error;

/// How a server says that the client's certificate is missing, or not good enough.
const CERTIFICATE_REFUSALS: [AlertDescription; 7] = [
    AlertDescription::CertificateRequired,
    AlertDescription::UnknownCA,
    AlertDescription::BadCertificate,
    AlertDescription::CertificateExpired,
    AlertDescription::CertificateUnknown,
    AlertDescription::UnsupportedCertificate,
    // Signed by another authority of the same name.
    AlertDescription::DecryptError,
];

#[derive(Clone)]
pub(super) struct Tls(TlsConnector);

impl Tls {
    pub(super) fn new(config: &RedisConfig) -> Result<Tls> {
        // A provider that the program has installed is its choice for us too.
        #[allow(deprecated, reason = "ring builds with a C compiler alone")]
        let provider = CryptoProvider::get_default()
            .cloned()
            .unwrap_or_else(|| Arc::new(rustls::crypto::ring::default_provider()));
        let builder = ClientConfig::builder_with_provider(provider.clone())
            .with_safe_default_protocol_versions()
            .map_err(|cause| error!(Config, "this program's rustls crypto provider can't be used: {cause}"))?
            .with_root_certificates(authorities(config.ca_file.as_deref())?);
        let client = match (&config.cert_file, &config.key_file) {
            (None, None) => builder.with_no_client_auth(),
            (Some(cert_file), Some(key_file)) => {
                let identity = identity(cert_file, key_file, &provider)?;
                builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(identity)))
            }
            _ => return Err(error!(Config, "set both sequence.redis.cert_file and sequence.redis.key_file")),
        };
        Ok(Tls(TlsConnector::from(Arc::new(client))))
    }

    pub(super) async fn secure(
        &self,
        host: &str,
        stream: TcpStream,
        server: &str,
    ) -> Result<TlsStream<TcpStream>, Fault> {
        self.handshake(host, stream).await.map_err(|cause| explain(&cause, server))
    }

    async fn handshake(&self, host: &str, stream: TcpStream) -> io::Result<TlsStream<TcpStream>> {
        let name = ServerName::try_from(host.to_owned()).map_err(io::Error::other)?;
        let mut stream = self.0.connect(name, stream).await?;
        // In TLS 1.3 the server judges our certificate after our side of the handshake is over. So
        // wait for one line of reply, whatever it says. A refusal is read even if the write failed.
        let _ = stream.write_all(b"*1\r\n$4\r\nPING\r\n").await.and(stream.flush().await);
        while stream.read_u8().await? != b'\n' {}
        Ok(stream)
    }
}

fn explain(cause: &io::Error, server: &str) -> Fault {
    match cause.get_ref().and_then(|cause| cause.downcast_ref()) {
        Some(rustls::Error::InvalidCertificate(_)) => Fault::Refused(format!(
            "{server}: {cause}; it must be of X.509 version 3, have this host among its subject alternative names, \
             and be signed by an authority in sequence.redis.ca_file"
        )),
        Some(rustls::Error::AlertReceived(alert)) if CERTIFICATE_REFUSALS.contains(alert) => Fault::Fatal(error!(
            Config,
            "Redis at {server} demands a client certificate that it trusts ({alert:?}); give one in \
             sequence.redis.cert_file and key_file"
        )),
        // All that TLS 1.2 says of a missing certificate.
        Some(rustls::Error::AlertReceived(AlertDescription::HandshakeFailure)) => Fault::Refused(format!(
            "{server}: {cause}; it may demand a client certificate, from sequence.redis.cert_file and key_file"
        )),
        _ => Fault::Refused(format!("{server}: no TLS connection: {cause}")),
    }
}

fn authorities(ca_file: Option<&Path>) -> Result<RootCertStore> {
    let mut roots = RootCertStore::empty();
    match ca_file {
        Some(path) => certificates("ca_file", path)?.into_iter().try_for_each(|certificate| {
            roots.add(certificate).map_err(|cause| {
                error!(Config, "sequence.redis.ca_file {path:?} holds a certificate that can't be used: {cause}")
            })
        })?,
        None => _ = roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs),
    }
    if roots.is_empty() {
        return Err(error!(Config, "this system trusts no certificate authority; set sequence.redis.ca_file"));
    }
    Ok(roots)
}

fn identity(cert_file: &Path, key_file: &Path, provider: &CryptoProvider) -> Result<CertifiedKey> {
    let chain = certificates("cert_file", cert_file)?;
    // The parser's own message could quote a line of the key.
    let key = PrivateKeyDer::from_pem_slice(&read("key_file", key_file)?).ok();
    let key = key.and_then(|key| provider.key_provider.load_private_key(key).ok()).ok_or_else(|| {
        error!(
            Config,
            "sequence.redis.key_file {key_file:?} holds no usable private key; give a PEM file with no passphrase"
        )
    })?;
    let identity = CertifiedKey::new(chain, key);
    // Only a mismatch is refused: rustls can't read a version 1 certificate, which Redis accepts.
    if identity.keys_match() == Err(InconsistentKeys::KeyMismatch.into()) {
        return Err(error!(
            Config,
            "sequence.redis.key_file {key_file:?} is not the key of the first certificate in {cert_file:?}; give the pair"
        ));
    }
    Ok(identity)
}

fn certificates(setting: &str, path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let found: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(&read(setting, path)?).collect();
    let found = found.ok().filter(|found| !found.is_empty());
    found.ok_or_else(|| error!(Config, "sequence.redis.{setting} {path:?} holds no certificate; give a PEM file"))
}

fn read(setting: &str, path: &Path) -> Result<Vec<u8>> {
    std::fs::read(path).map_err(|cause| error!(Config, "can't read sequence.redis.{setting} {path:?}: {cause}"))
}
