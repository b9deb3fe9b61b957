//! What a value depends on.
//!
//! A result is the same under any block if the launch enters it only through whole indices: a thread's
//! place in the grid, or the counter of a loop that the block's threads share out. Each is a local index
//! plus the block's side times an outer one. [`Walker::depends`] cancels those pairs, and names what is
//! left.

use super::Walker;
use crate::poly::{Atom, Poly};

/// A set of dependences. Those that have an axis take three bits, from x up.
pub type Bits = u32;

/// `threadIdx`, `blockDim`, `blockIdx` or `gridDim` alone.
pub const THREAD: Bits = 1;
pub const SIDE: Bits = 1 << 3;
pub const BLOCK: Bits = 1 << 6;
pub const BLOCKS: Bits = 1 << 9;
/// The thread's place in the whole grid.
pub const PLACE: Bits = 1 << 12;
/// The number of threads in the grid.
pub const TOTAL: Bits = 1 << 15;
/// The counter of a loop that the block or the grid shares out.
pub const STRIDED: Bits = 1 << 18;
/// A place was made of `blockIdx` and `threadIdx` along the same axis, or along different ones.
pub const STRAIGHT: Bits = 1 << 21;
pub const CROSSED: Bits = 1 << 22;
/// Gathered over one thread's share of a strided loop.
pub const PARTIAL: Bits = 1 << 23;
/// Gathered over the block, through shared memory.
pub const COMBINED: Bits = 1 << 24;
/// Combined, but read from a place that differs from thread to thread.
pub const UNEVEN: Bits = 1 << 25;
pub const WARP: Bits = 1 << 26;
pub const LANE: Bits = 1 << 27;
/// Only the block's first thread or warp gets here.
pub const LEADER: Bits = 1 << 28;
pub const FROM_SHARED: Bits = 1 << 29;
/// A pointer whose array is not known, or a structure that holds one.
pub const POINTS: Bits = 1 << 30;
/// While a loop is skimmed, left by the turn before in a variable that starts the same in every thread.
pub const CARRIED: Bits = 1 << 31;

pub const fn any(kind: Bits) -> Bits {
    kind * 7
}

/// Shared out along x and each axis up to the `last`.
pub const fn strided_up_to(last: usize) -> Bits {
    STRIDED * ((2 << last) - 1)
}

pub fn points(is_pointer: bool) -> Bits {
    if is_pointer { POINTS } else { 0 }
}

/// What changes with the block's shape.
pub const LOCAL: Bits = any(THREAD) | any(SIDE);
/// What differs among a block's threads.
pub const VARYING: Bits = any(THREAD) | any(PLACE) | any(STRIDED) | PARTIAL | UNEVEN | LANE | LEADER;

const MAX_SOURCES: usize = 12;

#[derive(Clone, Default)]
pub struct Dependence {
    pub bits: Bits,
    /// The indices behind it, so that it can be worked out afresh for another thread.
    pub sources: Vec<Poly>,
    /// The bits that those do not account for.
    pub other: Bits,
}

impl Dependence {
    pub fn of(bits: Bits) -> Self {
        Self { bits, sources: Vec::new(), other: bits }
    }

    pub fn join(mut self, more: &Self) -> Self {
        (self.bits, self.other) = (self.bits | more.bits, self.other | more.other);
        for source in &more.sources {
            if !self.sources.contains(source) {
                self.sources.push(source.clone());
            }
        }
        if self.sources.len() > MAX_SOURCES { Self::of(self.bits) } else { self }
    }

    /// As it holds for the threads that fail a test too. Those that are not the first are told by their index.
    pub fn either_way(self) -> Self {
        if self.bits & LEADER == 0 { self } else { self.join(&Self::of(THREAD)) }
    }

    /// As it stands after a choice that depends on `test`. A reduction is expected to choose by thread.
    pub fn chosen_by(self, test: &Self) -> Self {
        match self.bits & COMBINED {
            0 => self.join(test),
            _ => self.join(&Self::of(test.bits & !(LOCAL | LEADER))),
        }
    }
}

