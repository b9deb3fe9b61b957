//! What a tile costs under each configuration, fitted to a sweep.
//!
//! Trees see padding only through the sizes that they were trained on. A time that is linear in the counts of
//! tiles carries over to any size, and a few numbers for each configuration average out much of the noise.

use super::offsets::{Grid, Offsets};
use crate::stats;
use linfa_linalg::cholesky::SolveC;
use ndarray::{Axis, arr1, arr2};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use std::collections::HashMap;

const TERMS: usize = 9;
/// A configuration that ran on fewer problems gets no costs.
const FEWEST: usize = 5 * TERMS;
const ROUNDS: usize = 6;
/// Enough to settle terms that the sweep cannot tell apart, as when it has one k.
const RIDGE: f64 = 1e-4;
/// No timing is taken to be more exact than this.
const LEAST_SPREAD: f64 = 0.01;
/// Good configurations are a few percent apart, so costs that miss by more would only mislead.
const MOST_SPREAD: f64 = 0.05;
/// How many deviations below its prediction a speed may lie before it counts as a stall.
const STALL: f64 = 2.0;
/// How many times more a vote counts where every candidate has been timed on that very grid of tiles.
const FAMILIAR: f64 = 8.0;

type Terms = [f64; TERMS];
/// The values of a configuration's inputs, which identify it in any table.
pub type Key = Vec<Option<f64>>;

/// A product cut into tiles.
pub struct Tiling {
    grid: Grid,
    /// What its time is made of.
    pub terms: Terms,
}

pub fn tiling([m, n, k]: [f64; 3], [tile_m, tile_n]: [f64; 2], batch: f64) -> Tiling {
    let ([rows, columns], [whole_rows, whole_columns]) =
        ([(m / tile_m).ceil(), (n / tile_n).ceil()], [(m / tile_m).floor(), (n / tile_n).floor()]);
    let tiles = batch * rows * columns;
    let terms = [
        // The launch, and each tile: once, and for each step of k.
        1.0,
        tiles,
        tiles * k,
        // Reading each row and each column of tiles.
        batch * rows * k,
        batch * columns * k,
        // The elements in tiles that overhang, and the tiles in a last row that does.
        batch * (m * n - whole_rows * tile_m * whole_columns * tile_n),
        batch * (rows - whole_rows) * columns,
        // A tile gets dearer as the matrices outgrow the caches.
        tiles * k * m,
        tiles * k * n,
    ];
    Tiling { grid: [rows, whole_rows, columns, whole_columns, k, batch].map(|count| count as u64), terms }
}

