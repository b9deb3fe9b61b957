//! A model of time that is a plain function, calibrated and judged like the built-in ones.

use super::{
    Roofline,
    calibrate::{Estimate, Prior, calibrate, mape, times},
    speedups::speedups,
};
use crate::{
    Error, Provenance, Result, Table,
    device::Device,
    display::{Content, showable},
    plot::Chart,
    stats,
};
use std::{cell::OnceCell, ops::Index, sync::Arc};

/// A first guess may be out by a factor of ten or more.
const SPREAD: f64 = 2.0;

/// What a [`CustomModel`]'s function is given: `x["name"]` is a parameter, or else the row's number in that column.
pub struct Inputs<'a> {
    rows: &'a Rows,
    parameters: &'a [f64],
    row: usize,
    /// The first name that was asked for in vain.
    unknown: OnceCell<String>,
}

impl Index<&str> for Inputs<'_> {
    type Output = f64;

    fn index(&self, name: &str) -> &f64 {
        let Some(at) = self.rows.names.iter().position(|it| it == name) else {
            self.unknown.get_or_init(|| name.to_owned());
            return &f64::NAN;
        };
        self.parameters.get(at).unwrap_or_else(|| &self.rows.columns[at - self.parameters.len()][self.row])
    }
}

struct Rows {
    /// The parameters', then the columns'.
    names: Vec<String>,
    columns: Vec<Vec<f64>>,
}

impl Rows {
    fn inputs<'a>(&'a self, parameters: &'a [f64], row: usize) -> Inputs<'a> {
        Inputs { rows: self, parameters, row, unknown: OnceCell::new() }
    }
}

/// Your own formula for a time in milliseconds, with positive parameters to be fitted to a table's `time_ms`.
///
/// ```
/// use warpbook::prelude::*;
///
/// fn time_ms(x: &Inputs) -> f64 {
///     x["launch_us"] / 1e3 + x["bytes"] / x["gb_per_s"] / 1e6
/// }
/// let copies = Table::from_csv("bytes,time_ms\n1e3,0.005\n1e6,0.007\n1e8,0.205\n1e9,2.005")?;
/// let model = CustomModel::new(time_ms).parameter("launch_us", 1.0).parameter("gb_per_s", 100.0).fit(&copies)?;
/// assert!(model.mape(&copies)? < 1.0);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct CustomModel {
    function: Arc<dyn Fn(&Inputs) -> f64 + Send + Sync>,
    parameters: Vec<(String, Estimate)>,
    provenance: Provenance,
}

fn prior(value: f64) -> Prior {
    Prior { value, spread: SPREAD, most: f64::MAX }
}

impl CustomModel {
    /// `time_ms` cannot read the measured time or speed, which would give the answer away.
    pub fn new(time_ms: impl Fn(&Inputs) -> f64 + Send + Sync + 'static) -> Self {
        Self { function: Arc::new(time_ms), parameters: Vec::new(), provenance: Provenance::Unstated }
    }

    /// Adds a parameter with a first guess at its `value`, or changes one.
    pub fn parameter(&self, name: &str, value: f64) -> Self {
        let (mut model, estimate) = (self.clone(), prior(value).estimate());
        match model.parameters.iter_mut().find(|it| it.0 == name) {
            Some(old) => old.1 = estimate,
            None => model.parameters.push((name.into(), estimate)),
        }
        model
    }

    fn values(&self) -> Vec<f64> {
        self.parameters.iter().map(|it| it.1.value).collect()
    }

    fn rows(&self, table: &Table) -> Result<Rows> {
        if let Some((name, it)) = self.parameters.iter().find(|it| !(1e-300..1e300).contains(&it.1.value)) {
            let error = Error::invalid(format!("{} is not a number above zero", it.value));
            return Err(error
                .at(format!("parameter {name:?}"))
                .fix("parameters are fitted by their logarithms"));
        }
        let mut rows =
            Rows { names: self.parameters.iter().map(|it| it.0.clone()).collect(), columns: Vec::new() };
        for name in table.columns() {
            if table.is_numeric(&name)? && !["time_ms", "gflops"].contains(&name.as_str()) {
                rows.columns.push(table.numbers(&name)?);
                rows.names.push(name);
            }
        }
        Ok(rows)
    }

