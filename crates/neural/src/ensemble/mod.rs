//! The block-size study's ensemble of networks.

mod network;

use crate::{
    checkpoint::{Checkpoint, fingerprint},
    tensor::{Matrix, Tape, Weights},
    train::{Schedule, Task, train},
};
use ndarray::{Array1, ArrayView2, Axis, aview1};
use network::Layer;
use rayon::prelude::*;
use std::path::PathBuf;
use warpbook::{
    Error, Result, Table,
    internal::{Epoch, Graph, Value, fit_networks, mean, scale},
    learn::{Estimator, Fit},
};
use warpbook_trees::Mt19937;

/// Where the five regimes meet, in milliseconds.
const EDGES: [f64; 4] = [0.5, 5.0, 50.0, 500.0];
const VALIDATION: f64 = 0.15;
/// A network with fewer rows to learn from or to be judged on would only fit noise.
const FEWEST_ROWS: [usize; 2] = [32, 8];

/// A base network and five specialists, which predict a time in milliseconds from its logarithm.
///
/// Inputs are standardised. The base network learns from every row, and its *predicted* time sends a row
/// to a regime: under 0.5, 5, 50 or 500 ms, or over. That regime's specialist starts from the base
/// network's weights, and answers only if it did better on the validation rows. Those are a random 15% of
/// the training rows, and also decide when each network stops.
///
/// The fit's `learning_curve` has each network's mean squared error, in units of the variance of log time.
#[derive(Debug, Clone)]
#[must_use]
pub struct Ensemble {
    /// A specialist's. The base network has each distinct one once.
    widths: Vec<usize>,
    /// A specialist's last residual blocks. The base network has one fewer.
    blocks: usize,
    dropout: f32,
    schedule: Schedule,
    checkpoints: Option<PathBuf>,
}

/// Standardised rows.
struct Rows {
    x: Matrix,
    y: Matrix,
}

impl Rows {
    fn take(&self, rows: &[usize]) -> Self {
        let take = |from: &Matrix| {
            Matrix::from_shape_fn((rows.len(), from.ncols()), |(row, at)| from[[rows[row], at]])
        };
        Self { x: take(&self.x), y: take(&self.y) }
    }

    fn predictions(&self, layers: &[Layer], weights: &Weights) -> Vec<f32> {
        let block = |x: ArrayView2<f32>| {
            network::forward(layers, &mut Tape::predicting(weights), &x.to_owned().into())
        };
        self.x.axis_chunks_iter(Axis(0), 256).flat_map(|x| block(x).value.column(0).to_vec()).collect()
    }

    fn loss(&self, layers: &[Layer], weights: &Weights) -> f64 {
        let errors =
            self.predictions(layers, weights).into_iter().zip(&self.y).map(|(ours, y)| f64::from(ours - y));
        errors.map(|error| error * error).sum::<f64>() / self.y.len() as f64
    }
}

impl Ensemble {
    /// The study's settings: widths from 512 down to 32, each but the last twice; dropout of 0.15; and up to
    /// 300 epochs at a rate of 10⁻⁴, with a patience of 40.
    pub fn published() -> Self {
        let schedule = Schedule { epochs: 300, batch: 256, learning_rate: 1e-4, patience: 40, seed: 42 };
        Self {
            widths: vec![512, 512, 256, 256, 128, 128, 64, 64, 32],
            blocks: 3,
            dropout: 0.15,
            schedule,
            checkpoints: None,
        }
    }

    /// One that trains in seconds: widths 64, 64 and 32; dropout of 0.05; and up to 30 epochs at a rate of
    /// 3 × 10⁻³, with a patience of 10.
    pub fn small() -> Self {
        let schedule = Schedule { epochs: 30, batch: 128, learning_rate: 3e-3, patience: 10, seed: 42 };
        Self { widths: vec![64, 64, 32], blocks: 1, dropout: 0.05, schedule, checkpoints: None }
    }

    /// The most epochs for each network. The rate falls to zero over them.
    pub fn epochs(mut self, epochs: usize) -> Self {
        self.schedule.epochs = epochs;
        self
    }

    /// AdamW's rate at the end of its warm-up.
    pub fn learning_rate(mut self, rate: f64) -> Self {
        self.schedule.learning_rate = rate;
        self
    }

    /// Default 42.
    pub fn seed(mut self, seed: u32) -> Self {
        self.schedule.seed = seed;
        self
    }

    /// Keeps each network's progress in this folder. The same fit then goes on from there, to the same result.
    pub fn checkpoints(self, dir: impl Into<PathBuf>) -> Self {
        Self { checkpoints: Some(dir.into()), ..self }
    }

