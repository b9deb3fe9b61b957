//! The functions that CUDA and HIP supply.

use super::{
    machine::{Machine, Place, Step, Stop},
    memory::Access,
    value::{Kind, Value},
};
use crate::{
    syntax::Syntax,
    types::Type,
    whole::{INT, UNSIGNED},
};
use std::{
    convert::identity,
    iter::successors,
    ops::{Add, Div, Mul, Sub},
};
use tree_sitter::Node;

pub type Operator = fn(f64, f64) -> f64;

/// A function of one number, by the name of its plain version for doubles.
fn function(name: &str) -> Option<fn(f64) -> f64> {
    Some(match name {
        "abs" | "fabs" => f64::abs,
        "ceil" => f64::ceil,
        "floor" => f64::floor,
        "round" => f64::round,
        "rint" => f64::round_ties_even,
        "exp" => f64::exp,
        "exp2" => f64::exp2,
        "log" => f64::ln,
        "log2" => f64::log2,
        "sqrt" => f64::sqrt,
        "rsqrt" => |it| it.sqrt().recip(),
        "sin" => f64::sin,
        "cos" => f64::cos,
        "cosh" => f64::cosh,
        "tanh" => f64::tanh,
        "float2half" | "half2float" | "float2bfloat16" | "bfloat162float" => identity,
        _ => return None,
    })
}

/// A function of two, by any of its names: plain, atomic, or as a functor of cooperative groups.
fn operator(name: &str) -> Option<Operator> {
    Some(match name {
        "atomicAdd" | "unsafeAtomicAdd" | "add" | "plus" | "fadd" | "dadd" => f64::add,
        "atomicSub" | "fsub" => f64::sub,
        "mul24" | "umul24" | "fmul" | "dmul" => f64::mul,
        "fdivide" => f64::div,
        "atomicOr" | "or" | "bit_or" => |a, b| (a as i64 | b as i64) as f64,
        "atomicAnd" | "and" | "bit_and" => |a, b| (a as i64 & b as i64) as f64,
        "atomicXor" | "xor" | "bit_xor" => |a, b| (a as i64 ^ b as i64) as f64,
        "pow" => f64::powf,
        _ => return extreme(name),
    })
}

/// Those that choose one of the two.
fn extreme(name: &str) -> Option<Operator> {
    Some(match name {
        "min" | "fmin" | "umin" | "atomicMin" | "less" => f64::min,
        "max" | "fmax" | "umax" | "atomicMax" | "greater" => f64::max,
        _ => return None,
    })
}

/// Whether an operator or function goes by which of two values is the larger.
pub fn is_ordering(name: &str) -> bool {
    matches!(name, "<" | "<=" | ">" | ">=") || extreme(name).is_some()
}

