//! The CUDA back end. NVIDIA's driver and its compiler, NVRTC, are loaded at run time; without them,
//! each function gives an error of kind [`Unavailable`](warpbook::ErrorKind::Unavailable).

pub(crate) mod bench;
mod ceilings;
mod device;
pub(crate) mod kernels;
mod nvrtc;
mod tiling;
mod work;

pub use nvrtc::compile;

use crate::{
    Target,
    bench::Bench,
    plan::{CONFIGURATIONS, Problem},
};
use bench::GpuBench;
use cudarc::driver::sys::CUdevice_attribute::*;
use device::Gpu;
use kernels::{Kernel, Launch};
use tiling::Tiling;
use warpbook::{Result, Table, display::Progress};

/// What the driver says of a GPU, as `property` and `value`.
pub fn query(target: &Target) -> Result<Table> {
    let gpu = Gpu::open(target.gpu)?;
    let mut rows = vec![
        ("device", gpu.name.clone()),
        ("compute_capability", gpu.capability.clone()),
        ("cuda_driver", gpu.driver.clone()),
        ("nvrtc", nvrtc::version().unwrap_or_else(|_| "not found".into())),
        ("memory_bytes", gpu.memory_bytes.to_string()),
    ];
    for (property, attribute) in [
        ("sm_count", CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
        ("clock_khz", CU_DEVICE_ATTRIBUTE_CLOCK_RATE),
        ("memory_clock_khz", CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE),
        ("memory_bus_bits", CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH),
        ("l2_bytes", CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE),
        ("warp_size", CU_DEVICE_ATTRIBUTE_WARP_SIZE),
        ("max_threads_per_block", CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
        ("max_threads_per_sm", CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR),
        ("max_blocks_per_sm", CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR),
        ("registers_per_sm", CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR),
        ("shared_bytes_per_sm", CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR),
    ] {
        rows.push((property, gpu.attribute(attribute)?.to_string()));
    }
    let (properties, values): (Vec<_>, Vec<_>) = rows.into_iter().unzip();
    Table::default().with_column("property", properties)?.with_column("value", values)
}

/// Sizes that leave every block and tile overhanging, in blocks of awkward sizes and with blocks to spare.
fn awkward(kernel: Kernel) -> Vec<Problem> {
    let blocks = kernel.usual_blocks().iter().copied().chain([[1, 1], [33, 1], [1000, 1], [7, 5], [32, 3]]);
    let sizes = if kernel.is_square() { [1, 2, 37] } else { [1, 33, 2051] };
    // A minimum shows the loss of only one element, the last, so that visits each thread of a block that halves unevenly.
    let each_thread = (1..=14).filter(|_| kernel == Kernel::Reduction).map(|size| (size, Some([14, 1])));
    let pairs = blocks.flat_map(|block| sizes.map(|size| (size, Some(block)))).chain(each_thread);
    let least = pairs.filter_map(|(size, block)| Launch::new(kernel, size, block, [None; 2]).ok());
    least
        .flat_map(|it| [it, Launch { grid: [it.grid[0] + 1, it.grid[1]], ..it }])
        .map(Problem::Launch)
        .collect()
}

/// Checks every kernel's results on a GPU. Returns each `kernel`, its number of `launches`, and its
/// `status`, which is `ok` or the first failure.
pub fn check(target: &Target) -> Result<Table> {
    let mut bench = GpuBench::open(target.gpu, true)?;
    let products = (0..CONFIGURATIONS).map(|configuration| {
        let [m, n] = Tiling::numbered(configuration).tile().map(|edge| edge as usize);
        (configuration, [[1, 1, 1], [m + 3, n + 5, 19]].map(Problem::Product).to_vec())
    });
    let all = Vec::from_iter(Kernel::all().map(|kernel| (0, awkward(kernel))).chain(products));
    let progress = Progress::new("Checking kernels", all.len());
    let (mut names, mut launches, mut statuses) = (Vec::new(), Vec::new(), Vec::new());
    for (configuration, problems) in all {
        let name = bench::call(&problems[0], configuration).kernel;
        let result = problems.iter().try_for_each(|problem| {
            let device::Call { block: [x, y], .. } = bench::call(problem, configuration);
            let sizes = problem.describe(1.0).into_iter().take_while(|it| it.0 != "flops");
            let place = sizes.fold(String::new(), |place, (name, size)| format!("{place}{name} {size}, "));
            let result = bench.load(problem).and_then(|()| bench.verify(configuration));
            result.map(drop).map_err(|error| error.at(format!("{place}block {x} by {y}")))
        });
        if let Err(error) = &result {
            // After a fault, every later kernel would fail through no fault of its own.
            bench.canary().map_err(|_| error.clone().at(&name))?;
        }
        statuses.push(result.map_or_else(|error| format!("failed: {error}"), |()| "ok".into()));
        launches.push(problems.len());
        names.push(name);
        progress.advance(1);
    }
    Table::default()
        .with_column("kernel", names)?
        .with_column("launches", launches)?
        .with_column("status", statuses)
}
