//! From CUDA source to machine code, with NVRTC. It needs no GPU.

use super::{kernels::*, tiling::Tiling, work::CHAINS};
use crate::plan::CONFIGURATIONS;
use cudarc::nvrtc::{result, sys};
use rayon::prelude::*;
use std::ffi::CString;
use warpbook::{Error, ErrorKind, Result, Table, display::Progress};

const COMMON: &str = include_str!("../../kernels/common.cuh");
const SIMPLE: [&str; 3] = [
    include_str!("../../kernels/vectors.cu"),
    include_str!("../../kernels/matrices.cu"),
    include_str!("../../kernels/ceilings.cu"),
];
const GEMM: &str = include_str!("../../kernels/gemm.cu");
/// Tilings are compiled this many to a program, and the programs in parallel.
const BATCH: usize = 16;

/// A compiled program.
pub struct Program {
    pub kernels: Vec<String>,
    pub cubin: Vec<u8>,
    log: String,
}

/// Each program's kernels and source.
fn sources(with_gemm: bool) -> Vec<(Vec<String>, String)> {
    let constants = format!(
        "constexpr int STRIDE = {STRIDE}, BINS = {BINS}, BRANCH_STEPS = {BRANCH_STEPS}, BANKS = {BANKS}, \
         TRANSPOSE_TILE = {TRANSPOSE_TILE}, MATMUL_TILE = {MATMUL_TILE}, CHAINS = {CHAINS};\n"
    );
    let names = Kernel::all().map(Kernel::name).chain(["arithmetic", "read_memory"]).map(String::from);
    let mut sources = vec![(names.collect(), constants + COMMON + &SIMPLE.concat())];
    let tilings = Vec::from_iter((0..CONFIGURATIONS).filter(|_| with_gemm).map(Tiling::numbered));
    for batch in tilings.chunks(BATCH) {
        let source = batch.iter().fold([COMMON, GEMM].concat(), |source, it| source + &it.definition());
        sources.push((batch.iter().map(|it| it.name()).collect(), source));
    }
    sources
}

/// As `12.9`.
pub fn version() -> Result<String> {
    let (mut major, mut minor) = (0, 0);
    // SAFETY: NVRTC is called only if it loads, and writes two integers.
    if unsafe { !sys::is_culib_present() || sys::nvrtcVersion(&mut major, &mut minor).result().is_err() } {
        return Err(Error::new(ErrorKind::Unavailable, "NVIDIA's run-time compiler, NVRTC, was not found")
            .fix(
                "put the folder with libnvrtc.so or libnvrtc.so.12 on LD_LIBRARY_PATH; \
             it comes with the CUDA toolkit, or from `pip install nvidia-cuda-nvrtc-cu12`. \
             A lone libnvrtc.so.13 needs a link beside it: `ln -s libnvrtc.so.13 libnvrtc.so`",
            ));
    }
    Ok(format!("{major}.{minor}"))
}

fn compile_one(kernels: Vec<String>, source: String, architecture: &str) -> Result<Program> {
    let failed = |error: result::NvrtcError| Error::invalid(format!("NVRTC failed with {:?}", error.0));
    let source = CString::new(source).map_err(Error::invalid)?;
    let options = [&format!("--gpu-architecture={architecture}"), "--std=c++17", "--ptxas-options=-v"];
    let program = result::create_program(&source, Some(c"warpbook.cu")).map_err(failed)?;
    // SAFETY: `program` and its source live until it is destroyed, and the buffer has the size that NVRTC asks for.
    let (log, cubin) = unsafe {
        let cubin = result::compile_program(program, &options).and_then(|()| {
            let mut size = 0;
            sys::nvrtcGetCUBINSize(program, &mut size).result()?;
            let mut cubin = vec![0_u8; size];
            sys::nvrtcGetCUBIN(program, cubin.as_mut_ptr().cast()).result().map(|()| cubin)
        });
        let log = result::get_program_log(program).unwrap_or_default();
        result::destroy_program(program).map_err(failed)?;
        (
            log.into_iter().map(|it| char::from(it as u8)).take_while(|&it| it != '\0').collect::<String>(),
            cubin,
        )
    };
    match cubin {
        Ok(cubin) => Ok(Program { kernels, cubin, log }),
        Err(result::NvrtcError(sys::nvrtcResult::NVRTC_ERROR_INVALID_OPTION)) => {
            Err(Error::invalid(format!("NVRTC {} cannot compile for {architecture}", version()?))
                .fix("use a release of CUDA that supports this GPU"))
        }
        Err(error) => Err(Error::invalid(format!("{}:\n{}", failed(error), log.trim()))),
    }
}

/// For an `architecture` such as `sm_75`.
pub fn programs(architecture: &str, with_gemm: bool) -> Result<Vec<Program>> {
    version()?;
    let sources = sources(with_gemm);
    let progress = Progress::new(&format!("Compiling for {architecture}"), sources.len());
    let one = |(kernels, source)| compile_one(kernels, source, architecture).inspect(|_| progress.advance(1));
    sources.into_par_iter().map(one).collect()
}

/// The number before `words` in the assembler's report on `kernel`.
fn reported(log: &str, kernel: &str, words: &str) -> Option<u32> {
    let report = log.split("Compiling entry function ").find(|it| it.starts_with(&format!("'{kernel}'")))?;
    report.split_once(words)?.0.split_whitespace().next_back()?.parse().ok()
}

/// Compiles every kernel for each of `architectures`, such as `sm_75`, with no need of a GPU. Returns
/// each `kernel`'s `registers`, `shared_bytes` and `spill_bytes`. A kernel that could not be launched
/// with its largest block is an error.
pub fn compile(architectures: &[impl AsRef<str>]) -> Result<Table> {
    let (mut names, mut targets, mut figures) = (Vec::new(), Vec::new(), [const { Vec::new() }; 3]);
    for architecture in architectures.iter().map(AsRef::as_ref) {
        let digits = architecture.trim_start_matches("sm_").replace('.', "");
        let architecture = digits.parse::<u16>().map(|number| format!("sm_{number}")).map_err(|_| {
            Error::invalid(format!("{architecture:?} is not an architecture")).fix("write it as sm_75 or 7.5")
        })?;
        for Program { kernels, log, .. } in programs(&architecture, true)? {
            for kernel in kernels {
                let [registers, shared, spills] = [" registers", " bytes smem", " bytes spill stores"]
                    .map(|words| reported(&log, &kernel, words));
                // A tiling's bounds make the compiler fit its block. The others may get the largest of all.
                if !kernel.starts_with("gemm_") && registers > Some((1 << 16) / MAX_THREADS) {
                    let cause = format!("{kernel} has too many registers for {MAX_THREADS} threads");
                    return Err(Error::invalid(cause).at(architecture));
                }
                let row = [registers, registers.map(|_| shared.unwrap_or(0)), spills];
                figures.iter_mut().zip(row).for_each(|(column, figure)| column.push(figure));
                names.push(kernel);
                targets.push(architecture.clone());
            }
        }
    }
    let table = Table::default().with_column("kernel", names)?.with_column("architecture", targets)?;
    let mut columns = ["registers", "shared_bytes", "spill_bytes"].into_iter().zip(figures);
    columns.try_fold(table, |table, (name, values)| table.with_column(name, values))
}
