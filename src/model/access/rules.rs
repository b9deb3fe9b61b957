//! The launches that leave a kernel's result as it is.

use super::{Facts, Formula, Kernel};

const AXES: [&str; 3] = ["x", "y", "z"];
const MOST_THREADS: u32 = 1024;

/// How one axis of the grid is sized.
#[derive(Debug, Clone, Default, PartialEq)]
pub enum Axis {
    /// The kernel never looks at it.
    #[default]
    Unused,
    /// Enough blocks for this many threads.
    Threads(Formula),
    /// The same, though a grid-stride loop would cope with fewer.
    Strided(Formula),
    /// This many blocks, whatever their size.
    Blocks(Formula),
    /// The source does not say.
    Unknown,
}

/// Whether a kernel's block can be chosen.
#[derive(Debug, Clone, Default, PartialEq)]
pub enum Freedom {
    /// Any block that meets the rules will do.
    #[default]
    Free,
    /// Only this block is known to be right, for this reason.
    Fixed([u32; 3], String),
    /// No block is known to be right, for this reason.
    Unknown(String),
}

/// A condition on the block.
#[derive(Debug, Clone, PartialEq)]
pub enum Limit {
    /// The formula's value is at most this.
    AtMost(Formula, f64),
    /// This axis has at least so many threads.
    AtLeast(usize, u32),
    /// This axis has a multiple of so many threads.
    Multiple(usize, u32),
    /// This axis has a power of two.
    PowerOfTwo(usize),
    /// This axis divides the formula's value.
    Divides(usize, Formula),
    /// These two axes are as long as each other.
    Equal(usize, usize),
}

/// A condition, and the sentence that states it with its cause.
#[derive(Debug, Clone, PartialEq)]
pub struct Rule {
    /// The condition.
    pub limit: Limit,
    /// The sentence.
    pub why: String,
}

/// A name in the source that sets one side of the block.
#[derive(Debug, Clone, PartialEq)]
pub struct Setting {
    /// The macro, constant or template parameter.
    pub name: String,
    /// The side that it sets.
    pub axis: usize,
    /// Where to change it, if `-D` cannot.
    pub place: Option<String>,
}

impl Limit {
    fn holds(&self, block: [u32; 3], n: f64) -> bool {
        match self {
            Self::AtMost(formula, most) => formula.at(n, block) <= *most,
            Self::AtLeast(axis, least) => block[*axis] >= *least,
            Self::Multiple(axis, unit) => block[*axis].is_multiple_of(*unit),
            Self::PowerOfTwo(axis) => block[*axis].is_power_of_two(),
            Self::Divides(axis, whole) => whole.at(n, block) % f64::from(block[*axis]) == 0.0,
            Self::Equal(a, b) => block[*a] == block[*b],
        }
    }
}

/// `32x8`, leaving out sides of 1 beyond `dimensions`.
pub fn shape<T: ToString + PartialEq + From<u8>>(sides: [T; 3], dimensions: usize) -> String {
    let used = sides.iter().rposition(|side| *side != T::from(1)).map_or(1, |last| last + 1);
    sides[..used.max(dimensions)].iter().map(T::to_string).collect::<Vec<_>>().join("x")
}

impl Axis {
    /// The threads that have work, where the grid is sized by threads.
    pub fn threads(&self) -> Option<&Formula> {
        if let Self::Threads(extent) | Self::Strided(extent) = self { Some(extent) } else { None }
    }
}

impl Facts {
    pub(crate) fn dimensions(&self) -> usize {
        self.axes.iter().rposition(|axis| *axis != Axis::Unused).map_or(1, |last| last + 1)
    }

    /// `block` as the kernel sees it: 16×16 is 256 to one that numbers its threads in one sequence.
    pub fn as_seen(&self, mut block: [u32; 3]) -> [u32; 3] {
        for axis in 1..=self.linear_sides {
            block[0] = block[0].saturating_mul(std::mem::replace(&mut block[axis], 1));
        }
        block
    }

