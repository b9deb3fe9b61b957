//! Growing one tree by exact search for the split that most lowers squared error.
//!
//! Each feature's rows are sorted once for the whole forest. A node owns the same range of every
//! sorted list, and a split partitions those ranges stably, so no node sorts anything. A list whose
//! feature has become constant is left behind: nothing below can split on it.

use crate::{ForestParams, Mt19937, Tree, threshold};
use ndarray::ArrayView2;
use rayon::prelude::*;
use std::ops::Range;

/// Gains this close are a tie, which the random order of features settles instead of rounding.
const TIE: f64 = 1e-12;

/// A row, and the place of its value among a feature's distinct ones.
#[derive(Clone, Copy, Default)]
struct Entry {
    level: u32,
    row: u32,
}

/// One feature's rows in ascending order, and its distinct values.
pub struct Sorted {
    entries: Vec<Entry>,
    levels: Vec<f64>,
}

pub fn sort_columns(x: ArrayView2<f64>) -> Vec<Sorted> {
    let sort = |feature: usize| {
        let mut rows: Vec<(f64, u32)> = x.column(feature).iter().copied().zip(0..).collect();
        rows.sort_by(|a, b| a.0.total_cmp(&b.0));
        let runs = || rows.chunk_by(|a, b| a.0 == b.0);
        let entries =
            runs().zip(0..).flat_map(|(run, level)| run.iter().map(move |it| Entry { level, row: it.1 }));
        Sorted { entries: entries.collect(), levels: runs().map(|run| run[0].0).collect() }
    };
    (0..x.ncols()).into_par_iter().map(sort).collect()
}

struct Split {
    feature: usize,
    /// Where the right child begins in the feature's list.
    position: usize,
    gain: f64,
}

struct Grower<'a> {
    params: &'a ForestParams,
    /// How often the bootstrap drew each row, and its target.
    rows: Vec<[f64; 2]>,
    columns: Vec<Vec<Entry>>,
    features: Vec<usize>,
    random: Mt19937,
    goes_left: Vec<bool>,
    scratch: Vec<Entry>,
}

/// A tree on a bootstrap sample, and the squared error that each feature removed.
pub fn grow(sorted: &[Sorted], y: &[f64], params: &ForestParams, seed: u32) -> (Tree, Vec<f64>) {
    let mut random = Mt19937::new(seed);
    let mut counts = vec![0_u32; y.len()];
    for _ in y {
        counts[random.up_to(y.len() as u32 - 1) as usize] += 1;
    }
    let drawn = |column: &Sorted| {
        let (mut kept, mut count) = (column.entries.clone(), 0);
        for &entry in &column.entries {
            kept[count] = entry;
            count += usize::from(counts[entry.row as usize] > 0);
        }
        kept.truncate(count);
        kept
    };
    let columns: Vec<Vec<Entry>> = sorted.iter().map(drawn).collect();
    let mut gains = vec![0.0; columns.len()];
    let mut pending = vec![(0..columns[0].len(), 0)];
    let mut grower = Grower {
        params,
        rows: counts.iter().zip(y).map(|(&count, &y)| [count.into(), y]).collect(),
        features: (0..columns.len()).collect(),
        scratch: columns[0].clone(),
        columns,
        random,
        goes_left: vec![false; y.len()],
    };

    let mut preorder = Vec::with_capacity(2 * grower.scratch.len());
    while let Some((range, depth)) = pending.pop() {
        let (weight, mean, is_pure) = grower.summarise(&range);
        let may_split = !is_pure && params.max_depth.is_none_or(|limit| depth < limit);
        let Some(split) = may_split.then(|| grower.best_split(&range, weight, mean)).flatten() else {
            preorder.push((None, mean));
            continue;
        };
        let value =
            |at: usize| sorted[split.feature].levels[grower.columns[split.feature][at].level as usize];
        preorder
            .push((Some(split.feature as u32), threshold(value(split.position - 1), value(split.position))));
        gains[split.feature] += split.gain;
        grower.partition(&range, &split);
        pending.push((split.position..range.end, depth + 1));
        pending.push((range.start..split.position, depth + 1));
    }
    (Tree::from_preorder(preorder).expect("every split was given two children"), gains)
}

