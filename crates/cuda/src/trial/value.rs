//! What an expression is in each of the threads that run it.

use crate::{
    preprocess::fold,
    types::{Class, Type},
    whole::{INT, LONG, UNSIGNED, Whole},
};
use std::rc::Rc;

#[derive(Clone)]
pub enum Kind {
    Integer(Whole),
    Real,
    /// Addresses of elements, or of rows of these lengths.
    Pointer(Type, Vec<f64>),
    /// The address of a variable.
    Address(usize),
    /// A structure or vector, with each scalar in it.
    Structure(Type, Rc<[Value]>),
    /// The size of a block or tile, as a cooperative group.
    Group,
    Grid,
}

#[derive(Clone)]
pub struct Value {
    pub kind: Kind,
    /// One number for all threads, or one for each.
    pub lanes: Rc<[f64]>,
}

impl Default for Value {
    fn default() -> Self {
        Self::integer(0.0)
    }
}

impl Kind {
    pub fn of(named: Type) -> Self {
        match named.class {
            Class::Integer => Self::Integer(Whole::of(named)),
            Class::Real | Class::Unknown => Self::Real,
            Class::Structure => Self::Structure(named, Rc::default()),
        }
    }

    /// That of a result made from both.
    pub fn wider(&self, other: &Self) -> Self {
        match (self, other) {
            (Self::Integer(a), Self::Integer(b)) => Self::Integer(*a.max(b)),
            (Self::Integer(_), wider) | (wider, _) => wider.clone(),
        }
    }

    /// The bytes that a pointer moves by.
    fn step(&self) -> Option<f64> {
        let Self::Pointer(element, row) = self else { return None };
        Some(f64::from(element.bytes) * row.iter().product::<f64>())
    }
}

impl Value {
    pub fn new(kind: Kind, number: f64) -> Self {
        Self { kind, lanes: [number].into() }
    }

    pub fn integer(number: f64) -> Self {
        Self::new(Kind::Integer(if INT.holds(number) { INT } else { LONG }), number)
    }

    pub fn unsigned(number: f64) -> Self {
        Self::new(Kind::Integer(UNSIGNED), number)
    }

    pub fn structure(of: Type, scalars: Vec<Self>) -> Self {
        Self::new(Kind::Structure(of, scalars.into()), 0.0)
    }

    pub fn is_structure(&self) -> bool {
        matches!(self.kind, Kind::Structure(..))
    }

    /// Those of a structure, or else itself.
    pub fn scalars(&self) -> &[Self] {
        if let Kind::Structure(_, all) = &self.kind { all } else { std::slice::from_ref(self) }
    }

    /// A value of the same form, with each scalar made from its place in this one.
    pub fn each(&self, mut scalar: impl FnMut(usize) -> Self) -> Self {
        match &self.kind {
            Kind::Structure(of, all) => Self::structure(*of, (0..all.len()).map(scalar).collect()),
            _ => scalar(0),
        }
    }

    /// Its one number, if it has only one.
    pub fn uniform(&self) -> Option<f64> {
        (self.lanes.len() == 1).then(|| self.lanes[0])
    }

    pub fn at(&self, index: usize) -> f64 {
        self.lanes[if self.lanes.len() == 1 { 0 } else { index }]
    }

    pub fn map(&self, kind: Kind, change: impl Fn(f64) -> f64) -> Self {
        Self { kind, lanes: self.lanes.iter().map(|it| change(*it)).collect() }
    }

    pub fn zip(&self, other: &Self, kind: Kind, join: impl Fn(f64, f64) -> f64) -> Self {
        match (self.uniform(), other.uniform()) {
            (_, Some(b)) => self.map(kind, |a| join(a, b)),
            (Some(a), _) => other.map(kind, |b| join(a, b)),
            _ => Self {
                kind,
                lanes: self.lanes.iter().zip(&*other.lanes).map(|(a, b)| join(*a, *b)).collect(),
            },
        }
    }

    pub fn truth(&self) -> Self {
        self.map(Kind::Integer(INT), |it| (it != 0.0).into())
    }

