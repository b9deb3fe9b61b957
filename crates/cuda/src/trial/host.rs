//! Evaluating the parts of a launch, in host code that is not run from its start.

use super::{
    Subject,
    input::Input,
    machine::{Launch, Machine, Place, Step, Stop},
    value::{Kind, Value},
};
use crate::{
    syntax::Syntax,
    whole::{INT, UNSIGNED},
};
use tree_sitter::Node;
use warpbook::internal::Setting;

const FUEL: usize = 1_000_000;

impl<'t> Subject<'_, 't> {
    /// The value of `node` once the `settings` give this `block`, where whatever is not known is `n`.
    pub fn on_host(self, node: Node<'t>, settings: &[Setting], block: [u32; 3], n: u64) -> Option<f64> {
        let launch = Launch { n, block: [1; 3], grid: [1; 3], window: [0..1, 0..1, 0..1] };
        let mut machine = Machine::new(self, settings, &launch, Input::Coarse, FUEL);
        machine.host_block = Some(block);
        Some(machine.evaluate(Some(node)).ok().filter(|it| !it.is_structure())?.at(0).trunc())
    }
}

impl<'t> Machine<'_, 't> {
    /// `node`, in the function that launches the kernel.
    pub fn locate_on_host(&mut self, node: Node<'t>) -> Step<'t, Place> {
        let (unit, n) = (self.subject.unit, self.launch.n as f64);
        let unknown = |kind| Ok(Place::Value(Value::integer(n).converted(&kind)));
        let settings = self.settings;
        let is_apart =
            || unit.names_behind(Some(node)).iter().all(|name| settings.iter().all(|it| it.name != *name));
        self.read_nodes(node.descendant_count())?;
        let operands = ["left", "right"].map(|side| node.field(side));
        let found = match node.kind() {
            "identifier" | "type_identifier" => self.variable(node).map(Place::Value),
            "field_expression" if let Some(side) = unit.member(node) => {
                let value = side.map_or(Ok(Value::integer(1.0)), |it| self.evaluate(Some(it)));
                value.map(|it| Place::Value(it.converted(&Kind::Integer(UNSIGNED))))
            }
            "field_expression" | "subscript_expression" | "pointer_expression" => Err(Stop::Unknown(node)),
            "call_expression" if self.calls_source(node) && is_apart() => Err(Stop::Unknown(node)),
            // A product of sizes would overflow, and a difference come to nothing.
            "binary_expression"
                if operands.iter().flatten().all(|it| unit.constant(*it).is_none()) && is_apart() =>
            {
                let [left, right] = [self.evaluate(operands[0])?, self.evaluate(operands[1])?];
                return unknown(left.kind.wider(&right.kind));
            }
            _ => self.locate(node),
        };
        match found {
            Err(Stop::Unknown(_)) if is_apart() => unknown(Kind::Integer(INT)),
            found => found,
        }
    }

    fn calls_source(&self, call: Node<'t>) -> bool {
        let unit = self.subject.unit;
        call.field("function").is_some_and(|it| unit.functions.contains_key(unit.callee(it).0))
    }

    fn variable(&mut self, name: Node<'t>) -> Step<'t> {
        let unit = self.subject.unit;
        let definition = unit.definition(name, None);
        // The same variable may have held another number before it was given the block's.
        let origin = unit.constant(name).and_then(|it| it.origin);
        let origin =
            origin.filter(|it| self.settings.iter().any(|own| own.name == it.name && own.place == it.place));
        let value = match origin.and_then(|it| self.tuned(&it.name)) {
            Some(side) => side,
            None if let Some(found) = definition.as_ref().filter(|it| it.declarator.has_value()) => {
                self.initial_value(&found.declarator)?
            }
            None => Value::integer(self.launch.n as f64),
        };
        let kind = definition.and_then(|it| self.kind_of(it.declaration, &it.declarator));
        Ok(kind.iter().fold(value, Value::converted))
    }
}
