//! From a launch's traffic to its cycles.
//!
//! An SM's loads, stores and fetches from L2 all pass through its L1, so their cycles add, with those of
//! its instructions. With few warps it waits on latency instead, and the whole device may wait on its memory,
//! on handing out blocks, or on atomics that queue for one address.

use super::traffic::{GENERATIONS, SECTOR, Traffic, overflow};
use crate::model::calibrate::Prior;

/// Each fitted cost, in cycles or as a share, with what is believed of it beforehand.
pub const COSTS: [(&str, f64); 26] = [
    ("load_line", 1.0),
    ("load_sector", 0.25),
    ("store_line_of_1", 2.0),
    ("store_line_of_2", 2.0),
    ("store_line_of_4", 2.0),
    ("store_line_of_8", 2.0),
    ("store_sector", 1.0),
    ("operation", 0.5),
    ("fetched_sector", 1.0),
    ("load_latency", 100.0),
    ("sector_latency", 10.0),
    ("store_stall", 1.0),
    ("block_start", 20.0),
    ("block_dispatch", 0.5),
    ("launch", 5000.0),
    ("refetched_share", 0.25),
    ("l2_miss_latency_share", 1.0),
    ("halo_share", 0.5),
    ("queueing_share", 0.3),
    ("warp_start", 5.0),
    ("block_interval", 1.0),
    ("contended_atomic", 3.0),
    ("cached_share", 0.5),
    ("bank_pass", 1.0),
    ("barrier", 30.0),
    ("drift_share", 0.1),
];

pub type Costs = [f64; COSTS.len()];
pub type CostsByGeneration = [Costs; GENERATIONS.len()];

/// The share of a block's time for which its slots idle while its last warps finish.
const DRAIN: f64 = 0.1;

pub fn priors(centre: Option<&Costs>, spread: f64) -> Vec<Prior> {
    let prior = |at: usize| Prior { value: centre.map_or(COSTS[at].1, |costs| costs[at]), spread, most: 1e6 };
    (0..COSTS.len()).map(prior).collect()
}

pub struct Cycles {
    pub total: f64,
    /// What the busiest SM's L1 and instructions need.
    pub throughput: f64,
    pub latency: f64,
    pub dram: f64,
    /// What the whole device does one at a time: handing out blocks, or atomics on one address.
    pub serial: f64,
    /// What one warp's loads and stores need.
    pub memory: f64,
}

/// A maximum with rounded corners.
fn slowest<const N: usize>(parts: [f64; N]) -> f64 {
    parts.into_iter().map(|part| (part * part) * (part * part)).sum::<f64>().sqrt().sqrt()
}

impl Traffic {
    pub fn cycles(&self, costs: &Costs) -> Cycles {
        let [
            line,
            sector,
            one,
            two,
            four,
            eight,
            written,
            operation,
            fetched,
            wait,
            per_sector,
            stall,
            start,
            dispatch,
            launch,
            refetched,
            missed,
            halo,
            queueing,
            per_warp,
            interval,
            atomic,
            cached,
            bank_pass,
            barrier,
            drift,
        ] = *costs;
        let spans = self.store_lines;
        let loads = line * self.load_lines + sector * self.load_sectors + bank_pass * self.bank_passes;
        let stores = one * spans[0]
            + two * spans[1]
            + four * spans[2]
            + eight * spans[3]
            + written * self.store_sectors;
        let fills = (self.fetched + halo * self.halo) * (1.0 + self.spill);
        let block =
            self.busy_warps * (loads + stores + operation * self.operations) + fetched * fills + start;
        // Blocks that share data drift apart by a share of it. Once that outgrows L2, they fetch it again.
        let again =
            refetched * overflow(drift * self.dram_bytes, self.l2_bytes) * self.blocks * fills * SECTOR;
        // Data that fit in L2 may be there already, and then come faster.
        let first = self.dram_bytes * (self.l2_miss + cached * (1.0 - self.l2_miss));
        let dram = (first + again) / self.bytes_per_cycle;
        let serial = (interval * self.blocks).max(atomic * self.contended);

        let barriers = self.barriers * (barrier + 2.0 * self.warps);
        let waits = wait * (1.0 + missed * self.l2_miss) * (self.loads + 1.0);
        let alone =
            waits + per_sector * self.load_sectors + stall * stores + per_warp * self.warps + barriers;
        // A warp also waits behind the others on its SM, well before they saturate it.
        let wave = alone + queueing * self.resident * block;
        let waves = self.queued / self.resident;
        let (throughput, latency) = (self.queued * block, waves * wave + (waves - 1.0) * DRAIN * block);
        let total = slowest([throughput, latency, dram, serial]) + dispatch * self.blocks + launch;
        Cycles { total, throughput, latency, dram, serial, memory: loads + stores }
    }
}
