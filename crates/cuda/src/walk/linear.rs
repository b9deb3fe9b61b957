//! Kernels that number their blocks or threads in one sequence, as `blockIdx.y * gridDim.x + blockIdx.x` does.
//!
//! Such a kernel is walked again, with the atoms along x standing for the number in that sequence and for its
//! length. `blockIdx.x` is then the number less what y adds, so y cancels wherever the kernel only adds it back.
//! If it cancels everywhere, the kernel is one of a single dimension.

use super::{Walker, value::Group};
use crate::poly::{Atom, Poly};
use tree_sitter::Node;

/// The last axis that is numbered on from x, in the grid and in the block.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Linear {
    pub grid: usize,
    pub block: usize,
}

impl Linear {
    /// Both sequences, then each alone.
    pub fn choices(self) -> Vec<Self> {
        let mut all = vec![self, Self { grid: 0, ..self }, Self { block: 0, ..self }];
        all.retain(|it| *it != Self::default());
        all.dedup();
        all
    }

    /// Whether `atom` should have cancelled.
    fn hides(self, atom: Atom) -> bool {
        match atom {
            Atom::Block(axis) | Atom::Blocks(axis) => (1..=self.grid).contains(&axis),
            Atom::Thread(axis) | Atom::Side(axis) => (1..=self.block).contains(&axis),
            _ => false,
        }
    }
}

impl Walker<'_> {
    /// A member of `threadIdx` or its kin.
    pub(super) fn coordinate(&self, group: Group, axis: usize) -> Option<Poly> {
        let is_grid = match group {
            Group::BlockIdx | Group::GridDim => true,
            Group::ThreadIdx | Group::BlockDim => false,
            _ => return None,
        };
        let along = |axis: usize| match is_grid {
            true => [Atom::Block(axis).into(), Atom::Blocks(axis).into()],
            false => [Atom::Thread(axis).into(), self.sides[axis].clone()],
        };
        let [mut index, mut length]: [Poly; 2] = along(axis);
        let last = if is_grid { self.linear.grid } else { self.linear.block };
        for [outer, count] in (1..=last).rev().filter(|_| axis == 0).map(along) {
            length = length.divided(&count)?;
            index = &index - &(&outer * &length);
        }
        Some(if matches!(group, Group::BlockIdx | Group::ThreadIdx) { index } else { length })
    }

    /// Remembers if `product` steps over whole rows of the grid or the block.
    pub(super) fn suspect_linear(&mut self, product: &Poly) {
        let last = |index: fn(usize) -> Atom, row: Atom| {
            let rows = product.coefficient(row);
            (1..3).rfind(|&axis| rows.has(|atom| atom == index(axis))).unwrap_or(0)
        };
        let seen = &mut self.seems_linear;
        seen.grid = seen.grid.max(last(Atom::Block, Atom::Blocks(0)));
        // Sides that one name sets cannot become one long side and a 1.
        if self.sides.iter().enumerate().all(|(axis, side)| side.has(|atom| atom == Atom::Side(axis))) {
            seen.block = seen.block.max(last(Atom::Thread, Atom::Side(0)));
        }
    }

    /// Ends a walk that takes the kernel to be linear, if `value` shows that the shape matters after all.
    /// Anything but a sum or a product must call it.
    pub(super) fn require_linear(&self, value: &Poly) {
        if value.has(|atom| self.linear.hides(atom)) {
            self.sees_shape.set(true);
        }
    }

    /// Fails such a walk if the shape mattered, and otherwise says that it does not.
    pub(super) fn conclude_linear(&mut self, kernel: Node) {
        // A tile is followed one subscript at a time.
        self.record
            .references
            .iter()
            .flat_map(|it| &it.pointer.indices)
            .for_each(|it| self.require_linear(it));
        if self.sees_shape.get() {
            self.fail(kernel, "begins a kernel that tells its axes apart");
        }
        for (last, parts) in [(self.linear.grid, "blocks"), (self.linear.block, "threads")] {
            let axes = match last {
                0 => continue,
                1 => "x and y",
                _ => "x, y and z",
            };
            self.note(format!(
                "it numbers the {parts} along {axes} in one sequence, so only their count matters"
            ));
        }
    }
}
