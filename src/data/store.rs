//! Finding a data set's files: in the cache, then at the mirror, then at their origin.

use super::{
    download::Downloader,
    registry::{Dataset, File},
};
use crate::{Error, ErrorKind, Result, display::Progress, io};
use std::{
    env, fs,
    path::{Path, PathBuf},
    time::Duration,
};

const ORIGIN: &str = "https://raw.githubusercontent.com";
pub const PATIENCE: Duration = Duration::from_secs(5);
/// How long a failure to reach the origin is believed without trying again.
const UNREACHABLE_FOR: Duration = Duration::from_secs(300);

pub struct Store {
    cache: PathBuf,
    /// A class's cache, which is only read.
    shared: Option<PathBuf>,
    /// A folder or a URL.
    mirror: Option<String>,
    origin: Option<String>,
    patience: Duration,
}

pub fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

/// Whether the environment variable is set to anything but a word for no.
pub fn flag(name: &str) -> bool {
    variable(name).is_some_and(|value| !["0", "false", "no", "off"].contains(&value.to_lowercase().as_str()))
}

/// The folder of everything that is cached.
pub fn home() -> Result<PathBuf> {
    let home =
        variable("WARPBOOK_HOME").map(PathBuf::from).or_else(|| Some(dirs::cache_dir()?.join("warpbook")));
    home.ok_or_else(|| Error::new(ErrorKind::Io, "this account has no cache folder").fix("set WARPBOOK_HOME"))
}

/// A cache of the same layout that a whole class reads.
pub fn shared() -> Option<PathBuf> {
    variable("WARPBOOK_SHARED").map(PathBuf::from)
}

impl Store {
    pub fn from_env() -> Result<Self> {
        let origin = (!flag("WARPBOOK_OFFLINE")).then(|| ORIGIN.to_owned());
        Ok(Self {
            cache: home()?.join("data"),
            shared: shared().map(|shared| shared.join("data")),
            mirror: variable("WARPBOOK_MIRROR"),
            origin,
            patience: PATIENCE,
        })
    }

    fn unreachable_marker(&self) -> PathBuf {
        self.cache.join("origin-unreachable")
    }

    /// Leaves the origin alone if it failed a moment ago, so that no network costs one wait only.
    pub fn remembering_failure(mut self) -> Self {
        let age = fs::metadata(self.unreachable_marker())
            .and_then(|marker| marker.modified())
            .map(|time| time.elapsed());
        self.origin.take_if(|_| matches!(age, Ok(Ok(age)) if age < UNREACHABLE_FOR));
        self
    }

    /// The folder that holds, or will hold, the data set.
    pub fn dir(&self, dataset: &Dataset) -> PathBuf {
        self.cache.join(&dataset.repo).join(&dataset.commit)
    }

    pub fn is_cached(&self, dataset: &Dataset, file: &File) -> bool {
        fs::read(self.dir(dataset).join(&file.path)).is_ok_and(|bytes| file.check(&bytes).is_ok())
    }

    /// The data set's folder in the shared cache, if all of it is there.
    pub fn shared_dir(&self, dataset: &Dataset) -> Option<PathBuf> {
        let dir = self.shared.as_ref()?.join(&dataset.repo).join(&dataset.commit);
        dataset.files.iter().all(|file| read_checked(&dir.join(&file.path), file).is_ok()).then_some(dir)
    }

    /// Puts every file in the cache, replacing any that is damaged, and returns their folder.
    pub fn fetch(&self, dataset: &Dataset) -> Result<PathBuf> {
        if let Some(dir) = self.shared_dir(dataset) {
            return Ok(dir);
        }
        let missing: Vec<_> = dataset.files.iter().filter(|file| !self.is_cached(dataset, file)).collect();
        let progress = Progress::new(
            &format!("Fetching {}", dataset.name),
            missing.iter().filter_map(|file| file.bytes()).sum(),
        );
        let downloader = Downloader::new(self.patience);
        let mut sources: Vec<_> = self.mirror.iter().chain(&self.origin).collect();
        for file in missing {
            let mut reported = 0;
            let mut on_bytes = |total: usize| {
                // A file of unknown size has no share of the bar.
                let total = total.min(file.bytes().unwrap_or(0));
                progress.advance(total.saturating_sub(reported));
                reported = reported.max(total);
            };
            let (address, mut failures) = (dataset.address(file), Vec::new());
            let found = sources.iter().enumerate().find_map(|(index, source)| {
                let bytes = match source.starts_with("http://") || source.starts_with("https://") {
                    true => downloader.get(source, &address, file, &mut on_bytes),
                    false => {
                        read_checked(&Path::new(source.trim_start_matches("file://")).join(&address), file)
                    }
                };
                bytes.map(|bytes| (index, bytes)).map_err(|error| failures.push(error)).ok()
            });
            let Some((index, bytes)) = found else { return Err(self.not_found(dataset, &failures)) };
            // Ask the source that worked first from now on, or a dead mirror would cost a wait per file.
            sources.swap(0, index);
            on_bytes(bytes.len());
            io::write(&self.dir(dataset).join(&file.path), &bytes)?;
        }
        Ok(self.dir(dataset))
    }

    fn not_found(&self, dataset: &Dataset, failures: &[Error]) -> Error {
        if self.origin.is_some() {
            let _ = io::write(&self.unreachable_marker(), b"");
        }
        let is_damaged = failures.iter().any(|failure| failure.kind() == ErrorKind::Format);
        let mut reasons: Vec<_> = failures.iter().map(Error::to_string).collect();
        reasons
            .extend(self.origin.is_none().then(|| "the network is off or was just found unreachable".into()));
        let cause = format!(
            "data set {:?} is not in the cache and cannot be fetched ({})",
            dataset.name,
            reasons.join("; ")
        );
        Error::new(if is_damaged { ErrorKind::Format } else { ErrorKind::Unavailable }, cause).fix(format!(
            "run `warpbook data fetch {}` with a network, or set WARPBOOK_MIRROR to a good copy",
            dataset.name
        ))
    }
}

fn read_checked(path: &Path, file: &File) -> Result<Vec<u8>> {
    let bytes = io::read(path)?;
    file.check(&bytes).map_err(|error| error.at(path.display()))?;
    Ok(bytes)
}

#[cfg(test)]
mod tests;
