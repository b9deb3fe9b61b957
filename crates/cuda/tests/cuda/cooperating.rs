//! Random kernels whose threads work together, from parts that are sound and parts that suit only some blocks.

use super::{
    Random,
    emulated::{Run, blocks_agree, emulate, legal_launches},
};
use std::thread;
use warpbook_cuda::Source;

/// Most choices are the sound one.
const COMMON: &str = "
    B __syncthreads(); | __syncthreads(); | __syncthreads(); | __syncthreads(); | __syncthreads(); | __syncthreads(); | ;
    S side | side | side | side | side | side | side | side | $N
    N 32 | 32 | 32 | 64 | 128 | 256 | 512";

const OPERATORS: [[&str; 4]; 2] = [
    ["plus", "0", "atomicAdd", "__reduce_add_sync"],
    ["max", "-2000000000", "atomicMax", "__reduce_max_sync"],
];
const HELPERS: &str = "
    #ifndef TILE
    #define TILE 16
    #endif
    #define lane (t % 32)
    #define warp (t / 32)
    #define padded(r, c) ((r) >= 0 && (r) < n && (c) >= 0 && (c) < n ? in[(r) * n + (c)] : 0)
    #define clamped(r, c) in[min(max(r, 0), n - 1) * n + min(max(c, 0), n - 1)]
    #define unguarded(r, c) in[(r) * n + (c)]
    __device__ int plus(int a, int b) { return a + b; }
";

fn kernel(number: usize, body: &str) -> String {
    format!(
        "__global__ void k{number}(const int *in, int *out, int n) {{
             int t = threadIdx.x, side = blockDim.x, i = blockIdx.x * side + t;
             {body}
         }}\n"
    )
}

/// A kind of kernel, and the sizes that it runs at.
struct Family {
    name: &'static str,
    write: fn(&mut Random) -> String,
    sizes: [u64; 3],
    /// How many in the long search are known to get wrong advice. The manual says what they are.
    known: usize,
}

const FAMILIES: [Family; 3] = [
    Family { name: "reductions", write: Random::reduction, sizes: [100, 512, 1300], known: 1 },
    Family { name: "caches", write: Random::cache, sizes: [100, 512, 1300], known: 2 },
    Family { name: "matrices", write: Random::matrix, sizes: [21, 32, 48], known: 0 },
];

impl Random {
    /// A kernel from `grammar`, with these `words` filled in.
    fn cooperation(&mut self, grammar: &str, words: &[(&str, &str)]) -> String {
        let body = self.sentence(&[grammar, COMMON].concat(), 'Q', 9);
        words.iter().fold(body, |body, (word, value)| body.replace(word, value))
    }

    fn reduction(&mut self) -> String {
        let words = ["JOIN", "NONE", "ATOMIC", "REDUCE"].into_iter().zip(OPERATORS[self.below(2)]);
        self.cooperation(include_str!("grammars/reductions.txt"), &Vec::from_iter(words))
    }

    fn cache(&mut self) -> String {
        let count = ["20", "64", "100", "300"][self.below(4)];
        self.cooperation(include_str!("grammars/caches.txt"), &[("COUNT", count)])
    }

    fn matrix(&mut self) -> String {
        let [wide, high, length] = [["TILE"; 3], ["(int)blockDim.x", "(int)blockDim.y", "32"]][self.below(2)];
        let load = ["padded", "padded", "clamped", "unguarded"][self.below(4)];
        let words = [("WIDE", wide), ("HIGH", high), ("LENGTH", length), ("LOAD", load)];
        self.cooperation(include_str!("grammars/matrices.txt"), &words)
    }
}

/// For each kernel that has a choice of blocks and runs under one of them, whether they agree at every size.
fn verdicts(bodies: &[String], sizes: [u64; 3]) -> Vec<Option<bool>> {
    let (mut code, mut groups) = (HELPERS.to_owned(), Vec::new());
    for (at, body) in bodies.iter().enumerate() {
        let kernel = kernel(at, body);
        let source = Source::new(&[HELPERS, &kernel].concat());
        let sample = |all: Vec<Run>| Vec::from_iter(all.iter().step_by(1 + all.len() / 7).cloned());
        let launches = sizes.map(|n| (at, sample(legal_launches(&source, &format!("k{at}"), n))));
        groups.extend(launches.into_iter().filter(|it| it.1.len() > 1));
        code += &kernel;
    }
    let runs = Vec::from_iter(groups.iter().flat_map(|it| it.1.clone()));
    let sums = emulate(&runs, &code, include_str!("edited.h")).unwrap_or_else(|errors| panic!("{errors}"));
    let (mut all, mut rest) = (vec![None; bodies.len()], &sums[..]);
    for (at, runs) in groups {
        if let Some(agree) = blocks_agree(rest.split_off(..2 * runs.len()).unwrap()) {
            all[at] = Some(agree && all[at] != Some(false));
        }
    }
    all
}

impl Family {
    /// Those of 50 kernels that have a choice of blocks, and whether the blocks agree.
    fn advised(&self, seed: u64) -> Vec<(String, bool)> {
        let mut random = Random(seed);
        let bodies = Vec::from_iter((0..50).map(|_| (self.write)(&mut random)));
        verdicts(&bodies, self.sizes)
            .into_iter()
            .zip(bodies)
            .filter_map(|(it, body)| Some((body, it?)))
            .collect()
    }
}

#[test]
fn no_legal_block_changes_a_random_kernels_result() {
    for family in FAMILIES {
        let all = family.advised(1);
        assert!(all.len() >= 5 && all.iter().all(|it| it.1), "{}: {all:#?}", family.name);
    }
}

#[test]
#[ignore = "takes minutes"]
fn few_of_many_more_get_wrong_advice() {
    let is_worse = |family: &Family| {
        let half = |first: u64| Vec::from_iter((first..first + 50).flat_map(|seed| family.advised(seed)));
        let all = thread::scope(|scope| {
            let other = scope.spawn(|| half(2050));
            [half(2000), other.join().unwrap()].concat()
        });
        let wrong = Vec::from_iter(all.iter().filter(|it| !it.1));
        println!("{}: of 5,000 kernels, {} advised, {} wrongly", family.name, all.len(), wrong.len());
        wrong.iter().for_each(|it| println!("    {}", it.0));
        wrong.len() > family.known
    };
    let worse = Vec::from_iter(FAMILIES.into_iter().filter(is_worse).map(|it| it.name));
    assert!(worse.is_empty(), "{worse:?}");
}
