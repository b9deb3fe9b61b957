//! Statements and branches.

use super::{
    Walker,
    dependence::Dependence,
    jumps::Exit,
    value::{Guard, Kind, Value, Variable},
};
use crate::syntax::Syntax;
use tree_sitter::Node;

impl<'t> Walker<'t> {
    /// Runs a statement. Guards that it leaves behind hold for the threads that are still running. Returns
    /// whether it is cut: that is, whether it never reaches its end.
    pub(super) fn statement(&mut self, node: Node<'t>) -> bool {
        self.descend(node, |this| this.run(node))
    }

    fn run(&mut self, node: Node<'t>) -> bool {
        match node.kind() {
            "compound_statement"
            | "else_clause"
            | "attributed_statement"
            | "labeled_statement"
            | "case_statement" => {
                let variables = self.variables.len();
                let is_code = |it: &Node| {
                    Some(*it) != node.field("value")
                        && !matches!(it.kind(), "attribute_declaration" | "statement_identifier")
                };
                let is_cut = node.parts().into_iter().filter(is_code).any(|part| self.statement(part));
                if node.kind() != "case_statement" {
                    self.variables.truncate(variables);
                }
                return is_cut;
            }
            "if_statement" => return self.branch(node),
            "switch_statement" => self.switch(node),
            "for_statement" | "while_statement" | "do_statement" => self.repeat(node),
            "break_statement" | "continue_statement" => {
                self.jump(if node.kind() == "break_statement" { Exit::Break } else { Exit::Continue });
                return true;
            }
            "return_statement" => {
                if let Some(value) = node.named_child(0) {
                    let (value, control) =
                        (self.evaluate(Some(value)), self.control(self.frame.guards).either_way());
                    let earlier = self.frame.result.take().unwrap_or_else(|| value.clone());
                    self.frame.result = Some(self.merge(&value, &earlier, &control, node));
                }
                self.jump(Exit::Return);
                return true;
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
        false
    }

    /// GNU's `({ …; value; })`, in which macros declare their variables.
    pub(super) fn statement_expression(&mut self, node: Node<'t>) -> Value {
        let (variables, start, mut parts) = (self.variables.len(), self.start(), node.parts());
        let last = parts.pop_if(|it| it.kind() == "expression_statement");
        parts.into_iter().for_each(|it| _ = self.statement(it));
        if self.left_by(&Exit::ALL, start).is_some() {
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
            if self.variables[slot].value != variable.value {
                let own = self.variables[slot].value.clone();
                self.variables[slot].value = self.merge(&own, &variable.value, test, node);
            }
        }
    }

    fn branch(&mut self, node: Node<'t>) -> bool {
        let arms = [node.field("alternative"), node.field("consequence")];
        let test = match node.field("condition").map_or(Err(true), |it| self.condition(it)) {
            Ok(test) => test,
            Err(truth) => return arms[usize::from(truth)].is_some_and(|arm| self.statement(arm)),
        };
        let (before, start) = (self.variables.clone(), self.start());
        let [yes, no] = [true, false].map(|outcome| {
            self.guards.push(test.guard(outcome));
            let is_cut = arms[usize::from(outcome)].is_some_and(|arm| self.statement(arm));
            self.variables.truncate(before.len());
            (
                is_cut,
                self.guards.split_off(start.guards),
                std::mem::replace(&mut self.variables, before.clone()),
            )
        });

        let (gone, left) = if yes.0 { (yes, no) } else { (no, yes) };
        self.variables = left.2;
        if gone.0 {
            self.guards.extend(left.1);
        } else {
            self.merge_variables(&gone.2, &test.either(), node);
            self.leave_guard(self.left_by(&Exit::ALL, start));
        }
        left.0
    }

    fn switch(&mut self, node: Node<'t>) {
        let subject = self.evaluate_number(node.field("condition"));
        let (guard, variables, start) =
            (Guard::on(self.depends(&subject)), self.variables.len(), self.start());
        for case in node.field("body").map(Syntax::parts).unwrap_or_default() {
            let (before, own) = (self.variables.clone(), self.start());
            self.guards.push(guard.clone());
            let is_cut = self.statement(case);
            self.merge_variables(&before, &guard.dependence, node);
            if is_cut {
                self.guards.truncate(start.guards);
            } else {
                // Only those that have not left fall through to the next case.
                self.guards.truncate(own.guards);
                self.leave_guard(self.left_by(&Exit::ALL, own));
            }
        }
        self.variables.truncate(variables);
        self.guards.truncate(start.guards);
        self.land(Exit::Break, start, node);
        self.leave_guard(self.left_by(&Exit::ALL, start));
    }
}
