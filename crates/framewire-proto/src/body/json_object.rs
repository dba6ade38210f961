//! What generated JSON messages share. Not for use by hand.

use super::BodyError;
use serde::de::{Deserialize, Deserializer, Error, IgnoredAny, MapAccess, Visitor};
use std::{fmt, io, marker::PhantomData};

/// Appends `message` to `out`.
pub fn encode(message: &impl serde::Serialize, out: &mut Vec<u8>) -> Result<(), BodyError> {
    let mut serializer = serde_json::Serializer::with_formatter(out, Finite);
    message.serialize(&mut serializer).map_err(BodyError::new)
}

/// Unset fields are left out, so a `null` can only be serde_json's stand-in for a float.
struct Finite;

impl serde_json::ser::Formatter for Finite {
    fn write_null<W: ?Sized + io::Write>(&mut self, _: &mut W) -> io::Result<()> {
        Err(io::Error::other("a float is NaN or infinite, which JSON cannot carry"))
    }
}

/// A message that is read one key at a time.
pub trait Object: Default {
    /// Reads the value of `key`, or skips it if the key is unknown.
    fn read_field<'de, A: MapAccess<'de>>(
        &mut self,
        key: &str,
        map: &mut A,
    ) -> Result<(), A::Error>;
}

/// Reads an object. Missing fields keep their defaults.
pub fn deserialize<'de, T: Object, D: Deserializer<'de>>(deserializer: D) -> Result<T, D::Error> {
    deserializer.deserialize_map(Fields(PhantomData))
}

/// Reads the value of the field `name`, which is `None` for `null`.
pub fn value<'de, T: Deserialize<'de>, A: MapAccess<'de>>(
    name: &str,
    map: &mut A,
) -> Result<Option<T>, A::Error> {
    map.next_value().map_err(|cause| Error::custom(format_args!("field {name}: {cause}")))
}

/// Skips the value of an unknown key.
pub fn skip<'de, A: MapAccess<'de>>(map: &mut A) -> Result<(), A::Error> {
    map.next_value().map(|IgnoredAny| ())
}

struct Fields<T>(PhantomData<T>);

impl<'de, T: Object> Visitor<'de> for Fields<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<T, A::Error> {
        let mut object = T::default();
        while let Some(Key(key)) = map.next_key()? {
            object.read_field(&key, &mut map)?;
        }
        Ok(object)
    }
}

/// Borrows from the body unless it has escapes, which a bare `Cow` would not.
#[derive(serde::Deserialize)]
#[serde(transparent)]
struct Key<'a>(#[serde(borrow)] std::borrow::Cow<'a, str>);
