//! Lines of input as messages to the server.

use super::{HEX_PREFIX, Notation};
use crate::hex_dump;
use anyhow::{Context, Result, anyhow, bail, ensure};
use framewire::{Direction, Extras, Id};
use serde_json::{Map, Value};

/// Keys that our own output has and that say nothing about what to send.
const REMARKS: [&str; 11] = [
    "offset",
    "size",
    "time",
    "connection",
    "to",
    "error",
    "latest",
    "request",
    "response",
    "rejected",
    "failed",
];

pub struct Draft {
    pub id: Id,
    pub extras: Extras,
    pub body: Vec<u8>,
}

/// Reads `3`, `0x1f` or `1/2`.
pub fn parse_id(text: &str) -> Option<Id> {
    let number = |text: &str| match text.strip_prefix("0x").or(text.strip_prefix("0X")) {
        Some(digits) => i64::from_str_radix(digits, 16).ok(),
        None => text.parse().ok(),
    };
    let (main, sub) = text.split_once('/').unwrap_or((text, "0"));
    Some(Id::pair(number(main)?, number(sub)?))
}

impl Notation {
    /// Reads `ID TEXT`, `ID hex:BYTES` or `Name {fields}`. With `fixed_id`, all of it is the body.
    pub fn read_plain(&self, line: &str, fixed_id: Option<Id>) -> Result<Draft> {
        let draft = |id, text: &str| {
            let body = match text.strip_prefix(HEX_PREFIX) {
                Some(digits) => hex_dump::parse(digits)?,
                None => text.into(),
            };
            Ok(Draft { id, extras: Extras::default(), body })
        };
        if let Some(id) = fixed_id {
            return draft(id, line);
        }
        let has_id = self.shape(Direction::ToServer).has_id;
        let words = line.trim_start();
        let (first, rest) = words.split_once([' ', '\t']).unwrap_or((words, ""));
        match parse_id(first) {
            Some(id) if has_id => draft(id, rest),
            _ if self.schema.is_some() && !words.starts_with(HEX_PREFIX) => {
                let (name, fields) = words.split_at(words.find('{').unwrap_or(words.len()));
                let fields = serde_json::from_str(if fields.is_empty() { "{}" } else { fields })
                    .map_err(|error| anyhow!("the fields are not JSON: {error}"))?;
                self.typed_draft(name.trim(), &fields)
            }
            _ if has_id => bail!("start the line with a message id, as in `1 hello`, or pass --id"),
            _ => draft(Id::default(), line),
        }
    }

    /// Reads one object. A control frame or an event from `decode` or `proxy` is `None`.
    pub fn read_json(&self, line: &str, fixed_id: Option<Id>) -> Result<Option<Draft>> {
        let mut object: Map<_, _> = serde_json::from_str(line).map_err(|error| {
            let cause = error.to_string().replace(" at line 1 ", " at ");
            anyhow!(r#"{cause}; write one object a line, such as {{"id":1,"hex":"aabb"}}"#)
        })?;
        if object.contains_key("control") || object.contains_key("event") {
            return Ok(None);
        }
        let [id, hex, text, name, value, extras] = ["id", "hex", "text", "name", "value", "extras"]
            .map(|key| object.remove(key).filter(|value| !value.is_null()));
        if let Some(key) = object.keys().find(|key| !REMARKS.contains(&key.as_str())) {
            bail!("unknown key {key:?}; use id, hex, text, name, value or extras");
        }
        let id = id.as_ref().map(read_id).transpose()?;
        let extras = extras.map_or(Ok(Extras::default()), |extras| self.read_extras(&extras))?;
        let string = |key, value: &Value| {
            value.as_str().map(str::to_owned).with_context(|| format!("{key} must be a string"))
        };
        let body = match (hex, text) {
            (Some(_), Some(_)) => bail!("give hex or text, not both"),
            (Some(digits), None) => Some(hex_dump::parse(&string("hex", &digits)?)?),
            (None, Some(text)) => Some(string("text", &text)?.into()),
            (None, None) => None,
        };
        // Our own output has both forms. The fields win, so that a script can change them.
        let is_typed = body.is_none() || (self.schema.is_some() && value.is_some());
        if let (Some(name), true) = (name, is_typed) {
            let fields = value.unwrap_or(Map::new().into());
            let draft = self.typed_draft(&string("name", &name)?, &fields)?;
            ensure!(id.is_none_or(|id| id == draft.id), "the id of {name} is {}", draft.id);
            return Ok(Some(Draft { extras, ..draft }));
        }
        ensure!(!is_typed || value.is_none(), "a value needs the name of its message");
        let body = body.context(r#"there is no body; give "hex" (which may be "") or "text""#)?;
        let id = id.or(fixed_id);
        let has_id = self.shape(Direction::ToServer).has_id;
        ensure!(id.is_some() || !has_id, r#"this wire needs an "id""#);
        Ok(Some(Draft { id: id.unwrap_or_default(), extras, body }))
    }

    fn typed_draft(&self, name: &str, fields: &Value) -> Result<Draft> {
        let schema = self.schema.as_ref().context("sending by name needs --schema")?;
        let message = schema.by_name(name)?;
        ensure!(message.direction != Some(Direction::ToClient), "only a server sends {name}");
        let body = schema.encode(message, fields, &self.packing)?;
        Ok(Draft { id: message.id.unwrap_or_default(), extras: Extras::default(), body })
    }

    fn read_extras(&self, given: &Value) -> Result<Extras> {
        let mut extras = Extras::default();
        for (name, value) in given.as_object().context("extras must be an object")? {
            let mut known = self.shape(Direction::ToServer).extras.iter();
            let (index, _) = known
                .find(|(_, known)| known == name)
                .with_context(|| format!("this wire sends no extra field {name:?}"))?;
            extras[*index] =
                value.as_u64().with_context(|| format!("{name:?} must be a whole number"))?;
        }
        Ok(extras)
    }
}

fn read_id(value: &Value) -> Result<Id> {
    // Some languages write every number with a point. Up to 2^53, that loses nothing.
    let whole = |value: &Value| {
        let float = value.as_f64().filter(|float| float.fract() == 0.0 && float.abs() < 9e15);
        value.as_i64().or(float.map(|float| float as i64))
    };
    let id = match value {
        Value::String(text) => parse_id(text.trim()),
        Value::Array(parts) if parts.len() == 2 => {
            whole(&parts[0]).zip(whole(&parts[1])).map(|(main, sub)| Id::pair(main, sub))
        }
        _ => whole(value).map(Id::new),
    };
    id.with_context(|| format!("the id {value} is not a whole number or [main,sub]"))
}
