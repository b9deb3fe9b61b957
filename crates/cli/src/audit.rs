//! `warpbook audit`.

use crate::{Output, Result, device::find, input::Reading, protect};
use clap::Args;
use std::path::PathBuf;
use warpbook::prelude::{Audit, Catalog, Format, Table};

#[derive(Args)]
pub struct Options {
    /// Anything with times that `import` reads
    file: PathBuf,
    /// The device of rows that name none in the catalogue; or, as GPU_2="rtx 2080 ti", of one label
    #[arg(long, value_name = "[LABEL=]NAME")]
    device: Vec<String>,
    /// Print every row, with its fault
    #[arg(long)]
    rows: bool,
    /// Save the table without the faulty rows
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    reading: Reading,
}

/// The table with a `device` column that follows `--device`, and a catalogue that holds those devices.
fn with_devices(table: Table, choices: &[String]) -> Result<(Table, Catalog)> {
    let mut catalog = Catalog::builtin();
    if choices.is_empty() {
        return Ok((table, catalog));
    }
    let labels =
        table.strings("device").or_else(|_| table.strings("gpu")).unwrap_or(vec![String::new(); table.len()]);
    let mut chosen = Vec::new();
    for choice in choices {
        let (label, name) =
            choice.split_once('=').map_or((None, choice.as_str()), |(label, name)| (Some(label), name));
        if let Some(label) = label.filter(|label| !labels.iter().any(|it| it == label)) {
            return Err(format!("no row has the device label {label:?}; check --device {choice}").into());
        }
        let device = find(name)?;
        catalog = catalog.with_device(&device);
        chosen.push((label, device.name().to_owned()));
    }
    let mut names = std::collections::HashMap::new();
    for label in &labels {
        names.entry(label).or_insert_with(|| {
            let (own, general) =
                (chosen.iter().find(|it| it.0 == Some(label)), chosen.iter().find(|it| it.0.is_none()));
            match (own, general, catalog.device(label)) {
                (Some(it), ..) | (_, Some(it), Err(_)) => it.1.clone(),
                (_, Some(it), Ok(named)) if named.name() != it.1 => {
                    eprintln!("note: rows labelled {label:?} are judged as that device, and not as {}", it.1);
                    label.clone()
                }
                _ => label.clone(),
            }
        });
    }
    let column = table.select(&["device"]).map_or("device".into(), |it| it.columns().concat());
    Ok((
        table.with_column(&column, Vec::from_iter(labels.iter().map(|label| names[label].as_str())))?,
        catalog,
    ))
}

pub fn audit(Options { file, device, rows, out, output, reading }: &Options) -> Result<()> {
    protect(file, out.as_deref())?;
    let (table, catalog) = with_devices(reading.import().read(file)?, device)?;
    let findings = table.audit(&catalog)?;
    let clean = findings.clean()?;
    if let Some(out) = out {
        clean.save(out)?;
        eprintln!("wrote {} of {} rows to {}", clean.len(), table.len(), out.display());
    }
    let shown = if *rows { findings.flagged()? } else { findings.table()? };
    if output.format == Format::Text && shown.is_empty() {
        crate::print("No faults were found.\n")?;
    } else {
        output.print(&shown)?;
    }
    eprintln!("note: {} of {} rows should be dropped", table.len() - clean.len(), table.len());
    findings.not_checked().iter().for_each(|reason| eprintln!("not checked: {reason}"));
    Ok(())
}