fn varies(entries: &[Entry]) -> bool {
    entries[0].level < entries[entries.len() - 1].level
}

impl Grower<'_> {
    /// A node's total weight, its mean target, and whether all its targets are equal.
    fn summarise(&self, range: &Range<usize>) -> (f64, f64, bool) {
        let entries = &self.columns[0][range.clone()];
        let first = self.rows[entries[0].row as usize][1];
        let (mut weight, mut sum, mut is_pure) = (0.0, 0.0, true);
        for entry in entries {
            let [w, y] = self.rows[entry.row as usize];
            weight += w;
            sum += w * y;
            is_pure &= y == first;
        }
        (weight, if is_pure { first } else { sum / weight }, is_pure)
    }

    fn best_split(&mut self, range: &Range<usize>, weight: f64, mean: f64) -> Option<Split> {
        let ForestParams { min_split, min_leaf, feature_fraction, rounded_ties, .. } = *self.params;
        if range.len() < min_split {
            return None;
        }
        self.random.shuffle(&mut self.features);
        let limit = (feature_fraction * self.features.len() as f64).max(1.0) as usize;
        let lists = self.features.iter().map(|&feature| (feature, &self.columns[feature][range.clone()]));
        // What the next split's merit has to exceed.
        let (mut best, mut bar) = (None, f64::NEG_INFINITY);
        for (feature, entries) in lists.filter(|list| varies(list.1)).take(limit) {
            let (mut left_weight, mut left_excess, mut left_sum) = (0.0, 0.0, 0.0);
            let last = entries[entries.len() - 1].level;
            for (count, pair) in (1..).zip(entries.windows(2)) {
                let [w, y] = self.rows[pair[0].row as usize];
                left_weight += w;
                left_excess += w * (y - mean);
                left_sum += w * y;
                if pair[0].level == pair[1].level {
                    continue;
                }
                let gain = left_excess * left_excess * weight / (left_weight * (weight - left_weight));
                let merit = match rounded_ties {
                    true => {
                        left_sum.powi(2) / left_weight
                            + (mean * weight - left_sum).powi(2) / (weight - left_weight)
                    }
                    false => gain,
                };
                if (merit > bar || best.is_none()) && count >= min_leaf && entries.len() - count >= min_leaf {
                    best = Some(Split { feature, position: range.start + count, gain });
                    bar = if rounded_ties { merit } else { merit * (1.0 + TIE) };
                }
                if pair[1].level == last {
                    break;
                }
            }
        }
        best
    }

    fn partition(&mut self, range: &Range<usize>, split: &Split) {
        for (position, entry) in range.clone().zip(&self.columns[split.feature][range.clone()]) {
            self.goes_left[entry.row as usize] = position < split.position;
        }
        // The first list also says which rows a node has, and is all that two leaves need.
        let needed = if range.len() > 2 { self.columns.len() } else { 1 };
        for (feature, column) in self.columns[..needed].iter_mut().enumerate() {
            let entries = &mut column[range.clone()];
            if feature == split.feature || (feature > 0 && !varies(entries)) {
                continue;
            }
            let (mut left, mut right) = (0, 0);
            // Writing to both sides avoids a branch that cannot be predicted.
            for index in 0..entries.len() {
                let entry = entries[index];
                let goes_left = usize::from(self.goes_left[entry.row as usize]);
                (entries[left], self.scratch[right]) = (entry, entry);
                left += goes_left;
                right += 1 - goes_left;
            }
            entries[left..].copy_from_slice(&self.scratch[..right]);
        }
    }
}
