//! Bodies that say who sent them and when, and whose every byte can be checked.

use anyhow::{Context, Result, ensure};
use framewire::proto::body::Encoding;
use framewire::proto::{Codec, Frame, Id, Kind, Wire};

/// The length of a stamp, and so of the shortest body.
pub const STAMP: usize = 8;
/// Each half of a stamp is four characters of six bits.
pub const STAMP_MASK: u32 = (1 << 24) - 1;
/// The 64 characters from here hold none of the usual delimiters and pads.
const FIRST_CHARACTER: u8 = b'0';
/// Fillers start at this many places, so that one message cannot pass for its neighbour.
const OFFSETS: usize = 1024;

/// What follows the stamp.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Content {
    /// Bytes that do not compress (characters, on a wire for text)
    Random,
    /// Words from a short list
    Compressible,
}

/// The start of a body. The relay takes the characters of `who` as the name of a room.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp {
    pub who: u32,
    pub number: u32,
}

impl Stamp {
    const ZERO: u64 = u64::from_le_bytes([FIRST_CHARACTER; STAMP]);

    /// Checks that this is the message that is `due`.
    #[inline]
    pub fn expect(self, due: Self) -> Result<()> {
        let (Self { who, number }, due_number) = (self, due.number);
        ensure!(
            who == due.who,
            "a message from connection {who} arrived, which was meant for others"
        );
        ensure!(
            number == due_number,
            "message {number} of connection {who} arrived in place of {due_number}"
        );
        Ok(())
    }

    #[inline]
    fn to_bytes(self) -> [u8; STAMP] {
        let halves = u64::from(self.who & STAMP_MASK) | u64::from(self.number & STAMP_MASK) << 32;
        let pairs = halves & 0x0000_0fff_0000_0fff | (halves & 0x00ff_f000_00ff_f000) << 4;
        let digits = pairs & 0x003f_003f_003f_003f | (pairs & 0x0fc0_0fc0_0fc0_0fc0) << 2;
        (digits + Self::ZERO).to_le_bytes()
    }

    #[inline]
    fn from_bytes(bytes: [u8; STAMP]) -> Option<Self> {
        let digits = u64::from_le_bytes(bytes).wrapping_sub(Self::ZERO);
        let pairs = digits & 0x003f_003f_003f_003f | (digits & 0x3f00_3f00_3f00_3f00) >> 2;
        let halves = pairs & 0x0000_0fff_0000_0fff | (pairs & 0x0fff_0000_0fff_0000) >> 4;
        let stamp = Self { who: halves as u32, number: (halves >> 32) as u32 };
        (digits & 0xc0c0_c0c0_c0c0_c0c0 == 0).then_some(stamp)
    }
}

/// Writes and checks bodies of one size.
pub struct Bodies {
    size: usize,
    filler: Vec<u8>,
    body: Vec<u8>,
}

impl Bodies {
    pub fn new(wire: &Wire, size: usize, content: Content) -> Self {
        let needs_text = wire.layout().is_some_and(|layout| {
            let spec = layout.spec();
            spec.delimiter.is_some() || spec.fixed.is_some() || wire.encoding() == Encoding::Text
        });
        let mut random = fastrand::Rng::with_seed(1);
        let len = size + OFFSETS;
        let filler = match content {
            Content::Random if needs_text => {
                (0..len).map(|_| FIRST_CHARACTER + random.u8(..64)).collect()
            }
            Content::Random => (0..len).map(|_| random.u8(..)).collect(),
            Content::Compressible => {
                let words = ["player", "position", "health", "score", "team", "x=", "y=", "100"];
                let endless = std::iter::repeat_with(|| words[random.usize(..words.len())]);
                endless.flat_map(str::bytes).take(len).collect()
            }
        };
        Self { size, filler, body: Vec::new() }
    }

    /// Explains why the wire cannot carry these bodies, if it cannot.
    pub fn check_fit(&mut self, codec: &mut Codec) -> Result<()> {
        let (size, id) = (self.size, i32::from(codec.wire().has_id()));
        let frame = Frame::new(id, self.write(Stamp { who: 0, number: 0 }));
        let encoded = codec.encode(Kind::Message, &frame, &mut Vec::new());
        encoded.map(drop).with_context(|| format!("this wire cannot carry a --size of {size}"))
    }

    #[inline]
    pub fn write(&mut self, stamp: Stamp) -> &[u8] {
        self.body.clear();
        self.body.extend_from_slice(&stamp.to_bytes());
        self.body.extend_from_slice(&self.filler[self.filler_range(stamp)]);
        &self.body
    }

    /// Like [`Self::read`], for a frame that must have this `id`.
    #[inline]
    pub fn read_frame(&self, id: Id, frame: Frame<'_>) -> Result<Stamp> {
        ensure!(frame.id == id, "a message arrived with id {} in place of {id}", frame.id);
        self.read(frame.body)
    }

    /// The stamp of `body`, if all of it is as it was written.
    #[inline]
    pub fn read(&self, body: &[u8]) -> Result<Stamp> {
        let (len, size) = (body.len(), self.size);
        ensure!(len == size, "a body of {size} bytes arrived with {len}");
        body.split_first_chunk()
            .and_then(|(stamp, filler)| {
                Stamp::from_bytes(*stamp)
                    .filter(|stamp| *filler == self.filler[self.filler_range(*stamp)])
            })
            .context("a body arrived with its content changed")
    }

    #[inline]
    fn filler_range(&self, stamp: Stamp) -> std::ops::Range<usize> {
        let start = stamp.who.wrapping_mul(61).wrapping_add(stamp.number) as usize % OFFSETS;
        start..start + self.size - STAMP
    }
}
