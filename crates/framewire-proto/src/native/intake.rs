//! The receiving half of a native session: counts frames into the inbox and out of it.

use super::control::Control;
use super::frame::{Header, decode_message, split_message};
use super::{MAGIC, VERSION};
use crate::codec::Scratch;
use crate::{Inbox, Incoming, Limits, Stranger, Time, Violation};
use std::collections::HashMap;
use std::time::Duration;

/// An ack that no other frame takes along goes out after this many bytes, or this long.
const ACK_BYTES: u64 = 64 * 1024;
const ACK_DELAY: Duration = Duration::from_secs(1);
/// Unhandled latest-wins frames are weeded once they hold this much, or as much as all the rest.
const WEED_BYTES: usize = 64 * 1024;

/// Counts are bytes of whole frames that carry messages, latest-wins ones excepted.
#[derive(Debug)]
pub(super) struct Intake {
    pub received: u64,
    handled: u64,
    acknowledged: u64,
    pub ack_due: Time,
    pub frame_started: Time,
    latest_bytes: usize,
    weed_at: usize,
    expects_preface: bool,
}

/// A pass over newly arrived bytes, which closes the gaps that control frames leave.
pub(super) struct Scan {
    read: usize,
    kept: usize,
}

impl Scan {
    pub fn new(inbox: &Inbox) -> Self {
        Self { read: inbox.scanned, kept: inbox.scanned }
    }
}

/// What the scan stopped at.
pub(super) enum Found {
    Control(u8, Control),
    /// A message, at a time when none are being accepted. It has not been consumed.
    Message(u8),
    Nothing,
}

impl Intake {
    pub fn new() -> Self {
        Self {
            received: 0,
            handled: 0,
            acknowledged: 0,
            ack_due: Time::NEVER,
            frame_started: Time::NEVER,
            latest_bytes: 0,
            weed_at: WEED_BYTES,
            expects_preface: true,
        }
    }

    /// Forgets what belonged to the old connection.
    pub fn cut(&mut self, inbox: &mut Inbox) {
        inbox.queue.truncate(inbox.scanned);
        (self.frame_started, self.expects_preface) = (Time::NEVER, true);
        // The last ack may not have arrived.
        self.ack_due = Time::ZERO;
    }

    /// For a connection whose preface another endpoint has read.
    pub fn skip_preface(&mut self) {
        self.expects_preface = false;
    }

    /// Takes in messages up to the next control frame.
    #[inline]
    pub fn scan(
        &mut self,
        scan: &mut Scan,
        inbox: &mut Inbox,
        limits: &Limits,
        accepts_messages: bool,
    ) -> Result<Found, Violation> {
        let bytes = inbox.queue.bytes_mut();
        if self.expects_preface {
            if !read_preface(&bytes[scan.read..])? {
                return Ok(Found::Nothing);
            }
            scan.read += MAGIC.len() + 1;
            self.expects_preface = false;
        }
        let run_start = scan.read;
        let stop = self.count_messages(&mut scan.read, bytes, limits, accepts_messages);
        if scan.kept == 0 {
            // Control frames usually lead, and then nothing has to move.
            inbox.queue.advance(run_start);
            scan.read -= run_start;
            scan.kept = scan.read;
        } else {
            if scan.kept != run_start {
                bytes.copy_within(run_start..scan.read, scan.kept);
            }
            scan.kept += scan.read - run_start;
        }
        let Some(header) = stop? else { return Ok(Found::Nothing) };
        if header.carries_message() {
            return Ok(Found::Message(header.type_byte));
        }
        let payload = &inbox.queue.bytes()[scan.read..][header.payload..header.len];
        scan.read += header.len;
        self.frame_started = Time::NEVER;
        Ok(Found::Control(header.type_byte, Control::read(header.type_byte, payload)?))
    }

    #[inline]
    fn count_messages(
        &mut self,
        at: &mut usize,
        bytes: &[u8],
        limits: &Limits,
        accepts_messages: bool,
    ) -> Result<Option<Header>, Violation> {
        while let Some(header) = Header::read(&bytes[*at..], limits.max_message)? {
            let is_whole = header.len <= bytes.len() - *at;
            if !header.carries_message() {
                return Ok(is_whole.then_some(header));
            } else if !accepts_messages {
                return Ok(Some(header));
            } else if !is_whole {
                break;
            } else if header.is_latest() {
                self.latest_bytes += header.len;
            } else if self.received - self.acknowledged < limits.window as u64 {
                self.received += header.len as u64;
            } else {
                return Err(Violation::WindowExceeded(limits.window));
            }
            *at += header.len;
            self.frame_started = Time::NEVER;
        }
        Ok(None)
    }

