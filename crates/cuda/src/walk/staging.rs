//! Shared memory as a cache: a read is traced back to the global element behind it, which must not depend
//! on the block.

use super::{
    Walker,
    dependence::*,
    memory::Reference,
    value::{Fact, Pointer},
};
use crate::poly::{Atom, Poly};
use tree_sitter::Node;
use warpbook::internal::Limit;

/// A store into the cache.
#[derive(Clone)]
pub struct Staged {
    pub indices: Vec<Poly>,
    /// The largest that each of those gets.
    pub reach: Vec<Option<Poly>>,
    pub value: Dependence,
    /// What reaching it depends on.
    pub control: Bits,
    /// The global array and offset that its statement loads.
    pub origin: Option<(usize, Poly)>,
}

impl Staged {
    /// Whether only some threads do it, as for a halo.
    pub fn is_partial(&self) -> bool {
        self.control & (any(THREAD) | LEADER) != 0
    }

    /// What `value` was in the thread that stored the element at `read`.
    fn moved(&self, value: &Poly, read: &[Poly]) -> Option<Poly> {
        let shifts = shifts(&self.indices, read)?;
        value.substitute(|atom| {
            if let Atom::Thread(axis) = atom { Some(&shifts[axis] + &atom.into()) } else { None }
        })
    }
}

pub fn is_thread(atom: Atom) -> bool {
    matches!(atom, Atom::Thread(_))
}

/// A row and a column from `row * width + column`.
fn split(index: &Poly, width: &Poly) -> Option<Vec<Poly>> {
    let row = index.divided(width)?.integral_part();
    Some(vec![row.clone(), index - &(&row * width)])
}

/// How far the thread that stored at `stored` is from the one that now reads at `read`.
fn shifts(stored: &[Poly], read: &[Poly]) -> Option<[Poly; 3]> {
    let (mut stored, mut read) = (stored.to_vec(), read.to_vec());
    if let ([flat], [wanted]) = (&stored[..], &read[..])
        && let width = flat.coefficient(Atom::Thread(1))
        && !width.is_zero()
        && !flat.coefficient(Atom::Thread(0)).is_zero()
    {
        (stored, read) = (split(flat, &width)?, split(wanted, &width)?);
    }
    let mut shifts: [Poly; 3] = Default::default();
    for (stored, read) in stored.iter().zip(&read).filter(|(stored, read)| stored != read) {
        let axis = (0..3).find(|&axis| stored.coefficient(Atom::Thread(axis)) == 1.0.into())?;
        shifts[axis] = read - stored;
    }
    (stored.len() == read.len()).then_some(shifts)
}

/// The stores that a read through `pointer` may find, other than those of a tile's edge.
fn behind<'s>(staged: &'s [Staged], is_dynamic: bool, pointer: &Pointer) -> Vec<&'s Staged> {
    let has_tile = staged.iter().any(|it| it.indices.iter().any(|index| index.has(is_thread)));
    let is_edge =
        |it: &Staged| has_tile && it.is_partial() && !it.indices.iter().any(|index| index.has(is_thread));
    // Arrays carved out of one allocation are told apart by where they start.
    let start = |indices: &[Poly]| {
        indices.first().map(|it| {
            it.only(|term, _| !term.is_empty() && term.iter().all(|it| matches!(it.0, Atom::Side(_))))
        })
    };
    let is_carved = is_dynamic
        && staged.iter().any(|it| !it.is_partial() && start(&it.indices) == start(&pointer.indices));
    staged
        .iter()
        .filter(|it| !is_edge(it) && (!is_carved || start(&it.indices) == start(&pointer.indices)))
        .collect()
}

