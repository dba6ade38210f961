//! The connection to NATS, and the two buckets there.

use crate::lease::LEASE;
use crate::member::Member;
use crate::{Nats, mistake};
use async_nats::connection::State;
use async_nats::jetstream::context::{CreateStreamError, CreateStreamErrorKind};
use async_nats::jetstream::kv::Store;
use async_nats::jetstream::stream::{Config, DiscardPolicy, LastRawMessageErrorKind};
use async_nats::jetstream::{self, Context, ErrorCode};
use async_nats::{Client, ConnectOptions, Event, ServerAddr};
use bytes::Bytes;
use futures_util::TryStreamExt;
use percent_encoding::percent_decode_str;
use std::fmt::Display;
use std::io;
use std::time::Duration;

/// Short enough for several attempts at a renewal before the lease ends.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(2);
const MAX_REPLICAS: usize = 5;
/// The pause before asking the broker again.
pub(crate) const RETRY: Duration = Duration::from_millis(200);

#[derive(Clone)]
pub(crate) struct Broker {
    pub client: Client,
    jetstream: Context,
    name: String,
    replicas: usize,
}

impl Broker {
    pub async fn connect(nats: &Nats) -> io::Result<Self> {
        let (name, is_plain) =
            (&nats.name, |c: char| c.is_ascii_alphanumeric() || "-_".contains(c));
        if !(1..=64).contains(&name.len()) || !name.chars().all(is_plain) {
            let rule = "use up to 64 letters, digits, hyphens and underscores";
            return Err(mistake(format!("{name:?} cannot name a cluster: {rule}")));
        }
        if !(1..=MAX_REPLICAS).contains(&nats.replicas) {
            return Err(mistake(format!("NATS keeps from 1 to {MAX_REPLICAS} replicas")));
        }
        let urls = nats.urls.split(',').map(|url| url.trim().parse());
        let urls: Vec<ServerAddr> = urls
            .collect::<io::Result<_>>()
            .map_err(|error| mistake(format!("the broker's URL is wrong: {error}")))?;
        let hosts: Vec<_> =
            urls.iter().map(|url| format!("{}:{}", url.host(), url.port())).collect();
        // Without a default, async-nats panics on TLS once another crate turns on a second provider.
        #[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds anywhere")]
        let _already_chosen =
            async_nats::rustls::crypto::ring::default_provider().install_default();
        let client = options(nats, &urls[0])?.connect(urls).await.map_err(|error| {
            io::Error::other(format!("cannot connect to NATS at {}: {error}", hosts.join(", ")))
        })?;
        let mut jetstream = jetstream::new(client.clone());
        jetstream.set_timeout(REQUEST_TIMEOUT);
        Ok(Self { client, jetstream, name: name.clone(), replicas: nats.replicas })
    }

    pub fn subject(&self, member: Member) -> String {
        format!("{}.mail.{}", self.name, member.key())
    }

    pub async fn leases(&self) -> io::Result<Store> {
        self.bucket("leases", LEASE).await
    }

    pub async fn names(&self) -> io::Result<Store> {
        self.bucket("names", Duration::ZERO).await
    }

    async fn bucket(&self, purpose: &str, max_age: Duration) -> io::Result<Store> {
        let bucket = format!("{}-{purpose}", self.name);
        if self.client.connection_state() != State::Connected {
            return Err(io::Error::other("the broker cannot be reached"));
        }
        // A bucket is this stream. `create_key_value` would ask for figures that NATS 2.9 lacks.
        let config = Config {
            name: format!("KV_{bucket}"),
            subjects: vec![format!("$KV.{bucket}.>")],
            max_messages_per_subject: 1,
            max_age,
            num_replicas: self.replicas,
            discard: DiscardPolicy::New,
            allow_rollup: true,
            ..Config::default()
        };
        let cannot_open = |error: &dyn Display| format!("cannot open the bucket {bucket}: {error}");
        if let Err(error) = self.jetstream.get_or_create_stream(config).await {
            return Err(match remedy(&error) {
                Some(remedy) => mistake(format!("{}; {remedy}", cannot_open(&error))),
                None => io::Error::other(cannot_open(&error)),
            });
        }
        let store = self.jetstream.get_key_value(&bucket).await;
        let store = store.map_err(|error| io::Error::other(cannot_open(&error)))?;
        match store.stream.cached_info().config.max_age {
            found if found == max_age => Ok(store),
            found => Err(mistake(format!(
                "the bucket {bucket} has a TTL of {found:?}, and must have {max_age:?}"
            ))),
        }
    }
}

