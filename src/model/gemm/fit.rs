//! Calibrating the model, and scoring it.

use super::{
    GemmModel, Term, Tile,
    calibration::{Calibration, Parameters},
    problem::Problem,
    rows,
    store::SEVERAL,
};
use crate::{
    Result, Table,
    device::{Catalog, Device},
    display,
    model::calibrate::{calibrate, mape, times},
    stats,
};

/// More timings than this would change ten numbers no further.
const MAX_TIMINGS: usize = 20_000;
/// Fewer timings than this may not show all of a library's tiles.
const TIMINGS_TO_LEARN_TILES: usize = 200;

/// The tiles that ran at least one problem in fifty.
fn common_tiles(problems: &[Problem]) -> Vec<Tile> {
    let tiles: Vec<_> =
        problems.iter().filter_map(|it| it.tile).filter(|tile| tile.stages != Some(0)).collect();
    let uses = stats::group(tiles.iter().map(|tile| (Tile::new(tile.m, tile.n), ())));
    let is_common = |count: usize| tiles.len() >= TIMINGS_TO_LEARN_TILES && count * 50 >= tiles.len();
    uses.into_iter().filter(|(_, uses)| is_common(uses.len())).map(|(tile, _)| tile).collect()
}

impl GemmModel {
    /// Calibrates on a table of problems with their `time_ms`, for the least mean relative error.
    ///
    /// This model's numbers are the starting point and the prior, so a number that the timings do
    /// not settle stays near its old value. Twenty timings of varied size already help.
    pub fn fit(&self, timings: &Table) -> Result<Self> {
        self.fit_on(&vec![self.device.clone(); timings.len()], timings)
    }

    /// Fits one set of numbers to timings from several GPUs, named in a `device` column. With
    /// [`GemmModel::on`] it predicts for a GPU that has no timings.
    pub fn fit_across(&self, catalog: &Catalog, timings: &Table) -> Result<Self> {
        let (names, codes) = stats::levels(timings.required(&["device"], |name| Ok(name.to_owned()))?);
        let devices = names.iter().map(|name| catalog.device(name)).collect::<Result<Vec<_>>>()?;
        let mut model =
            self.fit_on(&codes.iter().map(|&code| devices[code].clone()).collect::<Vec<_>>(), timings)?;
        (model.calibration.device, model.calibration.tiles) = (SEVERAL.into(), Vec::new());
        Ok(model)
    }

    fn fit_on(&self, devices: &[Device], timings: &Table) -> Result<Self> {
        let (problems, times) = (rows::problems(timings)?, times(timings)?);
        let stride = times.len().div_ceil(MAX_TIMINGS);
        if stride > 1 {
            display::note(&format!("fitted on one in {stride} of the {} timings", times.len()));
        }
        let rows: Vec<_> = (0..times.len()).step_by(stride).collect();
        let tiles = common_tiles(&problems);
        let plan = |&row: &usize| {
            Self::plan_on(&devices[row], &problems[row], |_| &tiles)
                .map_err(|error| timings.blame_row(row, error))
        };
        let plans = rows.iter().map(plan).collect::<Result<Vec<_>>>()?;

        let by_precision =
            stats::group(rows.iter().zip(&plans).map(|(&row, plan)| (problems[row].precision, plan)));
        let commonest = by_precision.iter().max_by_key(|(_, plans)| plans.len()).unwrap_or(&by_precision[0]);
        let priors = self.for_kernels(commonest.1[0].hardware.is_tensor).priors();
        let seconds: Vec<_> = rows.iter().map(|&row| times[row] / 1e3).collect();
        let estimates = calibrate(&priors, &seconds, |values, row| {
            plans[row].seconds(&Parameters::from(values), self.terms)
        });
        let calibration = Calibration {
            estimates: std::array::from_fn(|at| estimates[at]),
            precision: commonest.0,
            covers: [false, true]
                .map(|is_tensor| plans.iter().any(|plan| plan.hardware.is_tensor == is_tensor)),
            tiles,
            device: self.device.name().into(),
            timings: rows.len(),
            provenance: timings.provenance().clone(),
        };
        Ok(Self { calibration, ..self.clone() })
    }

    /// The mean absolute percentage error on a table of problems with their `time_ms`.
    pub fn mape(&self, timings: &Table) -> Result<f64> {
        let predicted: Vec<_> = self.predictions(timings)?.iter().map(|it| it.time_ms()).collect();
        Ok(mape(&predicted, &times(timings)?))
    }

    /// This model's error on `test`, beside that of the naive roofline and of a roofline whose
    /// launch cost and two efficiencies are fitted on `train`.
    pub fn against_rooflines(&self, train: &Table, test: &Table) -> Result<Table> {
        let fitted = Self::uncalibrated(&self.device)?.with_terms(&[Term::Launch]).fit(train)?;
        let errors = [Self::roofline(&self.device)?.mape(test)?, fitted.mape(test)?, self.mape(test)?];
        let columns = vec![
            ("model", ["naive roofline", "fitted roofline", "warpbook"].into()),
            ("mape_pct", errors.into()),
            ("rows", [test.len(); 3].into()),
        ];
        Table::of(test.provenance(), columns)
    }
}
