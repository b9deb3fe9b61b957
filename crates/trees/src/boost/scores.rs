//! The running predictions for one data set, as trees are added, left out and rescaled.

use super::{BLOCK_ROWS, bins::Codes, sample::Entry, tree::BinnedTree};
use rayon::prelude::*;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// The most rows times trees whose leaves DART remembers, at two bytes each.
pub const DART_MEMORY: usize = 1 << 29;

pub struct Scores<'a> {
    codes: &'a Codes,
    pub values: Vec<f64>,
    /// Each row's leaf in the tree about to be added, or 0 where that is still to be found.
    leaves: Vec<AtomicU32>,
    /// Each row's leaf in each earlier tree. Looking it up is many times cheaper than descending again.
    remembered: Vec<Option<Vec<u16>>>,
    memory: usize,
    /// What the trees that are left out would add.
    dropped: Vec<f64>,
}

impl<'a> Scores<'a> {
    pub fn new(codes: &'a Codes, base: f64, memory: usize) -> Self {
        let rows = codes.cells.len() / codes.width;
        let (values, leaves) = (vec![base; rows], (0..rows).map(|_| AtomicU32::new(0)).collect());
        Self { codes, values, leaves, remembered: Vec::new(), memory, dropped: Vec::new() }
    }

    /// Notes the rows that each leaf of the next tree was grown on, so that they need not descend it.
    pub fn place(&self, leaves: &[(u32, &[Entry])]) {
        leaves.par_iter().for_each(|&(leaf, entries)| {
            entries.iter().for_each(|entry| self.leaves[entry.row as usize].store(leaf, Relaxed));
        });
    }

    pub fn add(&mut self, tree: &BinnedTree, weight: f64) {
        let remember = tree.values.len() <= 1 << 16 && self.leaves.len() <= self.memory;
        let blocks = self.values.par_chunks_mut(BLOCK_ROWS).zip(self.leaves.par_chunks_mut(BLOCK_ROWS));
        blocks.enumerate().for_each_init(Vec::new, |walkers, (block, (values, leaves))| {
            let start = block * BLOCK_ROWS;
            let (mut unknown, mut count) = ([0; BLOCK_ROWS], 0);
            for (offset, leaf) in leaves.iter_mut().enumerate() {
                unknown[count] = offset as u16;
                count += usize::from(*leaf.get_mut() == 0);
            }
            tree.descend(
                self.codes,
                unknown[..count].iter().map(|&offset| start + usize::from(offset)),
                walkers,
            );
            walkers.iter().for_each(|walker| leaves[walker.row as usize - start] = walker.node.into());
            for (value, leaf) in values.iter_mut().zip(leaves) {
                *value += weight * f64::from(tree.values[*leaf.get_mut() as usize]);
                if !remember {
                    *leaf.get_mut() = 0;
                }
            }
        });
        let take = |leaf: &mut AtomicU32| std::mem::take(leaf.get_mut()) as u16;
        self.remembered.push(remember.then(|| self.leaves.par_iter_mut().map(take).collect()));
        self.memory -= if remember { self.leaves.len() } else { 0 };
    }

    /// Leaves out the trees numbered `dropped`, until [`Scores::restore`].
    pub fn leave_out(&mut self, dropped: &[usize], trees: &[BinnedTree], weights: &[f64]) {
        if dropped.is_empty() {
            return;
        }
        self.dropped.resize(self.values.len(), 0.0);
        // Long blocks, because every block pulls each tree's values into cache again.
        let size = 8 * BLOCK_ROWS;
        let blocks = self.values.par_chunks_mut(size).zip(self.dropped.par_chunks_mut(size));
        blocks.enumerate().for_each_init(Vec::new, |walkers, (block, (values, sums))| {
            let rows = block * size..block * size + sums.len();
            for &index in dropped {
                let (tree, weight) = (&trees[index], weights[index]);
                let add = |(sum, leaf): (&mut f64, usize)| *sum += weight * f64::from(tree.values[leaf]);
                if let Some(leaves) = &self.remembered[index] {
                    sums.iter_mut().zip(leaves[rows.clone()].iter().map(|&leaf| leaf.into())).for_each(add);
                } else {
                    tree.descend(self.codes, rows.clone(), walkers);
                    sums.iter_mut().zip(walkers.iter().map(|walker| walker.node as usize)).for_each(add);
                }
            }
            values.iter_mut().zip(&*sums).for_each(|(value, sum)| *value -= sum);
        });
    }

    /// Puts back the trees that were left out, times `scale`.
    pub fn restore(&mut self, scale: f64) {
        self.values.iter_mut().zip(self.dropped.drain(..)).for_each(|(value, sum)| *value += scale * sum);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn trees_are_left_out_whether_or_not_their_leaves_are_remembered() {
        let cuts = [vec![0.5]];
        let codes = Codes::new(ndarray::array![[0.0], [1.0]].view(), &cuts);
        let trees = [1.0, 10.0, 100.0].map(|value| {
            let stump = [(Some((0, 1, false)), 0.0), (None, value), (None, 2.0 * value)];
            BinnedTree::from_preorder(stump.into_iter(), &cuts, |_, _| {}).unwrap()
        });
        for memory in [0, 3, 6] {
            let mut scores = Scores::new(&codes, 0.0, memory);
            trees.iter().for_each(|tree| scores.add(tree, 1.0));
            assert_eq!(scores.remembered.iter().flatten().count(), memory / 2);
            scores.leave_out(&[0, 2], &trees, &[1.0; 3]);
            assert_eq!(scores.values, [10.0, 20.0]);
            scores.restore(0.5);
            assert_eq!(scores.values, [60.5, 121.0]);
        }
    }
}
