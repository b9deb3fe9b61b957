//! The models that `advise --model` takes.

use crate::Result;
use std::{cell::Cell, fs, path::Path, time::Instant};
use warpbook::{
    prelude::*,
    study::block_size::{self, Contest},
};
use warpbook_neural::LanguageModel;

/// How many of the random test rows a language model is asked about.
const ASKED: usize = 500;

pub enum Model {
    Advisor(Advisor),
    Fit(Fit),
    Language(Box<LanguageModel>),
}

impl Model {
    pub fn load(path: &Path) -> Result<Self> {
        let is_fit = || fs::read_to_string(path).is_ok_and(|text| text.contains("\"warpbook-model\""));
        Ok(match path.extension() {
            _ if path == Path::new("warpbook") && !path.is_file() => Self::Advisor(Advisor::shipped()),
            _ if path.is_dir() => Self::Language(LanguageModel::load(path)?.into()),
            Some(extension) if extension.eq_ignore_ascii_case("onnx") => Self::Fit(Fit::load(path)?),
            _ if is_fit() => Self::Fit(Fit::load(path)?),
            _ => Self::Advisor(Advisor::load(path)?),
        })
    }

    /// `settings` gives an advisor the sizes and the number of candidates.
    pub fn advise(
        &self,
        kernel: &Kernel,
        device: &Device,
        settings: impl Fn(Advisor) -> Advisor,
    ) -> warpbook::Result<Advice> {
        match self {
            Self::Advisor(advisor) => settings(advisor.clone()).advise(kernel, device),
            Self::Fit(fit) => {
                settings(Advisor::shipped()).advise_with(kernel, device, |rows| fit.predict(rows))
            }
            Self::Language(model) => {
                settings(Advisor::shipped()).advise_with(kernel, device, |rows| model.predict(rows))
            }
        }
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        match self {
            Self::Advisor(advisor) => advisor.save(path)?,
            Self::Fit(fit) => fit.save(path)?,
            Self::Language(model) => model.save(path)?,
        }
        eprintln!("wrote {}", path.display());
        Ok(())
    }

    /// Its row of the contest, with what it cost. The latency is for all the blocks of one problem.
    pub fn scores(&self, contest: &Contest, training_seconds: f64) -> Result<Table> {
        let (kernels, catalog, counts) = (block_size::kernels()?, Catalog::builtin(), Cell::new([0; 2]));
        let predict = |rows: &Table| match self {
            Self::Advisor(advisor) => advisor.predict(rows, &kernels, &catalog),
            Self::Fit(fit) => fit.predict(rows),
            Self::Language(model) => {
                let answers = model.answer(rows)?;
                let [all, unparsed] = counts.get();
                counts.set([all + rows.len(), unparsed + answers.unparsed]);
                Ok(answers.numbers())
            }
        };
        let scores = match self {
            Self::Advisor(_) => contest.baselines()?.filter(col("method").eq(lit("advisor")))?,
            Self::Fit(fit) => contest.score(fit.name(), predict)?,
            Self::Language(_) => {
                let mut fewer = contest.clone();
                fewer.test = contest.test.head(ASKED);
                fewer.score("language model", predict)?
            }
        };
        let [all, unparsed] = counts.get();
        let problem = col("kernel").eq(lit("syr2k_kernel")).and(col("N").eq(lit(1024)));
        let blocks = contest.unseen.filter(problem.and(col("device").eq(lit("RTX 2070 SUPER"))))?;
        let start = Instant::now();
        predict(&blocks)?;
        let latency = 1e3 * start.elapsed().as_secs_f64();
        Ok(scores
            .with_column("unparsed_pct", [100.0 * unparsed as f64 / all as f64])?
            .with_column("training_s", [training_seconds])?
            .with_column("latency_ms", [latency])?)
    }
}

/// The first choice of each model, in a column of its own.
pub fn side_by_side(names: &[String], advice: &[Table]) -> Result<Table> {
    let mut table = advice[0].select(&["kernel", "n"])?;
    for (name, advice) in names.iter().zip(advice) {
        let sides = advice.to_ndarray(&["block_x", "block_y", "block_z"])?;
        let block = |sides: warpbook::ndarray::ArrayView1<f64>| {
            let used = sides.iter().rposition(|side| *side > 1.0).map_or(1, |last| last + 1);
            let sides = sides.iter().take(used).filter(|side| side.is_finite());
            Vec::from_iter(sides.map(f64::to_string)).join("x")
        };
        table = table.with_column(name, Vec::from_iter(sides.rows().into_iter().map(block)))?;
    }
    Ok(table)
}
