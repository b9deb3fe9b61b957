//! Ranking a tuner's candidates, so that only the first few need timing.

mod cache;
mod costs;
mod evaluation;
mod features;
mod offsets;
mod outcome;
mod store;
mod train;

pub use evaluation::Evaluation;
pub use train::Ranking;

use crate::{
    Error, Provenance, Result, Table,
    data::Sweep,
    device::Device,
    display::{Content, showable},
    model::GemmModel,
};
use evaluation::BASELINES;
use features::Features;
use ndarray::Array2;
use outcome::{Constant, Outcome, order, tie_breaks};
use rayon::prelude::*;
use std::sync::Arc;
use warpbook_trees::Booster;

/// Past this, a table of scores would not fit in memory.
const MAX_PAIRS: usize = 20_000_000;

/// Tensile's names for the elements in one load. The model does not count load instructions, so this
/// only settles its ties.
const LOAD_WIDTH: [&str; 2] = ["GlobalReadVectorWidth", "GRVW"];

/// The problem and configuration of each cell that was run, problem by problem.
fn tried(sweep: &Sweep) -> Vec<(usize, usize)> {
    sweep.speed_matrix().indexed_iter().filter(|(_, speed)| !speed.is_nan()).map(|(pair, _)| pair).collect()
}

#[derive(Clone)]
enum Scorer {
    Model(GemmModel),
    Trees {
        features: Features,
        model: Option<GemmModel>,
        booster: Arc<Booster>,
        predicts_speed: bool,
        /// That of cached trees.
        key: Option<Box<cache::Key>>,
    },
}

/// Puts a tuner's candidates in order for a problem. [`Ranking`] trains one, and
/// [`Ranker::from_model`] needs no training.
///
/// ```
/// use warpbook::prelude::*;
///
/// let ranker = Ranker::from_model(&Device::named("mi210")?)?;
/// let problem = Table::from_csv("m,n,k,dtype\n8192,8192,4096,fp16")?;
/// let tiles = Table::from_csv("tile_m,tile_n\n16,16\n256,128\n64,64")?;
/// assert_eq!(ranker.top(&problem, &tiles, 2)?.numbers("tile_m")?, [256.0, 64.0]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone)]
pub struct Ranker {
    name: String,
    scorer: Scorer,
    /// The baseline learned from the same problems.
    constant: Option<Constant>,
    /// Mean regret in percent after 1, 2, … candidates, on problems it was not trained on.
    held_out: Vec<f64>,
    provenance: Provenance,
}

impl Ranker {
    /// Ranks by the [`GemmModel`]'s time alone. Of candidates that it cannot tell apart, those with
    /// wider loads come first, and the rest in a fixed shuffled order.
    pub fn from_model(device: &Device) -> Result<Self> {
        let scorer = Scorer::Model(GemmModel::of(device)?.bare()?);
        Ok(Self {
            name: "training-free".into(),
            scorer,
            constant: None,
            held_out: Vec::new(),
            provenance: Provenance::Unstated,
        })
    }

    fn score(&self, problems: &Table, candidates: &Table, pairs: &[(usize, usize)]) -> Result<Vec<f64>> {
        match &self.scorer {
            Scorer::Model(model) => {
                if !features::has_geometry(problems, candidates) {
                    return Err(Error::invalid(
                        "the GEMM model needs m, n and k, and each candidate's tile_m and tile_n",
                    )
                    .fix("add them, or use a trained ranker"));
                }
                let all = model.candidates(problems, candidates)?;
                let widths = candidates
                    .optional(&LOAD_WIDTH, |cell| Ok(cell.parse::<f64>().unwrap_or(0.0).clamp(0.0, 64.0)))?;
                let score = |&(problem, candidate): &(usize, usize)| {
                    let efficiency = all.outlook(problem, candidate).map_or(0.0, |it| it.efficiency);
                    efficiency * (1.0 + 1e-9 * widths[candidate].unwrap_or(0.0))
                };
                Ok(pairs.iter().map(score).collect())
            }
            Scorer::Trees { features, model, booster, key, .. } => {
                let x = features.matrix(model.as_ref(), problems, candidates, pairs)?;
                let mut scores = match key {
                    Some(key) => key.get_or_predict(booster, x.view())?,
                    None => booster.predict(x.view()).map_err(Error::invalid)?,
                };
                let forecasts = features.forecasts(problems, candidates, pairs)?;
                scores.iter_mut().zip(forecasts).for_each(|(score, forecast)| *score += forecast.vote);
                Ok(scores)
            }
        }
    }

    /// A score for each problem and candidate, higher being better. The tables are like a
    /// [`Sweep`]'s problems and configurations.
    pub fn scores(&self, problems: &Table, candidates: &Table) -> Result<Array2<f64>> {
        let shape = (problems.len(), candidates.len());
        if shape.0.saturating_mul(shape.1) > MAX_PAIRS {
            return Err(Error::invalid(format!(
                "{} problems by {} candidates are over the limit of {MAX_PAIRS} pairs",
                shape.0, shape.1
            ))
            .fix("rank fewer problems at a time"));
        }
        let pairs: Vec<_> =
            (0..shape.0).flat_map(|problem| (0..shape.1).map(move |it| (problem, it))).collect();
        Array2::from_shape_vec(shape, self.score(problems, candidates, &pairs)?).map_err(Error::invalid)
    }

