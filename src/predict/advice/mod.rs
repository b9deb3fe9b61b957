//! Choosing a kernel's block and grid.

mod candidates;
mod choose;
mod explain;
mod fit;
mod inputs;
mod score;
mod store;

pub(crate) use candidates::customary;
pub use choose::Advice;
pub(crate) use fit::{Timings, tidy};
pub use inputs::derive_inputs;

use crate::{
    Error, Provenance, Result, Table,
    device::Device,
    model::{
        Kernel,
        access::{
            time::{COSTS, CostsByGeneration},
            traffic::GENERATIONS,
        },
    },
};
use std::sync::Arc;
use warpbook_trees::Booster;

const DEFAULT_SIZES: [u64; 6] = [128, 256, 512, 1024, 2048, 4096];
const MAX_SIZES: usize = 64;
const MAX_SIZE: u64 = 1 << 40;

/// Chooses blocks, from a model of memory transactions and occupancy with a learned correction.
///
/// ```
/// use warpbook::prelude::*;
///
/// let syrk = study::block_size::kernel("syrk_kernel")?;
/// let advice = Advisor::shipped().advise(&syrk, &Device::named("rtx 4070")?)?;
/// // It walks one matrix down a column, so a row of 32 threads would touch 32 lines.
/// assert!(advice.block().is_some_and(|[x, _, _]| x < 32));
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Advisor {
    costs: Box<CostsByGeneration>,
    correction: Option<Arc<Booster>>,
    provenance: Provenance,
    sizes: Vec<u64>,
    top: usize,
}

impl Advisor {
    fn new(costs: CostsByGeneration, correction: Option<Booster>, provenance: Provenance) -> Self {
        Self {
            costs: costs.into(),
            correction: correction.map(Arc::new),
            provenance,
            sizes: DEFAULT_SIZES.into(),
            top: 3,
        }
    }

    /// The problem sizes to advise on. Default 128 to 4096, doubling.
    pub fn sizes(self, sizes: &[u64]) -> Self {
        Self { sizes: sizes.into(), ..self }
    }

    /// How many candidates to name for each size. Default 3.
    pub fn top(self, top: usize) -> Self {
        Self { top: top.max(1), ..self }
    }

    /// The hardware model alone.
    pub fn uncorrected(self) -> Self {
        Self { correction: None, ..self }
    }

    /// The best launches of `kernel` on `device`. A kernel whose block cannot be chosen is no error:
    /// the advice says why.
    pub fn advise(&self, kernel: &Kernel, device: &Device) -> Result<Advice> {
        self.rank(kernel, device, None)
    }

    /// As [`Advisor::advise`], with the legal blocks ranked by another model. `times` gets a row for each, with
    /// the `kernel`, the `device` and the inputs of the [block-size study](crate::study::block_size), and
    /// returns their times.
    pub fn advise_with(
        &self,
        kernel: &Kernel,
        device: &Device,
        times: impl Fn(&Table) -> Result<Vec<f64>>,
    ) -> Result<Advice> {
        self.rank(kernel, device, Some(&times))
    }

    fn rank(&self, kernel: &Kernel, device: &Device, times: Option<choose::Times>) -> Result<Advice> {
        if !(1..=MAX_SIZES).contains(&self.sizes.len())
            || self.sizes.iter().any(|n| !(1..=MAX_SIZE).contains(n))
        {
            return Err(Error::invalid("the problem sizes are out of range")
                .fix(format!("give up to {MAX_SIZES} sizes, each from 1 to 2^40")));
        }
        Advice::new(self, kernel, device, times)
    }

    /// The fitted costs in cycles, for each generation of GPU.
    pub fn parameters(&self) -> Result<Table> {
        let mut columns = vec![("cost", COSTS.map(|cost| cost.0).into())];
        columns.extend(GENERATIONS.into_iter().zip(*self.costs).map(|(name, costs)| (name, costs.into())));
        Table::of(&self.provenance, columns)
    }
}

impl std::fmt::Debug for Advisor {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Advisor ({})", self.provenance)
    }
}
