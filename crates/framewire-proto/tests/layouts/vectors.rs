//! The golden frames in `spec/vectors`.

use crate::peer::{Message, Peer, unhex, wire};
use framewire_proto::layout::PRESETS;
use framewire_proto::{CloseKind, Direction, Id, Limits};
use serde_json::Value;

pub struct Vector {
    pub preset: &'static str,
    pub to: Direction,
    pub bytes: Vec<u8>,
    json: Value,
}

/// The entries under `list` in every preset's file, once for each direction that they travel.
pub fn vectors(list: &str) -> Vec<Vector> {
    let mut all = Vec::new();
    for preset in PRESETS.map(|preset| preset.name) {
        let path = format!("{}/../../spec/vectors/{preset}.json", env!("CARGO_MANIFEST_DIR"));
        let file: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
        for json in file[list].as_array().unwrap() {
            for (to, name) in [(Direction::ToServer, "server"), (Direction::ToClient, "client")] {
                if json["to"] == name || json["to"] == "either" {
                    let bytes = unhex(json["wire"].as_str().unwrap());
                    all.push(Vector { preset, to, bytes, json: json.clone() });
                }
            }
        }
    }
    assert!(all.len() > PRESETS.len());
    all
}

impl Vector {
    pub fn message(&self) -> Message {
        let part = |value: &Value| value.as_i64().unwrap();
        let id = match &self.json["id"] {
            Value::Null => Id::default(),
            Value::Array(parts) => Id::pair(part(&parts[0]), part(&parts[1])),
            main => Id::new(part(main)),
        };
        Message::new(id, unhex(self.json["body"].as_str().unwrap()))
    }

    pub fn name(&self) -> String {
        format!("{} {:?} {}", self.preset, self.to, self.json["note"])
    }

    fn peer(&self, sends: Direction) -> Peer {
        Peer::sending(sends, &wire(self.preset), Limits::default())
    }
}

#[test]
fn every_frame_decodes_at_every_split_point() {
    for vector in vectors("frames") {
        let (mut receiver, message) = (vector.peer(vector.to.reverse()), vector.message());
        for split in 0..vector.bytes.len() {
            let (front, back) = vector.bytes.split_at(split);
            assert_eq!(receiver.read(front), Ok(vec![]), "{} at {split}", vector.name());
            assert_eq!(receiver.read(back), Ok(vec![message.clone()]), "{}", vector.name());
        }
    }
}

#[test]
fn merged_frames_decode_in_chunks_of_any_size() {
    let all = vectors("frames");
    for (preset, to) in PRESETS
        .iter()
        .flat_map(|preset| [Direction::ToServer, Direction::ToClient].map(|to| (preset.name, to)))
    {
        let own: Vec<_> = all.iter().filter(|v| (v.preset, v.to) == (preset, to)).collect();
        let stream: Vec<u8> = own.iter().flat_map(|vector| vector.bytes.clone()).collect();
        let messages: Vec<_> = own.iter().map(|vector| vector.message()).collect();
        let mut receiver = own[0].peer(to.reverse());
        for size in (1..20).chain([stream.len()]) {
            assert_eq!(receiver.read_chunks(stream.chunks(size)).unwrap(), messages, "{preset}");
        }
    }
}

#[test]
fn every_frame_encodes() {
    for vector in vectors("frames") {
        let bytes = vector.peer(vector.to).encode(&vector.message());
        if vector.json["decode_only"] == true {
            let read = vector.peer(vector.to.reverse()).read(&bytes);
            assert_eq!(read, Ok(vec![vector.message()]), "{}", vector.name());
        } else {
            assert_eq!(bytes, vector.bytes, "{}", vector.name());
        }
    }
}

#[test]
fn every_invalid_frame_is_refused_from_its_bytes_alone() {
    for vector in vectors("invalid") {
        for size in 1..=vector.bytes.len() {
            let read = vector.peer(vector.to.reverse()).read_chunks(vector.bytes.chunks(size));
            let kind = read.map_err(|reason| reason.kind);
            assert_eq!(kind, Err(CloseKind::Violation), "{}", vector.name());
        }
    }
}
