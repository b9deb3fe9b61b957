//! Operators.

use super::{
    Walker,
    dependence::{Dependence, LEADER, VARYING},
    staging::is_thread,
    value::{Fact, Form, Pointer, Test, Value},
};
use crate::{
    poly::{Atom, Poly},
    preprocess::fold,
};
use std::rc::Rc;
use tree_sitter::Node;

impl Pointer {
    /// Moved along its outermost dimension.
    pub fn advanced(&self, by: &Poly) -> Self {
        let mut moved = self.clone();
        let elements = self.inner.iter().fold(by.clone(), |all, length| &all * length);
        moved.offset = &self.offset + &elements;
        if let Some(last) = moved.indices.last_mut() {
            *last = &*last + by;
        }
        moved
    }
}

impl<'t> Walker<'t> {
    pub(super) fn binary(&mut self, operator: &str, left: &Value, right: &Value, node: Node<'t>) -> Value {
        match (operator, left, right) {
            ("+" | "-", Value::Local(slot, chosen), by) | ("+", by, Value::Local(slot, chosen))
                if !matches!(by, Value::Local(..)) =>
            {
                let by = self.number(by, node);
                return Value::Local(*slot, self.opaque(&[chosen, &by], 0));
            }
            ("+" | "-", Value::Pointer(pointer), by) | ("+", by, Value::Pointer(pointer))
                if !matches!(by, Value::Pointer(_)) =>
            {
                let by = self.number(by, node).scaled(if operator == "-" { -1.0 } else { 1.0 });
                return Value::Pointer(pointer.advanced(&by));
            }
            ("&" | "|", Value::Test(_), Value::Test(_)) => {
                return self.logical(operator == "&", left, right, node);
            }
            _ => {}
        }
        let is_comparison = matches!(operator, "<" | ">" | "<=" | ">=" | "==" | "!=");
        let (a, b) = match (left, right) {
            (Value::Pointer(a), Value::Pointer(b)) if a.array == b.array => {
                (a.offset.clone(), b.offset.clone())
            }
            _ => [left, right]
                .map(|side| match side {
                    // No address can be made again from a comparison or a distance.
                    Value::Local(_, chosen) if is_comparison || operator == "-" => self.opaque(&[chosen], 0),
                    _ => self.number(side, node),
                })
                .into(),
        };
        let whole = |it: &Poly| it.constant().filter(|it| it.fract() == 0.0).map(|it| it as i64);
        if let Some((left, right)) = whole(&a).zip(whole(&b))
            && let Some(value) = fold(operator, left, right)
        {
            let is_rounded = operator == "/" && b.scaled(value as f64) != a;
            let is_lost = (is_rounded && self.may_be_real(node)) || self.may_wrap(node, [left, right, value]);
            return Value::Number(if is_lost { self.opaque(&[], 0) } else { (value as f64).into() });
        }
        // In a loop, a compiler turns arithmetic on indices into one addition.
        let is_data = a.has_opaque() || b.has_opaque();
        if is_data || self.nest.is_empty() {
            self.spend(if is_data && matches!(operator, "/" | "%") { 8.0 } else { 1.0 });
        }
        let power = whole(&b).filter(|it| (0..62).contains(it)).map(|it| Poly::from((1_u64 << it) as f64));
        // One more than a mask of low bits.
        let unit = |mask: i64| {
            ((1..1 << 40).contains(&mask) && mask & (mask + 1) == 0).then(|| Poly::from((mask + 1) as f64))
        };
        let result = match operator {
            _ if is_comparison => return self.order(operator, &a, &b, node),
            "+" => Some(&a + &b),
            "-" => Some(&a - &b),
            "*" if !(self.varies(&a) && self.varies(&b)) => {
                Some(&a * &b).inspect(|product| self.suspect_linear(product))
            }
            "<<" => power.map(|power| &a * &power),
            "/" => self.quotient(&a, &b, self.is_real(node), node),
            ">>" => power.and_then(|power| self.quotient(&a, &power, false, node)),
            "%" => self.remainder(&a, &b, node),
            "&" if let Some(unit) = whole(&b).and_then(unit) => self.remainder(&a, &unit, node),
            "&" if let Some(unit) = whole(&b).and_then(|it| unit(!it)) => {
                self.quotient(&a, &unit, false, node).map(|it| &it * &unit)
            }
            _ => None,
        };
        Value::Number(result.filter(Poly::is_modest).unwrap_or_else(|| self.opaque(&[&a, &b], 0)))
    }

    pub(super) fn varies(&self, value: &Poly) -> bool {
        value.has(|atom| match atom {
            Atom::Thread(_) | Atom::Lane(_) => true,
            Atom::Opaque(id) => self.opaques[id].dependence.bits & VARYING != 0,
            _ => false,
        })
    }

