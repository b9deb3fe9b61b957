//! Calls to functions in the source.

use super::{
    Frame, Walker,
    dependence::Dependence,
    jumps::Exit,
    library,
    value::{Kind, Value},
};
use crate::{syntax::Syntax, types::UNKNOWN, unit::with_defaults};
use tree_sitter::Node;

const MAX_CALLS: usize = 12;

impl<'t> Walker<'t> {
    pub(super) fn call(&mut self, node: Node<'t>) -> Value {
        let (unit, Some(function)) = (self.unit, node.field("function")) else { return Value::default() };
        let arguments = node.field("arguments").map(Syntax::parts).unwrap_or_default();
        if unit.launches.contains(&node) {
            self.fail(node, "launches another kernel");
            return Value::default();
        }
        if function.kind() == "field_expression" {
            return self.method(function, &arguments, node);
        }
        let (name, given) = unit.callee(function);
        if self.slot(name).is_some() {
            self.fail(
                node,
                &format!("calls through {name}, a functor or function pointer, which cannot be followed"),
            );
            return Value::default();
        }
        let overloads = unit.followed(name, arguments.len(), false);
        let is_method = unit.qualifiers(name).pop().is_some_and(|it| unit.is_type(it, &self.frame.types));
        match () {
            _ if name.ends_with("_cast") && !given.is_empty() => {
                let value = self.evaluate(arguments.first().copied());
                self.cast(value, given.first().copied(), node)
            }
            _ if is_method && !unit.is_mathematical(name) && !unit.is_type(name, &[]) => {
                self.refuse_method(function, node)
            }
            _ if !overloads.is_empty() => self.call_any(overloads, &given, &arguments, node),
            _ if arguments.is_empty()
                && let Some(address) = self.wrapped_shared(name, &given) =>
            {
                address
            }
            _ if unit.is_type(name, &self.frame.types) => {
                let of = unit.type_of(Some(function), &self.frame.types);
                let value =
                    self.vector(of, &arguments).unwrap_or_else(|| self.evaluate(node.field("arguments")));
                self.narrowed(value, of)
            }
            _ => self
                .builtin(name, &given, &arguments, node)
                .unwrap_or_else(|| self.refuse_unknown(name, node)),
        }
    }

    fn refuse_unknown(&mut self, name: &str, node: Node<'t>) -> Value {
        let missing = self.unit.source.missing.iter();
        let hint = match Vec::from_iter(missing.take(4).map(String::as_str)).join(", ") {
            _ if self.unit.functions.contains_key(name) => {
                "define it as a __device__ function that takes these arguments".into()
            }
            headers if headers.is_empty() => "define it".into(),
            headers => format!("add -I for one of {headers}"),
        };
        self.fail(node, &format!("calls {name}, whose code is not at hand; {hint}"));
        Value::default()
    }

