//! The claim that advice never changes a result, checked by running the kernels on the CPU or a GPU.

use super::{advise, cell};
use std::{collections::BTreeSet, fs, process::Command};
use warpbook_cuda::Source;

pub const KERNELS: &str = include_str!("kernels.cu");
/// The kernels whose block must divide the size.
const DIVIDING: [&str; 5] = ["unguarded", "halo", "counts_overhang", "tiles_rounded_down", "tiles_unguarded"];

/// The kernel's name, the values of `TILE` and `WIDTH`, and the rest of the call to `launch`.
pub type Run = (String, u32, String);

fn names() -> Vec<&'static str> {
    KERNELS.lines().filter_map(|line| line.strip_prefix("KERNEL(")?.split(')').next()).collect()
}

/// The kernels that give the same result under many blocks.
pub fn free_names() -> impl Iterator<Item = &'static str> {
    names().into_iter().filter(|name| !name.starts_with("tied_"))
}

/// The one kernel with the helpers above the first, so that it shares its macros with no other.
pub fn alone(name: &str) -> Source {
    let hide =
        |text: String, other: &str| text.replace(&format!("KERNEL({other})"), &format!("void {other}()"));
    Source::new(&names().into_iter().filter(|other| *other != name).fold(KERNELS.to_owned(), hide))
}

/// Each run's checksum, from a program that `compiler` makes of `header` and `code`, or the compiler's errors.
pub fn execute(runs: &[Run], header: &str, code: &str, compiler: &[&str]) -> Result<Vec<String>, String> {
    let mut program = [include_str!("cells.h"), header].concat();
    for side in BTreeSet::from_iter(runs.iter().map(|run| run.1)) {
        program += &format!(
            "#define TILE {side}\n#define WIDTH {side}\nnamespace with{side} {{\n{code}}}\n#undef TILE\n#undef WIDTH\n"
        );
    }
    let calls = runs.iter().map(|(name, side, rest)| format!("launch(with{side}::{name}, {rest});\n"));
    program += &format!("int main() {{\n{}}}\n", calls.collect::<String>());

    let dir = tempfile::tempdir().unwrap();
    fs::write(dir.path().join("main.cpp"), program).unwrap();
    let built =
        Command::new(compiler[0]).args(&compiler[1..]).args(["-w", "main.cpp"]).current_dir(&dir).output();
    let built = built.expect(compiler[0]);
    if !built.status.success() {
        return Err(String::from_utf8_lossy(&built.stderr).into());
    }
    let output = Command::new(dir.path().join("a.out")).output().unwrap();
    let sums: Vec<_> = String::from_utf8(output.stdout).unwrap().lines().map(String::from).collect();
    assert!(output.status.success(), "a shared array was overrun");
    Ok(sums)
}

/// `more` is a header to follow the emulator's.
pub fn emulate(runs: &[Run], code: &str, more: &str) -> Result<Vec<String>, String> {
    let compiler = ["c++", "-fwrapv", "-fsanitize=bounds", "-fsanitize-undefined-trap-on-error"];
    let header = [include_str!("emulator.h"), more].concat();
    execute(runs, &header, &code.replace("extern __shared__ int pool[];", ""), &compiler)
}

/// Whether launches that each ran twice, under `edited.h`, agree. `None` if none of them is sound.
pub fn blocks_agree(sums: &[String]) -> Option<bool> {
    let result = |twice: &[String]| twice[0].parse::<u64>().ok().filter(|_| twice[0] == twice[1]);
    let results = BTreeSet::from_iter(sums.chunks(2).map(result));
    (results.last() > Some(&Some(0))).then_some(results.len() == 1)
}

/// A size that some blocks divide, and one that they do not.
pub fn sizes(name: &str) -> [u64; 2] {
    if DIVIDING.contains(&name) { [192, 100] } else { [32, 45] }
}

