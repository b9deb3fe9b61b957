//! `warpbook advise train`.

use super::{Reading, model::Model};
use crate::{Output, Result, protect};
use clap::{Args, ValueEnum};
use std::{
    fs,
    path::{Path, PathBuf},
    time::Instant,
};
use warpbook::{
    prelude::*,
    study::block_size::{self, Contest, FEATURES, PROMPT_FEATURES},
};
use warpbook_neural::{Ensemble, LanguageModel, Tuning};

const TARGET: &str = "exec_time";
const BASE: &str = "HuggingFaceTB/SmolLM2-135M";
/// As many as the study tuned its language model on.
const TUNING_ROWS: usize = 443;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Method {
    /// Our hardware model with a learned correction; --out is JSON
    Advisor,
    /// The study's forest, on log time; --out is JSON or ONNX
    Forest,
    /// The study's networks; --out is ONNX
    Ensemble,
    /// A fine-tuned Llama or Qwen2 model; --out is a folder
    LanguageModel,
}

#[derive(Args)]
pub struct Training {
    /// Your timings: kernel, device, n, block_x, block_y, block_z and time_ms; or a KLARAPTOR trace
    timings: Option<PathBuf>,
    /// The source of their kernels: a file or a folder
    #[arg(long = "source", value_name = "PATH", requires = "timings")]
    sources: Vec<PathBuf>,
    /// Leave out the study's timings and ours
    #[arg(long, requires = "timings")]
    alone: bool,
    /// A TOML file of GPUs that the catalogue lacks
    #[arg(long, value_name = "FILE")]
    devices: Option<PathBuf>,
    /// What to train
    #[arg(long, default_value = "advisor")]
    method: Method,
    /// Train without four of the study's benchmarks, and print the model's scores on them
    #[arg(long, conflicts_with = "timings")]
    hold_out: bool,
    /// Where to write the model
    #[arg(long, value_name = "PATH", required_unless_present = "hold_out")]
    out: Option<PathBuf>,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    neural: Neural,
}

#[derive(Args)]
#[command(next_help_heading = "Networks and language models")]
struct Neural {
    /// The ensemble's small preset, and not the published widths
    #[arg(long)]
    small: bool,
    /// The pretrained model: a name on Hugging Face, or a folder [default: HuggingFaceTB/SmolLM2-135M]
    #[arg(long, value_name = "MODEL")]
    base: Option<PathBuf>,
    /// The rank of the change to each of its layers [default: 8]
    #[arg(long, value_name = "R")]
    rank: Option<usize>,
    /// Change all of its weights
    #[arg(long, conflicts_with = "rank")]
    full: bool,
    /// How many rows to draw for it [default: 443]
    #[arg(long, value_name = "N")]
    rows: Option<usize>,
    /// The most epochs; 0 leaves a language model untuned [default: 300, 30 with --small, 3 for a language model]
    #[arg(long, value_name = "N")]
    epochs: Option<usize>,
    /// AdamW's greatest rate
    #[arg(long, value_name = "RATE")]
    learning_rate: Option<f64>,
    /// Keep progress in this folder, and go on from there
    #[arg(long, value_name = "DIR")]
    checkpoints: Option<PathBuf>,
    /// Write the loss after each epoch, as a table
    #[arg(long, value_name = "FILE")]
    curve: Option<PathBuf>,
    /// Seeds the weights, the order of the rows, and a forest [default: 42]
    #[arg(long)]
    seed: Option<u32>,
}

impl Neural {
    /// Refuses a flag that `method` would ignore.
    fn check(&self, method: Method) -> Result<()> {
        let is_neural = matches!(method, Method::Ensemble | Method::LanguageModel);
        let of_language = self.base.is_some() || self.rank.is_some() || self.full || self.rows.is_some();
        let of_both = self.epochs.is_some()
            || self.learning_rate.is_some()
            || self.checkpoints.is_some()
            || self.curve.is_some();
        let misplaced = [
            (self.small && method != Method::Ensemble, "--small needs --method ensemble"),
            (
                of_language && method != Method::LanguageModel,
                "--base, --rank, --full and --rows need --method language-model",
            ),
            (
                of_both && !is_neural,
                "--epochs, --learning-rate, --checkpoints and --curve need --method ensemble or language-model",
            ),
        ];
        misplaced.into_iter().find(|it| it.0).map_or(Ok(()), |it| Err(it.1.into()))
    }

