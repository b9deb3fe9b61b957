//! The kernels, and the sets of launches on which choices are scored.

use super::{FEATURES, h100};
use crate::{
    Error, Result, Table, datasets,
    device::Catalog,
    model::Kernel,
    predict::{
        Advisor,
        advice::{Timings, tidy},
    },
    stats,
};
use polars::prelude::{col, len, lit};

/// `docs/block-size.md` has the command that makes this from the study's PolyBench sources.
const ACCESSES: &str = include_str!("../../../data/block-size/features.csv");
/// Each kernel's benchmark and family, and model-labelled counts of its references by stride.
pub(super) const LABELS: &str = include_str!("../../../data/block-size/kernel_access.csv");
/// The traces' names for two kernels, and the sources'.
const RENAMED: [(&str, &str); 2] =
    [("Convolution2D_kernel", "convolution2D_kernel"), ("std_kernel2", "std_kernel")];
pub(super) const GROUP: [&str; 3] = ["kernel", "device", "N"];

/// Which timings to choose among.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Set {
    /// The study's table. Most of its one-dimensional launches repeat their work along y.
    All,
    /// Those whose blocks all do the same work.
    Valid,
    /// [`Set::Valid`] without the blocks that fewer programs timed than the rest of their group. Two programs
    /// have a `mean_kernel`, and the blocks that the slower one lacks only seem the best.
    Comparable,
    /// The passing runs that the study skipped, filtered like [`Set::Valid`].
    Unused,
}

/// The kernels of the 21 PolyBench programs, as the `warpbook-cuda` crate reads them, also under the names
/// that the timings use.
pub fn kernels() -> Result<Vec<Kernel>> {
    let mut kernels = Kernel::from_features(&Table::from_csv(ACCESSES)?)?;
    for (timed, written) in RENAMED {
        let mut copy = kernels.iter().find(|kernel| kernel.name() == written).cloned();
        copy.iter_mut().for_each(|copy| copy.0.name = timed.into());
        kernels.extend(copy);
    }
    Ok(kernels)
}

/// The first of [`kernels`] with this name.
pub fn kernel(name: &str) -> Result<Kernel> {
    named(&kernels()?, name)
}

pub(super) fn named(kernels: &[Kernel], name: &str) -> Result<Kernel> {
    let names: Vec<_> = kernels.iter().map(Kernel::name).collect();
    kernels
        .iter()
        .find(|kernel| kernel.name() == name)
        .cloned()
        .ok_or_else(|| Error::unknown("kernel", name, &names))
}

/// With the study's names for the size and the block.
pub(super) fn as_the_study(runs: Table) -> Result<Table> {
    runs.rename("n", "N")?.rename("block_x", "bx")?.rename("block_y", "by")?.rename("block_z", "bz")
}

/// Adds each row's `slowdown`: its `time` over the least of its kernel, device and size.
pub(super) fn with_slowdown(runs: &Table, time: &str) -> Result<Table> {
    let best = runs.group_by(&GROUP, &[col(time).min().alias("best")])?;
    runs.join(&best, &GROUP)?.derive("slowdown", col(time) / col("best"))?.drop(&["best"])
}

/// One row for each `kernel`, `device`, `N` and block, with repeats merged into `exec_time`, and its
/// `slowdown` against the best block of the three. Each row also has the study's inputs and the kernel's
/// `benchmark` and `family`. Groups of fewer than eight shapes are left out.
pub fn launches(set: Set) -> Result<Table> {
    let published = datasets::block_size()?;
    let runs = match set {
        Set::Unused => datasets::klaraptor_traces()?.filter(col("block_z").is_null())?,
        _ => published.clone(),
    };
    let (runs, catalog) = (tidy(&runs)?.0, Catalog::builtin());
    let (spellings, codes) = stats::levels(runs.strings("device")?);
    let devices = spellings.iter().map(|name| catalog.device(name)).collect::<Result<Vec<_>>>()?;
    let runs =
        runs.with_column("device", Vec::from_iter(codes.into_iter().map(|code| devices[code].name())))?;
    let runs = as_the_study(runs)?;

    let mean = col("time_ms").log(lit(std::f64::consts::E)).mean().exp().alias("exec_time");
    let merged = runs.group_by(&["kernel", "device", "N", "bx", "by", "bz"], &[mean, len().alias("runs")])?;
    let with_shapes = |table: &Table, least: u32| {
        let counts = table.group_by(&GROUP, &[len().alias("shapes")])?;
        table.join(&counts, &GROUP)?.filter(col("shapes").gt_eq(lit(least)))?.drop(&["shapes"])
    };
    let labels = Table::from_csv(LABELS)?.select(&["kernel", "benchmark", "family", "dims"])?;
    let mut kept = with_shapes(&merged, 8)?.join(&labels, &["kernel"])?;
    if set != Set::All {
        kept = kept.filter(
            col("kernel").neq(lit("reduce_kernel")).and(col("dims").eq(lit(2)).or(col("by").eq(lit(1)))),
        )?;
    }
    if set == Set::Comparable {
        let most = kept.group_by(&GROUP, &[col("runs").max().alias("most")])?;
        kept = kept.join(&most, &GROUP)?.filter(col("runs").eq(col("most")))?.drop(&["most"])?;
    }
    let counts: Vec<_> = FEATURES[5..].iter().map(|name| col(*name).first()).collect();
    with_slowdown(&with_shapes(&kept, 2)?, "exec_time")?
        .drop(&["runs"])?
        .derive("total_threads", col("bx") * col("by"))?
        .join(&published.group_by(&["kernel"], &counts)?, &["kernel"])?
        .sort(&["kernel", "device", "N", "total_threads", "bx"])
}

/// The comparable and the unused launches.
pub(super) fn timings(catalog: &Catalog) -> Result<Timings> {
    let polybench = kernels()?;
    let of = |set| Timings::new(&launches(set)?, &polybench, catalog);
    Ok(of(Set::Comparable)?.join(of(Set::Unused)?))
}

/// An advisor trained as the shipped one is: on the comparable and the unused launches, and on the training set of
/// [`datasets::h100_blocks`]. `more` adds timings of other kernels or GPUs, as [`Advisor::fit`] reads them, with those kernels.
pub fn train(more: Option<(&Table, &[Kernel])>, catalog: &Catalog) -> Result<Advisor> {
    let own = more
        .map(|(timings, own)| Timings::new(timings, &[own, &kernels()?].concat(), catalog))
        .transpose()?;
    Advisor::train(&own.into_iter().fold(timings(catalog)?.join(h100::training(catalog)?), Timings::join))
}
