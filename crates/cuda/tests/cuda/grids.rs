//! Whether an advised grid does all of a kernel's work: neither a larger one nor another block may change it.

use super::{Random, advise, assert_has, cell, emulated::emulate, storing, with_body};
use warpbook::prelude::*;
use warpbook_cuda::Source;

/// `$T` is a kernel and `$S` a statement. `$G`, `$H` and `$Y` are bounds checks of `i`, `j` and `y`. They compare an
/// index `$I` or `$J` with a bound `$B`, which is made of leaves `$K`, small numbers `$L` and divisors `$D`. `$W`
/// and `$V` store for `i` and `j`.
const GRAMMAR: &str = "
    L 1 | 2 | 3 | 4
    K n | n | n | n | 32 | 33 | 64 | 97 | n / $L | 2 * n
    B $K | $K | $K | $K | ($B + $L) | ($B - $L) | ($B + $B) | $B / $L | $B / $L * $L | ($B + 3) / 4 | ($B >> 1)
    B ($B - $K / 4 * 2) | min($B, $B) | max($B, $B) | ($B + 31 & ~31) | ($B & ~3) | $B % 64 | (n > 40 ? $B : $B)
    B ($B + 31) / 32 * 32 | (130 - n) | n * (n - 1) / 16 | (int)($B * 1.5f) | ($B - n / 2) | ($B - n % 4)
    B $B / $D * $D | ($B - $B % $D) | $B / (int)blockDim.x * (int)blockDim.x | (int)ceil((float)($B) / $L) | (int)floor((float)($B) / $L)
    D 2 | 8 | 32 | n | (int)blockDim.x | (int)gridDim.x
    I i | i | i | i | ($I + $L) | ($I - $L) | $L * $I | $I / $L | ($I >> 1) | (2 * i + 1) | ($I & ~3) | i / 32 * 32
    I $I / (n % 3 + 1) | i / (n + 1) * 16 | (i / (n + 1) + n - 2)
    J j | j | j | (j + $L) | (j - $L) | 2 * j | j / $L
    G $I < $B | $I < $B | $I < $B | $I <= $B | $B > $I | !($I >= $B) | $I == $B | $B - $I > 0 | $B - 1 - $I >= 0
    G ($G && $G) | ($G || $G) | (i >= $L && $G) | (i % 2 == 0 && $G) | (i == 0 || $G) | (in[i] > 9 && $G)
    H $J < $B | $J < $B | $J <= $B | ($H && $H) | ($H || $H)
    W out[i] += #; | out[i] += #; | atomicAdd(out, i + #); | out[i + 4096] += in[i];
    V out[j + 8] += 1 + #; | out[j + 8] += 1 + #; | atomicAdd(out, j + #);
    S if ($G) $W | if ($G) $W | if ($G) $W | { $S $S } | if ($G) $W else { $S } | { if (!($G)) return; $W }
    S { if ($G) $W else return; $S } | if (n > 40) { $S } else { $S } | { int v = 0; if ($G) v = 1 + in[i]; out[i] += v; }
    S for (int k = 0; k < $L; k++) { int j = i + k; if ($H) $V } | for (int k = -$L; k <= $L; k++) { int j = i - k; if ($H) $V }
    S for (int k = 0; k < 4; k++) { int j = 4 * i + k; if ($H) $V } | for (int j = 4 * i; j < min(4 * i + 4, $B); j++) $V
    S for (int k = $L; k >= 0; k--) { int j = i + k; if ($H) $V } | for (int j = i; $H; j += gridDim.x * blockDim.x) $V
    S for (int k = 0; k < 2; k++) { int j = (blockIdx.x * 2 + k) * blockDim.x + threadIdx.x; if ($H) $V }
    S for (int j = i; j < $B; j++) out[i] += 1; | for (int j = 0; j < $B - i; j++) out[i] += 1;
    S { int m = $B; if (m < $B) m = $B; if ($I < m) $W } | { int m = 1; while (m < n) m += m + 1; if ($I < m) $W }
    S { int j = $B - 1 - i; if (j >= 0) $V } | { bool is_inside = $G; if (is_inside) $W }
    Y y < $B / 8 | 8 * y < $B | y / 2 <= $B / 16 | (y <= i / 8 && i < $B) | ($Y && $Y) | (y > 0 && $Y) | y + 1 < $B % 8
    T $S | $S | $S | $S | $S | $S | { int y = blockIdx.y * blockDim.y + threadIdx.y; if ($Y) { out += y % 8; $S } }
    T { int y = blockIdx.y; if ($Y) { out += y % 8; $S } }
    T { if ((int)blockIdx.x < $B / 8) for (int j = threadIdx.x; $H; j += blockDim.x) out[blockIdx.x + j] += 1; }";

