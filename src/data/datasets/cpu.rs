//! Our own timings, which are built in. `data/cpu-gemm/README.md` gives their method.

use super::built_in;
use crate::{Error, Result, data::Sweep, device::Device};
use ndarray::Array2;

const TILINGS: usize = 128;

/// Each problem has a row for every tiling, in one order, so nothing need be grouped.
fn sweep(parquet: &[u8]) -> Result<Sweep> {
    let table = built_in(parquet, "warpbook, on one core of a shared virtual Xeon")?;
    let firsts: Vec<_> = (0..table.len()).step_by(TILINGS).collect();
    let speeds =
        Array2::from_shape_vec((firsts.len(), TILINGS), table.numbers("gflops")?).map_err(Error::invalid)?;
    let tilings = table.head(TILINGS).select(&["tile_m", "tile_n", "outer_loop"])?;
    Sweep::new(table.select(&["m", "n", "k"])?.take(&firsts)?, tilings, speeds)
}

/// A single-precision matrix product on one CPU core, in 128 register tilings: the MI grid study's
/// three grids at a sixteenth of their size, with k = 32. It needs no download.
pub fn cpu_sweep() -> Result<Sweep> {
    sweep(include_bytes!("../../../data/cpu-gemm/sweep.parquet"))
}

/// A second run of a random sample of [`cpu_sweep`]'s problems, which shows its noise.
pub fn cpu_sweep_repeat() -> Result<Sweep> {
    sweep(include_bytes!("../../../data/cpu-gemm/repeat.parquet"))
}

/// The core that [`cpu_sweep`] ran on, with its measured ceilings.
pub fn cpu_device() -> Result<Device> {
    Device::parse(include_str!("../../../data/cpu-gemm/cpu.toml"), "cpu.toml")
}
