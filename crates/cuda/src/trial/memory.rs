//! The memory of one run. An address is an array's number times [`SPAN`], plus a byte offset.

use super::{
    input::{Element, Input},
    races::Watch,
};
use crate::{
    types::{Class, Type},
    whole::Whole,
};
use foldhash::fast::FixedState;
use indexmap::IndexMap;

const SPAN: i64 = 1 << 44;
/// Sums that are taken in another order differ by far less than this share.
const TOLERANCE: f64 = 1e-9;

#[derive(Clone, Copy, PartialEq)]
pub enum Space {
    Global,
    Shared,
    Local,
}

/// Who reaches into memory, and when.
#[derive(Clone, Copy, Default)]
pub struct Visitor {
    pub thread: u32,
    pub block: u32,
    /// One bit, for its warp within the block.
    pub warp: u32,
    /// The barriers that its block has passed.
    pub phase: u32,
}

#[derive(Clone, Copy)]
struct Cell {
    value: f64,
    element: Element,
    /// The latest visitor of shared memory, or writer of global memory.
    latest: Option<Visitor>,
    /// The warps that have loaded it, stored to it and updated it atomically since the last barrier.
    warps: [u32; 3],
}

#[derive(Clone, Copy)]
pub enum Access {
    Load,
    Store(f64),
    Atomic(fn(f64, f64) -> f64, f64),
}

struct Array {
    name: String,
    /// Where it is declared.
    identity: usize,
    space: Space,
    /// Its size, where the source gives one.
    bytes: Option<f64>,
    is_overrun: bool,
    /// By owner and offset. Threads come back to cells in the order that they made them, which this keeps.
    cells: IndexMap<(u32, i64), Cell, FixedState>,
}

pub struct Memory<'a> {
    arrays: Vec<Array>,
    input: Input<'a>,
    block_size: u32,
    /// Kept only where races in global memory are sought.
    pub watch: Option<Watch>,
}

pub enum Fault {
    /// An address that belongs to no array, or a load of another width than the store before it.
    Stray,
    /// Two warps use the array with no barrier between them.
    Race(String),
}

impl Cell {
    /// A cell holds a number and not its bytes, so it cannot be read in parts.
    fn read_as(&self, element: Element) -> Result<f64, Fault> {
        if self.element.0 == element.0 { Ok(self.value) } else { Err(Fault::Stray) }
    }
}

impl<'a> Memory<'a> {
    pub fn new(input: Input<'a>, block_size: u32) -> Self {
        Self { arrays: Vec::new(), input, block_size, watch: None }
    }

    /// The address of the array that is declared at `identity`.
    pub fn declare(&mut self, name: &str, identity: usize, space: Space, bytes: Option<f64>) -> f64 {
        let known = self.arrays.iter().position(|it| it.identity == identity).unwrap_or_else(|| {
            self.arrays.push(Array {
                name: name.into(),
                identity,
                space,
                bytes,
                is_overrun: false,
                cells: IndexMap::default(),
            });
            self.arrays.len() - 1
        });
        ((known as i64 + 1) * SPAN) as f64
    }

    /// How many cells have been set.
    pub fn cells(&self) -> usize {
        self.arrays.iter().map(|it| it.cells.len()).sum()
    }

    /// The name of an array whose bounds have been left.
    pub fn overrun(&self) -> Option<&str> {
        self.arrays.iter().find(|it| it.is_overrun).map(|it| it.name.as_str())
    }

