//! Statements and branches.

use super::{
    Walker,
    dependence::Dependence,
    value::{Guard, Kind, Value, Variable},
};
use crate::syntax::Syntax;
use tree_sitter::Node;

/// How a statement can end.
#[derive(Clone, Default)]
pub struct Flow {
    /// Whether it never reaches its end.
    pub is_cut: bool,
    /// Whether it can return, or leave or restart a loop.
    pub returns: bool,
    pub breaks: bool,
    /// Whether it can end a loop early.
    pub stops: bool,
}

impl Flow {
    fn or(&self, other: &Self) -> Self {
        Self {
            is_cut: self.is_cut && other.is_cut,
            returns: self.returns || other.returns,
            breaks: self.breaks || other.breaks,
            stops: self.stops || other.stops,
        }
    }
}

impl<'t> Walker<'t> {
    /// Runs a statement. Guards that it leaves behind hold for the threads that are still running.
    pub(super) fn statement(&mut self, node: Node<'t>) -> Flow {
        self.descend(node, |this| this.run(node))
    }

    fn run(&mut self, node: Node<'t>) -> Flow {
        match node.kind() {
            "compound_statement"
            | "else_clause"
            | "attributed_statement"
            | "labeled_statement"
            | "case_statement" => {
                let (variables, mut flow) = (self.variables.len(), Flow::default());
                let is_code = |it: &Node| {
                    Some(*it) != node.field("value")
                        && !matches!(it.kind(), "attribute_declaration" | "statement_identifier")
                };
                for part in node.parts().into_iter().filter(is_code) {
                    let next = self.statement(part);
                    flow = Flow { is_cut: next.is_cut, ..flow.or(&next) };
                    if flow.is_cut {
                        break;
                    }
                }
                if node.kind() != "case_statement" {
                    self.variables.truncate(variables);
                }
                return flow;
            }
            "if_statement" => return self.branch(node),
            "switch_statement" => return self.switch(node),
            "for_statement" | "while_statement" | "do_statement" => return self.repeat(node),
            "break_statement" | "continue_statement" => {
                return Flow {
                    is_cut: true,
                    breaks: true,
                    returns: false,
                    stops: node.kind() == "break_statement",
                };
            }
            "return_statement" => {
                if let Some(value) = node.named_child(0) {
                    let (value, control) = (self.evaluate(Some(value)), self.control(self.frame.guards));
                    let earlier = self.frame.result.take().unwrap_or_else(|| value.clone());
                    self.frame.result = Some(self.merge(&value, &earlier, &control, node));
                }
                return Flow { is_cut: true, returns: true, ..Flow::default() };
            }
            "declaration" => self.declaration(node),
            "expression_statement" if let Some((name, value)) = self.unit.misread_declaration(node) => {
                let value = self.evaluate(value);
                self.bind(name, value, Kind::Scalar);
            }
            "expression_statement" => drop(self.evaluate(node.named_child(0))),
            "type_definition" | "alias_declaration" => {
                let name = self.unit.declarator(node.field("declarator").or(node.field("name"))).name;
                self.frame.types.push((name, self.unit.type_of(node.field("type"), &self.frame.types)));
            }
            "using_declaration"
            | "static_assert_declaration"
            | "namespace_alias_definition"
            | "struct_specifier"
            | "enum_specifier"
            | "union_specifier" => {}
            "goto_statement" => self.fail(node, "has a goto, which cannot be followed"),
            _ => self.fail(node, &format!("has `{}`, which cannot be analysed", self.unit.quote(node))),
        }
        Flow::default()
    }

    /// GNU's `({ …; value; })`, in which macros declare their variables.
    pub(super) fn statement_expression(&mut self, node: Node<'t>) -> Value {
        let (variables, mut parts) = (self.variables.len(), node.parts());
        let last = parts.pop_if(|it| it.kind() == "expression_statement");
        if parts.into_iter().map(|it| self.statement(it)).any(|flow| flow.returns || flow.breaks) {
            self.fail(node, "jumps out of an expression, which cannot be followed");
        }
        let value = self.evaluate(last.and_then(|it| it.named_child(0)));
        self.variables.truncate(variables);
        value
    }

    /// Each variable becomes either what it is or what it is in `other`.
    pub(super) fn merge_variables(&mut self, other: &[Variable<'t>], test: &Dependence, node: Node) {
        self.variables.truncate(other.len());
        for (slot, variable) in other.iter().enumerate() {
            let own = self.variables[slot].value.clone();
            self.variables[slot].value = self.merge(&own, &variable.value, test, node);
        }
    }

    fn branch(&mut self, node: Node<'t>) -> Flow {
        let arms = [node.field("alternative"), node.field("consequence")];
        let test = match node.field("condition").map_or(Err(true), |it| self.condition(it)) {
            Ok(test) => test,
            Err(truth) => return arms[usize::from(truth)].map(|arm| self.statement(arm)).unwrap_or_default(),
        };
        let (before, guards) = (self.variables.clone(), self.guards.len());
        let [yes, no] = [true, false].map(|outcome| {
            self.guards.push(test.guard(outcome));
            let flow = arms[usize::from(outcome)].map(|arm| self.statement(arm)).unwrap_or_default();
            self.variables.truncate(before.len());
            (flow, self.guards.split_off(guards), std::mem::replace(&mut self.variables, before.clone()))
        });

        let flow = yes.0.or(&no.0);
        let (gone, left) = if yes.0.is_cut { (yes, no) } else { (no, yes) };
        self.variables = left.2;
        if !gone.0.is_cut || gone.0.breaks || !self.calls.is_empty() {
            self.merge_variables(&gone.2, &test.either(), node);
        }
        if gone.0.is_cut {
            self.guards.extend(left.1);
        } else if flow.returns || flow.breaks {
            self.leave_guard(gone.1.iter().chain(&left.1));
        }
        flow
    }

    /// Leaves behind that some threads went no further, for a reason that depends on `guards`.
    pub(super) fn leave_guard<'g>(&mut self, guards: impl Iterator<Item = &'g Guard>) {
        let dependence = guards.fold(Dependence::default(), |all, guard| all.join(&guard.dependence));
        self.guards.push(Guard { facts: Vec::new(), dependence, spans_block: false });
    }

    fn switch(&mut self, node: Node<'t>) -> Flow {
        let subject = self.evaluate_number(node.field("condition"));
        let guard = Guard { facts: Vec::new(), dependence: self.depends(&subject), spans_block: false };
        let (variables, guards, mut exits) = (self.variables.len(), self.guards.len(), Vec::new());
        for case in node.field("body").map(Syntax::parts).unwrap_or_default() {
            let before = self.variables.clone();
            self.guards.push(guard.clone());
            let returns = self.statement(case).returns;
            let (dependence, inner) = (self.control(guards), self.guards.split_off(guards));
            exits.extend(inner.into_iter().filter(|_| returns));
            self.merge_variables(&before, &dependence, node);
        }
        self.variables.truncate(variables);
        self.leave_guard(exits.iter());
        Flow { returns: !exits.is_empty(), ..Flow::default() }
    }
}
