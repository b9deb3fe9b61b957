//! The boosting loop.

use super::{
    Booster, BoosterParams, DIVERGED, Dataset, Round,
    bins::{Codes, find_cuts},
    grow::{Grower, Grown},
    loss::{Objective, quantile},
    sample::{Entry, draw_features, draw_rows},
    scores::{DART_MEMORY, Scores},
    tree::BinnedTree,
};
use crate::{Error, Mt19937, require, shares};
use rayon::prelude::*;

/// What changes from round to round apart from the list of trees, and so all that early stopping saves.
#[derive(Clone)]
struct Checkpoint {
    /// One per tree, and all 1 without DART.
    weights: Vec<f64>,
    /// One per feature.
    gains: Vec<f64>,
}

impl BoosterParams {
    /// Fits a model to `train`. `validation` is scored after every round, and `patience` requires it.
    pub fn fit(&self, train: Dataset, validation: Option<Dataset>) -> Result<Booster, Error> {
        self.fit_with_progress(train, validation, &mut |_| {})
    }

    /// As [`BoosterParams::fit`], calling `on_round` on the calling thread as each round is finished.
    pub fn fit_with_progress(
        &self,
        train: Dataset,
        validation: Option<Dataset>,
        on_round: &mut dyn FnMut(Round),
    ) -> Result<Booster, Error> {
        self.check()?;
        train.check(self.loss)?;
        require(self.patience.is_none() || validation.is_some(), "early stopping needs validation data")?;
        if let Some(data) = validation {
            data.check(self.loss)?;
            require(data.x.ncols() == train.x.ncols(), "training and validation data differ in features")?;
        }

        let cuts = find_cuts(&train, self.max_bins);
        let codes = Codes::new(train.x, &cuts);
        let held_out = validation.map(|data| (Codes::new(data.x, &cuts), Objective::new(data, self.loss)));
        let mut trainer = Trainer::new(self, train, &cuts, &codes, held_out.as_ref());
        let mut curve = Vec::new();
        let mut best: Option<(f64, Checkpoint)> = None;
        while curve.len() < self.rounds {
            // Inside the pool a round's many short parallel steps need not each wake the caller.
            let round = rayon::scope(|_| trainer.round())?;
            curve.push(round);
            on_round(round);
            if let Some((patience, loss)) = self.patience.zip(round.validation) {
                match &best {
                    Some((lowest, kept)) if loss >= *lowest => {
                        if curve.len() - kept.weights.len() >= patience {
                            break;
                        }
                    }
                    _ => best = Some((loss, trainer.state.clone())),
                }
            }
        }

        let Trainer { base, mut trees, state, .. } = trainer;
        let Checkpoint { weights, gains } = best.map_or(state, |(_, kept)| kept);
        trees.truncate(weights.len());
        for (tree, weight) in trees.iter_mut().zip(weights).filter(|(_, weight)| *weight != 1.0) {
            tree.values.iter_mut().for_each(|value| *value = (f64::from(*value) * weight) as f32);
        }
        Ok(Booster { base, cuts, trees, importances: shares(gains), dart: self.dart.is_some(), curve })
    }
}

struct Trainer<'a, 'd, 'v> {
    params: &'a BoosterParams,
    data: Dataset<'d>,
    cuts: &'a [Vec<f64>],
    objective: Objective<'d>,
    scores: Scores<'a>,
    validation: Option<(Scores<'a>, &'a Objective<'v>)>,
    grower: Grower<'a>,
    random: Mt19937,
    gradients: Vec<[f32; 2]>,
    entries: Vec<Entry>,
    base: f64,
    trees: Vec<BinnedTree>,
    state: Checkpoint,
}

impl<'a, 'd, 'v> Trainer<'a, 'd, 'v> {
    fn new(
        params: &'a BoosterParams,
        data: Dataset<'d>,
        cuts: &'a [Vec<f64>],
        codes: &'a Codes,
        held_out: Option<&'a (Codes, Objective<'v>)>,
    ) -> Self {
        let objective = Objective::new(data, params.loss);
        let (base, rows) = (objective.base(), data.y.len());
        let scores = |codes| Scores::new(codes, base, params.dart.map_or(0, |_| DART_MEMORY));
        Self {
            params,
            data,
            cuts,
            objective,
            scores: scores(codes),
            validation: held_out.map(|(codes, objective)| (scores(codes), objective)),
            grower: Grower::new(params, codes),
            random: Mt19937::new(params.seed),
            gradients: vec![[0.0; 2]; rows],
            entries: vec![Entry::default(); rows],
            base,
            trees: Vec::new(),
            state: Checkpoint { weights: Vec::new(), gains: vec![0.0; cuts.len()] },
        }
    }

    fn round(&mut self) -> Result<Round, Error> {
        let dropped = self.draw_dropped();
        self.scores.leave_out(&dropped, &self.trees, &self.state.weights);
        if let Some((scores, _)) = &mut self.validation {
            scores.leave_out(&dropped, &self.trees, &self.state.weights);
        }
        let tree = self.fit_tree()?;

        let count = dropped.len() as f64;
        let weight = if dropped.is_empty() { 1.0 } else { 1.0 / (count + self.params.learning_rate) };
        dropped.iter().for_each(|&index| self.state.weights[index] *= count * weight);
        let update = |scores: &mut Scores, objective: &Objective| {
            scores.restore(count * weight);
            scores.add(&tree, weight);
            objective.report(&scores.values)
        };
        let training = update(&mut self.scores, &self.objective);
        let validation = self.validation.as_mut().map(|(scores, objective)| update(scores, objective));
        self.trees.push(tree);
        self.state.weights.push(weight);
        Ok(Round { training, validation })
    }

    fn draw_dropped(&mut self) -> Vec<usize> {
        match self.params.dart {
            Some(dart) if self.random.uniform() >= dart.skip => {
                (0..self.trees.len()).filter(|_| self.random.uniform() < dart.drop_rate).collect()
            }
            _ => Vec::new(),
        }
    }

    /// The next tree. Notes its gains, and the leaves of the rows that it was grown on.
    fn fit_tree(&mut self) -> Result<BinnedTree, Error> {
        let Self { params, data, scores, random, .. } = self;
        self.objective.gradients(&scores.values, &mut self.gradients);
        let features = draw_features(self.cuts.len(), params.feature_fraction, random);
        let drawn =
            draw_rows(&self.gradients, &self.grower.columns, params.row_fraction, random, &mut self.entries)?;
        let mut nodes = self.grower.grow(&mut self.entries[..drawn], &features);

        if let Some(level) = self.objective.level() {
            nodes.par_iter_mut().for_each_init(Vec::new, |residuals, node| {
                if let Grown::Leaf { value, entries } = node {
                    let rows = entries.iter().map(|entry| entry.row as usize);
                    residuals.clear();
                    residuals.extend(rows.map(|row| (data.y[row] - scores.values[row], data.weight(row))));
                    *value = params.learning_rate * quantile(residuals, level);
                }
            });
        }

        let preorder = nodes.iter().map(|node| match *node {
            Grown::Split { rule, .. } => (Some(rule.stored()), 0.0),
            Grown::Leaf { value, .. } => (None, value as f32),
        });
        let mut leaves = Vec::new();
        let tree = BinnedTree::from_preorder(preorder, self.cuts, |position, index| match nodes[position] {
            Grown::Split { rule, gain } => self.state.gains[rule.feature()] += gain,
            Grown::Leaf { entries, .. } => leaves.push((index, entries)),
        });
        scores.place(&leaves);
        tree.map_err(|_| Error(DIVERGED))
    }
}
