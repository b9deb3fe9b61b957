//! Whether the host code would follow a new value of the name that sets a block.

use super::{advise, assert_has, cell, edited::edits, emulated::execute, widths};
use warpbook_cuda::Source;

const GUARDED: &str = "if (x < n) a[x] = 0;";
const PLANE: &str = "if (x < n && y < n) a[y * n + x] = 0;";
/// Grids that need nothing but the standard library.
const ROUNDED_UP: [&str; 7] = [
    "(n + B - 1) / B",
    "(n - 1) / B + 1",
    "n / B + 1",
    "n / B + (n % B ? 1 : 0)",
    "n / B + (n % B != 0)",
    "ceilf(float(n) / B)",
    "n <= B ? 1 : (n + B - 1) / B",
];
const LAUNCH: &str = "k<<<(n + B - 1) / B, B>>>(a, n);";

/// A kernel `k` with this `body`, and a function on line 14 with this `host` code. `B` is 64 and `H` is 4.
fn program(body: &str, host: &str) -> Source {
    Source::new(&format!(
        "#ifndef B\n#define B 64\n#endif\n#ifndef H\n#define H 4\n#endif
         __global__ void k(float *a, int n) {{
             int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
             {body}
         }}
         __global__ void other(float *a, int n) {{ a[blockIdx.x * blockDim.x + threadIdx.x] = n; }}
         template <class T> T blocks(T count, T side) {{ if (count % side) return count / side + 1; return count / side; }}
         void choose(int &side, const int &most) {{ side = most; }}
         void f(float *a, int n, int m, Matrix *p) {{ {host} }}"
    ))
}

fn flags(body: &str, host: &str) -> String {
    cell(&program(body, host), "k", 1024, "flags")
}

#[test]
fn a_grid_that_rounds_up_follows_however_it_is_spelled() {
    for grid in ROUNDED_UP.into_iter().chain([
        "(int)ceil(n / (double)B)",
        "std::ceil(1.0 * n * m / B)",
        "blocks(n, B)",
        "dim3(blocks<size_t>((size_t)n * m * n * m, B), 1, 1)",
        "(p->size() + B - 1) / B",
        "(p->end - p->start + B - 1) / B",
        "(1000 + B - 1) / B",
    ]) {
        let source = program(GUARDED, &format!("k<<<{grid}, B>>>(a, n);"));
        assert_has(format!("{grid}: {}", cell(&source, "k", 1000, "flags")), "-DB=");
        assert_eq!(advise(&source, "k", 1000).notes(), [""; 0], "{grid}");
    }
    for host in [
        "dim3 block(B); k<<<(n + block.x - 1) / block.x, block>>>(a, n);",
        "dim3 block, grid; block.x = B; grid.x = blocks(n, B); k<<<grid, block>>>(a, n);",
        "int2 size = make_int2(n, m); k<<<blocks(size.y, B), B>>>(a, n);",
        "int grid; grid = n + B - 1; grid = grid / B; k<<<grid, B>>>(a, n); grid = 0;",
        "int grid; while (m--) { grid = blocks(n, B); k<<<grid, B>>>(a, n); grid = 0; }",
    ] {
        assert_has(format!("{host}: {}", flags(GUARDED, host)), "-DB=");
    }
    assert_has(
        flags(PLANE, "dim3 t(B, H), g(blocks(n, B), (m + t.y - 1) / t.y); k<<<g, t>>>(a, n);"),
        "-DH=",
    );
}

