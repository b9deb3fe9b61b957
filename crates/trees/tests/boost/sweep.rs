//! A made-up GEMM sweep, which `benchmarks/rows.py` computes too.

use ndarray::Array2;
use warpbook_trees::Mt19937;

/// Configurations per problem.
pub const GROUP: usize = 128;

/// Twelve features and a speed for every configuration of `problems` random sizes on a 60 by 60 grid.
pub fn sweep(seed: u32, problems: usize) -> (Array2<f64>, Vec<f64>) {
    let mut random = Mt19937::new(seed);
    let (mut x, mut y) = (Vec::new(), Vec::new());
    for _ in 0..problems {
        let [m, n] = [(); 2].map(|()| 576.0 + 128.0 * (60.0 * random.uniform()).floor());
        for config in 0..GROUP as u32 {
            let side = f64::from(16 << (config / 64));
            let (tile_m, tile_n) = (f64::from(1 + config % 4), f64::from(1 + config / 4 % 4));
            let (wave_m, wave_n) = [(4.0, 1.0), (2.0, 2.0), (1.0, 4.0), (1.0, 1.0)][config as usize / 16 % 4];
            let (height, width) = (side * tile_m * wave_m, side * tile_n * wave_n);
            let waves = ((m / height).ceil() * (n / width).ceil() / 104.0).ceil();
            let reuse = height * width / (height + width);
            let speed = 150_000.0 * m * n / (waves * 104.0 * height * width) * reuse / (reuse + 40.0);
            x.extend([m, n, 4096.0, side, side, 256.0 / side, 1.0, 1.0, tile_m, tile_n, wave_m, wave_n]);
            y.push(speed * (0.97 + 0.06 * random.uniform()));
        }
    }
    (Array2::from_shape_vec((y.len(), 12), x).expect("every row has twelve features"), y)
}

/// Each speed over the best of its problem.
pub fn relevance(speeds: &[f64]) -> Vec<f64> {
    let relative = speeds.chunks(GROUP).flat_map(|group| {
        let best = group.iter().copied().fold(0.0, f64::max);
        group.iter().map(move |speed| speed / best)
    });
    relative.collect()
}
