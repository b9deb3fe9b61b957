//! Training a ranker on a sweep.

use super::{
    Evaluation, Ranker, Scorer, cache,
    features::{Features, Input, SERIAL_NUMBERS, has_geometry},
    outcome::Constant,
    tried,
};
use crate::{
    Error, Result,
    data::Sweep,
    device::{Catalog, Device},
    display::Progress,
    learn::{Boost, Loss},
    table::cells::amount,
};
use ndarray::Array2;
use std::sync::Arc;
use warpbook_trees::{Booster, Dataset};

/// The share of problems on which early stopping is judged.
const VALIDATION: f64 = 0.1;
/// One problem in so many is shown without tile costs, so that the trees can also rank new configurations.
const WITHHELD: usize = 7;

/// How to learn a [`Ranker`] from a [`Sweep`].
///
/// By default it is boosted trees under a ranking loss, on every column that varies, together with
/// tile padding, alignment, waves, the [`GemmModel`](crate::model::GemmModel)'s own estimate, and that of
/// a cost per tile fitted to each configuration.
///
/// ```
/// use warpbook::prelude::*;
///
/// let sweep = study::gemm_tuning::Simulation::default().sweep(&[512, 1024, 1536, 2560, 3072])?;
/// let (train, test) = sweep.split(0.2, 42)?;
/// let evaluation = Ranking::default().fit(&train)?.evaluate(&test)?;
/// assert_eq!(evaluation.table()?.strings("method")?, ["warpbook", "constant", "random"]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct Ranking {
    name: String,
    trees: Boost,
    device: Option<Device>,
    /// With `Some`, no features are derived.
    inputs: Option<Vec<String>>,
    predicts_speed: bool,
    weights: Option<String>,
    is_cached: bool,
}

impl Default for Ranking {
    fn default() -> Self {
        let trees =
            Boost::default().loss(Loss::LambdaRank { top: 4 }).rounds(300).learning_rate(0.05).max_depth(6);
        Self {
            name: "warpbook".into(),
            trees: trees.min_child_weight(0.1).row_fraction(0.8).feature_fraction(0.6),
            device: None,
            inputs: None,
            predicts_speed: false,
            weights: None,
            is_cached: false,
        }
    }
}

/// The rows that a booster learns from.
struct Rows {
    x: Array2<f64>,
    y: Vec<f64>,
    weights: Vec<f64>,
    /// How many rows each problem has.
    groups: Vec<usize>,
}

impl Rows {
    fn dataset(&self) -> Dataset<'_> {
        Dataset::new(self.x.view(), &self.y).with_weights(&self.weights).with_groups(&self.groups)
    }
}

impl Ranking {
    /// The usual baseline: 200 trees of depth 8 that regress speed over best speed on the sweep's own
    /// columns.
    pub fn raw_boost() -> Self {
        Self::default()
            .named("raw-boost")
            .inputs(&[])
            .trees(Boost::default().rounds(200).learning_rate(0.1).max_depth(8))
    }

    /// That baseline, cached if this is.
    pub(crate) fn raw_baseline(&self) -> Self {
        Self { is_cached: self.is_cached, ..Self::raw_boost() }
    }

    /// Its name in the `method` column of an [`Evaluation`].
    pub fn named(self, name: &str) -> Self {
        Self { name: name.into(), ..self }
    }

    /// The GPU that the sweep ran on. By default it is the one that the sweep names, if any.
    pub fn device(self, device: &Device) -> Self {
        Self { device: Some(device.clone()), ..self }
    }

    /// The boosting settings. With a patience, a tenth of the training problems decide when to stop.
    pub fn trees(self, trees: Boost) -> Self {
        Self { trees, ..self }
    }

    /// Learns from just these columns, or from all that vary if none is named, and derives nothing.
    pub fn inputs(self, columns: &[&str]) -> Self {
        Self { inputs: Some(columns.iter().map(|&column| column.into()).collect()), ..self }
    }

    /// Learns the speed itself, and not its share of the problem's best. It needs a regression loss.
    pub fn predicting_speed(self) -> Self {
        Self { predicts_speed: true, ..self }
    }

    /// Weighs each problem by this column of the problems.
    pub fn weights(self, column: &str) -> Self {
        Self { weights: Some(column.into()), ..self }
    }

    /// Keeps fitted trees and their scores under `WARPBOOK_HOME`, and reuses them for the same data, settings and code.
    pub fn cached(self) -> Self {
        Self { is_cached: true, ..self }
    }

    fn features(&self, sweep: &Sweep) -> Result<Features> {
        let (problems, configurations) = (sweep.problems(), sweep.configurations());
        let geometry = self.inputs.is_none() && has_geometry(&problems, &configurations);
        let mut features = Features { problem: Vec::new(), configuration: Vec::new(), geometry, costs: None };
        for column in self.inputs.iter().flatten() {
            match problems.find(&[column]) {
                Some(column) => features.problem.push(Input::of(&problems, column)?),
                None => features.configuration.push(Input::of(&configurations, column)?),
            }
        }
        if self.inputs.as_ref().is_none_or(Vec::is_empty) {
            features.problem = Input::varying(&problems, &Vec::from_iter(self.weights.as_deref()))?;
            features.configuration = Input::varying(&configurations, &SERIAL_NUMBERS)?;
        }
        if features.configuration.is_empty() {
            features.configuration = configurations
                .columns()
                .iter()
                .map(|it| Input::of(&configurations, it))
                .collect::<Result<_>>()?;
        }
        // Their vote is on the scale of a ranking loss's scores.
        let is_ranking = matches!(self.trees.params().loss, Loss::LambdaRank { .. });
        if geometry && is_ranking { features.with_costs(sweep) } else { Ok(features) }
    }

