//! A connection in memory, which can be broken in the ways that real ones break.

use crate::mail::lock;
use std::collections::VecDeque;
use std::io::{self, ErrorKind, IoSlice, Read, Write};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

/// Small, as a phone's is, so that tests meet partial writes.
const CAPACITY: usize = 16 * 1024;

/// How a connection fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Break {
    /// Both ends get an error.
    Reset,
    /// Only the client gets an error, as when its network changes. The server is left half-open.
    ClientOnly,
    /// Only the server gets an error.
    ServerOnly,
    /// Bytes stop arriving, and neither end is told, as in a tunnel.
    Silence,
}

#[derive(Default)]
struct Lane {
    bytes: VecDeque<u8>,
    is_closed: bool,
    /// How many more bytes arrive before the connection fails, and how.
    fuse: Option<(usize, Break)>,
}

#[derive(Default)]
struct Pipe {
    /// Towards the server, then towards the client.
    lanes: [Lane; 2],
    broken: Option<Break>,
}

pub(crate) struct PipeEnd {
    pipe: Arc<Mutex<Pipe>>,
    is_server: bool,
    /// Grows whenever anything happens on any pipe of the simulation.
    activity: Arc<AtomicU64>,
}

impl PipeEnd {
    /// The client's end and the server's.
    pub(super) fn pair(activity: &Arc<AtomicU64>) -> [Self; 2] {
        let pipe = Arc::<Mutex<Pipe>>::default();
        [false, true].map(|is_server| Self {
            pipe: pipe.clone(),
            is_server,
            activity: activity.clone(),
        })
    }

    pub(super) fn fail_after(&self, lane: usize, bytes: usize, how: Break) {
        let mut pipe = lock(&self.pipe);
        pipe.lanes[lane].fuse = Some((bytes, how));
        if bytes == 0 {
            pipe.broken.get_or_insert(how);
        }
    }

    pub fn half_close(&mut self) {
        let lane = &mut lock(&self.pipe).lanes[usize::from(self.is_server)];
        if !std::mem::replace(&mut lane.is_closed, true) {
            self.activity.fetch_add(1, Relaxed);
        }
    }

    fn check(&self, pipe: &Pipe) -> io::Result<()> {
        match (pipe.broken, self.is_server) {
            (None, _) => Ok(()),
            (Some(Break::Reset), _)
            | (Some(Break::ClientOnly), false)
            | (Some(Break::ServerOnly), true) => Err(ErrorKind::ConnectionReset.into()),
            _ => Err(ErrorKind::WouldBlock.into()),
        }
    }

    fn moved(&self, len: usize) -> io::Result<usize> {
        self.activity.fetch_add(len as u64, Relaxed);
        if len == 0 { Err(ErrorKind::WouldBlock.into()) } else { Ok(len) }
    }
}

impl Drop for PipeEnd {
    fn drop(&mut self) {
        self.half_close();
    }
}

impl Read for PipeEnd {
    fn read(&mut self, buf: &mut [u8]) -> io::Result<usize> {
        let pipe = &mut *lock(&self.pipe);
        self.check(pipe)?;
        let lane = &mut pipe.lanes[usize::from(!self.is_server)];
        if lane.bytes.is_empty() && lane.is_closed {
            return Ok(0);
        }
        let allowed = lane.fuse.map_or(buf.len(), |(left, _)| left.min(buf.len()));
        let len = lane.bytes.read(&mut buf[..allowed])?;
        if let Some((left, how)) = &mut lane.fuse {
            *left -= len;
            pipe.broken = (*left == 0).then_some(*how);
        }
        self.moved(len)
    }
}

impl Write for PipeEnd {
    fn write(&mut self, buf: &[u8]) -> io::Result<usize> {
        self.write_vectored(&[IoSlice::new(buf)])
    }

    fn write_vectored(&mut self, bufs: &[IoSlice<'_>]) -> io::Result<usize> {
        let pipe = &mut *lock(&self.pipe);
        self.check(pipe)?;
        let lane = &mut pipe.lanes[usize::from(self.is_server)].bytes;
        let before = lane.len();
        bufs.iter().for_each(|buf| lane.extend(&buf[..buf.len().min(CAPACITY - lane.len())]));
        self.moved(lane.len() - before)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
