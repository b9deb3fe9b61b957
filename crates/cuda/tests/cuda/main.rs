//! Reading kernels written for these tests. One binary, because each links polars.

mod attributes;
mod branches;
mod cooperating;
mod edited;
mod emulated;
mod exchanges;
mod expressions;
mod extremes;
mod grids;
mod hosts;
mod launches;
mod names;
mod races;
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

    /// Each line of the `grammar` is a letter, and what `$` with that letter may stand for. A choice that is listed
    /// again is likelier. The first is the one to end on, except for `K` and `L`, which are leaves. `#` is a number
    /// that no outer choice has.
    fn sentence(&mut self, grammar: &str, letter: char, depth: usize) -> String {
        let rules = grammar.lines().filter_map(|line| line.trim_start().strip_prefix(letter));
        let choices = Vec::from_iter(rules.flat_map(|it| it.split(" | ")));
        let choice = if depth == 0 && !matches!(letter, 'K' | 'L') { 0 } else { self.below(choices.len()) };
        let text = choices[choice].trim().replace('#', &depth.to_string());
        let mut parts = text.split('$');
        let start = parts.next().unwrap().to_owned();
        parts.fold(start, |all, part| {
            all + &self.sentence(grammar, part.chars().next().unwrap(), depth.saturating_sub(1)) + &part[1..]
        })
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
fn assert_advised(source: &Source, name: &str, n: u64) {
    assert_eq!(cell(source, name, n, "status"), "advised", "{}", advise(source, name, n));
}

#[track_caller]
fn assert_refused(source: &Source, cause: &str) {
    assert_eq!(cell(source, "k", 1024, "status"), "no advice", "{}", advise(source, "k", 1024));
    assert_has(cell(source, "k", 1024, "reason"), cause);
}

#[track_caller]
fn assert_has(text: impl ToString, expected: &str) {
    assert!(text.to_string().contains(expected), "{:?} lacks {expected:?}", text.to_string());
}
