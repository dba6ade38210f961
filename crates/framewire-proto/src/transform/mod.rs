//! What a payload goes through between the application and the frame.

mod checksum;
mod xor;
mod zip;

pub(crate) use checksum::Checksum;
pub(crate) use xor::Xor;
pub(crate) use zip::{Container, Zip};

use crate::Extras;

/// A step with state of its own for each connection: a key agreed at login, a stream cipher or a
/// counter. It runs where the layout lists `{ kind = "custom" }`, once for each frame, in the
/// order of the frames on the wire. Broadcasts are framed again for each connection that has one.
pub trait Transform: Send + 'static {
    /// Changes a payload that is being sent, and may set its extra fields.
    fn seal(&mut self, payload: &mut Vec<u8>, extras: &mut Extras);

    /// Undoes the peer's `seal`. An error closes the connection with that text.
    fn open(&mut self, payload: &mut Vec<u8>, extras: &Extras) -> Result<(), String>;
}
