//! Drawing the rows and features that one tree sees.

use super::{
    BLOCK_ROWS, DIVERGED,
    bins::{CARRIED, Columns},
    loss::Gradient,
};
use crate::{Error, Mt19937, require};
use rayon::prelude::*;

/// A drawn row. A deep node's rows are scattered, so looking anything up by row would miss the cache.
#[derive(Clone, Copy, Default)]
pub struct Entry {
    pub row: u32,
    pub gradient: Gradient,
    pub codes: [u8; CARRIED],
}

pub fn draw_features(width: usize, fraction: f64, random: &mut Mt19937) -> Vec<usize> {
    let mut features = random.permutation(width);
    features.truncate((fraction * width as f64).max(1.0) as usize);
    features.sort_unstable();
    features
}

/// Draws rows into the start of `entries`, which has room for all of them, and returns how many.
///
/// Gradients are rounded to a grid on which every sum of them is exact in an `f64`. The order of
/// addition then cannot matter, and subtracting histograms leaves exactly zero in an empty bin.
pub fn draw_rows(
    gradients: &[Gradient],
    columns: &Columns,
    fraction: f64,
    random: &mut Mt19937,
    mut entries: &mut [Entry],
) -> Result<usize, Error> {
    let sizes = |gradients: &[Gradient]| {
        let add =
            |[g, h]: [f64; 2], row: &Gradient| [g + f64::from(row[0].abs()), h + f64::from(row[1].abs())];
        gradients.iter().fold([0.0; 2], add)
    };
    let sizes: Vec<_> = gradients.par_chunks(BLOCK_ROWS).map(sizes).collect();
    let shifts = [0, 1].map(|order| 4.0 * sizes.iter().map(|size| size[order]).sum::<f64>());
    require(shifts.iter().all(|shift| shift.is_finite()), DIVERGED)?;
    let round = |gradient: &Gradient, order: usize| {
        (f64::from(gradient[order]) + shifts[order] - shifts[order]) as f32
    };

    let stream = u64::from(random.up_to(u32::MAX)) << 32;
    let limit = (fraction * u64::MAX as f64) as u64;
    let draw = |(block, gradients): (usize, &[Gradient])| {
        let (mut rows, mut count) = (vec![0; gradients.len()], 0);
        for (gradient, row) in gradients.iter().zip((block * BLOCK_ROWS) as u32..) {
            rows[count] = row;
            count += usize::from((scramble(stream | u64::from(row)) <= limit) & (round(gradient, 1) > 0.0));
        }
        rows.truncate(count);
        rows
    };
    let blocks: Vec<_> = gradients.par_chunks(BLOCK_ROWS).enumerate().map(draw).collect();
    // With the counts known, each block's entries are written once, straight to their place.
    let places: Vec<_> = blocks.iter().flat_map(|rows| entries.split_off_mut(..rows.len())).collect();
    places.into_par_iter().zip(&blocks).for_each(|(entries, rows)| {
        for (entry, &row) in entries.iter_mut().zip(rows) {
            let gradient = [0, 1].map(|order| round(&gradients[row as usize], order));
            *entry = Entry { row, gradient, codes: columns.carried[row as usize] };
        }
    });
    Ok(blocks.iter().map(Vec::len).sum())
}

/// SplitMix64 (Steele, Lea and Flood, 2014), whose draws can be taken in any order.
#[inline]
pub fn scramble(index: u64) -> u64 {
    let mut word = index.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    word = (word ^ (word >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    word = (word ^ (word >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    word ^ (word >> 31)
}
