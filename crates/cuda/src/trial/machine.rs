//! The threads of one run, which take each step together, and their variables.

use super::{
    Subject,
    builtin::is_ordering,
    contest::Contests,
    input::Input,
    memory::{Access, Fault, Memory, Visitor},
    structure::ADDRESS,
    value::{Kind, Value},
};
use crate::{
    types::{Class, POINTER, Type},
    whole::{INT, LONG, UNSIGNED},
};
use std::ops::Range;
use tree_sitter::Node;
use warpbook::internal::{Setting, shape};

/// What reading a node of the syntax tree, visiting a cell and making one cost, in one thread's operations.
const NODE_COST: usize = 200;
const VISIT_COST: usize = 6;
const CELL_COST: usize = 30;
const MAX_DEPTH: usize = 250;

#[derive(Clone)]
pub struct Launch {
    pub n: u64,
    pub block: [u32; 3],
    pub grid: [u64; 3],
    /// The blocks that are run.
    pub window: [Range<u64>; 3],
}

impl Launch {
    pub fn block_size(&self) -> u32 {
        self.block.iter().product()
    }

    pub fn threads(&self) -> u64 {
        let count = |all: u64, range: &Range<u64>| all.saturating_mul(range.end.saturating_sub(range.start));
        self.window.iter().fold(self.block_size().into(), count)
    }
}

/// Why a run ends early.
pub enum Stop<'t> {
    /// It met something that it cannot run.
    Unknown(Node<'t>),
    /// It ran out of fuel.
    Spent,
    /// The block matters, for this reason.
    Unsafe(String),
}

pub type Step<'t, T = Value> = Result<T, Stop<'t>>;

/// Threads by number, in order.
pub type Threads = Vec<u32>;

#[derive(Clone)]
pub enum Place {
    Variable(usize),
    Memory(Type, Value),
    /// Memory that holds a pointer to this type.
    Pointer(Type, Value),
    Value(Value),
}

pub struct Variable {
    /// By thread, whichever are active.
    value: Value,
    /// Whether it keeps its kind, which `auto` and an unknown type leave open.
    is_typed: bool,
    /// How many threads declared it.
    owners: usize,
}

/// `value` in a variable of unknown type, which is taken to have room for it.
fn untyped(value: Value) -> Value {
    Value { kind: Kind::Integer(LONG).wider(&value.kind), ..value }
}

