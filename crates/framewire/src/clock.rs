//! The real clock, in the form that the state machines take.

use framewire_proto::Time;
use std::time::{Duration, Instant};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Clock(Instant);

impl Clock {
    pub fn start() -> Self {
        Self(Instant::now())
    }

    #[inline]
    pub fn now(&self) -> Time {
        Time::ZERO + self.0.elapsed()
    }

    /// Far deadlines are brought within a day, as some platforms cannot represent them.
    pub fn instant(&self, time: Time) -> tokio::time::Instant {
        (Instant::now() + (time - self.now()).min(Duration::from_secs(86_400))).into()
    }
}
