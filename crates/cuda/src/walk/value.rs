//! What an expression evaluates to.

use super::{
    Walker,
    dependence::{Bits, Dependence, POINTS, VARYING, points},
};
use crate::{
    poly::{Atom, Poly},
    types::Type,
};
use std::rc::Rc;
use tree_sitter::Node;

#[derive(Clone, PartialEq)]
pub enum Value {
    Number(Poly),
    Test(Rc<Test>),
    Pointer(Pointer),
    /// The address of a variable or an array of the thread's own, and what the place within it depends on.
    Local(usize, Poly),
    /// An argument of the kernel that is a structure, or a member of one.
    Record(String),
    Group(Group),
}

impl Default for Value {
    fn default() -> Self {
        Self::Number(Poly::default())
    }
}

/// A cooperative group, or one of the built-in triples.
#[derive(Clone, Copy, PartialEq)]
pub enum Group {
    Grid,
    Block,
    Tile(u32),
    ThreadIdx,
    BlockIdx,
    BlockDim,
    GridDim,
}

#[derive(Clone, PartialEq)]
pub struct Pointer {
    pub array: usize,
    /// In elements.
    pub offset: Poly,
    pub bytes: u32,
    /// The lengths of the dimensions below the one that it steps along.
    pub inner: Vec<Poly>,
    /// The subscripts so far. The last is the one that it steps along.
    pub indices: Vec<Poly>,
}

/// Something known to hold.
#[derive(Clone, PartialEq)]
pub enum Fact {
    Negative(Poly),
    Zero(Poly),
}

impl Fact {
    pub fn gap(&self) -> &Poly {
        let (Self::Negative(gap) | Self::Zero(gap)) = self;
        gap
    }
}

#[derive(Clone, Default)]
pub struct Test {
    /// What holds if it is false, and if it is true.
    pub facts: [Vec<Fact>; 2],
    /// What reaching the code depends on if it is false, and if it is true.
    pub depends: [Dependence; 2],
    /// The part of that which the facts leave out.
    pub unstated: [Dependence; 2],
}

impl PartialEq for Test {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

/// A condition under which the present code runs.
#[derive(Clone)]
pub struct Guard {
    pub facts: Vec<Fact>,
    pub dependence: Dependence,
    /// Whether it ranges over the whole block, however large.
    pub spans_block: bool,
}

impl Guard {
    /// One of which nothing is known but what it depends on.
    pub fn on(dependence: Dependence) -> Self {
        Self { facts: Vec::new(), dependence, spans_block: false }
    }
}

impl Test {
    pub fn guard(&self, outcome: bool) -> Guard {
        let side = usize::from(outcome);
        let dependence = self.depends[side].clone();
        let spans_block = dependence.bits & super::dependence::any(super::dependence::SIDE) != 0;
        Guard { facts: self.facts[side].clone(), dependence, spans_block }
    }

    pub fn opposite(mut self) -> Self {
        self.facts.reverse();
        self.depends.reverse();
        self.unstated.reverse();
        self
    }

    pub fn either(&self) -> Dependence {
        self.depends[0].clone().join(&self.depends[1])
    }
}

#[derive(Clone)]
pub struct Opaque {
    pub dependence: Dependence,
    pub strides: [Option<Poly>; 3],
    pub form: Form,
    /// Whether it was the same on every turn of each loop deeper than this.
    pub loops: usize,
    /// Whether converting it to an integer may change it.
    pub may_have_fraction: bool,
}

/// What is known of an opaque value.
#[derive(Clone)]
pub enum Form {
    Unknown,
    Quotient {
        /// The dividend and the divisor.
        of: [Poly; 2],
        /// What it would be if no division rounded, where that is a polynomial.
        exact: Option<Poly>,
        is_real: bool,
    },
    Least([Poly; 2]),
    /// It is one of two values, or lies between them.
    Between([Poly; 2]),
    /// The members of a vector of integers.
    Members(Vec<Poly>),
}

#[derive(Clone)]
pub struct Variable<'t> {
    pub name: &'t str,
    pub value: Value,
    pub kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Scalar,
    /// A scalar of this type, which what is assigned to it must fit.
    Typed(Type),
    /// It holds the address of elements of this size.
    Pointer(u32),
    /// An array of the thread's own, whose value stands for all its elements.
    Array,
    /// Its value is the address of what it names.
    Reference,
}

impl<'t> Walker<'t> {
    pub(super) fn symbol(&mut self, name: &str) -> Poly {
        if let Some((_, value)) = self.source.arguments.iter().rfind(|it| it.0 == name) {
            return (*value as f64).into();
        }
        let known = self.symbols.iter().position(|known| known == name);
        Atom::Symbol(known.unwrap_or_else(|| {
            self.symbols.push(name.into());
            self.symbols.len() - 1
        }))
        .into()
    }

    pub(super) fn opaque_with(
        &mut self,
        dependence: Dependence,
        strides: [Option<Poly>; 3],
        form: Form,
    ) -> Poly {
        let may_have_fraction = matches!(form, Form::Quotient { is_real: true, .. });
        self.opaques.push(Opaque { dependence, strides, form, loops: self.nest.len(), may_have_fraction });
        Atom::Opaque(self.opaques.len() - 1).into()
    }

