//! Threads that hand each other values in ways that only some launches keep in order.

use super::{
    Walker,
    dependence::*,
    memory::Reference,
    staging::is_thread,
    value::{Fact, Form},
};
use crate::poly::{Atom, Poly};

impl Reference<'_> {
    /// Whether it could see what `store` leaves, in an order that matters.
    fn observes(&self, store: &Self) -> bool {
        let is_reader = if self.is_atomic { !store.is_atomic } else { self.loads };
        store.stores && is_reader && self.pointer.array == store.pointer.array
    }
}

impl Walker<'_> {
    /// Whether `load` is meant to find what another thread left by `store`.
    fn is_handed(&self, load: &Reference, store: &Reference) -> bool {
        let depends_on = |value, kinds: Bits| self.depends(value).bits & kinds != 0;
        let picks_others = |kinds| {
            store.facts.iter().any(|fact: &Fact| !load.facts.contains(fact) && depends_on(fact.gap(), kinds))
        };
        let offset = &load.pointer.offset;
        load.observes(store)
            && match self.is_shared(load) {
                _ if *offset != store.pointer.offset => true,
                true => picks_others(any(THREAD) | LANE),
                false => !depends_on(offset, any(PLACE)) && picks_others(any(PLACE)),
            }
    }

    /// `all` is what any store depends on.
    pub(super) fn check_exchanges(&mut self, all: Bits) {
        let (references, has_barrier) = (&self.record.references, !self.record.barriers.is_zero());
        let unordered = |load: &Reference| match (self.is_shared(load), has_barrier) {
            (true, false) => {
                Some("reads what other threads stored with no barrier, so it relies on the size of a warp")
            }
            (false, true) if all & any(PLACE) != 0 => {
                Some("reads global memory that other threads write, and a barrier orders only one block")
            }
            _ => None,
        };
        let mut objection = references.iter().find_map(|load| {
            let what = unordered(load)?;
            references.iter().any(|store| self.is_handed(load, store)).then_some((load.node, what))
        });
        let global = references.iter().filter(|it| !self.is_shared(it));
        let indices = global.map(|it| (it.node, &it.pointer.offset));
        let seeds = self.record.seeds.iter().map(|(node, seed)| (*node, seed));
        let bits = Vec::from_iter(indices.chain(seeds).map(|(node, it)| (node, self.depends(it).bits)));
        for axis in 0..3 {
            let with = |kinds: Bits| bits.iter().find(|it| (it.1 >> axis) & (PLACE | STRIDED) == kinds);
            let own = with(PLACE | STRIDED).and(with(PLACE));
            objection = objection.or(own.map(|it| {
                (
                    it.0,
                    "has something of its own for each thread of a grid-stride loop, so their number matters",
                )
            }));
        }
        if let Some((node, what)) = objection {
            self.object(node, what);
        }
    }

    /// Whether two plain stores could meet. Where data choose their places, as in a merge, the data keep them apart.
    fn overwrites(&self, a: &Reference, b: &Reference) -> bool {
        let is_data = |atom| self.made(atom).is_some_and(|it| matches!(it.form, Form::Unknown));
        a.pointer.array == b.pointer.array
            && [a, b].iter().all(|it| !it.is_atomic && !it.pointer.offset.has(is_data))
    }

    /// Whether a thread might use an element of global memory that another writes. Only a trial can tell if one
    /// does, as guards keep apart the threads of a red-black sweep or an elimination.
    pub(super) fn may_race(&self, all: Bits) -> bool {
        let (references, mut is_possible) = (&self.record.references, false);
        let axes = |bits: Bits| ((bits / PLACE) | (bits / STRIDED)) & 7;
        for store in references.iter().filter(|it| it.stores && !self.is_shared(it)) {
            let (offset, sizes) = (&store.pointer.offset, self.sizes(store));
            let is_own =
                axes(self.depends(&offset.without(|atom| self.made(atom).is_some())).bits) == axes(all);
            for other in references.iter().filter(|it| it.observes(store) || self.overwrites(it, store)) {
                if self.rests_on_arguments(offset, &other.pointer.offset, &sizes) {
                    return false;
                }
                is_possible |= !is_own || other.pointer.offset != *offset;
            }
        }
        is_possible
    }

    /// The scalars that bound the threads of a `store`, or set them apart in memory.
    fn sizes(&self, store: &Reference) -> Vec<Atom> {
        let checks =
            store.facts.iter().filter_map(|it| self.unrounded(it.gap())).filter(|it| it.has(is_thread));
        let bounds = checks.map(|gap| gap.only(|_, factor| factor < 0.0));
        bounds.chain(strides(&store.pointer.offset)).flat_map(|it| Vec::from_iter(it.atoms())).collect()
    }

    /// Whether only the host's choice of arguments, other than `sizes`, keeps two offsets apart, as with `from + i`
    /// and `to + i`. A trial makes all arguments equal, so a race there would be of its own making.
    fn rests_on_arguments(&self, store: &Poly, other: &Poly, sizes: &[Atom]) -> bool {
        store.differing(other).any(|atom| match atom {
            Atom::Symbol(_) => !sizes.contains(&atom),
            // A loop of any length is taken to stay within the thread's own row.
            Atom::Turn(id) => {
                !store.differing(other).any(is_thread)
                    && self.loops[id].trips.as_ref().and_then(Poly::constant).is_none()
                    && strides(store).all(|it| it != (other - store).coefficient(atom))
            }
            _ => false,
        })
    }
}

fn strides(offset: &Poly) -> impl Iterator<Item = Poly> {
    (0..3).map(|axis| offset.coefficient(Atom::Thread(axis)))
}
