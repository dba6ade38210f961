//! The task that owns a client's socket.

use super::session::Session;
use crate::clock::Clock;
use crate::transport::{Address, Stream, Trust, or_would_block};
use framewire_proto::{CloseKind, Link, Time};
use std::io::{self, ErrorKind};
use std::pin::{Pin, pin};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Waker};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::sync::Notify;
use tokio::time::Sleep;

const READ_BUFFER: usize = 32 * 1024;
/// After this many reads the lock is let go, so that a game's frame never waits long for it.
const READS_PER_TURN: usize = 8;

pub(super) struct Shared {
    state: Mutex<State>,
    pub clock: Clock,
    /// Tells the application that the state may have changed.
    pub changed: Notify,
}

pub(super) struct State {
    pub session: Session,
    /// Nothing is waiting in the transport.
    pub is_flushed: bool,
    pub is_stopped: bool,
    driver: Option<Waker>,
}

impl State {
    pub fn wake_driver(&mut self) {
        self.driver.take().into_iter().for_each(Waker::wake);
    }
}

impl Shared {
    pub fn new(session: Session, clock: Clock) -> Arc<Self> {
        let state =
            Mutex::new(State { session, is_flushed: true, is_stopped: false, driver: None });
        Arc::new(Self { state, clock, changed: Notify::new() })
    }

    pub fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn fail(&self, cause: impl std::fmt::Display) {
        self.lock().session.cut(self.clock.now(), CloseKind::ConnectionLost.because(cause));
        self.changed.notify_waiters();
    }
}

/// Ends the session however the task ends, even if its runtime is shut down.
pub(super) struct Driver(pub Arc<Shared>);

impl Drop for Driver {
    fn drop(&mut self) {
        let mut state = self.0.lock();
        state.session.stop(self.0.clock.now());
        state.is_stopped = true;
        self.0.changed.notify_waiters();
    }
}

impl Driver {
    pub async fn run(self, first: Address, trust: Trust) {
        let shared = &*self.0;
        let timeout = shared.lock().session.limits().handshake_timeout;
        let (mut address, mut delay) = (first.clone(), std::time::Duration::ZERO);
        loop {
            let connect = async {
                if !delay.is_zero() {
                    tokio::time::sleep(delay).await;
                }
                let late = || io::Error::other(format!("no answer within {timeout:?}"));
                let stream = tokio::time::timeout(timeout, Stream::connect(&address, &trust)).await;
                stream.unwrap_or_else(|_| Err(late()))
            };
            tokio::select! {
                biased;
                result = connect => match result {
                    Ok(stream) => {
                        shared.lock().session.attach(shared.clock.now());
                        self.drive(Some(Connection::new(stream))).await;
                    }
                    Err(error) => shared.fail(format_args!("cannot connect to {address}: {error}")),
                },
                () = self.drive(None) => {}
            }
            let mut state = shared.lock();
            if state.session.endpoint().link() == Link::Gone {
                return;
            }
            let failed;
            (delay, failed) = state.session.next_attempt();
            let named =
                state.session.resume_address.as_ref().and_then(|text| text.parse::<Address>().ok());
            let is_safe =
                |named: &Address| named.scheme().is_encrypted() || !first.scheme().is_encrypted();
            // The node's own address may be out of reach, and then the first one is the way to it.
            address =
                named.filter(is_safe).filter(|_| failed % 2 == 0).unwrap_or_else(|| first.clone());
        }
    }

    /// Runs the session's timers, and its connection if given, for as long as that can go on.
    async fn drive(&self, mut connection: Option<Connection>) {
        let Shared { clock, changed, .. } = &*self.0;
        let mut timer = Timer {
            sleep: pin!(tokio::time::sleep_until(clock.instant(Time::NEVER))),
            at: Time::NEVER,
        };
        std::future::poll_fn(|cx| {
            let mut state = self.0.lock();
            let now = clock.now();
            // Reading comes first: after a long pause, waiting bytes prove that the link lives.
            connection
                .iter_mut()
                .for_each(|connection| connection.read(cx, &mut state.session, now));
            if state.session.deadline() <= now {
                state.session.handle_timeout(now);
            }
            connection.iter_mut().for_each(|connection| connection.write(cx, &mut state, now));
            timer.arm(cx, state.session.deadline(), clock);
            state.driver = Some(cx.waker().clone());
            let link = state.session.endpoint().link();
            drop(state);
            changed.notify_waiters();
            match (link, &connection) {
                (Link::Gone, _) | (Link::Detached, Some(_)) => Poll::Ready(()),
                _ => Poll::Pending,
            }
        })
        .await;
    }
}

struct Timer<'a> {
    sleep: Pin<&'a mut Sleep>,
    at: Time,
}

impl Timer<'_> {
    /// Moves the timer only to an earlier time, as waking early is harmless and cheaper.
    fn arm(&mut self, cx: &mut Context<'_>, deadline: Time, clock: &Clock) {
        if deadline < self.at || self.sleep.is_elapsed() {
            self.at = deadline;
            self.sleep.as_mut().reset(clock.instant(deadline));
        }
        if self.sleep.as_mut().poll(cx).is_ready() {
            cx.waker().wake_by_ref();
        }
    }
}

struct Connection {
    stream: Stream,
    buffer: Vec<u8>,
    can_write: bool,
}

impl Connection {
    fn new(stream: Stream) -> Self {
        // Without it, a layout that only listens would never learn that the server is gone.
        let _ = socket2::SockRef::from(stream.socket())
            .set_tcp_keepalive(&crate::transport::keepalive());
        Self { stream, buffer: vec![0; READ_BUFFER], can_write: true }
    }

    fn read(&mut self, cx: &mut Context<'_>, session: &mut Session, now: Time) {
        for _ in 0..READS_PER_TURN {
            if !session.wants_input() {
                return;
            }
            let mut buffer = ReadBuf::new(&mut self.buffer);
            let Poll::Ready(result) = Pin::new(&mut self.stream).poll_read(cx, &mut buffer) else {
                return;
            };
            session.receive(now, result.map(|()| buffer.filled()));
        }
        cx.waker().wake_by_ref();
    }

    fn write(&mut self, cx: &mut Context<'_>, state: &mut State, now: Time) {
        let (session, mut stream) = (&mut state.session, Pin::new(&mut self.stream));
        let mut write = || -> io::Result<bool> {
            while session.wants_transmit(now) {
                session.transmit(now, |slices| {
                    or_would_block(stream.as_mut().poll_write_vectored(cx, slices))
                })?;
            }
            let is_done = session.is_done_sending();
            let last = if is_done {
                stream.as_mut().poll_shutdown(cx)
            } else {
                stream.as_mut().poll_flush(cx)
            };
            or_would_block(last).map(|()| is_done)
        };
        if self.can_write {
            let result = write();
            state.is_flushed = result.is_ok();
            // After an error, the server's last words may still be waiting: reading finds the end.
            self.can_write = result
                .map_or_else(|error| error.kind() == ErrorKind::WouldBlock, |is_done| !is_done);
        }
        if !self.can_write && state.session.endpoint().saw_eof() {
            state.session.hang_up();
        }
    }
}
