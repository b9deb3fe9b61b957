//! What a variable of host code holds where it is used, as far as its function's text shows.

use crate::unit::{Declarator, Syntax, Unit};
use std::iter::successors;
use tree_sitter::Node;

pub struct Definition<'t> {
    pub declaration: Node<'t>,
    /// With the value that it was last given.
    pub declarator: Declarator<'t>,
    /// The declaration, or the assignment since.
    pub giver: Node<'t>,
    /// Whether that value is the one member's, as after `grid.x = 4`.
    pub is_member: bool,
}

fn holds(outer: Node, inner: Node) -> bool {
    outer.byte_range().contains(&inner.start_byte())
}

impl<'t> Unit<'t> {
    /// The local or constant that `name` refers to. Any function could change another global.
    fn declaration(&self, name: Node<'t>, function: Option<Node<'t>>) -> Option<&(Node<'t>, Declarator<'t>)> {
        let wanted = self.text(name);
        let Some(function) = function else { return self.globals.get(wanted) };
        let is_in_scope = |(node, declarator): &&(Node, Declarator)| {
            (function.start_byte()..name.start_byte()).contains(&self.offset(declarator.name))
                && (node.kind() != "declaration"
                    || node.parent().is_some_and(|it| it.end_byte() >= name.end_byte()))
        };
        let is_constant = |(node, _): &&(Node, Declarator)| {
            node.kind() == "enumerator" || self.has(*node, "const") || self.has(*node, "constexpr")
        };
        let local = self.locals.get(wanted).and_then(|all| all.iter().rfind(is_in_scope));
        local.or_else(|| self.globals.get(wanted).filter(is_constant))
    }

    /// What gave `name`, or this `member` of it, its value. `None` if that depends on the path taken.
    pub fn definition(&self, name: Node<'t>, member: Option<&str>) -> Option<Definition<'t>> {
        let function = name.within("function_definition");
        let (declaration, declarator) = self.declaration(name, function)?.clone();
        let mut found = Definition { declaration, declarator, giver: declaration, is_member: false };
        let changed = |target: &Node| self.text(*target).split_once('.').map(|it| it.1.trim());
        let matters = |target: &&Node| {
            function.is_some_and(|it| holds(it, declaration) && holds(it, **target))
                && target.start_byte() >= declaration.end_byte()
                && member.zip(changed(target)).is_none_or(|(wanted, changed)| wanted == changed)
        };
        let targets = self.changes.get(self.text(name)).into_iter().flatten().filter(matters);
        let (earlier, later): (Vec<&Node>, _) =
            targets.partition(|it| it.parent().is_some_and(|it| it.end_byte() <= name.start_byte()));
        if let Some(target) = earlier.iter().max_by_key(|it| it.start_byte()) {
            found.giver = target.parent().filter(|it| it.operator() == "=")?;
            let statement = found.giver.parent().filter(|it| it.kind() == "expression_statement")?;
            statement.parent().filter(|it| it.kind() == "compound_statement" && holds(*it, name))?;
            found.is_member = changed(target).is_some();
            (found.declarator.value, found.declarator.parameters) = (found.giver.field("right"), None);
        }
        // A loop can bring a later change round again.
        let repeats = |around: Node| {
            matches!(around.kind(), "for_statement" | "for_range_loop" | "while_statement" | "do_statement")
                && (around.field("body").is_none_or(|body| !holds(body, found.giver)))
                && later.iter().any(|it| holds(around, **it))
        };
        let is_settled = later.is_empty() || !successors(name.parent(), Node::parent).any(repeats);
        Some(found).filter(|it| is_settled && (member.is_some() || !it.is_member))
    }
}
