//! The advice for one kernel on one device.

use super::{
    Advisor,
    candidates::{self, Block},
    inputs::describe,
    score::{excess, surely_fits},
};
use crate::{
    Error, Provenance, Result, Table,
    device::Device,
    model::{
        Kernel,
        access::{
            Freedom, shape,
            traffic::{Machine, Traffic},
        },
    },
    plot::Chart,
    stats,
};

/// A gain smaller than this is within the noise of a timing.
pub(super) const NOISE: f64 = 0.02;
/// Accesses are wholly scattered if this share of a warp's lanes each touch a sector of their own.
const SCATTERED: f64 = 0.9;

/// Another model, which predicts the time of each launch in a table.
pub(super) type Times<'t> = &'t dyn Fn(&Table) -> Result<Vec<f64>>;

/// The logarithm of each launch's predicted time over the least.
fn by_time(times: Times, launches: &Table) -> Result<Vec<f64>> {
    let times = times(launches)?;
    if times.len() != launches.len() || times.iter().any(|time| !time.is_finite() || *time <= 0.0) {
        return Err(Error::invalid("the model did not predict a time above zero for every block")
            .fix("fit it to the logarithm of the time, with log_target or --log-target"));
    }
    Ok(excess(times.into_iter()))
}

#[derive(Clone)]
pub(super) struct Candidate {
    pub block: Block,
    pub grid: Option<[u64; 3]>,
    pub traffic: Traffic,
    /// The logarithm of its expected slowdown.
    pub score: f64,
    pub is_latency_bound: bool,
    /// Whether it waits most on what the device does one at a time.
    pub is_serial: bool,
}

/// The legal launches at one size, best first, or why there is none.
#[derive(Clone)]
pub(super) struct Size {
    pub n: u64,
    pub ranked: Result<Vec<Candidate>, String>,
}

/// The best launches of one kernel on one device. Shown, it is a summary with the reasons.
#[derive(Clone)]
pub struct Advice {
    pub(super) kernel: Kernel,
    pub(super) device: String,
    pub(super) sizes: Vec<Size>,
    pub(super) top: usize,
    /// Whether the hardware model chose, and so can say why.
    pub(super) has_reasons: bool,
}

impl Size {
    fn new(
        advisor: &Advisor,
        kernel: &Kernel,
        machine: &Machine,
        n: u64,
        score: impl Fn(&[Block], &[Traffic]) -> Result<Vec<f64>>,
    ) -> Result<Self> {
        let mut legal = match candidates::legal(kernel, machine, n) {
            Ok(legal) => legal,
            Err(why) => return Ok(Self { n, ranked: Err(why) }),
        };
        let own = kernel.0.launched_with.filter(|own| legal.iter().all(|it| it.0 != *own));
        legal.extend(own.and_then(|own| Some((own, candidates::check(kernel, machine, n, own).ok()?))));
        let (blocks, launches): (Vec<_>, Vec<_>) = legal.into_iter().unzip();
        let scores = score(&blocks, &launches)?;
        let one = |((block, traffic), score): ((Block, Traffic), f64)| {
            let cycles = traffic.cycles(&advisor.costs[traffic.generation]);
            let is_latency_bound = cycles.throughput.max(cycles.dram).max(cycles.serial)
                < cycles.latency.max(cycles.total / 2.0);
            Candidate {
                block,
                grid: kernel.0.grid(n as f64, block, machine.largest_grid),
                traffic,
                score,
                is_latency_bound,
                is_serial: cycles.serial > cycles.throughput.max(cycles.dram).max(cycles.latency),
            }
        };
        let mut ranked: Vec<_> = blocks.into_iter().zip(launches).zip(scores).map(one).collect();
        let is_risky = |it: &Candidate| !surely_fits(&kernel.0, it.block);
        ranked.sort_by(|a, b| is_risky(a).cmp(&is_risky(b)).then(a.score.total_cmp(&b.score)));
        Ok(Self { n, ranked: Ok(ranked) })
    }

