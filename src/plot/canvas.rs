//! Putting marks and text on a plotters drawing area, with no more detail than can be seen.

use super::{
    annotate,
    marks::{Mark, Point, Shape},
    style::{self, FONT, INK},
    svg::{SCALE, Svg},
};
use crate::{Error, Result};
use plotters::{
    coord::Shift,
    prelude::{
        Circle, Color, DrawingArea, FontTransform, IntoDrawingArea, IntoFont, PathElement, RGBColor,
        Rectangle, Text,
    },
    style::text_anchor::{HPos, Pos, VPos},
};
use std::collections::HashMap;

pub const TICK: f64 = 11.0;
pub const LABEL: f64 = 12.0;

/// At about twelve bytes a dot, this keeps a chart under 300 KB.
const MAX_DOTS: usize = 16_000;
/// How many dots may lie on one spot. Each layer darkens it, so that density shows.
const LAYERS: usize = 3;

/// A panel's place on the page, and the axis positions at its edges.
pub struct Frame {
    pub left: f64,
    pub top: f64,
    pub width: f64,
    pub height: f64,
    pub ranges: [(f64, f64); 2],
}

impl Frame {
    pub fn pixel(&self, (x, y): Point) -> Point {
        let fraction = |at: f64, (start, end): (f64, f64)| ((at - start) / (end - start)).clamp(0.0, 1.0);
        (
            self.left + self.width * fraction(x, self.ranges[0]),
            self.top + self.height * (1.0 - fraction(y, self.ranges[1])),
        )
    }
}

pub struct Canvas<'a> {
    area: DrawingArea<Svg<'a>, Shift>,
    radius: f64,
    opacity: f64,
    /// The most dots that one panel may draw.
    panel_dots: usize,
}

fn units((x, y): Point) -> (i32, i32) {
    ((x * SCALE).round() as i32, (y * SCALE).round() as i32)
}

impl<'a> Canvas<'a> {
    pub fn new(document: &'a mut String, width: f64, height: f64, zoom: f64) -> Self {
        Self {
            area: Svg::new(document, width, height, zoom).into_drawing_area(),
            radius: 3.5,
            opacity: 1.0,
            panel_dots: MAX_DOTS,
        }
    }

