//! Kernels that read global memory as they write it.

use super::{Random, advise, assert_advised, assert_has, assert_refused, cell, emulated::emulate, with_body};
use std::ops::Range;
use warpbook_cuda::Source;

fn updating(body: &str) -> Source {
    Source::new(&format!(
        "__global__ void k(float *a, float *b, const int *picks, int step, int half, int n) {{
             int i = blockIdx.x * blockDim.x + threadIdx.x;
             {body}
         }}"
    ))
}

#[track_caller]
fn assert_races(source: &Source) {
    assert_refused(source, "raced in global memory");
}

#[test]
fn a_race_is_named_and_its_remedy_gets_advice() {
    for (racy, sound) in [
        ("if (i < n) a[i] = a[i + 1];", "if (i < n) b[i] = a[i + 1];"),
        ("if (i > 0 && i < n) a[i] -= a[i - 1];", "if (i % 2 && i < n) a[i] -= a[i - 1];"),
        ("if (i < n) a[i] /= a[0];", "if (i > 0 && i < n) a[i] /= a[0];"),
        ("if (i < n) a[i] += a[n - 1 - i];", "if (i < n / 2) a[i] += a[n - 1 - i];"),
        ("if (i < n) *b += a[i];", "if (i < n) atomicAdd(b, a[i]);"),
        ("if (i < n) b[i / 4] += a[i];", "if (i < n && i % 4 == 0) b[i / 4] += a[i];"),
        ("if (i < n) b[i / 2] = a[i];", "if (i < n) b[i / 2] = a[i / 2];"),
        ("if (i < n) b[picks[i] % 10]++;", "if (i < n) b[picks[i]]++;"),
        ("if (i < n && a[i] > *b) *b = a[i];", "if (i < n && *b < 9 && a[i] > 1) *b = 9;"),
        (
            "if (i == 0) *b = 0; if (i < n) atomicAdd(b, a[i]);",
            "if (i == 0) b[1] = 0; if (i < n) atomicAdd(b, a[i]);",
        ),
        (
            "if (i < n) { atomicAdd(b, a[i]); a[i] -= *b; }",
            "if (i < n) { atomicAdd(b, a[i]); a[i] -= b[1]; }",
        ),
    ] {
        assert_races(&updating(racy));
        assert_advised(&updating(sound), "k", 1024);
    }
}

#[test]
fn a_sweep_in_place_needs_its_colours() {
    let sweep = |test| {
        with_body(&format!(
            "if (x < n - 1 && y < n - 1 {test}) b[y * n + x] = b[y * n + x + 1] + b[(y + 1) * n + x];"
        ))
    };
    assert_races(&sweep(""));
    assert_races(&sweep("&& x % 2"));
    assert_advised(&sweep("&& (x + y) % 2"), "k", 1024);
}

#[test]
fn a_sweep_through_a_volume_races_too() {
    let sweep = |from| {
        with_body(&format!(
            "int z = blockIdx.z * blockDim.z + threadIdx.z, at = (z * n + y) * n + x;
             if (x < n && y < n && z < n) b[at] += {from}[at + n * n];"
        ))
    };
    assert_races(&sweep("b"));
    assert_advised(&sweep("a"), "k", 64);
}

#[test]
fn blocks_race_for_a_total_that_is_not_atomic() {
    let sum = |finish| {
        updating(&format!(
            "__shared__ float s[1024];
             int t = threadIdx.x;
             s[t] = i < n ? a[i] : 0;
             for (int h = blockDim.x / 2; h > 0; h /= 2) {{ __syncthreads(); if (t < h) s[t] += s[t + h]; }}
             if (t == 0) {finish};"
        ))
    };
    assert_advised(&sum("atomicAdd(b, s[0])"), "k", 1024);
    assert_eq!(cell(&sum("*b += s[0]"), "k", 1024, "status"), "no advice");
    // The rules refuse that one. It takes a trial to refuse this.
    let by_warps =
        "int v = __reduce_add_sync(~0u, i < n ? picks[i] : 0); if (threadIdx.x % 32 == 0) *b += v;";
    assert_refused(&updating(by_warps), "its blocks raced in global memory");
}

