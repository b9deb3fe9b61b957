//! What the trial run of a kernel's blocks finds, and what it says when it cannot run.

use super::{
    advise, assert_advised, assert_has, cell,
    emulated::{alone, emulate, free_names},
};
use warpbook_cuda::Source;

const UNTRIED: &str = "no trial run compared its blocks";

/// A sum in which threads past the end add `pad`, so that its block is free only if `code` leaves that 0.
fn padded_sum(name: &str, code: &str) -> String {
    format!(
        "__global__ void {name}(const int *in, int *out, int n) {{
             __shared__ int part[256];
             int t = threadIdx.x, i = blockIdx.x * blockDim.x + t, pad = 0;
             {code}
             part[t] = i < n ? in[i] : pad;
             for (int half = blockDim.x / 2; half > 0; half /= 2) {{
                 __syncthreads();
                 if (t < half) part[t] += part[t + half];
             }}
             if (t == 0) atomicAdd(out, part[0]);
         }}\n"
    )
}

/// Checks that each piece of code gives every thread's `pad` its value, both in the emulator and in a trial.
fn assert_computes(helpers: &str, cases: &[(&str, i32)]) {
    let kernel = |at: usize, off: i32| {
        padded_sum(&format!("k{at}"), &format!("{} pad -= {};", cases[at].0, cases[at].1 + off))
    };
    let launches = ["{2,1,1}, {32,1,1}, 0, 45", "{1,1,1}, {128,1,1}, 0, 45"];
    let runs = (0..cases.len()).flat_map(|at| launches.map(|rest| (format!("k{at}"), 16, rest.into())));
    let program = helpers.to_owned() + &String::from_iter((0..cases.len()).map(|at| kernel(at, 0)));
    let sums = emulate(&Vec::from_iter(runs), &program, "").unwrap();

    for (at, (code, _)) in cases.iter().enumerate() {
        assert_eq!(sums[2 * at], sums[2 * at + 1], "C++ gives another value for {code}");
        let [right, wrong] = [0, 1].map(|off| Source::new(&(helpers.to_owned() + &kernel(at, off))));
        let name = format!("k{at}");
        assert_advised(&right, &name, 128);
        assert_has(cell(&wrong, &name, 128, "reason"), "left different values in out[0]");
    }
}

