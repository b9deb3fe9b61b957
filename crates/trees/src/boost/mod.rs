//! Gradient-boosted trees, after Chen and Guestrin (2016).

mod bins;
mod data;
mod grow;
mod histogram;
mod loss;
mod model;
mod params;
mod partition;
mod rank;
mod sample;
mod scores;
mod split;
mod train;
mod tree;

pub use data::Dataset;
pub use loss::Loss;
pub use model::{Booster, BoosterParts, Round};
pub use params::{BoosterParams, Dart};
pub use tree::StoredNode;

use rayon::prelude::*;
use std::ops::Range;

/// Rows in one parallel task.
const BLOCK_ROWS: usize = 4096;

const DIVERGED: &str = "boosting overflowed: rescale the target, raise lambda or lower the learning rate";

/// Adds up `part` over `0..len` in blocks of a fixed size, so rounding does not depend on the threads.
fn ordered_sum(len: usize, block: usize, part: impl Fn(Range<usize>) -> f64 + Sync) -> f64 {
    let starts = (0..len).into_par_iter().step_by(block);
    starts.map(|start| part(start..len.min(start + block))).collect::<Vec<_>>().iter().sum()
}
