//! A polars frame that shows and saves itself.

pub(crate) mod cells;
mod render;
mod reshape;
mod values;
mod verbs;

pub use render::Format;
pub use values::Values;

use crate::{
    Error, Provenance, Result,
    io::{self, units::plain},
};
use ndarray::Array2;
use polars::prelude::{Column, DataFrame, DataType};
use std::{path::Path, sync::Arc};

/// Named columns of equal length. Every verb returns a new table, and copies are cheap.
///
/// A column is found by its exact name or, failing that, whatever its case, spaces and punctuation. Any
/// other name gives an error that suggests the nearest one.
///
/// ```
/// use warpbook::prelude::*;
///
/// let runs = Table::from_csv("kernel,bytes,time_ms\ncopy,8e6,0.02\ncopy,16e6,0.04\nscan,8e6,0.05")?;
/// let rates = runs
///     .derive("gb_per_s", col("bytes") / col("time_ms") / lit(1e6))?
///     .group_by(&["kernel"], &[col("gb_per_s").median()])?
///     .sort(&["gb_per_s"])?;
/// assert_eq!(rates.strings("kernel")?, ["scan", "copy"]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Default)]
pub struct Table {
    frame: DataFrame,
    provenance: Provenance,
    title: Option<String>,
    origin: Option<Arc<cells::Origin>>,
}

impl From<DataFrame> for Table {
    fn from(frame: DataFrame) -> Self {
        Self { frame, ..Self::default() }
    }
}

impl Table {
    /// Reads CSV, TSV, JSON, JSON Lines, Parquet or a workbook, packed or not, with its columns as they
    /// are named there. The format, separator and decimal mark are detected. For a tool's output, or
    /// for several files, there is [`import`](crate::import).
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let source = io::source::Source::one(path.as_ref())?;
        let frame =
            io::frame(&source.bytes, &io::Dialect::default()).map_err(|error| error.at(&source.place))?;
        Ok(Self::from_file(frame, &source.place))
    }

    /// Reads CSV text, as [`Table::read`] would from a file.
    pub fn from_csv(text: &str) -> Result<Self> {
        Ok(io::delimited::parse(text, &io::Dialect::default())?.0.into())
    }

    /// The polars frame, for anything the verbs lack. `Table::from` leads back.
    pub fn frame(&self) -> &DataFrame {
        &self.frame
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.frame.height()
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The column names, in order.
    pub fn columns(&self) -> Vec<String> {
        self.frame.columns().iter().map(|column| column.name().to_string()).collect()
    }

    /// Where the numbers came from.
    pub fn provenance(&self) -> &Provenance {
        &self.provenance
    }

    /// States where the numbers came from.
    pub fn with_provenance(&self, provenance: Provenance) -> Self {
        Self { provenance, ..self.clone() }
    }

    /// Sets the heading under which this table is shown. Derived tables do not inherit it.
    pub fn title(&self, title: &str) -> Self {
        Self { title: Some(title.to_owned()), ..self.clone() }
    }

    /// Whether `column` holds numbers or booleans.
    pub fn is_numeric(&self, column: &str) -> Result<bool> {
        let kind = self.column(column)?.dtype();
        Ok(kind.is_primitive_numeric() || kind.is_bool())
    }

    /// A column as numbers: NaN where a value is missing, 0 and 1 for booleans.
    pub fn numbers(&self, column: &str) -> Result<Vec<f64>> {
        if !self.is_numeric(column)? {
            let cells = self.strings(column)?;
            if let Some(row) = cells.iter().position(|cell| !cell.is_empty() && cell.parse::<f64>().is_err())
            {
                let cause = format!("{:?} is not a number", cells[row]);
                let place = format!("column {column:?}, row {}", row + 1);
                return Err(Error::invalid(cause)
                    .at(place)
                    .fix("correct the cell, or choose a numeric column"));
            }
            return Ok(cells.iter().map(|cell| cell.parse().unwrap_or(f64::NAN)).collect());
        }
        let floats = self.column(column)?.cast(&DataType::Float64)?;
        Ok(floats.f64()?.iter().map(|value| value.unwrap_or(f64::NAN)).collect())
    }

    /// A column as text, empty where a value is missing.
    pub fn strings(&self, column: &str) -> Result<Vec<String>> {
        Ok(render::exact_cells(self.column(column)?).into_iter().map(Option::unwrap_or_default).collect())
    }

    /// Numeric columns as a matrix with one row per row.
    pub fn to_ndarray(&self, columns: &[&str]) -> Result<Array2<f64>> {
        let columns = columns.iter().map(|name| self.numbers(name)).collect::<Result<Vec<_>>>()?;
        Ok(Array2::from_shape_fn((self.len(), columns.len()), |(row, column)| columns[column][row]))
    }

    pub(crate) fn column(&self, name: &str) -> Result<&Column> {
        let columns = self.frame.columns();
        if let Some(exact) = columns.iter().find(|column| column.name() == name) {
            return Ok(exact);
        }

        let wanted = plain(name);
        match columns.iter().filter(|column| plain(column.name()) == wanted).collect::<Vec<_>>()[..] {
            [only] if !wanted.is_empty() => Ok(only),
            _ => Err(Error::unknown("column", name, &self.columns())),
        }
    }

    /// A table of `frame` with this one's provenance.
    fn derived(&self, frame: DataFrame) -> Self {
        Self { frame, provenance: self.provenance.clone(), title: None, origin: None }
    }

    /// A new table of `columns` with this provenance.
    pub(crate) fn of(provenance: &Provenance, columns: Vec<(&str, Values)>) -> Result<Self> {
        let empty = Self::default().with_provenance(provenance.clone());
        columns.into_iter().try_fold(empty, |table, (name, values)| table.with_column(name, values))
    }
}

/// Whether a table would take either name for the other.
pub(crate) fn same_name(a: &str, b: &str) -> bool {
    a == b || (!plain(a).is_empty() && plain(a) == plain(b))
}