    /// The first `k` candidates for each problem, with the `problem`'s row from 0, and their `rank`
    /// from 1 and `score`.
    pub fn top(&self, problems: &Table, candidates: &Table, k: usize) -> Result<Table> {
        let (scores, ties, mut picks) =
            (self.scores(problems, candidates)?, tie_breaks(candidates.len()), Vec::new());
        for (problem, row) in scores.rows().into_iter().enumerate() {
            let best = order(row.iter().copied().enumerate(), &ties).into_iter().take(k);
            picks.extend(best.zip(1_usize..).map(|(candidate, rank)| (problem, candidate, rank)));
        }
        let table = candidates.take(&picks.iter().map(|pick| pick.1).collect::<Vec<_>>())?;
        table
            .with_provenance(table.provenance().and(&self.provenance))
            .with_column("problem", picks.iter().map(|pick| pick.0).collect::<Vec<_>>())?
            .with_column("rank", picks.iter().map(|pick| pick.2).collect::<Vec<_>>())?
            .with_column("score", picks.iter().map(|pick| scores[[pick.0, pick.1]]).collect::<Vec<_>>())
    }

    /// Judges the order of the configurations that were run on each problem. The constant baseline
    /// comes from this ranker's training problems or, with none, from `sweep` itself in hindsight.
    pub fn evaluate(&self, sweep: &Sweep) -> Result<Evaluation> {
        let sweep = &sweep.at_least(1)?;
        if sweep.is_empty() {
            return Err(Error::invalid("no configuration succeeded on any problem"));
        }
        let (configurations, speeds, pairs) = (sweep.configurations(), sweep.speed_matrix(), tried(sweep));
        let scores = self.score(&sweep.problems(), &configurations, &pairs)?;
        let (baseline, constant) = match self.constant.as_ref().and_then(|it| it.scores(&configurations)) {
            Some(scores) => (BASELINES[0], scores),
            None => (BASELINES[1], Constant::of(sweep)?.scores(&configurations).unwrap_or_default()),
        };

        let (ties, mut outcomes) = (tie_breaks(configurations.len()), [const { Vec::new() }; 3]);
        let cells: Vec<_> = pairs.into_iter().zip(scores).collect();
        let judge = |cells: &[((usize, usize), f64)]| {
            let truth = speeds.row(cells[0].0.0);
            let timed = |order: Vec<usize>| order.into_iter().map(|it| truth[it]).collect::<Vec<_>>();
            let ours = timed(order(cells.iter().map(|&((_, it), score)| (it, score)), &ties));
            let mut outcome = Outcome::of(&ours);
            if matches!(self.scorer, Scorer::Trees { predicts_speed: true, .. }) {
                outcome.predictions = cells
                    .iter()
                    .map(|&(pair, score)| (speeds[pair], score))
                    .filter(|it| it.0 > 0.0)
                    .collect();
                outcome.predictions.sort_by(|a, b| b.0.total_cmp(&a.0));
            }
            let fixed = timed(order(cells.iter().map(|&((_, it), _)| (it, constant[it])), &ties));
            [outcome, Outcome::of(&fixed), Outcome::at_random(&ours)]
        };
        for problem in cells.par_chunk_by(|a, b| a.0.0 == b.0.0).map(judge).collect::<Vec<_>>() {
            outcomes.iter_mut().zip(problem).for_each(|(all, outcome)| all.push(outcome));
        }
        let methods =
            [&self.name, baseline, BASELINES[2]].map(str::to_owned).into_iter().zip(outcomes).collect();
        Ok(Evaluation { methods, provenance: sweep.provenance().and(&self.provenance) })
    }

    /// Remembers the regrets of the first method in `evaluation`, for [`Ranker::candidates_for`].
    pub fn with_held_out(&self, evaluation: &Evaluation) -> Self {
        Self { held_out: evaluation.regrets(0), ..self.clone() }
    }

    /// How many candidates to time for a mean regret of at most `regret_pct`, on problems like those
    /// in [`Ranker::with_held_out`].
    pub fn candidates_for(&self, regret_pct: f64) -> Result<usize> {
        if self.held_out.is_empty() {
            return Err(Error::invalid(
                "this ranker has not been scored on any sweep, so its regret is not known",
            )
            .fix("use one from `warpbook rank train`, or see `warpbook rank eval`"));
        }
        evaluation::enough(&self.held_out, regret_pct)
    }

    fn trees(&self) -> Result<(Vec<String>, &Booster)> {
        match &self.scorer {
            Scorer::Trees { features, model, booster, .. } => Ok((features.names(model.is_some()), booster)),
            Scorer::Model(_) => Err(Error::invalid("this ranker was not trained")),
        }
    }

    /// Each `feature`'s share of the trees' gain, as `importance`.
    pub fn importances(&self) -> Result<Table> {
        let (names, booster) = self.trees()?;
        let columns = vec![("feature", names.into()), ("importance", booster.importances().to_vec().into())];
        Table::of(&self.provenance, columns)?.sort_descending(&["importance"])
    }

    /// The loss after each `round`, on the `training` problems and any `validation` problems.
    pub fn learning_curve(&self) -> Result<Table> {
        crate::learn::curve_of(self.trees()?.1, &self.provenance)
    }

    fn content(&self) -> Result<Content> {
        match &self.scorer {
            Scorer::Model(model) => model.parameters()?.content(),
            Scorer::Trees { booster, .. } => {
                self.importances()?.title(&format!("{}: {} trees", self.name, booster.rounds())).content()
            }
        }
    }
}

showable!(Ranker);