/// One call in progress.
#[derive(Default)]
pub struct Frame<'t> {
    pub names: Vec<(&'t str, Place)>,
    pub types: Vec<(&'t str, Type)>,
    pub returned: Vec<(Threads, Value)>,
    /// The threads that have left the innermost loop, and that have ended its turn.
    pub broken: Threads,
    pub continued: Threads,
}

pub struct Machine<'a, 't> {
    pub subject: Subject<'a, 't>,
    pub settings: &'a [Setting],
    pub launch: &'a Launch,
    /// The block that the settings give, where this is one thread of host code.
    pub host_block: Option<[u32; 3]>,
    pub memory: Memory<'a>,
    /// Kept only where the input is distinct.
    pub contests: Option<Contests>,
    pub frame: Frame<'t>,
    pub variables: Vec<Variable>,
    /// The threads that run the present code. A value has a number for each of these.
    pub active: Threads,
    pub visitors: Vec<Visitor>,
    /// `threadIdx` and `blockIdx` along each axis, by thread.
    pub coordinates: Vec<Value>,
    pub fuel: usize,
    /// The first array whose bounds were left, and where.
    pub overrun: Option<(String, Node<'t>)>,
    /// The first barrier that only part of a block reached.
    pub divergence: Option<Node<'t>>,
    /// The most turns that each loop has taken.
    pub turns: Vec<(Node<'t>, usize)>,
    depth: usize,
}

impl<'a, 't> Machine<'a, 't> {
    pub fn new(
        subject: Subject<'a, 't>,
        settings: &'a [Setting],
        launch: &'a Launch,
        input: Input<'a>,
        fuel: usize,
    ) -> Self {
        let (active, size) = (Vec::from_iter(0..launch.threads() as u32), launch.block_size());
        let visitor = |&thread: &u32| {
            let warp = 1_u32.wrapping_shl(thread % size / subject.source.target.warp_size());
            Visitor { thread, block: thread / size, warp, phase: 0 }
        };
        let mut apart = 1;
        let coordinate = |range: Range<u64>| {
            let (below, length) = (apart, (range.end - range.start) as u32);
            apart *= length;
            let lanes = active.iter().map(|it| range.start as f64 + f64::from(it / below % length)).collect();
            Value { kind: Kind::Integer(UNSIGNED), lanes }
        };
        let ranges = launch.block.iter().map(|&side| 0..side.into()).chain(launch.window.clone());
        let (coordinates, visitors) =
            (ranges.map(coordinate).collect(), active.iter().map(visitor).collect());
        let (frame, variables, overrun, turns, depth) = Default::default();
        Self {
            subject,
            settings,
            launch,
            host_block: None,
            memory: Memory::new(input, size),
            contests: match input {
                Input::Distinct => Some(Contests::new(active.len(), &[])),
                Input::Mixed(known) => Some(Contests::new(active.len(), known)),
                _ => None,
            },
            frame,
            variables,
            active,
            visitors,
            coordinates,
            fuel,
            overrun,
            divergence: None,
            turns,
            depth,
        }
    }

    fn spend(&mut self, operations: usize) -> Step<'t, ()> {
        self.fuel = self.fuel.checked_sub(operations).ok_or(Stop::Spent)?;
        Ok(())
    }

    pub fn read_nodes(&mut self, count: usize) -> Step<'t, ()> {
        self.spend(NODE_COST * count)
    }

    /// Runs `work` one level deeper, and charges for it.
    pub fn descend<T>(&mut self, work: impl FnOnce(&mut Self) -> Step<'t, T>) -> Step<'t, T> {
        self.spend(if self.depth < MAX_DEPTH { NODE_COST + self.active.len() } else { usize::MAX })?;
        self.depth += 1;
        let result = work(self);
        self.depth -= 1;
        result
    }

    /// The active threads for which `test` is false, and true.
    pub fn split(&mut self, test: &Value) -> [Threads; 2] {
        self.contest_truth(test);
        let mut sides = [Threads::new(), Threads::new()];
        for (at, &thread) in self.active.iter().enumerate() {
            sides[usize::from(test.at(at) != 0.0)].push(thread);
        }
        sides
    }

    pub fn rejoin(&mut self, others: Threads) {
        if !others.is_empty() {
            self.active.extend(others);
            self.active.sort();
        }
    }

    /// The active threads' part of a value that is held by thread.
    pub fn gather(&self, whole: &Value) -> Value {
        if whole.uniform().is_some() || self.active.len() == self.visitors.len() {
            return whole.clone();
        }
        Value {
            kind: whole.kind.clone(),
            lanes: self.active.iter().map(|&it| whole.lanes[it as usize]).collect(),
        }
    }

    /// The reverse: `whole`, but with `part` for these `threads`.
    pub fn scatter(&self, mut whole: Value, threads: &[u32], part: &Value) -> Value {
        if let Some(number) = whole.uniform() {
            whole.lanes = std::iter::repeat_n(number, self.visitors.len()).collect();
        }
        let lanes = std::rc::Rc::make_mut(&mut whole.lanes);
        threads.iter().enumerate().for_each(|(at, &thread)| lanes[thread as usize] = part.at(at));
        Value { kind: whole.kind.wider(&part.kind), ..whole }
    }

    /// One value from those that parts of the active threads came to.
    pub fn merge(&self, parts: &[(Threads, Value)]) -> Value {
        let zero = Value::default();
        let scalar = |at: usize| {
            let add = |all, it: &(Threads, Value)| {
                self.scatter(all, &it.0, it.1.scalars().get(at).unwrap_or(&zero))
            };
            self.gather(&parts.iter().fold(zero.clone(), add))
        };
        match parts {
            [(threads, only)] if threads.len() == self.active.len() => only.clone(),
            _ => {
                parts.iter().map(|it| &it.1).max_by_key(|it| it.scalars().len()).unwrap_or(&zero).each(scalar)
            }
        }
    }

    /// A new variable of the active threads.
    pub fn allocate(&mut self, value: Value, is_typed: bool) -> Place {
        let value = self.spread(if is_typed { value } else { untyped(value) });
        self.variables.push(Variable { value, is_typed, owners: self.active.len() });
        Place::Variable(self.variables.len() - 1)
    }

    /// The active threads' `value` by thread, where that of the others does not matter.
    pub fn spread(&self, value: Value) -> Value {
        if value.uniform().is_some() || self.active.len() == self.visitors.len() {
            return value;
        }
        self.scatter(Value::new(value.kind.clone(), 0.0), &self.active, &value)
    }

    pub fn read(&mut self, place: &Place, node: Node<'t>) -> Step<'t> {
        match place {
            Place::Value(value) => Ok(value.clone()),
            Place::Variable(slot) => {
                Ok(self.gather(&self.variables.get(*slot).ok_or(Stop::Unknown(node))?.value))
            }
            Place::Memory(of, address) if of.class == Class::Structure && *of != POINTER => {
                self.load_structure(*of, address, node)
            }
            Place::Memory(element, address) => self.visit(*element, address, node, |_| Access::Load),
            Place::Pointer(pointee, address) => {
                let held = self.visit(ADDRESS, address, node, |_| Access::Load)?;
                Ok(held.converted(&Kind::Pointer(*pointee, Vec::new())))
            }
        }
    }

    /// The kind of what is at `place`, without a visit to memory.
    pub fn kind_at(&self, place: &Place) -> Kind {
        match place {
            Place::Value(value) => value.kind.clone(),
            Place::Variable(slot) => {
                self.variables.get(*slot).map_or(Kind::Integer(INT), |it| it.value.kind.clone())
            }
            Place::Memory(element, _) => Kind::of(*element),
            Place::Pointer(pointee, _) => Kind::Pointer(*pointee, Vec::new()),
        }
    }

    /// Returns what was stored.
    pub fn write(&mut self, place: &Place, value: Value, node: Node<'t>) -> Step<'t> {
        match place {
            Place::Memory(of, address) if of.class == Class::Structure => {
                self.store_structure(*of, address, &value, node)?;
                Ok(value)
            }
            _ if value.is_structure() => Err(Stop::Unknown(node)),
            Place::Pointer(_, address) => {
                self.visit(ADDRESS, address, node, |at| Access::Store(value.at(at)))?;
                Ok(value)
            }
            Place::Variable(slot) if let Some(variable) = self.variables.get_mut(*slot) => {
                let (old, owners) = (std::mem::take(&mut variable.value), variable.owners);
                let value = if variable.is_typed { value.converted(&old.kind) } else { untyped(value) };
                self.variables[*slot].value = match owners == self.active.len() {
                    true => self.spread(value.clone()),
                    false => self.scatter(old, &self.active, &value),
                };
                Ok(value)
            }
            Place::Memory(element, address) => {
                let value = value.converted(&Kind::of(*element));
                self.visit(*element, address, node, |at| Access::Store(value.at(at)))?;
                Ok(value)
            }
            _ => Err(Stop::Unknown(node)),
        }
    }

    /// Has each active thread do its `access`, and returns what they found.
    pub fn visit(
        &mut self,
        element: Type,
        address: &Value,
        node: Node<'t>,
        access: impl Fn(usize) -> Access,
    ) -> Step<'t> {
        if element.class == Class::Structure {
            return Err(Stop::Unknown(node));
        }
        self.spend(VISIT_COST * self.active.len())?;
        let (mut found, cells) = (Vec::with_capacity(self.active.len()), self.memory.cells());
        for (at, &thread) in self.active.iter().enumerate() {
            match self.memory.visit(address.at(at), element, self.visitors[thread as usize], access(at)) {
                Ok(number) => found.push(number),
                Err(Fault::Stray) => return Err(Stop::Unknown(node)),
                Err(Fault::Race(array)) => {
                    let (block, place) = (shape(self.launch.block, 1), self.subject.unit.place(node));
                    return Err(Stop::Unsafe(format!(
                        "in a trial run with a block of {block}, two warps raced for {array} on {place}, with no barrier between them"
                    )));
                }
            }
        }
        if let Some(contests) = &mut self.contests {
            for (at, &thread) in self.active.iter().enumerate() {
                match access(at) {
                    Access::Store(new) => contests.see(thread, new, false),
                    Access::Load => contests.see(thread, found[at], true),
                    Access::Atomic(..) => {}
                }
            }
        }
        if self.overrun.is_none() {
            self.overrun = self.memory.overrun().map(|name| (name.into(), node));
        }
        self.spend(CELL_COST * (self.memory.cells() - cells))?;
        Ok(Value { kind: Kind::of(element), lanes: found.into() })
    }

    /// Notes that `a` has met `b`, if `operator` is one that compares them.
    pub fn contest(&mut self, operator: &str, a: &Value, b: &Value) {
        if let Some(contests) = &mut self.contests
            && (is_ordering(operator) || matches!(operator, "==" | "!="))
        {
            contests.hold(&self.active, a, b, is_ordering(operator));
        }
    }

    /// Notes that `value` is taken as true or false.
    pub fn contest_truth(&mut self, value: &Value) {
        if let Some(contests) = &mut self.contests {
            contests.hold(&self.active, value, &Value::default(), false);
        }
    }

    /// What a block did that is not defined: for each kind of fault, the first in words.
    pub fn lapses(&self) -> [Option<String>; 2] {
        let unit = self.subject.unit;
        [
            self.overrun
                .as_ref()
                .map(|(array, node)| format!("went outside {array} on {}", unit.place(*node))),
            self.divergence.map(|it| format!("left threads out of the barrier on {}", unit.place(it))),
        ]
    }

    /// The loop that took the most turns, and how many, if that is over twice the size and twice the block.
    pub fn longest_loop(&self) -> Option<(Node<'t>, usize)> {
        let usual = self.launch.n.max(self.launch.block_size().into());
        self.turns.iter().copied().max_by_key(|it| it.1).filter(|it| it.1 as u64 > 2 * usual)
    }

    pub fn barrier(&mut self, node: Node<'t>) {
        let size = self.launch.block_size();
        for threads in self.active.chunk_by(|a, b| a / size == b / size) {
            self.divergence = self.divergence.or((threads.len() < size as usize).then_some(node));
            let first = (threads[0] / size * size) as usize;
            self.visitors[first..first + size as usize].iter_mut().for_each(|it| it.phase += 1);
        }
    }
}