    /// A value of which nothing is known but that it is made from `inputs` and `more`.
    pub(super) fn opaque(&mut self, inputs: &[&Poly], more: Bits) -> Poly {
        let dependence =
            inputs.iter().fold(Dependence::of(more), |all, input| all.join(&self.depends(input)));
        let is_level = |axis| {
            more & VARYING == 0
                && inputs.iter().all(|it| self.stride(it, axis).is_some_and(|it| it.is_zero()))
        };
        let strides = [0, 1, 2].map(|axis| is_level(axis).then(Poly::default));
        self.opaque_with(dependence, strides, Form::Unknown)
    }

    /// A value that depends on `dependence` in some irregular way.
    pub(super) fn irregular(&mut self, dependence: Dependence) -> Poly {
        let stride = (dependence.bits & VARYING == 0).then(Poly::default);
        self.opaque_with(dependence, [stride.clone(), stride.clone(), stride], Form::Unknown)
    }

    pub(super) fn number(&mut self, value: &Value, node: Node) -> Poly {
        match value {
            Value::Number(number) => number.clone(),
            Value::Test(test) => self.irregular(test.either()),
            Value::Record(name) => self.symbol(name),
            Value::Local(slot, chosen) => {
                let is_new = self.escaped.insert(*slot);
                let content = match self.variables.get(*slot).map(|it| it.value.clone()) {
                    Some(Value::Local(..)) if !is_new => Poly::default(),
                    content => self.number(&content.unwrap_or_default(), node),
                };
                self.opaque(&[&content, chosen], POINTS)
            }
            Value::Pointer(pointer) => {
                if self.arrays[pointer.array].shared.is_some() {
                    self.fail(node, "keeps the address of shared memory where it cannot be followed");
                }
                self.opaque(&[&pointer.offset], POINTS)
            }
            Value::Group(_) => {
                self.fail(node, "uses a thread group or index as a whole, which cannot be followed");
                Poly::default()
            }
        }
    }

    /// What makes an address depend on `test`, and leaves its strides as they are.
    fn choice(&mut self, test: &Dependence) -> Poly {
        self.opaque_with(test.clone(), [0, 1, 2].map(|_| Some(Poly::default())), Form::Unknown)
    }

    /// One of two values, chosen by something that depends on `test`.
    pub(super) fn merge(&mut self, a: &Value, b: &Value, test: &Dependence, node: Node) -> Value {
        match (a, b) {
            _ if a == b => a.clone(),
            (Value::Pointer(a), Value::Pointer(b)) => {
                if self.arrays[a.array].shared.is_some() || self.arrays[b.array].shared.is_some() {
                    self.fail(node, "chooses between places in shared memory");
                }
                let mut offset = self.merge_numbers(&a.offset, &b.offset, test);
                if a.array != b.array && test.bits != 0 {
                    offset = &offset + &self.choice(test);
                }
                Value::Pointer(Pointer { indices: vec![offset.clone()], offset, ..a.clone() })
            }
            (Value::Local(slot, a), Value::Local(other, b)) if slot == other => {
                Value::Local(*slot, self.merge_numbers(a, b, test))
            }
            // The other is null, or not yet set.
            (Value::Pointer(pointer), Value::Number(null))
            | (Value::Number(null), Value::Pointer(pointer))
                if null.is_zero() =>
            {
                Value::Pointer(Pointer { offset: &pointer.offset + &self.choice(test), ..pointer.clone() })
            }
            _ => {
                let may_point = |it: &Value| {
                    matches!(it, Value::Record(name)
                        if name.rsplit_once('.').is_none_or(|it| self.unit.may_point(it.1) != Some(false)))
                };
                let test = test.clone().join(&Dependence::of(points(may_point(a) && may_point(b))));
                let (a, b) = (self.number(a, node), self.number(b, node));
                Value::Number(self.merge_numbers(&a, &b, &test))
            }
        }
    }

    pub(super) fn merge_numbers(&mut self, a: &Poly, b: &Poly, test: &Dependence) -> Poly {
        if a == b {
            return a.clone();
        }
        // Where one side is level, the choice is a clamp, and most threads are on the other.
        let stride = |axis| match (self.stride(a, axis)?, self.stride(b, axis)?) {
            (a, b) if a == b || b.is_zero() => Some(a),
            (a, b) => a.is_zero().then_some(b),
        };
        let strides = [0, 1, 2].map(stride);
        self.opaque_with(
            self.depends(a).join(&self.depends(b)).chosen_by(test),
            strides,
            Form::Between([a.clone(), b.clone()]),
        )
    }

    pub(super) fn lesser(&mut self, a: Poly, b: Poly) -> Poly {
        let lesser = self.merge_numbers(&a, &b, &Dependence::default());
        if let Some(made) = self.opaques.last_mut().filter(|_| a != b) {
            made.form = Form::Least([a, b]);
        }
        lesser
    }

    /// All that reaching the present code depends on, from the guard at `from` on.
    pub(super) fn control(&self, from: usize) -> Dependence {
        self.guards.iter().skip(from).fold(Dependence::default(), |all, guard| all.join(&guard.dependence))
    }

    pub(super) fn facts(&self) -> impl Iterator<Item = &Fact> {
        self.guards.iter().flat_map(|guard| &guard.facts)
    }
}
