//! Training an advisor on timings, and scoring it on others.

use super::{
    Advisor,
    score::{INPUTS, NEAR, inputs, matrix, root, surely_fits},
};
use crate::{
    Error, Provenance, Result, Table,
    device::Catalog,
    model::{
        Kernel,
        access::{
            time::{Costs, CostsByGeneration, priors},
            traffic::{Machine, Traffic},
        },
        calibrate::calibrate_errors,
    },
    stats,
    table::cells::{positive, whole},
};
use std::collections::HashMap;
use warpbook_trees::{BoosterParams, Dataset};

/// The deviation of a cost's logarithm around its prior, and of a generation's around the common fit.
const SPREADS: [f64; 2] = [0.5, 0.5];
/// Blocks over about four times slower than the best teach the costs little.
const SLOW: f64 = 1.4;
/// Blocks that the hardware model puts within about 10% of its best.
const FRONT: f64 = 0.1;
const FEWEST_GROUPS: usize = 4;

/// The measured launches of one kernel, device and size.
#[derive(Clone)]
struct Group {
    rows: Vec<usize>,
    launches: Vec<Traffic>,
    /// The logarithm of each time over the least.
    losses: Vec<f64>,
    /// Whether the advisor would name each.
    eligible: Vec<bool>,
}

/// A table of timings, with each launch's traffic worked out.
pub(crate) struct Timings {
    groups: Vec<Group>,
    rows: usize,
    provenance: Provenance,
}

/// `kernel`, `device`, `n`, `block_x`, `block_y`, `block_z` and `time_ms`, from those names or the
/// study's. Rows whose `status` is not `pass` are left out.
pub(crate) fn tidy(table: &Table) -> Result<(Table, Vec<usize>)> {
    let passed = table.optional(&["status"], |cell| Ok(cell.eq_ignore_ascii_case("pass")))?;
    let rows: Vec<_> = (0..table.len()).filter(|&row| passed[row] != Some(false)).collect();
    let kept = if rows.len() == table.len() { table.clone() } else { table.take(&rows)? };
    let text = |names: &[&str]| kept.required(names, |cell| Ok(cell.to_owned()));
    let side = |names: &[&str]| -> Result<Vec<u32>> {
        Ok(kept.optional(names, |cell| whole(cell, 1))?.into_iter().map(|side| side.unwrap_or(1)).collect())
    };
    let columns = vec![
        ("kernel", text(&["kernel"])?.into()),
        ("device", text(&["device", "gpu"])?.into()),
        ("n", kept.required(&["n"], |cell| whole(cell, 1))?.into()),
        ("block_x", kept.required(&["block_x", "bx"], |cell| whole(cell, 1))?.into()),
        ("block_y", side(&["block_y", "by"])?.into()),
        ("block_z", side(&["block_z", "bz"])?.into()),
        ("time_ms", kept.required(&["time_ms", "exec_time"], positive)?.into()),
    ];
    Ok((Table::of(table.provenance(), columns)?, rows))
}

impl Timings {
    pub(crate) fn new(table: &Table, kernels: &[Kernel], catalog: &Catalog) -> Result<Self> {
        let (tidy, origins) = tidy(table)?;
        let numbers = tidy.to_ndarray(&["n", "block_x", "block_y", "block_z", "time_ms"])?;
        let names = tidy.strings("kernel")?.into_iter().zip(tidy.strings("device")?);
        let keys = names.enumerate().map(|(row, names)| ((names, numbers[[row, 0]] as u64), row));
        let (mut machines, mut groups) = (HashMap::new(), Vec::new());
        for (((name, device), n), rows) in stats::group(keys) {
            let blame = |row: usize, error| table.blame_row(origins[row], error);
            let kernel = kernels.iter().find(|kernel| kernel.name() == name).ok_or_else(|| {
                let known: Vec<_> = kernels.iter().map(Kernel::name).collect();
                blame(rows[0], Error::unknown("source for kernel", &name, &known))
            })?;
            if !machines.contains_key(&device) {
                let machine = catalog.device(&device).and_then(|it| Machine::new(&it));
                machines.insert(device.clone(), machine.map_err(|error| blame(rows[0], error))?);
            }
            let block = |row: usize| [1, 2, 3].map(|column| numbers[[row, column]] as u32);
            let traffic = |&row: &usize| {
                let traffic = machines[&device].traffic(&kernel.0, n as f64, block(row));
                kernel.forbids(block(row), n).map_or(traffic, Err).map_err(|why| {
                    blame(
                        row,
                        Error::invalid(format!("{name} cannot be launched so: {why}")).fix("remove the row"),
                    )
                })
            };
            let best = rows.iter().map(|&row| numbers[[row, 4]]).fold(f64::INFINITY, f64::min);
            groups.push(Group {
                launches: rows.iter().map(traffic).collect::<Result<_>>()?,
                losses: rows.iter().map(|&row| (numbers[[row, 4]] / best).ln()).collect(),
                eligible: rows.iter().map(|&row| surely_fits(&kernel.0, block(row))).collect(),
                rows: rows.iter().map(|&row| origins[row]).collect(),
            });
        }
        Ok(Self { groups, rows: table.len(), provenance: table.provenance().clone() })
    }

    pub(crate) fn join(mut self, other: Self) -> Self {
        self.groups.extend(other.groups);
        Self { provenance: self.provenance.and(&other.provenance), ..self }
    }
}

