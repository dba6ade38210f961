//! Decides whether a body travels compressed.

use crate::codec::Scratch;
use crate::transform::Container;

/// Enough bytes to tell text or game state from data that is already compressed or encrypted.
const SAMPLE: usize = 256;
/// 256 random bytes have about 162 distinct values, and fewer than 140 less than once in 100,000.
const RANDOM_DISTINCT: usize = 140;
/// Bodies that look random can still repeat themselves, so some are tried anyway.
const MAX_SKIPS: u32 = 256;
/// Of those, this much is tried first: twice as far as DEFLATE looks back.
const TRIAL: usize = 64 * 1024;

#[derive(Debug, Default)]
pub(crate) struct Compressor {
    skips_left: u32,
    backoff: u32,
}

impl Compressor {
    /// The body as raw DEFLATE, if that is smaller.
    pub fn shrink<'a>(&mut self, body: &[u8], scratch: &'a mut Scratch) -> Option<&'a [u8]> {
        let looks_random = looks_random(body);
        if looks_random && self.skips_left > 0 {
            self.skips_left -= 1;
            return None;
        }
        let mut shrinks = |bytes: &[u8]| {
            scratch.zip.compress(Container::Deflate, bytes, &mut scratch.payload);
            scratch.payload.len() < bytes.len()
        };
        let needs_trial = looks_random && body.len() > TRIAL;
        let smaller = (!needs_trial || shrinks(&body[..TRIAL])) && shrinks(body);
        if looks_random {
            self.backoff = if smaller { 0 } else { (self.backoff * 2 + 1).min(MAX_SKIPS) };
            self.skips_left = self.backoff;
        }
        smaller.then_some(&scratch.payload)
    }
}

fn looks_random(body: &[u8]) -> bool {
    let mut seen = [false; 256];
    let step = (body.len() / SAMPLE).max(1);
    body.iter().step_by(step).take(SAMPLE).for_each(|byte| seen[usize::from(*byte)] = true);
    seen.iter().filter(|seen| **seen).count() >= RANDOM_DISTINCT
}
