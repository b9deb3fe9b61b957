//! Charts, drawn with plotters and an embedded font.
//!
//! A chart begins as a method of [`Table`] and is refined by chaining. It reads its columns only
//! when it is shown or saved, so that is where a wrong name is reported. Rows that an axis cannot
//! place (missing, infinite, or not positive on a log axis) are left out and counted in the footer.
//!
//! ```
//! use warpbook::prelude::*;
//!
//! let runs = Table::from_csv("gpu,n,time\na,1e3,1e-5\na,1e6,4e-5\nb,1e3,1e-5\nb,1e6,9e-5")?;
//! let chart = runs.line("n", "time").color("gpu").log_x().log_y().y_unit("s");
//! assert!(chart.to_svg()?.contains("20 µs"));
//! # Ok::<(), Error>(())
//! ```

mod annotate;
mod axis;
mod canvas;
mod draw;
mod export;
mod legend;
mod marks;
mod preset;
mod scene;
mod style;
mod svg;

pub use preset::Preset;

use crate::{
    Result, Table,
    display::{Content, showable},
};

#[derive(Debug, Clone, PartialEq)]
enum Kind {
    Scatter,
    /// A scatter on equal axes, with the line on which they agree.
    Parity,
    Line,
    Bar,
    Histogram,
    Box,
    /// With the column that colours the cells.
    HeatMap(String),
}

#[derive(Debug, Clone, Default)]
struct AxisOptions {
    label: Option<String>,
    unit: Option<String>,
    log: bool,
    from_zero: bool,
}

/// Labelled dots from a second table.
#[derive(Clone)]
struct Annotations {
    table: Table,
    x: String,
    y: String,
    label: String,
    /// The column of heights to which a stem joins each dot.
    stem: Option<String>,
}

/// A chart of a table. It has a white ground, so it reads the same on light and dark themes.
#[derive(Clone)]
#[must_use = "a chart appears only as a cell's last expression, or through `show` or `save`"]
pub struct Chart {
    table: Table,
    kind: Kind,
    /// The column of positions or categories.
    x: String,
    /// The column of values.
    y: String,
    color: Option<String>,
    facet: Option<String>,
    error_bars: Option<(String, String)>,
    annotations: Option<Annotations>,
    bins: Option<usize>,
    title: Option<String>,
    /// Across the page, and up it.
    axes: [AxisOptions; 2],
    horizontal: bool,
    free_scales: bool,
    size: Option<(u32, u32)>,
    pub(crate) preset: Preset,
}

impl Table {
    fn chart(&self, kind: Kind, x: &str, y: &str) -> Chart {
        Chart {
            table: self.clone(),
            kind,
            x: x.into(),
            y: y.into(),
            color: None,
            facet: None,
            error_bars: None,
            annotations: None,
            bins: None,
            title: None,
            axes: Default::default(),
            horizontal: false,
            free_scales: false,
            size: None,
            preset: Preset::Screen,
        }
    }

    /// One dot per row. In a large table, dots that would be hidden under others are not drawn.
    pub fn scatter(&self, x: &str, y: &str) -> Chart {
        self.chart(Kind::Scatter, x, y)
    }

    /// The rows joined in order of `x`.
    pub fn line(&self, x: &str, y: &str) -> Chart {
        self.chart(Kind::Line, x, y)
    }

    /// One bar per row. [`Chart::color`] makes groups of bars.
    pub fn bar(&self, category: &str, value: &str) -> Chart {
        self.chart(Kind::Bar, category, value)
    }

    /// How many rows fall in each range of `column`.
    pub fn histogram(&self, column: &str) -> Chart {
        self.chart(Kind::Histogram, column, column)
    }

    /// Quartiles per category, whiskers to 1.5 interquartile ranges, and dots beyond.
    pub fn box_plot(&self, category: &str, value: &str) -> Chart {
        self.chart(Kind::Box, category, value)
    }

    /// One cell per row, at its `x` and `y` and coloured by its `value`.
    pub fn heat_map(&self, x: &str, y: &str, value: &str) -> Chart {
        self.chart(Kind::HeatMap(value.into()), x, y)
    }

    /// Predictions up the page against measurements across it, with the line where they agree.
    pub fn predicted_vs_measured(&self, predicted: &str, measured: &str) -> Chart {
        self.chart(Kind::Parity, measured, predicted)
    }
}

