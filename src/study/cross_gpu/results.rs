//! The whole study, and its report.

use super::{
    Experiment, Reproduction,
    better::{Trial, summary},
    compare, coverage, kernel_errors, left_out_gpus,
    neusight::halves,
    originals, pairs,
};
use crate::{
    Result, Table,
    data::Audit,
    datasets,
    device::Catalog,
    plot::Chart,
    predict::{GemmTransfer, Transfer},
    study::Report,
};
use polars::prelude::{col, lit};

fn errors(table: &Table, category: &str, value: &str, title: &str) -> Chart {
    table.bar(category, value).horizontal().x_label("Mean absolute percentage error").y_label("").title(title)
}

/// The reproduction, the audit and our predictor's trials as tables and figures, with `transfer.json`
/// and `gemm-transfer.json`, which are the files that ship.
pub fn report() -> Result<Report> {
    let (pairs, timings, catalog) = (pairs()?, datasets::neusight_linear()?, Catalog::builtin());
    let (study, findings) = (Reproduction::new(&pairs)?, datasets::cross_gpu()?.audit(&catalog)?);
    let (scores, trial, neusight) = (study.scores()?, Trial::new(&study)?, left_out_gpus(&timings)?);
    let comparison = compare(&scores)?;
    let shipped = Transfer::fit(&pairs.filter(col("clean"))?, &catalog)?;
    let shipped_gemm = GemmTransfer::fit(&halves(&timings)?.train, &catalog)?;

    let by_kernel = |experiment: Experiment| {
        let pairs = trial.predictions.filter(col("subset").eq(lit(experiment.name())))?;
        kernel_errors(&pairs, "warpbook")?.derive("subset", lit(experiment.name()))
    };
    let by_kernel = Table::concat(&Experiment::ALL.into_iter().map(by_kernel).collect::<Result<Vec<_>>>()?)?;
    let by_experiment = trial.predictions.group_by(&["subset"], &summary())?.rename("subset", "held_out")?;
    let printed = comparison.filter(col("quantity").eq(lit("mape_pct")))?.filter(col("table").eq(lit(6)))?;
    let clean = trial.scores.filter(col("test_pairs").eq(lit("clean")))?;
    let rivals = clean.join(
        &Table::from_csv("model\nanalytical\nsvr_rbf\ncopy\nwave scaling\nhardware only\nwarpbook")?,
        &["model"],
    )?;
    let charts = [
        (
            "scores",
            errors(
                &printed.unpivot(&["published", "ours"], "figure", "mape")?,
                "model",
                "mape",
                "Printed and reproduced errors",
            )
            .color("figure")
            .facet("subset"),
        ),
        (
            "transfer",
            errors(&rivals, "model", "mape_pct", "Clean test pairs: the study's best, baselines and ours")
                .facet("subset"),
        ),
        (
            "neusight",
            errors(&neusight, "model", "mape_pct", "NeuSight's linear layers, by target GPU")
                .facet("target")
                .free_scales(),
        ),
        (
            "predicted",
            (trial
                .predictions
                .predicted_vs_measured("predicted_ms", "target_ms")
                .facet("subset")
                .color("bottleneck"))
            .log_x()
            .x_label("Measured (ms)")
            .y_label("Predicted (ms)")
            .title("Clean test pairs"),
        ),
        (
            "faults",
            (findings
                .flagged()?
                .filter(col("size").gt(lit(1)))?
                .scatter("size", "time_ms")
                .color("fault")
                .facet("device")
                .log_x()
                .log_y())
            .x_label("Elements")
            .y_label("Time (ms)")
            .title("What the audit finds"),
        ),
    ];
    let mape = trial.scores.pivot(&["test_pairs", "model"], "subset", "mape_pct")?;
    let tables = [
        ("scores", scores),
        ("audit", findings.table()?),
        ("transfer", trial.scores),
        ("selection", trial.selection),
        ("kernel_errors", by_kernel),
        ("coverage", Table::concat(&[coverage(&pairs)?, by_experiment])?),
        ("neusight", neusight),
        ("parameters", shipped.parameters()?),
    ];
    let tables = tables.into_iter().map(|(name, table)| (name.into(), table));
    let models =
        [("transfer.json".into(), shipped.encode()?), ("gemm-transfer.json".into(), shipped_gemm.encode()?)];
    Ok(Report {
        study: "cross-gpu",
        data: &["cross-gpu", "neusight"],
        comparison,
        summary: Some(mape.title("Error on the cross-GPU test pairs (MAPE, %)")),
        tables: tables.collect(),
        charts: charts.into_iter().map(|(name, chart)| (name.into(), chart)).collect(),
        texts: [models.into(), originals::files(&study)?].concat(),
    })
}
