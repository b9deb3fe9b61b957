//! Variables: declaring them, and finding them by name.

use super::{
    Walker,
    memory::Place,
    shared::Shared,
    value::{Group, Kind, Value, Variable},
};
use crate::{
    launch::Argument,
    poly::Poly,
    syntax::Syntax,
    types::{Class, POINTER, Type},
    unit::Declarator,
};
use tree_sitter::Node;

impl<'t> Walker<'t> {
    pub(super) fn slot(&self, name: &str) -> Option<usize> {
        (self.frame.variables..self.variables.len()).rfind(|&slot| self.variables[slot].name == name)
    }

    pub(super) fn bind(&mut self, name: &'t str, value: Value, kind: Kind) {
        self.escaped.remove(&self.variables.len());
        self.variables.push(Variable { name, value, kind });
    }

    /// The element type of what a declaration declares.
    fn element(&mut self, declaration: Node<'t>, declarator: &Declarator) -> Type {
        let found = self.unit.element_of(declaration, declarator, &self.frame.types);
        if let Some(name) = declaration.field("type").filter(|it| {
            found.class == Class::Unknown && declarator.is_address() && self.unit.text(*it) != "auto"
        }) {
            self.note(format!(
                "the size of {} is not known, and is taken to be 4 bytes",
                self.unit.quote(name)
            ));
        }
        found
    }

