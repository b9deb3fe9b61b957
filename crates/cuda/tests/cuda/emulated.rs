//! The claim that advice never changes a result, checked by running the kernels on the CPU or a GPU.

use super::{advise, cell};
use std::{collections::BTreeSet, fs, process::Command};
use warpbook_cuda::Source;

const KERNELS: &str = include_str!("kernels.cu");

/// The kernel's name, the values of `TILE` and `WIDTH`, and the rest of the call to `launch`.
type Run = (String, u32, String);

fn names() -> Vec<&'static str> {
    KERNELS.lines().filter_map(|line| line.strip_prefix("KERNEL(")?.split(')').next()).collect()
}

/// The one kernel with the helpers above the first, so that it shares its macros with no other.
fn alone(name: &str) -> Source {
    let hide =
        |text: String, other: &str| text.replace(&format!("KERNEL({other})"), &format!("void {other}()"));
    Source::new(&names().into_iter().filter(|other| *other != name).fold(KERNELS.to_owned(), hide))
}

/// Each run's checksum, from a program that `compiler` makes of `header` and `code`.
fn execute(runs: &[Run], header: &str, code: &str, compiler: &[&str]) -> Vec<String> {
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
    assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
    let output = Command::new(dir.path().join("a.out")).output().unwrap();
    let sums: Vec<_> = String::from_utf8(output.stdout).unwrap().lines().map(String::from).collect();
    assert!(output.status.success(), "a shared array was overrun");
    sums
}

fn emulate(runs: &[Run]) -> Vec<String> {
    let compiler = ["c++", "-fsanitize=bounds", "-fsanitize-undefined-trap-on-error"];
    execute(
        runs,
        include_str!("emulator.h"),
        &KERNELS.replace("extern __shared__ int pool[];", ""),
        &compiler,
    )
}

/// Compares up to `most` of the legal launches of each kernel and size.
fn compare_launches(most: usize, checksums: impl Fn(&[Run]) -> Vec<String>) {
    let (mut runs, mut groups) = (Vec::new(), Vec::new());
    for name in names().into_iter().filter(|name| !name.starts_with("tied_")) {
        let source = alone(name);
        // A size that some blocks divide, and one that they do not.
        for n in if matches!(name, "unguarded" | "halo") { [192, 100] } else { [32, 45] } {
            let is_tuned = !cell(&source, name, n, "flags").is_empty();
            let columns = ["grid_x", "grid_y", "grid_z", "block_x", "block_y", "block_z", "shared_bytes"];
            let advice = advise(&source, name, n);
            let all = advice.candidates().unwrap().to_ndarray(&columns).unwrap();
            assert!(all.nrows() >= 2, "{advice}");
            let first = runs.len();
            for it in all.rows().into_iter().step_by(1 + all.nrows() / most) {
                let rest = format!(
                    "{{{},{},{}}}, {{{},{},{}}}, {}, {n}",
                    it[0], it[1], it[2], it[3], it[4], it[5], it[6]
                );
                runs.push((name.to_owned(), if is_tuned { it[3] as u32 } else { 16 }, rest));
            }
            groups.push(first..runs.len());
        }
    }
    let sums = checksums(&runs);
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
    compare_launches(7, emulate);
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
    let sums = emulate(&Vec::from_iter(tied.iter().flat_map(both)));
    for (name, sums) in tied.iter().zip(sums.chunks(2)) {
        assert_ne!(sums[0], sums[1], "{name} is not tied");
    }
    let advised: Vec<_> =
        tied.into_iter().filter(|name| cell(&alone(name), name, 128, "status") != "no advice").collect();
    assert!(advised.is_empty(), "{advised:?}");
}
