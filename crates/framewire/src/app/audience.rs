//! Whom a broadcast is for.

use crate::SessionId;
use crate::router::Topic;

/// Whom a broadcast is for. A room's name, as text or bytes, converts into one.
#[derive(Clone, Copy, Debug)]
pub struct Audience<'a> {
    room: Option<&'a [u8]>,
    pub(crate) except: Option<SessionId>,
}

impl<'a> Audience<'a> {
    /// Every session that has been admitted.
    pub const EVERYONE: Audience<'static> = Audience { room: None, except: None };

    /// The members of a plain room.
    #[inline]
    pub fn room(name: &'a (impl AsRef<[u8]> + ?Sized)) -> Self {
        Self { room: Some(name.as_ref()), except: None }
    }

    /// The same, without one session.
    #[inline]
    pub fn except(self, session: SessionId) -> Self {
        Self { except: Some(session), ..self }
    }

    #[inline]
    pub(crate) fn topic(&self) -> Topic {
        self.room.map_or_else(Topic::everyone, Topic::named)
    }
}

impl<'a, T: AsRef<[u8]> + ?Sized> From<&'a T> for Audience<'a> {
    #[inline]
    fn from(name: &'a T) -> Self {
        Self::room(name)
    }
}
