//! Messages in a row that have one id, and so one handler.

use crate::Cx;
use framewire_proto::Run;

#[derive(Default)]
pub(crate) struct Batch<'a> {
    /// With none, nothing follows the first message.
    run: Option<Run<'a>>,
    /// The messages after the first, and the bytes of their bodies.
    pub(super) count: usize,
    pub(super) bytes: usize,
}

impl<'a> Batch<'a> {
    /// What follows the message that `run` has just given.
    pub(super) fn new(run: Run<'a>) -> Self {
        Self { run: Some(run), count: 0, bytes: 0 }
    }

    pub(super) fn taken(&self) -> usize {
        self.run.as_ref().map_or(0, Run::taken)
    }

    #[inline(always)]
    pub fn next_body(&mut self, cx: &Cx) -> Option<&'a [u8]> {
        let run = self.run.as_mut()?;
        if cx.core.borrow().run_allowance == 0 {
            return None;
        }
        let body = run.take_same()?;
        (self.count, self.bytes) = (self.count + 1, self.bytes + body.len());
        Some(body)
    }
}