/// One configuration's time on one problem, in any unit.
pub struct Timing {
    pub problem: usize,
    pub configuration: usize,
    pub tiling: Tiling,
    pub time: f64,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct TileCosts {
    configurations: Vec<(Key, Terms)>,
    /// In the same order.
    #[serde(default)]
    offsets: Vec<Offsets>,
    /// The robust deviation of the logarithm of a training time from its prediction.
    spread: f64,
}

/// What the costs say of one candidate for one problem.
pub struct Forecast {
    /// Its speed over that of the problem's best, or NaN.
    pub share: f64,
    /// What that adds to the trees' score. The better the costs fitted, the more it counts.
    pub vote: f64,
}

fn predict(costs: &Terms, terms: &Terms) -> f64 {
    costs.iter().zip(terms).map(|(cost, term)| cost * term).sum()
}

/// The costs with the least weighted squares of relative error. Each row has its terms over its time.
fn solve(rows: impl Iterator<Item = (Terms, f64)>) -> Option<Terms> {
    let (mut normal, mut right) = ([[0.0; TERMS]; TERMS], [0.0; TERMS]);
    for (row, weight) in rows {
        for ((sums, total), term) in normal.iter_mut().zip(&mut right).zip(&row) {
            let weighted = weight * term;
            sums.iter_mut().zip(&row).for_each(|(sum, other)| *sum += weighted * other);
            *total += weighted;
        }
    }
    let (mut normal, right) = (arr2(&normal), arr1(&right));
    normal.diag_mut().mapv_inplace(|sum| if sum > 0.0 { sum * (1.0 + RIDGE) } else { 1.0 });
    let costs = normal.solvec(&right.insert_axis(Axis(1))).ok()?;
    Some(std::array::from_fn(|at| costs[[at, 0]]))
        .filter(|costs: &Terms| costs.iter().all(|cost| cost.is_finite()))
}

impl TileCosts {
    /// `timings` come problem by problem. Each problem has a scale of its own, since a device's speed drifts,
    /// and Huber's weights keep a stalled run from moving the costs.
    pub fn fit(timings: &[Timing], keys: &[Key]) -> Option<Self> {
        let mut groups = stats::group(timings.iter().map(|it| it.configuration).zip(0_usize..));
        groups.retain(|(_, rows)| rows.len() >= FEWEST);
        let (mut drifts, mut weights) = (vec![1.0; timings.len()], vec![1.0; timings.len()]);
        let (mut costs, mut spread) = (vec![None; keys.len()], f64::NAN);
        let mut errors = Vec::new();
        for _ in 0..ROUNDS {
            let fit = |(configuration, rows): &(usize, Vec<usize>)| {
                let relative = |&row: &usize| {
                    (timings[row].tiling.terms.map(|it| it * drifts[row] / timings[row].time), weights[row])
                };
                (*configuration, solve(rows.iter().map(relative)))
            };
            for (configuration, fitted) in groups.par_iter().map(fit).collect::<Vec<_>>() {
                costs[configuration] = fitted;
            }
            errors.clear();
            for problem in timings.chunk_by(|a, b| a.problem == b.problem) {
                let error = |it: &Timing| {
                    costs[it.configuration]
                        .map_or(f64::NAN, |costs| (it.time / predict(&costs, &it.tiling.terms)).ln())
                };
                let drift = stats::median(problem.iter().map(error).filter(|it| it.is_finite()));
                drifts[errors.len()..][..problem.len()].fill(if drift.is_finite() {
                    drift.exp()
                } else {
                    1.0
                });
                errors.extend(problem.iter().map(|it| error(it) - drift));
            }
            spread = Some(1.48 * stats::median(errors.iter().map(|it| it.abs()).filter(|it| it.is_finite())))
                .filter(|it| it.is_finite())?
                .max(LEAST_SPREAD);
            weights = errors.iter().map(|error| (spread / error.abs()).min(1.0)).collect();
        }
        let known = |(configuration, rows): &(usize, Vec<usize>)| {
            let errors = rows.iter().map(|&row| (timings[row].tiling.grid, errors[row]));
            Some((
                (keys[*configuration].clone(), costs[*configuration]?),
                Offsets::fit(errors, STALL * spread),
            ))
        };
        (spread <= MOST_SPREAD).then(|| {
            groups.sort_by_key(|group| group.0);
            let (configurations, offsets) = groups.iter().filter_map(known).unzip();
            Self { configurations, offsets, spread }
        })
    }

    /// One for each of `pairs`, which come problem by problem. A problem gets no shares and no votes if any of
    /// its candidates has no prediction.
    pub fn forecasts(
        &self,
        keys: &[Key],
        pairs: &[(usize, usize)],
        tiling: impl Fn((usize, usize)) -> Tiling,
    ) -> Vec<Forecast> {
        let bits = |key: &Key| Vec::from_iter(key.iter().map(|value| value.map(f64::to_bits)));
        let known: HashMap<_, _> =
            self.configurations.iter().enumerate().map(|(at, (key, _))| (bits(key), at)).collect();
        let places = Vec::from_iter(keys.iter().map(|key| known.get(&bits(key))));
        let of_problem = |pairs: &[(usize, usize)]| {
            let mut weight = FAMILIAR;
            let time = |&pair: &(usize, usize)| {
                let (at, tiling) = (*places[pair.1]?, tiling(pair));
                let offset = self.offsets.get(at).and_then(|offsets| offsets.get(&tiling.grid));
                if offset.is_none() {
                    weight = 1.0;
                }
                let time = predict(&self.configurations[at].1, &tiling.terms) * offset.unwrap_or(0.0).exp();
                Some(time).filter(|it| it.is_finite() && *it > 0.0)
            };
            let times =
                pairs.iter().map(time).collect::<Option<Vec<_>>>().unwrap_or(vec![f64::NAN; pairs.len()]);
            let least = times.iter().copied().fold(f64::INFINITY, f64::min);
            let scale = 4.0 * self.spread.max(LEAST_SPREAD) / weight;
            let forecast = move |share: f64| Forecast {
                share,
                vote: if share.is_nan() { 0.0 } else { share.ln() / scale },
            };
            times.into_iter().map(move |time| forecast(least / time))
        };
        pairs.chunk_by(|a, b| a.0 == b.0).flat_map(of_problem).collect()
    }

