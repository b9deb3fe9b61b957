//! `warpbook roofline`.

use crate::{Output, Result, device::Choice, input::Reading, protect};
use clap::Args;
use std::path::PathBuf;
use warpbook::prelude::{Format, Memory, Precision, Roofline};

/// A profiler's table has hundreds of columns, which would push the answer off any screen.
const WIDEST_TEXT: usize = 40;
const SHOWN: [&str; 11] = [
    "kernel",
    "dtype",
    "time_ms",
    "flops",
    "bytes",
    "flop_per_byte",
    "tflop_per_s",
    "bound",
    "origin",
    "roof_ms",
    "roof_pct",
];

#[derive(Args)]
#[command(allow_negative_numbers = true)]
pub struct Options {
    /// A table with time_ms, flops and bytes, and any of kernel, dtype, l2_bytes and l1_bytes
    /// [default: print the ridge points]
    file: Option<PathBuf>,
    #[command(flatten)]
    device: Choice,
    /// Draw the chart as .svg, .png or .pdf
    #[arg(long, value_name = "PICTURE")]
    out: Option<PathBuf>,
    /// The precisions to draw; the first is that of kernels with no dtype
    #[arg(long, value_name = "A,B", value_delimiter = ',', default_value = "fp32")]
    precision: Vec<Precision>,
    /// A measured ceiling for the first precision
    #[arg(long, value_name = "TFLOP/S")]
    measured_peak: Option<f64>,
    /// A measured ceiling for DRAM
    #[arg(long, value_name = "GB/S")]
    measured_bandwidth: Option<f64>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    reading: Reading,
}

pub fn roofline(options: &Options) -> Result<()> {
    let mut roofline = Roofline::of(&options.device.required()?).precisions(&options.precision)?;
    if let Some(peak) = options.measured_peak {
        roofline = roofline.measured_peak(options.precision[0], peak * 1e12)?;
    }
    if let Some(bandwidth) = options.measured_bandwidth {
        roofline = roofline.measured_bandwidth(Memory::Dram, bandwidth * 1e9)?;
    }
    let (table, chart) = match &options.file {
        Some(file) => {
            protect(file, options.out.as_deref())?;
            let all = options.reading.import().read(file)?;
            // A trace also holds copies, and kernels whose work was not declared.
            let known = all.drop_missing(&["time_ms", "flops", "bytes"]).ok();
            let kernels = known.filter(|known| (1..all.len()).contains(&known.len())).unwrap_or(all.clone());
            if kernels.len() < all.len() {
                eprintln!(
                    "note: left out {} of {} rows that lack time_ms, flops or bytes",
                    all.len() - kernels.len(),
                    all.len()
                );
            }
            let mut placed = roofline.place(&kernels)?;
            if options.output.format == Format::Text && kernels.columns().len() > WIDEST_TEXT {
                let columns = placed.columns();
                let shown = columns.iter().map(String::as_str).filter(|it| SHOWN.contains(it));
                placed = placed.select(&Vec::from_iter(shown))?;
                eprintln!("note: --format csv also gives the file's other columns");
            }
            (placed, roofline.chart(&kernels)?)
        }
        None => (roofline.ridges()?, roofline.ceilings()?),
    };
    if let Some(out) = &options.out {
        chart.save(out)?;
        eprintln!("wrote {}", out.display());
    }
    options.output.print(&table)
}
