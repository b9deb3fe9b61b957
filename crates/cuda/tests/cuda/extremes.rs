//! Faults in a maximum or minimum, whose output shows them only on rare input.

use super::{assert_advised, assert_has, cell};
use warpbook_cuda::Source;

/// Made-up input follows from where an array is declared, so each kernel is tried at several places.
fn copies(code: &str) -> impl Iterator<Item = Source> {
    (0..8).map(move |at| Source::new(&format!("int {};\n{code}", "x".repeat(at + 1))))
}

fn assert_free(code: &str) {
    for source in copies(code) {
        assert_advised(&source, "k", 1024);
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
        ("unsigned char", "0", "", "return max(a, b)"),
        ("short", "32767", "", "return a < b ? a : b"),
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

/// The same over another type, with `pad` past the end.
fn padded(element: &str, pick: &str, pad: &str) -> String {
    let code = whole(pick, &format!("part[t] = {pad}"));
    code.replace("const int *", &format!("const {element} *")).replace("int part", &format!("{element} part"))
}

#[test]
fn padding_must_be_beyond_all_that_the_type_holds_or_stand_for_infinity() {
    for (element, pick, wrong, right) in [
        ("int", "Max", &["0", "-1", "-100", "-(1 << 20)", "-99999999"][..], "-1000000000"),
        ("int", "Min", &["999999", "100000000"], "0x3f3f3f3f"),
        ("unsigned", "Max", &["1"], "0"),
        ("float", "Max", &["0", "-1", "FLT_MIN", "-99.9f", "-1e4", "-1e7"], "-1e9"),
        ("float", "Min", &["2", "99.9f", "1e8"], "1e30f"),
        ("half", "Max", &["-1e4"], "-65504"),
        ("short", "Max", &["0", "-9999"], "-32768"),
        ("signed char", "Min", &["100"], "127"),
        ("unsigned char", "Min", &["127"], "255"),
    ] {
        assert_free(&padded(element, pick, right));
        for pad in wrong {
            assert_refused(&padded(element, pick, pad), "left different values in out[0]");
        }
    }
    assert_refused(&padded("float", "Max", "-100"), "where all inputs were very low");
    assert_refused(&padded("float", "Min", "100"), "where all inputs were very high");
}

#[test]
fn padding_need_only_be_beyond_what_the_kernel_makes_of_its_input() {
    for (pick, pad, value) in [
        ("Max", "0", "abs(in[i])"),
        ("Max", "0", "max(in[i], 0)"),
        ("Max", "-1", "tanh(in[i])"),
        ("Min", "6.5f", "fminf(in[i], 6.5f)"),
    ] {
        assert_free(&padded("float", pick, pad).replace("= in[i]", &format!("= {value}")));
    }
}

#[test]
fn a_byte_still_indexes_a_table() {
    let looked_up = row("float", "-INFINITY", "", "return fmaxf(a, b)", "true")
        .replace("const float *in", "const unsigned char *in, const float *given")
        .replace("in[blockIdx.x * n + i]", "table[in[blockIdx.x * n + i]]")
        .replace(
            "int t = threadIdx.x;",
            "__shared__ float table[256];
             int t = threadIdx.x;
             for (int i = t; i < 256; i += blockDim.x) table[i] = given[i];
             __syncthreads();",
        );
    assert_free(&looked_up);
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
