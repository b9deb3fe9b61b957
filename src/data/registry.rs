//! The list of public data sets, each pinned to a commit and checksums.

use crate::{Error, Result};
use serde::Deserialize;
use sha2::{Digest, Sha256};

#[derive(Deserialize)]
pub struct Dataset {
    pub name: String,
    pub description: String,
    pub credit: String,
    pub licence: String,
    pub repo: String,
    pub commit: String,
    pub files: Vec<File>,
}

#[derive(Deserialize)]
pub struct File {
    pub path: String,
    pub bytes: usize,
    pub sha256: String,
}

pub fn all() -> Vec<Dataset> {
    #[derive(Deserialize)]
    struct Registry {
        dataset: Vec<Dataset>,
    }
    let registry: Registry =
        toml::from_str(include_str!("../../data/registry.toml")).expect("the registry is well formed");
    registry.dataset
}

pub fn named(name: &str) -> Result<Dataset> {
    let datasets = all();
    let names: Vec<_> = datasets.iter().map(|dataset| dataset.name.clone()).collect();
    datasets
        .into_iter()
        .find(|dataset| dataset.name.eq_ignore_ascii_case(name))
        .ok_or_else(|| Error::unknown("data set", name, &names))
}

impl Dataset {
    /// A file's place below the cache, a mirror or the origin.
    pub fn address(&self, file: &File) -> String {
        format!("{}/{}/{}", self.repo, self.commit, file.path)
    }
}

pub fn sha256(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

impl File {
    pub fn check(&self, bytes: &[u8]) -> Result<()> {
        match bytes.len() == self.bytes && sha256(bytes) == self.sha256 {
            true => Ok(()),
            false => Err(Error::format(format!(
                "its checksum is not the pinned one ({} bytes, where {} are expected)",
                bytes.len(),
                self.bytes
            ))),
        }
    }
}
