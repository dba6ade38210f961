//! Every `value` in spec/vectors, through generated types and through the walker.

use framewire::{Direction, Id, Message, Request, Wire};
use framewire_codegen::Schema;
use framewire_generated_tests::{id32_len32, len32_main_sub, len32be_id32, sealed16};
use serde_json::Value;
use std::{fmt::Debug, fs, path::Path};

const SPEC: &str = "../../../spec";

struct Vector {
    wire_name: String,
    wire: Wire,
    direction: Direction,
    id: Id,
    value: Value,
    body: Vec<u8>,
}

fn vectors() -> Vec<Vector> {
    let mut vectors = Vec::new();
    for entry in fs::read_dir(Path::new(SPEC).join("vectors")).unwrap() {
        let file: Value =
            serde_json::from_slice(&fs::read(entry.unwrap().path()).unwrap()).unwrap();
        for frame in file["frames"].as_array().unwrap().iter().filter(|f| f.get("value").is_some())
        {
            let directions = match frame["to"].as_str().unwrap() {
                "server" => vec![Direction::ToServer],
                "client" => vec![Direction::ToClient],
                _ => vec![Direction::ToServer, Direction::ToClient],
            };
            vectors.extend(directions.into_iter().map(|direction| Vector {
                wire_name: text(&file["wire"]),
                wire: Wire::load(&text(&file["wire"])).unwrap(),
                direction,
                id: match &frame["id"] {
                    Value::Array(pair) => Id::pair(int(&pair[0]), int(&pair[1])),
                    id => Id::new(int(id)),
                },
                value: frame["value"].clone(),
                body: hex::decode(text(&frame["body"])).unwrap(),
            }));
        }
    }
    assert!(vectors.len() >= 16, "found only {} vectors", vectors.len());
    vectors
}

fn text(value: &Value) -> String {
    value.as_str().unwrap().to_owned()
}

fn int<T: TryFrom<i64, Error: Debug>>(value: &Value) -> T {
    value.as_i64().unwrap().try_into().unwrap()
}

impl Vector {
    fn is<M: Message + PartialEq + Debug>(&self, message: M) {
        let packing = &self.wire.packing();
        let mut body = Vec::new();
        message.encode(packing, &mut body).unwrap();
        assert_eq!((M::ID, &body), (self.id, &self.body), "{message:?}");
        assert_eq!(M::decode(&self.body, packing).unwrap(), message);
    }
}

#[test]
fn generated_types_match_every_value() {
    use Direction::{ToClient, ToServer};
    for vector in vectors() {
        let v = &vector.value;
        match (vector.wire_name.as_str(), vector.direction, vector.id.main) {
            ("id32-len32", ..) => vector.is(id32_len32::Player {
                player_id: int(&v["player_id"]),
                data: id32_len32::PlayerData {
                    name: text(&v["data"]["name"]),
                    level: int(&v["data"]["level"]),
                    attack: int(&v["data"]["attack"]),
                },
            }),
            ("len32-main-sub", ToServer, _) => vector.is(len32_main_sub::Login {
                student: len32_main_sub::Student {
                    name: text(&v["student"]["name"]),
                    sex: text(&v["student"]["sex"]),
                    hobby: text(&v["student"]["hobby"]),
                    score: v["student"]["score"].as_f64().unwrap() as f32,
                },
                number: int(&v["number"]),
            }),
            ("len32-main-sub", ToClient, _) => {
                vector.is::<<len32_main_sub::Login as Request>::Response>(
                    len32_main_sub::LoggedIn {
                        user: len32_main_sub::User {
                            id: int(&v["user"]["id"]),
                            name: text(&v["user"]["name"]),
                            password: text(&v["user"]["password"]),
                            photo: text(&v["user"]["photo"]),
                        },
                    },
                );
            }
            ("len32be-id32", ToServer, 0x100) => {
                vector.is(len32be_id32::EnterGame { uid: int(&v["uid"]) });
            }
            ("len32be-id32", ToClient, 0x100) => vector.is(len32be_id32::EnteredGame {}),
            ("len32be-id32", ToServer, 0x1000_0001) => vector.is(len32be_id32::Probe {
                small: int(&v["small"]),
                large: int(&v["large"]),
                text: text(&v["text"]),
            }),
            ("len32be-id32", ToClient, 0x1000_0001) => vector.is(len32be_id32::ProbeReply {
                small: int(&v["small"]),
                large: int(&v["large"]),
                text: text(&v["text"]),
            }),
            ("len32be-id32", ToServer, 0x1000_0002) => vector.is(len32be_id32::Nudge {}),
            ("sealed16", ..) => vector.is(sealed16::Person {
                name: text(&v["name"]),
                age: int(&v["age"]),
                sex: text(&v["sex"]),
            }),
            other => panic!("no type for {other:?}"),
        }
    }
}

#[test]
fn the_walker_matches_every_value_in_field_order() {
    for Vector { wire_name, wire, direction, id, value, body } in vectors() {
        let file = format!("{SPEC}/schemas/{wire_name}.proto");
        let schema = Schema::load(&[file], &[SPEC], Some(&wire)).unwrap();
        let (message, packing) = (schema.by_id(direction, id).unwrap(), &wire.packing());
        assert_eq!(schema.decode(message, &body, packing).unwrap().to_string(), value.to_string());
        assert_eq!(schema.encode(message, &value, packing).unwrap(), body);
    }
}
