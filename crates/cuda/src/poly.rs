//! Integer expressions as polynomials, in which `blockIdx.x * blockDim.x + threadIdx.x` is the same
//! however it was spelled.

use std::{
    ops::{Add, Mul, Sub},
    rc::Rc,
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Atom {
    /// `threadIdx`, `blockIdx`, `blockDim` and `gridDim` along an axis.
    Thread(usize),
    Block(usize),
    Side(usize),
    Blocks(usize),
    /// `threadIdx.x` modulo this.
    Lane(u32),
    /// A scalar whose value is not known until the launch.
    Symbol(usize),
    /// The turns that a loop has made.
    Turn(usize),
    /// Anything that is not a polynomial, such as a value from memory.
    Opaque(usize),
}

/// Atoms in order, each with its power.
pub type Term = Vec<(Atom, i8)>;

/// Terms in order, each with its factor. They are shared, as every branch copies every variable.
#[derive(Debug, Clone, Default)]
pub struct Poly(Rc<[(Term, f64)]>);

impl PartialEq for Poly {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0) || self.0 == other.0
    }
}

/// In order of key, with the amounts of equal keys added up.
fn totals<K: Ord, V: Copy>(mut all: Vec<(K, V)>, add: fn(V, V) -> V) -> Vec<(K, V)> {
    all.sort_by(|a, b| a.0.cmp(&b.0));
    all.dedup_by(|next, kept| {
        let is_same = next.0 == kept.0;
        if is_same {
            kept.1 = add(kept.1, next.1);
        }
        is_same
    });
    all
}

impl From<f64> for Poly {
    fn from(value: f64) -> Self {
        Self::from_iter([(Vec::new(), value)])
    }
}

impl From<Atom> for Poly {
    fn from(atom: Atom) -> Self {
        Self::from_iter([(vec![(atom, 1)], 1.0)])
    }
}

impl FromIterator<(Term, f64)> for Poly {
    fn from_iter<I: IntoIterator<Item = (Term, f64)>>(terms: I) -> Self {
        let mut sum = totals(Vec::from_iter(terms), f64::add);
        sum.retain(|it| it.1.abs() > 1e-12);
        Self(sum.into())
    }
}

impl Add for &Poly {
    type Output = Poly;

    fn add(self, other: Self) -> Poly {
        match (self, other) {
            (only, zero) | (zero, only) if zero.is_zero() => only.clone(),
            _ => self.0.iter().chain(&*other.0).cloned().collect(),
        }
    }
}

impl Sub for &Poly {
    type Output = Poly;

    fn sub(self, other: Self) -> Poly {
        self.add(&other.scaled(-1.0))
    }
}

fn product(left: &Term, right: &Term) -> Term {
    let mut powers = totals([&left[..], right].concat(), i8::saturating_add);
    powers.retain(|it| it.1 != 0);
    powers
}

impl Mul for &Poly {
    type Output = Poly;

    fn mul(self, other: Self) -> Poly {
        self.terms().flat_map(|a| other.terms().map(move |b| (product(a.0, b.0), a.1 * b.1))).collect()
    }
}

impl Poly {
    pub fn terms(&self) -> impl Iterator<Item = (&Term, f64)> {
        self.0.iter().map(|(term, factor)| (term, *factor))
    }

    pub fn atoms(&self) -> impl Iterator<Item = Atom> {
        self.0.iter().flat_map(|it| &it.0).map(|it| it.0)
    }

    pub fn has(&self, wanted: impl Fn(Atom) -> bool) -> bool {
        self.atoms().any(wanted)
    }

    pub fn has_opaque(&self) -> bool {
        self.has(|atom| matches!(atom, Atom::Opaque(_)))
    }

    /// Whether a `wanted` atom is in a term that is subtracted.
    pub fn subtracts(&self, wanted: impl Fn(Atom) -> bool) -> bool {
        self.terms().any(|(term, factor)| factor < 0.0 && term.iter().any(|it| wanted(it.0)))
    }

    pub fn is_zero(&self) -> bool {
        self.0.is_empty()
    }

    pub fn constant(&self) -> Option<f64> {
        self.atoms().next().is_none().then(|| self.offset())
    }

    /// The opaque value that it is, and nothing more.
    pub fn opaque(&self) -> Option<usize> {
        match &self.0[..] {
            [(term, 1.0)] if let [(Atom::Opaque(id), 1)] = term[..] => Some(id),
            _ => None,
        }
    }

