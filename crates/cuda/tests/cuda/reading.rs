//! Preprocessing, and source that is damaged or too much.

use super::{Random, assert_has, cell, with_body};
use std::fs;
use warpbook::prelude::*;
use warpbook_cuda::Source;

const KERNEL: &str =
    "__global__ void k(float *a) { a[(blockIdx.x * blockDim.x + threadIdx.x) * (STRIDE)] = 0; }";

fn stride(source: &Source) -> String {
    source.kernel("k").unwrap().accesses().unwrap().strings("stride_x").unwrap().remove(0)
}

fn error(text: &str) -> String {
    Source::new(text).kernels().unwrap_err().to_string()
}

#[test]
fn macros_expand_as_a_compiler_would_expand_them() {
    for before in [
        "#define STRIDE 6",
        "#define TWICE(x) (2 * (x))\n#define STRIDE TWICE(1 + 2)",
        "#define JOIN(a, b) a ## b\n#define S1 6\n#define STRIDE JOIN(S, 1)",
        "#define LAST(a, ...) __VA_ARGS__\n#define APPLY LAST\n#define STRIDE APPLY(1, 2 * 3)",
        "#define STRIDE 2 * \\\r\n 3 // six\r",
        "#define STRIDE 1\n#undef STRIDE\n  #  define STRIDE /* not\n 5 */ 0x6u",
        "#if defined(A) || 1 << 2 != 4\n#define STRIDE 1\n#elif !defined A && (0 ? 0 : 2 > 1)\n#define STRIDE 6\n#else\n#error\n#endif",
        "#if 0\nit's prose\n#if 1\n#define STRIDE 1\n#endif\n#else\n#define STRIDE 6\n#endif",
        "#if not defined(A) and (0 or __NVCC__)\n#define STRIDE 6\n#endif",
        "#define STRIDE 6\n#pragma push_macro(\"STRIDE\")\n#undef STRIDE\n#pragma pop_macro(\"STRIDE\")",
        "#pragma push_macro(\"A\")\n#define A\n#pragma pop_macro(\"A\")\n#ifndef A\n#define STRIDE 6\n#endif",
        "const int STRIDE = 6;\n#define STRIDE STRIDE",
        "enum { HALF = 3 };\nconstexpr int STRIDE = HALF * 2;",
        "enum { A, B, C, /* unused */ D, E, F, STRIDE };",
        "struct Tile { static const int HIGH = 2; };\nconst int HIGH = 5, STRIDE = 3 * Tile::HIGH;",
        "enum { A, B = 2 * 2, C, STRIDE, D = 9 };",
        "enum class Step { Back = -1, None, One };\nconst int STRIDE = 6 * (int)Step::One;",
    ] {
        assert_eq!(stride(&Source::new(&format!("{before}\n{KERNEL}"))), "6", "{before}");
    }
    let guarded = Source::new(&format!("#ifndef STRIDE\n#define STRIDE 2\n#endif\n{KERNEL}"));
    assert_eq!(
        [guarded.clone(), guarded.clone().define("STRIDE", 7), guarded.size("STRIDE")].each_ref().map(stride),
        ["2", "7", "n"]
    );
}

#[test]
fn headers_are_found_beside_the_file_and_in_named_folders() {
    let dir = tempfile::tempdir().unwrap();
    let at = |name: &str| dir.path().join(name);
    fs::create_dir(at("lib")).unwrap();
    fs::write(at("lib/far.h"), "__device__ int far() { return 3; }").unwrap();
    // A comment in Latin-1.
    fs::write(
        at("near.h"),
        b"#pragma once // \xe9\n#include \"near.h\"\n#include <far.h>\n#define STRIDE 2 * far()",
    )
    .unwrap();
    let text = format!("\u{feff}#include <stdio.h>\n#include \"near.h\"\n{KERNEL}");
    fs::write(at("main.cu"), &text).unwrap();
    fs::write(at("wide.cu"), Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes))).unwrap();

    for name in ["main.cu", "wide.cu"] {
        assert_eq!(stride(&Source::read(at(name)).unwrap().include(at("lib"))), "6");
    }
    assert_has(cell(&Source::read(at("main.cu")).unwrap(), "k", 128, "reason"), "add -I for one of far.h");
    fs::write(at("loop.cu"), "#include \"loop.cu\"").unwrap();
    assert_has(Source::read(at("loop.cu")).unwrap().kernels().unwrap_err(), "is included without end");
}

