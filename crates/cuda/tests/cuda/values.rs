//! Values whose type decides what the code does with them.

use super::{assert_has, cell, storing};
use warpbook_cuda::Source;

const BY_PLACE: &str = "depends on a thread's place within its block";

#[test]
fn a_store_through_any_kind_of_pointer_is_seen() {
    let source = |pointer: &str, index: &str| {
        Source::new(&format!(
            "typedef int *Row;
             struct List {{ int *items, *more, count; __device__ int &operator[](int k) {{ return items[k]; }} }};
             template <class T> __global__ void k(int **rows, Row row, Row *table, List list, List *lists, T any, int n) {{
                 int i = blockIdx.x * blockDim.x + threadIdx.x;
                 List loaded = lists[0], copied = {{list.more, list.items, 1}};
                 int *both[2] = {{rows[0], rows[1]}};
                 auto from_table = rows[1], from_member = lists[1].items, moved = list.items + n;
                 auto chosen = n > 2 ? list.items : list.more;
                 Row aliased = table[0];
                 if (i < n) {pointer}[{index}] = 1;
             }}
             void run() {{ k<int *><<<grid, block>>>(); }}"
        ))
    };
    for pointer in
        "row any loaded loaded.items copied.items both[1] from_table from_member moved chosen aliased"
            .split(' ')
    {
        assert_has(cell(&source(pointer, "threadIdx.x"), "k", 64, "reason"), BY_PLACE);
        assert_eq!(cell(&source(pointer, "i"), "k", 64, "status"), "advised", "{pointer}");
    }
}

#[test]
fn a_threads_own_structure_is_not_taken_for_memory() {
    let before = "struct Four { int all[4]; __device__ int &operator[](int k) { return all[k]; } };
                  struct Other { int *all; };";
    let source =
        storing(before, "Four own, loaded = *(Four *)b; own[0] = i; own.all[1] = loaded[2];", "own[1]");
    assert_eq!(source.kernel("k").unwrap().accesses().unwrap().strings("array").unwrap(), ["b", "b"]);
}

#[test]
fn a_conversion_does_not_hide_a_dependence() {
    for (setup, value) in [
        ("", "(float)1 / 2 * threadIdx.x"),
        ("", "1 / static_cast<double>(4) * threadIdx.x"),
        ("float share = 1; share /= 2;", "share * threadIdx.x"),
        ("auto one = (float)1;", "one / 2 * threadIdx.x"),
        ("", "sizeof(int[4]) == 16 ? threadIdx.x : 0"),
        ("signed char t = threadIdx.x;", "blockIdx.x * blockDim.x + t"),
        ("", "blockIdx.x * blockDim.x + (bool)threadIdx.x"),
        ("signed char t; t = threadIdx.x;", "blockIdx.x * blockDim.x + t"),
        ("", "blockIdx.x * blockDim.x + uint8_t(threadIdx.x)"),
        ("", "floorf(1) / 2 * threadIdx.x"),
        ("static int last; last = threadIdx.x;", "1"),
    ] {
        assert_has(cell(&storing("", setup, value), "k", 64, "reason"), BY_PLACE);
    }
    assert_eq!(cell(&storing("", "int none = 1 / 2;", "none * threadIdx.x"), "k", 64, "status"), "advised");
}

