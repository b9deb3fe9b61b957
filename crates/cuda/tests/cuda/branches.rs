//! Which branch of an `#if` is read.

use super::{Random, assert_has, cell};
use std::{fs, process::Command};
use warpbook::prelude::*;
use warpbook_cuda::Source;

/// `$C` is a condition, `$E` an expression, `$K` a number and `$L` one to divide or shift by.
const GRAMMAR: &str = r"
    K 0 | 1 | 2 | 10 | 0u | 1U | 3ull | 010 | 0x7fffffff | 0xffffffff | 0xffffffffffffffff | 0b11 | true | ABSENT
    K 'A' | '\n' | '\0' | '\\' | '\'' | '\x41' | '\101' | '\xff' | '\a' | '\r' | defined ABSENT
    L 1 | 3 | 2u | 63
    E $K | $K | -$K | ~$K | !$K | $E + $E | ($E) * ($E) | ($E - ($E)) | ($E) / $L | ($E) % $L | ($E >> $L) | ($E << 1)
    E ($E & $E) | ($E ^ $E) | ($E|$E) | ($C ? $E : $E) | ($C)
    C $E > 0 | $E > 0 | $E < $E | $E >= $E | $E <= $E | $E == $K | $E != 10 | $C && $C | ($C || $C)";

fn under(condition: &str, name: &str) -> String {
    format!("#if {condition}\n__global__ void {name}(int *a) {{ a[0] = 0; }}\n#endif\n")
}

/// Whether `condition` holds after `before`, in the source as `prepare` leaves it.
fn holds(before: &str, condition: &str, prepare: impl FnOnce(Source) -> Source) -> bool {
    let text = format!("{before}\n{}{}", under("1", "always"), under(condition, "k"));
    prepare(Source::new(&text)).kernels().unwrap().len() == 2
}

#[test]
fn a_random_condition_holds_if_it_does_for_a_compiler() {
    let mut random = Random(1);
    let conditions = Vec::from_iter((0..2000).map(|_| random.sentence(GRAMMAR, 'C', 3)));
    let text = String::from_iter(conditions.iter().enumerate().map(|(at, it)| under(it, &format!("k{at}"))));
    let file = tempfile::Builder::new().suffix(".cpp").tempfile().unwrap();
    fs::write(&file, &text).unwrap();
    let output = Command::new("c++").args(["-E", "-w", "-fsigned-char"]).arg(file.path()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));

    let (theirs, ours) = (String::from_utf8(output.stdout).unwrap(), Source::new(&text).kernels().unwrap());
    for (at, condition) in conditions.iter().enumerate() {
        let name = format!("k{at}");
        assert_eq!(
            ours.iter().any(|it| it.name() == name),
            theirs.contains(&format!(" {name}(")),
            "{condition}"
        );
    }
    assert!((600..1400).contains(&ours.len()), "{}", ours.len());
}

#[test]
fn the_device_decides_what_the_compiler_defines() {
    let hip = "#include <hip/hip_runtime.h>";
    for (before, condition, expected) in [
        ("", "__CUDA_ARCH__ == 890", "4070"),
        ("", "__CUDA_ARCH__ >= 900", "h200"),
        ("", "defined __NVCC__ && CUDA_VERSION >= 9000", "4070 h200"),
        ("", "defined __HIPCC__", "mi210"),
        ("", "__HIP_PLATFORM_AMD__ && __gfx90a__ && __GFX9__ && __AMDGCN_WAVEFRONT_SIZE == 64", "mi210"),
        (hip, "defined __HIP_PLATFORM_NVIDIA__", "4070 h200"),
        (hip, "__HIPCC__ && __HIP_DEVICE_COMPILE__ && __HIP_ARCH_HAS_WARP_SHUFFLE__", "4070 h200 mi210"),
        ("", "__has_include(<hip/hip_runtime.h>)", "mi210"),
        ("", "__has_include(<cuda_fp16.h>)", "4070 h200"),
        // Only a file that knows nothing of HIP is taken to be ported.
        ("", "defined __CUDACC__", "4070 h200 mi210"),
        ("", "defined __CUDACC__ && !defined __HIP__", "4070 h200"),
    ] {
        let is_taken = |name: &&str| holds(before, condition, |it| it.target(&Device::named(name).unwrap()));
        let found = Vec::from_iter(["4070", "h200", "mi210"].into_iter().filter(is_taken));
        assert_eq!(found.join(" "), expected, "{condition}");
    }
    let h200 = Device::named("h200").unwrap();
    assert!(holds("", "__CUDA_ARCH__ == 750", |it| it.define("__CUDA_ARCH__", 750).target(&h200)));
}

#[test]
fn a_branch_for_one_device_ties_the_block_only_there() {
    let source = Source::new(
        "__global__ void k(int *b, int n) {
             int i = blockIdx.x * blockDim.x + threadIdx.x;
         #if __CUDA_ARCH__ >= 900
             if (i < n) b[i] = threadIdx.x;
         #else
             if (i < n) b[i] = 1;
         #endif
         }",
    );
    let on = |name| source.clone().target(&Device::named(name).unwrap());
    assert_eq!(["4070", "h200"].map(|it| cell(&on(it), "k", 64, "status")), ["advised", "no advice"]);
    assert!(on("4070").kernel("k").unwrap().notes().is_empty());
    assert_has(
        source.kernel("k").unwrap().notes().concat(),
        "line 3 tests __CUDA_ARCH__, and with no target",
    );
}

#[test]
fn a_header_that_is_optional_is_looked_for() {
    let dir = tempfile::tempdir().unwrap();
    fs::write(dir.path().join("tuning.h"), "").unwrap();
    for written in ["\"tuning.h\"", "<tuning.h>", "HEADER"] {
        let (before, condition) =
            ("#define HEADER \"tuning.h\"", format!("defined(__has_include) && __has_include({written})"));
        assert!(holds(before, &condition, |it| it.include(dir.path())), "{written}");
        assert!(!holds(before, &condition, |it| it), "{written}");
    }
}

#[test]
fn a_test_that_a_missing_header_may_decide_gets_a_note() {
    let notes = |before: &str| {
        Source::new(&(before.to_owned() + &under("1", "k"))).kernel("k").unwrap().notes().concat()
    };
    for test in ["ifdef TILED", "ifndef TILED", "if TILED > 1", "if defined(TILED)"] {
        let before = format!("#include \"config.h\"\n#{test}\n#endif\n");
        assert_has(notes(&before), "line 2 tests TILED, which config.h may define; add -I");
    }
    for before in [
        "#ifdef TILED\n#endif\n#include \"config.h\"\n",
        "#include \"cuda_runtime.h\"\n#include <thrust/sort.h>\n#ifdef TILED\n#endif\n",
        "#include \"config.h\"\n#ifndef KERNEL_H\n#define KERNEL_H\n#endif\n#ifdef _WIN32\n#endif\n",
        "#include \"config.h\"\n#define TILED 1\n#if TILED\n#endif\n",
    ] {
        assert!(!notes(before).contains("may define"), "{before}");
    }
}