    /// The blocks to choose among, in tiers: powers of two that fill a warp, as the training data's are, then
    /// odd blocks, then smaller ones. A tier is for when none before it has a legal block.
    pub fn tiers(&self, warp_size: u32) -> impl Iterator<Item = Vec<[u32; 3]>> {
        let any: fn(u32) -> bool = |_| true;
        let tiers = [(u32::is_power_of_two as fn(u32) -> bool, warp_size), (any, warp_size), (any, 1)];
        tiers.into_iter().map(|(wanted, fewest)| self.shapes(wanted, fewest))
    }

    /// Every block along the kernel's axes whose sides are `wanted`, from the `fewest` threads up.
    fn shapes(&self, wanted: fn(u32) -> bool, fewest: u32) -> Vec<[u32; 3]> {
        let mut blocks = vec![[1; 3]];
        let sides = [0].into_iter().chain(self.linear_sides + 1..3);
        for axis in sides.filter(|&axis| self.axes[axis] != Axis::Unused) {
            let longer = |block: [u32; 3]| {
                let fitting = (1..=MOST_THREADS / block.iter().product::<u32>()).filter(|side| wanted(*side));
                fitting.map(move |side| std::array::from_fn(|at| if at == axis { side } else { block[at] }))
            };
            blocks = blocks.into_iter().flat_map(longer).collect();
        }
        blocks.retain(|block| block.iter().product::<u32>() >= fewest);
        blocks.sort_by_key(|block| (block.iter().product::<u32>(), *block));
        blocks
    }

    /// The blocks along each axis, where `most` is the device's limit. `None` if that is not known.
    pub fn grid(&self, n: f64, block: [u32; 3], most: [u64; 3]) -> Option<[u64; 3]> {
        let along = |axis: usize| {
            let least = self.other_extents[axis].iter().fold(1.0, |least, it| it.at(n, block).max(least));
            let cover = |extent: &Formula, side: u32| {
                (extent.at(n, block).max(least) / f64::from(side)).ceil() as u64
            };
            match &self.axes[axis] {
                Axis::Unused => Some(1),
                Axis::Threads(extent) => Some(cover(extent, block[axis])),
                Axis::Strided(extent) => Some(cover(extent, block[axis]).min(most[axis])),
                Axis::Blocks(count) => Some(cover(count, 1)),
                Axis::Unknown => None,
            }
        };
        Some([along(0)?, along(1)?, along(2)?])
    }

    /// The bytes of dynamic shared memory that a launch must ask for.
    pub fn dynamic_bytes(&self, n: f64, block: [u32; 3]) -> Option<u32> {
        let needs = self.dynamic_shared.as_ref()?.iter().map(|need| need.at(n, block).ceil() as u32);
        Some(needs.max().unwrap_or(0))
    }
}

impl Kernel {
    /// Why `block` might change this kernel's result at problem size `n`, or `None` if it is safe.
    /// A device may have limits of its own.
    pub fn forbids(&self, block: [u32; 3], n: u64) -> Option<String> {
        let facts = &self.0;
        match &facts.freedom {
            Freedom::Fixed(only, why) => return (block != *only).then(|| why.clone()),
            Freedom::Unknown(why) => return Some(why.clone()),
            Freedom::Free if block.contains(&0) => return Some("a block has at least one thread".into()),
            Freedom::Free => {}
        }
        let block = facts.as_seen(block);
        if let Some(axis) = (0..3).find(|&axis| facts.axes[axis] == Axis::Unused && block[axis] > 1) {
            return Some(format!(
                "the kernel ignores {}, so threads would repeat each other's work",
                AXES[axis]
            ));
        }
        let threads: f64 = block.iter().copied().map(f64::from).product();
        if let Some(bound) = facts.launch_bound.filter(|&bound| threads > bound.into()) {
            return Some(format!("__launch_bounds__ allows at most {bound} threads"));
        }
        facts.rules.iter().find(|rule| !rule.limit.holds(block, n as f64)).map(|rule| rule.why.clone())
    }
}
