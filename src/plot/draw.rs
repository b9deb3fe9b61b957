//! Laying a scene out on the page. Lengths here are in pixels.

use super::{
    Preset,
    canvas::{Canvas, Frame, LABEL, TICK},
    legend::Legend,
    scene::{Panel, Scene},
    style::{self, GRID, INK, MUTED, WARNING},
};
use crate::{Result, display::text::compact};
use plotters::style::{WHITE, text_anchor::HPos};

const MARGIN: f64 = 12.0;
const TITLE: f64 = 14.0;
const FOOTER: f64 = 10.0;
const LINE: f64 = 18.0;
const GAP: f64 = 14.0;
const SMALLEST_PANEL: f64 = 30.0;

pub fn draw(scene: &Scene, preset: Preset) -> Result<String> {
    let count = scene.panels.len();
    let columns = match count {
        0..=3 => count,
        4 => 2,
        5 | 6 | 9 => 3,
        _ => 4,
    };
    let rows = count.div_ceil(columns);
    let size = scene.size.map_or_else(|| natural_size(scene, columns, rows), |(w, h)| (w.into(), h.into()));
    let is_busy =
        count > 1 || scene.axes.iter().flat_map(|axis| &axis.categories).any(|names| names.len() > 12);
    let ((width, height), zoom) = preset.layout(size, is_busy);
    let room = width - 2.0 * MARGIN;

    let mut document = String::new();
    let mut canvas = Canvas::new(&mut document, width, height, zoom);
    canvas.rectangle((0.0, 0.0), (width, height), WHITE, 1.0)?;
    let mut top = MARGIN;
    for line in style::wrap(&scene.title, TITLE, room) {
        canvas.text(&line, (MARGIN, top + 8.0), TITLE, HPos::Left, INK)?;
        top += LINE + 3.0;
    }
    top = legend(&canvas, &scene.legend, top, room)?;
    let mut bottom = height - MARGIN / 2.0;
    for line in style::wrap(&scene.footer, FOOTER, room).iter().rev() {
        canvas.text(
            line,
            (MARGIN, bottom - 7.0),
            FOOTER,
            HPos::Left,
            if scene.is_simulated { WARNING } else { MUTED },
        )?;
        bottom -= 14.0;
    }
    let [x_axis, y_axis] = &scene.axes;
    let label_room = |label: &str| if label.is_empty() { 0.0 } else { LINE + 2.0 };
    bottom -= label_room(&x_axis.label);
    let left = MARGIN + label_room(&y_axis.label);

    // Panels on shared scales label only the outer edge.
    let heading = if scene.panels[0].title.is_empty() { 4.0 } else { LINE + 2.0 };
    let cell_height = (bottom - top) / rows as f64;
    let y_count = tick_count(cell_height - heading - LINE, 55.0);
    let y_ticks: Vec<_> = scene.panels.iter().map(|panel| y_axis.ticks(panel.ranges[1], y_count)).collect();
    let gutter = style::widest(y_ticks.iter().flatten().map(|(_, label)| label), TICK).min(width / 3.0) + 7.0;
    let between = if scene.free_scales { GAP + gutter } else { GAP };
    let panel_width = (width - MARGIN - left - gutter - between * (columns - 1) as f64) / columns as f64;
    let panel_width = panel_width.max(SMALLEST_PANEL);
    let names = x_axis.ticks((0.0, 1.0), 1);
    let longest_name = style::widest(names.iter().map(|(_, name)| name), TICK);
    let upright = x_axis.categories.is_some() && longest_name + 4.0 > panel_width / names.len() as f64;
    let foot = if upright { longest_name.min(height / 3.0) + 10.0 } else { LINE + 2.0 };
    let below = if scene.free_scales { foot + 6.0 } else { 6.0 };
    let panel_height =
        ((bottom - top - foot - below * (rows - 1) as f64) / rows as f64 - heading).max(SMALLEST_PANEL);

    canvas.budget_dots(scene.panels.iter().flat_map(|panel| &panel.marks), count);
    for (index, (panel, y_ticks)) in scene.panels.iter().zip(y_ticks).enumerate() {
        let (column, row) = (index % columns, index / columns);
        let (x_range, (low, high)) = (panel.ranges[0], panel.ranges[1]);
        let frame = Frame {
            left: left + gutter + column as f64 * (panel_width + between),
            top: top + heading + row as f64 * (panel_height + heading + below),
            width: panel_width,
            height: panel_height,
            // Categories read from the top down.
            ranges: [x_range, if y_axis.categories.is_some() { (high, low) } else { (low, high) }],
        };
        let labelled = scene.free_scales || index + columns >= count;
        let room_below = if index + columns >= count && row + 1 < rows { foot + panel_height } else { foot };
        x_ticks(&canvas, scene, &frame, labelled.then_some(room_below), upright, width)?;
        let labelled = scene.free_scales || column == 0;
        let stride = (y_ticks.len() as f64 * (TICK + 1.0) / panel_height).ceil().max(1.0) as usize;
        for (position, label) in y_ticks.iter().step_by(stride) {
            let y = frame.pixel((x_range.0, *position)).1;
            if y_axis.categories.is_none() {
                canvas.line(&[(frame.left, y), (frame.left + frame.width, y)], GRID, 1.0)?;
            }
            if labelled {
                canvas.text(
                    &style::fit(label, TICK, gutter - 6.0),
                    (frame.left - 6.0, y),
                    TICK,
                    HPos::Right,
                    INK,
                )?;
            }
        }
        contents(&canvas, panel, &frame)?;
    }

    let (across, up) = (width - MARGIN - left - gutter, bottom - top - foot - heading);
    let x_label = style::fit(&x_axis.label, LABEL, across);
    canvas.text(&x_label, (left + gutter + across / 2.0, bottom + 8.0), LABEL, HPos::Center, INK)?;
    let y_label = style::fit(&y_axis.label, LABEL, bottom - top);
    canvas.upright_text(&y_label, (MARGIN + 5.0, top + heading + up / 2.0), LABEL, HPos::Center)?;
    drop(canvas);
    Ok(document)
}

