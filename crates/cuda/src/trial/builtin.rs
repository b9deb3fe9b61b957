//! The functions that CUDA and HIP supply.

use super::{
    machine::{Machine, Place, Step, Stop},
    memory::Access,
    value::{Kind, Value},
};
use crate::unit::Syntax;
use std::{
    convert::identity,
    ops::{Add, Div, Mul, Sub},
};
use tree_sitter::Node;

type Operator = fn(f64, f64) -> f64;

/// A function of one number, by the name of its plain version for doubles.
fn function(name: &str) -> Option<fn(f64) -> f64> {
    Some(match name {
        "abs" | "fabs" => f64::abs,
        "ceil" => f64::ceil,
        "floor" => f64::floor,
        "round" | "rint" => f64::round,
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
        "atomicAdd" | "unsafeAtomicAdd" | "plus" | "fadd" | "dadd" => f64::add,
        "atomicSub" | "fsub" => f64::sub,
        "mul24" | "umul24" | "fmul" | "dmul" => f64::mul,
        "fdivide" => f64::div,
        "min" | "fmin" | "umin" | "atomicMin" | "less" => f64::min,
        "max" | "fmax" | "umax" | "atomicMax" | "greater" => f64::max,
        "atomicOr" => |a, b| (a as i64 | b as i64) as f64,
        "atomicAnd" => |a, b| (a as i64 & b as i64) as f64,
        "pow" => f64::powf,
        _ => return None,
    })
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
            Some((last, rest)) => (last.field("function").or(last.field("type")), rest),
            None => (None, arguments),
        };
        let values = arguments.iter().map(|it| self.evaluate(Some(*it))).collect::<Step<Vec<_>>>()?;
        let warp = Value::integer(self.subject.source.warp_size.into());
        let value = match (name, &values[..]) {
            ("syncthreads", []) => {
                self.barrier();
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
            ("reduce", [group, value]) => {
                functor.and_then(|it| self.reduce(value, group, operator(unit.callee(it).0)?))
            }
            ("ldg" | "ldcs" | "ldca" | "ldcg" | "ldlu" | "ldcv", [address]) => {
                Some(self.read(&self.element(address, &Value::default(), node)?, node)?)
            }
            ("stcs" | "stcg" | "stwb" | "stwt", [address, value]) => {
                Some(self.write(&self.element(address, &Value::default(), node)?, value.clone(), node)?)
            }
            (_, [_, value, by, width @ ..]) if name.starts_with("shfl") && name.ends_with("_sync") => {
                self.shuffle(name.trim_end_matches("_sync"), value, by, width.first().unwrap_or(&warp))
            }
            (_, [value, by, width @ ..]) if name.starts_with("shfl") => {
                self.shuffle(name, value, by, width.first().unwrap_or(&warp))
            }
            // What an atomic operation finds depends on the order of the threads, which nothing fixes.
            (_, [address, operand]) if name.to_lowercase().contains("atomic") => {
                let is_dropped = node.parent().is_some_and(|it| it.kind() == "expression_statement");
                match (self.element(address, &Value::default(), node)?, operator(name)) {
                    (Place::Memory(element, address), Some(combine)) if is_dropped => Some(self.visit(
                        element,
                        &address,
                        node,
                        |at| Access::Atomic(combine, operand.at(at)),
                    )?),
                    _ => None,
                }
            }
            ("fma" | "fmaf", [a, b, c]) => a.binary("*", b).and_then(|it| it.binary("+", c)),
            ("abs", [value]) => Some(value.map(value.kind.clone(), f64::abs)),
            (_, [value]) => spellings.into_iter().find_map(function).map(|it| value.map(Kind::Real, it)),
            (_, [a, b]) => {
                spellings.into_iter().find_map(operator).map(|it| a.zip(b, a.kind.wider(&b.kind), it))
            }
            _ => None,
        };
        value.ok_or(Stop::Unknown(node))
    }

    /// A method of a cooperative group.
    pub fn method(&mut self, group: &Value, name: &str, arguments: &[Node<'t>], node: Node<'t>) -> Step<'t> {
        let (size, block) = (group.at(0), f64::from(self.launch.block_size()));
        let by_thread = |each: &dyn Fn(f64) -> f64| Value {
            kind: Kind::Integer,
            lanes: self.active.iter().map(|&thread| each(f64::from(thread) % block)).collect(),
        };
        let value = match (&group.kind, name, arguments) {
            (Kind::Group, "thread_rank", _) => Some(by_thread(&|rank| rank % size)),
            (Kind::Group, "meta_group_rank", _) => Some(by_thread(&|rank| (rank / size).floor())),
            (Kind::Group, "size" | "num_threads", _) => Some(Value::integer(size)),
            (Kind::Group, "meta_group_size", _) => Some(Value::integer((block / size).ceil())),
            (Kind::Group, "sync", _) => {
                if size == block {
                    self.barrier();
                }
                Some(Value::default())
            }
            (Kind::Group, _, &[value, by]) => {
                let (value, by) = (self.evaluate(Some(value))?, self.evaluate(Some(by))?);
                self.shuffle(name, &value, &by, group)
            }
            // The walk allows ranks only in a block that lies along x.
            (Kind::Grid, "thread_rank", _) => self
                .coordinate("blockIdx", 0)
                .map(|it| it.zip(&by_thread(&identity), Kind::Integer, |a, b| a * block + b)),
            (Kind::Grid, "size" | "num_threads", _) => {
                Some(Value::integer(block * self.launch.grid[0] as f64))
            }
            _ => None,
        };
        value.ok_or(Stop::Unknown(node))
    }

    /// The size of a group that is part of a warp.
    fn width(&self, group: &Value) -> Option<u32> {
        Some(group.uniform()? as u32)
            .filter(|it| it.is_power_of_two() && *it <= self.subject.source.warp_size)
    }

    fn shuffle(&self, name: &str, value: &Value, by: &Value, group: &Value) -> Option<Value> {
        let width = i64::from(self.width(group)?);
        let source: fn(i64, i64, i64) -> i64 = match name {
            "shfl" => |_, by, width| by.rem_euclid(width),
            "shfl_down" => |lane, by, _| lane + by,
            "shfl_up" => |lane, by, _| lane - by,
            "shfl_xor" => |lane, by, _| lane ^ by,
            _ => return None,
        };
        let all = self.scatter(Value::default(), &self.active, value);
        let fetch = |(at, &thread): (usize, &u32)| {
            let lane = i64::from(thread) % width;
            let other =
                Some(source(lane, (by.at(at) as i32).into(), width)).filter(|it| (0..width).contains(it));
            all.at((i64::from(thread) - lane + other.unwrap_or(lane)) as usize)
        };
        Some(Value { kind: value.kind.clone(), lanes: self.active.iter().enumerate().map(fetch).collect() })
    }

    fn reduce(&self, value: &Value, group: &Value, combine: Operator) -> Option<Value> {
        let (width, mut lanes) = (self.width(group)?, Vec::new());
        for tile in self.active.chunk_by(|a, b| a / width == b / width) {
            let whole = (lanes.len()..lanes.len() + tile.len()).map(|at| value.at(at)).reduce(combine)?;
            lanes.extend(tile.iter().map(|_| whole));
        }
        Some(Value { kind: value.kind.clone(), lanes: lanes.into() })
    }
}
