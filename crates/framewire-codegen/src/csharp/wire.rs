//! A wire as the data that the package's engine runs.

use super::{bytes_literal, id_literal};
use framewire_proto::body::{ByteOrder, Packing};
use framewire_proto::layout::{Counts, Covers, Field, Layout, LayoutSpec, Role, Size, Step};
use framewire_proto::{Direction, Wire};

/// `incoming` are the classes that the server may send.
pub(super) fn protocol_class(class: &str, wire: &Wire, incoming: &[&str]) -> String {
    let layout = wire.layout().map_or("null".into(), layout);
    let Packing { byte_order, string_prefix, text, list_count, tag_size, .. } = wire.packing();
    let big_endian = byte_order == ByteOrder::Big;
    let incoming: String = incoming.iter().map(|class| format!("() => new {class}(),\n")).collect();
    format!(
        "\npublic static partial class {class}
        {{
        /// <summary>
        /// The wire and the messages that the server may send, for a client's constructor.
        /// </summary>
        public static framewire::Protocol Protocol {{ get; }} = Create();

        private static framewire::Protocol Create()
        {{
        layouts::Layout layout = {layout};
        var packing = new bodies::Packing(bigEndian: {big_endian}, stringPrefix: {string_prefix}, \
            text: bodies::TextEncoding.{text:?}, listCount: {list_count}, tagSize: {tag_size});
        return new framewire::Protocol(layout, packing, new system::Func<framewire::IMessage>[]
        {{\n{incoming}}});
        }}
        }}\n"
    )
}

fn layout(layout: &Layout) -> String {
    let [to_server, to_client] =
        [Direction::ToServer, Direction::ToClient].map(|direction| format(layout, direction));
    // Without an idle time-out the server needs no heartbeats, and any are the application's own.
    let heartbeat = layout.spec().heartbeat.as_ref().and_then(|heartbeat| {
        Some(format!(
            "new layouts::Heartbeat({}, {}, system::TimeSpan.FromMilliseconds({}))",
            id_literal(heartbeat.id),
            id_literal(heartbeat.reply.unwrap_or(heartbeat.id)),
            heartbeat.idle_timeout?.as_millis().min(u32::MAX.into()),
        ))
    });
    let heartbeat = heartbeat.unwrap_or("null".into());
    format!(
        "new layouts::Layout(\ntoServer: {to_server},\ntoClient: {to_client},\nheartbeat: {heartbeat})"
    )
}

fn format(layout: &Layout, direction: Direction) -> String {
    let spec = layout.spec();
    let [header, inner, trailer] = [&spec.header, &spec.inner, &spec.trailer].map(|fields| {
        let present = fields.iter().filter(|field| field.travels(direction));
        array("Field", present.flat_map(|present| field(layout, present)))
    });
    let steps = array("Step", spec.transforms.iter().filter(|s| s.travels(direction)).map(step));
    let max_frame = match direction {
        Direction::ToServer => spec.max_frame.server,
        Direction::ToClient => spec.max_frame.client,
    };
    format!(
        "new layouts::FrameFormat(\nheader: {header},\ninner: {inner},\ntrailer: {trailer},
        framing: {},\nsteps: {steps},\nmaxFrame: {})",
        framing(spec, direction),
        max_frame.map_or("int.MaxValue".into(), int),
    )
}

fn array(item: &str, items: impl Iterator<Item = String>) -> String {
    match items.map(|item| item + ",\n").collect::<String>() {
        items if items.is_empty() => format!("new layouts::{item}[0]"),
        items => format!("new layouts::{item}[]\n{{\n{items}}}"),
    }
}

/// A long constant becomes several fields.
fn field(layout: &Layout, field: &Field) -> Vec<String> {
    let start = format!("new layouts::Field(layouts::Role.{:?}", field.field);
    if field.field == Role::Constant {
        let constant = |bytes: &[u8]| {
            let digits: String = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
            format!("{start}, {}, bigEndian: true, constant: 0x{digits})", bytes.len())
        };
        return field.hex.chunks(8).map(constant).collect();
    }
    let extra = layout.extra_names().iter().position(|name| Some(name) == field.name.as_ref());
    vec![format!(
        "{start}, {}, bigEndian: {}, signed: {}{})",
        field.size.map_or(0, Size::width),
        field.byte_order.unwrap_or(layout.spec().byte_order) == ByteOrder::Big,
        field.signed,
        extra.map_or(String::new(), |index| format!(", extra: {index}")),
    )]
}

fn framing(spec: &LayoutSpec, direction: Direction) -> String {
    let is_length = |field: &&Field| field.field == Role::Length && field.travels(direction);
    if let Some(Field { counts, adjust, min, .. }) = spec.header.iter().find(is_length) {
        let counts = counts.unwrap_or(Counts::Body);
        format!(
            "new layouts::LengthFraming(layouts::Counts.{counts:?}, adjust: {adjust}, min: {min})"
        )
    } else if let Some(fixed) = &spec.fixed {
        let pad = fixed.pad.map_or("null".into(), |pad| pad.to_string());
        format!("new layouts::FixedFraming({}, pad: {pad})", int(fixed.size))
    } else {
        format!(
            "new layouts::DelimitedFraming({}, dropBefore: {})",
            bytes_literal(spec.delimiter.as_deref().unwrap_or_default()),
            bytes_literal(&spec.drop_before_delimiter),
        )
    }
}

fn step(step: &Step) -> String {
    let compress = |container, above: &Option<usize>| {
        let above = above.map_or("-1".into(), int);
        format!("new layouts::Compress(framewire::Container.{container}, above: {above})")
    };
    match step {
        Step::Zlib { above, .. } => compress("Zlib", above),
        Step::Deflate { above, .. } => compress("Deflate", above),
        Step::Gzip { above, .. } => compress("Gzip", above),
        Step::Xor { key, .. } => format!("new layouts::Xor({})", bytes_literal(key)),
        Step::Custom { .. } => "new layouts::Custom()".into(),
        Step::Checksum { algorithm, swap_bytes, table, covers, .. } => {
            let entries = table.iter().map(|(index, entry)| format!(", ({index}, {entry:#x})"));
            format!(
                "new layouts::Checksum({}, swapBytes: {swap_bytes}, coversFrame: {}{})",
                algorithm.size(),
                *covers == Covers::Frame,
                entries.collect::<String>(),
            )
        }
    }
}

/// No C# array is longer than the largest `int`.
fn int(size: usize) -> String {
    i32::try_from(size).unwrap_or(i32::MAX).to_string()
}
