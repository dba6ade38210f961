//! The shape of every native frame, and the frames that carry messages.

use crate::codec::Scratch;
use crate::transform::Container;
use crate::{Frame, Id, Incoming, Kind, SendError, Violation, varint};

pub(super) const MESSAGE: u8 = 0x01;
const REQUEST: u8 = 0x02;
const RESPONSE: u8 = 0x03;
const REJECTED: u8 = 0x04;
const FAILED: u8 = 0x05;
pub(super) const LATEST: u8 = 0x06;
const DEFLATED: u8 = 0x80;

/// Room for a signed web token as the credential.
pub(super) const MAX_CONTROL: usize = 16 * 1024;

#[derive(Clone, Copy)]
pub(super) struct Header {
    pub type_byte: u8,
    /// Where the payload starts.
    pub payload: usize,
    /// The size of the whole frame.
    pub len: usize,
}

impl Header {
    /// Reads the type and length; the payload may not have arrived.
    #[inline(always)]
    pub fn read(bytes: &[u8], max_message: usize) -> Result<Option<Self>, Violation> {
        let Some((&type_byte, rest)) = bytes.split_first() else { return Ok(None) };
        let Some((length, size)) = varint::read(rest, varint::SHORT, "length")? else {
            return Ok(None);
        };
        let header = Self { type_byte, payload: 1 + size, len: 0 };
        let max = match header.carries_message() {
            true => max_message.saturating_add(varint::SHORT + varint::LONG),
            false => MAX_CONTROL,
        } as u64;
        if length > max {
            return Err(Violation::LengthTooLong { length, max });
        }
        Ok(Some(Self { len: header.payload.saturating_add(length as usize), ..header }))
    }

    /// The header of a frame that is known to be whole.
    #[inline(always)]
    pub fn of(frame: &[u8]) -> Option<Self> {
        Self::read(frame, usize::MAX).ok().flatten().filter(|header| header.len <= frame.len())
    }

    #[inline(always)]
    pub fn carries_message(&self) -> bool {
        (MESSAGE..=LATEST).contains(&(self.type_byte & !DEFLATED))
    }

    #[inline(always)]
    pub fn is_latest(&self) -> bool {
        self.type_byte & !DEFLATED == LATEST
    }
}

#[inline(always)]
pub(crate) fn check_id(id: Id) -> Result<u32, SendError> {
    if id.sub != 0 {
        return Err(SendError::NoField { id, field: "sub_id" });
    }
    let max = u32::MAX.into();
    u32::try_from(id.main).map_err(|_| SendError::OutOfRange {
        field: "id",
        value: id.main.into(),
        min: 0,
        max,
    })
}

/// The header of a plain message, as a little-endian number, and its size; unless that passes 4 bytes.
#[inline(always)]
pub(crate) fn small_header(frame: &Frame<'_>) -> Option<(u128, usize)> {
    let (Id { main: id, sub: 0 }, len @ ..0x7e) = (frame.id, frame.body.len()) else { return None };
    let (bytes, size) = match id {
        0..0x80 => ([MESSAGE, len as u8 + 1, id as u8, 0], 3),
        0x80..0x4000 => ([MESSAGE, len as u8 + 2, id as u8 | 0x80, (id >> 7) as u8], 4),
        _ => return None,
    };
    Some((u32::from_le_bytes(bytes).into(), size))
}

pub(crate) fn encode_message(
    kind: Kind,
    frame: &Frame<'_>,
    deflated: Option<&[u8]>,
    out: &mut Vec<u8>,
) -> Result<(), SendError> {
    let id = u64::from(check_id(frame.id)?);
    let (type_byte, tag) = match kind {
        Kind::Message | Kind::Heartbeat => (MESSAGE, None),
        Kind::Request(number) => (REQUEST, Some(number)),
        Kind::Response(number) => (RESPONSE, Some(number)),
        Kind::Rejected(number) => (REJECTED, Some(number)),
        Kind::Failed(number) => (FAILED, Some(number)),
        Kind::Latest(key) => (LATEST, Some(key)),
    };
    let body = deflated.unwrap_or(frame.body);
    let length = varint::size(id) + tag.map_or(0, varint::size) + body.len();
    out.reserve(length + 1 + varint::SHORT);
    out.push(if deflated.is_some() { type_byte | DEFLATED } else { type_byte });
    varint::write(length as u64, out);
    varint::write(id, out);
    if let Some(tag) = tag {
        varint::write(tag, out);
    }
    out.extend_from_slice(body);
    Ok(())
}

