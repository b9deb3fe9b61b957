//! The macros that say which compiler reads the source, and for which GPU.

use std::{borrow::Cow, fmt::Display};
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

fn define(name: &str, value: impl Display) -> String {
    format!("#define {name} {value}\n")
}

fn flags(names: &[&str]) -> String {
    names.iter().map(|name| define(name, 1)).collect()
}

impl Target {
    pub fn warp_size(&self) -> u32 {
        self.0.as_ref().map_or(32, Architecture::warp_size)
    }

    fn name(&self) -> &str {
        self.0.as_ref().map_or("8.0", Architecture::name)
    }

    fn is_amd(&self) -> bool {
        self.0.as_ref().is_some_and(Architecture::is_amd)
    }

    /// What the compiler defines, as a header.
    pub(super) fn macros(&self) -> String {
        let name = self.name();
        if !self.is_amd() {
            return [
                flags(&["__NVCC__", "__CUDACC__"]),
                define("__CUDA_ARCH__", name.replace('.', "") + "0"),
                define("__CUDACC_VER_MAJOR__", 12),
                define("CUDA_VERSION", 12000),
                define("CUDART_VERSION", 12000),
            ]
            .concat();
        }
        // The family of gfx90a is GFX9.
        let (chip, family) =
            (format!("__{name}__"), format!("__{}__", name[..name.len() - 2].to_uppercase()));
        [
            flags(&["__HIP__", "__AMDGPU__", "__AMDGCN__", &chip, &family]),
            define("__AMDGCN_WAVEFRONT_SIZE", self.warp_size()),
            define("__AMDGCN_WAVEFRONT_SIZE__", self.warp_size()),
            self.hip_macros(),
        ]
        .concat()
    }

    /// What HIP's headers define. Older code knows each platform by its second name.
    pub(super) fn hip_macros(&self) -> String {
        let platform = match self.is_amd() {
            true => ["__HIP_PLATFORM_AMD__", "__HIP_PLATFORM_HCC__"],
            false => ["__HIP_PLATFORM_NVIDIA__", "__HIP_PLATFORM_NVCC__"],
        };
        let features = HIP_FEATURES.map(|it| define(&format!("__HIP_ARCH_HAS_{it}__"), 1));
        [flags(&platform), flags(&["__HIPCC__", "__HIP_DEVICE_COMPILE__"]), features.concat()].concat()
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
