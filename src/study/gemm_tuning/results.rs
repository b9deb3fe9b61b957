//! The whole study, and its report.

use super::{
    GRIDS, compare, compare::published, facts, grids, rankers, ranking, split, stalls, winner_counts,
    winner_map,
};
use crate::{ErrorKind, Result, Table, data::Sweep, datasets, display, plot::Chart, study::Report};
use polars::prelude::{col, lit};

/// Sizes of training set, as shares of G3's.
const SHARES: [f64; 5] = [1.0 / 32.0, 1.0 / 16.0, 1.0 / 8.0, 0.25, 1.0];

/// The grids in a name such as `G1+G3`, together.
fn merged(grids: &[Sweep; 3], name: &str) -> Result<Sweep> {
    let named = GRIDS.iter().zip(grids).filter(|(grid, _)| name.contains(*grid));
    Sweep::concat(&named.map(|(_, sweep)| sweep.clone()).collect::<Vec<_>>())
}

/// The study's model on growing random parts of G3's training problems.
fn by_training_size(dense: &Sweep) -> Result<Table> {
    let (train, test) = split(dense)?;
    let one = |share: f64| {
        let part = train.take(&(0..(share * train.len() as f64) as usize).collect::<Vec<_>>())?;
        ranking(800).fit(&part)?.evaluate(&test)?.table()?.derive("training_problems", lit(part.len() as u64))
    };
    Table::concat(&SHARES.into_iter().map(one).collect::<Result<Vec<_>>>()?)
}

fn charts(
    grids: &[Sweep; 3],
    errors: &Table,
    by_k: &Table,
    curves: &Table,
    sizes: &Table,
) -> Result<Vec<(&'static str, Chart)>> {
    let all = merged(grids, "G1+G2+G3")?;
    let corner = all.problems().filter(col("m").lt(lit(2100)).and(col("n").lt(lit(2100))))?;
    let counts = |name: &str| winner_counts(&merged(grids, name)?)?.derive("grid", lit(name));
    let counts =
        Table::concat(&["G1", "G2", "G3", "G1+G2+G3"].into_iter().map(counts).collect::<Result<Vec<_>>>()?)?;
    let against_k = |metric: &str, label| {
        let lines = by_k
            .line("k", &format!("{metric}_pct"))
            .error_bars(&format!("{metric}_low"), &format!("{metric}_high"));
        lines.color("method").facet("grid").x_label("Candidates timed").y_label(label).y_unit("%")
    };
    let against_size = |metric: &str, label| {
        let lines = sizes
            .line("training_problems", &format!("{metric}_pct"))
            .error_bars(&format!("{metric}_low"), &format!("{metric}_high"));
        lines.color("method").log_x().x_label("Training problems from G3").y_label(label).y_unit("%")
    };
    let ours = |table: &Table| table.filter(col("method").eq(lit("study")));
    let losses = curves.unpivot(&["training", "validation"], "problems", "rmse")?;
    Ok(vec![
        ("grids", corner.scatter("m", "n").color("grid").size(560, 560).title("A corner of the three grids")),
        (
            "mre",
            ours(errors)?
                .bar("grid", "mre_pct")
                .error_bars("mre_low", "mre_high")
                .x_label("")
                .y_label("Mean relative error")
                .y_unit("%"),
        ),
        ("recall", against_k("recall", "Recall")),
        ("regret", against_k("regret", "Regret")),
        (
            "t_sum",
            ours(by_k)?
                .line("k", "t_sum_pct")
                .error_bars("t_sum_low", "t_sum_high")
                .color("grid")
                .y_label("Error summed over the k fastest")
                .y_unit("%"),
        ),
        (
            "learning",
            losses.line("round", "rmse").color("problems").facet("grid").log_y().y_label("RMSE (GFLOP/s)"),
        ),
        ("top1_by_size", against_size("top1", "Top-1")),
        ("recall_by_size", against_size("recall20", "Recall at 20")),
        (
            "wins",
            counts
                .scatter("mi_idx", "share_pct")
                .facet("grid")
                .y_from_zero()
                .x_label("Configuration")
                .y_label("Problems won")
                .y_unit("%"),
        ),
        ("winners", winner_map(&all)?.facet("grid").size(980, 440).title("The fastest configuration")),
    ])
}

/// Every experiment that the study prints, its figures, and our rankers on the measured sweeps. From
/// an empty cache this takes several minutes.
pub fn report() -> Result<Report> {
    let (grids, published) = (grids()?, published()?);
    let (mut comparison, mut metrics, mut errors, mut by_k, mut curves) =
        <(Vec<_>, Vec<_>, Vec<_>, Vec<_>, Vec<_>)>::default();
    let experiments = published
        .strings("train")?
        .into_iter()
        .zip(published.strings("test")?)
        .zip(published.numbers("rounds")?);
    for ((train, test), rounds) in experiments {
        let (training, held_out) = split(&merged(&grids, &train)?)?;
        let ranker = ranking(rounds as usize).fit(&training)?;
        let evaluation = ranker.evaluate(&if train == test { held_out } else { merged(&grids, &test)? })?;
        comparison.push(compare(&train, &test, rounds as usize, &ranker, &evaluation)?);
        let keyed = evaluation.table()?.join(&evaluation.errors()?, &["method"])?;
        metrics.push(
            keyed
                .derive("train", lit(train.as_str()))?
                .derive("test", lit(test.as_str()))?
                .derive("rounds", lit(rounds as u64))?,
        );
        if train == test && rounds == 800.0 && GRIDS.contains(&train.as_str()) {
            let of_grid = |table: Table| table.derive("grid", lit(train.as_str()));
            errors.push(of_grid(evaluation.errors()?)?);
            by_k.push(of_grid(evaluation.by_k()?)?);
            curves.push(of_grid(ranker.learning_curve()?)?);
        }
    }
    let (by_k, sizes) = (Table::concat(&by_k)?, by_training_size(&grids[2])?);
    let charts = charts(&grids, &Table::concat(&errors)?, &by_k, &Table::concat(&curves)?, &sizes)?;
    let mut tables = vec![
        ("metrics", Table::concat(&metrics)?),
        ("by_k", by_k),
        ("by_training_size", sizes),
        ("facts", facts(&grids)?),
    ];
    let summary = match rankers::measured() {
        Err(error) if error.kind() == ErrorKind::Unavailable && !datasets::measurements_are_required() => {
            display::note(&format!("skipped the rankers on measured sweeps: {error}"));
            None
        }
        measured => Some(measured?.title("Rankers on measured sweeps")),
    };
    if let Some(rankers) = summary.clone() {
        tables.extend([("rankers", rankers), ("stalls", stalls::table(&datasets::gfx906_sweep("TN")?)?)]);
    }
    Ok(Report {
        study: "gemm-tuning",
        data: &["gemm-tuning", "autoheuristic-mm", "tensile-gfx906-grid", "tensile-mi-5sizes"],
        comparison: Table::concat(&comparison)?,
        summary,
        tables: tables.into_iter().map(|(name, table)| (name.into(), table)).collect(),
        charts: charts.into_iter().map(|(name, chart)| (name.into(), chart)).collect(),
        texts: Vec::new(),
    })
}
