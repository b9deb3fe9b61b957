//! What a learned ranker knows of a problem and a candidate.

use super::costs::{self, Forecast, Key, TileCosts, Tiling, Timing};
use crate::{
    Result, Table,
    data::Sweep,
    display,
    model::{GemmModel, gemm::Candidates},
    stats,
};
use ndarray::Array2;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

/// These number a configuration, and say nothing of it.
pub const SERIAL_NUMBERS: [&str; 2] = ["mi_idx", "index"];

const GEOMETRY: [&str; 12] = [
    "fill_m",
    "fill_n",
    "fill_k",
    "fill",
    "tiles",
    "alignment_m",
    "alignment_n",
    "alignment_k",
    "aspect",
    "size_a",
    "size_b",
    "size_c",
];
/// The last is the first over that of the problem's best candidate.
const MODEL: [&str; 5] =
    ["model_efficiency", "resident_blocks", "blocks_per_sm", "wave_fill", "model_share_of_best"];

/// A column of the problems or of the configurations.
#[derive(Clone, Serialize, Deserialize)]
pub struct Input {
    column: String,
    /// For text, whose position here is the feature.
    levels: Option<Vec<String>>,
}

impl Input {
    pub fn of(table: &Table, column: &str) -> Result<Self> {
        let levels =
            if table.is_numeric(column)? { None } else { Some(stats::levels(table.strings(column)?).0) };
        Ok(Self { column: column.into(), levels })
    }

    /// The columns of `table` that vary, other than `except` and names that are unique to a row.
    pub fn varying(table: &Table, except: &[&str]) -> Result<Vec<Self>> {
        let mut inputs = Vec::new();
        for column in
            table.columns().iter().filter(|column| !except.iter().any(|it| it.eq_ignore_ascii_case(column)))
        {
            let count = stats::levels(table.strings(column)?).0.len();
            let is_name = !table.is_numeric(column)? && count == table.len() && table.columns().len() > 1;
            if count > 1 && !is_name {
                inputs.push(Self::of(table, column)?);
            }
        }
        Ok(inputs)
    }

