//! Pairs of kernels whose threads hand each other values: one is free, and its twin suits only some blocks.

use super::{assert_advised, assert_has, assert_refused, widths};
use warpbook_cuda::Source;

/// A kernel `k` over `in`, with `s` to share and `v` to gather in.
fn sharing(element: &str, body: &str) -> Source {
    Source::new(&format!(
        "__global__ void k(const {element} *in, int *out, int n) {{
             __shared__ int s[256];
             int t = threadIdx.x, side = blockDim.x, i = blockIdx.x * side + t, v = 0;
             {body}
         }}"
    ))
}

fn matrix(body: &str) -> Source {
    Source::new(&format!(
        "#define AT(r, c) ((r) < n && (c) < n ? in[(r) * n + (c)] : 0)
         __global__ void k(const int *in, int *out, int n) {{
             __shared__ int a[34][34], b[34][34], s[1024];
             int tx = threadIdx.x, ty = threadIdx.y, w = blockDim.x, h = blockDim.y;
             int x = blockIdx.x * w + tx, y = blockIdx.y * h + ty, v = 0;
             {body}
         }}"
    ))
}

#[track_caller]
fn assert_free(source: &Source) {
    assert_advised(source, "k", 1024);
}

fn allows(source: &Source, block: [u32; 3], n: u64) -> bool {
    source.kernel("k").unwrap().forbids(block, n).is_none()
}

#[test]
fn a_count_of_rare_values_is_tried_on_such_values() {
    let count = |element, test: &str, first: &str| {
        let body = format!(
            "if (i < n) {{ {test} v = 1; }}
             s[t] = v;
             for (int h = {first}; h > 0; h /= 2) {{
                 __syncthreads();
                 if (t < h && t + h < side) s[t] += s[t + h];
             }}
             if (t == 0) atomicAdd(out, s[0]);"
        );
        sharing(element, &body)
    };
    for (element, test) in [
        ("int", "if (in[i] > 5000)"),
        ("int", "if (in[i] == -1)"),
        ("int", "if (in[i] == in[i + n] && in[i] == in[i + 2 * n])"),
        ("int", "switch (in[i]) { case 4096: v = 1; } if (v)"),
        ("float", "if (in[i] < 0)"),
        ("float", "if (fabsf(in[i]) < 1e-6f)"),
        ("float", "if (!in[i])"),
        ("float", "if (in[i]) ; else"),
        ("unsigned char", "if (in[i] >= 200)"),
        ("char", r"if (in[i] == '\n' && in[i + 1] == '#')"),
    ] {
        assert_free(&count(element, test, "side / 2"));
        assert_refused(&count(element, test, "64"), "left different values in out[0]");
    }
    assert_refused(&count("int", "if (in[i] > 5000)", "64"), "where inputs were near 5000");
}

#[test]
fn a_flag_is_tried_with_one_element_to_raise_it() {
    for test in ["in[i] > 2", "in[i] < -2", "in[i] == 7", "in[i] != 0"] {
        let flag = |first: &str| {
            let body = format!(
                "s[t] = i < n && {test};
                 for (int h = {first}; h > 0; h /= 2) {{ __syncthreads(); if (t < h && t + h < side) s[t] |= s[t + h]; }}
                 if (t == 0) atomicOr(out, s[0]);"
            );
            sharing("float", &body)
        };
        assert_free(&flag("side / 2"));
        assert_refused(&flag("64"), "left different values in out[0]");
    }
}

#[test]
fn the_first_thread_may_finish_a_sum_if_it_takes_each_value_once() {
    for gather in ["if (i < n) v = in[i];", "for (int j = i; j < n; j += side * gridDim.x) v += in[j];"] {
        let from = |first: u32| {
            let finish = format!("for (int c = {first}; c < side; c++) v += s[c]; atomicAdd(out, v);");
            sharing("int", &format!("{gather} s[t] = v; __syncthreads(); if (t == 0) {{ {finish} }}"))
        };
        assert_free(&from(1));
        assert_refused(&from(0), "left different values in out[0]");
        assert_refused(&from(2), "left different values in out[0]");
    }
}

#[test]
fn a_value_stays_tied_as_it_passes_from_one_shared_array_to_another() {
    let flag = |first: &str| {
        let body = format!(
            "for (int j = t; j < n; j += side) v = max(v, in[j] % 2 + {first});
             s[t] = v;
             for (int h = side / 2; h > 0; h /= 2) {{ __syncthreads(); if (t < h) s[t] = max(s[t], s[t + h]); }}
             __shared__ int all;
             if (t == 0) all = s[0];
             __syncthreads();
             for (int j = t; j < n; j += side) out[j] = all;"
        );
        sharing("int", &body)
    };
    assert_free(&flag("(j == 5000)"));
    assert_refused(&flag("(j == 5000 + side)"), "depends on");
}

