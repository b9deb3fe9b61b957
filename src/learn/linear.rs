//! Least squares, and the baseline that has only its intercept.

use super::{Estimator, Fit, fit::Model};
use crate::{Error, Result, Table, stats};
use linfa::{Dataset, traits::Fit as _};
use linfa_linalg::svd::SVD;
use linfa_linear::LinearRegression;
use ndarray::{Array1, Array2, ArrayView2, Axis};

/// Directions with less than this share of the largest singular value are rounding error.
const RANK_TOLERANCE: f64 = 1e-10;

/// Predicts the training mean for every row: the baseline that any model must beat.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Mean {}

impl Estimator for Mean {
    fn fit(&self, table: &Table, features: &[&str], target: &str) -> Result<Fit> {
        Fit::new(table, features, target, |_, _| Ok(Model::Mean))
    }
}

/// Least squares with an intercept.
///
/// Collinear columns, such as a full set of one-hot columns, leave many equally good solutions.
/// This takes the one whose standardised coefficients have the least norm, so on standardised
/// features it agrees with scikit-learn's `LinearRegression`. A constant column gets 0.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Linear {}

impl Estimator for Linear {
    fn fit(&self, table: &Table, features: &[&str], target: &str) -> Result<Fit> {
        Fit::new(table, features, target, least_squares)
    }
}

fn least_squares(x: ArrayView2<f64>, y: &[f64]) -> Result<Model> {
    let (means, scales) = (
        x.map_axis(Axis(0), |column| stats::mean(&column.to_vec())),
        x.map_axis(Axis(0), |column| stats::scale(&column.to_vec())),
    );
    let (y_mean, y_scale) = (stats::mean(y), stats::scale(y));
    if !means.iter().chain(&scales).chain([&y_mean, &y_scale]).all(|value| value.is_finite()) {
        return Err(
            Error::invalid("the values are too large to square").fix("rescale them, or take logarithms")
        );
    }
    let mut standard = (&x - &means) / &scales;
    for (mut column, raw) in standard.columns_mut().into_iter().zip(x.columns()) {
        if raw.iter().all(|&value| value == raw[0]) {
            column.fill(0.0);
        }
    }

    // linfa's QR takes a nearly zero pivot at face value, so it gets independent directions only.
    let basis = independent_directions(&standard)?;
    let mut coefficients = Array1::zeros(x.ncols());
    if basis.ncols() > 0 {
        let data =
            Dataset::new(standard.dot(&basis), y.iter().map(|value| value - y_mean).collect::<Array1<f64>>());
        let fitted = LinearRegression::new().with_intercept(false).fit(&data).map_err(Error::invalid)?;
        coefficients = basis.dot(fitted.params()) / &scales;
    }
    Ok(Model::Linear {
        intercept: y_mean - coefficients.dot(&means),
        coefficients: coefficients.to_vec(),
        scales: scales.to_vec(),
    })
}

/// An orthonormal basis of the row space of `x`, one direction per column.
fn independent_directions(x: &Array2<f64>) -> Result<Array2<f64>> {
    if x.iter().all(|&value| value == 0.0) {
        return Ok(Array2::zeros((x.ncols(), 0)));
    }
    let (_, singular, directions) = x.svd(false, true).map_err(Error::invalid)?;
    let directions = directions.ok_or_else(|| Error::invalid("the features could not be decomposed"))?;
    let floor = singular.fold(0.0_f64, |largest, &value| largest.max(value)) * RANK_TOLERANCE;
    let kept: Vec<_> = (0..singular.len()).filter(|&index| singular[index] > floor).collect();
    Ok(directions.select(Axis(0), &kept).reversed_axes())
}