#[test]
fn a_trial_computes_as_a_compiler_does() {
    let helpers = "__device__ void twice(int &it) { it *= 2; }
        __device__ void set(int *it, int to = 4) { *it = to; }
        __device__ int sign(float it) { if (it < 0) return -1; return it > 0; }
        template <int BY, class T> __device__ T scaled(T it) { return BY * it; }
        struct Span { short from; float width; int *data; int2 ends[2]; };
        __device__ int2 operator+(int2 a, const int2 &b) { return {a.x + b.x, a.y + b.y}; }
        __device__ void operator *=(int2 &a, int by) { a.x *= by, a.y *= by; }
        __device__ int2 sorted(int2 it) { if (it.x < it.y) return it; it = {it.y, it.x}; return it; }
        __device__ int size(int it) { return 1; }
        __device__ int size(float it) { return 2; }
        __device__ int size(int2 it) { return 3; }
        __device__ int size(const Span &it) { return 4; }\n";
    let cases = [
        ("pad = -7 / 2 * 10 + -7 % 2;", -31),
        ("pad = 7 / 2.0f * 3;", 10),
        ("pad = (int)2.9 + static_cast<int>(-1.5) + int(0.5);", 1),
        ("pad = (5 << 3 | 3) ^ (~2 & 0xf) ^ 96 >> 4;", 32),
        ("int a = 1, b = a++, c = --a; pad = 100 * a + 10 * b + c;", 111),
        ("int a = 0; bool b = a && (a = 5), c = !a || (a = 7); pad = a + b + 2 * c;", 2),
        ("for (int k = 0; ; k++) { if (k % 2) continue; if (k > 6) break; pad += k; }", 12),
        ("do pad += 3; while (pad < 0); while (pad < 20) pad *= 2;", 24),
        ("int a = 2; { int a = 5; pad = a; } pad += a;", 7),
        ("int own[4] = {3, 4}, *at = own + 1; pad = 10 * *at + at[1] + at[-1];", 43),
        ("int own[2][3]; own[0][2] = 5, own[1][0] = 6; pad = own[0][2] * own[1][0];", 30),
        ("int own[2] = {1, 2}, &it = own[i % 2]; if (i % 2) it = 7; else it += 6; pad = own[i % 2];", 7),
        ("set(&pad); twice(pad);", 8),
        ("pad = 100 * sign(0.5f) + 10 * sign(0) + sign(-2) + scaled<3, int>(2.5);", 105),
        ("pad = sizeof(double) + ceil(n / 1e6);", 9),
        ("pad = 1000 * rint(2.5) + 100 * round(2.5) + 10 * fabs(-4.0) - floor(-0.5);", 2341),
        ("pad = 1000 * (exp(1.0) + exp2(0.5) + log(3.0) + log2(5.0) + sqrt(7.0));", 10198),
        ("pad = 1000 * (sin(1.0) + 2 * cos(1.0) + 3 * cosh(1.0) + 4 * tanh(1.0));", 9597),
        ("pad = pow(2.0, 5.0) + 100 * fmin(3.0, 4.0) + 1000 * fmax(3.0, 4.0) + fma(2.0, 3.0, 1.0);", 4339),
        ("switch (i % 3) { case 0: pad = 2; case 1: pad += i % 3 ? 5 : 3; break; default: pad = 5; }", 5),
        ("switch (n) { case -1: pad = 9; } switch (i) { default: pad++; case -1: pad += 2; }", 3),
        ("for (int k = 0; k < 4; k++) { switch (k) { case 1: continue; case 2: break; } pad += k; }", 5),
        ("int2 a = make_int2(1, 2), b = a; b.y = 7; pad = 100 * a.y + 10 * b.x + b.y;", 217),
        ("int own[8] = {1, 2, 3, 4, 5, 6, 7, 8}; int4 a = ((int4 *)own)[1]; pad = 10 * a.x + a.w;", 58),
        ("int4 a = {3, 4}; int *each = (int *)&a; each[2] += 5; pad = 100 * each[1] + 10 * a.z + a.w;", 450),
        ("int own[2] = {8, 9}; Span a = {2, 2.5, own}, *at = &a; at->data++; pad = *a.data * a.width;", 22),
        ("Span a[2] = {}; a[1].ends[1].y = 6; a[0] = a[1]; pad = a[0].ends[1].y + a[0].ends[0].y;", 6),
        ("int2 a = sorted({3 + i % 2, 4 - i % 2}); pad = 10 * a.x + sorted(int2{9, 1}).y;", 39),
        ("int2 a = {1, 2}, b = {2, 1}, c = (i % 2 ? a : b) + (i % 2 ? b : a); c *= 2; pad = c.x * c.y;", 36),
        ("pad = 1000 * size(Span{}) + 100 * size(int2{}) + 10 * size(0.5f) + size(n);", 4321),
        ("dim3 own = {2, 3, 4}; pad = own.x * own.z;", 8),
    ];
    assert_computes(helpers, &cases);
}

