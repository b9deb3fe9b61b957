//! Shared memory, which serves either as a cache of global memory or to combine the block's values.
//!
//! A combination must run over the whole block, however large that is.

use super::{
    Walker,
    dependence::*,
    quotient::group_number,
    staging::{Staged, is_thread},
    value::{Fact, Pointer},
};
use crate::{
    MOST_THREADS,
    poly::{Atom, Poly},
};
use std::ops::BitOr;
use tree_sitter::Node;
use warpbook::internal::Limit;

#[derive(Clone)]
pub struct Shared {
    pub lengths: Vec<Poly>,
    pub bytes: u32,
    pub is_dynamic: bool,
    staged: Vec<Staged>,
    /// What has been combined into it, if anything has.
    pub combined: Option<Bits>,
    has_atomics: bool,
    /// Whether the combination is known to take in every thread.
    pub spans_block: bool,
    /// Whether each warp leaves a value in a slot of its own.
    is_by_warp: bool,
    /// The bytes that each store reaches. `None` for one whose reach is not known.
    pub reach: Vec<Option<Poly>>,
}

impl Shared {
    pub fn new(lengths: Vec<Poly>, bytes: u32, is_dynamic: bool) -> Self {
        Self {
            lengths,
            bytes,
            is_dynamic,
            staged: Vec::new(),
            combined: None,
            has_atomics: false,
            spans_block: false,
            is_by_warp: false,
            reach: Vec::new(),
        }
    }

    /// What all that has been combined in it depends on, if anything has.
    fn inputs(&self) -> Option<Bits> {
        Some(self.staged.iter().fold(self.combined?, |bits, it| bits | it.value.bits))
    }

    /// Whether threads combine values in it by an order of their own, which may well suit one block only.
    pub fn is_reduced(&self) -> bool {
        self.combined.is_some() && !self.has_atomics
    }
}

impl<'t> Walker<'t> {
    /// Whether a read takes the slots of as many warps as any block has, after those of the absent were padded.
    fn takes_all_warps(&self, pointer: &Pointer) -> bool {
        let is_padded = |it: &Shared| it.is_by_warp && !it.staged.is_empty();
        let most = f64::from(MOST_THREADS / self.source.target.warp_size());
        self.arrays[pointer.array].shared.as_ref().is_some_and(is_padded)
            && self.largest(&pointer.offset).and_then(|it| it.constant()).is_some_and(|it| it + 1.0 >= most)
    }

    pub(super) fn read_shared(&mut self, pointer: &Pointer, node: Node<'t>) -> Poly {
        let spans_block = self.guards.iter().any(|guard| guard.spans_block);
        let is_gathered = spans_block && self.control(0).bits & LEADER != 0;
        let takes_all_warps = self.takes_all_warps(pointer);
        let Some(shared) = self.arrays[pointer.array].shared.as_mut() else { return Poly::default() };
        // The first thread may do all the combining, with no further store.
        shared.combined = shared.combined.or(is_gathered.then_some(0));
        shared.spans_block |= spans_block || takes_all_warps;
        let shared = shared.clone();
        let Some(inputs) = shared.inputs() else {
            self.require_filled(&shared.staged, shared.is_dynamic, pointer, node);
            return self.irregular(self.look_up(&shared.staged, shared.is_dynamic, pointer));
        };

        let index = pointer.indices.last().cloned().unwrap_or_default();
        if let Some(ahead) = (&index - &Atom::Thread(0).into()).constant().filter(|it| *it >= 1.0) {
            let least = (2.0 * ahead) as u32;
            self.require(
                Limit::AtLeast(0, least),
                format!(
                    "{} reads {ahead} threads ahead, so the block needs at least {least}",
                    self.unit.place(node)
                ),
            );
        }
        let is_cleared_by_all = |it: &Staged| {
            !it.is_partial() && it.indices.iter().any(|index| self.depends(index).bits & any(THREAD) != 0)
        };
        let cleared =
            if shared.has_atomics && shared.staged.iter().any(is_cleared_by_all) { THREAD } else { 0 };
        let uneven = if self.depends(&pointer.offset).bits & (any(THREAD) | LANE) != 0 { UNEVEN } else { 0 };
        self.irregular(Dependence::of(
            inputs & !(PARTIAL | any(STRIDED) | WARP | LANE | UNEVEN)
                | COMBINED
                | FROM_SHARED
                | uneven
                | cleared,
        ))
    }

