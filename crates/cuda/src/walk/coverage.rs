//! Whether a block's threads get through the same elements, however many they are.

use super::{
    AXES, Walker,
    dependence::*,
    estimate::without_offsets,
    memory::Reference,
    staging::is_thread,
    value::{Fact, Guard, Pointer, Test},
};
use crate::poly::{Atom, Poly};
use tree_sitter::Node;
use warpbook::internal::Limit;

pub const LEFT_EARLY: &str =
    "has a loop that a thread can leave early, so what is skipped depends on how many share it";

fn by_thread(value: &Poly) -> Poly {
    value.only(|term, _| term.iter().any(|it| is_thread(it.0)))
}

impl Walker<'_> {
    /// What the range of loop `id` depends on. Its references are those from `first` on.
    pub(super) fn range_depends(&mut self, node: Node, id: usize, first: usize) -> Bits {
        let this = &self.loops[id];
        match this.steps_along.get() {
            _ if this.is_coarsened.get() => 0,
            _ if this.is_paired.get() && this.condition & any(STRIDED) != 0 => this.condition & any(SIDE),
            _ if this.is_paired.get() => 0,
            Some(axis) if self.by_side(axis) == 0 => 0,
            // Its first turn is taken even by threads that have no element.
            Some(axis) if node.kind() == "do_statement" => SIDE << axis,
            Some(_) if this.condition & any(STRIDED) != 0 => this.condition & any(SIDE),
            Some(axis) => {
                if self.fit_tiles(node, id, axis, first).is_some() {
                    return 0;
                }
                let fills = |it: &Reference| {
                    it.stores && self.is_shared(it) && it.pointer.offset.has(|atom| atom == Atom::Turn(id))
                };
                if self.record.references[first..].iter().any(fills) {
                    self.object(node, "has a loop that fills more shared memory the larger the block is");
                }
                SIDE << axis
            }
            None => this.bits,
        }
    }

    /// Objects to a loop that is shared out, unless its `test` fails for good once it has failed. Each thread
    /// stops at its own first failure, and the others go on.
    pub(super) fn require_one_end(&mut self, node: Node, id: usize, test: &Test) {
        let (this, turn) = (&self.loops[id], Atom::Turn(id));
        let moves = |it: &Dependence| {
            it.other & (any(STRIDED) | PARTIAL) != 0
                || it.sources.iter().any(|it| it.has(|atom| atom == turn))
        };
        let rises = |gap: Poly| {
            let is_moving = |atom| matches!(atom, Atom::Opaque(id) if moves(&self.opaques[id].dependence));
            !gap.has(is_moving) && gap.coefficient(turn).terms().all(|it| it.1 > 0.0)
        };
        let is_final = |fact: &Fact| match fact {
            Fact::Negative(gap) => self.unrounded(gap).is_some_and(rises),
            Fact::Zero(gap) => !moves(&self.depends(gap)),
        };
        let is_shared_out =
            this.condition & any(STRIDED) != 0 && (this.is_paired.get() || this.steps_along.get().is_some());
        if is_shared_out && (moves(&test.unstated[1]) || !test.facts[1].iter().all(is_final)) {
            self.object(node, LEFT_EARLY);
        }
    }

    /// Objects to a store in a loop that the grid shares out, if a thread with a share may be kept from it.
    pub(super) fn require_all_sharers(&mut self, node: Node, control: Bits) {
        let is_short = |axis: usize| {
            let kind = |bits: Bits| (bits >> axis) & (PLACE | STRIDED);
            if kind(control) != PLACE | STRIDED {
                return false;
            }
            let [own, shared] = [PLACE, PLACE | STRIDED].map(|wanted| {
                Vec::from_iter(self.facts().map(Fact::gap).filter(|it| kind(self.depends(it).bits) == wanted))
            });
            // The loop's own check stops such a thread on its first turn anyway.
            let first =
                Vec::from_iter(shared.iter().map(|it| it.without(|atom| matches!(atom, Atom::Turn(_)))));
            let is_unstated = |it: &Guard| it.facts.is_empty() && kind(it.dependence.bits) == PLACE;
            !first.is_empty()
                && (own.iter().any(|it| !first.contains(it)) || self.guards.iter().any(is_unstated))
        };
        if !self.record.is_rehearsal && (0..3).any(is_short) {
            self.object(
                node,
                "is in a loop that only some of the grid's threads share, so their number matters",
            );
        }
    }

    /// Makes a loop over tiles end where its data do. `None` if the source does not show where that is.
    fn fit_tiles(&mut self, node: Node, id: usize, axis: usize, first: usize) -> Option<()> {
        let (this, side) = (&self.loops[id], &self.sides[axis]);
        let is_whole = |it: &Poly| !it.is_zero() && self.depends(it).bits & LOCAL == 0;
        // A count of tiles drops up to a tile less one element.
        let (trips, slack) = (this.trips.as_ref()?, side.plus(-1.0));
        let counts_tiles =
            trips.has(|atom| self.made(atom).is_some_and(|it| it.dependence.bits & LOCAL != 0));
        let least =
            &(&self.unrounded(trips)? * side) - &if counts_tiles { slack.clone() } else { 0.0.into() };
        let rounds_up = is_whole(&least);
        let whole = if rounds_up { least } else { Some(&least + &slack).filter(is_whole)? };

        let is_guarded = |reference: &Reference| {
            reference.facts.iter().any(|fact| {
                let Fact::Negative(gap) = fact else { return false };
                let (rest, step) = (self.cancel(gap).0, gap.coefficient(Atom::Turn(id)));
                let Some(turns) = step.inverse().filter(|it| it.terms().all(|term| term.1 > 0.0)) else {
                    return false;
                };
                // How far past the loop's end the guard would let a thread go.
                let beyond = &(&(&rest * side) * &turns).scaled(-1.0) - &whole;
                !rest.has(|atom| atom == Atom::Turn(id))
                    && self.formula(&beyond).is_none_or(|it| it.at(1e9, [1; 3]) <= 0.0)
            })
        };
        // An index that is clamped moves too, and repeats an element past the end.
        let moves = |it: &&Reference| {
            let offset = &it.pointer.offset;
            self.depends(offset).sources.iter().chain([offset]).any(|it| it.has(|at| at == Atom::Turn(id)))
        };
        let mut moving = self.record.references[first..].iter().filter(moves).peekable();
        if !(rounds_up && moving.peek().is_some() && moving.all(is_guarded)) {
            let (formula, place) = (self.formula(&without_offsets(&whole))?, self.unit.place(node));
            let name = AXES[axis];
            let why =
                format!("the loop on {place} takes whole tiles, so the block's {name} must divide {formula}");
            self.require(Limit::Divides(axis, formula), why);
        }
        Some(())
    }

    /// Gives a tree reduction, which runs while `guard` holds, a power of two that is large enough. Its
    /// strides are not checked.
    pub(super) fn require_tree(&mut self, axes: &[usize], guard: &Guard, place: &str) {
        let Some(&axis) = axes.first() else { return };
        for &axis in axes {
            self.require(
                Limit::PowerOfTwo(axis),
                format!("the tree reduction on {place} needs a power of two"),
            );
        }
        // One that stops early leaves so many values for the code after it.
        let stop = |fact: &Fact| match fact {
            Fact::Negative(gap) if gap.terms().all(|(term, factor)| term.is_empty() || factor == -1.0) => {
                Some(gap.offset())
            }
            _ => None,
        };
        if let Some(stop) = guard.facts.iter().find_map(stop).filter(|it| (1.0..1024.0).contains(it)) {
            let left = (stop as u32 + 1).next_power_of_two();
            let why = format!(
                "the tree reduction on {place} leaves {left} values, so the block needs at least {left}"
            );
            self.require(Limit::AtLeast(axis, left), why);
        }
    }

    /// Keeps a loop's `step` from rounding down to nothing, as `blockDim.x / 2` does in a block of one column.
    pub(super) fn require_progress(&mut self, step: &Poly, place: &str) {
        let is_by_block =
            |it: &Poly| it.constant().is_none() && it.atoms().all(|atom| matches!(atom, Atom::Side(_)));
        let exact = step.opaque().and_then(|_| self.unrounded(step)).filter(is_by_block);
        if let Some(shortfall) = exact.and_then(|it| self.formula(&it.scaled(-1.0).plus(1.0))) {
            self.require(
                Limit::AtMost(shortfall, 0.0),
                format!("the loop on {place} needs a step of at least one"),
            );
        }
    }

    /// Gives a store to shared memory the threads that it counts on: those that its guards pick, and enough
    /// to leave no gap between the turns of a loop.
    pub(super) fn require_fillers(&mut self, pointer: &Pointer, is_atomic: bool, node: Node) {
        let picked = self.facts().filter_map(|fact| {
            let (gap, slack) = match fact {
                Fact::Negative(gap) => (gap.clone(), 0.0),
                Fact::Zero(gap) => (gap.scaled(gap.coefficient(Atom::Thread(0)).offset().signum()), 1.0),
            };
            Some((by_thread(&gap), self.in_scalars(&(&by_thread(&gap) - &gap))?.plus(slack)))
        });
        let is_shared_out =
            |id: &&usize| !is_atomic && self.loops[**id].condition & (any(THREAD) | any(STRIDED)) != 0;
        let shared_out = self.nest.iter().filter(is_shared_out);
        let innermost = shared_out.clone().next_back().copied();
        let step = |index: &Poly, id: usize| (by_thread(index), index.coefficient(Atom::Turn(id)));
        let mut steps = Vec::new();
        for &id in shared_out {
            let mut moved = pointer.indices.iter().filter(|index| index.has(|it| it == Atom::Turn(id)));
            // A loop along one side of a tile leaves the other to another loop.
            match (moved.next(), moved.next()) {
                (Some(only), None) if pointer.indices.len() > 1 => steps.push(step(only, id)),
                _ if Some(id) == innermost => steps.push(step(&pointer.offset, id)),
                _ => {}
            }
        }
        for (index, count) in Vec::from_iter(picked.chain(steps)) {
            self.require_range(&index, &count, node);
        }
    }

    /// Reads the latest store as a turn of a loop that the block shares out, if it is the update of a bin by each of
    /// the first few threads, as in `if (t < BINS) atomicAdd(&all[t], own[t])`. The block must then have that many.
    pub(super) fn share_out_bins(&mut self, pointer: &Pointer, node: Node) -> Option<()> {
        let alone = (0, Poly::from(Atom::Thread(0)), self.sides[0].clone());
        let (last, rank, _) = self.ranks().chain([alone]).find(|it| by_thread(&pointer.offset) == it.1)?;
        let bins = self.facts().find_map(|fact| match fact {
            Fact::Negative(gap) => (&rank - gap).constant(),
            Fact::Zero(_) => None,
        })?;
        let guards = self.control(0);
        let others = guards.sources.iter().filter(|it| **it != rank && it.scaled(-1.0) != rank);
        let control = others.fold(0, |bits, it| bits | self.depends(it).bits);
        // The last block might keep some bins back.
        if control & any(PLACE) != 0 {
            return None;
        }
        let address = self.depends(&(&pointer.offset - &rank)).bits | strided_up_to(last);
        self.require_range(&rank, &bins.into(), node)?;
        let store = self.record.stores.last_mut()?;
        (store.address, store.value, store.control) =
            (address, store.value & !UNEVEN, control | guards.other);
        Some(())
    }

    /// Requires `index`, which is made of `threadIdx`, to take each value of its kind below `count`.
    fn require_range(&mut self, index: &Poly, count: &Poly, node: Node) -> Option<()> {
        let pitches = (0..3).map(|axis| (axis, index.coefficient(Atom::Thread(axis))));
        let pitches = Vec::from_iter(pitches.filter(|it| !it.1.is_zero()));
        let (first, apart) = pitches.first().filter(|it| it.1.terms().all(|term| term.1 > 0.0))?;
        let threads = |span: &Poly| span.divided(apart);
        let along = |axis: usize| format!(" along {}", AXES[axis]);
        let whole = if pitches.len() == 1 { along(*first) } else { String::new() };
        let wanted = threads(count)?;
        // Every block has a first thread.
        if pitches.len() == 1 && wanted.constant() == Some(1.0) {
            return Some(());
        }
        let mut needs = vec![(wanted, threads(&self.last(index)?)?.plus(1.0), whole)];
        // Each row of the block must reach the next.
        for ((axis, pitch), (_, next)) in pitches.iter().zip(&pitches[1..]) {
            needs.push((next.divided(pitch)?, self.sides[*axis].clone(), along(*axis)));
        }
        for (needed, present, along) in needs {
            let shortfall = &needed - &present;
            let why =
                format!("{} needs at least {} threads{along}", self.unit.place(node), self.spell(&needed));
            match self.formula(&shortfall).filter(|_| !needed.has(|atom| matches!(atom, Atom::Blocks(_)))) {
                _ if shortfall.constant().is_some_and(|it| it <= 0.0) => {}
                Some(formula) => self.require(Limit::AtMost(formula, 0.0), why),
                None => self.object(node, "fills shared memory in steps that do not follow the block"),
            }
        }
        Some(())
    }
}
