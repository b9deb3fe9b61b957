//! A parsed file: its functions, variables and types by name.

use crate::{
    attributes::Attribute, effects::Known, preprocess::Expanded, repairs::ADDITIONS, scopes::Scope,
    syntax::Syntax,
};
use std::{
    collections::{HashMap, HashSet},
    iter::successors,
};
use tree_sitter::Node;

/// What a declarator such as `*a[4] = …` says.
#[derive(Clone, Default)]
pub struct Declarator<'t> {
    pub name: &'t str,
    pub pointers: usize,
    pub is_reference: bool,
    pub is_restrict: bool,
    /// Outermost first.
    pub sizes: Vec<Option<Node<'t>>>,
    pub value: Option<Node<'t>>,
    pub parameters: Option<Node<'t>>,
    /// For an enumerator with no value of its own, how far it is past `value`, or past zero if there is none.
    pub ordinal: Option<u32>,
}

impl Declarator<'_> {
    /// Whether the name stands for an address, as that of a pointer or an array does.
    pub fn is_address(&self) -> bool {
        self.pointers > 0 || !self.sizes.is_empty()
    }

    pub fn has_value(&self) -> bool {
        self.value.is_some() || self.ordinal.is_some()
    }
}

/// A place where a variable, or a member of it, is assigned to or has its address or a reference taken.
pub struct Change<'t> {
    pub member: Option<&'t str>,
    pub by: Node<'t>,
}

pub struct Unit<'t> {
    pub source: &'t Expanded,
    pub functions: HashMap<&'t str, Vec<Node<'t>>>,
    /// The functions that are in no other, in the order of the text.
    outermost: Vec<Node<'t>>,
    pub kernels: Vec<Node<'t>>,
    /// Each variable or enumerator outside a function, with its declaration.
    pub globals: HashMap<&'t str, Vec<(Node<'t>, Declarator<'t>)>>,
    /// The same for those inside functions, parameters too, in the order of the text.
    pub locals: HashMap<&'t str, Vec<(Node<'t>, Declarator<'t>)>>,
    /// The members of all structures: where each is declared, and whether it is a pointer.
    pub fields: HashMap<&'t str, Vec<(usize, bool)>>,
    /// By variable, in the order in which they end.
    pub changes: HashMap<&'t str, Vec<Change<'t>>>,
    /// Each alias's type, or each structure.
    pub types: HashMap<&'t str, Node<'t>>,
    /// The aliases that are of pointers.
    pub pointer_types: HashSet<&'t str>,
    /// Each structure's definition, by the byte that it starts at.
    pub structures: HashMap<usize, Node<'t>>,
    /// Calls with `<<<…>>>`.
    pub launches: Vec<Node<'t>>,
    /// Those that concern a launch.
    pub attributes: Vec<Attribute<'t>>,
    /// Expressions in parentheses, in the order of the text.
    pub parentheses: Vec<Node<'t>>,
    /// What was read as casts and as lists of template arguments, in the same order.
    pub suspects: Vec<Node<'t>>,
    pub scopes: Vec<Scope<'t>>,
    /// The namespaces that some `using` names.
    pub opened: HashSet<&'t str>,
    /// Those that define a type, where a call finds functions by its arguments.
    pub with_types: HashSet<&'t str>,
    pub known: Known<'t>,
    /// Where the parser lost its way.
    pub errors: Vec<Node<'t>>,
    /// Each `__global__` that is in no function or declaration that could be parsed.
    pub lost: Vec<Node<'t>>,
}