    fn predictions(&self, table: &Table) -> Result<Vec<f64>> {
        let (rows, values) = (self.rows(table)?, self.values());
        let predict =
            |row: usize| {
                let inputs = rows.inputs(&values, row);
                let time = (self.function)(&inputs);
                match inputs.unknown.get() {
                    Some(name) => Err(Error::unknown("parameter or input", name, &rows.names)),
                    None if time.is_finite() && time > 0.0 => Ok(time),
                    None => Err(table
                        .blame_row(row, Error::invalid(format!("the model gives {time}, which is no time")))),
                }
            };
        (0..table.len()).map(predict).collect()
    }

    /// Calibrates the parameters on `timings`, for the least mean relative error. The search is local: it starts
    /// from their present values, and one that the timings do not settle stays near its own.
    pub fn fit(&self, timings: &Table) -> Result<Self> {
        let (measured, rows) = (times(timings)?, self.rows(timings)?);
        self.predictions(timings)?;
        let mut model = Self { provenance: timings.provenance().clone(), ..self.clone() };
        if !self.parameters.is_empty() {
            let priors = Vec::from_iter(self.values().into_iter().map(prior));
            let fitted =
                calibrate(&priors, &measured, |values, row| (self.function)(&rows.inputs(values, row)));
            model.parameters.iter_mut().zip(fitted).for_each(|(parameter, estimate)| parameter.1 = estimate);
        }
        Ok(model)
    }

    /// Each `parameter` with its `value`, and the `low` and `high` ends of a 95% interval. The intervals assume
    /// independent errors, so they are too narrow where the formula is wrong.
    pub fn parameters(&self) -> Result<Table> {
        let each = || self.parameters.iter();
        let columns = vec![
            ("parameter", each().map(|it| it.0.as_str()).collect()),
            ("value", each().map(|it| it.1.value).collect()),
            ("low", each().map(|it| it.1.low).collect()),
            ("high", each().map(|it| it.1.high).collect()),
        ];
        Table::of(&self.provenance, columns)
    }

    /// Adds `predicted_ms` to a table of problems.
    pub fn predict_all(&self, problems: &Table) -> Result<Table> {
        problems.with_column("predicted_ms", self.predictions(problems)?)
    }

    /// The mean absolute percentage error on a table of problems with their `time_ms`.
    pub fn mape(&self, timings: &Table) -> Result<f64> {
        Ok(mape(&self.predictions(timings)?, &times(timings)?))
    }

    /// This model's error on `test`, beside that of the device's naive roofline and of a roofline whose launch cost
    /// and two rates are fitted on `train`. Both tables need `flops` and `bytes`.
    pub fn against_rooflines(&self, device: &Device, train: &Table, test: &Table) -> Result<Table> {
        let work = ["flops", "bytes", "time_ms"];
        let naive = Roofline::of(device).place(test)?.numbers("roof_ms")?;
        let fitted = Self::new(|x| x["launch"] + (x["flops"] / x["peak"]).max(x["bytes"] / x["bandwidth"]))
            .parameter("launch", stats::quantile(&stats::sorted(times(train)?), 0.01) / 2.0)
            .parameter("peak", device.peak_fp32_flops() / 1e3)
            .parameter("bandwidth", device.peak_bandwidth() / 1e3)
            .fit(&train.select(&work)?)?;
        let errors = [mape(&naive, &times(test)?), fitted.mape(&test.select(&work)?)?, self.mape(test)?];
        let columns = vec![
            ("model", ["naive roofline", "fitted roofline", "your model"].into()),
            ("mape_pct", errors.into()),
            ("rows", [test.len(); 3].into()),
        ];
        Table::of(test.provenance(), columns)
    }

    /// Predicted over measured time, against `column`. A pattern there is something that the formula lacks.
    pub fn residuals(&self, timings: &Table, column: &str) -> Result<Chart> {
        let pairs = self.predictions(timings)?.into_iter().zip(times(timings)?);
        let ratios = Vec::from_iter(pairs.map(|(predicted, measured)| predicted / measured));
        Ok(timings
            .with_column("Predicted over measured", ratios)?
            .scatter(column, "Predicted over measured")
            .log_y())
    }

    /// The speedup from doubling each parameter alone, in the columns of
    /// [`GemmModel::sensitivity`](super::GemmModel::sensitivity). For a cost, it is below 1.
    pub fn sensitivity(&self, workload: &Table) -> Result<Table> {
        let doubled = |(name, it): &(String, Estimate)| {
            Ok((name.clone(), self.parameter(name, 2.0 * it.value).predictions(workload)?))
        };
        let after = self.parameters.iter().map(doubled).collect::<Result<Vec<_>>>()?;
        speedups(workload, &self.predictions(workload)?, &after)
    }

    fn content(&self) -> Result<Content> {
        self.parameters()?.content()
    }
}

showable!(CustomModel);