    pub(super) fn enter_kernel(&mut self, kernel: Node<'t>, arguments: &[Argument<'t>]) {
        for (at, parameter) in self.unit.template_parameters(kernel).into_iter().enumerate() {
            let ((name, is_type), argument) = (self.unit.template_parameter(parameter), arguments.get(at));
            if is_type {
                let written = argument.map(|it| it.node).or(parameter.field("default_type"));
                self.frame.types.push((name, self.unit.whole_type(written, &[])));
                continue;
            }
            let constant = argument.and_then(|it| it.constant.as_ref());
            let origin = constant.and_then(|it| it.origin.as_ref());
            let is_given = self.source.arguments.iter().any(|it| it.0 == name);
            let value =
                match (origin.and_then(|it| self.tuned(&it.name)).or_else(|| self.tuned(name)), constant) {
                    (Some(side), _) => side,
                    (None, Some(constant)) if !is_given => Value::Number((constant.value as f64).into()),
                    _ => match parameter.field("default_value").filter(|_| !is_given && argument.is_none()) {
                        Some(default) => self.evaluate(Some(default)),
                        None => Value::Number(self.symbol(name)),
                    },
                };
            self.bind(name, value, Kind::Scalar);
        }
        for parameter in self.unit.parameters(kernel) {
            let declarator = self.unit.declarator(parameter.field("declarator"));
            let (name, element) = (declarator.name, self.element(parameter, &declarator));
            let value = match element.class {
                _ if declarator.is_address() => self.array(parameter, &declarator, false),
                Class::Integer => Value::Number(self.symbol(name)),
                Class::Real => self.blend(&[]),
                Class::Structure | Class::Unknown => Value::Record(name.into()),
            };
            let kind = if matches!(value, Value::Pointer(_)) {
                Kind::Pointer(element.bytes)
            } else {
                Kind::Typed(element)
            };
            self.bind(name, value, kind);
        }
    }

    /// The address of an array in global or shared memory.
    pub(super) fn array(
        &mut self,
        declaration: Node<'t>,
        declarator: &Declarator<'t>,
        is_shared: bool,
    ) -> Value {
        let element @ Type { bytes, .. } = self.element(declaration, declarator);
        let lengths: Vec<Poly> = declarator.sizes.iter().map(|size| self.evaluate_number(*size)).collect();
        let is_dynamic = declarator.sizes.first().is_some_and(Option::is_none);
        let shared = is_shared.then(|| Shared::new(lengths.clone(), bytes, is_dynamic));
        let mut pointer = self.pointer_to(declarator.name, Some(declaration), shared, bytes);
        self.arrays[pointer.array].holds_pointers = element == POINTER;
        self.arrays[pointer.array].is_restrict = declarator.is_restrict;
        pointer.inner = lengths.into_iter().skip(usize::from(declarator.pointers == 0)).collect();
        Value::Pointer(pointer)
    }

    pub(super) fn declaration(&mut self, node: Node<'t>) {
        for declarator in node.fields("declarator") {
            let declarator = self.unit.declarator(Some(declarator));
            if self.unit.has(node, "__shared__") {
                let kind = if declarator.sizes.is_empty() { Kind::Reference } else { Kind::Scalar };
                let address = self.array(node, &declarator, true);
                self.bind(declarator.name, address, kind);
            } else if declarator.parameters.is_some() {
                // `T x(y);` parses as a function.
                self.fail(
                    node,
                    &format!("has `{}`, which could declare a function or a variable", self.unit.quote(node)),
                );
            } else if declarator.name.starts_with('[') {
                self.fail(node, "has a structured binding, which cannot be followed");
            } else if self.unit.has(node, "static") && !self.unit.is_constant(node) {
                let address = self.array(node, &declarator, false);
                self.bind(
                    declarator.name,
                    address,
                    if declarator.is_address() { Kind::Scalar } else { Kind::Reference },
                );
            } else if let Some(value) = self.constructed(node, &declarator) {
                self.bind(declarator.name, value, Kind::Scalar);
            } else {
                let value = self.initial(node, &declarator, declarator.value);
                self.initialise(node, &declarator, value);
            }
        }
    }

    /// The value of a vector of integers, or of a wrapper of shared memory, that is made where it is declared.
    fn constructed(&mut self, declaration: Node<'t>, declarator: &Declarator<'t>) -> Option<Value> {
        let named = declaration.field("type").filter(|_| !declarator.is_address())?;
        let parts = match declarator.value {
            Some(list) if matches!(list.kind(), "initializer_list" | "argument_list") => list.parts(),
            Some(_) => return None,
            None => Vec::new(),
        };
        let (name, given) = self.unit.callee(named);
        self.wrapped_shared(name, &given)
            .or_else(|| self.vector(self.unit.type_of(Some(named), &self.frame.types), &parts))
    }

    /// Whether the reference in `declaration` would name a place that the walk knows only the `value` of.
    fn hides_place(&self, declaration: Node<'t>, value: Node<'t>) -> bool {
        let called = value.field("function").map_or("", |it| self.unit.callee(it).0);
        match value.kind() {
            "parenthesized_expression" => {
                value.named_child(0).is_some_and(|it| self.hides_place(declaration, it))
            }
            "call_expression" if !called.ends_with("_cast") => {
                self.unit.functions.get(called).into_iter().flatten().any(|it| self.unit.is_changeable(*it))
            }
            "call_expression"
            | "cast_expression"
            | "conditional_expression"
            | "assignment_expression"
            | "update_expression"
            | "comma_expression" => !self.unit.has(declaration, "const"),
            _ => false,
        }
    }

    /// What a variable or parameter starts as, and whether that is an address for a reference.
    pub(super) fn initial(
        &mut self,
        declaration: Node<'t>,
        declarator: &Declarator,
        value: Option<Node<'t>>,
    ) -> (Value, bool) {
        match value.filter(|_| declarator.is_reference) {
            Some(node) if self.hides_place(declaration, node) => {
                self.fail(
                    node,
                    &format!("keeps a reference to `{}`, which cannot be followed", self.unit.quote(node)),
                );
                Default::default()
            }
            Some(node) => match self.place(node) {
                Place::Value(value) => (value, false),
                place => (place.address(), declarator.sizes.is_empty()),
            },
            None => (self.evaluate(value), false),
        }
    }

    pub(super) fn initialise(
        &mut self,
        declaration: Node<'t>,
        declarator: &Declarator<'t>,
        (value, is_address): (Value, bool),
    ) {
        let is_parameter = declaration.kind() != "declaration";
        let (value, kind) = match () {
            _ if is_address => (value, Kind::Reference),
            _ if !declarator.sizes.is_empty() && !is_parameter && !matches!(value, Value::Pointer(_)) => {
                (value, Kind::Array)
            }
            _ if declarator.pointers > 0 && declarator.sizes.is_empty() => {
                let element = self.unit.type_of(declaration.field("type"), &self.frame.types);
                let bytes = match &value {
                    Value::Pointer(pointer) if element.class == Class::Unknown || declarator.pointers > 1 => {
                        pointer.bytes
                    }
                    _ => element.bytes,
                };
                (self.repoint(value, bytes, declaration), Kind::Pointer(bytes))
            }
            _ if declarator.is_address() => (value, Kind::Scalar),
            _ => {
                let of = self.unit.type_of(declaration.field("type"), &self.frame.types);
                (self.narrowed(value, of), Kind::Typed(of))
            }
        };
        self.bind(declarator.name, value, kind);
    }

    /// What a name refers to.
    pub(super) fn lookup(&mut self, node: Node<'t>) -> Place {
        let name = self.unit.declarator(Some(node)).name;
        if let Some(slot) = self.slot(name).filter(|_| node.kind() != "qualified_identifier") {
            return match self.variables[slot].clone() {
                Variable { kind: Kind::Array, .. } => Place::Value(Value::Local(slot, Poly::default())),
                Variable { kind: Kind::Reference, value, .. } => self.dereference(value, node),
                _ => Place::Variable(slot),
            };
        }
        let group = |group| Place::Value(Value::Group(group));
        match (name, self.unit.global(name)) {
            ("threadIdx", _) => group(Group::ThreadIdx),
            ("blockIdx", _) => group(Group::BlockIdx),
            ("blockDim", _) => group(Group::BlockDim),
            ("gridDim", _) => group(Group::GridDim),
            ("warpSize", _) => Place::Value(Value::Number(f64::from(self.source.target.warp_size()).into())),
            ("NULL", _) => Place::Value(Value::default()),
            _ if let Some(side) = self.tuned(name) => Place::Value(side),
            _ if self.source.sizes.iter().any(|size| size == name) => {
                Place::Value(Value::Number(self.symbol(name)))
            }
            (_, Some((declaration, declarator))) => self.global(*declaration, declarator, node),
            _ => Place::Value(Value::Record(name.into())),
        }
    }

    fn global(&mut self, declaration: Node<'t>, declarator: &Declarator<'t>, node: Node<'t>) -> Place {
        let has = |word| self.unit.has(declaration, word);
        let (is_shared, is_memory) = (has("__shared__"), has("__device__") || has("__managed__"));
        let is_fixed = self.unit.is_constant(declaration) || has("__constant__") || !(is_shared || is_memory);
        if declarator.is_address() || !is_fixed {
            let address = self.array(declaration, declarator, is_shared);
            let is_scalar = !declarator.is_address();
            return if is_scalar { self.dereference(address, node) } else { Place::Value(address) };
        }
        // Its initialiser sees none of the function's variables.
        let start = std::mem::replace(&mut self.frame.variables, self.variables.len());
        let of = self.unit.type_of(declaration.field("type"), &[]);
        let value = match declarator.value.filter(|_| !has("__constant__")) {
            base if let Some(ordinal) = declarator.ordinal => {
                Value::Number(self.evaluate_number(base).plus(ordinal.into()))
            }
            Some(value) => {
                let value = self.evaluate(Some(value));
                self.narrowed(value, of)
            }
            None if of.class == Class::Real => self.blend(&[]),
            None => Value::Record(declarator.name.into()),
        };
        self.frame.variables = start;
        Place::Value(value)
    }
}
