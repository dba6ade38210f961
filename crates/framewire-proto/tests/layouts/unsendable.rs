//! Messages that a layout cannot carry.

use crate::peer::{Message, Peer, noise};
use framewire_proto::Id;
use framewire_proto::SendError::{self, *};

/// `fits` travels, and `misfit` is refused without a trace between two of them.
#[track_caller]
fn refusal(layout: &str, fits: Message, misfit: Message) -> SendError {
    let mut client = Peer::client(layout);
    client.send(&fits).unwrap();
    let error = client.send(&misfit).unwrap_err();
    client.send(&fits).unwrap();
    assert!(Peer::server(layout).read(&client.flush()) == Ok(vec![fits; 2]));
    error
}

fn body(body: impl AsRef<[u8]>) -> Message {
    Message::new(0, body)
}

#[test]
fn a_body_past_what_the_frame_can_hold() {
    let capped = "header = [{ field = 'length', size = 2, counts = 'body' }]\nmax_frame = 50";
    let limits =
        [("len16", 32_767), ("skynet", 65_535), ("leaf", 65_533), ("fixed", 10), (capped, 48)];
    for (layout, max) in limits.into_iter().chain([("zinx", 1 << 20), ("lines", 1 << 20)]) {
        let error = refusal(layout, body(vec![b'a'; max]), body(vec![b'a'; max + 1]));
        assert_eq!(error, TooLong { len: max + 1, max }, "{layout}");
    }
}

#[test]
fn a_body_that_is_too_long_once_compressed() {
    let error = refusal("sealed16", body(vec![0; 1 << 20]), body(noise(66_000)));
    assert!(matches!(error, TooLong { max: 65_530, .. }), "{error}");
}

#[test]
fn a_body_that_is_too_short() {
    assert_eq!(refusal("telepathy", body("a"), body("")), TooShort { len: 0, min: 1 });
    assert_eq!(
        refusal("fixed = { size = 3 }", body("abc"), body("ab")),
        TooShort { len: 2, min: 3 }
    );
}

#[test]
fn a_body_that_would_be_read_as_another() {
    assert_eq!(refusal("delimited", body("ab"), body("a$b")), ContainsDelimiter);
    assert_eq!(refusal("delimiter = '$$'", body("$a"), body("a$")), ContainsDelimiter);
    assert_eq!(refusal("lines", body("a\rb"), body("ab\r")), EndsInPadding);
    assert_eq!(refusal("fixed", body("a.b"), body("ab.")), EndsInPadding);
}

#[test]
fn a_number_that_its_field_cannot_hold() {
    let id = |id| Message::new(Id::new(id), "");
    let range = |field, value, min, max| OutOfRange { field, value, min, max };
    assert_eq!(refusal("leaf", id(65_535), id(65_536)), range("id", 65_536, 0, 65_535));
    assert_eq!(refusal("leaf", id(0), id(-1)), range("id", -1, 0, 65_535));
    assert_eq!(
        refusal("id32-len32", id(-1 << 31), id(1 << 31)),
        range("id", 1 << 31, -1 << 31, (1 << 31) - 1)
    );
    let layout = "fixed = { size = 1 }\nheader = [{ field = 'extra', name = 'seq', size = 1 }]";
    let seq = |seq| Message { extras: [seq, 0, 0, 0], ..body("") };
    assert_eq!(refusal(layout, seq(255), seq(256)), range("extra", 256, 0, 255));
}

#[test]
fn an_id_that_the_wire_has_no_field_for() {
    let (one, two) = (Message::new(1, ""), Message::new((1, 2), ""));
    assert_eq!(refusal("len16", body(""), one.clone()), NoField { id: one.id, field: "id" });
    assert_eq!(refusal("leaf", one, two.clone()), NoField { id: two.id, field: "sub_id" });
}
