//! Ranking the launches of one kernel, device and size.

use super::Advisor;
use crate::{
    Error, Result,
    model::access::{
        Facts,
        time::{COSTS, CostsByGeneration, Cycles},
        traffic::Traffic,
    },
};
use ndarray::Array2;

/// The correction reorders only blocks that the hardware model puts within about twice its best.
pub const NEAR: f64 = 0.7;
/// It may think no more than this much better of a block than the hardware model does.
const TRUST: f64 = 0.15;
/// Its share of the final score. Trees carry over to unlike code less well than the hardware model does.
const WEIGHT: f64 = 0.5;
/// Added to a loss before its root is taken, so that differences within the noise are not magnified.
const FLOOR: f64 = 0.02;
/// Each cost may be this many times too high or too low, for other code or another GPU.
const DOUBT: f64 = 3.0;
/// That may move a block's score by no more than the noise of a timing, so it only settles near ties.
const HEDGE: f64 = 0.02;
pub const INPUTS: usize = 16;
/// So many threads fit on an SM however many registers each needs.
const ALWAYS_FITS: u32 = 256;

/// Whether `block` is sure to launch. Without a register count or `__launch_bounds__`, a large one
/// may not.
pub fn surely_fits(kernel: &Facts, block: [u32; 3]) -> bool {
    kernel.registers.is_some()
        || kernel.launch_bound.is_some()
        || block.iter().product::<u32>() <= ALWAYS_FITS
}

/// The logarithm of each value over the least.
pub fn excess(values: impl Iterator<Item = f64>) -> Vec<f64> {
    let logs: Vec<_> = values.map(|value| value.max(1e-9).ln()).collect();
    let least = logs.iter().copied().fold(f64::INFINITY, f64::min);
    logs.into_iter().map(|log| log - least).collect()
}

/// The hardware model's verdict on each launch. Of blocks that it can hardly tell apart, it favours those that
/// stay good when its costs are wrong, and so keeps away from the edge of a cliff.
fn verdicts(costs: &CostsByGeneration, launches: &[Traffic], cycles: &[Cycles]) -> Vec<f64> {
    // In the rows of a Hadamard matrix, every two costs are high and low in each combination equally often.
    let cases = (COSTS.len() + 1).next_power_of_two();
    let factor = |case: usize, at: usize| [DOUBT, 1.0 / DOUBT][(case & (at + 1)).count_ones() as usize % 2];
    let doubted = |launch: &Traffic| {
        let wrong = |case| std::array::from_fn(|at| costs[launch.generation][at] * factor(case, at));
        ((0..cases).map(|case| launch.cycles(&wrong(case)).total.ln()).sum::<f64>() / cases as f64).exp()
    };
    let both = excess(cycles.iter().map(|it| it.total)).into_iter().zip(excess(launches.iter().map(doubted)));
    excess(both.map(|(fitted, doubted)| (fitted + (doubted - fitted).clamp(-HEDGE, HEDGE)).exp()))
}

/// The scale on which the correction works. A root spends the trees on telling good blocks apart.
pub fn root(loss: f64) -> f64 {
    (loss + FLOOR).sqrt()
}

/// The correction's inputs for each launch. The first is the hardware model's own verdict. None names
/// the kernel, so that what is learnt carries over to other code.
pub fn inputs(costs: &CostsByGeneration, launches: &[Traffic]) -> Vec<[f64; INPUTS]> {
    let cycles: Vec<Cycles> = launches.iter().map(|it| it.cycles(&costs[it.generation])).collect();
    let total = verdicts(costs, launches, &cycles);
    let memory = excess(cycles.iter().map(|it| it.memory));
    let throughput = excess(cycles.iter().map(|it| it.throughput));
    let sectors = excess(launches.iter().map(|it| it.load_sectors));
    // What kind of problem it is: how long, up to where launching stops mattering, and how far it waits on latency.
    let least = |part: fn(&Cycles) -> f64| cycles.iter().map(part).fold(f64::INFINITY, f64::min);
    let (length, waiting) =
        (least(|it| it.total).log2().min(17.0), least(|it| it.latency) / least(|it| it.throughput));
    let one = |(at, it): (usize, &Traffic)| {
        [
            total[at],
            memory[at],
            throughput[at],
            sectors[at],
            it.generation as f64,
            it.warps,
            it.warp_width,
            it.occupancy,
            (it.blocks * it.busy_warps / it.sms).log2(),
            it.lines_per_store(),
            f64::from(it.loads > 20.0),
            length,
            waiting,
            it.per_request(it.strided),
            it.per_request(it.broadcast),
            it.dimensions as f64,
        ]
    };
    launches.iter().enumerate().map(one).collect()
}

pub fn matrix(rows: &[[f64; INPUTS]]) -> Array2<f64> {
    Array2::from_shape_fn((rows.len(), INPUTS), |(row, column)| rows[row][column])
}

impl Advisor {
    /// The logarithm of how much slower than the true best each launch is expected to be.
    pub(super) fn score(&self, launches: &[Traffic]) -> Result<Vec<f64>> {
        let rows = inputs(&self.costs, launches);
        let Some(booster) = self.correction.as_ref().filter(|_| !rows.is_empty()) else {
            return Ok(rows.iter().map(|row| row[0]).collect());
        };
        let errors = booster.predict(matrix(&rows).view()).map_err(Error::invalid)?;
        let one = |(row, error): (&[f64; INPUTS], f64)| match row[0] {
            modelled if modelled < NEAR => {
                let corrected = (root(modelled) + error).max(0.0).powi(2) - FLOOR;
                modelled + WEIGHT * (corrected - modelled).max(-TRUST)
            }
            modelled => modelled,
        };
        Ok(rows.iter().zip(errors).map(one).collect())
    }
}
