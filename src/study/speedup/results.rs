//! The whole study, and its report.

use super::{
    SUBSETS, TARGET, clean, compare, declare_work, fault_removal, features, figures, forest, paper_table,
    separate_times, split,
};
use crate::{
    Result, Table,
    data::Audit,
    device::Catalog,
    learn::{Estimator, Linear},
    predict::SpeedupModel,
    study::Report,
};
use polars::prelude::{col, lit};

/// Fits both models to every subset, and returns all their [`figures`].
pub fn reproduce(runs: &Table) -> Result<Table> {
    let mut ours = Vec::new();
    for subset in SUBSETS {
        let linear_seed = if subset == "addition_big" { 4 } else { 42 };
        let models: [(&dyn Estimator, u32); 2] = [(&Linear::default(), linear_seed), (&forest(subset), 42)];
        for (model, seed) in models {
            let split = split(runs, subset, seed)?;
            ours.push(figures(subset, &model.fit(&split.train, features(subset), TARGET)?, &split.test)?);
        }
    }
    Table::concat(&ours)
}

/// The forests' importances among rows from [`figures`], as `subset`, `operation`, `sizes`,
/// `feature` and `importance`. The four operation columns count as one feature.
pub fn importance_shift(ours: &Table) -> Result<Table> {
    let rows = ours.filter(col("quantity").str().starts_with(lit("importance:")))?;
    let part = |column: &str, pick: fn(&str) -> &str| {
        Ok::<Vec<_>, crate::Error>(rows.strings(column)?.iter().map(|text| pick(text).to_owned()).collect())
    };
    rows.with_column("operation", part("subset", |subset| subset.split('_').next().unwrap_or(subset))?)?
        .with_column("sizes", part("subset", |subset| subset.rsplit('_').next().unwrap_or(subset))?)?
        .with_column(
            "feature",
            part("quantity", |name| {
                if name.contains("Operation_") { "Operation" } else { name.trim_start_matches("importance:") }
            })?,
        )?
        .group_by(&["subset", "operation", "sizes", "feature"], &[col("ours").sum().alias("importance")])
}

/// The reproduction and the audit of `runs`, as tables and figures, and `model.json`, which is the
/// [`SpeedupModel`] that ships.
pub fn report(runs: &Table) -> Result<Report> {
    let ours = reproduce(runs)?;
    let comparison = compare(&ours)?;
    let findings = declare_work(runs)?.audit(&Catalog::builtin())?;
    let removal = fault_removal(&findings)?;

    let mut tables =
        vec![("audit".to_owned(), findings.table()?), ("fault_removal".to_owned(), removal.clone())];
    let clean = clean(runs)?;
    tables.push(("separate_times".into(), separate_times(&clean)?));
    let texts = vec![("model.json".into(), SpeedupModel::fit(&clean, &Catalog::builtin())?.encode()?)];
    for number in 1..=15 {
        tables.push((format!("table_{number:02}"), paper_table(&comparison, number)?));
    }

    let shift = importance_shift(&ours)?;
    let by_size =
        shift.filter(col("operation").neq(lit("everything")))?.bar("feature", "importance").horizontal();
    let scores =
        comparison.filter(col("quantity").eq(lit("r2")))?.unpivot(&["published", "ours"], "figure", "r2")?;
    let times =
        findings.flagged()?.scatter("ProblemSize", "Avg_KernelTime(sec)").color("fault").facet("Operation");
    let charts = [
        (
            "scores",
            scores
                .bar("subset", "r2")
                .horizontal()
                .color("figure")
                .facet("model")
                .x_label("Test R²")
                .y_label("")
                .title("Printed and reproduced scores"),
        ),
        (
            "importance_by_size",
            by_size
                .color("sizes")
                .facet("operation")
                .x_label("Forest importance")
                .y_label("")
                .title("What the forest uses, by operation and size"),
        ),
        (
            "importance_map",
            shift
                .heat_map("feature", "subset", "importance")
                .x_label("")
                .y_label("")
                .size(900, 400)
                .title("Forest importances in every subset"),
        ),
        (
            "faults",
            times
                .free_scales()
                .log_x()
                .log_y()
                .y_label("Kernel time")
                .y_unit("s")
                .x_label("Problem size (elements, or matrix edge)")
                .title("What the audit finds"),
        ),
        (
            "fault_removal",
            removal
                .bar("operation", "r2")
                .color("step")
                .x_label("")
                .y_label("Test R² on large sizes")
                .title("The same forest as faults are removed"),
        ),
    ];
    let charts = charts.into_iter().map(|(name, chart)| (name.into(), chart)).collect();
    Ok(Report { study: "speedup", data: &["speedup"], comparison, summary: None, tables, charts, texts })
}
