//! What a configuration gains or loses on one grid of tiles, beyond its tile costs.
//!
//! Sizes that cut into the same tiles launch the same work, so a dense sweep has timed it many times over.
//! Their mean shows what a smooth cost cannot, such as a kernel that is often lucky on one grid alone.

use crate::stats;
use serde::{Deserialize, Serialize};

/// A grid that was timed less often gets no offset. Each mean is also shrunk as if by so many zeros.
const FEWEST: usize = 5;

/// The tiles begun and the whole ones, along m and then n; k; and the batch.
pub type Grid = [u64; 6];

/// One configuration's offsets to the logarithm of its time, in the order of their grids.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Offsets(Vec<(Grid, f64)>);

impl Offsets {
    /// `errors` are logarithms of a time over its prediction. A stall counts as no more than `most`, but a
    /// fast run counts in full, since it is what a pick is compared with.
    pub fn fit(errors: impl Iterator<Item = (Grid, f64)>, most: f64) -> Self {
        let mut grids = stats::group(errors.filter(|(_, error)| error.is_finite()));
        grids.retain(|(_, errors)| errors.len() >= FEWEST);
        grids.sort_by_key(|(grid, _)| *grid);
        let mean = |errors: Vec<f64>| {
            errors.iter().map(|error| error.min(most)).sum::<f64>() / (errors.len() + FEWEST) as f64
        };
        Self(grids.into_iter().map(|(grid, errors)| (grid, mean(errors))).collect())
    }

    pub fn get(&self, grid: &Grid) -> Option<f64> {
        self.0.binary_search_by_key(grid, |it| it.0).ok().map(|at| self.0[at].1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn luck_counts_in_full_but_a_stall_or_a_rare_grid_does_not() {
        let of = |grid: u64, errors: &[f64]| Vec::from_iter(errors.iter().map(|&error| ([grid; 6], error)));
        let errors = [
            of(3, &[0.0, -0.25, 0.0, -0.25, 0.0]),
            of(1, &[0.0, 3.0, 0.0, 0.0, 0.0]),
            of(2, &[-0.25, -0.25, -0.25, -0.25, f64::NAN]),
        ];
        let offsets = Offsets::fit(errors.concat().into_iter(), 0.02);
        assert_eq!([1, 2, 3].map(|grid| offsets.get(&[grid; 6])), [Some(0.002), None, Some(-0.05)]);
    }
}
