//! What one SM or compute unit of each architecture can hold.

use crate::{Error, Result};
use serde::Deserialize;
use std::sync::LazyLock;

/// The limits that all GPUs of one NVIDIA compute capability or AMD target share.
///
/// ```
/// use warpbook::device::Architecture;
///
/// assert_eq!(Architecture::named("sm_86")?.name(), "8.6");
/// assert_eq!(Architecture::named("gfx90a")?.warp_size(), 64);
/// # Ok::<(), warpbook::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Deserialize)]
pub struct Architecture {
    #[serde(rename = "cc")]
    name: String,
    pub(crate) warp_size: u32,
    pub(crate) max_threads_per_block: u32,
    pub(crate) max_threads_per_sm: u32,
    pub(crate) max_blocks_per_sm: u32,
    pub(crate) regs_per_block: u32,
    pub(crate) regs_per_sm: u32,
    pub(crate) max_regs_per_thread: u32,
    /// The most static shared memory that a block may declare.
    pub(crate) smem_per_block: u32,
    pub(crate) smem_per_block_optin: u32,
    pub(crate) smem_per_sm: u32,
    pub(crate) reserved_smem_per_block: u32,
}

/// NVIDIA's rows are from `cuda::arch_traits` in CCCL 13.3; AMD's are from LLVM's AMDGPU back end.
static ALL: LazyLock<Vec<Architecture>> = LazyLock::new(|| {
    let amd = |name: &str, waves_per_simd: u32, registers_per_lane: u32| Architecture {
        name: name.into(),
        warp_size: 64,
        max_threads_per_block: 1024,
        max_threads_per_sm: 4 * 64 * waves_per_simd,
        max_blocks_per_sm: 16,
        regs_per_block: 4 * 64 * registers_per_lane,
        regs_per_sm: 4 * 64 * registers_per_lane,
        max_regs_per_thread: 256,
        smem_per_block: 65_536,
        smem_per_block_optin: 65_536,
        smem_per_sm: 65_536,
        reserved_smem_per_block: 0,
    };
    let mut nvidia = csv::Reader::from_reader(&include_bytes!("../../data/compute_capabilities.csv")[..]);
    let nvidia = nvidia.deserialize().map(|row| row.expect("the built-in limits are well formed"));
    let older = ["gfx900", "gfx906", "gfx908"].map(|name| amd(name, 10, 256));
    nvidia.chain(older).chain(["gfx90a", "gfx942"].map(|name| amd(name, 8, 512))).collect()
});

/// `sm_86`, `compute_90a` and `8` become `8.6`, `9.0` and `8.0`; `gfx90a:xnack-` becomes `gfx90a`.
pub(super) fn canonical(name: &str) -> String {
    let name = name.trim().to_lowercase();
    let name = name.split(':').next().unwrap_or_default();
    let digits = name.trim_start_matches("sm").trim_start_matches("compute").trim_start_matches('_');
    match digits.trim_end_matches(['a', 'f']).parse::<u32>() {
        Ok(number) if number >= 20 => format!("{}.{}", number / 10, number % 10),
        Ok(major) => format!("{major}.0"),
        Err(_) => name.to_owned(),
    }
}

impl Architecture {
    /// A compute capability from 5.0 to 12.1, as `"8.6"` or `"sm_86"`, or one of `gfx900`, `gfx906`,
    /// `gfx908`, `gfx90a` and `gfx942`.
    pub fn named(name: &str) -> Result<Self> {
        let wanted = canonical(name);
        ALL.iter().find(|known| known.name == wanted).cloned().ok_or_else(|| {
            let known: Vec<_> = ALL.iter().map(Self::name).collect();
            Error::unknown("table of limits for architecture", name, &known)
                .fix(format!("choose from {}", known.join(", ")))
        })
    }

    /// Such as `8.6` or `gfx90a`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The threads in a warp or wavefront.
    pub fn warp_size(&self) -> u32 {
        self.warp_size
    }

    /// Whether it is one of AMD's targets, and not a compute capability.
    pub fn is_amd(&self) -> bool {
        self.name.starts_with("gfx")
    }

    /// The major compute capability, or 0 for AMD.
    pub(crate) fn major(&self) -> u32 {
        self.name.split('.').next().and_then(|major| major.parse().ok()).unwrap_or(0)
    }
}