/// The launches that advice allows, and of which it knows the grid and the shared memory.
pub fn legal_launches(source: &Source, name: &str, n: u64) -> Vec<Run> {
    let advice = advise(source, name, n);
    let is_tuned = !advice.table().unwrap().strings("flags").unwrap()[0].is_empty();
    let columns = ["grid_x", "grid_y", "grid_z", "block_x", "block_y", "block_z", "shared_bytes"];
    let all = advice.candidates().and_then(|it| it.to_ndarray(&columns)).unwrap_or_default();
    let run = |it: Vec<f64>| {
        let rest =
            format!("{{{},{},{}}}, {{{},{},{}}}, {}, {n}", it[0], it[1], it[2], it[3], it[4], it[5], it[6]);
        (name.to_owned(), if is_tuned { it[3] as u32 } else { 16 }, rest)
    };
    let mut known = Vec::from_iter(
        all.outer_iter().map(|it| it.to_vec()).filter(|it| it.iter().all(|it| it.is_finite())),
    );
    known.sort_by_key(|it| ((it[3] * it[4] * it[5]) as u32, it[3] as u32, it[4] as u32));
    // Where only the count is said to matter, every other launch takes a new shape.
    for (parts, x) in [("blocks", 0), ("threads", 3)] {
        if advice.notes().iter().any(|it| it.starts_with(&format!("it numbers the {parts}"))) {
            for it in known.iter_mut().skip(1).step_by(2) {
                let rows = (2..=it[x] as u32).map(f64::from).find(|rows| it[x] % rows == 0.0).unwrap_or(1.0);
                (it[x], it[x + 1]) = (it[x] / rows, rows);
            }
        }
    }
    known.into_iter().map(run).collect()
}

/// Compares up to `most` of the legal launches of each kernel and size.
fn compare_launches(most: usize, checksums: impl Fn(&[Run]) -> Result<Vec<String>, String>) {
    let (mut runs, mut groups) = (Vec::new(), Vec::new());
    for name in free_names() {
        let source = alone(name);
        for n in sizes(name) {
            let (all, first) = (legal_launches(&source, name, n), runs.len());
            assert!(all.len() >= 2, "{}", advise(&source, name, n));
            runs.extend(all.iter().step_by(1 + all.len() / most).cloned());
            groups.push(first..runs.len());
        }
    }
    let sums = checksums(&runs).unwrap_or_else(|errors| panic!("{errors}"));
    println!("{} launches", runs.len());
    for group in groups {
        for at in group.clone() {
            assert!(sums[at].parse::<u64>().is_ok_and(|sum| sum != 0), "{:?}: {}", runs[at], sums[at]);
            assert_eq!(sums[at], sums[group.start], "{:?} and {:?}", runs[at], runs[group.start]);
        }
    }
}

#[test]
fn every_legal_launch_gives_the_same_result() {
    compare_launches(7, |runs| emulate(runs, KERNELS, ""));
}

#[test]
#[ignore = "needs nvcc and a GPU"]
fn every_legal_launch_gives_the_same_result_on_a_gpu() {
    let compiler = ["nvcc", "-arch=native", "-x", "cu"];
    // A template is compiled only if it is launched, and one kernel's tile may overflow another's shared memory.
    let code = KERNELS.replace("__global__", "template <int = 0> __global__");
    compare_launches(usize::MAX, |runs| execute(runs, include_str!("gpu.h"), &code, &compiler));
}

#[test]
fn a_kernel_whose_result_depends_on_its_block_is_not_advised() {
    let tied: Vec<_> = names().into_iter().filter(|name| name.starts_with("tied_")).collect();
    let both = |name: &&str| {
        ["{4,1,1}, {32,1,1}, 0, 128", "{2,1,1}, {64,1,1}, 0, 128"]
            .map(|rest| (name.to_string(), 16, rest.into()))
    };
    let sums = emulate(&Vec::from_iter(tied.iter().flat_map(both)), KERNELS, "").unwrap();
    for (name, sums) in tied.iter().zip(sums.chunks(2)) {
        assert_ne!(sums[0], sums[1], "{name} is not tied");
    }
    let advised: Vec<_> =
        tied.into_iter().filter(|name| cell(&alone(name), name, 128, "status") != "no advice").collect();
    assert!(advised.is_empty(), "{advised:?}");
}