impl<'t> Machine<'_, 't> {
    pub fn builtin(
        &mut self,
        name: &str,
        given: &[Node<'t>],
        arguments: &[Node<'t>],
        node: Node<'t>,
    ) -> Step<'t> {
        let unit = self.subject.unit;
        let name = name.trim_start_matches("__").trim_end_matches("_rn").trim_end_matches("_block");
        let spellings = [name, name.trim_end_matches('f')];
        // Its last argument is a functor.
        let (functor, arguments) = match arguments.split_last().filter(|_| name == "reduce") {
            Some((last, rest)) => (last.field("function").or(last.field("type")).or(Some(*last)), rest),
            None => (None, arguments),
        };
        let values = arguments.iter().map(|it| self.evaluate(Some(*it))).collect::<Step<Vec<_>>>()?;
        let warp = Value::integer(self.subject.source.target.warp_size().into());
        let value = match (name, &values[..]) {
            ("syncthreads", []) => {
                self.barrier(node);
                Some(Value::default())
            }
            ("sync", [group]) => Some(self.method(group, name, &[], node)?),
            ("syncwarp" | "threadfence" | "builtin_assume" | "assert", _) => Some(Value::default()),
            ("this_thread", []) => Some(Value::new(Kind::Group, self.launch.block_size().into())),
            ("this_grid", []) => Some(Value::new(Kind::Grid, 0.0)),
            ("tiled_partition", [_, width]) => Some(Value { kind: Kind::Group, ..width.clone() }),
            ("tiled_partition", [_]) => {
                Some(Value { kind: Kind::Group, ..self.evaluate(given.first().copied())? })
            }
            ("reduce", [group, value]) => match functor.map(|it| unit.callee(it).0) {
                Some(name) if unit.functions.contains_key(name) => {
                    Some(self.butterfly(name, value, group, node)?)
                }
                name => name.and_then(|it| self.reduce_by(it, value, group, None)),
            },
            _ if let Some(vector) = name.strip_prefix("make_").and_then(Type::builtin) => {
                let scalars = Vec::from_iter(values.iter().flat_map(Value::scalars).cloned());
                let is_whole = unit.members(vector, &[]).is_some_and(|it| it.len() == scalars.len());
                is_whole.then(|| Value::structure(vector, scalars))
            }
            ("ldg" | "ldcs" | "ldca" | "ldcg" | "ldlu" | "ldcv", [address]) => {
                Some(self.read(&self.element(address, &Value::default(), node)?, node)?)
            }
            ("stcs" | "stcg" | "stwb" | "stwt", [address, value]) => {
                Some(self.write(&self.element(address, &Value::default(), node)?, value.clone(), node)?)
            }
            _ if values.iter().any(Value::is_structure) => None,
            ("any_sync" | "all_sync" | "ballot_sync" | "any" | "all" | "ballot", [mask @ .., test]) => {
                self.vote(name.trim_end_matches("_sync"), test, &warp, mask.first())
            }
            ("popc", [bits]) => {
                Some(bits.map(Kind::Integer(INT), |it| (it as i64 as u32).count_ones().into()))
            }
            ("float_as_int" | "float_as_uint", [value]) => {
                let bits = value.map(Kind::Integer(UNSIGNED), |it| (it as f32).to_bits().into());
                Some(bits.converted(&Kind::Integer(if name.ends_with("uint") { UNSIGNED } else { INT })))
            }
            ("int_as_float" | "uint_as_float", [bits]) => {
                Some(bits.map(Kind::Real, |it| f32::from_bits(it as i64 as u32).into()))
            }
            (_, [mask, value]) if let Some(rest) = name.strip_prefix("reduce_") => {
                self.reduce_by(rest.trim_end_matches("_sync"), value, &warp, Some(mask))
            }
            (_, [_, value, by, width @ ..]) if name.starts_with("shfl") && name.ends_with("_sync") => {
                self.shuffle(name.trim_end_matches("_sync"), value, by, width.first().unwrap_or(&warp))
            }
            (_, [value, by, width @ ..]) if name.starts_with("shfl") => {
                self.shuffle(name, value, by, width.first().unwrap_or(&warp))
            }
            // What an atomic operation finds depends on the order of the threads, which nothing fixes.
            (_, [address, operand]) if name.to_lowercase().contains("atomic") => {
                let is_dropped = successors(node.parent(), Node::parent)
                    .find(|it| it.kind() != "comma_expression")
                    .is_some_and(|it| it.kind() == "expression_statement");
                match (self.element(address, &Value::default(), node)?, operator(name)) {
                    (Place::Memory(element, address), Some(combine)) if is_dropped => {
                        let old = self
                            .visit(element, &address, node, |at| Access::Atomic(combine, operand.at(at)))?;
                        self.contest(name, &old, operand);
                        Some(old)
                    }
                    _ => None,
                }
            }
            ("fma" | "fmaf", [a, b, c]) => a.binary("*", b).and_then(|it| it.binary("+", c)),
            ("abs", [value]) => Some(value.map(value.kind.clone(), f64::abs)),
            (_, [value]) => spellings.into_iter().find_map(function).map(|it| value.map(Kind::Real, it)),
            (_, [a, b]) => {
                let found = spellings.into_iter().find_map(|it| Some((it, operator(it)?)));
                found.map(|(name, join)| {
                    self.contest(name, a, b);
                    let [a, b] = a.operands(b);
                    a.zip(&b, a.kind.wider(&b.kind), join)
                })
            }
            _ => None,
        };
        value.ok_or(Stop::Unknown(node))
    }

    /// A group's reduction by the operator of this `name`.
    fn reduce_by(&mut self, name: &str, value: &Value, group: &Value, mask: Option<&Value>) -> Option<Value> {
        let whole = self.reduce(value, group, mask, operator(name)?)?;
        self.contest(name, value, &whole);
        Some(whole)
    }
}
