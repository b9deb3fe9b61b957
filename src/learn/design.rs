//! From a table's columns to the matrix that a model learns from.

use super::{
    Fit, OneHot,
    fit::Model,
    prepare::{finite, finite_or_missing},
};
use crate::{Error, Provenance, Result, Table, stats};
use ndarray::Array2;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Feature {
    Number(String),
    Category(OneHot),
}

impl Feature {
    fn of(table: &Table, column: &str) -> Result<Self> {
        let is_mostly_numbers = || -> Result<bool> {
            Ok(2 * table.strings(column)?.iter().filter(|cell| cell.parse::<f64>().is_ok()).count()
                > table.len())
        };
        // One stray word must be an error, not turn a column of numbers into categories.
        match table.is_numeric(column)? || (is_mostly_numbers()? && table.numbers(column).is_err()) {
            true => Ok(Self::Number(column.into())),
            false => OneHot::fit(table, column).map(Self::Category),
        }
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Number(name) | Self::Category(OneHot { column: name, .. }) => name,
        }
    }

    /// The names of its columns in the design matrix.
    pub fn inputs(&self) -> Vec<String> {
        match self {
            Self::Number(name) => vec![name.clone()],
            Self::Category(encoder) => encoder.columns(),
        }
    }
}

/// Whether a model can do without some of a row's numbers.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Gaps {
    Allowed,
    Refused,
}

pub(super) fn design_matrix(features: &[Feature], table: &Table, gaps: Gaps) -> Result<Array2<f64>> {
    let mut columns = Vec::new();
    for feature in features {
        match feature {
            Feature::Number(name) if gaps == Gaps::Allowed => columns.push(finite_or_missing(table, name)?),
            Feature::Number(name) => columns.push(finite(table, name)?),
            Feature::Category(encoder) => columns.extend(encoder.encode(table)?),
        }
    }
    Ok(Array2::from_shape_fn((table.len(), columns.len()), |(row, column)| columns[column][row]))
}

/// Refuses a column that is named twice, however it is spelled.
pub(super) fn distinct(table: &Table, columns: &[&str]) -> Result<()> {
    let mut used = Vec::new();
    for column in columns {
        let name = table.column(column)?.name();
        if used.contains(&name) {
            let cause = format!("{column:?} is named twice among the features and the target");
            return Err(Error::invalid(cause).fix("name it once"));
        }
        used.push(name);
    }
    Ok(())
}

/// Checked and encoded training rows.
pub(super) struct Training {
    pub x: Array2<f64>,
    pub y: Vec<f64>,
    pub features: Vec<Feature>,
    target: String,
    gaps: Gaps,
    provenance: Provenance,
}

impl Training {
    pub fn new(table: &Table, features: &[&str], target: &str, gaps: Gaps) -> Result<Self> {
        let y = finite(table, target)?;
        if y.is_empty() || features.is_empty() {
            return Err(Error::invalid("a model needs at least one row and one feature"));
        }
        distinct(table, &[features, &[target]].concat())?;
        let features = features.iter().map(|name| Feature::of(table, name)).collect::<Result<Vec<_>>>()?;
        let x = design_matrix(&features, table, gaps)?;
        Ok(Self { x, y, features, target: target.into(), gaps, provenance: table.provenance().clone() })
    }

    /// Other rows, encoded as these were.
    pub fn encode(&self, table: &Table) -> Result<Array2<f64>> {
        design_matrix(&self.features, table, self.gaps)
    }

    pub fn into_fit(self, model: Model) -> Fit {
        let Self { y, features, target, provenance, .. } = self;
        Fit {
            model: Arc::new(model),
            features,
            stages: Vec::new(),
            target,
            target_mean: stats::mean(&y),
            rows: y.len(),
            provenance,
        }
    }
}
