//! Certificates made on the spot.

use framewire::Server;
use framewire::transport::{Identity, Trust};
use std::path::Path;
use std::sync::LazyLock;

#[derive(Clone)]
pub struct Pem {
    pub chain: String,
    pub key: String,
}

impl Pem {
    pub fn self_signed() -> Self {
        let key = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap();
        let own = rcgen::CertificateParams::new(["localhost".into()]).unwrap();
        Self { chain: own.self_signed(&key).unwrap().pem(), key: key.serialize_pem() }
    }

    pub fn trust(&self) -> Trust {
        Trust::pem(self.chain.as_bytes()).unwrap()
    }

    pub fn save(&self, folder: &Path) {
        std::fs::write(folder.join("chain.pem"), &self.chain).unwrap();
        std::fs::write(folder.join("key.pem"), &self.key).unwrap();
    }

    /// Saves the files, and loads them.
    pub fn identity(&self, folder: &Path) -> std::io::Result<Identity> {
        self.save(folder);
        Identity::from_pem_files(folder.join("chain.pem"), folder.join("key.pem"))
    }
}

/// Gives a server a certificate, and returns what accepts it.
pub fn equip(server: Server) -> (Server, Trust) {
    static SHARED: LazyLock<(Identity, Trust)> = LazyLock::new(|| {
        let pem = Pem::self_signed();
        (pem.identity(tempfile::tempdir().unwrap().path()).unwrap(), pem.trust())
    });
    (server.identity(SHARED.0.clone()), SHARED.1.clone())
}
