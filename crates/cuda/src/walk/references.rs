//! The references that a walk met, as a compiler would leave them.

use super::{Walker, memory::Reference};
use crate::poly::{Atom, Poly, Term};
use warpbook::internal::Access;

/// The terms of an offset but for a constant, and a constant times one scalar, as a stencil adds.
fn far_terms(offset: &Poly) -> impl Iterator<Item = (&Term, f64)> {
    offset.terms().filter(|(term, _)| !matches!(term[..], [] | [(Atom::Symbol(_), 1)]))
}

impl Walker<'_> {
    /// How far a reference moves in one turn of its innermost loop, if that is regular.
    fn step(&self, reference: &Reference) -> Option<Poly> {
        let Some(&inner) = reference.nest.last() else { return Some(Poly::default()) };
        let offset = &reference.pointer.offset;
        let is_made_inside =
            |atom| matches!(atom, Atom::Opaque(id) if self.opaques[id].loops >= reference.nest.len());
        (!offset.has(is_made_inside)).then(|| offset.coefficient(Atom::Turn(inner)))
    }

    fn access(&self, at: usize) -> Access {
        let all = &self.record.references;
        let (this, array) = (&all[at], &self.arrays[all[at].pointer.array]);
        let beside =
            |other: &&Reference| other.pointer.array == this.pointer.array && other.nest == this.nest;
        let is_same = |other: &Reference| beside(&other) && other.pointer.offset == this.pointer.offset;
        let step = self.step(this);

        // A value stays in a register across a loop unless a store might alias it. Without
        // `__restrict__`, each store must still go to memory.
        let is_invariant =
            !this.nest.is_empty() && !this.is_atomic && step.as_ref().is_some_and(Poly::is_zero);
        let is_global = |other: &Reference| !self.is_shared(other);
        let may_alias = |other: &Reference| {
            let is_apart = other.pointer.array != this.pointer.array
                && (array.is_restrict || is_global(this) != is_global(other));
            other.stores && other.nest.starts_with(&this.nest) && !is_same(other) && !is_apart
        };
        let is_hoisted = is_invariant && !all.iter().any(may_alias);
        let runs = |happens: bool, is_hoisted: bool| {
            self.formula(&this.runs[usize::from(is_hoisted)]).filter(|_| happens).unwrap_or_default()
        };
        let is_known =
            is_global(this) && all[..at].iter().any(|other| is_same(other) && other.runs[0] == this.runs[0]);

        let is_near =
            |other: &Reference| far_terms(&other.pointer.offset).eq(far_terms(&this.pointer.offset));
        Access {
            array: array.name.clone(),
            line: self.unit.position(this.node).1,
            is_shared: !is_global(this),
            is_atomic: this.is_atomic,
            bytes: this.pointer.bytes,
            depth: this.nest.len() as u32,
            strides: [0, 1, 2].map(|axis| self.formula(&self.stride(&this.pointer.offset, axis)?)),
            step: step.and_then(|step| self.formula(&step)),
            loads: runs(this.loads && !is_known, is_hoisted),
            stores: runs(this.stores, is_hoisted && array.is_restrict),
            is_neighbour: all[..at]
                .iter()
                .filter(beside)
                .any(|other| other.runs[0] == this.runs[0] && is_near(other)),
        }
    }

    pub(super) fn accesses(&self) -> Vec<Access> {
        (0..self.record.references.len()).map(|at| self.access(at)).collect()
    }
}
