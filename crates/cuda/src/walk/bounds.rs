//! The limits that a kernel's attributes put on its block.

use super::Walker;
use crate::{
    attributes::{Attribute, Demand},
    poly::{Atom, Poly},
};
use tree_sitter::Node;
use warpbook::internal::Limit;

impl<'t> Walker<'t> {
    /// Heeds each attribute of `kernel`, and returns the most threads that they allow, if that is a number.
    pub(super) fn launch_bound(&mut self, kernel: Node<'t>) -> Option<u32> {
        let bounds = self.unit.attributes_of(kernel).filter_map(|it| self.most_threads(it)?.constant());
        bounds.map(|it| it as u32).filter(|it| *it > 0).min()
    }

    fn most_threads(&mut self, attribute: &Attribute<'t>) -> Option<Poly> {
        let Attribute { node, name, .. } = *attribute;
        let mut argument = |at: usize| {
            let value = self.evaluate_number(attribute.arguments.get(at).copied());
            if value.has(|atom| !matches!(atom, Atom::Side(_))) {
                self.object(node, &format!("has {} in {name}, whose value is not known", self.spell(&value)));
            }
            value
        };
        match attribute.demand {
            Demand::Most => Some(argument(0)),
            Demand::Range => {
                let (fewest, most) = (argument(0), argument(1));
                let threads = &(&self.sides[0] * &self.sides[1]) * &self.sides[2];
                if let Some(shortfall) = self.formula(&(&fewest - &threads)) {
                    let (place, fewest) = (self.unit.place(node), self.spell(&fewest));
                    self.require(
                        Limit::AtMost(shortfall, 0.0),
                        format!("{place} needs at least {fewest} threads"),
                    );
                }
                Some(most)
            }
            Demand::Shape => {
                self.fail(node, &format!("has {name}, which sets the shape of the launch itself"));
                None
            }
        }
    }
}