#[test]
fn a_kernel_that_is_right_in_one_block_keeps_that_block() {
    for first in ["0", "step"] {
        let source = Source::new(&format!(
            "__global__ void k(const float *a, float *sum, int step, int n) {{
                 int i = blockIdx.x * blockDim.x + threadIdx.x;
                 if (i == {first}) *sum = 0;
                 __syncthreads();
                 if (i < n) atomicAdd(sum, a[i]);
             }}
             int main() {{ k<<<1, 512>>>(a, sum, 1, 512); }}"
        ));
        assert_eq!(cell(&source, "k", 512, "status"), "fixed");
        assert_has(cell(&source, "k", 512, "reason"), "a barrier orders only one block");
    }
}

#[test]
fn arguments_that_are_made_equal_are_no_evidence_of_a_race() {
    for body in [
        "if (i < n) a[i * step] += a[i * step + half];",
        "if (i < n) a[step + i] = a[half + i] + a[half + i + 1];",
        "if (i < n) for (int k = 1; k < step; k++) a[4 * i + k] += a[4 * i];",
    ] {
        assert_advised(&updating(body), "k", 1024);
    }
}

/// 500 random kernels, with whether their result changes with the order of threads, and their status and reason.
fn judged(seed: u64) -> Vec<(String, bool, [String; 2])> {
    let mut random = Random(seed);
    let kernel = |at| {
        let body = random.sentence(include_str!("grammars/updates.txt"), 'Q', 9);
        format!("__global__ void k{at}(const int *in, int *out, int n) {{ {body} }}\n")
    };
    let kernels = Vec::from_iter((0..500).map(kernel));
    // Some race only at odd sizes, and some only at even ones.
    let runs = |(at, kernel): (usize, &String)| {
        let launch = if kernel.contains("y < n") { "{5,10,1}, {8,4,1}" } else { "{2,1,1}, {32,1,1}" };
        [37, 40].map(|n| (format!("k{at}"), 16, format!("{launch}, 0, {n}")))
    };
    let runs = Vec::from_iter(kernels.iter().enumerate().flat_map(runs));
    let sums = emulate(&runs, &kernels.concat(), include_str!("edited.h")).unwrap();
    let judge = |(at, (kernel, sums)): (usize, (String, &[String]))| {
        let table = advise(&Source::new(&kernel), &format!("k{at}"), 1024).table().unwrap();
        let is_racy = sums.chunks(2).any(|twice| twice[0] != twice[1]);
        (kernel, is_racy, ["status", "reason"].map(|it| table.strings(it).unwrap().remove(0)))
    };
    kernels.into_iter().zip(sums.chunks(4)).enumerate().map(judge).collect()
}

/// How many kernels of these `seeds` race and get advice, and how many do not race and are said to.
fn misjudged(seeds: Range<u64>) -> [usize; 2] {
    let (racy, sound): (Vec<_>, Vec<_>) = seeds.flat_map(judged).partition(|it| it.1);
    let missed = Vec::from_iter(racy.iter().filter(|it| it.2[0] == "advised"));
    let accused = Vec::from_iter(sound.iter().filter(|it| it.2[1].contains("raced")));
    assert!(racy.len().min(sound.len()) > 100);
    for (all, wrong, what) in
        [(&racy, &missed, "that race, advised"), (&sound, &accused, "others, said to race")]
    {
        println!("of {} {what}: {}", all.len(), wrong.len());
        wrong.iter().for_each(|it| print!("    {}", it.0));
    }
    [missed.len(), accused.len()]
}

#[test]
fn most_random_races_are_found() {
    let [missed, accused] = misjudged(1..2);
    assert!(missed == 0 && accused <= 1);
}

#[test]
#[ignore = "takes a minute"]
fn and_so_are_most_of_many_more() {
    let [missed, accused] = misjudged(3000..3010);
    assert!(missed <= 3 && accused <= 3);
}