#[test]
fn damaged_source_gets_its_line() {
    assert_has(error("int main() {}"), "defines no __global__ function");
    assert_has(error("#ifdef GPU\n__global__ void k() {}\n#endif"), "any -D that an #if needs");
    assert_has(error("__global__ void k(float *a) {\n  a[0] = 1\n  return;\n}"), "line 2: syntax error");
    assert_has(error("\n__global__ void k(float *a) {\n  if (a[0] > {"), "syntax error");
    assert_has(error("\n#if 1\n"), "line 2: this #if never ends");
    assert_has(error("\n\n/* "), "line 3: this comment never ends");
    assert_has(with_body("b[x] = 0;").argument("m", 1).kernels().unwrap_err(), "no argument called m");

    let one_of_two =
        Source::new(&format!("__global__ void bad(float *a) {{ a[0] = ; }}\n#define STRIDE 1\n{KERNEL}"));
    assert_has(cell(&one_of_two, "bad", 128, "reason"), "line 1 has a syntax error");
    assert_eq!(cell(&one_of_two, "k", 128, "status"), "advised");
}

#[test]
fn source_past_a_limit_is_refused() {
    let doubling: String =
        (0..40).map(|level| format!("#define M{} M{level} M{level}\n", level + 1)).collect();
    assert_has(error(&(doubling + "M40")), "passes the limit on macros");
    assert_has(error(&" ".repeat(9 << 20)), "over the limit of 8 MiB");
    for body in [
        format!("b[x] = {}1{};", "(".repeat(2000), ")".repeat(2000)),
        "for (int i = 0; i < n; i++) ".repeat(30) + "b[x] += 1;",
        "if (x == n) return; ".repeat(12_000) + "b[x] += 1;",
    ] {
        assert_has(cell(&with_body(&body), "k", 128, "reason"), "too deeply nested or too long");
    }
    let recursive =
        format!("__device__ int f(int i) {{ return f(i) + f(i); }}\n#define STRIDE f(1)\n{KERNEL}");
    assert_has(cell(&Source::new(&recursive), "k", 128, "reason"), "recurse");
}

#[test]
fn no_edit_of_a_kernel_causes_a_panic() {
    let (helpers, kernels) = include_str!("kernels.cu").split_once("KERNEL(guarded)").unwrap();
    let (device, mut random, mut advised) = (Device::named("4070").unwrap(), Random(1), 0);
    let mut below = |limit| random.below(limit);
    for kernel in Vec::from_iter(kernels.split("\nKERNEL").skip(1)).repeat(7) {
        let mut words: Vec<_> = kernel.split_whitespace().collect();
        let spare = [
            "0",
            "-1",
            "n",
            "&t",
            "*",
            "/",
            "%",
            "1e9",
            "1<<62",
            "out",
            "blockDim.y",
            "threadIdx",
            "",
            words[below(words.len())],
        ];
        let at = below(words.len());
        words[at] = spare[below(spare.len())];
        for kernel in
            Source::new(&format!("{helpers}KERNEL{}", words.join(" "))).kernels().unwrap_or_default()
        {
            let advice = Advisor::shipped().sizes(&[256]).advise(&kernel, &device).unwrap();
            assert!(advice.block().is_none_or(|block| kernel.forbids(block, 256).is_none()), "{advice}");
            advised += usize::from(advice.to_string().contains(": use "));
        }
    }
    assert!(advised > 10, "{advised}");
}
