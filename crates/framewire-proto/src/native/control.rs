//! The frames that run a connection. They are never counted, compressed or replayed.

use super::frame::Fields;
use crate::{CloseKind, CloseReason, Violation, varint};
use std::fmt;
use std::time::Duration;

const ACK: u8 = 0x10;
const PING: u8 = 0x11;
const PONG: u8 = 0x12;
const CLOSE: u8 = 0x13;
const BYE: u8 = 0x14;
const HELLO: u8 = 0x20;
const WELCOME: u8 = 0x21;
const RESUME: u8 = 0x22;
const RESUMED: u8 = 0x23;
const RETRY: u8 = 0x24;

const MAX_REASON: usize = 1024;

/// What a client says about itself when it starts a session.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Hello {
    /// The application's version.
    pub version: String,
    /// Whatever the application authenticates by. With the version, at most 16,000 bytes.
    pub credential: Vec<u8>,
}

impl fmt::Debug for Hello {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Hello").field("version", &self.version).finish_non_exhaustive()
    }
}

/// What a client needs to resume a session.
#[derive(Clone, Copy)]
pub struct Ticket {
    /// Public: where the server keeps the session.
    pub locator: [u8; 16],
    /// Secret and random.
    pub token: [u8; 16],
}

impl fmt::Debug for Ticket {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Ticket")
            .field("locator", &hex::encode(self.locator))
            .finish_non_exhaustive()
    }
}

/// A client's request to go on with a session.
#[derive(Clone, Copy, Debug)]
pub struct Resume {
    /// Which session, and the proof.
    pub ticket: Ticket,
    pub(super) attempt: u64,
    pub(super) received: u64,
}

/// The server's settings that a client adopts.
#[derive(Clone, Copy, Debug)]
pub(super) struct Timing {
    pub heartbeat: Duration,
    pub silence: Duration,
    pub resume_window: Duration,
}

#[derive(Debug)]
pub(super) enum Control {
    Ack(u64),
    Ping(u64),
    Pong(u64),
    Close(CloseReason),
    Bye,
    Hello { window: u64, hello: Hello },
    Welcome { ticket: Ticket, window: u64, timing: Timing, address: String },
    Resume(Resume),
    Resumed { received: u64 },
    Retry { address: String },
}

impl Control {
    /// Bytes after the last field are ignored, so that a later version can add fields.
    pub fn read(type_byte: u8, payload: &[u8]) -> Result<Self, Violation> {
        let fields = &mut Fields(payload);
        let ticket = |fields: &mut Fields<'_>| -> Result<_, Violation> {
            Ok(Ticket { locator: fields.array("locator")?, token: fields.array("token")? })
        };
        let millis = |fields: &mut Fields<'_>, name, min| {
            fields.number_in(name, min, u64::MAX).map(Duration::from_millis)
        };
        Ok(match type_byte {
            ACK => Self::Ack(fields.number("count")?),
            PING => Self::Ping(fields.number("stamp")?),
            PONG => Self::Pong(fields.number("stamp")?),
            CLOSE => Self::Close(
                CloseKind::from_code(fields.number("code")?).because(fields.text("reason")?),
            ),
            BYE => Self::Bye,
            HELLO => Self::Hello {
                window: fields.number_in("window", 1, u64::MAX)?,
                hello: Hello {
                    version: fields.text("version")?,
                    credential: fields.bytes("credential")?.into(),
                },
            },
            WELCOME => Self::Welcome {
                ticket: ticket(fields)?,
                window: fields.number_in("window", 1, u64::MAX)?,
                timing: Timing {
                    heartbeat: millis(fields, "heartbeat", 1)?,
                    silence: millis(fields, "silence", 1)?,
                    resume_window: millis(fields, "resume window", 0)?,
                },
                address: fields.text("address")?,
            },
            RESUME => Self::Resume(Resume {
                ticket: ticket(fields)?,
                attempt: fields.number("attempt")?,
                received: fields.number("count")?,
            }),
            RESUMED => Self::Resumed { received: fields.number("count")? },
            RETRY => Self::Retry { address: fields.text("address")? },
            _ => return Err(Violation::UnexpectedFrame(type_byte)),
        })
    }

    pub fn write(&self, out: &mut Vec<u8>) {
        let start = out.len();
        let type_byte = self.write_payload(out);
        let payload = out.len() - start;
        out.push(type_byte);
        varint::write(payload as u64, out);
        out[start..].rotate_left(payload);
    }

    fn write_payload(&self, out: &mut Vec<u8>) -> u8 {
        let mut fields = |ticket: Option<&Ticket>, numbers: &[u64], texts: &[&[u8]], type_byte| {
            out.extend(ticket.iter().flat_map(|ticket| [ticket.locator, ticket.token]).flatten());
            numbers.iter().for_each(|number| varint::write(*number, out));
            for text in texts {
                varint::write(text.len() as u64, out);
                out.extend_from_slice(text);
            }
            type_byte
        };
        match self {
            Self::Ack(count) => fields(None, &[*count], &[], ACK),
            Self::Ping(stamp) => fields(None, &[*stamp], &[], PING),
            Self::Pong(stamp) => fields(None, &[*stamp], &[], PONG),
            Self::Close(CloseReason { kind, detail }) => {
                let text = &detail[..detail.floor_char_boundary(MAX_REASON)];
                fields(None, &[*kind as u64], &[text.as_bytes()], CLOSE)
            }
            Self::Bye => BYE,
            Self::Hello { window, hello } => {
                fields(None, &[*window], &[hello.version.as_bytes(), &hello.credential], HELLO)
            }
            Self::Welcome { ticket, window, timing, address } => {
                let [heartbeat, silence, resume] =
                    [timing.heartbeat, timing.silence, timing.resume_window]
                        .map(|span| span.as_millis().try_into().unwrap_or(u64::MAX));
                fields(
                    Some(ticket),
                    &[*window, heartbeat, silence, resume],
                    &[address.as_bytes()],
                    WELCOME,
                )
            }
            Self::Resume(resume) => {
                fields(Some(&resume.ticket), &[resume.attempt, resume.received], &[], RESUME)
            }
            Self::Resumed { received } => fields(None, &[*received], &[], RESUMED),
            Self::Retry { address } => fields(None, &[], &[address.as_bytes()], RETRY),
        }
    }
}