impl<'t> Unit<'t> {
    pub fn new(source: &'t Expanded, root: Node<'t>) -> Self {
        let (functions, globals, locals, changes, types, structures) = Default::default();
        let (outermost, kernels, launches, parentheses, errors, lost) = Default::default();
        let (fields, suspects, scopes, opened, with_types, known, pointer_types, attributes) =
            Default::default();
        let mut unit = Self {
            source,
            fields,
            suspects,
            scopes,
            opened,
            with_types,
            known,
            pointer_types,
            attributes,
            functions,
            outermost,
            kernels,
            globals,
            locals,
            changes,
            types,
            structures,
            launches,
            parentheses,
            errors,
            lost,
        };
        let mut calls = Vec::new();
        for node in root.descendants() {
            let is_outside = unit.outermost.last().is_none_or(|it| it.end_byte() <= node.start_byte());
            match node.kind() {
                _ if node.is_error() || node.is_missing() => unit.errors.push(node),
                "function_definition" => {
                    unit.outermost.extend(is_outside.then_some(node));
                    let name = unit.declarator(node.field("declarator")).name;
                    unit.functions.entry(name).or_default().push(node);
                }
                "kernel_call_syntax" => unit.launches.extend(node.parent()),
                "call_expression" => calls.push(node),
                "parenthesized_expression" => unit.parentheses.push(node),
                // The second cast of `(A)(B)-x` is taken for a call's arguments.
                "argument_list" if source.text[..node.start_byte()].trim_end().ends_with(')') => {
                    unit.parentheses.push(node);
                }
                "declaration" if is_outside => {
                    let declarators =
                        node.fields("declarator").into_iter().map(|it| unit.declarator(Some(it)));
                    for variable in Vec::from_iter(declarators.filter(|it| it.parameters.is_none())) {
                        unit.globals.entry(variable.name).or_default().push((node, variable));
                    }
                }
                "declaration" | "parameter_declaration" | "optional_parameter_declaration" if !is_outside => {
                    for declarator in node.fields("declarator") {
                        let declarator = unit.declarator(Some(declarator));
                        unit.locals.entry(declarator.name).or_default().push((node, declarator));
                    }
                }
                "assignment_expression" | "update_expression" => unit.add_change(node.target(), node),
                "pointer_expression" if node.operator() == "&" => {
                    unit.add_change(node.field("argument"), node)
                }
                "enumerator_list" => unit.add_enumerators(node),
                "field_declaration" => {
                    for declarator in node.fields("declarator") {
                        let declarator = unit.declarator(Some(declarator));
                        let is_pointer = declarator.pointers > 0 || unit.is_pointer_type(node.field("type"));
                        unit.fields.entry(declarator.name).or_default().push((node.start_byte(), is_pointer));
                    }
                    unit.add_static_constant(node);
                }
                "template_argument_list" | "cast_expression" => unit.suspects.push(node),
                "namespace_definition" => unit.add_scope(node),
                "enum_specifier" if unit.has(node, "class") || unit.has(node, "struct") => {
                    unit.add_scope(node)
                }
                "using_declaration" => unit.opened.extend(unit.text(node).split([' ', '\n', ':', ';'])),
                "type_definition" | "alias_declaration" => unit.add_aliases(node),
                "launch_bounds" | "attribute_specifier" | "attribute_declaration" => {
                    unit.attributes.extend(unit.attributes_in(node))
                }
                "struct_specifier" | "class_specifier" | "union_specifier"
                    if node.field("body").is_some() =>
                {
                    let name = unit.declarator(node.field("name")).name;
                    unit.types.extend((!name.is_empty()).then_some((name, node)));
                    unit.structures.insert(node.start_byte(), node);
                    unit.add_scope(node);
                }
                _ if node.child_count() == 0 && unit.text(node) == "__global__" => unit.add_kernel(node),
                _ => {}
            }
        }
        if !unit.launches.is_empty() {
            calls.into_iter().for_each(|call| unit.add_references(call));
        }
        unit.changes.values_mut().for_each(|all| all.sort_by_key(|it| it.by.end_byte()));
        unit
    }

    fn add_enumerators(&mut self, list: Node<'t>) {
        let (mut base, mut count) = (None, 0);
        for node in list.parts().into_iter().filter(|it| it.kind() == "enumerator") {
            let (name, own) = (self.declarator(node.field("name")).name, node.field("value"));
            if own.is_some() {
                (base, count) = (node.field("name"), 0);
            }
            let (value, ordinal) = (own.or(base), own.is_none().then_some(count));
            self.globals
                .entry(name)
                .or_default()
                .push((node, Declarator { name, value, ordinal, ..Default::default() }));
            count += 1;
        }
    }

    /// Keeps a structure's constant, unless it is a template's, whose value may differ from one instance to the next.
    fn add_static_constant(&mut self, node: Node<'t>) {
        let is_template = |it: Node| it.kind() == "template_declaration";
        if self.has(node, "static")
            && self.is_constant(node)
            && let ([declarator], [value]) =
                (&node.fields("declarator")[..], &node.fields("default_value")[..])
            && !successors(node.parent(), Node::parent).any(is_template)
        {
            let declarator = Declarator { value: Some(*value), ..self.declarator(Some(*declarator)) };
            self.globals.entry(declarator.name).or_default().push((node, declarator));
        }
    }

    fn add_aliases(&mut self, node: Node<'t>) {
        let Some(meaning) = node.field("type") else { return };
        for declarator in node.fields("declarator").into_iter().chain(node.field("name")) {
            let Declarator { name, pointers, .. } = self.declarator(Some(declarator));
            if pointers > 0 || self.is_pointer_type(Some(meaning)) {
                self.pointer_types.insert(name);
            }
            if meaning.field("name").is_none_or(|tag| self.text(tag) != name)
                || meaning.field("body").is_some()
            {
                self.types.insert(name, meaning);
            }
        }
    }

