//! How much of the regret on the gfx906 comes from runs that stalled.

use super::rankers::{FOLDS, SEEDS};
use crate::{Result, Table, data::Sweep, predict::Ranking, stats};
use ndarray::Array2;

/// A run stalled if it has less than this share of its kernel's median speed on the problems whose m is
/// within `REACH` of its own.
const SHARE: f64 = 0.9;
const REACH: f64 = 4.0;
const BEST_KERNELS: usize = 5;

/// `speeds`, with that median in place of each stall. `sizes` has each problem's m, n and k.
fn mended(sizes: &Array2<f64>, speeds: &Array2<f64>) -> Array2<f64> {
    let mut mended = speeds.clone();
    for (own, mut row) in sizes.rows().into_iter().zip(mended.rows_mut()) {
        let is_near = |&other: &usize| {
            (sizes[[other, 0]] - own[0]).abs() <= REACH && (1..3).all(|at| sizes[[other, at]] == own[at])
        };
        let near = Vec::from_iter((0..sizes.nrows()).filter(is_near));
        for (kernel, speed) in row.iter_mut().enumerate() {
            let usual = stats::median(near.iter().map(|&other| speeds[[other, kernel]]));
            if *speed < SHARE * usual {
                *speed = usual;
            }
        }
    }
    mended
}

/// Each problem with the kernel that `ranking` picks for it when held out, once for each fold seed.
fn picks(ranking: &Ranking, sweep: &Sweep, sizes: &Array2<f64>) -> Result<Vec<(usize, usize)>> {
    let kernels = sweep.configurations();
    let numbered = kernels.with_column("kernel", Vec::from_iter(0..kernels.len()))?;
    let mut picks = Vec::new();
    for seed in 0..SEEDS {
        for (train, test) in sweep.folds(FOLDS, seed)? {
            let top = ranking.fit(&train)?.top(&test.problems(), &numbered, 1)?.numbers("kernel")?;
            let held = test.problems().to_ndarray(&["m", "n", "k"])?;
            let problems =
                held.rows().into_iter().filter_map(|own| sizes.rows().into_iter().position(|it| it == own));
            picks.extend(problems.zip(top.into_iter().map(|kernel| kernel as usize)));
        }
    }
    Ok(picks)
}

/// The regret of each method's first pick, as measured and with stalls mended, and the same for always
/// picking one of the kernels that are best once mended.
pub(super) fn table(sweep: &Sweep) -> Result<Table> {
    let (sizes, speeds) = (sweep.problems().to_ndarray(&["m", "n", "k"])?, sweep.speeds());
    let mended = mended(&sizes, &speeds);
    let regret = |speeds: &Array2<f64>, picks: &[(usize, usize)]| {
        let best = |problem| speeds.row(problem).fold(0.0, |best: f64, &it| best.max(it));
        100.0 * stats::mean(&Vec::from_iter(picks.iter().map(|&pick| 1.0 - speeds[pick] / best(pick.0))))
    };
    let always = |kernel| Vec::from_iter((0..sweep.len()).map(|problem| (problem, kernel)));
    let mut fixed = Vec::from_iter((0..speeds.ncols()).map(always).map(|it| (regret(&mended, &it), it)));
    fixed.sort_by(|a, b| a.0.total_cmp(&b.0));

    let ours = Ranking::default().cached();
    let mut methods = vec![
        ("warpbook".to_owned(), picks(&ours, sweep, &sizes)?),
        ("raw-boost".to_owned(), picks(&ours.raw_baseline(), sweep, &sizes)?),
    ];
    methods.extend(
        fixed
            .into_iter()
            .take(BEST_KERNELS)
            .map(|(_, picks)| (format!("always kernel {}", picks[0].1), picks)),
    );
    let stalled = |picks: &[(usize, usize)]| {
        100.0 * picks.iter().filter(|&&pick| speeds[pick] < mended[pick]).count() as f64 / picks.len() as f64
    };
    let columns = vec![
        ("method", methods.iter().map(|it| it.0.as_str()).collect()),
        ("regret1_pct", methods.iter().map(|it| regret(&speeds, &it.1)).collect()),
        ("stalled_picks_pct", methods.iter().map(|it| stalled(&it.1)).collect()),
        ("regret1_without_stalls_pct", methods.iter().map(|it| regret(&mended, &it.1)).collect()),
    ];
    Table::of(sweep.provenance(), columns)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dip_is_mended_but_a_step_between_tiles_or_another_n_is_not() {
        let sizes = Array2::from_shape_fn((21, 3), |(row, axis)| match (row, axis) {
            (20, 0) => 3.0,
            (20, 1) => 32.0,
            (_, 0) => row as f64,
            _ => 64.0,
        });
        let clean = Array2::from_shape_fn((21, 1), |(row, _)| if row < 10 { 100.0 } else { 60.0 });
        let mut speeds = clean.clone();
        speeds[[3, 0]] = 85.0;
        assert_eq!(mended(&sizes, &speeds), clean);
    }
}
