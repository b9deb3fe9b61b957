//! Forests and boosted trees as the operator `TreeEnsembleRegressor`, and back.

use super::proto::{Attribute, Node};
use ndarray::ArrayView1;
use warpbook_trees::{Booster, Forest};

pub const DOMAIN: &str = "ai.onnx.ml";

/// A split's input and whether missing values go left, with its threshold; or a leaf's value.
type Stored = (Option<(usize, bool)>, f64);

pub fn of_forest(forest: &Forest) -> Node {
    let node = |(input, value): (Option<u32>, f64)| (input.map(|input| (input as usize, false)), value);
    write(forest.trees().iter().map(|tree| tree.preorder().map(node).collect()), 0.0, "AVERAGE")
}

pub fn of_booster(booster: &Booster) -> Node {
    let parts = booster.to_parts();
    let node = |&(split, value): &(Option<(u16, u8, bool)>, f32)| match split {
        None => (None, f64::from(value)),
        Some((input, bins, missing_left)) => {
            let cuts = &parts.cuts[usize::from(input)];
            let last = usize::from(bins).checked_sub(1);
            let threshold = last.map_or(f64::NEG_INFINITY, |last| *cuts.get(last).unwrap_or(&f64::INFINITY));
            (Some((input.into(), missing_left)), threshold)
        }
    };
    write(parts.trees.iter().map(|tree| tree.iter().map(node).collect()), parts.base, "SUM")
}

fn write(trees: impl Iterator<Item = Vec<Stored>>, base: f64, aggregate: &str) -> Node {
    let [mut tree_ids, mut node_ids, mut inputs, mut lefts, mut rights, mut missing] =
        [const { Vec::new() }; 6];
    let (mut modes, mut thresholds) = (Vec::new(), Vec::new());
    let (mut leaf_trees, mut leaf_nodes, mut leaf_values) = (Vec::new(), Vec::new(), Vec::new());
    for (tree_id, preorder) in (0..).zip(trees) {
        let mut awaiting_right = Vec::new();
        for (node_id, (split, value)) in (0..).zip(preorder) {
            let (input, missing_left) = split.unwrap_or_default();
            tree_ids.push(tree_id);
            node_ids.push(node_id);
            inputs.push(input as i64);
            missing.push(missing_left.into());
            rights.push(0);
            lefts.push(if split.is_some() { node_id + 1 } else { 0 });
            modes.push(if split.is_some() { "BRANCH_LEQ" } else { "LEAF" }.to_owned());
            thresholds.push(if split.is_some() { value } else { 0.0 });
            if split.is_some() {
                awaiting_right.push(rights.len() - 1);
                continue;
            }
            leaf_trees.push(tree_id);
            leaf_nodes.push(node_id);
            leaf_values.push(value);
            if let Some(parent) = awaiting_right.pop() {
                rights[parent] = node_id + 1;
            }
        }
    }
    let attribute = vec![
        Attribute::int("n_targets", 1),
        Attribute::text("aggregate_function", aggregate),
        Attribute::doubles("base_values_as_tensor", vec![base]),
        Attribute::integers("nodes_treeids", tree_ids),
        Attribute::integers("nodes_nodeids", node_ids),
        Attribute::integers("nodes_featureids", inputs),
        Attribute::integers("nodes_truenodeids", lefts),
        Attribute::integers("nodes_falsenodeids", rights),
        Attribute::integers("nodes_missing_value_tracks_true", missing),
        Attribute::texts("nodes_modes", modes),
        Attribute::doubles("nodes_values_as_tensor", thresholds),
        Attribute::integers("target_ids", vec![0; leaf_values.len()]),
        Attribute::integers("target_treeids", leaf_trees),
        Attribute::integers("target_nodeids", leaf_nodes),
        Attribute::doubles("target_weights_as_tensor", leaf_values),
    ];
    Node { op_type: "TreeEnsembleRegressor".into(), domain: DOMAIN.into(), attribute, ..Default::default() }
}

/// The operator, ready to run.
pub struct Trees {
    /// Each tree in preorder, with the position of each split's right child.
    trees: Vec<Vec<(Stored, usize)>>,
    base: f64,
    divisor: f64,
    /// How many inputs the splits reach.
    pub width: usize,
}

impl Trees {
    /// `None` unless `node` is laid out as we write it.
    pub fn read(node: &Node) -> Option<Self> {
        let integers = |name: &str| node.get(name).map(|attribute| &attribute.ints);
        let doubles = |name: &str| node.get(name)?.t.as_ref().map(|tensor| &tensor.double_data);
        let (ids, inputs) = (integers("nodes_nodeids")?, integers("nodes_featureids")?);
        let (rights, missing) =
            (integers("nodes_falsenodeids")?, integers("nodes_missing_value_tracks_true")?);
        let (thresholds, mut leaves) =
            (doubles("nodes_values_as_tensor")?, doubles("target_weights_as_tensor")?.iter());
        let (mut trees, mut width) = (Vec::new(), 0);
        for (at, mode) in node.get("nodes_modes")?.strings.iter().enumerate() {
            let index = |column: &Vec<i64>| usize::try_from(*column.get(at)?).ok();
            let stored = match mode.as_str() {
                "LEAF" => (None, *leaves.next()?),
                "BRANCH_LEQ" => (Some((index(inputs)?, index(missing)? == 1)), *thresholds.get(at)?),
                _ => return None,
            };
            width = width.max(index(inputs)? + 1);
            trees.extend((index(ids)? == 0).then(Vec::new));
            trees.last_mut()?.push((stored, index(rights)?));
        }
        // Links only lead onwards, so every descent ends at a leaf.
        let is_sound = |tree: &Vec<(Stored, usize)>| {
            tree.iter()
                .enumerate()
                .all(|(at, (node, right))| node.0.is_none() || (at + 2..tree.len()).contains(right))
        };
        let is_mean = node.get("aggregate_function")?.s.as_deref() == Some(b"AVERAGE");
        let (base, divisor) =
            (*doubles("base_values_as_tensor")?.first()?, if is_mean { trees.len() } else { 1 });
        (!trees.is_empty() && trees.iter().all(is_sound)).then_some(Self {
            trees,
            base,
            divisor: divisor as f64,
            width,
        })
    }

    pub fn predict(&self, row: ArrayView1<f64>) -> f64 {
        let leaf = |tree: &Vec<(Stored, usize)>| {
            let mut at = 0;
            while let ((Some((input, missing_left)), threshold), right) = tree[at] {
                at = if row[input] <= threshold || (missing_left && row[input].is_nan()) {
                    at + 1
                } else {
                    right
                };
            }
            tree[at].0.1
        };
        self.base + self.trees.iter().map(leaf).sum::<f64>() / self.divisor
    }
}