    /// Learns from every cell that was run. A failure counts as a speed of zero.
    pub fn fit(&self, sweep: &Sweep) -> Result<Ranker> {
        let (params, sweep) = (self.trees.params(), &sweep.at_least(1)?);
        if sweep.is_empty() {
            return Err(Error::invalid("no configuration succeeded on any problem"));
        }
        if self.predicts_speed && matches!(params.loss, Loss::LambdaRank { .. }) {
            return Err(
                Error::invalid("a ranking loss cannot predict a speed").fix("set trees with another loss")
            );
        }
        let features = self.features(sweep)?;
        let device = self.device.clone().or_else(|| sweep.likely_device()).filter(|_| features.geometry);
        let model = device
            .map(|device| crate::model::GemmModel::of(&device)?.bare()?.settled_for(&sweep.problems()))
            .transpose()?;
        let rows = |sweep: &Sweep| {
            let (pairs, speeds) = (tried(sweep), sweep.speed_matrix());
            let best: Vec<_> =
                speeds.rows().into_iter().map(|row| row.fold(0.0, |best: f64, &it| best.max(it))).collect();
            let scale = |problem: usize| if self.predicts_speed { 1.0 } else { best[problem] };
            let weights = self
                .weights
                .as_ref()
                .map(|column| sweep.problems().required(&[column], amount))
                .transpose()?;
            let mut x =
                features.matrix(model.as_ref(), &sweep.problems(), &sweep.configurations(), &pairs)?;
            let mut y: Vec<_> = pairs.iter().map(|&pair| speeds[pair] / scale(pair.0)).collect();
            let groups: Vec<_> = pairs.chunk_by(|a, b| a.0 == b.0).map(<[_]>::len).collect();
            if let Some((costs, column)) = features.costs.as_ref().zip(features.share_column()) {
                let (shares, mut start) = (x.column(column).to_vec(), 0);
                for size in &groups {
                    costs.mend_stalls(&mut y[start..][..*size], &shares[start..][..*size]);
                    start += size;
                }
                let cells = x.column_mut(column).into_iter().zip(&pairs);
                cells.filter(|(_, pair)| pair.0 % WITHHELD == 0).for_each(|(share, _)| *share = f64::NAN);
            }
            Ok::<_, Error>(Rows {
                x,
                y,
                weights: pairs
                    .iter()
                    .map(|pair| weights.as_ref().map_or(1.0, |weights| weights[pair.0]))
                    .collect(),
                groups,
            })
        };
        let (train, validation) = match params.patience {
            Some(_) => sweep
                .split(VALIDATION, params.seed)
                .and_then(|(train, rest)| Ok((rows(&train)?, Some(rows(&rest)?))))?,
            None => (rows(sweep)?, None),
        };

        let grow = || -> Result<Booster> {
            let progress = Progress::new(&format!("Training {}", self.name), params.rounds);
            let booster = params.fit_with_progress(
                train.dataset(),
                validation.as_ref().map(Rows::dataset),
                &mut |_| progress.advance(1),
            );
            booster.map_err(Error::invalid)
        };
        let key = self.is_cached.then(|| {
            let mut key = cache::Key::new(&format!("{params:?}"));
            for rows in [&train].into_iter().chain(&validation) {
                key.add(rows.x.iter().copied());
                key.add(rows.y.iter().chain(&rows.weights).copied());
                key.add(rows.groups.iter().map(|&size| size as f64));
            }
            key
        });
        let booster = match &key {
            Some(key) => key.get_or_grow(train.x.ncols(), grow)?,
            None => grow()?,
        };
        Ok(Ranker {
            name: self.name.clone(),
            scorer: Scorer::Trees {
                features,
                model,
                booster: Arc::new(booster),
                predicts_speed: self.predicts_speed,
                key: key.map(Box::new),
            },
            constant: Some(Constant::of(sweep)?),
            held_out: Vec::new(),
            provenance: sweep.provenance().clone(),
        })
    }

    /// Scores every problem by a ranker that was trained on the other [folds](Sweep::folds).
    pub fn cross_validate(&self, sweep: &Sweep, folds: usize, seed: u32) -> Result<Evaluation> {
        let (folds, progress) =
            (sweep.folds(folds, seed)?, Progress::new(&format!("Folds of {}", self.name), folds));
        let one =
            |(train, test): &(Sweep, Sweep)| self.fit(train)?.evaluate(test).inspect(|_| progress.advance(1));
        Ok(Evaluation::pooled(folds.iter().map(one).collect::<Result<_>>()?))
    }
}

impl Sweep {
    /// The catalogue's device of the name that the sweep gives, or its last one of that architecture.
    pub fn likely_device(&self) -> Option<Device> {
        let (name, catalog) = (self.device()?, Catalog::builtin());
        let is_that = |device: &Device| device.architecture().is_ok_and(|it| it.name() == name);
        catalog.devices().into_iter().rfind(is_that).or_else(|| catalog.device(&name).ok())
    }
}
