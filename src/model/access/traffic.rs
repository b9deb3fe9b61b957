//! The memory transactions and occupancy of one launch. Nothing here is fitted.

use super::{Access, Facts, Formula};
use crate::{
    Result,
    device::{Architecture, Device},
    model::Launch,
};

pub const SECTOR: f64 = 32.0;
const LINE: f64 = 128.0;
const BANKS: usize = 32;
/// Up to Kepler; Maxwell and Pascal; Volta to Ada, and AMD's; Hopper and later.
pub const GENERATIONS: [&str; 4] = ["fermi", "pascal", "volta", "hopper"];

/// What the model needs of a device.
pub struct Machine {
    limits: Architecture,
    sms: f64,
    l1_bytes: f64,
    l2_bytes: f64,
    bytes_per_cycle: f64,
    generation: usize,
    pub largest_grid: [u64; 3],
}

/// The work of one launch. Counts are for one warp unless they say otherwise.
#[derive(Debug, Clone, Default)]
pub struct Traffic {
    pub loads: f64,
    pub load_lines: f64,
    pub load_sectors: f64,
    pub stores: f64,
    /// The lines written by stores that span one line, two or three, four to seven, and more.
    pub store_lines: [f64; 4],
    pub store_sectors: f64,
    /// The loads and stores in which neighbours along x are apart, and those in which they share an address.
    pub strided: f64,
    pub broadcast: f64,
    /// Passes over the banks of shared memory.
    pub bank_passes: f64,
    pub operations: f64,
    pub barriers: f64,
    /// The atomic requests that the whole grid makes of one cache line.
    pub contended: f64,
    /// The sectors that a block brings into L1.
    pub fetched: f64,
    /// The sectors just beyond its edges that it also needs, as in a stencil.
    pub halo: f64,
    /// The share of reused lines that L1 cannot keep, and of the grid's data that L2 cannot.
    pub spill: f64,
    pub l2_miss: f64,
    pub l2_bytes: f64,
    /// The bytes that the whole grid moves to and from device memory if L2 keeps what is reused, and their rate.
    pub dram_bytes: f64,
    pub bytes_per_cycle: f64,
    pub blocks: f64,
    /// The blocks that the busiest SM gets, and how many of them it holds at once.
    pub queued: f64,
    pub resident: f64,
    pub warps: f64,
    /// A block's warps, less those beyond the problem's edge.
    pub busy_warps: f64,
    /// The threads of a warp that lie along x.
    pub warp_width: f64,
    pub occupancy: f64,
    pub sms: f64,
    pub generation: usize,
    pub dimensions: usize,
}

/// The pieces of `granule` bytes that a box of threads touches. `strides` are in bytes.
fn touched(strides: [f64; 3], sides: [f64; 3], bytes: f64, granule: f64) -> f64 {
    let mut axes = [0, 1, 2].map(|axis| (strides[axis], sides[axis]));
    axes.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (mut run, mut runs) = (bytes, 1.0);
    for (stride, side) in axes {
        if stride <= run.max(granule) {
            run += (side - 1.0) * stride;
        } else {
            runs *= side;
        }
    }
    runs * (run / granule).ceil()
}

/// The share of `bytes` that a cache misses. It rises smoothly, since sets fill unevenly.
pub fn overflow(bytes: f64, capacity: f64) -> f64 {
    1.0 / (1.0 + (capacity / bytes).powi(2))
}

/// The most words that the threads of a warp want from one bank.
fn bank_passes(strides: [f64; 3], warp: [f64; 3], bytes: f64) -> f64 {
    if strides.iter().any(|stride| stride.is_infinite()) {
        // What 32 threads at random addresses come to.
        return 3.5;
    }
    let [width, height, depth] = warp.map(|side| side as usize);
    let word = |lane: usize| {
        let place = [lane % width, lane / width % height, lane / width / height];
        (place.iter().zip(strides).map(|(&at, stride)| at as f64 * stride).sum::<f64>() / 4.0) as usize
    };
    let mut words: Vec<_> = (0..(width * height * depth).min(BANKS)).map(word).collect();
    words.sort_unstable();
    words.dedup();
    let mut banks = [0_u32; BANKS];
    words.iter().for_each(|word| banks[word % BANKS] += 1);
    f64::from(banks.into_iter().max().unwrap_or(1)).max(words.len() as f64 * bytes / LINE)
}

impl Machine {
    pub fn new(device: &Device) -> Result<Self> {
        let is_fermi = device.architecture_name().starts_with("2.");
        let limits = if is_fermi { fermi()? } else { device.architecture()? };
        Ok(Self {
            sms: device.sm_count().into(),
            l1_bytes: 1024.0 * device.get("l1_kib").unwrap_or(64.0),
            l2_bytes: device.l2_bytes() as f64,
            bytes_per_cycle: device.peak_bandwidth() / device.clock_hz(),
            generation: match limits.major() {
                _ if is_fermi => 0,
                5 | 6 => 1,
                9.. => 3,
                _ => 2,
            },
            largest_grid: [if is_fermi { 65_535 } else { (1 << 31) - 1 }, 65_535, 65_535],
            limits,
        })
    }

