//! The headline as a bar chart.

use crate::contestant::{Contestant, Program};
use crate::results::Results;
use anyhow::Result;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};
use std::path::Path;

const FONT: &str = "sans-serif";
const TITLE: &str = "Millions of deliveries a second on one core, at a p99 of 50 ms or less";
/// The part of a group's width that its bars fill.
const FILL: f64 = 0.84;

pub fn draw(results: &Results, path: &Path) -> Result<()> {
    let Results { columns, rows, .. } = results;
    let millions = |row, column: &Contestant| Some(results.value(row, &column.name)? / 1e6);
    let values = rows.iter().flat_map(|row| columns.iter().filter_map(move |c| millions(row, c)));
    let top = values.fold(0.001, f64::max) * 1.1;

    let area = SVGBackend::new(path, (900, 420)).into_drawing_area();
    area.fill(&WHITE)?;
    let mut chart = ChartBuilder::on(&area)
        .caption(TITLE, (FONT, 22))
        .margin(16)
        .x_label_area_size(30)
        .y_label_area_size(44)
        .build_cartesian_2d(-0.5..rows.len() as f64 - 0.5, 0.0..top)?;
    chart
        .configure_mesh()
        .disable_x_mesh()
        .max_light_lines(0)
        .x_labels(rows.len())
        .x_label_formatter(&|x| rows[x.round() as usize].case.name.clone())
        .label_style((FONT, 17))
        .draw()?;

    let width = FILL / columns.len() as f64;
    let label = TextStyle::from((FONT, 14)).pos(Pos::new(HPos::Center, VPos::Bottom));
    for (place, column) in columns.iter().enumerate() {
        let (name, color) = legend(column);
        let bars = rows.iter().enumerate().filter_map(|(group, row)| {
            Some((group as f64 - FILL / 2.0 + place as f64 * width, millions(row, column)?))
        });
        let bar = |(x, y)| Rectangle::new([(x, 0.0), (x + width * 0.92, y)], color.filled());
        chart
            .draw_series(bars.clone().map(bar))?
            .label(name)
            .legend(move |(x, y)| Rectangle::new([(x, y - 6), (x + 14, y + 6)], color.filled()));
        chart.draw_series(bars.map(|(x, y)| {
            let decimals = if y < 10.0 { 2 } else { 1 };
            Text::new(format!("{y:.decimals$}"), (x + width * 0.46, y + top / 100.0), label.clone())
        }))?;
    }
    let mut key = chart.configure_series_labels();
    key.position(SeriesLabelPosition::UpperLeft).label_font((FONT, 17)).background_style(WHITE);
    key.draw()?;
    Ok(area.present()?)
}

fn legend(column: &Contestant) -> (String, RGBColor) {
    let color = match column.program {
        Program::Tokio => RGBColor(130, 130, 130),
        Program::Netty => RGBColor(190, 190, 190),
        Program::Framewire if column.name == column.wire => RGBColor(110, 175, 235),
        Program::Framewire => RGBColor(20, 95, 190),
        Program::Other(_) => RGBColor(230, 150, 40),
    };
    match column.program {
        Program::Framewire => (format!("framewire, {}", column.wire), color),
        _ => (column.name.clone(), color),
    }
}
