//! Framing, and the plain format.

use bytes::{Bytes, BytesMut};
use std::io;
use std::marker::PhantomData;
use tokio_util::codec::{Decoder, Encoder};

pub const MAX_BODY: usize = 1 << 20;

pub trait Format: Send + 'static {
    /// The length of the frame at the start of `bytes`, once its header is there.
    fn frame_len(bytes: &[u8]) -> io::Result<Option<usize>>;

    /// Reads a whole frame as a handler would have to, and frames its message for sending.
    fn relay(frame: Bytes) -> io::Result<Relayed>;
}

pub struct Relayed {
    pub id: u32,
    /// The first four bytes of the body.
    pub room: Option<u32>,
    pub frame: Bytes,
}

pub fn word(bytes: &[u8], at: usize) -> Option<u32> {
    Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?))
}

/// Its frames are forwarded as they are.
pub struct Id32Len32;

impl Id32Len32 {
    const HEADER: usize = 8;
}

impl Format for Id32Len32 {
    fn frame_len(bytes: &[u8]) -> io::Result<Option<usize>> {
        match word(bytes, 4).map(|body| body as usize) {
            Some(body) if body > MAX_BODY => Err(io::ErrorKind::InvalidData.into()),
            body => Ok(body.map(|body| Self::HEADER + body)),
        }
    }

    #[inline(always)]
    fn relay(frame: Bytes) -> io::Result<Relayed> {
        let id = word(&frame, 0).ok_or(io::ErrorKind::InvalidData)?;
        Ok(Relayed { id, room: word(&frame, Self::HEADER), frame })
    }
}

/// Yields whole frames, header included.
pub struct Codec<F>(pub PhantomData<F>);

impl<F: Format> Decoder for Codec<F> {
    type Item = Bytes;
    type Error = io::Error;

    fn decode(&mut self, src: &mut BytesMut) -> io::Result<Option<Bytes>> {
        let whole = F::frame_len(src)?.filter(|len| src.len() >= *len);
        Ok(whole.map(|len| src.split_to(len).freeze()))
    }
}

impl<F> Encoder<Bytes> for Codec<F> {
    type Error = io::Error;

    fn encode(&mut self, frame: Bytes, dst: &mut BytesMut) -> io::Result<()> {
        dst.extend_from_slice(&frame);
        Ok(())
    }
}
