//! Entering the kernel, and the functions that it calls.

use super::{
    machine::{Frame, Machine, Place, Step, Stop},
    memory::Space,
    value::{Kind, Value},
};
use crate::{
    syntax::Syntax,
    types::{Class, UNKNOWN},
    unit::with_defaults,
    whole::Whole,
};
use std::mem::replace;
use tree_sitter::Node;

impl<'t> Machine<'_, 't> {
    pub fn enter_kernel(&mut self) -> Step<'t, ()> {
        let (unit, kernel) = (self.subject.unit, self.subject.kernel);
        for (at, parameter) in unit.template_parameters(kernel).into_iter().enumerate() {
            let ((name, is_type), argument) =
                (unit.template_parameter(parameter), self.subject.arguments.get(at));
            if is_type {
                let written = argument.map(|it| it.node).or(parameter.field("default_type"));
                self.frame.types.push((name, unit.type_of(written, &[])));
                continue;
            }
            let constant = argument.and_then(|it| it.constant.as_ref());
            let setting = constant.and_then(|it| self.tuned(&it.origin.as_ref()?.name)).or(self.tuned(name));
            let value = match parameter.field("default_value") {
                _ if let Some(side) = setting => side,
                _ if self.subject.source.arguments.iter().any(|it| it.0 == name) => self.symbol(name),
                _ if let Some(constant) = constant => Value::integer(constant.value as f64),
                Some(default) if argument.is_none() => self.evaluate(Some(default))?,
                _ => self.symbol(name),
            };
            self.frame.names.push((name, Place::Value(value)));
        }
        for parameter in unit.parameters(kernel) {
            let declarator = unit.declarator(parameter.field("declarator"));
            let named = self.type_of(parameter.field("type"));
            let given = match named.class {
                _ if declarator.is_address() => self.array(parameter, &declarator, Space::Global)?,
                Class::Structure => Place::Value(self.made_up(declarator.name, named, parameter)?),
                class => Place::Value(self.scalar_argument(declarator.name, class)),
            };
            let place = self.initialise(parameter, &declarator, given)?;
            self.frame.names.push((declarator.name, place));
        }
        self.run(kernel.field("body"))
    }

    pub fn call(&mut self, node: Node<'t>) -> Step<'t> {
        let (unit, function) = (self.subject.unit, node.field("function").ok_or(Stop::Unknown(node))?);
        let arguments = node.field("arguments").map(Syntax::parts).unwrap_or_default();
        if function.kind() == "field_expression" {
            let group = self.evaluate(function.field("argument"))?;
            return self.method(&group, unit.declarator(function.field("field")).name, &arguments, node);
        }
        let (name, given) = unit.callee(function);
        if name.ends_with("_cast") && !given.is_empty() {
            let value = self.evaluate(arguments.first().copied())?;
            Ok(self.cast(value, given.first().copied()))
        } else if !unit.followed(name, arguments.len(), self.host_block.is_some()).is_empty() {
            let places = arguments.iter().map(|it| self.place(*it)).collect::<Step<Vec<_>>>()?;
            self.dispatch(name, &given, &places, node)
        } else if let Some(inner) = unit.wrapped_shared(name) {
            let array = self.array(inner, &unit.declarator(inner.field("declarator")), Space::Shared)?;
            let element = self.type_of(given.first().copied());
            Ok(self.read(&array, node)?.converted(&Kind::Pointer(element, Vec::new())))
        } else if unit.is_type(name, &self.frame.types) {
            let kind = Kind::of(self.type_of(Some(function)));
            Ok(self.evaluate(node.field("arguments"))?.converted(&kind))
        } else {
            self.builtin(name, &given, &arguments, node)
        }
    }

    /// The operator of `node`, as the source defines it for these `operands`.
    pub fn overloaded(&mut self, operands: &[Place], node: Node<'t>) -> Step<'t> {
        self.dispatch(node.operator(), &[], operands, node)
    }

    /// The function called `name` that needs the fewest of its `arguments` converted.
    fn overload(&self, name: &str, arguments: &[Place]) -> Option<Node<'t>> {
        let unit = self.subject.unit;
        let conversions = |(parameter, argument): (Node<'t>, &Place)| {
            let declarator = unit.declarator(parameter.field("declarator"));
            let named = unit.type_of(parameter.field("type"), &[]);
            let is_pointer = declarator.is_address();
            match (named.class, self.kind_at(argument)) {
                (Class::Unknown, _) => Some(1),
                (_, Kind::Pointer(element, _)) if is_pointer => Some(2 * usize::from(element != named)),
                _ if is_pointer => Some(0),
                (_, Kind::Structure(of, _)) => (of == named || of == UNKNOWN).then_some(0),
                (Class::Integer, Kind::Integer(whole)) => Some(usize::from(whole != Whole::of(named))),
                (Class::Real, Kind::Real) => Some(0),
                (Class::Structure, _) => Some(4),
                _ => Some(2),
            }
        };
        let rated = unit.overloads(name, arguments.len(), self.host_block.is_some()).into_iter().filter_map(
            |function| {
                Some((
                    unit.parameters(function)
                        .into_iter()
                        .zip(arguments)
                        .map(conversions)
                        .sum::<Option<usize>>()?,
                    function,
                ))
            },
        );
        rated.min_by_key(|it| it.0).map(|it| it.1)
    }

    /// Calls a function that the source defines. `given` are its template arguments.
    pub fn dispatch(
        &mut self,
        name: &str,
        given: &[Node<'t>],
        arguments: &[Place],
        node: Node<'t>,
    ) -> Step<'t> {
        self.read_nodes(self.subject.unit.functions.get(name).map_or(0, Vec::len) * (1 + arguments.len()))?;
        let function = self.overload(name, arguments).ok_or(Stop::Unknown(node))?;
        self.scoped(|this| this.inline(function, given, arguments))
    }

    fn inline(&mut self, function: Node<'t>, given: &[Node<'t>], arguments: &[Place]) -> Step<'t> {
        let (unit, mut frame, mut passed) = (self.subject.unit, Frame::default(), Vec::new());
        for (parameter, written) in with_defaults(unit.template_parameters(function), given) {
            match unit.template_parameter(parameter) {
                (name, true) => frame.types.push((name, self.type_of(written))),
                (_, false) if written.is_none() => return Err(Stop::Unknown(parameter)),
                (name, false) => frame.names.push((name, Place::Value(self.evaluate(written)?))),
            }
        }
        for (at, (parameter, default)) in with_defaults(unit.parameters(function), &[]).enumerate() {
            let declarator = unit.declarator(parameter.field("declarator"));
            let given = match arguments.get(at) {
                Some(place) => self.pass(&declarator, place.clone(), parameter)?,
                None => Place::Value(self.evaluate(default)?),
            };
            passed.push((parameter, given, declarator));
        }

        let (caller, threads) = (replace(&mut self.frame, frame), self.active.clone());
        for (parameter, given, declarator) in passed {
            let place = self.initialise(parameter, &declarator, given)?;
            self.frame.names.push((declarator.name, place));
        }
        self.run(function.field("body"))?;
        self.active = threads;
        let result = self.cast(self.merge(&self.frame.returned), Some(function));
        self.frame = caller;
        Ok(result)
    }
}
