//! The ways in which a system asks a process to stop.

use std::io;
use std::task::{Context, Poll};

pub(super) struct Signal {
    /// The system ends the process within seconds, so matches cannot be waited for.
    pub is_urgent: bool,
}

#[cfg(unix)]
pub(super) fn listen() -> io::Result<impl FnMut(&mut Context<'_>) -> Poll<Signal>> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut signals = [signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?];
    Ok(move |cx: &mut Context<'_>| {
        let has_come = signals.iter_mut().any(|signal| signal.poll_recv(cx).is_ready());
        if has_come { Poll::Ready(Signal { is_urgent: false }) } else { Poll::Pending }
    })
}

#[cfg(windows)]
pub(super) fn listen() -> io::Result<impl FnMut(&mut Context<'_>) -> Poll<Signal>> {
    use tokio::signal::windows::{ctrl_break, ctrl_c, ctrl_close, ctrl_shutdown};
    let (mut interrupt, mut brk) = (ctrl_c()?, ctrl_break()?);
    let (mut close, mut shutdown) = (ctrl_close()?, ctrl_shutdown()?);
    Ok(move |cx: &mut Context<'_>| {
        let is_urgent = close.poll_recv(cx).is_ready() || shutdown.poll_recv(cx).is_ready();
        let has_come =
            is_urgent || interrupt.poll_recv(cx).is_ready() || brk.poll_recv(cx).is_ready();
        if has_come { Poll::Ready(Signal { is_urgent }) } else { Poll::Pending }
    })
}