    /// Counts as changed the arguments that `call` passes by reference.
    fn add_references(&mut self, call: Node<'t>) {
        let name = call.field("function").map_or("", |it| self.declarator(Some(it)).name);
        let Some(&function) = self.functions.get(name).and_then(|all| all.first()) else { return };
        let arguments = call.field("arguments").map(Syntax::parts).unwrap_or_default();
        for (parameter, argument) in self.parameters(function).into_iter().zip(arguments) {
            if self.is_changeable(parameter) {
                self.add_change(Some(argument), call);
            }
        }
    }

    /// Whether `parameter`, or what a function returns, is a reference through which something can be changed.
    pub fn is_changeable(&self, parameter: Node<'t>) -> bool {
        self.declarator(parameter.field("declarator")).is_reference && !self.has(parameter, "const")
    }

    /// The first variable or parameter called `name` that `function` declares.
    pub fn local(&self, name: &str, function: Node) -> Option<&(Node<'t>, Declarator<'t>)> {
        let all = self.locals.get(name)?;
        let first = all.get(all.partition_point(|it| it.0.start_byte() < function.start_byte()))?;
        (first.0.start_byte() < function.end_byte()).then_some(first)
    }

    /// `a` and `x`, where `target` is `a.x`.
    pub fn variable_and_member(&self, target: Node) -> (&'t str, Option<&'t str>) {
        let mut path = self.text(target).split('.').map(str::trim);
        (path.next().unwrap_or_default(), path.next())
    }

    fn add_change(&mut self, target: Option<Node<'t>>, by: Node<'t>) {
        if let Some((variable, member)) = target.map(|it| self.variable_and_member(it)) {
            self.changes.entry(variable).or_default().push(Change { member, by });
        }
    }

