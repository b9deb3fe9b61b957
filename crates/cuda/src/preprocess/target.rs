//! The macros that say which compiler reads the source, and for which GPU.

use std::borrow::Cow;
use warpbook::device::Architecture;

/// What HIP reports of every GPU in the table of limits.
const HIP_FEATURES: [&str; 12] = [
    "GLOBAL_INT32_ATOMICS",
    "GLOBAL_INT64_ATOMICS",
    "GLOBAL_FLOAT_ATOMIC_EXCH",
    "SHARED_INT32_ATOMICS",
    "SHARED_INT64_ATOMICS",
    "SHARED_FLOAT_ATOMIC_EXCH",
    "FLOAT_ATOMIC_ADD",
    "DOUBLES",
    "WARP_VOTE",
    "WARP_BALLOT",
    "WARP_SHUFFLE",
    "THREAD_FENCE_SYSTEM",
];

/// `nvcc` or `hipcc`, compiling device code.
#[derive(Clone, Default)]
pub struct Target(pub Option<Architecture>);

fn flags<'a>(names: impl IntoIterator<Item = &'a str>) -> impl Iterator<Item = String> {
    names.into_iter().map(|name| format!("{name} 1"))
}

impl Target {
    pub fn warp_size(&self) -> u32 {
        self.0.as_ref().map_or(32, Architecture::warp_size)
    }

    fn name(&self) -> &str {
        self.0.as_ref().map_or("8.0", Architecture::name)
    }

    fn is_amd(&self) -> bool {
        self.name().starts_with("gfx")
    }

    /// What the compiler defines, each as it would follow `#define`.
    pub(super) fn macros(&self) -> Vec<String> {
        let name = self.name();
        if !self.is_amd() {
            let numbers = [
                format!("__CUDA_ARCH__ {}0", name.replace('.', "")),
                "__CUDACC_VER_MAJOR__ 12".into(),
                "CUDA_VERSION 12000".into(),
                "CUDART_VERSION 12000".into(),
            ];
            return flags(["__NVCC__", "__CUDACC__"]).chain(numbers).collect();
        }
        // The family of gfx90a is GFX9.
        let (chip, family) =
            (format!("__{name}__"), format!("__{}__", name[..name.len() - 2].to_uppercase()));
        let lanes = ["", "__"].map(|end| format!("__AMDGCN_WAVEFRONT_SIZE{end} {}", self.warp_size()));
        let own = flags(["__HIP__", "__AMDGPU__", "__AMDGCN__", &chip, &family]);
        own.chain(lanes).chain(self.hip_macros()).collect()
    }

    /// What HIP's headers define. Older code knows each platform by its second name.
    pub(super) fn hip_macros(&self) -> Vec<String> {
        let platform = match self.is_amd() {
            true => ["__HIP_PLATFORM_AMD__", "__HIP_PLATFORM_HCC__"],
            false => ["__HIP_PLATFORM_NVIDIA__", "__HIP_PLATFORM_NVCC__"],
        };
        let features = HIP_FEATURES.map(|it| format!("__HIP_ARCH_HAS_{it}__ 1"));
        flags(platform).chain(flags(["__HIPCC__", "__HIP_DEVICE_COMPILE__"])).chain(features).collect()
    }

    /// Whether `header` comes with the toolkit.
    pub(super) fn supplies(&self, header: &str) -> bool {
        header.starts_with(if self.is_amd() { "hip/" } else { "cuda" })
    }

    /// A file that knows only CUDA reaches an AMD GPU through `hipify`, which renames this macro.
    pub(super) fn ported<'a>(&self, text: &'a str) -> Cow<'a, str> {
        if self.is_amd() && !text.contains("__HIP") {
            text.replace("__CUDACC__", "__HIPCC__").into()
        } else {
            text.into()
        }
    }

    /// A note, if the macro `name` tells GPUs apart and none was chosen.
    pub(super) fn guess(&self, name: &str) -> Option<String> {
        let tells = ["__CUDA_ARCH__", "__HIP_PLATFORM", "__HIPCC__", "__AMDG", "__gfx", "__GFX"];
        (self.0.is_none() && tells.iter().any(|it| name.starts_with(it))).then(|| {
            format!(
                "tests {name}, and with no target device it is read for compute capability {}",
                self.name()
            )
        })
    }
}
