//! Public data sets, other tools' files, tuning sweeps, and audits that find the rows of a timing table
//! that cannot be true.

mod audit;
pub mod datasets;
mod deepbench;
mod download;
mod hub;
mod import;
mod klaraptor;
pub(crate) mod registry;
mod simulate;
mod store;
mod sweep;
mod tensile;

pub use audit::{Audit, Fault, Findings};
pub use deepbench::DeepBench;
#[doc(hidden)]
pub use hub::hub_file;
pub use import::{Import, import};
pub use klaraptor::read_klaraptor;
pub(crate) use store::home;
pub use sweep::{Measure, Sweep};
pub use tensile::{TuningFile, TuningGroup};
