//! A simulated stand-in for the speedup study's files. It proves nothing about hardware.

use super::datasets::{GPUS, OPERATIONS};
use crate::{Provenance, Result, Table, device::Device};
use warpbook_trees::Mt19937;

const LAUNCH_SECONDS: f64 = 10e-6;
const HOST_SECONDS_PER_ELEMENT: f64 = 3.4e-9;
const MAX_ELEMENTS: f64 = 4_194_304.0;

struct Configuration {
    size: f64,
    threads: u32,
    blocks: f64,
}

/// Drawn as the study describes, and the same on every GPU.
fn configurations(is_matrix: bool) -> Vec<Configuration> {
    let mut random = Mt19937::new(u32::from(is_matrix));
    let (count, low, high) = if is_matrix { (690, 100.0, 2048.0) } else { (1000, 1e3, 1e8_f64) };
    let draw = |_| {
        let size = (low * (high / low).powf(random.uniform())).min(MAX_ELEMENTS).round();
        let threads =
            if random.uniform() < 0.5 { 32 * (1 + random.up_to(31)) } else { 32 + random.up_to(992) };
        let blocks = ((size / f64::from(threads)).ceil() * (1.0 + random.uniform())).round();
        Configuration { size, threads, blocks }
    };
    let mut configurations: Vec<_> = (0..count).map(draw).collect();
    configurations.sort_by(|a, b| a.size.total_cmp(&b.size));
    configurations
}

/// One file: `operation` on the card at position `gpu` of [`GPUS`].
pub fn speedup_file(operation: &str, gpu: usize) -> Result<Table> {
    let device = Device::named(GPUS[gpu].1)?;
    let is_matrix = operation == "multiplication";
    let configurations = configurations(is_matrix);
    let position = OPERATIONS.iter().position(|name| *name == operation).unwrap_or(0);
    let mut random = Mt19937::new((100 + 4 * position + gpu) as u32);

    // The planted faults.
    let later_operation = matches!(operation, "subtraction" | "reduction");
    let label = GPUS[if gpu == 1 && later_operation { 0 } else { gpu }].0;
    let offset = if gpu == 3 && operation == "addition" { 2.2e-3 } else { 0.0 };
    let stall_rate = if gpu == 0 && later_operation { 0.15 } else { 0.0 };
    let host_noise = if gpu == 3 { 1.5 } else { 0.02 };

    let (mut host, mut kernel) = (Vec::new(), Vec::new());
    for &Configuration { size, threads, .. } in &configurations {
        let work = if is_matrix { size.powi(3) } else { size };
        let busy = match operation {
            "multiplication" if threads * threads > device.max_threads_per_block() => 0.0,
            "multiplication" => 2.0 * work / (0.1 * device.peak_fp32_flops()),
            "reduction" => 4.0 * size / device.peak_bandwidth() * f64::from(threads).log2() / 2.0,
            _ => 12.0 * size / (0.8 * device.peak_bandwidth()),
        };
        let stall = if size == MAX_ELEMENTS && random.uniform() < stall_rate { 2e-3 } else { 0.0 };
        kernel.push((LAUNCH_SECONDS + busy) * (1.0 + 0.1 * random.uniform()) + offset + stall);
        host.push((2e-6 + work * HOST_SECONDS_PER_ELEMENT) * (1.0 + host_noise * random.uniform()));
    }

    let each = || configurations.iter();
    let speedup = host.iter().zip(&kernel).map(|(host, kernel)| host / kernel).collect();
    let columns = vec![
        ("Index", (1..=configurations.len()).collect()),
        ("GPU", each().map(|_| label).collect()),
        ("ProblemSize", each().map(|run| run.size as i64).collect()),
        ("ThreadsPerBlock", each().map(|run| run.threads).collect()),
        ("NumBlocks", each().map(|run| run.blocks as i64).collect()),
        ("Alignment", each().map(|run| if run.threads % 32 == 0 { "good" } else { "bad" }).collect()),
        ("Operation", each().map(|_| operation).collect()),
        ("Avg_SingleThreadTime(sec)", host.into()),
        ("Avg_KernelTime(sec)", kernel.into()),
        ("Avg_Speedup", speedup),
    ];
    Table::of(&Provenance::Simulated, columns)
}
