//! The study's output files, under its own names and columns.

use super::{
    Experiment, LEARNERS, Reproduction, kernel_errors,
    pairs::{GPU, KERNEL},
};
use crate::{
    Result, Table,
    table::{Format, Values},
};
use polars::prelude::{col, lit};

const STEMS: [&str; 3] = ["exp1_same_config_new_gpu", "exp2_new_configs_same_gpus", "exp3_new_kernels"];
const PAIR: [(&str, &str); 6] = [
    ("kernel", "kernel"),
    ("config_id", "config_id"),
    ("src_gpu", "src_gpu"),
    ("tgt_gpu", "tgt_gpu"),
    ("time_ms", "T_src_ms"),
    ("target_ms", "T_tgt_true_ms"),
];

/// These columns, each under its second name.
fn renamed(table: &Table, names: &[(&str, &str)]) -> Result<Table> {
    let columns = names.iter().map(|&(ours, theirs)| Ok((theirs, Values(table.column(ours)?.clone()))));
    Table::of(table.provenance(), columns.collect::<Result<_>>()?)
}

fn analytic_predictions(pairs: &Table) -> Result<Table> {
    renamed(pairs, &[&PAIR[..], &[("analytical", "T_tgt_pred_ms")]].concat())?
        .derive("ratio_pred_over_true", col("T_tgt_pred_ms") / col("T_tgt_true_ms"))?
        .derive("abs_rel_error", (col("ratio_pred_over_true") - lit(1)).abs())
}

fn analytic_outputs(study: &Reproduction) -> Result<Vec<(String, Table)>> {
    let mut files = vec![("cross_gpu_predictions".to_owned(), analytic_predictions(&study.pairs)?)];
    let main = Experiment::ALL[..2].iter().zip(STEMS);
    let main = main.map(|(&it, stem)| (stem.to_owned(), it.name(), study.predictions(it)));
    let small = study.small_sizes()?.map(|(name, pairs)| (format!("{name}_kernels"), name, pairs));
    let metrics = [
        ("kernel", "kernel"),
        ("count", "count"),
        ("mean_pct", "mean_%"),
        ("median_pct", "median_%"),
        ("max_pct", "max_%"),
    ];
    for (stem, name, pairs) in main.chain(small) {
        files.push((
            stem,
            analytic_predictions(&pairs)?.with_column("config_role", pairs.strings("config_role")?)?,
        ));
        files.push((
            format!("{name}_kernel_metrics"),
            renamed(&kernel_errors(&pairs, "analytical")?, &metrics)?,
        ));
    }
    Ok(files)
}

fn ml_outputs(study: &Reproduction) -> Result<Vec<(String, Table)>> {
    let sides = ["src", "tgt"].map(|side| GPU.map(|name| format!("{side}_{name}")));
    let unchanged =
        sides.iter().flatten().map(String::as_str).chain(["config_role"]).map(|name| (name, name));
    let columns: Vec<_> = PAIR.into_iter().chain(KERNEL).chain(unchanged).collect();
    let metrics = [
        ("kernel", "kernel"),
        ("count", "count"),
        ("mean_pct", "PK_MAPE_%"),
        ("max_pct", "PK_MAX_%"),
        ("median_ms", "PK_MedAE_ms"),
        ("r2", "PK_R2"),
    ];
    let mut files = Vec::new();
    for (experiment, stem) in Experiment::ALL.into_iter().zip(STEMS) {
        let pairs = study.predictions(experiment);
        // Each model's file also holds the predictions of those before it.
        let mut so_far = renamed(&pairs, &columns)?;
        for model in LEARNERS {
            so_far = so_far.with_column(&format!("T_tgt_pred_{model}"), pairs.numbers(model)?)?;
            files.push((format!("{stem}_{model}_predictions"), so_far.clone()));
            files.push((
                format!("{stem}_{model}_kernel_metrics"),
                renamed(&kernel_errors(&pairs, model)?, &metrics)?,
            ));
        }
    }
    Ok(files)
}

/// Each path, with its CSV.
pub fn files(study: &Reproduction) -> Result<Vec<(String, String)>> {
    let folders = [("analytic_model_outputs", analytic_outputs(study)?), ("ml_outputs", ml_outputs(study)?)];
    let in_folder = |(folder, files): (&'static str, Vec<(String, Table)>)| {
        files
            .into_iter()
            .map(move |(name, table)| Ok((format!("{folder}/{name}.csv"), table.render(Format::Csv)?)))
    };
    folders.into_iter().flat_map(in_folder).collect()
}
