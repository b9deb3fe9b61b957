//! One build for a whole class. Students' kernels read it, and write only to their own caches.

use super::{
    extra::{self, EXTRAS},
    kernelspec,
    library::Library,
    source::Source,
    to_terminal,
    toolchain::Toolchain,
};
use crate::files;
use anyhow::{Context, Result};
use std::{
    env, fs,
    os::unix::fs::{PermissionsExt, symlink},
    path::{Path, PathBuf},
};

pub const VARIABLE: &str = "WARPBOOK_SHARED";
/// A link to the build that new kernels use.
const CURRENT: &str = "kernel/current";

/// The class's build, if this kernel is a student's.
pub fn library() -> Option<Result<PathBuf>> {
    let shared = PathBuf::from(env::var_os(VARIABLE).filter(|it| !it.is_empty())?);
    Some(fs::canonicalize(shared.join(CURRENT)).with_context(|| {
        format!(
            "{} holds no build that you can read; its owner makes one with `warpbook-kernel share`",
            shared.display()
        )
    }))
}

/// Makes the cache, which the caller has moved to the class's folder, into one that everyone can use.
pub fn share() -> Result<()> {
    let (home, source, mut toolchain) = (files::home()?, Source::find()?, Toolchain::find()?);
    files::create_dir(&home)?;
    // Cells are compiled by the same compiler, which is often in its owner's private folder.
    if !is_open(&toolchain.sysroot) {
        toolchain.sysroot = copy_of(&toolchain)?;
    }
    let library = Library::ensure(&source, &toolchain, &to_terminal)?;
    for name in EXTRAS {
        let built = extra::ensure(name, &library, &source, &toolchain, &to_terminal)?;
        files::link(&built, &built.with_file_name(name))?;
    }
    let jupyter = home.join("share/jupyter");
    kernelspec::install(&jupyter, VARIABLE)?;
    open_up(&home)?;
    files::link(library.dir(), &home.join(CURRENT))?;
    if !is_open(&home) {
        to_terminal(&format!(
            "other users cannot reach {}; open the folders above it with chmod o+x",
            home.display()
        ));
    }
    to_terminal(&format!("the class's kernel is ready; add {} to JUPYTER_PATH", jupyter.display()));
    Ok(())
}

/// Whether every user may enter it.
fn is_open(dir: &Path) -> bool {
    let is_open = |dir: &Path| fs::metadata(dir).is_ok_and(|it| it.permissions().mode() & 1 == 1);
    fs::canonicalize(dir).is_ok_and(|dir| dir.ancestors().all(is_open))
}

fn copy_of(toolchain: &Toolchain) -> Result<PathBuf> {
    let dir =
        files::kernel_home()?.join("toolchain").join(files::fingerprint(&[toolchain.version.as_bytes()]));
    if !dir.exists() {
        let partial = dir.with_extension("partial");
        let _ = fs::remove_dir_all(&partial);
        files::create_dir(&partial.join("bin"))?;
        for entry in ["bin/cargo", "bin/rustc", "lib"] {
            copy(&toolchain.sysroot.join(entry), &partial.join(entry))?;
        }
        fs::rename(&partial, &dir)?;
    }
    Ok(dir)
}

fn copy(from: &Path, to: &Path) -> Result<()> {
    if let Ok(target) = fs::read_link(from) {
        Ok(symlink(target, to)?)
    } else if from.is_dir() {
        files::create_dir(to)?;
        fs::read_dir(from)?.flatten().try_for_each(|entry| copy(&entry.path(), &to.join(entry.file_name())))
    } else {
        files::link_or_copy(from, to)
    }
}

/// `chmod -R go+rX,go-w` on what is warpbook's in `home`, whatever the owner's umask was.
fn open_up(home: &Path) -> Result<()> {
    fn open(path: &Path, is_deep: bool) -> Result<()> {
        let Some(found) = fs::symlink_metadata(path).ok().filter(|it| !it.is_symlink()) else {
            return Ok(());
        };
        let mode = if found.permissions().mode() & 0o100 == 0 { 0o644 } else { 0o755 };
        fs::set_permissions(path, PermissionsExt::from_mode(mode))
            .with_context(|| format!("cannot let others read {}", path.display()))?;
        let mut inside = fs::read_dir(path).into_iter().flatten().flatten().filter(|_| is_deep);
        inside.try_for_each(|entry| open(&entry.path(), true))
    }
    ["", "kernel", "share"].iter().try_for_each(|entry| open(&home.join(entry), false))?;
    let ours = ["data", "hub", "kernel/bin", "kernel/library", "kernel/toolchain", "share/jupyter"];
    ours.iter().try_for_each(|entry| open(&home.join(entry), true))
}
