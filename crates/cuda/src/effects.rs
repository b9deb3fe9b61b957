//! What code does besides calculate, for code that the walk does not step through: constructors, operators,
//! and overloads that it cannot choose among.

use crate::{cache::Cache, syntax::Syntax, unit::Unit, walk::library};
use std::{
    collections::{BTreeSet, HashMap, HashSet},
    iter::successors,
    sync::{Arc, OnceLock},
};
use tree_sitter::Node;

#[derive(Default)]
pub struct Effects<'t> {
    /// The coordinates that it reads, and the ways in which it cooperates with other threads.
    pub on_block: BTreeSet<&'t str>,
    /// The first of those, or a store through a pointer, or a call to code that is not at hand.
    pub first: Option<Node<'t>>,
}

/// One piece of code by itself.
#[derive(Default)]
struct Summary<'t> {
    effects: Effects<'t>,
    /// The names in it, and whether each is called.
    names: BTreeSet<(&'t str, bool)>,
}

/// What has been worked out so far. A file's kernels share it.
#[derive(Default)]
pub struct Known<'t> {
    summaries: Cache<Node<'t>, Summary<'t>>,
    effects: Cache<Vec<Node<'t>>, Effects<'t>>,
    /// The bytes of each structure, by how deep in others it was met.
    pub sizes: Cache<(Node<'t>, usize), Option<u32>>,
    /// By type, the code that using it can run with no call in sight, and the types that it is made of.
    implicit: OnceLock<HashMap<&'t str, Vec<Node<'t>>>>,
}

impl<'t> Unit<'t> {
    /// Whether `function` is a constructor, a destructor, a conversion, or an operator other than `()`.
    fn is_implicit(&self, function: Node<'t>) -> bool {
        let name = self.declarator(function.field("declarator")).name;
        let is_operator = !name.starts_with(|c: char| c.is_alphabetic() || matches!(c, '_' | '('));
        (is_operator || function.field("type").is_none()) && self.runs_on_device(function)
    }

    fn implicit(&self) -> &HashMap<&'t str, Vec<Node<'t>>> {
        self.known.implicit.get_or_init(|| {
            let mut all = HashMap::<_, Vec<_>>::new();
            let named = self.structures.values().map(|it| (self.declarator(it.field("name")).name, *it));
            for (name, node) in named.chain(self.types.iter().map(|(name, node)| (*name, *node))) {
                all.entry(name).or_default().extend(self.implicit_parts(node));
            }
            let outside = self.functions.values().flatten().filter(|it| !self.is_in_class(**it));
            for &function in outside.filter(|it| self.is_implicit(**it)) {
                let heading = function.field("declarator").map(Syntax::descendants).unwrap_or_default();
                let is_type = |it: &Node| matches!(it.kind(), "type_identifier" | "namespace_identifier");
                for name in heading.into_iter().filter(is_type) {
                    all.entry(self.text(name)).or_default().push(function);
                }
            }
            all.values_mut().for_each(|parts| parts.sort_by_key(Node::start_byte));
            all
        })
    }

    /// A structure's bases, members and implicit functions, or the type that an alias names.
    fn implicit_parts(&self, node: Node<'t>) -> Vec<Node<'t>> {
        let Some(body) = node.field("body") else { return vec![node] };
        let part = |mut member: Node<'t>| {
            while matches!(member.kind(), "template_declaration" | "friend_declaration") {
                member = member.parts().pop()?;
            }
            Some(member).filter(|it| it.kind() != "function_definition" || self.is_implicit(*it))
        };
        let bases = node.parts().into_iter().filter(|it| it.kind() == "base_class_clause");
        bases.chain(body.parts().into_iter().filter_map(part)).collect()
    }

