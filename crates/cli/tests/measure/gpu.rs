//! The CUDA back end, on the emulator in `emulator.cpp`. This is no evidence about a real GPU's timings.

use super::*;
use crate::stderr;
use std::{
    env,
    hash::{DefaultHasher, Hash, Hasher},
    path::{Path, PathBuf},
    process::{Command, Output},
    sync::LazyLock,
};

const SOURCES: [(&str, &str); 2] =
    [("emulator.h", include_str!("emulator.h")), ("emulator.cpp", include_str!("emulator.cpp"))];

/// The folder of its libraries, which later test runs reuse.
static EMULATOR: LazyLock<PathBuf> = LazyLock::new(|| {
    let (root, mut hash) = (Path::new(env!("CARGO_TARGET_TMPDIR")), DefaultHasher::new());
    SOURCES.hash(&mut hash);
    let dir = root.join(format!("emulator-{:x}", hash.finish()));
    if !dir.exists() {
        let draft = tempfile::tempdir_in(root).unwrap();
        SOURCES.iter().for_each(|(name, text)| fs::write(draft.path().join(name), text).unwrap());
        let args =
            "-std=c++17 -O1 -shared -fPIC -fcf-protection=none emulator.cpp -ldl -o libcuda.so".split(' ');
        assert!(
            Command::new("c++").args(args).current_dir(&draft).status().expect("a C++ compiler").success()
        );
        std::os::unix::fs::symlink("libcuda.so", draft.path().join("libnvrtc.so")).unwrap();
        // Another test process may have got there first.
        _ = fs::rename(&draft, &dir);
    }
    dir
});

impl User {
    fn emulate(&self, args: &str, faults: &[(&str, &str)]) -> Output {
        let mut command = self.command(&format!("measure {args} --format csv"));
        command.env("LD_LIBRARY_PATH", &*EMULATOR).env("EMULATOR_DIR", &*EMULATOR);
        command
            .envs(env::var_os("PATH").map(|path| ("PATH", path)))
            .envs(faults.iter().copied())
            .output()
            .unwrap()
    }

    fn emulated(&self, args: &str) -> Table {
        let output = self.emulate(args, &[]);
        assert!(output.status.success(), "{}{}", String::from_utf8_lossy(&output.stdout), stderr(&output));
        Table::from_csv(str::from_utf8(&output.stdout).unwrap()).unwrap()
    }
}

#[test]
fn without_a_gpu_each_command_says_so_and_writes_nothing() {
    let user = User::new();
    let run = |args: &str| {
        user.command(&format!("measure {args}")).env("CUDA_VISIBLE_DEVICES", "").output().unwrap()
    };
    let timed = ["gemm", "speedup", "kernels"].map(|suite| format!("gpu-{suite} --out none.csv"));
    for args in timed.iter().map(String::as_str).chain(["gpu-ceilings", "gpu-query", "gpu-check"]) {
        let output = run(args);
        assert_eq!(output.status.code(), Some(1));
        assert!(stderr(&output).starts_with("error: there is no NVIDIA GPU to use"), "{}", stderr(&output));
    }
    assert!(!user.0.path().join("none.csv").exists());
    let dry = String::from_utf8(run("gpu-speedup --dry-run --format csv").stdout).unwrap();
    assert!(dry.contains("4000,4000,") && dry.contains("an assumed"), "{dry}");
    assert!(stderr(&user.emulate("gpu-query --gpu 1", &[])).contains("the driver lists 1"));
}

#[test]
fn every_kernel_gives_its_reference_result() -> Result<()> {
    let kernels = User::new().emulated("gpu-check");
    assert_eq!(kernels.strings("status")?, vec!["ok"; 19 + 128]);
    assert!(kernels.numbers("launches")?.iter().all(|&launches| launches >= 2.0));
    Ok(())
}

#[test]
fn planted_bugs_are_recorded_as_failures() -> Result<()> {
    let user = User::new();
    user.write(
        "plan.csv",
        "kernel,size,block_x,block_y\nsaxpy,500,,\nvector_sum,500,100,\nmatmul_tiled,40,,\nconv_3x3,9,7,5\n",
    );
    for (bug, kernel) in [
        // The speedup study's bug, which skips elements unless the block is a power of two.
        ("(active + 1) / 2=>active / 2", "vector_sum"),
        ("0.0f;\n        __syncthreads();=>0.0f;", "matmul_tiled"),
        ("if (i < n) out[i] = 3.0f=>if (i < n - 1) out[i] = 3.0f", "saxpy"),
        ("b[down * WIDTH + across]=>b[across * WIDTH + down]", "conv_3x3"),
    ] {
        let output = user.emulate(
            &format!("gpu-kernels --plan plan.csv --out {kernel}.csv"),
            &[("EMULATOR_REPLACE", bug)],
        );
        assert!(
            output.status.success() && stderr(&output).contains("the error column"),
            "{}",
            stderr(&output)
        );
        let failed = user.table_in(&format!("{kernel}.csv")).filter(col("status").eq(lit("failed")))?;
        assert_eq!(failed.strings("kernel")?, [kernel]);
        assert!(
            failed.strings("error")?[0].starts_with("wrong result") && failed.strings("time_ms")? == [""]
        );
    }
    let output = user.emulate("gpu-check", &[("EMULATOR_REPLACE", "(active + 1) / 2=>active / 2")]);
    assert_eq!((output.status.code(), stderr(&output).trim()), (Some(1), "error: 3 of 147 kernels failed"));
    Ok(())
}

