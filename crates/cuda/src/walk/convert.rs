//! Casts, and the few cases in which a number's type changes what it depends on.

use super::{
    Walker,
    value::{Form, Kind, Value},
};
use crate::{
    poly::{Atom, Poly},
    preprocess::integer,
    syntax::Syntax,
    types::{Class, Sign, Type},
    whole::Whole,
};
use std::collections::BTreeSet;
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
            Value::Number(number) if of.class == Class::Integer && number.has_opaque() => {
                Value::Number(self.truncated(number))
            }
            _ => value,
        }
    }

    /// `number` with a twin for each part that may have a fraction, so that `x - (int)x` does not cancel.
    fn truncated(&mut self, mut number: Poly) -> Poly {
        for atom in BTreeSet::from_iter(number.atoms()) {
            let Some(mut twin) = self.made(atom).filter(|it| it.may_have_fraction).cloned() else { continue };
            twin.may_have_fraction = false;
            if let Form::Quotient { is_real, .. } = &mut twin.form {
                *is_real = false;
            }
            self.opaques.push(twin);
            let twin = Atom::Opaque(self.opaques.len() - 1).into();
            number = number.with(atom, &twin).unwrap_or_else(|| self.opaque(&[&number], 0));
        }
        number
    }

    /// Marks what the variable in `slot` holds, if its type need not be whole. Only through a variable can one
    /// value be used both with its fraction and without.
    pub(super) fn mark_fractions(&mut self, slot: usize) {
        let variable = &self.variables[slot];
        if let (Kind::Typed(Type { class: Class::Real | Class::Unknown, .. }), Value::Number(number)) =
            (variable.kind, &variable.value)
        {
            for atom in number.atoms() {
                if let Atom::Opaque(id) = atom {
                    self.opaques[id].may_have_fraction = true;
                }
            }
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

    /// The type that a variable is declared with, or that of its elements.
    fn written_type(&self, variable: Node<'t>) -> Option<Node<'t>> {
        let (unit, name) = (self.unit, self.unit.text(variable));
        let local = unit.function_around(variable).and_then(|it| unit.local(name, it));
        local.or_else(|| unit.global(name))?.0.field("type")
    }

    /// The member `node`, which the host sets and which is called `path`. A real one is data, and not a size.
    pub(super) fn given_member(&mut self, path: String, node: Node<'t>) -> Value {
        let known = self.real_members.get(&path).copied();
        let is_real =
            known.unwrap_or_else(|| self.type_named(node).is_some_and(|it| it.class == Class::Real));
        self.real_members.insert(path.clone(), is_real);
        if is_real { self.blend(&[]) } else { Value::Record(path) }
    }

    /// The type of a variable or of a scalar member, as in `grid.step.x`, where the declarations show it.
    fn type_named(&self, node: Node<'t>) -> Option<Type> {
        let (unit, types) = (self.unit, &self.frame.types);
        let Some(name) = node.field("field") else {
            return Some(unit.type_of(Some(self.written_type(node)?), types));
        };
        let members = unit.members(self.type_named(node.field("argument")?)?, types)?;
        members.iter().find(|it| it.name == unit.text(name) && it.sizes.is_empty()).map(|it| it.element)
    }

    /// The types of the operands of `expression`, as far as the text names them.
    fn types_in(&self, expression: Node<'t>) -> Vec<Type> {
        let (unit, types) = (self.unit, &self.frame.types);
        let (mut pending, mut named, mut plain) = (vec![expression], Vec::new(), Vec::new());
        while let Some(node) = pending.pop() {
            match (node.kind(), node.field("function").map(|it| (it, unit.callee(it)))) {
                ("cast_expression", _) => named.extend(node.field("type")),
                ("identifier", _) => named.extend(self.written_type(node)),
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
