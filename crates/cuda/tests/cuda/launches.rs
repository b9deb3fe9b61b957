//! What may be launched, and how the advice says to do it.

use super::{advise, assert_has, cell, widths, with_body};
use warpbook::prelude::*;
use warpbook_cuda::Source;

const TILED: &str = "__global__ void k(float *a, int n) {
    int x = blockIdx.x * SIDE + threadIdx.x, y = blockIdx.y * SIDE + threadIdx.y;
    if (x < n && y < n) a[y * n + x] = 0;
}";
const FREE: &str = "__global__ void k(float *a, int n) { int i = blockIdx.x * blockDim.x + threadIdx.x; if (i < n) a[i] = 0; }";

#[test]
fn the_grid_covers_what_the_bounds_check_lets_through() {
    for (body, threads) in [
        ("if (x < n) b[x] = 0;", 1000.0),
        ("if (x > n) return; b[x] = 0;", 1001.0),
        ("bool is_in = !(4 * x >= n * n); if (is_in) b[x] = 0;", 250_000.0),
        ("if (x < 5000) b[x] = 0;", 5000.0),
        ("if (x < n) b[x] = 0; if (x < 3 * n) b[x] += 1;", 3000.0),
        ("if (x < n) b[x] = 0; if (x < 4096) b[x] += 1;", 4096.0),
        ("if (x < n / 2) b[x] = 0; if (x == 600) b[x] = 1;", 601.0),
        ("if (x < min(5000, n)) b[x] = 0;", 5000.0),
        ("for (int i = 4 * x; i < min(n, 4 * x + 4); i++) b[i] = 0;", 250.0),
        (
            "for (int k = 0; k < 4; k++) { int i = x + (3 * blockIdx.x + k) * blockDim.x; if (i < n) b[i] = 0; }",
            250.0,
        ),
    ] {
        let all = advise(&with_body(body), "k", 1000)
            .candidates()
            .unwrap()
            .to_ndarray(&["block_x", "grid_x"])
            .unwrap();
        assert!(
            all.nrows() == 6 && all.rows().into_iter().all(|it| it[1] == (threads / it[0]).ceil()),
            "{body}: {all}"
        );
    }
    assert_eq!(widths(&with_body("b[x] = 0;"), 320), [32.0, 64.0]);
    assert_eq!(widths(&with_body("b[x] = 0;"), 200), [40.0, 50.0, 100.0, 200.0]);
    assert_eq!(widths(&with_body("b[x] = 0;"), 15), [1.0, 3.0, 5.0, 15.0]);
}

#[test]
fn a_check_that_bounds_no_single_axis_is_not_called_missing() {
    assert_has(advise(&with_body("b[x] = 0;"), "k", 64), "has no bounds check, so");
    assert_has(advise(&with_body("if (x + y < n) b[y * n + x] = 0;"), "k", 64), "no bounds check on y alone");
}

#[test]
fn a_shared_out_loop_must_end_at_one_place_for_all_threads() {
    for step in ["int i = x; TEST; i += gridDim.x * blockDim.x", "int i = threadIdx.x; TEST; i += blockDim.x"]
    {
        let looped = |test: &str| {
            let body = format!("bool found = 0; for ({step}) {{ b[i] = 1; if (a[i] > 5) found = 1; }}");
            with_body(&body.replace("TEST", test))
        };
        for test in ["i < n", "n != 7 && i <= a[0]", "i / 2 < n && a[1]", "!(i >= n || i > 999)"] {
            assert_eq!(cell(&looped(test), "k", 1024, "status"), "advised", "{step}: {test}");
        }
        for test in
            ["i < n && a[i]", "i < n && a[i] < 3", "i < n && i > 40", "i < n && !found", "i == n", "i != n"]
        {
            assert_has(cell(&looped(test), "k", 1024, "reason"), "a thread can leave early");
        }
    }
}

