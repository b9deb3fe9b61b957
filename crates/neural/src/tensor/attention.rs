//! Attention, and the rotation that tells it each token's position.

use super::{Matrix, Tape, Tensor, cells, cells_mut, layers::softmax};
use ndarray::aview1;
use rayon::prelude::*;
use std::sync::Arc;

/// How attention divides its columns, and which rows may look at which.
#[derive(Clone)]
pub struct Heads {
    pub width: usize,
    /// For each row of queries, the rows of keys that it sees.
    pub sight: Arc<Vec<Vec<usize>>>,
}

fn add_scaled(sum: &mut [f32], factor: f32, values: &[f32]) {
    sum.iter_mut().zip(values).for_each(|(sum, value)| *sum += factor * value);
}

impl Tape<'_> {
    /// Scaled dot-product attention. With fewer heads of keys than of queries, neighbouring heads share one.
    pub fn attend(&mut self, [queries, keys, values]: [&Tensor; 3], heads: &Heads, dropout: f32) -> Tensor {
        let Heads { width, sight } = heads.clone();
        let (count, shared) = (queries.value.ncols() / width, keys.value.ncols() / width);
        let (scale, longest) = ((width as f32).sqrt().recip(), sight.iter().map(Vec::len).max().unwrap_or(1));
        // Below, a `query` counts the pairs of a row and a head, and a `key` is where its cells are.
        let seen = move |query: usize| {
            let (sight, head) = (sight.clone(), query % count / (count / shared));
            let starts = (0..sight[query / count].len())
                .map(move |at| (sight[query / count][at] * shared + head) * width);
            starts.map(move |start| start..start + width)
        };
        let inputs = [queries.clone(), keys.clone(), values.clone()];
        let [q, k, v] = [queries, keys, values].map(|input| cells(&input.value));
        let (mut result, mut shares) =
            (Matrix::zeros(queries.value.dim()), Matrix::zeros((q.len() / width, longest)));
        let mask = self.mask(shares.dim(), dropout);
        let kept = move |query: usize, at: usize| mask.as_ref().map_or(1.0, |mask| mask[[query, at]]);

        let rows =
            cells_mut(&mut result).par_chunks_mut(width).zip(cells_mut(&mut shares).par_chunks_mut(longest));
        rows.enumerate().with_min_len(64).for_each(|(query, (result, shares))| {
            let (own, shares) = (aview1(&q[query * width..][..width]), &mut shares[..seen(query).len()]);
            shares
                .iter_mut()
                .zip(seen(query))
                .for_each(|(share, key)| *share = scale * own.dot(&aview1(&k[key])));
            softmax(shares);
            seen(query)
                .enumerate()
                .for_each(|(at, key)| add_scaled(result, shares[at] * kept(query, at), &v[key]));
        });

        self.record(result, &[queries, keys, values], move |gradient, sums| {
            let [q, k, v] = inputs.each_ref().map(|input| cells(&input.value));
            let mut slopes = inputs.each_ref().map(|input| Matrix::zeros(input.value.dim()));
            let [by_q, by_k, by_v] = slopes.each_mut().map(cells_mut);
            let mut by_share = Vec::new();
            for (query, (gradient, shares)) in cells(&gradient).chunks(width).zip(shares.rows()).enumerate() {
                let slope = |(at, key)| kept(query, at) * aview1(gradient).dot(&aview1(&v[key] as &[f32]));
                by_share.clear();
                by_share.extend(seen(query).enumerate().map(slope));
                let mean: f32 = by_share.iter().zip(shares).map(|(slope, share)| slope * share).sum();
                for (at, key) in seen(query).enumerate() {
                    let (by_score, own) =
                        (scale * shares[at] * (by_share[at] - mean), query * width..(query + 1) * width);
                    add_scaled(&mut by_q[own.clone()], by_score, &k[key.clone()]);
                    add_scaled(&mut by_k[key.clone()], by_score, &q[own]);
                    add_scaled(&mut by_v[key], shares[at] * kept(query, at), gradient);
                }
            }
            inputs.iter().zip(slopes).for_each(|(input, slope)| sums.add(input.slot, || slope));
        })
    }

    /// Rotary position embedding. `turns` has the sine and cosine for each row and each pair of a head's
    /// columns; a column pairs with the one half a head on.
    pub fn rotate(&mut self, x: &Tensor, turns: &Arc<Vec<Vec<(f32, f32)>>>) -> Tensor {
        let (turns, slot) = (turns.clone(), x.slot);
        let turn = move |mut matrix: Matrix, direction: f32| {
            let width = matrix.ncols();
            for (row, turns) in cells_mut(&mut matrix).chunks_mut(width).zip(turns.iter()) {
                for head in row.chunks_mut(2 * turns.len()) {
                    let (first, second) = head.split_at_mut(turns.len());
                    for ((a, b), (sine, cosine)) in first.iter_mut().zip(second).zip(turns) {
                        (*a, *b) = (*a * cosine - *b * sine * direction, *b * cosine + *a * sine * direction);
                    }
                }
            }
            matrix
        };
        self.record(turn((*x.value).clone(), 1.0), &[x], move |gradient, sums| {
            sums.add(slot, || turn(gradient, -1.0))
        })
    }
}