#[test]
fn what_chosen_threads_store_needs_a_barrier_even_within_a_warp() {
    let with = |barrier| {
        sharing("int", &format!("if (t % 32 == 0) s[0] = in[0]; {barrier} if (i < n) out[i] = s[0];"))
    };
    assert_free(&with("__syncthreads();"));
    assert_refused(&with(""), "with no barrier");
}

/// A loop over tiles up to `end`, each of which is loaded by `load` and then used by `turn`.
fn tiles(end: &str, load: &str, turn: &str) -> Source {
    let body = format!(
        "for (int k = 0; k < {end}; k += side) {{
             s[t] = {load};
             __syncthreads();
             for (int c = 0; c < side; c++) {turn}
             __syncthreads();
         }}
         if (i < n) out[i] = v;"
    );
    sharing("int", &body)
}

#[test]
fn tiles_end_where_their_loop_does_and_are_read_whole() {
    assert_eq!(widths(&tiles("128", "in[min(k + t, n - 1)]", "v += s[c];"), 1000), [32.0, 64.0, 128.0]);
    let padded = "k + t < n ? in[k + t] : 0";
    assert_free(&tiles("n", padded, "if (s[c] * s[c] > 1e8) v++;"));
    assert_refused(&tiles("n", padded, "if (s[c] * s[c] > 1e8) { v++; break; }"), "leaves a tile early");
}

#[test]
fn a_halo_may_be_loaded_by_the_edges_or_in_strides() {
    let stencil = |fill: &str| {
        matrix(&format!(
            "{fill} __syncthreads(); if (x < n && y < n) out[y * n + x] = a[ty + 1][tx] + a[ty][tx + 1];"
        ))
    };
    let edges = "a[ty + 1][tx + 1] = AT(y + 1, x + 1); if (tx == 0) a[ty + 1][0] = AT(y + 1, x); if (ty == 0) a[0][tx + 1] = AT(y, x + 1);";
    assert_free(&stencil(edges));
    assert_refused(&stencil(&edges.replace("AT(y + 1, x)", "AT(y + 1, x + 1)")), "depends on");

    let strides = "for (int r = ty; r < h + 2; r += h) for (int c = tx; c < w + 2; c += w) a[r][c] = AT(y - ty + r, x - tx + c);";
    assert!([[32, 8, 1], [8, 32, 1]].iter().all(|it| allows(&stencil(strides), *it, 64)));
    let narrow = stencil(&strides.replace("c < w + 2", "c < 18"));
    assert!(allows(&narrow, [16, 8, 1], 64) && !allows(&narrow, [32, 8, 1], 64));
}

#[test]
fn a_block_fills_as_many_rows_of_a_tile_as_it_reads() {
    let product = matrix(
        "for (int k = 0; k < n; k += w) {
             a[ty][tx] = AT(y, k + tx);
             if (x < n && k + ty < n) b[ty][tx] = in[(k + ty) * n + x];
             __syncthreads();
             for (int c = 0; c < w; c++) v += a[ty][c] * b[c][tx];
             __syncthreads();
         }
         if (x < n && y < n) out[y * n + x] = v;",
    );
    assert!(allows(&product, [16, 16, 1], 64));
    assert_has(
        product.kernel("k").unwrap().forbids([32, 1, 1], 64).unwrap(),
        "read no more of b than the block fills",
    );
}

#[test]
fn a_tree_over_a_whole_block_needs_a_power_of_two_along_each_side() {
    let sum = matrix(
        "int t = ty * w + tx;
         s[t] = in[y * n + x];
         for (int half = w * h / 2; half > 0; half /= 2) { __syncthreads(); if (t < half) s[t] += s[t + half]; }
         if (tx == 0 && ty == 0) atomicAdd(out, s[0]);",
    );
    assert!(allows(&sum, [8, 8, 1], 48) && !allows(&sum, [8, 6, 1], 48));
}

#[test]
fn a_thread_is_numbered_over_all_three_axes_or_the_block_matters() {
    let count = |first: &str| {
        matrix(&format!(
            "int t = (threadIdx.z * h + ty) * w + tx, z = blockIdx.z * blockDim.z + threadIdx.z;
             s[t] = x < n && y < n && z < n ? in[(z * n + y) * n + x] : 0;
             for (int half = w * h * blockDim.z / 2; half > 0; half /= 2) {{
                 __syncthreads();
                 if (t < half) s[t] += s[t + half];
             }}
             if ({first} == 0) atomicAdd(out, s[0]);"
        ))
    };
    assert_free(&count("t"));
    assert_refused(&count("ty * w + tx"), "two warps raced for s");
}

