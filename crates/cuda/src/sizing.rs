//! Whether a launch would follow a new value of the names that set its block.
//!
//! The host's own grid and shared bytes are evaluated under several blocks and at several sizes.

use crate::{launch::Launch, trial::Subject, walk::AXES};
use tree_sitter::Node;
use warpbook::internal::{Axis, Facts, Formula, Limit, Rule, Setting};

/// What the source's block is multiplied by. It comes first, and the axes differ, so that a mix-up shows.
const FACTORS: [[u32; 3]; 4] = [[1, 1, 1], [2, 4, 3], [3, 2, 4], [16, 3, 2]];

/// One launch, with the names that are to change.
pub struct Sizing<'a, 't> {
    pub subject: Subject<'a, 't>,
    pub launch: &'a Launch<'t>,
    pub settings: &'a [Setting],
    /// The source's block.
    pub own: [u32; 3],
}

impl<'t> Sizing<'_, 't> {
    /// `block`, once the axes that one name sets are equal.
    fn as_set(&self, mut block: [u32; 3]) -> [u32; 3] {
        for setting in self.settings {
            let first = self.settings.iter().find(|it| it.name == setting.name).unwrap_or(setting);
            block[setting.axis] = block[first.axis];
        }
        block
    }

    /// The value of a `part` of the launch, which is `absent` if it is left out.
    fn value(&self, part: Option<Node<'t>>, absent: f64, block: [u32; 3], n: u64) -> Option<f64> {
        part.map_or(Some(absent), |it| self.subject.on_host(it, self.settings, block, n))
    }

    /// The conditions under which the grid's `axis` follows these `blocks`. `None` if it does not.
    fn along(&self, axis: usize, role: &Axis, blocks: [[u32; 3]; 4]) -> Option<Vec<Rule>> {
        let (part, own) = (self.launch.grid[axis], u64::from(self.own[axis]));
        let sides = blocks.map(|it| f64::from(it[axis]));
        // Just past one block, a whole number of them, and more than any cap on the grid.
        let sizes = [own + 1, own * 32, (own << 17) + 1];
        let grids = |n| blocks.iter().map(|it| self.value(part, 1.0, *it, n)).collect::<Option<Vec<_>>>();
        let all = sizes.into_iter().map(grids).collect::<Option<Vec<_>>>();
        let count = match role {
            Axis::Strided(_) if all.iter().flatten().flatten().all(|it| *it >= 1.0) => {
                return Some(Vec::new());
            }
            Axis::Threads(count) | Axis::Strided(count) => count,
            _ => {
                let own = sizes.map(|n| self.value(part, 1.0, self.own, n));
                let is_same =
                    all?.iter().zip(own).all(|(grids, own)| grids.iter().all(|it| Some(*it) == own));
                return is_same.then(Vec::new);
            }
        };
        let all = all?;
        // Each grid is the least that covers one and the same number of threads.
        let rounds_up = |grids: &Vec<f64>| {
            let threads = || grids.iter().zip(sides).map(|(grid, side)| (grid * side, side));
            threads().all(|(most, side)| threads().all(|other| most - side < other.0))
        };
        // With one thread in a block, the grid is what the host divides.
        let wholes = sizes.map(|n| self.value(part, 1.0, [1; 3], n).unwrap_or(0.0));
        let shrinks = wholes[2] > all[2][0] || all[2].iter().any(|it| *it < all[2][0]);
        if shrinks && all.iter().all(rounds_up) {
            return Some(Vec::new());
        }
        let rounds_down = all.iter().zip(wholes).all(|(grids, whole)| {
            grids.iter().zip(sides).all(|(grid, side)| *grid == (whole / side).floor())
        });
        let has_margin = count.grows() && count.at(0.0, self.own) != 0.0;
        let mut divided = vec![count.clone()];
        divided.extend((wholes[0] == wholes[2]).then(|| Formula::from(wholes[0])));
        divided.dedup();
        let why = format!(
            "the launch on {} rounds its grid down, so the block's {} must divide {}",
            self.launch.place,
            AXES[axis],
            Vec::from_iter(divided.iter().map(Formula::to_string)).join(" and ")
        );
        let rule = |whole| Rule { limit: Limit::Divides(axis, whole), why: why.clone() };
        (shrinks && rounds_down && wholes[1] % sides[0] == 0.0 && !has_margin)
            .then(|| divided.into_iter().map(rule).collect())
    }

    /// Whether the launch passes as much shared memory as each of the `blocks` needs, if that is known.
    fn has_room(&self, facts: &Facts, blocks: [[u32; 3]; 4]) -> bool {
        let spare = |block| {
            let need = facts.dynamic_bytes(1024.0, facts.as_seen(block))?;
            Some(self.value(self.launch.shared_bytes, 0.0, block, 1024)? - f64::from(need))
        };
        // A shortfall under the source's own block comes from a size that is not n.
        spare(self.own).is_none_or(|own| blocks.iter().all(|it| spare(*it) >= Some(own.min(0.0))))
    }

    /// The rules that the launch adds to `facts`, or the part of it that would not follow.
    pub fn rules(&self, facts: &Facts) -> Result<Vec<Rule>, &'static str> {
        let side = |axis: usize, factor| match facts.axes[axis] {
            Axis::Unused => 1,
            _ if self.settings.iter().any(|it| it.axis == axis) => self.own[axis] * factor,
            _ => self.own[axis],
        };
        let blocks = FACTORS.map(|it| self.as_set(std::array::from_fn(|axis| side(axis, it[axis]))));
        let rules = (0..3).map(|axis| self.along(axis, &facts.axes[axis], blocks));
        let rules = rules.collect::<Option<Vec<_>>>().ok_or("grid")?.concat();
        if self.has_room(facts, blocks) { Ok(rules) } else { Err("shared memory") }
    }
}
