//! Loops: their counters, their trip counts, and what they carry from turn to turn.
//!
//! A loop is skimmed once to find its counters, rehearsed to find what its other variables come to
//! depend on, and then run for the record.

use super::{
    Walker,
    coverage::LEFT_EARLY,
    dependence::*,
    jumps::Exit,
    value::{Fact, Form, Guard, Kind, Pointer, Value},
};
use crate::{
    poly::{Atom, Poly},
    syntax::Syntax,
};
use std::cell::Cell;
use tree_sitter::Node;

/// The turns assumed of a loop whose count is not known.
const UNKNOWN_TRIPS: f64 = 16.0;
/// The halvings of a usual block.
const HALVINGS: f64 = 8.0;
const MAX_REHEARSALS: usize = 10;

#[derive(Default)]
pub struct Loop {
    /// Its exact number of turns, where that is a polynomial.
    pub trips: Option<Poly>,
    /// The turns to charge for.
    pub cost: Poly,
    /// What its counter depends on, unless that is part of a whole index.
    pub bits: Bits,
    pub is_paired: Cell<bool>,
    /// The axis along which each turn moves an index on by one block.
    pub steps_along: Cell<Option<usize>>,
    /// Whether its turns take a thread through its share of one block's elements.
    pub is_coarsened: Cell<bool>,
    /// What its condition depends on.
    pub condition: Bits,
    counters: Vec<Counter>,
}

/// A variable that a skim saw change in the same way on every turn.
struct Counter {
    slot: usize,
    now: Poly,
    /// `None` for one that is scaled.
    step: Option<Poly>,
}

/// How a variable changes in one turn.
enum Change {
    Step(Poly),
    Scale,
    /// It starts the same in every thread, and is added to or overwritten.
    Sum,
    Replace,
    Other,
}

fn position(value: &Value) -> Option<&Poly> {
    match value {
        Value::Number(number) | Value::Pointer(Pointer { offset: number, .. }) | Value::Local(_, number) => {
            Some(number)
        }
        _ => None,
    }
}

fn moved(value: &Value, to: Poly) -> Value {
    match value {
        Value::Pointer(pointer) => {
            Value::Pointer(Pointer { offset: to.clone(), indices: vec![to], ..pointer.clone() })
        }
        Value::Local(slot, _) => Value::Local(*slot, to),
        _ => Value::Number(to),
    }
}

impl<'t> Walker<'t> {
    /// The variables that a loop assigns to by name, whole or in a member. Only those can be its counters.
    fn assigned(&self, node: Node<'t>) -> Vec<usize> {
        let mut slots = Vec::new();
        let start = node.field("initializer").map_or(0, |it| it.end_byte());
        for part in node.descendants().into_iter().filter(|it| it.start_byte() >= start) {
            slots.extend(part.target().and_then(|it| self.slot(self.unit.variable_and_member(it).0)));
        }
        slots.retain(|&slot| self.variables[slot].kind != Kind::Reference);
        slots.sort_unstable();
        slots.dedup();
        slots
    }