    /// `gap` as a thread's index, if it is a lane and only the first warp or tile gets here.
    fn in_first_warp(&self, gap: Poly) -> Poly {
        let Some(lane @ Atom::Lane(width)) = gap.atoms().next() else { return gap };
        let thread = Poly::from(Atom::Thread(0));
        let is_first = self.facts().any(|fact| {
            matches!(fact, Fact::Negative(it) if (&thread - it).constant().is_some_and(|end| end <= width.into()))
        });
        if is_first && gap == lane.into() { thread } else { gap }
    }

    /// A comparison. One with a minimum is that with both of its values, as `i < min(a, b)` is `i < a && i < b`.
    fn order(&mut self, operator: &str, a: &Poly, b: &Poly, node: Node) -> Value {
        let gap = a - b;
        let split = |atom| {
            let Form::Least(both) = &self.made(atom)?.form else { return None };
            let sign = gap.coefficient(atom).constant()?;
            let [a, b] = both.each_ref().map(|value| gap.with(atom, value));
            Some(([a?, b?], (sign < 0.0) == operator.starts_with('<')))
        };
        match gap.atoms().find_map(split).filter(|_| !matches!(operator, "==" | "!=")) {
            Some((gaps, is_and)) => {
                let [a, b] = gaps.map(|it| Value::Test(self.compare(operator, &it, &Poly::default()).into()));
                self.logical(is_and, &a, &b, node)
            }
            None => Value::Test(self.compare(operator, a, b).into()),
        }
    }

    fn compare(&self, operator: &str, a: &Poly, b: &Poly) -> Test {
        let gap = self.in_first_warp(a - b);
        let dependence = self.depends(&gap);
        let below = |it: &Poly| vec![Fact::Negative(it.clone())];
        let mut test = Test { depends: [dependence.clone(), dependence.clone()], ..Test::default() };
        match operator {
            "<" | ">=" => test.facts = [below(&gap.scaled(-1.0).plus(-1.0)), below(&gap)],
            ">" | "<=" => test.facts = [below(&gap.plus(-1.0)), below(&gap.scaled(-1.0))],
            _ => (test.unstated[0], test.facts[1]) = (dependence, vec![Fact::Zero(gap.clone())]),
        }
        let is_first = || {
            gap.atoms().all(|it| matches!(it, Atom::Thread(_) | Atom::Lane(_)))
                || self.ranks().any(|(_, rank, _)| gap == rank)
        };
        if matches!(operator, "==" | "!=") && gap.offset() == 0.0 && gap.has(is_thread) && is_first() {
            test.depends[1] = Dependence::of(LEADER);
        }
        if matches!(operator, ">=" | "<=" | "!=") { test.opposite() } else { test }
    }

    /// `value` as a condition, or its truth if that is constant.
    pub(super) fn test(&mut self, value: &Value, node: Node) -> Result<Rc<Test>, bool> {
        let number = match value {
            Value::Test(test) => return Ok(test.clone()),
            // It may be null in some threads.
            Value::Pointer(Pointer { offset, .. }) | Value::Local(_, offset) => self.opaque(&[offset], 0),
            _ => self.number(value, node),
        };
        number
            .constant()
            .map_or_else(|| Ok(self.compare("!=", &number, &Poly::default()).into()), |it| Err(it != 0.0))
    }

    pub(super) fn not(&mut self, value: &Value, node: Node) -> Value {
        match self.test(value, node) {
            Err(truth) => Value::Number(f64::from(!truth).into()),
            Ok(test) => Value::Test(Test::clone(&test).opposite().into()),
        }
    }

    /// `&&` or `||`.
    pub(super) fn logical(&mut self, is_and: bool, left: &Value, right: &Value, node: Node) -> Value {
        match (self.test(left, node), self.test(right, node)) {
            (Err(truth), _) | (_, Err(truth)) if truth != is_and => Value::Number(f64::from(truth).into()),
            (Err(_), Err(truth)) => Value::Number(f64::from(truth).into()),
            (Err(_), Ok(other)) | (Ok(other), Err(_)) => Value::Test(other),
            (Ok(a), Ok(b)) => {
                let (both, either) = (usize::from(is_and), a.either().join(&b.either()));
                let depends = [either.clone(), either];
                let mut test = Test { facts: Default::default(), unstated: depends.clone(), depends };
                test.unstated[both] = a.unstated[both].clone().join(&b.unstated[both]);
                test.facts[both] = [&a.facts[both][..], &b.facts[both]].concat();
                test.facts[both].truncate(32);
                test.depends[both] = a.depends[both].clone().join(&b.depends[both]);
                Value::Test(test.into())
            }
        }
    }
}
