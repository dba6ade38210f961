//! The relatives of `sealed16`, against frames that are put together here.

use crate::peer::{Message, Peer, noise, unhex};
use std::io::{Read, Write};

const KEY: [u8; 5] = [45, 66, 38, 55, 23];
const LENGTH: &str = r#"{ field = "length", size = 2, counts = "rest" }"#;
const FLAG: &str = r#"{ field = "compressed", size = 1 }"#;
const CRC_FIELD: &str = r#"{ field = "checksum", size = 2 }"#;
const ID: &str = r#"{ field = "id", size = 2 }"#;
const ZLIB: &str = r#"{ kind = "zlib", above = 200 }"#;
const XOR: &str = r#"{ kind = "xor", key = [45, 66, 38, 55, 23] }"#;
const CRC: &str = r#"{ kind = "checksum", algorithm = "crc16-modbus", swap_bytes = true }"#;

fn xor(bytes: &[u8]) -> Vec<u8> {
    bytes.iter().zip(KEY.iter().cycle()).map(|(byte, key)| byte ^ key).collect()
}

/// CRC-16/MODBUS a bit at a time, with its bytes swapped.
fn crc(bytes: &[u8]) -> [u8; 2] {
    let step = |crc: u16, _| (crc >> 1) ^ ((crc & 1) * 0xa001);
    bytes.iter().fold(0xffff, |crc, byte| (0..8).fold(crc ^ u16::from(*byte), step)).to_be_bytes()
}

fn zlib(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = libflate::zlib::Encoder::new(Vec::new()).unwrap();
    encoder.write_all(bytes).unwrap();
    encoder.finish().into_result().unwrap()
}

fn framed(parts: &[&[u8]]) -> Vec<u8> {
    let rest = parts.concat();
    [&(rest.len() as u16).to_le_bytes(), &rest[..]].concat()
}

#[track_caller]
fn assert_both_ways(layout: &str, message: Message, bytes: &[u8]) {
    assert_eq!(Peer::client(layout).encode(&message), bytes);
    assert_eq!(Peer::server(layout).read(bytes), Ok(vec![message]));
}

#[test]
fn with_the_standard_table() {
    let layout = format!(
        "header = [{LENGTH}, {FLAG}, {CRC_FIELD}, {ID}]\ntransforms = [{ZLIB}, {XOR}, {CRC}]"
    );
    for len in 0..=200 {
        let payload = xor(&noise(len));
        let bytes = framed(&[&[0], &crc(&payload), &[7, 0], &payload]);
        assert_both_ways(&layout, Message::new(7, noise(len)), &bytes);
    }
}

#[test]
fn with_xor_before_compression() {
    let layout = format!(
        "header = [{LENGTH}, {FLAG}, {CRC_FIELD}, {ID}]\ntransforms = [{XOR}, {ZLIB}, {CRC}]"
    );
    let message = Message::new(7, [b'a'; 201]);
    let payload = zlib(&xor(&message.body));
    let theirs = framed(&[&[1], &crc(&payload), &[7, 0], &payload]);
    assert_eq!(Peer::server(&layout).read(&theirs), Ok(vec![message.clone()]));

    let ours = Peer::client(&layout).encode(&message);
    let (payload, mut inflated) = (&ours[7..], Vec::new());
    assert_eq!(ours, framed(&[&[1], &crc(payload), &[7, 0], payload]));
    libflate::zlib::Decoder::new(payload).unwrap().read_to_end(&mut inflated).unwrap();
    assert_eq!(xor(&inflated), message.body);
}

#[test]
fn without_the_flag() {
    let header = format!("header = [{LENGTH}, {CRC_FIELD}, {ID}]");
    let payload = xor(b"hello");
    let bytes = framed(&[&crc(&payload), &[7, 0], &payload]);
    let never = format!("{header}\ntransforms = [{XOR}, {CRC}]");
    assert_both_ways(&never, Message::new(7, "hello"), &bytes);

    let payload = xor(&zlib(b"hello"));
    let bytes = framed(&[&crc(&payload), &[7, 0], &payload]);
    let always = format!("{header}\ntransforms = [{{ kind = 'zlib' }}, {XOR}, {CRC}]");
    assert_eq!(Peer::server(&always).read(&bytes), Ok(vec![Message::new(7, "hello")]));
}

#[test]
fn with_the_id_inside_the_payload() {
    let layout = format!(
        "header = [{LENGTH}, {FLAG}, {CRC_FIELD}]\ninner = [{ID}]\ntransforms = [{ZLIB}, {XOR}, {CRC}]"
    );
    let payload = xor(b"\x07\x00hello");
    assert_both_ways(&layout, Message::new(7, "hello"), &framed(&[&[0], &crc(&payload), &payload]));
}

#[test]
fn with_a_checksum_after_the_body() {
    let layout = |covers| {
        format!(
            "byte_order = 'big'
             header = [{{ field = 'length', size = 1, counts = 'frame' }}]
             trailer = [{{ field = 'checksum', size = 4 }}, {{ field = 'constant', hex = '7e' }}]
             transforms = [{{ kind = 'checksum', algorithm = 'crc32', covers = '{covers}' }}]"
        )
    };
    let message = Message::new(0, "123456789");
    let bytes = unhex("0f 313233343536373839 cbf43926 7e");
    assert_both_ways(&layout("payload"), message.clone(), &bytes);
    let whole = crc32fast::hash(&bytes[..10]).to_be_bytes();
    assert_both_ways(&layout("frame"), message, &[&bytes[..10], &whole, b"\x7e"].concat());
}

#[test]
fn sealed16_compresses_from_201_bytes() {
    let flag = |len| Peer::client("sealed16").encode(&Message::new(1, vec![0; len]))[2];
    assert_eq!([flag(200), flag(201)], [0, 1]);
}
