//! The roofline: no kernel is faster than its arithmetic or any level of its memory allows.

use crate::{
    Error, Provenance, Result, Table,
    device::{Device, Precision, rate_name},
    display::{Content, showable, text::compact},
    plot::Chart,
    stats,
    table::cells::{amount, positive},
};

/// A level of the memory hierarchy.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Memory {
    /// Device memory.
    Dram,
    /// AMD's Infinity Cache.
    L3,
    /// The L2 cache.
    L2,
    /// Shared memory, and the L1 cache that shares its data path.
    L1,
}

impl Memory {
    const ALL: [Self; 4] = [Self::Dram, Self::L3, Self::L2, Self::L1];

    fn name(self) -> &'static str {
        ["DRAM", "L3", "L2", "L1"][self as usize]
    }

    fn columns(self) -> &'static [&'static str] {
        [&["bytes", "dram_bytes", "theoretical_bytes"][..], &["l3_bytes"], &["l2_bytes"], &["l1_bytes"]]
            [self as usize]
    }

    fn figure(self) -> &'static str {
        ["bandwidth_gb_per_s", "l3_gb_per_s", "l2_gb_per_s", "shared_bytes_per_clock"][self as usize]
    }

    fn bandwidth(self, device: &Device) -> Option<f64> {
        Some(device.get(self.figure())? * if self == Self::L1 { device.cycles_per_second() } else { 1e9 })
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Limit {
    Arithmetic(Precision),
    Bandwidth(Memory),
}

#[derive(Clone, Copy)]
struct Ceiling {
    limit: Limit,
    /// Operations or bytes per second.
    rate: f64,
    is_measured: bool,
}

impl Ceiling {
    fn name(&self) -> String {
        match self.limit {
            Limit::Arithmetic(precision) => precision.to_string().to_uppercase(),
            Limit::Bandwidth(level) => level.name().into(),
        }
    }

    fn origin(&self) -> &'static str {
        if self.is_measured { "measured" } else { "catalogue" }
    }

    fn label(&self) -> String {
        let unit = if matches!(self.limit, Limit::Arithmetic(_)) { "TFLOP/s" } else { "TB/s" };
        let origin = if self.is_measured { " measured" } else { "" };
        format!("{}{origin}, {} {unit}", self.name(), compact(self.rate / 1e12, 3))
    }
}

/// A device's ceilings, and kernels placed under them.
///
/// A table of kernels has `time_ms`, `flops` and `bytes` (to and from DRAM), and may have `kernel`,
/// `dtype`, `l3_bytes`, `l2_bytes` and `l1_bytes`.
///
/// ```
/// use warpbook::prelude::*;
///
/// let roofline = Roofline::of(&Device::named("v100 pcie")?);
/// let copy = Table::from_csv("kernel,flops,bytes,time_ms\nsaxpy,2e8,1.2e9,2.0")?;
/// let placed = roofline.place(&copy)?;
/// assert_eq!(placed.strings("bound")?, ["DRAM"]);
/// assert_eq!(placed.numbers("roof_pct")?[0].round(), 67.0);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Roofline {
    device: Device,
    precisions: Vec<Precision>,
    measured: Vec<Ceiling>,
}

/// One row of a table of kernels.
struct Kernel {
    name: String,
    precision: Precision,
    flops: f64,
    seconds: f64,
    /// DRAM first.
    traffic: Vec<(Memory, f64)>,
    /// The ceiling that would take longest, and how long.
    bound: (Ceiling, f64),
}

impl Roofline {
    /// The device's ceilings for FP32 and for every level of memory whose bandwidth it has.
    pub fn of(device: &Device) -> Self {
        Self { device: device.clone(), precisions: vec![Precision::Fp32], measured: Vec::new() }
    }

    /// The precisions to draw. The first is that of kernels with no `dtype`.
    pub fn precisions(&self, precisions: &[Precision]) -> Result<Self> {
        if precisions.is_empty() {
            return Err(Error::invalid("a roofline needs at least one precision"));
        }
        precisions.iter().try_for_each(|&precision| self.ceiling(Limit::Arithmetic(precision)).map(drop))?;
        Ok(Self { precisions: stats::levels(precisions.to_vec()).0, ..self.clone() })
    }

    /// Adds a measured arithmetic ceiling, against which kernels are then judged.
    pub fn measured_peak(&self, precision: Precision, flop_per_s: f64) -> Result<Self> {
        self.measured(Limit::Arithmetic(precision), flop_per_s)
    }

    /// Adds a measured bandwidth ceiling, against which kernels are then judged.
    pub fn measured_bandwidth(&self, level: Memory, bytes_per_s: f64) -> Result<Self> {
        self.measured(Limit::Bandwidth(level), bytes_per_s)
    }