#[test]
fn what_a_conversion_to_an_integer_drops_is_not_forgotten() {
    let before = "struct Grid { float step, x; int2 cells; };
                  __constant__ Grid grid; __constant__ float step; __constant__ float2 steps;
                  __device__ int whole(float x) { return x; }
                  __device__ int same(int k) { return k; }";
    let dropping = |start: &str, rest| {
        storing(before, &format!("{start}; int w = x, v; v = x;"), &format!("({rest}) * threadIdx.x"))
    };
    for start in [
        "float x = sqrtf(i)",
        "auto x = 0.3 * i",
        "float x = (float)n / 4",
        "float x = step * i",
        "float x = steps.y * i",
        "float x = grid.step * i",
        "float x = 0; for (int k = 0; k < n; k++) x += 0.3f",
        "float y = sqrtf(i), &x = y",
    ] {
        for rest in [
            "x - (int)x",
            "x - int(x)",
            "x - w",
            "x - v",
            "x - whole(x)",
            "x - same(x)",
            "int(2 * x) - 2 * w",
        ] {
            assert_has(cell(&dropping(start, rest), "k", 64, "reason"), BY_PLACE);
        }
        assert_eq!(cell(&dropping(start, "w - (int)w"), "k", 64, "status"), "advised", "{start}");
    }
    for start in ["int x = b[i]", "float x = i", "float x = grid.cells.x"] {
        assert_eq!(cell(&dropping(start, "x - w"), "k", 64, "status"), "advised", "{start}");
    }
}

#[test]
fn a_branch_that_is_taken_because_a_constant_wraps_is_seen() {
    let before = "const unsigned ALL = -1; __device__ unsigned char low(int k) { return k; }";
    let choosing = |setup, test| storing(before, setup, &format!("({test}) ? threadIdx.x : 0"));
    // Each is true in C++, and false among the integers.
    for (setup, test) in [
        ("", "(unsigned char)256 == 0"),
        ("", "low(256) == 0"),
        ("", "ALL > 0"),
        ("", "~0u > 0"),
        ("", "-1 > 1u"),
        ("", "0xFFFFFFFF + 1 == 0"),
        ("", "sizeof(int) - 8 > 0"),
        ("unsigned u = -1;", "u > 0"),
        ("size_t u = 0; u--;", "u > 0"),
        ("auto u = 0u;", "u - 1 > 0"),
        ("unsigned char c = 255; c++;", "!c"),
        ("int m = 0xFFFFFFFF;", "m < 0"),
        ("bool t = 2;", "t == 1"),
    ] {
        assert_has(cell(&choosing(setup, test), "k", 64, "reason"), BY_PLACE);
    }
    // These are false in both.
    for (setup, test) in [
        ("", "-1 > 1"),
        ("", "0xFFFFFFFF + 1ll == 0"),
        ("unsigned char c = 0;", "c - 1 > 0"),
        ("", "low(255) == 0"),
    ] {
        assert_eq!(cell(&choosing(setup, test), "k", 64, "status"), "advised", "{test}");
    }
}

#[test]
fn a_name_for_something_out_of_sight_is_refused() {
    let before = "__device__ int &at(int *all, int k) { return all[k]; }";
    for (setup, cause) in [
        ("auto [t, u] = make_int2(threadIdx.x, 0);", "has a structured binding"),
        ("int &t = at(b, threadIdx.x); t = 1;", "keeps a reference to `at(b, threadIdx.x)`"),
        ("int u = 0, v = 0, &t = n > 2 ? u : v;", "keeps a reference to `n > 2 ? u : v`"),
        ("int &t = reinterpret_cast<int &>(b[threadIdx.x]);", "keeps a reference to"),
        (r#"int t; asm("mov.u32 %0, %%nctaid.x;" : "=r"(t));"#, "has assembly with `ctaid`"),
    ] {
        assert_has(cell(&storing(before, setup, "t"), "k", 64, "reason"), cause);
    }
}

#[test]
fn a_vector_that_is_changed_out_of_sight_keeps_its_dependence() {
    for change in [
        "if (n > 2) at.y = threadIdx.x;",
        "int *y = &at.y; *y = threadIdx.x;",
        "for (int k = 0; k < n; k++) { at.y = at.x; at.x = threadIdx.x; }",
        "at += make_int2(0, threadIdx.x);",
    ] {
        let source = storing("", &format!("int2 at = make_int2(0, 0); {change}"), "at.y");
        assert_eq!(cell(&source, "k", 64, "status"), "no advice", "{change}");
    }
    assert_eq!(
        cell(&storing("", "int2 at = make_int2(threadIdx.x, 0);", "at.y"), "k", 64, "status"),
        "advised"
    );
}