impl Walker<'_> {
    /// The axis along which `atom` runs over one block.
    fn local_axis(&self, atom: Atom) -> Option<usize> {
        match atom {
            Atom::Thread(axis) => Some(axis),
            Atom::Turn(id) => self.sides.iter().position(|side| self.loops[id].trips.as_ref() == Some(side)),
            _ => None,
        }
    }

    /// A dependence on the block's side along `axis`, unless that is fixed.
    pub(super) fn by_side(&self, axis: usize) -> Bits {
        if self.sides[axis].constant().is_some() { 0 } else { SIDE << axis }
    }

    /// Whether each thread takes several of its block's elements, a block's side apart.
    pub(super) fn is_coarsened(&self) -> bool {
        self.loops.iter().any(|it| it.is_coarsened.get())
    }

    /// The loop that takes `index` through a block's elements in steps of `apart`, and its trips.
    fn coarsening(&self, index: &Poly, apart: &Poly, axis: usize) -> Option<(usize, &Poly)> {
        index.atoms().find_map(|turn| {
            let Atom::Turn(id) = turn else { return None };
            let trips = self.loops[id].trips.as_ref().filter(|it| self.in_scalars(it).is_some())?;
            let part = apart * &(&(trips * &Atom::Block(axis).into()) + &turn.into());
            (!part.is_zero() && !trips.is_zero() && index.contains(&part)).then_some((id, trips))
        })
    }

    /// A thread's number in a block of three dimensions, then of two: the last axis, the number and their count.
    pub(super) fn ranks(&self) -> impl Iterator<Item = (usize, Poly, Poly)> {
        let widen = |(rank, count): (Poly, Poly), axis: usize| {
            (&rank + &(&count * &Atom::Thread(axis).into()), &count * &self.sides[axis])
        };
        [2, 1].into_iter().map(move |last| {
            let (rank, count) = (0..=last).fold((Poly::default(), 1.0.into()), widen);
            (last, rank, count)
        })
    }

    /// Cancels the counter of a loop that all of a block's axes share out, if `index` has one.
    fn cancel_rank(&self, index: &Poly) -> Option<(Poly, Bits)> {
        let turns =
            || index.atoms().filter_map(|atom| if let Atom::Turn(id) = atom { Some(id) } else { None });
        turns().next().filter(|_| index.has(|atom| atom == Atom::Thread(1)))?;
        let scale = index.coefficient(Atom::Thread(0));
        self.in_scalars(&scale).filter(|it| !it.is_zero())?;
        self.ranks().find_map(|(last, rank, count)| {
            let counter = |id| &scale * &(&rank + &(&count * &Atom::Turn(id).into()));
            let id = turns().find(|id| index.contains(&counter(*id)))?;
            self.loops[id].steps_along.set(Some(0));
            Some((index - &counter(id), strided_up_to(last)))
        })
    }

    /// Cancels each whole index in `index`. Returns what is left, and what the indices were.
    pub(super) fn cancel(&self, index: &Poly) -> (Poly, Bits) {
        self.require_linear(index);
        let (mut rest, mut bits) = self.cancel_rank(index).unwrap_or_else(|| (index.clone(), 0));
        let mut atoms: Vec<_> = index.atoms().collect();
        atoms.sort();
        atoms.dedup();
        let mark = |atom: Atom| {
            if let Atom::Turn(id) = atom {
                self.loops[id].is_paired.set(true);
            }
        };
        for &local in &atoms {
            let Some(axis) = self.local_axis(local) else { continue };
            let (scale, is_thread) = (rest.coefficient(local), local == Atom::Thread(axis));
            let mut apart = &scale * &self.sides[axis];
            if is_thread
                && self.by_side(axis) != 0
                && let Some((id, trips)) = self.coarsening(&rest, &apart, axis)
            {
                rest = &rest - &(&apart * &Atom::Turn(id).into());
                apart = &apart * trips;
                bits |= STRIDED << axis;
                self.loops[id].is_coarsened.set(true);
                self.loops[id].steps_along.set(Some(axis));
            }
            let mut take = |outer: &Poly| {
                let part = &apart * outer;
                let is_there = !part.is_zero() && rest.contains(&part);
                if is_there {
                    rest = &rest - &part;
                }
                is_there
            };
            let turns = || atoms.iter().copied().filter(|it| matches!(it, Atom::Turn(_)) && *it != local);
            let mut alike =
                [axis, 0, 1, 2].into_iter().filter(|&other| self.sides[other] == self.sides[axis]);
            if let Some(along) = alike.find(|&along| take(&Atom::Block(along).into())) {
                bits |= PLACE << along
                    | if !is_thread {
                        0
                    } else if along == axis {
                        STRAIGHT
                    } else {
                        CROSSED
                    };
                if let Some(turn) =
                    turns().find(|&turn| take(&(&Poly::from(Atom::Blocks(along)) * &turn.into())))
                {
                    bits |= STRIDED << along;
                    mark(turn);
                }
            } else if let Some(turn) = turns().find(|&turn| take(&turn.into())) {
                bits |= if is_thread { STRIDED << axis } else { 0 };
                if let Atom::Turn(id) = turn {
                    self.loops[id].steps_along.set(Some(axis));
                    // Such a loop starts afresh in each block.
                    bits |= if self.loops[id].is_coarsened.get() { self.by_side(axis) } else { 0 };
                }
            } else {
                continue;
            }
            mark(local);
            rest = &rest - &(&scale * &local.into());
            bits |= scale.atoms().fold(0, |bits, atom| bits | self.alone(atom, &scale));
        }
        // Blocks that share out a loop over items.
        for axis in 0..3 {
            let scale = &rest.coefficient(Atom::Block(axis)) * &Atom::Blocks(axis).into();
            for &turn in atoms.iter().filter(|it| matches!(it, Atom::Turn(_))) {
                let part = &scale * &turn.into();
                if rest.contains(&part) {
                    rest = &rest - &part;
                }
            }
        }
        (rest, bits)
    }

    /// What `atom` depends on where it is left over in `whole`.
    fn alone(&self, atom: Atom, whole: &Poly) -> Bits {
        let is_total = |axis: usize| {
            let (blocks, side) = (Atom::Blocks(axis), &self.sides[axis]);
            let paired = |term: &[(Atom, i8)]| {
                term.contains(&(blocks, 1)) && side.atoms().all(|it| term.contains(&(it, 1)))
            };
            let involved =
                |term: &[(Atom, i8)]| term.iter().any(|it| it.0 == blocks || side.has(|own| own == it.0));
            side.constant().is_none() && whole.terms().all(|(term, _)| !involved(term) || paired(term))
        };
        match atom {
            Atom::Side(axis) | Atom::Blocks(axis) if is_total(axis) => TOTAL << axis,
            Atom::Thread(axis) => THREAD << axis,
            Atom::Side(axis) => SIDE << axis,
            Atom::Block(axis) => BLOCK << axis,
            Atom::Blocks(axis) => BLOCKS << axis,
            Atom::Lane(_) => LANE,
            Atom::Turn(id) => {
                self.loops[id].bits | self.loops[id].steps_along.get().map_or(0, |axis| self.by_side(axis))
            }
            Atom::Symbol(_) => 0,
            Atom::Opaque(id) => self.opaques[id].dependence.bits,
        }
    }

    pub(super) fn depends(&self, value: &Poly) -> Dependence {
        let is_plain = |atom| matches!(atom, Atom::Symbol(_) | Atom::Opaque(_));
        let index = value.only(|term, _| !term.iter().all(|it| is_plain(it.0)));
        let mut dependence = Dependence::default();
        if !index.is_zero() {
            let (rest, whole) = self.cancel(&index);
            dependence.bits = rest.atoms().fold(whole, |bits, atom| bits | self.alone(atom, &rest));
            dependence.sources.push(index);
        }
        for atom in value.atoms() {
            if let Atom::Opaque(id) = atom {
                dependence = dependence.join(&self.opaques[id].dependence);
            }
        }
        dependence
    }

    /// How much `value` changes from one thread to the next along `axis`, if that is regular.
    pub(super) fn stride(&self, value: &Poly, axis: usize) -> Option<Poly> {
        let rate = |atom: Atom| match atom {
            Atom::Thread(along) if along == axis => Some(1.0.into()),
            Atom::Lane(_) if axis == 0 => Some(1.0.into()),
            Atom::Opaque(id) => self.opaques[id].strides[axis].clone(),
            _ => Some(Poly::default()),
        };
        let mut atoms: Vec<_> = value.atoms().collect();
        atoms.sort();
        atoms.dedup();
        atoms.into_iter().try_fold(Poly::default(), |sum, atom| {
            let rate = rate(atom)?;
            Some(if rate.is_zero() { sum } else { &sum + &(&rate * &value.coefficient(atom)) })
        })
    }
}
