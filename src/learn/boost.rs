//! Gradient boosting on tables.

use super::{
    Estimator, Fit, Split,
    design::{Gaps, Training},
    fit::Model,
    prepare::finite,
};
use crate::{Error, Provenance, Result, Table, display::Progress};
use warpbook_trees::{Booster, BoosterParams, Dart, Dataset, Loss};

/// The share of rows that early stopping holds out when it is given none.
const HELD_OUT: f64 = 0.2;

/// Gradient-boosted trees on binned features, with XGBoost's meanings and defaults.
///
/// Unlike the other estimators it accepts missing numbers among the features: each split learns
/// which way to send them. The number of threads changes nothing.
///
/// ```
/// use warpbook::prelude::*;
///
/// let n: Vec<f64> = (0..200).map(f64::from).collect();
/// let runs = Table::default().with_column("n", n)?.derive("time", col("n").pow(2))?;
/// let Split { train, test, .. } = Split::shuffle(&runs, 0.2, 42)?;
/// let fit = Boost::default().rounds(500).patience(10).fit_validated(&train, &test, &["n"], "time")?;
/// assert_eq!(fit.learning_curve()?.columns(), ["round", "training", "validation"]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct Boost {
    params: BoosterParams,
    weights: Option<String>,
}

impl Boost {
    fn with(mut self, change: impl FnOnce(&mut BoosterParams)) -> Self {
        change(&mut self.params);
        self
    }

    pub(crate) fn params(&self) -> &BoosterParams {
        &self.params
    }

    /// What to minimise. Default: squared error.
    pub fn loss(self, loss: Loss) -> Self {
        self.with(|params| params.loss = loss)
    }

    /// The most trees to grow, from 1 to 100,000. Default 100.
    pub fn rounds(self, count: usize) -> Self {
        self.with(|params| params.rounds = count)
    }

    /// Scales every leaf. Above 0 and at most 1. Default 0.3.
    pub fn learning_rate(self, rate: f64) -> Self {
        self.with(|params| params.learning_rate = rate)
    }

    /// The greatest depth of a tree, from 1 to 64. Default 6.
    pub fn max_depth(self, depth: usize) -> Self {
        self.with(|params| params.max_depth = Some(depth))
    }

    /// The most leaves in a tree, at least 2, grown best first. The depth limit still holds.
    pub fn max_leaves(self, count: usize) -> Self {
        self.with(|params| params.max_leaves = Some(count))
    }

    /// The most bins per feature, from 3 to 256. Default 256.
    pub fn max_bins(self, count: usize) -> Self {
        self.with(|params| params.max_bins = count)
    }

    /// The least total weight of the rows in a leaf. Default 1.
    pub fn min_child_weight(self, weight: f64) -> Self {
        self.with(|params| params.min_child_weight = weight)
    }

    /// The L2 penalty on leaf values. Default 1.
    pub fn lambda(self, penalty: f64) -> Self {
        self.with(|params| params.lambda = penalty)
    }

    /// The L1 penalty on leaf values. Default 0.
    pub fn alpha(self, penalty: f64) -> Self {
        self.with(|params| params.alpha = penalty)
    }

    /// The least gain for which a node is split. Default 0.
    pub fn gamma(self, gain: f64) -> Self {
        self.with(|params| params.gamma = gain)
    }

    /// The chance that a tree sees a row, above 0 and at most 1. Default 1.
    pub fn row_fraction(self, fraction: f64) -> Self {
        self.with(|params| params.row_fraction = fraction)
    }

    /// The share of features that a tree sees, above 0 and at most 1. Default 1.
    pub fn feature_fraction(self, fraction: f64) -> Self {
        self.with(|params| params.feature_fraction = fraction)
    }

    /// DART: fits each tree with every earlier one left out at `drop_rate`, except in a share
    /// `skip` of the rounds.
    pub fn dart(self, drop_rate: f64, skip: f64) -> Self {
        self.with(|params| params.dart = Some(Dart { drop_rate, skip }))
    }

    /// Stops after this many rounds without a lower loss on held-out rows, and keeps the best round.
    /// [`Boost::fit_validated`] is given those rows; `fit` holds out a random fifth of its own.
    pub fn patience(self, rounds: usize) -> Self {
        self.with(|params| params.patience = Some(rounds))
    }