    /// Leaves the inbox as whole messages, then the start of the next frame.
    #[inline]
    pub fn finish(
        &mut self,
        scan: Scan,
        inbox: &mut Inbox,
        limits: &Limits,
        now: Time,
    ) -> Result<(), Violation> {
        let partial = inbox.queue.len() - scan.read;
        if scan.kept != scan.read {
            inbox.queue.bytes_mut().copy_within(scan.read.., scan.kept);
            inbox.queue.truncate(scan.kept + partial);
        }
        inbox.scanned = scan.kept;
        if partial > 0 {
            self.frame_started = self.frame_started.min(now);
        }
        if self.latest_bytes > self.weed_at {
            self.weed(inbox)?;
            if self.latest_bytes > limits.backlog {
                return Err(Violation::TooManyLatest(limits.backlog));
            }
        }
        Ok(())
    }

    /// Drops latest-wins frames that a newer one has replaced.
    #[cold]
    fn weed(&mut self, inbox: &mut Inbox) -> Result<(), Violation> {
        let bytes = inbox.queue.bytes_mut();
        let (mut frames, mut newest, mut at) = (Vec::new(), HashMap::new(), 0);
        while let Some(header) = Header::of(&bytes[at..inbox.scanned]) {
            let key = if header.is_latest() {
                let Incoming { kind, frame } = split_message(header, &bytes[at..])?;
                newest.insert((frame.id, kind), at);
                Some((frame.id, kind))
            } else {
                None
            };
            frames.push((at..at + header.len, key));
            at += header.len;
        }
        let mut kept = 0;
        for (range, key) in frames {
            if key.is_some_and(|key| newest[&key] != range.start) {
                self.latest_bytes -= range.len();
            } else {
                bytes.copy_within(range.clone(), kept);
                kept += range.len();
            }
        }
        bytes.copy_within(at.., kept);
        let len = bytes.len() - (at - kept);
        inbox.queue.truncate(len);
        inbox.scanned = kept;
        self.weed_at = self.latest_bytes + kept.max(WEED_BYTES);
        Ok(())
    }

    #[inline(always)]
    pub fn next<'a>(
        &mut self,
        inbox: &'a mut Inbox,
        max_message: usize,
        scratch: &'a mut Scratch,
        now: Time,
    ) -> Result<Option<Incoming<'a>>, Violation> {
        let Some(header) = Header::of(&inbox.queue.bytes()[..inbox.scanned]) else {
            return Ok(None);
        };
        inbox.scanned -= header.len;
        if header.is_latest() {
            self.latest_bytes -= header.len;
        } else {
            self.count_handled(now, header.len);
        }
        decode_message(header, inbox.queue.advance(header.len), max_message, scratch).map(Some)
    }

    /// Counts messages that never entered the inbox.
    pub fn skip(&mut self, now: Time, len: usize) {
        self.received += len as u64;
        self.count_handled(now, len);
    }

    #[inline]
    pub fn count_handled(&mut self, now: Time, len: usize) {
        self.handled += len as u64;
        self.ack_due = self.ack_due.min(now + ACK_DELAY);
    }

    /// Drops every whole message unhandled, and lets the peer go on sending.
    pub fn discard(&mut self, inbox: &mut Inbox) {
        inbox.queue.advance(std::mem::take(&mut inbox.scanned));
        (self.handled, self.latest_bytes) = (self.received, 0);
    }

    #[inline]
    pub fn ack_is_urgent(&self, limits: &Limits) -> bool {
        let threshold = ACK_BYTES.min(limits.window.div_ceil(2) as u64);
        self.ack_due == Time::ZERO || self.handled - self.acknowledged >= threshold
    }

    #[inline]
    pub fn take_ack(&mut self) -> Option<Control> {
        let is_due = std::mem::replace(&mut self.ack_due, Time::NEVER) == Time::ZERO;
        let is_news = std::mem::replace(&mut self.acknowledged, self.handled) < self.handled;
        (is_due || is_news).then_some(Control::Ack(self.handled))
    }
}

/// Whether the whole preface has arrived.
pub(super) fn read_preface(bytes: &[u8]) -> Result<bool, Violation> {
    match bytes.split_first_chunk() {
        None | Some((&MAGIC, [])) => Ok(false),
        Some((&MAGIC, [VERSION, ..])) => Ok(true),
        Some((&MAGIC, [found, ..])) => {
            Err(Violation::WrongVersion { found: *found, ours: VERSION })
        }
        Some((magic, _)) => Err(Stranger::recognise(magic)
            .map_or_else(|| Violation::WrongMagic(hex::encode(magic)), Violation::Stranger)),
    }
}
