//! A relay that decodes every body into fields, and encodes it again.

use framewire::body::{BodyError, Packed, PackedReader, PackedWriter, Packing};
use framewire::{App, Audience, Id, Message};

framewire::include_schema!("relay");

type Echo = Poses<1>;
type ToRoom = Poses<3>;
type ToOthers = Poses<4>;

/// One pose or two. A schema cannot say that, as one id carries both of the benchmark's sizes.
/// Its methods are inlined as those of a generated message of numbers are.
struct Poses<const ID: i64>(Pose, Option<Pose>);

impl<const ID: i64> Message for Poses<ID> {
    const ID: Id = Id::new(ID);
    const NAME: &'static str = "Poses";

    #[inline(always)]
    fn encode(&self, packing: &Packing, out: &mut Vec<u8>) -> Result<(), BodyError> {
        let writer = &mut PackedWriter::new(packing, out);
        self.0.pack(writer)?;
        self.1.iter().try_for_each(|second| second.pack(writer))
    }

    #[inline(always)]
    fn decode(body: &[u8], packing: &Packing) -> Result<Self, BodyError> {
        let reader = &mut PackedReader::new(body, packing);
        match body.len() {
            32 => Ok(Self(Pose::unpack(reader)?, None)),
            64 => Ok(Self(Pose::unpack(reader)?, Some(Pose::unpack(reader)?))),
            len => Err(BodyError::new(format!("it has {len} bytes, not 32 or 64"))),
        }
    }
}

/// The state is the name of the session's room.
pub fn app() -> App<Option<Vec<u8>>> {
    App::<Option<Vec<u8>>>::new()
        .on(|cx, _, echo: Echo| cx.reply(&echo))
        .on(|cx, room, join: Join| {
            let name = &join.body[..join.body.len().min(4)];
            room.iter().filter(|old| *old != name).for_each(|old| cx.leave(old));
            cx.join(room.insert(name.into()))?;
            cx.reply(&join)
        })
        .on(|cx, room, poses: ToRoom| room.iter().try_for_each(|room| cx.broadcast(room, &poses)))
        .on(|cx, room, poses: ToOthers| {
            let Some(room) = room else { return Ok(()) };
            cx.broadcast(Audience::room(room).except(cx.id()), &poses)
        })
}
