//! The list of public data sets, each pinned to a commit and checksums.

use crate::{Error, Result};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// How much is downloaded of a file whose size is not known.
const MAX_UNSIZED_BYTES: usize = 128 << 20;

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

#[derive(Serialize, Deserialize)]
pub struct File {
    pub path: String,
    #[serde(flatten)]
    pub checksum: Checksum,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
pub enum Checksum {
    Sha256 {
        bytes: usize,
        sha256: String,
    },
    /// The id that git gives the content, for a file whose size is not known.
    GitBlob {
        git_blob: String,
    },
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

    /// The size of all files, if it is known.
    pub fn bytes(&self) -> Option<u32> {
        self.files.iter().map(File::bytes).sum::<Option<usize>>()?.try_into().ok()
    }
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

pub fn sha256(bytes: &[u8]) -> String {
    hex(&Sha256::digest(bytes))
}

/// What `git hash-object` prints.
pub fn git_blob(bytes: &[u8]) -> String {
    let mut context = ring::digest::Context::new(&ring::digest::SHA1_FOR_LEGACY_USE_ONLY);
    context.update(format!("blob {}\0", bytes.len()).as_bytes());
    context.update(bytes);
    hex(context.finish().as_ref())
}

impl File {
    pub fn bytes(&self) -> Option<usize> {
        if let Checksum::Sha256 { bytes, .. } = self.checksum { Some(bytes) } else { None }
    }

    /// The size beyond which a download cannot be this file.
    pub fn most_bytes(&self) -> usize {
        self.bytes().unwrap_or(MAX_UNSIZED_BYTES)
    }

    pub fn check(&self, content: &[u8]) -> Result<()> {
        let expected = match &self.checksum {
            Checksum::Sha256 { bytes, sha256: pinned }
                if content.len() != *bytes || sha256(content) != *pinned =>
            {
                format!("{bytes} are")
            }
            Checksum::GitBlob { git_blob: pinned } if git_blob(content) != *pinned => {
                format!("git blob {pinned} is")
            }
            _ => return Ok(()),
        };
        Err(Error::format(format!(
            "its checksum is not the pinned one ({} bytes, where {expected} expected)",
            content.len()
        )))
    }
}