#[test]
fn a_grid_that_would_stay_behind_gets_no_flag_and_a_note() {
    let lines = [
        "16",
        "B",
        "(n + 63) / B",
        "(n + B - 1) / 64",
        "(n + B - 1) >> 6",
        "min(blocks(n, B), 65535)",
        "(int)((float)n / B + 0.5)",
        "elsewhere(n, B)",
        &format!("{}blocks(n, B){}", "(".repeat(300), ")".repeat(300)),
    ];
    let lines = lines.map(|grid| (GUARDED, format!("k<<<{grid}, B>>>(a, n);")));
    let planes = ["blocks(n, B), blocks(n, 4)", "blocks(n, B), blocks(n, B)", "blocks(n, H), blocks(n, B)"];
    let planes = planes.map(|grid| (PLANE, format!("k<<<dim3({grid}), dim3(B, H)>>>(a, n);")));
    let others = [
        format!("{LAUNCH} k<<<16, B>>>(a, 1024);"),
        "int grid = blocks(n, B); if (m) grid = 16; k<<<grid, B>>>(a, n);".into(),
        "int grid = blocks(n, B); while (m--) { k<<<grid, B>>>(a, n); grid = 16; }".into(),
        "dim3 grid(blocks(n, B)); grid.x = 16; k<<<grid, B>>>(a, n);".into(),
        "k<<<dim3(blocks(n, B), blocks(m, B)), B>>>(a, n);".into(),
    ];
    for (body, host) in lines.into_iter().chain(planes).chain(others.map(|host| (GUARDED, host))) {
        let advice = advise(&program(body, &host), "k", 1024).to_string();
        assert!(advice.contains("Expected gain") && !advice.contains("-D"), "{host}: {advice}");
        assert_has(advice, "the grid of the launch on line 14 may not follow a new value of B");
    }
}

#[test]
fn a_grid_that_rounds_down_needs_a_block_that_divides() {
    for (grid, n, legal) in [
        ("n / B", 192, &[32.0, 64.0][..]),
        ("ceil(n / B)", 192, &[32.0, 64.0]),
        ("(size_t)(ceil((float)n) / (float)B)", 192, &[32.0, 64.0]),
        ("384 / B", 1024, &[32.0, 64.0, 128.0]),
    ] {
        let source = program(GUARDED, &format!("k<<<{grid}, B>>>(a, n);"));
        assert_has(advise(&source, "k", n), "the launch on line 14 rounds its grid down");
        assert_eq!(widths(&source, n), legal);
    }
}

#[test]
fn a_kernel_that_strides_or_takes_a_row_needs_no_new_grid() {
    let strided = "for (; x < n; x += gridDim.x * blockDim.x) a[x] = 0;";
    assert_has(flags(strided, "k<<<16, B>>>(a, n);"), "-DB=");
    assert_has(flags(strided, "k<<<min(blocks(n, B), 1024), B>>>(a, n);"), "-DB=");
    let row = "for (int j = threadIdx.x; j < n; j += blockDim.x) a[blockIdx.x * n + j] = 0;";
    assert_has(flags(row, "k<<<m, B>>>(a, n);"), "-DB=");
    assert_eq!(flags(row, "k<<<4096 / B, B>>>(a, n);"), "");
}

#[test]
fn dynamic_shared_memory_must_follow_too() {
    let staged = "extern __shared__ float s[]; s[threadIdx.x] = x < n ? a[x] : 0; __syncthreads();
                  if (x < n) a[x] = 2 * s[threadIdx.x];";
    let host = |bytes: &str| format!("k<<<blocks(n, B), B, {bytes}>>>(a, n);");
    for bytes in ["B * sizeof(float)", "4 * B + 64", "4096"] {
        assert_has(flags(staged, &host(bytes)), "-DB=");
    }
    for bytes in ["64 * sizeof(float)", "2 * B + 128"] {
        assert_eq!(flags(staged, &host(bytes)), "");
        assert_has(advise(&program(staged, &host(bytes)), "k", 1024), "the shared memory of the launch");
    }
}

#[test]
fn a_name_that_does_more_than_set_one_block_is_left_alone() {
    assert_has(flags(GUARDED, LAUNCH), "-DB=");
    // A new value would change the problem, even where the grid follows.
    for grid in ["1", "blocks(n, B)"] {
        assert_eq!(flags(GUARDED, &format!("k<<<{grid}, B>>>(a, B);")), "");
    }
    assert_has(advise(&program(GUARDED, &LAUNCH.repeat(33)), "k", 1024), "too many launches");
    for more in [
        "k<<<1, B>>>(a, B);",
        "k<<<blocks(n, B), 64>>>(a, n);",
        "other<<<n / B, 64>>>(a, n);",
        "other<<<n / 256, 256>>>(a, B);",
    ] {
        assert_eq!(flags(GUARDED, &format!("{LAUNCH} {more}")), "", "{more}");
    }
}

