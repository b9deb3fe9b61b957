//! Advice scored on our own timings, of kernels that are not PolyBench's and on a GPU that the study lacks.

use super::sets;
use crate::{
    Result, Table, datasets,
    device::Catalog,
    model::Kernel,
    predict::{
        Advisor,
        advice::{Timings, customary},
    },
};
use polars::prelude::{col, lit};

const FEATURES: &str = include_str!("../../../data/h100/features.csv");
/// None of the kernels needs more, which leaves every block open and limits none's occupancy.
const REGISTERS: u32 = 32;

fn kernels() -> Result<Vec<Kernel>> {
    Kernel::from_features(&Table::from_csv(FEATURES)?)
}

fn runs(set: &str) -> Result<Table> {
    datasets::h100_blocks()?.filter(col("set").eq(lit(set)))
}

/// The timings that the shipped advisor learns from.
pub(super) fn training(catalog: &Catalog) -> Result<Timings> {
    Timings::new(&runs("training")?, &kernels()?, catalog)
}

/// Our launches on an H100 of 20 kernels that no advisor learns from, laid out for [`scores`](super::scores).
/// These columns are the methods:
///
/// | Column | Picks |
/// |---|---|
/// | `default` | 256 threads, 16×16 or 8×8×4 |
/// | `source alone` | What `advisor` does with no register count, and so at most 256 threads |
/// | `with registers` | What it does with one |
/// | `second run` | The winner of a second timing, which shows the noise |
///
/// ```
/// use warpbook::{prelude::*, study::block_size};
///
/// let launches = block_size::on_h100(&Advisor::shipped())?;
/// block_size::scores(&launches, &["default", "with registers"])?.show();
/// # Ok::<(), Error>(())
/// ```
pub fn on_h100(advisor: &Advisor) -> Result<Table> {
    let (runs, kernels, catalog) = (runs("unseen")?, kernels()?, Catalog::builtin());
    let counted = Vec::from_iter(kernels.iter().map(|kernel| kernel.clone().registers(REGISTERS)));
    let (names, blocks) = (runs.strings("kernel")?, runs.to_ndarray(&["block_x", "block_y", "block_z"])?);
    let is_other = |(name, block): (&String, ndarray::ArrayView1<f64>)| {
        let usual = customary(&sets::named(&kernels, name)?).map(f64::from);
        Ok(f64::from(block.iter().ne(&usual)))
    };
    let others = names.iter().zip(blocks.rows()).map(is_other).collect::<Result<Vec<_>>>()?;
    let families = names.iter().map(|name| name.split('_').next().unwrap_or_default());
    let runs = runs
        .with_column("family", Vec::from_iter(families))?
        .with_column("default", others)?
        .with_column("source alone", advisor.predict(&runs, &kernels, &catalog)?)?
        .with_column("with registers", advisor.predict(&runs, &counted, &catalog)?)?
        .rename("repeat_ms", "second run")?;
    sets::with_slowdown(&sets::as_the_study(runs)?, "time_ms")?
        .derive("total_threads", col("bx") * col("by") * col("bz"))?
        .drop(&["set", "status"])?
        .sort(&["kernel", "N", "total_threads", "bx", "by"])
}
