//! A GPU as the runner sees it.

use super::{
    device::{Call, Gpu, Loaded},
    nvrtc,
    tiling::Tiling,
    work::Work,
};
use crate::{
    bench::{Bench, Row, rounded},
    plan::Problem,
};
use warpbook::{Error, Result};

/// A warp for each scheduler of each SM, for a tenth of a millisecond or more.
const CANARY_THREADS: u32 = 128;
const CANARY_STEPS: usize = 20_000;
/// The most launches that are run to learn a kernel's pace.
const PACING: f64 = 32.0;

pub struct GpuBench {
    gpu: Gpu,
    driver: String,
    canary: (Loaded, Call),
    loaded: Option<(Problem, Loaded)>,
}

pub fn call(problem: &Problem, configuration: usize) -> Call {
    match *problem {
        Problem::Launch(it) => Call { kernel: it.kernel.name().into(), block: it.block, grid: it.grid },
        Problem::Product(shape) => {
            let tiling = Tiling::numbered(configuration);
            Call { kernel: tiling.name(), block: tiling.block(), grid: tiling.grid(shape) }
        }
    }
}

impl GpuBench {
    pub fn open(number: usize, with_gemm: bool) -> Result<Self> {
        let gpu = Gpu::open(number)?.with_kernels(with_gemm)?;
        let (blocks, driver) = (gpu.sm_count()?, format!("CUDA {} NVRTC {}", gpu.driver, nvrtc::version()?));
        let loaded = gpu.load(Work::arithmetic((blocks * CANARY_THREADS) as usize, CANARY_STEPS))?;
        let call = Call { kernel: "arithmetic".into(), block: [CANARY_THREADS, 1], grid: [blocks, 1] };
        Ok(Self { gpu, driver, canary: (loaded, call), loaded: None })
    }

    fn ready(&mut self, configuration: usize) -> Result<(&Gpu, &mut Loaded, Call)> {
        let (problem, loaded) = self.loaded.as_mut().ok_or_else(|| Error::invalid("no problem is loaded"))?;
        Ok((&self.gpu, loaded, call(problem, configuration)))
    }
}

impl Bench for GpuBench {
    fn identity(&self) -> [String; 2] {
        [self.gpu.name.clone(), self.driver.clone()]
    }

    fn shortest_sample(&self) -> f64 {
        5e-4
    }

    fn canary(&mut self) -> Result<f64> {
        self.gpu.time(&mut self.canary.0, &self.canary.1, 1)
    }

    fn load(&mut self, problem: &Problem) -> Result<()> {
        // The last problem's memory is freed first.
        self.loaded = None;
        let work = match *problem {
            Problem::Product(shape) => Work::product(shape, [1, shape[0]]),
            Problem::Launch(launch) => Work::of(launch.kernel, launch.size),
        };
        self.loaded = Some((*problem, self.gpu.load(work)?));
        Ok(())
    }

    fn verify(&mut self, configuration: usize) -> Result<f64> {
        self.ready(configuration).and_then(|(gpu, loaded, call)| gpu.verify(loaded, &call))
    }

    fn pace(&mut self, configuration: usize, checked: f64) -> Result<f64> {
        // A lone launch's time includes the host's, which may be many times the kernel's.
        match (self.shortest_sample() / checked).round().min(PACING) as u32 {
            0 => Ok(checked),
            launches => self.time(configuration, launches),
        }
    }

    fn time(&mut self, configuration: usize, launches: u32) -> Result<f64> {
        self.ready(configuration).and_then(|(gpu, loaded, call)| gpu.time(loaded, &call, launches))
    }

    fn describe(&self, problem: &Problem, configuration: usize, seconds: f64) -> Row {
        let Call { kernel, block: [block_x, block_y], grid: [grid_x, grid_y] } = call(problem, configuration);
        let resources = self.gpu.resources(&kernel).map(|it| it.to_string());
        let mut row = vec![("kernel", kernel)];
        if let Problem::Product(_) = problem {
            row.extend(Tiling::numbered(configuration).parameters());
        }
        let launch = [block_x, block_y, 1, grid_x, grid_y, 1].map(|it| it.to_string());
        row.extend(["block_x", "block_y", "block_z", "grid_x", "grid_y", "grid_z"].into_iter().zip(launch));
        row.extend(["registers", "shared_bytes"].into_iter().zip(resources));
        row.extend(problem.describe(seconds));
        if let Problem::Launch(_) = problem {
            let host =
                self.loaded.as_ref().and_then(|it| it.1.work.host_seconds).filter(|_| seconds.is_finite());
            let cell = |scale: f64| host.map_or(String::new(), |host| rounded(scale * host).to_string());
            row.extend([("host_time_ms", cell(1e3)), ("speedup", cell(1.0 / seconds))]);
        }
        row
    }
}