    /// Puts a default block first if the model cannot tell the shapes apart, as every lane is scattered under even
    /// the best. A stride that is unknown, or is an argument taken to be n, is often small in fact, and then an odd
    /// shape that won by a hair loses badly.
    fn prefer_default(&mut self, kernel: &Kernel, warp_size: u32) {
        let Ok(ranked @ [_, _, ..]) = self.ranked.as_deref_mut() else { return };
        let least = ranked[0].score;
        if kernel.dimensions() == 1
            || ranked[0].traffic.sectors_per_request() < SCATTERED * f64::from(warp_size)
        {
            return;
        }
        let mut defaults = candidates::defaults(kernel).filter(|it| surely_fits(&kernel.0, *it));
        let as_good = |block| ranked.iter().position(|it| it.block == block && it.score < least + NOISE);
        if let Some(at) = defaults.find_map(as_good) {
            ranked[at].score = least;
            ranked[..=at].rotate_right(1);
        }
    }

    pub fn all(&self) -> &[Candidate] {
        self.ranked.as_deref().unwrap_or_default()
    }

    pub fn find(&self, block: Block) -> Option<&Candidate> {
        self.all().iter().find(|candidate| candidate.block == block)
    }

    /// How many times faster `chosen` should be than a legal block drawn at random.
    pub fn gain_over_random(&self, chosen: &Candidate) -> f64 {
        stats::mean(&Vec::from_iter(self.all().iter().map(|it| (it.score - chosen.score).exp())))
    }
}

impl Advice {
    pub(super) fn new(
        advisor: &Advisor,
        kernel: &Kernel,
        device: &Device,
        times: Option<Times>,
    ) -> Result<Self> {
        let machine = Machine::new(device)?;
        let size = |&n: &u64| {
            Size::new(advisor, kernel, &machine, n, |blocks, launches| match times {
                Some(times) if blocks.len() > 1 => {
                    by_time(times, &describe(kernel, device.name(), n, blocks)?)
                }
                _ => advisor.score(launches),
            })
        };
        let mut sizes = advisor.sizes.iter().map(size).collect::<Result<Vec<_>>>()?;
        if times.is_none() {
            sizes.iter_mut().for_each(|size| size.prefer_default(kernel, machine.warp_size()));
        }
        Ok(Self {
            kernel: kernel.clone(),
            device: device.name().into(),
            sizes,
            top: advisor.top,
            has_reasons: times.is_none(),
        })
    }

    /// The sizes at which some launch is legal.
    pub(super) fn open(&self) -> impl Iterator<Item = &Size> {
        self.sizes.iter().filter(|size| !size.all().is_empty())
    }

    /// The one block that does best over all the sizes, if any is legal at each that can be launched.
    pub fn block(&self) -> Option<[u32; 3]> {
        let total = |block: Block| self.open().map(|size| Some(size.find(block)?.score)).sum::<Option<f64>>();
        let totals = self.open().next()?.all().iter().filter_map(|it| Some((it.block, total(it.block)?)));
        let is_risky = |block| !surely_fits(&self.kernel.0, block);
        Some(totals.min_by(|a, b| is_risky(a.0).cmp(&is_risky(b.0)).then(a.1.total_cmp(&b.1)))?.0)
    }

