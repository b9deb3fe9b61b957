//! The library's source: the checkout for a debug build, otherwise the copy packed in the binary.

use super::tree;
use crate::files;
use anyhow::{Context, Result};
use std::{
    env, fs,
    path::{Path, PathBuf},
};

const PACK: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/workspace.pack"));
/// What the shared library is built from.
const LIBRARY_INPUTS: [&str; 6] = ["Cargo.toml", "Cargo.lock", "crates/dylib", "crates/trees", "data", "src"];

pub struct Source {
    pub root: PathBuf,
    /// Cargo's target directory. In a checkout it is the one that built this binary, so the
    /// kernel, the tests and `cargo run` share one build of polars.
    pub target_dir: PathBuf,
    pub is_checkout: bool,
}

impl Source {
    pub fn find() -> Result<Self> {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2);
        // OUT_DIR is <target>/debug/build/<package>/out.
        let target_dir = Path::new(env!("OUT_DIR")).ancestors().nth(4);
        if cfg!(debug_assertions)
            && let (Some(root), Some(target_dir)) = (root, target_dir)
            && root.join("Cargo.lock").exists()
        {
            return Ok(Self { root: root.into(), target_dir: target_dir.into(), is_checkout: true });
        }
        let home = files::kernel_home()?;
        let root = home.join("source").join(files::fingerprint(&[PACK]));
        let _lock = files::lock("source")?;
        if !root.exists() {
            files::sweep(&home.join("source"), 2);
            let partial = root.with_extension("partial");
            unpack(PACK, &partial)?;
            fs::rename(&partial, &root)?;
        }
        let target_dir = env::var_os("CARGO_TARGET_DIR").map_or(home.join("target"), PathBuf::from);
        Ok(Self { root, target_dir, is_checkout: false })
    }

    /// Changes whenever the library would.
    pub fn contents(&self) -> Result<Vec<u8>> {
        self.contents_of(&LIBRARY_INPUTS)
    }

    pub fn contents_of(&self, entries: &[&str]) -> Result<Vec<u8>> {
        tree::pack(&self.root, entries)
            .with_context(|| format!("cannot read the library's source in {}", self.root.display()))
    }
}

fn unpack(mut pack: &[u8], root: &Path) -> Result<()> {
    while let Some(end) = pack.iter().position(|&byte| byte == b'\n') {
        let header = str::from_utf8(&pack[..end])?.split_once(' ');
        let (length, path) = header.context("the packed source is damaged")?;
        let (bytes, rest) = pack[end + 1..].split_at(length.parse()?);
        files::write(&root.join(path), bytes)?;
        pack = rest;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_library_is_the_same_after_packing_and_unpacking() -> Result<()> {
        let (dir, contents) = (tempfile::tempdir()?, Source::find()?.contents()?);
        unpack(&contents, dir.path())?;
        assert!(dir.path().join("src/lib.rs").exists());
        assert!(tree::pack(dir.path(), &LIBRARY_INPUTS)? == contents);
        Ok(())
    }
}