#[test]
fn a_trial_wraps_and_converts_integers_as_a_compiler_does() {
    let helpers = "typedef unsigned short Index;
        struct Pair { unsigned char low; bool is_set; };
        __device__ int size(unsigned char it) { return 1; }
        __device__ int size(int it) { return 2; }
        __device__ int size(unsigned it) { return 3; }\n";
    let cases = [
        ("int a = 1 << 31; pad = a / 1000000;", -2147),
        ("unsigned a = 0; pad = (a - 1) % 1000 + 1000 * (a - 1 < 5) + 2000 * (-1 < a);", 295),
        ("pad = (blockIdx.x * blockDim.x + t - 9999 > 0) + 2 * (i - 9999 > 0);", 1),
        ("pad = 100 * (0xffffffff >> 28) + 10 * (-8 >> 1u) + (~0u >> 30);", 1463),
        ("pad = (0x80000000 > -1) + 2 * (2147483648 > -1) + 4 * (1u > -1) + 8 * (1l > -1);", 10),
        ("unsigned a = 2654435761u; pad = a * a % 1000;", 681),
        ("long long a = 1 << 30; pad = a * 8 / (1 << 30) + (1ull << 40 >> 36);", 24),
        ("unsigned char a = 200, b = a + a; pad = 1000 * b + (a + a);", 144_400),
        ("signed char a = 127; if (i % 2) a++; else a += 1; pad = a;", -128),
        ("if (i % 2) { Index a = i % 2; a -= 2; pad = a; } else pad = (Index)-1;", 65535),
        ("int half = 9; pad = (Index)(3.5 - 1) * 10 + ((half) - 1);", 28),
        ("int own[1] = {70000}; pad = (Index)*own + 2 * (Index)-1 / 2;", 69999),
        ("bool a = 256, b = 0.25; pad = a + b + (bool)-3;", 3),
        ("Pair a; a.low = 257, a.is_set = 6; pad = 10 * a.low + a.is_set;", 11),
        ("uint2 a = {0, 0}; a.x--; pad = a.x >> 30;", 3),
        ("pad = 100 * size(1u) + 10 * size(i) + size((unsigned char)i);", 321),
    ];
    assert_computes(helpers, &cases);
}

#[test]
fn padding_that_overflows_is_found() {
    let nearest = |start: &str| {
        let code = format!(
            "__global__ void k(const int *in, int *out, int n, int step) {{
                 __shared__ int part[1024];
                 int t = threadIdx.x, low = {start};
                 for (int i = t; i < n; i += blockDim.x) low = min(low, in[blockIdx.x * n + i]);
                 part[t] = low + step;
                 for (int half = blockDim.x / 2; half > 0; half /= 2) {{
                     __syncthreads();
                     if (t < half) part[t] = min(part[t], part[t + half]);
                 }}
                 if (t == 0) out[blockIdx.x] = part[0];
             }}"
        );
        Source::new(&code)
    };
    assert_eq!(cell(&nearest("INT_MAX / 2"), "k", 1024, "status"), "advised");
    assert_has(cell(&nearest("INT_MAX"), "k", 1024, "reason"), "left different values in out[0]");
}

#[test]
fn a_size_whose_threads_an_int_cannot_count_is_not_tried() {
    let source = Source::new(
        "__global__ void k(const float *in, float *out, size_t a, size_t b, size_t c, size_t d) {
             size_t i = blockIdx.x * blockDim.x + threadIdx.x;
             if (i < a * b * c * d) atomicAdd(out, in[i]);
         }",
    );
    assert_advised(&source, "k", 128);
    assert!(!advise(&source, "k", 128).to_string().contains(UNTRIED));
}

#[test]
fn a_trial_exchanges_between_lanes_as_a_warp_does() {
    let cases = [
        ("pad = __popc(__ballot_sync(~0, i % 4 == 3)) + (__ballot_sync(~0, i % 32 == 4) & 0xff);", 24),
        ("pad = 2 * __any_sync(~0, i % 32 == 9) + __all_sync(~0, i % 32 != 9) + 4 * __all_sync(~0, n);", 6),
        ("pad = __shfl_sync(~0, i % 32, 37) + 10 * __shfl_sync(~0, i % 8, 11, 8);", 35),
        ("pad = i - __shfl_up_sync(~0, i, 3, 16) + (i % 16 < 3 ? 3 : 0);", 3),
        ("pad = __shfl_down_sync(~0, i, 5, 8) - i + (i % 8 < 3 ? 0 : 5);", 5),
        ("pad = __shfl_xor_sync(~0, i, 21) ^ i;", 21),
        ("pad = i - __shfl_xor_sync(~0, i, 8, 8) + (i & 8 ? 0 : 8);", 8),
        ("pad = __reduce_add_sync(~0, i % 32);", 496),
        ("pad = 100 * __reduce_min_sync(~0, i % 32 - 4) + __reduce_max_sync(~0, i % 7);", -394),
        ("pad = 100 * __reduce_and_sync(~0, i % 32 | 9) + __reduce_or_sync(~0, i & 22);", 922),
        ("pad = __reduce_xor_sync(~0, i % 32 < 3 ? i % 32 + 4 : 0);", 7),
        ("pad = __reduce_add_sync(0x55555555u << i % 2, i % 32 / 2);", 120),
        ("pad = __ballot_sync(0xffffu << (i & 16), i % 16 == 2) >> (i & 16);", 4),
        ("TILE_OF(8); pad = tile.ballot(i % 8 == 2 || i % 8 == 5);", 36),
        ("TILE_OF(8); pad = tile.any(i % 32 == 9) + (i % 32 / 8 != 1) + 2 * tile.all(n);", 3),
        ("TILE_OF(8); pad = tile.all(i % 32 != 9) + (i % 32 / 8 == 1);", 1),
        ("TILE_OF(4); pad = tile.shfl(i, 3) - i + tile.thread_rank();", 3),
        ("TILE_OF(4); pad = cg::reduce(tile, i % 4, cg::plus<int>());", 6),
        (
            "TILE_OF(4); pad = cg::reduce(tile, i, cg::greater<int>()) - cg::reduce(tile, i, cg::less<int>());",
            3,
        ),
        (
            "TILE_OF(4); pad = cg::reduce(tile, i, cg::bit_or<int>()) - cg::reduce(tile, i, cg::bit_and<int>());",
            3,
        ),
        ("TILE_OF(2); pad = cg::reduce(tile, i % 2 + 5, cg::bit_xor<int>());", 3),
    ];
    assert_computes(
        "#define TILE_OF(n) auto tile = cg::tiled_partition<n>(cg::this_thread_block())\n",
        &cases,
    );
}