    pub fn warp_size(&self) -> u32 {
        self.limits.warp_size
    }

    /// The blocks that an SM holds, or why the device refuses the launch.
    pub fn admit(&self, kernel: &Facts, n: f64, block: [u32; 3]) -> Result<u32, String> {
        if block[2] > 64 && !self.limits.is_amd() {
            return Err("a block is at most 64 threads deep".into());
        }
        let grid = kernel.grid(n, block, self.largest_grid).unwrap_or([1; 3]);
        for (axis, name) in ["x", "y", "z"].into_iter().enumerate() {
            let wraps = self.limits.is_amd() && grid[axis].saturating_mul(block[axis].into()) >= 1 << 32;
            if wraps || grid[axis] > self.largest_grid[axis] {
                return Err(format!("{} blocks along {name} are more than a grid holds", grid[axis]));
            }
        }
        let launch = Launch::threads(block.into_iter().fold(1, u32::saturating_mul))
            .registers(kernel.registers.unwrap_or(0))
            .static_shared_bytes(kernel.static_shared.at(n, block) as u32)
            .shared_bytes(kernel.dynamic_bytes(n, block).unwrap_or(0));
        let occupancy = self.limits.occupancy(launch).map_err(|error| error.to_string())?;
        occupancy.why_not().map_or(Ok(occupancy.blocks_per_sm()), Err)
    }

    /// The work of a launch, or why the device refuses it.
    pub fn traffic(&self, kernel: &Facts, n: f64, block: [u32; 3]) -> Result<Traffic, String> {
        let block = kernel.as_seen(block);
        let room = f64::from(self.admit(kernel, n, block)?);
        let grid = kernel.grid(n, block, self.largest_grid).unwrap_or([1; 3]).map(|count| count as f64);
        let (sides, lanes) = (block.map(f64::from), f64::from(self.warp_size()));
        let all = [0, 1, 2].map(|axis| match kernel.axes[axis].threads() {
            Some(extent) => extent.at(n, block).max(1.0),
            None => grid[axis] * sides[axis],
        });
        let busy = [0, 1, 2].map(|axis| sides[axis].min(all[axis]));
        let width = sides[0].min(lanes);
        let height = sides[1].min((lanes / width).ceil());
        let warp = [width, height, sides[2].min((lanes / width / height).ceil())];

        let (blocks, warps) = (grid.iter().product::<f64>(), (sides.iter().product::<f64>() / lanes).ceil());
        let queued = (blocks / self.sms).ceil();
        let mut traffic = Traffic {
            operations: kernel.operations.at(n, block).max(0.0),
            barriers: kernel.barriers.at(n, block).max(0.0),
            blocks,
            queued,
            resident: room.min(queued),
            warps,
            busy_warps: (busy.iter().product::<f64>() / lanes).ceil(),
            warp_width: width * 32.0 / lanes,
            occupancy: room * warps * lanes / f64::from(self.limits.max_threads_per_sm),
            l2_bytes: self.l2_bytes,
            bytes_per_cycle: self.bytes_per_cycle,
            sms: self.sms,
            generation: self.generation,
            dimensions: kernel.dimensions(),
            ..Traffic::default()
        };
        let reused: f64 =
            kernel.accesses.iter().map(|access| traffic.add(access, n, block, [warp, busy, all])).sum();
        traffic.spill = overflow(traffic.resident * reused, self.l1_bytes);
        traffic.l2_miss = overflow(traffic.dram_bytes, self.l2_bytes);
        Ok(traffic)
    }
}

