//! How many threads or blocks each axis of the grid needs.

use super::{AXES, Walker, dependence::*, estimate::without_offsets, value::Fact};
use crate::poly::{Atom, Poly};
use warpbook::internal::{Axis, Limit};

impl Walker<'_> {
    /// How many threads or blocks along `axis` get past `facts`. The inner `None` is for a bound whose
    /// value is not known.
    fn bound(&self, facts: &[Fact], axis: usize, by_thread: bool) -> Option<Option<Poly>> {
        let one = |fact: &Fact| {
            let (gap, slack) = match fact {
                Fact::Negative(gap) => (self.unrounded(gap)?, 0.0),
                Fact::Zero(gap) => (self.unrounded(gap)?, 1.0),
            };
            let (rest, whole) = if by_thread { self.cancel(&gap) } else { (self.cancel(&gap).0, 0) };
            let scale = gap.coefficient(Atom::Block(axis));
            let scale = if by_thread { &scale * &self.sides[axis].inverse()? } else { scale };
            let is_alone = !by_thread || whole & any(PLACE) == PLACE << axis;
            // Lanes and loop counters only ever add to the index, or undo a rounding.
            let is_counter = |atom| {
                matches!(atom, Atom::Lane(_) | Atom::Turn(_)) || (!by_thread && atom == Atom::Block(axis))
            };
            let limit = rest.without(is_counter).scaled(-1.0);
            let rises = scale.terms().all(|it| it.1 > 0.0)
                && !rest.terms().any(|(term, factor)| {
                    factor < 0.0 && term.iter().any(|it| matches!(it.0, Atom::Turn(_)))
                });
            let count = &limit.plus(slack) * &scale.inverse().filter(|_| is_alone && rises)?;
            (self.depends(&count).bits == 0).then(|| Some(count).filter(|it| self.formula(it).is_some()))
        };
        let bounds: Vec<_> = facts.iter().filter_map(one).collect();
        bounds.into_iter().min_by(|a, b| self.magnitude(a.as_ref()).total_cmp(&self.magnitude(b.as_ref())))
    }

    /// For comparing extents.
    fn magnitude(&self, extent: Option<&Poly>) -> f64 {
        extent.and_then(|it| self.formula(&without_offsets(it))).map_or(1e9, |it| it.at(1e9, [1; 3]))
    }

    /// `all` is what any store depends on.
    pub(super) fn size_axis(&mut self, axis: usize, all: Bits) -> Axis {
        let (name, by_thread) = (AXES[axis], all & PLACE << axis != 0);
        let has = |kind: Bits| all & kind << axis != 0;
        match (by_thread, has(STRIDED), has(BLOCK)) {
            (false, false, false) => return Axis::Unused,
            (false, true, false) => return Axis::Blocks(1.0.into()),
            (false, false, true) => {
                let side = self.formula(&Atom::Side(axis).into()).unwrap_or_default();
                self.require(
                    Limit::AtMost(side, 1.0),
                    format!("each block takes one item along {name}, so its {name} must be 1"),
                );
            }
            _ => {}
        }
        let kind = if by_thread { PLACE } else { BLOCK } << axis;
        let stores = || self.record.stores.iter().filter(|store| store.bits() & kind != 0);
        let global =
            self.record.references.iter().filter(|it| self.arrays[it.pointer.array].shared.is_none());
        let references: Vec<_> =
            global.filter(|it| self.depends(&it.pointer.offset).bits & kind != 0).collect();
        let unguarded =
            references.iter().find(|it| self.bound(&it.facts, axis, by_thread).is_none()).map(|it| it.node);
        let is_strided =
            references.iter().all(|it| self.depends(&it.pointer.offset).bits & STRIDED << axis != 0)
                && has(STRIDED);

        // A reduction's store is not guarded, though the loads behind it are.
        let direct = stores()
            .filter(|store| store.value & (COMBINED | PARTIAL | WARP) == 0 || store.address & kind != 0);
        // A store by the threads past the edge is as bad as a reference with no check.
        let overhang = direct
            .clone()
            .find(|it| it.control & kind != 0 && self.bound(&it.facts, axis, by_thread).is_none());
        let unguarded = unguarded.or(overhang.map(|it| it.node));
        let mut bounds: Vec<_> = direct.map(|store| self.bound(&store.facts, axis, by_thread)).collect();
        if bounds.is_empty() {
            bounds.extend(references.iter().map(|it| self.bound(&it.facts, axis, by_thread)));
        }
        let known = bounds
            .iter()
            .map(|it| it.clone().flatten())
            .max_by(|a, b| self.magnitude(a.as_ref()).total_cmp(&self.magnitude(b.as_ref())));
        let extent = known.flatten().filter(|it| self.magnitude(Some(it)) > 1.0 || !by_thread);
        let unit = if by_thread { "threads" } else { "blocks" };
        let note = match &extent {
            Some(extent) => format!("the grid needs {} {unit} along {name}", self.spell(extent)),
            None => format!(
                "the source does not show how many {unit} there are along {name}, so n stands for that number"
            ),
        };
        let size = Poly::from(Atom::Symbol(usize::MAX));
        let formula = self.formula(&without_offsets(extent.as_ref().unwrap_or(&size))).unwrap_or_default();
        if extent.is_none() || self.formula(&size).as_ref() != Some(&formula) {
            self.note(note);
        }
        if !by_thread {
            return if has(BLOCKS) { Axis::Unknown } else { Axis::Blocks(formula) };
        }
        let exact = match unguarded {
            Some(node) => Some(format!("{} has no bounds check", self.unit.place(node))),
            None if has(TOTAL) => Some("the result depends on the number of threads".into()),
            None => (self.record.skips_barrier & kind != 0)
                .then(|| "threads past the edge would miss a barrier".into()),
        };
        if let Some(cause) = exact {
            self.require(
                Limit::Divides(axis, formula.clone()),
                format!("{cause}, so the block's {name} must divide {formula}"),
            );
        }
        if is_strided { Axis::Strided(formula) } else { Axis::Threads(formula) }
    }
}
