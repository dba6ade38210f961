//! WebSocket as a byte stream: one binary message for each write.

mod deframer;
mod upgrade;

use super::Address;
use super::layer::{Layer, Stack, invalid};
use deframer::{Deframer, MAX_HEADER, apply_mask};
use smallvec::SmallVec;
use std::io::{self, ErrorKind, IoSlice, Read, Write};
use tungstenite::protocol::frame::FrameHeader;
use tungstenite::protocol::frame::coding::{Control, Data, OpCode};
use upgrade::Upgrade;

/// Bounds what a stalled connection holds a copy of, and is well within every client's limit.
const MAX_MESSAGE: usize = 128 * 1024;
/// Pings and empty frames in one burst. They cost the caller no budget, so they could hold it for ever.
const MAX_WITHOUT_PAYLOAD: usize = 256 * 1024;
const NORMAL_CLOSURE: [u8; 2] = 1000u16.to_be_bytes();
const PROTOCOL_ERROR: [u8; 2] = 1002u16.to_be_bytes();

pub(super) struct WebSocket {
    upgrade: Option<Box<Upgrade>>,
    deframer: Deframer,
    /// Bytes that have been accepted and not yet handed down.
    pending: Vec<u8>,
    is_server: bool,
    is_finished: bool,
}

impl WebSocket {
    pub fn client(address: &Address) -> io::Result<Self> {
        let (upgrade, request) = Upgrade::client(address)?;
        Ok(Self::new(upgrade, request, false))
    }

    pub fn server(address: &Address, origins: &[String]) -> Self {
        Self::new(Upgrade::server(address, origins), Vec::new(), true)
    }

    fn new(upgrade: Upgrade, pending: Vec<u8>, is_server: bool) -> Self {
        let upgrade = Some(upgrade.into());
        Self { upgrade, deframer: Deframer::default(), pending, is_server, is_finished: false }
    }

    fn queue(&mut self, opcode: OpCode, parts: &[IoSlice<'_>]) {
        let mask = (!self.is_server).then(|| getrandom::u32().unwrap_or_default().to_ne_bytes());
        let len = parts.iter().map(|part| part.len()).sum::<usize>();
        self.pending.reserve(MAX_HEADER + len);
        write_header(opcode, mask, len, &mut self.pending);
        let start = self.pending.len();
        parts.iter().for_each(|part| self.pending.extend_from_slice(part));
        mask.into_iter().for_each(|mask| apply_mask(&mut self.pending[start..], mask));
    }
}

fn write_header(opcode: OpCode, mask: Option<[u8; 4]>, len: usize, out: &mut impl Write) {
    let header = FrameHeader { opcode, mask, ..FrameHeader::default() };
    header.format(len as u64, out).expect("there is room for any header");
}

impl Layer for WebSocket {
    fn is_ready(&self) -> bool {
        self.upgrade.is_none()
    }

    fn read(&mut self, below: &mut Stack<'_>, buf: &mut [u8]) -> io::Result<usize> {
        let mut without_payload = 0;
        while !self.deframer.is_closed {
            if without_payload > MAX_WITHOUT_PAYLOAD {
                return Err(invalid(format!(
                    "a flood of WebSocket frames with no message passed {MAX_WITHOUT_PAYLOAD} bytes"
                )));
            }
            let (len, mut start) = (below.read(buf)?, 0);
            without_payload += len;
            if len == 0 {
                break;
            }
            if let Some(upgrade) = &mut self.upgrade {
                match upgrade.receive(&buf[..len], &mut self.pending) {
                    Ok(None) => continue,
                    Ok(Some(taken)) => (self.upgrade, start) = (None, taken),
                    Err(error) => {
                        // The refusal is a courtesy; the error that matters is the first.
                        let _ = self.flush(below).and_then(|()| below.flush());
                        return Err(error);
                    }
                }
            }
            match self.deframer.strip(&mut buf[..len], start, self.is_server) {
                0 => {}
                kept => return Ok(kept),
            }
        }
        self.deframer.flaw.as_ref().map_or(Ok(0), |flaw| Err(invalid(flaw)))
    }

    fn write(&mut self, below: &mut Stack<'_>, bufs: &[IoSlice<'_>]) -> io::Result<usize> {
        self.flush(below)?;
        if !self.is_ready() {
            return Err(ErrorKind::WouldBlock.into());
        }
        let mut header = [0; MAX_HEADER];
        let mut parts = SmallVec::<[IoSlice<'_>; 8]>::from_slice(&[IoSlice::new(&[])]);
        let mut len = 0;
        for buf in bufs {
            let part = &buf[..buf.len().min(MAX_MESSAGE - len)];
            parts.push(IoSlice::new(part));
            len += part.len();
        }
        if !self.is_server {
            self.queue(OpCode::Data(Data::Binary), &parts);
            return Ok(len);
        }
        let mut room = &mut header[..];
        write_header(OpCode::Data(Data::Binary), None, len, &mut room);
        let header_len = MAX_HEADER - room.len();
        parts[0] = IoSlice::new(&header[..header_len]);
        let written = below.write_vectored(&parts)?;
        let mut rest = &mut parts[..];
        IoSlice::advance_slices(&mut rest, written);
        rest.iter().for_each(|part| self.pending.extend_from_slice(part));
        Ok(len)
    }

    fn flush(&mut self, below: &mut Stack<'_>) -> io::Result<()> {
        loop {
            while !self.pending.is_empty() {
                match below.write(&self.pending)? {
                    0 => return Err(ErrorKind::WriteZero.into()),
                    all if all == self.pending.len() => self.pending = Vec::new(),
                    written => drop(self.pending.drain(..written)),
                }
            }
            match self.deframer.ping.take().filter(|_| !self.is_finished) {
                Some(ping) => self.queue(OpCode::Control(Control::Pong), &[IoSlice::new(&ping)]),
                None => return Ok(()),
            }
        }
    }

    fn finish(&mut self) {
        if self.is_ready() && !std::mem::replace(&mut self.is_finished, true) {
            let status = if self.deframer.flaw.is_some() { PROTOCOL_ERROR } else { NORMAL_CLOSURE };
            self.queue(OpCode::Control(Control::Close), &[IoSlice::new(&status)]);
        }
    }
}
