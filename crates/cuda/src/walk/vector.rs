//! Vectors of integers, such as a pixel's place in an `int2`, followed member by member.
//!
//! To all other code one is an opaque number that depends on every member. So whatever else changes it, such
//! as a branch or a pointer, loses the members and nothing more.

use super::{
    Walker,
    memory::Place,
    value::{Form, Value},
};
use crate::{
    poly::Poly,
    types::{Class, Layout, Type, VECTOR_MEMBERS},
};
use tree_sitter::Node;

impl<'t> Walker<'t> {
    /// A value of the type `of`, if that is a vector of integers and `parts` are all of its members, or none.
    pub(super) fn vector(&mut self, of: Type, parts: &[Node<'t>]) -> Option<Value> {
        let Layout::Vector(count, Class::Integer) = of.layout else { return None };
        if ![0, count as usize].contains(&parts.len())
            || parts.iter().any(|it| it.kind() == "initializer_pair")
        {
            return None;
        }
        let member = |at: usize| match parts.get(at) {
            Some(&part) => self.evaluate_number(Some(part)),
            None => self.opaque(&[], 0),
        };
        let members = (0..count as usize).map(member).collect();
        Some(self.pack(members))
    }

    fn pack(&mut self, members: Vec<Poly>) -> Value {
        let whole = self.opaque(&Vec::from_iter(&members), 0);
        if let Some(made) = self.opaques.last_mut() {
            made.form = Form::Members(members);
        }
        Value::Number(whole)
    }

    /// Empty unless `value` is such a vector.
    fn members(&self, value: &Value) -> &[Poly] {
        match value {
            Value::Number(whole)
                if let Some(id) = whole.opaque()
                    && let Form::Members(all) = &self.opaques[id].form =>
            {
                all
            }
            _ => &[],
        }
    }

    /// The member called `name`, if `place` holds such a vector.
    pub(super) fn vector_member(&self, place: &Place, name: &str) -> Option<Place> {
        let at = VECTOR_MEMBERS.iter().position(|it| *it == name)?;
        if let Place::Value(value) = place {
            return Some(Place::Value(Value::Number(self.members(value).get(at)?.clone())));
        }
        let slot = place.whole_variable()?;
        (at < self.members(&self.variables[slot].value).len()).then_some(Place::Member(slot, at))
    }

    pub(super) fn read_member(&mut self, slot: usize, at: usize, node: Node<'t>) -> Value {
        match self.members(&self.variables[slot].value).get(at) {
            Some(member) => Value::Number(member.clone()),
            None => self.read(&Place::Variable(slot), node),
        }
    }

    pub(super) fn write_member(&mut self, slot: usize, at: usize, value: &Value, node: Node<'t>) {
        let mut members = self.members(&self.variables[slot].value).to_vec();
        let Some(member) = members.get_mut(at) else {
            return self.write(&Place::Part(slot, Poly::default()), value, node);
        };
        *member = self.number(value, node);
        self.variables[slot].value = self.pack(members);
    }
}
