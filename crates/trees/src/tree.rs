//! One fitted tree.

use crate::{Error, require};

const LEAF: u32 = u32::MAX;

#[derive(Debug, Clone, Copy, PartialEq)]
struct Node {
    feature: u32,
    /// The left child is always the next node.
    right: u32,
    /// A split's threshold, or a leaf's prediction.
    value: f64,
}

/// A regression tree. A row goes left when its feature is at most the threshold.
#[derive(Debug, Clone, PartialEq)]
pub struct Tree {
    nodes: Vec<Node>,
}

impl Tree {
    /// Builds a tree from its nodes in preorder: `(Some(feature), threshold)` for a split and
    /// `(None, prediction)` for a leaf.
    pub fn from_preorder(preorder: impl IntoIterator<Item = (Option<u32>, f64)>) -> Result<Self, Error> {
        let mut nodes: Vec<Node> = Vec::new();
        let mut awaiting_right = Vec::new();
        for (index, (feature, value)) in preorder.into_iter().enumerate() {
            if nodes.last().is_some_and(|previous| previous.feature == LEAF) {
                let parent: usize =
                    awaiting_right.pop().ok_or(Error("a tree has nodes after its last leaf"))?;
                nodes[parent].right = index as u32;
            }
            require(feature != Some(LEAF), "a tree splits on a feature that does not exist")?;
            awaiting_right.extend(feature.map(|_| index));
            nodes.push(Node { feature: feature.unwrap_or(LEAF), right: 0, value });
        }
        require(!nodes.is_empty() && awaiting_right.is_empty(), "a tree is cut short")?;
        Ok(Self { nodes })
    }

    /// The nodes, as [`Tree::from_preorder`] takes them.
    pub fn preorder(&self) -> impl Iterator<Item = (Option<u32>, f64)> + '_ {
        self.nodes.iter().map(|node| ((node.feature != LEAF).then_some(node.feature), node.value))
    }

    pub(crate) fn predict(&self, row: &[f64]) -> f64 {
        let mut index = 0;
        loop {
            let node = self.nodes[index];
            if node.feature == LEAF {
                return node.value;
            }
            index = if row[node.feature as usize] <= node.value { index + 1 } else { node.right as usize };
        }
    }
}
