//! What a variable of host code holds where it is used, as far as its function's text shows.

use crate::{
    syntax::Syntax,
    unit::{Change, Declarator, Unit},
};
use std::iter::successors;
use tree_sitter::Node;

/// A variable that changes more often than this in one function is not followed.
const MAX_CHANGES: usize = 64;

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
        let Some(function) = function else { return self.global(wanted) };
        let is_in_scope = |(node, declarator): &&(Node, Declarator)| {
            (function.start_byte()..name.start_byte()).contains(&self.offset(declarator.name))
                && (node.kind() != "declaration"
                    || node.parent().is_some_and(|it| it.end_byte() >= name.end_byte()))
        };
        let is_constant =
            |(node, _): &&(Node, Declarator)| node.kind() == "enumerator" || self.is_constant(*node);
        let local = self.locals.get(wanted).and_then(|all| all.iter().rfind(is_in_scope));
        local.or_else(|| self.global(wanted).filter(is_constant))
    }

    /// What gave `name`, or this `member` of it, its value. `None` if that depends on the path taken.
    pub fn definition(&self, name: Node<'t>, member: Option<&str>) -> Option<Definition<'t>> {
        let function = self.function_around(name);
        let (declaration, declarator) = self.declaration(name, function)?.clone();
        let mut found = Definition { declaration, declarator, giver: declaration, is_member: false };
        let all = self.changes.get(self.text(name)).map_or(&[][..], Vec::as_slice);
        let up_to = |byte| all.partition_point(|it| it.by.end_byte() <= byte);
        let end = function.filter(|it| holds(*it, declaration)).map_or(0, |it| up_to(it.end_byte()));
        let changes = &all[up_to(self.offset(found.declarator.name)).min(end)..end];
        if changes.len() > MAX_CHANGES {
            return None;
        }
        let matters = |it: &&Change| member.zip(it.member).is_none_or(|(wanted, changed)| wanted == changed);
        let (earlier, later): (Vec<_>, _) =
            changes.iter().filter(matters).partition(|it| it.by.end_byte() <= name.start_byte());
        if let Some(last) = earlier.last() {
            found.giver = Some(last.by).filter(|it| it.operator() == "=")?;
            let statement = found.giver.parent().filter(|it| it.kind() == "expression_statement")?;
            statement.parent().filter(|it| it.kind() == "compound_statement" && holds(*it, name))?;
            found.is_member = last.member.is_some();
            (found.declarator.value, found.declarator.parameters) = (found.giver.field("right"), None);
        }
        // A loop can bring a later change round again.
        let repeats = |around: Node| {
            matches!(around.kind(), "for_statement" | "for_range_loop" | "while_statement" | "do_statement")
                && (around.field("body").is_none_or(|body| !holds(body, found.giver)))
                && later.iter().any(|it| holds(around, it.by))
        };
        let is_settled = later.is_empty() || !successors(name.parent(), Node::parent).any(repeats);
        Some(found).filter(|it| is_settled && (member.is_some() || !it.is_member))
    }
}