    /// The name of the function or method that `call` is to.
    fn name_called(&self, call: Node<'t>) -> &'t str {
        call.field("function").map_or("", |it| self.callee(it.field("field").unwrap_or(it)).0)
    }

    fn summary(&self, code: Node<'t>) -> Arc<Summary<'t>> {
        self.known.summaries.get(code, || {
            let mut summary = Summary::default();
            for node in code.descendants() {
                match node.kind() {
                    "call_expression" => summary.names.insert((self.name_called(node), true)),
                    kind => kind.ends_with("identifier") && summary.names.insert((self.text(node), false)),
                };
                if let Some(how) = self.effect(node, code) {
                    summary.effects.on_block.extend(how);
                    summary.effects.first.get_or_insert(node);
                }
            }
            if self.only_wraps_shared(code) { Summary::default() } else { summary }
        })
    }

    fn on_device(&self, name: &str) -> impl Iterator<Item = Node<'t>> {
        self.functions.get(name).into_iter().flatten().copied().filter(|it| self.runs_on_device(*it))
    }

    /// `roots`, and all that they could run, going by names alone. Each comes with whether it runs unseen.
    fn reach(&self, roots: &[Node<'t>]) -> Vec<(Node<'t>, bool)> {
        let mut all = Vec::from_iter(roots.iter().map(|it| (*it, false)));
        let (mut seen, mut done) = (HashSet::new(), 0);
        while let Some(&(code, _)) = all.get(done) {
            done += 1;
            for &(name, is_called) in self.summary(code).names.iter().filter(|it| seen.insert(**it)) {
                if is_called {
                    all.extend(self.on_device(name).map(|it| (it, false)));
                } else {
                    let declared = self.globals.get(name).into_iter().flatten();
                    all.extend(declared.filter_map(|it| Some((it.0.field("type")?, false))));
                    all.extend(self.implicit().get(name).into_iter().flatten().map(|it| (*it, true)));
                }
            }
        }
        all
    }

    /// Whether `code` is implicit, and the walk would not expect it to change an operand, as it does of `+=`.
    fn changes_unseen(&self, code: Node<'t>) -> bool {
        let name = self.declarator(code.field("declarator")).name;
        self.is_implicit(code) && !name.ends_with('=') && !matches!(name, "++" | "--")
    }

    /// Whether assigning to `target` could change more than the thread's own variables.
    fn is_outside(&self, target: Node<'t>, code: Node<'t>) -> bool {
        let inner = |node: &Node<'t>| node.field("argument").or(node.named_child(0));
        let step = |node: Node<'t>| {
            let holder = inner(&node).map_or("", |it| self.text(it.field("field").unwrap_or(it)));
            match node.kind() {
                "identifier" => Some(match self.local(self.text(node), code) {
                    Some((declaration, _)) => self.is_changeable(*declaration) && self.changes_unseen(code),
                    None if self.fields.contains_key(self.text(node)) => {
                        code.field("type").is_some() && self.changes_unseen(code)
                    }
                    None => self.globals.contains_key(self.text(node)),
                }),
                "pointer_expression" => Some(holder != "this"),
                "field_expression" if node.operator() == "->" => Some(holder != "this"),
                "subscript_expression" if inner(&node)?.kind() != "subscript_expression" => {
                    Some(match self.local(holder, code) {
                        Some((declaration, it)) => declaration.kind() != "declaration" || it.pointers > 0,
                        None => self.may_point(holder) != Some(false),
                    })
                }
                _ => None,
            }
        };
        successors(Some(target), inner).find_map(step).unwrap_or_default()
    }

    /// The effect that `node` has by itself, if any, and how that involves the block.
    fn effect(&self, node: Node<'t>, code: Node<'t>) -> Option<Option<&'t str>> {
        let is_shared = |declaration| self.has(declaration, "__shared__");
        match node.kind() {
            "field_expression" if library::is_coordinate(self.text(node.field("argument")?)) => {
                Some(Some(self.text(node)))
            }
            "identifier" if library::is_coordinate(self.text(node)) => Some(Some(self.text(node))),
            "identifier" => is_shared(self.global(self.text(node))?.0).then_some(Some("shared memory")),
            "declaration" => is_shared(node).then_some(Some("shared memory")),
            "field_declaration" => {
                let declarator = self.declarator(node.field("declarator"));
                (declarator.parameters.is_none() && self.is_changeable(node)).then_some(None)
            }
            "gnu_asm_expression" => library::cooperative_ptx(self.text(node)).map(Some),
            "call_expression" => match self.name_called(node) {
                name if self.functions.contains_key(name) => None,
                name if let Some(how) = library::cooperation(name) => Some(Some(how)),
                name if library::is_in_place(name) => {
                    let is_own = |it: &Node<'t>| match it.field("argument").filter(|_| it.operator() == "&") {
                        Some(target) => !self.is_outside(target, code),
                        None => matches!(it.kind(), "sizeof_expression" | "number_literal"),
                    };
                    (!node.field("arguments")?.parts().iter().all(is_own)).then_some(None)
                }
                name => (!library::is_pure(name) && !self.is_type(name, &[])).then_some(None),
            },
            "assignment_expression" | "update_expression" => {
                self.is_outside(node.target()?, code).then_some(None)
            }
            _ => None,
        }
    }

    /// Those of `roots` and of all that they could run.
    pub fn effects(&self, roots: &[Node<'t>]) -> Arc<Effects<'t>> {
        self.known.effects.get(roots.into(), || {
            let mut all = Effects::default();
            for own in self.reach(roots).into_iter().map(|it| self.summary(it.0)) {
                all.on_block.extend(&own.effects.on_block);
                all.first = all.first.or(own.effects.first);
            }
            all
        })
    }

    /// Whether `code` only hands out dynamic shared memory, as in `SharedMemory<T>`, which the walk knows.
    fn only_wraps_shared(&self, code: Node<'t>) -> bool {
        let body = code.field("body").map(Syntax::parts).unwrap_or_default();
        matches!(body[..], [array, last] if self.is_dynamic_shared(array)
            && last.kind() == "return_statement"
            && last.descendants().iter().all(|it| !matches!(it.kind(), "binary_expression" | "field_expression")))
    }

    /// Whether a call to `name` is to a mathematical function, or to an overload that is as pure.
    pub fn is_mathematical(&self, name: &str) -> bool {
        library::is_standard(name) && {
            let own = Vec::from_iter(self.on_device(name));
            !own.iter().flat_map(|it| self.parameters(*it)).any(|it| self.is_changeable(it))
                && self.effects(&own).first.is_none()
        }
    }

    /// Why the kernel in `roots`, with its template arguments, could do more than the walk would see.
    pub fn hidden_effect(&self, roots: &[Node<'t>]) -> Option<String> {
        if self.implicit().is_empty() {
            return None;
        }
        let unseen = Vec::from_iter(self.reach(roots).into_iter().filter(|it| it.1).map(|it| it.0));
        let effect = self.effects(&unseen).first?;
        let (place, quote) = (self.place(effect), self.quote(effect));
        Some(format!(
            "{place} has `{quote}`, which a constructor or operator runs, and those cannot be followed"
        ))
    }
}
