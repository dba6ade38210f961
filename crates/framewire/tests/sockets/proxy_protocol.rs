//! The PROXY protocol. The addresses in its headers are only text: nothing connects to them.

use crate::rig::*;
use std::net::Ipv6Addr;

const V1: &[u8] = b"PROXY TCP4 192.0.2.1 192.0.2.9 5000 7000\r\n";

fn v2(command: u8, family: u8, rest: &[u8]) -> Vec<u8> {
    [b"\r\n\r\n\0\r\nQUIT\n", &[command, family][..], &(rest.len() as u16).to_be_bytes(), rest]
        .concat()
}

async fn behind_a_proxy(setup: Setup) -> Rig {
    setup.start_with(|server| server.proxy_protocol(true)).await
}

#[tokio::test]
async fn each_header_may_split_at_any_byte() {
    let ports = [5000u16.to_be_bytes(), 7000u16.to_be_bytes()].concat();
    let ipv4 = [&[192, 0, 2, 1, 192, 0, 2, 9][..], &ports].concat();
    let ip = "2001:db8::1".parse::<Ipv6Addr>().unwrap().octets();
    let headers = [
        (V1.to_vec(), Some("192.0.2.1:5000")),
        (b"PROXY TCP6 2001:db8::1 2001:db8::9 5000 7000\r\n".into(), Some("[2001:db8::1]:5000")),
        (b"PROXY UNKNOWN\r\n".into(), None),
        (v2(0x21, 0x11, &ipv4), Some("192.0.2.1:5000")),
        (v2(0x21, 0x11, &[&ipv4[..], b"\x04\x00\x02ab"].concat()), Some("192.0.2.1:5000")),
        (v2(0x21, 0x21, &[&ip[..], &ip, &ports].concat()), Some("[2001:db8::1]:5000")),
        (v2(0x20, 0x00, &[]), None),
    ];
    let rig = behind_a_proxy(Setup::new(3, LAYOUT)).await;
    for (header, source) in headers {
        let bytes = [header, frame(WHO, b"")].concat();
        for at in 0..bytes.len() {
            let mut peer = rig.raw().await;
            peer.write_apart(&bytes[..at]).await;
            peer.write(&bytes[at..]).await;
            let expected = source.map_or(peer.peer.to_string(), String::from);
            assert_eq!(String::from_utf8(peer.take().await.1).unwrap(), expected, "at {at}");
        }
    }
}

#[tokio::test]
async fn the_header_comes_before_tls_and_websocket() {
    let rig = behind_a_proxy(Setup::new(3, "native").on(&schemes())).await;
    for address in rig.running.addresses() {
        let balancer = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let client = rig.builder().start(address.with_port(balancer.local_addr().unwrap().port()));
        let (mut near, _) = soon(balancer.accept()).await.unwrap();
        let mut far = Raw::connect(address).await;
        far.write(V1).await;
        tokio::spawn(
            async move { tokio::io::copy_bidirectional(&mut near, &mut far.socket).await },
        );
        client.put(WHO, b"").await;
        assert_eq!(client.take().await.body, b"192.0.2.1:5000");
    }
}

#[tokio::test]
async fn a_missing_or_malformed_header_is_refused_with_no_session() {
    let rig = behind_a_proxy(Setup::new(1, LAYOUT)).await;
    for (bytes, words) in [
        (frame(ECHO, b""), "does not start with a PROXY header"),
        (b"PROXY TCP4 nonsense\r\n".into(), "malformed PROXY header"),
        ([&V1[..11], &[b'1'; 100]].concat(), "does not end within 107 bytes"),
        (v2(0x31, 0x11, &[0; 12]), "malformed PROXY header"),
        (v2(0x21, 0x11, &[0; 4]), "malformed PROXY header"),
    ] {
        let mut peer = rig.raw().await;
        peer.write(&bytes).await;
        assert_eq!(peer.expect_drop(words).await, b"");
    }
    assert_eq!(rig.stop().await, []);
}
