//! A server's [`Stats`] in Prometheus's text format. No label holds a peer's text.

use crate::stats::{ById, Histogram, Stats, Traffic};
use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, NoLabelSet, prometheus_text};
use prometheus_client::metrics::MetricType;
use prometheus_client::registry::Registry;
use std::fmt;
use std::time::Duration;

pub(super) fn render(stats: Stats, is_draining: bool) -> String {
    let (mut registry, mut text) = (Registry::with_prefix("framewire"), String::new());
    registry.register_collector(Box::new(Snapshot { stats, is_draining }));
    prometheus_text::encode(&mut text, &registry).expect("a string takes any text");
    text
}

#[derive(Debug)]
struct Snapshot {
    stats: Stats,
    is_draining: bool,
}

impl Collector for Snapshot {
    fn encode(&self, mut out: DescriptorEncoder<'_>) -> fmt::Result {
        let Self { stats, is_draining } = self;
        for (name, help, value) in [
            ("sessions", "Sessions, suspended ones included.", stats.sessions),
            ("suspended_sessions", "Sessions waiting to be resumed.", stats.suspended),
            ("connections", "Open sockets.", stats.connections),
            ("rooms", "Plain rooms that have members.", stats.rooms),
            ("stateful_rooms", "Stateful rooms.", stats.stateful_rooms),
            ("backlog_bytes", "Unsent or unacknowledged bytes of all sessions.", stats.backlog),
            ("buffered_bytes", "Bytes of buffers, which max_buffered limits.", stats.buffered),
            ("draining", "1 once a drain has begun.", usize::from(*is_draining)),
        ] {
            out.encode_descriptor(name, help, None, MetricType::Gauge)?
                .encode_gauge(&(value as i64))?;
        }

        out.encode_descriptor("resumes", "Successful resumes.", None, MetricType::Counter)?
            .encode_counter::<NoLabelSet, _, u64>(&stats.resumes, None)?;
        let closes =
            stats.closes.iter().map(|(kind, count)| (kind.name().replace(' ', "_"), *count));
        counters(&mut out, "closes", "Ends of sessions and connections.", "reason", closes)?;

        let (messages, bytes): (Pick, Pick) = (|it| it.messages, |it| it.bytes);
        for (name, help, rows, pick) in [
            ("received_messages", "Messages received.", &stats.received, messages),
            ("received_bytes", "Bytes of the bodies received.", &stats.received, bytes),
            ("sent_messages", "Messages queued, for each recipient.", &stats.sent, messages),
            ("sent_bytes", "Bytes of the frames queued, for each recipient.", &stats.sent, bytes),
        ] {
            counters(&mut out, name, help, "id", by_id(rows, pick))?;
        }

        let help = "The time of every async handler, and of one in 64 of the others.";
        histogram(&mut out, "handler_seconds", help, &stats.handler_time)?;
        let help = "How long after their time ticks have started.";
        histogram(&mut out, "tick_lateness_seconds", help, &stats.tick_lateness)
    }
}

type Pick = fn(Traffic) -> u64;

fn by_id(rows: &ById, pick: Pick) -> impl Iterator<Item = (String, u64)> {
    rows.iter().map(move |(id, row)| (id.map_or("other".into(), |id| id.to_string()), pick(row)))
}

fn counters(
    out: &mut DescriptorEncoder<'_>,
    name: &str,
    help: &str,
    label: &str,
    mut rows: impl Iterator<Item = (String, u64)>,
) -> fmt::Result {
    let mut family = out.encode_descriptor(name, help, None, MetricType::Counter)?;
    rows.try_for_each(|(value, count)| {
        family.encode_family(&[(label, value)])?.encode_counter::<NoLabelSet, _, u64>(&count, None)
    })
}

fn histogram(
    out: &mut DescriptorEncoder<'_>,
    name: &str,
    help: &str,
    spans: &Histogram,
) -> fmt::Result {
    // The encoder adds the bucket that has no bound.
    let bounded = spans.buckets().filter(|(bound, _)| *bound < Duration::MAX);
    let buckets: Vec<_> = bounded.map(|(bound, count)| (bound.as_secs_f64(), count)).collect();
    let count = spans.buckets().map(|(_, count)| count).sum();
    out.encode_descriptor(name, help, None, MetricType::Histogram)?.encode_histogram::<NoLabelSet>(
        spans.sum().as_secs_f64(),
        count,
        &buckets,
        None,
    )
}