/// The costs under which each group's blocks compare as they were measured to. A group's own scale is
/// free, because a timing may be the sum of any number of launches.
fn calibrate(groups: &[&Group], centre: Option<&Costs>, spread: f64) -> Costs {
    let (mut launches, mut ends) = (Vec::new(), Vec::new());
    for group in groups {
        let kept = || group.launches.iter().zip(&group.losses).filter(|(_, loss)| **loss < SLOW);
        // The fast blocks matter most, and a group with many shapes should not drown one with few.
        let total: f64 = kept().map(|(_, loss)| (-loss).exp()).sum();
        launches.extend(kept().map(|(launch, &loss)| (launch, loss, (-loss).exp() / total, total.sqrt())));
        ends.push(launches.len());
    }
    let errors = |values: &[f64]| {
        let costs: Costs = std::array::from_fn(|at| values[at]);
        let mut errors: Vec<_> = launches.iter().map(|it| it.0.cycles(&costs).total.ln() - it.1).collect();
        for (&start, &end) in [0].iter().chain(&ends).zip(&ends) {
            let centre: f64 = (start..end).map(|row| errors[row] * launches[row].2).sum();
            (start..end)
                .for_each(|row| errors[row] = (errors[row] - centre) * launches[row].2 * launches[row].3);
        }
        errors
    };
    let fitted = calibrate_errors(&priors(centre, spread), errors);
    std::array::from_fn(|at| fitted[at])
}

/// The correction's inputs and targets, which are the hardware model's errors. Each group's front runners are
/// brought to one level, so that no trees go on how noisy it was.
fn examples(groups: &[&Group], costs: &CostsByGeneration) -> (Vec<[f64; INPUTS]>, Vec<f64>) {
    let (mut rows, mut targets, mut levels) = (Vec::new(), Vec::new(), Vec::new());
    for group in groups {
        let error = |(row, loss): ([f64; INPUTS], &f64)| (row, root(loss.min(NEAR)) - root(row[0]));
        let all = inputs(costs, &group.launches).into_iter().zip(&group.losses).map(error);
        let near: Vec<_> = all.filter(|(row, _)| row[0] < NEAR).collect();
        let level =
            stats::mean(&Vec::from_iter(near.iter().filter(|(row, _)| row[0] < FRONT).map(|it| it.1)));
        rows.extend(near.iter().map(|it| it.0));
        targets.extend(near.iter().map(|it| it.1 - level));
        levels.push(level);
    }
    let level = stats::mean(&levels);
    (rows, targets.into_iter().map(|target| target + level).collect())
}

impl Advisor {
    /// Trains on `timings`, which has `kernel`, `device`, `n`, `block_x` and `time_ms`, and may have
    /// `block_y`, `block_z` and a `status`. Each name in it must be among `kernels` and in `catalog`.
    pub fn fit(timings: &Table, kernels: &[Kernel], catalog: &Catalog) -> Result<Self> {
        Self::train(&Timings::new(timings, kernels, catalog)?).map_err(|error| timings.blame(error))
    }

    pub(crate) fn train(timings: &Timings) -> Result<Self> {
        let groups: Vec<_> = timings.groups.iter().filter(|group| group.rows.len() > 1).collect();
        if groups.len() < FEWEST_GROUPS {
            return Err(Error::invalid(format!(
                "only {} problems were timed with several blocks",
                groups.len()
            ))
            .fix(format!("time at least {FEWEST_GROUPS}, counting each kernel, device and size")));
        }
        let common = calibrate(&groups, None, SPREADS[0]);
        // A generation with no timings is taken to be like the one before.
        let mut last = common;
        let costs = std::array::from_fn(|generation| {
            let own: Vec<_> =
                groups.iter().copied().filter(|it| it.launches[0].generation == generation).collect();
            if !own.is_empty() {
                last = calibrate(&own, Some(&common), SPREADS[1]);
            }
            last
        });

        let (rows, targets) = examples(&groups, &costs);
        let mut params = BoosterParams::default();
        (params.rounds, params.learning_rate, params.max_depth) = (200, 0.05, Some(8));
        (params.min_child_weight, params.feature_fraction, params.row_fraction) = (15.0, 0.7, 0.6);
        let booster =
            params.fit(Dataset::new(matrix(&rows).view(), &targets), None).map_err(Error::invalid)?;
        Ok(Self::new(costs, Some(booster), timings.provenance.clone()))
    }

    /// For each row of `timings`, as [`Advisor::fit`] reads them, the expected slowdown against the
    /// best block of its kernel, device and size. It is infinite for a block that would not be advised
    /// for want of a register count, and NaN for a failed run.
    pub fn predict(&self, timings: &Table, kernels: &[Kernel], catalog: &Catalog) -> Result<Vec<f64>> {
        let timings = Timings::new(timings, kernels, catalog)?;
        let mut slowdowns = vec![f64::NAN; timings.rows];
        for group in &timings.groups {
            for (at, score) in self.score(&group.launches)?.into_iter().enumerate() {
                let is_open = group.eligible[at] || !group.eligible.contains(&true);
                slowdowns[group.rows[at]] = if is_open { score.exp() } else { f64::INFINITY };
            }
        }
        Ok(slowdowns)
    }
}
