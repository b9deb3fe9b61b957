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
///
/// These are powers of two that fill a warp, as the training data's are. Only where none of those is
/// legal are odd blocks tried, and then smaller ones.
pub fn legal(kernel: &Kernel, machine: &Machine, n: u64) -> Result<Vec<(Block, Traffic)>, String> {
    let usual = match &kernel.0.freedom {
        Freedom::Fixed(block, _) => vec![*block],
        Freedom::Unknown(why) => return Err(why.clone()),
        Freedom::Free => kernel.0.shapes(u32::is_power_of_two, machine.warp_size()),
    };
    let mut refusals = Vec::new();
    let mut sift = |blocks: Vec<Block>| -> Vec<_> {
        let one = |block| {
            check(kernel, machine, n, block).map(|it| (block, it)).map_err(|why| refusals.push(why)).ok()
        };
        blocks.into_iter().filter_map(one).collect()
    };
    let mut found = sift(usual);
    for fewest in [machine.warp_size(), 1] {
        if found.is_empty() && kernel.0.freedom == Freedom::Free {
            found = sift(kernel.0.shapes(|_| true, fewest));
        }
    }
    match stats::group(refusals.into_iter().map(|why| (why, ())))
        .into_iter()
        .rev()
        .max_by_key(|it| it.1.len())
    {
        Some((why, _)) if found.is_empty() => Err(why),
        _ => Ok(found),
    }
}

/// The blocks that someone might use without advice, likeliest first.
pub fn defaults(kernel: &Kernel) -> impl Iterator<Item = Block> {
    let customary = [[256, 1, 1], [16, 16, 1], [8, 8, 4]][kernel.dimensions() - 1];
    kernel.0.launched_with.into_iter().chain([customary])
}