    /// Runs `work`, and forgets what it recorded.
    pub(super) fn rehearse<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let (record, result) = (std::mem::take(&mut self.record), self.frame.result.clone());
        self.record.is_rehearsal = true;
        let jumps = self.jumps.len();
        let value = work(self);
        self.jumps.truncate(jumps);
        (self.record, self.frame.result) = (record, result);
        value
    }

    /// How each variable that the loop assigns to changes in a turn.
    fn skim(&mut self, node: Node<'t>) -> Vec<(usize, Change)> {
        let (before, guards, first) = (self.variables.clone(), self.guards.len(), self.opaques.len());
        let shared: Vec<_> = self.arrays.iter().map(|array| array.shared.clone()).collect();
        let mut starts = Vec::new();
        for slot in self.assigned(node) {
            let Some(entry) = position(&before[slot].value) else { continue };
            let own = self.depends(entry);
            let mark = if own.bits & VARYING == 0 { CARRIED } else { 0 };
            let carried = own.join(&Dependence::of(mark));
            let start =
                self.opaque_with(carried, [0, 1, 2].map(|axis| self.stride(entry, axis)), Form::Unknown);
            self.variables[slot].value = moved(&before[slot].value, start.clone());
            starts.push((slot, start));
        }
        self.is_skimming = true;
        self.rehearse(|this| {
            this.evaluate(node.field("condition"));
            this.body_and_update(node);
        });
        self.is_skimming = false;

        let change = |(slot, start): (usize, Poly)| {
            let end = position(&self.variables[slot].value).cloned().unwrap_or_default();
            let (step, is_new) = (&end - &start, |atom| matches!(atom, Atom::Opaque(id) if id >= first));
            let exact = self.unrounded(&end).filter(|_| !self.varies(&start)).unwrap_or(end.clone());
            let is_scaled = [0.5, 2.0, 0.25, 4.0].iter().any(|by| exact == start.scaled(*by));
            (
                slot,
                if self.unrounded(&step).is_some_and(|it| !it.has(is_new)) {
                    Change::Step(step)
                } else if is_scaled {
                    Change::Scale
                } else if self.depends(&start).bits & CARRIED == 0 {
                    Change::Other
                } else if self.depends(&end).bits & CARRIED == 0 {
                    Change::Replace
                } else if end.contains(&start) {
                    Change::Sum
                } else {
                    Change::Other
                },
            )
        };
        let changes = starts.into_iter().map(change).collect();
        self.variables = before;
        self.guards.truncate(guards);
        self.arrays.truncate(shared.len());
        self.arrays.iter_mut().zip(shared).for_each(|(array, shared)| array.shared = shared);
        changes
    }

    fn body_and_update(&mut self, node: Node<'t>) {
        let start = self.start();
        node.field("body").map(|body| self.statement(body));
        self.land(Exit::Continue, start, node);
        self.evaluate(node.field("update"));
    }

    /// One turn: what leaving the loop early depends on, and the guards that held at its end.
    fn turn(&mut self, node: Node<'t>, id: usize, scale: Option<&Poly>) -> (Option<Dependence>, Vec<Guard>) {
        let start = self.start();
        let condition =
            node.field("condition").map_or(Value::Number(1.0.into()), |it| self.evaluate(Some(it)));
        let test = self.test(&condition, node);
        let mut guard = match &test {
            Ok(test) => test.guard(true),
            Err(_) => Guard::on(Dependence::default()),
        };
        if let Some(axis) = self.loops[id].steps_along.get().filter(|_| self.loops[id].is_coarsened.get()) {
            guard.dependence = guard.dependence.join(&Dependence::of(STRIDED << axis));
        }
        // `i != n` says when the loop ends, though nothing of use while it runs.
        let mut counted = guard.clone();
        counted.facts.extend(
            test.iter().flat_map(|it| &it.facts[0]).filter(|it| matches!(it, Fact::Zero(_))).cloned(),
        );
        let deciding = self.count_trips(node, id, &counted, scale);
        // A loop over one tile, or over tiles, depends on the block only if it turns out to be neither.
        if self.loops[id].bits != 0 {
            let others = guard.facts.iter().filter(|it| Some(*it) != deciding);
            let bits = guard.dependence.bits & !any(SIDE);
            guard.dependence =
                Dependence::of(others.fold(bits, |bits, it| bits | self.depends(it.gap()).bits));
        }
        if node.kind() == "do_statement" {
            guard.facts.clear();
        }
        self.guards.push(guard);
        self.nest.push(id);
        self.record.loop_depth = self.record.loop_depth.max(self.nest.len() as u32);
        self.spend(2.0);
        // The condition runs once more than the body.
        let may_assign = |it: &Node| it.target().is_some() || it.kind() == "call_expression";
        if node.field("condition").is_some_and(|it| it.descendants().iter().any(may_assign)) {
            self.jump(Exit::Break);
        }
        let inside = self.start();
        self.body_and_update(node);
        let leaves = self.left_by(&[Exit::Break, Exit::Return], inside);
        self.check_counters(id);
        self.land(Exit::Break, start, node);
        self.nest.pop();
        test.iter().for_each(|test| self.require_one_end(node, id, test));
        (leaves, self.guards.split_off(start.guards))
    }

    /// Keeps the counters that a turn left as it should. A skim does not see what inner loops and their calls do.
    fn check_counters(&mut self, id: usize) {
        let mut counters = std::mem::take(&mut self.loops[id].counters);
        counters.retain(|Counter { slot, now, step }| {
            position(&self.variables[*slot].value).is_some_and(|end| match step {
                Some(step) => *end == now + step,
                None => self.depends(end).bits & !self.depends(now).bits == 0,
            })
        });
        self.loops[id].counters = counters;
    }

    /// Returns the fact that should end the loop first.
    fn count_trips<'g>(
        &mut self,
        node: Node<'t>,
        id: usize,
        guard: &'g Guard,
        scale: Option<&Poly>,
    ) -> Option<&'g Fact> {
        let (place, turn) = (self.unit.place(node), Atom::Turn(id));
        let solve = |fact: &'g Fact| {
            let step = fact.gap().coefficient(turn);
            Some((fact, (fact.gap().without(|atom| atom == turn).divided(&step)?.scaled(-1.0), step)))
        };
        let usual = |trips| Some(self.formula(&self.typical(trips)?)?.at(1e9, [16; 3]));
        let length = |trips| usual(trips).unwrap_or(f64::INFINITY);
        let all = Vec::from_iter(guard.facts.iter().filter_map(solve));
        let (deciding, solved) =
            all.iter().min_by(|a, b| length(&a.1.0).total_cmp(&length(&b.1.0))).cloned().unzip();
        let is_halving = |axis: &usize| scale.is_some() && guard.dependence.bits & SIDE << axis != 0;
        let cost = match (&solved, scale) {
            (Some((_, step)), _) if step.has(|atom| matches!(atom, Atom::Blocks(_))) => Some(1.0.into()),
            (Some((trips, _)), _) => self.typical(trips),
            (None, Some(start)) => Some(
                start.constant().filter(|it| *it > 1.0).map_or(HALVINGS, |it| it.log2().floor() + 1.0).into(),
            ),
            (None, None) => None,
        };
        self.require_tree(&Vec::from_iter((0..3).filter(is_halving)), guard, &place);
        solved.iter().for_each(|it| self.require_progress(&it.1, &place));
        if cost.is_none() {
            self.note(format!(
                "the trip count of the loop on {place} is not known, and is taken to be {UNKNOWN_TRIPS}"
            ));
        }
        let trips = solved.map(|it| it.0);
        let bits = if trips.is_some() { guard.dependence.bits & any(SIDE) } else { 0 };
        let this = &mut self.loops[id];
        (this.trips, this.cost, this.bits) = (trips, cost.unwrap_or(UNKNOWN_TRIPS.into()), bits);
        this.condition = guard.dependence.bits;
        deciding
    }

    pub(super) fn repeat(&mut self, node: Node<'t>) {
        let variables = self.variables.len();
        if self.is_skimming {
            for slot in self.assigned(node) {
                let unknown = self.opaque(&[], CARRIED);
                self.variables[slot].value = moved(&self.variables[slot].value, unknown);
            }
            return;
        }
        match node.field("initializer") {
            Some(first) if first.kind() == "declaration" => self.declaration(first),
            first => drop(self.evaluate(first)),
        }
        let (id, mut scale) = (self.loops.len(), None);
        // What these come to, over all threads, depends on how many share the loop.
        let mut per_thread = Vec::new();
        self.loops.push(Loop::default());
        for (slot, change) in self.skim(node) {
            let entry = self.variables[slot].value.clone();
            let start = position(&entry).cloned().unwrap_or_default();
            let (now, step) = match change {
                Change::Step(step) => (&start + &(&step * &Atom::Turn(id).into()), Some(step)),
                Change::Scale => {
                    scale = Some(start.clone());
                    (self.opaque(&[&start], 0), None)
                }
                _ => {
                    let is_from_nothing = self.unrounded(&start).is_some_and(|it| it.is_zero());
                    if matches!((change, is_from_nothing), (Change::Sum, false) | (Change::Replace, _)) {
                        per_thread.push(slot);
                    }
                    // It needs no rehearsal to show that this will not stay constant.
                    if start.constant().is_some() {
                        self.variables[slot].value = moved(&entry, self.opaque(&[], 0));
                    }
                    continue;
                }
            };
            self.variables[slot].value = moved(&entry, now.clone());
            self.loops[id].counters.push(Counter { slot, now, step });
        }

        // Again while a value may still be travelling from one variable to another, or through shared memory.
        let is_settled = (0..MAX_REHEARSALS).any(|_| {
            let learnt = |this: &Self| {
                (this.combined_arrays(), this.loops[id].is_coarsened.get(), this.loops[id].counters.len())
            };
            let (entry, before) = (self.variables.clone(), learnt(self));
            let (_, guards) = self.rehearse(|this| this.turn(node, id, scale.as_ref()));
            let end = std::mem::replace(&mut self.variables, entry);
            let counters = Vec::from_iter(self.loops[id].counters.iter().map(|it| it.slot));
            before == learnt(self) && !self.carry(&end, &counters, &guards, 0, node)
        });
        if !is_settled {
            self.fail(node, "has a loop that hands values on from variable to variable too often to follow");
        }
        let (entry, stores) = (self.variables.clone(), self.record.stores.len());
        let references = self.record.references.len();
        let start = self.start();
        let (leaves, guards) = self.turn(node, id, scale.as_ref());
        let end = std::mem::replace(&mut self.variables, entry);
        let unpaired = self.range_depends(node, id, references);
        // Whether a thread leaves decides whether it gets to the next turn's stores.
        let control = unpaired | leaves.as_ref().map_or(0, |it| it.bits);
        self.record.stores[stores..].iter_mut().for_each(|store| store.control |= control);
        self.carry(&end, &[], &guards, control, node);
        let is_shared_out = self.loops[id].condition & any(STRIDED) != 0;
        for slot in per_thread.into_iter().filter(|_| is_shared_out) {
            if let Value::Number(gathered) = self.variables[slot].value.clone() {
                self.variables[slot].value = Value::Number(self.opaque(&[&gathered], self.by_side(0)));
            }
        }
        self.variables.truncate(variables);
        if is_shared_out && leaves.is_some() {
            self.object(node, LEFT_EARLY);
        } else if self.loops[id].is_paired.get() && leaves.is_some_and(|it| it.bits & FROM_SHARED != 0) {
            self.object(
                node,
                "leaves a tile early on its data, so what is skipped depends on the tile's size",
            );
        }
        self.leave_guard(self.left_by(&[Exit::Return], start));
    }

    fn combined_arrays(&self) -> usize {
        self.arrays
            .iter()
            .filter(|array| array.shared.as_ref().is_some_and(|it| it.combined.is_some()))
            .count()
    }

    /// Lets each variable but the `counters` be what it was at the `end` of a turn. Returns whether one
    /// came to depend on something new that it might hand on to another.
    fn carry(
        &mut self,
        end: &[super::Variable<'t>],
        counters: &[usize],
        guards: &[Guard],
        more: Bits,
        node: Node,
    ) -> bool {
        let control = guards.iter().fold(more, |bits, guard| bits | guard.dependence.bits);
        let partial = if control & any(STRIDED) != 0 { PARTIAL } else { 0 };
        let (test, mut has_grown) = (Dependence::of(control | partial), false);
        let first = self.opaques.len();
        for slot in (0..self.variables.len()).filter(|slot| !counters.contains(slot)) {
            let old = self.variables[slot].value.clone();
            let new = self.merge(&old, &end[slot].value, &test, node);
            let bits = |value: &Value| position(value).map_or(0, |it| self.depends(it).bits);
            // A constant may have decided a branch that later turns take the other way.
            let was_constant = position(&old).and_then(Poly::constant).is_some();
            has_grown |= new != old && (was_constant || bits(&new) != bits(&old));
            self.variables[slot].value = new;
        }
        // Later turns take them past both values.
        self.opaques[first..].iter_mut().for_each(|it| it.form = Form::Unknown);
        has_grown
    }
}
