//! The functions that CUDA and HIP supply.

use super::{
    Walker,
    dependence::*,
    library,
    memory::Place,
    quotient::group_number,
    value::{Group, Value},
};
use crate::{
    poly::{Atom, Poly},
    syntax::Syntax,
    types::Type,
};
use tree_sitter::Node;

impl<'t> Walker<'t> {
    /// The value of a call to a built-in function, if `name` is one.
    pub(super) fn builtin(
        &mut self,
        name: &str,
        given: &[Node<'t>],
        arguments: &[Node<'t>],
        node: Node<'t>,
    ) -> Option<Value> {
        let (first, second) = (arguments.first().copied(), arguments.get(1).copied());
        Some(match name {
            "__syncthreads" | "sync" | "synchronize" => self.barrier(),
            "__syncthreads_count" | "__syncthreads_and" | "__syncthreads_or" => {
                self.object(node, "takes a vote of the whole block");
                self.barrier();
                self.blend(arguments)
            }
            "__syncwarp" => self.exchange(&[], node),
            "__threadfence" | "__threadfence_block" | "__threadfence_system" => Value::default(),
            "assert" | "__builtin_assume" | "__assume" | "__trap" => {
                let checked = match first {
                    Some(test) => self.condition(test).map(|it| it.either()).unwrap_or_default(),
                    None => self.control(0),
                };
                if checked.bits & LOCAL != 0 {
                    self.object(node, "checks something that depends on the block");
                }
                Value::default()
            }
            "ceil" | "ceilf" | "floor" | "floorf" => {
                let value = self.evaluate_number(first);
                let whole = self.rounded(&value, name.starts_with("ceil"), node);
                Value::Number(whole.unwrap_or_else(|| self.opaque(&[&value], 0)))
            }
            "__builtin_expect" => self.evaluate(first),
            "__mul24" | "__umul24" => {
                let (a, b) = (self.evaluate(first), self.evaluate(second));
                self.binary("*", &a, &b, node)
            }
            "min" | "max" | "umin" | "umax" if second.is_some() => {
                let (a, b) = (self.evaluate_number(first), self.evaluate_number(second));
                let pick = if name.ends_with("min") { f64::min } else { f64::max };
                Value::Number(match a.constant().zip(b.constant()) {
                    Some((a, b)) => pick(a, b).into(),
                    None if name.ends_with("min") => self.lesser(a, b),
                    None => self.merge_numbers(&a, &b, &Dependence::default()),
                })
            }
            "printf" | "surf1Dwrite" | "surf2Dwrite" | "surf3Dwrite" => {
                let written = self.blend(arguments);
                let written = self.number(&written, node);
                self.affect(self.depends(&written).bits, 0, false, node);
                Value::default()
            }
            "__ldg" | "__ldcs" | "__ldca" | "__ldcg" | "__ldlu" | "__ldcv" | "__builtin_nontemporal_load" => {
                let place = self.pointee(first?);
                self.read(&place, node)
            }
            "__stcs" | "__stcg" | "__stwb" | "__stwt" => {
                let (place, value) = (self.pointee(first?), self.evaluate(second));
                self.write(&place, &value, node);
                Value::default()
            }
            "this_grid" => Value::Group(Group::Grid),
            "this_thread_block" => Value::Group(Group::Block),
            "tiled_partition" => {
                let width = self
                    .evaluate_number(given.first().copied().or(second))
                    .constant()
                    .filter(|it| (1.0..=64.0).contains(it))?;
                self.require_multiple(0, width as u32, node);
                Value::Group(Group::Tile(width as u32))
            }
            "reduce" if matches!(self.evaluate(first), Value::Group(Group::Tile(_))) => {
                self.exchange(arguments.get(1..2)?, node)
            }
            _ if library::is_warp_wide(name) => self.exchange(arguments, node),
            _ if name.starts_with("atomic") || name == "unsafeAtomicAdd" => {
                self.atomic(name, arguments, node)?
            }
            _ if library::is_in_place(name) => self.in_place(name, arguments, node),
            _ if let Some(vector) =
                name.strip_prefix("make_").and_then(|it| self.vector(Type::builtin(it)?, arguments)) =>
            {
                vector
            }
            _ if library::is_pure(name) => {
                self.spend(4.0);
                self.blend(arguments)
            }
            _ => return None,
        })
    }

    fn pointee(&mut self, address: Node<'t>) -> Place {
        let value = match self.evaluate(Some(address)) {
            pointer @ Value::Pointer(_) => pointer,
            other => self.repoint(other, 4, address),
        };
        self.dereference(value, address)
    }

    fn barrier(&mut self) -> Value {
        self.record.barriers = &self.record.barriers + &self.runs(self.nest.len());
        self.record.skips_barrier |= self.control(0).bits & any(PLACE);
        Value::default()
    }

    /// What the threads of a warp make of each other's `arguments`.
    fn exchange(&mut self, arguments: &[Node<'t>], node: Node<'t>) -> Value {
        self.require_multiple(0, self.source.target.warp_size(), node);
        self.spend(2.0);
        let given = self.blend(arguments);
        let given = self.number(&given, node);
        Value::Number(self.irregular(Dependence::of(self.depends(&given).bits & !UNEVEN | WARP)))
    }

    fn atomic(&mut self, name: &str, arguments: &[Node<'t>], node: Node<'t>) -> Option<Value> {
        let (address, operands) = arguments.split_first()?;
        let (Place::Memory(pointer), operand) = (self.pointee(*address), self.blend(operands)) else {
            return None;
        };
        let operand = self.number(&operand, node);
        self.store(&pointer, &self.depends(&operand), true, node);
        if name.contains("Add") {
            self.note(
                "atomic additions happen in no fixed order, so floating-point sums may round differently"
                    .into(),
            );
        }
        // What a block's own counter held depends on who else is in the block.
        let own = if self.arrays[pointer.array].shared.is_some() { THREAD } else { 0 };
        Some(Value::Number(
            self.irregular(self.depends(&pointer.offset).join(&self.control(0)).join(&Dependence::of(own))),
        ))
    }

    fn in_place(&mut self, name: &str, arguments: &[Node<'t>], node: Node<'t>) -> Value {
        let (mut places, mut inputs) = (Vec::new(), Vec::new());
        for &argument in arguments {
            let mut value = self.evaluate(Some(argument));
            if matches!(value, Value::Pointer(_) | Value::Local(..)) {
                let place = self.dereference(value, argument);
                value = self.read(&place, argument);
                places.push((place, argument));
            }
            inputs.push(self.number(&value, node));
        }
        if name.ends_with("rand_init") {
            self.record.seeds.extend(inputs.iter().map(|it| (node, it.clone())));
        }
        self.spend(if places.is_empty() { 4.0 } else { 8.0 });
        let result = Value::Number(self.opaque(&Vec::from_iter(&inputs), 0));
        places.iter().for_each(|(place, argument)| self.write(place, &result, *argument));
        result
    }

    /// A method call. Only those of cooperative groups are known.
    pub(super) fn method(&mut self, function: Node<'t>, arguments: &[Node<'t>], node: Node<'t>) -> Value {
        let name = self.unit.declarator(function.field("field")).name;
        let known = match self.evaluate(function.field("argument")) {
            Value::Group(group) => self.group_method(group, name, arguments, node),
            _ => None,
        };
        known.unwrap_or_else(|| self.refuse_method(function, node))
    }

    pub(super) fn refuse_method(&mut self, function: Node<'t>, node: Node<'t>) -> Value {
        self.fail(
            node,
            &format!("calls the method `{}`, which cannot be followed", self.unit.quote(function)),
        );
        Value::default()
    }

    fn group_method(
        &mut self,
        group: Group,
        name: &str,
        arguments: &[Node<'t>],
        node: Node<'t>,
    ) -> Option<Value> {
        // Ranks are read as those of a block that lies along x. `conclude` refuses any other.
        let (thread, side) = (Poly::from(Atom::Thread(0)), self.sides[0].clone());
        if name.contains("rank") || name.contains("size") || name == "num_threads" {
            self.uses_ranks = true;
        }
        Some(Value::Number(match (group, name) {
            (Group::Block, "sync") => return Some(self.barrier()),
            (Group::Block, "thread_index") => return Some(Value::Group(Group::ThreadIdx)),
            (Group::Block, "group_index") => return Some(Value::Group(Group::BlockIdx)),
            (Group::Block, "group_dim" | "dim_threads") => return Some(Value::Group(Group::BlockDim)),
            (Group::Block, "thread_rank") => thread,
            (Group::Block, "size" | "num_threads") => side,
            (Group::Grid, "thread_rank") => &(&side * &Atom::Block(0).into()) + &thread,
            (Group::Grid, "size" | "num_threads") => &side * &Atom::Blocks(0).into(),
            (Group::Tile(width), "thread_rank") => Atom::Lane(width).into(),
            (Group::Tile(width), "size" | "num_threads") => f64::from(width).into(),
            (Group::Tile(width), "meta_group_rank") => group_number(width),
            (Group::Tile(width), "meta_group_size") => side.scaled(1.0 / f64::from(width)),
            (Group::Tile(_), _)
                if ["shfl", "sync", "any", "all", "ballot"].iter().any(|it| name.starts_with(it)) =>
            {
                return Some(self.exchange(arguments, node));
            }
            _ => return None,
        }))
    }
}
