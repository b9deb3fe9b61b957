//! `warpbook predict`.

use crate::{Output, Result, input::Reading};
use clap::Args;
use std::path::PathBuf;
use warpbook::{Provenance, display::note, learn::Fit};

#[derive(Args)]
pub struct Options {
    /// A model from `fit --out`, as JSON or ONNX
    model: PathBuf,
    /// Anything that `import` reads, with the model's features
    file: PathBuf,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    reading: Reading,
}

pub fn predict(Options { model, file, output, reading }: &Options) -> Result<()> {
    let fit = Fit::load(model)?;
    if *fit.provenance() == Provenance::Simulated {
        note(&format!("{} was trained on simulated data", model.display()));
    }
    let table = reading.with_columns(file, &fit.features())?;
    let predictions = fit.predict(&table).map_err(|error| error.at(file.display()))?;
    output.print(&table.with_column(&format!("predicted_{}", fit.target()), predictions)?)
}