#[test]
fn a_thread_for_each_bin_needs_as_many_threads() {
    let histogram = |flush: &str| {
        let body = format!(
            "for (int j = t; j < 100; j += side) s[j] = 0;
             __syncthreads();
             if (i < n) atomicAdd(&s[in[i] % 100], 1);
             __syncthreads();
             {flush}"
        );
        sharing("int", &body)
    };
    assert_eq!(widths(&histogram("if (t < 100) atomicAdd(&out[t], s[t]);"), 1000)[0], 128.0);
    assert_refused(&histogram("atomicAdd(&out[t], s[t]);"), "depends on");
    assert_refused(&histogram("if (t < 100 && t < side / 2) atomicAdd(&out[t], s[t]);"), "depends on");
    assert_refused(&histogram("if (t < 100) atomicAdd(&out[t], s[t] * in[i]);"), "left different values");
    assert_refused(&histogram("if (t < 100 && i < n) atomicAdd(&out[t], s[t]);"), "depends on");
}

#[test]
fn padded_slots_must_be_read_for_the_most_warps_that_a_block_has() {
    let sum = |padding: u32, read: &str| {
        let body = format!(
            "if (t < 32) s[t] = {padding};
             __syncthreads();
             v = __reduce_add_sync(~0u, i < n ? in[i] : 0);
             if (t % 32 == 0) s[t / 32] = v;
             __syncthreads();
             v = __reduce_add_sync(~0u, {read});
             if (t == 0) atomicAdd(out, v);"
        );
        sharing("int", &body)
    };
    assert_free(&sum(0, "s[t % 32]"));
    assert_refused(&sum(1, "s[t % 32]"), "left different values in out[0]");
    assert_refused(&sum(0, "t % 32 < 16 ? s[t % 32] : 0"), "does not follow the block's size");
}

#[test]
fn a_maximum_of_reals_is_tried_through_their_bits() {
    let largest = |first: &str| {
        let body = format!(
            "s[t] = __float_as_int(i < n ? fabsf(in[i]) : 0);
             for (int h = {first}; h > 0; h /= 2) {{
                 __syncthreads();
                 if (t < h && t + h < side) s[t] = __float_as_int(fmaxf(__int_as_float(s[t]), __int_as_float(s[t + h])));
             }}
             if (t == 0) atomicMax(out, s[0]);"
        );
        sharing("float", &body)
    };
    assert_free(&largest("side / 2"));
    assert_refused(&largest("64"), "left different values in out[0]");
}

#[test]
fn a_largest_index_is_tried_in_the_last_thread() {
    let last = |first: &str| {
        let body = format!(
            "for (int j = t; j < n; j += side) if (in[j] * in[j] >= 0) v = max(v, j);
             s[t] = v;
             for (int h = {first}; h > 0; h /= 2) {{ __syncthreads(); if (t < h && t + h < side) s[t] = max(s[t], s[t + h]); }}
             if (t == 0) out[blockIdx.x] = s[0];"
        );
        sharing("int", &body)
    };
    assert_free(&last("side / 2"));
    assert_refused(&last("64"), "at n = 1024");
}

#[test]
fn blocks_that_must_divide_one_more_than_the_size_are_tried_there() {
    let loop_with = |barrier: &str| {
        let body = format!(
            "for (int m = 0; m < n / side + 1; m++) {{
                 s[t] = in[m * side + t];
                 __syncthreads();
                 for (int c = 0; c < side; c++) v += s[c];
                 {barrier}
             }}
             if (i < n) out[i] = v;"
        );
        sharing("int", &body)
    };
    assert_advised(&loop_with("__syncthreads();"), "k", 1023);
    assert_refused(&loop_with(""), "two warps raced");
}

#[test]
fn a_loop_must_end_and_a_barrier_gather_all_under_every_block() {
    let table = |step: &str| {
        matrix(&format!(
            "for (int j = ty * w + tx; j < 100; j += {step}) s[j] = 7;
             __syncthreads();
             if (x < n && y < n) out[y * n + x] = s[in[x] % 100];"
        ))
    };
    assert!(allows(&table("w / 2"), [2, 16, 1], 64) && !allows(&table("w / 2"), [1, 32, 1], 64));
    assert_refused(&table("w % h"), "had not ended");

    let first_warp =
        "if (t < 32) { s[t] = in[t]; __syncthreads(); } __syncthreads(); if (i < n) out[i] = s[i % 8];";
    assert_refused(&sharing("int", first_warp), "a block of 64 left threads out of the barrier on line 4");
}
