//! How a node is known to the others.

use std::fmt;

/// One node for the length of one lease. It names the lease's key and the subject of its mail.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Member {
    pub node: u32,
    /// Counts the node's attempts to join, so that nothing from an earlier lease is mistaken.
    pub epoch: u32,
    /// A digest of what nodes must agree on.
    pub terms: u64,
}

impl Member {
    pub const LEN: usize = 16;

    pub fn to_bytes(self) -> [u8; Self::LEN] {
        let (node, epoch) = (u128::from(self.node), u128::from(self.epoch));
        (node << 96 | epoch << 64 | u128::from(self.terms)).to_be_bytes()
    }

    pub fn from_bytes(bytes: [u8; Self::LEN]) -> Self {
        let bits = u128::from_be_bytes(bytes);
        Self { node: (bits >> 96) as u32, epoch: (bits >> 64) as u32, terms: bits as u64 }
    }

    pub fn key(self) -> String {
        hex::encode(self.to_bytes())
    }

    pub fn from_key(key: &str) -> Option<Self> {
        hex::FromHex::from_hex(key).ok().map(Self::from_bytes)
    }
}

impl fmt::Display for Member {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:08x}", self.node)
    }
}

/// Makes any text, of any length, safe in a key.
pub(crate) fn digest(text: &str) -> [u8; 32] {
    let digest = ring::digest::digest(&ring::digest::SHA256, text.as_bytes());
    std::array::from_fn(|index| digest.as_ref()[index])
}
