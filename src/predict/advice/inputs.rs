//! What a model of time is told about a launch: the inputs of the block-size study.

use super::candidates::Block;
use crate::{Error, Result, Table, model::Kernel};
use polars::prelude::{DataType, col, lit};

/// `launches`, with the 13 inputs that the study's networks derive from `N`, `bx`, `by` and the
/// [static counts](Kernel::counts).
pub fn derive_inputs(launches: &Table) -> Result<Table> {
    let of = |name: &str| col(name).cast(DataType::Float64);
    let (threads, one) = (|| of("bx") * of("by"), || lit(1.0));
    let derived = [
        ("log_n", of("N").log1p()),
        ("root_n", of("N").sqrt()),
        ("n_squared", of("N").pow(2)),
        ("n_cubed", of("N").pow(3)),
        ("log_threads", threads().log1p()),
        ("aspect", of("bx") / (of("by") + one())),
        ("area", threads()),
        ("n_per_thread", of("N") / (threads() + one())),
        ("work_per_thread", of("compute_intensity") * of("arithmetic_ops") / (threads() + one())),
        ("bytes_per_thread", of("estimated_memory_bytes") / (threads() + one())),
        ("flops_per_thread", of("estimated_flops") / (threads() + one())),
        ("arithmetic_per_access", of("arithmetic_ops") / (of("memory_ops") + one())),
        ("reads_per_write", of("global_reads") / (of("global_writes") + one())),
    ];
    derived.into_iter().try_fold(launches.clone(), |table, (name, value)| table.derive(name, value))
}

/// One row for each of `blocks`, with every input and the names of the kernel and the device.
pub fn describe(kernel: &Kernel, device: &str, n: u64, blocks: &[Block]) -> Result<Table> {
    let counts = kernel.counts()?;
    if counts.columns().len() == 1 {
        let error = Error::invalid("its static counts are not known").at(kernel.name());
        return Err(error.fix("read it from its source"));
    }
    let side = |axis: usize| Vec::from_iter(blocks.iter().map(|block| block[axis]));
    let launches = counts
        .take(&vec![0; blocks.len()])?
        .with_column("device", vec![device; blocks.len()])?
        .with_column("N", vec![n; blocks.len()])?
        .with_column("bx", side(0))?
        .with_column("by", side(1))?
        .with_column("bz", side(2))?
        .derive("total_threads", col("bx") * col("by") * col("bz"))?;
    derive_inputs(&launches)
}
