//! Which launches a trial compares.

use super::{FUEL, machine::Launch};
use warpbook::{
    internal::{Axis, Facts},
    model::Kernel,
};

/// Sizes smaller than most blocks, larger than any, and in between. The later ones are for a block that must divide
/// the size, or the size with a border more or less.
const SMALL: &[u64] = &[45, 64, 192, 63, 65, 66];
const LARGE: &[u64] = &[1069, 2048];
const MEDIUM: &[u64] = &[141, 256, 255, 257, 258];
/// For a grid of three dimensions, which has too many threads at any of those.
const CUBE: &[u64] = &[13, 16];
const FLUSH: &[u64] = &[32];
const LARGEST_BLOCK: u64 = crate::MOST_THREADS as u64;
const MAX_BLOCKS: usize = 6;
/// The shortest side of a wide block.
const WIDE: u32 = 8;
/// The most threads in one run.
const MAX_THREADS: u64 = 1 << 14;

/// One comparison of blocks.
#[derive(Clone, Copy, PartialEq)]
pub enum Round {
    Small,
    Large,
    /// For a kernel that is too slow at the large size.
    Medium,
    /// Where a block takes one item, the last few of those and not the first two.
    LastItems,
    /// The blocks that are advised when no power of two fills a warp legally, or else wide ones, whose tiles are
    /// fewer and so quicker to run.
    OtherBlocks,
    /// One block, on the whole of a grid that strides and on half of it, as the source may well launch it.
    HalfGrid,
    /// A size at which the smallest block ends with the data, and the largest goes on.
    Flush,
    /// A size that gives the last element to every block's last thread, which a faulty reduction drops first.
    Full,
    /// A size just past the largest block, which only the smallest divides.
    Overhang,
}

impl Round {
    /// Those that are run on coarse input.
    pub const COARSE: [Self; 8] = [
        Self::Small,
        Self::Large,
        Self::Medium,
        Self::LastItems,
        Self::OtherBlocks,
        Self::HalfGrid,
        Self::Flush,
        Self::Full,
    ];

    /// Whether it could show more, after so many rounds have `compared` blocks.
    pub fn is_needed(self, facts: &Facts, reduces: bool, compared: usize) -> bool {
        match self {
            Self::Small | Self::Large | Self::Overhang => true,
            Self::Full => compared > 0 && reduces,
            Self::Medium => compared < 2,
            Self::LastItems => compared > 0 && facts.axes.iter().any(takes_items),
            Self::OtherBlocks => compared == 0,
            Self::HalfGrid => compared > 0 && facts.axes.iter().any(strides),
            Self::Flush => compared > 0 && facts.accesses.iter().any(|it| it.is_neighbour && it.is_shared),
        }
    }

    pub fn fuel(self) -> usize {
        match self {
            Self::LastItems => FUEL / 2,
            Self::Full => FUEL / 4,
            Self::Flush => FUEL / 8,
            _ => FUEL,
        }
    }

    /// Its launches, at the first of its sizes that two legal blocks suit.
    pub fn launches(self, facts: &Facts, warp_size: u32) -> Vec<Launch> {
        let sizes = match self {
            Self::Large => LARGE,
            Self::Medium => MEDIUM,
            Self::Flush => FLUSH,
            Self::Full => &[LARGEST_BLOCK],
            Self::Overhang => {
                let least = self.blocks(facts, LARGEST_BLOCK, warp_size).iter().map(|it| it[0]).min();
                &[LARGEST_BLOCK + u64::from(least.unwrap_or_default())]
            }
            _ if facts.axes.iter().all(|it| it.threads().is_some()) => CUBE,
            _ => SMALL,
        };
        let at = |&n: &u64| self.launches_at(facts, n, &self.blocks(facts, n, warp_size));
        let mut launches = sizes.iter().map(at).find(|it| it.len() > 1).unwrap_or_default();
        if self == Self::HalfGrid
            && let Some(whole) = launches.first()
        {
            launches = vec![whole.clone(), halved(whole.clone(), facts)];
        }
        launches
    }