#[test]
fn a_lost_device_stops_the_run_and_only_its_cause_is_a_failure() -> Result<()> {
    let (user, args) = (User::new(), "gpu-kernels --plan plan.csv --out gpu.csv");
    user.write(
        "plan.csv",
        "kernel,size,grid_x\naddition,1000,7\nhistogram,300,\nsaxpy,1000000,\nvector_sum,9,\nreduction,9,\n",
    );
    let output = user.emulate(args, &[("EMULATOR_CRASH", "histogram")]);
    assert!(output.status.code() == Some(1) && stderr(&output).contains("the device was lost"));
    assert_eq!(first(&user.emulated(args), ["cases", "failed"]), [5.0, 2.0]);
    let rows = user.table_in("gpu.csv").sort(&["case"])?;
    let faults = ["emulated fault (CUDA error 700)", "out of memory (CUDA error 2)"];
    assert_eq!(rows.strings("error")?, ["", faults[0], faults[1], "", ""]);
    assert_eq!(user.stdout("roofline gpu.csv --device t4 --format csv").lines().count(), 1 + 3);
    user.stdout("audit gpu.csv");
    // The emulator's clock charges 0.1 ms a launch and 0.001 ms a block. The host's 0.2 ms must not show.
    assert_eq!(
        first(&rows, ["time_ms", "grid_x", "block_x", "flops", "bytes"]),
        [0.107, 7.0, 256.0, 1e3, 12e3]
    );
    let [host, speedup] = first(&rows, ["host_time_ms", "speedup"]);
    assert!((host / 0.107 / speedup - 1.0).abs() < 1e-3);
    Ok(())
}

#[test]
fn a_gpu_sweep_and_its_ceilings_feed_the_library() -> Result<()> {
    let user = User::new();
    user.emulated("gpu-gemm --grid 4 --sizes 5,9 --k 3 --out gemm.csv");
    let sweep = Sweep::read(user.0.path().join("gemm.csv"))?;
    assert_eq!((sweep.speeds().dim(), sweep.device().as_deref()), ((4, 128), Some("Emulated GPU")));
    assert!(sweep.speeds().iter().all(|&speed| speed > 0.0));
    assert!(
        user.emulated("gpu-gemm --sizes 5,5 --k 3 --dry-run").strings("basis")? == ["trials on Emulated GPU"]
    );

    let rates = user.emulated("gpu-ceilings --seconds 0.001 --out gpu.toml");
    assert_eq!(rates.strings("ceiling")?, ["FP32", "L2", "DRAM"]);
    let device = Device::read(user.0.path().join("gpu.toml"))?;
    assert_eq!((device.architecture()?.name(), device.sm_count(), device.l2_bytes()), ("7.5", 2, 1 << 16));
    // Eight blocks read 1 MiB.
    assert!((device.peak_bandwidth() / (f64::from(1 << 20) / 0.108e-3) - 1.0).abs() < 1e-3);
    user.stdout("roofline gemm.csv --device gpu.toml");
    assert!(user.emulated("gpu-query").strings("value")?.contains(&"12.4".into()));
    Ok(())
}

#[test]
fn illegal_or_short_launches_are_refused_before_anything_runs() {
    let user = User::new();
    for (row, cause) in [
        (
            "matmul_naive,512,64,64,",
            "cannot be launched with a block of 64 by 64; it needs at most 1024 threads",
        ),
        ("addition,1000,32,1,31", "a grid_x of 31 does not cover the problem; give 32 to"),
        ("addition,1000,1024,1,3000000", "is too large"),
        ("matmul_tiled,512,32,8,", "it needs 16 by 16"),
        ("vector_sum,512,32,2,", "it needs a block_y of 1"),
        ("conv_7x7,20000,,,", "conv_7x7 takes 1 to 16384"),
        ("saxby,10,,,", "did you mean \"saxpy\""),
    ] {
        user.write("plan.csv", &format!("kernel,size,block_x,block_y,grid_x\nvector_sum,9,,,\n{row}\n"));
        let error = user.error("measure gpu-kernels --plan plan.csv --dry-run");
        assert!(error.contains("plan.csv, line 3") && error.contains(cause), "{error}");
    }
}
