//! How many threads or blocks each axis of the grid needs.

use super::{AXES, Walker, dependence::*, estimate::without_offsets, value::Fact};
use crate::poly::{Atom, Poly};
use warpbook::internal::{Axis, Formula, Limit};

/// What follows for `axis` from its bound by another, as `j < n` does from `j <= i` and `i < n`.
fn chained(facts: &[Fact], axis: usize) -> Vec<Fact> {
    let gaps = facts.iter().filter(|it| matches!(it, Fact::Negative(_))).map(Fact::gap);
    let (own, others): (Vec<_>, Vec<_>) = gaps.partition(|gap| gap.has(|atom| atom == Atom::Block(axis)));
    own.iter().flat_map(|a| others.iter().map(|b| Fact::Negative((*a + *b).plus(1.0)))).collect()
}

/// Whether `extent` is at least `other`, whatever sizes they are made of.
fn covers(extent: &Poly, other: &Poly) -> bool {
    let from_one = |atom| matches!(atom, Atom::Symbol(_)).then(|| Poly::from(atom).plus(1.0));
    let excess = (extent - other).substitute(from_one);
    other.constant().is_some_and(|it| it <= 1.0) || excess.is_some_and(|all| all.terms().all(|it| it.1 > 0.0))
}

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
        let mut bounds: Vec<_> = facts.iter().filter_map(one).collect();
        if bounds.is_empty() {
            bounds.extend(chained(facts, axis).iter().filter_map(one));
        }
        bounds.into_iter().min_by(|a, b| self.magnitude(a.as_ref()).total_cmp(&self.magnitude(b.as_ref())))
    }

    /// For comparing extents.
    fn magnitude(&self, extent: Option<&Poly>) -> f64 {
        extent.and_then(|it| self.formula(&without_offsets(it))).map_or(1e9, |it| it.at(1e9, [1; 3]))
    }

    /// Those of `bounds` that `extent` does not always cover, with a note of each.
    fn uncovered(&mut self, extent: &Poly, bounds: &[Option<Option<Poly>>], what: &str) -> Vec<Formula> {
        let mut all = Vec::new();
        for other in bounds.iter().flatten().flatten().filter(|it| !covers(extent, it)) {
            self.note(format!("the grid also needs at least {} {what}", self.spell(other)));
            all.extend(self.formula(&without_offsets(other)));
        }
        all
    }

    /// The axis, and its other extents. `all` is what any store depends on.
    pub(super) fn size_axis(&mut self, axis: usize, all: Bits) -> (Axis, Vec<Formula>) {
        let (name, by_thread) = (AXES[axis], all & PLACE << axis != 0);
        let has = |kind: Bits| all & kind << axis != 0;
        match (by_thread, has(STRIDED), has(BLOCK)) {
            (false, false, false) => return (Axis::Unused, Vec::new()),
            (false, true, false) => return (Axis::Blocks(1.0.into()), Vec::new()),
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
        let mut checks = references.iter().map(|it| (it.node, &it.facts));
        let unguarded = checks.find(|it| self.bound(it.1, axis, by_thread).is_none());
        let is_strided =
            references.iter().all(|it| self.depends(&it.pointer.offset).bits & STRIDED << axis != 0)
                && has(STRIDED)
                && !self.is_coarsened();

        // A reduction's store is not guarded, though the loads behind it are.
        let direct = stores()
            .filter(|store| store.value & (COMBINED | PARTIAL | WARP) == 0 || store.address & kind != 0);
        // A store by the threads past the edge is as bad as a reference with no check.
        let overhang = direct
            .clone()
            .find(|it| it.control & kind != 0 && self.bound(&it.facts, axis, by_thread).is_none());
        let unguarded = unguarded.or(overhang.map(|it| (it.node, &it.facts))).map(|(node, facts)| {
            let is_checked = facts.iter().any(|it| self.depends(it.gap()).bits & kind != 0);
            let alone = if is_checked { format!(" on {name} alone") } else { String::new() };
            format!("{} has no bounds check{alone}", self.unit.place(node))
        });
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
        let what = format!("{unit} along {name}");
        let note = match &extent {
            Some(extent) => format!("the grid needs {} {what}", self.spell(extent)),
            None => format!(
                "the source does not show how many {unit} there are along {name}, so n stands for that number"
            ),
        };
        let size = Poly::from(Atom::Symbol(usize::MAX));
        let main = extent.as_ref().unwrap_or(&size);
        let formula = self.formula(&without_offsets(main)).unwrap_or_default();
        if extent.is_none() || self.formula(&size).as_ref() != Some(&formula) {
            self.note(note);
        }
        if !by_thread {
            return match has(BLOCKS) {
                true => (Axis::Unknown, Vec::new()),
                false => (Axis::Blocks(formula), self.uncovered(main, &bounds, &what)),
            };
        }
        let exact = match unguarded {
            Some(cause) => Some(cause),
            None if has(TOTAL) => Some("the result depends on the number of threads".into()),
            None => (self.record.skips_barrier & kind != 0)
                .then(|| "threads past the edge would miss a barrier".into()),
        };
        // An exact grid has the same threads under every block, and no room for more.
        let others = if exact.is_none() { self.uncovered(main, &bounds, &what) } else { Vec::new() };
        if let Some(cause) = exact {
            self.require(
                Limit::Divides(axis, formula.clone()),
                format!("{cause}, so the block's {name} must divide {formula}"),
            );
        }
        (if is_strided { Axis::Strided(formula) } else { Axis::Threads(formula) }, others)
    }
}
