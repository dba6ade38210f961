//! Strips WebSocket's framing in place, holding no more than one header or control frame.

use std::io::Cursor;
use tungstenite::protocol::frame::FrameHeader;
use tungstenite::protocol::frame::coding::{Control, Data, OpCode};

pub(super) const MAX_HEADER: usize = 14;
const MAX_CONTROL: u64 = 125;

#[derive(Default)]
pub(super) struct Deframer {
    header: [u8; MAX_HEADER],
    header_len: usize,
    frame: Option<Frame>,
    control: Vec<u8>,
    in_message: bool,
    /// The payload of the newest ping that has not been answered.
    pub ping: Option<Vec<u8>>,
    pub is_closed: bool,
    /// Why it has stopped, after the bytes that came before.
    pub flaw: Option<Box<str>>,
}

struct Frame {
    opcode: OpCode,
    left: u64,
    mask: Option<[u8; 4]>,
}

impl Deframer {
    /// Moves the messages' bytes in `bytes[at..]` to the front, and returns how many there are.
    pub fn strip(&mut self, bytes: &mut [u8], mut at: usize, expects_mask: bool) -> usize {
        let mut kept = 0;
        while !self.is_closed {
            let Some(frame) = &mut self.frame else {
                match self.read_header(&bytes[at..], expects_mask) {
                    Ok(taken) => at += taken,
                    Err(flaw) => (self.flaw, self.is_closed) = (Some(flaw.into()), true),
                }
                if self.frame.is_none() {
                    break;
                }
                continue;
            };
            let len = frame.left.min((bytes.len() - at) as u64) as usize;
            if let Some(mask) = &mut frame.mask {
                apply_mask(&mut bytes[at..at + len], *mask);
                mask.rotate_left(len % 4);
            }
            if let OpCode::Data(_) = frame.opcode {
                bytes.copy_within(at..at + len, kept);
                kept += len;
            } else {
                self.control.extend_from_slice(&bytes[at..at + len]);
            }
            at += len;
            frame.left -= len as u64;
            if frame.left > 0 {
                break;
            }
            match frame.opcode {
                OpCode::Control(Control::Ping) => {
                    self.ping = Some(std::mem::take(&mut self.control))
                }
                OpCode::Control(Control::Close) => self.is_closed = true,
                _ => self.control.clear(),
            }
            self.frame = None;
        }
        kept
    }

    /// Returns how many of `bytes` it took.
    fn read_header(&mut self, bytes: &[u8], expects_mask: bool) -> Result<usize, String> {
        let (before, added) = (self.header_len, bytes.len().min(MAX_HEADER - self.header_len));
        self.header[before..before + added].copy_from_slice(&bytes[..added]);
        self.header_len += added;
        // `parse` reads the first two bytes and the mask in one call each, which a slice honours.
        let mut cursor = Cursor::new(&self.header[..self.header_len]);
        let Some((header, left)) =
            FrameHeader::parse(&mut cursor).map_err(|error| error.to_string())?
        else {
            return Ok(added);
        };
        let flaw = match header.opcode {
            _ if header.rsv1 || header.rsv2 || header.rsv3 => {
                Some("uses an extension that was not agreed")
            }
            _ if header.mask.is_some() != expects_mask => {
                Some("must be masked by clients, and by them only")
            }
            OpCode::Control(_) if !header.is_final || left > MAX_CONTROL => {
                Some("for control must be whole and at most 125 bytes")
            }
            OpCode::Control(_) => None,
            OpCode::Data(data) => {
                let was_in_message = std::mem::replace(&mut self.in_message, !header.is_final);
                (was_in_message != (data == Data::Continue))
                    .then_some("continues a message out of turn")
            }
        };
        if let Some(flaw) = flaw {
            return Err(format!("a WebSocket frame {flaw}"));
        }
        let taken = cursor.position() as usize - before;
        (self.frame, self.header_len) =
            (Some(Frame { opcode: header.opcode, left, mask: header.mask }), 0);
        Ok(taken)
    }
}

pub(super) fn apply_mask(bytes: &mut [u8], mask: [u8; 4]) {
    let (words, rest) = bytes.as_chunks_mut();
    for word in words {
        *word = (u32::from_ne_bytes(*word) ^ u32::from_ne_bytes(mask)).to_ne_bytes();
    }
    rest.iter_mut().zip(mask).for_each(|(byte, mask)| *byte ^= mask);
}
