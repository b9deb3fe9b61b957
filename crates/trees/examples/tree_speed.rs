//! Our side of the tree benchmarks in `benchmarks/run.py`, which writes the rows and runs this.
//!
//! `tree_speed TRAIN TEST FEATURES forest` or `… DEPTH`. A file is rows of little-endian doubles, each
//! ending in its target.

use ndarray::{Array2, Axis};
use std::{
    error::Error,
    fs::File,
    io::{BufReader, Read},
    time::Instant,
};
use warpbook_trees::{BoosterParams, Dataset, ForestParams};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const CANDIDATES: usize = 128;

fn read(path: &str, width: usize) -> Result<(Array2<f64>, Vec<f64>)> {
    let (mut file, mut row) = (BufReader::new(File::open(path)?), vec![0; 8 * (width + 1)]);
    let (mut x, mut y) = (Vec::new(), Vec::new());
    while file.read_exact(&mut row).is_ok() {
        x.extend(row.as_chunks().0.iter().map(|&cell| f64::from_le_bytes(cell)));
        y.extend(x.pop());
    }
    Ok((Array2::from_shape_vec((y.len(), width), x)?, y))
}

fn main() -> Result<()> {
    let [_, train, test, width, model] = &Vec::from_iter(std::env::args())[..] else {
        return Err("give TRAIN TEST FEATURES, then `forest` or a depth".into());
    };
    let ((x, y), (test_x, test_y)) = (read(train, width.parse()?)?, read(test, width.parse()?)?);
    let (start, mut scoring) = (Instant::now(), Vec::new());
    let (seconds, predicted) = if model == "forest" {
        let mut params = ForestParams::default();
        params.trees = 200;
        let forest = params.fit(x.view(), &y)?;
        (start.elapsed(), forest.predict(test_x.view()))
    } else {
        let mut params = BoosterParams::default();
        (params.max_depth, params.rounds, params.learning_rate) = (Some(model.parse()?), 100, 0.05);
        (params.min_child_weight, params.alpha, params.gamma) = (5.0, 0.5, 0.1);
        (params.row_fraction, params.feature_fraction) = (0.8, 0.8);
        let booster = params.fit(Dataset::new(x.view(), &y), None)?;
        let (seconds, mut predicted) = (start.elapsed(), Vec::new());
        for problem in test_x.axis_chunks_iter(Axis(0), CANDIDATES) {
            let start = Instant::now();
            predicted.extend(booster.predict(problem)?);
            scoring.push(start.elapsed());
        }
        (seconds, predicted)
    };
    scoring.sort();
    let squares: f64 = predicted.iter().zip(&test_y).map(|(ours, y)| (ours - y).powi(2)).sum();
    let (rmse, scoring) =
        ((squares / test_y.len() as f64).sqrt(), scoring.get(scoring.len() / 2).copied().unwrap_or_default());
    println!(
        r#"{{"seconds": {}, "rmse": {rmse}, "scoring": {}}}"#,
        seconds.as_secs_f64(),
        scoring.as_secs_f64()
    );
    Ok(())
}
