//! The attributes that say how a kernel may be launched.

use crate::{syntax::Syntax, unit::Unit};
use std::iter::successors;
use tree_sitter::Node;

#[derive(Clone, Copy)]
pub enum Demand {
    /// The most threads in a block.
    Most,
    /// The fewest and the most. Zero stands for the default.
    Range,
    /// The block's sides, or clusters of blocks.
    Shape,
}

impl Demand {
    /// What the attribute called `name` asks of a launch, with or without its underscores.
    pub fn named(name: &str) -> Option<Self> {
        match name.trim_matches('_') {
            "launch_bounds" => Some(Self::Most),
            "amdgpu_flat_work_group_size" => Some(Self::Range),
            "reqd_work_group_size" | "block_size" | "cluster_dims" => Some(Self::Shape),
            _ => None,
        }
    }
}

pub struct Attribute<'t> {
    pub node: Node<'t>,
    pub name: &'t str,
    pub demand: Demand,
    pub arguments: Vec<Node<'t>>,
    /// The definition or declaration that it is in.
    owner: Node<'t>,
}

impl<'t> Unit<'t> {
    /// Those in `list`, which is a `__launch_bounds__(…)`, an `__attribute__((…))` or a `[[…]]`.
    pub fn attributes_in(&self, list: Node<'t>) -> Vec<Attribute<'t>> {
        let attribute = |node: Node<'t>| {
            let name = self.text(node.field("name").or(node.child(0))?);
            let demand = Demand::named(name)?;
            let holder = node.parts().pop().filter(|it| it.kind() == "argument_list").unwrap_or(node);
            let owner = successors(list.parent(), Node::parent)
                .find(|it| matches!(it.kind(), "function_definition" | "declaration"))?;
            Some(Attribute { node, name, demand, arguments: holder.parts(), owner })
        };
        let nodes = match list.kind() {
            "attribute_specifier" => list.named_child(0).map(Syntax::parts).unwrap_or_default(),
            "attribute_declaration" => list.parts(),
            _ => vec![list],
        };
        nodes.into_iter().filter_map(attribute).collect()
    }

    /// Those of `kernel`, or else of its declarations.
    pub fn attributes_of(&self, kernel: Node<'t>) -> impl Iterator<Item = &Attribute<'t>> {
        let name = |it: Node<'t>| self.declarator(it.field("declarator")).name;
        let has_own = self.attributes.iter().any(|it| it.owner == kernel);
        self.attributes.iter().filter(move |it| match has_own {
            true => it.owner == kernel,
            false => it.owner.kind() == "declaration" && name(it.owner) == name(kernel),
        })
    }
}
