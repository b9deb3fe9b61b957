//! How many threads or blocks each axis of the grid needs.

use super::{
    AXES, Walker,
    dependence::*,
    estimate::without_offsets,
    value::{Fact, Form},
};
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
    other.constant().is_some_and(|it| it <= 1.0) || (extent - other).is_never_negative()
}

/// How many threads or blocks get past a check: the largest of these. `None` is a count that is not known.
type Bound = Vec<Option<Poly>>;

const MAX_CASES: usize = 16;

impl Walker<'_> {
    /// Polynomials of which one is negative wherever `gap` is, with no quotient or choice left in them.
    fn relaxed(&self, gap: &Poly) -> Option<Vec<Poly>> {
        // Each case comes with the most that rounding down takes from it.
        let (mut pending, mut cases) = (vec![(gap.clone(), Poly::default())], Vec::new());
        while let Some((gap, lost)) = pending.pop() {
            let forms = gap.atoms().filter_map(|atom| Some((atom, &self.made(atom)?.form)));
            let latest =
                forms.filter(|it| !matches!(it.1, Form::Unknown | Form::Members(_))).max_by_key(|it| it.0);
            let with = |atom, value: &Poly| gap.substitute(|it| (it == atom).then(|| value.clone()));
            match latest {
                Some((atom, Form::Quotient { of: [a, b], .. })) => {
                    let weight = gap.coefficient(atom).only(|_, factor| factor > 0.0);
                    // A negative dividend is rounded up, to zero at most.
                    if weight.is_zero() && self.may_be_negative(a) {
                        pending.push((with(atom, &Poly::default())?, lost.clone()));
                    }
                    pending.push(match a.divided(b) {
                        Some(exact) => (with(atom, &exact)?, &lost + &self.unrounded(&weight)?),
                        // A sum cannot be divided by, so the rest is multiplied by it.
                        None if weight == 1.0.into() && lost.is_zero() => {
                            (a + &(&(&gap - &atom.into()) * b), lost)
                        }
                        None => return None,
                    });
                }
                Some((atom, Form::Least([a, b]) | Form::Between([a, b]))) => {
                    pending.extend([(with(atom, a)?, lost.clone()), (with(atom, b)?, lost)]);
                }
                // A whole number that is negative has one to spare.
                _ if lost.constant().is_some_and(|it| it <= 1.0) => cases.push(gap),
                _ => cases.push((&gap - &lost).plus(1.0)),
            }
            if pending.len() + cases.len() > MAX_CASES {
                return None;
            }
        }
        Some(cases)
    }

    /// How many threads or blocks along `axis` make `gap` negative.
    fn count(&self, gap: &Poly, axis: usize, by_thread: bool) -> Option<Option<Poly>> {
        let (rest, whole) = self.cancel(gap);
        let scale = gap.coefficient(Atom::Block(axis));
        let scale = if by_thread { scale.divided(&self.sides[axis])? } else { scale };
        let subtracted = gap.only(|_, factor| factor < 0.0);
        let is_alone = match by_thread {
            true => whole & any(PLACE) == PLACE << axis,
            false => !subtracted.has(|atom| matches!(atom, Atom::Thread(_))),
        };
        // Lanes and loop counters only ever add to the index, or undo a rounding.
        let is_counter =
            |atom| matches!(atom, Atom::Lane(_) | Atom::Turn(_)) || (!by_thread && atom == Atom::Block(axis));
        let rises = scale.terms().all(|it| it.1 > 0.0)
            && !rest.only(|_, factor| factor < 0.0).has(|atom| matches!(atom, Atom::Turn(_)));
        let count = rest.without(is_counter).scaled(-1.0).divided(&scale).filter(|_| is_alone && rises)?;
        (self.depends(&count).bits == 0).then(|| Some(count).filter(|it| self.formula(it).is_some()))
    }

    /// The tightest bound that `facts` set along `axis`.
    fn bound(&self, facts: &[Fact], axis: usize, by_thread: bool) -> Option<Bound> {
        let one = |fact: &Fact| -> Option<Bound> {
            let gap = fact.gap().plus(if matches!(fact, Fact::Zero(_)) { -1.0 } else { 0.0 });
            let cases = self.relaxed(&gap).unwrap_or_else(|| vec![gap]);
            cases.iter().map(|it| self.count(it, axis, by_thread)).collect()
        };
        let is_along = |fact: &&Fact| self.depends(fact.gap()).bits & (PLACE | BLOCK) << axis != 0;
        let mut bounds: Vec<_> = facts.iter().filter(is_along).filter_map(one).collect();
        if bounds.is_empty() {
            bounds.extend(chained(facts, axis).iter().filter_map(one));
        }
        let size =
            |bound: &Bound| bound.iter().map(|it| self.magnitude(it.as_ref())).fold(f64::MIN, f64::max);
        bounds.into_iter().min_by(|a, b| size(a).total_cmp(&size(b)))
    }

    /// For comparing extents.
    fn magnitude(&self, extent: Option<&Poly>) -> f64 {
        extent.and_then(|it| self.formula(&without_offsets(it))).map_or(1e9, |it| it.at(1e9, [1; 3]))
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
        let bound = |facts| self.bound(facts, axis, by_thread);
        let mut bounds = Bound::from_iter(direct.clone().filter_map(|it| bound(&it.facts)).flatten());
        bounds.extend(overhang.map(|_| None));
        // Any other store gets its values from the loads, so the grid must reach those too.
        if bounds.is_empty() || direct.filter(|it| bound(&it.facts).is_some()).count() < stores().count() {
            bounds.extend(references.iter().flat_map(|it| bound(&it.facts).unwrap_or(vec![None])));
        }
        let known = bounds
            .iter()
            .cloned()
            .max_by(|a, b| self.magnitude(a.as_ref()).total_cmp(&self.magnitude(b.as_ref())));
        let extent = known.flatten().filter(|it| self.magnitude(Some(it)) > 1.0 || !by_thread);
        let exact = match unguarded {
            _ if !by_thread => None,
            Some(cause) => Some(cause),
            None if has(TOTAL) => Some("the result depends on the number of threads".into()),
            None => (self.record.skips_barrier & kind != 0)
                .then(|| "threads past the edge would miss a barrier".into()),
        };
        let size = Poly::from(Atom::Symbol(usize::MAX));
        let main = extent.as_ref().unwrap_or(&size);
        let formula = self.formula(&without_offsets(main)).unwrap_or_default();
        let mut uncovered = Vec::from_iter(bounds.iter().flatten().filter(|it| !covers(main, it)));
        let mut is_shown = extent.is_some() && !bounds.contains(&None);
        // An exact grid has the same threads under every block, and no room for more.
        if exact.is_some() {
            is_shown &= std::mem::take(&mut uncovered).is_empty();
        }

        let unit = if by_thread { "threads" } else { "blocks" };
        if !is_shown {
            self.note(format!(
                "the source does not show how many {unit} there are along {name}, so {} stands for that number", self.spell(&without_offsets(main))
            ));
        } else if self.formula(&size).as_ref() != Some(&formula) {
            self.note(format!("the grid needs {} {unit} along {name}", self.spell(main)));
        }
        if !by_thread && has(BLOCKS) {
            return (Axis::Unknown, Vec::new());
        }
        let mut others = Vec::new();
        for other in uncovered {
            self.note(format!("the grid also needs at least {} {unit} along {name}", self.spell(other)));
            others.extend(self.formula(&without_offsets(other)));
        }
        if !by_thread {
            return (Axis::Blocks(formula), others);
        }
        if let Some(cause) = exact {
            self.require(
                Limit::Divides(axis, formula.clone()),
                format!("{cause}, so the block's {name} must divide {formula}"),
            );
        }
        (if is_strided { Axis::Strided(formula) } else { Axis::Threads(formula) }, others)
    }
}
