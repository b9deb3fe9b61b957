//! How the host code launches each kernel.

use crate::{
    MOST_THREADS,
    definition::Definition,
    preprocess::{Origin, fold, integer},
    syntax::Syntax,
    types::Class,
    unit::{Declarator, Unit},
    walk::AXES,
};
use tree_sitter::Node;

const MAX_DEPTH: usize = 10;

/// A number that is known before the program runs.
#[derive(Clone)]
pub struct Constant {
    pub value: i64,
    /// The name that it is, and nothing more.
    pub origin: Option<Origin>,
}

/// One of a kernel's template arguments.
#[derive(Clone)]
pub struct Argument<'t> {
    pub node: Node<'t>,
    pub constant: Option<Constant>,
}

pub struct Launch<'t> {
    pub arguments: Vec<Argument<'t>>,
    pub place: String,
    pub block: Option<[Constant; 3]>,
    /// The expression for each side of the grid, and for the dynamic shared memory, where it has one.
    pub grid: [Option<Node<'t>>; 3],
    pub shared_bytes: Option<Node<'t>>,
    /// The names of the macros and variables behind the block, the grid and the kernel's arguments.
    pub block_names: Vec<String>,
    pub grid_names: Vec<String>,
    pub passed_names: Vec<String>,
}

impl<'t> Unit<'t> {
    pub fn constant(&self, node: Node<'t>) -> Option<Constant> {
        self.fold(node, 0)
    }

    fn fold(&self, node: Node<'t>, depth: usize) -> Option<Constant> {
        let inner = |node: Option<Node<'t>>| self.fold(node.filter(|_| depth < MAX_DEPTH)?, depth + 1);
        let plain = |value| Some(Constant { value, origin: None });
        match node.kind() {
            "number_literal" => Some(Constant {
                value: integer(self.text(node))?,
                origin: self.source.origin(node.start_byte()).cloned(),
            }),
            "true" | "false" => plain((node.kind() == "true").into()),
            "parenthesized_expression" | "type_descriptor" | "argument_list" | "initializer_list"
                if node.named_child_count() == 1 =>
            {
                inner(node.named_child(0))
            }
            "field_expression" => inner(self.member(node)?),
            "cast_expression" => inner(node.field("value")),
            "binary_expression" => plain(fold(
                node.operator(),
                inner(node.field("left"))?.value,
                inner(node.field("right"))?.value,
            )?),
            "identifier" | "type_identifier" => {
                let Definition { declarator, giver, .. } = self.definition(node, None)?;
                if let Some(ordinal) = declarator.ordinal {
                    let base = declarator.value.map_or(plain(0), |it| inner(Some(it)))?;
                    return plain(base.value.checked_add(ordinal.into())?);
                }
                let Constant { value, origin } = inner(declarator.value)?;
                let is_literal = declarator.value?.kind() == "number_literal";
                let own = || Origin {
                    name: declarator.name.into(),
                    place: Some(format!("on {}", self.place(giver))),
                };
                Some(Constant { value, origin: origin.or_else(|| is_literal.then(own)) })
            }
            _ => None,
        }
    }

