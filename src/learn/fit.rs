//! A fitted model, with what it needs to read a table.

use super::{
    Scores,
    design::{Feature, Gaps, Training, design_matrix},
    linear::Line,
    neighbours::Examples,
    onnx::Onnx,
    pipeline::Stage,
    prepare::finite,
    svr::Supports,
};
use crate::{
    Error, Provenance, Result, Table,
    display::{Content, showable},
    plot::Chart,
};
use ndarray::ArrayView2;
use std::sync::Arc;

pub(super) enum Model {
    Mean,
    Linear(Line),
    Ridge(Line),
    Lasso(Line),
    Svr(Supports),
    Knn(Examples),
    Forest(warpbook_trees::Forest),
    Boost(warpbook_trees::Booster),
    Onnx(Onnx),
}

impl Model {
    pub fn line(&self) -> Option<&Line> {
        match self {
            Self::Linear(line) | Self::Ridge(line) | Self::Lasso(line) => Some(line),
            _ => None,
        }
    }
}

/// A fitted model. It finds its features by name in any table it is given.
#[derive(Clone)]
pub struct Fit {
    pub(super) model: Arc<Model>,
    pub(super) features: Vec<Feature>,
    /// Outermost first.
    pub(super) stages: Vec<Stage>,
    pub(super) target: String,
    /// As the model saw it, after the stages.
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
        let training = Training::new(table, features, target, Gaps::Refused)?;
        let model = learn(training.x.view(), &training.y)?;
        Ok(training.into_fit(model))
    }

    /// The kind of model: `mean`, `linear`, `ridge`, `lasso`, `svr`, `knn`, `forest`, `boost` or `ensemble`.
    pub fn name(&self) -> &'static str {
        match &*self.model {
            Model::Mean => "mean",
            Model::Linear(_) => "linear",
            Model::Ridge(_) => "ridge",
            Model::Lasso(_) => "lasso",
            Model::Svr(_) => "svr",
            Model::Knn(_) => "knn",
            Model::Forest(_) => "forest",
            Model::Boost(_) => "boost",
            Model::Onnx(model) => model.kind,
        }
    }

    /// The columns that it learnt from.
    pub fn features(&self) -> Vec<&str> {
        self.features.iter().map(Feature::name).collect()
    }

    /// The origin of its training rows.
    pub fn provenance(&self) -> &Provenance {
        &self.provenance
    }

    /// The column that it predicts.
    pub fn target(&self) -> &str {
        &self.target
    }

    /// One prediction per row of `table`.
    pub fn predict(&self, table: &Table) -> Result<Vec<f64>> {
        self.predict_through(&self.stages, table)
    }

    fn predict_through(&self, stages: &[Stage], table: &Table) -> Result<Vec<f64>> {
        match stages {
            [] => self.predict_prepared(table),
            [stage, inner @ ..] => {
                stage.restore(table, self.predict_through(inner, &stage.features(table)?)?)
            }
        }
    }

    /// The training mean, in the target's own units.
    pub(super) fn baseline(&self) -> f64 {
        self.stages.first().map_or(self.target_mean, |stage| stage.target_mean)
    }

    /// How far the predictions are from the target column of `table`.
    pub fn score(&self, table: &Table) -> Result<Scores> {
        let scores = Scores::new(&finite(table, &self.target)?, &self.predict(table)?, self.baseline())?;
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

    /// A linear model's `coefficient` for each `feature`, in the units it was fitted in, which a
    /// [`Pipeline`](super::Pipeline) may have changed.
    pub fn coefficients(&self) -> Result<Table> {
        let Some(Line { coefficients, .. }) = self.model.line() else {
            return Err(Error::invalid(format!("this {} model has no coefficients", self.name()))
                .fix("see its importances"));
        };
        Table::of(
            &self.provenance,
            vec![("feature", self.inputs().into()), ("coefficient", coefficients.clone().into())],
        )
    }

    /// A linear model's prediction when every feature is zero.
    pub fn intercept(&self) -> Option<f64> {
        self.model.line().map(|line| line.intercept)
    }

    pub(super) fn inputs(&self) -> Vec<String> {
        self.features.iter().flat_map(Feature::inputs).collect()
    }

    fn predict_prepared(&self, table: &Table) -> Result<Vec<f64>> {
        let matrix = |gaps| design_matrix(&self.features, table, gaps);
        let x = || matrix(Gaps::Refused);
        Ok(match &*self.model {
            Model::Mean => vec![self.target_mean; x()?.nrows()],
            Model::Linear(line) | Model::Ridge(line) | Model::Lasso(line) => {
                (x()?.dot(&ndarray::aview1(&line.coefficients)) + line.intercept).to_vec()
            }
            Model::Svr(supports) => supports.predict(x()?.view()),
            Model::Knn(examples) => examples.predict(x()?.view())?,
            Model::Forest(forest) => forest.predict(x()?.view()),
            Model::Boost(booster) => {
                booster.predict(matrix(Gaps::Allowed)?.view()).map_err(Error::invalid)?
            }
            Model::Onnx(model) => model.predict(table)?,
        })
    }

    fn content(&self) -> Result<Content> {
        let columns = vec![
            ("model", [self.name()].into()),
            ("target", [self.target.as_str()].into()),
            ("features", [self.features().join(", ")].into()),
            ("training rows", [self.rows].into()),
        ];
        Table::of(&self.provenance, columns)?.content()
    }
}

showable!(Fit);
