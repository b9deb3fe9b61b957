//! Growing one tree. A node owns a slice of the drawn rows, and a split partitions that slice.

use super::{
    BoosterParams,
    bins::{Codes, Columns},
    histogram::{Histogram, Sum, Workspace},
    partition::partition,
    sample::Entry,
    split::Split,
    tree::Rule,
};
use std::collections::BTreeMap;

/// Two subtrees grow in parallel when each has this many rows.
const FORK_ROWS: usize = 2048;

/// A finished node.
#[derive(Clone, Copy)]
pub enum Grown<'a> {
    Split { rule: Rule, gain: f64 },
    Leaf { value: f64, entries: &'a [Entry] },
}

/// A node that has not been split.
struct Open<'a> {
    entries: &'a mut [Entry],
    sum: Sum,
    depth: usize,
    /// Its best split, if it has one, and the histogram that its children will share out.
    plan: Option<(Split, Histogram)>,
}

pub struct Grower<'a> {
    params: &'a BoosterParams,
    pub columns: Columns,
}

impl<'a> Grower<'a> {
    pub fn new(params: &'a BoosterParams, codes: &Codes) -> Self {
        Self { params, columns: Columns::new(codes) }
    }

    /// The nodes of a tree on `entries`, in preorder.
    pub fn grow<'e>(&self, entries: &'e mut [Entry], features: &[usize]) -> Vec<Grown<'e>> {
        let mut workspace = Workspace::new(&self.columns);
        let (histogram, sum) = workspace.root(entries, features);
        let mut root = Open { entries, sum, depth: 0, plan: None };
        self.plan(&mut root, histogram, &mut workspace);
        let mut preorder = Vec::new();
        match self.params.max_leaves {
            Some(limit) => self.best_first(root, limit, &mut workspace, &mut preorder),
            None => self.depth_first(root, &mut workspace, &mut preorder),
        }
        preorder
    }

    /// Finishing one subtree before the next keeps its rows in cache.
    fn depth_first<'e>(&self, mut node: Open<'e>, workspace: &mut Workspace, preorder: &mut Vec<Grown<'e>>) {
        let Some((split, histogram)) = node.plan.take() else {
            return preorder.push(self.leaf(node));
        };
        preorder.push(Grown::Split { rule: split.rule, gain: split.gain });
        let [left, right] = self.divide(node, split, histogram, workspace);
        if left.entries.len().min(right.entries.len()) < FORK_ROWS {
            self.depth_first(left, workspace, preorder);
            self.depth_first(right, workspace, preorder);
        } else {
            let mut rest = Vec::new();
            rayon::join(
                || self.depth_first(left, workspace, preorder),
                || self.depth_first(right, &mut Workspace::new(&self.columns), &mut rest),
            );
            preorder.append(&mut rest);
        }
    }

    fn best_first<'e>(
        &self,
        root: Open<'e>,
        limit: usize,
        workspace: &mut Workspace,
        preorder: &mut Vec<Grown<'e>>,
    ) {
        // Positive floats are ordered as their bits are, and the older of two equal nodes goes first.
        let priority = |node: &Open, id: usize| {
            (node.plan.as_ref().map(|(split, _)| split.gain.to_bits()), std::cmp::Reverse(id))
        };
        let mut open = BTreeMap::from([(priority(&root, 0), root)]);
        // By id: the finished node and the id of its left child, which the right child follows.
        let mut nodes = vec![(Grown::Leaf { value: 0.0, entries: &[] }, None)];
        while let Some(((_, std::cmp::Reverse(id)), mut node)) = open.pop_last() {
            let (left, leaves) = (nodes.len(), nodes.len().div_ceil(2));
            let Some((split, histogram)) = node.plan.take().filter(|_| leaves < limit) else {
                nodes[id] = (self.leaf(node), None);
                continue;
            };
            nodes.extend([nodes[id]; 2]);
            nodes[id] = (Grown::Split { rule: split.rule, gain: split.gain }, Some(left));
            let children = self.divide(node, split, histogram, workspace).into_iter().zip(left..);
            open.extend(children.map(|(child, id)| (priority(&child, id), child)));
        }
        let mut pending = vec![0];
        while let Some((node, left)) = pending.pop().map(|id| nodes[id]) {
            preorder.push(node);
            pending.extend(left.into_iter().flat_map(|left| [left + 1, left]));
        }
    }

    fn leaf<'e>(&self, node: Open<'e>) -> Grown<'e> {
        Grown::Leaf { value: self.params.leaf_value(node.sum), entries: node.entries }
    }

    fn plan(&self, node: &mut Open, histogram: Histogram, workspace: &mut Workspace) {
        let may_split = self.params.may_split(node.sum, node.depth);
        match may_split.then(|| self.params.best_split(&histogram, node.sum)).flatten() {
            Some(split) => node.plan = Some((split, histogram)),
            None => workspace.recycle(histogram),
        }
    }

    fn divide<'e>(
        &self,
        node: Open<'e>,
        split: Split,
        mut histogram: Histogram,
        workspace: &mut Workspace,
    ) -> [Open<'e>; 2] {
        let (rule, feature) = (split.rule, split.rule.feature());
        let middle = match self.columns.uncarried(feature) {
            None => partition(node.entries, |entry| rule.goes_right(entry.codes[feature])),
            Some(column) => partition(node.entries, |entry| rule.goes_right(column[entry.row as usize])),
        };
        let entries = node.entries.split_at_mut(middle);
        let child = |entries, sum| Open { entries, sum, depth: node.depth + 1, plan: None };
        let mut left = child(entries.0, split.left);
        let mut right = child(entries.1, node.sum - split.left);
        if [&left, &right].iter().any(|child| self.params.may_split(child.sum, child.depth)) {
            let (small, large) =
                if middle <= right.entries.len() { (&mut left, &mut right) } else { (&mut right, &mut left) };
            let taken = workspace.take(small.entries, &mut histogram);
            self.plan(small, taken, workspace);
            self.plan(large, histogram, workspace);
        } else {
            workspace.recycle(histogram);
        }
        [left, right]
    }
}
