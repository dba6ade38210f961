//! Builds the servers, the load generator and a certificate.

use crate::{Options, repository};
use anyhow::{Context, Result, ensure};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

const NETTY_JARS: [&str; 8] = [
    "buffer",
    "codec",
    "common",
    "handler",
    "resolver",
    "transport",
    "transport-native-epoll",
    "transport-native-unix-common",
];

pub struct Programs {
    pub framewire: PathBuf,
    pub tokio: PathBuf,
    pub netty_classpath: String,
    pub cert: PathBuf,
    pub key: PathBuf,
}

impl Programs {
    pub fn build(options: &Options) -> Result<Self> {
        let (root, bench) = (repository(), repository().join("bench"));
        if options.built.is_none() {
            cargo_build(root, "framewire-cli")?;
            cargo_build(&bench, "peer-tokio")?;
        }
        let work = bench.join("target/compare");
        fs::create_dir_all(&work)?;
        let jars = NETTY_JARS.map(|jar| format!(":/usr/share/java/netty-{jar}.jar")).concat();
        let netty_classpath = format!("{}{jars}", work.display());
        if options.netty {
            let mut javac = Command::new("javac");
            javac.args(["-cp", &netty_classpath, "-d"]).arg(&work);
            finish(javac.arg(bench.join("netty/Peer.java")))?;
        }
        let (cert, key) = (work.join("cert.pem"), work.join("key.pem"));
        // The curve that docs/deploying.md uses; rcgen's default is P-384, which is slower to sign with.
        let pair = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)?;
        let params = rcgen::CertificateParams::new(["127.0.0.1".into()])?;
        fs::write(&cert, params.self_signed(&pair)?.pem())?;
        fs::write(&key, pair.serialize_pem())?;
        let built = Path::new("target").join(options.built.as_deref().unwrap_or("release"));
        let framewire = root.join(&built).join("framewire");
        let tokio = bench.join(&built).join("peer-tokio");
        for program in [&framewire, &tokio] {
            ensure!(program.exists(), "{} has not been built", program.display());
        }
        Ok(Self { framewire, tokio, netty_classpath, cert, key })
    }
}

fn cargo_build(workspace: &Path, package: &str) -> Result<()> {
    let args = ["build", "--release", "--target-dir", "target", "--package", package];
    finish(Command::new(env!("CARGO")).current_dir(workspace).args(args))
}

fn finish(command: &mut Command) -> Result<()> {
    let status = command.status().with_context(|| format!("cannot run {command:?}"))?;
    ensure!(status.success(), "{command:?} failed");
    Ok(())
}
