//! Certificates.

use crate::rig::certificate::Pem;
use crate::rig::*;
use framewire::transport::{Identity, Trust};
use framewire::{Client, CloseReason};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};

async fn serving(identity: Identity) -> Rig {
    Setup::new(1, "native").on(&["tls"]).start_with(|server| server.identity(identity)).await
}

async fn connect(rig: &Rig, host: &str, trust: Trust) -> Result<Client, CloseReason> {
    soon(rig.builder().trust(trust).connect(format!("tls://{host}:{}", rig.address().port()))).await
}

/// A certificate for `localhost`, and the trust in its authority.
fn issued(adjust: impl FnOnce(&mut CertificateParams)) -> (Pem, Trust) {
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    authority.distinguished_name.push(rcgen::DnType::CommonName, "a test authority");
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
    let (mut own, key) =
        (CertificateParams::new(["localhost".into()]).unwrap(), KeyPair::generate().unwrap());
    adjust(&mut own);
    let chain = own.signed_by(&key, &authority).unwrap().pem();
    (Pem { chain, key: key.serialize_pem() }, Trust::pem(authority.pem().as_bytes()).unwrap())
}

#[tokio::test]
async fn a_client_refuses_a_certificate_that_it_was_not_given() {
    let (folder, pem) = (tempfile::tempdir().unwrap(), Pem::self_signed());
    let rig = serving(pem.identity(folder.path()).unwrap()).await;
    for trust in [Trust::default(), Pem::self_signed().trust()] {
        let reason = connect(&rig, "localhost", trust).await.unwrap_err();
        assert!(reason.detail.contains("certificate"), "{reason}");
    }
    connect(&rig, "localhost", pem.trust()).await.unwrap().call(ECHO, b"trusted").await;
}

#[tokio::test]
async fn under_an_authority_the_name_and_the_dates_are_checked() {
    let (folder, (pem, trust)) = (tempfile::tempdir().unwrap(), issued(|_| {}));
    let rig = serving(pem.identity(folder.path()).unwrap()).await;
    connect(&rig, "localhost", trust.clone()).await.unwrap().call(ECHO, b"trusted").await;
    let reason = connect(&rig, "127.0.0.1", trust).await.unwrap_err();
    assert!(reason.detail.contains("not valid for name"), "{reason}");

    let (pem, trust) = issued(|own| own.not_after = rcgen::date_time_ymd(2001, 1, 1));
    let rig = serving(pem.identity(folder.path()).unwrap()).await;
    let reason = connect(&rig, "localhost", trust).await.unwrap_err();
    assert!(reason.detail.contains("expired"), "{reason}");
}

#[tokio::test]
async fn a_renewal_is_picked_up_and_disturbs_nobody() {
    let (folder, old, new) = (tempfile::tempdir().unwrap(), Pem::self_signed(), Pem::self_signed());
    let identity = old.identity(folder.path()).unwrap();
    let rig = serving(identity.clone()).await;
    let veteran = connect(&rig, "localhost", old.trust()).await.unwrap();

    Pem { key: old.key.clone(), ..new.clone() }.save(folder.path());
    assert!(identity.reload().unwrap_err().to_string().contains("does not suit"));
    connect(&rig, "localhost", old.trust()).await.unwrap();

    new.save(folder.path());
    log::expect(&["loaded a new certificate", folder.path().to_str().unwrap()]).await;
    connect(&rig, "localhost", new.trust()).await.unwrap();
    connect(&rig, "localhost", old.trust()).await.unwrap_err();
    veteran.call(ECHO, b"undisturbed").await;
}

#[tokio::test]
async fn pem_files_load_as_people_save_them() {
    let (folder, pem) = (tempfile::tempdir().unwrap(), Pem::self_signed());
    let both = format!("\u{feff}{}\n{}", pem.key, pem.chain).replace('\n', "\r\n");
    let saved = Pem { chain: both.clone(), key: both };
    let rig = serving(saved.identity(folder.path()).unwrap()).await;
    connect(&rig, "localhost", saved.trust()).await.unwrap();

    let swapped = Pem { chain: pem.key, key: pem.chain }.identity(folder.path()).unwrap_err();
    assert!(swapped.to_string().ends_with("chain.pem: no PEM certificate"), "{swapped}");
}
