//! A server's certificate.

use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

const RELOAD_INTERVAL: std::time::Duration = std::time::Duration::from_secs(2);

/// A certificate chain and its key, from PEM files. Clones share what has been loaded.
///
/// A running server calls [`reload`](Self::reload) every few seconds, so a renewal needs no restart.
#[derive(Clone)]
pub struct Identity(Arc<Files>);

struct Files {
    chain: PathBuf,
    key: PathBuf,
    loaded: Mutex<(Vec<CertificateDer<'static>>, Arc<ServerConfig>)>,
}

impl Identity {
    /// Loads the chain, which starts with the server's own certificate, and the private key.
    pub fn from_pem_files(chain: impl Into<PathBuf>, key: impl Into<PathBuf>) -> io::Result<Self> {
        let (chain, key) = (chain.into(), key.into());
        let certificates = in_file(&chain, certificates)?;
        let config = configure(certificates.clone(), &key)?;
        Ok(Self(Arc::new(Files { chain, key, loaded: Mutex::new((certificates, config)) })))
    }

    /// Reads the files again, for new connections, and returns whether the chain has changed.
    /// After an error, the old certificate stays.
    pub fn reload(&self) -> io::Result<bool> {
        let loaded = || self.0.loaded.lock().unwrap_or_else(PoisonError::into_inner);
        let certificates = in_file(&self.0.chain, certificates)?;
        let has_changed = certificates != loaded().0;
        if has_changed {
            let config = configure(certificates.clone(), &self.0.key)?;
            *loaded() = (certificates, config);
        }
        Ok(has_changed)
    }

    pub(crate) async fn keep_fresh(self) {
        let mut last_error = None;
        loop {
            tokio::time::sleep(RELOAD_INTERVAL).await;
            let identity = self.clone();
            let Ok(result) = tokio::task::spawn_blocking(move || identity.reload()).await else {
                return;
            };
            let result = result.map_err(|error| error.to_string());
            match &result {
                Ok(true) => {
                    tracing::info!(file = %self.0.chain.display(), "loaded a new certificate")
                }
                Err(error) if last_error.as_ref() != Some(error) => {
                    tracing::warn!(error, "kept the old certificate")
                }
                _ => {}
            }
            last_error = result.err();
        }
    }

    pub(super) fn config(&self) -> Arc<ServerConfig> {
        self.0.loaded.lock().unwrap_or_else(PoisonError::into_inner).1.clone()
    }
}

impl std::fmt::Debug for Identity {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Identity").field(&self.0.chain).finish()
    }
}

fn configure(chain: Vec<CertificateDer<'static>>, key: &Path) -> io::Result<Arc<ServerConfig>> {
    in_file(key, |pem| {
        let key = PrivateKeyDer::from_pem_slice(without_bom(pem)).map_err(|error| {
            io::Error::other(format!("no unencrypted PEM private key: {error}"))
        })?;
        ServerConfig::builder_with_provider(super::provider(rustls::Side::Server))
            .with_safe_default_protocol_versions()
            .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, key))
            .map(Arc::new)
            .map_err(|error| {
                io::Error::other(format!("the key does not suit the certificate: {error}"))
            })
    })
}

pub(super) fn certificates(pem: &[u8]) -> io::Result<Vec<CertificateDer<'static>>> {
    match CertificateDer::pem_slice_iter(without_bom(pem)).collect::<Result<Vec<_>, _>>() {
        Ok(certificates) if certificates.is_empty() => Err(io::Error::other("no PEM certificate")),
        result => result.map_err(io::Error::other),
    }
}

fn without_bom(pem: &[u8]) -> &[u8] {
    pem.strip_prefix("\u{feff}".as_bytes()).unwrap_or(pem)
}

/// Parses a file, and names it in any error.
pub(super) fn in_file<T>(path: &Path, parse: impl FnOnce(&[u8]) -> io::Result<T>) -> io::Result<T> {
    std::fs::read(path)
        .and_then(|bytes| parse(&bytes))
        .map_err(|error| io::Error::new(error.kind(), format!("{}: {error}", path.display())))
}
