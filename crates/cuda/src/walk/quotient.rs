//! Division, which rounds.
//!
//! A quotient is a value of its own, so that `n / blockDim.x * blockDim.x` is not taken for `n`. It keeps its
//! operands for whatever needs only its size.

use super::{
    AXES, Walker,
    value::{Form, Opaque},
};
use crate::poly::{Atom, Poly};
use tree_sitter::Node;
use warpbook::internal::Limit;

/// How many of the latest quotients a new one is compared with.
const REMEMBERED: usize = 64;

/// Which of its block's warps or tiles, of `width` threads each, a thread is in.
pub fn group_number(width: u32) -> Poly {
    (&Poly::from(Atom::Thread(0)) - &Atom::Lane(width).into()).scaled(1.0 / f64::from(width))
}

impl Walker<'_> {
    /// The lane, if `value` modulo `by` is a thread's place in its warp or in a smaller tile.
    fn lane(&mut self, value: &Poly, by: &Poly, node: Node) -> Option<Poly> {
        let width =
            by.constant().filter(|&it| (2.0..=64.0).contains(&it) && (it as u32).is_power_of_two())?;
        let rest = value - &Atom::Thread(0).into();
        let is_multiple = |(term, factor): (&Vec<_>, f64)| {
            factor % if term.contains(&(Atom::Side(0), 1)) { 1.0 } else { width } == 0.0
        };
        let is_whole = self.cancel(value).1 != 0;
        if !rest.terms().all(is_multiple)
            || rest.has(|it| it == Atom::Thread(0))
            || (is_whole && width < 32.0)
        {
            return None;
        }
        self.require_multiple(0, width as u32, node);
        Some(Atom::Lane(width as u32).into())
    }

    pub(super) fn require_multiple(&mut self, axis: usize, unit: u32, node: Node) {
        let (place, name) = (self.unit.place(node), AXES[axis]);
        self.require(Limit::Multiple(axis, unit), format!("{place} works in groups of {unit} threads, so the block's {name} must be a multiple of {unit}"));
    }

    /// The axis and the size of the groups, if `a / b` counts those in a block, or the warps in the grid.
    fn groups(&self, a: &Poly, b: &Poly) -> Option<(usize, u32)> {
        let unit = b.constant().filter(|it| *it > 2.0)? as u32;
        let is_total = matches!(unit, 32 | 64) && *a == &self.sides[0] * &Atom::Blocks(0).into();
        Some((self.sides.iter().position(|side| side == a).or(is_total.then_some(0))?, unit))
    }

    pub(super) fn quotient(&mut self, a: &Poly, b: &Poly, is_real: bool, node: Node) -> Option<Poly> {
        [a, b].into_iter().for_each(|it| self.require_linear(it));
        if self.varies(b) || b.is_zero() {
            return None;
        }
        if !is_real && let Some(lane) = self.lane(a, b, node) {
            return (a - &lane).divided(b);
        }
        let (a, b) = &match a.opaque().map(|id| &self.opaques[id].form) {
            // Dividing whole numbers twice rounds no more than dividing once by both.
            Some(Form::Quotient { of: [a, first], is_real: false, .. }) if !is_real => {
                (a.clone(), Some(first * b).filter(Poly::is_modest)?)
            }
            _ => (a.clone(), b.clone()),
        };
        let is_index =
            |atom| matches!(atom, Atom::Thread(_) | Atom::Lane(_) | Atom::Block(_) | Atom::Turn(_));
        if a.has(is_index) || b.has(is_index) || self.varies(a) {
            return Some(self.fresh_quotient(a, b, is_real));
        }
        if let Some((axis, unit)) = self.groups(a, b) {
            self.require_multiple(axis, unit, node);
            return a.divided(b);
        }
        a.divided(b).filter(|it| *it == it.integral_part()).or_else(|| self.steady_quotient(a, b, is_real))
    }

    pub(super) fn fresh_quotient(&mut self, a: &Poly, b: &Poly, is_real: bool) -> Poly {
        // Under a large divisor, nearly all of a warp's threads get the same quotient.
        let small = b.constant().filter(|it| it.abs() < 32.0).map_or(0.0, f64::recip);
        let strides = [0, 1, 2].map(|axis| Some(self.stride(a, axis)?.scaled(small)));
        let exact = self.unrounded(a).zip(self.unrounded(b)).and_then(|(a, b)| a.divided(&b));
        let form =
            Form::Quotient { of: [a.clone(), b.clone()], exact: exact.filter(Poly::is_modest), is_real };
        self.opaque_with(self.depends(a).join(&self.depends(b)), strides, form)
    }

    /// One with no index in it, which is the same value wherever it is written.
    fn steady_quotient(&mut self, a: &Poly, b: &Poly, real: bool) -> Option<Poly> {
        let is_same = |id: &&usize| match &self.opaques[**id].form {
            Form::Quotient { of, is_real, .. } => of.each_ref() == [a, b] && *is_real == real,
            _ => false,
        };
        if let Some(&id) = self.quotients.iter().rev().take(REMEMBERED).find(is_same) {
            return Some(Atom::Opaque(id).into());
        }
        let quotient = self.fresh_quotient(a, b, real);
        let (id, operands) = (quotient.opaque()?, a.atoms().chain(b.atoms()));
        self.opaques[id].loops = operands.filter_map(|it| Some(self.made(it)?.loops)).max().unwrap_or(0);
        self.quotients.push(id);
        Some(quotient)
    }

    /// `value` rounded down, or else `up` as `(n + TILE - 1) / TILE` does to `(float)n / TILE`.
    pub(super) fn rounded(&mut self, value: &Poly, up: bool, node: Node) -> Option<Poly> {
        match value.opaque().map(|id| self.opaques[id].form.clone()) {
            Some(Form::Quotient { of: [a, b], is_real: true, .. }) => {
                self.quotient(&if up { (&a + &b).plus(-1.0) } else { a }, &b, false, node)
            }
            Some(Form::Quotient { .. }) => Some(value.clone()),
            // Only an opaque value can have a fraction.
            _ if !value.has_opaque() => Some(value.clone()),
            _ => Some(self.fresh_quotient(&value.plus(f64::from(up)), &1.0.into(), false)),
        }
    }

    pub(super) fn remainder(&mut self, a: &Poly, b: &Poly, node: Node) -> Option<Poly> {
        if self.varies(b) {
            return None;
        }
        self.lane(a, b, node).or_else(|| {
            let strides = [0, 1, 2].map(|axis| self.stride(a, axis));
            let most = b.plus(-1.0);
            let form = Form::Between([most.scaled(if self.may_be_negative(a) { -1.0 } else { 0.0 }), most]);
            Some(self.opaque_with(self.depends(a).join(&self.depends(b)), strides, form))
        })
    }

    pub(super) fn may_be_negative(&self, value: &Poly) -> bool {
        !self.unrounded(value).is_some_and(|it| it.is_never_negative())
    }

    pub(super) fn made(&self, atom: Atom) -> Option<&Opaque> {
        if let Atom::Opaque(id) = atom { Some(&self.opaques[id]) } else { None }
    }

    /// `value` unrounded, if it then holds only scalars.
    pub(super) fn in_scalars(&self, value: &Poly) -> Option<Poly> {
        self.unrounded(value).filter(|it| it.atoms().all(|atom| matches!(atom, Atom::Symbol(_))))
    }

    /// With each quotient written as a division.
    pub(super) fn unrounded(&self, value: &Poly) -> Option<Poly> {
        value.substitute(|atom| match &self.made(atom)?.form {
            Form::Quotient { exact, .. } => exact.clone(),
            _ => None,
        })
    }
}