    pub(super) fn write_shared(
        &mut self,
        pointer: &Pointer,
        value: &Dependence,
        is_atomic: bool,
        node: Node<'t>,
    ) {
        let is_combining = is_atomic || value.bits & (FROM_SHARED | PARTIAL | WARP) != 0;
        let is_rewrite = value.bits & FROM_SHARED != 0;
        let reach = self.bound_shared(pointer, is_rewrite, node);
        if !is_rewrite {
            self.require_fillers(pointer, is_atomic, node);
        }
        let (origin, indices) = (self.loaded_by(node), self.pinned(&pointer.indices));
        let filled = indices.iter().map(|it| self.largest(it).filter(|_| it.has(is_thread))).collect();
        let (control, index) = (self.control(0).bits, self.depends(&pointer.offset).bits);
        let earlier = self.arrays.iter().filter_map(|it| it.shared.as_ref()?.inputs()).fold(0, Bits::bitor);
        let Some(shared) = self.arrays[pointer.array].shared.as_mut() else { return };
        shared.reach.extend(reach.filter(|it| !shared.reach.contains(it)));
        if is_combining {
            // What came out of shared memory was accounted for when it went in, maybe to another array.
            let own = if is_rewrite { value.bits & (earlier | !LOCAL) } else { value.bits };
            let chosen = if is_atomic { index | control } else { 0 };
            shared.combined = Some(shared.combined.unwrap_or(0) | (own | chosen) & !LEADER);
            shared.has_atomics |= is_atomic;
            shared.is_by_warp |= pointer.offset == group_number(self.source.target.warp_size());
            let is_broadcast = value.bits & COMBINED != 0 && index & VARYING == 0;
            shared.spans_block |= (is_atomic && control & LEADER == 0) || is_broadcast;
        } else if !shared.staged.iter().any(|it| it.indices == indices && it.value.sources == value.sources) {
            shared.staged.push(Staged { indices, reach: filled, value: value.clone(), control, origin });
        }
    }

    /// `value` in scalars and the block's sides, if it holds nothing else.
    fn known(&self, value: &Poly) -> Option<Poly> {
        self.unrounded(value)
            .filter(|it| it.atoms().all(|atom| matches!(atom, Atom::Side(_) | Atom::Symbol(_))))
    }

    /// The largest value of `index` over the block.
    pub(super) fn largest(&self, index: &Poly) -> Option<Poly> {
        let moves = self.known(index).is_none();
        let capped = self.facts().find_map(|fact| match fact {
            Fact::Negative(gap) if moves => self.known(&(index - gap).plus(-1.0)),
            Fact::Zero(gap) => self.known(&(index - gap)),
            Fact::Negative(_) => None,
        });
        capped.or_else(|| self.last(index))
    }

    /// The same, if every thread and turn gets there.
    pub(super) fn last(&self, index: &Poly) -> Option<Poly> {
        let last = |atom| match atom {
            Atom::Thread(_) | Atom::Turn(_) if index.coefficient(atom).terms().all(|it| it.1 < 0.0) => {
                Some(Poly::default())
            }
            Atom::Thread(axis) => Some(self.sides[axis].plus(-1.0)),
            Atom::Lane(width) => Some(f64::from(width - 1).into()),
            Atom::Turn(id) => self.loops[id].trips.as_ref().map(|trips| trips.plus(-1.0)),
            _ => None,
        };
        self.known(&index.substitute(last)?)
    }

    /// Keeps a store within its array. Returns the bytes that it reaches, unless it stays within what other
    /// stores reach.
    fn bound_shared(&mut self, pointer: &Pointer, is_rewrite: bool, node: Node<'t>) -> Option<Option<Poly>> {
        let (array, place) = (&self.arrays[pointer.array], self.unit.place(node));
        let (name, shared) = (array.name.clone(), array.shared.clone()?);

        let reach = self.largest(&pointer.offset).map(|last| last.plus(1.0).scaled(pointer.bytes.into()));
        if shared.is_dynamic {
            return (reach.is_some() || !is_rewrite).then_some(reach);
        }
        let whole =
            shared.lengths.iter().fold(Poly::from(f64::from(shared.bytes)), |all, length| &all * length);
        let excesses: Vec<_> =
            match pointer.indices.len() == shared.lengths.len() && pointer.bytes == shared.bytes {
                true => pointer
                    .indices
                    .iter()
                    .zip(&shared.lengths)
                    .map(|(index, length)| Some(&self.largest(index)?.plus(1.0) - length))
                    .collect(),
                false => vec![reach.map(|reach| &reach - &whole)],
            };
        let lengths: String =
            shared.lengths.iter().map(|length| format!("[{}]", self.spell(length))).collect();
        for excess in excesses {
            match excess.and_then(|it| self.unrounded(&it)) {
                Some(excess) if excess.constant().is_some_and(|it| it <= 0.0) => {}
                Some(excess) if !excess.has(|atom| matches!(atom, Atom::Symbol(_))) => {
                    self.require(
                        Limit::AtMost(self.formula(&excess)?, 0.0),
                        format!("{place} must stay within the shared array {name}{lengths}"),
                    );
                }
                _ if is_rewrite || self.depends(&pointer.offset).bits & LOCAL == 0 => {}
                _ => self.object(
                    node,
                    &format!("might pass the end of the shared array {name}{lengths} under another block"),
                ),
            }
        }
        None
    }
}