    /// A few of the legal blocks, from the smallest to the largest.
    fn blocks(self, facts: &Facts, n: u64, warp_size: u32) -> Vec<[u32; 3]> {
        let kernel = Kernel::from(facts.clone());
        let legal =
            |tier: Vec<_>| Vec::from_iter(tier.into_iter().filter(|it| kernel.forbids(*it, n).is_none()));
        let mut tiers = facts.tiers(warp_size).map(legal);
        let is_flat = facts.axes.iter().filter(|axis| axis.threads().is_some()).count() < 2;
        let mut blocks = match (self, tiers.next().unwrap_or_default()) {
            (Self::OtherBlocks, usual) if usual.is_empty() => {
                tiers.find(|it| !it.is_empty()).unwrap_or_default()
            }
            (Self::OtherBlocks, usual) => usual.into_iter().filter(|it| it[0].min(it[1]) >= WIDE).collect(),
            (_, usual) => usual,
        };
        blocks.retain(|block| is_flat || block.iter().all(|it| *it <= 32));
        let most = match self {
            Self::Flush => 2,
            Self::Full => 3,
            _ => MAX_BLOCKS,
        };
        spread(&blocks, most)
    }

    /// How many blocks run along the first axis on which a block takes one item. Along any other, two do.
    fn items(self) -> u64 {
        match self {
            Self::LastItems => 8,
            Self::Overhang => 4,
            _ => 2,
        }
    }

    /// Each block gets the same work: the last threads of the grid, or the same items.
    fn launches_at(self, facts: &Facts, n: u64, blocks: &[[u32; 3]]) -> Vec<Launch> {
        let mut sized = facts.clone();
        for axis in sized.axes.iter_mut().filter(|axis| **axis == Axis::Unknown) {
            *axis = Axis::Blocks((self.items() as f64).into());
        }
        let widened = facts.axes.iter().position(takes_items);
        let launch = |block: &[u32; 3]| {
            // Few kernels are written for more threads than an `int` can count.
            let is_countable = |grid: &[u64; 3]| {
                grid.iter().zip(block).all(|(blocks, side)| *blocks <= i32::MAX as u64 / u64::from(*side))
            };
            let grid = sized.grid(n as f64, *block, [u64::MAX; 3]).filter(is_countable)?;
            let window = [0, 1, 2].map(|axis| match &sized.axes[axis] {
                Axis::Threads(extent) => {
                    // Only at a multiple of every side do all the blocks start a new one.
                    let divides =
                        |length: &u64| blocks.iter().all(|it| length.is_multiple_of(it[axis].into()));
                    let extent = extent.at(n as f64, *block) as u64;
                    let common = (1..=extent.min(MAX_THREADS)).find(divides).unwrap_or(u64::MAX);
                    let skipped = extent.div_ceil(common).saturating_sub(2);
                    skipped.saturating_mul(common / u64::from(block[axis]))..grid[axis]
                }
                Axis::Strided(_) => 0..grid[axis],
                _ if widened != Some(axis) => 0..grid[axis].min(2),
                _ if self == Self::LastItems => grid[axis].saturating_sub(self.items())..grid[axis],
                _ => 0..grid[axis].min(self.items()),
            });
            Some(Launch { n, block: *block, grid, window })
                .filter(|it| (1..=MAX_THREADS).contains(&it.threads()))
        };
        blocks.iter().filter_map(launch).collect()
    }
}

/// Up to `most` of the `blocks`, evenly spaced, and one more for each side that only others vary.
fn spread(blocks: &[[u32; 3]], most: usize) -> Vec<[u32; 3]> {
    let count = blocks.len().min(most);
    let mut chosen =
        Vec::from_iter((0..count).map(|at| blocks[at * (blocks.len() - 1) / (count - 1).max(1)]));
    for axis in 0..3 {
        let differs = |it: &&[u32; 3]| it[axis] != blocks[0][axis];
        if let Some(other) = blocks.iter().find(differs).filter(|_| !chosen.iter().any(|it| differs(&it))) {
            chosen.insert(1, *other);
        }
    }
    chosen
}

fn halved(mut launch: Launch, facts: &Facts) -> Launch {
    for axis in (0..3).filter(|it| strides(&facts.axes[*it])) {
        launch.grid[axis] = launch.grid[axis].div_ceil(2);
        launch.window[axis].end = launch.grid[axis];
    }
    launch
}

fn strides(axis: &Axis) -> bool {
    matches!(axis, Axis::Strided(_))
}

fn takes_items(axis: &Axis) -> bool {
    matches!(axis, Axis::Blocks(_) | Axis::Unknown)
}
