//! Making variables, arrays and parameters.

use super::{
    machine::{Machine, Place, Step, Stop},
    memory::Space,
    value::{Kind, Value},
};
use crate::{
    syntax::Syntax,
    types::{Class, POINTER, Type},
    unit::Declarator,
};
use tree_sitter::Node;

impl<'t> Machine<'_, 't> {
    pub fn type_of(&self, node: Option<Node<'t>>) -> Type {
        self.subject.unit.type_of(node, &self.frame.types)
    }

    /// What a declaration inside a function makes.
    pub fn declare(&mut self, node: Node<'t>, declarator: &Declarator<'t>) -> Step<'t, Place> {
        if self.subject.unit.has(node, "__shared__") {
            return self.array(node, declarator, Space::Shared);
        }
        if declarator.sizes.is_empty() {
            let given = declarator.value.map_or(Ok(Place::Value(Value::default())), |it| self.place(it))?;
            let given = self.pass(declarator, given, node)?;
            return self.initialise(node, declarator, given);
        }
        let array = self.array(node, declarator, Space::Local)?;
        if let Some(list) = declarator.value {
            let (start, mut given) = (self.read(&array, node)?, list.parts().into_iter());
            for index in 0..self.evaluate(declarator.sizes[0])?.at(0).max(given.len() as f64) as usize {
                let value = self.evaluate(given.next())?;
                let element = self.element(&start, &Value::integer(index as f64), node)?;
                self.write(&element, value, list)?;
            }
        }
        Ok(array)
    }

    /// What a constant or a variable of host code starts as.
    pub fn initial_value(&mut self, declarator: &Declarator<'t>) -> Step<'t> {
        let value = self.evaluate(declarator.value)?;
        Ok(match declarator.ordinal {
            Some(ordinal) => Value::integer(value.at(0) + f64::from(ordinal)),
            None => value,
        })
    }

    /// An array, or a scalar that lives in memory.
    pub fn array(&mut self, node: Node<'t>, declarator: &Declarator<'t>, space: Space) -> Step<'t, Place> {
        let element = self.subject.unit.element_of(node, declarator, &self.frame.types);
        let mut row = Vec::new();
        for size in declarator.sizes.iter().skip(1) {
            row.push(self.evaluate(*size)?.at(0));
        }
        // Every `extern __shared__` array is the same memory.
        let is_dynamic = space == Space::Shared && declarator.sizes.first().is_some_and(Option::is_none);
        let identity = if is_dynamic { 0 } else { self.subject.unit.offset(declarator.name) };
        let bytes = match declarator.sizes.first() {
            Some(length @ Some(_)) if space != Space::Global => {
                Some(self.evaluate(*length)?.at(0) * row.iter().product::<f64>() * f64::from(element.bytes))
            }
            _ => None,
        };
        let address = self.memory.declare(declarator.name, identity, space, bytes);
        let address = Value::new(Kind::Pointer(element, row), address);
        Ok(if declarator.is_address() { Place::Value(address) } else { Place::Memory(element, address) })
    }

    /// What a variable or parameter starts from: the place `given` for a reference, or else its value.
    pub fn pass(&mut self, declarator: &Declarator, given: Place, node: Node<'t>) -> Step<'t, Place> {
        if declarator.is_reference { Ok(given) } else { self.read(&given, node).map(Place::Value) }
    }

    pub fn initialise(&mut self, node: Node<'t>, declarator: &Declarator, given: Place) -> Step<'t, Place> {
        let value = match given {
            Place::Value(value) => value,
            // Held by thread, as only some of the threads may go on to use the reference.
            Place::Memory(element, address) => return Ok(Place::Memory(element, self.spread(address))),
            Place::Variable(_) => return Ok(given),
            Place::Pointer(..) => return Err(Stop::Unknown(node)),
        };
        let kind = self.kind_of(node, declarator);
        let value = kind.iter().fold(value, Value::converted);
        match value.kind {
            Kind::Structure(of, _) if of.class == Class::Structure => {
                self.spill(of, &value, self.subject.unit.offset(declarator.name), node)
            }
            Kind::Structure(..) => Err(Stop::Unknown(node)),
            _ => Ok(self.allocate(value, kind.is_some())),
        }
    }

    /// The kind that a declaration or cast asks for, if it says.
    pub fn kind_of(&self, node: Node<'t>, declarator: &Declarator) -> Option<Kind> {
        let named = self.type_of(node.field("type"));
        match (named.class, declarator.pointers) {
            _ if !declarator.sizes.is_empty() => None,
            (Class::Unknown, _) => None,
            (_, 0) => Some(Kind::of(named)),
            (_, levels) => Some(Kind::Pointer(if levels > 1 { POINTER } else { named }, Vec::new())),
        }
    }
}
