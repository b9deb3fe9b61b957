//! Fitting a few positive parameters to timings, for the least mean relative error.

use crate::{Error, Result, Table, table::cells::positive};
use linfa_linalg::cholesky::{InverseC, SolveC};
use ndarray::{Array1, Array2, Axis};
use rayon::prelude::*;

/// The relative error expected of one timing, which weighs timings against the priors.
const TYPICAL_ERROR: f64 = 0.1;
/// Errors below this count by their square, so that the loss has no corner.
const CORNER: f64 = 0.01;
const NUDGE: f64 = 1e-4;
const MAX_STEPS: usize = 60;

/// What is believed of a parameter before any timing is seen.
#[derive(Clone, Copy)]
pub struct Prior {
    pub value: f64,
    /// The deviation of its logarithm.
    pub spread: f64,
    pub most: f64,
}

/// A parameter with its 95% interval.
#[derive(Debug, Clone, Copy, serde::Serialize, serde::Deserialize)]
pub struct Estimate {
    pub value: f64,
    pub low: f64,
    pub high: f64,
}

impl Prior {
    pub fn estimate(&self) -> Estimate {
        let reach = (1.96 * self.spread).exp();
        Estimate { value: self.value, low: self.value / reach, high: (self.value * reach).min(self.most) }
    }
}

/// The column `time_ms`, which must have rows.
pub fn times(timings: &Table) -> Result<Vec<f64>> {
    let times = timings.required(&["time_ms"], positive)?;
    if times.is_empty() { Err(timings.blame(Error::invalid("there are no timings"))) } else { Ok(times) }
}

/// The mean absolute percentage error.
pub fn mape(predicted: &[f64], measured: &[f64]) -> f64 {
    let errors =
        predicted.iter().zip(measured).map(|(predicted, measured)| (predicted / measured - 1.0).abs());
    100.0 * errors.sum::<f64>() / measured.len() as f64
}

struct Objective<'a, E> {
    priors: &'a [Prior],
    /// Each timing's error under some parameters, as a logarithm or as a fraction.
    errors: E,
}

impl<E: Fn(&[f64], bool) -> Vec<f64>> Objective<'_, E> {
    /// Each timing's error at these logarithms of the parameters.
    fn errors(&self, logs: &Array1<f64>, as_logarithms: bool) -> Array1<f64> {
        let values: Vec<_> = logs.iter().map(|log| log.exp()).collect();
        Array1::from_vec((self.errors)(&values, as_logarithms))
    }

    fn jacobian(&self, logs: &Array1<f64>, errors: &Array1<f64>, as_logarithms: bool) -> Array2<f64> {
        let mut jacobian = Array2::zeros((logs.len(), errors.len()));
        for (index, mut row) in jacobian.rows_mut().into_iter().enumerate() {
            let mut nudged = logs.clone();
            nudged[index] -= NUDGE;
            row.assign(&((errors - self.errors(&nudged, as_logarithms)) / NUDGE));
        }
        jacobian
    }

    fn centre(&self) -> Array1<f64> {
        self.priors.iter().map(|prior| prior.value.ln()).collect()
    }

    fn precision(&self) -> Array1<f64> {
        self.priors.iter().map(|prior| prior.spread.powi(-2)).collect()
    }

    fn loss(&self, logs: &Array1<f64>, errors: &Array1<f64>) -> f64 {
        let surprise = ((logs - self.centre()).pow2() * self.precision()).sum() / 2.0;
        errors.iter().map(|error| error.hypot(CORNER)).sum::<f64>() / TYPICAL_ERROR + surprise
    }

    /// Levenberg-Marquardt on reweighted squares.
    fn descend(&self, mut logs: Array1<f64>, as_logarithms: bool, tolerance: f64) -> Array1<f64> {
        let ceiling: Array1<f64> = self.priors.iter().map(|prior| prior.most.ln()).collect();
        let (mut errors, mut damping) = (self.errors(&logs, as_logarithms), 1e-3);
        for _ in 0..MAX_STEPS {
            let jacobian = self.jacobian(&logs, &errors, as_logarithms);
            let weighted = &jacobian / &errors.mapv(|error| error.hypot(CORNER) * TYPICAL_ERROR);
            let mut gradient = weighted.dot(&errors) + (&logs - self.centre()) * self.precision();
            let mut curvature = weighted.dot(&jacobian.t()) + Array2::from_diag(&self.precision());
            // A parameter pressed against its ceiling sits this step out.
            for index in 0..logs.len() {
                if logs[index] >= ceiling[index] && gradient[index] < 0.0 {
                    (gradient[index], curvature[[index, index]]) = (0.0, 1e30);
                }
            }
            let before = self.loss(&logs, &errors);
            let gain = loop {
                let mut damped = &curvature + &Array2::from_diag(&(&curvature.diag() * damping));
                let Ok(step) = damped.solvec(&gradient.clone().insert_axis(Axis(1))) else { return logs };
                let mut trial = &logs - &step.column(0).clamp(-1.0, 1.0);
                trial.zip_mut_with(&ceiling, |log, most| *log = log.min(*most));
                let trial_errors = self.errors(&trial, as_logarithms);
                let gain = 1.0 - self.loss(&trial, &trial_errors) / before;
                if gain > 0.0 {
                    (logs, errors, damping) = (trial, trial_errors, damping / 4.0);
                    break gain;
                }
                damping = damping.max(1e-6) * 8.0;
                if damping > 1e4 {
                    return logs;
                }
            };
            if gain < tolerance {
                break;
            }
        }
        logs
    }
}