    /// Returns what was at `address`.
    pub fn visit(&mut self, address: f64, of: Type, by: Visitor, access: Access) -> Result<f64, Fault> {
        let number = (address as i64).saturating_add(SPAN / 2) / SPAN;
        let array = self.arrays.get_mut((number as usize).wrapping_sub(1)).ok_or(Fault::Stray)?;
        let offset = address as i64 - number * SPAN;
        array.is_overrun |= array.bytes.is_some_and(|bytes| !(0.0..bytes).contains(&(offset as f64)));
        let owner = match array.space {
            Space::Global => 0,
            Space::Shared => by.block,
            Space::Local => by.thread,
        };
        let (element, space) = ((of.bytes, of.class, of.sign), array.space);
        if let Some(watch) = self.watch.as_mut().filter(|_| space == Space::Global) {
            watch.see(address as i64, by.thread, access);
        }
        let initial = || match space {
            // A made-up start could hide all that a maximum or a flag is given, where the host's would not.
            Space::Global
                if let Access::Atomic(combine, operand) = access
                    && combine(3.0, 3.0) == 3.0 =>
            {
                operand
            }
            Space::Global => self.input.at(array.identity, offset, element),
            _ => self.input.unset(offset / i64::from(element.0.max(1)) + i64::from(owner), self.block_size),
        };
        if matches!(access, Access::Load) && space != Space::Shared {
            return array.cells.get(&(owner, offset)).map_or_else(|| Ok(initial()), |it| it.read_as(element));
        }
        let cell = array.cells.entry((owner, offset)).or_insert_with(|| Cell {
            value: initial(),
            element,
            latest: None,
            warps: [0; 3],
        });
        let (old, latest) = (cell.value, cell.latest.replace(by));
        cell.element = if matches!(access, Access::Store(_)) { element } else { cell.element };
        cell.read_as(element)?;
        let is_unordered = |it: Visitor| {
            self.watch.is_none() && it.thread != by.thread && (it.block != by.block || it.phase == by.phase)
        };
        cell.value = match access {
            Access::Load => old,
            // Which of two threads stores last is not for the block to decide, unless that is what is watched.
            Access::Store(new)
                if space == Space::Global && new != old && latest.is_some_and(is_unordered) =>
            {
                f64::NAN
            }
            Access::Store(new) => new,
            Access::Atomic(combine, operand) if of.class == Class::Integer => {
                let whole = Whole::of(of);
                whole.wrap(combine(old, whole.wrap(operand)))
            }
            Access::Atomic(combine, operand) => combine(old, operand),
        };
        if space == Space::Shared {
            if latest.is_some_and(|it| it.phase != by.phase) {
                cell.warps = [0; 3];
            }
            let [loads, stores, atomics] = cell.warps;
            let (kind, rivals) = match access {
                // Where each warp has stored the same value, each may read it.
                Access::Load => (0, atomics | if stores & by.warp == 0 { stores } else { 0 }),
                Access::Store(new) if new == old && stores == 0 => return Ok(old),
                Access::Store(new) if new == old => (1, atomics),
                Access::Store(_) => (1, loads | stores | atomics),
                Access::Atomic(..) => (2, loads | stores),
            };
            cell.warps[kind] |= by.warp;
            if rivals & !by.warp != 0 {
                return Err(Fault::Race(array.name.clone()));
            }
        }
        Ok(old)
    }

    /// The first element of global memory that is not the same in `other`.
    pub fn difference(&self, other: &Self) -> Option<String> {
        let agree = |a: f64, b: f64| {
            a == b || (a.is_nan() && b.is_nan()) || (a - b).abs() < TOLERANCE * (1.0 + a.abs().min(b.abs()))
        };
        let mut all = Vec::new();
        for (own, theirs) in [(self, other), (other, self)] {
            for array in own.arrays.iter().filter(|it| it.space == Space::Global) {
                let twin = theirs.arrays.iter().find(|it| it.identity == array.identity);
                for (key, cell) in &array.cells {
                    let found = twin.and_then(|it| it.cells.get(key));
                    if !agree(
                        cell.value,
                        found.map_or_else(
                            || self.input.at(array.identity, key.1, cell.element),
                            |it| it.value,
                        ),
                    ) {
                        all.push((&array.name, key.1 / i64::from(cell.element.0)));
                    }
                }
            }
        }
        all.into_iter().min().map(|(name, index)| format!("{name}[{index}]"))
    }
}