#[test]
fn a_grid_stride_loop_must_not_depend_on_how_many_threads_there_are() {
    let looped = |before: &str, body: &str, after: &str| {
        with_body(&format!(
            "{before} for (int i = x; i < n; i += gridDim.x * blockDim.x) {{ {body} }} {after}"
        ))
    };
    let total = |body| looped("float own = 0; curandState state;", body, "atomicAdd(b, own);");
    for free in [total("own += a[i];"), total("curand_init(7, i, 0, &state); own += curand_uniform(&state);")]
    {
        assert_eq!(cell(&free, "k", 1024, "status"), "advised");
    }
    for tied in
        [total("own = fmaxf(own, a[i]);"), looped("", "b[i] = x;", ""), looped("", "b[i] = *a++;", "")]
    {
        assert_has(cell(&tied, "k", 1024, "reason"), "grids of 2 and 1 left different values in b[");
    }
    let skipped = looped("if (x % 3 == 0)", "b[i] = 1;", "");
    assert_has(cell(&skipped, "k", 1024, "reason"), "only some of the grid's threads share");
    let seeded = "float own = 0; curandState state; curand_init(7, x, 0, &state);";
    let sampled = looped(seeded, "own += a[i] * curand_uniform(&state);", "atomicAdd(b, own);");
    assert_has(cell(&sampled, "k", 1024, "reason"), "so their number matters");
}

#[test]
fn a_count_of_threads_must_not_be_rounded_on_the_way() {
    let shifted = |by: &str| with_body(&format!("if (x < n) b[x] = a[x + {by}];"));
    for exact in ["blockDim.x * gridDim.x / 2", "blockDim.x / 32 * gridDim.x"] {
        assert_eq!(cell(&shifted(exact), "k", 1024, "status"), "advised", "{exact}");
    }
    for rounded in
        ["blockDim.x / 2 * gridDim.x", "(gridDim.x >> 1) * blockDim.x", "blockDim.x * 3 / 4 * gridDim.x"]
    {
        assert_has(cell(&shifted(rounded), "k", 1024, "reason"), "depends on the size of the block");
    }
}

#[test]
fn blocks_and_threads_that_are_numbered_in_one_sequence_lie_along_x() {
    let numbered = |body: &str, host: &str| {
        Source::new(&format!(
            "#ifndef W\n#define W 16\n#endif\n#ifndef H\n#define H 8\n#endif
            __global__ void k(float *a, int n) {{
                int t = threadIdx.y * blockDim.x + threadIdx.x;
                int i = (blockIdx.y * gridDim.x + blockIdx.x) * blockDim.x * blockDim.y + t;
                if (i < n * n) {{ {body} }}
            }} void f(int n) {{ {host} }}"
        ))
    };
    let assert_launches = |source: &Source, threads: f64, rows: f64| {
        let columns = ["block_x", "grid_x", "block_y", "grid_y"];
        let all = advise(source, "k", 1024).candidates().unwrap().to_ndarray(&columns).unwrap();
        let found = Vec::from_iter(all.outer_iter().map(|it| [it[0] * it[1], it[2], it[3]]));
        assert_eq!(found, [[threads, 1.0, rows]; 6]);
    };
    let plain = numbered("a[i] = 0;", "k<<<grid, dim3(16, 4)>>>(a, n);");
    assert_launches(&plain, 1_048_576.0, 1.0);
    assert_eq!(cell(&plain, "k", 1024, "default"), "64");
    let kernel = plain.kernel("k").unwrap();
    assert_eq!(kernel.forbids([8, 32, 1], 1024), None);
    assert_has(kernel.forbids([8, 8, 4], 1024).unwrap(), "ignores z");

    let staged = "__shared__ float s[W * H]; s[t] = a[i]; a[i] = s[t] + 1;";
    let tuned = numbered(staged, "k<<<n * n / (W * H), dim3(W, H)>>>(a, n);");
    assert_eq!(cell(&tuned, "k", 1024, "flags"), format!("-DW={} -DH=1", cell(&tuned, "k", 1024, "block_x")));

    for shaped in [
        "a[i] = threadIdx.x;",
        "a[i] = blockDim.y;",
        "if (threadIdx.x % 32 == 0) a[i] = 1;",
        "if (threadIdx.y == 0) a[i] = 1;",
        "a[i] = blockDim.x / 3 * blockDim.y;",
    ] {
        assert_eq!(cell(&numbered(shaped, ""), "k", 1024, "status"), "no advice", "{shaped}");
    }
    // One that tells the grid's rows apart keeps them, each with the same threads under any block.
    assert_launches(&numbered("a[i] = blockIdx.y;", ""), 1024.0, 1024.0);
    // The grid's width as the length of a row is no sequence of blocks.
    let image = with_body("b[y * gridDim.x * blockDim.x + x] = 0;");
    assert_eq!(image.kernel("k").unwrap().dimensions(), 2);
}

