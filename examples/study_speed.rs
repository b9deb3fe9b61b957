//! Our side of the speedup study's benchmark in `benchmarks/run.py`: every fit, from CSV files to tables.

use std::time::Instant;
use warpbook::{prelude::*, study::speedup};

fn main() -> Result<()> {
    let start = Instant::now();
    let figures = speedup::reproduce(&datasets::speedup()?)?;
    let seconds = start.elapsed().as_secs_f64();
    let errors = figures.filter(col("quantity").eq(lit("mse")))?.numbers("ours")?;
    let rmse = (errors.iter().sum::<f64>() / errors.len() as f64).sqrt();
    println!(r#"{{"seconds": {seconds}, "rmse": {rmse}, "scoring": 0}}"#);
    Ok(())
}
