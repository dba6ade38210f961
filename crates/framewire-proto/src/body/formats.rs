//! Bodies that are protobuf, JSON or text.

use super::BodyError;

/// Appends `message` to `out` as protobuf.
#[inline]
pub fn encode_protobuf(message: &impl prost::Message, out: &mut Vec<u8>) -> Result<(), BodyError> {
    // `encode` would walk the message once more, to check for room that a `Vec` always has.
    message.encode_raw(out);
    Ok(())
}

/// Reads a protobuf body.
#[inline]
pub fn decode_protobuf<M: prost::Message + Default>(body: &[u8]) -> Result<M, BodyError> {
    M::decode(body).map_err(BodyError::new)
}

/// Appends `message` to `out` as JSON.
#[inline]
pub fn encode_json(message: &impl serde::Serialize, out: &mut Vec<u8>) -> Result<(), BodyError> {
    serde_json::to_writer(out, message).map_err(BodyError::new)
}

/// Reads a JSON body.
#[inline]
pub fn decode_json<'a, M: serde::Deserialize<'a>>(body: &'a [u8]) -> Result<M, BodyError> {
    serde_json::from_slice(body).map_err(BodyError::new)
}

/// Reads a body of UTF-8 text.
#[inline]
pub fn decode_text(body: &[u8]) -> Result<&str, BodyError> {
    str::from_utf8(body).map_err(BodyError::new)
}
