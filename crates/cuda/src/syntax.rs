//! Shorthand for walking a syntax tree.

use foldhash::fast::FixedState;
use std::{collections::HashMap, sync::LazyLock};
use tree_sitter::{Language, Node};

/// The grammar's fields by name, which tree-sitter would search for one by one at each use.
static FIELDS: LazyLock<HashMap<String, u16, FixedState>> = LazyLock::new(|| {
    let language = Language::new(tree_sitter_cuda::LANGUAGE);
    let named = |id| Some((language.field_name_for_id(id)?.to_owned(), id));
    (1..=language.field_count() as u16).filter_map(named).collect()
});

pub trait Syntax<'t>: Copy {
    fn field(self, name: &str) -> Option<Node<'t>>;
    fn fields(self, name: &str) -> Vec<Node<'t>>;
    /// The named children.
    fn parts(self) -> Vec<Node<'t>>;
    /// Itself and everything in it, in the order of the text.
    fn descendants(self) -> Vec<Node<'t>>;
    fn operator(self) -> &'t str;
    /// What it assigns to, if it is an assignment, `++` or `--`.
    fn target(self) -> Option<Node<'t>>;
}

impl<'t> Syntax<'t> for Node<'t> {
    fn field(self, name: &str) -> Option<Self> {
        self.child_by_field_id(*FIELDS.get(name)?)
    }

    fn fields(self, name: &str) -> Vec<Self> {
        self.children_by_field_name(name, &mut self.walk()).collect()
    }

    fn parts(self) -> Vec<Self> {
        self.named_children(&mut self.walk()).collect()
    }

    fn descendants(self) -> Vec<Self> {
        let (mut cursor, mut all) = (self.walk(), Vec::new());
        loop {
            all.push(cursor.node());
            if !cursor.goto_first_child() {
                while !cursor.goto_next_sibling() {
                    if !cursor.goto_parent() {
                        return all;
                    }
                }
            }
        }
    }

    fn target(self) -> Option<Self> {
        match self.kind() {
            "assignment_expression" => self.field("left"),
            "update_expression" => self.field("argument"),
            _ => None,
        }
    }

    fn operator(self) -> &'t str {
        self.field("operator").map_or("", |operator| operator.kind())
    }
}
