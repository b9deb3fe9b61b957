//! `break`, `continue` and `return`: what the variables held there still counts where they land.

use super::{
    MAX_STEPS, Walker,
    dependence::Dependence,
    value::{Guard, Variable},
};
use tree_sitter::Node;

const MAX_COPIES: usize = 1 << 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Exit {
    Break,
    Continue,
    Return,
}

impl Exit {
    pub const ALL: [Self; 3] = [Self::Break, Self::Continue, Self::Return];
}

pub struct Jump<'t> {
    exit: Exit,
    variables: Vec<Variable<'t>>,
    /// What each guard around it depends on.
    guards: Vec<Dependence>,
}

/// How many jumps and guards there were at the start of a statement or a call.
#[derive(Clone, Copy)]
pub struct Start {
    jumps: usize,
    pub guards: usize,
}

impl Jump<'_> {
    fn control(&self, start: Start) -> Dependence {
        self.guards.iter().skip(start.guards).fold(Dependence::default(), Dependence::join).either_way()
    }
}

impl<'t> Walker<'t> {
    pub(super) fn start(&self) -> Start {
        Start { jumps: self.jumps.len(), guards: self.guards.len() }
    }

    pub(super) fn jump(&mut self, exit: Exit) {
        let surviving = if exit == Exit::Return { self.frame.variables } else { self.variables.len() };
        // Thousands of jumps, each under the guards that the earlier ones left, would fill the memory.
        if self.jumps.len() * (surviving + self.guards.len()) > MAX_COPIES {
            self.steps = MAX_STEPS;
        }
        let guards = self.guards.iter().map(|it| it.dependence.clone()).collect();
        self.jumps.push(Jump { exit, variables: self.variables[..surviving].into(), guards });
    }

    /// What it depends on whether a thread has left by one of these `exits` since the `start`, if any can have.
    pub(super) fn left_by(&self, exits: &[Exit], start: Start) -> Option<Dependence> {
        let jumps = self.jumps[start.jumps..].iter().filter(|it| exits.contains(&it.exit));
        jumps.map(|it| it.control(start)).reduce(|all, it| all.join(&it))
    }

    /// Leaves behind that some threads went no further, for a reason that has this `dependence`.
    pub(super) fn leave_guard(&mut self, dependence: Option<Dependence>) {
        self.guards.extend(dependence.map(Guard::on));
    }

    /// Lets each variable be what it was at any such `exit` since the `start`.
    pub(super) fn land(&mut self, exit: Exit, start: Start, node: Node) {
        for mut jump in Vec::from_iter(self.jumps.extract_if(start.jumps.., |it| it.exit == exit)) {
            jump.variables.truncate(self.variables.len());
            self.merge_variables(&jump.variables, &jump.control(start), node);
        }
    }
}
