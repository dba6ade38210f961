//! Metrics and the health check, over HTTP.

mod exposition;

use crate::Handle;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, Response, StatusCode, header};
use hyper_util::rt::TokioIo;
use prometheus_client::encoding::prometheus_text::CONTENT_TYPE;
use std::collections::VecDeque;
use std::io;
use std::net::SocketAddr;
use std::time::Duration;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::{AbortHandle, JoinSet};

/// For a whole exchange. It is as long as Prometheus waits by default.
const TIMEOUT: Duration = Duration::from_secs(10);
/// Past this the oldest is dropped, so that idle connections cannot lock out a health check.
const MAX_CONNECTIONS: usize = 32;
const MAX_HEAD: usize = 16 * 1024;
/// The pause after running out of descriptors.
const BACKOFF: Duration = Duration::from_millis(50);

pub(crate) struct Exporter {
    listener: TcpListener,
    pub address: SocketAddr,
}

impl Exporter {
    pub async fn bind(address: &str) -> io::Result<Self> {
        let failure = |error: io::Error| {
            let remedy = match error.kind() {
                io::ErrorKind::InvalidInput => {
                    "write a host and a port, as in 127.0.0.1:9100".into()
                }
                _ => error.to_string(),
            };
            io::Error::new(error.kind(), format!("cannot serve metrics on {address:?}: {remedy}"))
        };
        if address.contains('/') {
            return Err(failure(io::ErrorKind::InvalidInput.into()));
        }
        let listener = TcpListener::bind(address).await.map_err(failure)?;
        Ok(Self { address: listener.local_addr()?, listener })
    }

    pub async fn serve(self, handle: Handle) {
        let (mut exchanges, mut oldest_first) = (JoinSet::new(), VecDeque::<AbortHandle>::new());
        loop {
            let Ok((socket, _)) = self.listener.accept().await else {
                tokio::time::sleep(BACKOFF).await;
                continue;
            };
            while exchanges.try_join_next().is_some() {}
            oldest_first.retain(|exchange| !exchange.is_finished());
            if oldest_first.len() == MAX_CONNECTIONS {
                oldest_first.pop_front().inspect(AbortHandle::abort);
            }
            oldest_first.push_back(exchanges.spawn(exchange(socket, handle.clone())));
        }
    }
}

async fn exchange(socket: TcpStream, handle: Handle) {
    let connection = http1::Builder::new()
        .keep_alive(false)
        .half_close(true)
        .max_buf_size(MAX_HEAD)
        .serve_connection(TokioIo::new(socket), service_fn(|request| answer(request, &handle)));
    if let Ok(Err(error)) = tokio::time::timeout(TIMEOUT, connection).await {
        tracing::debug!(%error, "a request for metrics failed");
    }
}

async fn answer(
    request: Request<Incoming>,
    handle: &Handle,
) -> hyper::http::Result<Response<String>> {
    // OPTIONS is what HAProxy's health checks send by default.
    let only_reads = matches!(*request.method(), Method::GET | Method::HEAD | Method::OPTIONS);
    let (status, body) = match request.uri().path() {
        _ if !only_reads => (StatusCode::METHOD_NOT_ALLOWED, "use GET\n".into()),
        "/metrics" => {
            (StatusCode::OK, exposition::render(handle.stats().await, handle.is_draining()))
        }
        "/health" if handle.is_draining() => (StatusCode::SERVICE_UNAVAILABLE, "draining\n".into()),
        "/health" if handle.node.is_cut_off() => {
            (StatusCode::SERVICE_UNAVAILABLE, "out of the cluster\n".into())
        }
        "/health" => (StatusCode::OK, "ok\n".into()),
        _ => (StatusCode::NOT_FOUND, "try /metrics or /health\n".into()),
    };
    Response::builder()
        .status(status)
        .header(header::CONTENT_TYPE, CONTENT_TYPE)
        .header(header::ALLOW, "GET, HEAD, OPTIONS")
        .body(body)
}