    fn measured(&self, limit: Limit, rate: f64) -> Result<Self> {
        if !(1e6..1e20).contains(&rate) {
            return Err(Error::invalid(format!("a ceiling of {rate} a second is out of range"))
                .fix("give it in FLOP/s or bytes a second, such as 8e11"));
        }
        let others = self.measured.iter().copied().filter(|other| other.limit != limit);
        Ok(Self {
            measured: others.chain([Ceiling { limit, rate, is_measured: true }]).collect(),
            ..self.clone()
        })
    }

    fn of_device(&self, limit: Limit) -> Result<Ceiling> {
        let device = &self.device;
        let (rate, figure) = match limit {
            Limit::Arithmetic(precision) => {
                (device.peak_flops(precision)?, rate_name(precision, device.rate(precision)?.1))
            }
            Limit::Bandwidth(level) => {
                let unknown = || {
                    Error::invalid(format!(
                        "the {} bandwidth of {} is not known",
                        level.name(),
                        device.name()
                    ))
                    .fix("supply it, or drop that column")
                };
                (level.bandwidth(device).ok_or_else(unknown)?, level.figure().into())
            }
        };
        Ok(Ceiling { limit, rate, is_measured: device.is_measured(&figure) })
    }

    /// The ceiling that was added, or else the device's.
    fn ceiling(&self, limit: Limit) -> Result<Ceiling> {
        self.measured.iter().find(|it| it.limit == limit).map_or_else(|| self.of_device(limit), |it| Ok(*it))
    }

    fn all(&self, precisions: &[Precision]) -> Vec<Ceiling> {
        let limits =
            precisions.iter().copied().map(Limit::Arithmetic).chain(Memory::ALL.map(Limit::Bandwidth));
        limits.filter_map(|limit| self.of_device(limit).ok()).chain(self.measured.iter().copied()).collect()
    }

    /// The intensity, in FLOP per byte, above which `precision` limits a kernel before `level` does.
    pub fn ridge(&self, precision: Precision, level: Memory) -> Result<f64> {
        Ok(self.ceiling(Limit::Arithmetic(precision))?.rate / self.ceiling(Limit::Bandwidth(level))?.rate)
    }

    /// One row for each pair of an arithmetic and a memory ceiling, with their ridge point.
    pub fn ridges(&self) -> Result<Table> {
        let (flat, sloped): (Vec<_>, Vec<_>) =
            self.all(&self.precisions).into_iter().partition(|it| matches!(it.limit, Limit::Arithmetic(_)));
        let pairs = || flat.iter().flat_map(|flat| sloped.iter().map(move |sloped| (flat, sloped)));
        let columns = vec![
            ("precision", pairs().map(|(flat, _)| flat.name()).collect()),
            ("tflop_per_s", pairs().map(|(flat, _)| flat.rate / 1e12).collect()),
            ("peak_origin", pairs().map(|(flat, _)| flat.origin()).collect()),
            ("memory", pairs().map(|(_, sloped)| sloped.name()).collect()),
            ("gb_per_s", pairs().map(|(_, sloped)| sloped.rate / 1e9).collect()),
            ("bandwidth_origin", pairs().map(|(_, sloped)| sloped.origin()).collect()),
            ("ridge_flop_per_byte", pairs().map(|(flat, sloped)| flat.rate / sloped.rate).collect()),
        ];
        Table::of(&Provenance::Unstated, columns)
    }

    fn kernels(&self, table: &Table) -> Result<Vec<Kernel>> {
        let times = table.required(&["time_ms", "median_ms", "mean_ms"], positive)?;
        let flops = table.required(&["flops", "flop"], amount)?;
        let dram = table.required(Memory::Dram.columns(), amount)?;
        let caches =
            Memory::ALL[1..].iter().map(|&level| Ok((level, table.optional(level.columns(), amount)?)));
        let caches = caches.collect::<Result<Vec<_>>>()?;
        let precisions = table.optional(&["dtype", "precision"], str::parse::<Precision>)?;
        let names = table.optional(&["kernel", "name"], |name| Ok(name.to_owned()))?;
        let one = |row: usize| {
            let precision = precisions[row].unwrap_or(self.precisions[0]);
            let cached = caches.iter().filter_map(|(level, bytes)| Some((*level, bytes[row]?)));
            let traffic: Vec<_> = [(Memory::Dram, dram[row])].into_iter().chain(cached).collect();
            let arithmetic = self.ceiling(Limit::Arithmetic(precision))?;
            let mut bound = (arithmetic, flops[row] / arithmetic.rate);
            for &(level, bytes) in &traffic {
                let ceiling = self.ceiling(Limit::Bandwidth(level))?;
                if bytes / ceiling.rate > bound.1 {
                    bound = (ceiling, bytes / ceiling.rate);
                }
            }
            let name = names[row].clone().unwrap_or_default();
            Ok(Kernel { name, precision, flops: flops[row], seconds: times[row] / 1e3, traffic, bound })
        };
        (0..table.len()).map(|row| one(row).map_err(|error| table.blame_row(row, error))).collect()
    }