    fn factor(&self, term: &Term) -> f64 {
        self.0.binary_search_by(|it| it.0.cmp(term)).map_or(0.0, |at| self.0[at].1)
    }

    /// Its constant term.
    pub fn offset(&self) -> f64 {
        self.factor(&Vec::new())
    }

    pub fn scaled(&self, by: f64) -> Self {
        self.terms().map(|(term, factor)| (term.clone(), factor * by)).collect()
    }

    pub fn plus(&self, value: f64) -> Self {
        self + &value.into()
    }

    /// Only the terms that `keep` accepts.
    pub fn only(&self, keep: impl Fn(&Term, f64) -> bool) -> Self {
        let kept = || self.0.iter().filter(|it| keep(&it.0, it.1));
        if kept().count() == self.0.len() { self.clone() } else { Self(kept().cloned().collect()) }
    }

    /// Only the terms with no `unwanted` atom.
    pub fn without(&self, unwanted: impl Fn(Atom) -> bool) -> Self {
        self.only(|term, _| !term.iter().any(|it| unwanted(it.0)))
    }

    /// What multiplies `atom`.
    pub fn coefficient(&self, atom: Atom) -> Self {
        let linear = self.terms().filter(|(term, _)| term.contains(&(atom, 1)));
        linear.map(|(term, factor)| (product(term, &vec![(atom, -1)]), factor)).collect()
    }

    /// Whether each term of `part` is here with the same factor.
    pub fn contains(&self, part: &Self) -> bool {
        part.terms().all(|(term, factor)| (self.factor(term) / factor - 1.0).abs() < 1e-9)
    }

    /// The atoms that `self - other` has, without working that out.
    pub fn differing<'p>(&'p self, other: &'p Self) -> impl Iterator<Item = Atom> {
        let only_in = |a: &'p Self, b: &'p Self| a.0.iter().filter(move |it| b.factor(&it.0) != it.1);
        only_in(self, other).chain(only_in(other, self)).flat_map(|it| &it.0).map(|it| it.0)
    }

    /// One over it, if it is a single term.
    pub fn inverse(&self) -> Option<Self> {
        let (term, factor) = self.terms().next().filter(|_| self.0.len() == 1)?;
        Some(Self::from_iter([(
            term.iter().map(|&(atom, power)| (atom, power.saturating_neg())).collect(),
            1.0 / factor,
        )]))
    }

    pub fn divided(&self, by: &Self) -> Option<Self> {
        Some(self * &by.inverse()?)
    }

    /// Only the terms that are whole numbers wherever their atoms are.
    pub fn integral_part(&self) -> Self {
        self.only(|term, factor| factor.fract() == 0.0 && term.iter().all(|it| it.1 > 0))
    }

    /// Whether that shows in its terms, given that scalars are sizes of one or more.
    pub fn is_never_negative(&self) -> bool {
        let from_one = |atom| matches!(atom, Atom::Symbol(_)).then(|| Self::from(atom).plus(1.0));
        !self.has_opaque() && self.substitute(from_one).is_some_and(|all| all.terms().all(|it| it.1 > 0.0))
    }

    /// Whether it is small enough to go on computing with.
    pub fn is_modest(&self) -> bool {
        let degree = |term: &Term| term.iter().map(|it| i32::from(it.1).abs()).sum::<i32>();
        self.0.len() <= 48 && self.terms().all(|(term, factor)| degree(term) <= 8 && factor.abs() < 1e19)
    }

    /// With `value` in place of `atom`.
    pub fn with(&self, atom: Atom, value: &Self) -> Option<Self> {
        self.substitute(|it| (it == atom).then(|| value.clone()))
    }

    /// With each atom that `replacement` knows replaced, all at once. `None` if that grows too large,
    /// or divides by a sum.
    pub fn substitute(&self, replacement: impl Fn(Atom) -> Option<Self>) -> Option<Self> {
        if !self.has(|atom| replacement(atom).is_some()) {
            return Some(self.clone());
        }
        let mut sum = Self::default();
        for (term, factor) in self.terms() {
            let mut value = Self::from(factor);
            for &(atom, power) in term {
                let base = replacement(atom).unwrap_or_else(|| atom.into());
                let base = if power < 0 { base.inverse()? } else { base };
                for _ in 0..power.unsigned_abs() {
                    value = Some(&value * &base).filter(Self::is_modest)?;
                }
            }
            sum = &sum + &value;
        }
        Some(sum)
    }
}