impl Chart {
    /// One colour per value of `column`, with a legend. Many distinct numbers are put in ranges.
    pub fn color(self, column: &str) -> Self {
        Self { color: Some(column.into()), ..self }
    }

    /// Small multiples: one panel per value of `column`.
    pub fn facet(self, column: &str) -> Self {
        Self { facet: Some(column.into()), ..self }
    }

    /// Lets each panel choose its own axis ranges.
    pub fn free_scales(self) -> Self {
        Self { free_scales: true, ..self }
    }

    /// A whisker from `low` to `high` on each dot or bar.
    pub fn error_bars(self, low: &str, high: &str) -> Self {
        Self { error_bars: Some((low.into(), high.into())), ..self }
    }

    /// Adds a dark dot for each row of `points`, named by its `label` where there is room. This is
    /// for scatter and line charts with numbers on both axes.
    pub fn annotate(self, points: &Table, x: &str, y: &str, label: &str) -> Self {
        let table = self.table.with_provenance(self.table.provenance().and(points.provenance()));
        let points =
            Annotations { table: points.clone(), x: x.into(), y: y.into(), label: label.into(), stem: None };
        Self { table, annotations: Some(points), ..self }
    }

    /// Joins each annotation to the height in its `column`.
    pub(crate) fn stems(mut self, column: &str) -> Self {
        self.annotations.iter_mut().for_each(|points| points.stem = Some(column.into()));
        self
    }

    /// The number of bins in a histogram, from 1 to 1,000.
    pub fn bins(self, count: usize) -> Self {
        Self { bins: Some(count), ..self }
    }

    /// Turns the chart on its side, which suits long category names. The `x` and `y` of the other
    /// methods still mean across and up the page.
    pub fn horizontal(self) -> Self {
        Self { horizontal: true, ..self }
    }

    /// The heading.
    pub fn title(self, title: &str) -> Self {
        Self { title: Some(title.into()), ..self }
    }

    /// Width and height in CSS pixels, each from 200 to 4,000.
    pub fn size(self, width: u32, height: u32) -> Self {
        Self { size: Some((width, height)), ..self }
    }

    /// Sizes it for a paper or a slide.
    pub fn preset(self, preset: Preset) -> Self {
        Self { preset, ..self }
    }

    /// Names the x axis, in place of its column's name.
    pub fn x_label(mut self, label: &str) -> Self {
        self.axes[0].label = Some(label.into());
        self
    }

    /// Names the y axis, in place of its column's name.
    pub fn y_label(mut self, label: &str) -> Self {
        self.axes[1].label = Some(label.into());
        self
    }

    /// The unit of the x values. `s`, `B`, `B/s`, `FLOP`, `FLOP/s` and `Hz` go on the ticks with SI
    /// prefixes; any other follows the label.
    pub fn x_unit(mut self, unit: &str) -> Self {
        self.axes[0].unit = Some(unit.into());
        self
    }

    /// The unit of the y values, as for [`Chart::x_unit`].
    pub fn y_unit(mut self, unit: &str) -> Self {
        self.axes[1].unit = Some(unit.into());
        self
    }

    /// A logarithmic x axis.
    pub fn log_x(mut self) -> Self {
        self.axes[0].log = true;
        self
    }

    /// A logarithmic y axis.
    pub fn log_y(mut self) -> Self {
        self.axes[1].log = true;
        self
    }

    /// Makes a linear y axis reach zero.
    pub fn y_from_zero(mut self) -> Self {
        self.axes[1].from_zero = true;
        self
    }

    /// The chart as an SVG document.
    pub fn to_svg(&self) -> Result<String> {
        draw::draw(&scene::Scene::of(self)?, self.preset)
    }

    pub(crate) fn content(&self) -> Result<Content> {
        let provenance = self.table.provenance().clone();
        let name = self.title.clone().unwrap_or_else(|| format!("{} by {}", self.y, self.x));
        let origin = provenance.caption().map_or(String::new(), |origin| format!(". {origin}"));
        Ok(Content {
            text: format!("[Chart: {name}{origin}]"),
            mime: "image/svg+xml",
            rich: self.to_svg()?,
            provenance,
        })
    }
}

showable!(Chart);
