//! Scaling and encoding, learned from one table and applied to others.

use crate::{Error, Result, Table, display, stats};
use serde::{Deserialize, Serialize};

const MAX_LEVELS: usize = 1000;

fn missing_value(column: &str, row: usize) -> Error {
    let error =
        Error::invalid("the value is missing or infinite").at(format!("column {column:?}, row {}", row + 1));
    error.fix("remove such rows with drop_missing")
}

pub(super) fn finite(table: &Table, column: &str) -> Result<Vec<f64>> {
    let values = table.numbers(column)?;
    values
        .iter()
        .position(|value| !value.is_finite())
        .map_or(Ok(values), |row| Err(missing_value(column, row)))
}

pub(super) fn finite_or_missing(table: &Table, column: &str) -> Result<Vec<f64>> {
    let values = table.numbers(column)?;
    values
        .iter()
        .position(|value| value.is_infinite())
        .map_or(Ok(values), |row| Err(missing_value(column, row)))
}

pub(super) fn above_zero(table: &Table, column: &str) -> Result<Vec<f64>> {
    let values = finite(table, column)?;
    let Some(row) = values.iter().position(|&value| value <= 0.0) else { return Ok(values) };
    let error = Error::invalid(format!("{} is not above zero, as a logarithm or a ratio needs", values[row]));
    Err(table.blame_row(row, error.at(format!("column {column:?}")).fix("filter such rows out")))
}

/// Refuses values whose sums of squares could overflow.
pub(super) fn squarable<'v>(mut values: impl Iterator<Item = &'v f64>) -> Result<()> {
    match values.all(|value| value.abs() < 1e140) {
        true => Ok(()),
        false => {
            Err(Error::invalid("the values are too large to square").fix("rescale them, or take logarithms"))
        }
    }
}

pub(super) fn categories(table: &Table, column: &str) -> Result<Vec<String>> {
    let cells = table.strings(column)?;
    cells.iter().position(String::is_empty).map_or(Ok(cells), |row| Err(missing_value(column, row)))
}

/// Standardises columns with the mean and population deviation of the table it was fitted on, as
/// scikit-learn's `StandardScaler` does. A constant column becomes zeros.
///
/// ```
/// use warpbook::prelude::*;
///
/// let train = Table::from_csv("n\n1\n3")?;
/// let scaled = Scaler::fit(&train, &["n"])?.transform(&Table::from_csv("n\n5")?)?;
/// assert_eq!(scaled.numbers("n")?, [3.0]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Scaler {
    /// Name, mean and deviation.
    pub(super) columns: Vec<(String, f64, f64)>,
}

impl Scaler {
    /// Learns from the training rows only, so that nothing leaks from the test rows.
    pub fn fit(table: &Table, columns: &[&str]) -> Result<Self> {
        if table.is_empty() {
            return Err(Error::invalid("there are no rows to learn a scale from"));
        }
        let learn = |name: &&str| {
            let values = finite(table, name)?;
            squarable(values.iter()).map_err(|error| error.at(format!("column {name:?}")))?;
            Ok((name.to_string(), stats::mean(&values), stats::scale(&values)))
        };
        Ok(Self { columns: columns.iter().map(learn).collect::<Result<_>>()? })
    }

    /// `table` with the learned columns standardised in place.
    pub fn transform(&self, table: &Table) -> Result<Table> {
        self.columns.iter().try_fold(table.clone(), |scaled, (name, mean, scale)| {
            let values: Vec<_> = table.numbers(name)?.iter().map(|value| (value - mean) / scale).collect();
            scaled.with_column(table.column(name)?.name(), values)
        })
    }
}

/// Turns a column of categories into one 0/1 column per category, in alphabetical order.
///
/// ```
/// use warpbook::prelude::*;
///
/// let runs = Table::from_csv("op\nsub\nadd")?;
/// assert_eq!(OneHot::fit(&runs, "op")?.transform(&runs)?.columns(), ["op", "op_add", "op_sub"]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct OneHot {
    pub(super) column: String,
    pub(super) levels: Vec<String>,
}

impl OneHot {
    /// Learns the categories of `column`, of which there may be up to 1,000.
    pub fn fit(table: &Table, column: &str) -> Result<Self> {
        let mut levels = stats::levels(categories(table, column)?).0;
        if levels.len() > MAX_LEVELS {
            let cause =
                format!("column {column:?} has {} categories, over the limit of {MAX_LEVELS}", levels.len());
            return Err(Error::invalid(cause).fix("leave it out, or group its values"));
        }
        levels.sort();
        Ok(Self { column: column.into(), levels })
    }

    /// The names of the new columns.
    pub fn columns(&self) -> Vec<String> {
        self.levels.iter().map(|level| format!("{}_{level}", self.column)).collect()
    }

    /// `table` with the new columns added. A category not seen in fitting is 0 in all of them.
    pub fn transform(&self, table: &Table) -> Result<Table> {
        let mut columns = self.columns().into_iter().zip(self.encode(table)?);
        columns.try_fold(table.clone(), |table, (name, values)| table.with_column(&name, values))
    }

    pub(super) fn encode(&self, table: &Table) -> Result<Vec<Vec<f64>>> {
        let cells = categories(table, &self.column)?;
        if let Some(unseen) = cells.iter().find(|cell| !self.levels.contains(cell)) {
            display::note(&format!("{unseen:?} in column {:?} was not among the training rows", self.column));
        }
        Ok(self
            .levels
            .iter()
            .map(|level| cells.iter().map(|cell| f64::from(cell == level)).collect())
            .collect())
    }
}
