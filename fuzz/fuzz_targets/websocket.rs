//! The WebSocket layer in either role, over a socket in memory.

#![no_main]

use arbitrary::Arbitrary;
use framewire::transport::{Acceptor, Address, Transport, Trust};
use std::collections::VecDeque;
use std::io::{self, ErrorKind, IoSlice, Read, Write};
use tungstenite::protocol::frame::FrameHeader;
use tungstenite::protocol::frame::coding::{Control, Data, OpCode};

#[derive(Arbitrary, Debug)]
struct Input<'a> {
    is_server: bool,
    chunk: u8,
    scenario: Scenario<'a>,
}

#[derive(Arbitrary, Debug)]
enum Scenario<'a> {
    /// Any bytes, in place of the handshake or after it: splitting them changes nothing.
    Bytes { is_open: bool, bytes: &'a [u8] },
    /// Valid frames, fragmented and with pings between them: the payloads come out joined.
    Frames(Vec<Fragment<'a>>),
    /// Writes to a socket that takes little at a time: the other end reads all of them.
    Writes(Vec<Vec<&'a [u8]>>),
}

#[derive(Arbitrary, Debug)]
struct Fragment<'a> {
    is_ping: bool,
    is_final: bool,
    mask: [u8; 4],
    payload: &'a [u8],
}

/// Moves at most `chunk` bytes a call, and blocks on every other write.
struct Socket {
    input: VecDeque<u8>,
    output: Vec<u8>,
    chunk: usize,
    blocks: bool,
}

impl Read for Socket {
    fn read(&mut self, buf: &mut [u8]) -> io::Result<usize> {
        let len = buf.len().min(self.chunk);
        if self.input.is_empty() {
            return Err(ErrorKind::WouldBlock.into());
        }
        self.input.read(&mut buf[..len])
    }
}

impl Write for Socket {
    fn write(&mut self, buf: &[u8]) -> io::Result<usize> {
        self.blocks = !self.blocks;
        if self.blocks {
            return Err(ErrorKind::WouldBlock.into());
        }
        self.output.write(&buf[..buf.len().min(self.chunk)])
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct End {
    transport: Transport,
    socket: Socket,
}

impl End {
    /// The end under test, and its peer.
    fn pair(is_server: bool, is_open: bool, chunk: usize) -> [Self; 2] {
        let address: Address = "ws://127.0.0.1:7000".parse().unwrap();
        let client = Transport::client(&address, &Trust::default());
        let server = Transport::server(&address, &Acceptor::default());
        let [mut client, mut server] = [client, server].map(|transport| Self {
            transport: transport.unwrap(),
            socket: Socket { input: VecDeque::new(), output: Vec::new(), chunk, blocks: false },
        });
        if is_open {
            server.read(&client.flush());
            client.read(&server.flush());
            assert!(client.transport.is_ready() && server.transport.is_ready());
        }
        if is_server { [server, client] } else { [client, server] }
    }

    /// What came out, and how it stopped: `None` is the end of the stream.
    fn read(&mut self, bytes: &[u8]) -> (Vec<u8>, Option<ErrorKind>) {
        self.socket.input.extend(bytes);
        let (mut payload, mut buf) = (Vec::new(), [0; 4096]);
        loop {
            match self.transport.read(&mut self.socket, &mut buf) {
                Ok(0) => return (payload, None),
                Ok(len) => payload.extend(&buf[..len]),
                Err(error) => return (payload, Some(error.kind())),
            }
        }
    }

    fn write(&mut self, parts: &[&[u8]]) {
        let mut slices: Vec<_> = parts.iter().map(|part| IoSlice::new(part)).collect();
        let mut rest = &mut slices[..];
        while !rest.is_empty() {
            match self.transport.write(&mut self.socket, rest) {
                Ok(len) => IoSlice::advance_slices(&mut rest, len),
                Err(error) => assert_eq!(error.kind(), ErrorKind::WouldBlock),
            }
        }
    }

    fn flush(&mut self) -> Vec<u8> {
        while let Err(error) = self.transport.flush(&mut self.socket) {
            assert_eq!(error.kind(), ErrorKind::WouldBlock);
        }
        std::mem::take(&mut self.socket.output)
    }
}

/// The bytes of the fragments, and their payloads.
fn frame(fragments: &[Fragment<'_>], is_masked: bool) -> (Vec<u8>, Vec<u8>) {
    let (mut bytes, mut payloads, mut starts_message) = (Vec::new(), Vec::new(), true);
    for &Fragment { is_ping, is_final, mask, mut payload } in fragments {
        let mut header = FrameHeader { mask: is_masked.then_some(mask), ..FrameHeader::default() };
        if is_ping {
            header.opcode = OpCode::Control(Control::Ping);
            payload = &payload[..payload.len().min(125)];
        } else {
            header.opcode =
                OpCode::Data(if starts_message { Data::Binary } else { Data::Continue });
            (header.is_final, starts_message) = (is_final, is_final);
            payloads.extend(payload);
        }
        header.format(payload.len() as u64, &mut bytes).unwrap();
        let key = header.mask.unwrap_or_default().into_iter().cycle();
        bytes.extend(payload.iter().zip(key).map(|(byte, key)| byte ^ key));
    }
    (bytes, payloads)
}

libfuzzer_sys::fuzz_target!(|input: Input<'_>| {
    const WAITING: Option<ErrorKind> = Some(ErrorKind::WouldBlock);
    let pair = |is_open, chunk| End::pair(input.is_server, is_open, chunk);
    let chunk = usize::from(input.chunk) + 1;
    match input.scenario {
        Scenario::Bytes { is_open, bytes } => {
            let [whole, split] =
                [usize::MAX, chunk].map(|chunk| pair(is_open, chunk)[0].read(bytes));
            // A read that meets a bad frame fails whole, and a bad handshake may be refused early.
            let has_failed = [whole.1, split.1].contains(&Some(ErrorKind::InvalidData));
            match has_failed {
                true => assert!(whole.0.iter().zip(&split.0).all(|(a, b)| a == b)),
                false => assert_eq!(whole, split),
            }
            assert!(!is_open || whole.1 == split.1, "splitting changed the verdict");
        }
        Scenario::Frames(fragments) => {
            let ([mut end, mut peer], (bytes, payloads)) =
                (pair(true, chunk), frame(&fragments, input.is_server));
            assert_eq!(end.read(&bytes), (payloads, WAITING));
            let pongs = end.flush();
            assert_eq!(!pongs.is_empty(), fragments.iter().any(|fragment| fragment.is_ping));
            assert_eq!(peer.read(&pongs), (Vec::new(), WAITING));
        }
        Scenario::Writes(writes) => {
            let [mut end, mut peer] = pair(true, chunk);
            writes.iter().for_each(|parts| end.write(parts));
            assert_eq!(peer.read(&end.flush()), (writes.concat().concat(), WAITING));
        }
    }
});