    /// Raises each of one problem's `speeds` that is far below what its share predicts. A stalled run of
    /// a good configuration would otherwise teach the trees to avoid it at the sizes nearby.
    pub fn mend_stalls(&self, speeds: &mut [f64], shares: &[f64]) {
        let ratios = speeds.iter().zip(shares).map(|(speed, share)| speed / share);
        let floor = stats::median(ratios.filter(|ratio| *ratio > 0.0)) * (-STALL * self.spread).exp();
        // A failure stays one, and `max` passes over the NaN of a problem without shares.
        for (speed, share) in speeds.iter_mut().zip(shares).filter(|(speed, _)| **speed > 0.0) {
            *speed = speed.max(floor * share);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stall_is_raised_but_a_failure_or_a_surprise_win_is_not() {
        let costs = TileCosts { configurations: Vec::new(), offsets: Vec::new(), spread: 0.02 };
        let mut speeds = [0.2, 0.0, 0.5, 0.39, 1.0, 0.25];
        costs.mend_stalls(&mut speeds, &[1.0, 1.0, 1.0, 0.8, 0.6, 0.5]);
        assert_eq!(speeds, [0.5 * (-0.04_f64).exp(), 0.0, 0.5, 0.39, 1.0, 0.25]);
        let mut unknown = [0.1, 1.0];
        costs.mend_stalls(&mut unknown, &[f64::NAN; 2]);
        assert_eq!(unknown, [0.1, 1.0]);
    }

    #[test]
    fn costs_survive_drift_and_stalls_and_carry_to_other_sizes() {
        let (tiles, truth) = (
            [8.0, 12.0],
            [[50.0, 0.0, 1.0, 3.0, 0.5, 0.0, 0.0, 0.0, 0.0], [20.0, 0.0, 1.3, 2.0, 0.5, 0.0, 4.0, 0.0, 0.0]],
        );
        let of = |[m, n]: [f64; 2], at: usize| tiling([m, n, 32.0], [tiles[at], 16.0], 1.0);
        let timing = |row: usize| {
            let (problem, configuration) = (row / 2, row % 2);
            let tiling =
                of([(problem % 10 + 1) as f64 * 16.0, (problem / 10 + 1) as f64 * 16.0], configuration);
            let upset = if problem.is_multiple_of(3) { 1.5 } else { 1.0 }
                * if row.is_multiple_of(37) { 3.0 } else { 1.0 };
            Timing {
                problem,
                configuration,
                time: predict(&truth[configuration], &tiling.terms) * upset,
                tiling,
            }
        };
        let keys = [vec![Some(8.0)], vec![Some(12.0)], vec![None]];
        let costs = TileCosts::fit(&Vec::from_iter((0..200).map(timing)), &keys).unwrap();
        let forecasts =
            costs.forecasts(&keys, &[(0, 0), (0, 1), (1, 0), (1, 2)], |pair| of([200.0, 176.0], pair.1 % 2));
        let shares = Vec::from_iter(forecasts.iter().map(|it| it.share));
        let [slow, fast] = [0, 1].map(|at| predict(&truth[at], &of([200.0, 176.0], at).terms));
        assert!(
            shares[1] == 1.0 && (shares[0] - fast / slow).abs() < 0.02,
            "{shares:?}, not {}",
            fast / slow
        );
        assert!(shares[2].is_nan() && shares[3].is_nan() && forecasts[2].vote == 0.0);
        assert!(TileCosts::fit(&Vec::from_iter((0..40).map(timing)), &keys).is_none());
        let erratic = |row| Timing { time: timing(row).time * (1 + row * row % 7) as f64, ..timing(row) };
        assert!(TileCosts::fit(&Vec::from_iter((0..200).map(erratic)), &keys).is_none());
    }
}