#[test]
fn a_launch_has_the_block_that_was_last_assigned() {
    let tied = "a[x] = threadIdx.x;";
    for (host, block) in [
        ("int t = 64; t = 96;", "96"),
        ("dim3 t; t.x = 8; t.y = 4;", "8x4"),
        ("dim3 t(8, 2); t = dim3(48);", "48"),
        ("int t = 64, u; choose(u, t);", "64"),
        ("int t = 64; choose(t, m);", ""),
        ("int t = 64; if (m) t = 96;", ""),
        ("int t = 64; t *= 2;", ""),
        ("dim3 t; elsewhere(t);", ""),
    ] {
        let source = program(tied, &format!("{host} k<<<m, t>>>(a, n);"));
        assert_eq!(cell(&source, "k", 1024, "all_sizes"), block, "{host}");
    }
    let assigned = program(GUARDED, "int t;\nt = 64;\nk<<<blocks(n, t), t>>>(a, n);");
    assert_has(advise(&assigned, "k", 1024), " on line 15\n");
    let early = program(GUARDED, "int t = 64, grid = blocks(n, t);\nt = 128; k<<<grid, t>>>(a, n);");
    assert_has(advise(&early, "k", 1024), "may not follow a new value of t");
}

#[test]
fn an_edited_grid_that_gets_a_flag_covers_the_size_as_a_compiler_has_it() {
    let (sides, sizes) = ([32, 64, 128, 256, 512, 1024], [45, 64, 192, 1000, 4096, 100_000]);
    let groups: [&[&str]; 3] =
        [&["B", "1", "32", "63", "64", "128"], &["+", "-", "*"], &["ceilf", "floorf", "roundf"]];
    let grids = Vec::from_iter(ROUNDED_UP.iter().flat_map(|it| edits(it, &groups)));
    let functions =
        grids.iter().enumerate().map(|(at, grid)| format!("int g{at}(int n) {{ return {grid}; }}\n"));
    let runs = (0..grids.len()).flat_map(|at| sides.map(|side| (format!("g{at}"), side, side.to_string())));
    let header = format!(
        "#include <initializer_list>
         #include <math.h>
         #define B TILE
         void launch(int grid(int), long side) {{ for (int n : {{{}}}) printf(\"%d\\n\", grid(n) * side >= n); }}\n",
        sizes.map(|it| it.to_string()).join(", ")
    );
    let covers = execute(&Vec::from_iter(runs), &header, &String::from_iter(functions), &["c++"]).unwrap();

    let (mut flagged, mut withheld, mut wrong) = (0, 0, Vec::new());
    for (grid, covers) in grids.iter().zip(covers.chunks(sides.len() * sizes.len())) {
        let covers = |side: usize, size: usize| covers[side * sizes.len() + size] == "1";
        // The source is taken to be right as written, at least where its block divides the size.
        if !(0..sizes.len()).all(|size| sizes[size] % 64 != 0 || covers(1, size)) {
            continue;
        }
        let source = program(GUARDED, &format!("k<<<{grid}, B>>>(a, n);"));
        if cell(&source, "k", 4096, "flags").is_empty() {
            withheld += 1;
            continue;
        }
        flagged += 1;
        let kernel = source.kernel("k").unwrap();
        for (size, n) in sizes.into_iter().enumerate().filter(|it| covers(1, it.0)) {
            for (at, side) in sides.into_iter().enumerate() {
                if !covers(at, size) && kernel.forbids([side, 1, 1], n).is_none() {
                    wrong.push(format!("{grid}, B = {side}, n = {n}"));
                }
            }
        }
    }
    println!("{} edits: {flagged} get a flag, and {withheld} that are right as written do not", grids.len());
    assert!(wrong.is_empty(), "{wrong:#?}");
    assert!(flagged > ROUNDED_UP.len() && withheld > ROUNDED_UP.len());
}
