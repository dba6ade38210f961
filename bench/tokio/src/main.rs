//! Baseline relay: one task, one `Framed` and one mpsc outbox per connection.
//!
//! It takes the arguments of `framewire serve`. Each pair of a wire and a transport is compiled
//! apart, so that none pays for another.

mod format;
mod sealed16;
mod session;
mod websocket;

use anyhow::{Context, Result, bail};
use clap::Parser;
use format::{Format, Id32Len32};
use sealed16::Sealed16;
use session::{Rooms, serve};
use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::ring;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};

/// The kernel lowers it to its own maximum.
const BACKLOG: u32 = 65_535;

#[derive(Parser)]
struct Args {
    /// tcp://, tls:// or ws://, then an IPv4 address and a port
    #[arg(long)]
    listen: String,
    #[arg(long, value_parser = ["id32-len32", "sealed16"])]
    wire: String,
    #[arg(long = "threads", value_parser = ["1"])]
    _threads: Option<String>,
    #[arg(long)]
    cert: Option<PathBuf>,
    #[arg(long)]
    key: Option<PathBuf>,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let args = Args::parse();
    match args.wire.as_str() {
        "sealed16" => listen::<Sealed16>(&args).await,
        _ => listen::<Id32Len32>(&args).await,
    }
}

async fn listen<F: Format>(args: &Args) -> Result<()> {
    let (scheme, address) = args.listen.split_once("://").context("--listen needs a scheme")?;
    let socket = TcpSocket::new_v4()?;
    socket.bind(address.parse()?)?;
    let listener = socket.listen(BACKLOG)?;
    println!("listening on {scheme}://{}", listener.local_addr()?);
    match scheme {
        "tcp" => accept(listener, serve::<F, _>).await,
        "ws" => {
            accept(listener, |tcp, rooms| upgraded::<F, _>(websocket::accept(tcp), rooms)).await
        }
        "tls" => {
            let tls = tls_acceptor(args)?;
            accept(listener, |tcp, rooms| upgraded::<F, _>(tls.accept(tcp), rooms)).await
        }
        _ => bail!("the scheme must be tcp, tls or ws"),
    }
}

async fn accept<T>(listener: TcpListener, task: impl Fn(TcpStream, Rooms) -> T) -> Result<()>
where
    T: Future<Output = io::Result<()>> + Send + 'static,
{
    let rooms = Rooms::default();
    loop {
        let (stream, _) = listener.accept().await?;
        stream.set_nodelay(true)?;
        tokio::spawn(task(stream, rooms.clone()));
    }
}

async fn upgraded<F: Format, S: AsyncRead + AsyncWrite + Unpin>(
    handshake: impl Future<Output = io::Result<S>>,
    rooms: Rooms,
) -> io::Result<()> {
    serve::<F, S>(handshake.await?, rooms).await
}

#[allow(deprecated, reason = "the same provider as framewire's, so that ciphers are not compared")]
fn tls_acceptor(args: &Args) -> Result<TlsAcceptor> {
    let files = args.cert.as_ref().zip(args.key.as_ref());
    let (cert, key) = files.context("tls:// needs --cert and --key")?;
    let chain = CertificateDer::pem_file_iter(cert)?.collect::<Result<_, _>>()?;
    let key = PrivateKeyDer::from_pem_file(key)?;
    let mut provider = ring::default_provider();
    // With P-384 too, rustls would insist on it, and connects would be five times slower.
    provider.kx_groups = vec![ring::kx_group::X25519, ring::kx_group::SECP256R1];
    let config = ServerConfig::builder_with_provider(provider.into());
    let config = config.with_safe_default_protocol_versions()?.with_no_client_auth();
    Ok(Arc::new(config.with_single_cert(chain, key)?).into())
}
