//! What an expression is in each of the threads that run it.

use crate::{
    preprocess::fold,
    types::{Class, Type},
};
use std::rc::Rc;

#[derive(Clone)]
pub enum Kind {
    /// Whole numbers, which neither wrap nor lack a sign.
    Integer,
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
            Class::Integer => Self::Integer,
            Class::Real | Class::Unknown => Self::Real,
            Class::Structure => Self::Structure(named, Rc::default()),
        }
    }

    /// That of a result made from both.
    pub fn wider(&self, other: &Self) -> Self {
        if matches!(self, Self::Integer) { other } else { self }.clone()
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
        Self::new(Kind::Integer, number)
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
        self.map(Kind::Integer, |it| (it != 0.0).into())
    }

    /// As a variable of this kind would hold it.
    pub fn converted(self, kind: &Kind) -> Self {
        match (&self.kind, kind) {
            (_, Kind::Structure(of, _)) => Self::structure(*of, self.scalars().into()),
            (Kind::Real, Kind::Integer) => self.map(Kind::Integer, f64::trunc),
            (Kind::Integer | Kind::Pointer(..), _) => Self { kind: kind.clone(), ..self },
            _ => self,
        }
    }

    /// `self operator other`, for any operator that evaluates both.
    pub fn binary(&self, operator: &str, other: &Self) -> Option<Self> {
        let kind = self.kind.wider(&other.kind);
        let is_whole = matches!(kind, Kind::Integer);
        let test =
            |holds: fn(&f64, &f64) -> bool| self.zip(other, Kind::Integer, |a, b| holds(&a, &b).into());
        Some(match (operator, self.kind.step(), other.kind.step()) {
            _ if self.is_structure() || other.is_structure() => return None,
            _ if matches!(kind, Kind::Address(_) | Kind::Group | Kind::Grid) => return None,
            ("+", None, Some(_)) => return other.binary(operator, self),
            ("+", step, _) => self.zip(other, kind, |a, b| a + b * step.unwrap_or(1.0)),
            ("-", Some(step), Some(_)) => self.zip(other, Kind::Integer, |a, b| (a - b) / step),
            ("-", step, _) => self.zip(other, kind, |a, b| a - b * step.unwrap_or(1.0)),
            ("*", ..) => self.zip(other, kind, |a, b| a * b),
            ("/", ..) if !is_whole => self.zip(other, kind, |a, b| a / b),
            ("<", ..) => test(f64::lt),
            ("<=", ..) => test(f64::le),
            (">", ..) => test(f64::gt),
            (">=", ..) => test(f64::ge),
            ("==", ..) => test(f64::eq),
            ("!=", ..) => test(f64::ne),
            _ => {
                fold(operator, 1, 1)?;
                self.zip(other, Kind::Integer, |a, b| fold(operator, a as i64, b as i64).unwrap_or(0) as f64)
            }
        })
    }
}
