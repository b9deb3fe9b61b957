//! Casts, and the few cases in which a number's type changes what it depends on.

use super::{Walker, value::Value};
use crate::{
    poly::Atom,
    syntax::Syntax,
    types::{Class, Type},
};
use tree_sitter::Node;

impl<'t> Walker<'t> {
    /// `value` as the type that `descriptor` names.
    pub(super) fn cast(&mut self, value: Value, descriptor: Option<Node<'t>>, node: Node<'t>) -> Value {
        let target = self.unit.type_of(descriptor, &self.frame.types);
        match descriptor.map(|it| self.unit.declarator(it.field("declarator"))) {
            Some(declarator) if declarator.pointers > 0 => self.repoint(value, target.bytes, node),
            _ => self.narrowed(value, target),
        }
    }

    /// `value` in a variable of the type `of`. One byte cannot hold every block's size.
    pub(super) fn narrowed(&mut self, value: Value, of: Type) -> Value {
        match value {
            Value::Number(number)
                if (of.bytes, of.class) == (1, Class::Integer)
                    && number.has(|atom| matches!(atom, Atom::Thread(_) | Atom::Side(_))) =>
            {
                Value::Number(self.opaque(&[&number], 0))
            }
            _ => value,
        }
    }

    /// Whether `expression` could be of a real type, as `(float)1 / 2` is, though it is made of whole numbers.
    pub(super) fn may_be_real(&self, expression: Node<'t>) -> bool {
        let (unit, types) = (self.unit, &self.frame.types);
        let (mut pending, mut named) = (vec![expression], Vec::new());
        while let Some(node) = pending.pop() {
            match (node.kind(), node.field("function").map(|it| (it, unit.callee(it)))) {
                ("cast_expression", _) => named.extend(node.field("type")),
                ("identifier", _) => {
                    let local = unit.function_around(node).and_then(|it| unit.local(unit.text(node), it));
                    named.extend(
                        local.or_else(|| unit.global(unit.text(node))).and_then(|it| it.0.field("type")),
                    );
                }
                (_, Some((_, (name, given)))) if name.ends_with("_cast") => named.extend(given),
                (_, Some((function, (name, _)))) if unit.is_type(name, types) => named.push(function),
                (_, Some((_, (name, _)))) => {
                    named.extend(
                        unit.functions.get(name).into_iter().flatten().filter_map(|it| it.field("type")),
                    );
                }
                ("sizeof_expression" | "field_expression", _) => {}
                _ => pending.extend(node.parts()),
            }
        }
        named.into_iter().any(|it| unit.type_of(Some(it), types).class != Class::Integer)
    }
}