/// Reads the fields of a payload in order.
pub(super) struct Fields<'a>(pub &'a [u8]);

impl<'a> Fields<'a> {
    #[inline(always)]
    pub fn number(&mut self, field: &'static str) -> Result<u64, Violation> {
        let read = varint::read(self.0, varint::LONG, field)?;
        let (value, size) = read.ok_or(Violation::FrameTooShort { field })?;
        self.0 = &self.0[size..];
        Ok(value)
    }

    #[inline(always)]
    pub fn number_in(&mut self, field: &'static str, min: u64, max: u64) -> Result<u64, Violation> {
        match self.number(field)? {
            found if found < min || found > max => {
                Err(Violation::Impossible { field, found, min, max })
            }
            found => Ok(found),
        }
    }

    pub fn array<const N: usize>(&mut self, field: &'static str) -> Result<[u8; N], Violation> {
        let (array, rest) = self.0.split_first_chunk().ok_or(Violation::FrameTooShort { field })?;
        self.0 = rest;
        Ok(*array)
    }

    pub fn bytes(&mut self, field: &'static str) -> Result<&'a [u8], Violation> {
        let len = usize::try_from(self.number(field)?).unwrap_or(usize::MAX);
        self.0.split_off(..len).ok_or(Violation::FrameTooShort { field })
    }

    pub fn text(&mut self, field: &'static str) -> Result<String, Violation> {
        Ok(String::from_utf8_lossy(self.bytes(field)?).into_owned())
    }
}

/// The id, body offset and size of the first of some whole frames, if it is a plain message.
#[inline(always)]
pub(crate) fn measure_plain(frames: &[u8], max_message: usize) -> Option<(Id, usize, usize)> {
    let header = Header::of(frames).filter(|header| header.type_byte == MESSAGE)?;
    let (id, size) =
        varint::read(&frames[header.payload..header.len], varint::SHORT, "id").ok()??;
    let body = header.payload + size;
    (header.len - body <= max_message).then_some((u32::try_from(id).ok()?.into(), body, header.len))
}

/// Reads a message frame, but leaves its body as it travelled.
#[inline(always)]
pub(super) fn split_message(header: Header, frame: &[u8]) -> Result<Incoming<'_>, Violation> {
    let mut fields = Fields(&frame[header.payload..header.len]);
    let id = fields.number_in("id", 0, u32::MAX.into())? as u32;
    let kind = match header.type_byte & !DEFLATED {
        MESSAGE => Kind::Message,
        REQUEST => Kind::Request(fields.number("request")?),
        RESPONSE => Kind::Response(fields.number("request")?),
        REJECTED => Kind::Rejected(fields.number("request")?),
        FAILED => Kind::Failed(fields.number("request")?),
        _ => Kind::Latest(fields.number("key")?),
    };
    Ok(Incoming { kind, frame: Frame::new(id, fields.0) })
}

#[inline(always)]
pub(super) fn decode_message<'a>(
    header: Header,
    frame: &'a [u8],
    max: usize,
    scratch: &'a mut Scratch,
) -> Result<Incoming<'a>, Violation> {
    let mut incoming = split_message(header, frame)?;
    let body = incoming.frame.body;
    if body.len() > max {
        return Err(Violation::BodyTooLong { len: body.len(), max });
    }
    if header.type_byte & DEFLATED != 0 {
        scratch.zip.inflate(Container::Deflate, body, &mut scratch.payload, max)?;
        incoming.frame.body = &scratch.payload;
    }
    Ok(incoming)
}
