//! XOR with a repeating key.

#[derive(Clone, Debug)]
pub(crate) struct Xor {
    /// The key, repeated until it is long enough for the loop to be vectorised.
    run: Vec<u8>,
}

impl Xor {
    pub fn new(key: &[u8]) -> Self {
        let repeats = if key.len() < 256 { 32 * 32usize.div_ceil(key.len()) } else { 1 };
        Self { run: key.repeat(repeats) }
    }

    pub fn apply(&self, payload: &mut [u8]) {
        for chunk in payload.chunks_mut(self.run.len()) {
            chunk.iter_mut().zip(&self.run).for_each(|(byte, key)| *byte ^= key);
        }
    }
}
