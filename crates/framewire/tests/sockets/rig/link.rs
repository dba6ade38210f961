//! A network between a client and the server, which a test can slow down and cut.

use framewire::transport::Address;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicIsize, AtomicUsize};
use std::time::Duration;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;
use tokio::net::tcp::{ReadHalf, WriteHalf};
use tokio::task::JoinSet;

pub struct Link {
    pub address: Address,
    state: Arc<State>,
    _task: JoinSet<()>,
}

struct State {
    /// Bytes that may pass, in both directions together, before a cut.
    fuse: AtomicIsize,
    cuts: AtomicUsize,
    is_down: AtomicBool,
}

impl Link {
    pub async fn to(server: &Address) -> Self {
        Self::new(server, Duration::ZERO).await
    }

    /// It rests for `pause` after each 16 KiB, at most, that it passes on to the client.
    pub async fn new(server: &Address, pause: Duration) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = server.with_port(listener.local_addr().unwrap().port());
        let state =
            Arc::new(State { fuse: isize::MAX.into(), cuts: 0.into(), is_down: false.into() });
        let (mut task, server, shared) = (JoinSet::new(), server.clone(), state.clone());
        task.spawn(async move {
            loop {
                let (mut near, _) = listener.accept().await.unwrap();
                if shared.is_down.load(SeqCst) {
                    continue;
                }
                let mut far = super::Raw::connect(&server).await.socket;
                near.set_nodelay(true).unwrap();
                let ((near_in, near_out), (far_in, far_out)) = (near.split(), far.split());
                let up = pump(near_in, far_out, &shared, Duration::ZERO);
                if tokio::try_join!(up, pump(far_in, near_out, &shared, pause)).is_err() {
                    // Each end sees resets as well as plain ends.
                    let reset = if shared.cuts.load(SeqCst) % 2 == 0 { &near } else { &far };
                    let _ = socket2::SockRef::from(reset).set_linger(Some(Duration::ZERO));
                }
            }
        });
        Self { address, state, _task: task }
    }

    pub fn cut_after(&self, bytes: isize) {
        self.state.fuse.store(bytes, SeqCst);
    }

    /// Cuts at the next byte, and for good.
    pub fn go_down(&self) {
        self.state.is_down.store(true, SeqCst);
        self.cut_after(0);
    }

    pub fn cuts(&self) -> usize {
        self.state.cuts.load(SeqCst)
    }
}

async fn pump(
    mut from: ReadHalf<'_>,
    mut to: WriteHalf<'_>,
    state: &State,
    pause: Duration,
) -> std::io::Result<()> {
    let mut buffer = vec![0; 16 * 1024];
    loop {
        let len = from.read(&mut buffer).await?;
        if len == 0 {
            return to.shutdown().await;
        }
        let allowed = state.fuse.fetch_sub(len as isize, SeqCst).max(0) as usize;
        to.write_all(&buffer[..len.min(allowed)]).await?;
        if allowed < len {
            state.fuse.store(isize::MAX, SeqCst);
            state.cuts.fetch_add(1, SeqCst);
            return Err(std::io::ErrorKind::ConnectionAborted.into());
        } else if !pause.is_zero() {
            tokio::time::sleep(pause).await;
        }
    }
}
