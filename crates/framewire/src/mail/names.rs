//! Names that have at most one holder: accounts, and named stateful rooms.

use super::{Place, lock};
use crate::Result;
use futures_util::future::{BoxFuture, FutureExt, ready};
use std::collections::HashMap;
use std::sync::Mutex;
use tokio::sync::oneshot;

/// Something that has at most one holder. The text may be a peer's.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Name {
    /// Held by a session.
    Account(String),
    /// Held by a stateful room.
    Room(String),
}

/// Who holds which name. A name whose holder's node has lost its lease is free.
pub trait Names: Send + Sync + 'static {
    /// Gives a free name to `taker`, and returns whoever holds it afterwards.
    fn take<'a>(&'a self, name: &'a Name, taker: Place) -> BoxFuture<'a, Result<Place>>;

    /// Frees a name, if `holder` holds it.
    fn release<'a>(&'a self, name: &'a Name, holder: Place) -> BoxFuture<'a, ()>;

    /// Whoever holds the name.
    fn find<'a>(&'a self, name: &'a Name) -> BoxFuture<'a, Result<Option<Place>>>;

    /// Waits until `holder` no longer holds the name.
    fn released<'a>(&'a self, name: &'a Name, holder: Place) -> BoxFuture<'a, Result>;
}

/// The names of a server that stands alone.
#[derive(Default)]
pub(crate) struct LocalNames(Mutex<HashMap<Name, Holding>>);

struct Holding {
    holder: Place,
    /// Dropping these is what wakes the waiters.
    waiters: Vec<oneshot::Sender<()>>,
}

impl Names for LocalNames {
    fn take<'a>(&'a self, name: &'a Name, taker: Place) -> BoxFuture<'a, Result<Place>> {
        let holding = Holding { holder: taker, waiters: Vec::new() };
        ready(Ok(lock(&self.0).entry(name.clone()).or_insert(holding).holder)).boxed()
    }

    fn release<'a>(&'a self, name: &'a Name, holder: Place) -> BoxFuture<'a, ()> {
        let mut names = lock(&self.0);
        if names.get(name).is_some_and(|holding| holding.holder == holder) {
            names.remove(name);
        }
        ready(()).boxed()
    }

    fn find<'a>(&'a self, name: &'a Name) -> BoxFuture<'a, Result<Option<Place>>> {
        ready(Ok(lock(&self.0).get(name).map(|holding| holding.holder))).boxed()
    }

    fn released<'a>(&'a self, name: &'a Name, holder: Place) -> BoxFuture<'a, Result> {
        let (sender, released) = oneshot::channel();
        if let Some(holding) =
            lock(&self.0).get_mut(name).filter(|holding| holding.holder == holder)
        {
            holding.waiters.push(sender);
        }
        released.map(|_| Ok(())).boxed()
    }
}
