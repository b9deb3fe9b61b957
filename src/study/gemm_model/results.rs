//! The whole study, and its report.

use super::{
    outside::Fitted,
    protocol::{by_device, pooled, published, term_by_term, unseen_devices, validate, withheld},
};
use crate::{
    Error, Result, Table, datasets,
    device::{Catalog, Device},
    display::Progress,
    learn::Split,
    model::{GemmModel, Term},
    study::Report,
};
use polars::prelude::{col, lit, when};

/// Two implementations of one baseline differ in their loss and optimiser.
const MATCH_POINTS: f64 = 1.0;

fn compare(linear: &Table) -> Result<Table> {
    let both = linear.rename("mape_pct", "ours")?.left_join(&published()?, &["device", "model"])?;
    let verdict = when(col("published").is_null())
        .then(lit("no reference"))
        .when((col("ours") - col("published")).abs().lt_eq(lit(MATCH_POINTS)))
        .then(lit("match"))
        .when(col("ours").lt(col("published")))
        .then(lit("lower"))
        .otherwise(lit("higher"));
    let both = both.derive("verdict", verdict)?.derive("provenance", lit(linear.provenance().kind()))?;
    both.select(&["device", "model", "published", "ours", "verdict", "provenance"])
}

fn labelled(table: Table, column: &str, label: &str) -> Result<Table> {
    table.with_column(column, vec![label; table.len()])
}

/// The V100's batched products, and its convolutions that ran as products.
fn other_operations() -> Result<Table> {
    let implicit = datasets::neusight_conv()?.filter(col("algorithm").eq(lit("gemm")))?;
    let mut tables = Vec::new();
    for (set, timings) in [("batched products", datasets::neusight_bmm()?), ("convolutions", implicit)] {
        for (device, split) in by_device(&timings)? {
            let model = GemmModel::uncalibrated(&device)?.fit(&split.train)?;
            tables.push(labelled(validate(&device, &split, &model)?, "set", set)?);
        }
    }
    Table::concat(&tables)
}

/// Every experiment as tables and figures, and `calibrations.json`, which is the file that ships.
pub fn report() -> Result<Report> {
    let (timings, catalog) = (datasets::neusight_linear()?, Catalog::builtin());
    let (deepbench, runs, half) = (datasets::deepbench()?, datasets::cross_gpu()?, datasets::llmcompass()?);
    let devices = by_device(&timings)?;
    let progress = Progress::new("Calibrating", devices.len() + 3);

    let (mut models, mut linear, mut terms, mut parameters, mut predicted, mut gains) =
        <(Vec<_>, Vec<_>, Vec<_>, Vec<_>, Vec<_>, Vec<_>)>::default();
    for (device, split) in &devices {
        let model = GemmModel::uncalibrated(device)?.fit(&split.train)?;
        linear.push(validate(device, split, &model)?);
        terms.push(term_by_term(device, split)?);
        parameters.push(labelled(model.parameters()?, "device", device.name())?);
        predicted.push(model.predict_all(&split.test)?);
        gains.push(labelled(model.sensitivity(&withheld(&split.test)?)?, "device", device.name())?);
        models.push(model);
        progress.advance(1);
    }
    let [linear, terms, parameters, predicted, gains] =
        [linear, terms, parameters, predicted, gains].map(|it| Table::concat(&it));
    let (linear, terms, gains) = (linear?, terms?, gains?);

    let unseen = unseen_devices(&timings.filter(col("device").neq(lit("MI210")))?)?;
    progress.advance(1);
    let other = other_operations()?;
    progress.advance(1);

    let nvidia = || devices.iter().filter(|(device, _): &&(Device, Split)| device.name() != "MI210");
    let start = GemmModel::uncalibrated(&devices[0].0)?;
    let (ordinary, tensor) = (pooled(&start, &catalog, nvidia())?, start.fit_across(&catalog, &half)?);
    let roofline = pooled(&start.with_terms(&[Term::Launch]), &catalog, nvidia())?;
    let outside =
        Fitted { roofline: &roofline, ordinary: &ordinary, tensor: &tensor }.checks(&deepbench, &runs)?;
    let shipped: Vec<_> = models.iter().chain([&ordinary, &tensor]).map(GemmModel::file).collect();
    let shipped = serde_json::to_string_pretty(&shipped).map_err(Error::invalid)? + "\n";

    let summary = linear.pivot(&["device"], "model", "mape_pct")?;
    let error_bars = |table: &Table, category, title| {
        table
            .bar(category, "mape_pct")
            .horizontal()
            .x_label("Error on held-out rows")
            .x_unit("%")
            .y_label("")
            .title(title)
    };
    let is_common = col("bottleneck").str().contains(lit("launch|arithmetic|DRAM|stride|power"), true);
    let charts = vec![
        ("errors", error_bars(&linear, "device", "Linear layers").color("model")),
        ("terms", error_bars(&terms, "model", "Adding one term at a time").facet("device")),
        ("unseen", error_bars(&unseen, "model", "A GPU left out of the calibration").facet("device")),
        (
            "predicted",
            predicted?
                .derive("bottleneck", when(is_common).then(col("bottleneck")).otherwise(lit("other")))?
                .predicted_vs_measured("predicted_ms", "time_ms")
                .facet("device")
                .color("bottleneck")
                .log_x()
                .x_label("Measured (ms)")
                .y_label("Predicted (ms)")
                .title("Held-out linear layers"),
        ),
        (
            "sensitivity",
            gains
                .derive("gain", (col("mean_speedup") - lit(1)) * lit(100))?
                .bar("doubled", "gain")
                .horizontal()
                .facet("device")
                .x_label("Predicted mean speedup on the linear layers")
                .x_unit("%")
                .y_label("")
                .title("What doubling one figure would buy"),
        ),
    ];
    let tables = vec![
        ("linear", summary.clone()),
        ("terms", terms.pivot(&["model"], "device", "mape_pct")?),
        ("unseen", unseen.pivot(&["model"], "device", "mape_pct")?),
        ("other_operations", other.pivot(&["set", "device"], "model", "mape_pct")?),
        ("outside", outside.pivot(&["set", "device", "rows"], "model", "mape_pct")?),
        ("parameters", parameters?),
        ("sensitivity", gains),
    ];
    Ok(Report {
        study: "gemm-model",
        data: &["neusight", "deepbench", "llmcompass", "cross-gpu"],
        comparison: compare(&linear)?,
        summary: Some(summary.title("Error on NeuSight's held-out linear layers (MAPE, %)")),
        tables: tables.into_iter().map(|(name, table)| (name.into(), table)).collect(),
        charts: charts.into_iter().map(|(name, chart)| (name.into(), chart)).collect(),
        texts: vec![("calibrations.json".into(), shipped)],
    })
}
