//! Calls to functions in the source.

use super::{
    Frame, Walker,
    dependence::Dependence,
    value::{Kind, Value},
};
use crate::{
    types::UNKNOWN,
    unit::{Syntax, with_defaults},
};
use tree_sitter::Node;

const MAX_CALLS: usize = 12;
/// What in inline PTX would make threads depend on each other or on their place.
const COOPERATIVE_PTX: [&str; 14] = [
    "%tid", "%ntid", "%ctaid", "%lane", "%warp", "shfl", "vote", "bar", "mma", "matrix", "shared", "st.",
    "red.", "atom.",
];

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
        match unit.called(function, arguments.len(), false) {
            _ if name.ends_with("_cast") && !given.is_empty() => {
                let value = self.evaluate(arguments.first().copied());
                self.cast(value, given.first().copied(), node)
            }
            // An overload for vectors is as pure as the function that it is named after.
            Some(definition) if !super::builtin::is_standard(name) => {
                self.inline(definition, &given, &arguments, node)
            }
            _ if arguments.is_empty()
                && let Some(address) = self.wrapped_shared(name, &given) =>
            {
                address
            }
            _ if unit.is_type(name, &self.frame.types) => self.evaluate(node.field("arguments")),
            _ => self.builtin(name, &given, &arguments, node).unwrap_or_else(|| {
                let missing = unit.source.missing.iter().filter(|it| it.contains('.') && !is_system(it));
                let missing = Vec::from_iter(missing.take(4).map(String::as_str)).join(", ");
                let hint = if missing.is_empty() {
                    "define it".into()
                } else {
                    format!("add -I for one of {missing}")
                };
                self.fail(node, &format!("calls {name}, whose code is not at hand; {hint}"));
                Value::default()
            }),
        }
    }

    /// The dynamic shared memory that a structure such as `SharedMemory<T>()` converts to.
    fn wrapped_shared(&mut self, name: &str, given: &[Node<'t>]) -> Option<Value> {
        let declaration = self.unit.wrapped_shared(name)?;
        let address = self.array(declaration, &self.unit.declarator(declaration.field("declarator")), true);
        Some(self.repoint(
            address,
            self.unit.type_of(given.first().copied(), &self.frame.types).bytes,
            declaration,
        ))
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
        } else if self.calls >= MAX_CALLS {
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
            let value = self.initial(&declarator, written);
            (parameter, declarator, value)
        };
        let parameters: Vec<_> = with_defaults(unit.parameters(function), arguments).map(pass).collect();

        let frame = Frame { variables: self.variables.len(), guards: self.guards.len(), types, result: None };
        let caller = std::mem::replace(&mut self.frame, frame);
        self.calls += 1;
        constants.into_iter().for_each(|(name, value)| self.bind(name, value, Kind::Scalar));
        parameters
            .into_iter()
            .for_each(|(parameter, declarator, value)| self.initialise(parameter, &declarator, value));
        function.field("body").map(|body| self.statement(body));
        self.calls -= 1;
        let done = std::mem::replace(&mut self.frame, caller);
        self.variables.truncate(done.variables);
        self.guards.truncate(done.guards);
        done.result.unwrap_or_default()
    }

    pub(super) fn assembly(&mut self, node: Node<'t>) -> Value {
        let code = node.field("assembly_code").map_or("", |code| self.unit.text(code));
        if let Some(word) = COOPERATIVE_PTX.iter().find(|word| code.contains(**word)) {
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

/// Whether a header is the C library's or the toolkit's, and so holds no code of the user's.
fn is_system(header: &str) -> bool {
    const PREFIXES: [&str; 17] = [
        "std",
        "sys/",
        "cuda",
        "cublas",
        "hip/",
        "math.",
        "string.",
        "time.",
        "unistd.",
        "assert.",
        "float.",
        "limits.",
        "omp.",
        "sched.",
        "errno.",
        "device_",
        "cooperative_groups",
    ];
    PREFIXES.iter().any(|prefix| header.starts_with(prefix))
}
