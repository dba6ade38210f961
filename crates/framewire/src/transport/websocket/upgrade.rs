//! The HTTP exchange that opens a WebSocket.

use crate::transport::Address;
use crate::transport::layer::invalid;
use framewire_proto::Stranger;
use std::io;
use tungstenite::client::IntoClientRequest;
use tungstenite::handshake::{client, derive_accept_key, server};

/// Browsers send cookies along; common web servers allow about this much.
const MAX_HEAD: usize = 16 * 1024;
const MAX_HEADERS: usize = 124;
const SUBPROTOCOL: &str = "Sec-WebSocket-Protocol";

pub(super) struct Upgrade {
    head: Vec<u8>,
    role: Role,
}

enum Role {
    Client { expected_accept: String },
    Server { origins: Vec<String>, is_loopback: bool },
}

impl Upgrade {
    /// Also returns the request to send.
    pub fn client(address: &Address) -> io::Result<(Self, Vec<u8>)> {
        let request = address.to_string().into_client_request().and_then(client::generate_request);
        let (request, key) = request.map_err(io::Error::other)?;
        let role = Role::Client { expected_accept: derive_accept_key(key.as_bytes()) };
        Ok((Self { head: Vec::new(), role }, request))
    }

    pub fn server(address: &Address, origins: &[String]) -> Self {
        let role = Role::Server { origins: origins.into(), is_loopback: address.is_loopback() };
        Self { head: Vec::new(), role }
    }

    /// Once the head is whole, returns how many of `bytes` belonged to it.
    /// A server's answer, be it a refusal, goes to `out`.
    pub fn receive(&mut self, bytes: &[u8], out: &mut Vec<u8>) -> io::Result<Option<usize>> {
        let before = self.head.len();
        self.head.extend_from_slice(&bytes[..bytes.len().min(MAX_HEAD - before)]);
        // Parsing starts over each time, so it waits for something that could be the end.
        let may_be_whole = self.head[before.saturating_sub(2)..]
            .windows(2)
            .any(|w| matches!(w, b"\n\r" | b"\n\n"));
        let result = match &self.role {
            _ if before >= 4 && !may_be_whole => Ok(None),
            Role::Client { expected_accept } => check_response(&self.head, expected_accept),
            Role::Server { origins, is_loopback } => answer(&self.head, origins, *is_loopback, out),
        };
        match result? {
            None if self.head.len() == MAX_HEAD => Err(invalid(format!(
                "the WebSocket handshake passes the limit of {MAX_HEAD} bytes"
            ))),
            len => Ok(len.map(|len| len.saturating_sub(before))),
        }
    }
}

fn whole(parsed: httparse::Result<usize>, head: &[u8]) -> io::Result<Option<usize>> {
    match (parsed, Stranger::recognise(head)) {
        (Ok(httparse::Status::Complete(len)), _) => Ok(Some(len)),
        (Ok(httparse::Status::Partial), _) => Ok(None),
        (Err(_), _) if head.len() < 4 => Ok(None),
        (Err(error), None | Some(Stranger::Http)) => {
            Err(invalid(format!("the peer does not speak WebSocket: {error}")))
        }
        (Err(_), Some(stranger)) => {
            Err(invalid(format!("expected WebSocket, but the peer speaks {stranger}")))
        }
    }
}

fn header<'a>(headers: &[httparse::Header<'a>], name: &str) -> Option<&'a [u8]> {
    headers.iter().find(|header| header.name.eq_ignore_ascii_case(name)).map(|header| header.value)
}

/// The items of a header that holds a list, and may be repeated.
fn list<'a>(headers: &[httparse::Header<'a>], name: &str) -> impl Iterator<Item = &'a [u8]> {
    let named = headers.iter().filter(move |header| header.name.eq_ignore_ascii_case(name));
    let items = named.flat_map(|header| header.value.split(|byte| *byte == b','));
    items.map(<[u8]>::trim_ascii).filter(|item| !item.is_empty())
}

fn check_response(head: &[u8], expected_accept: &str) -> io::Result<Option<usize>> {
    let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
    let mut response = httparse::Response::new(&mut headers);
    let Some(len) = whole(response.parse(head), head)? else { return Ok(None) };
    if let Some(code) = response.code.filter(|code| *code != 101) {
        return Err(invalid(format!("the server refused the WebSocket with HTTP {code}")));
    }
    let items = |name| list(response.headers, name);
    let has = |name, wanted: &[u8]| items(name).any(|item| item.eq_ignore_ascii_case(wanted));
    let accept = header(response.headers, "Sec-WebSocket-Accept");
    // RFC 6455, section 4.1. This client offers no extension and no subprotocol.
    let checks = [
        ("Upgrade", has("Upgrade", b"websocket")),
        ("Connection", has("Connection", b"upgrade")),
        ("Sec-WebSocket-Accept", accept == Some(expected_accept.as_bytes())),
        ("Sec-WebSocket-Extensions", items("Sec-WebSocket-Extensions").next().is_none()),
        (SUBPROTOCOL, items(SUBPROTOCOL).next().is_none()),
    ];
    match checks.iter().find(|(_, holds)| !holds) {
        Some((name, _)) => Err(invalid(format!("the server's {name} header is missing or wrong"))),
        None => Ok(Some(len)),
    }
}

fn answer(
    head: &[u8],
    origins: &[String],
    is_loopback: bool,
    out: &mut Vec<u8>,
) -> io::Result<Option<usize>> {
    let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
    let mut parsed = httparse::Request::new(&mut headers);
    let Some(len) = whole(parsed.parse(head), head)? else { return Ok(None) };
    let mut refuse = |status: &str, cause: String| {
        let fields = "Connection: close\r\nSec-WebSocket-Version: 13\r\nContent-Length: 0";
        out.extend_from_slice(format!("HTTP/1.1 {status}\r\n{fields}\r\n\r\n").as_bytes());
        Err(invalid(cause))
    };
    let origin = header(parsed.headers, "origin").map(String::from_utf8_lossy);
    if let Some(origin) = origin.filter(|origin| !allows(origins, is_loopback, origin)) {
        return refuse(
            "403 Forbidden",
            format!("the origin {origin:?} is not among the allowed origins"),
        );
    }
    let request = server::Request::builder().method(parsed.method.unwrap_or_default());
    let request = parsed.headers.iter().fold(request, |request, h| request.header(h.name, h.value));
    match request.body(()).map_err(Into::into).and_then(|request| server::create_response(&request))
    {
        Ok(mut response) => {
            // Browsers hang up unless one is chosen, and Emscripten's sockets always offer one.
            if let Some(offer) = list(parsed.headers, SUBPROTOCOL).next() {
                response.headers_mut().insert(SUBPROTOCOL, offer.try_into().map_err(invalid)?);
            }
            server::write_response(out, &response).map(|()| Some(len)).map_err(invalid)
        }
        Err(error) => {
            refuse("400 Bad Request", format!("an HTTP request that is not a WebSocket: {error}"))
        }
    }
}

fn allows(origins: &[String], is_loopback: bool, origin: &str) -> bool {
    if origins.is_empty() {
        // An origin has the shape of a WebSocket address: http becomes ws, and https wss.
        let address = origin.strip_prefix("http").and_then(|rest| format!("ws{rest}").parse().ok());
        return !is_loopback || address.as_ref().is_some_and(Address::is_loopback);
    }
    origins
        .iter()
        .any(|allowed| allowed == "*" || allowed.trim_end_matches('/').eq_ignore_ascii_case(origin))
}