    fn fit(&self, method: Method, runs: &Table) -> Result<Model> {
        let seed = self.seed.unwrap_or(42);
        Ok(match method {
            Method::Advisor | Method::Forest => Model::Fit(
                Pipeline::new(block_size::forest().seed(seed)).log_target().fit(runs, &FEATURES, TARGET)?,
            ),
            Method::Ensemble => {
                let ensemble = if self.small { Ensemble::small() } else { Ensemble::published() }.seed(seed);
                let ensemble = self.epochs.into_iter().fold(ensemble, Ensemble::epochs);
                let ensemble = self.learning_rate.into_iter().fold(ensemble, Ensemble::learning_rate);
                let ensemble = self.checkpoints.iter().fold(ensemble, Ensemble::checkpoints);
                Model::Fit(ensemble.fit(runs, &block_size::network_features(), TARGET)?)
            }
            Method::LanguageModel => {
                let tuning = Tuning::new(self.base.clone().unwrap_or(BASE.into())).seed(seed);
                let tuning = if self.full {
                    tuning.full()
                } else {
                    self.rank.into_iter().fold(tuning, Tuning::low_rank)
                };
                let tuning = self.epochs.into_iter().fold(tuning, Tuning::epochs);
                let tuning = self.learning_rate.into_iter().fold(tuning, Tuning::learning_rate);
                let tuning = self.checkpoints.iter().fold(tuning, Tuning::checkpoints);
                let rows = runs.sample(self.rows.unwrap_or(TUNING_ROWS), seed)?;
                Model::Language(tuning.fit(&rows, &PROMPT_FEATURES, TARGET)?.into())
            }
        })
    }
}

impl Training {
    /// A long run must not end in a name that cannot be written.
    fn check(&self) -> Result<()> {
        self.neural.check(self.method)?;
        for out in [&self.out, &self.neural.curve] {
            self.timings
                .iter()
                .chain(&self.sources)
                .chain(&self.neural.base)
                .try_for_each(|input| protect(input, out.as_deref()))?;
        }
        let Some(out) = &self.out else { return Ok(()) };
        let is_onnx = out.extension().is_some_and(|it| it.eq_ignore_ascii_case("onnx"));
        match self.method {
            Method::LanguageModel => Ok(LanguageModel::check_destination(out)?),
            Method::Ensemble if !is_onnx => {
                Err(format!("{}: an ensemble is saved as ONNX; end the name in .onnx", out.display()).into())
            }
            Method::Advisor if is_onnx => {
                Err(format!("{}: an advisor is saved as JSON; end the name in .json", out.display()).into())
            }
            _ => Ok(()),
        }
    }

    fn fit(&self) -> Result<Model> {
        let catalog =
            self.devices.iter().try_fold(Catalog::builtin(), |catalog, file| catalog.with_file(file))?;
        let is_trace =
            |file: &Path| fs::read_to_string(file).is_ok_and(|text| text.contains("checking log point"));
        let read = |file: &PathBuf| {
            if is_trace(file) { warpbook::data::read_klaraptor(file) } else { Table::read(file) }
        };
        let (timings, kernels) =
            (self.timings.as_ref().map(read).transpose()?, self.reading.kernels(&self.sources, Ok)?);
        if self.method == Method::Advisor {
            return Ok(Model::Advisor(match &timings {
                Some(timings) if self.alone => {
                    Advisor::fit(timings, &[kernels, block_size::kernels()?].concat(), &catalog)?
                }
                _ => block_size::train(timings.as_ref().map(|timings| (timings, &kernels[..])), &catalog)?,
            }));
        }
        let own = timings.map(|timings| block_size::with_inputs(&timings, &kernels));
        let study = (!self.alone).then(|| block_size::derive_inputs(&datasets::block_size()?));
        let columns = [&["kernel", "bz", TARGET][..], &block_size::network_features()].concat();
        let parts = own.into_iter().chain(study).map(|runs| runs?.select(&columns));
        self.neural.fit(self.method, &Table::concat(&parts.collect::<warpbook::Result<Vec<_>>>()?)?)
    }

    pub fn run(&self) -> Result<()> {
        self.check()?;
        let (contest, start) = (self.hold_out.then(Contest::new).transpose()?, Instant::now());
        let model = match &contest {
            Some(contest) if self.method == Method::Advisor => Model::Advisor(contest.advisor()?),
            Some(contest) => self.neural.fit(self.method, &contest.train)?,
            None => self.fit()?,
        };
        let seconds = start.elapsed().as_secs_f64();
        self.out.iter().try_for_each(|out| model.save(out))?;
        let summary = match &model {
            Model::Advisor(advisor) => advisor.parameters()?,
            Model::Fit(fit) if self.method == Method::Forest => fit.importances().table(),
            Model::Fit(fit) => fit.learning_curve()?,
            Model::Language(model) => model.learning_curve()?,
        };
        self.neural.curve.iter().try_for_each(|file| summary.save(file))?;
        let Some(contest) = contest else { return self.output.print(&summary) };
        self.output.print(&model.scores(&contest, seconds)?)
    }
}
