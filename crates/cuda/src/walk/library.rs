//! The names of what CUDA and HIP supply, by kind.

use crate::types::Type;

/// Functions of their arguments alone, each also with `f`, `l` or `ll` after it or `__` before.
const MATHEMATICAL: &str = "abs acos acosh asin asinh atan atan2 atanh brev byte_perm cbrt clamp clz copysign cos cosh \
    cospi cross dot erf erfc erfinv exp exp10 exp2 expm1 fabs fdim fdivide ffs fma fmax fmin fmod frac hypot ilogb \
    isfinite isinf isnan labs ldexp length lerp lgamma llabs llrint log log10 log1p log2 logb lrint lround mul64hi \
    mulhi nan nearbyint nextafter norm3d normalize normcdf popc pow rcbrt remainder rint round rsqrt sad saturate \
    signbit sin sinh sinpi sqrt tan tanh tgamma trunc umul64hi umulhi usad dp4a clock clock64 epsilon infinity lowest";
/// More of them, whose names a program may well use for something else.
const RARER: &str = "cyl_bessel_i0 cyl_bessel_i1 erfcinv erfcx finite fns j0 j1 jn llmax llmin llround nanosleep norm4d \
    normcdfinv rhadd rhypot rnorm3d rnorm4d scalbln scalbn uhadd ullmax ullmin urhadd y0 y1 yn hceil hcos hexp hexp10 \
    hexp2 hfloor hlog hlog10 hlog2 hrcp hrint hrsqrt hsin hsqrt htanh htrunc";
/// The beginnings of whole families of them.
const FAMILIES: &str = "make_cu make_hip make_pair make_tuple cuC h2 __h __float __double __int __uint __short __ushort __ll2 __ull2 __longlong __bfloat \
    __low __fadd __fsub __fmul __fdiv __fma __fsqrt __frsqrt __frcp __dadd __dsub __dmul __ddiv __dsqrt __drcp __dp2a \
    __funnelshift __nv_bswap __nv_cvt_ __vabs __vadd __vavg __vcmp __vhadd __viadd __vimax __vimin __vmax __vmin __vneg \
    __vsad __vset __vsub";
/// Those of which the walk knows more than that they are pure.
const FOLLOWED: &str = "assert ceil ceilf floor floorf umin umax __mul24 __umul24 __ldg __builtin_expect";
/// The beginnings of functions that also change what their pointer arguments point to.
const IN_PLACE: &str =
    "sincos __sincos modf frexp remquo __vibm curand hiprand memcpy memset tex1D tex2D tex3D texCubemap";
const WARP_WIDE: &str = "__shfl __ballot __any __all __match_ __reduce_ __activemask __hmma";
/// What in inline PTX would make threads depend on each other or on their place.
const COOPERATIVE_PTX: &str = "%tid %ntid ctaid %cluster %lane %warp activemask match. redux shfl vote bar mma matrix shared st. red. atom.";

fn is_among(name: &str, list: &str) -> bool {
    let bare = name.trim_start_matches("__");
    let spellings = [Some(bare), bare.strip_suffix('f'), bare.strip_suffix('l'), bare.strip_suffix("ll")];
    list.split_whitespace().any(|it| spellings.contains(&Some(it)))
}

fn starts(name: &str, prefixes: &str) -> bool {
    prefixes.split_whitespace().any(|prefix| name.starts_with(prefix))
}

pub fn is_coordinate(name: &str) -> bool {
    matches!(name, "threadIdx" | "blockIdx" | "blockDim" | "gridDim")
}

/// Whether `name` is one of the mathematical functions that programs overload for vectors.
pub fn is_standard(name: &str) -> bool {
    is_among(name, MATHEMATICAL) || matches!(name, "min" | "max")
}

/// Whether `name` is a function of its arguments alone.
pub fn is_pure(name: &str) -> bool {
    let is_listed = is_standard(name) || is_among(name, RARER) || starts(name, FAMILIES);
    (is_listed && !is_warp_wide(name) && !name.starts_with("__hip_"))
        || name.strip_prefix("make_").and_then(Type::builtin).is_some()
        || name.ends_with("_cast")
        || FOLLOWED.split_whitespace().any(|it| it == name)
}

pub fn is_in_place(name: &str) -> bool {
    starts(name, IN_PLACE)
}

pub fn is_warp_wide(name: &str) -> bool {
    starts(name, WARP_WIDE)
}

/// How a call to `name` involves other threads, if it does.
pub fn cooperation(name: &str) -> Option<&'static str> {
    match name {
        _ if is_warp_wide(name) => Some("a warp"),
        _ if name.starts_with("__syncthreads") => Some("a barrier"),
        "sync" | "this_grid" | "this_thread_block" | "thread_rank" | "tiled_partition" => Some("a group"),
        _ => None,
    }
}

/// The first word in `assembly` that involves other threads.
pub fn cooperative_ptx(assembly: &str) -> Option<&'static str> {
    COOPERATIVE_PTX.split_whitespace().find(|word| assembly.contains(word))
}
