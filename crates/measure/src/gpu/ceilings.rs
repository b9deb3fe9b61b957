//! A GPU's arithmetic, and its bandwidth from L2 and from DRAM.

use super::{
    device::{Call, Gpu},
    work::{CHAINS, Work},
};
use crate::{Ceilings, Target};
use cudarc::driver::sys::CUdevice_attribute::*;
use std::time::Instant;
use warpbook::Result;

const THREADS: u32 = 256;
/// A whole number of waves, whether an SM holds 4, 6 or 8 such blocks.
const BLOCKS_PER_SM: u32 = 24;
const STEPS: usize = 1024;
const L2_PASSES: usize = 256;
const LAUNCHES: u32 = 4;

impl Ceilings {
    /// Measures a GPU for about `duration` seconds. Each figure is the best of many samples.
    pub fn gpu(target: &Target, duration: f64) -> Result<Self> {
        let gpu = Gpu::open(target.gpu)?.with_kernels(false)?;
        let (sms, l2) = (gpu.sm_count()?, gpu.attribute(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)? as usize);
        let fastest = |kernel: &str, blocks: u32, work: &dyn Fn(usize) -> Work| {
            let call = Call { kernel: kernel.into(), block: [THREADS, 1], grid: [blocks, 1] };
            let mut loaded = gpu.load(work((blocks * THREADS) as usize))?;
            gpu.verify(&mut loaded, &call).map_err(|it| it.at(kernel))?;
            let (start, mut best) = (Instant::now(), gpu.time(&mut loaded, &call, LAUNCHES)?);
            while start.elapsed().as_secs_f64() < duration / 3.0 {
                best = best.min(gpu.time(&mut loaded, &call, LAUNCHES)?);
            }
            Ok::<_, warpbook::Error>(best)
        };

        let clock_mhz = f64::from(gpu.attribute(CU_DEVICE_ATTRIBUTE_CLOCK_RATE)?) / 1e3;
        let note = format!("Measured with CUDA {}", gpu.driver);
        let mut ceilings = Self::new(gpu.name.clone(), gpu.capability.clone(), note, sms, clock_mhz);
        ceilings.state("memory_gib", gpu.memory_bytes as f64 / f64::from(1 << 30));
        ceilings.state("l2_mib", l2 as f64 / f64::from(1 << 20));

        let blocks = sms * BLOCKS_PER_SM;
        let flops = (2 * CHAINS * STEPS) as f64 * f64::from(blocks * THREADS);
        ceilings
            .arithmetic(flops / fastest("arithmetic", blocks, &|threads| Work::arithmetic(threads, STEPS))?);
        // A split L2 may hold a line twice, so a quarter of it is what surely fits.
        let beyond = (16 * l2).clamp(256 << 20, 1 << 30).min(gpu.memory_bytes / 4);
        let resident = sms * gpu.attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)? / THREADS;
        for (level, bytes, passes) in [("L2", l2 / 4, L2_PASSES), ("DRAM", beyond, 1)] {
            let seconds =
                fastest("read_memory", resident, &|threads| Work::read_memory(threads, bytes, passes))?;
            ceilings.bandwidth(level, (bytes * passes) as f64 / seconds, bytes);
        }
        Ok(ceilings)
    }
}