    /// As a variable of this kind would hold it.
    pub fn converted(self, kind: &Kind) -> Self {
        match (&self.kind, kind) {
            (_, Kind::Structure(of, _)) => Self::structure(*of, self.scalars().into()),
            (Kind::Real, Kind::Integer(whole)) => self.map(kind.clone(), |it| whole.saturate(it)),
            (Kind::Integer(_) | Kind::Pointer(..), Kind::Integer(whole))
                if !self.lanes.iter().all(|it| whole.holds(*it)) =>
            {
                self.map(kind.clone(), |it| whole.wrap(it))
            }
            (Kind::Integer(_) | Kind::Pointer(..), _) => Self { kind: kind.clone(), ..self },
            _ => self,
        }
    }

    /// Both as an operator takes them: two integers as one type, and no narrower than an `int`.
    pub fn operands(&self, other: &Self) -> [Self; 2] {
        let common = Kind::Integer(INT).wider(&self.kind.wider(&other.kind));
        [self, other].map(|it| match (&it.kind, &common) {
            (Kind::Integer(own), Kind::Integer(whole)) if own != whole => it.clone().converted(&common),
            // Addresses in shared memory have 32 bits, so an index that wrapped below zero steps back.
            (Kind::Integer(UNSIGNED), Kind::Pointer(..)) => it.clone().converted(&Kind::Integer(INT)),
            _ => it.clone(),
        })
    }

    /// `self operator other`, for any operator that evaluates both.
    pub fn binary(&self, operator: &str, other: &Self) -> Option<Self> {
        // The type of a shift's count has no say in the result's.
        let count = matches!(operator, "<<" | ">>").then(|| other.clone().converted(&Kind::Integer(INT)));
        let [left, right] = self.operands(count.as_ref().unwrap_or(other));
        let kind = left.kind.wider(&right.kind);
        let whole = if let Kind::Integer(whole) = kind { Some(whole) } else { None };
        let test =
            |holds: fn(&f64, &f64) -> bool| left.zip(&right, Kind::Integer(INT), |a, b| holds(&a, &b).into());
        let result = match (operator, left.kind.step(), right.kind.step()) {
            _ if left.is_structure() || right.is_structure() => return None,
            _ if matches!(kind, Kind::Address(_) | Kind::Group | Kind::Grid) => return None,
            ("+", None, Some(_)) => return other.binary(operator, self),
            // An index that was read as a narrow integer may have a fraction.
            ("+", Some(step), _) => left.zip(&right, kind, |a, b| a + b.trunc() * step),
            ("+", ..) => left.zip(&right, kind, |a, b| a + b),
            ("-", Some(step), Some(_)) => left.zip(&right, Kind::Integer(LONG), |a, b| (a - b) / step),
            ("-", step, _) => left.zip(&right, kind, |a, b| a - b * step.unwrap_or(1.0)),
            // A real product would round away the low bits, which are those that are kept.
            ("*", ..) if whole.is_some_and(|it| it < LONG) => {
                left.zip(&right, kind, |a, b| (a as i64 as i32).wrapping_mul(b as i64 as i32).into())
            }
            ("*", ..) => left.zip(&right, kind, |a, b| a * b),
            ("/", ..) if whole.is_none() => left.zip(&right, kind, |a, b| a / b),
            ("<", ..) => return Some(test(f64::lt)),
            ("<=", ..) => return Some(test(f64::le)),
            (">", ..) => return Some(test(f64::gt)),
            (">=", ..) => return Some(test(f64::ge)),
            ("==", ..) => return Some(test(f64::eq)),
            ("!=", ..) => return Some(test(f64::ne)),
            _ => {
                fold(operator, 1, 1)?;
                let kind = Kind::Integer(whole.unwrap_or(LONG));
                left.zip(&right, kind, |a, b| fold(operator, a as i64, b as i64).unwrap_or(0) as f64)
            }
        };
        let kind = result.kind.clone();
        Some(result.converted(&kind))
    }
}
