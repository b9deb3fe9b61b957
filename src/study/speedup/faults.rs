//! What the study's kernels do, for the audit, and what its faults cost the forests.

use super::{TARGET, features, forest, split};
use crate::{
    Result, Table,
    data::{Fault, Findings},
    learn::Estimator,
};
use polars::prelude::{DataType, col, lit, when};

/// Adds the `flops`, `bytes` and `block_y` of each run, as the study's kernels define them.
pub fn declare_work(runs: &Table) -> Result<Table> {
    let is = |operation: &str| col("Operation").eq(lit(operation));
    let n = || col("ProblemSize").cast(DataType::Float64);
    let bytes = when(is("multiplication"))
        .then(lit(12) * n().pow(2))
        .when(is("reduction"))
        .then(lit(4) * n())
        .otherwise(lit(12) * n());
    runs.derive("flops", when(is("multiplication")).then(lit(2) * n().pow(3)).otherwise(n()))?
        .derive("bytes", bytes)?
        .derive("block_y", when(is("multiplication")).then(col("ThreadsPerBlock")).otherwise(lit(1)))
}

/// The paper's forest on the large vector operations, refitted as the faults are removed one after
/// another. Dropping rows changes the test set, so each row gives its size and a baseline.
pub fn fault_removal(findings: &Findings) -> Result<Table> {
    let steps: [(&str, &[Fault]); 4] = [
        ("as published", &[]),
        ("labels corrected", &[Fault::Mislabelled]),
        ("noisy host dropped", &[Fault::NoisyHost, Fault::ConstantOffset]),
        ("stalls dropped", &[Fault::Stall, Fault::AbovePeak, Fault::IllegalLaunch]),
    ];
    let (mut removed, mut rows) = (Vec::new(), Vec::new());
    for (step, faults) in steps {
        removed.extend(faults);
        let runs = findings.without(&removed)?;
        for operation in ["addition", "subtraction", "reduction"] {
            let subset = format!("{operation}_big");
            let split = split(&runs, &subset, 42)?;
            let scores = forest(&subset).fit(&split.train, features(&subset), TARGET)?.score(&split.test)?;
            let columns = vec![
                ("step", [step].into()),
                ("operation", [operation].into()),
                ("test_rows", [scores.rows].into()),
                ("r2", [scores.r2].into()),
                ("rmse", [scores.rmse].into()),
                ("baseline_rmse", [scores.baseline_rmse].into()),
            ];
            rows.push(Table::of(runs.provenance(), columns)?);
        }
    }
    Table::concat(&rows)
}