impl Walker<'_> {
    /// The global element loaded by the assignment to `target`, which is the latest reference.
    pub(super) fn loaded_by(&self, target: Node) -> Option<(usize, Poly)> {
        let assignment = target.parent()?.byte_range();
        let is_within = |it: &&Reference| it.node != target && assignment.contains(&it.node.start_byte());
        let load = self.record.references.iter().rev().nth(1).filter(is_within)?;
        Some((load.pointer.array, load.pointer.offset.clone()))
    }

    /// The `indices` of a tile's edge, as those of the thread that stores it: where `threadIdx.x == 0`, column 0
    /// is column `threadIdx.x`.
    pub(super) fn pinned(&self, indices: &[Poly]) -> Vec<Poly> {
        let is_unused =
            |atom: Atom| is_thread(atom) && !indices.iter().any(|index| index.has(|it| it == atom));
        let pin = self.facts().find_map(|fact| match fact {
            Fact::Zero(gap) => {
                Some(gap.scaled(1.0 / gap.coefficient(gap.atoms().find(|it| is_unused(*it))?).constant()?))
            }
            Fact::Negative(_) => None,
        });
        match (indices, pin) {
            ([row, column], Some(pin)) if row.has(is_thread) != column.has(is_thread) => {
                [row, column].map(|it| if it.has(is_thread) { it.clone() } else { it + &pin }).into()
            }
            _ => indices.into(),
        }
    }

    /// Whether a halo fails to continue its tile: it is of other elements, or lies at a fixed distance.
    fn has_seams(&self, staged: &[Staged], read: &[Poly]) -> bool {
        let element = |it: &Staged| {
            self.unrounded(&it.moved(&it.origin.as_ref()?.1, read)?).filter(|it| !it.has_opaque())
        };
        let is_ahead = |(halo, tile): (&Poly, &Poly)| {
            tile.has(is_thread) && (halo - tile).without(is_thread).constant().is_some_and(|it| it > 0.0)
        };
        let is_apart = |(at, halo): (usize, &Staged)| {
            let array = halo.origin.as_ref().filter(|_| halo.is_partial())?.0;
            let is_tile =
                |it: &&Staged| !it.is_partial() && it.origin.as_ref().is_some_and(|it| it.0 == array);
            let tile = staged[..at].iter().rev().chain(&staged[at..]).find(is_tile)?;
            let is_fixed =
                halo.control & any(SIDE) == 0 && halo.indices.iter().zip(&tile.indices).any(is_ahead);
            Some(is_fixed || element(halo)? != element(tile)?)
        };
        staged.iter().enumerate().any(|halo| is_apart(halo) == Some(true))
    }

    /// What a read at `indices` depends on, if it finds what `staged` stored.
    fn trace(&self, staged: &Staged, indices: &[Poly]) -> Dependence {
        let of_index = || indices.iter().fold(Dependence::default(), |all, it| all.join(&self.depends(it)));
        if !staged.indices.iter().any(|index| index.has(is_thread)) {
            // One thread's value, handed to all.
            let is_own = staged.value.bits & VARYING != 0;
            return staged.value.clone().join(&of_index()).join(&Dependence::of(if is_own {
                THREAD
            } else {
                0
            }));
        }
        // Unless only some threads store, the block's size decides which elements are there.
        let unpaired = if staged.is_partial() { 0 } else { staged.value.bits & any(THREAD) };
        staged.value.sources.iter().fold(Dependence::of(staged.value.other | unpaired), |all, source| {
            all.join(&staged.moved(source, indices).map_or(Dependence::of(THREAD), |it| self.depends(&it)))
        })
    }

    /// Keeps a read within the tile that the block fills, as where it takes `blockDim.x` rows of `blockDim.y`.
    pub(super) fn require_filled(
        &mut self,
        staged: &[Staged],
        is_dynamic: bool,
        pointer: &Pointer,
        node: Node,
    ) {
        let stores = behind(staged, is_dynamic, pointer);
        let is_only = |tile: &&&Staged| {
            tile.indices.len() == pointer.indices.len() && stores.iter().all(|it| it.reach == tile.reach)
        };
        let Some(tile) = stores.first().filter(is_only) else { return };
        for (filled, read) in tile.reach.iter().zip(&pointer.indices) {
            let excess = filled.as_ref().and_then(|filled| Some(&self.largest(read)? - filled));
            let by_sides =
                |it: &Poly| it.constant().is_none() && it.atoms().all(|it| matches!(it, Atom::Side(_)));
            if let Some(excess) = excess.filter(by_sides).and_then(|it| self.formula(&it)) {
                let (place, name) = (self.unit.place(node), &self.arrays[pointer.array].name);
                let why = format!("{place} must read no more of {name} than the block fills");
                self.require(Limit::AtMost(excess, 0.0), why);
            }
        }
    }

    /// What a read through `pointer` depends on, after the stores in `staged`.
    pub(super) fn look_up(&self, staged: &[Staged], is_dynamic: bool, pointer: &Pointer) -> Dependence {
        // With no halo, the threads at a tile's edge have no neighbours.
        let is_shifted = |(stored, read): (&Poly, &Poly)| {
            let gap = read - stored;
            stored.has(is_thread)
                && !stored.has(|atom| matches!(atom, Atom::Turn(_)))
                && !gap.is_zero()
                && !gap.has(is_thread)
        };
        // A halo of constants brings none either.
        let loaded = Vec::from_iter(staged.iter().filter(|it| !it.is_partial() || it.value.bits != 0));
        let lacks_halo =
            matches!(loaded[..], [only] if only.indices.iter().zip(&pointer.indices).any(is_shifted));
        let seams = if self.has_seams(staged, &pointer.indices) { self.by_side(0) } else { 0 };
        behind(staged, is_dynamic, pointer)
            .into_iter()
            .fold(Dependence::of(FROM_SHARED | seams | if lacks_halo { THREAD } else { 0 }), |all, it| {
                all.join(&self.trace(it, &pointer.indices))
            })
    }
}
