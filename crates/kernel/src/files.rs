//! Where the kernel keeps things, and how it writes them safely.

use anyhow::{Context, Result};
use sha2::{Digest, Sha256};
use std::{
    env,
    fs::{self, File},
    io::Write,
    os::unix::fs::{PermissionsExt, symlink},
    path::{Path, PathBuf},
};

/// The user's cache: `WARPBOOK_HOME`, or `warpbook` in the platform's cache folder.
pub fn home() -> Result<PathBuf> {
    match env::var_os("WARPBOOK_HOME").filter(|home| !home.is_empty()) {
        Some(home) => Ok(std::path::absolute(home)?),
        None => dirs::cache_dir()
            .map(|cache| cache.join("warpbook"))
            .context("this account has no cache folder; set WARPBOOK_HOME"),
    }
}

/// The part of the cache that the kernel owns and can rebuild. It may be missing, or a link.
pub fn kernel_home_as_named() -> Result<PathBuf> {
    Ok(home()?.join("kernel"))
}

/// That folder, created and with links resolved: builds record this path, and cargo takes two spellings of
/// one folder for two packages.
pub fn kernel_home() -> Result<PathBuf> {
    let dir = kernel_home_as_named()?;
    create_dir(&dir)?;
    fs::canonicalize(&dir).with_context(|| format!("cannot open {}", dir.display()))
}

pub fn create_dir(dir: &Path) -> Result<()> {
    fs::create_dir_all(dir).with_context(|| format!("cannot create {}", dir.display()))
}

/// Replaces `path` in one step, so that a failure leaves the old file whole.
pub fn write(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    let replace = || -> Result<()> {
        let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let dir = path.parent().context("it is not a file name")?;
        create_dir(dir)?;
        let mut file =
            tempfile::Builder::new().permissions(PermissionsExt::from_mode(0o666)).tempfile_in(dir)?;
        file.write_all(bytes.as_ref())?;
        if let Ok(old) = fs::metadata(&path) {
            file.as_file().set_permissions(old.permissions())?;
            file.as_file().sync_all()?;
        }
        file.persist(path)?;
        Ok(())
    };
    replace().with_context(|| format!("cannot write {}", path.display()))
}

/// A hard link where the file system allows one, otherwise a copy.
pub fn link_or_copy(from: &Path, to: &Path) -> Result<()> {
    fs::hard_link(from, to)
        .or_else(|_| fs::copy(from, to).map(drop))
        .with_context(|| format!("cannot copy {} to {}", from.display(), to.display()))
}

/// Makes `path` a symbolic link to `target`, in one step.
pub fn link(target: &Path, path: &Path) -> Result<()> {
    let partial = path.with_extension("partial");
    let _ = fs::remove_file(&partial);
    symlink(target, &partial)
        .and_then(|()| fs::rename(&partial, path))
        .with_context(|| format!("cannot write {}", path.display()))
}

/// A short name that changes whenever any of `parts` does.
pub fn fingerprint(parts: &[&[u8]]) -> String {
    let mut hash = Sha256::new();
    for part in parts {
        hash.update(part.len().to_le_bytes());
        hash.update(part);
    }
    hash.finalize()[..8].iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Waits until no other process holds the lock called `name`, and holds it until dropped.
pub fn lock(name: &str) -> Result<File> {
    let path = kernel_home()?.join(format!("{name}.lock"));
    let file = File::create(&path).with_context(|| format!("cannot write {}", path.display()))?;
    file.lock()?;
    Ok(file)
}

/// Shields `dir` from [`sweep`] until the result is dropped or the process dies.
pub fn hold(dir: &Path) -> Result<File> {
    let file = File::open(dir).with_context(|| format!("cannot open {}", dir.display()))?;
    file.lock_shared()?;
    Ok(file)
}

/// Removes the folders in `parent` that no process holds, but for the `keep` newest.
pub fn sweep(parent: &Path, keep: usize) {
    let entries = fs::read_dir(parent).into_iter().flatten().flatten();
    let mut dirs: Vec<_> = entries.map(|entry| entry.path()).collect();
    dirs.sort_by_key(|dir| std::cmp::Reverse(fs::metadata(dir).and_then(|m| m.modified()).ok()));
    for dir in dirs.iter().skip(keep) {
        if File::open(dir).is_ok_and(|file| file.try_lock().is_ok()) {
            let _ = fs::remove_dir_all(dir);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sweep_spares_a_held_folder() -> Result<()> {
        let parent = tempfile::tempdir()?;
        let (held, stale) = (parent.path().join("held"), parent.path().join("stale"));
        create_dir(&held)?;
        create_dir(&stale)?;
        let _guard = hold(&held)?;
        sweep(parent.path(), 0);
        assert!(held.exists() && !stale.exists());
        Ok(())
    }
}