impl Traffic {
    /// Counts one access by a warp, a block and the grid. Returns the bytes of L1 that a block needs to
    /// keep from one turn of the loop to the next.
    fn add(&mut self, access: &Access, n: f64, block: [u32; 3], [warp, busy, all]: [[f64; 3]; 3]) -> f64 {
        let bytes = f64::from(access.bytes);
        // An irregular stride is charged as the worst: a sector for each thread.
        let apart =
            |it: &Option<Formula>| it.as_ref().map_or(f64::INFINITY, |it| it.at(n, block).abs() * bytes);
        let strides = access.strides.each_ref().map(apart);
        let (loads, stores) = (access.loads.at(n, block).max(0.0), access.stores.at(n, block).max(0.0));
        if access.is_shared {
            self.bank_passes += (loads + stores) * bank_passes(strides, warp, bytes);
            return 0.0;
        }
        let (lines, sectors) = (touched(strides, warp, bytes, LINE), touched(strides, warp, bytes, SECTOR));
        self.loads += loads;
        self.load_lines += loads * lines;
        self.load_sectors += loads * sectors;
        self.stores += stores;
        self.store_lines[(lines.log2() as usize).min(3)] += stores * lines;
        self.store_sectors += stores * sectors;
        self.strided += (loads + stores) * f64::from(strides[0] > bytes);
        self.broadcast += (loads + stores) * f64::from(strides[0] == 0.0);
        if access.is_atomic {
            // With barriers, a regular one is taken to be each block handing over its result, once.
            let requests = if self.barriers > 0.0 && strides.iter().all(|it| it.is_finite()) {
                self.blocks
            } else {
                self.blocks * self.busy_warps * stores * lines / touched(strides, all, bytes, LINE)
            };
            self.contended = self.contended.max(requests);
        }

        let fresh = if access.depth > 0 { (apart(&access.step) / SECTOR).min(1.0) } else { 1.0 };
        let own = touched(strides, busy, bytes, SECTOR);
        if access.is_neighbour {
            // It is taken to lie one thread further along each axis that the block extends in.
            let wider = [0, 1, 2].map(|axis| busy[axis] + f64::from(all[axis] > 1.0));
            self.halo += loads * fresh * (touched(strides, wider, bytes, SECTOR) - own).max(0.0);
            return 0.0;
        }
        self.fetched += loads * fresh * own;
        let turns = loads.max(stores);
        let visits = (turns.min(n) * fresh).max(turns.min(1.0));
        self.dram_bytes += SECTOR * visits * touched(strides, all, bytes, SECTOR);
        if fresh < 1.0 && loads > 1.0 { LINE * touched(strides, busy, bytes, LINE) } else { 0.0 }
    }

    pub fn lines_per_store(&self) -> f64 {
        self.store_lines.iter().sum::<f64>() / self.stores.max(1e-9)
    }

    /// `count` over a warp's loads and stores of global memory.
    pub fn per_request(&self, count: f64) -> f64 {
        count / (self.loads + self.stores).max(1e-9)
    }

    /// The sectors in a warp's average load or store of global memory.
    pub fn sectors_per_request(&self) -> f64 {
        self.per_request(self.load_sectors + self.store_sectors)
    }
}

/// Compute capability 2.0. The study timed a Tesla C2075, which
/// is older than the occupancy calculator's tables.
fn fermi() -> Result<Architecture> {
    let mut limits = Architecture::named("5.0")?;
    (limits.max_threads_per_sm, limits.max_blocks_per_sm, limits.smem_per_sm) = (1536, 8, 49_152);
    (limits.regs_per_sm, limits.regs_per_block, limits.max_regs_per_thread) = (32_768, 32_768, 63);
    Ok(limits)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sectors_agree_with_listing_every_address() {
        for [x, y] in [[0, 0], [4, 0], [4, 4096], [4096, 4], [8, 1024], [0, 4], [64, 4096], [4, 4]] {
            for width in [1, 2, 8, 16, 32] {
                let listed: std::collections::BTreeSet<_> =
                    (0..32).map(|lane| (lane % width * x + lane / width * y) / 32).collect();
                let sides = [width.into(), (32 / width).into(), 1.0];
                let ours = touched([x.into(), y.into(), 0.0], sides, 4.0, SECTOR);
                assert_eq!(ours, listed.len() as f64, "strides {x} and {y}, width {width}");
            }
        }
    }

    #[test]
    fn a_neighbour_fetches_only_the_edge_of_a_block() -> Result<()> {
        let mut stencil = crate::study::block_size::kernel("fdtd_step2_kernel")?.0;
        stencil.accesses.retain(|access| access.array == "hz");
        let machine = Machine::new(&Device::named("t4")?)?;
        for (x, y) in [(32, 8), (256, 1), (8, 32)] {
            let sectors = |reach: u32| {
                let threads = (0..x + reach).flat_map(|i| (0..y + reach).map(move |j| (j * 1024 + i) / 8));
                threads.collect::<std::collections::BTreeSet<_>>().len() as f64
            };
            let traffic = machine.traffic(&stencil, 1024.0, [x, y, 1]).unwrap();
            assert_eq!([traffic.fetched, traffic.halo], [sectors(0), sectors(1) - sectors(0)], "{x}x{y}");
        }
        Ok(())
    }

    #[test]
    fn a_column_of_a_tile_conflicts_unless_it_is_padded() {
        let passes = |stride: f64| bank_passes([4.0 * stride, 0.0, 0.0], [32.0, 1.0, 1.0], 4.0);
        assert_eq!([0.0, 1.0, 2.0, 32.0, 33.0].map(passes), [1.0, 1.0, 2.0, 32.0, 1.0]);
    }
}
