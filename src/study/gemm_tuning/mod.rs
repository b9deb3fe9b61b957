//! The MI grid study (`CurtisFu1002/ml_tuning`): can a model rank Tensile's 128 matrix-instruction
//! configurations, how does the density of its training grid matter, and do grids interfere?
//!
//! Its timings are FP16 products on an MI210 with k = 4096, over three grids of m and n.

mod compare;
mod cpu;
mod facts;
mod protocol;
mod rankers;
mod results;
mod simulate;
mod stalls;

pub use compare::compare;
pub use cpu::{cpu_grids, repeat_noise};
pub use facts::{facts, winner_counts, winner_map};
pub use protocol::{GRIDS, grids, ranking, split};
pub use rankers::compare_rankers;
pub use results::report;
pub use simulate::Simulation;
