//! What the threads of a warp or cooperative group do together.

use super::{
    builtin::Operator,
    machine::{Machine, Place, Step, Stop},
    value::{Kind, Value},
};
use crate::whole::{LONG, UNSIGNED};
use std::{convert::identity, ops::Add};
use tree_sitter::Node;

impl<'t> Machine<'_, 't> {
    /// A method of a cooperative group.
    pub fn method(&mut self, group: &Value, name: &str, arguments: &[Node<'t>], node: Node<'t>) -> Step<'t> {
        let (size, block) = ((group.at(0) as u32).max(1), self.launch.block_size());
        let by_thread = |each: &dyn Fn(u32) -> u32| Value {
            kind: Kind::Integer(UNSIGNED),
            lanes: self.active.iter().map(|&thread| f64::from(each(thread % block))).collect(),
        };
        let value = match (&group.kind, name, arguments) {
            (Kind::Group, "thread_rank", _) => Some(by_thread(&|rank| rank % size)),
            (Kind::Group, "meta_group_rank", _) => Some(by_thread(&|rank| rank / size)),
            (Kind::Group, "size" | "num_threads", _) => Some(Value::unsigned(size.into())),
            (Kind::Group, "meta_group_size", _) => Some(Value::unsigned(block.div_ceil(size).into())),
            (Kind::Group, "sync", _) => {
                if size == block {
                    self.barrier(node);
                }
                Some(Value::default())
            }
            (Kind::Group, _, &[test]) => {
                let test = self.evaluate(Some(test))?;
                self.vote(name, &test, group, None)
            }
            (Kind::Group, _, &[value, by]) => {
                let (value, by) = (self.evaluate(Some(value))?, self.evaluate(Some(by))?);
                self.shuffle(name, &value, &by, group)
            }
            // The walk allows ranks only in a block that lies along x.
            (Kind::Grid, "thread_rank", _) => self.coordinate("blockIdx", 0).map(|it| {
                it.zip(&by_thread(&identity), Kind::Integer(LONG), |a, b| a * f64::from(block) + b)
            }),
            (Kind::Grid, "size" | "num_threads", _) => {
                Some(Value::new(Kind::Integer(LONG), f64::from(block) * self.launch.grid[0] as f64))
            }
            _ => None,
        };
        value.ok_or(Stop::Unknown(node))
    }

    /// The size of a group that is part of a warp.
    fn width(&self, group: &Value) -> Option<u32> {
        Some(group.uniform()? as u32)
            .filter(|it| it.is_power_of_two() && *it <= self.subject.source.target.warp_size())
    }

    pub fn shuffle(&self, name: &str, value: &Value, by: &Value, group: &Value) -> Option<Value> {
        let (width, warp) =
            (i64::from(self.width(group)?), i64::from(self.subject.source.target.warp_size()));
        let source: fn(i64, i64, i64) -> i64 = match name {
            "shfl" => |lane, by, width| lane - lane % width + by.rem_euclid(width),
            "shfl_down" => |lane, by, _| lane + by,
            "shfl_up" => |lane, by, _| lane - by,
            "shfl_xor" => |lane, by, _| lane ^ by,
            _ => return None,
        };
        let origin = |(at, &thread): (usize, &u32)| {
            let lane = i64::from(thread) % warp;
            let (first, other) = (lane - lane % width, source(lane, (by.at(at) as i32).into(), width));
            // Only an exclusive or can reach an earlier part of the warp.
            let reach = if name == "shfl_xor" { 0 } else { first }..first + width;
            (i64::from(thread) + if reach.contains(&other) { other - lane } else { 0 }) as usize
        };
        let origins = Vec::from_iter(self.active.iter().enumerate().map(origin));
        let fetch = |at: usize| {
            let Value { kind, lanes } = self.scatter(Value::default(), &self.active, &value.scalars()[at]);
            Value {
                kind,
                lanes: origins.iter().map(|it| lanes.get(*it).copied().unwrap_or_default()).collect(),
            }
        };
        Some(value.each(fetch))
    }

    /// `any`, `all` or `ballot`.
    pub fn vote(&self, name: &str, test: &Value, group: &Value, mask: Option<&Value>) -> Option<Value> {
        let (width, test) = (self.width(group)?, test.truth());
        match name {
            "any" => self.reduce(&test, group, mask, f64::max),
            "all" => self.reduce(&test, group, mask, f64::min),
            // A number here has too few bits for a wavefront's lanes.
            "ballot" if width <= u32::BITS => {
                let bits = self.active.iter().map(|it| f64::from(1_u32 << (it % width))).collect();
                let votes = test.binary("*", &Value { kind: Kind::Integer(UNSIGNED), lanes: bits })?;
                self.reduce(&votes, group, mask, f64::add)
            }
            _ => None,
        }
    }

    /// A reduction by the source's own `function`.
    pub fn butterfly(&mut self, function: &str, value: &Value, group: &Value, node: Node<'t>) -> Step<'t> {
        let mut value = value.clone();
        for bit in 0..self.width(group).ok_or(Stop::Unknown(node))?.ilog2() {
            let other = self.shuffle("shfl_xor", &value, &Value::integer(f64::from(1 << bit)), group);
            let pair = [value, other.ok_or(Stop::Unknown(node))?].map(Place::Value);
            value = self.dispatch(function, &[], &pair, node)?;
        }
        Ok(value)
    }

    /// Combines the values of the threads in a group that give the same `mask`, or of all if there is none.
    pub fn reduce(
        &self,
        value: &Value,
        group: &Value,
        mask: Option<&Value>,
        combine: Operator,
    ) -> Option<Value> {
        let width = self.width(group).filter(|_| !value.is_structure())?;
        let mask = |at: usize| mask.map(|it| it.at(at).to_bits());
        let mut lanes = Vec::new();
        for tile in self.active.chunk_by(|a, b| a / width == b / width) {
            let places = lanes.len()..lanes.len() + tile.len();
            for at in places.clone() {
                let partners = places.clone().filter(|other| mask(*other) == mask(at));
                lanes.push(if at > places.start && mask(at - 1) == mask(at) {
                    lanes[at - 1]
                } else {
                    partners.map(|other| value.at(other)).reduce(combine)?
                });
            }
        }
        Some(Value { kind: value.kind.clone(), lanes: lanes.into() })
    }
}
