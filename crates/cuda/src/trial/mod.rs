//! A second opinion on a kernel that the walk has let through: running it under several legal blocks, on
//! made-up input, to see whether they agree.
//!
//! The walk follows what each value depends on, and cannot tell a sound reduction from one that drops a
//! value. A trial can, but only ever takes advice away.

mod builtin;
mod call;
mod expression;
mod machine;
mod memory;
mod statement;
mod value;

use crate::{Source, launch::Argument, unit::Unit};
use machine::{Launch, Machine, Stop};
use tree_sitter::Node;
use warpbook::{
    internal::{Axis, Facts, Limit, shape},
    model::Kernel,
};

/// Sizes smaller than most blocks, larger than any, and in between for a kernel that is too slow at those. In
/// each group the first is used that two legal blocks suit.
const SIZES: [&[u64]; 3] = [&[45, 64, 192], &[1069, 2048], &[141, 256]];
const MAX_BLOCKS: usize = 6;
/// The most threads in one run.
const MAX_THREADS: u64 = 1 << 14;
/// The operations allowed at each size, over all threads and blocks.
const FUEL: usize = 12_000_000;

/// A kernel with one set of template arguments.
#[derive(Clone, Copy)]
pub struct Subject<'a, 't> {
    pub unit: &'t Unit<'t>,
    pub source: &'t Source,
    pub kernel: Node<'t>,
    pub arguments: &'a [Argument<'t>],
}

/// Up to [`MAX_BLOCKS`] of the legal blocks, from the smallest to the largest. Each gets the same work: the
/// last threads of the grid, or where a block takes one item, the first two items.
fn launches(facts: &Facts, n: u64, warp_size: u32) -> Vec<Launch> {
    let (kernel, mut blocks) = (Kernel::from(facts.clone()), facts.shapes(u32::is_power_of_two, warp_size));
    let is_flat = facts.axes.iter().filter(|axis| axis.threads().is_some()).count() < 2;
    blocks
        .retain(|block| kernel.forbids(*block, n).is_none() && (is_flat || block.iter().all(|it| *it <= 32)));
    let count = blocks.len().min(MAX_BLOCKS);
    let blocks = Vec::from_iter((0..count).map(|at| blocks[at * (blocks.len() - 1) / (count - 1).max(1)]));

    let mut sized = facts.clone();
    for axis in sized.axes.iter_mut().filter(|axis| **axis == Axis::Unknown) {
        *axis = Axis::Blocks(2.0.into());
    }
    let launch = |block: &[u32; 3]| {
        let grid = sized.grid(n as f64, *block, [u64::MAX; 3])?;
        let window = [0, 1, 2].map(|axis| match &sized.axes[axis] {
            Axis::Threads(extent) => {
                let longest = blocks.iter().map(|it| u64::from(it[axis])).max().unwrap_or(1);
                let skipped = (extent.at(n as f64, *block) as u64).div_ceil(longest).saturating_sub(2);
                skipped.saturating_mul(longest / u64::from(block[axis]))..grid[axis]
            }
            Axis::Strided(_) => 0..grid[axis],
            _ => 0..grid[axis].min(2),
        });
        Some(Launch { n, block: *block, grid, window }).filter(|it| (1..=MAX_THREADS).contains(&it.threads()))
    };
    blocks.iter().filter_map(launch).collect()
}

impl<'t> Subject<'_, 't> {
    /// Runs `launches` until the fuel is spent. Returns whether two were compared, or why to stop.
    fn compare(self, facts: &Facts, launches: &[Launch]) -> Result<bool, Stop<'t>> {
        let is_partial =
            self.source.takes_partial_results && facts.axes.iter().any(|it| it.threads().is_some());
        let (mut fuel, mut first) = (FUEL, None);
        for (at, launch) in launches.iter().enumerate() {
            let mut machine = Machine::new(self, &facts.settings, launch, fuel);
            match machine.enter_kernel() {
                Err(Stop::Spent) => return Ok(at > 1),
                other => other?,
            }
            fuel = machine.fuel;
            let Some(first) = &first else {
                first = Some(machine.memory);
                continue;
            };
            if let Some(element) = first.difference(&machine.memory).filter(|_| !is_partial) {
                let [a, b] = [&launches[0], launch].map(|it| shape(it.block, 1));
                return Err(Stop::Unsafe(format!(
                    "in a trial run at n = {}, blocks of {a} and {b} left different values in {element}",
                    launch.n
                )));
            }
        }
        Ok(launches.len() > 1)
    }

    /// Why the blocks that `facts` allow are not all safe. If that cannot be tried, they get a note.
    pub fn objection(self, facts: &mut Facts) -> Option<String> {
        // Threads that keep to themselves leave the walk nothing to guess.
        let works_by_warps = facts.rules.iter().any(|rule| matches!(rule.limit, Limit::Multiple(..)));
        if !works_by_warps && facts.accesses.iter().all(|it| !it.is_shared && !it.is_atomic) {
            return None;
        }
        let (mut is_tried, mut cause) = (false, "no two of them are legal and quick to run".into());
        for sizes in SIZES {
            let planned = sizes.iter().map(|&n| launches(facts, n, self.source.warp_size));
            match self.compare(facts, &{ planned }.find(|it| it.len() > 1).unwrap_or_default()) {
                Ok(true) if is_tried => return None,
                Ok(is_compared) => is_tried |= is_compared,
                Err(Stop::Unsafe(why)) => return Some(why),
                Err(Stop::Unknown(node)) => {
                    cause = format!("{} has `{}`", self.unit.place(node), self.unit.quote(node));
                }
                Err(Stop::Spent) => {}
            }
        }
        facts.notes.extend((!is_tried).then(|| format!("no trial run compared its blocks, because {cause}")));
        None
    }
}
