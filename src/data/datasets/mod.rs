//! Public measurements, fetched on first use and checked against pinned checksums.
//!
//! A file is looked for in the cache (`WARPBOOK_HOME`), then under `WARPBOOK_MIRROR`, then at its
//! origin unless `WARPBOOK_OFFLINE=1`.

mod benchmarks;
mod block_size;
mod cpu;
mod h100;
mod neusight;
mod speedup;
mod sweeps;

pub use benchmarks::{cross_gpu, cross_gpu_devices, deepbench, llmcompass};
pub use block_size::{block_size, klaraptor_traces};
pub use cpu::{cpu_device, cpu_sweep, cpu_sweep_repeat};
pub use h100::{h100_blocks, h100_kernels, h100_sweep, h100_sweep_repeat};
pub use neusight::{neusight_bmm, neusight_conv, neusight_linear};
pub(super) use speedup::{GPUS, OPERATIONS};
pub use speedup::{simulated_speedup, speedup};
pub(crate) use sweeps::measured_mi_grids;
#[cfg(test)]
pub(super) use sweeps::mi_grids;
pub use sweeps::{a100_sweep, gfx906_sweep, mi_five_sizes};

use super::{
    registry::{self, Dataset},
    store::{Store, flag},
};
use crate::{ErrorKind, Provenance, Result, Table, display, io};
use std::path::{Path, PathBuf};

/// One of our own measurements, from the bytes of its file.
fn built_in(bytes: &[u8], credit: &str) -> Result<Table> {
    let frame = io::frame(bytes, &io::Dialect::default())?.0;
    Ok(Table::from(frame).with_provenance(Provenance::Measured(credit.into())))
}

/// The registry: one row per data set, with its credit, licence and whether it is in the cache.
pub fn list() -> Result<Table> {
    let datasets = registry::all();
    let each = || datasets.iter();
    let columns = vec![
        ("name", each().map(|dataset| dataset.name.as_str()).collect()),
        ("files", each().map(|dataset| dataset.files.len()).collect()),
        ("bytes", each().map(|dataset| dataset.bytes()).collect()),
        ("cached", each().map(|dataset| is_cached(&dataset.name)).collect::<Result<Vec<_>>>()?.into()),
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

pub(crate) fn is_cached(name: &str) -> Result<bool> {
    let (store, dataset) = (Store::from_env()?, registry::named(name)?);
    Ok(store.shared_dir(&dataset).is_some()
        || dataset.files.iter().all(|file| store.is_cached(&dataset, file)))
}

/// Puts a data set in the cache, and returns the folder that holds its files.
pub fn fetch(name: &str) -> Result<PathBuf> {
    Store::from_env()?.fetch(&registry::named(name)?)
}

/// As [`fetch`], for a notebook: without the data, a banner says how to get it and the notebook is
/// skipped. Returns the folder with whose measurements its files are.
pub fn files(name: &str) -> Result<(PathBuf, Provenance)> {
    let fetched = Fetched::or_skip(name)?;
    Ok((fetched.dir.clone(), fetched.provenance()))
}

/// Whether `WARPBOOK_REQUIRE_MEASURED` makes missing data an error, where it would otherwise be
/// simulated or skipped.
pub fn measurements_are_required() -> bool {
    flag("WARPBOOK_REQUIRE_MEASURED")
}

/// Whether `WARPBOOK_MAY_SIMULATE`, a list with commas, names a data set that a mirror lacks.
fn is_exempt(name: &str) -> bool {
    std::env::var("WARPBOOK_MAY_SIMULATE").is_ok_and(|names| names.split(',').any(|it| it.trim() == name))
}

/// A data set that is in the cache.
struct Fetched {
    dataset: Dataset,
    dir: PathBuf,
}

impl Fetched {
    /// Calls `on_missing` with how to get the data, unless measurements are required.
    fn new(name: &str, on_missing: impl FnOnce(&str)) -> Result<Self> {
        let dataset = registry::named(name)?;
        let dir = Store::from_env()?.remembering_failure().fetch(&dataset).inspect_err(|error| {
            if error.kind() == ErrorKind::Unavailable && (!measurements_are_required() || is_exempt(name)) {
                on_missing(&format!(
                    "To get it, run `warpbook data fetch {name}` with a network, or set WARPBOOK_MIRROR."
                ));
            }
        })?;
        Ok(Self { dataset, dir })
    }

    /// For data with no stand-in.
    fn or_skip(name: &str) -> Result<Self> {
        Self::new(name, |advice| {
            display::skipped_banner(&format!(
                "The data set {name} is not on this machine and could not be fetched. {advice}"
            ));
        })
    }

    /// `None`, under a banner, if a simulation has to stand in.
    fn or_simulate(name: &str) -> Result<Option<Self>> {
        let mut is_missing = false;
        let fetched = Self::new(name, |advice| {
            is_missing = true;
            display::simulated_banner(&format!(
                "The {name} measurements are not on this machine and could not be fetched, so a seeded simulation stands \
                 in. Commentary may describe the measured data.  {advice}"
            ));
        });
        if is_missing { Ok(None) } else { fetched.map(Some) }
    }

    fn provenance(&self) -> Provenance {
        Provenance::Measured(self.dataset.credit.clone())
    }

    /// The files whose path in the data set contains `part`.
    fn paths(&self, part: &str) -> Vec<PathBuf> {
        let wanted = self.dataset.files.iter().filter(|file| file.path.contains(part));
        wanted.map(|file| self.dir.join(&file.path)).collect()
    }

    /// Those files, read and put one under another.
    fn stack(&self, part: &str, read: impl Fn(&Path) -> Result<Table>) -> Result<Table> {
        let tables = self.paths(part).iter().map(|path| read(path)).collect::<Result<Vec<_>>>()?;
        Ok(Table::concat(&tables)?.with_provenance(self.provenance()))
    }
}