    /// The expression for one side of a `dim3`, or of a number that stands for one. `None` if it is left at 1.
    /// Where it is not made in plain sight, that is `node` itself.
    pub fn side(&self, node: Node<'t>, axis: usize) -> Option<Node<'t>> {
        self.side_within(node, axis, MAX_DEPTH)
    }

    /// The same for a member such as `block.x`.
    pub fn member(&self, node: Node<'t>) -> Option<Option<Node<'t>>> {
        let (whole, field) = (node.field("argument")?, self.text(node.field("field")?));
        let side = self.side(whole, AXES.iter().position(|it| *it == field)?);
        (side != Some(whole)).then_some(side)
    }

    fn side_within(&self, node: Node<'t>, axis: usize, depth: usize) -> Option<Node<'t>> {
        let deeper = |inner: Option<Node<'t>>| self.side_within(inner?, axis, depth - 1);
        let is_dim3 = |named: Option<Node>| named.is_some_and(|it| self.text(it) == "dim3");
        match node.kind() {
            _ if depth == 0 => Some(node),
            "identifier" | "type_identifier" => {
                let Some(found) = self.definition(node, Some(AXES[axis])) else { return Some(node) };
                let (named, Declarator { value, parameters, ordinal, .. }) =
                    (found.declaration.field("type"), found.declarator);
                match self.type_of(named, &[]).class {
                    _ if found.is_member => value,
                    class if ordinal.is_some() || matches!(class, Class::Integer | Class::Real) => {
                        (axis == 0).then_some(node)
                    }
                    Class::Structure if !is_dim3(named) => Some(node),
                    // `dim3 block(a, b);` parses as a function that takes an `a` and a `b`.
                    _ if let Some(list) = parameters => {
                        let part = *list.parts().get(axis)?;
                        part.field("type").filter(|_| part.named_child_count() == 1).or(Some(part))
                    }
                    _ if value.is_some() => deeper(value),
                    // With no x either, something out of sight fills it in.
                    _ => (axis == 0 || found.giver.kind() != "declaration").then_some(node),
                }
            }
            "call_expression" if is_dim3(node.field("function")) => deeper(node.field("arguments")),
            "compound_literal_expression" => deeper(node.field("value")),
            "argument_list" | "initializer_list" if node.named_child_count() == 1 => {
                deeper(node.named_child(0))
            }
            "argument_list" | "initializer_list" => node.parts().get(axis).copied(),
            _ => (axis == 0).then_some(node),
        }
    }

    fn block(&self, node: Node<'t>) -> Option<[Constant; 3]> {
        let one = || Some(Constant { value: 1, origin: None });
        let [x, y, z] = [0, 1, 2].map(|axis| self.side(node, axis).map_or_else(one, |it| self.constant(it)));
        Some([x?, y?, z?])
            .filter(|sides| sides.iter().all(|it| (1..=MOST_THREADS.into()).contains(&it.value)))
    }

    /// The macros and variables in `node`, and those behind each variable.
    pub fn names_behind(&self, node: Option<Node<'t>>) -> Vec<String> {
        let (mut names, mut pending) = (Vec::<String>::new(), Vec::from_iter(node));
        while let Some(next) = pending.pop().filter(|_| names.len() < 64) {
            for leaf in next.descendants() {
                let is_variable = matches!(leaf.kind(), "identifier" | "type_identifier");
                let origin =
                    self.source.origin(leaf.start_byte()).filter(|_| leaf.kind() == "number_literal");
                let Some(name) = origin.map(|it| it.name.as_str()).or(is_variable.then(|| self.text(leaf)))
                else {
                    continue;
                };
                if name != "dim3" && !names.iter().any(|known| known == name) {
                    names.push(name.into());
                    let given =
                        AXES.iter().filter(|_| is_variable).filter_map(|it| self.definition(leaf, Some(it)));
                    pending.extend(given.filter_map(|it| it.declarator.value.or(it.declarator.parameters)));
                    pending.dedup();
                }
            }
        }
        names
    }

    /// Every launch of the kernel called `name`.
    pub fn launches_of(&self, name: &str) -> Vec<Launch<'t>> {
        let read = |call: &Node<'t>| {
            let (_, arguments) = Some(self.callee(call.field("function")?)).filter(|it| it.0 == name)?;
            let shape = call.parts().into_iter().find(|it| it.kind() == "kernel_call_syntax")?;
            let (grid, block) = (shape.named_child(0)?, shape.named_child(1)?);
            Some(Launch {
                arguments: arguments
                    .into_iter()
                    .map(|node| Argument { node, constant: self.constant(node) })
                    .collect(),
                place: self.place(*call),
                block: self.block(block),
                grid: [0, 1, 2].map(|axis| self.side(grid, axis)),
                shared_bytes: shape.named_child(2),
                block_names: self.names_behind(Some(block)),
                grid_names: self.names_behind(Some(grid)),
                passed_names: self.names_behind(call.field("arguments")),
            })
        };
        self.launches.iter().filter_map(read).collect()
    }
}
