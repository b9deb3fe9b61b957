//! The blocks worth scoring.

use crate::{
    model::{
        Kernel,
        access::{
            Freedom,
            traffic::{Machine, Traffic},
        },
    },
    stats,
};

pub type Block = [u32; 3];

/// The traffic of `block`, or why it may not be used.
pub fn check(kernel: &Kernel, machine: &Machine, n: u64, block: Block) -> Result<Traffic, String> {
    kernel.forbids(block, n).map_or_else(|| machine.traffic(&kernel.0, n as f64, block), Err)
}

/// The legal blocks at size `n`, or the commonest reason why there is none.
pub fn legal(kernel: &Kernel, machine: &Machine, n: u64) -> Result<Vec<(Block, Traffic)>, String> {
    let mut refusals = Vec::new();
    let mut sift = |blocks: Vec<Block>| -> Vec<_> {
        let one = |block| {
            check(kernel, machine, n, block).map(|it| (block, it)).map_err(|why| refusals.push(why)).ok()
        };
        blocks.into_iter().filter_map(one).collect()
    };
    let found = match &kernel.0.freedom {
        Freedom::Fixed(block, _) => sift(vec![*block]),
        Freedom::Unknown(why) => return Err(why.clone()),
        Freedom::Free => {
            kernel.0.tiers(machine.warp_size()).map(sift).find(|it| !it.is_empty()).unwrap_or_default()
        }
    };
    match stats::group(refusals.into_iter().map(|why| (why, ())))
        .into_iter()
        .rev()
        .max_by_key(|it| it.1.len())
    {
        Some((why, _)) if found.is_empty() => Err(why),
        _ => Ok(found),
    }
}

/// The block that most people would write for so many dimensions.
pub fn customary(kernel: &Kernel) -> Block {
    [[256, 1, 1], [16, 16, 1], [8, 8, 4]][kernel.dimensions() - 1]
}

/// The blocks that someone might use without advice, likeliest first.
pub fn defaults(kernel: &Kernel) -> impl Iterator<Item = Block> {
    kernel.0.launched_with.into_iter().chain([customary(kernel)])
}
