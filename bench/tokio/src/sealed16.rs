//! `sealed16` written by hand: each message is opened once, and sealed once for all recipients.

use crate::format::{Format, MAX_BODY, Relayed, word};
use bytes::{BufMut, Bytes, BytesMut};
use flate2::{Compress, Compression, Decompress, FlushCompress, FlushDecompress, Status};
use std::cell::RefCell;
use std::io::{self, ErrorKind::InvalidData};

const HEADER: usize = 7;
const COMPRESS_ABOVE: usize = 200;
const KEY: [u8; 22] =
    [45, 66, 38, 55, 23, 254, 9, 165, 90, 19, 41, 45, 201, 58, 55, 37, 254, 185, 165, 169, 19, 171];

/// Whole keys that are also whole vector registers.
const LONG_KEY: [u8; KEY.len() * 16] = {
    let (mut long, mut at) = ([0; _], 0);
    while at < KEY.len() * 16 {
        long[at] = KEY[at % KEY.len()];
        at += 1;
    }
    long
};

const CRC_TABLE: [u16; 256] = {
    let (mut table, mut byte) = ([0; 256], 0);
    while byte < 256 {
        let (mut crc, mut bit) = (byte as u16, 0);
        while bit < 8 {
            crc = (crc >> 1) ^ ((crc & 1) * 0xA001);
            bit += 1;
        }
        table[byte] = crc;
        byte += 1;
    }
    (table[0], table[1], table[255]) = (0x0101, 0xC1C1, 0x4141);
    table
};

thread_local! {
    static SHARED: RefCell<Sealed16> = RefCell::new(Sealed16 {
        inflater: Decompress::new(true),
        deflater: Compress::new(Compression::fast(), true),
        payload: Vec::new(),
        inflated: vec![0; MAX_BODY],
        deflated: vec![0; u16::MAX.into()],
        out: BytesMut::new(),
    });
}

/// The compressors and buffers that all connections share.
pub struct Sealed16 {
    inflater: Decompress,
    deflater: Compress,
    payload: Vec<u8>,
    inflated: Vec<u8>,
    deflated: Vec<u8>,
    out: BytesMut,
}

impl Format for Sealed16 {
    fn frame_len(bytes: &[u8]) -> io::Result<Option<usize>> {
        Ok(bytes.first_chunk().map(|rest| 2 + usize::from(u16::from_le_bytes(*rest))))
    }

    fn relay(frame: Bytes) -> io::Result<Relayed> {
        SHARED.with_borrow_mut(|shared| shared.reseal(&frame)).ok_or(InvalidData.into())
    }
}

impl Sealed16 {
    fn reseal(&mut self, frame: &[u8]) -> Option<Relayed> {
        let (&[_, _, flag, crc_low, crc_high, id_low, id_high], sealed) =
            frame.split_first_chunk::<HEADER>()?;
        (crc(sealed) == [crc_low, crc_high]).then_some(())?;
        self.payload.clear();
        self.payload.extend_from_slice(sealed);
        xor(&mut self.payload);
        let mut body = &self.payload[..];
        if flag != 0 {
            self.inflater.reset(true);
            let status =
                self.inflater.decompress(body, &mut self.inflated, FlushDecompress::Finish);
            (status.ok()? == Status::StreamEnd).then_some(())?;
            body = &self.inflated[..self.inflater.total_out() as usize];
        }

        let (room, compresses) = (word(body, 0), body.len() > COMPRESS_ABOVE);
        if compresses {
            self.deflater.reset();
            let status = self.deflater.compress(body, &mut self.deflated, FlushCompress::Finish);
            (status.ok()? == Status::StreamEnd).then_some(())?;
            body = &self.deflated[..self.deflater.total_out() as usize];
        }
        let rest = u16::try_from(HEADER - 2 + body.len()).ok()?;
        if self.out.capacity() < HEADER + body.len() {
            self.out.reserve(128 * 1024);
        }
        self.out.put_u16_le(rest);
        self.out.put_slice(&[compresses.into(), 0, 0, id_low, id_high]);
        self.out.put_slice(body);
        let (header, payload) = self.out.split_at_mut(HEADER);
        xor(payload);
        header[3..5].copy_from_slice(&crc(payload));
        let id = u16::from_le_bytes([id_low, id_high]).into();
        Some(Relayed { id, room, frame: self.out.split().freeze() })
    }
}

fn xor(bytes: &mut [u8]) {
    for chunk in bytes.chunks_mut(LONG_KEY.len()) {
        chunk.iter_mut().zip(&LONG_KEY).for_each(|(byte, key)| *byte ^= key);
    }
}

fn crc(bytes: &[u8]) -> [u8; 2] {
    let step = |crc: u16, byte: &u8| (crc >> 8) ^ CRC_TABLE[usize::from(crc as u8 ^ byte)];
    bytes.iter().fold(0xFFFF, step).to_be_bytes()
}