const SIZES: [u64; 8] = [1, 7, 31, 32, 33, 43, 64, 65];

fn kernel(number: usize, body: &str) -> String {
    format!(
        "__global__ void k{number}(const int *in, int *out, int n) {{
             int i = blockIdx.x * blockDim.x + threadIdx.x;
             {body}
         }}\n"
    )
}

/// At each size, two advised launches and the first on a larger grid. None unless the source is said to show its grid.
fn launches(kernel: &Kernel) -> Vec<[String; 3]> {
    if kernel.notes().iter().any(|it| it.contains("does not show")) {
        return Vec::new();
    }
    let advice =
        Advisor::shipped().sizes(&SIZES).advise(kernel, &Device::named("rtx 4070").unwrap()).unwrap();
    let columns = ["n", "block_y", "block_x", "grid_x", "grid_y"];
    let all = advice.candidates().and_then(|it| it.sort(&columns)?.to_ndarray(&columns)).unwrap_or_default();
    let small =
        all.outer_iter().map(|it| it.to_vec()).filter(|it| it[1] * it[2] <= 64.0 && it[3] * it[4] < 200.0);
    let launch = |it: &[f64], more: f64| {
        let rows = it[4] + if kernel.dimensions() > 1 { more / 2.0 } else { 0.0 };
        format!("{{{},{rows},1}}, {{{},{},1}}, 0, {}", it[3] + more, it[2], it[1], it[0])
    };
    let three = |at_size: &[Vec<f64>]| {
        let (first, other) = (&at_size[0], &at_size[at_size.len() / 2]);
        // A kernel may count its threads, and then the grid must be exact.
        let more =
            if advice.notes().iter().any(|it| it.contains("the number of threads")) { 0.0 } else { 4.0 };
        [launch(first, 0.0), launch(other, 0.0), launch(first, more)]
    };
    Vec::from_iter(small).chunk_by(|a, b| a[0] == b[0]).map(three).collect()
}

/// How many of these kernels get a grid. None may leave work undone.
fn compare(bodies: &[String]) -> usize {
    let code = String::from_iter(bodies.iter().enumerate().map(|(at, body)| kernel(at, body)));
    let advised = Vec::from_iter(Source::new(&code).kernels().unwrap().iter().map(launches));
    let cases = advised.iter().enumerate().flat_map(|(at, all)| all.iter().map(move |it| (at, it)));
    let runs = cases.clone().flat_map(|(at, three)| three.clone().map(|rest| (format!("k{at}"), 16, rest)));
    let sums = emulate(&Vec::from_iter(runs), &code, "").unwrap_or_else(|errors| panic!("{errors}"));
    let wrong = cases.zip(sums.chunks(3)).filter(|(_, sums)| sums.iter().any(|it| *it != sums[0]));
    let mut wrong = Vec::from_iter(wrong.map(|((at, three), _)| (&bodies[at], three)));
    wrong.dedup_by_key(|it| it.0);
    wrong.sort_by_key(|it| it.0.len());
    let shown = wrong.iter().take(10).map(|(body, three)| format!("\n{body}\n    under {three:?}"));
    assert!(wrong.is_empty(), "{} wrong:{}", wrong.len(), String::from_iter(shown));
    advised.iter().filter(|it| !it.is_empty()).count()
}

fn compare_random(seed: u64) -> usize {
    let mut random = Random(seed);
    compare(&Vec::from_iter((0..500).map(|_| random.sentence(GRAMMAR, 'T', 5))))
}

