//! Running statements. Each leaves active the threads that reach its end.

use super::{
    machine::{Machine, Place, Step},
    memory::Space,
    value::{Kind, Value},
};
use crate::{
    types::{Class, POINTER, Type},
    unit::{Declarator, Syntax},
};
use std::mem::{replace, take};
use tree_sitter::Node;

impl<'t> Machine<'_, 't> {
    pub fn run(&mut self, node: Option<Node<'t>>) -> Step<'t, ()> {
        match node.filter(|_| !self.active.is_empty()) {
            Some(node) => self.descend(|this| this.statement(node)),
            None => Ok(()),
        }
    }

    /// Runs `work`, and forgets the variables that it declared.
    pub fn scoped<T>(&mut self, work: impl FnOnce(&mut Self) -> Step<'t, T>) -> Step<'t, T> {
        let (names, variables) = (self.frame.names.len(), self.variables.len());
        let result = work(self);
        self.frame.names.truncate(names);
        self.variables.truncate(variables);
        result
    }

    fn statement(&mut self, node: Node<'t>) -> Step<'t, ()> {
        let unit = self.subject.unit;
        match node.kind() {
            "compound_statement" | "else_clause" => {
                self.scoped(|this| node.parts().into_iter().try_for_each(|it| this.run(Some(it))))?;
            }
            "if_statement" => {
                let test = self.evaluate(node.field("condition"))?;
                let [no, yes] = self.split(&test);
                self.active = yes;
                self.run(node.field("consequence"))?;
                let through = replace(&mut self.active, no);
                self.run(node.field("alternative"))?;
                self.rejoin(through);
            }
            "for_statement" | "while_statement" | "do_statement" => self.scoped(|this| this.repeat(node))?,
            "break_statement" => self.frame.broken.append(&mut self.active),
            "continue_statement" => self.frame.continued.append(&mut self.active),
            "return_statement" => {
                let value = self.evaluate(node.named_child(0))?;
                self.frame.returned.push((take(&mut self.active), value));
            }
            "declaration" => {
                for declarator in node.fields("declarator") {
                    let declarator = unit.declarator(Some(declarator));
                    let place = self.declare(node, &declarator)?;
                    self.frame.names.push((declarator.name, place));
                }
            }
            "expression_statement" if let Some((name, value)) = unit.misread_declaration(node) => {
                let value = self.evaluate(value)?;
                let place = self.allocate(value, false);
                self.frame.names.push((name, place));
            }
            "expression_statement" => drop(self.evaluate(node.named_child(0))?),
            "type_definition" | "alias_declaration" => {
                let name = unit.declarator(node.field("declarator").or(node.field("name"))).name;
                self.frame.types.push((name, self.type_of(node.field("type"))));
            }
            "using_declaration" | "static_assert_declaration" | "namespace_alias_definition" => {}
            _ => drop(self.evaluate(Some(node))?),
        }
        Ok(())
    }

    fn repeat(&mut self, node: Node<'t>) -> Step<'t, ()> {
        self.run(node.field("initializer"))?;
        let outer = (take(&mut self.frame.broken), take(&mut self.frame.continued));
        let mut is_tested = node.kind() != "do_statement";
        while !self.active.is_empty() {
            if let Some(condition) = node.field("condition").filter(|_| is_tested) {
                let test = self.evaluate(Some(condition))?;
                let [done, going] = self.split(&test);
                self.active = going;
                self.frame.broken.extend(done);
            }
            is_tested = true;
            self.run(node.field("body"))?;
            let continued = take(&mut self.frame.continued);
            self.rejoin(continued);
            self.run(node.field("update"))?;
        }
        let done = replace(&mut self.frame.broken, outer.0);
        self.frame.continued = outer.1;
        self.rejoin(done);
        Ok(())
    }

    pub fn type_of(&self, node: Option<Node<'t>>) -> Type {
        self.subject.unit.type_of(node, &self.frame.types)
    }

    /// What a declaration inside a function makes.
    fn declare(&mut self, node: Node<'t>, declarator: &Declarator<'t>) -> Step<'t, Place> {
        if self.subject.unit.has(node, "__shared__") {
            return self.array(node, declarator, Space::Shared);
        }
        if declarator.sizes.is_empty() {
            let given = self.argument(declarator, declarator.value)?;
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

    /// An array, or a scalar that lives in memory.
    pub fn array(&mut self, node: Node<'t>, declarator: &Declarator<'t>, space: Space) -> Step<'t, Place> {
        let levels = declarator.pointers + usize::from(!declarator.sizes.is_empty());
        let element = if levels > 1 { POINTER } else { self.type_of(node.field("type")) };
        let mut row = Vec::new();
        for size in declarator.sizes.iter().skip(1) {
            row.push(self.evaluate(*size)?.at(0));
        }
        // Every `extern __shared__` array is the same memory.
        let is_dynamic = space == Space::Shared && declarator.sizes.first().is_some_and(Option::is_none);
        let identity = if is_dynamic { 0 } else { self.subject.unit.offset(declarator.name) };
        let address = self.memory.declare(declarator.name, identity, space);
        let address = Value::new(Kind::Pointer(element, row), address);
        Ok(if levels == 0 { Place::Memory(element, address) } else { Place::Value(address) })
    }

    /// What a variable or parameter starts from: the place of `given` for a reference, or else its value.
    pub fn argument(&mut self, declarator: &Declarator, given: Option<Node<'t>>) -> Step<'t, Place> {
        match given.filter(|_| declarator.is_reference) {
            Some(node) => self.place(node),
            None => self.evaluate(given).map(Place::Value),
        }
    }

    pub fn initialise(&mut self, node: Node<'t>, declarator: &Declarator, given: Place) -> Step<'t, Place> {
        let value = match given {
            Place::Value(value) => value,
            // Held by thread, as only some of the threads may go on to use the reference.
            Place::Memory(element, address) => return Ok(Place::Memory(element, self.spread(address))),
            Place::Variable(_) => return Ok(given),
        };
        let kind = self.kind_of(node, declarator);
        let value = kind.iter().fold(value, Value::converted);
        Ok(self.allocate(value, kind.is_some()))
    }

    /// The kind that a declaration or cast asks for, if it says.
    pub fn kind_of(&self, node: Node<'t>, declarator: &Declarator) -> Option<Kind> {
        let named = self.type_of(node.field("type"));
        match (named.class, declarator.pointers) {
            _ if !declarator.sizes.is_empty() => None,
            (Class::Unknown, _) | (Class::Structure, 0) => None,
            (class, 0) => Some(Kind::of(class)),
            (_, levels) => Some(Kind::Pointer(if levels > 1 { POINTER } else { named }, Vec::new())),
        }
    }
}
