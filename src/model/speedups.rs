//! The table of a sensitivity analysis.

use crate::{Error, Provenance, Result, Table, stats::mean};

/// Compares the times of the problems in `workload` before, and `after` each doubling.
pub fn speedups(workload: &Table, before: &[f64], after: &[(String, Vec<f64>)]) -> Result<Table> {
    if before.is_empty() {
        return Err(workload.blame(Error::invalid("the workload has no problems")));
    }
    let each = |after: &[f64]| Vec::from_iter(before.iter().zip(after).map(|(before, after)| before / after));
    let columns = vec![
        ("doubled", after.iter().map(|it| it.0.as_str()).collect()),
        ("speedup", after.iter().map(|it| mean(before) / mean(&it.1)).collect()),
        ("mean_speedup", after.iter().map(|it| mean(&each(&it.1))).collect()),
        ("best_speedup", after.iter().map(|it| each(&it.1).into_iter().fold(0.0, f64::max)).collect()),
    ];
    Table::of(&Provenance::Unstated, columns)?.sort_descending(&["speedup"])
}
