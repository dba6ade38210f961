//! Values that a layout file may write in more than one way.

use super::{MaxFrame, Size};
use crate::Id;
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use std::collections::BTreeMap;
use std::time::Duration;

impl<'de> Deserialize<'de> for Size {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        const EXPECTED: &str = r#"a size is a number of bytes from 1 to 8, or "varint""#;
        match toml::Value::deserialize(from)? {
            toml::Value::Integer(width @ 1..=8) => Ok(Self::Bytes(width as u8)),
            toml::Value::String(word) if word == "varint" => Ok(Self::Varint),
            _ => Err(D::Error::custom(EXPECTED)),
        }
    }
}

pub fn hex<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<u8>, D::Error> {
    let text = String::deserialize(from)?;
    let digits = text.replace("0x", "").replace([' ', '-'], "");
    hex::decode(digits).map_err(|_| {
        D::Error::custom(format!(r#"{text:?} is not hex; write two digits a byte, as in "cafe""#))
    })
}

pub fn bytes<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<u8>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, deny_unknown_fields)]
    #[serde(expecting = r#"write bytes as "text", as [1, 2, 255] or as { hex = "0102ff" }"#)]
    enum Written {
        Text(String),
        One(u8),
        List(Vec<u8>),
        Hex {
            #[serde(deserialize_with = "hex")]
            hex: Vec<u8>,
        },
    }
    Ok(match Written::deserialize(from)? {
        Written::Text(text) => text.into(),
        Written::One(byte) => vec![byte],
        Written::List(bytes) | Written::Hex { hex: bytes } => bytes,
    })
}

pub fn some_bytes<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Vec<u8>>, D::Error> {
    bytes(from).map(Some)
}

pub fn some_byte<'de, D: Deserializer<'de>>(from: D) -> Result<Option<u8>, D::Error> {
    match bytes(from)?[..] {
        [byte] => Ok(Some(byte)),
        _ => Err(D::Error::custom(r#"this must be one byte, such as "." or 0"#)),
    }
}

pub fn some_duration<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Duration>, D::Error> {
    let value = toml::Value::deserialize(from)?;
    match value.as_str().map(humantime::parse_duration) {
        Some(Ok(span)) if !span.is_zero() => Ok(Some(span)),
        _ => Err(D::Error::custom(r#"write a time above 0 with its unit, as in "10ms" or "30s""#)),
    }
}

pub fn max_frame<'de, D: Deserializer<'de>>(from: D) -> Result<MaxFrame, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "write a number of bytes, or { server = N, client = N }")]
    enum Written {
        Both(usize),
        Each(MaxFrame),
    }
    Ok(match Written::deserialize(from)? {
        Written::Both(max) => MaxFrame { server: Some(max), client: Some(max) },
        Written::Each(each) => each,
    })
}

pub fn id<'de, D: Deserializer<'de>>(from: D) -> Result<Id, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "write an id as a number, or as [main, sub]")]
    enum Written {
        One(i64),
        Two(i64, i64),
    }
    Ok(match Written::deserialize(from)? {
        Written::One(main) => Id::new(main),
        Written::Two(main, sub) => Id::pair(main, sub),
    })
}

pub fn some_id<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Id>, D::Error> {
    id(from).map(Some)
}

pub fn table<'de, D: Deserializer<'de>>(from: D) -> Result<BTreeMap<u8, u32>, D::Error> {
    let entry = |(index, entry): (String, u32)| match index.parse() {
        Ok(index) => Ok((index, entry)),
        Err(_) => Err(D::Error::custom(format!("table index {index:?} must be from 0 to 255"))),
    };
    BTreeMap::<String, u32>::deserialize(from)?.into_iter().map(entry).collect()
}
