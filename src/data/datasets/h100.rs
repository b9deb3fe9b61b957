//! Our own timings on an H100, which are built in. `data/h100/README.md` gives their method.

use super::built_in;
use crate::{
    Result, Table,
    data::{Sweep, sweep},
};
use polars::prelude::lit;

fn table(bytes: &[u8]) -> Result<Table> {
    built_in(bytes, "warpbook, on an H100 SXM5")
}

/// A single-precision matrix product on an H100, in 128 tilings on 300 random shapes. It needs no download.
pub fn h100_sweep() -> Result<Sweep> {
    sweep::detect(&table(include_bytes!("../../../data/h100/gemm.parquet"))?)
}

/// A second run of 50 of [`h100_sweep`]'s shapes, which shows its noise.
pub fn h100_sweep_repeat() -> Result<Sweep> {
    sweep::detect(&table(include_bytes!("../../../data/h100/gemm-repeat.parquet"))?)
}

/// Fifteen kinds of kernel on an H100, at five sizes and up to three blocks each, as `warpbook measure gpu-kernels`
/// writes them. It needs no download.
///
/// ```
/// use warpbook::prelude::*;
///
/// let sums = datasets::h100_kernels()?.filter(col("kernel").eq(lit("saxpy")))?;
/// sums.line("size", "time_ms").color("block_x").log_x().log_y().show();
/// # Ok::<(), Error>(())
/// ```
pub fn h100_kernels() -> Result<Table> {
    table(include_bytes!("../../../data/h100/kernels.csv"))
}

/// Every legal block of 44 kernels on an H100, each timed twice, as `time_ms` and `repeat_ms`. The shipped
/// [advisor](crate::predict::Advisor) learns from the `set` called `training`, and never from `unseen`. It needs no download.
pub fn h100_blocks() -> Result<Table> {
    let set = |name: &str, bytes: &[u8]| table(bytes)?.derive("set", lit(name));
    Table::concat(&[
        set("training", include_bytes!("../../../data/h100/blocks-training.parquet"))?,
        set("unseen", include_bytes!("../../../data/h100/blocks-unseen.parquet"))?,
    ])
}