#[test]
fn launch_bounds_registers_and_the_device_limit_the_block() {
    let bounded = Source::new(&FREE.replace("void k", "void __launch_bounds__(128, 2) k"));
    assert_eq!(widths(&bounded, 4096), [32.0, 64.0, 128.0]);

    let (kernel, device) =
        (Source::new(FREE).kernel("k").unwrap().registers(200), Device::named("4070").unwrap());
    let all = Advisor::shipped().advise(&kernel, &device).unwrap().candidates().unwrap();
    assert_eq!(all.numbers("block_x").unwrap().into_iter().fold(0.0, f64::max), 256.0);

    let tall = with_body("if (x < 4 && y < n) b[4 * y + x] = 0;");
    assert!(
        advise(&tall, "k", 1 << 24)
            .candidates()
            .unwrap()
            .numbers("block_y")
            .unwrap()
            .iter()
            .all(|y| *y >= 512.0)
    );
    assert_has(cell(&tall, "k", 1 << 27, "reason"), "more than a grid holds");

    let amd = Device::named("mi210").unwrap();
    let shuffle = with_body("if (x < n) b[x] = __shfl_down(a[x], 1);").target(&amd).kernel("k").unwrap();
    assert_has(shuffle.forbids([32, 1, 1], 1024).unwrap(), "a multiple of 64");
}

#[test]
fn a_name_that_sets_the_block_is_named_with_its_value() {
    let flags = |text: &str| cell(&Source::new(text), "k", 1024, "flags");
    let side = advise(&Source::new(TILED), "k", 1024).block().unwrap();
    assert_eq!(side[0], side[1]);
    assert_eq!(flags(TILED), format!("-DSIDE={}", side[0]));
    for default in ["#define SIDE 8", "#ifdef BIG\n#define SIDE 32\n#else\n#define SIDE 8\n#endif"] {
        let header = format!("#ifndef ONCE\n#define ONCE\n#ifndef SIDE\n{default}\n#endif\n{TILED}\n#endif");
        assert_eq!(flags(&header), format!("-DSIDE={}", side[0]));
    }
    for (before, place) in [
        ("#define SIDE 8", "on line 1"),
        ("constexpr int SIDE = 8;", "on line 1"),
        // A flag would take the other definition away.
        ("#ifndef SIDE\n#define SIDE 8\n#define ROWS 4\n#endif", "on line 2"),
        ("#ifndef SIDE\nconst int rows = 4;\n#define SIDE 8\n#endif", "on line 3"),
        ("#ifndef SIDE\n#define SIDE 8\n#include <rows.h>\n#endif", "on line 2"),
        ("#ifndef SIDE\n#define SIDE 8\n#undef ROWS\n#endif", "on line 2"),
        ("#if !defined(SIDE) && !defined(ROWS)\n#define SIDE 8\n#define ROWS 4\n#endif", "on line 2"),
        // It would bring one in.
        ("#ifndef SIDE\n#define SIDE 8\n#else\n#define ROWS 4\n#endif", "on line 2"),
        ("#ifdef SIDE\nconst int rows = 4;\n#else\n#define SIDE 8\n#endif", "on line 4"),
        ("#ifdef SIDE\n#define ROWS 4\n#endif\n#ifndef SIDE\n#define SIDE 8\n#endif", "on line 5"),
        // It would be undone, or replace another name.
        ("#undef SIDE\n#ifndef SIDE\n#define SIDE 8\n#endif", "on line 3"),
        ("#if defined(SIDE) || defined(__CUDACC__)\n#define SIDE 8\n#endif", "on line 2"),
        ("void f(int SIDE);\n#ifndef SIDE\n#define SIDE 8\n#endif", "on line 3"),
        ("template <int SIDE>", "in the template's arguments"),
    ] {
        let source = Source::new(&format!("{before}\n{TILED}"));
        assert_eq!(cell(&source, "k", 1024, "flags"), "");
        assert_has(advise(&source, "k", 1024), &format!("Set SIDE to {} {place}", side[0]));
    }
}

