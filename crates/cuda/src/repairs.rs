//! Code that the parser misreads, as it does not know which names are types, templates or variables. Each
//! repair adds text that leaves one reading.

use crate::{preprocess::Expanded, scopes::last_word, syntax::Syntax, unit::Unit, walk::AXES};
use std::{iter::successors, ops::Range};
use tree_sitter::Node;

const QUALIFIER: &str = "const\t";
const OPEN: &str = "(\t";
const CLOSE: &str = "\t)";
/// What repairs add. Expanded source has no tab of its own, so a quote can leave these out.
pub const ADDITIONS: [&str; 3] = [QUALIFIER, OPEN, CLOSE];

/// The product in `({ …; a * b; })`, which is taken to declare a pointer.
fn misread_result(parentheses: Node) -> Option<Range<usize>> {
    let last = parentheses.named_child(0).filter(|it| it.kind() == "compound_statement")?.parts().pop()?;
    let semicolon = last.children(&mut last.walk()).last().filter(|_| last.kind() == "declaration")?;
    Some(last.start_byte()..semicolon.start_byte())
}

impl<'t> Unit<'t> {
    /// The source with `(Name)*p` as `(const Name)*p`, `(n) + (1)` as `((n)) + (1)`, `i < n >> 1` as
    /// `(i) < n >> 1`, and `int j(i)` as `int j((i))`. `None` if it has nothing of the kind.
    pub fn repaired(&self) -> Option<Expanded> {
        let casts = self.parentheses.iter().filter_map(|it| Some((self.misread_cast(*it)?, QUALIFIER)));
        let mut operands = Vec::from_iter(self.misread_initialisers());
        operands.extend(self.parentheses.iter().filter_map(|it| misread_result(*it)));
        // Mending one operand can make the parser misread the next, so a function has all of its own mended.
        let mut places = Vec::from_iter(self.suspects.iter().filter_map(|it| self.misread_around(*it)));
        places.dedup();
        let all = places.into_iter().flat_map(Syntax::descendants);
        operands.extend(all.filter_map(|it| self.in_parentheses(it).or_else(|| self.before_less_than(it))));

        let mut additions = Vec::from_iter(casts);
        additions.extend(operands.into_iter().flat_map(|it| [(it.start, OPEN), (it.end, CLOSE)]));
        additions.sort();
        (!additions.is_empty()).then(|| self.source.with_inserted(&additions))
    }

