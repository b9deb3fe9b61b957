//! Our rankers on measured sweeps.

use crate::{
    Result, Table,
    data::Sweep,
    datasets,
    device::Device,
    predict::{Evaluation, Ranker, Ranking},
};
use polars::prelude::{col, lit};

pub(super) const FOLDS: usize = 5;
pub(super) const SEEDS: u32 = 5;

/// `ranking`, the raw boosting baseline and, given a device, the training-free ranker, on five folds
/// by shape.
pub fn compare_rankers(
    ranking: &Ranking,
    sweep: &Sweep,
    device: Option<&Device>,
    seed: u32,
) -> Result<Evaluation> {
    let (ours, baseline) = (ranking.clone(), ranking.raw_baseline());
    let ours = device.into_iter().fold(ours, Ranking::device).cross_validate(sweep, FOLDS, seed)?;
    let both = ours.beside(&baseline.cross_validate(sweep, FOLDS, seed)?)?;
    match device.filter(|_| {
        sweep.configurations().select(&["tile_m", "tile_n"]).is_ok()
            && sweep.problems().select(&["m", "n", "k"]).is_ok()
    }) {
        Some(device) => both.beside(&Ranker::from_model(device)?.evaluate(sweep)?),
        None => Ok(both),
    }
}

/// Each method's metrics on the measured sweeps: the mean over fold seeds, and the range of regret.
pub(super) fn measured() -> Result<Table> {
    let summarise = |name: &str, evaluations: Vec<Evaluation>| {
        let each = |it: &Evaluation| it.table()?.join(&it.candidates_for(1.0)?, &["method"]);
        let means = ["top1_pct", "regret1_pct", "regret1_low", "regret1_high", "regret5_pct", "regret20_pct"]
            .map(|it| col(it).mean());
        let more = [col("candidates").mean().alias("candidates_for_1_pct"), col("problems").first()];
        let all = Table::concat(&evaluations.iter().map(each).collect::<Result<Vec<_>>>()?)?;
        all.derive("sweep", lit(name))?.group_by(&["sweep", "method"], &[&means[..], &more].concat())
    };
    let mut tables = Vec::new();
    for (name, sweep) in [
        ("A100", datasets::a100_sweep()?),
        ("gfx906 TN", datasets::gfx906_sweep("TN")?),
        ("H100", datasets::h100_sweep()?),
    ] {
        let one = |seed| {
            compare_rankers(&Ranking::default().cached(), &sweep, sweep.likely_device().as_ref(), seed)
        };
        tables.push(summarise(name, (0..SEEDS).map(one).collect::<Result<_>>()?)?);
    }
    let five = Ranker::from_model(&Device::named("MI100")?)?.evaluate(&datasets::mi_five_sizes()?)?;
    tables.push(summarise("MI, five sizes", vec![five])?);
    Table::concat(&tables)
}
