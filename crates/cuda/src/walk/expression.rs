//! Evaluating expressions.

use super::{
    Walker,
    dependence::{LOCAL, SIDE, any},
    value::{Group, Test, Value},
};
use crate::{
    poly::{Atom, Poly},
    preprocess::{Origin, integer},
    syntax::Syntax,
    types::Class,
};
use tree_sitter::Node;

impl<'t> Walker<'t> {
    pub(super) fn evaluate(&mut self, node: Option<Node<'t>>) -> Value {
        node.map(|node| self.descend(node, |this| this.expression(node))).unwrap_or_default()
    }

    pub(super) fn evaluate_number(&mut self, node: Option<Node<'t>>) -> Poly {
        let value = self.evaluate(node);
        node.map(|node| self.number(&value, node)).unwrap_or_default()
    }

    /// A value made from all of `nodes`.
    pub(super) fn blend(&mut self, nodes: &[Node<'t>]) -> Value {
        let parts: Vec<_> = nodes.iter().map(|&node| self.evaluate_number(Some(node))).collect();
        Value::Number(self.opaque(&Vec::from_iter(&parts), 0))
    }

    /// The block's side, if `name` is taken to set it.
    pub(super) fn tuned(&mut self, name: &str) -> Option<Value> {
        if !self.named.iter().any(|known| known == name) {
            self.named.push(name.into());
        }
        self.coordinate(Group::BlockDim, self.tuned.iter().find(|it| it.0 == name)?.1).map(Value::Number)
    }

    fn expression(&mut self, node: Node<'t>) -> Value {
        let unit = self.unit;
        match node.kind() {
            "number_literal" => {
                let origin = unit
                    .source
                    .origin(node.end_byte() - unit.text(node).trim_start_matches(['-', '+']).len());
                match (origin.and_then(|it| self.tuned(&it.name)), integer(unit.text(node))) {
                    (Some(side), _) => side,
                    (None, Some(value)) => Value::Number((value as f64).into()),
                    // It stays data, but a sum that starts from it is known to start from nothing.
                    (None, None)
                        if unit.text(node).trim_end_matches(['f', 'F', 'l', 'L']).parse() == Ok(0.0) =>
                    {
                        Value::Number(self.fresh_quotient(&0.0.into(), &1.0.into(), true))
                    }
                    (None, None) => self.blend(&[]),
                }
            }
            "true" => Value::Number(1.0.into()),
            "false" | "null" => Value::default(),
            "char_literal"
            | "string_literal"
            | "concatenated_string"
            | "raw_string_literal"
            | "user_defined_literal"
            | "alignof_expression"
            | "offsetof_expression" => self.blend(&[]),
            "identifier"
            | "type_identifier"
            | "qualified_identifier"
            | "subscript_expression"
            | "field_expression" => {
                let place = self.place(node);
                self.read(&place, node)
            }
            "pointer_expression" if node.operator() == "*" => {
                let place = self.place(node);
                self.read(&place, node)
            }
            "pointer_expression" => {
                node.field("argument").map(|it| self.place(it).address()).unwrap_or_default()
            }
            "parenthesized_expression"
            | "condition_clause"
            | "subscript_argument_list"
            | "type_descriptor"
            | "comma_expression" => {
                node.parts().into_iter().fold(Value::default(), |_, part| match part.kind() {
                    "init_statement" | "declaration" => {
                        self.fail(part, "declares a variable in a condition");
                        Value::default()
                    }
                    _ => self.evaluate(Some(part)),
                })
            }
            "initializer_list" | "argument_list" => match node.parts()[..] {
                [only] => self.evaluate(Some(only)),
                ref parts => self.blend(parts),
            },
            "initializer_pair" | "compound_literal_expression" => self.evaluate(node.field("value")),
            "binary_expression" => self.binary_expression(node),
            "unary_expression" => {
                let value = self.evaluate(node.field("argument"));
                match node.operator() {
                    "!" => self.not(&value, node),
                    "+" => value,
                    "-" => self.binary("-", &Value::default(), &value, node),
                    _ => self.binary("-", &Value::Number((-1.0).into()), &value, node),
                }
            }
            "assignment_expression" | "update_expression" => self.assignment(node),
            "conditional_expression" => self.choose(node),
            "cast_expression" => {
                let value = self.evaluate(node.field("value"));
                self.cast(value, node.field("type"), node)
            }
            "sizeof_expression" => {
                let named = node.field("type").or(node.field("value").and_then(|it| it.named_child(0)));
                let found = unit.whole_type(named, &self.frame.types);
                let is_array = named.is_some_and(|it| unit.text(it).ends_with(']'));
                if found.class == Class::Unknown || is_array {
                    self.blend(&[])
                } else {
                    Value::Number(f64::from(found.bytes).into())
                }
            }
            "compound_statement" => self.statement_expression(node),
            "call_expression" => self.call(node),
            "gnu_asm_expression" => self.assembly(node),
            kind => {
                let what = kind.trim_end_matches("_expression").replace('_', " ");
                self.fail(
                    node,
                    &format!("has `{}`, and a {what} expression cannot be analysed", unit.quote(node)),
                );
                Value::default()
            }
        }
    }

    fn binary_expression(&mut self, node: Node<'t>) -> Value {
        let (operator, sides) = (node.operator(), [node.field("left"), node.field("right")]);
        let left = self.evaluate(sides[0]);
        if let "&&" | "||" = operator {
            let is_and = operator == "&&";
            let right = match self.test(&left, node) {
                Ok(test) => self.evaluate_if(&test, is_and, sides[1], node),
                Err(truth) if truth != is_and => return Value::Number(f64::from(truth).into()),
                Err(_) => self.evaluate(sides[1]),
            };
            return self.logical(is_and, &left, &right, node);
        }
        let right = self.evaluate(sides[1]);
        for (block, tile, written) in [(&left, &right, sides[1]), (&right, &left, sides[0])] {
            if let Some(axis) =
                (0..3).find(|&axis| operator == "*" && *block == Value::Number(Atom::Block(axis).into()))
            {
                let tile = self.number(tile, node);
                self.suspect_tile(axis, &tile, written);
            }
        }
        self.binary(operator, &left, &right, node)
    }

    /// Remembers that `tile`, written as `node`, stands where the block's side usually does.
    pub(super) fn suspect_tile(&mut self, axis: usize, tile: &Poly, node: Option<Node<'t>>) {
        if self.tiles[axis].is_some() {
            return;
        }
        let origin = node.and_then(|node| self.origin(node));
        if tile.constant().is_some() || origin.is_some() {
            self.tiles[axis] = Some((tile.clone(), origin));
        }
    }

    /// The macro, constant or template parameter that `node` is.
    fn origin(&self, node: Node<'t>) -> Option<Origin> {
        let name = self.unit.text(node).trim_matches(['(', ')', ' ', '\t']);
        let kernel = self.unit.function_around(node).filter(|_| self.calls.is_empty());
        let parameters = kernel.map(|it| self.unit.template_parameters(it)).unwrap_or_default();
        if parameters.iter().any(|it| self.unit.declarator(it.field("declarator")).name == name) {
            return Some(Origin { name: name.into(), place: Some("in the template's arguments".into()) });
        }
        if self.slot(name).is_some() {
            return None;
        }
        // A name that nothing declares is for the command line to define.
        let is_undeclared = node.kind() == "identifier" && !self.unit.globals.contains_key(name);
        if is_undeclared {
            Some(Origin { name: name.into(), place: None })
        } else {
            self.unit.constant(node)?.origin
        }
    }

    fn assignment(&mut self, node: Node<'t>) -> Value {
        let is_update = node.kind() == "update_expression";
        let Some(target) = node.target() else { return Value::default() };
        let operator =
            if is_update { &node.operator()[..1] } else { node.operator().strip_suffix('=').unwrap_or("?") };
        let right = if is_update { Value::Number(1.0.into()) } else { self.evaluate(node.field("right")) };
        let place = self.place(target);
        if operator.is_empty() {
            self.write(&place, &right, target);
            return right;
        }
        let old = self.read(&place, target);
        if let ("+", Value::Number(start), Value::Number(step), Some(_)) =
            (operator, &old, &right, node.parent().filter(|it| it.kind() == "for_statement"))
        {
            let axis = (0..3).find(|&axis| self.stride(start, axis) == Some(1.0.into()));
            if let Some(axis) = axis.filter(|_| self.depends(start).bits & LOCAL != 0 && !is_update) {
                self.suspect_tile(axis, step, node.field("right"));
            }
        }
        let new = self.binary(operator, &old, &right, node);
        self.write(&place, &new, target);
        if is_update && target.start_byte() == node.start_byte() { old } else { new }
    }

    /// The condition of an `if`, a `?:` or an assertion.
    pub(super) fn condition(&mut self, node: Node<'t>) -> Result<std::rc::Rc<Test>, bool> {
        let value = self.evaluate(Some(node));
        let test = self.test(&value, node)?;
        let bits = test.either().bits;
        if bits != 0
            && bits & !any(SIDE) == 0
            && !test.either().sources.iter().any(|it| it.has(|atom| matches!(atom, Atom::Turn(_))))
        {
            self.object(node, "has a special case for some sizes of block");
        }
        Ok(test)
    }

    /// An operand of `node` that only those threads evaluate for which `test` has this `outcome`.
    fn evaluate_if(
        &mut self,
        test: &Test,
        outcome: bool,
        operand: Option<Node<'t>>,
        node: Node<'t>,
    ) -> Value {
        let (before, guards) = (self.variables.clone(), self.guards.len());
        self.guards.push(test.guard(outcome));
        let value = self.evaluate(operand);
        self.guards.truncate(guards);
        self.merge_variables(&before, &test.either(), node);
        value
    }

    fn choose(&mut self, node: Node<'t>) -> Value {
        let arms = [node.field("alternative"), node.field("consequence")];
        let test = match node.field("condition").map_or(Err(true), |it| self.condition(it)) {
            Ok(test) => test,
            Err(truth) => return self.evaluate(arms[usize::from(truth)]),
        };
        let [no, yes] =
            [false, true].map(|outcome| self.evaluate_if(&test, outcome, arms[usize::from(outcome)], node));
        self.merge(&yes, &no, &test.either(), node)
    }
}
