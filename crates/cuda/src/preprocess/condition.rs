//! Integer arithmetic, for `#if` and for constants in code.

use super::lex::{Token, character, integer};

const LEVELS: [&[&str]; 10] = [
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<", ">", "<=", ">="],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];
const MAX_TOKENS: usize = 500;

/// `left operator right`, where that is defined.
pub fn fold(operator: &str, left: i64, right: i64) -> Option<i64> {
    Some(match operator {
        "||" => (left != 0 || right != 0).into(),
        "&&" => (left != 0 && right != 0).into(),
        "|" => left | right,
        "^" => left ^ right,
        "&" => left & right,
        "==" => (left == right).into(),
        "!=" => (left != right).into(),
        "<" => (left < right).into(),
        ">" => (left > right).into(),
        "<=" => (left <= right).into(),
        ">=" => (left >= right).into(),
        "<<" => left.checked_shl(right.try_into().ok()?)?,
        ">>" => left.checked_shr(right.try_into().ok()?)?,
        "+" => left.checked_add(right)?,
        "-" => left.checked_sub(right)?,
        "*" => left.checked_mul(right)?,
        "/" => left.checked_div(right)?,
        "%" => left.checked_rem(right)?,
        _ => return None,
    })
}

/// In `#if`, every number has 64 bits.
#[derive(Clone, Copy)]
struct Number {
    bits: i64,
    is_unsigned: bool,
}

impl Number {
    fn signed(value: impl Into<i64>) -> Self {
        Self { bits: value.into(), is_unsigned: false }
    }

    /// What is undefined gives zero, as it may stand in an operand that is not evaluated.
    fn apply(self, operator: &str, other: Self) -> Self {
        let is_unsigned = self.is_unsigned || (other.is_unsigned && !matches!(operator, "<<" | ">>"));
        let (a, b) = (self.bits, other.bits);
        let bits = match operator {
            "||" | "&&" | "==" | "!=" | "<" | ">" | "<=" | ">=" => {
                // Flipping the top bit puts unsigned numbers in the order of signed ones.
                let flip = if is_unsigned && operator.starts_with(['<', '>']) { i64::MIN } else { 0 };
                return Self::signed(fold(operator, a ^ flip, b ^ flip).unwrap_or(0));
            }
            "+" => Some(a.wrapping_add(b)),
            "-" => Some(a.wrapping_sub(b)),
            "*" => Some(a.wrapping_mul(b)),
            "/" if is_unsigned => (a as u64).checked_div(b as u64).map(u64::cast_signed),
            "%" if is_unsigned => (a as u64).checked_rem(b as u64).map(u64::cast_signed),
            ">>" if is_unsigned => (a as u64).checked_shr(b as u32).map(u64::cast_signed),
            _ => fold(operator, a, b),
        };
        Self { bits: bits.unwrap_or(0), is_unsigned }
    }
}

struct Reader<'t>(&'t [Token]);

impl Reader<'_> {
    fn eat(&mut self, text: &str) -> bool {
        let found = self.0.first().is_some_and(|token| token.is(text));
        self.0 = &self.0[usize::from(found)..];
        found
    }

    fn choice(&mut self) -> Option<Number> {
        let test = self.binary(0)?;
        if !self.eat("?") {
            return Some(test);
        }
        let (yes, _, no) = (self.choice()?, self.eat(":").then_some(())?, self.choice()?);
        let bits = if test.bits != 0 { yes.bits } else { no.bits };
        Some(Number { bits, is_unsigned: yes.is_unsigned || no.is_unsigned })
    }

    fn binary(&mut self, lowest: usize) -> Option<Number> {
        let mut left = self.operand()?;
        while let Some((operator, rest)) = self.0.split_first()
            && let Some(level) =
                (lowest..LEVELS.len()).find(|&level| LEVELS[level].contains(&&*operator.text))
        {
            self.0 = rest;
            left = left.apply(&operator.text, self.binary(level + 1)?);
        }
        Some(left)
    }

    fn operand(&mut self) -> Option<Number> {
        let (token, rest) = self.0.split_first()?;
        self.0 = rest;
        match &*token.text {
            "!" => Some(Number::signed(self.operand()?.bits == 0)),
            "~" => Some(Number::signed(-1).apply("^", self.operand()?)),
            "-" => Some(Number::signed(0).apply("-", self.operand()?)),
            "+" => self.operand(),
            "(" => self.choice().filter(|_| self.eat(")")),
            "true" => Some(Number::signed(1)),
            _ if token.is_name() => {
                // Such as `__has_feature(…)`.
                if self.eat("(") {
                    self.0 = &self.0[self.0.iter().position(|token| token.is(")"))? + 1..];
                }
                Some(Number::signed(0))
            }
            text if text.starts_with('\'') => character(text).map(Number::signed),
            text => {
                integer(text).map(|bits| Number { bits, is_unsigned: bits < 0 || text.contains(['u', 'U']) })
            }
        }
    }
}

/// Whether an `#if` holds, once its macros are expanded. `None` if it is not an expression.
pub fn holds(tokens: &[Token]) -> Option<bool> {
    let mut reader = Reader(Some(tokens).filter(|it| it.len() <= MAX_TOKENS)?);
    let value = reader.choice()?;
    reader.0.is_empty().then_some(value.bits != 0)
}
