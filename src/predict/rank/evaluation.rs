//! Ranking metrics, averaged over problems, with bootstrap intervals.

use super::outcome::Outcome;
use crate::{
    Error, Provenance, Result, Table,
    display::{Content, showable},
    stats,
};
use warpbook_trees::Mt19937;

const RESAMPLES: usize = 1000;
/// The numbers of candidates at which the curves are given.
const STEPS: [usize; 10] = [1, 2, 3, 5, 10, 15, 20, 25, 30, 40];
pub(super) const BASELINES: [&str; 3] = ["constant", "constant in hindsight", "random"];

/// How some rankers did on the same problems, beside a constant choice and a random one.
///
/// | Metric | For one problem |
/// |---|---|
/// | Top-1 | The first pick is as fast as the best |
/// | Regret at k | The share of the best speed that the best of the first k picks lacks |
/// | Recall at k | A best configuration is among the first k picks |
/// | Rank | The place of the first best configuration |
/// | T at k | The relative error of the speed predicted for the k-th fastest |
///
/// Intervals are the middle 95% of 1,000 resamples of the problems.
#[derive(Clone)]
pub struct Evaluation {
    pub(super) methods: Vec<(String, Vec<Outcome>)>,
    pub(super) provenance: Provenance,
}

/// For each of `series`, the ratio of the sums of two quantities over the `problems`, and its interval.
/// All share their resamples, which take longer to draw than to add up.
fn bootstrap(series: &[Vec<(f64, f64)>], problems: usize) -> Vec<[f64; 3]> {
    let ratio = |parts: &[(f64, f64)], rows: &[usize]| {
        let (top, bottom) =
            rows.iter().fold((0.0, 0.0), |sum, &at| (sum.0 + parts[at].0, sum.1 + parts[at].1));
        top / bottom
    };
    let (mut random, mut rows) = (Mt19937::new(0), Vec::from_iter(0..problems));
    let values = Vec::from_iter(series.iter().map(|parts| ratio(parts, &rows)));
    let mut resampled = vec![Vec::new(); series.len()];
    for _ in 0..RESAMPLES {
        rows.fill_with(|| random.up_to(problems as u32 - 1) as usize);
        for at in (0..series.len()).filter(|&at| !values[at].is_nan()) {
            resampled[at].push(ratio(&series[at], &rows));
        }
    }
    let with_interval = |(value, ratios): (f64, Vec<f64>)| {
        let sorted = stats::sorted(ratios);
        [value, stats::quantile(&sorted, 0.025), stats::quantile(&sorted, 0.975)]
    };
    values.into_iter().zip(resampled).map(with_interval).collect()
}

/// A problem's part in a metric: what it adds to the sum, and to the count.
type Metric<'m> = &'m dyn Fn(&Outcome) -> (f64, f64);

fn over_rows(outcome: &Outcome, error: fn(f64, f64) -> f64) -> (f64, f64) {
    (
        outcome.predictions.iter().map(|&(speed, guess)| error(speed, guess)).sum(),
        outcome.predictions.len() as f64,
    )
}

fn relative(speed: f64, guess: f64) -> f64 {
    100.0 * (guess / speed - 1.0).abs()
}

impl Evaluation {
    /// The folds of a cross-validation as one.
    pub(super) fn pooled(folds: Vec<Self>) -> Self {
        let provenance = folds.first().map(|fold| fold.provenance.clone()).unwrap_or_default();
        let methods = stats::group(folds.into_iter().flat_map(|fold| fold.methods));
        Self {
            methods: methods.into_iter().map(|(name, parts)| (name, parts.concat())).collect(),
            provenance,
        }
    }

    /// These methods and those of `other`, which must have been judged on the same problems. The
    /// baselines are this one's.
    pub fn beside(&self, other: &Self) -> Result<Self> {
        if self.problems() != other.problems() {
            return Err(Error::invalid(format!(
                "one has {} problems and the other {}",
                self.problems(),
                other.problems()
            ))
            .fix("evaluate both on the same sweep"));
        }
        let is_baseline = |(name, _): &&(String, _)| BASELINES.contains(&name.as_str());
        let rankers = self.methods.iter().chain(&other.methods).filter(|it| !is_baseline(it));
        let methods = rankers.chain(self.methods.iter().filter(is_baseline)).cloned().collect();
        Ok(Self { methods, provenance: self.provenance.and(&other.provenance) })
    }

    /// How many problems were judged. One on which nothing succeeded is not.
    pub fn problems(&self) -> usize {
        self.methods[0].1.len()
    }

    /// A `method` column, then each metric's value, then each one's `_low` and `_high`.
    fn wide(&self, metrics: &[(&str, Metric)]) -> Result<Table> {
        let series = metrics.iter().flat_map(|(_, metric)| {
            self.methods.iter().map(move |(_, outcomes)| Vec::from_iter(outcomes.iter().map(metric)))
        });
        let estimates = bootstrap(&Vec::from_iter(series), self.problems());
        let results = Vec::from_iter(metrics.iter().map(|it| it.0).zip(estimates.chunks(self.methods.len())));
        let mut table = Table::of(
            &self.provenance,
            vec![("method", self.methods.iter().map(|it| it.0.as_str()).collect())],
        )?;
        for (name, values) in &results {
            table = table.with_column(name, values.iter().map(|it| it[0]).collect::<Vec<_>>())?;
        }
        for (name, values) in &results {
            for (end, at) in [("low", 1), ("high", 2)] {
                let name = format!("{}_{end}", name.trim_end_matches("_pct"));
                table = table.with_column(&name, values.iter().map(|it| it[at]).collect::<Vec<_>>())?;
            }
        }
        Ok(table)
    }

