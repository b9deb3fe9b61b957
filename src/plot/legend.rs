//! Sorting rows into the categories, colours and panels of a chart.

use super::style;
use crate::{Error, Result, Table, display::text::compact, stats};
use plotters::style::RGBColor;

const RANGES: usize = 6;

/// The distinct values of a column, and which of them each row has.
pub struct Levels {
    pub names: Vec<String>,
    pub of_row: Vec<usize>,
}

impl Levels {
    /// Text in order of first appearance, numbers in rising order. With no column, one level.
    pub fn of(table: &Table, column: Option<&str>, limit: usize) -> Result<Self> {
        let Some(column) = column else {
            return Ok(Self { names: vec![String::new()], of_row: vec![0; table.len()] });
        };
        let cells = table.strings(column)?;
        let mut names = stats::levels(cells.clone()).0;
        if names.len() > limit {
            let cause = format!(
                "column {column:?} has {} different values, and this chart can show {limit}",
                names.len()
            );
            return Err(Error::invalid(cause).fix("filter or group the table first"));
        }
        let is_numeric = table.is_numeric(column)?;
        if is_numeric {
            let value = |name: &String| name.parse().unwrap_or(f64::NAN);
            names.sort_by(|a, b| value(a).total_cmp(&value(b)));
        }
        let of_row =
            cells.iter().map(|cell| names.iter().position(|name| name == cell).unwrap_or(0)).collect();
        let shown = |name: String| match name.parse() {
            _ if name.is_empty() => "(missing)".into(),
            Ok(number) if is_numeric && name.contains(['.', 'e']) => compact(number, 6),
            _ => name,
        };
        Ok(Self { names: names.into_iter().map(shown).collect(), of_row })
    }

    /// Levels with a colour each. Numbers too many for the palette fall into ranges along a ramp.
    pub fn colored(table: &Table, column: Option<&str>, limit: usize) -> Result<(Self, Vec<RGBColor>)> {
        if let Some(column) = column
            && table.is_numeric(column)?
            && stats::levels(table.strings(column)?).0.len() > style::PALETTE_SIZE
        {
            return Ok(Self::ranges(&table.numbers(column)?));
        }
        let levels = Self::of(table, column, limit)?;
        let count = levels.names.len();
        Ok((levels, (0..count).map(|index| style::series_color(index, count)).collect()))
    }

    fn ranges(values: &[f64]) -> (Self, Vec<RGBColor>) {
        let sorted = stats::sorted(values.iter().copied());
        let mut edges: Vec<_> =
            (0..=RANGES).map(|index| stats::quantile(&sorted, index as f64 / RANGES as f64)).collect();
        edges.dedup();
        let count = edges.len() - 1;
        let mut names: Vec<_> = edges
            .windows(2)
            .map(|edge| format!("{} to {}", compact(edge[0], 3), compact(edge[1], 3)))
            .collect();
        let mut colors: Vec<_> = (0..count).map(|index| style::ramp(index as f64 / count as f64)).collect();
        if sorted.len() < values.len() {
            names.push("(missing)".into());
            colors.push(style::MUTED);
        }
        let level = |value: &f64| {
            if value.is_finite() { edges[1..count].partition_point(|edge| edge <= value) } else { count }
        };
        (Self { names, of_row: values.iter().map(level).collect() }, colors)
    }
}

pub enum Legend {
    None,
    Swatches { title: String, entries: Vec<(String, RGBColor)> },
    Ramp { title: String, low: f64, high: f64 },
}