#[test]
fn a_macro_that_another_kernel_depends_on_is_left_alone() {
    let other = "__global__ void other(float *a) { a[threadIdx.x] = SIDE; }";
    let source = Source::new(&format!("#ifndef SIDE\n#define SIDE 8\n#endif\n{TILED}\n{other}"));
    assert_eq!(["status", "all_sizes", "flags"].map(|it| cell(&source, "k", 1024, it)), ["fixed", "8x8", ""]);
    assert_has(advise(&source, "k", 1024), "other also depends on SIDE");

    let pasted = "#define JOIN(a, b) a##b\n#define SIZED(a, b) JOIN(a, b)\nvoid f() { SIZED(fill, SIDE)(); }";
    for special in ["#if SIDE > 8\n#error\n#endif", pasted] {
        let source = Source::new(&format!("#define SIDE 8\n{special}\n{TILED}"));
        assert_eq!(cell(&source, "k", 1024, "status"), "fixed");
    }
}

#[test]
fn a_block_that_the_source_fixes_is_kept() {
    let literal = Source::new(&TILED.replace("SIDE", "16"));
    assert_eq!(
        ["status", "block_x", "block_y", "grid_y"].map(|it| cell(&literal, "k", 100, it)),
        ["fixed", "16", "16", "7"]
    );

    // Each thread takes four rows, so the tile is not the block.
    let coarse = "__global__ void k(float *a, int n) {
        int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 32 + threadIdx.y;
        for (int j = 0; j < 32; j += 8) a[(y + j) * n + x] = 0; }";
    assert_eq!(cell(&Source::new(coarse), "k", 128, "status"), "no advice");
    let launched = Source::new(&format!(
        "{coarse} void f() {{ const int rows = 8; k<<<grid, dim3(32, rows)>>>(a, n); }}"
    ));
    assert_eq!(
        ["status", "all_sizes", "grid_x"].map(|it| cell(&launched, "k", 128, it)),
        ["fixed", "32x8", ""]
    );
    let changed = Source::new(&format!(
        "{coarse} void f() {{ dim3 block(32); block.y = rows(); k<<<grid, block>>>(a, n); }}"
    ));
    assert_eq!(cell(&changed, "k", 128, "status"), "no advice");
}

#[test]
fn a_launch_takes_its_block_from_the_declaration_in_scope() {
    let own_block = |host: &str| {
        let code =
            format!("{FREE} const int side = 32; void other(int side) {{ side++; }} void f() {{ {host} }}");
        cell(&Source::new(&code.replace("LAUNCH", "k<<<grid, side>>>(a, n);")), "k", 1024, "default")
    };
    assert_eq!(own_block("LAUNCH int side = 64;"), "32");
    assert_eq!(own_block("int side = 64; { int side = 96; } LAUNCH"), "64");
    assert_eq!(own_block("int side = 64; { int side = 96; LAUNCH }"), "96");
    assert_eq!(own_block("struct Own { void g() {} }; int side = 64; LAUNCH"), "64");
    // What is changed is unknown, which leaves the usual block.
    for change in ["side *= 2;", "side++;", "read(&side);"] {
        assert_eq!(own_block(&format!("int side = 64; {change} LAUNCH")), "256");
    }
}

#[test]
fn hidden_assumptions_about_the_launch_are_respected() {
    let state = "for (int i = x; i < n; i += gridDim.x * blockDim.x) b[i] = a[x];";
    assert_has(cell(&with_body(state), "k", 128, "reason"), "its own for each thread of a grid-stride loop");
    let lockstep = "__shared__ float s[64]; s[threadIdx.x] = a[x];
for (int h = blockDim.x / 2; h > 0; h /= 2) if (threadIdx.x < h) s[threadIdx.x] += s[threadIdx.x + h];
if (threadIdx.x == 0) atomicAdd(b, s[0]);";
    assert_has(cell(&with_body(lockstep), "k", 128, "reason"), "with no barrier");
    let half_warp = FREE.replace("= 0", "= __shfl_down(a[i], 8)") + " void f() { k<<<8, 16>>>(a, n); }";
    assert_eq!(["status", "block_x"].map(|it| cell(&Source::new(&half_warp), "k", 128, it)), ["fixed", "16"]);
}