/// The most probable parameters, where `predict(parameters, row)` should give `measured[row]`.
///
/// Intervals come from the curvature there, for independent errors of the size that was seen.
pub fn calibrate(
    priors: &[Prior],
    measured: &[f64],
    predict: impl Fn(&[f64], usize) -> f64 + Sync,
) -> Vec<Estimate> {
    let errors = |values: &[f64], as_logarithms: bool| {
        let error = |(row, measured): (usize, &f64)| {
            let ratio = predict(values, row) / measured;
            if as_logarithms { ratio.ln() } else { ratio - 1.0 }
        };
        measured.par_iter().with_min_len(64).enumerate().map(error).collect()
    };
    let objective = Objective { priors, errors };
    // A relative error cannot pass -100%, so from far too low it hardly pulls. Logarithms do.
    let logs = objective.descend(objective.descend(objective.centre(), true, 1e-2), false, 1e-5);

    let errors = objective.errors(&logs, false);
    let jacobian = objective.jacobian(&logs, &errors, false);
    // A few timings can be fitted exactly, which says nothing of the next one.
    let size =
        (errors.abs().sum() + TYPICAL_ERROR * priors.len() as f64) / (measured.len() + priors.len()) as f64;
    let information = jacobian.dot(&jacobian.t()) / size.powi(2) + Array2::from_diag(&objective.precision());
    let covariance = information.invc().ok();
    let estimate = |(index, prior): (usize, &Prior)| {
        let spread = covariance.as_ref().map_or(prior.spread, |it| it[[index, index]].sqrt());
        Prior { value: logs[index].exp().min(prior.most), spread, most: prior.most }.estimate()
    };
    priors.iter().enumerate().map(estimate).collect()
}

/// The most probable parameters, where `errors(parameters)` gives every logarithmic error at once.
pub fn calibrate_errors(priors: &[Prior], errors: impl Fn(&[f64]) -> Vec<f64>) -> Vec<f64> {
    let objective = Objective { priors, errors: |values: &[f64], _| errors(values) };
    objective.descend(objective.centre(), true, 1e-3).iter().map(|log| log.exp()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn intervals_cover_the_truth_about_as_often_as_they_claim() {
        let mut random = warpbook_trees::Mt19937::new(0);
        let line = |it: &[f64], row: usize| it[0] + it[1] * row as f64;
        let (truth, priors) = ([30.0, 2.0], [Prior { value: 10.0, spread: 2.0, most: 1e9 }; 2]);
        let mut covered = 0;
        for _ in 0..100 {
            let mut noise = || 0.08 * (random.uniform().ln() - random.uniform().ln());
            let measured: Vec<_> = (0..100).map(|row| line(&truth, row) * noise().exp()).collect();
            let fit = calibrate(&priors, &measured, line);
            covered += fit.iter().zip(truth).filter(|(it, truth)| (it.low..it.high).contains(truth)).count();
        }
        assert!((170..200).contains(&covered), "{covered} of 200");
    }
}
