//! Checks the server's certificate as far as `sslmode` asks.

use std::path::Path;
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::verify_server_cert_signed_by_trust_anchor;
use rustls::crypto::{WebPkiSupportedAlgorithms, ring, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use sequence_core::Result;

use super::config::Security;
use crate::common::error;

pub(super) fn client_config(security: Security, ca_file: Option<&Path>) -> Result<ClientConfig> {
    // Named here, since rustls panics at choosing when the program links two providers.
    #[allow(deprecated)] // For lacking post-quantum key exchange; the alternative is a far heavier build.
    let provider = ring::default_provider();
    let algorithms = provider.signature_verification_algorithms;
    let builder = ClientConfig::builder_with_provider(Arc::new(provider))
        .with_safe_default_protocol_versions()
        .map_err(|cause| error!(Unexpected, "TLS can't be set up: {cause}"))?;
    let builder = if security == Security::Named {
        builder.with_root_certificates(authorities(ca_file)?)
    } else {
        let authorities = (security == Security::Signed).then(|| authorities(ca_file)).transpose()?;
        builder.dangerous().with_custom_certificate_verifier(Arc::new(AnyName { authorities, algorithms }))
    };
    let mut config = builder.with_no_client_auth();
    // Servers demand it with sslnegotiation=direct.
    config.alpn_protocols = vec![b"postgresql".to_vec()];
    Ok(config)
}

fn authorities(ca_file: Option<&Path>) -> Result<RootCertStore> {
    let certificates = match ca_file {
        Some(file) => CertificateDer::pem_file_iter(file).and_then(Iterator::collect).map_err(|cause| {
            error!(Config, "sequence.postgres.ca_file {file:?} can't be read ({cause}); name a PEM file")
        })?,
        None => rustls_native_certs::load_native_certs().certs,
    };
    let mut store = RootCertStore::empty();
    store.add_parsable_certificates(certificates);
    match ca_file {
        _ if !store.is_empty() => Ok(store),
        Some(file) => Err(error!(Config, "sequence.postgres.ca_file {file:?} holds no certificate; name a PEM file")),
        None => Err(error!(Config, "this system lists no certificate authorities; set sequence.postgres.ca_file")),
    }
}

/// The modes below `verify-full`. Without authorities, any certificate whose key the server holds will do.
#[derive(Debug)]
struct AnyName {
    authorities: Option<RootCertStore>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for AnyName {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if let Some(authorities) = &self.authorities {
            let certificate = ParsedCertificate::try_from(certificate)?;
            verify_server_cert_signed_by_trust_anchor(&certificate, authorities, chain, now, self.algorithms.all)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
