//! Which of the definitions that share a name a use of it can mean.

use crate::{
    preprocess::is_word,
    syntax::Syntax,
    unit::{Declarator, Unit},
};
use std::{collections::HashSet, iter::successors, ops::Range};
use tree_sitter::Node;

/// Namespaces that hold none of the user's code.
const LIBRARIES: [&str; 3] = ["cg", "cooperative_groups", "std"];
/// Scopes and qualifiers past this many are not looked at.
const MAX_DEPTH: usize = 16;

/// A namespace, a structure or an `enum class`.
pub struct Scope<'t> {
    name: &'t str,
    bytes: Range<usize>,
    is_namespace: bool,
    outer: Option<usize>,
}

/// The word that `text` ends in, or that its last template arguments follow, and all before that word.
pub fn last_word(text: &str) -> (&str, &str) {
    let mut depth = 0;
    let is_skipped = |c: char| {
        depth += i32::from(c == '>') - i32::from(c == '<');
        (depth > 0 && !matches!(c, ';' | '{' | '}')) || c == '<' || c.is_whitespace()
    };
    let text = text.trim_end_matches(is_skipped);
    text.split_at(text.trim_end_matches(is_word).len())
}

impl<'t> Unit<'t> {
    /// Records the scope that `node` opens. They must come in the order of the text.
    pub(crate) fn add_scope(&mut self, node: Node<'t>) {
        let (Some(name), Some(body)) = (node.field("name"), node.field("body")) else { return };
        let is_namespace = node.kind() == "namespace_definition";
        let name = if is_namespace { self.text(name) } else { self.declarator(Some(name)).name };
        let outer = self.scopes_around(body.start_byte()).next();
        if !is_namespace {
            self.with_types.extend(self.enclosing(name));
        }
        self.scopes.push(Scope { name, bytes: body.byte_range(), is_namespace, outer });
    }

    /// Innermost first.
    fn scopes_around(&self, offset: usize) -> impl Iterator<Item = usize> {
        let latest = self.scopes.partition_point(|it| it.bytes.start <= offset).checked_sub(1);
        let open = successors(latest, |at| self.scopes[*at].outer).take(MAX_DEPTH);
        open.filter(move |at| self.scopes[*at].bytes.contains(&offset))
    }

    pub fn is_in_class(&self, node: Node) -> bool {
        self.scopes_around(node.start_byte()).any(|at| !self.scopes[at].is_namespace)
    }

    /// The names of the scopes that `name`, a part of the text, is written in. Outermost first.
    fn enclosing(&self, name: &str) -> Vec<&'t str> {
        let parts = self.scopes_around(self.offset(name)).flat_map(|at| self.scopes[at].name.rsplit("::"));
        let mut names = Vec::from_iter(parts.map(str::trim));
        names.reverse();
        names
    }

    /// `a` and `b`, where `name` is written as `a::b<T>::name`. A leading `::` gives an empty one.
    pub fn qualifiers(&self, name: &str) -> Vec<&'t str> {
        let outward = |(before, _): &(&'t str, _)| Some(last_word(before.trim_end().strip_suffix("::")?));
        let start = self.source.text.get(..self.offset(name)).map(|before| (before, ""));
        let words = successors(start, outward).skip(1).take(MAX_DEPTH);
        let mut names = Vec::from_iter(words.map(|it| if it.1 == "return" { "" } else { it.1 }));
        names.reverse();
        names
    }

    fn path(&self, defined: &str) -> Vec<&'t str> {
        [self.enclosing(defined), self.qualifiers(defined)].concat()
    }

    /// Those of `all` that are in the nearest scope to fit `name`. All of them if none does, as under an alias.
    /// `also` are namespaces that need not be named, besides those that a `using` opens.
    fn nearest<T>(
        &self,
        name: &str,
        mut all: Vec<T>,
        also: &HashSet<&str>,
        defined: impl Fn(&T) -> &'t str,
    ) -> Vec<T> {
        if all.len() < 2 {
            return all;
        }
        let (around, written) = match &self.qualifiers(name)[..] {
            ["", rest @ ..] => (Vec::new(), rest.to_vec()),
            written => (self.enclosing(name), written.to_vec()),
        };
        let depth = |it: &T| {
            let mut outer = self.path(defined(it)).strip_suffix(&written[..])?.to_vec();
            while !around.starts_with(&outer) {
                outer.pop().filter(|it| self.opened.contains(it) || also.contains(it))?;
            }
            Some(outer.len())
        };
        let deepest = all.iter().map(depth).max().flatten();
        all.retain(|it| depth(it) == deepest);
        all
    }

    /// The variable or enumerator outside any function that `name` means, unless that is in doubt.
    pub fn global(&self, name: &'t str) -> Option<&(Node<'t>, Declarator<'t>)> {
        // Not every static member of a structure is kept, and a global of the same name is not one of them.
        let owner = self.qualifiers(name).pop().filter(|it| self.types.contains_key(it));
        let is_owned = |it: &&(_, Declarator)| owner.is_none() || self.path(it.1.name).pop() == owner;
        let all = Vec::from_iter(self.globals.get(name)?.iter().filter(is_owned));
        let all = self.nearest(name, all, &HashSet::new(), |it| it.1.name);
        let (last, others) = all.split_last()?;
        if self.is_in_class(last.0) {
            // `T::NAME` could be any structure's, and a template's specialisations each have their own.
            let is_named = |owner| self.path(name).contains(&owner) || self.opened.contains(owner);
            return (others.is_empty() && self.path(last.1.name).pop().is_some_and(is_named)).then_some(last);
        }
        others.iter().all(|it| self.path(it.1.name) == self.path(last.1.name)).then_some(last)
    }

    pub fn runs_on_device(&self, function: Node) -> bool {
        ["__device__", "__global__", "constexpr"].iter().any(|it| self.has(function, it))
    }

    /// The overloads that a call is followed into. A mathematical function has none, whatever the source defines.
    pub fn followed(&self, name: &str, arguments: usize, on_host: bool) -> Vec<Node<'t>> {
        let is_own = self.functions.contains_key(name) && !self.is_mathematical(name);
        if is_own { self.overloads(name, arguments, on_host) } else { Vec::new() }
    }

    /// The free functions that device code, or host code, could reach by calling `name` with so many `arguments`.
    pub fn overloads(&self, name: &str, arguments: usize, on_host: bool) -> Vec<Node<'t>> {
        let Some(all) = self.functions.get(name) else { return Vec::new() };
        if self.qualifiers(name).iter().any(|it| LIBRARIES.contains(it)) {
            return Vec::new();
        }
        let fits = |it: &Node<'t>| {
            let parameters = self.parameters(*it);
            let needed = parameters.iter().filter(|it| it.kind() == "parameter_declaration").count();
            (needed..=parameters.len()).contains(&arguments)
                && !self.is_in_class(*it)
                && (on_host || self.has(*it, "__device__") || self.has(*it, "constexpr"))
        };
        let defined = |it: &Node<'t>| self.declarator(it.field("declarator")).name;
        self.nearest(name, all.iter().copied().filter(fits).collect(), &self.with_types, defined)
    }
}
