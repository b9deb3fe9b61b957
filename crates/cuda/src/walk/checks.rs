//! How many threads or blocks a kernel's bounds checks let through.

use super::{
    AXES, Walker,
    dependence::*,
    estimate::without_offsets,
    staging::is_thread,
    value::{Fact, Form},
};
use crate::poly::{Atom, Poly};

/// What follows for `axis` from its bound by another, as `j < n` does from `j <= i` and `i < n`.
fn chained(facts: &[Fact], axis: usize) -> Vec<Fact> {
    let gaps = facts.iter().filter(|it| matches!(it, Fact::Negative(_))).map(Fact::gap);
    let (own, others): (Vec<_>, Vec<_>) = gaps.partition(|gap| gap.has(|atom| atom == Atom::Block(axis)));
    own.iter().flat_map(|a| others.iter().map(|b| Fact::Negative((*a + *b).plus(1.0)))).collect()
}

/// How many threads or blocks get past a check: the largest of these. `None` is a count that is not known.
type Bound = Vec<Option<Poly>>;

/// What a kernel's checks say of one axis.
pub struct Checks {
    pub bound: Bound,
    /// The first place that has none.
    pub unguarded: Option<String>,
    /// Whether every reference is in a loop that would cope with a smaller grid.
    pub is_strided: bool,
}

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
            match latest {
                Some((atom, Form::Quotient { of: [a, b], .. })) => {
                    let weight = gap.coefficient(atom).only(|_, factor| factor > 0.0);
                    // A negative dividend is rounded up, to zero at most.
                    if weight.is_zero() && self.may_be_negative(a) {
                        pending.push((gap.with(atom, &Poly::default())?, lost.clone()));
                    }
                    pending.push(match a.divided(b) {
                        Some(exact) => (gap.with(atom, &exact)?, &lost + &self.unrounded(&weight)?),
                        // A sum cannot be divided by, so the rest is multiplied by it.
                        None if weight == 1.0.into() && lost.is_zero() => {
                            (a + &(&(&gap - &atom.into()) * b), lost)
                        }
                        None => return None,
                    });
                }
                Some((atom, Form::Least([a, b]) | Form::Between([a, b]))) => {
                    pending.extend([(gap.with(atom, a)?, lost.clone()), (gap.with(atom, b)?, lost)]);
                }
                // A whole number that is negative has one to spare.
                _ if lost.constant().is_some_and(|it| it <= 1.0) => cases.push(gap),
                _ => cases.push((&gap - &lost).plus(1.0)),
            }
            if pending.len() + cases.len() > MAX_CASES || pending.last().is_some_and(|it| !it.0.is_modest()) {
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
        let is_alone = match by_thread {
            true => whole & any(PLACE) == PLACE << axis,
            false => !gap.subtracts(is_thread),
        };
        // Lanes and loop counters only ever add to the index, or undo a rounding.
        let is_counter =
            |atom| matches!(atom, Atom::Lane(_) | Atom::Turn(_)) || (!by_thread && atom == Atom::Block(axis));
        let rises =
            scale.terms().all(|it| it.1 > 0.0) && !rest.subtracts(|atom| matches!(atom, Atom::Turn(_)));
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
        let size = |bound: &Bound| self.magnitude(self.greatest(bound));
        bounds.into_iter().min_by(|a, b| size(a).total_cmp(&size(b)))
    }

    /// The largest count in `bound`, unless that is one which is not known.
    pub(super) fn greatest<'b>(&self, bound: &'b Bound) -> Option<&'b Poly> {
        bound.iter().map(Option::as_ref).max_by(|a, b| self.magnitude(*a).total_cmp(&self.magnitude(*b)))?
    }

    /// For comparing extents.
    pub(super) fn magnitude(&self, extent: Option<&Poly>) -> f64 {
        extent.and_then(|it| self.formula(&without_offsets(it))).map_or(1e9, |it| it.at(1e9, [1; 3]))
    }

    pub(super) fn checks(&self, axis: usize, by_thread: bool) -> Checks {
        let kind = if by_thread { PLACE } else { BLOCK } << axis;
        let (mut unguarded, mut is_strided) = (None, !self.is_coarsened());
        let mut of_references = Bound::new();
        for reference in self.record.references.iter().filter(|it| !self.is_shared(it)) {
            let bits = self.depends(&reference.pointer.offset).bits;
            if bits & kind != 0 {
                is_strided &= bits & STRIDED << axis != 0;
                of_references.extend(self.bound(&reference.facts, axis, by_thread).unwrap_or_else(|| {
                    unguarded.get_or_insert((reference.node, &reference.facts));
                    vec![None]
                }));
            }
        }
        let (mut bound, mut follows_loads) = (Bound::new(), false);
        for store in self.record.stores.iter().filter(|store| store.bits() & kind != 0) {
            // A reduction's store is not guarded, though the loads behind it are.
            let is_direct = store.value & (COMBINED | PARTIAL | WARP) == 0 || store.address & kind != 0;
            match is_direct.then(|| self.bound(&store.facts, axis, by_thread)) {
                Some(Some(own)) => bound.extend(own),
                // A store by the threads past the edge is as bad as a reference with no check.
                Some(None) if store.control & kind != 0 => {
                    unguarded.get_or_insert((store.node, &store.facts));
                    bound.push(None);
                    follows_loads = true;
                }
                _ => follows_loads = true,
            }
        }
        if follows_loads {
            bound.extend(of_references);
        }
        let unguarded = unguarded.map(|(node, facts)| {
            let is_checked = facts.iter().any(|it| self.depends(it.gap()).bits & kind != 0);
            let alone = if is_checked { format!(" on {} alone", AXES[axis]) } else { String::new() };
            format!("{} has no bounds check{alone}", self.unit.place(node))
        });
        Checks { bound, unguarded, is_strided }
    }
}
