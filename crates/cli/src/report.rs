//! `warpbook report`.

use crate::{Output, Result, print};
use clap::Args;
use std::{env, path::PathBuf};
use warpbook::{ErrorKind, Table, datasets, plot::Preset, study, table::Format};

#[derive(Args)]
pub struct Options {
    /// Which studies [default: all]
    studies: Vec<String>,
    /// Each study gets a folder in here
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Size the figures for a screen, a paper's column or a slide
    #[arg(long, value_name = "screen|column|slide", default_value = "screen", conflicts_with = "check")]
    preset: Preset,
    /// Write nothing, and fail if what is in DIR is out of date
    #[arg(long)]
    check: bool,
    /// Fail rather than skip a study or fall back on simulated data
    #[arg(long)]
    require_measured: bool,
    #[command(flatten)]
    output: Output,
}

pub fn report(Options { studies, out, preset, check, require_measured, output }: &Options) -> Result<()> {
    if *require_measured {
        // SAFETY: no other thread has started.
        unsafe { env::set_var("WARPBOOK_REQUIRE_MEASURED", "1") };
    }
    let names =
        if studies.is_empty() { study::NAMES.to_vec() } else { studies.iter().map(String::as_str).collect() };
    if *check && !out.is_dir() {
        return Err(
            format!("{}: there is no report to check; write one without --check", out.display()).into()
        );
    }
    let (mut verdicts, mut outdated) = (Vec::new(), Vec::new());
    for name in names {
        let finish = |report: study::Report| {
            if *check {
                outdated.extend(report.outdated(out)?);
            } else {
                eprintln!("wrote {}", report.preset(*preset).save(out)?.display());
            }
            Ok(report)
        };
        let report = match study::report(name).and_then(finish) {
            Err(error)
                if error.kind() == ErrorKind::Unavailable && !datasets::measurements_are_required() =>
            {
                eprintln!("skipped {name}: {error}");
                verdicts.push(Table::from_csv(&format!(
                    "study,verdict,provenance,figures\n{name},skipped,unstated,0"
                ))?);
                continue;
            }
            report => report?,
        };

        // A second table would spoil CSV or JSON.
        if let Some(summary) =
            report.summary().filter(|_| matches!(output.format, Format::Text | Format::Markdown))
        {
            print(&(summary.render(output.format)? + "\n"))?;
        }
        let comparison = report.comparison();
        let counts = comparison.with_column("study", vec![name; comparison.len()])?.count(&[
            "study",
            "verdict",
            "provenance",
        ])?;
        verdicts.push(counts.rename("rows", "figures")?);
    }
    outdated.iter().for_each(|file| eprintln!("out of date: {}", file.display()));
    if !outdated.is_empty() {
        return Err(format!("{} is out of date; run this again without --check", out.display()).into());
    }
    output.print(&Table::concat(&verdicts)?)
}
