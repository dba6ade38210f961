//! DEFLATE in its three containers, with state that is reused between messages.

use crate::Violation;
use flate2::{Compress, Compression, Decompress, FlushCompress, FlushDecompress, Status};

const WINDOW_BITS: u8 = 15;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Container {
    Deflate,
    Zlib,
    Gzip,
}

impl Container {
    fn name(self) -> &'static str {
        ["deflate", "zlib", "gzip"][self as usize]
    }
}

/// Each state takes hundreds of kilobytes, so it is made on first use.
#[derive(Debug, Default)]
pub(crate) struct Zip {
    compressors: [Option<Compress>; 3],
    inflaters: [Option<Decompress>; 3],
}

impl Zip {
    /// Replaces `out` with `input`, compressed.
    pub fn compress(&mut self, container: Container, input: &[u8], out: &mut Vec<u8>) {
        let state = self.compressors[container as usize].get_or_insert_with(|| match container {
            Container::Gzip => Compress::new_gzip(Compression::fast(), WINDOW_BITS),
            _ => Compress::new(Compression::fast(), container == Container::Zlib),
        });
        state.reset();
        out.clear();
        loop {
            let (taken, written) = (state.total_in() as usize, state.total_out() as usize);
            out.resize(written + (input.len() - taken) / 2 + 256, 0);
            let status =
                state.compress(&input[taken..], &mut out[written..], FlushCompress::Finish);
            if status.expect("a compressor accepts any bytes") == Status::StreamEnd {
                return out.truncate(state.total_out() as usize);
            }
        }
    }

    /// Replaces `out` with `input`, inflated. Memory grows with the output, to `max` at most.
    pub fn inflate(
        &mut self,
        container: Container,
        input: &[u8],
        out: &mut Vec<u8>,
        max: usize,
    ) -> Result<(), Violation> {
        out.clear();
        if input.is_empty() {
            // .NET's compressing streams write nothing at all for an empty body.
            return Ok(());
        }
        let corrupt = |cause: String| Violation::Corrupt { format: container.name(), cause };
        let slot = &mut self.inflaters[container as usize];
        let state = if container == Container::Gzip {
            // `reset` cannot ask for a gzip header.
            slot.insert(Decompress::new_gzip(WINDOW_BITS))
        } else {
            let state = slot.get_or_insert_with(|| Decompress::new(false));
            state.reset(container == Container::Zlib);
            state
        };
        loop {
            let (taken, written) = (state.total_in() as usize, state.total_out() as usize);
            let room = (written * 2).max(input.len() * 4).max(1024);
            out.resize(room.min(max.saturating_add(1)), 0);
            let status = state
                .decompress(&input[taken..], &mut out[written..], FlushDecompress::None)
                .map_err(|error| corrupt(error.to_string()))?;
            let (left, written) =
                (input.len() - state.total_in() as usize, state.total_out() as usize);
            if written > max {
                return Err(Violation::InflatesTooFar { max });
            } else if status == Status::StreamEnd && left > 0 {
                return Err(corrupt(format!("{left} bytes follow the end of the stream")));
            } else if status == Status::StreamEnd {
                out.truncate(written);
                return Ok(());
            } else if written < out.len() {
                return Err(corrupt("the stream is cut short".into()));
            }
        }
    }
}
