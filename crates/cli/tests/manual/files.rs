//! Made-up files under the names that the manual's examples use.

use super::{blocks, root};
use crate::User;
use std::{fs, os::unix::fs::PermissionsExt};
use warpbook::prelude::*;

const KERNEL: &str = "__global__ void scale(float *a, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x; if (i < n) a[i] *= 2; }";
/// Whatever it is asked to compile prints a time.
const NVCC: &str = "#!/bin/sh\nwhile [ \"$1\" != -o ]; do shift || exit 1; done
printf '#!/bin/sh\\necho kernel ms 2' >\"$2\" && chmod +x \"$2\"";

fn csv(header: &str, rows: u32, row: impl Fn(u32) -> String) -> String {
    (1..=rows).map(row).fold(format!("{header}\n"), |text, row| text + &row + "\n")
}

pub fn user() -> User {
    let user = User::new();
    let place = |name: &str| {
        let path = user.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    };
    let runs = csv("n,threads,kernel,gpu,time_ms", 60, |n| {
        format!("{n},{},k{},g{},{n}.5", 32 << (n % 4), n % 2, n % 3)
    });
    let kernels = "kernel,flops,bytes,time_ms\nsaxpy,2e8,1.2e9,6.0\n".to_owned();
    let products = csv("m,n,k,time_ms", 20, |n| {
        format!("{0},{0},{0},{1}", 256 * n, 0.01 + f64::from(n).powi(3) / 150.0)
    });
    let launches = csv("kernel,device,n,block_x,time_ms", 60, |at| {
        format!("scale,rtx 4070,{},{},{}", 1024 << (at / 6), 32 << (at % 6), (1 << (at / 6)) * (10 + at % 6))
    });
    let results =
        csv("kernel,device,n,ThreadsPerBlock,time_ms", 9, |n| format!("multiplication,GPU_3,{n}00,16,{n}"));
    let rocminfo =
        format!("#!/bin/sh\ncat '{}'", root().join("tests/fixtures/import/rocminfo.txt").display());
    let card = fs::read_to_string(root().join("docs/devices.md")).unwrap();
    for (names, text) in [
        ("runs.csv new.csv", runs),
        ("kernels.csv", kernels),
        ("timings.csv shapes.csv products.csv twenty-on-the-4070.csv", products),
        ("times.csv", launches),
        ("results/a.csv", results),
        ("trace.csv", "kernel,grid_x,block_x,time_ms\nsaxpy,4096,256,0.1\n".into()),
        ("kernel.cu stencil.cu src/k.cu PolybenchCUDA/k.cu PolybenchCUDA/utilities/k.h", KERNEL.into()),
        ("card.toml", blocks(&card, "toml").concat()),
        ("figures/gemm-model/calibrations.json data/gemm-model/kept data/block-size/kept", String::new()),
        ("bin/nvcc", NVCC.into()),
        ("bin/rocminfo", rocminfo),
    ] {
        for name in names.split(' ') {
            fs::write(place(name), &text).unwrap();
            fs::set_permissions(place(name), PermissionsExt::from_mode(0o755)).unwrap();
        }
    }
    for (name, fixture) in [
        ("profile.csv", "import/ncu-raw.csv"),
        ("runs/a.json", "import/kernel-tuner.json"),
        ("tuning.yaml", "tuning.yaml"),
    ] {
        fs::copy(root().join("tests/fixtures").join(fixture), place(name)).unwrap();
    }
    std::os::unix::fs::symlink(root().join("crates/neural/tests/fixtures/llama"), place("llama")).unwrap();
    let sweep = study::gemm_tuning::Simulation::default().sweep(&[576, 1024, 4288]).unwrap();
    sweep.table().unwrap().save(place("results.csv")).unwrap();
    user
}
