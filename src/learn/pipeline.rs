//! Preparing features and targets as part of the model.

use super::{
    Estimator, Fit, Scaler,
    design::distinct,
    prepare::{above_zero, finite},
};
use crate::{Result, Table, stats};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// An estimator with its preparation. Whatever that learns, it learns inside `fit`, so no held-out
/// row can reach it. The [`Fit`] takes raw tables, and predicts and scores in the target's own units.
///
/// Whatever the order of the calls, a feature is logged and then standardised, and the target is
/// divided, logged and then standardised.
///
/// ```
/// use warpbook::prelude::*;
///
/// let runs = Table::from_csv("n,time\n1,3\n10,300\n100,30000")?;
/// let power_law = Pipeline::new(Linear::default()).log_features(&["n"]).log_target();
/// let predicted = power_law.fit(&runs, &["n"], "time")?.predict(&Table::from_csv("n\n1000")?)?;
/// assert!((predicted[0] / 3e6 - 1.0).abs() < 1e-9);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Pipeline {
    estimator: Arc<dyn Estimator + Send + Sync>,
    stage: Stage,
    standardise: bool,
    standardise_target: bool,
}

impl Pipeline {
    /// `estimator` with no preparation yet.
    pub fn new(estimator: impl Estimator + Send + Sync + 'static) -> Self {
        Self {
            estimator: Arc::new(estimator),
            stage: Stage::default(),
            standardise: false,
            standardise_target: false,
        }
    }

    /// Takes the natural logarithm of these features, which must be above zero.
    pub fn log_features(mut self, features: &[&str]) -> Self {
        self.stage.logged = features.iter().map(|&name| name.into()).collect();
        self
    }

    /// Gives each numeric feature a mean of 0 and a deviation of 1 over the training rows.
    pub fn standardise(self) -> Self {
        Self { standardise: true, ..self }
    }

    /// Learns the target's ratio to `column`, such as a simpler model's prediction. It must be above zero.
    pub fn relative_to(mut self, column: &str) -> Self {
        self.stage.relative_to = Some(column.into());
        self
    }

    /// Learns the logarithm of the target, so that errors count by their relative size. Predictions
    /// are then geometric means, and always above zero.
    pub fn log_target(mut self) -> Self {
        self.stage.log_target = true;
        self
    }

    /// Gives the target a mean of 0 and a deviation of 1, for settings that are in its units.
    pub fn standardise_target(self) -> Self {
        Self { standardise_target: true, ..self }
    }
}

impl Estimator for Pipeline {
    fn fit(&self, table: &Table, features: &[&str], target: &str) -> Result<Fit> {
        let mut stage = self.stage.clone();
        let logged: Vec<_> = stage.logged.iter().map(String::as_str).collect();
        distinct(table, &[features, &[target]].concat())?;
        distinct(table, &[logged.as_slice(), &[target]].concat())?;
        distinct(table, &stage.relative_to.as_deref().into_iter().chain([target]).collect::<Vec<_>>())?;

        if self.standardise && !table.is_empty() {
            let numeric = features.iter().copied().filter(|name| table.is_numeric(name).unwrap_or(false));
            stage.scaler = Some(Scaler::fit(&stage.features(table)?, &numeric.collect::<Vec<_>>())?);
        }
        let mut y = if stage.log_target { above_zero(table, target)? } else { finite(table, target)? };
        stage.target_mean = stats::mean(&y);
        for (y, divisor) in y.iter_mut().zip(stage.divisors(table)?) {
            *y = if stage.log_target { (*y / divisor).ln() } else { *y / divisor };
        }
        if self.standardise_target {
            let (mean, scale) = *stage.target_scale.insert((stats::mean(&y), stats::scale(&y)));
            y.iter_mut().for_each(|y| *y = (*y - mean) / scale);
        }
        let prepared = stage.features(table)?.with_column(table.column(target)?.name(), y)?;
        let mut fit = self.estimator.fit(&prepared, features, target)?;
        fit.stages.insert(0, stage);
        Ok(fit)
    }
}

/// What one pipeline does before and after its estimator.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Stage {
    pub logged: Vec<String>,
    pub scaler: Option<Scaler>,
    pub relative_to: Option<String>,
    pub log_target: bool,
    /// The mean and deviation.
    pub target_scale: Option<(f64, f64)>,
    /// As it came in, for the baseline.
    pub target_mean: f64,
}

impl Stage {
    pub fn features(&self, table: &Table) -> Result<Table> {
        let logged = self.logged.iter().try_fold(table.clone(), |logged, name| {
            let logs: Vec<_> = above_zero(table, name)?.into_iter().map(f64::ln).collect();
            logged.with_column(table.column(name)?.name(), logs)
        })?;
        self.scaler.as_ref().map_or(Ok(logged.clone()), |scaler| scaler.transform(&logged))
    }

    fn divisors(&self, table: &Table) -> Result<Vec<f64>> {
        self.relative_to.as_ref().map_or(Ok(vec![1.0; table.len()]), |column| above_zero(table, column))
    }

    /// The estimator's predictions in the target's own units.
    pub fn restore(&self, table: &Table, predictions: Vec<f64>) -> Result<Vec<f64>> {
        let (mean, scale) = self.target_scale.unwrap_or((0.0, 1.0));
        let one = |(prediction, divisor): (f64, f64)| {
            let value = prediction * scale + mean;
            divisor * if self.log_target { value.exp() } else { value }
        };
        Ok(predictions.into_iter().zip(self.divisors(table)?).map(one).collect())
    }
}
