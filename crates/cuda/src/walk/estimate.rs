//! From polynomials to formulas in the problem size, and to words.

use super::{
    AXES, Walker,
    dependence::{PLACE, any},
    value::Fact,
};
use crate::poly::{Atom, Poly, Term};
use warpbook::internal::Formula;

fn has_symbol(term: &Term) -> bool {
    term.iter().any(|it| matches!(it.0, Atom::Symbol(_)) && it.1 > 0)
}

/// Every scalar is taken to be the problem size, so `end - start` would be nothing. This takes what is
/// subtracted to be an offset from zero.
pub fn without_offsets(value: &Poly) -> Poly {
    value.only(|term, factor| factor > 0.0 || !has_symbol(term))
}

impl Walker<'_> {
    /// A usual value for a trip count, in scalars and the block's sides.
    pub(super) fn typical(&self, trips: &Poly) -> Option<Poly> {
        let size = Poly::from(Atom::Symbol(usize::MAX));
        let blocks = |axis: usize| size.divided(&self.sides[axis]);
        let trips = without_offsets(&self.unrounded(trips)?).substitute(|atom| match atom {
            Atom::Thread(_) | Atom::Lane(_) => Some(Poly::default()),
            Atom::Block(axis) => Some(blocks(axis)?.scaled(0.5)),
            Atom::Blocks(axis) => blocks(axis),
            Atom::Turn(id) => Some(self.loops[id].cost.scaled(0.5)),
            _ => None,
        })?;
        (self.formula(&trips)?.at(1024.0, [16; 3]) > 0.0).then_some(trips)
    }

    /// How often a thread runs the present code, counting only the outer `depth` loops. A rehearsal is not counted.
    pub(super) fn runs(&self, depth: usize) -> Poly {
        if self.record.is_rehearsal {
            return Poly::default();
        }
        let longer = |runs: Poly, id: &usize| {
            Some(&runs * &self.loops[*id].cost).filter(Poly::is_modest).unwrap_or(runs)
        };
        let runs = self.nest[..depth].iter().fold(Poly::from(1.0), longer);
        // Code for one row or one element is as good as never run.
        let is_rare =
            self.facts().any(|fact| matches!(fact, Fact::Zero(gap) if self.cancel(gap).1 & any(PLACE) != 0));
        Poly::from(Atom::Symbol(usize::MAX))
            .inverse()
            .filter(|_| is_rare)
            .map_or(runs.clone(), |share| &runs * &share)
    }

    /// `value` with every scalar as the problem size, if it holds only those and the block's sides.
    pub(super) fn formula(&self, value: &Poly) -> Option<Formula> {
        let term = |(term, factor): (&Term, f64)| {
            let mut powers = [0_i8; 4];
            for &(atom, power) in term {
                match atom {
                    Atom::Symbol(_) => powers[0] += power,
                    Atom::Side(axis) => powers[axis + 1] += power,
                    Atom::Blocks(axis) => {
                        powers[0] += power;
                        powers[axis + 1] -= power;
                    }
                    _ => return None,
                }
            }
            Some((powers, factor))
        };
        self.unrounded(value)?.terms().map(term).collect()
    }

    /// `value` in the source's own names.
    pub(super) fn spell(&self, value: &Poly) -> String {
        let name = |atom: Atom| match atom {
            Atom::Symbol(id) => self.symbols.get(id).map_or("n".into(), String::clone),
            Atom::Side(axis) => match self.tuned.iter().find(|it| it.1 == axis) {
                Some((name, _)) => name.clone(),
                None => format!("blockDim.{}", AXES[axis]),
            },
            _ => "?".into(),
        };
        let value = self.unrounded(value).unwrap_or_else(|| value.clone());
        let mut terms: Vec<_> = value.terms().collect();
        terms.sort_by_key(|(term, factor)| (*factor < 0.0, term.is_empty()));
        let mut text = String::new();
        for (term, factor) in terms {
            let side = |sign: i8| {
                term.iter().flat_map(move |it| (0..it.1 * sign).map(move |_| name(it.0))).collect::<Vec<_>>()
            };
            let (mut above, mut below, size) = (side(1), side(-1), factor.abs());
            if size < 1.0 && size.recip().fract() == 0.0 {
                below.push(size.recip().to_string());
            } else if size != 1.0 {
                above.insert(0, size.to_string());
            }
            text += [["", "-"], [" + ", " - "]][usize::from(!text.is_empty())][usize::from(factor < 0.0)];
            text += &if above.is_empty() { "1".into() } else { above.join("*") };
            text.extend(below.iter().map(|it| format!("/{it}")));
        }
        if text.is_empty() { "0".into() } else { text }
    }
}
