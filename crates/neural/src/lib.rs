//! Networks and language models that predict a time from the columns of a table, on the CPU.
//!
//! An [`Ensemble`] is an [`Estimator`](warpbook::learn::Estimator) like any other, and its fit is saved as
//! ONNX, which the library runs without this crate. A [`Tuning`] turns a pretrained Llama or Qwen2 model
//! into a [`LanguageModel`], whose [`Answers`] are numbers written as text. In a notebook, begin a cell with
//! `:extra neural`.
//!
//! ```
//! use warpbook::prelude::*;
//! use warpbook_neural::Ensemble;
//!
//! let n: Vec<f64> = (1..=400).map(f64::from).collect();
//! let runs = Table::default().with_column("n", n)?.derive("time_ms", col("n") / lit(4.0) + lit(1.0))?;
//! let split = Split::shuffle(&runs, 0.2, 42)?;
//! let fit = Ensemble::small().epochs(40).fit(&split.train, &["n"], "time_ms")?;
//! assert!(fit.score(&split.test)?.r2 > 0.8);
//! # Ok::<(), Error>(())
//! ```

mod checkpoint;
mod ensemble;
mod language;
mod tensor;
mod train;

pub use ensemble::Ensemble;
pub use language::{Answers, LanguageModel, Tuning};

use warpbook::{Error, Result, Table, internal::blame_row};

/// The column `target`, every value of which must have a logarithm.
fn times(table: &Table, target: &str) -> Result<Vec<f64>> {
    let times = table.numbers(target)?;
    let Some(row) = times.iter().position(|time| !time.is_finite() || *time <= 0.0) else { return Ok(times) };
    let error =
        Error::invalid(format!("{} is not a time above zero", times[row])).at(format!("column {target:?}"));
    Err(blame_row(table, row, error.fix("filter such rows out")))
}
