//! Casts, and the few cases in which a number's type changes what it depends on.

use super::{Walker, value::Value};
use crate::{
    poly::{Atom, Poly},
    preprocess::integer,
    syntax::Syntax,
    types::{Class, Sign, Type},
    whole::Whole,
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

    /// `value` in a variable of the type `of`. A constant may not fit, and one byte cannot hold every block's size.
    pub(super) fn narrowed(&mut self, value: Value, of: Type) -> Value {
        let is_cut = |number: &Poly| match number.constant() {
            Some(constant) => !holds(of, constant),
            None => {
                of.bytes == 1
                    && number.has(|atom| matches!(atom, Atom::Thread(_) | Atom::Side(_) | Atom::Block(_)))
            }
        };
        match value {
            Value::Number(number) if of.class == Class::Integer && is_cut(&number) => {
                Value::Number(self.opaque(&[&number], 0))
            }
            _ => value,
        }
    }

    /// Whether `expression` could be of a real type, as `(float)1 / 2` is, though it is made of whole numbers.
    pub(super) fn may_be_real(&self, expression: Node<'t>) -> bool {
        self.types_in(expression).iter().any(|it| it.class != Class::Integer)
    }

    /// Whether the text shows that it is.
    pub(super) fn is_real(&self, expression: Node<'t>) -> bool {
        self.types_in(expression).iter().any(|it| it.class == Class::Real)
    }

    /// Whether `expression` could be of an unsigned type that one of its `numbers` wraps in, as in `-1 < 1u`.
    pub(super) fn may_wrap(&self, expression: Node<'t>, numbers: [i64; 3]) -> bool {
        let is_outside = |of: &Type| numbers.iter().any(|it| !holds(*of, *it as f64));
        numbers.iter().any(|it| u32::try_from(*it).is_err()) && {
            // C converts both operands to the wider type, and to no less than an `int`.
            let types = self.types_in(expression);
            let widest = types.iter().fold(4, |bytes, it| it.bytes.max(bytes));
            let unsigned = |it: &Type| match it.class {
                Class::Unknown => Some(Type { sign: Sign::Unsigned, ..*it }),
                _ => Some(*it).filter(|it| it.sign == Sign::Unsigned && it.bytes == widest),
            };
            types.iter().filter_map(unsigned).any(|it| is_outside(&it))
        }
    }

    /// The types of the operands of `expression`, as far as the text names them.
    fn types_in(&self, expression: Node<'t>) -> Vec<Type> {
        let (unit, types) = (self.unit, &self.frame.types);
        let (mut pending, mut named, mut plain) = (vec![expression], Vec::new(), Vec::new());
        while let Some(node) = pending.pop() {
            match (node.kind(), node.field("function").map(|it| (it, unit.callee(it)))) {
                ("cast_expression", _) => named.extend(node.field("type")),
                ("identifier", _) => {
                    let local = unit.function_around(node).and_then(|it| unit.local(unit.text(node), it));
                    named.extend(
                        local.or_else(|| unit.global(unit.text(node))).and_then(|it| it.0.field("type")),
                    );
                }
                ("number_literal", _) => {
                    let text = unit.text(node);
                    plain.extend(integer(text).map(|number| Type::of_literal(text, number)));
                }
                ("sizeof_expression", _) => plain.extend(Type::builtin("size_t")),
                (_, Some((_, (name, given)))) if name.ends_with("_cast") => named.extend(given),
                (_, Some((function, (name, _)))) if unit.is_type(name, types) => named.push(function),
                (_, Some((_, ("floor" | "floorf" | "ceil" | "ceilf", _)))) => {
                    plain.extend(Type::builtin("float"))
                }
                (_, Some((_, (name, _)))) if let Some(own) = unit.functions.get(name) => {
                    named.extend(own.iter().filter_map(|it| it.field("type")));
                }
                (_, Some(_)) => pending.extend(node.field("arguments")),
                ("field_expression", _) => {}
                _ => pending.extend(node.parts()),
            }
        }
        named.into_iter().map(|it| unit.type_of(Some(it), types)).chain(plain).collect()
    }
}

fn holds(of: Type, number: f64) -> bool {
    Whole::of(of).holds(number) && (of.sign == Sign::Signed || number >= 0.0)
}
