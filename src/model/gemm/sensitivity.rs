//! What doubling each hardware figure would buy.

use super::{GemmModel, rows};
use crate::{Result, Table, device::rate_name, model::speedups::speedups, stats};

/// Each change, with the figures that it multiplies. A cache's bandwidth follows the clock. The power
/// limit stays, so twice the arithmetic can be sure of only half the clock.
const CHANGES: [(&str, &[(&str, f64)]); 8] = [
    ("SM count", &[("sm_count", 2.0), ("base_clock_mhz", 0.5)]),
    ("clock", &[("clock_mhz", 2.0), ("l2_gb_per_s", 2.0)]),
    ("power limit", &[("power_w", 2.0), ("base_clock_mhz", 2.0)]),
    ("DRAM bandwidth", &[("bandwidth_gb_per_s", 2.0)]),
    ("L3 capacity", &[("l3_mib", 2.0)]),
    ("L3 bandwidth", &[("l3_gb_per_s", 2.0)]),
    ("L2 capacity", &[("l2_mib", 2.0)]),
    ("shared memory bandwidth", &[("shared_bytes_per_clock", 2.0)]),
];

impl GemmModel {
    fn multiplying(&self, figures: &[(&str, f64)]) -> Result<Self> {
        let mut model = self.clone();
        for &(figure, factor) in figures {
            if let Some(value) = self.device.get(figure) {
                model.device = model.device.with(figure, factor * value)?;
            }
        }
        Ok(model)
    }

    /// The speedup from doubling each hardware figure alone, under the same power limit, for a table
    /// of problems.
    ///
    /// `speedup` is of the whole workload's time; `mean_speedup` and `best_speedup` are over its
    /// problems. A tile that is given stays, and one that is not is searched for again.
    pub fn sensitivity(&self, workload: &Table) -> Result<Table> {
        let times = |model: &Self| -> Result<Vec<f64>> {
            Ok(model.predictions(workload)?.iter().map(|it| it.time_ms()).collect())
        };
        let before = times(self)?;

        let present = CHANGES.iter().filter(|(_, figures)| self.device.get(figures[0].0).is_some());
        let models = present.map(|(name, figures)| Ok((*name, self.multiplying(figures)?)));
        let mut models = models.collect::<Result<Vec<_>>>()?;
        models.push((
            "L2 bandwidth",
            self.multiplying(&[("l2_gb_per_s", 2.0)])?.scaling("l2_bytes_per_clock", 2.0),
        ));
        let mut rates = Vec::new();
        for precision in stats::levels(rows::problems(workload)?.iter().map(|it| it.precision).collect()).0 {
            rates.push(rate_name(precision, self.device.rate(precision)?.1));
        }
        let rates: Vec<_> =
            rates.iter().map(|rate| (rate.as_str(), 2.0)).chain([("base_clock_mhz", 0.5)]).collect();
        models.push(("arithmetic per SM", self.multiplying(&rates)?));
        models.push(("launch speed", self.scaling("launch_us", 0.5)));

        let after = models.iter().map(|(name, model)| Ok((name.to_string(), times(model)?)));
        speedups(workload, &before, &after.collect::<Result<Vec<_>>>()?)
    }
}