    /// The outermost function that holds `node`. Asking each node for its parent would take far longer.
    pub fn function_around(&self, node: Node) -> Option<Node<'t>> {
        let before = self.outermost.partition_point(|it| it.start_byte() <= node.start_byte());
        self.outermost[..before].last().copied().filter(|it| it.end_byte() >= node.end_byte())
    }

    fn add_kernel(&mut self, keyword: Node<'t>) {
        let owners = std::iter::successors(keyword.parent(), Node::parent);
        match owners
            .take(3)
            .find(|it| it.kind().ends_with("_definition") || it.kind().ends_with("declaration"))
        {
            Some(owner) if owner.kind() == "function_definition" => {
                self.kernels.extend((!self.kernels.contains(&owner)).then_some(owner));
            }
            Some(owner) if !owner.has_error() => {}
            _ => self.lost.push(keyword),
        }
    }

    pub fn text(&self, node: Node) -> &'t str {
        self.source.text.get(node.byte_range()).unwrap_or_default()
    }

    /// Where `part`, which came from [`Self::text`], starts.
    pub fn offset(&self, part: &str) -> usize {
        part.as_ptr().addr().wrapping_sub(self.source.text.as_ptr().addr())
    }

    /// The text of `node` on one short line.
    pub fn quote(&self, node: Node) -> String {
        let written = ADDITIONS.iter().fold(self.text(node).to_owned(), |text, it| text.replace(it, ""));
        let line = written.split_whitespace().collect::<Vec<_>>().join(" ");
        if line.chars().count() > 60 { line.chars().take(59).chain(['…']).collect() } else { line }
    }

    /// The file and line of `node`. Something missing belongs with what it should have followed.
    pub fn position(&self, node: Node) -> (usize, usize) {
        let before = if node.is_missing() { self.source.text.get(..node.start_byte()) } else { None };
        self.source.position(before.map_or(node.start_byte(), |text| text.trim_end().len().saturating_sub(1)))
    }

    pub fn place(&self, node: Node) -> String {
        let (file, line) = self.position(node);
        self.source.place(file, line)
    }

    /// Whether a declaration has a qualifier or storage class.
    pub fn has(&self, declaration: Node, word: &str) -> bool {
        declaration.children(&mut declaration.walk()).any(|child| self.text(child) == word)
    }

    pub fn is_constant(&self, declaration: Node) -> bool {
        self.has(declaration, "const") || self.has(declaration, "constexpr")
    }

    pub fn declarator(&self, mut next: Option<Node<'t>>) -> Declarator<'t> {
        let mut found = Declarator::default();
        while let Some(node) = next {
            next = node.field("declarator");
            match node.kind() {
                "init_declarator" => found.value = node.field("value"),
                "pointer_declarator" | "abstract_pointer_declarator" => {
                    found.pointers += 1;
                    found.is_restrict |= self.has(node, "__restrict__");
                }
                "array_declarator" => found.sizes.insert(0, node.field("size")),
                "function_declarator" => found.parameters = node.field("parameters"),
                "reference_declarator" | "abstract_reference_declarator" => {
                    (found.is_reference, next) = (true, node.named_child(0));
                }
                "parenthesized_declarator" | "attributed_declarator" => next = node.named_child(0),
                "qualified_identifier" | "template_function" | "template_type" | "template_method" => {
                    next = node.field("name")
                }
                // Its symbol alone, however that is spaced.
                "operator_name" => found.name = self.text(node).trim_start_matches("operator").trim_start(),
                _ => found.name = self.text(node),
            }
        }
        found
    }

    /// The name that a call is to, without its namespace, and its template arguments.
    pub fn callee(&self, mut function: Node<'t>) -> (&'t str, Vec<Node<'t>>) {
        while let Some(inner) = match function.kind() {
            "qualified_identifier" => function.field("name"),
            "parenthesized_expression" => function.named_child(0),
            _ => None,
        } {
            function = inner;
        }
        (
            self.declarator(Some(function)).name,
            function.field("arguments").map(Syntax::parts).unwrap_or_default(),
        )
    }

    pub fn parameters(&self, function: Node<'t>) -> Vec<Node<'t>> {
        let list =
            self.declarator(function.field("declarator")).parameters.map(Syntax::parts).unwrap_or_default();
        list.into_iter().filter(|parameter| self.text(*parameter) != "void").collect()
    }

    pub fn template_parameters(&self, function: Node<'t>) -> Vec<Node<'t>> {
        let template = function.parent().filter(|parent| parent.kind() == "template_declaration");
        template.and_then(|it| it.field("parameters")).map(Syntax::parts).unwrap_or_default()
    }

    /// The name of a template parameter, and whether it is a type.
    pub fn template_parameter(&self, parameter: Node<'t>) -> (&'t str, bool) {
        match parameter.kind().contains("type_parameter") {
            true => (parameter.named_child(0).map_or("", |name| self.text(name)), true),
            false => (self.declarator(parameter.field("declarator")).name, false),
        }
    }

    pub fn is_dynamic_shared(&self, node: Node) -> bool {
        node.kind() == "declaration" && self.has(node, "extern") && self.has(node, "__shared__")
    }

    /// The declaration of dynamic shared memory in a structure such as `SharedMemory<T>`.
    pub fn wrapped_shared(&self, structure: &str) -> Option<Node<'t>> {
        // Every declaration asks, and nearly all structures can be ruled out without walking them.
        let definition = self.types.get(structure).filter(|it| self.text(**it).contains("__shared__"))?;
        definition.descendants().into_iter().find(|it| self.is_dynamic_shared(*it))
    }

    /// The name and value in `tile<32> warp = …;`, which parses as two comparisons.
    pub fn misread_declaration(&self, statement: Node<'t>) -> Option<(&'t str, Option<Node<'t>>)> {
        let outer = statement.named_child(0).filter(|it| it.operator() == ">")?;
        let (_, rest) = (outer.field("left").filter(|it| it.operator() == "<")?, outer.field("right")?);
        let name = rest.field("left").filter(|_| rest.operator() == "=").unwrap_or(rest);
        (name.kind() == "identifier").then(|| (self.text(name), rest.field("right")))
    }

    /// What is wrong where the parser stumbled.
    pub fn complaint(&self, error: Node) -> String {
        match error.is_missing() {
            true => format!("syntax error: `{}` is missing", error.kind()),
            false => format!("syntax error at `{}`", self.quote(error)),
        }
    }

    pub fn error_in(&self, node: Node<'t>) -> Option<Node<'t>> {
        node.has_error().then(|| {
            node.descendants().into_iter().find(|it| it.is_error() || it.is_missing()).unwrap_or(node)
        })
    }
}

/// Each parameter of a function or template, with the argument that is `given` for it, or else its default.
pub fn with_defaults<'t>(
    parameters: Vec<Node<'t>>,
    given: &[Node<'t>],
) -> impl Iterator<Item = (Node<'t>, Option<Node<'t>>)> {
    parameters.into_iter().enumerate().map(|(at, parameter)| {
        let default = || parameter.field("default_value").or(parameter.field("default_type"));
        (parameter, given.get(at).copied().or_else(default))
    })
}
