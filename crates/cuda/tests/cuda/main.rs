//! Reading kernels written for these tests. One binary, because each links polars.

mod attributes;
mod edited;
mod emulated;
mod expressions;
mod extremes;
mod hosts;
mod launches;
mod names;
mod reading;
mod statements;
mod strides;
mod trials;
mod values;

use warpbook::prelude::*;
use warpbook_cuda::Source;

/// A seeded generator.
struct Random(u64);

impl Random {
    fn below(&mut self, count: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % count
    }
}

/// A kernel `k` with this body, in which `x` and `y` are the thread's place in the grid.
fn with_body(body: &str) -> Source {
    Source::new(&format!(
        "__global__ void k(const float *a, float *b, int n) {{
             int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
             {body}
         }}"
    ))
}

/// A kernel `k` that follows `before`, and stores `value` after `setup`.
fn storing(before: &str, setup: &str, value: &str) -> Source {
    Source::new(&format!(
        "{before}
         __global__ void k(int *b, int n) {{
             int i = blockIdx.x * blockDim.x + threadIdx.x;
             {setup}
             if (i < n) b[i] = {value};
         }}"
    ))
}

fn advise(source: &Source, name: &str, n: u64) -> Advice {
    Advisor::shipped()
        .sizes(&[n])
        .advise(&source.kernel(name).unwrap(), &Device::named("rtx 4070").unwrap())
        .unwrap()
}

/// One cell of the advice at size `n`.
fn cell(source: &Source, name: &str, n: u64, column: &str) -> String {
    advise(source, name, n).table().unwrap().strings(column).unwrap().remove(0)
}

/// The x of each block that is legal for `k`, in order.
fn widths(source: &Source, n: u64) -> Vec<f64> {
    advise(source, "k", n).candidates().unwrap().sort(&["block_x"]).unwrap().numbers("block_x").unwrap()
}

#[track_caller]
fn assert_has(text: impl ToString, expected: &str) {
    assert!(text.to_string().contains(expected), "{:?} lacks {expected:?}", text.to_string());
}
