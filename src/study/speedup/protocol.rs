//! The paper's features, subsets, splits and model settings.

use crate::{
    Error, Result, Table,
    learn::{Forest, OneHot, Scaler, Split},
};
use polars::prelude::{col, lit};

/// The column that the paper predicts: CPU time over kernel time.
pub const TARGET: &str = "Avg_Speedup";

/// An operation, or `everything`, at a size cut. `big` is over a million elements, or a matrix edge
/// over 1,000; `bigger` is an edge over 1,500.
pub const SUBSETS: [&str; 11] = [
    "everything_all",
    "everything_big",
    "addition_all",
    "addition_big",
    "multiplication_all",
    "multiplication_big",
    "multiplication_bigger",
    "reduction_all",
    "reduction_big",
    "subtraction_all",
    "subtraction_big",
];

const FEATURES: [&str; 10] = [
    "ProblemSize",
    "ThreadsPerBlock",
    "NumBlocks",
    "Alignment",
    "global_mem",
    "clock_rate",
    "Operation_addition",
    "Operation_multiplication",
    "Operation_reduction",
    "Operation_subtraction",
];

/// The paper's own figures. `clock_rate` is the core clock of `GPU_4` and the memory clock of the rest.
const GPU_FEATURES: &str = "GPU,global_mem,clock_rate
GPU_2,11081664,7000000
GPU_3,12339520,850000
GPU_4,12493056,1215500
GPU_5,12158272,10501000";

/// The features of a subset's models. Only the `everything` models are told the operation.
pub fn features(subset: &str) -> &'static [&'static str] {
    if subset.starts_with("everything") { &FEATURES } else { &FEATURES[..6] }
}

/// Adds the paper's features to the raw runs: `Alignment` as 0 or 1, two numbers looked up by the
/// `GPU` label, and a 0/1 column per operation.
pub fn prepare(runs: &Table) -> Result<Table> {
    let runs = runs
        .derive("Alignment", col("Alignment").eq(lit("good")))?
        .left_join(&Table::from_csv(GPU_FEATURES)?, &["GPU"])?;
    OneHot::fit(&runs, "Operation")?.transform(&runs)
}

/// The rows of one of the [`SUBSETS`], in the paper's order.
pub fn subset(runs: &Table, name: &str) -> Result<Table> {
    let known = name.split_once('_').filter(|_| SUBSETS.contains(&name));
    let (operation, cut) = known.ok_or_else(|| Error::unknown("subset", name, &SUBSETS))?;
    let runs = if operation == "everything" {
        runs.clone()
    } else {
        runs.filter(col("Operation").eq(lit(operation)))?
    };
    if cut == "all" {
        return Ok(runs);
    }
    let (is_matrix, over) =
        (col("Operation").eq(lit("multiplication")), |size: i32| col("ProblemSize").gt(lit(size)));
    let matrices = runs.filter(is_matrix.clone().and(over(if cut == "big" { 1000 } else { 1500 })))?;
    Table::concat(&[matrices, runs.filter(is_matrix.not().and(over(1_000_000)))?])
}

/// From the raw runs, a subset's 80/20 split, with features standardised on the training rows.
///
/// The paper's `seed` is 42, except that its linear model of `addition_big` uses 4.
pub fn split(runs: &Table, name: &str, seed: u32) -> Result<Split> {
    let mut split = Split::shuffle(&subset(&prepare(runs)?, name)?, 0.2, seed)?;
    let scaler = Scaler::fit(&split.train, features(name))?;
    (split.train, split.test) = (scaler.transform(&split.train)?, scaler.transform(&split.test)?);
    Ok(split)
}

/// The paper's forest for a subset: 100 full trees, or 200 for `everything_all`.
pub fn forest(subset: &str) -> Forest {
    Forest::default().trees(if subset == "everything_all" { 200 } else { 100 })
}
