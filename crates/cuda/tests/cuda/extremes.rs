//! Faults in a maximum or minimum, whose output shows them only on rare input.

use super::{advise, assert_has, cell};
use warpbook_cuda::Source;

/// Made-up input follows from where an array is declared, so each kernel is tried at several places.
fn copies(code: &str) -> impl Iterator<Item = Source> {
    (0..8).map(move |at| Source::new(&format!("int {};\n{code}", "x".repeat(at + 1))))
}

fn assert_free(code: &str) {
    for source in copies(code) {
        assert_eq!(cell(&source, "k", 1024, "status"), "advised", "{}", advise(&source, "k", 1024));
    }
}

fn assert_refused(code: &str, cause: &str) {
    copies(code).for_each(|source| assert_has(cell(&source, "k", 1024, "reason"), cause));
}

/// The extreme of a row's `value`, in a tree whose threads take a step if `step` holds.
fn row(element: &str, start: &str, value: &str, pick: &str, step: &str) -> String {
    format!(
        "__device__ {element} pick({element} a, {element} b) {{ {pick}; }}
         __global__ void k(const {element} *in, {element} *out, int n) {{
             __shared__ {element} part[1024];
             int t = threadIdx.x;
             {element} own = {start};
             for (int i = t; i < n; i += blockDim.x) own = pick(own, {value} in[blockIdx.x * n + i]);
             part[t] = own;
             for (int half = blockDim.x / 2; half > 0; half /= 2) {{
                 __syncthreads();
                 if (t < half && {step}) part[t] = pick(part[t], part[t + half]);
             }}
             if (t == 0) out[blockIdx.x] = part[0];
         }}"
    )
}

#[test]
fn one_dropped_value_in_a_thousand_is_found() {
    for (element, start, value, pick) in [
        ("float", "-INFINITY", "", "return fmaxf(a, b)"),
        ("float", "FLT_MAX", "", "return fminf(b, a)"),
        ("double", "-1e30", "1 + 0.125 *", "if (b >= a) a = b; return a"),
        ("float", "-INFINITY", "-", "return a < b ? b : a"),
        ("int", "INT_MIN", "3 *", "return max(a, b)"),
        ("int", "INT_MAX", "", "return a <= b ? a : b"),
    ] {
        assert_free(&row(element, start, value, pick, "true"));
        // Only in a block of 1,024 does thread 300 take a step.
        assert_refused(&row(element, start, value, pick, "t != 300"), "blocks of 32 and 1024 left different");
    }
}

/// The extreme of a whole array, where `fill` says what a thread past its end gives.
fn whole(pick: &str, fill: &str) -> String {
    format!(
        "__global__ void k(const int *in, int *out, int n) {{
             __shared__ int part[1024];
             int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
             if (i < n) part[t] = in[i];
             else {{ {fill}; }}
             for (int half = blockDim.x / 2; half > 0; half /= 2) {{
                 __syncthreads();
                 if (t < half) part[t] = {}(part[t], part[t + half]);
             }}
             if (t == 0) atomic{pick}(out, part[0]);
         }}",
        pick.to_lowercase()
    )
}

#[test]
fn what_pads_the_last_block_must_never_win() {
    assert_free(&whole("Max", "part[t] = INT_MIN"));
    assert_free(&whole("Min", "part[t] = INT_MAX"));
    for (pick, fill) in [("Max", ""), ("Min", ""), ("Min", "part[t] = 0"), ("Max", "part[t] = INT_MAX")] {
        assert_refused(&whole(pick, fill), "left different values in out[0]");
    }
}

#[test]
fn zero_pads_a_maximum_only_of_what_cannot_be_negative() {
    let padded = whole("Max", "part[t] = 0");
    let real = padded.replace("int *", "float *").replace("int part", "float part");
    for (code, pad) in [(&padded, "0"), (&padded, "-1"), (&real, "0"), (&real, "-1"), (&real, "FLT_MIN")] {
        assert_refused(&code.replace("= 0;", &format!("= {pad};")), "where all inputs were negative");
    }
    assert_free(&padded.replace("= in[i]", "= abs(in[i])"));
    assert_free(&padded.replace("= in[i]", "= max(in[i], 0)"));
    assert_free(&padded.replace("int *", "unsigned *").replace("int part", "unsigned part"));
}

#[test]
fn a_value_is_followed_through_a_warps_reduction_and_an_atomic() {
    let kernel = |skipped: i32| {
        format!(
            "__global__ void k(const int *in, int *out, int n) {{
                 __shared__ int part[1024];
                 int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
                 part[t] = i < n ? in[i] : INT_MIN;
                 __syncthreads();
                 for (int half = blockDim.x / 2; half >= 32; half /= 2) {{
                     if (t < half && t != {skipped}) part[t] = max(part[t], part[t + half]);
                     __syncthreads();
                 }}
                 if (t >= 32) return;
                 int whole = __reduce_max_sync(~0, part[t]);
                 if (t == 0) atomicMax(out, whole);
             }}"
        )
    };
    assert_free(&kernel(600));
    assert_refused(&kernel(300), "blocks of 32 and 1024 left different");
}

#[test]
fn the_place_of_a_maximum_is_free_only_if_ties_go_by_place() {
    let kernel = |wins_tie: &str| {
        format!(
            "__global__ void k(const float *in, int *out, int n) {{
                 __shared__ float best[1024];
                 __shared__ int place[1024];
                 int t = threadIdx.x, at = 0;
                 float own = -INFINITY;
                 for (int i = t; i < n; i += blockDim.x)
                     if (in[blockIdx.x * n + i] > own) own = in[blockIdx.x * n + i], at = i;
                 best[t] = own, place[t] = at;
                 for (int half = blockDim.x / 2; half > 0; half /= 2) {{
                     __syncthreads();
                     int u = t + half;
                     if (t < half && (best[u] > best[t] || (best[u] == best[t] && {wins_tie})))
                         best[t] = best[u], place[t] = place[u];
                 }}
                 if (t == 0) out[blockIdx.x] = place[0];
             }}"
        )
    };
    assert_free(&kernel("place[u] < place[t]"));
    assert_refused(&kernel("false"), "left different values in out[");
}