fn natural_size(scene: &Scene, columns: usize, rows: usize) -> (f64, f64) {
    let series = match &scene.legend {
        Legend::Swatches { entries, .. } => entries.len(),
        _ => 1,
    };
    let panel_height = match &scene.axes[1].categories {
        Some(names) => {
            (names.len() as f64 * (9.0 * series as f64).clamp(22.0, 50.0)).clamp(110.0, 900.0) + 30.0
        }
        None if columns > 1 => 210.0,
        None => 290.0,
    };
    (if columns > 1 { 780.0 } else { 680.0 }, (120.0 + rows as f64 * panel_height).min(4000.0))
}

fn tick_count(length: f64, spacing: f64) -> usize {
    ((length / spacing) as usize).clamp(3, 8)
}

/// Grid lines, with labels if there is `room` for them below.
fn x_ticks(
    canvas: &Canvas,
    scene: &Scene,
    frame: &Frame,
    room: Option<f64>,
    upright: bool,
    page_width: f64,
) -> Result<()> {
    let (axis, foot) = (&scene.axes[0], frame.top + frame.height);
    let mut free_from = frame.left - if upright { TICK } else { GAP };
    for (position, label) in axis.ticks(frame.ranges[0], tick_count(frame.width, 75.0)) {
        let x = frame.pixel((position, frame.ranges[1].0)).0;
        if axis.categories.is_none() {
            canvas.line(&[(x, frame.top), (x, foot)], GRID, 1.0)?;
        }
        let half = if upright { TICK } else { style::text_width(&label, TICK) } / 2.0;
        let limit = (frame.left + frame.width + GAP / 2.0 + 4.0).min(page_width);
        let Some(room) = room.filter(|_| x - half >= free_from && x + half <= limit) else { continue };
        free_from = x + half + 3.0;
        match upright {
            true => canvas.upright_text(
                &style::fit(&label, TICK, room - 9.0),
                (x, foot + 6.0),
                TICK,
                HPos::Right,
            )?,
            false => canvas.text(&label, (x, foot + 11.0), TICK, HPos::Center, INK)?,
        }
    }
    Ok(())
}

fn contents(canvas: &Canvas, panel: &Panel, frame: &Frame) -> Result<()> {
    let (centre, right, foot) =
        (frame.left + frame.width / 2.0, frame.left + frame.width, frame.top + frame.height);
    canvas.text(
        &style::fit(&panel.title, LABEL, frame.width),
        (centre, frame.top - 9.0),
        LABEL,
        HPos::Center,
        INK,
    )?;
    canvas.marks(&panel.marks, frame)?;
    if panel.marks.iter().all(|mark| mark.points.is_empty()) {
        canvas.text("no data", (centre, frame.top + frame.height / 2.0), LABEL, HPos::Center, MUTED)?;
    }
    canvas.line(&[(frame.left, frame.top), (frame.left, foot), (right, foot)], MUTED, 1.0)
}

/// Draws the legend from `top`, above the panels where it hides no data. Returns where it ends.
fn legend(canvas: &Canvas, legend: &Legend, top: f64, room: f64) -> Result<f64> {
    let (Legend::Swatches { title, .. } | Legend::Ramp { title, .. }) = legend else { return Ok(top) };
    let (mut x, mut y) = (MARGIN, top + 8.0);
    let word = |text: &str, x: f64, y: f64, color| -> Result<f64> {
        let text = style::fit(text, TICK, room / 2.0);
        canvas.text(&text, (x, y), TICK, HPos::Left, color)?;
        Ok(style::text_width(&text, TICK))
    };
    x += word(title, x, y, MUTED)? + GAP;
    match legend {
        Legend::Swatches { entries, .. } => {
            for (name, color) in entries {
                if x + GAP + style::text_width(name, TICK).min(room / 2.0) > MARGIN + room {
                    (x, y) = (MARGIN, y + LINE);
                }
                canvas.rectangle((x, y - 5.0), (x + 10.0, y + 5.0), *color, 1.0)?;
                x += word(name, x + GAP, y, INK)? + 2.0 * GAP;
            }
        }
        Legend::Ramp { low, high, .. } => {
            x += word(&compact(*low, 3), x, y, INK)? + 5.0;
            for step in 0..30 {
                canvas.rectangle(
                    (x, y - 5.0),
                    (x + 4.0, y + 5.0),
                    style::ramp(f64::from(step) / 29.0),
                    1.0,
                )?;
                x += 4.0;
            }
            word(&compact(*high, 3), x + 5.0, y, INK)?;
        }
        Legend::None => {}
    }
    Ok(y + 12.0)
}