#[test]
fn an_atomic_exclusive_or_is_tried() {
    let kernel =
        |pad: &str| Source::new(&padded_sum("k", &format!("atomicXor(out + 1, i < n ? in[i] : {pad});")));
    assert_eq!(cell(&kernel("0"), "k", 128, "status"), "advised");
    assert_has(cell(&kernel("i == 100"), "k", 128, "reason"), "left different values in out[1]");
}

#[test]
fn a_missing_barrier_is_found_with_its_line() {
    let racing = Source::new(&padded_sum("k", "part[t] = 1; __syncthreads(); pad = part[0] - 1;"));
    assert_has(cell(&racing, "k", 128, "reason"), "two warps raced for part on line 5");

    // One warp cannot race with itself, so this is right as it stands.
    let tiled = Source::new(
        "#define SIDE 32
         __global__ void k(const int *in, int *out, int n) {
             __shared__ int tile[SIDE];
             int i = blockIdx.x * SIDE + threadIdx.x, sum = 0;
             for (int first = 0; first < n; first += SIDE) {
                 tile[threadIdx.x] = first + threadIdx.x < n ? in[first + threadIdx.x] : 0;
                 __syncthreads();
                 for (int k = 0; k < SIDE; k++) sum += tile[k];
             }
             if (i < n) out[i] = sum;
         }",
    );
    assert_eq!(["status", "block_x"].map(|it| cell(&tiled, "k", 1024, it)), ["fixed", "32"]);
    assert_has(cell(&tiled, "k", 1024, "reason"), "two warps raced for tile on line 6");
}

#[test]
fn a_fault_under_some_blocks_only_is_found() {
    for (code, reason) in [
        (
            "int own[2]; own[blockDim.x / 128] = 0;",
            "a block of 256 went outside own on line 4, and one of 128 did not",
        ),
        ("for (int k = t; k > 40; k++) {}", "the loop on line 4 had not ended"),
        ("for (int k = blockDim.x; k < 40; k /= 2) {}", "with a block of 32, and took 0 with 256"),
    ] {
        assert_has(cell(&Source::new(&padded_sum("k", code)), "k", 128, "reason"), reason);
    }
    // The made-up input is too large for this table, whatever the block.
    let lookup = Source::new(&padded_sum("k", "int own[4] = {}; pad = 0 * own[in[3]];"));
    assert_eq!(cell(&lookup, "k", 128, "status"), "advised");
}

#[test]
fn odd_blocks_and_the_last_rows_are_tried_too() {
    for (name, sound, faulty) in [
        ("halo", "if (threadIdx.x < RADIUS)", "if (0 < RADIUS)"),
        ("below_row_maximum", "= best[0] -", "= best[blockIdx.x] -"),
    ] {
        let source = Source::new(&format!("{:?}", alone(name)).replace(sound, faulty));
        assert_has(cell(&source, name, 192, "reason"), "in a trial run");
    }
}

