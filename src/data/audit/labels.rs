//! Device labels that disagree with the file they came from.

use super::{
    Fault, Finding,
    runs::{DEVICE, FILE, find},
};
use crate::{Result, Table, stats, table::Values};

/// Whether `label` stands in `file` as whole words, so that `GPU_2` is not found in `GPU_20`.
fn mentions(file: &str, label: &str) -> bool {
    let words = |text: &str| -> Vec<String> {
        text.split(|c: char| !c.is_alphanumeric())
            .filter(|word| !word.is_empty())
            .map(str::to_lowercase)
            .collect()
    };
    let (file, label) = (words(file), words(label));
    !label.is_empty() && file.windows(label.len()).any(|window| window == label)
}

/// The table with its labels corrected, and the findings. A file whose name mentions exactly one
/// of the table's labels is taken to hold that device's runs.
pub fn check(table: &Table) -> Result<(Table, Vec<Finding>)> {
    let Some(file_column) = find(table, &FILE) else { return Ok((table.clone(), Vec::new())) };
    let columns: Vec<_> = DEVICE.iter().filter_map(|name| find(table, &[name])).collect();
    let files = stats::group(table.strings(&file_column)?.into_iter().zip(0..table.len()));
    // The row from which each row should take its labels.
    let mut model_rows: Vec<usize> = (0..table.len()).collect();
    let mut findings = Vec::new();
    for column in &columns {
        let labels = table.strings(column)?;
        let distinct = stats::group(labels.iter().zip(0..));
        for (file, rows) in &files {
            let named: Vec<_> = distinct.iter().filter(|(label, _)| mentions(file, label)).collect();
            let [(right, examples)] = named[..] else { continue };
            let wrong: Vec<_> = rows
                .iter()
                .copied()
                .filter(|&row| labels[row] != **right && model_rows[row] == row)
                .collect();
            if let Some(&first) = wrong.first() {
                wrong.iter().for_each(|&row| model_rows[row] = examples[0]);
                let evidence = format!("{file} labels them {}", labels[first]);
                findings.push(Finding { fault: Fault::Mislabelled, rows: wrong, evidence });
            }
        }
    }
    let models = table.take(&model_rows)?;
    let relabelled = columns.iter().try_fold(table.clone(), |table, name| {
        table.with_column(name, Values(models.column(name)?.clone()))
    })?;
    Ok((relabelled, findings))
}
