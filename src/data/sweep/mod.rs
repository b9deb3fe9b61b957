//! Tuning sweeps: the speed of each configuration on each problem.

mod autoheuristic;
pub(super) mod columns;
mod gather;
mod long;
mod read;
mod split;
mod views;
mod wide;

pub use long::Measure;
pub(crate) use long::detect;

use crate::{Error, Provenance, Result, Table};
use ndarray::{Array2, Axis};
use polars::prelude::Expr;
use std::sync::Arc;

/// The speed of each of some kernel configurations on each of some problems. Copies are cheap.
///
/// ```
/// use warpbook::prelude::*;
///
/// let runs = Table::from_csv(
///     "m,n,k,block_m,ms\n1000,1000,500,64,0.5\n1000,1000,500,128,0.25\n500,1000,500,128,inf",
/// )?;
/// let sweep = Sweep::from_table(&runs, &["m", "n", "k"], &["block_m"], Measure::time_ms("ms"))?;
/// assert_eq!(sweep.configurations().numbers("tile_m")?, [64.0, 128.0]);
/// assert_eq!(sweep.speeds().row(0).to_vec(), [2000.0, 4000.0]);
/// // On the second problem, one configuration was not run and the other failed.
/// assert!(sweep.speeds()[[1, 0]].is_nan() && sweep.speeds()[[1, 1]] == 0.0);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone)]
pub struct Sweep {
    problems: Table,
    configurations: Table,
    speeds: Arc<Array2<f64>>,
    /// How many measurements stand behind each speed.
    runs: Arc<Array2<u32>>,
    device: Option<String>,
}

/// The positions of the rows of `table` for which `condition` holds.
fn matching(table: &Table, condition: Expr) -> Result<Vec<usize>> {
    const HOLDS: &str = "\0holds";
    let holds = table.derive(HOLDS, condition)?;
    if !holds.column(HOLDS)?.dtype().is_bool() {
        return Err(Error::invalid("the condition is not true or false").fix("compare it with a value"));
    }
    let holds = holds.numbers(HOLDS)?;
    Ok((0..holds.len()).filter(|&row| holds[row] == 1.0).collect())
}

impl Sweep {
    /// Adds the normalised columns that are missing. The provenance is that of `problems`.
    pub(crate) fn new(problems: Table, configurations: Table, speeds: Array2<f64>) -> Result<Self> {
        Self::on_device(problems, configurations, speeds, None)
    }

    fn on_device(
        problems: Table,
        configurations: Table,
        speeds: Array2<f64>,
        device: Option<String>,
    ) -> Result<Self> {
        let wanted = (problems.len(), configurations.len());
        if speeds.dim() != wanted {
            return Err(Error::invalid(format!(
                "there are {:?} speeds for {wanted:?} problems and configurations",
                speeds.dim()
            )));
        }
        let configurations = columns::configurations(&configurations, &problems, device.as_deref())?
            .with_provenance(problems.provenance().clone());
        let runs = Arc::new(speeds.mapv(|speed| u32::from(!speed.is_nan())));
        Ok(Self { problems, configurations, speeds: Arc::new(speeds), runs, device })
    }

    /// One row per problem: `m`, `n`, `k`, `batch` and `dtype` where the source has them, then
    /// whatever else tells its problems apart.
    pub fn problems(&self) -> Table {
        self.problems.clone()
    }

    /// One row per configuration: the source's own parameters and, where they follow from those,
    /// `tile_m`, `tile_n`, `tile_k`, `threads`, `stages` and `split_k`.
    pub fn configurations(&self) -> Table {
        self.configurations.clone()
    }

    /// Problems by configurations, higher being better: GFLOP/s, or runs per millisecond for timed
    /// problems without `m`, `n` and `k`. NaN was not run, and 0 ran and failed. Repeats are
    /// reduced to the median of those that succeeded.
    pub fn speeds(&self) -> Array2<f64> {
        self.speed_matrix().clone()
    }

    pub(crate) fn speed_matrix(&self) -> &Array2<f64> {
        &self.speeds
    }

    /// The device or architecture, such as `gfx906` or `8.0`, if the source names one.
    pub fn device(&self) -> Option<String> {
        self.device.clone()
    }

    pub(crate) fn with_device(&self, device: &str) -> Self {
        Self { device: Some(device.to_owned()), ..self.clone() }
    }

    /// The number of problems.
    pub fn len(&self) -> usize {
        self.problems.len()
    }

    /// Whether there are no problems.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Where the speeds came from.
    pub fn provenance(&self) -> &Provenance {
        self.problems.provenance()
    }

    /// States where the speeds came from.
    pub fn with_provenance(&self, provenance: Provenance) -> Self {
        Self {
            problems: self.problems.with_provenance(provenance.clone()),
            configurations: self.configurations.with_provenance(provenance),
            ..self.clone()
        }
    }

    /// The problems at these positions, counted from 0. Configurations keep their positions.
    pub fn take(&self, problems: &[usize]) -> Result<Self> {
        Ok(Self { problems: self.problems.take(problems)?, ..self.cells_along(Axis(0), problems) })
    }

    /// The problems for which `condition` holds.
    pub fn filter(&self, condition: Expr) -> Result<Self> {
        self.take(&matching(&self.problems, condition)?)
    }

    /// The configurations for which `condition` holds.
    pub fn filter_configurations(&self, condition: Expr) -> Result<Self> {
        self.take_configurations(&matching(&self.configurations, condition)?)
    }

    /// The problems on which at least `count` configurations succeeded.
    pub fn at_least(&self, count: usize) -> Result<Self> {
        let successes = |row: usize| self.speeds.row(row).iter().filter(|&&speed| speed > 0.0).count();
        self.take(&(0..self.len()).filter(|&row| successes(row) >= count).collect::<Vec<_>>())
    }

    /// As if the failed runs had never been tried.
    pub(super) fn without_failures(&self) -> Result<Self> {
        let speeds = self.speeds.mapv(|speed| if speed > 0.0 { speed } else { f64::NAN });
        let runs = &*self.runs * speeds.mapv(|speed| u32::from(speed > 0.0));
        let used = (0..runs.ncols()).filter(|&column| runs.column(column).iter().any(|&runs| runs > 0));
        let used: Vec<_> = used.collect();
        Self { speeds: Arc::new(speeds), runs: Arc::new(runs), ..self.clone() }.take_configurations(&used)
    }

    /// Gives every problem a `batch` and `dtype` that the file does not state.
    pub(super) fn unbatched(&self, dtype: &str) -> Result<Self> {
        let problems = self.problems.with_column("batch", vec![1; self.len()])?;
        Ok(Self { problems: problems.with_column("dtype", vec![dtype; self.len()])?, ..self.clone() })
    }

    fn take_configurations(&self, kept: &[usize]) -> Result<Self> {
        Ok(Self { configurations: self.configurations.take(kept)?, ..self.cells_along(Axis(1), kept) })
    }

    /// Only the matrices are cut; the caller cuts the table that goes with `axis`.
    fn cells_along(&self, axis: Axis, kept: &[usize]) -> Self {
        // Picking columns leaves them contiguous, and callers slice rows.
        let speeds = self.speeds.select(axis, kept).as_standard_layout().into_owned();
        Self { speeds: Arc::new(speeds), runs: Arc::new(self.runs.select(axis, kept)), ..self.clone() }
    }
}
