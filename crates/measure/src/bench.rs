//! What the runner needs of a device.

use crate::{
    cpu::Cpu,
    gpu::bench::GpuBench,
    plan::{Problem, Suite},
};
use std::time::Instant;
use warpbook::{Error, Result};
use warpbook_simd::Simd;

/// Which of this machine's devices to use. The default is the first GPU, or the CPU's widest vectors.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct Target {
    pub(crate) gpu: usize,
    simd: Option<String>,
}

impl Target {
    /// The GPU with this number, from 0.
    pub fn gpu(self, number: usize) -> Self {
        Self { gpu: number, ..self }
    }

    /// The CPU's `avx512`, `avx2` or `portable` instructions.
    pub fn simd(self, name: &str) -> Self {
        Self { simd: Some(name.into()), ..self }
    }

    pub(crate) fn instructions(&self) -> Result<Simd> {
        let (Some(name), all) = (&self.simd, Simd::available()) else { return Ok(Simd::best()) };
        all.iter().copied().find(|it| it.name().eq_ignore_ascii_case(name)).ok_or_else(|| {
            let names: Vec<_> = all.iter().map(|it| it.name()).collect();
            Error::invalid(format!("this CPU has no instructions called {name:?}"))
                .fix(format!("choose from {}", names.join(", ")))
        })
    }

    pub(crate) fn open(&self, suite: Suite) -> Result<Box<dyn Bench>> {
        Ok(match suite {
            Suite::CpuGemm => Box::new(Cpu::new(self.instructions()?)),
            _ => Box::new(GpuBench::open(self.gpu, suite == Suite::GpuGemm)?),
        })
    }
}

/// Column names and cells.
pub type Row = Vec<(&'static str, String)>;

/// A device with one problem loaded at a time. Times are in seconds.
pub trait Bench {
    /// The device's name and its driver's.
    fn identity(&self) -> [String; 2];
    /// A sample shorter than this would show the timer more than the kernel.
    fn shortest_sample(&self) -> f64;
    /// Times a fixed piece of work. An error means that the device is lost.
    fn canary(&mut self) -> Result<f64>;
    /// Makes the inputs and the reference result.
    fn load(&mut self, problem: &Problem) -> Result<()>;
    /// Runs a configuration once on a spoiled output, and checks what it leaves there.
    fn verify(&mut self, configuration: usize) -> Result<f64>;
    /// Roughly the time of one launch among many, given that of the checked one.
    fn pace(&mut self, _configuration: usize, checked: f64) -> Result<f64> {
        Ok(checked)
    }
    /// The time of one launch, as the mean of some that run back to back.
    fn time(&mut self, configuration: usize, launches: u32) -> Result<f64>;
    /// The columns that say what ran, and those that follow from its time.
    fn describe(&self, problem: &Problem, configuration: usize, seconds: f64) -> Row;
}

pub fn seconds(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64().max(1e-9)
}

/// To five significant digits, which is more than any timing has.
pub fn rounded(value: f64) -> f64 {
    format!("{value:.4e}").parse().unwrap_or(value)
}

/// Scattered bits for each position of each stream.
pub fn scatter(stream: u32, position: usize) -> u32 {
    let bits = (position as u64 ^ u64::from(stream) << 40).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((bits ^ bits >> 31).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 32) as u32
}

/// Whole numbers up to `bound` either side of zero. Their sums are exact in any order, so results
/// need no tolerance; and none is zero, so a term that is left out shows.
pub fn inputs(stream: u32, len: usize, bound: u32) -> impl Iterator<Item = i32> {
    (0..len).map(move |position| {
        let bits = scatter(stream, position);
        (1 + (bits >> 1) % bound) as i32 * if bits & 1 == 0 { 1 } else { -1 }
    })
}

/// The largest inputs whose products, `terms` at a time, add up exactly in single precision.
pub fn exact_bound(terms: usize) -> u32 {
    ((1 << f32::MANTISSA_DIGITS) / terms as u32).isqrt().max(1)
}

pub fn wrong(place: &str, found: impl std::fmt::Display, expected: impl std::fmt::Display) -> Error {
    Error::invalid(format!("wrong result: {place} is {found}, and should be {expected}"))
}
