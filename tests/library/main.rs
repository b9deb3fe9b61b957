//! The library through its public API. One binary, because each links polars.

mod advice;
mod audit;
mod charts;
mod cross_gpu;
mod custom;
mod devices;
mod formats;
mod gemm;
mod h100;
mod importing;
mod learners;
mod learning;
mod mutate;
mod nests;
mod occupancy;
mod onnx;
mod ranking;
mod reading;
mod roofline;
mod separate_times;
mod speedup;
mod sweeps;
mod tables;
mod tensile;
mod transfer;

use std::path::{Path, PathBuf};

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

/// What `load` makes of a data set. Without the data a test is skipped, unless a mirror should have
/// supplied it.
fn measured<T>(dataset: &str, load: impl FnOnce() -> warpbook::Result<T>) -> Option<T> {
    match warpbook::datasets::fetch(dataset).and_then(|_| load()) {
        Err(error)
            if error.kind() == warpbook::ErrorKind::Unavailable
                && std::env::var_os("WARPBOOK_MIRROR").is_none() =>
        {
            // Straight to stderr, which the test harness does not capture.
            let _ =
                std::io::Write::write_all(&mut std::io::stderr(), format!("skipped: {error}\n").as_bytes());
            None
        }
        result => Some(result.unwrap()),
    }
}

#[track_caller]
fn assert_error<T>(result: warpbook::Result<T>, expected: &str) {
    let message = result.err().expect("an error").to_string();
    assert!(message.contains(expected), "{message:?} lacks {expected:?}");
}

#[track_caller]
fn assert_close(ours: &[f64], expected: &[f64], tolerance: f64) {
    let close =
        ours.len() == expected.len() && ours.iter().zip(expected).all(|(a, b)| (a - b).abs() <= tolerance);
    assert!(close, "{ours:?} is not {expected:?}");
}