    fn train(
        &self,
        name: &str,
        layers: &[Layer],
        from: &Weights,
        [rows, held]: [&Rows; 2],
        run: &str,
    ) -> Result<(Weights, Vec<Epoch>)> {
        let mut weights = Weights::default();
        network::start(layers, &mut weights, &mut self.schedule.seed.into());
        for (name, warm) in from.all() {
            weights.get_mut(name).into_iter().for_each(|cold| cold.assign(warm));
        }
        let loss = |tape: &mut Tape, batch: &[usize]| {
            let Rows { x, y } = rows.take(batch);
            let predicted = network::forward(layers, tape, &x.into());
            tape.squared_error(&predicted, &y)
        };
        let task = Task {
            name,
            rows: rows.y.len(),
            loss: &loss,
            validation: Some(&|weights| held.loss(layers, weights)),
        };
        train(
            weights,
            &task,
            &self.schedule,
            self.checkpoints.as_ref().map(|dir| Checkpoint::new(dir, name, run)),
        )
    }

    fn learn(
        &self,
        x: ArrayView2<f64>,
        times: &[f64],
        graph: &mut Graph,
        design: Value,
    ) -> Result<(Value, Vec<Epoch>)> {
        let order = Mt19937::new(self.schedule.seed).permutation(times.len());
        let (held, kept) = order.split_at((VALIDATION * times.len() as f64) as usize);
        let is_enough = |counts: [usize; 2]| counts[0] >= FEWEST_ROWS[0] && counts[1] >= FEWEST_ROWS[1];
        if !is_enough([kept.len(), held.len()]) {
            let least = (FEWEST_ROWS[1] as f64 / VALIDATION).ceil();
            return Err(Error::invalid(format!(
                "an ensemble needs {least} rows, and there are {}",
                times.len()
            ))
            .fix("fit a forest"));
        }
        let logs = Array1::from_iter(times.iter().map(|time| time.ln())).insert_axis(Axis(1));
        let moments = |of: ArrayView2<f64>| {
            [mean, scale]
                .map(|moment| Vec::from_iter(of.columns().into_iter().map(|it| moment(&it.to_vec()))))
        };
        let (of_x, of_y) = (moments(x), moments(logs.view()));
        let standard = |raw: ArrayView2<f64>, [means, scales]: &[Vec<f64>; 2]| {
            ((&raw - &aview1(means)) / aview1(scales)).mapv(|it| it as f32)
        };
        let all = Rows { x: standard(x, &of_x), y: standard(logs.view(), &of_y) };
        let sets = [all.take(kept), all.take(held)];
        let settings = format!("{:?}", (&self.widths, self.blocks, self.dropout, &self.schedule));
        let run = fingerprint(&settings, x.iter().chain(times).copied());

        let mut distinct = self.widths.clone();
        distinct.dedup();
        let general = network::layers(x.ncols(), &distinct, self.blocks - 1, self.dropout);
        let special = network::layers(x.ncols(), &self.widths, self.blocks, self.dropout);
        let (base, mut curve) = self.train("base", &general, &Weights::default(), sets.each_ref(), &run)?;

        let edges = EDGES.map(|edge| ((edge.ln() - of_y[0][0]) / of_y[1][0]) as f32);
        let guesses = sets.each_ref().map(|rows| rows.predictions(&general, &base));
        let specialise = |regime: usize| {
            let [rows, held] = [0, 1].map(|set| {
                let is_routed =
                    |&row: &usize| edges.partition_point(|edge| *edge <= guesses[set][row]) == regime;
                sets[set].take(&Vec::from_iter((0..guesses[set].len()).filter(is_routed)))
            });
            if !is_enough([rows.y.len(), held.y.len()]) {
                return Ok((None, Vec::new()));
            }
            let (weights, curve) =
                self.train(&format!("specialist {}", regime + 1), &special, &base, [&rows, &held], &run)?;
            Ok(((held.loss(&special, &weights) < held.loss(&general, &base)).then_some(weights), curve))
        };
        let specialists = (0..=EDGES.len()).into_par_iter().map(specialise).collect::<Result<Vec<_>>>()?;

        let x = graph.by_row("Sub", &design, &of_x[0]);
        let x = graph.by_row("Div", &x, &of_x[1]);
        let x = graph.single(&x);
        let guess = network::export(&general, &base, graph, &x);
        let mut y = guess.clone();
        for (regime, (weights, epochs)) in specialists.into_iter().enumerate() {
            let answer =
                weights.map_or(guess.clone(), |weights| network::export(&special, &weights, graph, &x));
            y = regime.checked_sub(1).map_or(answer.clone(), |below| {
                let edge = graph.floats(&[1], vec![edges[below]]);
                let is_over = graph.apply("GreaterOrEqual", &[&guess, &edge]);
                graph.apply("Where", &[&is_over, &answer, &y])
            });
            curve.extend(epochs);
        }
        let y = graph.double(&y);
        let y = graph.by_row("Mul", &y, &of_y[1]);
        let y = graph.by_row("Add", &y, &of_y[0]);
        Ok((graph.apply("Exp", &[&y]), curve))
    }
}

impl Estimator for Ensemble {
    fn fit(&self, table: &Table, features: &[&str], target: &str) -> Result<Fit> {
        self.schedule.check()?;
        crate::times(table, target)?;
        fit_networks(table, features, target, |x, times, graph, design| self.learn(x, times, graph, design))
    }
}

#[cfg(test)]
mod tests;
