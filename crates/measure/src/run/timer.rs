//! Timing the configurations of one problem.

use super::canary::Canary;
use crate::{bench::Bench, plan::Problem};
use std::{fmt, thread, time::Duration};
use warpbook::{
    Error, Result,
    internal::{median, quantile, sorted},
};
use warpbook_trees::Mt19937;

/// A sample is set aside if the canary on either side of it is this far from its median.
const DISTURBED: f64 = 0.1;
/// How many more rounds there may be, to make up for such samples.
const RETAKES: usize = 10;
/// How long to wait before each new attempt at a problem that was timed during a burst of other work.
const PAUSES: [Duration; 2] = [Duration::from_millis(50), Duration::from_millis(250)];
/// Of a normal distribution, in deviations.
const QUARTILE_RANGE: f64 = 1.349;

/// When a case has been timed often enough.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Repeats {
    least: usize,
    most: usize,
    tolerance_pct: f64,
}

impl Default for Repeats {
    /// From 3 to 15 samples, to within 1%.
    fn default() -> Self {
        Self { least: 3, most: 15, tolerance_pct: 1.0 }
    }
}

impl Repeats {
    /// At least `least` undisturbed samples, then more until the standard error of their median is
    /// within `tolerance_pct`, or until there are `most`.
    pub fn new(least: usize, most: usize, tolerance_pct: f64) -> Result<Self> {
        if least == 0 || least > most || most > 10_000 {
            return Err(Error::invalid(format!("cannot repeat from {least} to {most} times"))
                .fix("give the least first, and both from 1 to 10000"));
        }
        if !(0.0..=100.0).contains(&tolerance_pct) {
            return Err(
                Error::invalid(format!("the tolerance is {tolerance_pct}%")).fix("give one from 0 to 100")
            );
        }
        Ok(Self { least, most, tolerance_pct })
    }

    fn is_met(&self, times: &[f64]) -> bool {
        let error = (std::f64::consts::FRAC_PI_2 / times.len() as f64).sqrt() * deviation(times);
        let is_stable = 100.0 * error <= self.tolerance_pct * quantile(times, 0.5);
        times.len() >= if is_stable { self.least } else { self.most }
    }
}

impl fmt::Display for Repeats {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "repeats {}-{} to {}%", self.least, self.most, self.tolerance_pct)
    }
}

/// From the quartiles, so that one stall moves it no more than it moves the median.
fn deviation(sorted: &[f64]) -> f64 {
    (quantile(sorted, 0.75) - quantile(sorted, 0.25)) / QUARTILE_RANGE
}

#[derive(Debug, Clone, Copy)]
pub struct Timing {
    pub seconds: f64,
    pub deviation: f64,
    pub repeats: usize,
    /// How many times slower than its best the canary was.
    pub slowdown: f64,
}

/// A configuration, and how it went.
pub type Outcome = (usize, Result<Timing>);

struct Case {
    configuration: usize,
    launches: u32,
    /// Each time, with the canary's readings before and after it.
    samples: Vec<(f64, [f64; 2])>,
}

impl Case {
    /// The times at which the canary was near `level`, or else the `least` at which it was nearest.
    fn undisturbed(&self, level: f64, least: usize) -> Vec<f64> {
        let distance =
            |[before, after]: [f64; 2]| (before / level - 1.0).abs().max((after / level - 1.0).abs());
        let distances = sorted(self.samples.iter().map(|sample| distance(sample.1)));
        let limit = distances.into_iter().take(least).fold(DISTURBED, f64::max);
        sorted(self.samples.iter().filter(|sample| distance(sample.1) <= limit).map(|sample| sample.0))
    }
}

pub struct Timer<'a> {
    pub bench: &'a mut dyn Bench,
    canary: Canary,
    repeats: Repeats,
    random: Mt19937,
}

impl<'a> Timer<'a> {
    pub fn new(bench: &'a mut dyn Bench, repeats: Repeats, seed: u32) -> Result<Self> {
        Ok(Self { canary: Canary::new(bench)?, bench, repeats, random: Mt19937::new(seed) })
    }

    /// Adds an outcome for each of `configurations`. If the device is lost, `outcomes` has the failure
    /// that lost it and none of the cases that it would take down too.
    pub fn measure(
        &mut self,
        problem: &Problem,
        configurations: &[usize],
        outcomes: &mut Vec<Outcome>,
    ) -> Result<()> {
        match self.bench.load(problem) {
            Ok(()) => self.measure_loaded(configurations, outcomes),
            Err(error) => {
                self.canary.read(self.bench)?;
                outcomes.extend(configurations.iter().map(|&it| (it, Err(error.clone()))));
                Ok(())
            }
        }
    }

    pub fn measure_loaded(&mut self, configurations: &[usize], outcomes: &mut Vec<Outcome>) -> Result<()> {
        let mut cases = Vec::new();
        for &configuration in configurations {
            // The checked launch is also the warm-up.
            match self.bench.verify(configuration).and_then(|checked| self.bench.pace(configuration, checked))
            {
                Ok(seconds) => {
                    let launches = (self.bench.shortest_sample() / seconds).ceil().clamp(1.0, 1000.0) as u32;
                    cases.push(Case { configuration, launches, samples: Vec::new() });
                }
                Err(error) => {
                    outcomes.push((configuration, Err(error)));
                    self.canary.read(self.bench)?;
                }
            }
        }
        let mut level = self.rounds(&mut cases, outcomes)?;
        for pause in PAUSES {
            if self.canary.is_burst(level) {
                thread::sleep(pause);
                cases.iter_mut().for_each(|case| case.samples.clear());
                level = self.rounds(&mut cases, outcomes)?;
            }
        }
        let slowdown = self.canary.slowdown(self.bench, level)?;
        for case in cases {
            let times = case.undisturbed(level, 1);
            let (seconds, deviation) = (quantile(&times, 0.5), deviation(&times));
            outcomes.push((
                case.configuration,
                Ok(Timing { seconds, deviation, repeats: times.len(), slowdown }),
            ));
        }
        Ok(())
    }

    /// Samples each unsettled case once a round, in a new order, so that drift favours none. Returns
    /// the canary's median.
    fn rounds(&mut self, cases: &mut Vec<Case>, outcomes: &mut Vec<Outcome>) -> Result<f64> {
        let mut last = self.canary.read(self.bench)?;
        let (mut readings, mut level) = (vec![last], last);
        for _ in 0..self.repeats.most + RETAKES {
            self.random.shuffle(cases);
            let (failures, taken) = (outcomes.len(), readings.len());
            for case in cases.iter_mut().filter(|case| !self.repeats.is_met(&case.undisturbed(level, 0))) {
                let time = self.bench.time(case.configuration, case.launches);
                outcomes.extend(time.clone().err().map(|error| (case.configuration, Err(error))));
                let before = std::mem::replace(&mut last, self.canary.read(self.bench)?);
                case.samples.extend(time.map(|time| (time, [before, last])));
                readings.push(last);
            }
            cases.retain(|case| outcomes[failures..].iter().all(|it| it.0 != case.configuration));
            level = median(readings.iter().copied());
            if readings.len() == taken {
                break;
            }
        }
        Ok(level)
    }
}

#[cfg(test)]
mod tests;