#[test]
fn a_structure_can_be_the_kernels_argument_and_what_a_warp_reduces() {
    let kernel = |pad: &str| {
        Source::new(&format!(
            "struct Row {{ int length; const float *data; }};
             struct Moments {{ float sum, count; }};
             __device__ Moments join(Moments a, Moments b) {{ return {{a.sum + b.sum, a.count + b.count}}; }}
             __global__ void k(Row row, float *out) {{
                 auto warp = cg::tiled_partition<32>(cg::this_thread_block());
                 int i = blockIdx.x * blockDim.x + threadIdx.x;
                 Moments own = {{0, {pad}}};
                 if (i < row.length) own = {{row.data[i], 1}};
                 own = cg::reduce(warp, own, join);
                 if (warp.thread_rank() == 0) atomicAdd(out, own.sum), atomicAdd(out + 1, own.count);
             }}"
        ))
    };
    let sound = advise(&kernel("0"), "k", 128).to_string();
    assert!(sound.contains("Expected gain") && !sound.contains(UNTRIED), "{sound}");
    assert_has(cell(&kernel("1"), "k", 128, "reason"), "left different values in out[1]");
}

#[test]
fn a_kernel_that_cannot_be_tried_says_so_and_keeps_its_advice_unless_it_reduces() {
    for (code, cause) in [
        ("union { int whole; short halves[2]; } it; it.whole = 0;", "line 4 has `union"),
        ("int own[1] = {0}; pad = *(short *)own;", "line 4 has `*(short *)own`"),
        ("if (i < n) pad = 0 * atomicAdd(out + 1, 1);", "line 4 has `atomicAdd"),
        ("for (int k = 0; k < n * n * n * n; k++) pad *= 2;", "quick to run"),
        ("while (n > 0) pad *= 2;", "quick to run"),
        ("int own[1 << 30] = {};", "quick to run"),
        ("pad = *(int *)8;", "line 4 has `*(int *)8`"),
        ("pad = *(int *)(uint)+8;", "line 4 has `*(int *)(uint)+8`"),
    ] {
        let reduced = padded_sum("k", code);
        let start = &reduced[..reduced.find("part[t] =").unwrap()];
        let atomic = format!("{start} if (i < n) atomicAdd(out, in[i] + pad); }}");
        for (text, status) in [(&atomic, "advised"), (&reduced, "no advice")] {
            let advice = advise(&Source::new(text), "k", 128);
            assert_eq!(advice.table().unwrap().strings("status").unwrap(), [status], "{advice}");
            assert_has(&advice, UNTRIED);
            assert_has(&advice, cause);
        }
    }
}

#[test]
fn the_kernels_that_the_emulator_checks_are_all_tried() {
    for name in free_names() {
        let advice = advise(&alone(name), name, 192).to_string();
        assert!(!advice.contains(UNTRIED), "{advice}");
    }
}

#[test]
fn a_tree_of_one_width_is_refused_whether_or_not_it_can_be_tried() {
    for (parameter, row) in [("const int *in", "in + blockIdx.x * n"), ("const int **in", "in[blockIdx.x]")] {
        let source = Source::new(&format!(
            "__global__ void k({parameter}, int *out, int n) {{
                 __shared__ int part[1024];
                 const int *row = {row};
                 int t = threadIdx.x;
                 part[t] = 0;
                 for (int tile = 0; tile < (n + blockDim.x - 1) / blockDim.x; tile++)
                     if (tile * blockDim.x + t < n) part[t] += row[tile * blockDim.x + t];
                 for (int half = 128; half > 0; half /= 2) {{
                     __syncthreads();
                     if (t < half) part[t] += part[t + half];
                 }}
                 if (t == 0) out[blockIdx.x] = part[0];
             }}"
        ));
        assert_eq!(cell(&source, "k", 1024, "status"), "no advice");
        assert_has(cell(&source, "k", 1024, "reason"), "trial run");
    }
}
