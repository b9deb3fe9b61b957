//! Running statements. Each leaves active the threads that reach its end.

use super::{
    machine::{Machine, Step, Stop, Threads},
    value::Value,
};
use crate::syntax::Syntax;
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
            "switch_statement" => self.scoped(|this| this.switch(node))?,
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

    fn switch(&mut self, node: Node<'t>) -> Step<'t, ()> {
        let subject = self.evaluate(node.field("condition"))?;
        let cases = node.field("body").map(Syntax::parts).unwrap_or_default();
        let (mut entries, mut unmatched) = (Vec::new(), Value::integer(1.0));
        for case in &cases {
            if case.kind() != "case_statement" {
                return Err(Stop::Unknown(*case));
            }
            let label = case.field("value").map(|it| self.evaluate(Some(it))).transpose()?;
            label.iter().for_each(|it| self.contest("==", &subject, it));
            let test = label.map(|it| subject.binary("==", &it).ok_or(Stop::Unknown(*case))).transpose()?;
            unmatched =
                test.iter().fold(unmatched, |all, it| all.zip(it, it.kind.clone(), |a, b| a * (1.0 - b)));
            entries.push(test.map(|test| take(&mut self.split(&test)[1])));
        }
        let mut rest: Threads = take(&mut self.split(&unmatched)[1]);
        let outer = take(&mut self.frame.broken);
        self.active.clear();
        for (case, entering) in cases.into_iter().zip(entries) {
            self.rejoin(entering.unwrap_or_else(|| take(&mut rest)));
            for part in case.parts().into_iter().filter(|it| Some(*it) != case.field("value")) {
                self.run(Some(part))?;
            }
        }
        rest.extend(replace(&mut self.frame.broken, outer));
        self.rejoin(rest);
        Ok(())
    }

    fn repeat(&mut self, node: Node<'t>) -> Step<'t, ()> {
        self.run(node.field("initializer"))?;
        let outer = (take(&mut self.frame.broken), take(&mut self.frame.continued));
        let record = self.turns.iter().position(|it| it.0 == node).unwrap_or_else(|| {
            self.turns.push((node, 0));
            self.turns.len() - 1
        });
        let mut turn = 0;
        while !self.active.is_empty() {
            self.turns[record].1 = self.turns[record].1.max(turn);
            if let Some(condition) =
                node.field("condition").filter(|_| turn > 0 || node.kind() != "do_statement")
            {
                let test = self.evaluate(Some(condition))?;
                let [done, going] = self.split(&test);
                self.active = going;
                self.frame.broken.extend(done);
            }
            turn += 1;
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
}