#[test]
fn a_grid_reaches_the_last_thread_that_has_work() {
    for (body, threads) in [
        ("if (x < max(n, 5000)) b[x] = 1;", 5000),
        ("if (x < (n > 5 ? 2 * n : n)) b[x] = 1;", 2048),
        ("if (x < (n + 255 & ~255) + 257) b[x] = 1;", 1536),
        ("if (x < n / 4) b[x] = 1; if (x < n % 4) b[n + x] = 1;", 256),
        ("int m = n; if (m < 5000) m = 5000; if (x < m) b[x] = 1;", 5000),
        ("if (x / (n + 1) < 3) b[x] = 1;", 3075),
        ("if (x / n / 4 < 3) b[x] = 1;", 12288),
        ("if (x < n - n / 100 * 100) b[x] = 1;", 99),
        ("if (x / 100 * 100 < n) b[x] = 1;", 1123),
        ("float v = 0; if (x < 2 * n) v = a[x]; if (x < n) b[x] = 1; atomicAdd(b + n, v);", 2048),
    ] {
        let [block, grid] =
            ["block_x", "grid_x"].map(|it| cell(&with_body(body), "k", 1024, it).parse::<u64>().unwrap());
        assert_eq!(grid, u64::div_ceil(threads, block), "{body}");
    }
    let triangle = with_body("if (x < n && blockIdx.y <= x) b[blockIdx.y * n + x] = 1;");
    assert_eq!(cell(&triangle, "k", 1024, "grid_y"), "1024");
}

#[test]
fn a_bound_that_is_not_known_is_not_hidden_by_one_that_is() {
    for body in [
        "if (x < 2 * n) b[x] = 1; if (x < a[0]) b[x] = 2;",
        "b[x] = 1; if (x < 2 * n) b[x] = 2; if (x < 97) b[x] = 3;",
    ] {
        assert_has(advise(&with_body(body), "k", 1024).notes().concat(), "does not show how many threads");
    }
}

#[test]
fn a_check_that_would_take_for_ever_to_solve_is_left_unsolved() {
    let index = (0..40).fold("x".to_owned(), |index, at| format!("({index} / (size{at} + 1) + 1)"));
    let notes = advise(&with_body(&format!("if ({index} < n) b[x] = 1;")), "k", 1024).notes().concat();
    assert_has(notes, "does not show how many threads");
}

#[test]
fn what_a_division_drops_is_not_forgotten() {
    let reason = |value| cell(&storing("", "", value), "k", 1024, "reason");
    for value in [
        "n / blockDim.x * blockDim.x",
        "floorf((float)n / blockDim.x) * blockDim.x",
        "blockDim.x / 2 * 2 - blockDim.x",
    ] {
        assert_has(reason(value), "depends on the size of the block");
    }
    for value in ["n - n / 4 * 4 ? threadIdx.x : 0", "(threadIdx.x + blockDim.x / 4) % 32"] {
        assert_has(reason(value), "depends on a thread's place");
    }
    for value in ["n * blockDim.x / blockDim.x", "n / blockDim.x - n / blockDim.x", "i / 2 * (n / 2)"] {
        assert_eq!(cell(&storing("", "", value), "k", 1024, "status"), "advised", "{value}");
    }
}

#[test]
fn a_ceiling_cannot_restore_what_an_integer_division_dropped() {
    let tiled = |count| {
        let body = format!(
            "for (int t = 0; t < {count}; t++) {{ int j = t * blockDim.x + threadIdx.x; if (j < n) b[blockIdx.x * n + j] = 1; }}"
        );
        with_body(&body).kernel("k").unwrap().forbids([32, 1, 1], 45)
    };
    assert_eq!(tiled("ceilf((float)n / blockDim.x)"), None);
    for count in ["ceilf(n / blockDim.x)", "ceilf((float)(n / blockDim.x))"] {
        assert!(tiled(count).is_some(), "{count}");
    }
}

#[test]
fn every_thread_must_take_its_share_of_a_loop() {
    let after = |test| {
        with_body(&format!("if ({test}) return; for (; x < n; x += gridDim.x * blockDim.x) b[x] = 1;"))
    };
    assert_eq!(cell(&after("x >= n"), "k", 1024, "status"), "advised");
    for test in ["x >= 5000", "x > 5000 && n > 1", "x % 3 != 0"] {
        assert_has(cell(&after(test), "k", 1024, "reason"), "only some of the grid's threads share");
    }
}

#[test]
fn a_random_kernel_gets_a_grid_that_covers_its_bounds() {
    let sized = compare_random(0);
    assert!(sized > 200, "{sized}");
}

#[test]
#[ignore = "takes minutes"]
fn and_so_do_many_more() {
    println!("of 20,000 kernels, {} get a grid", (1..=40).map(compare_random).sum::<usize>());
}
