//! Which servers a client believes.

use super::identity::{certificates, in_file};
use super::provider;
use crate::transport::Trust;
use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{ClientConfig, DigitallySignedStruct, Error, RootCertStore, Side, SignatureScheme};
use std::io;
use std::path::Path;
use std::sync::{Arc, LazyLock};

impl Trust {
    /// Trusts only these certificates: each as an authority, or as the server's very own.
    pub fn pem(pem: &[u8]) -> io::Result<Self> {
        let given = certificates(pem)?;
        Ok(Self { given: Some(configure(given.clone(), given).map_err(io::Error::other)?) })
    }

    /// Like [`pem`](Self::pem), from a file.
    pub fn pem_file(path: impl AsRef<Path>) -> io::Result<Self> {
        in_file(path.as_ref(), Self::pem)
    }

    pub(super) fn config(&self) -> io::Result<Arc<ClientConfig>> {
        static SYSTEM: LazyLock<Result<Arc<ClientConfig>, String>> =
            LazyLock::new(|| configure(rustls_native_certs::load_native_certs().certs, Vec::new()));
        self.given.clone().map_or_else(|| SYSTEM.clone(), Ok).map_err(io::Error::other)
    }
}

fn configure(
    authorities: Vec<CertificateDer<'static>>,
    pinned: Vec<CertificateDer<'static>>,
) -> Result<Arc<ClientConfig>, String> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(authorities);
    let chains = WebPkiServerVerifier::builder_with_provider(roots.into(), provider(Side::Client))
        .build()
        .map_err(|error| format!("no certificate to trust: {error}"))?;
    let builder = ClientConfig::builder_with_provider(provider(Side::Client))
        .with_safe_default_protocol_versions()
        .map_err(|error| error.to_string())?;
    let verifier = Arc::new(Verifier { chains, pinned });
    Ok(builder.dangerous().with_custom_certificate_verifier(verifier).with_no_client_auth().into())
}

/// The usual checks, unless the server proves that it holds the key of a pinned certificate.
/// Those checks alone refuse what `openssl req -x509` makes, since it is marked as an authority.
#[derive(Debug)]
struct Verifier {
    chains: Arc<WebPkiServerVerifier>,
    pinned: Vec<CertificateDer<'static>>,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        match self.pinned.contains(own) {
            true => Ok(ServerCertVerified::assertion()),
            false => self.chains.verify_server_cert(own, intermediates, name, ocsp, now),
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.chains.verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.chains.verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.chains.supported_verify_schemes()
    }
}