#[test]
fn partial_results_are_free_only_on_the_users_word() {
    let source = Source::new(include_str!("kernels.cu"));
    assert_has(cell(&source, "tied_partials", 4096, "reason"), "--partial-results");
    let freed = source.partial_results().kernel("tied_partials").unwrap();
    assert_eq!(freed.forbids([128, 1, 1], 3072), None);
    assert_has(freed.forbids([96, 1, 1], 3072).unwrap(), "needs a power of two");
}

#[test]
fn code_that_cannot_be_followed_gets_its_line_and_cause() {
    for (body, cause) in [
        ("b[x] = ({ if (n) return; 1; });", "line 3 jumps out of an expression"),
        ("b[x] = mystery(x);", "line 3 calls mystery, whose code is not at hand"),
        ("again: b[x] = 0; goto again;", "line 3 has a goto"),
        ("auto f = [&] { b[x] = 0; }; f();", "a lambda expression cannot be analysed"),
        ("asm(\"mov.u32 %0, %tid.x;\" : \"=r\"(x)); b[x] = 0;", "has assembly with `%tid`"),
        ("k<<<1, 1>>>(a, b, n);", "launches another kernel"),
        ("", "writes nothing"),
    ] {
        assert_eq!(cell(&with_body(body), "k", 128, "status"), "no advice");
        assert_has(cell(&with_body(body), "k", 128, "reason"), cause);
    }
}

#[test]
fn advice_follows_the_direction_in_which_memory_is_contiguous() {
    let block = |index: &str| {
        advise(&with_body(&format!("if (x < n && y < n) b[{index}] = a[{index}];")), "k", 4096)
            .block()
            .unwrap()
    };
    assert!(block("y * n + x")[0] >= 16);
    assert!(block("x * n + y")[0] <= 4);
}

#[test]
fn a_default_block_stays_where_every_shape_is_as_scattered() {
    let block = |body| advise(&with_body(&format!("if (x < n && y < n) {body}")), "k", 512).block();
    assert_eq!(block("b[(y * n + x) * n] = 0;"), Some([16, 16, 1]));
    assert_eq!(block("b[x * 40503 ^ y] = 0;"), Some([16, 16, 1]));
    // Here the shapes differ in how much they keep in the cache.
    assert_ne!(
        block("for (int k = 0; k < n; k++) b[(y * n + x) * n + k] = a[(x * n + y) * n + k];"),
        Some([16, 16, 1])
    );
}

#[test]
fn a_total_for_each_block_calls_for_large_blocks_once_registers_are_known() {
    let source = Source::new(
        "__global__ void count(const float *a, int *total, int n) {
            __shared__ int own;
            int i = blockIdx.x * blockDim.x + threadIdx.x;
            if (threadIdx.x == 0) own = 0;
            __syncthreads();
            if (i < n && a[i] > 0.0f) atomicAdd(&own, 1);
            __syncthreads();
            if (threadIdx.x == 0) atomicAdd(total, own);
        }",
    );
    let (kernel, device) = (source.kernel("count").unwrap(), Device::named("h100 sxm5").unwrap());
    let advise = |kernel| Advisor::shipped().sizes(&[1 << 22]).advise(&kernel, &device).unwrap();
    let (without, with) = (advise(kernel.clone()), advise(kernel.registers(16)));
    assert_eq!([without.block(), with.block()], [Some([256, 1, 1]), Some([1024, 1, 1])]);
    assert!(without.to_string().contains("x faster, but needs a register count"), "{without}");
    assert!(with.to_string().contains("4096 atomics queue for one address rather than 16384"), "{with}");
    assert!(!with.to_string().contains("at least 1 threads"), "{with}");
}
