//! Models from data.
//!
//! Every [`Estimator`] has one verb to implement, `fit`, and returns the same type, a [`Fit`], which predicts,
//! scores, explains and saves itself. Text features are one-hot encoded from the training rows.
//!
//! ```
//! use warpbook::prelude::*;
//!
//! let n: Vec<f64> = (0..200).map(f64::from).collect();
//! let runs = Table::default().with_column("n", n)?.derive("time", col("n").pow(2))?;
//! let split = Split::shuffle(&runs, 0.2, 42)?;
//! let fit = Forest::default().fit(&split.train, &["n"], "time")?;
//! let scores = fit.score(&split.test)?;
//! assert!(scores.rmse < scores.baseline_rmse / 10.0);
//! # Ok::<(), Error>(())
//! ```

mod boost;
mod conformal;
mod dependence;
mod design;
mod fit;
mod forest;
mod importance;
mod linear;
mod metrics;
mod neighbours;
pub(crate) mod onnx;
mod penalised;
mod pipeline;
mod prepare;
mod search;
mod split;
mod store;
mod stored_booster;
mod svr;
mod validate;

pub use boost::Boost;
pub(crate) use boost::curve_of;
pub use conformal::Conformal;
pub use fit::Fit;
pub use forest::Forest;
pub use importance::Importances;
pub use linear::{Linear, Mean};
pub use metrics::Scores;
pub use neighbours::Knn;
pub use penalised::{Lasso, Ridge};
pub use pipeline::Pipeline;
pub use prepare::{OneHot, Scaler};
pub use search::{STANDARD, Search, standard};
pub use split::Split;
pub(crate) use stored_booster::StoredBooster;
pub use svr::Svr;
pub use validate::Validation;
pub use warpbook_trees::Loss;

use crate::{Error, Result, Table};

/// The settings of a kind of model.
pub trait Estimator {
    /// Learns to predict the column `target` from the columns `features`.
    ///
    /// A missing or infinite value is an error; [`Table::drop_missing`] removes such rows.
    fn fit(&self, table: &Table, features: &[&str], target: &str) -> Result<Fit>;

    /// Fits on each fold's training rows, and predicts its test rows. [`Split::folds`],
    /// [`Split::grouped_folds`] and [`Split::leave_one_out`] make folds.
    fn cross_validate(&self, folds: &[Split], features: &[&str], target: &str) -> Result<Validation> {
        Validation::new(self, folds, features, target)
    }
}

/// Refuses a setting that is not a finite number above zero.
fn require(setting: &str, value: f64) -> Result<()> {
    match value.is_normal() && value > 0.0 {
        true => Ok(()),
        false => Err(Error::invalid(format!("{setting} is {value}")).fix("give a finite number above zero")),
    }
}
