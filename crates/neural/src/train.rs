//! The training loop: AdamW, with a warm-up, a cosine decay and early stopping.

use crate::{
    checkpoint::Checkpoint,
    tensor::{Matrices, Matrix, Tape, Tensor, Weights, cells, cells_mut, draw},
};
use rayon::prelude::*;
use warpbook::{Error, Result, display::Progress, internal::Epoch};
use warpbook_trees::Mt19937;

const DECAY: f32 = 0.01;
const MOMENTA: [f32; 2] = [0.9, 0.999];
/// The greatest length of a step's whole gradient.
const CLIP: f32 = 1.0;
/// The share of steps over which the rate rises.
const WARM_UP: f32 = 1.0 / 30.0;
const MOST_EPOCHS: usize = 100_000;

#[derive(Debug, Clone)]
pub struct Schedule {
    pub epochs: usize,
    pub batch: usize,
    pub learning_rate: f64,
    /// How many epochs may pass with no better validation loss.
    pub patience: usize,
    pub seed: u32,
}

impl Schedule {
    pub fn check(&self) -> Result<()> {
        if !(1..=MOST_EPOCHS).contains(&self.epochs) {
            return Err(Error::invalid(format!("cannot train for {} epochs", self.epochs))
                .fix("give from 1 to 100,000"));
        }
        if !(self.learning_rate > 0.0 && self.learning_rate <= 1.0) {
            return Err(Error::invalid(format!("the learning rate is {}", self.learning_rate))
                .fix("give a number above 0 and at most 1"));
        }
        Ok(())
    }

    /// `step` counts from 1.
    fn rate(&self, step: usize, steps: usize) -> f32 {
        let (rising, step) = ((WARM_UP * steps as f32).ceil(), step as f32);
        let fallen = (step - rising).max(0.0) / (steps as f32 + 1.0 - rising);
        self.learning_rate as f32 * (step / rising).min(1.0) * (1.0 + (std::f32::consts::PI * fallen).cos())
            / 2.0
    }
}

/// What one network is to learn.
pub struct Task<'t> {
    pub name: &'t str,
    pub rows: usize,
    /// The mean loss of some of those rows.
    pub loss: &'t dyn Fn(&mut Tape, &[usize]) -> Tensor,
    pub validation: Option<&'t dyn Fn(&Weights) -> f64>,
}

/// All that a run needs to go on from the end of an epoch.
pub struct State {
    pub weights: Weights,
    /// With validation rows, the weights of the best epoch so far.
    pub best: Option<Weights>,
    /// The running means of the gradients and of their squares.
    pub moments: [Matrices; 2],
    pub curve: Vec<Epoch>,
}

impl State {
    fn step(&mut self, gradients: &Matrices, step: usize, rate: f32) {
        let squares: Vec<f32> = Vec::from_iter(gradients.values())
            .into_par_iter()
            .map(|gradient| ndarray::aview1(cells(gradient)).dot(&ndarray::aview1(cells(gradient))))
            .collect();
        let clip = (CLIP / squares.iter().sum::<f32>().sqrt()).min(1.0);
        let unbias = MOMENTA.map(|momentum| (1.0 - momentum.powi(step as i32)).recip());
        for (name, gradient) in gradients {
            let Some(weight) = self.weights.get_mut(name) else { continue };
            let [mean, square] = self.moments.each_mut().map(|moments| {
                cells_mut(moments.entry(name.clone()).or_insert_with(|| Matrix::zeros(gradient.dim())))
            });
            let all = cells_mut(weight).iter_mut().zip(cells(gradient)).zip(mean.iter_mut().zip(square));
            for ((weight, gradient), (mean, square)) in all {
                *mean += (1.0 - MOMENTA[0]) * (clip * gradient - *mean);
                *square += (1.0 - MOMENTA[1]) * ((clip * gradient).powi(2) - *square);
                *weight -=
                    rate * (DECAY * *weight + *mean * unbias[0] / ((*square * unbias[1]).sqrt() + 1e-8));
            }
        }
    }

    /// How many epochs ago the validation loss was least.
    fn since_best(&self) -> usize {
        let losses = self.curve.iter().rev().filter_map(|epoch| epoch.validation);
        losses.enumerate().min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(since, _)| since)
    }
}

/// Trains, or goes on from `checkpoint`. Returns the weights of the best epoch, or else of the last.
pub fn train(
    weights: Weights,
    task: &Task,
    schedule: &Schedule,
    mut checkpoint: Option<Checkpoint>,
) -> Result<(Weights, Vec<Epoch>)> {
    let mut state = State { weights, best: None, moments: Default::default(), curve: Vec::new() };
    checkpoint.iter().try_for_each(|checkpoint| checkpoint.restore(&mut state))?;
    let batches = task.rows.div_ceil(schedule.batch);
    let progress = Progress::new(&format!("Training {}", task.name), batches * schedule.epochs);
    progress.advance(batches * state.curve.len());
    let is_over =
        |state: &State| state.curve.len() >= schedule.epochs || state.since_best() >= schedule.patience;

    while !is_over(&state) {
        // An epoch's draws follow from its number, so a resumed run repeats an unbroken one.
        let (epoch, mut total) = (state.curve.len(), 0.0);
        let mut random = u64::from(schedule.seed) << 32 | epoch as u64;
        let order = Mt19937::new(draw(&mut random) as u32).permutation(task.rows);
        for (rows, step) in order.chunks(task.rows.div_ceil(batches)).zip(epoch * batches + 1..) {
            let mut tape = Tape::training(&state.weights, draw(&mut random));
            let loss = (task.loss)(&mut tape, rows);
            total += f64::from(loss.value[[0, 0]]) * rows.len() as f64;
            if !total.is_finite() {
                let cause = format!("the loss of {} is not finite in epoch {}", task.name, epoch + 1);
                return Err(Error::invalid(cause).fix("lower the learning rate"));
            }
            let gradients = tape.gradients(&loss);
            state.step(&gradients, step, schedule.rate(step, batches * schedule.epochs));
            progress.advance(1);
        }
        let validation = task.validation.map(|loss| loss(&state.weights).min(f64::MAX));
        state.curve.push(Epoch {
            network: task.name.into(),
            round: epoch + 1,
            training: total / task.rows as f64,
            validation,
        });
        if validation.is_some() && state.since_best() == 0 {
            state.best = Some(state.weights.clone());
        }
        checkpoint.iter_mut().try_for_each(|checkpoint| checkpoint.keep(&state, is_over(&state)))?;
    }
    Ok((state.best.unwrap_or(state.weights), state.curve))
}

#[cfg(test)]
mod tests;