    /// Weighs each row by this column, which prediction does not need. By default all weigh 1.
    pub fn weights(self, column: &str) -> Self {
        Self { weights: Some(column.into()), ..self }
    }

    /// Settles ties between features at random, as scikit-learn does, and not for the first.
    pub fn random_ties(self) -> Self {
        self.with(|params| params.random_ties = true)
    }

    /// Default 42.
    pub fn seed(self, seed: u32) -> Self {
        self.with(|params| params.seed = seed)
    }

    /// Fits on `train`, and scores `validation` after every round for [`Fit::learning_curve`] and
    /// [`Boost::patience`]. Rows that decide when to stop are no longer a fair test.
    pub fn fit_validated(
        &self,
        train: &Table,
        validation: &Table,
        features: &[&str],
        target: &str,
    ) -> Result<Fit> {
        self.grow(train, Some(validation), features, target)
    }

    fn grow(
        &self,
        train: &Table,
        validation: Option<&Table>,
        features: &[&str],
        target: &str,
    ) -> Result<Fit> {
        if let Loss::LambdaRank { .. } = self.params.loss {
            return Err(Error::invalid("a ranking loss predicts an order, not the target")
                .fix("choose the squared, absolute or quantile loss"));
        }
        let weigh = |table: &Table| match &self.weights {
            Some(column) => finite(table, column),
            None => Ok(vec![1.0; table.len()]),
        };
        let (training, weights) = (Training::new(train, features, target, Gaps::Allowed)?, weigh(train)?);
        let read = |table| Ok((training.encode(table)?, finite(table, target)?, weigh(table)?));
        let held_out =
            validation.map(read).transpose().map_err(|error: Error| error.at("validation rows"))?;
        let progress = Progress::new("Boosting", self.params.rounds);
        let booster = self.params.fit_with_progress(
            Dataset::new(training.x.view(), &training.y).with_weights(&weights),
            held_out.as_ref().map(|(x, y, weights)| Dataset::new(x.view(), y).with_weights(weights)),
            &mut |_| progress.advance(1),
        );
        Ok(training.into_fit(Model::Boost(booster.map_err(Error::invalid)?)))
    }
}

impl Estimator for Boost {
    fn fit(&self, table: &Table, features: &[&str], target: &str) -> Result<Fit> {
        if self.params.patience.is_none() {
            return self.grow(table, None, features, target);
        }
        // Checked before shuffling, so that an error names the row as the caller knows it.
        Training::new(table, features, target, Gaps::Allowed)?;
        let Split { train, test } = Split::shuffle(table, HELD_OUT, self.params.seed)?;
        self.grow(&train, Some(&test), features, target)
    }
}

impl Fit {
    /// A boosted model's loss after each `round`, on the `training` rows and on any `validation`
    /// rows. It includes the rounds after the best, which early stopping discards. An ensemble has
    /// a curve for each `network`, and its rounds are epochs.
    pub fn learning_curve(&self) -> Result<Table> {
        match &*self.model {
            Model::Boost(booster) => curve_of(booster, &self.provenance),
            Model::Onnx(model) if !model.curve.is_empty() => {
                super::onnx::Epoch::table(&model.curve, &self.provenance)
            }
            Model::Onnx(_) => {
                Err(Error::invalid("an ONNX file keeps only a network's curves")
                    .fix("save the model as JSON"))
            }
            _ => Err(Error::invalid(format!("a {} model is not fitted in rounds", self.name()))
                .fix("fit a boosted model")),
        }
    }

    /// How many trees a boosted model kept.
    pub fn rounds(&self) -> Option<usize> {
        match &*self.model {
            Model::Boost(booster) => Some(booster.rounds()),
            _ => None,
        }
    }
}

pub(crate) fn curve_of(booster: &Booster, provenance: &Provenance) -> Result<Table> {
    let curve = booster.curve();
    let mut columns = vec![
        ("round", (1..=curve.len()).collect()),
        ("training", curve.iter().map(|round| round.training).collect()),
    ];
    let validation: Option<Vec<f64>> = curve.iter().map(|round| round.validation).collect();
    columns.extend(validation.map(|losses| ("validation", losses.into())));
    Table::of(provenance, columns)
}
