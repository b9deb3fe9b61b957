//! Random code that branches, loops, jumps, divides and takes addresses, against what a compiler makes of it.

use super::{Random, emulated::emulate};
use warpbook_cuda::Source;

/// `$S` is a statement, `$J` one within a loop, `$E` an expression, `$V` a variable, `$P` a pointer, `$K` a leaf,
/// `$L` one from the launch, `$C` a condition and `$T` one that may assign.
const GRAMMAR: &str = "
    V a | b | c | a | b | c | r[$E & 3] | *p | v.x | v.y | p[0] | *s.at
    P r | r + ($E & 3) | &r[$E & 3] | q | p | ($C ? $P : $P) | r + 1 | &a | &v.y | s.at
    E $K | $K | $K | $V | $V | $V | ($E + $E) | ($E & 3) | ($C ? $E : $E) | in[$E & 63] | pick($E, $E) | find($E)
    E (int)($C) | *($C ? in : in + 1) | (unsigned char)$E | (int)(p == q)
    K 0 | 0 | 1 | 1 | 2 | 3 | 5 | n | i | $L | $L
    L (int)threadIdx.x | (int)threadIdx.x | (int)(threadIdx.x > 40) | (int)blockIdx.x | (int)gridDim.x | (int)blockDim.x / 32
    C $K > 1 | $E == $K | $E < $E | $V | !$V | $V == $K | ($C && $C) | ($C || $C) | threadIdx.x == 0 | n > 3
    T $C | $C | $C | $C | $C | ($T && $T) | ($T || $T) | ($T ? $T : $T) | a++ | (b = $E) | bump($V)
    S $V = $E; | $V = $E; | $V = $K; | $V += $E; | ($V)++; | p = $P; | q = $P; | $S $S | $S $S | out[i] += $E; | $T;
    S if ($T) { $S } | if ($T) { $S } else { $S } | if ($T) { $S return; } | put($V, $E, $E); | put_x(v, $E, $E);
    S for (int j# = 0; j# < 3; j#++) { $J $J } | for (int j# = 0; j# < ($E & 3); j#++) { $J } | for (int j# = $K; j# < $K; j#++) { $J }
    S for (int j# = $K; j# > 0; j# -= 1 + $K) { $J } | s.at = $P;
    S { int j# = 0; do { $J } while (++j# < 3 && $T); } | { int j# = 0; while ($T && j#++ < 3) { $J $J } }
    S for (int j# = 0; j# < 4; j#++) { if (j# == 1 && $C) j#++; $J } | for (int j# = 4; j# > 0; j# /= 2) { $J }
    S switch ($E) { case 0: $S case 1: $S break; case 2: if ($C) break; default: $S } | { int &t# = $V; $S t# += $E; }
    J $S | $S | $S | $J $J | if ($T) break; | if ($T) continue; | if ($T) { $J break; } | if ($T) { $J continue; }
    J if ($T) { $J } else { $J } | switch ($E) { case 0: $S continue; case 1: $J break; default: $S }";

/// `$A` is arithmetic in which the launch may seem to cancel, with leaves `$K` and divisors `$L`.
const ARITHMETIC: &str = "
    L 2 | 4 | 32 | n | side | side | blocks | (side * blocks)
    K $L | $L | i | own | own | first | first | 1 | (side - 1) | in[1]
    A $K | $K | ($A + $A) | ($A + $A) | ($A - $A) | ($A - $A) | $A * $L | $A * $L | $A * $A | $A / $L | $A / $L | $A % $L
    A ($A >> 1) | ($A << 2) | ($A & 31) | ($A & ~31) | min($A, $A) | max($A, $A) | (first + own) | ($A < $A) | !($A)
    A $A / $L * $L | $A / side * side | $A * side / side | $A / blocks * blocks
    A (int)ceil((double)($A) / $L) | (int)floor((double)($A) / $L) | (int)((double)($A) / $L) | (-($A))";

const HELPERS: &str = "
    struct Span { int *at, length; };
    __device__ int pick(int k, int other) { if (k != 0) return other; return 7; }
    __device__ int find(int k) { for (int j = 0; j < (k & 3); j++) if (j == 1) return 4; return k > 99; }
    __device__ int bump(int &k) { return k++; }
    __device__ void put(int &k, int first, int test) { if (test == 1) return; k = first; }
    __device__ void put_x(int2 &v, int first, int test) { v.x = first; if (test) return; v.x = 0; }";

impl Random {
    fn body(&mut self) -> String {
        let [first, second, result] =
            [('S', 4), ('S', 3), ('V', 1)].map(|it| self.sentence(GRAMMAR, it.0, it.1));
        format!("{first} {second} out[i] += {result};")
    }
}

fn kernel(number: usize, body: &str) -> String {
    format!(
        "__global__ void k{number}(const int *in, int *out, int n) {{
             int i = blockIdx.x * blockDim.x + threadIdx.x, a = 0, b = 1, c = 0;
             int r[4] = {{0, 1, 2, 0}}, spare[1] = {{0}}, *p = r, *q = r;
             int2 v = make_int2(0, 1);
             Span s = {{spare, 1}};
             if (i >= n) return;
             {body}
         }}\n"
    )
}

/// How many of these kernels get advice, and how many change their result with the block. None may do both.
fn compare(bodies: &[String], n: u64) -> (usize, usize) {
    let all = || 0..bodies.len();
    let code = HELPERS.to_owned() + &String::from_iter(all().map(|at| kernel(at, &bodies[at])));
    let launches = ["{2,1,1}, {32,1,1}", "{1,1,1}, {64,1,1}"];
    let runs = all().flat_map(|at| launches.map(|rest| (format!("k{at}"), 16, format!("{rest}, 0, {n}"))));
    let sums = emulate(&Vec::from_iter(runs), &code, "").unwrap_or_else(|errors| panic!("{errors}"));

    let read = Source::new(&code).kernels().unwrap();
    assert_eq!((read.len(), sums.len()), (bodies.len(), 2 * bodies.len()));
    let is_free = |at: &usize| [32, 64].iter().all(|&x| read[*at].forbids([x, 1, 1], n).is_none());
    let is_tied = |at: &usize| sums[2 * at] != sums[2 * at + 1];
    let mut wrong = Vec::from_iter(all().filter(is_free).filter(is_tied).map(|at| &bodies[at]));
    wrong.sort_by_key(|it| it.len());
    assert!(wrong.is_empty(), "{} wrong: {:#?}", wrong.len(), &wrong[..wrong.len().min(10)]);
    (all().filter(is_free).count(), all().filter(is_tied).count())
}

fn compare_random(seed: u64) -> (usize, usize) {
    let mut random = Random(seed);
    compare(&Vec::from_iter((0..1000).map(|_| random.body())), 64)
}

fn compare_arithmetic(seed: u64) -> (usize, usize) {
    let (mut random, names) = (
        Random(seed),
        "int own = threadIdx.x, side = blockDim.x, blocks = gridDim.x, first = blockIdx.x * side;",
    );
    compare(
        &Vec::from_iter(
            (0..1000).map(|_| format!("{names} out[i] = {};", random.sentence(ARITHMETIC, 'A', 3))),
        ),
        45,
    )
}

#[test]
fn only_a_test_that_depends_on_the_block_ties_a_kernel_to_it() {
    let bodies = [
        // Addresses within a thread's own variables, and choices among arrays.
        "out[i] = *(r + (TEST));",
        "if (TEST) p++; out[i] = *p;",
        "p = TEST ? &v.x : &v.y; out[i] = *p;",
        "int &t = r[TEST]; t = 5; out[i] = r[0];",
        "s.at = &a; a = TEST; out[i] = *s.at;",
        "s.at = &a; *s.at = 1; out[i] = a ? TEST : 0;",
        "out[i] = (TEST ? in : out)[n];",
        "const int *from = TEST ? in : 0; out[i] = from ? 1 : 2;",
        // Assignments that only some threads make.
        "TEST ? (a = 1) : (a = 2); out[i] = a;",
        "TEST || bump(a); out[i] = a;",
        "put(a, 1, TEST); out[i] = a;",
        "out[i] = pick(TEST, 1);",
        // Values that a jump carries past an assignment.
        "put_x(v, TEST, n); out[i] = v.x;",
        "for (int j = 0; j < n; j++) { a = TEST; if (j == 3) break; a = 0; } out[i] = a;",
        "switch (n) { default: a = TEST; if (n > 1) break; a = 0; } out[i] = a;",
        "while ((a = TEST), n < 0) a = 0; out[i] = a;",
        // Code that a jump skips.
        "for (int j = 0; j < 4; j++) { out[i] += 1; if (TEST) break; }",
        "for (int j = 0; j < 4; j++) { out[i] += a; if (TEST) continue; a++; }",
        "for (int j = 0; j < 4; j++) { switch (int(TEST)) { case 0: continue; } out[i] += 1; }",
        "for (int j = 0; j < 4; j++) if (j & 1) { if (TEST) return; break; } out[i] = 1;",
        "while (TEST) return; out[i] = 1;",
        "switch (n) { case 64: if (TEST) break; case 2: out[i] = 1; }",
        // Counters that are not what they seem.
        "for (int j = 0; j < 4; j++) { if (j == 2 && TEST) j++; a++; } out[i] = a;",
        "for (int j = 0; j < 4; j++) { out[i] += a++; for (int k = 0; k < (TEST); k++) bump(a); }",
    ];
    let with = |test| compare(&bodies.map(|it| it.replace("TEST", test)), 64);
    assert_eq!(with("threadIdx.x > 40"), (0, bodies.len()));
    assert_eq!(with("threadIdx.x == 0"), (0, bodies.len()));
    assert_eq!(with("in[i] > 500"), (bodies.len(), 0));
}

#[test]
fn no_path_through_a_random_kernel_hides_a_dependence() {
    let (free, tied) = compare_random(0);
    assert!(free > 400 && tied > 40, "{free} free and {tied} tied");
}

#[test]
fn nor_does_arithmetic() {
    let (free, tied) = compare_arithmetic(0);
    assert!(free > 100 && tied > 300, "{free} free and {tied} tied");
}

#[test]
#[ignore = "takes minutes"]
fn nor_do_many_more() {
    for (name, compare) in [("paths", compare_random as fn(_) -> _), ("arithmetic", compare_arithmetic)] {
        let (free, tied) = (1..=50).map(compare).fold((0, 0), |a, b| (a.0 + b.0, a.1 + b.1));
        println!("{name}: of 50,000 kernels, {free} get advice and {tied} change with the block");
    }
}
