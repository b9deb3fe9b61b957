//! A fitted model, with what it needs to read a table.

use super::{OneHot, Scores, prepare::finite};
use crate::{
    Error, Provenance, Result, Table,
    display::{Content, showable},
    plot::Chart,
    stats,
};
use ndarray::{Array2, ArrayView2};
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

fn design_matrix(features: &[Feature], table: &Table) -> Result<Array2<f64>> {
    let mut columns = Vec::new();
    for feature in features {
        match feature {
            Feature::Number(name) => columns.push(finite(table, name)?),
            Feature::Category(encoder) => columns.extend(encoder.encode(table)?),
        }
    }
    Ok(Array2::from_shape_fn((table.len(), columns.len()), |(row, column)| columns[column][row]))
}

pub(super) enum Model {
    Mean,
    Linear {
        intercept: f64,
        coefficients: Vec<f64>,
        /// Each input's deviation in the training rows.
        scales: Vec<f64>,
    },
    Forest(warpbook_trees::Forest),
}

/// A fitted model. It finds its features by name in any table it is given.
#[derive(Clone)]
pub struct Fit {
    pub(super) model: Arc<Model>,
    pub(super) features: Vec<Feature>,
    pub(super) target: String,
    pub(super) target_mean: f64,
    pub(super) rows: usize,
    pub(super) provenance: Provenance,
}

impl Fit {
    /// Checks and encodes the training rows, and has `learn` make a model of them.
    pub(super) fn new(
        table: &Table,
        features: &[&str],
        target: &str,
        learn: impl FnOnce(ArrayView2<f64>, &[f64]) -> Result<Model>,
    ) -> Result<Self> {
        let y = finite(table, target)?;
        if y.is_empty() || features.is_empty() {
            return Err(Error::invalid("a model needs at least one row and one feature"));
        }
        let mut used = vec![table.column(target)?.name()];
        for feature in features {
            let name = table.column(feature)?.name();
            if used.contains(&name) {
                return Err(Error::invalid(format!(
                    "{feature:?} is named twice among the features and the target"
                ))
                .fix("name it once"));
            }
            used.push(name);
        }
        let features = features.iter().map(|name| Feature::of(table, name)).collect::<Result<Vec<_>>>()?;
        let model = Arc::new(learn(design_matrix(&features, table)?.view(), &y)?);
        let provenance = table.provenance().clone();
        Ok(Self {
            model,
            features,
            target: target.into(),
            target_mean: stats::mean(&y),
            rows: y.len(),
            provenance,
        })
    }

    /// The kind of model: `mean`, `linear` or `forest`.
    pub fn name(&self) -> &'static str {
        match *self.model {
            Model::Mean => "mean",
            Model::Linear { .. } => "linear",
            Model::Forest(_) => "forest",
        }
    }

    /// One prediction per row of `table`.
    pub fn predict(&self, table: &Table) -> Result<Vec<f64>> {
        Ok(self.predict_matrix(self.matrix(table)?.view()))
    }

    /// How far the predictions are from the target column of `table`.
    pub fn score(&self, table: &Table) -> Result<Scores> {
        let scores = Scores::new(&finite(table, &self.target)?, &self.predict(table)?, self.target_mean)?;
        Ok(scores.labelled(self.name(), self.provenance.and(table.provenance())))
    }

    /// A chart of the predictions against the target column of `table`.
    pub fn predicted_vs_measured(&self, table: &Table) -> Result<Chart> {
        let predicted = format!("predicted {}", self.target);
        let table = table.with_provenance(self.provenance.and(table.provenance()));
        Ok(table
            .with_column(&predicted, self.predict(&table)?)?
            .predicted_vs_measured(&predicted, &self.target))
    }

    /// A linear model's `coefficient` for each `feature`, in the units it was fitted in.
    pub fn coefficients(&self) -> Result<Table> {
        let Model::Linear { coefficients, .. } = &*self.model else {
            return Err(Error::invalid(format!("a {} model has no coefficients", self.name()))
                .fix("see its importances"));
        };
        Table::of(
            &self.provenance,
            vec![("feature", self.inputs().into()), ("coefficient", coefficients.clone().into())],
        )
    }

    /// A linear model's prediction when every feature is zero.
    pub fn intercept(&self) -> Option<f64> {
        match *self.model {
            Model::Linear { intercept, .. } => Some(intercept),
            _ => None,
        }
    }

    pub(super) fn inputs(&self) -> Vec<String> {
        self.features.iter().flat_map(Feature::inputs).collect()
    }

    pub(super) fn matrix(&self, table: &Table) -> Result<Array2<f64>> {
        design_matrix(&self.features, table)
    }

    pub(super) fn predict_matrix(&self, x: ArrayView2<f64>) -> Vec<f64> {
        match &*self.model {
            Model::Mean => vec![self.target_mean; x.nrows()],
            Model::Linear { intercept, coefficients, .. } => {
                (x.dot(&ndarray::aview1(coefficients)) + *intercept).to_vec()
            }
            Model::Forest(forest) => forest.predict(x),
        }
    }

    fn content(&self) -> Result<Content> {
        let features: Vec<_> = self.features.iter().map(Feature::name).collect();
        let columns = vec![
            ("model", [self.name()].into()),
            ("target", [self.target.as_str()].into()),
            ("features", [features.join(", ")].into()),
            ("training rows", [self.rows].into()),
        ];
        Table::of(&self.provenance, columns)?.content()
    }
}

showable!(Fit);
