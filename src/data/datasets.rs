//! Public measurements, fetched on first use and checked against pinned checksums.
//!
//! A file is looked for in the cache (`WARPBOOK_HOME`), then under `WARPBOOK_MIRROR`, then at its
//! origin unless `WARPBOOK_OFFLINE=1`.

use super::{
    registry, simulate,
    store::{Store, flag},
};
use crate::{ErrorKind, Provenance, Result, Table, display};
use std::path::PathBuf;

/// The speedup study's operations, in the order its files are stacked.
pub(super) const OPERATIONS: [&str; 4] = ["addition", "multiplication", "subtraction", "reduction"];
/// Its GPU labels, with the card that each stands for.
pub(super) const GPUS: [(&str, &str); 4] =
    [("GPU_2", "RTX 2080 Ti"), ("GPU_3", "TITAN V"), ("GPU_4", "GTX TITAN X"), ("GPU_5", "RTX 4070")];

/// The registry: one row per data set, with its credit, licence and whether it is in the cache.
pub fn list() -> Result<Table> {
    let (store, datasets) = (Store::from_env()?, registry::all());
    let each = || datasets.iter();
    let columns = vec![
        ("name", each().map(|dataset| dataset.name.as_str()).collect()),
        ("files", each().map(|dataset| dataset.files.len()).collect()),
        ("bytes", each().map(|dataset| dataset.files.iter().map(|file| file.bytes).sum::<usize>()).collect()),
        (
            "cached",
            each().map(|dataset| dataset.files.iter().all(|file| store.is_cached(dataset, file))).collect(),
        ),
        ("licence", each().map(|dataset| dataset.licence.as_str()).collect()),
        ("credit", each().map(|dataset| dataset.credit.as_str()).collect()),
        ("description", each().map(|dataset| dataset.description.as_str()).collect()),
        (
            "source",
            each()
                .map(|dataset| format!("https://github.com/{}/tree/{}", dataset.repo, dataset.commit))
                .collect(),
        ),
    ];
    Table::of(&Provenance::Unstated, columns)
}

/// Puts a data set in the cache, and returns the folder that holds its files.
pub fn fetch(name: &str) -> Result<PathBuf> {
    Store::from_env()?.fetch(&registry::named(name)?)
}

/// The 14,760 timings of Chen, Manko, Ren and Wan, "Predicting Kernel Performance: A Machine
/// Learning Analysis" (2025), faults and all.
///
/// The columns are the study's own, with times in seconds, plus `Device` (the card that the `GPU`
/// label stands for) and `File` (the file that the row came from).
///
/// If the files cannot be had, this shows a banner and returns [`simulated_speedup`]. With
/// `WARPBOOK_REQUIRE_MEASURED=1` that is an error instead.
pub fn speedup() -> Result<Table> {
    let dataset = registry::named("speedup")?;
    let dir = match Store::from_env()?.remembering_failure().fetch(&dataset) {
        Err(error) if error.kind() == ErrorKind::Unavailable && !flag("WARPBOOK_REQUIRE_MEASURED") => {
            display::simulated_banner(
                "The speedup measurements are not on this machine and could not be fetched, so a seeded simulation stands \
                 in. Any commentary describes the measured data. To get it, run `warpbook data fetch speedup` with a \
                 network, or set WARPBOOK_MIRROR.",
            );
            return simulated_speedup();
        }
        result => result?,
    };
    let runs =
        stack_speedup(|operation, _, name| Table::read(dir.join("results").join(operation).join(name)))?;
    Ok(runs.with_provenance(Provenance::Measured(dataset.credit)))
}

/// A seeded stand-in for [`speedup`] with the same columns and sizes. Times come from a roofline
/// with noise, and faults like the real ones are planted, so that an audit has something to find.
///
/// ```
/// let runs = warpbook::datasets::simulated_speedup()?;
/// assert_eq!((runs.len(), runs.provenance().kind()), (14_760, "simulated"));
/// # Ok::<(), warpbook::Error>(())
/// ```
pub fn simulated_speedup() -> Result<Table> {
    stack_speedup(|operation, gpu, _| simulate::speedup_file(operation, gpu))
}

/// Stacks the sixteen files that `file` gives for an operation, a position in [`GPUS`] and a name.
fn stack_speedup(file: impl Fn(&str, usize, &str) -> Result<Table>) -> Result<Table> {
    let mut files = Vec::new();
    for operation in OPERATIONS {
        for (gpu, (label, _)) in GPUS.iter().enumerate() {
            let name = format!("results_{operation}_{label}.csv");
            let table = file(operation, gpu, &name)?;
            let card = |label: &String| GPUS.iter().find(|gpu| gpu.0 == label).map_or("", |gpu| gpu.1);
            let cards: Vec<_> = table.strings("GPU")?.iter().map(card).collect();
            files.push(table.with_column("Device", cards)?.with_column("File", vec![name; table.len()])?);
        }
    }
    Table::concat(&files)
}
