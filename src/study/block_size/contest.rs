//! The study's three kinds of model on equal terms, without its leaks.

use super::{FEATURES, Set, derive_inputs, distance, kernels, launches, scores, sets::LABELS};
use crate::{
    Provenance, Result, Table,
    data::registry,
    datasets,
    device::Catalog,
    learn::{Scores, Split},
    model::Kernel,
    predict::{Advisor, advice::tidy},
    stats,
};
use polars::prelude::{Expr, col, lit};

/// The networks' 38 inputs: the forest's without `bz`, and those of [`derive_inputs`].
pub fn network_features() -> Vec<&'static str> {
    let derived = "log_n root_n n_squared n_cubed log_threads aspect area n_per_thread work_per_thread \
        bytes_per_thread flops_per_thread arithmetic_per_access reads_per_write";
    FEATURES.into_iter().filter(|name| *name != "bz").chain(derived.split(' ')).collect()
}

/// What the language model is told. The launch comes last, so that a kernel's prompts share their start.
pub const PROMPT_FEATURES: [&str; 12] = [
    "kernel",
    "dimensionality",
    "compute_intensity",
    "global_reads",
    "global_writes",
    "arithmetic_ops",
    "memory_ops",
    "loop_ops",
    "has_shared_memory",
    "N",
    "bx",
    "by",
];

/// By name, the first benchmark of each family that has several.
const HELD_OUT: [&str; 4] = ["2mm", "atax", "conv2d", "syr2k"];

fn is_held_out() -> Expr {
    HELD_OUT.iter().fold(lit(false), |any, name| any.or(col("benchmark").eq(lit(*name))))
}

/// Your `timings`, as [`Advisor::fit`] reads them, in the columns that the study's models learn from.
pub fn with_inputs(timings: &Table, kernels: &[Kernel]) -> Result<Table> {
    let runs = tidy(timings)?.0;
    let mut counts = Vec::new();
    for name in stats::levels(runs.strings("kernel")?).0 {
        counts.push(super::sets::named(kernels, &name).map_err(|error| timings.blame(error))?.counts()?);
    }
    let runs = super::sets::as_the_study(runs)?.rename("time_ms", "exec_time")?;
    let runs = runs.derive("total_threads", col("bx") * col("by") * col("bz"))?;
    derive_inputs(&runs.join(&Table::concat(&counts)?, &["kernel"])?)
}

/// Each model's scores in the [`Contest`] at full size, with its training time, its latency and the `command`
/// that gave them.
pub fn recorded_models() -> Result<Table> {
    let credit = format!("{}; the scores are warpbook's", registry::named("block-size")?.credit);
    Ok(Table::from_csv(include_str!("../../../data/block-size/models.csv"))?
        .with_provenance(Provenance::Measured(credit)))
}

/// Rows to learn `exec_time` from, and two tests: more runs of the same kernels, and the launches of four
/// benchmarks that no model sees. Each table has every input.
///
/// ```no_run
/// use warpbook::{prelude::*, study::block_size::{self, Contest}};
///
/// let contest = Contest::new()?;
/// let fit = Pipeline::new(block_size::forest()).log_target().fit(&contest.train, &block_size::FEATURES, "exec_time")?;
/// contest.score("forest", |launches| fit.predict(launches))?.show();
/// # Ok::<(), Error>(())
/// ```
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Contest {
    /// A random 80% of the study's rows for the other ten benchmarks, in random order.
    pub train: Table,
    /// The other 20%.
    pub test: Table,
    /// The [valid](Set::Valid) launches of 2mm, atax, conv2d and syr2k.
    pub unseen: Table,
}

impl Contest {
    /// Splits the study's data, always in the same way.
    pub fn new() -> Result<Self> {
        let labels = Table::from_csv(LABELS)?.select(&["kernel", "benchmark"])?;
        let runs = derive_inputs(&datasets::block_size()?.join(&labels, &["kernel"])?)?;
        let Split { train, test } = Split::shuffle(&runs.filter(is_held_out().not())?, 0.2, 42)?;
        Ok(Self { train, test, unseen: derive_inputs(&launches(Set::Valid)?.filter(is_held_out())?)? })
    }

    /// One row for a model of time: its R² of log time on the `test` rows (`r2_random`) and on the `unseen`
    /// ones (`r2_unseen`), and the `slowdown` of the blocks that it picks among those.
    pub fn score(&self, method: &str, times: impl Fn(&Table) -> Result<Vec<f64>>) -> Result<Table> {
        let r2 = |rows: &Table, predicted: &[f64]| {
            let logs = |times: &[f64]| Vec::from_iter(times.iter().map(|time| time.ln()));
            Ok::<_, crate::Error>(Scores::new(&logs(&rows.numbers("exec_time")?), &logs(predicted), 0.0)?.r2)
        };
        let unseen = times(&self.unseen)?;
        self.row(method, [r2(&self.test, &times(&self.test)?)?, r2(&self.unseen, &unseen)?], unseen)
    }

    /// The same rows for always predicting the mean of log time, for a 16×16 block, and for our advisor
    /// trained on the other benchmarks. The last two predict no time, and so have no R².
    pub fn baselines(&self) -> Result<Table> {
        let logs: Vec<_> = self.train.numbers("exec_time")?.into_iter().map(f64::ln).collect();
        let mean = self.score("mean", |rows| Ok(vec![stats::mean(&logs).exp(); rows.len()]))?;
        let ours = self.advisor()?.predict(&self.unseen, &kernels()?, &Catalog::builtin())?;
        let fixed = self.row("16x16", [f64::NAN; 2], distance(&self.unseen, [16, 16])?)?;
        Table::concat(&[mean, fixed, self.row("advisor", [f64::NAN; 2], ours)?])
    }

    /// Our advisor, trained on the comparable launches of the other ten benchmarks.
    pub fn advisor(&self) -> Result<Advisor> {
        Advisor::fit(
            &launches(Set::Comparable)?.filter(is_held_out().not())?,
            &kernels()?,
            &Catalog::builtin(),
        )
    }

    fn row(&self, method: &str, [random, unseen]: [f64; 2], costs: Vec<f64>) -> Result<Table> {
        let picks = scores(&self.unseen.with_column("cost", costs)?, &["cost"])?;
        let columns = vec![
            ("method", [method].into()),
            ("r2_random", [random].into()),
            ("r2_unseen", [unseen].into()),
            ("slowdown", [picks.numbers("slowdown")?[1]].into()),
            ("within_5_pct", [picks.numbers("within_5_pct")?[1]].into()),
        ];
        Table::of(self.unseen.provenance(), columns)
    }
}