    /// The source's own block if that is legal, or else a customary one.
    pub(super) fn default_at<'s>(&self, size: &'s Size) -> Option<&'s Candidate> {
        candidates::defaults(&self.kernel).find_map(|block| size.find(block))
    }

    pub(super) fn name(&self, block: Block) -> String {
        shape(block, self.kernel.dimensions())
    }

    pub(super) fn runners_up(&self, size: &Size) -> String {
        let next = size.all().iter().take(self.top).skip(1);
        next.map(|it| self.name(it.block)).collect::<Vec<_>>().join(" ")
    }

    /// `kernel`, `n`, and the block, grid and dynamic shared memory of each launch.
    fn launches(&self, rows: &[(&Size, Option<&Candidate>)]) -> Result<Table> {
        let mut columns = vec![
            ("kernel", vec![self.kernel.name(); rows.len()].into()),
            ("n", rows.iter().map(|row| row.0.n).collect()),
        ];
        let each = |value: &dyn Fn(u64, &Candidate) -> Option<u32>| {
            rows.iter().map(|(size, it)| value(size.n, (*it)?)).collect()
        };
        let (block, grid) = (["block_x", "block_y", "block_z"], ["grid_x", "grid_y", "grid_z"]);
        columns.extend((0..3).map(|axis| (block[axis], each(&|_, it| Some(it.block[axis])))));
        columns.extend((0..3).map(|axis| (grid[axis], each(&|_, it| Some(it.grid?[axis] as u32)))));
        columns.push(("shared_bytes", each(&|n, it| self.kernel.0.dynamic_bytes(n as f64, it.block))));
        Table::of(&Provenance::Unstated, columns)
    }

    /// One row for each size: the best block and its grid, the expected gains, the runners-up, the
    /// choice across sizes, any compiler flags, and the reason. `status` is `advised`, `fixed` or
    /// `no advice`.
    pub fn table(&self) -> Result<Table> {
        let rows: Vec<_> = self.sizes.iter().map(|size| (size, size.all().first())).collect();
        let number = |value: &dyn Fn(&Size, &Candidate) -> Option<f64>| -> Vec<f64> {
            rows.iter().map(|(size, it)| it.and_then(|it| value(size, it)).unwrap_or(f64::NAN)).collect()
        };
        let text = |value: &dyn Fn(&Size, &Candidate) -> Option<String>| -> Vec<String> {
            rows.iter().map(|(size, it)| it.and_then(|it| value(size, it)).unwrap_or_default()).collect()
        };
        let status = |size: &Size| match (&size.ranked, &self.kernel.0.freedom) {
            (Err(_), _) => "no advice",
            (_, Freedom::Free) => "advised",
            _ => "fixed",
        };
        let overall = self.block().map(|block| self.name(block));
        self.launches(&rows)?
            .with_column("status", Vec::from_iter(self.sizes.iter().map(status)))?
            .with_column("default", text(&|size, _| Some(self.name(self.default_at(size)?.block))))?
            .with_column(
                "gain_over_default",
                number(&|size, it| Some((self.default_at(size)?.score - it.score).exp())),
            )?
            .with_column("gain_over_random", number(&|size, it| Some(size.gain_over_random(it))))?
            .with_column("runners_up", text(&|size, _| Some(self.runners_up(size))))?
            .with_column("all_sizes", text(&|_, _| overall.clone()))?
            .with_column("flags", text(&|_, it| Some(self.flags(it.block))))?
            .with_column("reason", Vec::from_iter(self.sizes.iter().map(|size| self.reason(size, None))))
    }

    /// Every legal launch at each size, best first, with its expected `slowdown` against the first.
    pub fn candidates(&self) -> Result<Table> {
        let all = || self.sizes.iter().flat_map(|size| size.all().iter().map(move |it| (size, it)));
        let each =
            |value: fn(&Size, &Candidate) -> f64| Vec::from_iter(all().map(|(size, it)| value(size, it)));
        self.launches(&Vec::from_iter(all().map(|(size, it)| (size, Some(it)))))?
            .with_column("slowdown", each(|size, it| (it.score - size.all()[0].score).exp()))?
            .with_column("sectors_per_request", each(|_, it| it.traffic.sectors_per_request()))?
            .with_column("occupancy_pct", each(|_, it| 100.0 * it.traffic.occupancy))
    }

    /// The expected speed of each block shape, as a share of the best. A kernel of one dimension is
    /// drawn against the size; others at the largest size, with a panel for each depth.
    pub fn heat_map(&self) -> Result<Chart> {
        use polars::prelude::{col, lit};
        let Some(largest) = self.open().map(|size| size.n).max() else {
            let why = self.sizes.first().map(|size| self.reason(size, None)).unwrap_or_default();
            return Err(Error::invalid(format!("there is no block to draw: {why}")).at(self.kernel.name()));
        };
        let all = self.candidates()?.derive("speed", lit(1.0) / col("slowdown"))?;
        let title =
            format!("{} on {}: predicted speed against the first choice", self.kernel.name(), self.device);
        let at_largest = all.filter(col("n").eq(lit(largest)))?;
        let shapes =
            at_largest.heat_map("block_x", "block_y", "speed").title(&format!("{title} (n = {largest})"));
        Ok(match self.kernel.dimensions() {
            1 => all.heat_map("block_x", "n", "speed").title(&title),
            _ if at_largest.numbers("block_z")?.iter().all(|it| *it == 1.0) => shapes,
            _ => shapes.facet("block_z"),
        })
    }
}