    /// Makes dots smaller and fainter the more of them there are.
    pub fn budget_dots<'m>(&mut self, marks: impl Iterator<Item = &'m Mark>, panels: usize) {
        let dots: usize =
            marks.filter(|mark| matches!(mark.shape, Shape::Dots)).map(|mark| mark.points.len()).sum();
        (self.radius, self.opacity) = match dots {
            0..=100 => (3.5, 0.9),
            101..=2000 => (2.25, 0.6),
            2001..=MAX_DOTS => (1.5, 0.55),
            _ => (2.0, 0.45),
        };
        self.panel_dots = if dots > MAX_DOTS { MAX_DOTS / panels } else { MAX_DOTS };
    }

    pub fn text(&self, text: &str, at: Point, size: f64, anchor: HPos, color: RGBColor) -> Result<()> {
        self.turned_text(text, at, size, anchor, color, FontTransform::None)
    }

    /// Text that reads up the page.
    pub fn upright_text(&self, text: &str, at: Point, size: f64, anchor: HPos) -> Result<()> {
        self.turned_text(text, at, size, anchor, INK, FontTransform::Rotate270)
    }

    fn turned_text(
        &self,
        text: &str,
        at: Point,
        size: f64,
        anchor: HPos,
        color: RGBColor,
        turn: FontTransform,
    ) -> Result<()> {
        if text.is_empty() {
            return Ok(());
        }
        let style = (FONT, size * SCALE)
            .into_font()
            .transform(turn)
            .color(&color)
            .pos(Pos::new(anchor, VPos::Center));
        self.area.draw(&Text::new(text, units(at), style)).map_err(Error::invalid)
    }

    pub fn line(&self, points: &[Point], color: RGBColor, width: f64) -> Result<()> {
        let points: Vec<_> = points.iter().copied().map(units).collect();
        self.area
            .draw(&PathElement::new(points, color.stroke_width((width * SCALE) as u32)))
            .map_err(Error::invalid)
    }

    pub fn rectangle(&self, from: Point, to: Point, color: RGBColor, opacity: f64) -> Result<()> {
        self.area
            .draw(&Rectangle::new([units(from), units(to)], color.mix(opacity).filled()))
            .map_err(Error::invalid)
    }

    pub fn marks(&self, marks: &[Mark], frame: &Frame) -> Result<()> {
        let mut dots = Vec::new();
        for mark in marks {
            let points: Vec<_> = mark.points.iter().map(|&point| frame.pixel(point)).collect();
            match (&mark.shape, &points[..]) {
                (Shape::Dots, _) => dots.push((mark.color, points)),
                (Shape::Path, _) => self.line(&outline(&points), mark.color, 1.5)?,
                (Shape::Rectangle(opacity), &[from, to]) => self.rectangle(from, to, mark.color, *opacity)?,
                (Shape::Label(text), &[from, to])
                    if style::text_width(text, TICK) + 2.0 < (to.0 - from.0).abs()
                        && TICK < (to.1 - from.1).abs() =>
                {
                    self.text(
                        text,
                        ((from.0 + to.0) / 2.0, (from.1 + to.1) / 2.0),
                        TICK,
                        HPos::Center,
                        mark.color,
                    )?;
                }
                _ => {}
            }
        }
        self.dots(&dots)?;
        for (text, at) in annotate::place_tags(marks, frame) {
            self.text(&text, at, annotate::TAG, HPos::Left, INK)?;
        }
        Ok(())
    }

    /// Keeps a few dots of each colour per cell of a grid, coarsened until they fit the budget.
    /// A lone dot always has a cell to itself, so outliers are never lost.
    fn dots(&self, series: &[(RGBColor, Vec<Point>)]) -> Result<()> {
        let total: usize = series.iter().map(|(_, points)| points.len()).sum();
        let mut cell = self.radius;
        let (radius, layered) = loop {
            let layered: Vec<_> =
                series.iter().map(|(_, points)| layers(points, cell, total > self.panel_dots)).collect();
            if layered.iter().flatten().map(Vec::len).sum::<usize>() <= self.panel_dots || cell > 200.0 {
                break (self.radius.max((cell * 0.55).min(4.0)), layered);
            }
            cell *= 1.2;
        };
        // Layer by layer, so that the last colour does not bury the others.
        for layer in 0..LAYERS {
            for ((color, points), layers) in series.iter().zip(&layered) {
                // A few dots among thousands would be missed.
                let (radius, opacity) =
                    if points.len() <= 30 { (radius.max(2.5), 0.9) } else { (radius, self.opacity) };
                // A path does not darken itself, and the back end joins like dots into one path.
                let style = color.mix(opacity - 0.01 * layer as f64).filled();
                for &point in &layers[layer] {
                    self.area
                        .draw(&Circle::new(units(point), (radius * SCALE) as u32, style))
                        .map_err(Error::invalid)?;
                }
            }
        }
        Ok(())
    }
}

/// Deals the dots of each cell into layers. Those left over go on top, or nowhere when thinning.
fn layers(points: &[Point], cell: f64, thin: bool) -> [Vec<Point>; LAYERS] {
    let mut layers: [Vec<Point>; LAYERS] = Default::default();
    let mut counts = HashMap::new();
    for &point in points {
        let count = counts.entry(((point.0 / cell) as i32, (point.1 / cell) as i32)).or_insert(0);
        if *count < LAYERS || !thin {
            layers[(*count).min(LAYERS - 1)].push(point);
        }
        *count += 1;
    }
    layers
}

/// A long line reduced to its ends and extremes within each pixel, which looks the same.
fn outline(points: &[Point]) -> Vec<Point> {
    let reduce = |run: &[Point]| {
        if run.len() <= 4 {
            return run.to_vec();
        }
        let by_height = |a: &&Point, b: &&Point| a.1.total_cmp(&b.1);
        [run.first(), run.iter().min_by(by_height), run.iter().max_by(by_height), run.last()]
            .into_iter()
            .flatten()
            .copied()
            .collect()
    };
    points.chunk_by(|a, b| a.0.floor() == b.0.floor()).flat_map(reduce).collect()
}