    /// One row per `method`: `top1_pct`, `regret1_pct`, `regret5_pct`, `regret20_pct`, `recall5_pct`,
    /// `recall20_pct` and `mean_rank`, then the ends of their intervals, as `top1_low` and `top1_high`.
    pub fn table(&self) -> Result<Table> {
        let table = self.wide(&[
            ("top1_pct", &|it| (100.0 * it.recall(1), 1.0)),
            ("regret1_pct", &|it| (100.0 * it.regret(1), 1.0)),
            ("regret5_pct", &|it| (100.0 * it.regret(5), 1.0)),
            ("regret20_pct", &|it| (100.0 * it.regret(20), 1.0)),
            ("recall5_pct", &|it| (100.0 * it.recall(5), 1.0)),
            ("recall20_pct", &|it| (100.0 * it.recall(20), 1.0)),
            ("mean_rank", &|it| (it.rank(), 1.0)),
        ])?;
        table.with_column("problems", vec![self.problems(); table.len()])
    }

    /// For methods that predict speeds, the errors over all cells: `mre_pct`, `mae` and `rmse`, with
    /// their intervals. Other methods have empty cells.
    pub fn errors(&self) -> Result<Table> {
        let table = self.wide(&[
            ("mre_pct", &|it| over_rows(it, relative)),
            ("mae", &|it| over_rows(it, |speed, guess| (guess - speed).abs())),
            ("rmse", &|it| over_rows(it, |speed, guess| (guess - speed).powi(2))),
        ])?;
        let root = |table: Table, column: &str| table.derive(column, polars::prelude::col(column).sqrt());
        ["rmse", "rmse_low", "rmse_high"].into_iter().try_fold(table, root)
    }

    /// One row per `method` and `k`: `recall_pct`, `regret_pct`, `t_pct` and `t_sum_pct` (T summed
    /// from 1 to k), with their intervals.
    pub fn by_k(&self) -> Result<Table> {
        let at = |k: usize| {
            let errors = |it: &Outcome, from: usize| {
                let rows = it
                    .predictions
                    .get(from..k)
                    .map(|rows| rows.iter().map(|&(speed, guess)| relative(speed, guess)));
                rows.map_or((0.0, 0.0), |errors| (errors.sum(), 1.0))
            };
            let table = self.wide(&[
                ("recall_pct", &|it| (100.0 * it.recall(k), 1.0)),
                ("regret_pct", &|it| (100.0 * it.regret(k), 1.0)),
                ("t_pct", &|it| errors(it, k - 1)),
                ("t_sum_pct", &|it| errors(it, 0)),
            ])?;
            table.with_column("k", vec![k; table.len()])
        };
        Table::concat(&STEPS.into_iter().map(at).collect::<Result<Vec<_>>>()?)
    }

    /// The mean regret of one method after 1, 2, … candidates, in percent, down to zero.
    pub(super) fn regrets(&self, method: usize) -> Vec<f64> {
        let outcomes = &self.methods[method].1;
        let mean =
            |timed| 100.0 * outcomes.iter().map(|it| it.regret(timed)).sum::<f64>() / outcomes.len() as f64;
        (1..=outcomes.iter().map(Outcome::longest).max().unwrap_or(1)).map(mean).collect()
    }

    /// How many `candidates` each `method` must time for a mean regret of at most `regret_pct`.
    pub fn candidates_for(&self, regret_pct: f64) -> Result<Table> {
        let counts = (0..self.methods.len()).map(|method| enough(&self.regrets(method), regret_pct));
        let columns = vec![
            ("method", self.methods.iter().map(|it| it.0.as_str()).collect()),
            ("candidates", counts.collect::<Result<Vec<_>>>()?.into()),
        ];
        Table::of(&self.provenance, columns)
    }

    fn content(&self) -> Result<Content> {
        let shown = [
            "method",
            "top1_pct",
            "top1_low",
            "top1_high",
            "regret1_pct",
            "regret1_low",
            "regret1_high",
            "recall20_pct",
            "mean_rank",
        ];
        self.table()?.select(&shown)?.title(&format!("{} problems", self.problems())).content()
    }
}

/// The fewest candidates at which a falling curve of regrets reaches `regret_pct`.
pub(super) fn enough(regrets: &[f64], regret_pct: f64) -> Result<usize> {
    if !(0.0..=100.0).contains(&regret_pct) {
        return Err(Error::invalid(format!("a regret of {regret_pct}% is out of range"))
            .fix("give one from 0 to 100"));
    }
    Ok(1 + regrets.partition_point(|&regret| regret > regret_pct))
}

showable!(Evaluation);
