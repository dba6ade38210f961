//! Logging in with a `.creds` file, to a broker that trusts an operator.

use crate::player::Player;
use crate::processes::{Broker, node};
use crate::starting::is_refused;
use data_encoding::BASE64URL_NOPAD;
use nkeys::KeyPair;
use serde_json::{Value, json};

fn jwt(issuer: &KeyPair, subject: &KeyPair, mut claims: Value) -> String {
    claims["version"] = 2.into();
    let header = json!({ "typ": "JWT", "alg": "ed25519-nkey" });
    let body = json!({ "iss": issuer.public_key(), "sub": subject.public_key(), "nats": claims });
    let signed = [header, body].map(|part| BASE64URL_NOPAD.encode(part.to_string().as_bytes()));
    let signed = signed.join(".");
    format!("{signed}.{}", BASE64URL_NOPAD.encode(&issuer.sign(signed.as_bytes()).unwrap()))
}

fn creds(account: &KeyPair) -> String {
    let user = KeyPair::new_user();
    let claims = json!({ "type": "user", "subs": -1, "data": -1, "payload": -1 });
    let block = |title, text| format!("-----BEGIN {title}-----\n{text}\n------END {title}------\n");
    block("NATS USER JWT", jwt(account, &user, claims))
        + &block("USER NKEY SEED", user.seed().unwrap())
}

/// The account may store that many bytes: -1 for any number, and 0 for no JetStream.
async fn broker_of(account: &KeyPair, storage: i64) -> Broker {
    let (operator, system) = (KeyPair::new_operator(), KeyPair::new_account());
    let known = [(account, storage), (&system, 0)].map(|(account, storage)| {
        let limits =
            json!({ "conn": -1, "subs": -1, "data": -1, "payload": -1, "disk_storage": storage });
        let claims = json!({ "type": "account", "limits": limits });
        format!("{}: {}\n", account.public_key(), jwt(&operator, account, claims))
    });
    Broker::with_config(&format!(
        "jetstream {{}}\noperator: {}\nsystem_account: {}\nresolver: MEMORY\nresolver_preload {{\n{}}}",
        jwt(&operator, &operator, json!({ "type": "operator" })),
        system.public_key(),
        known.concat(),
    ))
    .await
}

#[tokio::test]
async fn a_creds_file_logs_in_however_it_was_saved() {
    let account = KeyPair::new_account();
    let (broker, file) = (broker_of(&account, -1).await, tempfile::NamedTempFile::new().unwrap());
    let clean = creds(&account);
    for text in [&clean, &format!("\u{feff}{}", clean.replace('\n', "\r\n")), clean.trim_end()] {
        std::fs::write(&file, text).unwrap();
        let path = file.path().to_str().unwrap();
        let mut node = node(&["--nats", &broker.url(), "--nats-creds", path]);
        assert_eq!(Player::on(&node).await.ask("claim|ada").await, "claimed");
        node.signal("TERM");
        assert!(node.succeeds().await);
    }
}

#[tokio::test]
async fn creds_that_cannot_serve_are_named() {
    let (plain, unknown) = (KeyPair::new_account(), KeyPair::new_account());
    let (broker, file) = (broker_of(&plain, 0).await, tempfile::NamedTempFile::new().unwrap());
    for (text, cause) in [
        (creds(&plain), "enable it in the broker's accounts"),
        (creds(&unknown), "authorization violation"),
        ("secret".into(), "cannot parse user JWT"),
    ] {
        std::fs::write(&file, text).unwrap();
        let path = file.path().to_str().unwrap();
        is_refused(&["--nats", &broker.url(), "--nats-creds", path], cause).await;
    }
}