    fn text_after(&self, offset: usize) -> &'t str {
        self.source.text.get(offset..).unwrap_or_default().trim_start()
    }

    /// Whether what starts at `offset` could be an operand of a cast, or an operator and its operand.
    fn is_sign_at(&self, offset: usize) -> bool {
        self.text_after(offset).starts_with(['+', '-', '*', '&'])
    }

    /// Whether `name` is a type, if it is a template parameter of `function`.
    fn takes_type(&self, name: &str, function: Option<Node<'t>>) -> Option<bool> {
        let parameters = self.template_parameters(function?).into_iter();
        Some(parameters.map(|it| self.template_parameter(it)).find(|it| it.0 == name)?.1)
    }

    /// Whether `name`, a part of the text of `function`, is a variable or member and no template.
    fn is_variable(&self, name: &'t str, function: Option<Node<'t>>) -> bool {
        let before = self.source.text.get(..self.offset(name)).unwrap_or_default().trim_end();
        if before.ends_with('.') || before.ends_with("->") {
            return !self.functions.contains_key(name)
                && (AXES.contains(&name) || self.fields.contains_key(name));
        }
        let is_local = !before.ends_with("::") && function.is_some_and(|it| self.local(name, it).is_some());
        let is_plain = |it: &(Node, _)| it.0.parent().is_none_or(|it| it.kind() != "template_declaration");
        is_local
            || self
                .takes_type(name, function)
                .map_or_else(|| self.global(name).is_some_and(is_plain), |it| !it)
    }

    fn names_type(&self, name: &'t str, function: Option<Node<'t>>) -> bool {
        (self.is_type(name, &[]) || self.takes_type(name, function) == Some(true))
            && !self.is_variable(name, function)
    }

    /// Where the type's name starts, if `parentheses` hold one and an operand follows.
    fn misread_cast(&self, parentheses: Node<'t>) -> Option<usize> {
        let inner = parentheses.named_child(0).filter(|_| self.is_sign_at(parentheses.end_byte()))?;
        (inner.kind() == "identifier"
            && self.names_type(self.text(inner), self.function_around(inner))
            && parentheses.parent()?.kind() != "sizeof_expression")
            .then(|| inner.start_byte())
    }

    /// What `cast` has between its parentheses, if that is an operand such as `n`, `a[i]` or `f(x)` and no type.
    fn misread_operand(&self, cast: Node<'t>) -> Option<Node<'t>> {
        let descriptor = cast.field("type").filter(|_| cast.kind() == "cast_expression")?;
        let named = descriptor.field("type").filter(|it| it.start_byte() == descriptor.start_byte())?;
        let (name, function) = (self.declarator(Some(named)).name, self.function_around(cast));
        let is_operand = match descriptor.field("declarator") {
            _ if !named.kind().ends_with("identifier") => false,
            None => self.is_sign_at(cast.field("value")?.start_byte()) && !self.names_type(name, function),
            // No cast is to a function or an array.
            Some(rest) => {
                self.is_variable(name, function)
                    || (rest.field("declarator").is_none()
                        && matches!(
                            rest.kind(),
                            "abstract_function_declarator" | "abstract_array_declarator"
                        ))
            }
        };
        is_operand.then_some(descriptor)
    }

    /// The function around `node`, or else itself, if it is a cast or a list of template arguments by mistake.
    fn misread_around(&self, node: Node<'t>) -> Option<Node<'t>> {
        let function = self.function_around(node);
        let is_comparison = || {
            node.kind() == "template_argument_list"
                && function.is_some_and(|it| self.runs_on_device(it))
                && self.is_variable(last_word(&self.source.text[..node.start_byte()]).1, function)
        };
        (self.misread_operand(node).is_some() || is_comparison()).then(|| function.unwrap_or(node))
    }

    /// The operand that `node` has in parentheses, if they could be taken for a cast.
    fn in_parentheses(&self, node: Node<'t>) -> Option<Range<usize>> {
        let is_open = node.kind() == "parenthesized_expression"
            && self.is_sign_at(node.end_byte())
            && self.misread_cast(node).is_none();
        Some(if is_open { node } else { self.misread_operand(node)? }.byte_range())
    }

    /// The operand that ends in `leaf`, if that is a variable which the `<` after it could make a template.
    fn before_less_than(&self, leaf: Node<'t>) -> Option<Range<usize>> {
        let after = self.text_after(leaf.end_byte()).strip_prefix('<')?;
        let is_name = leaf.child_count() == 0 && leaf.kind().ends_with("identifier");
        if !is_name
            || after.starts_with(['<', '='])
            || !self.is_variable(self.text(leaf), self.function_around(leaf))
        {
            return None;
        }
        let is_longer = |it: &Node| {
            matches!(
                it.kind(),
                "template_function"
                    | "template_type"
                    | "template_method"
                    | "qualified_identifier"
                    | "field_expression"
            )
        };
        let whole = successors(Some(leaf), |it| it.parent().filter(is_longer)).last()?;
        Some(whole.start_byte()..leaf.end_byte())
    }

    /// The first argument of each device variable that was taken for a function's declaration.
    fn misread_initialisers(&self) -> impl Iterator<Item = Range<usize>> {
        let argument = |list: Node<'t>| {
            let function = self.function_around(list).filter(|it| self.runs_on_device(*it))?;
            let first = list.named_child(0)?;
            self.is_variable(self.declarator(first.field("type")).name, Some(function))
                .then(|| first.byte_range())
        };
        self.locals.values().flatten().filter_map(move |it| argument(it.1.parameters?))
    }
}