    /// NaN for a value, or a whole column, that training did not show.
    fn values(&self, table: &Table) -> Result<Vec<f64>> {
        if table.find(&[&self.column]).is_none() {
            display::note(&format!(
                "the ranker was trained with a column {:?}, which is missing here",
                self.column
            ));
            return Ok(vec![f64::NAN; table.len()]);
        }
        let Some(levels) = &self.levels else { return table.numbers(&self.column) };
        let code = |cell: &String| {
            levels.iter().position(|level| level == cell).map_or(f64::NAN, |code| code as f64)
        };
        Ok(table.strings(&self.column)?.iter().map(code).collect())
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Features {
    pub problem: Vec<Input>,
    pub configuration: Vec<Input>,
    /// Whether padding and alignment are added.
    pub geometry: bool,
    /// With these, the share of the best speed that they predict is a feature too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub costs: Option<TileCosts>,
}

fn numbers_or(table: &Table, column: &str, otherwise: f64) -> Result<Vec<f64>> {
    table.find(&[column]).map_or(Ok(vec![otherwise; table.len()]), |column| table.numbers(column))
}

fn tilings(problems: &Table, configurations: &Table) -> Result<impl Fn((usize, usize)) -> Tiling + use<>> {
    let (sizes, tiles) =
        (problems.to_ndarray(&["m", "n", "k"])?, configurations.to_ndarray(&["tile_m", "tile_n"])?);
    let batches = numbers_or(problems, "batch", 1.0)?;
    Ok(move |(problem, configuration)| {
        costs::tiling(
            [0, 1, 2].map(|axis| sizes[[problem, axis]]),
            [0, 1].map(|axis| tiles[[configuration, axis]]),
            batches[problem],
        )
    })
}

/// Whether problems have sizes and configurations have tiles.
pub fn has_geometry(problems: &Table, configurations: &Table) -> bool {
    let all = |table: &Table, columns: &[&str]| columns.iter().all(|column| table.find(&[column]).is_some());
    all(problems, &["m", "n", "k"]) && all(configurations, &["tile_m", "tile_n"])
}

impl Features {
    pub fn names(&self, has_model: bool) -> Vec<String> {
        let inputs = self.problem.iter().chain(&self.configuration).map(|input| input.column.as_str());
        let derived = GEOMETRY
            .iter()
            .filter(|_| self.geometry)
            .chain(self.costs.as_ref().map(|_| &"tile_cost_share"))
            .chain(MODEL.iter().filter(|_| has_model));
        inputs.chain(derived.copied()).map(str::to_owned).collect()
    }

    pub fn share_column(&self) -> Option<usize> {
        self.costs.as_ref().map(|_| self.names(false).len() - 1)
    }

    fn keys(&self, configurations: &Table) -> Result<Vec<Key>> {
        let columns = self
            .configuration
            .iter()
            .map(|input| input.values(configurations))
            .collect::<Result<Vec<_>>>()?;
        let key =
            |row: usize| columns.iter().map(|column| Some(column[row]).filter(|it| it.is_finite())).collect();
        Ok((0..configurations.len()).map(key).collect())
    }

    /// Adds the tile costs of `sweep`, if it has enough problems.
    pub fn with_costs(self, sweep: &Sweep) -> Result<Self> {
        let (problems, configurations) = (sweep.problems(), sweep.configurations());
        let (tiling, sizes) = (tilings(&problems, &configurations)?, problems.to_ndarray(&["m", "n", "k"])?);
        let batches = numbers_or(&problems, "batch", 1.0)?;
        let timing = |(pair, speed): ((usize, usize), &f64)| {
            let time = batches[pair.0] * sizes.row(pair.0).product() / speed;
            Timing { problem: pair.0, configuration: pair.1, tiling: tiling(pair), time }
        };
        let is_whole =
            |it: &Timing| it.time > 0.0 && it.tiling.terms.iter().chain([&it.time]).all(|it| it.is_finite());
        let timings = Vec::from_iter(sweep.speed_matrix().indexed_iter().map(timing).filter(is_whole));
        Ok(Self { costs: TileCosts::fit(&timings, &self.keys(&configurations)?), ..self })
    }

    /// What the tile costs say of each pair of a problem and a configuration. Empty if there are none.
    pub fn forecasts(
        &self,
        problems: &Table,
        configurations: &Table,
        pairs: &[(usize, usize)],
    ) -> Result<Vec<Forecast>> {
        let Some(costs) = &self.costs else { return Ok(Vec::new()) };
        Ok(costs.forecasts(&self.keys(configurations)?, pairs, tilings(problems, configurations)?))
    }

    /// One row for each pair of a problem and a configuration.
    pub fn matrix(
        &self,
        model: Option<&GemmModel>,
        problems: &Table,
        configurations: &Table,
        pairs: &[(usize, usize)],
    ) -> Result<Array2<f64>> {
        let read = |inputs: &[Input], table| {
            inputs.iter().map(|input| input.values(table)).collect::<Result<Vec<_>>>()
        };
        let (ours, theirs) = (read(&self.problem, problems)?, read(&self.configuration, configurations)?);
        let (mut sizes, mut tiles) = (Vec::new(), Vec::new());
        for axis in ["m", "n", "k"].into_iter().filter(|_| self.geometry) {
            sizes.push(problems.numbers(axis)?);
            tiles.push(numbers_or(configurations, &format!("tile_{axis}"), f64::NAN)?);
        }
        let candidates: Option<Candidates> =
            model.map(|model| model.candidates(problems, configurations)).transpose()?;

        let width = self.names(model.is_some()).len();
        let mut cells = vec![f64::NAN; pairs.len() * width];
        let fill = |(row, &(problem, configuration)): (&mut [f64], &(usize, usize))| {
            let inputs = ours.iter().map(|it| it[problem]).chain(theirs.iter().map(|it| it[configuration]));
            let shape = self.geometry.then(|| {
                let size = [0, 1, 2].map(|axis| sizes[axis][problem]);
                let count = [0, 1, 2].map(|axis| (size[axis] / tiles[axis][configuration]).ceil());
                let [m, n, k] = [0, 1, 2].map(|axis| size[axis] / (count[axis] * tiles[axis][configuration]));
                let [along_m, along_n, along_k] = size.map(|size| f64::from((size as u64).trailing_zeros()));
                [
                    m,
                    n,
                    k,
                    m * n,
                    count[0] * count[1],
                    along_m,
                    along_n,
                    along_k,
                    size[0] / size[1],
                    size[0] * size[2],
                    size[1] * size[2],
                    size[0] * size[1],
                ]
            });
            let outlook = candidates.as_ref().and_then(|it| it.outlook(problem, configuration));
            let outlook = outlook.map(|it| [it.efficiency, it.resident_blocks, it.blocks_per_sm, it.balance]);
            let values = inputs
                .chain(shape.into_iter().flatten())
                .chain(self.costs.as_ref().map(|_| f64::NAN))
                .chain(outlook.into_iter().flatten());
            row.iter_mut()
                .zip(values)
                .filter(|(_, value)| value.is_finite())
                .for_each(|(cell, value)| *cell = value);
        };
        cells.par_chunks_mut(width.max(1)).zip(pairs).with_min_len(1024).for_each(fill);
        let mut matrix =
            Array2::from_shape_vec((pairs.len(), width), cells).map_err(crate::Error::invalid)?;
        if let Some(column) = self.share_column() {
            let cells =
                matrix.column_mut(column).into_iter().zip(self.forecasts(problems, configurations, pairs)?);
            cells.for_each(|(cell, forecast)| *cell = forecast.share);
        }
        if model.is_some() {
            let (efficiencies, mut best) =
                (matrix.column(width - MODEL.len()).to_vec(), vec![f64::NAN; problems.len()]);
            pairs.iter().zip(&efficiencies).for_each(|(pair, &it)| best[pair.0] = best[pair.0].max(it));
            let shares = pairs.iter().zip(efficiencies).map(|(pair, it)| it / best[pair.0]);
            matrix.column_mut(width - 1).iter_mut().zip(shares).for_each(|(cell, share)| *cell = share);
        }
        Ok(matrix)
    }
}
