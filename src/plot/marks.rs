//! The shapes that stand for one series of rows, in axis positions.

use super::style;
use crate::{display::text::compact, stats};
use plotters::style::{RGBColor, WHITE};

pub type Point = (f64, f64);

/// A bar's foot on a log axis: wherever the axis begins.
pub const FLOOR: f64 = f64::NEG_INFINITY;

pub enum Shape {
    Dots,
    Path,
    /// Between two opposite corners, with an opacity.
    Rectangle(f64),
    /// Centred between two corners, and shown only if it fits there.
    Label(String),
    /// Beside one point, wherever it covers nothing.
    Tag(String),
}

pub struct Mark {
    pub shape: Shape,
    pub points: Vec<Point>,
    pub color: RGBColor,
}

/// One row, placed.
#[derive(Clone, Copy)]
pub struct Datum {
    pub x: f64,
    pub y: f64,
    pub whisker: Option<(f64, f64)>,
    /// A heat map's value.
    pub shade: f64,
}

/// The rows of one colour in one panel.
pub struct Series {
    pub data: Vec<Datum>,
    pub color: RGBColor,
    /// Its centre and half its width within a category.
    pub offset: f64,
    pub half_width: f64,
}

impl Series {
    fn mark(&self, shape: Shape, points: Vec<Point>) -> Mark {
        Mark { shape, points, color: self.color }
    }

    fn points(&self) -> Vec<Point> {
        self.data.iter().map(|datum| (datum.x + self.offset, datum.y)).collect()
    }

    pub fn dots(&self) -> Vec<Mark> {
        vec![self.mark(Shape::Dots, self.points())]
    }

    pub fn line(&self) -> Vec<Mark> {
        let mut points = self.points();
        points.sort_by(|a, b| a.0.total_cmp(&b.0));
        let dots = (points.len() <= 30).then(|| self.mark(Shape::Dots, points.clone()));
        std::iter::once(self.mark(Shape::Path, points)).chain(dots).collect()
    }

    pub fn bars(&self, foot: f64) -> Vec<Mark> {
        let bar = |(x, y): Point| {
            self.mark(Shape::Rectangle(1.0), vec![(x - self.half_width, foot), (x + self.half_width, y)])
        };
        self.points().into_iter().map(bar).collect()
    }

    pub fn whiskers(&self, color: RGBColor) -> Vec<Mark> {
        let whisker = |datum: &Datum| {
            let ((low, high), x) = (datum.whisker?, datum.x + self.offset);
            Some(Mark { shape: Shape::Path, points: vec![(x, low), (x, high)], color })
        };
        self.data.iter().filter_map(whisker).collect()
    }

    pub fn histogram(&self, (low, high): (f64, f64), bins: usize, opacity: f64, log: bool) -> Vec<Mark> {
        let width = (high - low) / bins as f64;
        let mut counts = vec![0.0_f64; bins];
        for datum in &self.data {
            counts[(((datum.x - low) / width) as usize).min(bins - 1)] += 1.0;
        }
        let bar = |(bin, count): (usize, f64)| {
            let (foot, top) = if log { (FLOOR, count.log10()) } else { (0.0, count) };
            let left = low + bin as f64 * width;
            self.mark(Shape::Rectangle(opacity), vec![(left, foot), (left + width, top)])
        };
        counts.into_iter().enumerate().filter(|(_, count)| *count > 0.0).map(bar).collect()
    }

    pub fn boxes(&self) -> Vec<Mark> {
        let mut marks = Vec::new();
        for (category, values) in stats::group(self.data.iter().map(|datum| (datum.x as usize, datum.y))) {
            let values = stats::sorted(values);
            let [first, median, third] = [0.25, 0.5, 0.75].map(|fraction| stats::quantile(&values, fraction));
            let reach = 1.5 * (third - first);
            let (inside, outside): (Vec<f64>, Vec<f64>) =
                values.iter().partition(|&&value| (first - reach..=third + reach).contains(&value));
            let x = category as f64 + self.offset;
            let (left, right) = (x - self.half_width * 0.85, x + self.half_width * 0.85);
            marks.extend([
                self.mark(Shape::Path, vec![(x, *inside.first().unwrap_or(&first)), (x, first)]),
                self.mark(Shape::Path, vec![(x, third), (x, *inside.last().unwrap_or(&third))]),
                self.mark(Shape::Rectangle(0.6), vec![(left, first), (right, third)]),
                Mark { shape: Shape::Path, points: vec![(left, median), (right, median)], color: style::INK },
                self.mark(Shape::Dots, outside.into_iter().map(|value| (x, value)).collect()),
            ]);
        }
        marks
    }

    pub fn cells(&self, (low, high): (f64, f64)) -> Vec<Mark> {
        // Counts stay whole, and a share of 1 is written like its neighbours.
        let has_decimals = high - low > 0.1 && self.data.iter().any(|datum| datum.shade.fract() != 0.0);
        let cell = |datum: &Datum| {
            let fraction = (datum.shade - low) / (high - low);
            let points = vec![(datum.x - 0.5, datum.y - 0.5), (datum.x + 0.5, datum.y + 0.5)];
            let label = if has_decimals && datum.shade.abs() < 10.0 {
                format!("{:.2}", datum.shade)
            } else {
                compact(datum.shade, 3)
            };
            [
                Mark { shape: Shape::Rectangle(1.0), points: points.clone(), color: style::ramp(fraction) },
                Mark {
                    shape: Shape::Label(label),
                    points,
                    color: if fraction > 0.6 { style::INK } else { WHITE },
                },
            ]
        };
        self.data.iter().flat_map(cell).collect()
    }
}
