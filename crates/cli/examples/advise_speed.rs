//! How long `warpbook advise` takes from start to exit, on the given file and options or on kernels of
//! its own. Build the command first: `cargo build --bin warpbook && cargo run --example advise_speed`.

use std::{env, error::Error, ffi::OsString, fs, process::Command, time::Instant};

const RUNS: usize = 21;
const PRODUCT: &str = "__global__ void product(const float *a, const float *b, float *c, int n) {
    int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
    if (row < n && column < n)
        for (int k = 0; k < n; k++) c[row * n + column] += a[row * n + k] * b[k * n + column];
}";
/// It uses shared memory, so it gets a trial run, and a long one.
const TILED: &str = "__global__ void tiled(const float *a, const float *x, float *y, int n) {
    __shared__ float tile[TILE];
    int t = threadIdx.x, row = blockIdx.x * TILE + t;
    float sum = 0;
    for (int first = 0; first < n; first += TILE) {
        tile[t] = first + t < n ? x[first + t] : 0;
        __syncthreads();
        for (int k = 0; k < TILE; k++)
            if (row < n && first + k < n) sum += a[row * n + first + k] * tile[k];
        __syncthreads();
    }
    if (row < n) y[row] = sum;
}";

fn main() -> Result<(), Box<dyn Error>> {
    let (dir, arguments) = (tempfile::tempdir()?, Vec::from_iter(env::args_os().skip(1)));
    if !arguments.is_empty() {
        return time(&arguments);
    }
    for (name, code) in [("product.cu", PRODUCT), ("tiled.cu", TILED)] {
        fs::write(dir.path().join(name), code)?;
        print!("{name}: ");
        time(&[dir.path().join(name).into()])?;
    }
    Ok(())
}

fn time(arguments: &[OsString]) -> Result<(), Box<dyn Error>> {
    let mut command = Command::new(env::current_exe()?.with_file_name("../warpbook"));
    command.args(["advise", "--device", "rtx 4070", "--no-nvcc"]).args(arguments);

    let mut times = Vec::new();
    for _ in 0..RUNS {
        let start = Instant::now();
        let output = command.output()?;
        times.push(1e3 * start.elapsed().as_secs_f64());
        if !output.status.success() {
            return Err(String::from_utf8_lossy(&output.stderr).into());
        }
    }
    times.sort_by(f64::total_cmp);
    println!("median {:.0} ms, slowest {:.0} ms, over {RUNS} runs", times[RUNS / 2], times[RUNS - 1]);
    Ok(())
}