    /// Adds each kernel's `flop_per_byte` of DRAM traffic, its `tflop_per_s`, the ceiling that is its
    /// `bound` with that ceiling's `origin`, the time there (`roof_ms`), and the share of the roof
    /// that it reaches (`roof_pct`).
    pub fn place(&self, kernels: &Table) -> Result<Table> {
        let placed = self.kernels(kernels)?;
        let numbers = |value: fn(&Kernel) -> f64| placed.iter().map(value).collect::<Vec<_>>();
        kernels
            .with_column("flop_per_byte", numbers(|it| it.flops / it.traffic[0].1))?
            .with_column("tflop_per_s", numbers(|it| it.flops / it.seconds / 1e12))?
            .with_column("bound", placed.iter().map(|it| it.bound.0.name()).collect::<Vec<_>>())?
            .with_column("origin", placed.iter().map(|it| it.bound.0.origin()).collect::<Vec<_>>())?
            .with_column("roof_ms", numbers(|it| it.bound.1 * 1e3))?
            .with_column("roof_pct", numbers(|it| 100.0 * it.bound.1 / it.seconds))
    }

    /// The ceilings alone.
    pub fn ceilings(&self) -> Result<Chart> {
        self.draw(&[], &Provenance::Unstated)
    }

    /// The ceilings, with a dot for each kernel at each level whose traffic is given. A dot is
    /// labelled with its share of that level's roof, and joined to it.
    pub fn chart(&self, kernels: &Table) -> Result<Chart> {
        let placed = self.kernels(kernels)?;
        self.draw(&placed, kernels.provenance())
    }

    fn draw(&self, kernels: &[Kernel], provenance: &Provenance) -> Result<Chart> {
        let (mut x, mut y, mut roofs, mut labels) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for kernel in kernels {
            for &(level, bytes) in &kernel.traffic {
                let (intensity, rate) = (kernel.flops / bytes, kernel.flops / kernel.seconds);
                let peak = self.ceiling(Limit::Arithmetic(kernel.precision))?.rate;
                let roof = peak.min(intensity * self.ceiling(Limit::Bandwidth(level))?.rate);
                let level =
                    if level == Memory::Dram { String::new() } else { format!(" ({})", level.name()) };
                let share = compact(100.0 * rate / roof, if rate < roof { 2 } else { 3 });
                labels.push(format!("{}{level} {share}%", kernel.name).trim().to_owned());
                x.push(intensity);
                y.push(rate);
                roofs.push(roof);
            }
        }

        let precisions = self.precisions.iter().copied().chain(kernels.iter().map(|it| it.precision));
        let ceilings = self.all(&stats::levels(precisions.collect()).0);
        let fastest = |arithmetic: bool| {
            let rates = ceilings.iter().filter(|it| matches!(it.limit, Limit::Arithmetic(_)) == arithmetic);
            rates.map(|it| it.rate).fold(0.0, f64::max)
        };
        let (peak, bandwidth) = (fastest(true), fastest(false));
        let drawn = || x.iter().copied().filter(|x| x.is_finite() && *x > 0.0);
        let first_ridge = ceilings
            .iter()
            .filter(|it| matches!(it.limit, Limit::Arithmetic(_)))
            .map(|it| it.rate / bandwidth);
        let left = drawn().chain(first_ridge).fold(0.2, f64::min) / 2.0;
        let right =
            drawn().fold(4.0 * peak / self.ceiling(Limit::Bandwidth(Memory::Dram))?.rate, f64::max) * 2.0;
        let mut lines = Vec::new();
        for ceiling in &ceilings {
            let is_flat = matches!(ceiling.limit, Limit::Arithmetic(_));
            let (from, to) =
                if is_flat { (ceiling.rate / bandwidth, right) } else { (left, peak / ceiling.rate) };
            // Enough points that the line is drawn without dots, and labels can avoid it.
            let points = (0..=60).map(|step| from * (to / from).powf(f64::from(step) / 60.0));
            lines.extend(
                points.map(|x| (ceiling.label(), x, if is_flat { ceiling.rate } else { x * ceiling.rate })),
            );
        }
        let lines = vec![
            ("Ceiling", lines.iter().map(|line| line.0.as_str()).collect()),
            ("x", lines.iter().map(|line| line.1).collect()),
            ("y", lines.iter().map(|line| line.2).collect()),
        ];
        let dots = vec![("x", x.into()), ("y", y.into()), ("roof", roofs.into()), ("label", labels.into())];
        let chart = Table::of(&Provenance::Unstated, lines)?.line("x", "y").color("Ceiling").log_x().log_y();
        Ok(chart
            .annotate(&Table::of(provenance, dots)?, "x", "y", "label")
            .stems("roof")
            .x_label("Arithmetic intensity (FLOP per byte)")
            .y_label("Rate")
            .y_unit("FLOP/s")
            .size(760, 480)
            .title(&format!("Roofline of {}", self.device.name())))
    }

    fn content(&self) -> Result<Content> {
        self.ceilings()?.content()
    }
}

showable!(Roofline);