/// Other refusals may pass: two nodes race to create a bucket, or the brokers have no leader yet.
fn remedy(error: &CreateStreamError) -> Option<&'static str> {
    let code = match error.kind() {
        CreateStreamErrorKind::JetStreamUnavailable => ErrorCode::JETSTREAM_NOT_ENABLED,
        CreateStreamErrorKind::JetStream(error) => error.error_code(),
        _ => return None,
    };
    match code {
        ErrorCode::JETSTREAM_NOT_ENABLED => {
            Some("does the broker run JetStream (nats-server -js)?")
        }
        ErrorCode::JETSTREAM_NOT_ENABLED_FOR_ACCOUNT => Some("enable it in the broker's accounts"),
        ErrorCode::STREAM_REPLICAS_NOT_SUPPORTED => Some("a single broker keeps one replica"),
        _ => None,
    }
}

fn options(nats: &Nats, url: &ServerAddr) -> io::Result<ConnectOptions> {
    let mut options = ConnectOptions::new()
        .name("framewire")
        .request_timeout(Some(REQUEST_TIMEOUT))
        // Leaves a silent broker for another while the lease still has time to run.
        .ping_interval(Duration::from_millis(1500))
        .connection_timeout(REQUEST_TIMEOUT)
        .reconnect_delay_callback(|attempts| if attempts > 1 { RETRY } else { Duration::ZERO })
        .require_tls(nats.trust.is_some() || nats.identity.is_some())
        .event_callback(|event| async move {
            match event {
                Event::Disconnected => tracing::warn!("lost the connection to the broker"),
                Event::ServerError(error) => tracing::warn!(%error, "the broker reports an error"),
                event => tracing::debug!(%event, "news of the broker"),
            }
        });
    let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    options = match (url.username().map(decode), url.password().map(decode)) {
        (Some(user), Some(password)) => options.user_and_password(user, password),
        (Some(token), None) => options.token(token),
        (None, _) => options,
    };
    if let Some(file) = &nats.credentials {
        // The parser wants a line end that a pasted secret often lacks.
        let login =
            std::fs::read_to_string(file).and_then(|text| options.credentials(&(text + "\n")));
        options = login.map_err(|error| {
            io::Error::new(error.kind(), format!("cannot use {}: {error}", file.display()))
        })?;
    }
    options = nats.trust.clone().into_iter().fold(options, ConnectOptions::add_root_certificates);
    if let Some((certificate, key)) = nats.identity.clone() {
        options = options.add_client_certificate(certificate, key);
    }
    Ok(options)
}

/// A key's revision and value: 0 if it has none, and empty if it has been deleted.
///
/// This asks the bucket's leader, whereas `Store::entry` may get an old answer from a replica.
pub(crate) async fn read(store: &Store, key: &str) -> io::Result<(u64, Bytes)> {
    match store.stream.get_last_raw_message_by_subject(&format!("{}{key}", store.prefix)).await {
        Ok(message) => Ok((message.sequence, message.payload)),
        Err(error) if error.kind() == LastRawMessageErrorKind::NoMessageFound => {
            Ok((0, Bytes::new()))
        }
        Err(error) => Err(io::Error::other(error)),
    }
}

/// Every key that has an entry, be it an empty one.
pub(crate) async fn keys(store: &Store) -> io::Result<Vec<String>> {
    let subjects = store.stream.info_with_subjects(">").await.map_err(io::Error::other)?;
    let keys = subjects.try_filter_map(|(subject, _)| {
        std::future::ready(Ok(subject.strip_prefix(&store.prefix).map(String::from)))
    });
    keys.try_collect().await.map_err(io::Error::other)
}
