//! Whether a launch would follow a new value of the names that set its block.
//!
//! The host's own grid and shared bytes are evaluated under several blocks and at several sizes.

use crate::{launch::Launch, trial::Subject, walk::AXES};
use std::array::from_fn;
use tree_sitter::Node;
use warpbook::internal::{Axis, Facts, Formula, Limit, Rule, Setting};

/// What the source's block is multiplied by. The axes differ, so that a mix-up shows.
const FACTORS: [[f64; 3]; 5] = [[1.0; 3], [0.5; 3], [2.0, 4.0, 3.0], [3.0, 2.0, 4.0], [16.0, 3.0, 2.0]];
/// More blocks than the usual caps on a grid allow.
const MANY: u64 = 1 << 16;

/// One side of the grid at size `n`.
struct Sample {
    n: u64,
    /// The block's side and the grid's, under each block.
    sides: Vec<(f64, f64)>,
}

impl Sample {
    /// Whether each grid is the least that covers one and the same count, of `least` threads or more.
    fn rounds_up(&self, least: f64) -> bool {
        let fewest = self.sides.iter().map(|(block, grid)| block * grid).fold(f64::INFINITY, f64::min);
        fewest >= least && self.sides.iter().all(|(block, grid)| block * (grid - 1.0) < fewest)
    }

    fn rounds_down(&self, count: f64) -> bool {
        self.sides.iter().all(|(block, grid)| *grid == (count / block).floor())
    }

    fn stays_at(&self, grid: f64) -> bool {
        self.sides.iter().all(|it| it.1 == grid)
    }
}

/// One launch, with the names that are to change.
pub struct Sizing<'a, 't> {
    pub subject: Subject<'a, 't>,
    pub launch: &'a Launch<'t>,
    pub settings: &'a [Setting],
    /// The source's block.
    pub own: [u32; 3],
}

impl<'t> Sizing<'_, 't> {
    /// The rules that the launch adds to `facts`, or the part of it that might not follow.
    pub fn rules(&self, facts: &Facts) -> Result<Vec<Rule>, &'static str> {
        let blocks = FACTORS.map(|factors| from_fn(|axis| self.scaled(facts, axis, factors)));
        let rules = (0..3).map(|axis| self.along(axis, &facts.axes[axis], &blocks));
        let rules = rules.collect::<Option<Vec<_>>>().ok_or("grid")?.concat();
        if self.has_room(facts, &blocks) { Ok(rules) } else { Err("shared memory") }
    }

    /// One side of a block that advice might give. A name that sets two sides takes the first one's factor.
    fn scaled(&self, facts: &Facts, axis: usize, factors: [f64; 3]) -> u32 {
        let name = self.settings.iter().find(|it| it.axis == axis).map(|it| &it.name);
        match self.settings.iter().find(|it| Some(&it.name) == name) {
            Some(first) if facts.axes[axis] != Axis::Unused => {
                (f64::from(self.own[axis]) * factors[first.axis]).ceil() as u32
            }
            _ => 1,
        }
    }

    /// The value of a `part` of the launch, which is `absent` if it is left out.
    fn value(&self, part: Option<Node<'t>>, absent: f64, block: [u32; 3], n: u64) -> Option<f64> {
        part.map_or(Some(absent), |it| self.subject.on_host(it, self.settings, block, n))
    }

    fn grid(&self, axis: usize, block: [u32; 3], n: u64) -> Option<f64> {
        self.value(self.launch.grid[axis], 1.0, block, n)
    }

    /// The conditions under which the grid's `axis` follows these `blocks`. `None` if it does not.
    fn along(&self, axis: usize, role: &Axis, blocks: &[[u32; 3]]) -> Option<Vec<Rule>> {
        let own = u64::from(self.own[axis]);
        let sample = |n| {
            let sides = blocks.iter().map(|it| Some((it[axis].into(), self.grid(axis, *it, n)?)));
            Some(Sample { n, sides: sides.collect::<Option<_>>()? })
        };
        let sizes = [own - own / 4, own, own + 1, own * 5 - 1, own * MANY / 2, own * MANY];
        let samples = sizes.into_iter().map(sample).collect::<Option<Vec<_>>>();
        let is_never_empty = || samples.iter().flatten().flat_map(|it| &it.sides).all(|it| it.1 >= 1.0);
        match role {
            Axis::Strided(_) if is_never_empty() => Some(Vec::new()),
            Axis::Threads(count) | Axis::Strided(count) => self.covering(axis, count, &samples?),
            _ => {
                let stays = |it: &Sample| self.grid(axis, self.own, it.n).is_some_and(|own| it.stays_at(own));
                samples?.iter().all(stays).then(Vec::new)
            }
        }
    }

    /// The same, for a kernel that needs `count` threads.
    fn covering(&self, axis: usize, count: &Formula, samples: &[Sample]) -> Option<Vec<Rule>> {
        let [.., half, largest] = samples else { return None };
        let (block, grid) = largest.sides[0];
        if largest.stays_at(grid) {
            return None;
        }
        // The host's sizes are not the kernel's, so its grid shows how they are related.
        let slope = block * (grid - half.sides[0].1) / half.n as f64;
        let margin = if count.grows() { count.at(0.0, self.own) } else { 0.0 };
        let needed = |n: u64| (slope * n as f64 + margin).floor();
        if samples.iter().all(|it| it.rounds_up(needed(it.n))) {
            return Some(Vec::new());
        }

        // With one thread in a block, the grid is what the host divides.
        let counts = samples.iter().map(|it| self.grid(axis, [1; 3], it.n)).collect::<Option<Vec<_>>>()?;
        let is_exact = margin == 0.0 && counts.last() == Some(&(block * grid));
        if !is_exact || !samples.iter().zip(&counts).all(|(it, count)| it.rounds_down(*count)) {
            return None;
        }
        let mut divided = vec![count.clone()];
        divided.extend((counts.first() == counts.last()).then(|| Formula::from(counts[0])));
        divided.dedup();
        let why = format!(
            "the launch on {} rounds its grid down, so the block's {} must divide {}",
            self.launch.place,
            AXES[axis],
            Vec::from_iter(divided.iter().map(Formula::to_string)).join(" and ")
        );
        let rule = |whole| Rule { limit: Limit::Divides(axis, whole), why: why.clone() };
        Some(divided.into_iter().map(rule).collect())
    }

    /// Whether the launch passes as much shared memory as each of the `blocks` needs, if that is known.
    fn has_room(&self, facts: &Facts, blocks: &[[u32; 3]]) -> bool {
        let spare = |block| {
            let need = facts.dynamic_bytes(1024.0, facts.as_seen(block))?;
            Some(self.value(self.launch.shared_bytes, 0.0, block, 1024)? - f64::from(need))
        };
        // A shortfall under the source's own block comes from a size that is not n.
        spare(self.own).is_none_or(|own| blocks.iter().all(|it| spare(*it) >= Some(own.min(0.0))))
    }
}