    /// The dynamic shared memory that a structure such as `SharedMemory<T>()` converts to.
    pub(super) fn wrapped_shared(&mut self, name: &str, given: &[Node<'t>]) -> Option<Value> {
        let declaration = self.unit.wrapped_shared(name)?;
        let address = self.array(declaration, &self.unit.declarator(declaration.field("declarator")), true);
        Some(self.repoint(
            address,
            self.unit.type_of(given.first().copied(), &self.frame.types).bytes,
            declaration,
        ))
    }

    /// Values have no types here, so any of the `overloads` could be the one. The first stands for those that
    /// use their block as it does, and those that only calculate each add to the result.
    fn call_any(
        &mut self,
        mut overloads: Vec<Node<'t>>,
        given: &[Node<'t>],
        arguments: &[Node<'t>],
        node: Node<'t>,
    ) -> Value {
        // One overload often hands on to another. With template arguments, it is more likely to recurse.
        if given.is_empty() && overloads.iter().any(|it| !self.calls.contains(it)) {
            overloads.retain(|it| !self.calls.contains(it));
        }
        let (unit, first, mut others) = (self.unit, overloads[0], Vec::new());
        for &other in &overloads[1..] {
            let effects = unit.effects(&[other]);
            if effects.on_block != unit.effects(&[first]).on_block {
                let (name, places) = (
                    unit.declarator(first.field("declarator")).name,
                    [first, other].map(|it| unit.place(it)),
                );
                self.fail(
                    node,
                    &format!(
                        "could call the {name} on {}, which use their block in different ways",
                        places.join(" or that on ")
                    ),
                );
            } else if effects.first.is_none() && self.failure.is_none() {
                let before = self.variables.clone();
                let value = self.rehearse(|this| this.inline(other, given, arguments, node));
                let after = std::mem::replace(&mut self.variables, before);
                // One that cannot take these arguments is not the one.
                others.extend(self.failure.take().is_none().then_some((value, after)));
            }
        }
        let mut value = self.inline(first, given, arguments, node);
        for (other, variables) in others {
            value = self.merge(&value, &other, &Dependence::default(), node);
            self.merge_variables(&variables, &Dependence::default(), node);
        }
        value
    }

    fn inline(
        &mut self,
        function: Node<'t>,
        given: &[Node<'t>],
        arguments: &[Node<'t>],
        node: Node<'t>,
    ) -> Value {
        let unit = self.unit;
        if let Some(error) = unit.error_in(function) {
            self.fail(error, &format!("has a {}", unit.complaint(error)));
        } else if self.calls.len() >= MAX_CALLS {
            self.fail(node, "calls functions that recurse, or nest too deeply to follow");
        }
        if self.failure.is_some() {
            return Value::default();
        }

        // Arguments are evaluated among the caller's variables, before any parameter can hide one.
        let (mut types, mut constants) = (Vec::new(), Vec::new());
        for (parameter, written) in with_defaults(unit.template_parameters(function), given) {
            match unit.template_parameter(parameter) {
                (name, true) => types
                    .push((name, written.map_or(UNKNOWN, |it| unit.type_of(Some(it), &self.frame.types)))),
                (name, false) if written.is_some() => constants.push((name, self.evaluate(written))),
                (name, false) => constants.push((name, Value::Record(name.into()))),
            }
        }
        let pass = |(parameter, written): (Node<'t>, _)| {
            let declarator = unit.declarator(parameter.field("declarator"));
            let value = self.initial(parameter, &declarator, written);
            (parameter, declarator, value)
        };
        let parameters: Vec<_> = with_defaults(unit.parameters(function), arguments).map(pass).collect();

        let start = self.start();
        let frame = Frame { variables: self.variables.len(), guards: start.guards, types, result: None };
        let caller = std::mem::replace(&mut self.frame, frame);
        self.calls.push(function);
        constants.into_iter().for_each(|(name, value)| self.bind(name, value, Kind::Scalar));
        parameters
            .into_iter()
            .for_each(|(parameter, declarator, value)| self.initialise(parameter, &declarator, value));
        function.field("body").map(|body| self.statement(body));
        self.calls.pop();
        let done = std::mem::replace(&mut self.frame, caller);
        self.variables.truncate(done.variables);
        self.guards.truncate(done.guards);
        self.land(Exit::Return, start, node);
        let of = unit.type_of(function.field("type"), &done.types);
        self.narrowed(done.result.unwrap_or_default(), of)
    }

    pub(super) fn assembly(&mut self, node: Node<'t>) -> Value {
        let code = node.field("assembly_code").map_or("", |code| self.unit.text(code));
        if let Some(word) = library::cooperative_ptx(code) {
            self.fail(node, &format!("has assembly with `{word}`, which cannot be followed"));
        }
        let operands = |list| {
            node.field(list)
                .map(Syntax::parts)
                .unwrap_or_default()
                .into_iter()
                .filter_map(|it| it.field("value"))
        };
        let Value::Number(made) = self.blend(&Vec::from_iter(operands("input_operands"))) else {
            return Value::default();
        };
        for output in operands("output_operands") {
            let place = self.place(output);
            let old = self.read(&place, output);
            let new = self.merge(&old, &Value::Number(made.clone()), &Dependence::default(), node);
            self.write(&place, &new, output);
        }
        Value::default()
    }
}
